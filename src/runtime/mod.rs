//! What Kueue and the cluster share during a run: the clock, the random draws, the delays and the timeline.

mod could_start_later;
mod delays;
mod draws;
mod kueue_runtime;
mod task;
mod triggers;
mod work;

use rustc_hash::FxHashMap;

pub use self::could_start_later::{Attempts, could_have_started};
use self::delays::Delays;
pub use self::draws::{check_answer, could_start, last_checkpoint, runtime, startup, uid};
pub use self::kueue_runtime::KueueRuntime;
pub use self::task::{
    CloudTask, ClusterCommand, ClusterTask, JobReport, KueueTask, NodeEvent, PendingCheck, ProvisioningRequest,
    TaintedNode, Task, WorkloadChange,
};
pub use self::work::undisturbed_runtime;
use crate::engine::{EventQueue, KeyedRng, TaskRank};
use crate::model::{
    Dist, Duration, Event, JobId, Note, PodCounts, Purpose, Reaction, Scenario, Sink, SinkOptions, Time,
};

/// What the cluster is handed. It can plan tasks and send notes, but only Kueue writes the timeline.
pub struct Runtime<'a> {
    pub scenario: &'a Scenario,
    pub seed: u64,
    pub event_queue: EventQueue<Task>,
    pub delays: Delays,
    pub wants: SinkOptions,
    /// When the next workload is submitted. Arrivals are not in the event queue.
    pub next_arrival: Time,
    /// The time of the last timeline event, or of anything later that the run must not end before.
    pub last_event: Time,
    /// The time of the last arrival or first-time outcome, or the end of the last scripted event.
    pub last_progress: Time,
    /// How many times `progress` has been called.
    pub progress_count: u64,
    /// How many scripted events are in the event queue.
    pub scripted_ahead: usize,

    /// See `ClusterState::ran_before`.
    pub ran_before: Duration,
    /// The sizes of the elastic jobs that have been resized.
    resized: FxHashMap<JobId, PodCounts>,
    sink: &'a mut dyn Sink,
}

impl<'a> Runtime<'a> {
    fn new(scenario: &'a Scenario, seed: u64, sink: &'a mut dyn Sink) -> Self {
        let wants = sink.wants();
        Runtime {
            scenario,
            seed,
            event_queue: EventQueue::new(),
            delays: Delays::new(scenario, wants.reactions),
            wants,
            next_arrival: Time::ZERO,
            last_event: Time::ZERO,
            last_progress: Time::ZERO,
            progress_count: 0,
            scripted_ahead: 0,
            ran_before: Duration::ZERO,
            resized: FxHashMap::default(),
            sink,
        }
    }

    pub fn now(&self) -> Time {
        self.event_queue.now()
    }

    /// A time as Kueue stores it: cut to the whole second.
    pub fn stamp(&self, time: Time) -> Time {
        if time == Time::NEVER {
            time
        } else {
            Time(time.0 - time.0.wrapping_add(self.scenario.phase.0).rem_euclid(1000))
        }
    }

    /// Now, as Kueue stores it.
    pub fn second(&self) -> Time {
        self.stamp(self.now())
    }

    /// How many pods of this set the Job's spec has now.
    #[inline(always)]
    pub fn pod_count(&self, job: JobId, set: usize) -> u32 {
        let resized = if self.resized.is_empty() { None } else { self.resized.get(&job) };
        resized.map_or_else(|| self.scenario.shape_of(job).pod_sets[set].pods, |counts| counts[set])
    }

    pub fn pod_counts(&self, job: JobId) -> PodCounts {
        (0..self.scenario.shape_of(job).pod_sets.len()).map(|set| self.pod_count(job, set)).collect()
    }

    pub fn set_pod_count(&mut self, job: JobId, set: usize, pods: u32) {
        let mut counts = self.pod_counts(job);
        counts[set] = pods;
        self.resized.insert(job, counts);
    }

    pub fn rng(&self, purpose: Purpose, workload: JobId) -> KeyedRng {
        KeyedRng::new(self.seed, purpose, self.scenario.workloads[workload].rng_key)
    }

    #[inline(always)]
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
    #[inline(always)]
    pub fn react(&mut self, reaction: Reaction, workload: Option<JobId>, task: impl Into<Task>) -> bool {
        let time = self.reaction_time(reaction, workload);
        self.at(time, task);
        time != Time::NEVER
    }

    /// When a reaction that starts now ends.
    #[inline(always)]
    pub fn reaction_time(&mut self, reaction: Reaction, workload: Option<JobId>) -> Time {
        match self.delays.fixed(reaction) {
            Some(delay) => self.now() + delay,
            None => self.now() + self.drawn_delay(reaction, workload, None),
        }
    }

    /// Like `reaction_time`, for an occurrence whose latency is part of an earlier reaction's.
    pub fn prompt_reaction_time(&mut self, reaction: Reaction, workload: Option<JobId>) -> Time {
        if self.delays.are_plain() {
            self.now()
        } else {
            self.now() + self.drawn_delay(reaction, workload, Some(Dist::ZERO))
        }
    }

    #[cold]
    fn drawn_delay(&mut self, reaction: Reaction, workload: Option<JobId>, usual: Option<Dist>) -> Duration {
        let usual = usual.unwrap_or(self.scenario.latency.of(reaction));
        let delay = self.delays.draw(self.scenario, self.seed, reaction, workload, usual);
        if self.wants.reactions {
            self.note(Note::Reacting(delay));
        }
        self.delays.under_faults(delay, self.event_queue.now())
    }

    /// Makes the run last at least until now.
    pub fn keep_open(&mut self) {
        self.last_event = self.now();
    }

    /// Replaces the sink, so that the rest of the run is not reported.
    pub fn mute(&mut self) {
        struct Mute;
        impl Sink for Mute {
            fn event(&mut self, _: &Event) {}
        }
        self.sink = Box::leak(Box::new(Mute));
    }

    #[inline]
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
}
