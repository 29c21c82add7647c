//! Reconstructs a Workload at an instant between two of its versions.

use crate::input::trace::dump::{Condition, Version};
use crate::model::Time;

/// The version `before`, with the conditions of `after` that had changed by `now`. `None` if `before` needs no change.
pub fn between(before: Option<&Version>, after: &Version, now: Time) -> Option<Version> {
    let mut version = before.cloned().unwrap_or_default();
    // A gate can be removed from a Workload, but never added.
    version.has_admission_gate |= after.has_admission_gate;
    let has_changed = |condition: &&Condition| {
        let known = version.status.condition(&condition.r#type).and_then(Condition::time);
        condition.time().is_some_and(|time| time <= now && known.is_none_or(|known| known < time))
    };
    let changed: Vec<_> = after.status.conditions.iter().filter(has_changed).cloned().collect();
    if changed.is_empty() && before.is_some() {
        return None;
    }
    let status = &mut version.status;
    status.conditions.retain(|known| changed.iter().all(|each| each.r#type != known.r#type));
    if changed.iter().any(|each| each.r#type == "QuotaReserved") {
        status.admission = after.status.admission.clone();
        status.admission_checks = after.status.admission_checks.clone();
        status.cluster_name = after.status.cluster_name.clone();
        let later = status.admission_checks.iter_mut();
        for check in later.filter(|check| check.last_transition_time.is_some_and(|stamp| stamp.0 > now)) {
            check.state = "Pending".into();
        }
    }
    // The counts change only with an eviction.
    if after.status.condition("Evicted").and_then(Condition::time).is_none_or(|time| time <= now) {
        status.requeue_state = after.status.requeue_state.clone();
        status.scheduling_stats = after.status.scheduling_stats.clone();
        status.accumulated_past_execution_time_seconds = after.status.accumulated_past_execution_time_seconds;
    }
    status.conditions.extend(changed);
    Some(version)
}

/// Whether an eviction after `now` has overwritten the conditions that showed the Workload's state at `now`.
pub fn is_overwritten(before: Option<&Version>, after: &Version, now: Time) -> bool {
    let was_admitted = before.is_some_and(|before| before.status.since("Admitted").is_some());
    let count = |version: &Version| version.status.evictions_after_admission();
    !was_admitted
        && count(after) != before.map(count).unwrap_or_default()
        && after.status.condition("Evicted").and_then(Condition::time).is_some_and(|time| time > now)
}
