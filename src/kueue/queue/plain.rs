//! The plain backlog that the tests hold the grouped one to: an entry per workload, no index.

use super::backlog::{Backlog, LaneUsage, Ticket};
use crate::engine::Size;
use crate::model::ShapeId;

#[derive(Default)]
pub struct Plain {
    heap: Vec<Ticket>,
    inadmissible: Vec<Ticket>,
    failed: Vec<ShapeId>,
}

impl Backlog for Plain {
    fn push(&mut self, ticket: Ticket, _: &Size) {
        if self.failed.contains(&ticket.shape) { &mut self.inadmissible } else { &mut self.heap }.push(ticket);
    }

    fn force(&mut self, ticket: Ticket, _: &Size) {
        self.heap.push(ticket);
    }

    fn remove(&mut self, ticket: &Ticket) {
        self.heap.retain(|each| each != ticket);
        self.inadmissible.retain(|each| each != ticket);
    }

    fn has_head(&self) -> bool {
        !self.heap.is_empty()
    }

    fn head(&mut self, sticky: Option<&Ticket>, usage: LaneUsage) -> Option<Ticket> {
        self.heap.iter().copied().min_by_key(|each| (usage(each.lane), Some(each) != sticky, *each))
    }

    fn fail(&mut self, head: &Ticket) {
        self.failed.push(head.shape);
        self.inadmissible.extend(self.heap.extract_if(.., |each| each.shape == head.shape));
    }

    fn retry(&mut self) {
        self.failed.clear();
        self.heap.append(&mut self.inadmissible);
    }

    fn pass_over(&mut self, _: &Size) -> u32 {
        0
    }
}
