//! A simple backlog with one entry per workload and no index, which the tests compare the other backlogs against.

use super::backlog::{Backlog, HeapKey, LaneUsage};
use crate::engine::FitSize;
use crate::model::ShapeId;

#[derive(Default)]
pub struct Plain {
    heap: Vec<HeapKey>,
    inadmissible: Vec<HeapKey>,
    failed: Vec<ShapeId>,
}

impl Backlog for Plain {
    fn push(&mut self, key: HeapKey, _: &FitSize) {
        if self.failed.contains(&key.shape) { &mut self.inadmissible } else { &mut self.heap }.push(key);
    }

    fn force(&mut self, key: HeapKey, _: &FitSize) {
        self.heap.push(key);
    }

    fn remove(&mut self, key: &HeapKey) {
        self.heap.retain(|each| each != key);
        self.inadmissible.retain(|each| each != key);
    }

    fn has_head(&self) -> bool {
        !self.heap.is_empty()
    }

    fn head(&mut self, sticky: Option<&HeapKey>, usage: LaneUsage) -> Option<HeapKey> {
        self.heap.iter().copied().min_by_key(|each| (usage(each.lane), Some(each) != sticky, *each))
    }

    fn fail(&mut self, head: &HeapKey) {
        self.failed.push(head.shape);
        self.inadmissible.extend(self.heap.extract_if(.., |each| each.shape == head.shape));
    }

    fn retry(&mut self) {
        self.failed.clear();
        self.heap.append(&mut self.inadmissible);
    }

    fn has_failed(&mut self, shape: ShapeId) -> bool {
        self.failed.contains(&shape)
    }
}
