//! Reports each variant's results for the `--require` bounds.

use super::document::{ColumnKind, TextTable};
use super::junit::JunitCase;
use super::units::show_figure;
use crate::experiment::estimate::Estimate;
use crate::experiment::{GroupResult, Requirement, RequirementResult};
use crate::model::{Figure, SharedSort};
use crate::text::words;

pub const NOTHING_CHANGES: &str = "The gate passes: nothing that is simulated changes.";

pub struct Gate<'a> {
    pub requirements: &'a [Requirement],
    /// The name of each variant that is checked, with its result for every requirement.
    pub variants: Vec<(&'a str, &'a [RequirementResult])>,
    pub main_resource: &'a str,
    /// Whether nothing is random, so that one seed gives exact figures.
    pub exact: bool,
}

/// One variant's result for one requirement.
struct RequirementCheck<'a> {
    variant: &'a str,
    requirement: &'a Requirement,
    result: &'a RequirementResult,
}

impl<'a> RequirementCheck<'a> {
    /// The groups that miss the bound or, if none does, the group that comes nearest to the bound.
    fn worst_groups(&self) -> Vec<(Figure, &'a GroupResult)> {
        let groups = self.result.groups().into_iter().enumerate();
        let worst = groups.take_while(|(place, (_, group))| *place == 0 || !group.is_met());
        worst.map(|(_, (name, group))| (self.requirement.constraint.figure.of_group(name), group)).collect()
    }
}

impl Gate<'_> {
    /// Every pair of a variant and a requirement, with the missed requirements first.
    fn checks(&self) -> Vec<RequirementCheck<'_>> {
        let mut checks = Vec::new();
        for &(variant, results) in &self.variants {
            let pairs = self.requirements.iter().zip(results);
            checks.extend(pairs.map(|(requirement, result)| RequirementCheck { variant, requirement, result }));
        }
        checks.shared_sort_by_key(|check| check.result.is_met());
        checks
    }

    fn show(&self, figure: &Figure, estimate: Estimate) -> String {
        words::or_dash(estimate.mean(), |mean| show_figure(figure, self.main_resource, mean))
    }

    fn misses(&self, check: &RequirementCheck) -> Vec<String> {
        let sentence = |(figure, group): (Figure, &GroupResult)| {
            let [value, bound] = [group.value, group.bound].map(|each| self.show(&figure, each));
            match group.value.mean() {
                Some(_) => format!("{figure} is {value} against a bound of {bound}"),
                None => format!("no workload counts towards {figure}"),
            }
        };
        check.worst_groups().into_iter().filter(|(_, group)| !group.is_met()).map(sentence).collect()
    }

    /// The gate's result in one line. `None` with no `--require`.
    pub fn sentence(&self) -> Option<String> {
        let checks = self.checks();
        let Some(first) = checks.first() else {
            return (!self.requirements.is_empty()).then(|| NOTHING_CHANGES.into());
        };
        if first.result.is_met() {
            let who = if let [(only, _)] = self.variants[..] { only } else { "every variant" };
            return Some(format!("The gate passes: {who} meets every bound."));
        }
        let own = checks.iter().filter(|check| check.variant == first.variant);
        let misses = words::some_of(own.flat_map(|check| self.misses(check)));
        let failing = self.variants.iter().filter(|each| !each.1.iter().all(RequirementResult::is_met)).count();
        let others = if failing > 1 { format!(" {failing} variants miss a bound.") } else { String::new() };
        Some(format!("The gate fails: under {}, {misses}.{others}", first.variant))
    }

    pub fn table(&self) -> TextTable {
        let (checks, mut rows) = (self.checks(), Vec::new());
        for check in &checks {
            rows.extend(check.worst_groups().into_iter().map(|(figure, group)| (check, figure, group)));
        }
        let mut table = TextTable::of(&rows);
        table.column(ColumnKind::Variant, "variant", |(check, ..)| check.variant.to_owned());
        table.text("requirement", |(check, ..)| check.requirement.text.clone());
        table.text("figure", |(_, figure, _)| figure);
        table.figure("value", |(_, figure, group)| self.show(figure, group.value));
        table.figure("bound", |(_, figure, group)| self.show(figure, group.bound));
        table.column(ColumnKind::Verdict, "result", |(.., group)| {
            let noise = if group.is_within_noise(self.exact) { ", within the noise" } else { "" };
            format!("{}{noise}", if group.is_met() { "met" } else { "missed" })
        });
        table.finish("Requirements, checked on the mean of the runs. One that covers several groups shows those that miss it, or else the closest.")
    }

    /// A JUnit case for each variant and requirement.
    pub fn cases(&self) -> Vec<JunitCase> {
        let case = |check: &RequirementCheck| {
            JunitCase::failing_on(&format!("{}: {}", check.variant, check.requirement.text), self.misses(check))
        };
        let unchanged = |each: &Requirement| JunitCase::failing_on(&format!("no change: {}", each.text), []);
        match self.variants.len() {
            // CI systems treat a report with no cases as broken.
            0 => self.requirements.iter().map(unchanged).collect(),
            _ => self.checks().iter().map(case).collect(),
        }
    }
}
