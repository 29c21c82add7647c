//! Validates the options of `compare`, turns them into a sweep, and runs the sweep.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use indexmap::IndexSet;

use super::grid::VariantGrid;
use super::{BranchSummary, Comparison, Fold, ReleaseDifference, RunResult, Sweep, Variant};
use crate::analysis::expect::relative_bounds;
use crate::analysis::metrics::ranked_resources;
use crate::analysis::samples::{Sampler, Samples};
use crate::experiment::randomness::is_random;
use crate::experiment::study::{BASELINE, Changes, Study};
use crate::experiment::{Axis, RUNS, Requirement, Tolerance, Workers, WorkloadGroups};
use crate::experiment::{Halted, RunError, Simulation, Warning, in_parallel};
use crate::input::Diagnostic;
use crate::input::syntax::limits::Limit;
use crate::model::{Release, Scenario, Settings};
use crate::text::words;
use crate::text::{Prose, prose};

/// Resolved scenarios are cached up to about this many workloads in total. The rest are resolved again for each run.
const KEPT_WORKLOADS: usize = 4_000_000;

/// At most this many variants are searched for the changes of Kueue's that matter, since each takes a run per change.
const MOST_RELEASE_DIFFERENCES: usize = 4;

const DIFFERENCE_ROWS: Limit = Limit { most: 50_000_000, of: "rows in workload-differences.csv" };

pub struct CompareOptions<'a> {
    pub vary: &'a [Axis],
    pub instead: &'a [PathBuf],
    pub seeds: Option<u32>,
    pub summary_only: bool,
    pub require: &'a [String],
    pub tolerance: Tolerance,
    pub gate: bool,
}

pub struct ComparePlan<'a> {
    pub sweep: Sweep,
    /// The warnings with their codes and places. The sweep keeps only their text.
    pub warnings: Vec<Diagnostic>,
    pub(super) study: &'a Study,
    /// One entry for each of `Sweep::variants`.
    candidates: Vec<ResolvedVariant>,
}

/// A variant whose changes resolved without error.
struct ResolvedVariant {
    changes: Changes,
    kept: Option<Scenario>,
    /// Each cluster's settings, with its name if it is a worker. The scenario's own cluster comes first.
    settings: Vec<(Option<String>, Settings)>,
    warnings: Vec<Warning>,
    resources: Vec<String>,
    is_baseline: bool,
}

impl ResolvedVariant {
    fn new(
        changes: Changes,
        (scenario, warnings): (Scenario, Vec<Warning>),
        is_baseline: bool,
        keep: bool,
    ) -> ResolvedVariant {
        let resources =
            ranked_resources(&scenario).into_iter().map(|id| scenario.names.resources[id].clone()).collect();
        let own = |(worker, cluster): (Option<&str>, &Scenario)| (worker.map(str::to_owned), cluster.settings.clone());
        let settings = scenario.named_clusters().map(own).collect();
        ResolvedVariant { changes, settings, warnings, resources, is_baseline, kept: keep.then_some(scenario) }
    }

    fn scenario(&self, study: &Study) -> Result<Cow<'_, Scenario>, Diagnostic> {
        match &self.kept {
            Some(scenario) => Ok(Cow::Borrowed(scenario)),
            None => Ok(Cow::Owned(study.scenario(&self.changes)?)),
        }
    }

    fn variant(&self, study: &Study, name: &str, values: Vec<String>, baseline: &ResolvedVariant) -> Variant {
        Variant {
            name: name.to_owned(),
            values,
            rerun: study.command_line("run", &self.changes).to_string(),
            release: self.settings[0].1.release,
            changes_pods_ready: self.beside(baseline).any(|(_, [own, theirs])| own.pods_ready != theirs.pods_ready),
        }
    }

    /// Each cluster that both have, with its settings here and in `other`.
    fn beside<'b>(&'b self, other: &'b ResolvedVariant) -> impl Iterator<Item = (Option<&'b str>, [&'b Settings; 2])> {
        self.settings.iter().filter_map(|(worker, own)| {
            let (_, theirs) = other.settings.iter().find(|(each, _)| each == worker)?;
            Some((worker.as_deref(), [own, theirs]))
        })
    }
}

impl<'a> ComparePlan<'a> {
    /// Resolves the variants in parallel, on the caller's rayon pool.
    pub fn new(study: &'a Study, options: &CompareOptions) -> Result<ComparePlan<'a>, Diagnostic> {
        let mut grid = VariantGrid::new(study, options.vary, options.instead)?;
        let as_written = study.changes(None);
        let resolved = study.resolve(&as_written)?;
        let requirements = Requirement::parse_all(options.require, &resolved.0)?;
        let relative_expectations = relative_expectations(&resolved.0);
        let branches = options
            .instead
            .iter()
            .map(|path| BranchSummary::of(study, path, options.gate))
            .collect::<Result<Vec<_>, _>>()?;
        for (path, _) in options.instead.iter().zip(&branches).filter(|(_, branch)| !branch.is_simulated) {
            grid.cells.retain(|cell| cell.changes.instead.as_ref() != Some(path));
        }
        let (roster, cells) = (WorkloadGroups::of(&resolved.0), resolve_cells(study, &grid, &resolved.0)?);
        check_axes(study, &grid, &cells)?;

        let first_seed = resolved.0.seed;
        let baseline = ResolvedVariant::new(as_written, resolved, true, true);
        let all = || std::iter::once(&baseline).chain(&cells);
        let mut resources = distinct(all().flat_map(|each| each.resources.clone()));
        if resources.is_empty() {
            resources.push("cpu".to_owned());
        }
        let twins = grid.cells.iter().zip(&cells).filter(|(_, each)| each.is_baseline).map(|(cell, _)| cell);
        let (texts, warnings) = warnings(&grid, &baseline, &cells, &branches, first_seed);
        let sweep = Sweep {
            name: study.source.name().to_owned(),
            description: study.source.description().map(str::to_owned),
            inputs: study.inputs(),
            command: String::new(),
            keys: grid.axes.iter().map(|axis| axis.key.clone()).collect(),
            variants: variants(study, &grid, &baseline, &cells),
            same_as_baseline: twins
                .filter(|cell| cell.changes.variant.is_some() || cell.changes.instead.is_some())
                .map(|cell| cell.name.clone())
                .collect(),
            first_seed,
            seeds: 1,
            exact: false,
            summary_only: options.summary_only,
            resources,
            roster,
            tolerance: options.tolerance,
            requirements,
            relative_expectations,
            warnings: texts,
            gate: options.gate,
            branches,
            release_differences: Vec::new(),
        };
        let candidates = std::iter::once(baseline).chain(cells.into_iter().filter(|cell| !cell.is_baseline)).collect();
        let mut plan = ComparePlan { sweep, warnings, study, candidates }.with_seeds(options)?;
        plan.sweep.release_differences = plan.release_differences();
        Ok(plan)
    }

    /// Leaves out the releases before the recorded one, whose defaults are no quirks or gates. Also leaves out a variant
    /// whose clusters move between different releases.
    fn release_differences(&self) -> Vec<ReleaseDifference> {
        let seeds = (self.sweep.first_seed, self.sweep.seeds);
        let differences = self.candidates.iter().enumerate().filter_map(|(index, variant)| {
            let all = variant.beside(&self.candidates[0]).map(|(worker, both)| (worker, both.map(|each| each.release)));
            let (moved, releases): (Vec<_>, Vec<_>) = all.filter(|(_, [own, theirs])| own != theirs).unzip();
            let &[own, theirs] = releases.first().filter(|&first| releases.iter().all(|each| each == first))?;
            let (releases, variant) = ([own.min(theirs), own.max(theirs)], (index, &variant.changes));
            (releases[0] >= Release::RECORDED)
                .then(|| ReleaseDifference::of(self.study, variant, &moved, releases, seeds))?
        });
        differences.take(MOST_RELEASE_DIFFERENCES).collect()
    }

    pub fn scenario(&self, variant: usize) -> Result<Cow<'_, Scenario>, Diagnostic> {
        self.candidates[variant].scenario(self.study)
    }

    /// The outputs use the samples of few runs after the first seed. So those runs are made without a sampler, and the
    /// few are made again.
    pub fn compare(&self, workers: &Workers) -> Result<Comparison<'_>, RunError> {
        let (mut fold, bar) = (Fold::new(&self.sweep), workers.progress(self.sweep.runs(), "runs"));
        let variants = self.candidates.len();
        let run = |index| self.simulate(index, index < variants);
        workers.in_order(self.sweep.runs(), &bar, &run, &mut |result| fold.add(result))?;
        let (mut comparison, mut wanted) = (fold.finish(), Vec::new());
        for (variant, row) in comparison.rows.iter_mut().enumerate() {
            let later = row.runs.iter_mut().enumerate().skip(1).filter(|(_, run)| run.result.samples.is_some());
            wanted.extend(later.map(|(nth, run)| (nth * variants + variant, &mut run.result.samples)));
        }
        bar.inc_length(wanted.len() as u64);
        let samples = workers.collect(wanted.len(), &bar, |at| self.run(wanted[at].0).map(|run| run.samples))?;
        for ((_, place), samples) in wanted.into_iter().zip(samples) {
            *place = samples;
        }
        Ok(comparison)
    }

    /// Simulates the sweep's run of that index.
    pub fn run(&self, index: usize) -> Result<RunResult, RunError> {
        self.simulate(index, true)
    }

    /// Unless `is_sampled`, a run that would have samples gets empty ones, which show whether the fold keeps them.
    fn simulate(&self, index: usize, is_sampled: bool) -> Result<RunResult, RunError> {
        let (variant, seed) = self.sweep.run(index);
        let (scenario, name) = (self.scenario(variant)?, words::printable(&self.sweep.variants[variant].name));
        let has_samples = !self.sweep.summary_only;
        let sampler = (has_samples && is_sampled).then(|| Sampler::of_sweep(&scenario, index, self.candidates.len()));
        let run = Simulation::new(&scenario, seed).findings().expectations().sampler(sampler).measure();
        let mut run = run.map_err(|why| Halted(format!("{name}, seed {seed}: {why}")))?;
        run.samples = run.samples.or_else(|| has_samples.then(Samples::default));
        Ok(RunResult::of(run, &self.sweep, index))
    }

    fn with_seeds(mut self, options: &CompareOptions) -> Result<ComparePlan<'a>, Diagnostic> {
        let (variants, workloads) = (self.candidates.len(), self.sweep.roster.len());
        if !options.summary_only {
            DIFFERENCE_ROWS.check((variants - 1) * workloads).map_err(|error| error.help("add --summary-only"))?;
        }
        let found = AtomicBool::new(options.seeds.is_some_and(|seeds| seeds > 1));
        let is_random = |variant| self.scenario(variant).map_or(true, |scenario| is_random(&scenario));
        in_parallel(variants, &|variant| _ = found.fetch_or(!found.load(Relaxed) && is_random(variant), Relaxed));
        let exact = !found.into_inner();
        let seeds = options.seeds.map_or(if exact { 1 } else { default_seeds(workloads) }, |seeds| seeds as usize);
        RUNS.check(variants.saturating_mul(seeds)).map_err(|error| error.help("use fewer --seeds or variants"))?;
        let command = self.study.command_line("compare", &self.study.changes(None)).options("--vary", options.vary);
        let command = command.options("--instead", options.instead.iter().map(|path| path.display()));
        let tolerance = Some(options.tolerance).filter(|&tolerance| tolerance != Tolerance::default());
        let command = command.options("--require", options.require).options("--tolerance", tolerance);
        let command = command.option("--seed", self.sweep.first_seed).option("--seeds", seeds);
        let command = format!("{command}{}", if options.gate { " --gate" } else { "" });
        self.sweep = Sweep { exact, seeds, command, ..self.sweep };
        Ok(self)
    }
}

fn relative_expectations(baseline: &Scenario) -> Vec<Requirement> {
    let bounds =
        baseline.expectations.iter().flat_map(|each| relative_bounds(&each.rule).map(|bound| (&each.text, bound)));
    bounds.map(|(text, bound)| Requirement { text: text.clone(), constraint: bound.clone() }).collect()
}

/// Larger traces get fewer seeds: each run averages out more randomness, and costs more.
fn default_seeds(workloads: usize) -> usize {
    match workloads {
        ..=5000 => 20,
        5001..=50_000 => 10,
        _ => 5,
    }
}

fn resolve_cells(study: &Study, grid: &VariantGrid, baseline: &Scenario) -> Result<Vec<ResolvedVariant>, Diagnostic> {
    let kept = KEPT_WORKLOADS / baseline.workloads.len().max(1000);
    let resolve = |index: usize| {
        let cell = &grid.cells[index];
        let resolved = study.resolve(&cell.changes)?;
        if resolved.0.seed != baseline.seed {
            let error = Diagnostic::error("a variant may not change `seed`: all must get the same random draws");
            return Err(error.help("use --seeds N for more seeds, and --seed N for the first"));
        }
        let is_baseline = resolved.0 == *baseline;
        Ok(ResolvedVariant::new(cell.changes.clone(), resolved, is_baseline, index < kept))
    };
    in_parallel(grid.cells.len(), &resolve).into_iter().collect()
}

fn check_axes(study: &Study, grid: &VariantGrid, cells: &[ResolvedVariant]) -> Result<(), Diagnostic> {
    let differ = |(a, b): (usize, usize)| match (cells[a].scenario(study), cells[b].scenario(study)) {
        (Ok(a), Ok(b)) => a != b,
        _ => true,
    };
    let is_idle = |&(index, axis): &(usize, &Axis)| match axis.values.len() {
        1 => cells.iter().all(|cell| cell.is_baseline),
        _ => !grid.pairs_along(index).any(differ),
    };
    grid.axes.iter().enumerate().find(is_idle).map_or(Ok(()), |(_, axis)| Err(axis.has_no_effect()))
}

/// Lists the variants, baseline first. A cell that equals the baseline is left out, and the baseline takes its values.
fn variants(study: &Study, grid: &VariantGrid, baseline: &ResolvedVariant, cells: &[ResolvedVariant]) -> Vec<Variant> {
    let (twins, others): (Vec<_>, Vec<_>) = grid.cells.iter().zip(cells).partition(|(_, each)| each.is_baseline);
    let values = match twins.first() {
        Some((cell, _)) => grid.values_of(cell),
        None => {
            grid.axes.iter().map(|axis| axis.value_in(baseline.kept.as_ref()?)).map(Option::unwrap_or_default).collect()
        }
    };
    let others = others.iter().map(|(cell, each)| each.variant(study, &cell.name, grid.values_of(cell), baseline));
    std::iter::once(baseline.variant(study, BASELINE, values, baseline)).chain(others).collect()
}

/// The distinct warnings of all variants. With `--instead`, each warning is prefixed with the first variant that has
/// it, and a branch's refusals are left out because they are reported separately.
fn warnings(
    grid: &VariantGrid,
    baseline: &ResolvedVariant,
    cells: &[ResolvedVariant],
    branches: &[BranchSummary],
    seed: u64,
) -> (Vec<Prose>, Vec<Diagnostic>) {
    let is_left_out = |warning: &Diagnostic| {
        baseline.warnings.iter().any(|known| known.diagnostic.message == warning.message)
            || branches.iter().any(|branch| branch.refusals.contains(&warning.clone().into()))
    };
    let (mut seen, mut texts, mut warnings, mut variant) = (IndexSet::new(), Vec::new(), Vec::new(), 0);
    let names = grid.cells.iter().map(|cell| cell.name.as_str());
    for (index, (name, each)) in [(BASELINE, baseline)].into_iter().chain(names.zip(cells)).enumerate() {
        variant += usize::from(!each.is_baseline);
        for Warning { diagnostic, text } in &each.warnings {
            if (index == 0 || branches.is_empty() || !is_left_out(diagnostic)) && seen.insert(diagnostic.to_string()) {
                let text = if branches.is_empty() { text.clone() } else { prose!["under ", name, ": ", text] };
                texts.push(text.in_run(if each.is_baseline { 0 } else { variant }, seed));
                let warning = diagnostic.clone();
                warnings.push(if branches.is_empty() { warning } else { warning.about(&format!("under {name}")) });
            }
        }
    }
    (texts, warnings)
}

/// Removes duplicates, keeping the order of first appearance.
fn distinct(texts: impl Iterator<Item = String>) -> Vec<String> {
    texts.collect::<IndexSet<_>>().into_iter().collect()
}
