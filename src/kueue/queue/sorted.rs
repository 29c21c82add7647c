//! The backlog of a StrictFIFO queue, where no shape ever fails and so none needs grouping.

use std::collections::{BTreeSet, VecDeque};

use super::backlog::{Backlog, HeapKey, LaneUsage};
use crate::engine::FitSize;
use crate::model::ShapeId;

#[derive(Default)]
pub struct Sorted {
    /// The workloads that came in the queue's order, as most do.
    in_order: VecDeque<HeapKey>,
    others: BTreeSet<HeapKey>,
}

impl Backlog for Sorted {
    fn push(&mut self, key: HeapKey, _: &FitSize) {
        if self.in_order.back().is_none_or(|last| *last < key) {
            self.in_order.push_back(key);
        } else {
            self.others.insert(key);
        }
    }

    fn remove(&mut self, key: &HeapKey) {
        if self.in_order.pop_front_if(|first| first.workload == key.workload).is_none() && !self.others.remove(key) {
            // Each workload is moved at most once, where removing from the middle would shift the rest each time.
            self.others.extend(self.in_order.drain(..));
            self.others.remove(key);
        }
    }

    fn has_head(&self) -> bool {
        !self.in_order.is_empty() || !self.others.is_empty()
    }

    fn head(&mut self, _: Option<&HeapKey>, _: LaneUsage) -> Option<HeapKey> {
        match (self.in_order.front(), self.others.first()) {
            (Some(one), Some(other)) => Some(*one.min(other)),
            (one, other) => one.or(other).copied(),
        }
    }

    fn fail(&mut self, _: &HeapKey) {
        unreachable!("a queue that stops being StrictFIFO is regrouped");
    }

    fn retry(&mut self) {}

    fn has_failed(&mut self, _: ShapeId) -> bool {
        false
    }
}
