//! Resolves the manager's `multiKueue` section, its MultiKueueConfigs and its MultiKueue checks.

use serde::Deserialize;

use super::catalog::Catalog;
use super::gates::{FeatureGates, Gate};
use super::warnings::Warnings;
use crate::input::manifest::{Identity, Kind};
use crate::input::syntax::document::{At, Node};
use crate::input::syntax::duration::DurationField;
use crate::input::{Code, Diagnostic, quoted};
use crate::model::{
    AsStr, CheckController, ClientLimit, Dispatcher, Duration, MultiKueueConfig, MultiKueueSettings, SharedSort,
};

const CONTROLLER: &str = "kueue.x-k8s.io/multikueue";
/// What Kueue's names for its dispatchers start with.
pub const DISPATCHER_PREFIX: &str = "kueue.x-k8s.io/multikueue-dispatcher-";
const STEP_SIZE: usize = 3;

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct MultiKueueFields {
    /// kueue.x-k8s.io/multikueue-dispatcher-all-at-once, or kueue.x-k8s.io/multikueue-dispatcher-incremental.
    dispatcher_name: Option<At<String>>,
    incremental_dispatcher_config: Option<IncrementalFields>,
    /// How long a job stays admitted on a worker that the manager cannot reach; 15m by default.
    worker_lost_timeout: Option<DurationField>,
    /// How often the copies of deleted Workloads are removed; 1m by default, and 0 for never.
    gc_interval: Option<DurationField>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
struct IncrementalFields {
    /// How many more workers are asked every five minutes; 3 by default.
    step_size: Option<At<usize>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct ConfigFields {
    clusters: Vec<At<String>>,
    quota_management: Option<QuotaManagement>,
}

#[derive(PartialEq, Deserialize)]
enum QuotaManagement {
    Manual,
    Automated,
}

/// `client` is the limit of the manager's own client.
pub fn resolve_multikueue(
    warnings: &mut Warnings,
    configuration: &Node,
    gates: &FeatureGates,
    client: Option<ClientLimit>,
) -> Result<MultiKueueSettings, Diagnostic> {
    let mut section = configuration.get("multiKueue").cloned().unwrap_or_else(|| Node::empty_map(&configuration.place));
    for key in ["origin", "externalFrameworks", "clusterProfile"] {
        section.remove(key);
    }
    let fields: MultiKueueFields = warnings.read_kueue(&section)?;
    let step = fields.incremental_dispatcher_config.and_then(|config| config.step_size);
    if let Some(step) = step.as_ref().filter(|step| step.value == 0) {
        return Err(super::rejected(&step.place, "`stepSize` is zero").help("give 1 or more"));
    }
    let step = step.filter(|_| gates.is_on(Gate::MultiKueueIncrementalDispatcherConfig));
    // Kueue gives the client to a worker no rate, so the default of client-go holds.
    let workload_workers = client.map_or(10, |limit| limit.workload_workers);
    let default_client = ClientLimit { qps: 5.0, burst: 10, job_workers: 1, workload_workers, has_runner: false };
    let reuses_client = gates.is_on(Gate::MultiKueueReuseClientConnectionConfigForWorkers);
    Ok(MultiKueueSettings {
        dispatcher: fields.dispatcher_name.map(|name| dispatcher(warnings, &name)).unwrap_or_default(),
        step_size: step.map_or(STEP_SIZE, |step| step.value),
        worker_lost_timeout: fields.worker_lost_timeout.map_or(Duration::MINUTE.times(15), |timeout| timeout.0),
        gc_interval: match fields.gc_interval {
            Some(DurationField(Duration::ZERO)) => Duration::NEVER,
            interval => interval.map_or(Duration::MINUTE, |interval| interval.0),
        },
        client: if reuses_client { client } else { Some(default_client) },
    })
}

fn dispatcher(warnings: &mut Warnings, name: &At<String>) -> Dispatcher {
    name.strip_prefix(DISPATCHER_PREFIX).and_then(Dispatcher::from_word).unwrap_or_else(|| {
        let message =
            format!("the external dispatcher {} is not modelled, so all workers are asked at once", quoted(name));
        let fix = format!("Kueue's own are {DISPATCHER_PREFIX}all-at-once and {DISPATCHER_PREFIX}incremental");
        warnings.add(name.place.not_modelled(message).help(fix));
        Dispatcher::AllAtOnce
    })
}

pub fn is_multikueue(check: &Node) -> bool {
    check.text_at("spec.controllerName") == Some(CONTROLLER)
}

/// The controller of a MultiKueue check. With no workers to send jobs to, the check is scripted like any other.
pub fn multikueue_controller(
    names: &mut Catalog,
    warnings: &mut Warnings,
    identity: &Identity,
    node: &Node,
) -> CheckController {
    if names.workers.table().is_empty() {
        let message = format!(
            "{identity} sends jobs to worker clusters, and no `workers` are given. So the workers' queues are not \
             simulated: a forecast draws the wait for a worker from the history, and any other run assumes that a \
             worker has room for every job to which this cluster gives quota"
        );
        let fix = "list them under `workers`, or give `snapshot` a --context for each";
        warnings.add(node.place_of("spec.controllerName").warning(message).help(fix).code(Code::Assumed));
        return CheckController::Other;
    }
    let name = node.text_at("spec.parameters.name").unwrap_or_default();
    names.check_reference(warnings, identity, Kind::MultiKueueConfig, name, node.place_of("spec.parameters.name"));
    CheckController::MultiKueue { config: names.symbols.id(name) }
}

pub fn resolve_config(
    names: &Catalog,
    warnings: &mut Warnings,
    identity: &Identity,
    node: &Node,
) -> Result<MultiKueueConfig, Diagnostic> {
    let mut fields: ConfigFields = warnings.read_spec(node)?;
    if names.sorts_workers {
        fields.clusters.shared_sort_by(|a, b| a.value.cmp(&b.value));
    }
    let mut clusters = Vec::new();
    for cluster in fields.clusters.iter().filter(|_| !names.workers.table().is_empty()) {
        match names.workers.known("worker", cluster) {
            Ok(worker) if clusters.contains(&worker) => {}
            Ok(worker) => clusters.push(worker),
            Err(error) => {
                let message =
                    format!("{identity} lists {}, which is not among `workers` and so is left out", quoted(cluster));
                warnings.add(error.with_message(message).at(&cluster.place).into_warning());
            }
        }
    }
    Ok(MultiKueueConfig { clusters, automates_quota: fields.quota_management == Some(QuotaManagement::Automated) })
}
