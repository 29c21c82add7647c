//! Schedules the scenario's scripted events: at their times, after the events that they follow, or once their
//! conditions hold.

use rustc_hash::FxHashMap;

use super::{Runtime, Task};
use crate::model::{
    ClusterState, Condition, Duration, EventKind, EventName, EventRef, JobId, Moment, Statuses, Time, When,
};

#[derive(Default)]
pub struct Triggers {
    /// Whether any scripted event depends on the timeline.
    are_watching: bool,
    /// How often each event that a trigger waits for has happened.
    watched: FxHashMap<(JobId, EventName), u32>,
    /// For each moment, the indexes of the scripted events that come after it.
    followers: FxHashMap<Moment, Vec<usize>>,
    /// `None` unless a scripted event has a condition.
    statuses: Option<Statuses>,
    /// The scripted events that are waiting for their conditions now: their indexes, conditions and delays.
    waiting: Vec<(usize, Condition, Duration)>,
    /// A `Task::CheckConditions` is in the event queue.
    check_due: bool,
}

fn schedule(rt: &mut Runtime, time: Time, index: usize) {
    rt.scripted_ahead += usize::from(time != Time::NEVER);
    rt.at(time, Task::Act(index as u32));
}

impl Triggers {
    pub fn new(rt: &mut Runtime) -> Triggers {
        let mut triggers = Triggers::default();
        for (index, scripted) in rt.scenario.events.iter().enumerate() {
            let after = match scripted.when {
                When::At(_) => None,
                When::After { event, .. } => Some(event),
                When::WaitFor { after, .. } => {
                    triggers.statuses.get_or_insert_with(|| Statuses::new(rt.scenario));
                    after
                }
            };
            if let Some(Moment::Event(event)) = after {
                triggers.watched.insert((event.workload, event.name), 0);
            }
            match after {
                Some(moment) => triggers.followers.entry(moment).or_default().push(index),
                None => triggers.start(rt, index),
            }
        }
        Triggers { are_watching: !triggers.watched.is_empty() || triggers.statuses.is_some(), ..triggers }
    }

    pub fn are_watching(&self) -> bool {
        self.are_watching
    }

    pub fn wait_for_steps(&self) -> bool {
        self.watched.keys().any(|(_, name)| name.is_step())
    }

    pub fn resume(&mut self, state: &ClusterState) {
        if let Some(statuses) = &mut self.statuses {
            statuses.resume(state);
        }
    }

    /// Schedules a scripted event that has nothing more to follow, or has it wait for its condition.
    fn start(&mut self, rt: &mut Runtime, index: usize) {
        match rt.scenario.events[index].when {
            When::At(time) => schedule(rt, time, index),
            When::After { delay, .. } => schedule(rt, rt.now() + delay, index),
            When::WaitFor { condition, delay, .. } => {
                self.waiting.push((index, condition, delay));
                self.ask_for_check(rt);
            }
        }
    }

    /// Starts the scripted events that come after this moment.
    pub fn reach(&mut self, rt: &mut Runtime, moment: Moment) {
        for index in self.followers.remove(&moment).unwrap_or_default() {
            self.start(rt, index);
        }
    }

    /// Follows an event of the timeline.
    pub fn follow(&mut self, rt: &mut Runtime, workload: JobId, slice: u32, kind: &EventKind) {
        if self.statuses.as_mut().is_some_and(|statuses| statuses.follow(workload, slice, kind)) {
            self.ask_for_check(rt);
        }
        // What waits for a job's `Finished` waits for the end of the job, not of one slice.
        if *kind != EventKind::SliceReplaced {
            self.count(rt, workload, kind.name());
        }
    }

    pub fn wait_for(&self, workload: JobId, name: EventName) -> bool {
        self.watched.contains_key(&(workload, name))
    }

    /// Starts the scripted events that come after this occurrence of the workload's event.
    pub fn count(&mut self, rt: &mut Runtime, workload: JobId, name: EventName) {
        if let Some(count) = self.watched.get_mut(&(workload, name)) {
            *count += 1;
            let occurrence = *count;
            self.reach(rt, Moment::Event(EventRef { workload, name, occurrence }));
        }
    }

    /// Conditions are read in a task of their own, since one write can be several events and no test sees between them.
    fn ask_for_check(&mut self, rt: &mut Runtime) {
        if !self.waiting.is_empty() && !std::mem::replace(&mut self.check_due, true) {
            rt.at(rt.now(), Task::CheckConditions);
        }
    }

    #[cold]
    pub fn check_conditions(&mut self, rt: &mut Runtime) {
        self.check_due = false;
        let Some(statuses) = &self.statuses else { return };
        let holds =
            |&mut (_, condition, _): &mut (usize, Condition, Duration)| condition.is_met_by(statuses.read(condition));
        for (index, _, delay) in self.waiting.extract_if(.., holds) {
            schedule(rt, rt.now() + delay, index);
        }
    }
}
