//! Runs `tune`, from the user's options to a confirmed best setting (the pick).

use rustc_hash::FxHashMap;

use super::pairing::Pairing;
use super::runner::Runner;
use super::search::Search;
use super::space::{Space, SpaceSummary};
use super::supply::{Stock, pool_supplies, supplies};
use super::{Effect, FRESH_OFFSET, Goal, Objective, PoolSupply, SearchKind, Supply, Trial, Tuning, flat, mean_total};
use crate::analysis::metrics::Backtest;
use crate::analysis::samples::{Sampler, Samples, share_lanes};
use crate::experiment::{Axis, CommandLine, RunError, Simulation, Study, Tolerance, Warning, Workers, WorkloadGroups};
use crate::input::{Diagnostic, Edits, Override};
use crate::model::{Metric, Scenario};

/// The report draws the baseline and the pick.
const CHART_RUNS: usize = 2;

/// What the user asks for, as typed.
pub struct TuneOptions<'a> {
    pub goal: Option<&'a str>,
    pub maximize: bool,
    pub require: &'a [String],
    pub vary: &'a [Axis],
    pub search: &'a [SearchKind],
    pub tolerance: Tolerance,
    /// The most runs to make, for any purpose.
    pub budget: usize,
}

/// A search that is checked and ready to start.
pub struct Tuner<'a> {
    pub warnings: Vec<Warning>,
    space: Space<'a>,
    baseline: &'a Scenario,
    objective: Objective,
    roster: WorkloadGroups,
    is_random: bool,
    budget: usize,
    /// The runs spent on finding out whether anything is random.
    survey_runs: usize,
}

pub struct Tuned<'a> {
    pub name: &'a str,
    pub objective: &'a Objective,
    pub baseline: &'a Scenario,
    pub roster: &'a WorkloadGroups,
    pub keys: Vec<String>,
    /// By trial, then by key.
    pub values: Vec<Vec<String>>,
    pub tuning: Tuning,
    /// The runs made outside the search: the test for randomness, and the charts.
    pub other_runs: usize,
    /// How many settings there are to choose from.
    pub settings: usize,
    /// The effect of the first trial, which is the pick.
    pub effect: Effect,
    /// The supply for each value tried, by the value's index. Empty unless the goal is the only varied key.
    pub supplies: FxHashMap<usize, Supply>,
    /// The first trial's pools. Empty, as is `baseline_pools`, unless a key changes the number of nodes.
    pub pools: Vec<PoolSupply>,
    pub baseline_pools: Vec<PoolSupply>,
    /// The node-count keys whose value in the first trial is at an end of their range.
    pub at_an_end: Vec<String>,
    pub backtest: Vec<Backtest>,
    /// Whether the search covers `waitForPodsReady` settings, but no timeout fired in any run.
    pub is_unexercised: bool,
    /// `None` where the first trial is the baseline.
    pub advice: Option<Advice>,
    /// The edits that turn the user's files into the first trial's setting.
    pub edits: Edits,
    /// One run of the baseline, and then of the first trial unless that is the baseline.
    pub samples: Vec<Samples>,
}

impl Tuned<'_> {
    /// The first of the seeds behind the first trial's figures.
    pub fn first_seed(&self) -> u64 {
        self.baseline.seed.wrapping_add(if self.tuning.trials[0].fresh.is_empty() { 0 } else { FRESH_OFFSET })
    }
}

/// The first trial, as changes to make.
pub struct Advice {
    /// The overrides that remain after those found to have no effect are pruned.
    pub sets: Vec<Override>,
    pub scenario: Scenario,
    pub warnings: Vec<Warning>,
    pub rerun: CommandLine,
}

impl<'a> Tuner<'a> {
    /// Checks the axes' values in parallel, on the caller's rayon pool.
    pub fn new(study: &'a Study, baseline: &'a Scenario, options: &TuneOptions) -> Result<Tuner<'a>, Diagnostic> {
        let mut space = Space::new(study, baseline, options.search, options.vary)?;
        let objective = Objective::new(options, &space.axes, baseline)?;
        let SpaceSummary { is_random, runs: survey_runs, warnings } = space.survey(baseline, options.budget)?;
        let (roster, budget) = (WorkloadGroups::of(baseline), options.budget);
        Ok(Tuner { warnings, space, baseline, objective, roster, is_random, budget, survey_runs })
    }

    pub fn tune(&self, workers: &Workers) -> Result<Tuned<'_>, RunError> {
        let Tuner { space, baseline, objective, roster, .. } = self;
        let budget = self.budget - self.survey_runs - CHART_RUNS;
        let mut pairing = Pairing::new(workers, workers.progress(budget + CHART_RUNS, "runs"));
        let runner = Runner { space, objective, roster, first_seed: baseline.seed };
        let run = |point: Option<&[usize]>, offset| runner.run_point(point, offset);
        let search_grid = space.search_grid();
        let for_pruning = if space.axes.len() > 1 { budget / 16 } else { 0 };
        let search = Search::new(objective, &search_grid, |jobs: &_| pairing.evaluate(jobs, &run));
        let mut tuning = search.run(budget - for_pruning, !self.is_random)?;

        let mut values: Vec<_> =
            tuning.trials.iter().map(|trial| space.values(trial.point.as_deref(), baseline)).collect();
        let (pick, mut runs_left) = (&tuning.trials[0], budget.saturating_sub(tuning.runs));
        let spare = runs_left;
        let sets =
            pick.point.as_ref().map(|point| self.prune(pick, point, &runner, &pairing, &mut runs_left)).transpose()?;
        for (key, own) in space.values(None, baseline).into_iter().enumerate() {
            if sets.iter().flatten().all(|(changed, _)| *changed != key) && !own.is_empty() {
                values[0][key] = own;
            }
        }
        tuning.runs += spare - runs_left;
        let no_timeouts = |trial: &Trial| {
            [&trial.searched, &trial.fresh]
                .iter()
                .all(|all| mean_total(&flat(Metric::Timeouts), all).unwrap_or(0.0) == 0.0)
        };
        let overrides = space.study.overrides(&space.changes(sets.as_deref().unwrap_or_default())?)?;
        let advice = sets.map(|sets| self.advice(sets)).transpose()?;
        let scenarios: Vec<_> = [*baseline].into_iter().chain(advice.as_ref().map(|advice| &advice.scenario)).collect();
        let (mut pools, mut baseline_pools) = (Vec::new(), Vec::new());
        if space.axes.iter().any(|axis| axis.set(0).is_of_nodes()) {
            pools = pool_supplies(scenarios[scenarios.len() - 1], &space.study.source.node_groups(&overrides)?);
            baseline_pools = pool_supplies(baseline, &space.groups);
        }
        let sample = |index: usize| {
            let sampler = Sampler::of_sweep(scenarios[index], index, scenarios.len());
            // The causes of waits take a second run, which only what is left of the budget may pay for.
            let sampler = if runs_left >= scenarios.len() { sampler } else { sampler.without_causes() };
            Simulation::new(scenarios[index], baseline.seed).sampler(Some(sampler)).measure().map(|run| run.samples)
        };
        let mut samples: Vec<_> =
            workers.collect(scenarios.len(), &pairing.bar, sample)?.into_iter().flatten().collect();
        share_lanes(samples.iter_mut());
        Ok(Tuned {
            other_runs: self.survey_runs + samples.iter().map(Samples::runs).sum::<usize>(),
            samples,
            edits: space.study.source.edits(&overrides)?,
            pools,
            baseline_pools,
            at_an_end: tuning.trials[0].point.as_ref().map(|point| space.sizes_at_an_end(point)).unwrap_or_default(),
            name: space.study.source.name(),
            objective,
            baseline,
            roster,
            keys: space.keys(),
            values,
            settings: search_grid.settings(),
            effect: Effect::of(tuning.trials[0].readings(), objective.tolerance),
            supplies: self.supplies(&tuning)?,
            backtest: pairing.baselines.remove(&0).map(|run| run.backtest).unwrap_or_default(),
            is_unexercised: space.axes.iter().any(Axis::is_of_pods_ready) && tuning.trials.iter().all(no_timeouts),
            advice,
            tuning,
        })
    }

    /// The point's overrides, without those that make no difference to any run of the pick.
    fn prune(
        &self,
        pick: &Trial,
        point: &[usize],
        runner: &Runner,
        pairing: &Pairing,
        runs_left: &mut usize,
    ) -> Result<Vec<(usize, Override)>, RunError> {
        let (space, mut sets) = (&self.space, self.space.sets(point));
        let whole = space.study.scenario(&space.changes(&sets)?)?;
        let first = if pick.fresh.is_empty() { 0 } else { FRESH_OFFSET };
        for (key, _) in sets.clone().into_iter().take(self.budget) {
            let is_the_goal = matches!(self.objective.goal, Goal::Setting(axis, _) if axis == key);
            if is_the_goal || space.is_balanced(key) || sets.len() == 1 {
                continue;
            }
            let fewer: Vec<_> = sets.iter().filter(|(each, _)| *each != key).cloned().collect();
            let changes = space.changes(&fewer)?;
            // The other overrides may be valid only together with this key.
            let Ok(scenario) = space.study.scenario(&changes) else { continue };
            let readings = if scenario == whole { &[] } else { pick.readings() };
            let affordable = &readings[..readings.len().min(*runs_left)];
            let differs_at = runner.first_difference(pairing, &changes, point, first, affordable)?;
            *runs_left -= differs_at.map_or(affordable.len(), |at| at + 1);
            if differs_at.is_none() && affordable.len() == readings.len() {
                sets = fewer;
            }
        }
        Ok(sets)
    }

    fn advice(&self, sets: Vec<(usize, Override)>) -> Result<Advice, Diagnostic> {
        let (study, changes) = (self.space.study, self.space.changes(&sets)?);
        let (scenario, warnings) = study.resolve(&changes)?;
        let rerun = study.command_line("run", &changes).option("--seed", self.baseline.seed);
        Ok(Advice { sets: sets.into_iter().map(|(_, set)| set).collect(), scenario, warnings, rerun })
    }

    fn supplies(&self, tuning: &Tuning) -> Result<FxHashMap<usize, Supply>, Diagnostic> {
        let (Goal::Setting(..), [_]) = (&self.objective.goal, &self.space.axes[..]) else {
            return Ok(FxHashMap::default());
        };
        let tried: Vec<usize> = tuning.trials.iter().filter_map(|trial| Some(trial.point.as_ref()?[0])).collect();
        let stock = |&value| Ok(Stock::of(&self.space.study.scenario(&self.space.changes_at(Some(&[value]))?)?));
        let stocks = tried.iter().map(stock).collect::<Result<Vec<_>, Diagnostic>>()?;
        Ok(tried.into_iter().zip(supplies(&stocks)).collect())
    }
}
