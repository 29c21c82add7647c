//! The conditions that scripted events wait for and expectations check, and the statuses from which they are read.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{
    AsStr, ClusterQueueId, ClusterState, EventKind, Job, JobId, LocalQueueId, Names, Object, PodsCondition, Scenario,
    Table, worded,
};

worded! {
    /// What a Workload can be. It is often several of these at once.
    Status {
        Pending = "Pending",
        QuotaReserved = "QuotaReserved",
        Admitted = "Admitted",
        PodsReady = "PodsReady",
        Evicted = "Evicted",
        Deactivated = "Deactivated",
        Finished = "Finished",
        Deleted = "Deleted",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CountedQueue {
    Local(LocalQueueId),
    Cluster(ClusterQueueId),
}

/// The counts in a queue's status, in the order in which every array here has them.
pub const COUNTS: [&str; 3] = ["pending", "reserving", "admitted"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    /// The workload's newest Workload exists, and has this status or, unless `is`, lacks it.
    Workload { workload: JobId, status: Status, is: bool },
    /// Each count that is given is exactly so.
    Counts { queue: CountedQueue, counts: [Option<u32>; 3] },
}

/// A set of `Status`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StatusSet(u8);

/// The state of what a condition is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    /// `None` until the Workload is created.
    Workload(Option<StatusSet>),
    Counts([u32; 3]),
}

impl StatusSet {
    fn has(self, status: Status) -> bool {
        let is_pending = || !self.is_over() && !self.has(Status::QuotaReserved);
        if status == Status::Pending { is_pending() } else { self.0 & 1 << status as u8 != 0 }
    }

    fn with(self, status: Status, is: bool) -> StatusSet {
        StatusSet(self.0 & !(1 << status as u8) | u8::from(is) << status as u8)
    }

    /// Whether the Workload counts in no queue.
    fn is_over(self) -> bool {
        [Status::Deactivated, Status::Finished, Status::Deleted].into_iter().any(|status| self.has(status))
    }

    fn counts(self) -> [u32; 3] {
        [Status::Pending, Status::QuotaReserved, Status::Admitted]
            .map(|each| (self.has(each) && !self.is_over()).into())
    }

    fn after(self, event: &EventKind) -> StatusSet {
        use Status::*;
        match event {
            EventKind::Created => StatusSet::default(),
            EventKind::QuotaReserved(_) => self.with(QuotaReserved, true).with(Evicted, false),
            EventKind::Admitted => self.with(Admitted, true),
            EventKind::AdmissionRevoked => self.with(Admitted, false),
            EventKind::PodsReady(_) => self.with(PodsReady, true),
            EventKind::PodsNotReady => self.with(PodsReady, false),
            EventKind::Evicted { .. } => self.with(Evicted, true),
            EventKind::QuotaReleased => self.with(QuotaReserved, false).with(Admitted, false).with(PodsReady, false),
            EventKind::Deactivated { .. } => self.with(Deactivated, true),
            EventKind::Reactivated => self.with(Deactivated, false),
            EventKind::Finished(_) | EventKind::SliceReplaced => self.with(Finished, true),
            EventKind::Deleted => StatusSet::default().with(Deleted, true),
            _ => self,
        }
    }
}

impl Condition {
    pub fn is_met_by(self, reading: Reading) -> bool {
        match (self, reading) {
            (Condition::Workload { status, is, .. }, Reading::Workload(Some(set))) => set.has(status) == is,
            (Condition::Counts { counts, .. }, Reading::Counts(found)) => {
                counts.into_iter().zip(found).all(|(wanted, found)| wanted.is_none_or(|wanted| wanted == found))
            }
            _ => false,
        }
    }

    /// The reading as a clause, such as "a was QuotaReserved, Admitted".
    pub fn describe(self, reading: Reading, names: &Names) -> String {
        let name = match self {
            Condition::Workload { workload, .. } => &names.workloads[workload],
            Condition::Counts { queue: CountedQueue::Local(id), .. } => &names.local_queues[id][..],
            Condition::Counts { queue: CountedQueue::Cluster(id), .. } => &names.cluster_queues[id][..],
        };
        match reading {
            Reading::Workload(None) => format!("{name} did not exist"),
            Reading::Workload(Some(set)) => {
                let words = Status::ALL.iter().filter(|&&status| set.has(status)).map(|status| status.word());
                format!("{name} was {}", Vec::from_iter(words).join(", "))
            }
            Reading::Counts(counts) => {
                let parts = counts.iter().zip(COUNTS).map(|(count, word)| format!("{count} {word}"));
                format!("{name} had {}", Vec::from_iter(parts).join(", "))
            }
        }
    }
}

/// Each Workload's status and each queue's counts, followed from a run's events.
pub struct Statuses {
    jobs: Arc<Table<JobId, Job>>,
    leads_to: FxHashMap<LocalQueueId, ClusterQueueId>,
    /// By job and slice.
    workloads: FxHashMap<(JobId, u32), StatusSet>,
    newest_slice: FxHashMap<JobId, u32>,
    counts: FxHashMap<CountedQueue, [u32; 3]>,
}

impl Statuses {
    pub fn new(scenario: &Scenario) -> Statuses {
        let leads_to = scenario.all_objects().filter_map(|object| match object {
            Object::LocalQueue(id, spec) => Some((*id, spec.cluster_queue)),
            _ => None,
        });
        let (workloads, newest_slice, counts) = Default::default();
        Statuses { jobs: scenario.workloads.clone(), leads_to: leads_to.collect(), workloads, newest_slice, counts }
    }

    /// Takes in the Workloads that exist when a run resumes.
    pub fn resume(&mut self, state: &ClusterState) {
        for (job, workload) in &state.workloads {
            let holding = workload.holding.as_ref();
            let set = StatusSet::default()
                .with(Status::QuotaReserved, holding.is_some())
                .with(Status::Admitted, holding.is_some_and(|held| held.admitted.is_some()))
                .with(Status::PodsReady, holding.is_some_and(|held| held.pods == PodsCondition::Ready))
                .with(Status::Evicted, workload.evicted.is_some())
                .with(Status::Deactivated, workload.inactive);
            self.set(*job, 0, set);
        }
    }

    /// Returns whether the event has changed a status.
    pub fn follow(&mut self, job: JobId, slice: u32, event: &EventKind) -> bool {
        // The slice with which a run resumes is kept under 0, whatever its number.
        let slice = if *event == EventKind::Created || self.workloads.contains_key(&(job, slice)) { slice } else { 0 };
        let before = self.workloads.get(&(job, slice)).copied();
        let after = before.unwrap_or_default().after(event);
        self.set(job, slice, after);
        before != Some(after)
    }

    fn set(&mut self, job: JobId, slice: u32, status: StatusSet) {
        let before = self.workloads.insert((job, slice), status).map_or([0; 3], StatusSet::counts);
        let newest = self.newest_slice.entry(job).or_default();
        *newest = slice.max(*newest);
        let local = self.jobs[job].queue;
        let cluster = self.leads_to.get(&local).map(|&id| CountedQueue::Cluster(id));
        for queue in cluster.into_iter().chain([CountedQueue::Local(local)]) {
            let counts = self.counts.entry(queue).or_default();
            *counts = std::array::from_fn(|index| counts[index] + status.counts()[index] - before[index]);
        }
    }

    pub fn read(&self, condition: Condition) -> Reading {
        match condition {
            Condition::Workload { workload, .. } => {
                Reading::Workload(self.newest_slice.get(&workload).map(|&slice| self.workloads[&(workload, slice)]))
            }
            Condition::Counts { queue, .. } => Reading::Counts(self.counts.get(&queue).copied().unwrap_or_default()),
        }
    }
}
