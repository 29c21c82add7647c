//! The virtual clock and its queue of tasks.

use std::cmp::Ordering;
use std::collections::{BinaryHeap, VecDeque};

use crate::model::Time;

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

pub struct Agenda<T> {
    now: Time,
    later: BinaryHeap<Entry<T>>,
    /// Normal tasks added for this very instant, which need no sorting.
    at_once: VecDeque<T>,
    added: u64,
}

impl<T> Agenda<T> {
    pub fn new() -> Self {
        Agenda { now: Time::ZERO, later: BinaryHeap::new(), at_once: VecDeque::new(), added: 0 }
    }

    pub fn now(&self) -> Time {
        self.now
    }

    /// A time in the past is now; a task for `Time::NEVER` is dropped.
    pub fn add(&mut self, time: Time, rank: Rank, task: T) {
        if time <= self.now && rank == Rank::Normal {
            self.at_once.push_back(task);
        } else if time != Time::NEVER {
            self.added += 1;
            self.later.push(Entry { time: time.max(self.now), order: (rank as u64) << RANK_SHIFT | self.added, task });
        }
    }

    /// The next task of this instant.
    pub fn pop(&mut self) -> Option<T> {
        match self.later.peek() {
            Some(next) if next.time == self.now && (next.order >> RANK_SHIFT == 0 || self.at_once.is_empty()) => {
                self.later.pop().map(|entry| entry.task)
            }
            _ => self.at_once.pop_front(),
        }
    }

    /// When the next task is due, once those that `is_void` are dropped. `NEVER` if none is left.
    pub fn next_time(&mut self, is_void: impl Fn(Time, &T) -> bool) -> Time {
        while self.later.peek().is_some_and(|next| is_void(next.time, &next.task)) {
            self.later.pop();
        }
        self.later.peek().map_or(Time::NEVER, |next| next.time)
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
        agenda.add(Time(9), Rank::Normal, "next instant");
        agenda.add(Time(5), Rank::Last, "last");
        agenda.add(Time(5), Rank::Normal, "first");
        agenda.add(Time::NEVER, Rank::Normal, "never");
        agenda.advance_to(Time(5));
        agenda.add(Time(5), Rank::Late, "late");
        agenda.add(Time(5), Rank::Normal, "second");
        assert_eq!(std::iter::from_fn(|| agenda.pop()).collect::<Vec<_>>(), ["first", "second", "late", "last"]);
        assert_eq!(agenda.next_time(|_, _| false), Time(9));
        assert_eq!(agenda.next_time(|_, _| true), Time::NEVER);
    }
}
