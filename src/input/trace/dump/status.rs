//! Deserializes a Workload's status, and answers questions about its conditions and evictions.

use std::borrow::Cow;
use std::fmt;

use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::admission::{AdmissionStatus, ReclaimableStatus};
use crate::input::syntax::document::refused;
use crate::input::trace::spelling::iso_date;
use crate::input::{Diagnostic, quoted};
use crate::model::{Duration, Time};

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WorkloadStatus {
    pub conditions: Vec<Condition>,
    pub admission: Option<Box<AdmissionStatus>>,
    pub admission_checks: Vec<CheckStatus>,
    /// The worker that has won a MultiKueue manager's Workload.
    pub cluster_name: Option<Box<str>>,
    pub reclaimable_pods: Vec<ReclaimableStatus>,
    pub requeue_state: RequeueState,
    pub scheduling_stats: SchedulingStats,
    /// v1beta1 has the misspelt key.
    #[serde(alias = "accumulatedPastExexcutionTimeSeconds")]
    pub accumulated_past_execution_time_seconds: u32,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    #[serde(deserialize_with = "word")]
    pub r#type: Cow<'static, str>,
    #[serde(deserialize_with = "word")]
    pub status: Cow<'static, str>,
    #[serde(deserialize_with = "word")]
    pub reason: Cow<'static, str>,
    pub last_transition_time: Option<StatusTime>,
    #[serde(rename = "message")]
    pub preemptor: PreemptorUid,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CheckStatus {
    pub name: String,
    pub state: String,
    pub last_transition_time: Option<StatusTime>,
    pub retry_count: u32,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RequeueState {
    pub requeue_at: Option<StatusTime>,
    pub count: u32,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct SchedulingStats {
    pub evictions: Vec<Evictions>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Evictions {
    pub reason: String,
    pub underlying_cause: String,
    pub count: u32,
}

/// Deserializes a word of a condition. Those that nearly every Workload has take no memory of their own.
fn word<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Cow<'static, str>, D::Error> {
    const USUAL: [&str; 8] =
        ["True", "False", "QuotaReserved", "Admitted", "PodsReady", "Started", "Finished", "Succeeded"];
    let word = String::deserialize(deserializer)?;
    Ok(USUAL.into_iter().find(|usual| *usual == word).map_or(Cow::Owned(word), Cow::Borrowed))
}

#[derive(Clone, Copy)]
pub struct StatusTime(pub Time);

impl<'de> Deserialize<'de> for StatusTime {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<StatusTime, D::Error> {
        let text = String::deserialize(deserializer)?;
        let no_time = || {
            Diagnostic::error(format!("{} is not a timestamp", quoted(&text))).help("write it as 2024-01-31T14:05:00Z")
        };
        iso_date(text.trim()).map(StatusTime).ok_or_else(|| refused(no_time()))
    }
}

impl Condition {
    pub fn holds(&self) -> bool {
        self.status.eq_ignore_ascii_case("true")
    }

    pub fn time(&self) -> Option<Time> {
        self.last_transition_time.map(|stamp| stamp.0)
    }
}

impl WorkloadStatus {
    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.r#type == kind)
    }

    /// The transition time and reason of a condition, if the condition is true.
    pub fn since(&self, kind: &str) -> Option<(Time, &str)> {
        let condition = self.condition(kind).filter(|condition| condition.holds())?;
        Some((condition.time()?, &condition.reason))
    }

    /// The latest transition time of any condition or admission check.
    pub fn latest(&self) -> Option<Time> {
        let checks = self.admission_checks.iter().filter_map(|check| Some(check.last_transition_time?.0));
        self.conditions.iter().filter_map(Condition::time).chain(checks).max()
    }

    /// The reason for the Workload's eviction, spelled as in a timeline.
    pub fn eviction(&self) -> String {
        match (self.condition("Evicted").map_or("", |evicted| &evicted.reason), self.condition("Preempted")) {
            ("Preempted", Some(preempted)) => format!("Preempted/{}", preempted.reason),
            ("InactiveWorkload", _) => "Deactivated".into(),
            (reason, _) => reason.into(),
        }
    }

    pub fn all_evictions(&self) -> u32 {
        let counted = self.scheduling_stats.evictions.iter().fold(0, |sum, each| each.count.saturating_add(sum));
        counted.max(self.requeue_state.count).max(self.condition("Evicted").is_some().into())
    }

    /// How many starts failed, and how many times the Workload was evicted after admission for another reason.
    pub fn evictions_after_admission(&self) -> (u32, u32) {
        let counts = &self.scheduling_stats.evictions;
        if counts.is_empty() {
            // An older Kueue keeps no eviction counts, so only the requeue count is known.
            let requeues = self.requeue_state.count;
            let is_of_timeout = |evicted: &Condition| evicted.reason.contains("RequeuingLimitExceeded");
            let was_evicted = self.condition("Evicted").is_some_and(|evicted| !is_of_timeout(evicted));
            return (requeues, u32::from(requeues == 0 && was_evicted));
        }
        let (failed, others): (Vec<_>, Vec<_>) = counts.iter().partition(|each| {
            each.reason == "PodsReadyTimeout" && each.underlying_cause != "WaitForRecovery"
                || each.underlying_cause == "RequeuingLimitExceeded"
        });
        let sum = |sum, each: &Evictions| each.count.saturating_add(sum);
        // An eviction for an admission check's Retry is taken to come before any start.
        (
            failed.into_iter().fold(0, sum),
            others.into_iter().filter(|each| each.reason != "AdmissionCheck").fold(0, sum),
        )
    }

    /// How long the Workload's earlier admissions lasted, in total.
    pub fn executed(&self) -> Duration {
        Duration::SECOND.times(self.accumulated_past_execution_time_seconds.into())
    }
}

/// The one fact that a condition's message adds: the UID of the Workload that preempted this one.
#[derive(Clone, Default, Deserialize)]
#[serde(from = "Option<Cow<'_, str>>")]
pub struct PreemptorUid(pub Option<Box<str>>);

impl From<Option<Cow<'_, str>>> for PreemptorUid {
    fn from(message: Option<Cow<'_, str>>) -> PreemptorUid {
        let rest = message.as_deref().and_then(|message| message.split_once("(UID: "));
        PreemptorUid(rest.and_then(|(_, rest)| rest.split([',', ')']).next()).map(Into::into))
    }
}

/// Deserializes a status, or gives an empty one for null or a string: the error that ends a watch has a string there.
pub fn or_nothing<'de, D: Deserializer<'de>>(deserializer: D) -> Result<WorkloadStatus, D::Error> {
    struct MapOrWord;

    impl<'de> Visitor<'de> for MapOrWord {
        type Value = WorkloadStatus;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a map of keys and values")
        }

        fn visit_str<E>(self, _: &str) -> Result<WorkloadStatus, E> {
            Ok(WorkloadStatus::default())
        }

        fn visit_unit<E>(self) -> Result<WorkloadStatus, E> {
            Ok(WorkloadStatus::default())
        }

        fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<WorkloadStatus, A::Error> {
            WorkloadStatus::deserialize(MapAccessDeserializer::new(map))
        }
    }

    deserializer.deserialize_any(MapOrWord)
}
