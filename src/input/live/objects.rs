//! Converts a simulated workload's state to the status that Kueue would store, so that it is read like a real Workload.

use super::fleet::ObservedCopy;
use super::observe::ObservedWorkload;
use super::past::Past;
use crate::input::syntax::quantity::Quantity;
use crate::input::trace::dump::{self, PodNodes, StatusTime, Version, WorkloadStatus};
use crate::model::{
    Amount, AsStr, CheckState, Duration, Holding, JobId, PodsCondition, ResourceId, Role, Scenario, Time, WorkloadState,
};

/// A Workload's `status`, which has names and not ids, and so fits any variant. `now` is the date of the state.
fn status_of(scenario: &Scenario, id: JobId, state: &WorkloadState, now: Time) -> WorkloadStatus {
    // Kubernetes keeps whole seconds.
    let date = |time: Time| StatusTime(Time((now + Duration(time.0)).0.div_euclid(1000) * 1000));
    let mut conditions = Vec::new();
    let mut add = |kind: &str, holds: bool, reason: &str, time: Time| {
        let (r#type, status, reason) =
            (String::from(kind).into(), holds.to_string().into(), String::from(reason).into());
        let last_transition_time = Some(date(time));
        conditions.push(dump::Condition { r#type, status, reason, last_transition_time, ..Default::default() });
    };
    let holding = state.holding.as_ref();
    if let Some(holding) = holding {
        add("QuotaReserved", true, "QuotaReserved", holding.since);
    }
    let admitted = holding.and_then(|holding| holding.admitted);
    if let Some(time) = admitted {
        add("Admitted", true, "Admitted", time);
        if holding.is_some_and(|holding| holding.was_scheduled) {
            add("PodsScheduled", true, "", time);
        }
    }
    match holding.map_or(PodsCondition::WaitForStart, |holding| holding.pods) {
        PodsCondition::WaitForStart => add("PodsReady", false, "WaitForStart", state.created),
        PodsCondition::Ready => add("PodsReady", true, "Started", admitted.unwrap_or(state.created)),
        PodsCondition::WaitForRecovery { since } => add("PodsReady", false, "WaitForRecovery", since),
    }
    if let Some((eviction, time)) = state.evicted {
        let (reason, why) = eviction.word().split_once('/').unwrap_or((eviction.word(), ""));
        add("Evicted", true, reason, time);
        if eviction.is_preemption() {
            add("Preempted", true, why, time);
        }
    }
    if let Some(reason) = state.requeued_false_reason {
        add("Requeued", false, reason.word(), state.evicted.map_or(state.created, |(_, time)| time));
    }
    if let Some(cause) = state.deactivation_target {
        add("DeactivationTarget", true, cause.word(), Time::ZERO);
    }
    let checks = scenario.names.checks.iter().filter_map(|(id, name)| {
        let held = holding.and_then(|holding| holding.checks.iter().find(|&&(check, _)| check == id));
        let made = state.retries.iter().find(|each| each.check == id);
        (held.is_some() || made.is_some()).then(|| dump::CheckStatus {
            name: name.clone(),
            state: held.map_or(CheckState::Pending, |&(_, state)| state).word().into(),
            last_transition_time: made.map(|made| date(made.pending_since)),
            retry_count: made.map_or(0, |made| made.retries),
        })
    });
    let sets = scenario.shape_of(id).pod_sets.iter().zip(&state.reclaimed);
    let reclaimed =
        sets.map(|(set, &count)| dump::ReclaimableStatus { name: scenario.names.symbols[set.name].clone(), count });
    let is_on = |is_held: bool| u32::from(is_held && state.evicted.is_none());
    let after_admission = state.starts.saturating_sub(is_on(admitted.is_some()));
    let before_admission = state.reservations.saturating_sub(is_on(holding.is_some()) + after_admission);
    // A status counts admissions only as evictions. Those for an admission check came before any start.
    let evictions = [("Preempted", after_admission), ("AdmissionCheck", before_admission)]
        .map(|(reason, count)| dump::Evictions { reason: reason.into(), count, ..Default::default() });
    WorkloadStatus {
        conditions,
        admission: holding.map(|holding| admission(scenario, id, holding).into()),
        admission_checks: checks.collect(),
        cluster_name: state.worker.map(|worker| scenario.workers[worker].name.as_str().into()),
        reclaimable_pods: reclaimed.collect(),
        requeue_state: dump::RequeueState { count: state.requeue_count, requeue_at: state.requeue_at.map(date) },
        scheduling_stats: dump::SchedulingStats { evictions: evictions.into() },
        accumulated_past_execution_time_seconds: (state.executed.0 / 1000).clamp(0, u32::MAX.into()) as u32,
    }
}

fn admission(scenario: &Scenario, id: JobId, holding: &Holding) -> dump::AdmissionStatus {
    let (names, admission) = (&scenario.names, &holding.admission);
    let mut pod_set_assignments = Vec::new();
    for (index, (set, held)) in scenario.shape_of(id).pod_sets.iter().zip(&admission.pod_sets).enumerate() {
        let (name, count) = (names.symbols[set.name].clone(), Some(held.pods));
        let mut assignment = dump::PodSetAssignment { name, count, ..Default::default() };
        for key in &held.flavors {
            let each = set.charged.iter().find(|(each, _)| *each == key.resource).map_or(Amount(1), |&(_, each)| each);
            let step = if key.resource == ResourceId::CPU { 1_000_000 } else { 1_000_000_000 };
            let amount = Quantity::from_nanos(each.times(held.pods).0 as u128 * step);
            assignment.flavors.insert(names.resources[key.resource].clone(), names.flavors[key.flavor].clone());
            assignment.resource_usage.insert(names.resources[key.resource].clone(), amount);
        }
        if let Some(own) = admission.topology.iter().find(|each| each.pod_set == set.name) {
            let levels = scenario.topologies[own.topology].levels.iter().map(|each| names.symbols[each.label].clone());
            let domains = own.leaves.iter().map(|&(leaf, pods)| (names.domains[own.topology][leaf].clone(), pods));
            assignment.topology_assignment = Some(dump::TopologyStatus::new(levels.collect(), domains));
        }
        if admission.delayed.iter().any(|&(delayed, _)| delayed == index) {
            assignment.delayed_topology_request = Some("Pending".into());
        }
        pod_set_assignments.push(assignment);
    }
    dump::AdmissionStatus { cluster_queue: names.cluster_queues[admission.cluster_queue].clone(), pod_set_assignments }
}

impl ObservedWorkload {
    /// `state` is `None` for a workload that has ended.
    pub fn of_run(
        scenario: &Scenario,
        id: JobId,
        past: Past,
        state: Option<&WorkloadState>,
        now: Time,
    ) -> ObservedWorkload {
        let version = state.map(|state| Version {
            inactive: state.inactive,
            status: status_of(scenario, id, state, now),
            ..Version::default()
        });
        let nodes = state.and_then(|state| state.holding.as_ref()?.nodes.as_ref()).map(|nodes| {
            let (mut hosts, names) = (PodNodes::new(), &scenario.names);
            for &(set, node) in nodes {
                let host = node.map(|node| scenario.pools[node.pool].node_name(&names.pools[node.pool], node.index));
                let set = &names.symbols[scenario.shape_of(id).pod_sets[set as usize].name];
                hosts.entry(set.clone()).or_default().push(host.unwrap_or_default().into());
            }
            hosts
        });
        let name = scenario.names.workloads[id].to_owned();
        let copy = state.filter(|state| state.role == Role::Copy);
        let copy = copy.map(|state| ObservedCopy { has_job: !state.lacks_job, is_finished: false });
        ObservedWorkload { name, past, version, nodes, shows_readiness: true, replaces: None, copy }
    }
}
