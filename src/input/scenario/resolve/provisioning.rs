//! Resolves AdmissionChecks, ProvisioningRequestConfigs, and the answers that a scenario scripts for them.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::catalog::Catalog;
use super::multikueue::{is_multikueue, multikueue_controller};
use super::warnings::Warnings;
use crate::input::fields::workload::{Answer, AnswerState, Checks};
use crate::input::manifest::{Identity, Kind};
use crate::input::syntax::document::{At, Node};
use crate::input::{Code, Diagnostic, quoted};
use crate::model::{
    AsStr, Backoff, CheckAnswer, CheckController, CheckId, CheckState, Dist, Duration, Reply, RequestConfig,
    RequestState, Scenario,
};

const PROVISIONING: &str = "kueue.x-k8s.io/provisioning-request";
/// The provisioning class that only asks whether there is room, and adds no nodes.
const CHECK_CAPACITY: &str = "check-capacity.autoscaling.x-k8s.io";

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct ConfigFields {
    provisioning_class_name: String,
    managed_resources: Vec<String>,
    retry_strategy: RetryFields,
    parameters: Option<At<IgnoredAny>>,
    // `podSetUpdates` labels the pods and `podSetMergePolicy` shapes the request. Neither changes when the answer
    // comes.
    #[serde(rename = "podSetUpdates")]
    _pod_set_updates: Option<IgnoredAny>,
    #[serde(rename = "podSetMergePolicy")]
    _pod_set_merge_policy: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct RetryFields {
    backoff_limit_count: Option<u32>,
    backoff_base_seconds: Option<u32>,
    backoff_max_seconds: Option<u32>,
}

pub fn is_provisioning(check: &Node) -> bool {
    check.text_at("spec.controllerName") == Some(PROVISIONING)
}

pub fn check_controller(
    names: &mut Catalog,
    warnings: &mut Warnings,
    identity: &Identity,
    node: &Node,
) -> CheckController {
    if is_multikueue(node) {
        return multikueue_controller(names, warnings, identity, node);
    }
    if !is_provisioning(node) {
        return CheckController::Other;
    }
    let name = node.text_at("spec.parameters.name").unwrap_or_default();
    let is_given = names.defined().contains(&Identity::new(Kind::ProvisioningRequestConfig, name));
    if !is_given {
        let message = format!(
            "the ProvisioningRequestConfig of {identity} is not given. Kueue would admit nothing; here the default \
             `retryStrategy` holds"
        );
        let fix = "add its manifest, and name it under `spec.parameters`";
        warnings.add(node.place_of("spec.parameters.name").warning(message).help(fix));
    }
    CheckController::Provisioning { config: names.symbols.id(name) }
}

pub fn resolve_request_config(
    names: &mut Catalog,
    warnings: &mut Warnings,
    identity: &Identity,
    node: &Node,
) -> Result<RequestConfig, Diagnostic> {
    let fields: ConfigFields = warnings.read_spec(node)?;
    if let Some(parameters) = &fields.parameters {
        let message = format!("the `parameters` of {identity} are for the cloud's autoscaler, and are not modelled");
        let fix = "for a limit on how long the nodes stay, write `revokeAfter` in `checks`";
        warnings.add(parameters.place.not_modelled(message).help(fix));
    }
    let (retry, usual) = (fields.retry_strategy, RequestConfig::DEFAULT);
    let seconds = |count: u32| Duration::SECOND.times(count.into());
    let max = retry.backoff_max_seconds.map_or(usual.backoff.max, seconds);
    Ok(RequestConfig {
        adds_nodes: fields.provisioning_class_name != CHECK_CAPACITY,
        managed_resources: fields.managed_resources.iter().map(|name| names.resources.id(&name[..])).collect(),
        backoff_limit: retry.backoff_limit_count.unwrap_or(usual.backoff_limit),
        backoff: Backoff {
            base: retry.backoff_base_seconds.map_or(usual.backoff.base, seconds),
            max: if max == Duration::ZERO { Duration::NEVER } else { max },
            ..usual.backoff
        },
    })
}

/// Warns of each check that a ClusterQueue needs and that some workload has no answer for.
pub fn note_unanswered_checks(names: &Catalog, warnings: &mut Warnings, document: &Node, scenario: &Scenario) {
    for (check, name) in scenario.names.checks.iter().filter(|&(check, _)| scenario.needs_check(check)) {
        let provisions = names.provisioning_checks.contains(&check);
        let is_for_the_autoscaler = provisions && scenario.autoscales();
        if !is_for_the_autoscaler
            && !names.multikueue_checks.contains(&check)
            && scenario.behaviours.values().any(|each| each.answers(check).is_none())
        {
            let message =
                format!("the AdmissionCheck {} has no entry in `checks`, so it is Ready at once", quoted(name));
            let state = if provisions { "Provisioned" } else { "Ready" };
            let help = format!(
                "say how it answers, as in --set '{}checks[{name}]={{after: 2m, state: {state}}}'",
                warnings.key_prefix
            );
            warnings.add(document.place_of("checks").warning(message).help(help).code(Code::Assumed));
        }
    }
}

pub fn resolve_answers(names: &Catalog, checks: &Checks) -> Result<Vec<(CheckId, Vec<CheckAnswer>)>, Diagnostic> {
    let answers = checks.iter().map(|(name, answers)| {
        let check = names.checks.known("AdmissionCheck", name)?;
        let answers =
            answers.0.iter().map(|answer| resolve_answer(names, check, answer).map_err(|error| error.about(name)));
        Ok((check, answers.collect::<Result<_, _>>()?))
    });
    answers.collect()
}

fn resolve_answer(names: &Catalog, check: CheckId, raw: &Answer) -> Result<CheckAnswer, Diagnostic> {
    let word = raw.state.0.word();
    if raw.revoke_after.is_some() && raw.state.0 != AnswerState::Provisioned {
        let message = format!("`revokeAfter` does not go with the state {word}");
        return Err(Diagnostic::error(message).help("write `state: Provisioned`, or take `revokeAfter` out"));
    }
    let of_request = |state| {
        if !names.provisioning_checks.contains(&check) {
            let message = format!("{} answers a ProvisioningRequest, and this check makes none", quoted(word));
            let fix = format!("write Ready, Retry or Rejected, or give the check `controllerName: {PROVISIONING}`");
            return Err(Diagnostic::error(message).help(fix));
        }
        if raw.requeue_after.is_some() {
            let message = format!("`requeueAfter` does not go with the state {word}");
            return Err(Diagnostic::error(message).help("set `retryStrategy` in the ProvisioningRequestConfig"));
        }
        let revoke_after = raw.revoke_after.map_or(Dist::NEVER, |after| after.0);
        Ok(Reply::Request { state, revoke_after })
    };
    let of_check = |state| Reply::Check { state, requeue_after: raw.requeue_after.map(|after| after.0) };
    let reply = match raw.state.0 {
        AnswerState::Pending => of_check(CheckState::Pending),
        AnswerState::Ready => of_check(CheckState::Ready),
        AnswerState::Retry => of_check(CheckState::Retry),
        AnswerState::Rejected => of_check(CheckState::Rejected),
        AnswerState::Provisioned => of_request(RequestState::Provisioned)?,
        AnswerState::Failed => of_request(RequestState::Failed)?,
        AnswerState::BookingExpired => of_request(RequestState::BookingExpired)?,
    };
    Ok(CheckAnswer { after: raw.after.map_or(Dist::ZERO, |after| after.0), reply })
}
