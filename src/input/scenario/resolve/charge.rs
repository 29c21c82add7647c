//! Works out the quota that a pod takes: its requests after Kueue's exclusions and transformations.

use std::borrow::Cow;
use std::str::FromStr;

use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::devices::mappings::DeviceClassMapping;
use super::gates::{FeatureGates, Gate};
use super::rejected;
use crate::input::fields::workload::Requests;
use crate::input::syntax::document::At;
use crate::input::syntax::quantity::Quantity;
use crate::input::syntax::values::scalar;
use crate::input::{Diagnostic, quoted};
use crate::model::{Duration, Quirk, Quirks};

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ResourceRules {
    quota_check_strategy: Option<QuotaCheck>,
    /// Resources whose names start so take no quota.
    exclude_resource_prefixes: Option<Vec<String>>,
    transformations: Option<Vec<At<Transformation>>>,
    /// The resources under which the devices of each DeviceClass take quota.
    pub device_class_mappings: Option<Vec<At<DeviceClassMapping>>>,
}

#[derive(PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
enum QuotaCheck {
    BlockUndeclared,
    IgnoreUndeclared,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
struct Transformation {
    input: String,
    strategy: Option<Strategy>,
    multiply_by: Option<String>,
    outputs: Option<FxHashMap<String, TransformationFactor>>,
}

#[derive(PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
enum Strategy {
    Retain,
    Replace,
}

/// The factor of one output of a transformation. A negative factor subtracts from what other inputs give that output.
struct TransformationFactor {
    is_negative: bool,
    size: Quantity,
}

scalar!(TransformationFactor, "a quantity, which may be negative");

impl FromStr for TransformationFactor {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<TransformationFactor, Diagnostic> {
        Ok(TransformationFactor {
            is_negative: text.starts_with('-'),
            size: text.strip_prefix('-').unwrap_or(text).parse()?,
        })
    }
}

/// The Configuration's rules for counting a pod's requests against quota.
#[derive(Default)]
pub struct Charges {
    pub ignores_undeclared: bool,
    pub allows_partial_admission: bool,
    pub allows_elastic_jobs: bool,
    /// Whether a job with no priority-class label gets the WorkloadPriorityClass `default`, if there is one.
    pub has_default_class: bool,
    /// The longest timeout that a job may have of its own. `None` if such timeouts are ignored.
    pub max_timeout: Option<Duration>,
    /// Whether `waitForPodsReady` is on.
    pub has_pods_ready: bool,
    /// Whether Kueue counts the reclaimable pods of a Job from its parallelism, even above its completions.
    pub reclaims_running_pods: bool,
    excluded: Vec<String>,
    /// Whether transformations do not see the excluded resources.
    excludes_first: bool,
    /// Keyed by the name of the input resource.
    transformations: FxHashMap<String, Transformation>,
}

pub fn resolve_charges(
    rules: Option<At<ResourceRules>>,
    gates: &FeatureGates,
    quirks: Quirks,
) -> Result<Charges, Diagnostic> {
    let mut charges = Charges {
        allows_partial_admission: gates.is_on(Gate::PartialAdmission),
        allows_elastic_jobs: gates.is_on(Gate::ElasticJobsViaWorkloadSlices),
        ..Charges::default()
    };
    charges.has_default_class = gates.is_on(Gate::WorkloadPriorityClassDefaulting);
    charges.excludes_first = quirks.has(Quirk::ExclusionBeforeTransformation);
    let Some(At { place, value: rules }) = rules else { return Ok(charges) };
    charges.excluded = rules.exclude_resource_prefixes.unwrap_or_default();
    charges.ignores_undeclared =
        gates.is_on(Gate::QuotaCheckStrategy) && rules.quota_check_strategy == Some(QuotaCheck::IgnoreUndeclared);
    if charges.ignores_undeclared && !charges.excluded.is_empty() {
        return Err(rejected(&place, "`excludeResourcePrefixes` does not go with IgnoreUndeclared").help("keep one"));
    }
    for At { place, value } in rules.transformations.into_iter().flatten() {
        if let Some(earlier) = charges.transformations.insert(value.input.clone(), value) {
            let why = format!("{} is the input of two transformations", quoted(&earlier.input));
            return Err(rejected(&place, why).help("put all its outputs in one"));
        }
    }

    Ok(charges)
}

impl Charges {
    /// The quota that a pod with these requests takes.
    pub fn of<'a>(&self, requests: &'a Requests) -> Cow<'a, Requests> {
        if self.excluded.is_empty() && self.transformations.is_empty() {
            return Cow::Borrowed(requests);
        }
        let mut kept = requests.clone();
        kept.retain(|name, _| !self.excluded.iter().any(|prefix| name.starts_with(prefix)));
        let made = self.outputs(if self.excludes_first { &kept } else { requests });
        kept.retain(|name, _| {
            self.transformations.get(name).is_none_or(|rule| rule.strategy != Some(Strategy::Replace))
        });
        for (name, nanos) in made {
            let total = kept.entry(name.to_owned()).or_default();
            *total = *total + Quantity::from_nanos(nanos.max(0).unsigned_abs());
        }
        Cow::Owned(kept)
    }

    /// What the transformations make of `requests`, summed by output resource, in billionths.
    fn outputs(&self, requests: &Requests) -> FxHashMap<&str, i128> {
        let mut made = FxHashMap::<&str, i128>::default();
        for (rule, &input) in requests.iter().filter_map(|(name, input)| Some((self.transformations.get(name)?, input)))
        {
            let multiplier = rule.multiply_by.as_ref().and_then(|name| requests.get(name));
            let input = multiplier.map_or(input, |&multiplier| input.times(multiplier));
            for (name, factor) in rule.outputs.iter().flatten() {
                let size = input.times(factor.size).nanos() as i128;
                *made.entry(name).or_default() += if factor.is_negative { -size } else { size };
            }
        }
        made
    }
}
