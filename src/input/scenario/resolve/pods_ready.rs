//! Resolves `waitForPodsReady`, with the rules and defaults of each Kueue release.

use serde::Deserialize;

use super::gates::{FeatureGates, Gate};
use super::rejected;
use super::section::is_enabled;
use super::warnings::Warnings;
use crate::input::Diagnostic;
use crate::input::manifest::{Api, api_of};
use crate::input::syntax::document::{At, Node};
use crate::input::syntax::duration::DurationField;
use crate::input::syntax::values::Word;
use crate::model::{AsStr, Backoff, Duration, PodsReady, Release, RequeuingTimestamp};

const REQUEUING_STRATEGY: Release = Release::new(6, 0);
const DOUBLING_BACKOFF: Release = Release::new(6, 3);
const BACKOFF_SETTINGS: Release = Release::new(7, 0);
const RECOVERY_TIMEOUT: Release = Release::new(11, 0);
const V1BETA2: Release = Release::new(15, 0);
const RECOVERY_BY_DEFAULT: Release = Release::new(16, 0);
const ON_BY_DEFAULT: Release = Release::new(19, 0);

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct WaitForPodsReady {
    /// v1beta1 only.
    enable: Option<At<bool>>,
    /// How long an admitted workload has for all its pods to be ready.
    timeout: Option<DurationField>,
    /// How long a running workload has to get a lost pod back; `0s` turns it off.
    recovery_timeout: Option<At<DurationField>>,
    /// How long an admitted workload has for all its pods to get nodes; `0s` turns it off. From Kueue 0.20.
    unscheduled_timeout: Option<At<DurationField>>,
    /// The longest timeout that a job may have of its own; 2h by default. From Kueue 0.20.
    max_timeout_on_workload: Option<At<DurationField>>,
    /// Admit nothing while an admitted workload is not ready.
    block_admission: Option<bool>,
    requeuing_strategy: Option<RequeuingStrategy>,
}

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
struct RequeuingStrategy {
    /// Which time orders a workload in its queue after a timeout.
    timestamp: Option<At<Word<RequeuingTimestamp>>>,
    /// How many times it is requeued before it is deactivated; no limit by default.
    backoff_limit_count: Option<At<u32>>,
    backoff_base_seconds: Option<At<DurationField>>,
    backoff_max_seconds: Option<At<DurationField>>,
}

/// Whether a Configuration has `waitForPodsReady` on. The Configuration need not have been validated.
pub fn is_pods_ready_on(configuration: Option<&Node>, release: Release) -> bool {
    let is_true = |keys| configuration.and_then(|all| all.find(keys)?.read().ok()) == Some(true);
    let is_asked_for = match configuration.map(api_of) {
        Some(Ok(Api::V1beta1)) => is_true("waitForPodsReady.enable"),
        _ => release >= ON_BY_DEFAULT || configuration.is_some_and(|all| all.get("waitForPodsReady").is_some()),
    };
    is_asked_for && !is_true("featureGates.DisableWaitForPodsReady")
}

pub fn resolve_pods_ready(
    warnings: &mut Warnings,
    raw: Option<&At<WaitForPodsReady>>,
    api: Api,
    release: Release,
    gates: &FeatureGates,
) -> Result<Option<PodsReady>, Diagnostic> {
    let unwritten = At { place: warnings.home.clone(), value: WaitForPodsReady::default() };
    let fields = raw.unwrap_or(&unwritten);
    if !is_enabled(fields.enable.as_ref(), api)? || (raw.is_none() && release < ON_BY_DEFAULT) {
        return Ok(None);
    }
    let is_v1beta1 = api != Api::V1beta2 || release < V1BETA2;
    let timeout = match fields.timeout.map(|timeout| timeout.0).filter(|&timeout| timeout > Duration::ZERO) {
        Some(timeout) => timeout,
        None if is_v1beta1 => Duration::MINUTE.times(5),
        None if release >= ON_BY_DEFAULT => Duration::MINUTE.times(30),
        None => {
            let why = format!("in {release}, `waitForPodsReady` needs a `timeout`");
            return Err(rejected(&fields.place, why).help("give one, such as timeout=5m"));
        }
    };
    let recovery = since(warnings, RECOVERY_TIMEOUT, release, "recoveryTimeout", &fields.recovery_timeout);
    let recovery_timeout = match (recovery.map(|recovery| recovery.0), release >= RECOVERY_BY_DEFAULT) {
        (None, true) => timeout,
        (None, false) | (Some(Duration::ZERO), true) => Duration::NEVER,
        (Some(span), _) => span,
    };
    let no_strategy = RequeuingStrategy::default();
    let strategy = fields.requeuing_strategy.as_ref().unwrap_or(&no_strategy);
    let max_timeout = since(warnings, Release::V0_20, release, "maxTimeoutOnWorkload", &fields.max_timeout_on_workload);
    let max_timeout = max_timeout.map_or(Duration::HOUR.times(2), |longest| longest.0);
    Ok(Some(PodsReady {
        timeout,
        recovery_timeout,
        unscheduled_timeout: resolve_unscheduled_timeout(warnings, fields, timeout, release, gates)?,
        max_timeout_on_workload: gates.is_on(Gate::WorkloadLevelWaitForPodsReady).then_some(max_timeout),
        block_admission: fields.block_admission.unwrap_or(is_v1beta1),
        timestamp: since(warnings, REQUEUING_STRATEGY, release, "timestamp", &strategy.timestamp).unwrap_or_default().0,
        backoff_limit: resolve_backoff_limit(warnings, strategy, release),
        backoff: resolve_backoff(warnings, strategy, release),
    }))
}

fn resolve_unscheduled_timeout(
    warnings: &mut Warnings,
    fields: &WaitForPodsReady,
    timeout: Duration,
    release: Release,
    gates: &FeatureGates,
) -> Result<Duration, Diagnostic> {
    const GATE: Gate = Gate::WaitForPodsReadyUnscheduledTimeout;
    let Some(At { place, value: DurationField(span) }) = &fields.unscheduled_timeout else {
        return Ok(Duration::NEVER);
    };
    if release < Release::V0_20 {
        let first = Release::V0_20;
        let error = place.error(format!("`unscheduledTimeout` came with Kueue {first}, and the release is {release}"));
        let error = error.help(format!("add --set release={first}, or write `release: \"{first}\"` in the scenario"));
        if warnings.is_users_own(place) {
            return Err(error);
        }
        warnings.add(error.clone().with_message(format!("{}, so it is ignored", error.message)).into_warning());
        return Ok(Duration::NEVER);
    }
    if !gates.is_on(GATE) {
        let fix = format!("add `{}: true` to `featureGates`", GATE.word());
        return Err(rejected(place, "`unscheduledTimeout` is set while its feature gate is off").help(fix));
    }
    match *span {
        Duration::ZERO | Duration::NEVER => Ok(Duration::NEVER),
        span if span <= timeout => Ok(span),
        span => {
            Err(rejected(place, format!("`unscheduledTimeout` is {span}, which is above the `timeout` of {timeout}"))
                .help("lower it, or raise `timeout`"))
        }
    }
}

/// The value of a setting that came with the release `first`. If `release` is older, warns and returns `None`.
fn since<T: Copy>(
    warnings: &mut Warnings,
    first: Release,
    release: Release,
    key: &str,
    setting: &Option<At<T>>,
) -> Option<T> {
    let setting = setting.as_ref()?;
    if release < first {
        warnings
            .add(setting.place.warning(format!("`{key}` came with Kueue {first}, so under {release} it is ignored")));
        return None;
    }
    Some(setting.value)
}

fn resolve_backoff_limit(warnings: &mut Warnings, strategy: &RequeuingStrategy, release: Release) -> Option<u32> {
    let limit = since(warnings, REQUEUING_STRATEGY, release, "backoffLimitCount", &strategy.backoff_limit_count)?;
    if release < DOUBLING_BACKOFF && strategy.timestamp.is_none() {
        let message =
            format!("Kueue {release} drops `backoffLimitCount` unless `timestamp` is set, so there is no limit");
        warnings.add(strategy.backoff_limit_count.as_ref()?.place.warning(message).help("set `timestamp` too"));
        return None;
    }
    Some(limit)
}

fn resolve_backoff(warnings: &mut Warnings, strategy: &RequeuingStrategy, release: Release) -> Backoff {
    let base = since(warnings, BACKOFF_SETTINGS, release, "backoffBaseSeconds", &strategy.backoff_base_seconds);
    let max = since(warnings, BACKOFF_SETTINGS, release, "backoffMaxSeconds", &strategy.backoff_max_seconds);
    let uncapped = |base, factor| Backoff { base, factor, max: Duration::NEVER };
    if release < REQUEUING_STRATEGY {
        uncapped(Duration::ZERO, 1.0)
    } else if release < DOUBLING_BACKOFF {
        uncapped(Duration::SECOND, 1.412_847_38)
    } else if release < BACKOFF_SETTINGS {
        uncapped(Duration::SECOND.times(10), 2.0)
    } else {
        let max = match max.map_or(Duration::HOUR, |max| max.0) {
            Duration::ZERO if release >= V1BETA2 => Duration::NEVER,
            max => max,
        };
        Backoff { base: base.map_or(Duration::MINUTE, |base| base.0), factor: 2.0, max }
    }
}
