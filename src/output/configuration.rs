//! Pods-ready settings as the Configuration that Kueue reads.

use super::ResultFile;
use crate::model::{PodsReady, Release, Settings, Span, Worded};

pub const FILE: ResultFile = ResultFile { name: "kueue-config.yaml", mark: "# Picked by kueue-sim tune." };

/// In the API version of the scenario's release, with only the fields that the release has.
pub fn snippet(settings: &Settings) -> String {
    let since = |minor| settings.release >= Release::new(minor, 0);
    let version = if since(15) { "v1beta2" } else { "v1beta1" };
    let mut lines = vec![format!("apiVersion: config.kueue.x-k8s.io/{version}"), "kind: Configuration".into()];
    match settings.pods_ready {
        Some(pods_ready) => lines.extend(pods_ready_lines(&pods_ready, since)),
        None if since(19) => lines.push("featureGates:\n  DisableWaitForPodsReady: true".into()),
        None => lines.push("# Leave waitForPodsReady out.".into()),
    }
    lines.join("\n") + "\n"
}

fn pods_ready_lines(settings: &PodsReady, since: impl Fn(u32) -> bool) -> impl Iterator<Item = String> {
    let PodsReady { timeout, recovery_timeout, block_admission, timestamp, backoff_limit, backoff } = *settings;
    let usual_recovery = if since(16) { timeout } else { Span::NEVER };
    // For both, Kueue spells "no limit" as zero.
    let [recovery, cap] =
        [recovery_timeout, backoff.max].map(|span| if span == Span::NEVER { Span::ZERO } else { span });
    [
        Some("waitForPodsReady:".into()),
        (!since(15)).then(|| "  enable: true".into()),
        Some(format!("  timeout: {}", go_duration(timeout))),
        (recovery_timeout != usual_recovery).then(|| format!("  recoveryTimeout: {}", go_duration(recovery))),
        Some(format!("  blockAdmission: {block_admission}")),
        since(6).then(|| format!("  requeuingStrategy:\n    timestamp: {}", timestamp.word())),
        backoff_limit.map(|limit| format!("    backoffLimitCount: {limit}")),
        since(7).then(|| format!("    backoffBaseSeconds: {}", backoff.base.seconds())),
        since(7).then(|| format!("    backoffMaxSeconds: {}", cap.seconds())),
    ]
    .into_iter()
    .flatten()
}

/// Go has no days.
fn go_duration(span: Span) -> String {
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
