//! Resolves the quota of a ClusterQueue or a Cohort, and checks it as Kueue's webhooks do.

use rustc_hash::FxHashSet;
use serde::Deserialize;

use super::catalog::Catalog;
use super::rejected;
use super::warnings::Warnings;
use crate::input::manifest::{Identity, Kind};
use crate::input::syntax::document::At;
use crate::input::syntax::quantity::Quantity;
use crate::input::{Diagnostic, quoted};
use crate::model::{CohortSpec, Quota, ResourceGroup, ResourceId};

const MOST_GROUPS: usize = 16;
const MOST_IN_GROUP: usize = 64;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct QuotaGroup {
    covered_resources: Vec<String>,
    flavors: Vec<At<FlavorQuotas>>,
}

#[derive(Deserialize)]
struct FlavorQuotas {
    name: String,
    resources: Vec<At<ResourceQuota>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ResourceQuota {
    name: String,
    nominal_quota: Quantity,
    borrowing_limit: Option<At<Quantity>>,
    lending_limit: Option<At<Quantity>>,
}

#[derive(Default, Deserialize)]
pub struct FairWeight {
    weight: Option<At<Quantity>>,
}

impl FairWeight {
    pub fn get(&self) -> Result<f64, Diagnostic> {
        match &self.weight {
            Some(weight) if weight.nanos() == 1 => {
                Err(rejected(&weight.place, "the weight is too near zero").help("write 0, or more than 1n"))
            }
            weight => Ok(weight.as_ref().map_or(1.0, |weight| weight.as_f64())),
        }
    }
}

/// Resolves the quota of `owner`. `parent` names the cohort above the owner, and is empty if there is none.
pub fn resolve_quota(
    names: &mut Catalog,
    warnings: &mut Warnings,
    owner: &Identity,
    parent: &str,
    groups: &[At<QuotaGroup>],
    weight: &FairWeight,
) -> Result<CohortSpec, Diagnostic> {
    check_groups(groups)?;
    let mut resolved = Vec::new();
    for group in groups {
        let resources: Vec<_> = group.covered_resources.iter().map(|name| names.resources.id(&name[..])).collect();
        let mut flavors = Vec::new();
        for flavor in &group.flavors {
            names.check_reference(warnings, owner, Kind::ResourceFlavor, &flavor.name, &flavor.place);
            let quotas = flavor.resources.iter().zip(&resources);
            let quotas = quotas.map(|(quota, &resource)| limits(quota, resource, owner.kind, !parent.is_empty()));
            flavors.push((names.flavors.id(&flavor.name[..]), quotas.collect::<Result<_, _>>()?));
        }
        resolved.push(ResourceGroup { resources, flavors });
    }
    let parent = (!parent.is_empty()).then(|| names.cohorts.id(parent));
    Ok(CohortSpec { parent, groups: resolved, fair_weight: weight.get()? })
}

fn check_groups(groups: &[At<QuotaGroup>]) -> Result<(), Diagnostic> {
    if let Some(extra) = groups.get(MOST_GROUPS) {
        return Err(
            rejected(&extra.place, format!("there are more than {MOST_GROUPS} resource groups")).help("merge some")
        );
    }
    let (mut resources, mut flavors) = (FxHashSet::default(), FxHashSet::default());
    for group in groups {
        let covered = &group.covered_resources;
        if ![covered.len(), group.flavors.len()].iter().all(|count| (1..=MOST_IN_GROUP).contains(count)) {
            let fix = format!("give it 1 to {MOST_IN_GROUP} `coveredResources`, and as many `flavors` at most");
            return Err(rejected(&group.place, "a resource group is empty or too large").help(fix));
        }
        if let Some(again) = covered.iter().find(|&name| !resources.insert(name)) {
            let why = format!("{} is covered twice", quoted(again));
            return Err(rejected(&group.place, why).help("list all its flavors in one resource group"));
        }
        for flavor in &group.flavors {
            if !flavors.insert(&flavor.name) {
                let why = format!("the flavor {} is listed twice", quoted(&flavor.name));
                return Err(rejected(&flavor.place, why).help("list all its resources in one resource group"));
            }
            if !flavor.resources.iter().map(|quota| &quota.name).eq(covered) {
                let why =
                    format!("the resources of the flavor {} differ from `coveredResources`", quoted(&flavor.name));
                return Err(rejected(&flavor.place, why).help(format!("list {}, in that order", covered.join(", "))));
            }
        }
    }
    Ok(())
}

fn limits(quota: &ResourceQuota, resource: ResourceId, owner: Kind, has_parent: bool) -> Result<Quota, Diagnostic> {
    if let Some(limit) = quota.borrowing_limit.as_ref().or(quota.lending_limit.as_ref()).filter(|_| !has_parent) {
        let why = "a borrowing or lending limit needs a cohort to borrow from or lend to";
        return Err(rejected(&limit.place, why).help("name the cohort, or take the limit out"));
    }
    let is_too_high = |limit: &&At<Quantity>| owner == Kind::ClusterQueue && limit.value > quota.nominal_quota;
    if let Some(limit) = quota.lending_limit.as_ref().filter(is_too_high) {
        let why = format!("`lendingLimit` is above the nominal quota of {}", quota.nominal_quota);
        return Err(rejected(&limit.place, why).help("lower it"));
    }
    Ok(Quota {
        nominal: quota.nominal_quota.amount(resource),
        borrowing_limit: quota.borrowing_limit.as_ref().map(|limit| limit.amount(resource)),
        lending_limit: quota.lending_limit.as_ref().map(|limit| limit.amount(resource)),
    })
}
