//! The virtual clock and its queue of tasks.

use super::fifo::Fifo;
use super::wheel::Wheel;
use crate::model::Time;

/// Orders the tasks of one instant. Equal ranks run in the order in which they were added.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskRank {
    Normal,
    Late,
    Last,
}

/// Most tasks are reactions of the control plane, which are due within this many milliseconds, a few at a time.
const SOON: i64 = 2000;
const MOST_SOON: usize = 12;

pub struct EventQueue<T> {
    now: Time,
    /// The task that began this instant, if it was the only one, as it usually is. It comes before all of `due`.
    only: Option<T>,
    /// This instant's tasks, by rank.
    due: [Fifo<T>; 3],
    /// Tasks that are due within `SOON`, the next one last. Each was added after all the wheel's tasks of its instant.
    soon: Vec<(Time, TaskRank, T)>,
    wheel: Wheel<(TaskRank, T)>,
}

impl<T: Copy> EventQueue<T> {
    pub fn new() -> Self {
        EventQueue { now: Time::ZERO, only: None, due: Default::default(), soon: Vec::new(), wheel: Wheel::new() }
    }

    #[inline]
    pub fn now(&self) -> Time {
        self.now
    }

    /// Schedules a task. A time in the past means now; a task for `Time::NEVER` is dropped.
    #[inline(always)]
    pub fn add(&mut self, time: Time, rank: TaskRank, task: T) {
        if time <= self.now {
            self.due[rank as usize].push(task);
        } else if time.0 - self.now.0 <= SOON {
            self.add_soon(time, rank, task);
        } else if time != Time::NEVER {
            self.wheel.add(time, (rank, task));
        }
    }

    #[inline(always)]
    fn add_soon(&mut self, time: Time, rank: TaskRank, task: T) {
        if self.soon.last().is_some_and(|next| next.0 <= time) {
            self.insert_soon(time, rank, task);
        } else {
            self.soon.push((time, rank, task));
        }
    }

    #[inline(never)]
    fn insert_soon(&mut self, time: Time, rank: TaskRank, task: T) {
        if self.soon.len() >= MOST_SOON {
            while let Some((time, rank, task)) = self.soon.pop() {
                self.wheel.add(time, (rank, task));
            }
        }
        let mut at = self.soon.len();
        self.soon.push((time, rank, task));
        while at > 0 && self.soon[at - 1].0 <= time {
            self.soon[at] = self.soon[at - 1];
            at -= 1;
        }
        self.soon[at] = (time, rank, task);
    }

    /// The next task of this instant.
    #[inline(always)]
    pub fn pop(&mut self) -> Option<T> {
        if let Some(task) = self.only.take() {
            return Some(task);
        }
        let [normal, late, last] = &mut self.due;
        if let Some(task) = normal.pop() {
            return Some(task);
        }
        if late.is_empty() { last.pop() } else { late.pop() }
    }

    /// No task comes before this time.
    #[inline]
    pub fn earliest(&self) -> Time {
        if self.only.is_some() || self.due.iter().any(|tasks| !tasks.is_empty()) {
            self.now
        } else {
            self.next_instant()
        }
    }

    #[inline(always)]
    fn next_instant(&self) -> Time {
        self.soon.last().map_or(Time::NEVER, |next| next.0).min(self.wheel.earliest())
    }

    /// Whether any task that has not run passes the test.
    pub fn has_ahead(&self, test: &dyn Fn(Time, &T) -> bool) -> bool {
        self.due.iter().flat_map(Fifo::iter).chain(&self.only).any(|task| test(self.now, task))
            || self.soon.iter().any(|(time, _, task)| test(*time, task))
            || self.wheel.iter().any(|(time, (_, task))| test(*time, task))
    }

    /// Moves the clock to the next instant with a task that is not stale, or to `limit` if that comes first, and
    /// returns that time. This instant's tasks must all have been taken.
    #[inline(always)]
    pub fn advance(&mut self, limit: Time, is_stale: impl Fn(Time, &T) -> bool) -> Time {
        debug_assert!(limit > self.now && self.due.iter().all(Fifo::is_empty));
        loop {
            let (soon, later) = (self.soon.last().map_or(Time::NEVER, |next| next.0), self.wheel.earliest().min(limit));
            if soon < later && !matches!(self.soon[..], [.., (second, ..), _] if second == soon) {
                self.now = soon;
                self.only = self.soon.pop().map(|(.., task)| task).filter(|task| !is_stale(soon, task));
                if self.only.is_some() {
                    return soon;
                }
            } else if soon.min(later) == Time::NEVER || self.enter(soon.min(later), limit, &is_stale) {
                return soon.min(later);
            }
        }
    }

    /// Makes the tasks of the instant `next` due. Returns false, and drops them, if nothing happens then.
    #[inline(always)]
    fn enter(&mut self, next: Time, limit: Time, is_stale: &impl Fn(Time, &T) -> bool) -> bool {
        self.now = next;
        let mut is_needed = next == limit;
        if self.wheel.earliest() == next {
            let taken = self.wheel.take_earliest();
            if let (&[(_, (_, task))], false) =
                (taken, is_needed || self.soon.last().is_some_and(|soon| soon.0 == next))
            {
                self.only = Some(task).filter(|task| !is_stale(next, task));
                return self.only.is_some();
            }
            for &(_, (rank, task)) in taken {
                is_needed = is_needed || !is_stale(next, &task);
                self.due[rank as usize].push(task);
            }
        }
        while let Some((_, rank, task)) = self.soon.pop_if(|soon| soon.0 == next) {
            is_needed = is_needed || !is_stale(next, &task);
            self.due[rank as usize].push(task);
        }
        if !is_needed {
            self.due.iter_mut().for_each(Fifo::clear);
        }
        is_needed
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
