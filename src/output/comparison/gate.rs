//! How each variant stands to `--require` and to the scenario's expectations.

use crate::experiment::compare::Comparison;
use crate::output::Grid;
use crate::output::gate::Gate;
use crate::text::words;

/// It judges every variant but the baseline.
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
