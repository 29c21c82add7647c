//! Resolves Kueue's Configuration, in either API version.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::catalog::Catalog;
use super::charge::{Charges, ResourceRules, resolve_charges};
use super::client::{ClientConnection, client_limit};
use super::devices::mappings::DeviceRules;
use super::gates::{FeatureGates, Gate, read_gates};
use super::multikueue::{MultiKueueFields, resolve_multikueue};
use super::pods_ready::{WaitForPodsReady, resolve_pods_ready};
use super::rejected;
use super::section::is_enabled;
use super::warnings::Warnings;
use crate::input::Diagnostic;
use crate::input::manifest::release::ReleaseName;
use crate::input::manifest::{self, Api};
use crate::input::syntax::document::{At, Node};
use crate::input::syntax::duration::DurationField;
use crate::input::syntax::values::Word;
use crate::model::{
    AdmissionFairSharing, AsStr, Dist, Duration, FairStrategy, Latency, Quirk, Quirks, Release, Settings,
};

#[cfg(test)]
use super::schema::TextOr;

/// Fields that say how Kueue is run, and not what it decides. Only `validate` reports an unknown key in these fields.
const OPERATIONAL: &str = "apiVersion kind metadata namespace webhook leaderElection metrics health pprofBindAddress \
    controller tls manageJobsWithoutQueueName managedJobsNamespaceSelector internalCertManagement clientConnection \
    integrations queueVisibility multiKueue objectRetentionPolicies visibilityServer";

/// Fields of Kueue's Configuration; v1beta2 unless `apiVersion` says otherwise. A section may be `on` or `off`.
#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Configuration {
    #[cfg_attr(test, schemars(with = "Option<TextOr<WaitForPodsReady>>"))]
    wait_for_pods_ready: Option<At<WaitForPodsReady>>,
    #[cfg_attr(test, schemars(with = "Option<TextOr<FairSharing>>"))]
    fair_sharing: Option<At<FairSharing>>,
    #[cfg_attr(test, schemars(with = "Option<TextOr<UsageSharing>>"))]
    admission_fair_sharing: Option<At<UsageSharing>>,
    resources: Option<At<ResourceRules>>,
    #[serde(rename = "clientConnection")]
    _client_connection: Option<ClientConnection>,
    #[serde(rename = "multiKueue")]
    _multi_kueue: Option<MultiKueueFields>,
    feature_gates: Option<BTreeMap<String, At<bool>>>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
struct FairSharing {
    /// v1beta1 only.
    enable: Option<At<bool>>,
    preemption_strategies: Option<Vec<Word<FairStrategy>>>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
struct UsageSharing {
    usage_half_life_time: Option<DurationField>,
    usage_sampling_interval: Option<DurationField>,
    resource_weights: Option<BTreeMap<String, f64>>,
}

/// All that follows from the Configuration.
pub struct Configured {
    pub settings: Settings,
    pub charges: Charges,
    pub devices: DeviceRules,
    /// The default latencies, which a feature gate can change.
    pub latency: Latency,
    pub has_topologies: bool,
    pub feature_gates: FeatureGates,
}

pub fn resolve_configuration(
    names: &mut Catalog,
    warnings: &mut Warnings,
    document: &Node,
    release: Option<&At<ReleaseName>>,
    quirks: Option<&FxHashMap<Word<Quirk>, bool>>,
) -> Result<Configured, Diagnostic> {
    let release = resolve_release(warnings, release);
    let mut node = document.get("kueue").cloned().unwrap_or_else(|| Node::empty_map(&document.place));
    let api = manifest::api_of(&node)?;
    let quirks =
        quirks.into_iter().flatten().fold(Quirks::of(release), |quirks, (quirk, &on)| quirks.with(quirk.0, on));
    let client = client_limit(&node, quirks)?;
    let whole = node.clone();
    for key in OPERATIONAL.split_whitespace() {
        drop(node.remove(key));
    }
    let fields: Configuration = warnings.read_kueue(&node)?;
    let feature_gates = read_gates(warnings, &fields.feature_gates.unwrap_or_default(), release)?;
    let has_topologies = feature_gates.is_on(Gate::TopologyAwareScheduling);
    let pods_ready = match feature_gates.is_on(Gate::DisableWaitForPodsReady) {
        true => None,
        false => resolve_pods_ready(warnings, fields.wait_for_pods_ready.as_ref(), api, release, &feature_gates)?,
    };
    let usage = fields.admission_fair_sharing.filter(|_| feature_gates.is_on(Gate::AdmissionFairSharing));
    let mut resources = fields.resources;
    let mappings = resources.as_mut().and_then(|rules| rules.value.device_class_mappings.take());
    let devices = DeviceRules::new(mappings.unwrap_or_default(), &feature_gates)?;
    let mut charges = resolve_charges(resources, &feature_gates, quirks)?;
    charges.has_pods_ready = pods_ready.is_some();
    charges.max_timeout = pods_ready.and_then(|rules| rules.max_timeout_on_workload);
    charges.reclaims_running_pods = release < Release::V0_20 && feature_gates.is_on(Gate::ReclaimablePods);
    let settings = Settings {
        release,
        quirks,
        pods_ready,
        fair_sharing: fields
            .fair_sharing
            .map(|fields| resolve_fair_sharing(warnings, &fields, api))
            .transpose()?
            .flatten(),
        admission_fair_sharing: usage.map(|fields| resolve_usage_sharing(names, &fields)).transpose()?,
        ignore_undeclared: charges.ignores_undeclared,
        gates: feature_gates.of_scheduler(release),
        client,
        multikueue: resolve_multikueue(warnings, &whole, &feature_gates, client)?,
    };
    names.sorts_workers = !feature_gates.is_on(Gate::MultiKueueIncrementalDispatcherRespectConfigOrder);
    Ok(Configured { settings, charges, devices, latency: latency(&feature_gates), has_topologies, feature_gates })
}

/// Warns of queue fields that have no effect because fair sharing is off. Queues are often exported without the
/// Configuration that turns it on.
pub fn note_idle_fields(warnings: &mut Warnings, document: &Node, settings: &Settings) {
    let first = |keys: &'static str, idle: &'static str| {
        let queues =
            document.items_at("manifests").iter().filter(|object| object.text_at("kind") != Some("LocalQueue"));
        queues.filter_map(|object| object.find(keys)).find(|field| field.text() != Some(idle))
    };
    let weight = first("spec.fairSharing.weight", "1").filter(|_| settings.fair_sharing.is_none());
    let mode = first("spec.admissionScope.admissionMode", "NoAdmissionFairSharing")
        .filter(|_| settings.admission_fair_sharing.is_none());
    for (field, section) in [(weight, "fairSharing"), (mode, "admissionFairSharing")] {
        if let Some(field) = field.filter(|_| document.find("kueue.apiVersion").is_none()) {
            let message = format!("this has no effect while Kueue's configuration has no `{section}`");
            warnings.add(field.place.warning(message).help("if the cluster has it on, give its configuration with -f"));
        }
    }
}

fn resolve_release(warnings: &mut Warnings, raw: Option<&At<ReleaseName>>) -> Release {
    let Some(release) = raw.filter(|release| release.0 < Release::RECORDED) else {
        return raw.map_or(Release::RECORDED, |release| release.0);
    };
    warnings.add(release.place.warning(format!(
        "the pods-ready rules and defaults of Kueue {} are taken from its source code, unchecked on a real cluster, \
         and the scheduler stays that of {}",
        release.0,
        Release::RECORDED
    )));
    release.0
}

fn resolve_fair_sharing(
    warnings: &mut Warnings,
    fields: &At<FairSharing>,
    api: Api,
) -> Result<Option<Vec<FairStrategy>>, Diagnostic> {
    const FIX: &str = "write [LessThanOrEqualToFinalShare, LessThanInitialShare], or one of the two";
    if !is_enabled(fields.enable.as_ref(), api)? {
        return Ok(None);
    }
    let strategies: Vec<_> = fields.preemption_strategies.iter().flatten().map(|strategy| strategy.0).collect();
    if strategies.len() > 1 && strategies != FairStrategy::ALL {
        return Err(rejected(&fields.place, "`preemptionStrategies` is in an order that it does not allow").help(FIX));
    }
    if strategies.is_empty() && api == Api::V1beta2 {
        warnings.add(fields.place.warning("Kueue requires `preemptionStrategies` here; both are assumed").help(FIX));
    }
    Ok(Some(if strategies.is_empty() { FairStrategy::ALL.to_vec() } else { strategies }))
}

fn resolve_usage_sharing(names: &mut Catalog, fields: &At<UsageSharing>) -> Result<AdmissionFairSharing, Diagnostic> {
    let mut weights = Vec::new();
    for (resource, &weight) in fields.resource_weights.iter().flatten() {
        if weight < 0.0 {
            return Err(rejected(&fields.place, "a resource weight is negative").help("give 0 or more"));
        }
        weights.push((names.resources.id(&resource[..]), weight));
    }
    let interval = fields.usage_sampling_interval.map(|interval| interval.0).filter(|&span| span > Duration::ZERO);
    Ok(AdmissionFairSharing {
        half_life: fields.usage_half_life_time.unwrap_or_default().0,
        sampling_interval: interval.unwrap_or(Duration::MINUTE.times(5)),
        weights,
    })
}

fn latency(feature_gates: &FeatureGates) -> Latency {
    match feature_gates.is_on(Gate::SchedulerLongRequeueInterval) {
        true => Latency { requeue_batch: Dist::Fixed(Duration::SECOND.times(10)), ..Latency::default() },
        false => Latency::default(),
    }
}
