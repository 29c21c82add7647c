//! Kueue's Configuration, in either API version.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::charge::{Charges, ResourceRules};
use super::gates::{Gate, Switches};
use super::pods_ready::WaitForPodsReady;
use super::written::Written;
use super::{Resolver, rejected};
use crate::input::InputError;
use crate::input::document::{At, Node};
use crate::input::duration::Duration;
use crate::input::manifest::{self, Api};
use crate::input::values::Word;
use crate::model::{AdmissionFairSharing, Dist, FairStrategy, Latency, Quirks, Release, Settings, Span};

const FAIR_STRATEGIES: [FairStrategy; 2] =
    [FairStrategy::LessThanOrEqualToFinalShare, FairStrategy::LessThanInitialShare];

/// Fields that say how Kueue is run, and not what it decides.
const OPERATIONAL: &str = "apiVersion kind metadata namespace webhook leaderElection metrics health pprofBindAddress \
    controller tls manageJobsWithoutQueueName managedJobsNamespaceSelector internalCertManagement clientConnection \
    integrations queueVisibility multiKueue objectRetentionPolicies visibilityServer";

/// Fields of Kueue's Configuration; v1beta2 unless `apiVersion` says otherwise.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Configuration {
    wait_for_pods_ready: Option<At<WaitForPodsReady>>,
    fair_sharing: Option<At<FairSharing>>,
    admission_fair_sharing: Option<At<UsageSharing>>,
    resources: Option<At<ResourceRules>>,
    feature_gates: Option<BTreeMap<String, At<bool>>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct FairSharing {
    /// v1beta1 only.
    enable: Option<At<bool>>,
    preemption_strategies: Option<Vec<Word<FairStrategy>>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct UsageSharing {
    usage_half_life_time: Option<Duration>,
    usage_sampling_interval: Option<Duration>,
    resource_weights: Option<BTreeMap<String, f64>>,
}

/// All that follows from the Configuration.
pub struct Configured {
    pub settings: Settings,
    pub charges: Charges,
    /// The defaults, which a gate can change.
    pub latency: Latency,
}

impl Resolver<'_> {
    pub(super) fn configuration(&mut self, document: &Node, written: &Written) -> Result<Configured, InputError> {
        let release = self.release(written);
        let mut node = document.get("kueue").cloned().unwrap_or_else(|| Node::empty_map(&document.place));
        let api = manifest::api_of(&node)?;
        OPERATIONAL.split_whitespace().for_each(|key| drop(node.remove(key)));
        let fields: Configuration = self.read_kueue(&node)?;
        let switches = self.switches(&fields.feature_gates.unwrap_or_default())?;
        let pods_ready = match switches.is_on(Gate::DisableWaitForPodsReady) {
            true => None,
            false => self.pods_ready(fields.wait_for_pods_ready.as_ref(), api, release)?,
        };
        let usage = fields.admission_fair_sharing.filter(|_| switches.is_on(Gate::AdmissionFairSharing));
        let charges = self.charges(fields.resources, &switches)?;
        let chosen = written.quirks.iter().flatten();
        let settings = Settings {
            release,
            quirks: chosen.fold(Quirks::of(release), |quirks, (quirk, &on)| quirks.with(quirk.0, on)),
            pods_ready,
            fair_sharing: fields.fair_sharing.map(|fields| fair_sharing(&fields, api)).transpose()?.flatten(),
            admission_fair_sharing: usage.map(|fields| self.usage_sharing(&fields)).transpose()?,
            ignore_undeclared: charges.ignores_undeclared,
            gates: switches.of_scheduler(),
        };
        Ok(Configured { settings, charges, latency: latency(&switches) })
    }

    fn release(&mut self, written: &Written) -> Release {
        let Some(release) = written.release.as_ref().filter(|release| release.0 != Release::RECORDED) else {
            return Release::RECORDED;
        };
        self.warn(release.place.warning(format!(
            "the pods-ready rules and defaults of Kueue {} are read from its source, not recorded, \
             and the scheduler stays that of {}",
            release.0,
            Release::RECORDED
        )));
        release.0
    }

    fn usage_sharing(&mut self, fields: &At<UsageSharing>) -> Result<AdmissionFairSharing, InputError> {
        let mut weights = Vec::new();
        for (resource, &weight) in fields.resource_weights.iter().flatten() {
            if weight < 0.0 {
                return Err(rejected(&fields.place, "a resource weight is negative").fix("give 0 or more"));
            }
            weights.push((self.names.resources.id(&resource[..]), weight));
        }
        let interval = fields.usage_sampling_interval.map(|interval| interval.0).filter(|&span| span > Span::ZERO);
        Ok(AdmissionFairSharing {
            half_life: fields.usage_half_life_time.unwrap_or_default().0,
            sampling_interval: interval.unwrap_or(Span::MINUTE.times(5)),
            weights,
        })
    }
}

/// In v1beta1 a section counts only with `enable: true`; in v1beta2 it counts by being there.
pub fn is_enabled(enable: Option<&At<bool>>, api: Api) -> Result<bool, InputError> {
    match (api, enable) {
        (Api::V1beta2, Some(enable)) => Err(rejected(&enable.place, "`enable` is a field of v1beta1, not of v1beta2")
            .fix("take it out, or add `apiVersion: config.kueue.x-k8s.io/v1beta1`, whose defaults differ")),
        (Api::V1beta2, None) => Ok(true),
        (_, enable) => Ok(enable.is_some_and(|enable| enable.value)),
    }
}

fn fair_sharing(fields: &At<FairSharing>, api: Api) -> Result<Option<Vec<FairStrategy>>, InputError> {
    if !is_enabled(fields.enable.as_ref(), api)? {
        return Ok(None);
    }
    let strategies: Vec<_> = fields.preemption_strategies.iter().flatten().map(|strategy| strategy.0).collect();
    match strategies.len() {
        0 if api != Api::V1beta2 => Ok(Some(FAIR_STRATEGIES.to_vec())),
        1 => Ok(Some(strategies)),
        _ if strategies == FAIR_STRATEGIES => Ok(Some(strategies)),
        _ => Err(rejected(&fields.place, "`preemptionStrategies` is missing, or in an order that it does not allow")
            .fix("write [LessThanOrEqualToFinalShare, LessThanInitialShare], or one of the two")),
    }
}

fn latency(switches: &Switches) -> Latency {
    match switches.is_on(Gate::SchedulerLongRequeueInterval) {
        true => Latency { requeue_batch: Dist::Fixed(Span::SECOND.times(10)), ..Latency::default() },
        false => Latency::default(),
    }
}
