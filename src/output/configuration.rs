//! Writes a scenario's Configuration in the form that Kueue reads.

use serde_json::{Map, Value, json};

use crate::input::syntax::limits;
use crate::model::{AsStr, Duration, PodsReady, Release, Settings};

const V1BETA1: &str = "config.kueue.x-k8s.io/v1beta1";
const V1BETA2: &str = "config.kueue.x-k8s.io/v1beta2";

/// `fields` is the scenario's `kueue` section, and `settings` is what that resolved to. If `fields` has no API version,
/// the release's is used.
pub fn for_kueue(fields: &Value, settings: &Settings) -> Value {
    let since = |minor| settings.release >= Release::new(minor, 0);
    let version = fields["apiVersion"].as_str().unwrap_or(if since(15) { V1BETA2 } else { V1BETA1 });
    let mut all = Map::from_iter([("apiVersion".into(), version.into()), ("kind".into(), "Configuration".into())]);
    all.extend(fields.as_object().cloned().unwrap_or_default());
    let enable = |section: &mut Value| {
        if version == V1BETA1 {
            section["enable"] = true.into();
        }
    };
    match (settings.pods_ready, all.get_mut("waitForPodsReady")) {
        (Some(rules), Some(section)) => {
            enable(section);
            spell_pods_ready(section, &rules, since);
        }
        // Releases before 0.19 have no DisableWaitForPodsReady gate, so the section is left out instead.
        (None, _) if !since(19) => {
            all.shift_remove("waitForPodsReady");
            let gates = all.get_mut("featureGates").and_then(Value::as_object_mut);
            gates.map(|gates| gates.shift_remove("DisableWaitForPodsReady"));
        }
        _ => {}
    }
    if let (Some(strategies), Some(section)) = (&settings.fair_sharing, all.get_mut("fairSharing")) {
        enable(section);
        section["preemptionStrategies"] = strategies.iter().map(|strategy| strategy.word()).collect();
    }
    if let (Some(usage), Some(section)) = (&settings.admission_fair_sharing, all.get_mut("admissionFairSharing")) {
        section["usageHalfLifeTime"] = go_duration(usage.half_life).into();
        section["usageSamplingInterval"] = go_duration(usage.sampling_interval).into();
    }
    all.into()
}

fn spell_pods_ready(section: &mut Value, rules: &PodsReady, since: impl Fn(u32) -> bool) {
    // From the minor release `first` on, Kueue spells "no limit" as zero.
    let limit = |span, first| if span == Duration::NEVER && since(first) { Duration::ZERO } else { span };
    let seconds = |span: Duration| json!((span.0 / 1000).min(i32::MAX.into()));
    section["timeout"] = go_duration(rules.timeout).into();
    let fields = [
        ("/recoveryTimeout", go_duration(limit(rules.recovery_timeout, 16)).into()),
        ("/unscheduledTimeout", go_duration(limit(rules.unscheduled_timeout, 0)).into()),
        ("/blockAdmission", rules.block_admission.into()),
        ("/requeuingStrategy/timestamp", rules.timestamp.word().into()),
        ("/requeuingStrategy/backoffBaseSeconds", seconds(rules.backoff.base)),
        ("/requeuingStrategy/backoffMaxSeconds", seconds(limit(rules.backoff.max, 15))),
    ];
    let longest = rules.max_timeout_on_workload.map(|longest| ("/maxTimeoutOnWorkload", go_duration(longest).into()));
    for (path, value) in fields.into_iter().chain(longest) {
        if let Some(written) = section.pointer_mut(path) {
            *written = value;
        }
    }
}

/// Formats a duration for Go, which has no days and no `never`. `never` becomes the longest duration that the simulator
/// reads, which Go can hold too.
fn go_duration(span: Duration) -> String {
    let span = span.min(Duration::DAY.times(limits::DAYS.most as i64));
    match (span.0 / Duration::HOUR.0, Duration(span.0 % Duration::HOUR.0)) {
        (0, rest) => rest.to_string(),
        (hours, Duration::ZERO) => format!("{hours}h"),
        (hours, rest) => format!("{hours}h{rest}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn days_become_hours() {
        let spans = [Duration::MINUTE.times(5), Duration::DAY.times(2), Duration::DAY + Duration::SECOND.times(90)];
        assert_eq!(spans.map(go_duration), ["5m", "48h", "24h1m30s"]);
    }
}
