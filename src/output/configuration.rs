//! Settings as the Configuration that Kueue reads.

use crate::input::limits;
use crate::model::{PodsReady, Release, Scenario, Settings, Span, Worded};

/// Kueue's own backoff: the base and the maximum.
const USUAL: [Span; 2] = [Span::MINUTE, Span::HOUR];

/// The sections that differ from `before`, if any do: in the API version of the scenario's release, and with only
/// the fields that the release has.
pub fn snippet(scenario: &Scenario, before: &Settings) -> Option<String> {
    let settings = &scenario.settings;
    let since = |minor| settings.release >= Release::new(minor, 0);
    let mut lines = Vec::new();
    match settings.pods_ready {
        same if same == before.pods_ready => {}
        Some(pods_ready) => lines.extend(pods_ready_lines(&pods_ready, since)),
        None if since(19) => lines.push("featureGates:\n  DisableWaitForPodsReady: true".into()),
        None => lines.push("# Leave waitForPodsReady out.".into()),
    }
    match &settings.fair_sharing {
        same if *same == before.fair_sharing => {}
        Some(strategies) => {
            let strategies: Vec<_> = strategies.iter().map(|strategy| strategy.word()).collect();
            let enable = if since(15) { "" } else { "\n  enable: true" };
            lines.push(format!("fairSharing:{enable}\n  preemptionStrategies: [{}]", strategies.join(", ")));
        }
        None => lines.push("# Leave fairSharing out.".into()),
    }
    match &settings.admission_fair_sharing {
        same if *same == before.admission_fair_sharing => {}
        Some(usage) => {
            let [half_life, interval] = [usage.half_life, usage.sampling_interval].map(go_duration);
            lines.push(format!(
                "admissionFairSharing:\n  usageHalfLifeTime: {half_life}\n  usageSamplingInterval: {interval}"
            ));
            let weights =
                usage.weights.iter().map(|&(id, weight)| (scenario.names.resources[id].clone(), weight.into()));
            let weights = serde_json::Value::Object(weights.collect());
            lines.extend((!usage.weights.is_empty()).then(|| format!("  resourceWeights: {weights}")));
        }
        None => lines.push("# Leave admissionFairSharing out.".into()),
    }
    let version = if since(15) { "v1beta2" } else { "v1beta1" };
    let head = format!("apiVersion: config.kueue.x-k8s.io/{version}\nkind: Configuration");
    (!lines.is_empty()).then(|| format!("{head}\n{}\n", lines.join("\n")))
}

/// The base and the maximum to write. One that can have no effect is left out, where Kueue's own would have none.
fn backoff_fields(PodsReady { backoff, backoff_limit, .. }: &PodsReady) -> [Option<Span>; 2] {
    let longest =
        backoff_limit.map_or(f64::INFINITY, |limit| backoff.base.seconds() * libm::exp2(f64::from(limit) - 1.0));
    let base = Some(backoff.base.min(backoff.max)).filter(|_| backoff.base.min(USUAL[0]) < backoff.max);
    let max = Some(backoff.max).filter(|max| longest > max.min(&USUAL[1]).seconds());
    [base, max].map(|field| field.filter(|_| *backoff_limit != Some(0)))
}

fn pods_ready_lines(settings: &PodsReady, since: impl Fn(u32) -> bool) -> impl Iterator<Item = String> {
    let PodsReady { timeout, recovery_timeout, block_admission, timestamp, backoff_limit, .. } = *settings;
    let usual_recovery = if since(16) { timeout } else { Span::NEVER };
    // For both, Kueue spells "no limit" as zero.
    let spelt = |span| if span == Span::NEVER { Span::ZERO } else { span };
    let (recovery, [base, cap]) =
        (spelt(recovery_timeout), backoff_fields(settings).map(|field| field.filter(|_| since(7))));
    [
        Some("waitForPodsReady:".into()),
        (!since(15)).then(|| "  enable: true".into()),
        Some(format!("  timeout: {}", go_duration(timeout))),
        (recovery_timeout != usual_recovery).then(|| format!("  recoveryTimeout: {}", go_duration(recovery))),
        Some(format!("  blockAdmission: {block_admission}")),
        since(6).then(|| format!("  requeuingStrategy:\n    timestamp: {}", timestamp.word())),
        backoff_limit.map(|limit| format!("    backoffLimitCount: {limit}")),
        base.map(|base| format!("    backoffBaseSeconds: {}", base.seconds())),
        cap.map(|cap| format!("    backoffMaxSeconds: {}", spelt(cap).seconds())),
    ]
    .into_iter()
    .flatten()
}

/// Go has no days, and no `never`: that becomes the longest duration that reads back here, which Go can hold too.
fn go_duration(span: Span) -> String {
    let span = span.min(Span::DAY.times(limits::DAYS.most as i64));
    match (span.0 / Span::HOUR.0, Span(span.0 % Span::HOUR.0)) {
        (0, rest) => rest.to_string(),
        (hours, Span::ZERO) => format!("{hours}h"),
        (hours, rest) => format!("{hours}h{rest}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn days_become_hours() {
        let spans = [Span::MINUTE.times(5), Span::DAY.times(2), Span::DAY + Span::SECOND.times(90)];
        assert_eq!(spans.map(go_duration), ["5m", "48h", "24h1m30s"]);
    }
}
