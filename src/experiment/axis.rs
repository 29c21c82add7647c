//! Parses `--vary KEY=A,B`: a key and the values to try for it.

use std::fmt;
use std::str::FromStr;

use indexmap::IndexSet;

use super::range;
use crate::input::syntax::limits;
use crate::input::{Diagnostic, Override, quoted};
use crate::model::{AsStr, Duration, Object, Scenario};

#[derive(Clone, Debug, PartialEq)]
pub struct Axis {
    pub key: String,
    /// The distinct values, as YAML text. Never empty.
    pub values: Vec<String>,
}

impl Axis {
    pub fn new(key: &str, values: &[impl AsRef<str>]) -> Axis {
        let distinct: IndexSet<&str> = values.iter().map(AsRef::as_ref).collect();
        Axis { key: key.to_owned(), values: distinct.into_iter().map(str::to_owned).collect() }
    }

    pub fn set(&self, value: usize) -> Override {
        Override { key: self.key.clone(), value: self.values[value].clone() }
    }

    pub fn is_of_pods_ready(&self) -> bool {
        self.set(0).is_of_pods_ready()
    }

    /// The value that the key has in the scenario, if it is the release, the dispatcher, a switch, a capacity or a
    /// `waitForPodsReady` field. `None` for a key of several workers whose values differ.
    pub fn value_in(&self, scenario: &Scenario) -> Option<String> {
        let set = self.set(0);
        let own = Axis { key: set.key_on_cluster().to_owned(), values: Vec::new() };
        let clusters = scenario.named_clusters().filter(|&(worker, _)| set.is_for(worker));
        let mut values = clusters.map(|(_, cluster)| own.value_on_cluster(cluster));
        values.next()?.filter(|first| values.all(|value| value.as_ref() == Some(first)))
    }

    fn value_on_cluster(&self, scenario: &Scenario) -> Option<String> {
        let settings = &scenario.settings;
        let is_usage_based = |object: &Object| matches!(object, Object::ClusterQueue(_, spec) if spec.usage_based);
        let switch = |is_on| Some(if is_on { "on" } else { "off" }.into());
        match self.key.split('[').next() {
            Some("release") => return Some(settings.release.to_string()),
            Some("dispatcher") => return Some(settings.multikueue.dispatcher.word().into()),
            Some("stepSize") => return Some(settings.multikueue.step_size.to_string()),
            Some("workerLostTimeout") => return Some(settings.multikueue.worker_lost_timeout.to_string()),
            Some("capacity") => return Some("1".into()),
            Some("waitForPodsReady") => return switch(settings.pods_ready.is_some()),
            Some("fairSharing") => return switch(settings.fair_sharing.is_some()),
            Some("admissionFairSharing") => {
                return switch(settings.admission_fair_sharing.is_some() && scenario.all_objects().any(is_usage_based));
            }
            _ => {}
        }
        let pods_ready = settings.pods_ready?;
        let is_field = !self.key.contains('.') || self.key.contains("waitForPodsReady.");
        Some(match self.key.rsplit('.').next().filter(|_| is_field)? {
            "timestamp" => pods_ready.timestamp.word().into(),
            "timeout" => pods_ready.timeout.to_string(),
            "unscheduledTimeout" if pods_ready.unscheduled_timeout == Duration::NEVER => "none".into(),
            "unscheduledTimeout" => pods_ready.unscheduled_timeout.to_string(),
            "blockAdmission" => pods_ready.block_admission.to_string(),
            "backoffLimitCount" => pods_ready.backoff_limit.map_or("none".into(), |limit| limit.to_string()),
            "backoffBaseSeconds" => pods_ready.backoff.base.seconds().to_string(),
            _ => return None,
        })
    }

    pub fn check_distinct(axes: &[Axis]) -> Result<(), Diagnostic> {
        match axes.iter().enumerate().find(|&(index, axis)| axes[..index].iter().any(|each| each.key == axis.key)) {
            Some((_, axis)) => Err(Diagnostic::error(format!("{} is varied twice", quoted(&axis.key)))
                .help("give all its values in one --vary, with commas between them")),
            None => Ok(()),
        }
    }

    /// The error for a key whose values all give the same simulation.
    pub fn has_no_effect(&self) -> Diagnostic {
        Diagnostic::error(format!(
            "varying {} changes nothing that is simulated, so it would read as a tie",
            quoted(&self.key)
        ))
        .help("check that its values differ, that the release has it, and that some workload uses it")
    }
}

impl FromStr for Axis {
    type Err = String;

    fn from_str(text: &str) -> Result<Axis, String> {
        let Override { key, value } = text.parse().map_err(|_| "write KEY=A,B, such as timeout=5m,10m")?;
        let values = split_values(&value);
        if key.is_empty() || values.contains(&"") {
            return Err("the key or a value is empty; write KEY=A,B, with `none` for no value".into());
        }
        let mut expanded = Vec::new();
        for value in values {
            expanded.extend(range::expand(value)?);
            limits::VARIANTS.check(expanded.len()).map_err(|error| error.to_string())?;
        }
        Ok(Axis::new(&key, &expanded))
    }
}

impl fmt::Display for Axis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.key, self.values.join(","))
    }
}

/// Splits at the commas that are in no list, map or quotes.
fn split_values(text: &str) -> Vec<&str> {
    let (mut depth, mut quote) = (0usize, None);
    let is_separator = |each: char| {
        match (quote, each) {
            (Some(open), _) if open == each => quote = None,
            (Some(_), _) => {}
            (None, '"' | '\'') => quote = Some(each),
            (None, '[' | '{') => depth += 1,
            (None, ']' | '}') => depth = depth.saturating_sub(1),
            (None, _) => return each == ',' && depth == 0,
        }
        false
    };
    text.split(is_separator).map(str::trim).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comma_inside_a_value_does_not_split_it() {
        let axis: Axis = "defaults.startup=1m, {uniform: [1s, 2s]},'a,b',1m".parse().unwrap();
        assert_eq!(axis.values, ["1m", "{uniform: [1s, 2s]}", "'a,b'"]);
    }

    #[test]
    fn empty_parts_are_refused() {
        assert!(["timeout", "timeout=", "=1,2", "timeout=1m,,2m"].iter().all(|text| text.parse::<Axis>().is_err()));
    }
}
