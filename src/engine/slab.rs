//! A map from ids to values that keeps the values close together in memory, for when few ids are in use at a time.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use crate::model::Id;

pub struct Slab<I, T> {
    /// Each id's index in `slots`. An id with no value has slot 0, which always stays empty.
    slot_of: Vec<u32>,
    slots: Vec<Option<T>>,
    free: Vec<u32>,
    id: PhantomData<I>,
}

impl<I: Id, T> Slab<I, T> {
    pub fn new(ids: usize) -> Self {
        Slab { slot_of: vec![0; ids], slots: vec![None], free: Vec::new(), id: PhantomData }
    }

    /// Sets the id's value, replacing any earlier value.
    #[inline(always)]
    pub fn insert(&mut self, id: I, value: T) {
        let slot = &mut self.slot_of[id.index()];
        if *slot == 0 {
            *slot = self.free.pop().unwrap_or_else(|| {
                self.slots.push(None);
                self.slots.len() as u32 - 1
            });
        }
        self.slots[*slot as usize] = Some(value);
    }

    #[inline(always)]
    pub fn delete(&mut self, id: I) {
        let slot = std::mem::take(&mut self.slot_of[id.index()]);
        if slot != 0 {
            self.free.push(slot);
            self.slots[slot as usize] = None;
        }
    }

    pub fn get(&self, id: I) -> Option<&T> {
        self.slots[self.slot_of[id.index()] as usize].as_ref()
    }

    pub fn get_mut(&mut self, id: I) -> Option<&mut T> {
        self.slots[self.slot_of[id.index()] as usize].as_mut()
    }

    /// The ids in use, in order.
    pub fn ids(&self) -> Vec<I> {
        self.slot_of.iter().enumerate().filter(|(_, slot)| **slot != 0).map(|(index, _)| I::new(index)).collect()
    }
}

impl<I: Id, T> Index<I> for Slab<I, T> {
    type Output = T;

    fn index(&self, id: I) -> &T {
        self.get(id).expect("the id is in use")
    }
}

impl<I: Id, T> IndexMut<I> for Slab<I, T> {
    #[inline]
    fn index_mut(&mut self, id: I) -> &mut T {
        self.get_mut(id).expect("the id is in use")
    }
}
