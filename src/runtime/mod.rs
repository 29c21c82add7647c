//! What Kueue and the cluster share during a run: the clock, the random draws, the delays and the timeline.

mod could_start_later;
mod delays;
mod draws;
mod task;
mod work;

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

pub use self::could_start_later::{Attempts, could_have_started};
use self::delays::Delays;
pub use self::draws::{check_answer, could_start, last_checkpoint, runtime, startup};
pub use self::task::{
    CloudTask, ClusterCommand, ClusterTask, JobReport, KueueTask, NodeEvent, PendingCheck, ProvisioningRequest, Task,
};
pub use self::work::undisturbed_runtime;
use crate::engine::{EventQueue, KeyedRng, TaskRank};
use crate::model::{
    CheckId, Deactivation, Dist, Duration, Event, EventKind, EventName, EventRef, JobId, Note, Purpose, Reaction,
    Scenario, Sink, SinkOptions, Step, Time, When,
};

pub struct Runtime<'a> {
    pub scenario: &'a Scenario,
    pub seed: u64,
    pub event_queue: EventQueue<Task>,
    pub delays: Delays,
    pub wants: SinkOptions,
    /// What Kueue has asked of the cluster during this task.
    pub commands: VecDeque<ClusterCommand>,
    /// When the next workload is submitted. Arrivals are not in the event queue.
    pub next_arrival: Time,
    /// The time of the last timeline event.
    pub last_event: Time,
    /// The time of the last arrival or first-time outcome, or the end of the last scripted event.
    pub last_progress: Time,
    /// How many times `progress` has been called.
    pub progress_count: u64,
    /// How many scripted events are in the event queue.
    pub scripted_ahead: usize,
    /// In a resumed run, since when each unanswered check has been pending, by job, check and reservation number.
    pub checks_under_way: FxHashMap<(JobId, CheckId, u32), Time>,
    /// See `ClusterState::ran_before`.
    pub ran_before: Duration,
    /// How many ProvisioningRequests each workload has made for each check.
    pub requests_made: FxHashMap<(JobId, CheckId), u32>,
    sink: &'a mut dyn Sink,
    /// How often each event that a trigger waits for has happened.
    watched: FxHashMap<(JobId, EventName), u32>,
    /// For each event that a trigger waits for, the scripted events that follow it: their indexes and delays.
    triggered: FxHashMap<(JobId, EventName, u32), Vec<(usize, Duration)>>,
    shows_steps: bool,
}

impl<'a> Runtime<'a> {
    pub fn new(scenario: &'a Scenario, seed: u64, sink: &'a mut dyn Sink) -> Self {
        let wants = sink.wants();
        let mut runtime = Runtime {
            scenario,
            seed,
            event_queue: EventQueue::new(),
            delays: Delays::new(scenario, wants.reactions),
            wants,
            commands: VecDeque::new(),
            next_arrival: Time::ZERO,
            last_event: Time::ZERO,
            last_progress: Time::ZERO,
            progress_count: 0,
            scripted_ahead: 0,
            checks_under_way: FxHashMap::default(),
            ran_before: Duration::ZERO,
            requests_made: FxHashMap::default(),
            sink,
            watched: FxHashMap::default(),
            triggered: FxHashMap::default(),
            shows_steps: wants.steps,
        };
        for (index, scripted) in scenario.events.iter().enumerate() {
            match scripted.when {
                When::At(time) => runtime.script(time, index),
                When::After { event: EventRef { workload, name, occurrence }, delay } => {
                    runtime.watched.insert((workload, name), 0);
                    runtime.triggered.entry((workload, name, occurrence)).or_default().push((index, delay));
                    runtime.shows_steps |= name.is_step();
                }
            }
        }
        runtime
    }

    pub fn now(&self) -> Time {
        self.event_queue.now()
    }

    /// The last instant before the next task or arrival is due, and never earlier than now.
    pub fn quiet_until(&self) -> Time {
        Time(self.event_queue.earliest().min(self.next_arrival).0 - 1).max(self.now())
    }

    /// A time as Kueue stores it: cut to the whole second.
    pub fn stamp(&self, time: Time) -> Time {
        if time == Time::NEVER { time } else { Time(time.0 - (time + self.scenario.phase).0.rem_euclid(1000)) }
    }

    /// Now, as Kueue stores it.
    pub fn second(&self) -> Time {
        self.stamp(self.now())
    }

    /// The Job object, which only Kueue's Job reconciler reads. Every other part reads the Workload.
    pub fn job(&self, job: JobId) -> &'a crate::model::Job {
        &self.scenario.workloads[job]
    }

    pub fn rng(&self, purpose: Purpose, workload: JobId) -> KeyedRng {
        KeyedRng::new(self.seed, purpose, self.scenario.workloads[workload].rng_key)
    }

    #[inline]
    pub fn at(&mut self, time: Time, task: impl Into<Task>) {
        let task = task.into();
        let rank = match task {
            Task::Kueue(KueueTask::Schedule) => TaskRank::Last,
            Task::Cluster(ClusterTask::Place) => TaskRank::Late,
            _ => TaskRank::Normal,
        };
        self.event_queue.add(time, rank, task);
    }

    /// Starts a reaction, and schedules `task` for when it ends. Returns false if the reaction is lost.
    #[inline]
    pub fn react(&mut self, reaction: Reaction, workload: Option<JobId>, task: impl Into<Task>) -> bool {
        let time = self.reaction_time(reaction, workload, self.scenario.latency.of(reaction));
        self.at(time, task);
        time != Time::NEVER
    }

    /// When a reaction that starts now and usually takes `usual` ends.
    #[inline]
    pub fn reaction_time(&mut self, reaction: Reaction, workload: Option<JobId>, usual: Dist) -> Time {
        match usual {
            Dist::Fixed(span) if self.delays.are_plain() => self.now() + span,
            _ => self.now() + self.drawn_delay(reaction, workload, usual),
        }
    }

    #[cold]
    fn drawn_delay(&mut self, reaction: Reaction, workload: Option<JobId>, usual: Dist) -> Duration {
        let delay = self.delays.draw(self.scenario, self.seed, reaction, workload, usual);
        if self.wants.reactions {
            self.note(Note::Reacting(delay));
        }
        self.delays.under_faults(delay, self.event_queue.now())
    }

    pub fn emit(&mut self, workload: JobId, kind: EventKind) {
        self.last_event = self.now();
        self.trigger(workload, &kind);
        self.sink.event(&Event { time: self.now(), workload, kind });
    }

    /// Replaces the sink, so that the rest of the run is not reported.
    pub fn mute(&mut self) {
        struct Mute;
        impl Sink for Mute {
            fn event(&mut self, _: &Event) {}
        }
        self.sink = Box::leak(Box::new(Mute));
    }

    pub fn command(&mut self, command: ClusterCommand) {
        self.commands.push_back(command);
    }

    /// Emits Deactivated, adding whether the workload could have started later. Kueue cannot know that; reports need
    /// it.
    pub fn emit_deactivation(&mut self, workload: JobId, cause: Deactivation, starts: u32, reservations: u32) {
        let requests = |check| self.requests_made.get(&(workload, check)).copied().unwrap_or(0);
        let attempts = could_start_later::Attempts { until: self.now(), starts, reservations, requests: &requests };
        let could_have_started = could_start_later::could_have_started(self.scenario, self.seed, workload, &attempts);
        self.emit(workload, EventKind::Deactivated { cause, could_have_started });
    }

    pub fn step(&mut self, workload: JobId, step: Step, requeue_count: u32) {
        if self.shows_steps() {
            let kind = EventKind::Step { step, requeue_count };
            self.trigger(workload, &kind);
            if self.wants.steps {
                self.sink.event(&Event { time: self.now(), workload, kind });
            }
        }
    }

    /// Whether the sink or a trigger may be waiting for an inner step.
    pub fn shows_steps(&self) -> bool {
        self.shows_steps
    }

    pub fn note(&mut self, note: Note) {
        self.sink.note(self.now(), &note);
    }

    /// Records that the run has made progress, so that a stall counts from no earlier than `lasts` from now. A `lasts`
    /// of `NEVER` counts as zero.
    pub fn progress(&mut self, lasts: Duration) {
        self.progress_count += 1;
        self.last_progress =
            self.last_progress.max(self.now() + if lasts == Duration::NEVER { Duration::ZERO } else { lasts });
    }

    fn script(&mut self, time: Time, index: usize) {
        self.scripted_ahead += usize::from(time != Time::NEVER);
        self.at(time, Task::Act(index as u32));
    }

    /// Counts a timeline event, and schedules the scripted events that wait for this occurrence of it.
    fn trigger(&mut self, workload: JobId, kind: &EventKind) {
        if self.watched.is_empty() {
            return;
        }
        let name = kind.name();
        let Some(count) = self.watched.get_mut(&(workload, name)) else { return };
        *count += 1;
        for (index, delay) in self.triggered.remove(&(workload, name, *count)).unwrap_or_default() {
            self.script(self.now() + delay, index);
        }
    }
}
