//! What Kueue may do in a run: read the clock and a Job, plan its own tasks, emit events and command the cluster.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::could_start_later::{Attempts, could_have_started};
use super::triggers::Triggers;
use super::{ClusterCommand, KueueTask, Runtime, WorkloadChange};
use crate::engine::KeyedRng;
use crate::model::{
    ClusterState, Deactivation, Duration, Event, EventKind, Job, JobId, Latency, Moment, Note, PodCounts, Purpose,
    Reaction, Scenario, Sink, SinkOptions, Step, Symbol, TieBreak, Time, Uid, WorkloadId,
};

pub struct KueueRuntime<'a> {
    /// For the site and the cluster. Kueue keeps to the methods below, which `tests/cli/imports.rs` checks.
    pub shared: Runtime<'a>,
    /// What Kueue has asked of the cluster during this task.
    pub commands: VecDeque<ClusterCommand>,
    /// In a fleet, the changes that MultiKueue's controller has yet to take.
    pub changes: Vec<(JobId, WorkloadChange)>,
    /// No other cluster of a fleet writes to this one before this time.
    pub next_outside: Time,
    lists_changes: bool,
    /// Whether the triggers or `changes` follow the timeline.
    is_watched: bool,
    triggers: Triggers,
    shows_steps: bool,
    /// The number that the timeline gives each Workload of an elastic job.
    slices: FxHashMap<WorkloadId, u32>,
}

impl<'a> KueueRuntime<'a> {
    pub fn new(scenario: &'a Scenario, seed: u64, sink: &'a mut dyn Sink) -> Self {
        let mut shared = Runtime::new(scenario, seed, sink);
        let triggers = Triggers::new(&mut shared);
        let shows_steps = shared.wants.steps || triggers.wait_for_steps();
        KueueRuntime {
            shared,
            commands: VecDeque::new(),
            changes: Vec::new(),
            next_outside: Time::NEVER,
            lists_changes: false,
            is_watched: triggers.are_watching(),
            triggers,
            shows_steps,
            slices: FxHashMap::default(),
        }
    }

    /// Fills `changes` from now on.
    pub fn list_changes(&mut self) {
        (self.lists_changes, self.is_watched) = (true, true);
    }

    /// Tells MultiKueue's controller, if there is one, of a change.
    #[inline]
    pub fn changed(&mut self, job: JobId, change: WorkloadChange) {
        if self.lists_changes {
            self.changes.push((job, change));
        }
    }

    /// Whether a scripted event comes after this change to a job on another cluster.
    pub fn waits_for(&self, job: JobId, change: WorkloadChange) -> bool {
        change.event().is_some_and(|name| self.triggers.wait_for(job, name))
    }

    pub fn follow_elsewhere(&mut self, job: JobId, change: WorkloadChange) {
        change.event().inspect(|&name| self.triggers.count(&mut self.shared, job, name));
    }

    pub fn now(&self) -> Time {
        self.shared.now()
    }

    /// Now, as Kueue stores it.
    pub fn second(&self) -> Time {
        self.shared.second()
    }

    /// A time as Kueue stores it: cut to the whole second.
    pub fn stamp(&self, time: Time) -> Time {
        self.shared.stamp(time)
    }

    /// The last instant before the next task or arrival is due, and never earlier than now.
    pub fn quiet_until(&self) -> Time {
        let next = self.shared.event_queue.earliest().min(self.shared.next_arrival).min(self.next_outside);
        Time(next.0 - 1).max(self.now())
    }

    /// See `ClusterState::ran_before`.
    pub fn ran_before(&self) -> Duration {
        self.shared.ran_before
    }

    pub fn latency(&self) -> &'a Latency {
        &self.shared.scenario.latency
    }

    pub fn wants(&self) -> &SinkOptions {
        &self.shared.wants
    }

    /// Whether a reaction may never end, so that a later change must start it again.
    pub fn may_lose_reactions(&self) -> bool {
        !self.shared.delays.are_plain()
    }

    /// The Job object, from which Kueue makes a Workload.
    pub fn job(&self, job: JobId) -> &'a Job {
        &self.shared.scenario.workloads[job]
    }

    #[inline]
    pub fn has_claim_fault(&self, job: &Job) -> bool {
        self.shared.scenario.shapes[job.shape].claim_fault().is_some()
    }

    /// The Job's present size, which only an elastic job's owner changes.
    pub fn pod_counts(&self, job: JobId) -> PodCounts {
        self.shared.pod_counts(job)
    }

    pub fn rng(&self, purpose: Purpose, job: JobId) -> KeyedRng {
        self.shared.rng(purpose, job)
    }

    /// The UID that the API server gives a job's Workload after `earlier` submissions of that job.
    pub fn uid(&self, job: JobId, earlier: u32) -> Uid {
        match (earlier, self.shared.scenario.tie_break) {
            (0, TieBreak::Arrival) if self.job(job).submit == Time::NEVER => Uid(self.now().0 as u64),
            (0, _) => super::uid(self.shared.scenario, self.shared.seed, job),
            (_, TieBreak::Arrival) => Uid(self.now().0 as u64),
            (_, TieBreak::Uid) => Uid(self.rng(Purpose::Uid, job).nth(earlier).hash()),
        }
    }

    pub fn max_execution_time(&self, job: JobId) -> Duration {
        self.rng(Purpose::MaxExecutionTime, job).span(self.shared.scenario.behaviour_of(job).max_execution_time)
    }

    #[inline(always)]
    pub fn at(&mut self, time: Time, task: KueueTask) {
        self.shared.at(time, task);
    }

    /// Starts a reaction, and schedules `task` for when it ends. Returns false if the reaction is lost.
    #[inline(always)]
    pub fn react(&mut self, reaction: Reaction, job: Option<JobId>, task: KueueTask) -> bool {
        self.shared.react(reaction, job, task)
    }

    /// When a reaction that starts now ends.
    #[inline(always)]
    pub fn reaction_time(&mut self, reaction: Reaction, job: Option<JobId>) -> Time {
        self.shared.reaction_time(reaction, job)
    }

    /// Like `reaction_time`, for an occurrence whose latency is part of an earlier reaction's.
    pub fn prompt_reaction_time(&mut self, reaction: Reaction, job: Option<JobId>) -> Time {
        self.shared.prompt_reaction_time(reaction, job)
    }

    pub fn command(&mut self, command: ClusterCommand) {
        self.commands.push_back(command);
    }

    pub fn note(&mut self, note: Note) {
        self.shared.note(note);
    }

    /// Records that a job has ended or is deactivated for the first time, which puts off a stall.
    pub fn progress(&mut self) {
        self.shared.progress(Duration::ZERO);
    }

    pub fn number_slice(&mut self, id: WorkloadId, number: u32) {
        self.slices.insert(id, number);
    }

    pub fn emit(&mut self, id: WorkloadId, kind: EventKind) {
        self.shared.keep_open();
        if self.is_watched {
            self.tell_watchers(id, &kind);
        }
        self.send_to_sink(id, kind);
    }

    #[inline(never)]
    fn tell_watchers(&mut self, id: WorkloadId, kind: &EventKind) {
        match *kind {
            EventKind::Finished(how) => self.changed(id.job, WorkloadChange::Finished(how)),
            EventKind::SliceReplaced => {}
            _ => self.changed(id.job, WorkloadChange::Event(kind.name())),
        }
        if self.triggers.are_watching() {
            self.tell_triggers(id, kind);
        }
    }

    #[cold]
    fn tell_triggers(&mut self, id: WorkloadId, kind: &EventKind) {
        let slice = self.slice_number(id);
        self.triggers.follow(&mut self.shared, id.job, slice, kind);
    }

    /// Starts what comes `after` the scripted event of this name.
    pub fn mark(&mut self, name: Symbol) {
        self.triggers.reach(&mut self.shared, Moment::Scripted(name));
    }

    pub fn check_conditions(&mut self) {
        self.triggers.check_conditions(&mut self.shared);
    }

    pub fn resume_conditions(&mut self, state: &ClusterState) {
        self.triggers.resume(state);
    }

    #[inline(always)]
    fn send_to_sink(&mut self, id: WorkloadId, kind: EventKind) {
        let slice = if self.slices.is_empty() { 0 } else { self.slice_number(id) };
        self.shared.sink.event(&Event { time: self.shared.now(), workload: id.job, slice, kind });
    }

    #[cold]
    fn slice_number(&self, id: WorkloadId) -> u32 {
        self.slices.get(&id).copied().unwrap_or(0)
    }

    /// Emits Deactivated, adding whether the job could have started later. Kueue cannot know that; reports need it.
    pub fn emit_deactivation(&mut self, id: WorkloadId, cause: Deactivation, attempts: &Attempts) {
        let could_have_started = could_have_started(self.shared.scenario, self.shared.seed, id.job, attempts);
        self.emit(id, EventKind::Deactivated { cause, could_have_started });
    }

    #[inline(always)]
    pub fn step(&mut self, id: WorkloadId, step: Step, requeue_count: u32) {
        if self.shows_steps {
            let kind = EventKind::Step { step, requeue_count };
            self.tell_triggers(id, &kind);
            if self.shared.wants.steps {
                self.send_to_sink(id, kind);
            }
        }
    }

    /// Whether the sink or a trigger may be waiting for an inner step.
    pub fn shows_steps(&self) -> bool {
        self.shows_steps
    }
}
