//! Parses and applies overrides: the changes that `--set`, `--vary` and `variants` make to a scenario's document.

mod capacity;
mod edit;
mod effect;
mod key;
mod pools;
mod quotas;
mod size;
mod switch;
#[cfg(test)]
mod tests;

use std::fmt;
use std::str::FromStr;

pub use edit::{edit_jobs, set_latency};
pub use effect::is_class_used;
pub use key::{EACH, short_keys};
pub use pools::{NodeGroup, groups as node_groups};
pub use size::set_sizes;
pub use switch::{FAIR_SHARINGS, PODS_READY, SWITCHES, open_unscheduled_gate, switch};

use crate::input::scenario::resolve::DISPATCHER_PREFIX;
use crate::input::scenario::resolve::file::{is_of_manager, only_of_manager};
use crate::input::syntax::document;
use crate::input::syntax::document::Node;
use crate::input::syntax::values::Word;
use crate::input::{Diagnostic, Place, quoted};
use crate::model::{AsStr, Dispatcher};
use capacity::CAPACITY;
use key::OverrideKey;
use size::SIZE;

const DISPATCHER: [&str; 3] = ["kueue", "multiKueue", "dispatcherName"];

/// One `KEY=VALUE`. The value is YAML, and `none` unsets.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Override {
    pub key: String,
    pub value: String,
}

impl Override {
    /// Sets a key of that worker or, for `None`, of the scenario's own cluster.
    pub fn on(worker: Option<&str>, key: &str, value: String) -> Override {
        Override { key: Override::key_on(worker, key), value }
    }

    pub fn key_on(worker: Option<&str>, key: &str) -> String {
        worker.map_or_else(|| key.to_owned(), |worker| format!("workers[{worker}].{key}"))
    }

    /// The key without any `workers[NAME].` before it.
    pub fn key_on_cluster(&self) -> &str {
        key::split_worker(&self.key).1
    }

    /// Whether the key is one of this worker or, for `None`, of the scenario's own cluster.
    pub fn is_for(&self, worker: Option<&str>) -> bool {
        key::means_cluster(key::split_worker(&self.key).0, worker)
    }

    /// The worker that the key names, and the key's whole path from the top of a scenario. The path is empty for a key
    /// of an object.
    pub fn path(&self) -> (Option<String>, Vec<String>) {
        let Ok(key) = self.key.parse::<OverrideKey>() else { return Default::default() };
        (key.worker, if key.object.is_some() { Vec::new() } else { key.steps })
    }

    pub fn is_of_pods_ready(&self) -> bool {
        self.key.parse::<OverrideKey>().is_ok_and(|key| matches!(key.in_scenario()[..], ["kueue", PODS_READY, ..]))
    }

    /// Whether the override sets `size`, `capacity` or a pool's own number of nodes.
    pub fn is_of_nodes(&self) -> bool {
        self.key.parse::<OverrideKey>().is_ok_and(|key| {
            matches!(
                key.in_scenario()[..],
                [SIZE | CAPACITY, ..] | ["nodes", _, "count"] | ["nodes", _, "autoscale", "max"]
            )
        })
    }

    /// Whether the override sets `size` or `capacity`, which scale the quotas and counts that other overrides set.
    pub fn scales_quotas(&self) -> bool {
        self.key.parse::<OverrideKey>().is_ok_and(|key| matches!(key.in_scenario()[..], [SIZE | CAPACITY, ..]))
    }

    pub fn is_a_size(&self) -> bool {
        self.key.parse::<OverrideKey>().is_ok_and(|key| matches!(key.in_scenario()[..], [SIZE, ..]))
    }

    /// The indexes of the groups whose `size` the override sets. `groups` are in the order of their clusters.
    pub fn sized(&self, groups: &[NodeGroup]) -> Vec<usize> {
        let Ok(key) = self.key.parse() else { return Vec::new() };
        let (mut first, mut found) = (0, Vec::new());
        for own in groups.chunk_by(|a, b| a.worker == b.worker) {
            if self.is_for(own[0].worker.as_deref()) {
                found.extend(size::sized(&key, own).map(|index| first + index));
            }
            first += own.len();
        }
        found
    }
}

impl FromStr for Override {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Override, Diagnostic> {
        let is_outside_brackets = |&at: &usize| text[..at].rfind('[') <= text[..at].rfind(']');
        let at = text.match_indices('=').map(|(at, _)| at).find(is_outside_brackets).ok_or_else(|| {
            Diagnostic::error(format!("{} has no value", quoted(text))).help("write KEY=VALUE, such as timeout=5m")
        })?;
        Ok(Override { key: text[..at].trim().to_owned(), value: text[at + 1..].trim().to_owned() })
    }
}

impl fmt::Display for Override {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.key, self.value)
    }
}

/// The changes to one cluster, as changes to a scenario of its own. `capacity` with no flavor scales every cluster.
pub fn on_cluster(changes: &[Change], worker: Option<&str>) -> Vec<Change> {
    let is_for_all = |change: &Change| change.worker().is_none() && change.key.in_scenario() == [CAPACITY];
    let mut own: Vec<_> =
        changes.iter().filter(|change| change.is_for(worker) || is_for_all(change)).cloned().collect();
    own.iter_mut().for_each(|change| change.key.worker = None);
    own
}

/// An override, parsed.
#[derive(Clone)]
pub struct Change {
    /// The key as it was written.
    name: String,
    key: OverrideKey,
    value: Node,
    /// Whether this change alone sets a variant apart. If so, having no effect is an error: it would look like a tie.
    pub must_matter: bool,
}

/// The step of assembly at which a change is applied. Each stage sees the results of the earlier stages.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    /// Before files are read, since the change may say which files to read.
    Files,
    Settings,
    /// A Configuration section's `on` or `off`. It follows `Settings`, so it wins over fields set in the section.
    Switch,
    Workloads,
    /// After queues are assumed, so that the change reaches the assumed queues too.
    Objects,
    /// After `Objects`, so that `capacity` scales the quotas and counts that other changes set.
    Capacity,
    /// Last, so that the pool has exactly the number of nodes that `size` gives.
    Size,
}

impl Change {
    /// Parses an override. `place` is where a scenario file has the override; `None` if a flag gave it.
    pub fn new(given: &Override, place: Option<&Place>) -> Result<Change, Diagnostic> {
        let place = place.cloned().unwrap_or_else(|| Place::named(quoted(&given.to_string()).trim_matches('`')));
        if given.value.is_empty() {
            return Err(place.error("the value is missing").help("give one, or `none` to unset the key"));
        }
        let key: OverrideKey = given.key.parse().map_err(|error: Diagnostic| error.at(&place))?;
        let is_of_manager = match key.in_scenario()[..] {
            ["kueue", "multiKueue", ..] => true,
            [root, ..] => is_of_manager(root),
            [] => false,
        };
        if key.worker.is_some() && is_of_manager {
            let own = given.key_on_cluster();
            return Err(place.error(only_of_manager(own)).help(format!("write the key as {}", quoted(own))));
        }
        let mut value = document::parse_value(&given.value, &place)?;
        if key.in_scenario() == DISPATCHER && !value.is_none() && !given.value.contains('/') {
            let Word::<Dispatcher>(dispatcher) = value.read()?;
            value = Node::string(&format!("{DISPATCHER_PREFIX}{}", dispatcher.word()), &place);
        }
        Ok(Change { name: given.key.clone(), key, value, must_matter: false })
    }

    /// The worker that the key names, which may be `*`.
    pub fn worker(&self) -> Option<&str> {
        self.key.worker.as_deref()
    }

    /// Whether the key is one of this worker or, for `None`, of the scenario's own cluster.
    pub fn is_for(&self, worker: Option<&str>) -> bool {
        key::means_cluster(self.worker(), worker)
    }

    pub fn is_of_trace(&self) -> bool {
        self.is_for(None) && self.root() == Some("trace")
    }

    pub fn stage(&self) -> Stage {
        match self.key.in_scenario()[..] {
            [] => Stage::Objects,
            ["events", _, "apply", _, ..] => Stage::Settings,
            ["manifests" | "trace" | "events" | "workers", ..] | ["kueue" | "nodes"] => Stage::Files,
            ["kueue", section]
                if SWITCHES.contains(&section) && self.value.text().is_some() && !self.value.is_none() =>
            {
                Stage::Switch
            }
            [CAPACITY, ..] => Stage::Capacity,
            [SIZE, ..] => Stage::Size,
            ["workloads", _, ..] => Stage::Workloads,
            _ => Stage::Settings,
        }
    }

    /// The top-level scenario key that the change's path starts with; `None` for a change to an object.
    pub fn root(&self) -> Option<&str> {
        self.key.in_scenario().first().copied()
    }

    /// Whether the change replaces the whole value of this top-level key.
    pub fn replaces(&self, key: &str) -> bool {
        self.key.in_scenario() == [key]
    }

    /// Whether the change sets a field of `waitForPodsReady`, and so turns the feature on.
    pub fn needs_pods_ready(&self) -> bool {
        match self.key.in_scenario()[..] {
            ["kueue", PODS_READY] => self.value.is_map() && self.value.get("enable").is_none(),
            ["kueue", PODS_READY, field, ..] => field != "enable",
            _ => false,
        }
    }

    pub fn place(&self) -> &Place {
        &self.value.place
    }
}
