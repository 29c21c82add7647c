//! An ordered set of items with sizes, for items that move often and are searched by size.
//!
//! The set is a B-tree in which each block knows its least size in each dimension, so a search skips whole blocks.

use smallvec::SmallVec;

use crate::engine::FitSize;

/// The most entries in a block.
const WIDTH: usize = 16;

#[cfg(test)]
thread_local! {
    /// How many entries the searches of this thread have looked at.
    pub static ENTRIES_SEARCHED: std::cell::Cell<usize> = const { std::cell::Cell::new(0) };
}

/// Counts a step of a search, for the tests that watch how work grows.
#[inline]
pub fn count_entry() {
    #[cfg(test)]
    ENTRIES_SEARCHED.set(ENTRIES_SEARCHED.get() + 1);
}

/// An item, or a block of entries.
struct Entry<K, const N: usize> {
    /// For a block, a key that is above all keys of earlier blocks and not above any of its own.
    key: K,
    /// For a block, the least size in each dimension. No single item need have this size.
    size: [i64; N],
    block: Option<Box<FitBlocks<K, N>>>,
}

pub struct FitBlocks<K, const N: usize>(Vec<Entry<K, N>>);

impl<K, const N: usize> Default for FitBlocks<K, N> {
    fn default() -> Self {
        FitBlocks(Vec::new())
    }
}

#[inline]
fn lower<const N: usize>(least: &mut [i64; N], size: &[i64; N]) {
    for d in 0..N {
        least[d] = least[d].min(size[d]);
    }
}

impl<K: Copy + Ord, const N: usize> FitBlocks<K, N> {
    /// Inserts an item. The key must not be in the set.
    #[inline]
    pub fn insert(&mut self, key: K, size: [i64; N]) {
        self.insert_below(key, &size);
        if self.0.len() > WIDTH {
            let upper = self.split();
            self.0 = vec![std::mem::take(self).into_entry(), upper];
        }
    }

    /// Removes an item, which must be in the set.
    #[inline]
    pub fn remove(&mut self, key: &K) {
        self.remove_below(key);
        while let [Entry { block: Some(only), .. }] = &mut self.0[..] {
            *self = std::mem::take(only);
        }
    }

    /// Offers the items whose leading dimensions fit, in order, until one is accepted. Returns whether one was.
    pub fn any_fit(&self, room: &FitSize, accept: &mut impl FnMut(&K) -> bool) -> bool {
        for entry in &self.0 {
            count_entry();
            if entry.size.iter().zip(room).all(|(size, room)| size <= room)
                && match &entry.block {
                    Some(block) => block.any_fit(room, accept),
                    None => accept(&entry.key),
                }
            {
                return true;
            }
        }
        false
    }

    /// Lowers `best` to the least `value` of any item. `bound` of a size must not be above the value of any item that
    /// is at least so large, and may be `None` only if no such item has a value.
    pub fn improve<V: Copy + Ord>(
        &self,
        best: &mut Option<V>,
        bound: &impl Fn(&[i64; N]) -> Option<V>,
        value: &mut impl FnMut(&K) -> Option<V>,
    ) {
        let mut open = SmallVec::<[(V, &Entry<K, N>); WIDTH]>::new();
        for entry in &self.0 {
            count_entry();
            if let Some(bound) = bound(&entry.size).filter(|&bound| best.is_none_or(|best| bound < best)) {
                open.push((bound, entry));
            }
        }
        while let Some(at) = (0..open.len()).min_by_key(|&at| open[at].0) {
            let (least, entry) = open.swap_remove(at);
            if best.is_some_and(|best| best <= least) {
                return;
            }
            match &entry.block {
                Some(block) => block.improve(best, bound, value),
                None => *best = value(&entry.key).into_iter().chain(*best).min(),
            }
        }
    }

    /// The place of the last entry whose key is not above `key`, or 0 if there is none.
    #[inline]
    fn place_of(&self, key: &K) -> usize {
        self.0.partition_point(|entry| entry.key <= *key).saturating_sub(1)
    }

    fn insert_below(&mut self, key: K, size: &[i64; N]) {
        let at = self.place_of(&key);
        match self.0.get_mut(at) {
            Some(Entry { key: first, size: least, block: Some(block) }) => {
                *first = key.min(*first);
                lower(least, size);
                block.insert_below(key, size);
                if block.0.len() > WIDTH {
                    let upper = block.split();
                    *least = block.least();
                    self.0.insert(at + 1, upper);
                }
            }
            item => {
                let at = at + usize::from(item.is_some_and(|item| item.key < key));
                self.0.insert(at, Entry { key, size: *size, block: None });
            }
        }
    }

    /// Returns the item's size.
    fn remove_below(&mut self, key: &K) -> [i64; N] {
        let at = self.place_of(key);
        let entry = &mut self.0[at];
        let Some(block) = &mut entry.block else {
            assert!(entry.key == *key, "the key is in the set");
            return self.0.remove(at).size;
        };
        let size = block.remove_below(key);
        for (d, &removed) in size.iter().enumerate() {
            if removed == entry.size[d] && !block.0.iter().any(|other| other.size[d] == removed) {
                entry.size[d] = block.0.iter().fold(i64::MAX, |least, other| least.min(other.size[d]));
            }
        }
        match block.0.len() {
            0 => _ = self.0.remove(at),
            length if length < WIDTH / 4 => self.join_if_small(at.max(1)),
            _ => {}
        }
        size
    }

    /// Moves the entries of the block at `at` to the block before it, if that leaves room to spare.
    fn join_if_small(&mut self, at: usize) {
        if let Some([Entry { size: least, block: Some(first), .. }, Entry { size, block: Some(second), .. }]) =
            self.0.get_mut(at - 1..=at)
            && first.0.len() + second.0.len() < WIDTH
        {
            lower(least, size);
            first.0.append(&mut second.0);
            self.0.remove(at);
        }
    }

    fn least(&self) -> [i64; N] {
        let mut least = [i64::MAX; N];
        for entry in &self.0 {
            lower(&mut least, &entry.size);
        }
        least
    }

    /// Takes the upper half of the entries out, as a block.
    #[cold]
    fn split(&mut self) -> Entry<K, N> {
        let mut upper = Vec::with_capacity(WIDTH + 1);
        upper.extend(self.0.drain(WIDTH / 2..));
        FitBlocks(upper).into_entry()
    }

    fn into_entry(self) -> Entry<K, N> {
        Entry { key: self.0[0].key, size: self.least(), block: Some(Box::new(self)) }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::engine::mix;

    #[test]
    fn it_agrees_with_a_plain_map_as_it_grows_and_shrinks() {
        let (mut set, mut plain) = (FitBlocks::<u64, 2>::default(), BTreeMap::<u64, [i64; 2]>::new());
        for step in 0..8_000 {
            let draw = |part: u64, below: u64| mix(step, part << 32) % below;
            let (key, size) = (draw(1, 5_000), [draw(2, 200) as i64, draw(3, 200) as i64]);
            let is_shrinking = step / 1_000 % 2 == 1;
            let next = plain.range(key..).chain(&plain).next().map(|(&key, _)| key);
            if let Some(next) = next.filter(|&next| is_shrinking || next == key) {
                set.remove(&next);
                plain.remove(&next);
            } else {
                set.insert(key, size);
                plain.insert(key, size);
            }
            let room = [draw(4, 60) as i64, draw(5, 60) as i64, 0, 0];
            let fits = |size: &[i64; 2]| size[0] <= room[0] && size[1] <= room[1];
            let mut found = Vec::new();
            set.any_fit(&room, &mut |&key| {
                found.push(key);
                false
            });
            assert_eq!(found, Vec::from_iter(plain.iter().filter(|(_, size)| fits(size)).map(|(&key, _)| key)));

            let bound = |size: &[i64; 2]| fits(size).then_some(size[0] + size[1]);
            let mut value =
                |key: &u64| bound(&plain[key]).filter(|_| !key.is_multiple_of(3)).map(|sum| sum + *key as i64 % 7);
            let mut best = None;
            set.improve(&mut best, &bound, &mut value);
            assert_eq!(best, found.iter().filter_map(value).min());
        }
    }
}
