//! Reads the annotation that gives a job its own pods-ready timeouts (`pkg/util/waitforpodsready`).

use serde::Deserialize;

use super::workload::WorkloadFields;
use crate::input::syntax::duration::DurationField;
use crate::model::Duration;

pub const WAIT_FOR_PODS_READY: &str = "kueue.x-k8s.io/wait-for-pods-ready";

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct JobTimeouts {
    timeout_seconds: std::num::NonZeroU32,
    recovery_timeout_seconds: Option<std::num::NonZeroU32>,
}

impl JobTimeouts {
    /// `None` if Kueue would not take the annotation.
    pub fn parse(annotation: &str) -> Option<JobTimeouts> {
        serde_json::from_str(annotation).ok()
    }

    pub fn add_to(self, fields: &mut WorkloadFields) {
        let span = |seconds: std::num::NonZeroU32| DurationField(Duration::SECOND.times(seconds.get().into()));
        fields.pods_ready_timeout = Some(span(self.timeout_seconds));
        fields.recovery_timeout = self.recovery_timeout_seconds.map(span);
    }
}
