//! Reports each variant's results for `--gate`, `--require` and the scenario's expectations.

use super::why::why;
use crate::experiment::compare::Comparison;
use crate::input::Subject;
use crate::output::gate::Gate;
use crate::output::junit::JunitCase;
use crate::output::{Grid, losses};
use crate::text::words;

/// The `--require` results of every variant but the baseline.
pub fn of<'a>(comparison: &'a Comparison) -> Gate<'a> {
    let sweep = comparison.sweep;
    let variants = sweep.variants.iter().zip(&comparison.rows).skip(1);
    Gate {
        requirements: &sweep.requirements,
        variants: variants.map(|(variant, row)| (variant.name.as_str(), &row.checks.standings[..])).collect(),
        main_resource: &sweep.resources[0],
        exact: sweep.exact,
    }
}

/// The gate's result in one line. `None` if the comparison is not a gate.
pub fn sentence(comparison: &Comparison) -> Option<String> {
    let sweep = comparison.sweep;
    if !sweep.is_gate() {
        return None;
    }
    if let Some(branch) = sweep.refused_branches().next() {
        let text = format!("The gate fails: {} cannot be applied as it is. {}.", branch.name, branch.refusals[0].fault);
        return Some(words::printable(&text));
    }
    let harmful: Vec<_> = comparison.harmful_variants().filter(|_| sweep.gate).collect();
    if let Some(&first) = harmful.first() {
        let hurt = losses::hurt(&comparison.rows[first].harm, &sweep.roster);
        let who: Vec<_> = hurt.iter().map(|loss| losses::who(sweep.roster.group(loss.group))).collect();
        let others =
            if harmful.len() > 1 { format!(" {} variants hurt somebody.", harmful.len()) } else { String::new() };
        let (name, who) =
            (words::printable(&sweep.variants[first].name), words::some_of(who.iter().map(String::as_str)));
        return Some(format!("The gate fails: {name} hurts {who}.{others}"));
    }
    if !comparison.passes_gate() {
        return of(comparison).sentence();
    }
    let bounds = if sweep.requirements.is_empty() { "" } else { " and meets every bound" };
    let passes = match &sweep.variants[1..] {
        [] if sweep.branches.iter().any(|branch| !branch.differences.is_empty()) => {
            return Some(
                "The gate passes, but tests nothing: the simulation reads none of the fields that change.".into(),
            );
        }
        [] => "The gate passes: nothing that is simulated changes.".into(),
        _ if !sweep.gate => of(comparison).sentence()?,
        [only] => format!("The gate passes: {} hurts nobody{bounds}.", words::printable(&only.name)),
        _ => format!("The gate passes: each variant hurts nobody{bounds}."),
    };
    let mut differences = sweep.branches.iter().flat_map(|branch| &branch.differences);
    let has_untested = differences.any(|each| matches!(each.subject, Subject::NotModelled { .. }));
    Some(if has_untested { passes + " The changes marked as not modelled are not tested." } else { passes })
}

/// The JUnit cases: one for each branch, for each variant under `--gate`, and for each variant and requirement.
pub fn cases(comparison: &Comparison) -> Vec<JunitCase> {
    let sweep = comparison.sweep;
    let case = |name: String, faults: Vec<String>| JunitCase::failing_on(&name, &faults);
    let mut cases = Vec::new();
    for branch in sweep.branches.iter().filter(|branch| sweep.gate || !branch.refusals.is_empty()) {
        cases.push(case(
            format!("{}: can be applied", branch.name),
            branch.refusals.iter().map(|each| each.fault.clone()).collect(),
        ));
    }
    for variant in (1..sweep.variants.len()).filter(|_| sweep.gate) {
        let hurt = losses::hurt(&comparison.rows[variant].harm, &sweep.roster);
        let tell = |loss| format!("{}: {}", losses::phrase(loss, &sweep.roster), why(comparison, variant, loss.group));
        cases.push(case(
            format!("{}: hurts nobody", sweep.variants[variant].name),
            hurt.into_iter().map(tell).collect(),
        ));
    }
    if sweep.variants.len() > 1 || sweep.branches.iter().all(|branch| branch.is_simulated) {
        cases.extend(of(comparison).cases());
    }
    // CI systems treat a report with no cases as broken.
    if cases.is_empty() && sweep.gate {
        cases.push(case("no change: hurts nobody".into(), Vec::new()));
    }
    cases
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
