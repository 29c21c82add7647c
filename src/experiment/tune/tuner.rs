//! From what the user asks for to a confirmed pick.

use std::sync::atomic::AtomicBool;

use super::search::{Job, Search};
use super::space::{Space, default_axes};
use super::{Aim, Tuning, parse};
use crate::analysis::metrics::ranked_resources;
use crate::experiment::randomness::is_random;
use crate::experiment::{Axis, CommandLine, Study, Workers};
use crate::input::{InputError, Warning};
use crate::model::{Release, Scenario, Settings};

/// What the user asks for, as typed.
pub struct Brief<'a> {
    pub goal: Option<&'a str>,
    pub maximize: bool,
    pub require: &'a [String],
    pub vary: &'a [Axis],
}

/// A search that is known to be sound, before anything runs.
pub struct Tuner<'a> {
    pub warnings: Vec<Warning>,
    space: Space<'a>,
    baseline: &'a Scenario,
    aim: Aim,
    is_random: bool,
}

pub struct Tuned<'a> {
    pub name: &'a str,
    pub aim: &'a Aim,
    pub keys: Vec<String>,
    /// By trial, then by key.
    pub values: Vec<Vec<String>>,
    pub tuning: Tuning,
    /// How many there are to choose from.
    pub settings: usize,
    pub first_seed: u64,
    pub release: Release,
    /// In any run.
    pub timeout_fired: bool,
    /// The pick's, if it meets the constraints and changes the pods-ready settings.
    pub configuration: Option<Settings>,
    /// Runs the pick, unless that is the baseline.
    pub rerun: Option<CommandLine>,
}

impl<'a> Tuner<'a> {
    /// Uses the rayon pool that it is called in.
    pub fn new(study: &'a Study, baseline: &'a Scenario, brief: &Brief) -> Result<Tuner<'a>, InputError> {
        let axes = if brief.vary.is_empty() { default_axes() } else { brief.vary.to_vec() };
        let mut space = Space { study, axes, timeout_fired: AtomicBool::new(false) };
        let (has_luck, warnings) = space.survey(brief.vary.is_empty())?;
        let mut resources: Vec<_> =
            ranked_resources(baseline).iter().map(|&id| baseline.names.resources[id].clone()).collect();
        resources.extend(resources.is_empty().then(|| "cpu".to_owned()));
        let aim = parse::parse(brief.goal, brief.maximize, brief.require, &space.axes, resources)?;
        Ok(Tuner { warnings, space, baseline, aim, is_random: has_luck || is_random(baseline) })
    }

    pub fn tune(&self, budget: usize, workers: &Workers) -> Result<Tuned<'_>, InputError> {
        let Tuner { space, baseline, aim, .. } = self;
        let bar = workers.progress(budget, "runs");
        let evaluate = |jobs: &[Job]| workers.collect(jobs.len(), &bar, |at| space.run(&jobs[at], baseline.seed, aim));
        let sizes: Vec<usize> = space.axes.iter().map(|axis| axis.values.len()).collect();
        let tuning = Search::new(aim, &sizes, evaluate).run(budget, !self.is_random)?;
        let pick = &tuning.trials[0];
        let changes = pick.point.as_deref().map(|point| space.changes(Some(point))).transpose()?;
        let resolved = changes.as_ref().map(|changes| space.study.resolve(changes)).transpose()?;
        let is_new = |settings: &Settings| pick.meets(aim) && settings.pods_ready != baseline.settings.pods_ready;
        Ok(Tuned {
            name: space.study.source.name(),
            aim,
            keys: space.axes.iter().map(|axis| axis.key.clone()).collect(),
            values: tuning.trials.iter().map(|trial| space.values(trial.point.as_deref(), baseline)).collect(),
            settings: sizes.iter().fold(1, |count: usize, &size| count.saturating_mul(size)),
            first_seed: baseline.seed,
            release: baseline.settings.release,
            timeout_fired: space.timeout_fired.load(std::sync::atomic::Ordering::Relaxed),
            configuration: resolved.map(|resolved| resolved.scenario.settings).filter(is_new),
            rerun: changes.map(|changes| space.study.command_line("run", &changes).option("--seed", baseline.seed)),
            tuning,
        })
    }
}
