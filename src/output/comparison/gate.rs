//! Reports each variant's results for `--gate`, `--require` and the scenario's expectations, and what each `--instead`
//! changes.

use super::why::why;
use crate::experiment::compare::{Comparison, Sweep};
use crate::input::Subject;
use crate::output::document::{ColumnKind, TextTable};
use crate::output::gate::{Gate, NOTHING_CHANGES};
use crate::output::junit::JunitCase;
use crate::output::{differences, losses};
use crate::text::{Prose, prose, words};

/// A branch's longer cells are cut, since a value may be a whole file, as in a ConfigMap.
const LONGEST_CELL: usize = 160;

/// The `--require` results of every variant but the baseline.
pub(super) fn of<'a>(comparison: &'a Comparison) -> Gate<'a> {
    let sweep = comparison.sweep;
    let variants = sweep.variants.iter().zip(&comparison.rows).skip(1);
    Gate {
        requirements: &sweep.requirements,
        variants: variants.map(|(variant, row)| (variant.name.as_str(), &row.checks.results[..])).collect(),
        main_resource: &sweep.resources[0],
        exact: sweep.exact,
    }
}

/// The gate's result in one line. `None` if the comparison is not a gate.
pub(super) fn sentence(comparison: &Comparison) -> Option<Prose> {
    let sweep = Some(comparison.sweep).filter(|sweep| sweep.is_gate())?;
    if let Some(branch) = sweep.refused_branches().next() {
        let fault = Prose::with_code(&branch.refusals[0].fault);
        return Some(prose!["The gate fails: ", &branch.name, " cannot be applied as it is. ", fault, "."]);
    }
    let harmful: Vec<_> = comparison.harmful_variants().filter(|_| sweep.gate).collect();
    if let Some(&first) = harmful.first() {
        let hurt = losses::hurt(&comparison.rows[first].harm, &sweep.roster);
        let who = words::some_of(hurt.iter().map(|loss| losses::who(sweep.roster.group(loss.group))));
        let others = (harmful.len() > 1).then(|| format!(" {} variants hurt somebody.", harmful.len()));
        return Some(prose![
            "The gate fails: ",
            comparison.name(first),
            " hurts ",
            who,
            ".",
            others.unwrap_or_default()
        ]);
    }
    if !comparison.passes_gate() {
        return of(comparison).sentence().map(Into::into);
    }
    let bounds = if sweep.requirements.is_empty() { "" } else { " and meets every bound" };
    let mut differences = sweep.branches.iter().flat_map(|branch| &branch.differences).peekable();
    let passes = match &sweep.variants[1..] {
        [] if differences.peek().is_some() => {
            return Some(prose![
                "The gate passes, but tests nothing: the simulation reads none of the fields that change."
            ]);
        }
        [] => NOTHING_CHANGES.into(),
        _ if !sweep.gate => of(comparison).sentence()?,
        [only] => format!("The gate passes: {} hurts nobody{bounds}.", only.name),
        _ => format!("The gate passes: each variant hurts nobody{bounds}."),
    };
    let has_untested = differences.any(|each| matches!(each.subject, Subject::NotModelled { .. }));
    Some(prose![passes, if has_untested { " The changes marked as not modelled are not tested." } else { "" }])
}

/// The JUnit cases: one for each branch, for each variant under `--gate`, and for each variant and requirement.
pub fn cases(comparison: &Comparison) -> Vec<JunitCase> {
    let (sweep, mut cases) = (comparison.sweep, Vec::new());
    for branch in sweep.branches.iter().filter(|branch| sweep.gate || !branch.refusals.is_empty()) {
        let faults = branch.refusals.iter().map(|each| each.fault.clone());
        cases.push(JunitCase::failing_on(&format!("{}: can be applied", branch.name), faults));
    }
    for variant in (1..sweep.variants.len()).filter(|_| sweep.gate) {
        let hurt = losses::hurt(&comparison.rows[variant].harm, &sweep.roster).into_iter();
        let fault = |loss| format!("{}: {}", losses::phrase(loss, &sweep.roster), why(comparison, variant, loss.group));
        cases.push(JunitCase::failing_on(&format!("{}: hurts nobody", comparison.name(variant)), hurt.map(fault)));
    }
    if sweep.variants.len() > 1 || sweep.branches.iter().all(|branch| branch.is_simulated) {
        cases.extend(of(comparison).cases());
    }
    // CI systems treat a report with no cases as broken.
    if cases.is_empty() && sweep.gate {
        cases.push(JunitCase::failing_on("no change: hurts nobody", []));
    }
    cases
}

/// For each branch, a table of its changes and one of the reasons why a cluster would refuse it, where it has any.
pub(super) fn branches(sweep: &Sweep) -> Vec<TextTable> {
    let mut tables = Vec::new();
    for branch in &sweep.branches {
        let mut changes = differences::table(&branch.differences, format!("What {} changes.", branch.name));
        for cell in changes.columns.iter_mut().flat_map(|column| &mut column.cells) {
            if let Some((end, _)) = cell.text.char_indices().nth(LONGEST_CELL) {
                cell.text.replace_range(end.., "...");
            }
        }
        let mut refusals = TextTable::of(&branch.refusals);
        refusals.text("fault", |each| each.fault.clone());
        refusals.text("fix", |each| each.fix.clone().unwrap_or_default());
        tables.extend([changes, refusals.finish(format!("Why {} cannot be applied as it is.", branch.name))]);
    }
    tables.retain(|table| table.total_rows > 0);
    tables
}

pub(super) fn expectations(comparison: &Comparison) -> TextTable {
    let (sweep, mut rows) = (comparison.sweep, Vec::new());
    for (variant, row) in sweep.variants.iter().zip(&comparison.rows) {
        let all = &row.checks.expectations;
        for each in all {
            let Some((seed, why)) = &each.first_miss else { continue };
            rows.push((variant, each.text.clone(), each.misses, format!("seed {seed}: {why}")));
        }
        if !all.is_empty() && all.iter().all(|each| each.misses == 0) {
            rows.push((variant, format!("all {}", all.len()), 0, String::new()));
        }
    }
    let (mut table, seeds) = (TextTable::of(&rows), words::counted(sweep.seeds, "seed"));
    table.column(ColumnKind::Variant, "variant", |(variant, ..)| variant.name.clone());
    table.text("expectation", |(_, text, ..)| text.clone());
    table.figure("passed on", |(_, _, misses, _)| format!("{} of {seeds}", sweep.seeds - misses));
    table.text("first miss", |(.., first_miss)| first_miss.clone());
    table.finish("The scenario's expectations. They do not change the exit status.")
}
