//! The autoscaler's answers to ProvisioningRequests: room for all of the pods, or for none.

use super::Autoscaler;
use super::group::NodePhase;
use super::open::{OpenRequest, RequestKey, RequestNeed, RequestStage};
use super::plan::ScaleUpPlan;
use crate::cluster::kube_scheduler::unplaced::KindId;
use crate::model::{CheckId, Duration, JobId, NodeId, Note, Purpose, RequestState};
use crate::runtime::{CloudTask, PendingCheck, ProvisioningRequest, Runtime, Task};

/// How long Cluster Autoscaler keeps the room of a provisioned request.
const BOOKING: Duration = Duration::MINUTE.times(10);

impl Autoscaler<'_, '_> {
    /// `sets` has the index, the kind and the number of pods of each pod set that the request wants room for.
    pub fn open_request(&mut self, rt: &mut Runtime, request: &ProvisioningRequest, sets: Vec<(usize, KindId, u32)>) {
        let pools = sets.iter().flat_map(|&(_, kind, _)| self.pools_of(kind));
        let patience = pools.filter_map(|pool| Some(self.cloud.groups[pool].rules?.request_timeout)).min();
        let need = RequestNeed { sets, adds_nodes: request.adds_nodes };
        // A request is tried at least once, however short the timeout.
        let until = rt.now() + patience.unwrap_or(Duration::NEVER).max(Duration(1));
        let key = (request.pending.workload, request.pending.check);
        // An elastic job's new slice takes the place of the old one, and so does its request.
        if let Some(old) = self.cloud.requests.take(key) {
            self.delete_request(rt, old);
        }
        let class = self.classify(key.0, &need);
        let step = self.cloud.requests.put(rt, request.pending, RequestStage::Waiting(need.clone()), Vec::new(), until);
        self.cloud.requests.waiting.insert(&need, class, step, key);
    }

    /// Tries the waiting requests, oldest first. A request that finds no room blocks only those with the same need.
    #[inline]
    pub(super) fn try_requests(&mut self, rt: &mut Runtime) {
        if !self.cloud.requests.are_waiting() {
            return;
        }
        let classes = 0..self.cloud.requests.waiting.classes();
        let mut next: Vec<_> =
            classes.filter_map(|class| Some((self.next_request(class, 0, rt.now())?, class))).collect();
        while let Some(oldest) = (0..next.len()).min_by_key(|&index| next[index]) {
            let ((step, key), class) = next.swap_remove(oldest);
            if let RequestStage::Waiting(need) = &self.cloud.requests.open[&key].stage {
                self.try_request(rt, key, &need.clone());
            }
            next.extend(self.next_request(class, step, rt.now()).map(|request| (request, class)));
        }
    }

    /// Looks for room for all of the request's pods, on existing nodes and then on new nodes. If there is none, the
    /// request goes on waiting.
    fn try_request(&mut self, rt: &mut Runtime, key: RequestKey, need: &RequestNeed) {
        #[cfg(test)]
        crate::testing::count(crate::testing::Work::RequestTry);
        let (workload, now) = (key.0, rt.now());
        let (mut plan, mut held, mut planned) = (ScaleUpPlan::new(self.scenario), Vec::new(), Vec::new());
        let fits = need.sets.iter().all(|&(set, kind, pods)| {
            let (pools, requests, before) = (self.pools_of(kind), self.scenario.requests_of(workload, set), held.len());
            let level = self.scenario.shape_of(workload).pod_sets[set].topology_request().required();
            let filter = self.pending.unplaced.kinds[kind].filter.clone();
            let domain =
                level.map(|label| self.best_domain(&pools, &filter, label, (requests, pods), now).unwrap_or_default());
            let room =
                std::iter::from_fn(|| self.book(&pools, domain.as_deref(), requests, |node| filter.passes(node)));
            held.extend(room.take(pods as usize).map(|node| (set, node)));
            let left = pods - (held.len() - before) as u32;
            let packed = plan.pack(&pools, &filter, requests, left, |from| match &domain {
                _ if !need.adds_nodes => None,
                Some(nodes) => nodes
                    .iter()
                    .copied()
                    .find(|&node| node.pool == from.pool && node >= from && self.vacancy(node, now) == Some(node)),
                None => self.vacancy(from, now),
            });
            for &(bin, pods) in &packed {
                planned.extend(std::iter::repeat_n((set, plan.bins[bin].node), pods as usize));
            }
            packed.iter().map(|&(_, pods)| pods).sum::<u32>() == left
        });
        let new: Vec<NodeId> = plan.bins.iter().map(|bin| bin.node).collect();
        let fails = fits && self.draws_failure(rt, self.cloud.requests.open[&key].pending, &new);
        if !fits || fails {
            for (set, node) in held.drain(..) {
                self.nodes.give_back(Some(node), self.scenario.requests_of(workload, set));
            }
        }
        let Some(OpenRequest { pending, .. }) = fits.then(|| self.cloud.requests.take(key)).flatten() else {
            return;
        };
        let until = now + new.iter().map(|&node| self.boot_time(rt, node)).max().unwrap_or_default();
        let stage = if fails {
            RequestStage::Failing(new.iter().map(|node| node.pool).collect())
        } else {
            for node in new {
                self.order(rt, node, until, true, false);
            }
            rt.note(Note::Booting { workload, until });
            RequestStage::Booting(planned)
        };
        self.cloud.requests.put(rt, pending, stage, held, until);
    }

    /// Whether the request's scale-up fails. One draw, at the highest failure rate of their pools, covers all the new
    /// nodes.
    fn draws_failure(&self, rt: &Runtime, pending: PendingCheck, new: &[NodeId]) -> bool {
        let rates = new.iter().filter_map(|node| Some(self.cloud.groups[node.pool].rules?.failure_rate));
        let rng_key = self.scenario.rng_key_of(&self.scenario.names.checks[pending.check]);
        let rng = rt.rng(Purpose::BootFailure, pending.workload).nth(pending.turn).part(rng_key.0);
        rng.chance(rates.fold(0.0, f64::max))
    }

    pub(super) fn request_due(&mut self, rt: &mut Runtime, workload: JobId, check: CheckId) {
        let Some(OpenRequest { pending, stage, mut held, .. }) = self.cloud.requests.take((workload, check)) else {
            return;
        };
        let state = match stage {
            RequestStage::Waiting(_) => RequestState::Failed,
            RequestStage::Failing(mut pools) => {
                pools.dedup();
                for pool in pools {
                    let until = self.cloud.groups[pool].back_off(rt.now());
                    rt.at(until, CloudTask::BackoffOver);
                }
                RequestState::Failed
            }
            RequestStage::Booting(planned) => {
                for (set, node) in planned {
                    held.extend(
                        self.nodes.book(node, self.scenario.requests_of(workload, set)).map(|node| (set, node)),
                    );
                }
                self.cloud.requests.put(rt, pending, RequestStage::Booked, held, rt.now() + BOOKING);
                RequestState::Provisioned
            }
            RequestStage::Booked => {
                self.release(rt, workload, &held);
                RequestState::BookingExpired
            }
        };
        rt.at(rt.now(), Task::Request(pending, state));
    }

    /// Deletes the workload's ProvisioningRequests. Nodes that were ordered for the requests still boot, for any pod to
    /// use.
    #[inline]
    pub fn delete_requests(&mut self, rt: &mut Runtime, workload: JobId) {
        while let Some(open) = self.cloud.requests.take_one_of(workload) {
            self.delete_request(rt, open);
        }
    }

    fn delete_request(&mut self, rt: &mut Runtime, open: OpenRequest) {
        for (_, node) in if let RequestStage::Booting(planned) = open.stage { planned } else { Vec::new() } {
            if let NodePhase::Booting { booked, .. } =
                &mut self.cloud.groups[node.pool].slots[node.index as usize].phase
            {
                *booked = false;
            }
        }
        self.release(rt, open.pending.workload, &open.held);
    }
}
