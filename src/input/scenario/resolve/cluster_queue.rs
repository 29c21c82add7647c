//! Resolves a ClusterQueue, in either API version.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::catalog::Catalog;
use super::nodes::resolve_requirement;
use super::quota::{FairWeight, QuotaGroup, resolve_quota};
use super::rejected;
use super::warnings::Warnings;
use crate::input::manifest::selector::LabelSelector;
use crate::input::manifest::{self, Api, Identity, Kind};
use crate::input::syntax::document::{At, Node};
use crate::input::syntax::suggest;
use crate::input::syntax::values::Word;
use crate::input::{Diagnostic, quoted};
use crate::model::{
    AsStr, CheckId, ClusterQueueSpec, CohortSpec, FlavorId, FlavorPreference, Fungibility, NamespaceId,
    NodeConstraints, Preemption, PreemptionPolicy, QueueingStrategy, StopPolicy, WhenCan,
};

/// Fields that only one API version has: that version, the field, and what to write in the other version.
const RENAMED: [(Api, &str, &str); 3] = [
    (Api::V1beta1, "cohort", "cohortName"),
    (Api::V1beta1, "admissionChecks", "admissionChecksStrategy: {admissionChecks: [{name: ...}]}"),
    (Api::V1beta2, "cohortName", "cohort"),
];

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Fields {
    resource_groups: Vec<At<QuotaGroup>>,
    #[serde(alias = "cohort")]
    cohort_name: String,
    queueing_strategy: Word<QueueingStrategy>,
    namespace_selector: Option<At<LabelSelector>>,
    flavor_fungibility: FungibilityFields,
    preemption: PreemptionFields,
    admission_checks: Vec<At<String>>,
    admission_checks_strategy: CheckStrategy,
    stop_policy: Word<StopPolicy>,
    fair_sharing: FairWeight,
    admission_scope: AdmissionScope,
    concurrent_admission_policy: Option<At<IgnoredAny>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct FungibilityFields {
    when_can_borrow: Option<At<String>>,
    when_can_preempt: Option<At<String>>,
    preference: Option<At<Word<FlavorPreference>>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct PreemptionFields {
    within_cluster_queue: Option<At<String>>,
    reclaim_within_cohort: Option<At<String>>,
    borrow_within_cohort: Option<At<BorrowFields>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct BorrowFields {
    policy: Option<At<String>>,
    max_priority_threshold: Option<i32>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct CheckStrategy {
    admission_checks: Vec<CheckRule>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CheckRule {
    name: At<String>,
    #[serde(default)]
    on_flavors: Vec<At<String>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct AdmissionScope {
    admission_mode: Option<AdmissionMode>,
}

#[derive(PartialEq, Deserialize)]
enum AdmissionMode {
    UsageBasedAdmissionFairSharing,
    NoAdmissionFairSharing,
}

pub fn resolve_cluster_queue(
    names: &mut Catalog,
    warnings: &mut Warnings,
    identity: &Identity,
    node: &Node,
) -> Result<ClusterQueueSpec, Diagnostic> {
    let api = manifest::api_of(node)?;
    check_version(node, api)?;
    let fields: Fields = warnings.read_spec(node)?;
    if let Some(policy) = &fields.concurrent_admission_policy {
        warnings.add(policy.place.not_modelled(format!(
            "{identity}: concurrent admission is not modelled. A workload tries one flavor at a time here and \
             never moves to a better one, so it may start later than it really would"
        )));
    }
    let quota =
        resolve_quota(names, warnings, identity, &fields.cohort_name, &fields.resource_groups, &fields.fair_sharing)?;
    Ok(ClusterQueueSpec {
        strategy: fields.queueing_strategy.0,
        namespaces: selected_namespaces(names, warnings, identity, node, fields.namespace_selector.as_ref())?,
        fungibility: fungibility(&fields.flavor_fungibility, api)?,
        preemption: preemption(&fields.preemption)?,
        checks: resolve_checks(names, warnings, identity, &fields, &quota)?,
        stop: fields.stop_policy.0,
        usage_based: fields.admission_scope.admission_mode == Some(AdmissionMode::UsageBasedAdmissionFairSharing),
        quota,
    })
}

fn selected_namespaces(
    names: &mut Catalog,
    warnings: &mut Warnings,
    identity: &Identity,
    node: &Node,
    selector: Option<&At<LabelSelector>>,
) -> Result<Vec<NamespaceId>, Diagnostic> {
    let Some(selector) = selector else {
        let message = format!("{identity} has no `namespaceSelector`, so as in Kueue it admits from no namespace");
        warnings.add(node.place_of("spec").warning(message).help("write `namespaceSelector: {}` for all namespaces"));
        return Ok(Vec::new());
    };
    let expressions = selector.match_expressions.iter().map(|each| {
        let fix = "use In, NotIn, Exists or DoesNotExist";
        resolve_requirement(names, each)
            .ok_or_else(|| rejected(&each.place, "a label selector cannot compare numbers").help(fix))
    });
    let affinity = vec![expressions.collect::<Result<_, _>>()?];
    let test = NodeConstraints {
        device_tolerations: Vec::new(),
        selector: names.labels(&selector.match_labels),
        affinity,
        tolerations: Vec::new(),
    };
    note_unknown_labels(names, warnings, identity, selector);
    let matching = names.namespace_labels.iter().filter(|(_, labels)| test.accept_node(labels));
    Ok(matching.map(|(id, _)| id).collect())
}

fn note_unknown_labels(names: &Catalog, warnings: &mut Warnings, identity: &Identity, selector: &At<LabelSelector>) {
    let Some(key) = selector.other_label() else { return };
    let is_labelled = |name: &&String| names.defined().contains(&Identity::new(Kind::Namespace, name));
    let Some(namespace) = names.namespaces.keys().find(|name| !is_labelled(name)) else { return };
    let message = format!(
        "{identity} selects namespaces by the label {}, but a namespace with no object, such as {}, has only its name \
         as a label here",
        quoted(key),
        quoted(namespace)
    );
    warnings.add(selector.place.warning(message).help("add the output of `kubectl get namespaces -o json` with -f"));
}

fn resolve_checks(
    names: &mut Catalog,
    warnings: &mut Warnings,
    identity: &Identity,
    fields: &Fields,
    quota: &CohortSpec,
) -> Result<Vec<(CheckId, Vec<FlavorId>)>, Diagnostic> {
    let rules = &fields.admission_checks_strategy.admission_checks;
    if let Some(plain) = fields.admission_checks.first().filter(|_| !rules.is_empty()) {
        return Err(
            rejected(&plain.place, "`admissionChecks` and `admissionChecksStrategy` are both set").help("keep one")
        );
    }
    let plain = fields.admission_checks.iter().map(|name| (name, &[][..]));
    let mut checks: Vec<(CheckId, _)> = Vec::new();
    for (name, on_flavors) in plain.chain(rules.iter().map(|rule| (&rule.name, &rule.on_flavors[..]))) {
        names.check_reference(warnings, identity, Kind::AdmissionCheck, name, &name.place);
        let id = names.checks.id(&name[..]);
        let flavors = on_flavors.iter().map(|flavor| own_flavor(names, warnings, flavor, quota)).collect();
        checks.retain(|&(earlier, _)| earlier != id);
        checks.push((id, flavors));
    }
    Ok(checks)
}

/// The id of a flavor in a check's `onFlavors`. A flavor that the ClusterQueue lacks is only a warning, since older
/// releases accepted that and an export may have it.
fn own_flavor(names: &mut Catalog, warnings: &mut Warnings, name: &At<String>, quota: &CohortSpec) -> FlavorId {
    let flavor = names.flavors.id(&name[..]);
    let own = quota.groups.iter().flat_map(|group| &group.flavors).map(|&(id, _)| id);
    if !own.clone().any(|id| id == flavor) {
        let error = suggest::unknown("flavor", name, own.map(|id| names.flavors.table()[id].as_str()));
        let message = format!("the ClusterQueue has no flavor {}; Kueue 0.19 rejects that in a new one", quoted(name));
        warnings.add(error.with_message(message).at(&name.place).into_warning());
    }
    flavor
}

fn check_version(node: &Node, api: Api) -> Result<(), Diagnostic> {
    let Some(spec) = node.get("spec") else { return Ok(()) };
    RENAMED.iter().filter(|&&(only, ..)| only != api).try_for_each(|&(only, key, instead)| match spec.get(key) {
        Some(field) => {
            Err(rejected(&field.place, format!("`{key}` is a field of {}, not of {}", only.word(), api.word()))
                .help(format!("write `{instead}`")))
        }
        None => Ok(()),
    })
}

/// Reads a policy that must be one of `allowed`. The first allowed value is the default.
fn one_of<W: AsStr>(raw: &Option<At<String>>, allowed: &[W]) -> Result<W, Diagnostic> {
    let Some(word) = raw else { return Ok(allowed[0]) };
    let found = allowed.iter().copied().find(|each| each.word() == word.value);
    found.ok_or_else(|| suggest::unknown("policy", word, allowed.iter().map(|each| each.word())).at(&word.place))
}

fn fungibility(fields: &FungibilityFields, api: Api) -> Result<Fungibility, Diagnostic> {
    use WhenCan::*;
    let when = |raw: &Option<At<String>>, old_word: &str, allowed: &[WhenCan]| match raw {
        Some(word) if word.value == old_word && api == Api::V1beta2 => {
            Err(rejected(&word.place, format!("`{old_word}` is a value of v1beta1")).help("write `MayStopSearch`"))
        }
        Some(word) if word.value == old_word => Ok(MayStopSearch),
        _ => one_of(raw, allowed),
    };
    let when_can_borrow = when(&fields.when_can_borrow, "Borrow", &[MayStopSearch, TryNextFlavor])?;
    let when_can_preempt = when(&fields.when_can_preempt, "Preempt", &[TryNextFlavor, MayStopSearch])?;
    match &fields.preference {
        Some(preference) if [when_can_borrow, when_can_preempt] != [TryNextFlavor; 2] => {
            Err(rejected(&preference.place, "`preference` is set, but the search may stop early")
                .help("set both `whenCanBorrow` and `whenCanPreempt` to TryNextFlavor"))
        }
        preference => {
            let preference = preference.as_ref().map(|word| word.0).unwrap_or_default();
            Ok(Fungibility { when_can_borrow, when_can_preempt, preference })
        }
    }
}

fn preemption(fields: &PreemptionFields) -> Result<Preemption, Diagnostic> {
    use PreemptionPolicy::*;
    let mut preemption = Preemption {
        within_cluster_queue: one_of(&fields.within_cluster_queue, &[Never, LowerPriority, LowerOrNewerEqualPriority])?,
        reclaim_within_cohort: one_of(&fields.reclaim_within_cohort, &[Never, LowerPriority, Any])?,
        borrow_up_to_priority: None,
    };
    if let Some(borrow) = &fields.borrow_within_cohort
        && one_of(&borrow.policy, &[Never, LowerPriority])? != Never
    {
        if preemption.reclaim_within_cohort == Never {
            return Err(rejected(&borrow.place, "`borrowWithinCohort` preempts, but `reclaimWithinCohort` is Never")
                .help("set `reclaimWithinCohort` to LowerPriority or Any"));
        }
        preemption.borrow_up_to_priority = Some(borrow.max_priority_threshold.unwrap_or(i32::MAX));
    }
    Ok(preemption)
}
