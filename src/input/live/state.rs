//! Converts the Workloads' statuses into a scenario's `ClusterState`, resolving names to the scenario's ids.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::observe::{Observed, ObservedWorkload};
use crate::input::trace::dump::{CheckStatus, Condition, PodSetAssignment, Version, WorkloadStatus};
use crate::input::{Diagnostic, quoted};
use crate::model::{
    Admission, Amount, AsStr, CheckId, CheckRetries, CheckState, ClusterQueueId, ClusterState, Deactivation, DomainId,
    Duration, Eviction, FlavorId, FlavorResource, Hold, Holding, Id, JobId, NodeId, Object, PodSet, PodSetAdmission,
    PodsByLeaf, PodsCondition, Quirk, ResourceId, Role, Scenario, SharedSort, Symbol, Table, Time, TopologyAssignment,
    TopologyId, WorkloadState,
};

struct StateBuilder<'a> {
    scenario: &'a Scenario,
    now: Time,
    /// Only the ClusterQueues that have an object in the scenario.
    cluster_queues: FxHashMap<&'a str, ClusterQueueId>,
    flavors: FxHashMap<&'a str, FlavorId>,
    resources: FxHashMap<&'a str, ResourceId>,
    checks: FxHashMap<&'a str, CheckId>,
    nodes: FxHashMap<String, NodeId>,
    topologies: FxHashMap<FlavorId, TopologyId>,
    leaves: FxHashMap<(TopologyId, &'a str), DomainId>,
}

fn by_name<I: Id>(names: &Table<I, String>) -> FxHashMap<&str, I> {
    names.iter().map(|(id, name)| (name.as_str(), id)).collect()
}

impl Observed {
    /// `unfinished` pairs each unfinished job with its id, in the order of the ids. The work that each has done is left
    /// at zero. In a fleet, the manager's Workloads are not tied to their copies yet.
    pub fn state<'a>(
        &self,
        scenario: &Scenario,
        unfinished: impl Iterator<Item = (JobId, &'a ObservedWorkload)>,
    ) -> Result<ClusterState, Diagnostic> {
        let unfinished: Vec<_> = unfinished.collect();
        let mut own = unfinished.iter().copied().filter(|&(id, _)| scenario.home_of(id).is_none());
        let (mut state, unknown) = (self.state_of_cluster(scenario, &mut own)?, Observed::default());
        for (id, worker) in scenario.workers.iter() {
            let observed = self.worker(&worker.name).unwrap_or(&unknown);
            let copies = observed.workloads.iter().filter(|seen| seen.copy.is_some() && seen.version.is_some());
            let copies: FxHashMap<_, _> = copies.map(|copy| (copy.name.as_str(), copy)).collect();
            let mut here = unfinished.iter().filter_map(|&(job, seen)| match scenario.home_of(job) {
                Some(home) => (home == id).then_some((job, seen)),
                None => Some((job, *copies.get(seen.name.as_str())?)),
            });
            let on_worker = |error: Diagnostic| error.about(&format!("the worker {}", quoted(&worker.name)));
            state.workers.push(observed.state_of_cluster(&worker.scenario, &mut here).map_err(on_worker)?);
        }
        Ok(state)
    }

    fn state_of_cluster(
        &self,
        scenario: &Scenario,
        unfinished: &mut dyn Iterator<Item = (JobId, &ObservedWorkload)>,
    ) -> Result<ClusterState, Diagnostic> {
        let builder = StateBuilder::new(scenario, self.now);
        let state = |(id, seen): (_, &ObservedWorkload)| {
            let state = seen.version.as_ref().map(|version| builder.workload(id, seen, version))?;
            Some(state.map(|state| (id, state)).map_err(|error| error.about(&quoted(&seen.name))))
        };
        Ok(ClusterState {
            workers: Vec::new(),
            workloads: unfinished.filter_map(state).collect::<Result<_, _>>()?,
            usage: self.usage.iter().filter_map(|usage| usage.in_scenario(scenario, self.now)).collect(),
            ran_before: Duration::ZERO,
        })
    }
}

impl<'a> StateBuilder<'a> {
    fn new(scenario: &'a Scenario, now: Time) -> Self {
        let names = &scenario.names;
        let cluster_queues = scenario.objects.iter().filter_map(|object| match object {
            Object::ClusterQueue(id, _) => Some((names.cluster_queues[*id].as_str(), *id)),
            _ => None,
        });
        let nodes = scenario.pools.iter().flat_map(|(id, pool)| {
            (0..pool.count)
                .map(move |index| (pool.node_name(&names.pools[id], index).into(), NodeId { pool: id, index }))
        });
        let whole = || scenario.topologies.iter().filter(|(_, topology)| !topology.levels.is_empty());
        let leaves = whole().flat_map(|(id, topology)| {
            topology.domains_at(topology.lowest()).map(move |leaf| ((id, names.domains[id][leaf].as_str()), leaf))
        });
        let flavors = scenario.topology_flavors();
        let topologies = flavors.iter().filter_map(|(id, flavor)| Some((id, flavor.as_ref()?.topology?)));
        StateBuilder {
            topologies: topologies.filter(|&(_, id)| whole().any(|(each, _)| each == id)).collect(),
            leaves: leaves.collect(),
            scenario,
            now,
            cluster_queues: cluster_queues.collect(),
            flavors: by_name(&names.flavors),
            resources: by_name(&names.resources),
            checks: by_name(&names.checks),
            nodes: nodes.collect(),
        }
    }

    fn time(&self, date: Time) -> Time {
        Time::ZERO + (date - self.now)
    }

    fn workload(&self, id: JobId, seen: &ObservedWorkload, version: &Version) -> Result<WorkloadState, Diagnostic> {
        let status = &version.status;
        let reclaimed = self.reclaimed(id, status);
        let holding = self.holding(id, seen, status, &reclaimed)?;
        // An unknown eviction reason is treated as a preemption, which requeues the workload at once.
        let evicted = status.since("Evicted").map(|(time, _)| {
            (Eviction::from_word(&status.eviction()).unwrap_or(Eviction::InClusterQueue), self.time(time))
        });
        let requeued_false_reason =
            status.condition("Requeued").filter(|requeued| !requeued.holds() && holding.is_none());
        let (failed, others) = status.evictions_after_admission();
        let not_yet_evicted = |is_held: bool| u32::from(is_held && evicted.is_none());
        let is_admitted = holding.as_ref().is_some_and(|holding| holding.admitted.is_some());
        let retries = |check: &CheckStatus| {
            let pending_since = self.time(check.last_transition_time?.0);
            Some(CheckRetries {
                check: *self.checks.get(check.name.as_str())?,
                retries: check.retry_count,
                pending_since,
            })
        };
        // The controller of a service makes new pods as soon as an eviction has taken the old ones.
        let gets_new_pods = holding.is_some() && self.scenario.behaviour_of(id).serves;
        let hold = version.hold(self.scenario.settings.gates.admission_gated_by);
        let winner = self.scenario.workers.iter().find(|(_, each)| status.cluster_name.as_deref() == Some(&each.name));
        Ok(WorkloadState {
            role: if seen.copy.is_some() { Role::Copy } else { Role::Local },
            lacks_job: seen.copy.is_some_and(|copy| !copy.has_job),
            is_gated: false,
            worker: winner.map(|(id, _)| id).filter(|_| is_admitted),
            hold: hold.filter(|&hold| !(hold == Hold::WaitingForReplacementPods && gets_new_pods)),
            created: seen.past.created,
            inactive: version.inactive,
            evicted,
            requeued_false_reason: requeued_false_reason.and_then(|requeued| Eviction::from_word(&requeued.reason)),
            deactivation_target: status.since("DeactivationTarget").and_then(|(_, why)| Deactivation::from_word(why)),
            requeue_count: status.requeue_state.count,
            requeue_at: status.requeue_state.requeue_at.map(|stamp| self.time(stamp.0)),
            retries: status.admission_checks.iter().filter_map(retries).collect(),
            executed: status.executed(),
            reservations: status.all_evictions().saturating_add(not_yet_evicted(holding.is_some())),
            starts: failed.saturating_add(others).saturating_add(not_yet_evicted(is_admitted)),
            slice_counts: None,
            replaces: seen.replaces.as_ref().and_then(|name| self.scenario.names.workloads.find(name)),
            work_done: Duration::ZERO,
            holding,
            reclaimed,
        })
    }

    /// The reclaimable pods of each pod set. Kueue counts the last pod too, just before the Workload finishes, so one
    /// pod is kept if all are listed.
    fn reclaimed(&self, id: JobId, status: &WorkloadStatus) -> Vec<u32> {
        let sets = &self.scenario.shape_of(id).pod_sets;
        let count = |set: &PodSet| {
            let mut raw = status.reclaimable_pods.iter();
            let own = raw.find(|each| sets.len() == 1 || each.name == self.scenario.names.symbols[set.name]);
            own.map_or(0, |own| own.count.min(set.pods))
        };
        let mut reclaimed: Vec<_> = sets.iter().map(count).collect();
        if reclaimed.iter().zip(sets).all(|(&pods, set)| pods == set.pods)
            && let Some(pods) = reclaimed.iter_mut().find(|pods| **pods > 0)
        {
            *pods -= 1;
        }
        reclaimed
    }

    fn holding(
        &self,
        id: JobId,
        seen: &ObservedWorkload,
        status: &WorkloadStatus,
        reclaimed: &[u32],
    ) -> Result<Option<Holding>, Diagnostic> {
        let Some(((since, _), raw)) = status.since("QuotaReserved").zip(status.admission.as_deref()) else {
            return Ok(None);
        };
        let sets = self.assignments(id, &raw.pod_set_assignments)?;
        let cluster_queue = known(&self.cluster_queues, "ClusterQueue", &raw.cluster_queue)?;
        let checks = status
            .admission_checks
            .iter()
            .filter_map(|check| Some((*self.checks.get(check.name.as_str())?, CheckState::from_word(&check.state)?)));
        let admitted = status.since("Admitted").map(|(time, _)| self.time(time));
        Ok(Some(Holding {
            admission: Arc::new(self.admission(id, cluster_queue, &sets, reclaimed)?),
            since: self.time(since),
            admitted,
            checks: checks.collect(),
            pods: match status.condition("PodsReady") {
                _ if admitted.is_none() => PodsCondition::WaitForStart,
                Some(ready) if ready.holds() => PodsCondition::Ready,
                Some(ready @ Condition { reason, .. }) if reason == "WaitForRecovery" => {
                    PodsCondition::WaitForRecovery { since: ready.time().map_or(Time::ZERO, |time| self.time(time)) }
                }
                None if !seen.shows_readiness => PodsCondition::Ready,
                _ => PodsCondition::WaitForStart,
            },
            // The condition of an earlier admission may linger.
            was_scheduled: status
                .since("PodsScheduled")
                .zip(admitted)
                .is_some_and(|((time, _), at)| self.time(time) >= at),
            nodes: self.nodes(seen, &sets),
            ready_at: Time::ZERO,
            turn: None,
        }))
    }

    /// The assignment of each pod set of the job. A lone pod set has lost its name, and sets with no pods are left out.
    fn assignments<'s>(&self, id: JobId, raw: &'s [PodSetAssignment]) -> Result<Vec<&'s PodSetAssignment>, Diagnostic> {
        let sets = &self.scenario.shape_of(id).pod_sets;
        let assignment = |name: &String| match sets.len() {
            1 => raw.iter().find(|each| each.count != Some(0)).or(raw.first()),
            _ => raw.iter().find(|each| each.name == *name),
        };
        let of_set = |name| {
            assignment(name).ok_or_else(|| {
                Diagnostic::error(format!("its admission lacks the pod set {}", quoted(name))).help("export it again")
            })
        };
        sets.iter().map(|set| of_set(&self.scenario.names.symbols[set.name])).collect()
    }

    fn admission(
        &self,
        id: JobId,
        queue: ClusterQueueId,
        sets: &[&PodSetAssignment],
        reclaimed: &[u32],
    ) -> Result<Admission, Diagnostic> {
        let mut admission = Admission { cluster_queue: queue, ..Admission::default() };
        for ((set, raw), reclaimed) in self.scenario.shape_of(id).pod_sets.iter().zip(sets).zip(reclaimed) {
            let admitted = raw.count.unwrap_or(set.pods);
            let pods = admitted.min(set.pods - reclaimed);
            let mut flavors = Vec::new();
            for (name, flavor) in &raw.flavors {
                let Some(&resource) = self.resources.get(name.as_str()) else { continue };
                let key = FlavorResource { flavor: known(&self.flavors, "ResourceFlavor", flavor)?, resource };
                let charged = set.charge(resource).times(pods);
                let amount = raw
                    .resource_usage
                    .get(name)
                    .map_or(charged, |usage| Amount(usage.amount(resource).0 / i64::from(admitted.max(1))).times(pods));
                match admission.usage.iter_mut().find(|(each, _)| *each == key) {
                    Some((_, sum)) => *sum += amount,
                    None => admission.usage.push((key, amount)),
                }
                flavors.push(key);
            }
            if pods > 0 || self.scenario.settings.quirks.has(Quirk::CompletedPodSetKeepsDomains) {
                admission.topology.extend(self.assignment(set.name, &flavors, raw));
            }
            let is_delayed = raw.delayed_topology_request.as_deref() == Some("Pending");
            let delayed = flavors.iter().find(|key| is_delayed && self.topologies.contains_key(&key.flavor));
            admission.delayed.extend(delayed.map(|key| (admission.pod_sets.len(), key.flavor)));
            admission.pod_sets.push(PodSetAdmission { pods, flavors: flavors.into() });
        }
        Ok(admission)
    }

    /// Domains that the scenario lacks, such as cordoned hosts, are left out.
    fn assignment(
        &self,
        pod_set: Symbol,
        flavors: &[FlavorResource],
        raw: &PodSetAssignment,
    ) -> Option<TopologyAssignment> {
        let (flavor, topology) =
            flavors.iter().find_map(|key| Some((key.flavor, *self.topologies.get(&key.flavor)?)))?;
        let domains = raw.topology_assignment.as_ref()?.domains().into_iter();
        let mut leaves: PodsByLeaf =
            domains.filter_map(|(name, pods)| Some((*self.leaves.get(&(topology, &*name))?, pods))).collect();
        leaves.shared_sort();
        Some(TopologyAssignment { pod_set, flavor, topology, leaves })
    }

    /// Each pod's set and node: where a snapshot found the pod or, failing that, the host that Kueue assigned.
    fn nodes(&self, seen: &ObservedWorkload, sets: &[&PodSetAssignment]) -> Option<Vec<(u32, Option<NodeId>)>> {
        if self.scenario.pools.is_empty() && seen.nodes.is_none() {
            return None;
        }
        let mut nodes = Vec::new();
        for (set, raw) in (0..).zip(sets) {
            let hosts = match &seen.nodes {
                Some(found) => found.get(&raw.name).into_iter().flatten().map(|host| (host.clone(), 1)).collect(),
                None => raw.topology_assignment.as_ref().filter(|assigned| assigned.is_of_hosts())?.domains(),
            };
            for (host, pods) in hosts {
                let pods = pods.min(raw.count.unwrap_or(1)).min(crate::input::syntax::limits::PODS.most as u32);
                nodes.extend(std::iter::repeat_n((set, self.nodes.get(&host).copied()), pods as usize));
            }
        }
        Some(nodes)
    }
}

fn known<I: Copy>(ids: &FxHashMap<&str, I>, kind: &str, name: &str) -> Result<I, Diagnostic> {
    ids.get(name).copied().ok_or_else(|| {
        Diagnostic::error(format!("it holds quota of the {kind} {}, which is not in the manifests", quoted(name)))
            .help("give the cluster's own queues and flavors with -f, or take them all with `kueue-sim snapshot`")
    })
}
