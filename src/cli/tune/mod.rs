//! `tune`: the settings that serve a goal best.

mod aim;

use std::sync::atomic::{AtomicBool, Ordering};

use clap::Args;
use rayon::prelude::*;

use super::flags::{JobsFlag, OutFlag, ScenarioFlags};
use super::study::{Changes, Study};
use super::sweep::{Axis, RUNS, in_order, is_random};
use super::{Failure, Status, console};
use crate::analysis::metrics::{Metrics, ranked_resources};
use crate::analysis::tracker::Tracker;
use crate::analysis::tune::{Aim, Job, Point, Reading, Search};
use crate::input::InputError;
use crate::model::{Metric, Scenario};
use crate::output::tuning::{self, Tuned};
use crate::output::{OutDir, ResultFile, configuration};
use crate::sim;

const EXAMPLES: &str = "\
With no goal it seeks the least quota_held_not_ready; with no constraint either, it requires deactivated_sound<=0.
A figure is a flat key of summary.json, or utilization, quota_held_not_ready or work_lost, with an optional :RESOURCE.

Examples:
  kueue-sim tune scenario.yaml --require 'deactivated_sound<=0' --require 'wait_p95<=1h'
  kueue-sim tune scenario.yaml --minimize wait_p95 --vary timeout=2m,5m,10m --vary timestamp=Eviction,Creation
  kueue-sim tune scenario.yaml --vary 'nodes[gpu].count=8,12,16' --minimize 'nodes[gpu].count' --require 'wait_p95<=1h'";

const FILES: &[ResultFile] = &[tuning::FILE, configuration::FILE];

/// Search settings for a goal, and confirm the pick on fresh seeds
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Tune {
    #[command(flatten)]
    scenario: ScenarioFlags,

    /// The goal: a figure or a varied key to make small
    #[arg(long, value_name = "FIGURE", conflicts_with = "maximize")]
    minimize: Option<String>,

    /// The goal: a figure or a varied key to make large
    #[arg(long, value_name = "FIGURE")]
    maximize: Option<String>,

    /// A bound on a figure's mean over the seeds, such as 'wait_p95<=1h' or 'utilization>=80%' (repeatable)
    #[arg(long, value_name = "CONSTRAINT")]
    require: Vec<String>,

    /// A key to search, with its values (repeatable) [default: ordering, timeout, limit and backoff]
    #[arg(long, value_name = "KEY=A,B,...")]
    vary: Vec<Axis>,

    /// The most runs to spend, confirmation included
    #[arg(long, value_name = "RUNS", default_value_t = 400, value_parser = clap::value_parser!(u64).range(30..=RUNS.most))]
    budget: u64,

    #[command(flatten)]
    jobs: JobsFlag,

    #[command(flatten)]
    out: OutFlag,
}

/// The settings that may be tried.
struct Space<'a> {
    study: &'a Study,
    axes: Vec<Axis>,
    /// In any run so far.
    timeout_fired: AtomicBool,
}

impl Tune {
    pub fn execute(self) -> Result<Status, Failure> {
        let study = Study::open(&self.scenario)?;
        let baseline = study.resolve_one(None)?.scenario;
        let pool = self.jobs.pool()?;
        let axes = if self.vary.is_empty() { default_axes() } else { self.vary.clone() };
        let mut space = Space { study: &study, axes, timeout_fired: AtomicBool::new(false) };
        let is_random = pool.install(|| space.survey(self.vary.is_empty()))? || is_random(&baseline);
        let aim = self.aim(&space, &baseline)?;
        let mut out = OutDir::open(&self.out.folder(study.source.name()), FILES)?;
        FILES.iter().try_for_each(|file| out.check(file.name))?;

        let bar = console::progress(self.budget as usize, "runs");
        let evaluate = |jobs: &[Job]| {
            let mut readings = Vec::new();
            let run = |index: usize| space.run(&jobs[index], baseline.seed, &aim).inspect(|_| bar.inc(1));
            in_order(&pool, jobs.len(), run, |reading| {
                readings.push(reading);
                Ok(())
            })?;
            Ok::<_, Failure>(readings)
        };
        let sizes: Vec<usize> = space.axes.iter().map(|axis| axis.values.len()).collect();
        let tuning = Search::new(&aim, &sizes, evaluate).run(self.budget as usize, !is_random)?;
        drop(bar);

        let values = |point: &Option<Point>| space.values(point.as_deref(), &baseline);
        let tuned = Tuned {
            name: study.source.name(),
            aim: &aim,
            keys: space.axes.iter().map(|axis| axis.key.clone()).collect(),
            values: tuning.trials.iter().map(|trial| values(&trial.point)).collect(),
            tuning: &tuning,
            settings: sizes.iter().fold(1, |count: usize, &size| count.saturating_mul(size)),
            first_seed: baseline.seed,
            release: baseline.settings.release,
            timeout_fired: space.timeout_fired.load(Ordering::Relaxed),
        };
        out.write(tuning::FILE.name, |file| tuned.write_csv(file))?;
        let mut paragraphs = tuned.paragraphs();
        paragraphs.extend(space.advice(&tuned, &baseline, &mut out)?);
        console::publish(out, &paragraphs)?;
        Ok(Status::Success)
    }

    fn aim(&self, space: &Space, baseline: &Scenario) -> Result<Aim, InputError> {
        let goal = self.minimize.as_deref().or(self.maximize.as_deref());
        let mut resources: Vec<_> =
            ranked_resources(baseline).iter().map(|&id| baseline.names.resources[id].clone()).collect();
        resources.extend(resources.is_empty().then(|| "cpu".to_owned()));
        aim::parse(goal, self.maximize.is_some(), &self.require, &space.axes, resources)
    }
}

/// Of settings that tie, the one listed first is picked, so each list starts with the most cautious.
fn default_axes() -> Vec<Axis> {
    vec![
        Axis::new("timestamp", &["Eviction", "Creation"]),
        Axis::new("timeout", &["1h", "30m", "15m", "10m", "5m", "2m", "1m"]),
        Axis::new("backoffLimitCount", &["none", "10", "5", "3", "2", "1"]),
        Axis::new("backoffBaseSeconds", &["60", "10", "300"]),
    ]
}

impl Space<'_> {
    fn changes(&self, point: Option<&[usize]>) -> Result<Changes, InputError> {
        let sets = self.axes.iter().zip(point.unwrap_or_default()).map(|(axis, &value)| axis.set(value));
        self.study.varied(None, sets.collect())
    }

    fn values(&self, point: Option<&[usize]>, baseline: &Scenario) -> Vec<String> {
        let value = |(index, axis): (usize, &Axis)| match point {
            Some(point) => axis.values[point[index]].clone(),
            None => axis.value_in(&baseline.settings).unwrap_or_default(),
        };
        self.axes.iter().enumerate().map(value).collect()
    }

    /// Resolves every value once, so that a bad one is refused now, and says whether any makes the outcome random.
    /// A key with no effect is an error, unless it is a default, which an old release may lack.
    fn survey(&mut self, are_defaults: bool) -> Result<bool, InputError> {
        Axis::check_distinct(&self.axes)?;
        let origin = vec![0; self.axes.len()];
        let first = self.study.resolve(&self.changes(Some(&origin))?)?;
        let mut warnings = first.warnings;
        let (mut random, mut effective) = (is_random(&first.scenario), Vec::new());
        for (index, axis) in self.axes.iter().enumerate() {
            let look = |value: usize| {
                let point = [&origin[..index], &[value], &origin[index + 1..]].concat();
                let resolved = self.study.resolve(&self.changes(Some(&point))?)?;
                let differs = resolved.scenario.seed == first.scenario.seed && resolved.scenario != first.scenario;
                Ok((differs, !random && is_random(&resolved.scenario), resolved.warnings))
            };
            let looks: Vec<Result<_, InputError>> = (1..axis.values.len()).into_par_iter().map(look).collect();
            let looks = looks.into_iter().collect::<Result<Vec<_>, _>>()?;
            if looks.is_empty() || looks.iter().any(|&(differs, ..)| differs) {
                effective.push(axis.clone());
            } else if !are_defaults {
                return Err(axis.has_no_effect());
            }
            random |= looks.iter().any(|&(_, is_random, _)| is_random);
            warnings.extend(looks.into_iter().flat_map(|(.., warnings)| warnings));
        }
        warnings.iter().for_each(console::warn);
        self.axes = effective;
        Ok(random)
    }

    fn run(&self, (point, offset): &Job, first_seed: u64, aim: &Aim) -> Result<Reading, Failure> {
        let changes = self.changes(point.as_deref())?;
        let (scenario, seed) = (self.study.resolve(&changes)?.scenario, first_seed.wrapping_add(*offset));
        let (mut tracker, mut metrics) = (Tracker::new(&scenario), Metrics::new(&scenario));
        let ending = sim::run(&scenario, seed, &mut tracker.telling(&mut metrics)).map_err(|halt| {
            let command = self.study.command_line("run", &changes).option("--seed", seed);
            Failure::input(format!("{}\nTo see it: {command}", Failure::halted(&halt, &scenario.names)))
        })?;
        let measured = metrics.finish(&tracker, ending);
        self.timeout_fired.fetch_or(measured.figures.count(Metric::Timeouts) > 0, Ordering::Relaxed);
        Ok(aim.read(&measured, point.as_deref()))
    }

    /// What to paste, and how to look closer. Only a pick that meets the constraints gets a Configuration.
    fn advice(&self, tuned: &Tuned, baseline: &Scenario, out: &mut OutDir) -> Result<Vec<String>, Failure> {
        let Some(point) = tuned.tuning.trials[0].point.as_deref() else { return Ok(Vec::new()) };
        let changes = self.changes(Some(point))?;
        let settings = self.study.resolve(&changes)?.scenario.settings;
        let mut advice = Vec::new();
        if tuned.meets_constraints() && settings.pods_ready != baseline.settings.pods_ready {
            let snippet = configuration::snippet(&settings);
            out.write(configuration::FILE.name, |file| write!(file, "{}\n{snippet}", configuration::FILE.mark))?;
            advice.push(format!("For Kueue's Configuration:\n\n{snippet}"));
        }
        let command = self.study.command_line("run", &changes).option("--seed", baseline.seed);
        advice.push(format!("To run it with its full timeline:\n  {command}"));
        Ok(advice)
    }
}
