//! Defines the scenario file's format. The doc comments on these types become the descriptions in the JSON Schema.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::cloud_fields::{AutoscaleFields, Price};
use super::script::DelayFields;
use crate::input::fields::workload::{Checks, LabelMap, Requests, TaintFields, WorkloadFields};
use crate::input::manifest::release::ReleaseName;
use crate::input::quoted;
use crate::input::syntax::document::{At, keys_of};
use crate::input::syntax::duration::{DurationField, Timing};
use crate::input::syntax::values::Word;
use crate::model::{Placement, Quirk, TieBreak};

#[cfg(test)]
use {
    super::configuration::Configuration,
    super::expect::ExpectationFields,
    super::schema::{ManifestsSchema, TextOr},
    super::script::EventFields,
    crate::input::fields::topology_request::TopologyRequestFields,
    crate::input::trace::TraceSpec,
    serde_json::{Map, Value},
};

/// A kueue-sim scenario: a cluster, its workloads, what happens to them and what is expected.
#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[cfg_attr(test, schemars(rename = "Scenario"))]
pub struct ScenarioFile {
    /// Where an editor finds this schema.
    #[serde(rename = "$schema")]
    _schema: Option<String>,
    /// The version of this format.
    #[cfg_attr(test, schemars(range(min = 1, max = 1)))]
    pub version: Option<At<u32>>,
    #[serde(rename = "description")]
    _description: Option<String>,
    /// The cluster is not the one that the trace was recorded on, so its waits need not match the real ones.
    pub what_if: Option<bool>,
    /// The seed of every random draw; 0 by default.
    pub seed: Option<u64>,
    /// When the run ends, if not when nothing is left to happen.
    pub until: Option<DurationField>,
    /// Up to when figures are measured, if the run ends sooner: a duration, or one for each seed.
    #[serde(rename = "window")]
    #[cfg_attr(test, schemars(with = "Option<TextOr<BTreeMap<String, DurationField>>>"))]
    _window: Option<IgnoredAny>,
    /// The Kueue release whose pods-ready rules and defaults apply.
    pub release: Option<At<ReleaseName>>,
    /// Single behaviours of a release, on or off.
    pub quirks: Option<FxHashMap<Word<Quirk>, bool>>,
    /// Fields of Kueue's Configuration, or the path of a file that holds it.
    #[serde(rename = "kueue")]
    #[cfg_attr(test, schemars(with = "Option<TextOr<Configuration>>"))]
    _kueue: Option<IgnoredAny>,
    /// Kueue objects, or paths of files and folders that hold them.
    #[serde(rename = "manifests")]
    #[cfg_attr(test, schemars(with = "Option<ManifestsSchema>"))]
    _manifests: Option<IgnoredAny>,
    /// Pools of equal nodes, COUNTxGPUS, or the path of a file of nodes. Left out, pods always find room.
    #[cfg_attr(test, schemars(with = "Option<TextOr<Vec<PoolFields>>>"))]
    pub nodes: Option<Vec<At<PoolFields>>>,
    /// Which of the nodes with room a pod takes.
    pub placement: Option<Word<Placement>>,
    /// Whether a pod that asks for a device tolerates the taint of that name, as on managed clouds. True by default.
    pub extended_resource_toleration: Option<bool>,
    /// Of gangs admitted at one instant, how many pods each gets before they take turns.
    pub head_start: Option<u32>,
    /// How workloads with equal timestamps are ordered.
    pub tie_break: Option<Word<TieBreak>>,
    /// What each AdmissionCheck's controller answers on a workload's first, second... reservation.
    pub checks: Option<Checks>,
    /// Any workload field, for workloads that leave it out.
    pub defaults: Option<WorkloadFields>,
    /// By LocalQueue, or for `all`: a request to put in place of each workload's own. The words `required` and
    /// `preferred` keep each one's level, and `unconstrained` drops it.
    #[serde(rename = "topologyRequests")]
    #[cfg_attr(test, schemars(with = "Option<BTreeMap<String, TextOr<TopologyRequestFields>>>"))]
    _topology_requests: Option<FxHashMap<String, IgnoredAny>>,
    /// The job history to replay: a path, or a path with its mapping.
    #[serde(rename = "trace")]
    #[cfg_attr(test, schemars(with = "Option<TraceSpec>"))]
    _trace: Option<IgnoredAny>,
    #[serde(rename = "workloads")]
    #[cfg_attr(test, schemars(with = "Option<Vec<WorkloadFields>>"))]
    _workloads: Option<Vec<IgnoredAny>>,
    /// What happens to the cluster and its workloads, each `at` a time or `after` an event.
    #[serde(rename = "events")]
    #[cfg_attr(test, schemars(with = "Option<Vec<EventFields>>"))]
    _events: Option<Vec<IgnoredAny>>,
    /// The worker clusters of a MultiKueue fleet, whose manager is this scenario's own cluster.
    #[serde(rename = "workers")]
    #[cfg_attr(test, schemars(with = "Option<Vec<WorkerFields>>"))]
    _workers: Option<Vec<IgnoredAny>>,
    /// The control plane's delays, or `none` for all zero.
    #[cfg_attr(test, schemars(with = "Option<TextOr<LatencyFields>>"))]
    pub latency: Option<At<LatencyFields>>,
    /// How far into a whole second time zero falls.
    pub phase: Option<At<DurationField>>,
    /// Single reactions made slower or faster.
    pub delays: Option<Vec<At<DelayFields>>>,
    /// What the timeline must show.
    #[serde(rename = "expect")]
    #[cfg_attr(test, schemars(with = "Option<Vec<ExpectationFields>>"))]
    _expect: Option<Vec<IgnoredAny>>,
    /// For `compare`: the values to try for each key, as with --vary.
    #[serde(rename = "compare")]
    #[cfg_attr(test, schemars(with = "Option<Map<String, Value>>"))]
    _compare: Option<IgnoredAny>,
    /// Named sets of --set, for changes that belong together.
    #[serde(rename = "variants")]
    #[cfg_attr(test, schemars(with = "Option<BTreeMap<String, Map<String, Value>>>"))]
    _variants: Option<IgnoredAny>,
}

/// The JSON Schema of `ScenarioFile`.
pub const SCHEMA: &str = include_str!("../../../../schema/scenario.schema.json");

/// The keys at the top of a scenario.
pub fn keys() -> &'static [&'static str] {
    keys_of::<ScenarioFile>()
}

/// Whether this is a key of a scenario that a worker cannot have.
pub fn is_of_manager(key: &str) -> bool {
    key != "workers" && keys().contains(&key) && !keys_of::<WorkerFields>().contains(&key)
}

pub fn only_of_manager(key: &str) -> String {
    format!("{} is the manager's, and holds for the whole fleet", quoted(key))
}

pub fn workload_keys() -> &'static [&'static str] {
    keys_of::<WorkloadFields>()
}

/// A worker cluster, with a Kueue of its own. Its keys are those of a scenario.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[expect(dead_code, reason = "each key but `name` is read as a key of the worker's own scenario")]
pub struct WorkerFields {
    /// The name of its MultiKueueCluster.
    pub name: String,
    /// The path of a scenario of this cluster, such as its snapshot. The other keys replace that scenario's.
    scenario: Option<String>,
    #[cfg_attr(test, schemars(with = "Option<ReleaseName>"))]
    release: Option<IgnoredAny>,
    #[cfg_attr(test, schemars(with = "Option<FxHashMap<Word<Quirk>, bool>>"))]
    quirks: Option<IgnoredAny>,
    #[cfg_attr(test, schemars(with = "Option<TextOr<Configuration>>"))]
    kueue: Option<IgnoredAny>,
    #[cfg_attr(test, schemars(with = "Option<ManifestsSchema>"))]
    manifests: Option<IgnoredAny>,
    #[cfg_attr(test, schemars(with = "Option<TextOr<Vec<PoolFields>>>"))]
    nodes: Option<IgnoredAny>,
    #[cfg_attr(test, schemars(with = "Option<Word<Placement>>"))]
    placement: Option<IgnoredAny>,
    extended_resource_toleration: Option<bool>,
    head_start: Option<u32>,
    #[cfg_attr(test, schemars(with = "Option<Checks>"))]
    checks: Option<IgnoredAny>,
    #[cfg_attr(test, schemars(with = "Option<BTreeMap<String, TextOr<TopologyRequestFields>>>"))]
    topology_requests: Option<IgnoredAny>,
    /// For the worker's own `workloads` and `trace`, before the manager's `defaults`.
    #[cfg_attr(test, schemars(with = "Option<WorkloadFields>"))]
    defaults: Option<IgnoredAny>,
    /// Jobs that are submitted straight to this worker.
    #[cfg_attr(test, schemars(with = "Option<TraceSpec>"))]
    trace: Option<IgnoredAny>,
    #[cfg_attr(test, schemars(with = "Option<Vec<WorkloadFields>>"))]
    workloads: Option<IgnoredAny>,
    #[cfg_attr(test, schemars(with = "Option<Vec<EventFields>>"))]
    events: Option<IgnoredAny>,
    #[cfg_attr(test, schemars(with = "Option<TextOr<LatencyFields>>"))]
    latency: Option<IgnoredAny>,
    #[cfg_attr(test, schemars(with = "Option<Vec<DelayFields>>"))]
    delays: Option<IgnoredAny>,
}

/// Equal nodes.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct PoolFields {
    pub name: String,
    /// 1 by default. A pool that autoscales starts with so many, or with its `min`.
    pub count: Option<u32>,
    /// The pool has one more node for each of these dates, which has been down since then. A forecast expects it back.
    #[serde(rename = "downSince")]
    pub down_since: Option<Vec<At<String>>>,
    pub labels: Option<LabelMap>,
    pub taints: Option<Vec<TaintFields>>,
    /// Of each node. An omitted `cpu`, `memory` or `pods` has no bound; any other omitted resource is zero.
    pub allocatable: Option<Requests>,
    /// By node label, how many nodes in a row share its value: `{example.com/rack: 4}` makes racks of four.
    pub domains: Option<BTreeMap<String, At<u32>>>,
    /// The names of its first nodes. The others are `<pool>-<number>`, counted from 0.
    #[serde(rename = "hostNames")]
    pub host_names: Option<Vec<String>>,
    /// The `metadata.name` of its first nodes, where that is not their host name. Only `matchFields` tests it.
    #[serde(rename = "nodeNames")]
    pub node_names: Option<Vec<String>>,
    pub autoscale: Option<At<AutoscaleFields>>,
    /// Each node is lost after so long, as a spot node is.
    pub lifetime: Option<At<Timing>>,
    /// In a pool that does not autoscale, how long until such a node is replaced; 5m by default.
    #[serde(rename = "replaceAfter")]
    pub replace_after: Option<At<Timing>>,
    pub price: Option<Price>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct LatencyFields {
    /// Each reaction of a Kueue controller.
    pub controller: Option<Timing>,
    /// From a wake-up to the scheduler's cycles.
    pub scheduler: Option<Timing>,
    /// A scheduling cycle, from its snapshot to its writes; 0 by default.
    pub cycle: Option<Timing>,
    /// From admission, or from room appearing, to pods on nodes.
    pub pod_placement: Option<Timing>,
    /// From suspending an evicted Job to its having no active pods.
    pub pod_removal: Option<Timing>,
    /// Until Kueue learns that pods are ready, not ready or done.
    pub job_status: Option<Timing>,
    /// From freed quota to the retry of inadmissible workloads.
    pub requeue_batch: Option<Timing>,
    /// From a change to a Workload of a fleet's manager to MultiKueue's reconcile.
    pub sync_workers: Option<Timing>,
    /// The writes of a fleet's manager to its workers, in one reconcile.
    pub worker_request: Option<Timing>,
}
