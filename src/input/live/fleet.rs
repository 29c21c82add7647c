//! Tells a worker's copies of the manager's Workloads from the jobs that were submitted straight to the worker.

use rustc_hash::{FxHashMap, FxHashSet};

use super::observe::Observed;
use crate::input::fields::rows::object_name;
use crate::input::trace::dump::WorkloadVersions;

/// What a Workload is to its fleet.
pub enum Part {
    /// A job, with its name in the scenario, but for the namespace.
    Job(String),
    Copy,
    /// A copy that has no Job, of a Workload that the manager does not show.
    Orphan,
}

/// What a worker shows of a copy, besides its status.
#[derive(Clone, Copy, Default)]
pub struct ObservedCopy {
    pub has_job: bool,
    pub is_finished: bool,
}

/// The names that a fleet's Workloads have so far. The manager's must be added first.
#[derive(Default)]
pub struct FleetNames {
    of_manager: FxHashSet<String>,
    of_workers: FxHashSet<String>,
}

impl FleetNames {
    pub fn add_manager(&mut self, workloads: &[WorkloadVersions]) {
        self.of_manager.extend(workloads.iter().map(|each| each.prefix() + object_name(&each.history.name)));
    }

    /// `worker` is `None` on the manager, and on a cluster that is in no fleet.
    pub fn part_of(&mut self, worker: Option<&str>, workload: &WorkloadVersions) -> Part {
        let name = &workload.history.name;
        let Some(worker) = worker else { return Part::Job(name.clone()) };
        if self.of_manager.contains(&(workload.prefix() + object_name(name))) {
            Part::Copy
        } else if workload.history.is_copy_without_job {
            Part::Orphan
        } else if self.of_workers.insert(workload.prefix() + name) {
            Part::Job(name.clone())
        } else {
            Part::Job(format!("{name}@{worker}"))
        }
    }
}

impl Observed {
    /// This cluster, then each worker.
    pub fn clusters(&self) -> impl Iterator<Item = &Observed> {
        [self].into_iter().chain(self.workers.iter().map(|(_, worker)| worker))
    }

    pub fn worker(&self, name: &str) -> Option<&Observed> {
        self.workers.iter().find(|(each, _)| each == name).map(|(_, worker)| worker)
    }

    /// Takes the start and the end of each job from the copy that runs it, since the manager hears of them later.
    pub fn follow_copies(&mut self) {
        let mut running = FxHashMap::<&str, Vec<_>>::default();
        for (worker, observed) in &self.workers {
            for seen in &observed.workloads {
                if seen.copy.is_some_and(|copy| copy.is_finished || copy.has_job && seen.version.is_some()) {
                    running.entry(&seen.name).or_default().push((worker, seen));
                }
            }
        }
        for seen in &mut self.workloads {
            let (Some(version), Some(copies)) = (&seen.version, running.get(&seen.name[..])) else { continue };
            let winner = version.status.cluster_name.as_deref();
            let has_won = |worker: &str| winner.is_none_or(|winner| winner == worker);
            let mut copies = copies.iter().filter(|(worker, copy)| {
                has_won(worker) && copy.past.ended.is_none_or(|ended| ended >= seen.past.created)
            });
            if let Some((_, copy)) = copies.next().filter(|_| version.status.since("Evicted").is_none()) {
                (seen.past.started, seen.past.ended) = (copy.past.started, copy.past.ended);
                seen.version.take_if(|_| copy.version.is_none());
            }
        }
    }
}
