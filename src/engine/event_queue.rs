//! The virtual clock and its queue of tasks.
//!
//! A hierarchical timing wheel. Unlike a heap's, its cost per task does not grow with the number of timers.

use std::collections::VecDeque;

use crate::model::Time;

/// Orders the tasks of one instant. Equal ranks run in the order in which they were added.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskRank {
    Normal,
    Late,
    Last,
}

/// A time is split into digits of this many bits, one digit for each level of the wheel.
const DIGIT_BITS: u32 = 6;
const DIGITS: usize = 1 << DIGIT_BITS;
const LEVELS: usize = u64::BITS.div_ceil(DIGIT_BITS) as usize;

/// The tasks whose times first differ from the clock at the same digit position, and have the same digit there.
struct TimeBucket<T> {
    earliest: Time,
    /// The tasks, in the order in which they were added.
    tasks: Vec<(Time, TaskRank, T)>,
}

pub struct EventQueue<T> {
    now: Time,
    /// This instant's tasks, by rank.
    due: [VecDeque<T>; 3],
    /// The buckets by level, then digit, which is also the order of their times.
    slots: Vec<TimeBucket<T>>,
    /// For each level, a bit for each slot that has tasks.
    filled: [u64; LEVELS],
}

impl<T> EventQueue<T> {
    pub fn new() -> Self {
        let slots = (0..LEVELS * DIGITS).map(|_| TimeBucket { earliest: Time::NEVER, tasks: Vec::new() }).collect();
        EventQueue { now: Time::ZERO, due: Default::default(), slots, filled: [0; LEVELS] }
    }

    pub fn now(&self) -> Time {
        self.now
    }

    /// Schedules a task. A time in the past means now; a task for `Time::NEVER` is dropped.
    #[inline(always)]
    pub fn add(&mut self, time: Time, rank: TaskRank, task: T) {
        if time <= self.now {
            self.due[rank as usize].push_back(task);
        } else if time != Time::NEVER {
            self.claim_slot(time).push((time, rank, task));
        }
    }

    fn claim_slot(&mut self, time: Time) -> &mut Vec<(Time, TaskRank, T)> {
        let index = self.slot_of(time);
        self.filled[index / DIGITS] |= 1 << (index % DIGITS);
        let slot = &mut self.slots[index];
        slot.earliest = slot.earliest.min(time);
        &mut slot.tasks
    }

    /// The index of the bucket for `time`, which must be after now.
    fn slot_of(&self, time: Time) -> usize {
        let level = (time.0 ^ self.now.0).ilog2() / DIGIT_BITS;
        level as usize * DIGITS + (time.0 >> (level * DIGIT_BITS)) as usize % DIGITS
    }

    /// The next task of this instant.
    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        self.due.iter_mut().find_map(VecDeque::pop_front)
    }

    /// No task comes before this time.
    pub fn earliest(&self) -> Time {
        match self.filled.iter().position(|&bits| bits != 0) {
            _ if self.due.iter().any(|tasks| !tasks.is_empty()) => self.now,
            Some(level) => self.slots[level * DIGITS + self.filled[level].trailing_zeros() as usize].earliest,
            None => Time::NEVER,
        }
    }

    /// Whether any task that has not run passes the test.
    pub fn has_ahead(&self, test: impl Fn(Time, &T) -> bool) -> bool {
        self.due.iter().flatten().any(|task| test(self.now, task))
            || self.slots.iter().flat_map(|slot| &slot.tasks).any(|(time, _, task)| test(*time, task))
    }

    /// Moves the clock to the next instant with a task that is not stale, or to `limit` if that comes first, and
    /// returns that time. This instant's tasks must all have been taken.
    pub fn advance(&mut self, limit: Time, is_stale: impl Fn(Time, &T) -> bool) -> Time {
        debug_assert!(limit > self.now && self.due.iter().all(VecDeque::is_empty));
        while let Some(level) = self.filled.iter().position(|&bits| bits != 0) {
            let first = level * DIGITS + self.filled[level].trailing_zeros() as usize;
            let next = self.slots[first].earliest.min(limit);
            // Most slots hold one task, which need not go down level by level.
            if next < limit
                && self.slots[first].tasks.len() == 1
                && let Some((_, rank, task)) = self.empty_slot(first).pop()
            {
                self.now = next;
                if is_stale(next, &task) {
                    continue;
                }
                self.due[rank as usize].push_back(task);
                return next;
            }
            let enters_slot = self.slot_of(next) == first;
            self.now = next;
            if enters_slot {
                self.spread(first);
            }
            if next == limit || self.due.iter().any(|tasks| tasks.iter().any(|task| !is_stale(next, task))) {
                return next;
            }
            self.due.iter_mut().for_each(VecDeque::clear);
        }
        if limit != Time::NEVER {
            self.now = limit;
        }
        limit
    }

    /// Marks the slot as empty and returns its tasks, which the caller must remove.
    fn empty_slot(&mut self, index: usize) -> &mut Vec<(Time, TaskRank, T)> {
        self.filled[index / DIGITS] &= !(1 << (index % DIGITS));
        let slot = &mut self.slots[index];
        slot.earliest = Time::NEVER;
        &mut slot.tasks
    }

    /// Moves the tasks of a slot that the clock has entered down to lower levels, or to `due`.
    fn spread(&mut self, index: usize) {
        let mut tasks = std::mem::take(self.empty_slot(index));
        for (time, rank, task) in tasks.drain(..) {
            self.add(time, rank, task);
        }
        self.slots[index].tasks = tasks;
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::engine::mix;

    #[test]
    fn tasks_run_by_time_then_rank_then_arrival() {
        let mut event_queue = EventQueue::new();
        event_queue.add(Time(9000), TaskRank::Normal, "much later");
        event_queue.add(Time(8000), TaskRank::Normal, "void");
        event_queue.add(Time(5), TaskRank::Last, "last");
        event_queue.add(Time(5), TaskRank::Normal, "first");
        event_queue.add(Time::NEVER, TaskRank::Normal, "never");
        assert_eq!(event_queue.advance(Time::NEVER, |_, _| false), Time(5));
        event_queue.add(Time(5), TaskRank::Late, "late");
        event_queue.add(Time(5), TaskRank::Normal, "second");
        assert_eq!(std::iter::from_fn(|| event_queue.pop()).collect::<Vec<_>>(), ["first", "second", "late", "last"]);
        assert_eq!(event_queue.advance(Time::NEVER, |_, &task| task == "void"), Time(9000));
        assert_eq!(event_queue.pop(), Some("much later"));
        assert_eq!(event_queue.advance(Time::NEVER, |_, _| false), Time::NEVER);
    }

    #[test]
    fn it_agrees_with_a_sorted_set() {
        let (mut event_queue, mut plain) = (EventQueue::new(), BTreeSet::new());
        for step in 0..50_000 {
            let draw = |part: u64, below: u64| (mix(step, part << 32) % below) as i64;
            // Delays of every size, and coarse enough for tasks from different levels to meet in one instant.
            let soon = |part, now: Time| Time(now.0 + 1 + draw(part, 1 << draw(part + 1, 40)));
            let time = Time((soon(1, event_queue.now()).0 | ((1 << draw(3, 12)) - 1)) + 1);
            let rank = [TaskRank::Normal, TaskRank::Late, TaskRank::Last][draw(4, 3) as usize];
            event_queue.add(time, rank, step);
            plain.insert((time, rank as u8, step));
            if draw(5, 4) > 0 {
                let limit = soon(6, event_queue.now());
                let now = event_queue.advance(limit, |_, _| false);
                assert_eq!(now, plain.first().map_or(limit, |first| first.0.min(limit)));
                let due: Vec<_> = plain.extract_if(..(Time(now.0 + 1), 0, 0), |_| true).map(|each| each.2).collect();
                assert_eq!(std::iter::from_fn(|| event_queue.pop()).collect::<Vec<_>>(), due);
            }
        }
    }
}
