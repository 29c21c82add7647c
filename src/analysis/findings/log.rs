//! Defines findings as they are stored and shown, and the log that keeps the worst cases of each kind.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::model::{JobId, Names, SharedSort, Time};
use crate::text::{Prose, prose};

const CASES_KEPT: usize = 5;
const NAMES_PER_CASE: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    PreemptionLoop,
    Starvation,
    StockedOutFlavor,
    GangDeadlock,
    BlockedAdmission,
    ManyShapes,
    Fragmentation,
    RateLimit,
    GangNeverAssembles,
    TimeoutBeforeBoot,
    RequestsKeepFailing,
    RetryLoop,
    WaitingSlice,
    WorkerBackoffUnused,
    PlaceLostOnManager,
    PreemptedForNothing,
    RanTwice,
    WorkerAskedLate,
    StatusRefused,
}

/// Everything of one kind that went wrong in a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: FindingKind,
    /// How many workloads were affected.
    pub affected: usize,
    /// The worst few, worst first; never empty.
    pub cases: Vec<FindingCase>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FindingCase {
    /// When the case began, in seconds.
    pub time: f64,
    /// The affected workload, then some of the others involved.
    pub workloads: Vec<String>,
    pub message: Prose,
    /// Set where the usual advice for the kind would not help this case.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remedy: Option<Remedy>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Remedy {
    /// kube-scheduler should fill one node before it takes the next.
    Pack,
    /// Kueue should know the nodes, and admit only what fits on them.
    Topology,
    /// Under a topology, no single node has room for a pod.
    SmallerPods,
    /// `unscheduledTimeout` runs out before the nodes have booted.
    UnscheduledTimeout,
    /// The job's own timeout does, so the cluster's has no bearing.
    OwnTimeout,
    /// The manager's timeout should run out before a worker's.
    ManagerTimeout,
    /// The manager should preempt, and not its workers.
    ManagerPreemption,
    /// The manager itself evicted the job while its worker was cut off, so `workerLostTimeout` has no bearing.
    NoEvictionWhileLost,
}

pub struct Log<'s> {
    pub names: &'s Names,
    kinds: BTreeMap<FindingKind, LogEntries>,
}

#[derive(Default)]
struct LogEntries {
    affected: FxHashSet<JobId>,
    worst: Vec<LogEntry>,
}

struct LogEntry {
    severity: i64,
    subject: JobId,
    case: FindingCase,
}

impl<'s> Log<'s> {
    pub fn new(names: &'s Names) -> Self {
        Log { names, kinds: BTreeMap::new() }
    }

    /// Records a case. `workloads` starts with the affected workload, for which only the most severe case is kept.
    /// `message` gets the workloads' names, and is called only for a case that is kept.
    pub fn flag(
        &mut self,
        kind: FindingKind,
        severity: i64,
        time: Time,
        workloads: &[JobId],
        message: impl FnOnce(&[Prose]) -> Prose,
    ) {
        let LogEntries { affected, worst } = self.kinds.entry(kind).or_default();
        let subject = workloads[0];
        affected.insert(subject);
        let rival = worst.iter().find(|entry| entry.subject == subject).or(worst.get(CASES_KEPT - 1));
        if rival.is_some_and(|rival| rival.severity >= severity) {
            return;
        }
        let workloads: Vec<_> =
            workloads.iter().take(NAMES_PER_CASE).map(|&each| self.names.workloads[each].to_owned()).collect();
        // A bare job number would read as a count.
        let said =
            |name: &String| prose![if name.parse::<f64>().is_ok() { "workload " } else { "" }, Prose::workload(name)];
        let message = message(&workloads.iter().map(said).collect::<Vec<_>>());
        let case = FindingCase { time: time.seconds(), workloads, message, remedy: None };
        worst.retain(|entry| entry.subject != subject);
        worst.push(LogEntry { severity, subject, case });
        worst.shared_sort_by_key(|entry| Reverse(entry.severity));
        worst.truncate(CASES_KEPT);
    }

    /// Gives the workload's case its remedy, if the case is kept.
    pub fn advise(&mut self, kind: FindingKind, workload: JobId, remedy: Option<Remedy>) {
        if let Some(entry) = self.kinds.entry(kind).or_default().worst.iter_mut().find(|each| each.subject == workload)
        {
            entry.case.remedy = remedy;
        }
    }

    /// Counts workloads that share in a case.
    pub fn count(&mut self, kind: FindingKind, workloads: &[JobId]) {
        self.kinds.entry(kind).or_default().affected.extend(workloads);
    }

    /// Takes in the cases of a worker's log, each with the worker's name.
    pub fn add_worker(&mut self, name: &str, log: Log) {
        for (kind, LogEntries { affected, worst }) in log.kinds {
            let entries = self.kinds.entry(kind).or_default();
            entries.affected.extend(affected);
            for mut entry in worst {
                entry.case.message = prose![format!("on {name}, "), &entry.case.message];
                entries.worst.push(entry);
            }
            entries.worst.shared_sort_by_key(|entry| Reverse(entry.severity));
            entries.worst.truncate(CASES_KEPT);
        }
    }

    pub fn finish(self) -> Vec<Finding> {
        let finding = |(kind, entries): (FindingKind, LogEntries)| Finding {
            kind,
            affected: entries.affected.len(),
            cases: entries.worst.into_iter().map(|entry| entry.case).collect(),
        };
        self.kinds.into_iter().map(finding).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_every_workload_once_and_keeps_only_the_worst_cases() {
        let mut names = Names::default();
        let ids: Vec<_> =
            (0..100).map(|n| std::sync::Arc::make_mut(&mut names.workloads).push(&format!("w{n}"))).collect();
        let mut log = Log::new(&names);
        for &id in ids.iter().chain(&ids) {
            log.flag(FindingKind::Starvation, (id.0 * 7 % 100).into(), Time::ZERO, &[id], |names| names[0].clone());
        }
        let findings = log.finish();
        let kept: Vec<_> = findings[0].cases.iter().map(|case| case.message.to_string()).collect();
        assert_eq!((findings[0].affected, kept), (100, ["w57", "w14", "w71", "w28", "w85"].map(String::from).into()));
    }
}
