//! The virtual clock and its queue of tasks.

use std::cmp::Ordering;
use std::collections::{BinaryHeap, VecDeque};

use crate::model::{Span, Time};

/// Orders the tasks of one instant. Equal ranks run in the order in which they were added.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rank {
    Normal,
    Late,
    Last,
}

struct Entry<T> {
    time: Time,
    /// The rank in the top bits, then the sequence number.
    order: u64,
    task: T,
}

const RANK_SHIFT: u32 = 62;

impl<T> Entry<T> {
    fn key(&self) -> i128 {
        i128::from(self.time.0) << 64 | i128::from(self.order)
    }
}

impl<T> PartialEq for Entry<T> {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl<T> Eq for Entry<T> {}

impl<T> PartialOrd for Entry<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> Ord for Entry<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        other.key().cmp(&self.key())
    }
}

/// Most tasks are due this soon. Kept apart from the long timers, they sift through a small heap.
const SOON: Span = Span::SECOND;

pub struct Agenda<T> {
    now: Time,
    soon: BinaryHeap<Entry<T>>,
    later: BinaryHeap<Entry<T>>,
    /// Normal tasks added for this very instant, which need no sorting.
    at_once: VecDeque<T>,
    added: u64,
}

impl<T> Agenda<T> {
    pub fn new() -> Self {
        Agenda {
            now: Time::ZERO,
            soon: BinaryHeap::new(),
            later: BinaryHeap::new(),
            at_once: VecDeque::new(),
            added: 0,
        }
    }

    pub fn now(&self) -> Time {
        self.now
    }

    /// A time in the past is now; a task for `Time::NEVER` is dropped.
    #[inline]
    pub fn add(&mut self, time: Time, rank: Rank, task: T) {
        if time <= self.now && rank == Rank::Normal {
            self.at_once.push_back(task);
        } else if time != Time::NEVER {
            self.added += 1;
            let heap = if time.0 - self.now.0 <= SOON.0 { &mut self.soon } else { &mut self.later };
            heap.push(Entry { time: time.max(self.now), order: (rank as u64) << RANK_SHIFT | self.added, task });
        }
    }

    /// The heap that has the first task.
    fn first(&mut self) -> &mut BinaryHeap<Entry<T>> {
        if self.soon.peek() > self.later.peek() { &mut self.soon } else { &mut self.later }
    }

    /// The next task of this instant.
    pub fn pop(&mut self) -> Option<T> {
        let (now, none_at_once) = (self.now, self.at_once.is_empty());
        let heap = self.first();
        match heap.peek() {
            Some(next) if next.time == now && (next.order >> RANK_SHIFT == 0 || none_at_once) => {
                heap.pop().map(|entry| entry.task)
            }
            _ => self.at_once.pop_front(),
        }
    }

    /// When the next task is due, once those that `is_void` are dropped. `NEVER` if none is left.
    pub fn next_time(&mut self, is_void: impl Fn(Time, &T) -> bool) -> Time {
        loop {
            let heap = self.first();
            match heap.peek() {
                Some(next) if is_void(next.time, &next.task) => _ = heap.pop(),
                next => return next.map_or(Time::NEVER, |next| next.time),
            }
        }
    }

    /// This instant's tasks must all have been taken.
    pub fn advance_to(&mut self, time: Time) {
        debug_assert!(time >= self.now && self.at_once.is_empty());
        self.now = time;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tasks_run_by_time_then_rank_then_arrival() {
        let mut agenda = Agenda::new();
        agenda.add(Time(9000), Rank::Normal, "much later");
        agenda.add(Time(5), Rank::Last, "last");
        agenda.add(Time(5), Rank::Normal, "first");
        agenda.add(Time::NEVER, Rank::Normal, "never");
        agenda.advance_to(Time(5));
        agenda.add(Time(5), Rank::Late, "late");
        agenda.add(Time(5), Rank::Normal, "second");
        assert_eq!(std::iter::from_fn(|| agenda.pop()).collect::<Vec<_>>(), ["first", "second", "late", "last"]);
        assert_eq!(agenda.next_time(|_, _| false), Time(9000));
        assert_eq!(agenda.next_time(|_, _| true), Time::NEVER);
    }
}
