//! A finished run, and the questions that it answers.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use super::{Account, Backtest, Bill, Curve, Figures, Ledger, Life, Outcome, QueueState, Usage};
use crate::model::{ClusterQueueId, Ending, Id, ResourceId, Scenario, ShapeId, Table, Time, WorkloadId};

pub struct Measured<'s> {
    pub scenario: &'s Scenario,
    pub ending: Ending,
    /// Over all workloads.
    pub figures: Figures,
    pub lives: Table<WorkloadId, Life>,
    /// In time order; empty unless they were asked for.
    pub queue_states: Vec<QueueState>,
    /// A loop was rested, so real Kueue would have counted more evictions.
    pub lower_bounds: bool,
    pub bill: Bill<'s>,
    pub(super) ledger: Ledger<'s>,
    pub(super) late_submits: BTreeMap<WorkloadId, Time>,
    /// Of the main resource.
    pub(super) amounts: Table<ShapeId, f64>,
    /// The summary, the terminal and the report all ask for these.
    pub(super) queues: OnceLock<Vec<Group>>,
    pub(super) backtests: OnceLock<Vec<Backtest>>,
}

/// The workloads of one ClusterQueue or one priority.
pub struct Group {
    pub name: String,
    pub figures: Figures,
    /// By resource.
    pub usage: Vec<Usage>,
}

impl Measured<'_> {
    /// `NEVER` if its `submitAfter` never happened.
    pub fn submit(&self, workload: WorkloadId) -> Time {
        self.late_submits.get(&workload).copied().unwrap_or(self.scenario.workloads[workload].submit)
    }

    pub fn was_submitted(&self, workload: WorkloadId) -> bool {
        self.submit(workload) <= self.ending.time
    }

    /// Whether it was submitted, and at the end still waited or held quota.
    pub fn is_open(&self, workload: WorkloadId) -> bool {
        matches!(self.lives[workload].outcome(), Outcome::Pending | Outcome::Running) && self.was_submitted(workload)
    }

    /// The whole cluster's, by resource.
    pub fn usage(&self) -> Vec<Usage> {
        self.ledger.usage(Account::Cluster, self.ending.time)
    }

    pub fn curve(&self, resource: ResourceId) -> Curve {
        self.ledger.curve(&self.ending, resource)
    }

    /// Those that have workloads.
    pub fn by_cluster_queue(&self) -> &[Group] {
        let names = &self.scenario.names.cluster_queues;
        let group = |(id, members)| self.group(names[id].clone(), Account::Queue(id), members);
        self.queues.get_or_init(|| self.queue_members().into_iter().map(group).collect())
    }

    /// Highest first.
    pub fn by_priority(&self) -> Vec<Group> {
        let priorities = &self.ledger.priorities;
        let group =
            |(rank, members): (usize, _)| self.group(priorities[rank].to_string(), Account::Priority(rank), members);
        self.members(priorities.len(), |id| Some(self.ledger.priority_rank(id))).rev().map(group).collect()
    }

    pub fn unfinished(&self) -> impl Iterator<Item = &str> {
        self.lives.ids().filter(|&id| self.is_open(id)).map(|id| &self.scenario.names.workloads[id])
    }

    pub(super) fn queue_members(&self) -> Vec<(ClusterQueueId, Vec<WorkloadId>)> {
        let queues = self.scenario.names.cluster_queues.len();
        let members = self.members(queues, |id| self.lives[id].cluster_queue.map(Id::index));
        members.map(|(index, members)| (ClusterQueueId::new(index), members)).collect()
    }

    /// The groups that are not empty, each with its index.
    pub(super) fn members(
        &self,
        groups: usize,
        group_of: impl Fn(WorkloadId) -> Option<usize>,
    ) -> impl DoubleEndedIterator<Item = (usize, Vec<WorkloadId>)> {
        let mut members = vec![Vec::new(); groups];
        for id in self.lives.ids() {
            if let Some(group) = group_of(id) {
                members[group].push(id);
            }
        }
        members.into_iter().enumerate().filter(|(_, members)| !members.is_empty())
    }

    fn group(&self, name: String, account: Account, members: Vec<WorkloadId>) -> Group {
        let figures = if members.len() == self.lives.len() && !self.scenario.has_prices() {
            self.figures.clone()
        } else {
            Figures::of(self, members.into_iter(), self.ending.time)
        };
        Group { name, figures, usage: self.ledger.usage(account, self.ending.time) }
    }
}
