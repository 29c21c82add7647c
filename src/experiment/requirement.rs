//! Parses and checks `--require`: a bound on a figure's mean over the seeds.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::estimate::{Estimate, Side};
use crate::input::syntax::figure;
use crate::input::{Diagnostic, Place};
use crate::model::{Constraint, FigureValues, Scenario, SharedSort};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Requirement {
    /// The requirement as the user typed it.
    pub text: String,
    pub constraint: Constraint,
}

impl Requirement {
    pub fn parse_all(texts: &[String], baseline: &Scenario) -> Result<Vec<Requirement>, Diagnostic> {
        let parse = |text: &String| {
            let constraint =
                figure::constraint(text, baseline).map_err(|error| error.at(&Place::named("--require")))?;
            Ok(Requirement { text: text.trim().to_owned(), constraint })
        };
        texts.iter().map(parse).collect()
    }
}

/// A requirement's result for each group that it covers, by the group's name.
#[derive(Clone, Debug, Default)]
pub struct RequirementResult(BTreeMap<String, GroupResult>);

#[derive(Clone, Copy, Debug, Default)]
pub struct GroupResult {
    pub value: Estimate,
    pub bound: Estimate,
    /// How far the value is on the wrong side of the bound.
    pub excess: Estimate,
}

impl GroupResult {
    /// The excess as a share of the bound; negative with room to spare. A figure over no workloads meets no bound.
    fn relative_excess(&self) -> f64 {
        let Some((excess, bound)) = self.excess.mean().zip(self.bound.mean()) else { return f64::INFINITY };
        excess / if bound == 0.0 { 1.0 } else { bound.abs() }
    }

    pub fn is_met(&self) -> bool {
        // A mean of equal numbers need not be that number to the last bit.
        self.relative_excess() <= 1e-9
    }

    /// Whether other seeds could put the mean on the other side of the bound.
    pub fn is_within_noise(&self, exact: bool) -> bool {
        self.excess.mean().is_some()
            && self.excess.side(exact) == Side::Unclear
            && self.excess.margin(exact) != Some(0.0)
    }
}

impl RequirementResult {
    /// Adds one seed's figures.
    pub fn add(&mut self, constraint: &Constraint, run: &FigureValues, baseline: &FigureValues) {
        for held in constraint.hold(run, baseline) {
            let group = self.0.entry(held.group).or_default();
            group.value.add(held.value);
            group.bound.add(held.value.map(|_| held.bound));
            group.excess.add(held.value.map(|value| constraint.excess(value, held.bound)));
        }
    }

    /// The groups, starting with the group that exceeds its bound most.
    pub fn groups(&self) -> Vec<(&str, &GroupResult)> {
        let mut groups: Vec<_> = self.0.iter().map(|(name, group)| (name.as_str(), group)).collect();
        groups.shared_sort_by(|a, b| b.1.relative_excess().total_cmp(&a.1.relative_excess()));
        groups
    }

    pub fn is_met(&self) -> bool {
        self.0.values().all(GroupResult::is_met)
    }

    /// The sum of the groups' excesses, each as a share of its bound. Zero if the requirement is met.
    pub fn shortfall(&self) -> f64 {
        self.0.values().filter(|group| !group.is_met()).fold(0.0, |sum, group| sum + group.relative_excess())
    }
}
