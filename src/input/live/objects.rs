//! Converts a simulated workload's state to the status that Kueue would store, so that it is read like a real Workload.

use serde_json::{Map, Value, json};

use super::observe::ObservedWorkload;
use super::past::Past;
use crate::input::syntax::quantity::Quantity;
use crate::input::trace::dump::{PodNodes, Version};
use crate::model::{
    Amount, AsStr, CheckState, Duration, Holding, JobId, PodSet, PodSetAdmission, PodsCondition, ResourceId, Scenario,
    Time, WorkloadState,
};
use crate::text::words;

/// A Workload's `status`. `now` is the date of the state.
fn status_of(scenario: &Scenario, id: JobId, state: &WorkloadState, now: Time) -> Value {
    let date = |time: Time| words::date(now + Duration(time.0));
    let mut conditions = Vec::new();
    let mut add = |kind: &str, holds: bool, reason: &str, time: Time| {
        let status = if holds { "True" } else { "False" };
        conditions.push(json!({"type": kind, "status": status, "reason": reason, "lastTransitionTime": date(time)}));
    };
    let holding = state.holding.as_ref();
    holding.inspect(|holding| add("QuotaReserved", true, "QuotaReserved", holding.since));
    let admitted = holding.and_then(|holding| holding.admitted);
    admitted.inspect(|&time| add("Admitted", true, "Admitted", time));
    match holding.map_or(PodsCondition::WaitForStart, |holding| holding.pods) {
        PodsCondition::WaitForStart => add("PodsReady", false, "WaitForStart", state.created),
        PodsCondition::Ready => add("PodsReady", true, "Started", admitted.unwrap_or(state.created)),
        PodsCondition::WaitForRecovery { since } => add("PodsReady", false, "WaitForRecovery", since),
    }
    if let Some((eviction, time)) = state.evicted {
        let (reason, why) = eviction.word().split_once('/').unwrap_or((eviction.word(), ""));
        add("Evicted", true, reason, time);
        eviction.is_preemption().then(|| add("Preempted", true, why, time));
    }
    let evicted = state.evicted.map_or(state.created, |(_, time)| time);
    state.requeued_false_reason.inspect(|reason| add("Requeued", false, reason.word(), evicted));
    state.deactivation_target.inspect(|cause| add("DeactivationTarget", true, cause.word(), Time::ZERO));
    let checks = scenario.names.checks.iter().filter_map(|(id, name)| {
        let held = holding.and_then(|holding| holding.checks.iter().find(|&&(check, _)| check == id));
        let made = state.retries.iter().find(|each| each.check == id);
        (held.is_some() || made.is_some()).then(|| {
            json!({
                "name": name,
                "state": held.map_or(CheckState::Pending, |&(_, state)| state).word(),
                "lastTransitionTime": made.map(|made| date(made.pending_since)),
                "retryCount": made.map_or(0, |made| made.retries),
            })
        })
    });
    let sets = scenario.shape_of(id).pod_sets.iter().zip(&state.reclaimed);
    let reclaimed = sets.map(|(set, count)| json!({"name": scenario.names.symbols[set.name], "count": count}));
    let is_on = |is_held: bool| u32::from(is_held && state.evicted.is_none());
    let after_admission = state.starts.saturating_sub(is_on(admitted.is_some()));
    let before_admission = state.reservations.saturating_sub(is_on(holding.is_some()) + after_admission);
    json!({
        "conditions": conditions,
        "admission": holding.map(|holding| admission(scenario, id, holding)),
        "admissionChecks": checks.collect::<Value>(),
        "reclaimablePods": reclaimed.collect::<Value>(),
        "requeueState": {"count": state.requeue_count, "requeueAt": state.requeue_at.map(date)},
        "accumulatedPastExecutionTimeSeconds": state.executed.0.max(0) / 1000,
        "schedulingStats": {"evictions": [
            {"reason": "Preempted", "count": after_admission},
            {"reason": "AdmissionCheck", "count": before_admission},
        ]},
    })
}

fn admission(scenario: &Scenario, id: JobId, holding: &Holding) -> Value {
    let names = &scenario.names;
    let assignment = |(index, (set, held)): (usize, (&PodSet, &PodSetAdmission))| {
        let (mut flavors, mut usage) = (Map::new(), Map::new());
        for key in &held.flavors {
            let each = set.charged.iter().find(|(each, _)| *each == key.resource).map_or(Amount(1), |&(_, each)| each);
            let step = if key.resource == ResourceId::CPU { 1_000_000 } else { 1_000_000_000 };
            let amount = Quantity::from_nanos(each.times(held.pods).0 as u128 * step);
            flavors.insert(names.resources[key.resource].clone(), json!(names.flavors[key.flavor]));
            usage.insert(names.resources[key.resource].clone(), json!(amount));
        }
        let assigned = holding.admission.topology.iter().find(|each| each.pod_set == set.name).map(|each| {
            let levels = &scenario.topologies[each.topology].levels;
            let domain =
                |&(leaf, pods): &(_, u32)| json!({"values": [names.domains[each.topology][leaf]], "count": pods});
            json!({
                "levels": levels.iter().map(|level| &*names.symbols[level.label]).collect::<Value>(),
                "domains": each.leaves.iter().map(domain).collect::<Value>(),
            })
        });
        let is_delayed = holding.admission.delayed.iter().any(|&(delayed, _)| delayed == index);
        json!({
            "name": names.symbols[set.name], "count": held.pods, "flavors": flavors, "resourceUsage": usage,
            "topologyAssignment": assigned, "delayedTopologyRequest": is_delayed.then_some("Pending"),
        })
    };
    let sets = scenario.shape_of(id).pod_sets.iter().zip(&holding.admission.pod_sets);
    json!({
        "clusterQueue": names.cluster_queues[holding.admission.cluster_queue],
        "podSetAssignments": sets.enumerate().map(assignment).collect::<Value>(),
    })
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
            status: serde_json::from_value(status_of(scenario, id, state, now)).expect("a status reads back"),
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
        ObservedWorkload { name: scenario.names.workloads[id].to_owned(), past, version, nodes, shows_readiness: true }
    }
}
