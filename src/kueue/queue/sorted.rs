//! The backlog of a StrictFIFO queue, where no shape ever fails and so none needs grouping.

use std::collections::BTreeSet;

use super::backlog::{Backlog, HeapKey, LaneUsage};
use crate::engine::FitSize;
use crate::model::ShapeId;

#[derive(Default)]
pub struct Sorted(BTreeSet<HeapKey>);

impl Backlog for Sorted {
    fn push(&mut self, key: HeapKey, _: &FitSize) {
        self.0.insert(key);
    }

    #[inline]
    fn remove(&mut self, key: &HeapKey) {
        if self.0.first() == Some(key) {
            self.0.pop_first();
        } else {
            self.0.remove(key);
        }
    }

    #[inline]
    fn has_head(&self) -> bool {
        !self.0.is_empty()
    }

    #[inline]
    fn head(&mut self, _: Option<&HeapKey>, _: LaneUsage) -> Option<HeapKey> {
        self.0.first().copied()
    }

    fn fail(&mut self, _: &HeapKey) {
        unreachable!("a queue that stops being StrictFIFO is regrouped");
    }

    fn retry(&mut self) {}

    fn has_failed(&mut self, _: ShapeId) -> bool {
        false
    }
}
