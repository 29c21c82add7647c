//! Holds the measurements of a finished run, and breaks them down by queue and priority.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::{
    Account, Backtest, Bill, Elapsed, Figures, Ledger, MeasuredFleet, Outcome, QueueState, Usage, WindowedFigures,
    WorkloadTimes,
};
use crate::model::{ClusterQueueId, Ending, GroupBy, Id, JobId, LocalQueueId, Scenario, ShapeId, Table, Time, Unit};

pub struct Measured<'s> {
    pub scenario: &'s Scenario,
    pub ending: Ending,
    /// The end of the scenario's `window`, on this seed.
    pub given_end: Option<Time>,
    /// The figures over all workloads, in the run's own window.
    pub figures: Figures,
    /// The figures over all workloads, for any window that the run shares with other runs.
    pub windowed: WindowedFigures,
    pub lives: Table<JobId, WorkloadTimes>,
    /// The ClusterQueues' states in time order. Empty unless `Metrics` was asked to keep them.
    pub queue_states: Vec<QueueState>,
    /// Whether the simulator paused an endless loop, so that real Kueue would have counted more evictions.
    pub lower_bounds: bool,
    pub bill: Bill<'s>,
    pub fleet: MeasuredFleet<'s>,
    pub(super) ledger: Ledger<'s>,
    pub(super) late_submits: FxHashMap<JobId, Time>,
    /// How much of the main resource each shape requests.
    pub(super) amounts: Table<ShapeId, f64>,
    /// `queues` and `backtests` are cached, since the summary, the terminal and the report all ask for them.
    pub(super) queues: OnceLock<Vec<GroupMetrics>>,
    pub(super) backtests: OnceLock<Vec<Backtest>>,
}

/// The workloads of one ClusterQueue or one priority.
pub struct GroupMetrics {
    pub name: String,
    pub figures: Figures,
    /// The usage of each resource.
    pub usage: Vec<Usage>,
}

impl Measured<'_> {
    /// When the workload was submitted. `NEVER` if its `submitAfter` never happened.
    #[inline]
    pub fn submit(&self, workload: JobId) -> Time {
        match self.scenario.workloads[workload].submit {
            Time::NEVER => self.late_submit(workload),
            submit => submit,
        }
    }

    #[cold]
    fn late_submit(&self, workload: JobId) -> Time {
        self.late_submits.get(&workload).copied().unwrap_or(Time::NEVER)
    }

    pub fn was_submitted(&self, workload: JobId) -> bool {
        self.submit(workload) <= self.ending.time
    }

    /// Whether the workload was submitted, and still waited or held quota at the end.
    pub fn is_open(&self, workload: JobId) -> bool {
        matches!(self.lives[workload].outcome(), Outcome::Pending | Outcome::Running) && self.was_submitted(workload)
    }

    /// `None` for a workload that was not submitted.
    pub fn delay(&self, workload: JobId) -> Option<Elapsed> {
        self.was_submitted(workload).then(|| self.lives[workload].delay(self.submit(workload), self.ending.time))
    }

    /// The earliest end of a window that this run shares with others.
    pub fn least_window_end(&self) -> Time {
        self.ending.within(self.given_end.unwrap_or_default())
    }

    /// The end of the run's own window. A stalled tail counts as time, but nobody would pay for its nodes.
    pub fn end_for(&self, unit: Unit) -> Time {
        if self.given_end.is_some() || unit == Unit::Money { self.least_window_end() } else { self.ending.time }
    }

    /// The whole cluster's usage of each resource.
    pub fn usage(&self) -> Vec<Usage> {
        self.usage_of(Account::Cluster)
    }

    /// The cost of each LocalQueue that has workloads. Empty if no pool has a price.
    pub fn cost_by_queue(&self) -> Vec<(&str, f64)> {
        let mut costs = BTreeMap::<LocalQueueId, f64>::new();
        for (id, workload) in self.scenario.workloads.iter() {
            let Some(cost) = self.bill.of(id) else { break };
            *costs.entry(workload.queue).or_default() += cost;
        }
        costs.into_iter().map(|(queue, cost)| (self.scenario.names.local_queues[queue].as_str(), cost)).collect()
    }

    /// The metrics of each ClusterQueue that has workloads.
    pub fn by_cluster_queue(&self) -> &[GroupMetrics] {
        let names = &self.scenario.names.cluster_queues;
        let group = |(id, members)| self.group(names[id].clone(), Account::Queue(id), members);
        self.queues.get_or_init(|| self.queue_members().into_iter().map(group).collect())
    }

    /// The metrics of each priority that has workloads, highest priority first.
    pub fn by_priority(&self) -> Vec<GroupMetrics> {
        let priorities = &self.ledger.priorities;
        let group =
            |(rank, members): (usize, _)| self.group(priorities[rank].to_string(), Account::Priority(rank), members);
        self.members(priorities.len(), |id| Some(self.ledger.priority_rank(id))).rev().map(group).collect()
    }

    /// The metrics of each worker, over the jobs that last ran there.
    pub fn by_cluster(&self) -> Vec<GroupMetrics> {
        let group = |(name, account, members): (_, Option<_>, _)| Some(self.group(name, account?, members));
        self.groups(GroupBy::Cluster).into_iter().filter_map(group).collect()
    }

    pub fn unfinished(&self) -> impl Iterator<Item = &str> {
        self.lives.ids().filter(|&id| self.is_open(id)).map(|id| &self.scenario.names.workloads[id])
    }

    pub(super) fn queue_members(&self) -> Vec<(ClusterQueueId, Vec<JobId>)> {
        let queues = self.scenario.names.cluster_queues.len();
        let members = self.members(queues, |id| self.lives[id].cluster_queue.map(Id::index));
        members.map(|(index, members)| (ClusterQueueId::new(index), members)).collect()
    }

    /// The groups that are not empty, each with its index.
    pub(super) fn members(
        &self,
        groups: usize,
        group_of: impl Fn(JobId) -> Option<usize>,
    ) -> impl DoubleEndedIterator<Item = (usize, Vec<JobId>)> {
        let mut members = vec![Vec::new(); groups];
        for id in self.lives.ids() {
            if let Some(group) = group_of(id) {
                members[group].push(id);
            }
        }
        members.into_iter().enumerate().filter(|(_, members)| !members.is_empty())
    }

    fn group(&self, name: String, account: Account, members: Vec<JobId>) -> GroupMetrics {
        let figures = if members.len() == self.lives.len() && !self.scenario.has_prices() {
            self.figures.clone()
        } else {
            self.figures_of(Some(account), members.into_iter()).of_run(self)
        };
        GroupMetrics { name, figures, usage: self.usage_of(account) }
    }

    /// A worker's cost is that of all its nodes, and any other group's is that of the share which its workloads used.
    pub(super) fn figures_of(&self, account: Option<Account>, members: impl Iterator<Item = JobId>) -> WindowedFigures {
        match (WindowedFigures::of(self, members), account) {
            (figures, Some(Account::Worker(worker))) => figures.with_whole_bill(&self.bill, Some(worker)),
            (figures, _) => figures,
        }
    }
}
