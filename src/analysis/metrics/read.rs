//! Reads the value of any figure that a goal, a gate or an expectation names.

use super::{Account, Measured, PoolBill, Windowed, WindowedValues, main_resource};
use crate::model::{
    ClusterQueueId, Constraint, Duration, Ended, Figure, FigureKind, FigureValues, GroupBy, Id, JobId, LocalQueueId,
    Metric, Unit,
};

/// How much is added to a wait that will never end: as long as a stalled run is given.
const FOR_GOOD: Duration = Duration(7 * Duration::DAY.0);

impl Measured<'_> {
    /// The constraint's figure. A run ends early if the remaining workloads can never start. Their waits are then
    /// extended by `FOR_GOOD`, so that a quota that fits nothing cannot meet a fixed bound on waits.
    pub fn read_for(&self, constraint: &Constraint) -> WindowedValues {
        let values = self.read(&constraint.figure);
        let is_fixed_time = !constraint.is_relative() && constraint.figure.unit() == Unit::Seconds;
        if !is_fixed_time || self.ending.ended == Ended::Until || self.figures.count(Metric::Lost) == 0 {
            return values;
        }
        WindowedValues(values.0.into_iter().map(|(group, value)| (group, value.extended(FOR_GOOD))).collect())
    }

    /// Like [`Self::read_for`], but in the run's own window.
    pub fn values_for(&self, constraint: &Constraint) -> FigureValues {
        self.read_for(constraint).at(self.end_for(constraint.figure.unit()))
    }

    pub fn read(&self, figure: &Figure) -> WindowedValues {
        let Some(selector) = &figure.selector else {
            let whole = self.value(&figure.kind, Some(Account::Cluster), self.lives.ids());
            return WindowedValues(vec![(String::new(), whole.unwrap_or_default())]);
        };
        if selector.by == GroupBy::Pool {
            let of =
                if figure.kind == FigureKind::Flat(Metric::Cost) { PoolBill::cost_line } else { PoolBill::idle_line };
            let pools = self.bill.pools.values().map(|pool| (&pool.name, pool));
            let named =
                pools.filter(|(name, pool)| selector.name.as_ref().map_or(pool.price.is_some(), |one| one == *name));
            let value = |pool| of(pool).map(Windowed::from).unwrap_or_default();
            return WindowedValues(named.map(|(name, pool)| (name.clone(), value(pool))).collect());
        }
        let mut groups = self.groups(selector.by);
        match &selector.name {
            Some(wanted) => {
                groups.retain(|(name, ..)| name == wanted);
                if groups.is_empty() {
                    groups.push((wanted.clone(), None, Vec::new()));
                }
            }
            None if selector.by == GroupBy::Cluster => {}
            None => groups.retain(|(.., members)| members.iter().any(|&id| self.was_submitted(id))),
        }
        let value = |(name, account, members): (_, _, Vec<_>)| {
            (name, self.value(&figure.kind, account, members.into_iter()).unwrap_or_default())
        };
        WindowedValues(groups.into_iter().map(value).collect())
    }

    /// The workers, or the other groups that have workloads, each with its name, its ledger account if it has one, and
    /// its workloads.
    pub(super) fn groups(&self, by: GroupBy) -> Vec<(String, Option<Account>, Vec<JobId>)> {
        let (names, priorities) = (&self.scenario.names, &self.ledger.priorities);
        match by {
            GroupBy::Queue => self
                .members(names.local_queues.len(), |id| Some(self.scenario.workloads[id].queue.index()))
                .map(|(at, members)| (names.local_queues[LocalQueueId::new(at)].clone(), None, members))
                .collect(),
            GroupBy::ClusterQueue => {
                let group = |(id, members): (ClusterQueueId, _)| {
                    (names.cluster_queues[id].clone(), Some(Account::Queue(id)), members)
                };
                self.queue_members().into_iter().map(group).collect()
            }
            GroupBy::Pool => Vec::new(),
            GroupBy::Cluster => {
                let workers = self.scenario.workers.iter();
                let mut groups: Vec<_> =
                    workers.map(|(id, each)| (each.name.clone(), Some(Account::Worker(id)), Vec::new())).collect();
                for (index, members) in self.members(groups.len(), |id| self.cluster_of(id).map(Id::index)) {
                    groups[index].2 = members;
                }
                groups
            }
            GroupBy::Priority => self
                .members(priorities.len(), |id| Some(self.ledger.priority_rank(id)))
                .map(|(rank, members)| (priorities[rank].to_string(), Some(Account::Priority(rank)), members))
                .collect(),
        }
    }

    fn value(
        &self,
        kind: &FigureKind,
        account: Option<Account>,
        members: impl Iterator<Item = JobId>,
    ) -> Option<Windowed> {
        match kind {
            FigureKind::Flat(metric) if matches!(account, Some(Account::Cluster)) => {
                Some(self.windowed[*metric].clone())
            }
            FigureKind::Flat(metric) => Some(self.figures_of(account, members)[*metric].clone()),
            FigureKind::Resource(figure, name) => {
                let resource = match name {
                    Some(name) => self.scenario.names.resources.iter().find(|(_, each)| *each == name)?.0,
                    None => main_resource(self.scenario),
                };
                Some(self.usage_of(account?)[resource.index()].figure(*figure))
            }
        }
    }
}
