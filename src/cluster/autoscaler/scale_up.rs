//! Orders nodes for pods that fit no existing node. The autoscaler knows nothing of gangs, so a gang may get only some.

use super::Autoscaler;
use super::group::NodePhase;
use super::plan::ScaleUpPlan;
use crate::cluster::kube_scheduler::unplaced::KindId;
use crate::model::{NodeId, Note, PoolId, SharedSort, Time};
use crate::runtime::Runtime;

impl Autoscaler<'_, '_> {
    pub(super) fn scale_up_for_pods(&mut self, rt: &mut Runtime) {
        if !self.pending.unplaced.may_have_pods {
            return;
        }
        let (mut plan, now, mut past) = (ScaleUpPlan::new(self.scenario), rt.now(), None);
        for (pool, group) in self.cloud.groups.iter() {
            for &index in &group.booting {
                if let NodePhase::Booting { until, booked: false, .. } = group.slots[index as usize].phase {
                    plan.add(NodeId { pool, index }, Some(until));
                }
            }
        }
        while let Some(front) =
            self.pending.unplaced.next_front(past, |pool, size| self.can_grow(pool, now) || plan.may_hold(pool, size))
        {
            past = Some(front);
            self.scale_up_for(rt, &mut plan, front.kind);
        }
    }

    fn scale_up_for(&mut self, rt: &mut Runtime, plan: &mut ScaleUpPlan, kind: KindId) {
        let (line, now) = (self.pending.unplaced.line(kind), rt.now());
        let Some(&(workload, set)) = line.first() else { return };
        let waiting: Vec<_> = line.iter().map(|&(each, set)| (each, self.gangs[each].waiting[set].pods)).collect();
        let pods = waiting.iter().fold(0, |sum: u32, &(_, pods)| sum.saturating_add(pods));
        let requests = self.scenario.requests_of(workload, set);
        let filter = &self.pending.unplaced.kinds[kind].filter;
        let packed = plan.pack(&self.pools_of(kind), filter, requests, pods, |from| self.vacancy(from, now));
        let mut arrivals: Vec<(Time, u32)> = Vec::new();
        for (index, pods) in packed {
            let bin = &mut plan.bins[index];
            arrivals.push((*bin.ready_at.get_or_insert_with(|| self.order_one(rt, bin.node)), pods));
        }
        // The oldest pods take the first nodes that are ready.
        arrivals.shared_sort();
        let mut turns = arrivals.into_iter().flat_map(|(time, pods)| std::iter::repeat_n(time, pods as usize));
        for (workload, pods) in waiting {
            let Some(until) = turns.by_ref().take(pods as usize).last() else { break };
            rt.note(Note::Booting { workload, until });
        }
    }

    pub(super) fn pools_of(&self, kind: KindId) -> Vec<PoolId> {
        self.pending.unplaced.pools_of(self.scenario, kind)
    }

    /// The first id in the pool, at or after `from`, for which a node may be ordered.
    pub(super) fn vacancy(&self, from: NodeId, now: Time) -> Option<NodeId> {
        let &index = self.cloud.groups[from.pool].absent.range(from.index..).next()?;
        self.can_grow(from.pool, now).then_some(NodeId { index, ..from })
    }
}
