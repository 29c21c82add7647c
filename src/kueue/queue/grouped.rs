//! A backlog grouped by shape, so that failing and retrying cost nothing per workload.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::backlog::{Backlog, LaneUsage, Ticket};
use super::lane::Lane;
use crate::engine::Size;
use crate::model::{LocalQueueId, ShapeId};

/// The waiting workloads of one shape in one lane.
#[derive(Default)]
struct Group {
    first: Option<Ticket>,
    /// `None` until it has had two members. One that has is kept when empty, as its shape tends to return.
    rest: Option<BTreeSet<Ticket>>,
    least: Size,
}

#[derive(Default)]
pub struct Grouped {
    groups: FxHashMap<(LocalQueueId, ShapeId), Group>,
    lanes: BTreeMap<LocalQueueId, Lane>,
    /// Failed shapes that the lanes may not show, because some group of theirs is empty.
    failed: FxHashSet<ShapeId>,
    /// Forced onto the heap although their shape has failed.
    loose: BTreeSet<(Ticket, Size)>,
    /// Whether there can be more than one lane.
    by_usage: bool,
}

impl Grouped {
    pub fn new(by_usage: bool) -> Grouped {
        Grouped { by_usage, ..Grouped::default() }
    }

    fn has_failed(&self, ticket: &Ticket) -> bool {
        match self.groups.get(&(ticket.lane, ticket.shape)).and_then(|group| group.first) {
            Some(first) => !self.lanes[&ticket.lane].in_order.is_open(&first),
            None => self.failed.contains(&ticket.shape),
        }
    }

    fn loose_entry(&self, ticket: &Ticket) -> Option<(Ticket, Size)> {
        self.loose.range((*ticket, Size::default())..).next().copied().filter(|(each, _)| each == ticket)
    }

    fn regroup(&mut self, which: impl Fn(&Ticket) -> bool) {
        if !self.loose.is_empty() {
            let taken: Vec<_> = self.loose.extract_if(.., |(ticket, _)| which(ticket)).collect();
            taken.into_iter().for_each(|(ticket, least)| self.push(ticket, &least));
        }
    }
}

impl Backlog for Grouped {
    fn push(&mut self, ticket: Ticket, least: &Size) {
        let group = self.groups.entry((ticket.lane, ticket.shape)).or_default();
        let lane = self.lanes.entry(ticket.lane).or_default();
        let Some(first) = group.first else {
            (group.first, group.least) = (Some(ticket), *least);
            return lane.insert(ticket, *least, !self.failed.contains(&ticket.shape));
        };
        if ticket < first {
            let open = lane.remove(&first, least);
            lane.insert(ticket, *least, open);
            group.first = Some(ticket);
        }
        group.rest.get_or_insert_default().insert(ticket.max(first));
    }

    fn force(&mut self, ticket: Ticket, least: &Size) {
        if self.has_failed(&ticket) {
            self.loose.insert((ticket, *least));
        } else {
            self.push(ticket, least);
        }
    }

    fn remove(&mut self, ticket: &Ticket) {
        if let Some(entry) = self.loose_entry(ticket) {
            self.loose.remove(&entry);
            return;
        }
        let key = (ticket.lane, ticket.shape);
        let (Some(group), Some(lane)) = (self.groups.get_mut(&key), self.lanes.get_mut(&ticket.lane)) else { return };
        if group.first != Some(*ticket) {
            group.rest.iter_mut().for_each(|rest| _ = rest.remove(ticket));
            return;
        }
        let open = lane.remove(ticket, &group.least);
        group.first = group.rest.as_mut().and_then(BTreeSet::pop_first);
        match group.first {
            Some(next) => lane.insert(next, group.least, open),
            None if !open => _ = self.failed.insert(ticket.shape),
            None if group.rest.is_none() => _ = self.groups.remove(&key),
            None => {}
        }
    }

    fn has_head(&self) -> bool {
        !self.loose.is_empty() || self.lanes.values().any(|lane| lane.in_order.any_open())
    }

    fn head(&mut self, sticky: Option<&Ticket>, usage: LaneUsage) -> Option<Ticket> {
        let sticky = sticky.filter(|sticky| self.loose_entry(sticky).is_some() || !self.has_failed(sticky)).copied();
        let firsts = self.lanes.values_mut().filter_map(|lane| lane.in_order.first_open());
        let loose = self.loose.iter().map(|&(ticket, _)| ticket);
        if !self.by_usage {
            return sticky.or_else(|| firsts.chain(loose.take(1)).min());
        }
        firsts.chain(loose).chain(sticky).min_by_key(|&each| (usage(each.lane), Some(each) != sticky, each))
    }

    fn fail(&mut self, head: &Ticket) {
        if self.by_usage {
            self.failed.insert(head.shape);
        }
        for (&lane, tree) in &mut self.lanes {
            if let Some(first) = self.groups.get(&(lane, head.shape)).and_then(|group| group.first) {
                tree.in_order.close(&first);
            }
        }
        self.regroup(|ticket| ticket.shape == head.shape);
    }

    fn retry(&mut self) {
        if !self.failed.is_empty() {
            self.failed = FxHashSet::default();
        }
        self.lanes.values_mut().for_each(|lane| lane.in_order.open_all());
        self.regroup(|_| true);
    }

    fn pass_over(&mut self, room: &Size) -> u32 {
        match self.lanes.values_mut().next() {
            Some(lane) if !self.by_usage && self.loose.is_empty() => {
                let groups = self.groups.values().filter_map(|group| Some((group.first?, group.least)));
                lane.pass_over(room, groups)
            }
            _ => 0,
        }
    }
}
