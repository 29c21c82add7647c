//! How each variant stands to `--require` and to the scenario's expectations.

use super::show_figure;
use crate::analysis::expect::Outcome;
use crate::experiment::compare::Comparison;
use crate::experiment::estimate::Side;
use crate::experiment::{GroupStanding, Requirement, Standing};
use crate::output::Grid;
use crate::output::junit::Case;
use crate::text::words;

/// One variant's standing to one requirement.
struct Check<'a> {
    comparison: &'a Comparison<'a>,
    variant: &'a str,
    requirement: &'a Requirement,
    standing: &'a Standing,
}

/// Of every variant but the baseline; those that are missed first.
fn checks<'a>(comparison: &'a Comparison) -> Vec<Check<'a>> {
    let sweep = comparison.sweep;
    let mut checks = Vec::new();
    for (variant, row) in sweep.variants.iter().zip(&comparison.rows).skip(1) {
        let pairs = sweep.requirements.iter().zip(&row.checks.standings);
        checks.extend(pairs.map(|(requirement, standing)| Check {
            comparison,
            variant: &variant.name,
            requirement,
            standing,
        }));
    }
    checks.sort_by_key(|check| check.standing.is_met());
    checks
}

impl Check<'_> {
    /// The groups that miss the bound, or else the one that comes nearest to it.
    fn telling_groups(&self) -> impl Iterator<Item = (&str, &GroupStanding)> {
        let groups = self.standing.groups().into_iter().enumerate();
        groups.take_while(|(place, (_, group))| *place == 0 || !group.is_met()).map(|(_, group)| group)
    }

    /// The figure, its value, its bound and the result.
    fn cells(&self, (name, group): (&str, &GroupStanding)) -> [String; 4] {
        let (figure, sweep) = (&self.requirement.constraint.figure, self.comparison.sweep);
        let show = |value| show_figure(figure, &sweep.resources[0], value);
        let is_close = group.excess.mean().is_some() && group.excess.side(sweep.exact) == Side::Unclear;
        let result = match (group.is_met(), is_close && group.excess.margin(sweep.exact) != Some(0.0)) {
            (true, false) => "met",
            (true, true) => "met, within the noise",
            (false, false) => "missed",
            (false, true) => "missed, within the noise",
        };
        let [value, bound] = [group.value, group.bound].map(|each| words::or_dash(each.mean(), show));
        [figure.of_group(name).to_string(), value, bound, result.into()]
    }

    fn misses(&self) -> Vec<String> {
        let sentence = |group @ (_, standing): (&str, &GroupStanding)| match (self.cells(group), standing.value.mean())
        {
            ([figure, ..], None) => format!("no workload counts towards {figure}"),
            ([figure, value, bound, _], _) => format!("{figure} is {value} against a bound of {bound}"),
        };
        self.telling_groups().filter(|(_, group)| !group.is_met()).map(sentence).collect()
    }
}

/// `None` with no `--require`.
pub fn sentence(comparison: &Comparison) -> Option<String> {
    let (checks, sweep) = (checks(comparison), comparison.sweep);
    let Some(first) = checks.first() else {
        return (!sweep.requirements.is_empty()).then(|| "The gate passes: nothing that is simulated changes.".into());
    };
    if comparison.passes_gate() {
        let who = if let [_, only] = &sweep.variants[..] { &only.name } else { "every variant" };
        return Some(format!("The gate passes: {} meets every bound.", words::printable(who)));
    }
    let misses: Vec<_> = checks.iter().filter(|check| check.variant == first.variant).flat_map(Check::misses).collect();
    let failing = comparison.rows[1..].iter().filter(|row| !row.checks.meets_requirements()).count();
    let others = if failing > 1 { format!(" {failing} variants miss a bound.") } else { String::new() };
    let misses = words::some_of(misses.iter().map(String::as_str));
    Some(format!("The gate fails: under {}, {misses}.{others}", words::printable(first.variant)))
}

pub fn requirements(comparison: &Comparison) -> Option<Grid> {
    let mut grid = Grid::new(["variant", "requirement", "figure", "value", "bound", "result"]);
    for check in checks(comparison) {
        for group in check.telling_groups() {
            grid.row([check.variant.to_owned(), check.requirement.text.clone()].into_iter().chain(check.cells(group)));
        }
    }
    grid.title = "Requirements, on the mean over the seeds. Of several groups, those that miss or the nearest.".into();
    grid.text_columns = vec![0, 1, 2, 5];
    (!grid.rows.is_empty()).then_some(grid)
}

pub fn expectations(comparison: &Comparison) -> Option<Grid> {
    let sweep = comparison.sweep;
    let mut grid = Grid::new(["variant", "expectation", "passed on", "first miss"]);
    for (variant, row) in sweep.variants.iter().zip(&comparison.rows) {
        let all = &row.checks.expectations;
        let passed = |misses: usize| format!("{} of {}", sweep.seeds - misses, words::counted(sweep.seeds, "seed"));
        for each in all {
            let Some((seed, why)) = &each.first_miss else { continue };
            grid.row([variant.name.clone(), each.text.clone(), passed(each.misses), format!("seed {seed}: {why}")]);
        }
        if !all.is_empty() && all.iter().all(|each| each.misses == 0) {
            grid.row([variant.name.clone(), format!("all {}", all.len()), passed(0), String::new()]);
        }
    }
    grid.title = "The scenario's expectations. They do not change the exit status.".into();
    grid.text_columns = vec![0, 1, 3];
    (!grid.rows.is_empty()).then_some(grid)
}

/// One for each variant and requirement.
pub fn cases(comparison: &Comparison) -> Vec<Case> {
    let case = |check: Check| {
        let misses: Vec<_> = check.misses().iter().map(|miss| words::printable(miss)).collect();
        Case {
            name: words::printable(&format!("{}: {}", check.variant, check.requirement.text)),
            outcome: if misses.is_empty() { Outcome::Passed } else { Outcome::Failed },
            why: misses.first().cloned().unwrap_or_default(),
            evidence: misses.join("\n"),
        }
    };
    let unchanged = |each: &Requirement| Case {
        name: words::printable(&format!("no change: {}", each.text)),
        outcome: Outcome::Passed,
        why: String::new(),
        evidence: String::new(),
    };
    match comparison.rows.len() {
        // CI systems take a report with no cases for a broken one.
        1 => comparison.sweep.requirements.iter().map(unchanged).collect(),
        _ => checks(comparison).into_iter().map(case).collect(),
    }
}
