//! The value of any figure that a goal, a gate or an expectation names.

use super::{Account, Figures, Measured, PoolBill, main_resource};
use crate::model::{
    ClusterQueueId, Ended, Figure, FigureKind, GroupBy, Id, LocalQueueId, Metric, Span, Time, Values, WorkloadId,
};

/// As long as a stalled run is given.
const FOR_GOOD: Span = Span(7 * Span::DAY.0);

impl Measured<'_> {
    /// Up to when a workload that still waits is taken to wait, where a goal is at stake. A run is over early if what
    /// is left can never start, and a quota that fits nothing must not pass for one with short waits.
    pub fn waits_end(&self) -> Time {
        self.ending.time + if self.ending.ended == Ended::Done { FOR_GOOD } else { Span::ZERO }
    }

    pub fn read(&self, figure: &Figure) -> Values {
        let Some(selector) = &figure.selector else {
            return Values::whole(self.value(&figure.kind, Some(Account::Cluster), self.lives.ids()));
        };
        if selector.by == GroupBy::Pool {
            let of = if figure.kind == FigureKind::Flat(Metric::Cost) { PoolBill::cost } else { PoolBill::cost_idle };
            let pools = self.scenario.names.pools.values().zip(self.bill.pools.values());
            let named =
                pools.filter(|(name, pool)| selector.name.as_ref().map_or(pool.price.is_some(), |one| one == *name));
            return Values(named.map(|(name, pool)| (name.clone(), of(pool))).collect());
        }
        let mut groups = self.groups(selector.by);
        match &selector.name {
            Some(wanted) => {
                groups.retain(|(name, ..)| name == wanted);
                groups.extend(groups.is_empty().then(|| (wanted.clone(), None, Vec::new())));
            }
            None => groups.retain(|(.., members)| members.iter().any(|&id| self.was_submitted(id))),
        }
        let value =
            |(name, account, members): (_, _, Vec<_>)| (name, self.value(&figure.kind, account, members.into_iter()));
        Values(groups.into_iter().map(value).collect())
    }

    /// Those that have workloads: the name, the account if quota is kept for it, and the workloads.
    fn groups(&self, by: GroupBy) -> Vec<(String, Option<Account>, Vec<WorkloadId>)> {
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
        members: impl Iterator<Item = WorkloadId>,
    ) -> Option<f64> {
        match kind {
            FigureKind::Flat(metric) if metric.counts_those_waiting() => {
                Figures::of(self, members, self.waits_end())[*metric]
            }
            FigureKind::Flat(metric) if matches!(account, Some(Account::Cluster)) => self.figures[*metric],
            FigureKind::Flat(metric) => Figures::of(self, members, self.ending.time)[*metric],
            FigureKind::Resource(figure, name) => {
                let resource = match name {
                    Some(name) => self.scenario.names.resources.iter().find(|(_, each)| *each == name)?.0,
                    None => main_resource(self.scenario),
                };
                self.ledger.usage(account?, self.ending.time)[resource.index()].figure(*figure)
            }
        }
    }
}
