//! What the controller knows of one Workload of the manager, and of its copies.

use smallvec::SmallVec;

use crate::cluster::PodCounters;
use crate::model::{Completion, Duration, Symbol, Time, WorkerId};

pub struct Dispatch {
    /// The name of the MultiKueueConfig.
    pub config: Symbol,
    /// One entry for each worker that has had a copy.
    pub remotes: SmallVec<[Remote; 4]>,
    /// `status.clusterName`.
    pub cluster: Option<WorkerId>,
    /// The length of `status.nominatedClusterNames`.
    pub nominated: usize,
    /// When the incremental dispatcher last nominated workers.
    pub round_start: Option<Time>,
    /// Since when a nominated worker has been out of reach, which makes each reconcile fail.
    pub failing_since: Option<Time>,
    pub end: Option<End>,
    /// The counters in the status of the manager's Job.
    pub counters: PodCounters,
    /// Which start of a remote Job the `startTime` of the manager's Job is from.
    pub copied_start: Option<u32>,
    pub is_refusal_noted: bool,
    /// How many starts the job has had, on any worker.
    pub starts: u32,
    /// The work that the job's last checkpoint holds.
    pub kept_work: Duration,
    pub turn: Turn,
}

/// How the manager's Workload ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    Finished,
    Deleted,
    /// The deletion has been reconciled, so any copy that is left waits for garbage collection.
    Forgotten,
}

/// Where the Workload stands in the controller's work queue.
pub struct Turn {
    pub is_queued: bool,
    /// When the Workload is added to the queue again. Of several such requests, only the earliest counts.
    pub add_at: Time,
    /// When the last reconcile's writes to workers are over.
    pub busy_until: Time,
}

#[derive(Clone, Copy)]
pub struct Remote {
    pub worker: WorkerId,
    pub has_copy: bool,
    pub finished: Option<Completion>,
    /// How many reservations the worker's earlier copies have had.
    pub reservations: u32,
    /// When the copy first needed to preempt behind its closed gate, or `NEVER`.
    pub blocked_at: Time,
    pub gate_opened_at: Time,
    /// While the worker is lost, the work that its Job's checkpoint held at the cut.
    pub kept_at_cut: Option<Duration>,
    /// Whether a Job on another worker has taken the place of this copy's Job.
    pub is_left_behind: bool,
}

impl Dispatch {
    pub fn new(config: Symbol) -> Dispatch {
        Dispatch {
            config,
            remotes: SmallVec::new(),
            cluster: None,
            nominated: 0,
            round_start: None,
            failing_since: None,
            end: None,
            counters: PodCounters::default(),
            copied_start: None,
            is_refusal_noted: false,
            starts: 0,
            kept_work: Duration::ZERO,
            turn: Turn { is_queued: false, add_at: Time::NEVER, busy_until: Time::ZERO },
        }
    }

    /// The worker's entry, if the worker has a copy.
    pub fn copy_on(&mut self, worker: WorkerId) -> Option<&mut Remote> {
        self.remotes.iter_mut().find(|remote| remote.worker == worker && remote.has_copy)
    }

    /// Records a new copy, and returns how many reservations the worker's earlier copies have had.
    pub fn add_copy(&mut self, worker: WorkerId) -> u32 {
        let earlier = self.remotes.iter().position(|remote| remote.worker == worker);
        let reservations = earlier.map_or(0, |index| self.remotes.remove(index).reservations);
        self.remotes.push(Remote {
            worker,
            has_copy: true,
            finished: None,
            reservations,
            blocked_at: Time::NEVER,
            gate_opened_at: Time::ZERO,
            kept_at_cut: None,
            is_left_behind: false,
        });
        reservations
    }

    pub fn has_copies(&self) -> bool {
        self.remotes.iter().any(|remote| remote.has_copy)
    }
}
