//! The backlog of a StrictFIFO queue, where no shape ever fails and so none needs grouping.

use std::collections::BTreeSet;

use super::backlog::{Backlog, LaneUsage, Ticket};
use crate::engine::Size;

#[derive(Default)]
pub struct Sorted(BTreeSet<Ticket>);

impl Backlog for Sorted {
    fn push(&mut self, ticket: Ticket, _: &Size) {
        self.0.insert(ticket);
    }

    fn force(&mut self, ticket: Ticket, least: &Size) {
        self.push(ticket, least);
    }

    fn remove(&mut self, ticket: &Ticket) {
        if self.0.first() == Some(ticket) {
            self.0.pop_first();
        } else {
            self.0.remove(ticket);
        }
    }

    fn has_head(&self) -> bool {
        !self.0.is_empty()
    }

    fn head(&mut self, _: Option<&Ticket>, _: LaneUsage) -> Option<Ticket> {
        self.0.first().copied()
    }

    fn fail(&mut self, _: &Ticket) {
        unreachable!("a queue that stops being StrictFIFO is regrouped");
    }

    fn retry(&mut self) {}

    fn pass_over(&mut self, _: &Size) -> u32 {
        0
    }
}
