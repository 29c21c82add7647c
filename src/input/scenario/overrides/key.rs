//! Parses the KEY of `--set KEY=VALUE`.

use std::str::FromStr;

use super::capacity::CAPACITY;
use super::size::SIZE;
use super::switch::{PODS_READY, SWITCHES};
use crate::input::fields::identity::Kind;
use crate::input::syntax::values::words;
use crate::input::syntax::{limits, suggest};
use crate::input::{Diagnostic, quoted};
use crate::model::AsStr;

/// The short key for `spec.retryStrategy` of every ProvisioningRequestConfig.
const RETRY_STRATEGY: &str = "retryStrategy";
const PODS_READY_FIELDS: [&str; 6] =
    ["timeout", "recoveryTimeout", "unscheduledTimeout", "maxTimeoutOnWorkload", "blockAdmission", "requeuingStrategy"];
const REQUEUING_FIELDS: [&str; 4] = ["timestamp", "backoffLimitCount", "backoffBaseSeconds", "backoffMaxSeconds"];
const CLIENT_FIELDS: [&str; 2] = ["qps", "burst"];
const MULTIKUEUE_FIELDS: [&str; 4] = ["dispatcher", "stepSize", "workerLostTimeout", "gcInterval"];

/// Maps whose keys are the user's own names, which may hold dots. All the text after such a map's name is one key.
pub const NAMED_KEYS: [&str; 12] = [
    "groupKindConcurrency",
    "requests",
    "allocatable",
    "labels",
    "nodeSelector",
    "nodeLabels",
    "matchLabels",
    "resourceWeights",
    "podSize",
    "domains",
    "slowdown",
    "topologyRequests",
];

/// The fields that can start a path into an object. They mark the end of an object's name that holds dots.
const OBJECT_FIELDS: [&str; 6] = ["spec", "quota", "metadata", "value", "globalDefault", "preemptionPolicy"];

#[derive(Clone, Debug, PartialEq)]
pub struct OverrideKey {
    /// The name of the worker whose key this is, or `*`. `None` for a key of the scenario's own cluster.
    pub worker: Option<String>,
    /// The object's kind, and its `name` or `namespace/name`; `None` for a path from the top of the scenario.
    pub object: Option<(Kind, String)>,
    /// Keys of maps, and names or indexes in lists. Never empty.
    pub steps: Vec<String>,
}

/// Stands for each object of a kind, or each item of a list.
pub const EACH: &str = "*";

/// The words that a key may start with, besides the scenario's own.
pub fn short_keys() -> impl Iterator<Item = &'static str> {
    SWITCHES
        .into_iter()
        .chain(PODS_READY_FIELDS)
        .chain(REQUEUING_FIELDS)
        .chain(CLIENT_FIELDS)
        .chain(MULTIKUEUE_FIELDS)
        .chain([CAPACITY, SIZE, RETRY_STRATEGY])
}

impl OverrideKey {
    pub fn words(&self) -> Vec<&str> {
        self.steps.iter().map(String::as_str).collect()
    }

    /// The key's steps if it is a path from the top of the scenario; empty if it is a path into an object.
    pub fn in_scenario(&self) -> Vec<&str> {
        if self.object.is_some() { Vec::new() } else { self.words() }
    }
}

impl FromStr for OverrideKey {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<OverrideKey, Diagnostic> {
        let malformed = || {
            Diagnostic::error(format!("{} is not a key", quoted(text))).help(
                "write it like timeout, defaults.startup, nodes[gpu].count or ClusterQueue/main.spec.queueingStrategy",
            )
        };
        if let (Some(name), rest) = split_worker(text) {
            return Ok(OverrideKey { worker: Some(name.to_owned()), ..rest.parse()? });
        }
        let Some((kind, rest)) = text.split_once('/').filter(|(kind, _)| !kind.contains(['.', '['])) else {
            let steps = steps(text).ok_or_else(malformed)?;
            if steps[0] == RETRY_STRATEGY {
                return format!("{}/{EACH}.spec.{text}", Kind::ProvisioningRequestConfig.word()).parse();
            }
            return Ok(OverrideKey { worker: None, object: None, steps: in_full(steps) });
        };
        let kind = Kind::from_word(kind).ok_or_else(|| suggest::unknown("kind", kind, words::<Kind>()))?;
        let starts_path =
            |&dot: &usize| OBJECT_FIELDS.contains(&rest[dot + 1..].split(['.', '[']).next().unwrap_or_default());
        let dots = || rest.match_indices('.').map(|(dot, _)| dot);
        let dot = dots().find(starts_path).or(dots().next()).ok_or_else(malformed)?;
        Ok(OverrideKey {
            worker: None,
            object: Some((kind, rest[..dot].to_owned())),
            steps: steps(&rest[dot + 1..]).ok_or_else(malformed)?,
        })
    }
}

/// The worker that a key names, if any, and the key within that cluster.
pub fn split_worker(key: &str) -> (Option<&str>, &str) {
    let parts = key.strip_prefix("workers[").and_then(|rest| rest.split_once("]."));
    let is_of_cluster = |(_, rest): &(&str, &str)| !["name", "scenario"].contains(rest) && !rest.starts_with("workers");
    parts.filter(is_of_cluster).map_or((None, key), |(name, rest)| (Some(name), rest))
}

/// Whether a key that names the worker `named`, which may be `*`, is one of `worker`. `None` is the manager.
pub fn means_cluster(named: Option<&str>, worker: Option<&str>) -> bool {
    named == worker || worker.is_some() && named == Some(EACH)
}

fn steps(text: &str) -> Option<Vec<String>> {
    let mut steps: Vec<String> = Vec::new();
    let mut rest = text;
    while !rest.is_empty() {
        let (step, tail) = if let Some(inside) = rest.strip_prefix('[') {
            inside.split_once(']').filter(|_| !steps.is_empty())?
        } else {
            let word = if steps.is_empty() { rest } else { rest.strip_prefix('.')? };
            let takes_all = steps.last().is_some_and(|last| NAMED_KEYS.contains(&last.as_str()));
            // A trace's `columns` may name a resource, whose domain has dots.
            let is_column = steps.last().is_some_and(|last| last == "columns") && !word.contains(".map");
            let from = word.find('/').filter(|_| is_column).unwrap_or(0);
            word.split_at(word[from..].find(['.', '[']).filter(|_| !takes_all).map_or(word.len(), |end| from + end))
        };
        limits::NESTING.check(steps.len() + 1).ok()?;
        steps.push(Some(step).filter(|step| !step.is_empty())?.to_owned());
        rest = tail;
    }
    Some(steps).filter(|steps| !steps.is_empty())
}

/// Expands a short key to its whole path, such as `timeout` to `kueue.waitForPodsReady.timeout`.
fn in_full(mut steps: Vec<String>) -> Vec<String> {
    if ![CAPACITY, SIZE].contains(&steps[0].as_str()) && short_keys().any(|short| short == steps[0]) {
        let before: &[&str] = match steps[0].as_str() {
            word if SWITCHES.contains(&word) => &["kueue"],
            word if CLIENT_FIELDS.contains(&word) => &["kueue", "clientConnection"],
            "stepSize" => &["kueue", "multiKueue", "incrementalDispatcherConfig"],
            word if MULTIKUEUE_FIELDS.contains(&word) => &["kueue", "multiKueue"],
            _ => &["kueue", PODS_READY],
        };
        if steps[0] == "dispatcher" {
            steps[0].push_str("Name");
        }
        steps.splice(..0, before.iter().map(|step| step.to_string()));
    }
    if matches!(&steps[..], [kueue, section, field] if kueue == "kueue" && section == PODS_READY && REQUEUING_FIELDS.contains(&field.as_str()))
    {
        steps.insert(2, "requeuingStrategy".to_owned());
    }
    steps
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn key(text: &str) -> OverrideKey {
        text.parse().unwrap()
    }

    #[test]
    fn a_last_word_stands_for_its_pods_ready_field() {
        assert_eq!(key("timestamp"), key("kueue.waitForPodsReady.requeuingStrategy.timestamp"));
        assert_eq!(key("waitForPodsReady.timeout"), key("timeout"));
    }

    #[test]
    fn names_may_hold_dots_and_slashes() {
        let quota = key("ClusterQueue/team.a.quota[spot][nvidia.com/gpu]");
        assert_eq!(quota.object, Some((Kind::ClusterQueue, "team.a".into())));
        assert_eq!(quota.steps, ["quota", "spot", "nvidia.com/gpu"]);
        assert_eq!(key("defaults.requests.nvidia.com/gpu"), key("defaults.requests[nvidia.com/gpu]"));
    }

    #[test]
    fn what_is_no_key_is_refused() {
        for text in [
            "",
            ".",
            "a.",
            "a..b",
            "a[",
            "a[]",
            "[0]",
            "a[0]b",
            "ClusterQueue/main",
            "Queue/a.spec",
            &"a.".repeat(100_000),
        ] {
            assert!(text.parse::<OverrideKey>().is_err(), "{text}");
        }
    }

    proptest! {
        #[test]
        fn any_text_is_refused_or_has_steps(text in "(Cohort/|spec|requests|timeout|[.\\[\\]/aé0]){0,10}") {
            if let Ok(key) = text.parse::<OverrideKey>() {
                prop_assert!(!key.steps.is_empty() && key.steps.iter().all(|step| !step.is_empty()));
            }
        }

        #[test]
        fn any_name_can_be_put_in_brackets(name in "[^\\]]{1,12}") {
            prop_assert_eq!(key(&format!("nodes[{name}].count")).steps, ["nodes", &name, "count"]);
        }
    }
}
