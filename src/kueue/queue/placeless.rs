//! Indexes a lane's groups by what they ask of a topology, once they have failed for lack of a placement.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::backlog::HeapKey;
use crate::engine::{FitSize, FitTree};
use crate::kueue::cache::PlacementClass;
use crate::model::WorkloadId;

/// False if pods of that class and size are sure to find no placement.
pub type MayPlace<'a> = &'a dyn Fn(&PlacementClass, &FitSize) -> bool;

pub struct Placeless {
    /// The first key of each group, with the size of a pod. Those that have not failed for lack of a placement have no
    /// class, and come first.
    classes: IndexMap<Option<PlacementClass>, FitTree<HeapKey>, FxBuildHasher>,
    /// The index into `classes` and the size, for each workload that has a class.
    class_of: FxHashMap<WorkloadId, (usize, FitSize)>,
}

impl Placeless {
    pub fn new(firsts: impl Iterator<Item = HeapKey>) -> Placeless {
        let classes = [(None, FitTree::new())].into_iter().collect();
        let mut placeless = Placeless { classes, class_of: FxHashMap::default() };
        for first in firsts {
            placeless.insert(first);
        }
        placeless
    }

    pub fn insert(&mut self, first: HeapKey) {
        self.classes[0].insert(first, FitSize::default(), true);
    }

    pub fn remove(&mut self, first: &HeapKey) {
        self.classes[self.class_of.remove(&first.workload).map_or(0, |(class, _)| class)].remove(first);
    }

    pub fn has_class(&self, first: &HeapKey) -> bool {
        self.class_of.contains_key(&first.workload)
    }

    pub fn set_class(&mut self, first: HeapKey, class: PlacementClass, size: FitSize) {
        self.remove(&first);
        let entry = self.classes.entry(Some(class));
        self.class_of.insert(first.workload, (entry.index(), size));
        entry.or_insert_with(FitTree::new).insert(first, size, true);
    }

    /// Whether the group has no class, or may find a placement.
    pub fn may_fit(&self, first: &HeapKey, may_place: MayPlace) -> bool {
        let Some((index, size)) = self.class_of.get(&first.workload) else { return true };
        self.classes.get_index(*index).and_then(|(class, _)| class.as_ref()).is_none_or(|class| may_place(class, size))
    }

    /// The first group after `past` that has no class, or may find a placement.
    pub fn first_after(&self, past: &HeapKey, may_place: MayPlace) -> Option<HeapKey> {
        let firsts = self.classes.iter().filter_map(|(class, firsts)| {
            firsts.first_passing(Some(past), &|size| class.as_ref().is_none_or(|class| may_place(class, size)))
        });
        firsts.min()
    }
}
