//! Odd values at every path of a scenario that uses most keys. Each is refused with its place, or resolves.

use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::Case;
use crate::input::syntax::document::{Node, parse_value};
use crate::input::{Override, Place};

const RICH: &str = "{
version: 1, seed: 1, until: 1h, release: '0.19', quirks: {retryDelayHoldsQuota: false}, phase: 0.1s, headStart: 1,
kueue: {waitForPodsReady: {timeout: 10s, recoveryTimeout: 5s, requeuingStrategy: {backoffLimitCount: 2, backoffBaseSeconds: 1, backoffMaxSeconds: 9}},
  fairSharing: {preemptionStrategies: [LessThanInitialShare]}, featureGates: {PartialAdmission: true},
  admissionFairSharing: {usageHalfLifeTime: 1m, usageSamplingInterval: 5s, resourceWeights: {cpu: 2}},
  resources: {transformations: [{input: x, multiplyBy: x, strategy: Replace, outputs: {cpu: 1}}]}},
manifests: [
  {kind: ResourceFlavor, metadata: {name: f}, spec: {nodeLabels: {k: v}, tolerations: [{operator: Exists}]}},
  {kind: AdmissionCheck, metadata: {name: c}},
  {kind: Cohort, metadata: {name: all}, spec: {parentName: top}},
  {kind: ClusterQueue, metadata: {name: q}, spec: {cohortName: all, namespaceSelector: {}, fairSharing: {weight: 2},
    preemption: {withinClusterQueue: LowerPriority}, admissionChecksStrategy: {admissionChecks: [{name: c, onFlavors: [f]}]},
    admissionScope: {admissionMode: UsageBasedAdmissionFairSharing},
    resourceGroups: [{coveredResources: [cpu], flavors: [{name: f, resources: [{name: cpu, nominalQuota: 4, borrowingLimit: 1, lendingLimit: 1}]}]}]}},
  {kind: LocalQueue, metadata: {name: q}, spec: {clusterQueue: q, fairSharing: {weight: 1}}}],
nodes: [{name: n, count: 2, labels: {k: v}, taints: [{key: t, effect: NoSchedule}], allocatable: {cpu: 2}}],
checks: {c: [{after: 1s, state: Retry, requeueAfter: 1s}, {state: Ready}]},
defaults: {startup: [never, {uniform: [1s, 2s]}], checkpoint: 2s, termination: 1s, quotaRelease: 1s, resubmit: 1m, startFailureRate: 0.1},
workloads: [
  {name: a, submit: 1s, pods: 3, minPods: 2, requests: {cpu: 1}, runtime: 20s, maxExecutionTime: 1m, uid: a, observedStart: 2s},
  {name: b, priority: 1, podSets: [{name: p, pods: 2, requests: {x: 1}}], runtime: {lognormal: {median: 5s, p95: 9s}}}],
events: [{at: 5s, scale: n, count: 1}, {after: a.PodsReady, delay: 1s, disrupt: a, for: 2s}, {at: 9s, slowControlPlane: 3, for: 1s},
  {at: 30s, kueue: down, for: 2s}, {at: 40s, apply: {kind: Cohort, metadata: {name: top}}}],
latency: {controller: 10ms, jobStatus: 1s},
delays: [{workload: a, reaction: evict, occurrence: 1, takes: 1s}],
expect: [{event: a.Evicted#2, after: b.Created, within: 1m}, {metric: finished, atLeast: 1}]
}";

const ODD: [&str; 26] = [
    "none",
    "0",
    "1",
    "-1",
    "1ms",
    "0.5",
    "1000",
    "2147483647",
    "4294967296",
    "1e30",
    "9Ei",
    "36500d",
    "never",
    "true",
    "''",
    "a",
    "all",
    "top",
    "é.#/",
    "a.Created",
    "[]",
    "{}",
    "[[0]]",
    "{a: 1}",
    "[{}]",
    "{exponential: 36500d}",
];

fn keys(node: &Node, key: &str, all: &mut Vec<String>) {
    let items = node.items().iter().enumerate().map(|(index, item)| (index.to_string(), item));
    for (step, child) in items.chain(node.entries().iter().map(|(step, value)| (step.to_string(), value))) {
        let key = if key.is_empty() { step } else { format!("{key}[{step}]") };
        keys(child, &key, all);
        all.push(key);
    }
}

#[test]
fn the_scenario_to_fuzz_is_sound() {
    assert_eq!(Case::new(RICH).warnings(), "");
}

proptest! {
    #[test]
    fn odd_values_are_refused_with_a_place_or_resolve_the_same_when_written_out(
        edits in prop::collection::vec((any::<Index>(), select(&ODD[..])), 1..3),
    ) {
        let mut all = Vec::new();
        keys(&parse_value(RICH, &Place::named("")).unwrap(), "", &mut all);
        let mut case = Case::new(RICH);
        case.request.sets = edits.iter().map(|(key, value)| Override { key: key.get(&all).clone(), value: value.to_string() }).collect();
        let source = case.source();
        match source.resolve(&[]) {
            Err(error) => prop_assert!(error.place.is_some() || error.help.is_some(), "{error}"),
            Ok(resolved) => {
                let raw = source.self_contained(&[]).unwrap().to_string();
                prop_assert_eq!(Case::new(&raw).scenario(), resolved.scenario);
            }
        }
    }
}
