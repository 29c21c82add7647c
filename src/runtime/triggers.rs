//! Schedules the scenario's scripted events: at their times, or after the timeline events that they wait for.

use rustc_hash::FxHashMap;

use super::{Runtime, Task};
use crate::model::{Duration, EventKind, EventName, EventRef, JobId, Time, When};

#[derive(Default)]
pub struct Triggers {
    /// How often each event that a trigger waits for has happened.
    watched: FxHashMap<(JobId, EventName), u32>,
    /// For each event that a trigger waits for, the scripted events that follow it: their indexes and delays.
    followers: FxHashMap<(JobId, EventName, u32), Vec<(usize, Duration)>>,
}

fn schedule(rt: &mut Runtime, time: Time, index: usize) {
    rt.scripted_ahead += usize::from(time != Time::NEVER);
    rt.at(time, Task::Act(index as u32));
}

impl Triggers {
    pub fn new(rt: &mut Runtime) -> Triggers {
        let mut triggers = Triggers::default();
        for (index, scripted) in rt.scenario.events.iter().enumerate() {
            match scripted.when {
                When::At(time) => schedule(rt, time, index),
                When::After { event: EventRef { workload, name, occurrence }, delay } => {
                    triggers.watched.insert((workload, name), 0);
                    triggers.followers.entry((workload, name, occurrence)).or_default().push((index, delay));
                }
            }
        }
        triggers
    }

    pub fn wait_for_steps(&self) -> bool {
        self.watched.keys().any(|(_, name)| name.is_step())
    }

    /// Counts a timeline event, and schedules the scripted events that wait for this occurrence of it.
    #[inline]
    pub fn count(&mut self, rt: &mut Runtime, job: JobId, kind: &EventKind) {
        // What waits for a job's `Finished` waits for the end of the job, not of one slice.
        if !self.watched.is_empty() && !matches!(kind, EventKind::SliceReplaced) {
            self.count_watched(rt, job, kind.name());
        }
    }

    #[inline(never)]
    fn count_watched(&mut self, rt: &mut Runtime, job: JobId, name: EventName) {
        let Some(count) = self.watched.get_mut(&(job, name)) else { return };
        *count += 1;
        for (index, delay) in self.followers.remove(&(job, name, *count)).unwrap_or_default() {
            schedule(rt, rt.now() + delay, index);
        }
    }
}
