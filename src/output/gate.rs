//! Reports each variant's results for the `--require` bounds.

use super::Grid;
use super::junit::JunitCase;
use super::units::show_figure;
use crate::experiment::estimate::Side;
use crate::experiment::{GroupResult, Requirement, RequirementResult};
use crate::model::SharedSort;
use crate::text::words;

pub struct Gate<'a> {
    pub requirements: &'a [Requirement],
    /// The name of each variant that is checked, with its result for every requirement.
    pub variants: Vec<(&'a str, &'a [RequirementResult])>,
    pub main_resource: &'a str,
    /// Whether nothing is random, so that one seed gives exact figures.
    pub exact: bool,
}

/// One variant's result for one requirement.
struct Check<'a> {
    gate: &'a Gate<'a>,
    variant: &'a str,
    requirement: &'a Requirement,
    standing: &'a RequirementResult,
}

impl Check<'_> {
    /// The groups that miss the bound or, if none does, the group that comes nearest to the bound.
    fn telling_groups(&self) -> impl Iterator<Item = (&str, &GroupResult)> {
        let groups = self.standing.groups().into_iter().enumerate();
        groups.take_while(|(place, (_, group))| *place == 0 || !group.is_met()).map(|(_, group)| group)
    }

    /// The figure, its value, its bound and the result.
    fn cells(&self, (name, group): (&str, &GroupResult)) -> [String; 4] {
        let (figure, gate) = (&self.requirement.constraint.figure, self.gate);
        let show = |value| show_figure(figure, gate.main_resource, value);
        let is_close = group.excess.mean().is_some() && group.excess.side(gate.exact) == Side::Unclear;
        let result = match (group.is_met(), is_close && group.excess.margin(gate.exact) != Some(0.0)) {
            (true, false) => "met",
            (true, true) => "met, within the noise",
            (false, false) => "missed",
            (false, true) => "missed, within the noise",
        };
        let [value, bound] = [group.value, group.bound].map(|each| words::or_dash(each.mean(), show));
        [figure.of_group(name).to_string(), value, bound, result.into()]
    }

    fn misses(&self) -> Vec<String> {
        let sentence = |group @ (_, standing): (&str, &GroupResult)| match (self.cells(group), standing.value.mean()) {
            ([figure, ..], None) => format!("no workload counts towards {figure}"),
            ([figure, value, bound, _], _) => format!("{figure} is {value} against a bound of {bound}"),
        };
        self.telling_groups().filter(|(_, group)| !group.is_met()).map(sentence).collect()
    }
}

impl Gate<'_> {
    /// Every pair of a variant and a requirement, with the missed requirements first.
    fn checks(&self) -> Vec<Check<'_>> {
        let mut checks = Vec::new();
        for &(variant, standings) in &self.variants {
            let pairs = self.requirements.iter().zip(standings);
            checks.extend(pairs.map(|(requirement, standing)| Check { gate: self, variant, requirement, standing }));
        }
        checks.shared_sort_by_key(|check| check.standing.is_met());
        checks
    }

    /// The gate's result in one line. `None` with no `--require`.
    pub fn sentence(&self) -> Option<String> {
        let checks = self.checks();
        let Some(first) = checks.first() else {
            return (!self.requirements.is_empty())
                .then(|| "The gate passes: nothing that is simulated changes.".into());
        };
        if first.standing.is_met() {
            let who = if let [(only, _)] = self.variants[..] { only } else { "every variant" };
            return Some(format!("The gate passes: {} meets every bound.", words::printable(who)));
        }
        let misses: Vec<_> =
            checks.iter().filter(|check| check.variant == first.variant).flat_map(Check::misses).collect();
        let failing =
            self.variants.iter().filter(|(_, standings)| !standings.iter().all(RequirementResult::is_met)).count();
        let others = if failing > 1 { format!(" {failing} variants miss a bound.") } else { String::new() };
        let misses = words::some_of(misses.iter().map(String::as_str));
        Some(format!("The gate fails: under {}, {misses}.{others}", words::printable(first.variant)))
    }

    pub fn requirements(&self) -> Option<Grid> {
        let mut grid = Grid::new(["variant", "requirement", "figure", "value", "bound", "result"]);
        for check in self.checks() {
            for group in check.telling_groups() {
                grid.row(
                    [check.variant.to_owned(), check.requirement.text.clone()].into_iter().chain(check.cells(group)),
                );
            }
        }
        grid.title =
            "Requirements, on the mean over the seeds. Of several groups, those that miss or the nearest.".into();
        grid.text_columns = vec![0, 1, 2, 5];
        (!grid.rows.is_empty()).then_some(grid)
    }

    /// A JUnit case for each variant and requirement.
    pub fn cases(&self) -> Vec<JunitCase> {
        let case = |check: Check| {
            JunitCase::failing_on(&format!("{}: {}", check.variant, check.requirement.text), &check.misses())
        };
        let unchanged = |each: &Requirement| JunitCase::failing_on(&format!("no change: {}", each.text), &[]);
        match self.variants.len() {
            // CI systems treat a report with no cases as broken.
            0 => self.requirements.iter().map(unchanged).collect(),
            _ => self.checks().into_iter().map(case).collect(),
        }
    }
}
