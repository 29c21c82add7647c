//! The settings that may be tried, and a run of one of them.

use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;

use super::search::Job;
use super::{Aim, Reading};
use crate::analysis::metrics::Metrics;
use crate::analysis::tracker::Tracker;
use crate::experiment::Axis;
use crate::experiment::randomness::is_random;
use crate::experiment::study::{Changes, Study};
use crate::input::{InputError, Warning};
use crate::model::{Metric, Scenario};
use crate::sim;
use crate::text::words;

pub struct Space<'a> {
    pub study: &'a Study,
    pub axes: Vec<Axis>,
    /// In any run so far.
    pub timeout_fired: AtomicBool,
}

/// Of settings that tie, the one listed first is picked, so each list starts with the most cautious.
pub fn default_axes() -> Vec<Axis> {
    vec![
        Axis::new("timestamp", &["Eviction", "Creation"]),
        Axis::new("timeout", &["1h", "30m", "15m", "10m", "5m", "2m", "1m"]),
        Axis::new("backoffLimitCount", &["none", "10", "5", "3", "2", "1"]),
        Axis::new("backoffBaseSeconds", &["60", "10", "300"]),
    ]
}

impl Space<'_> {
    pub fn changes(&self, point: Option<&[usize]>) -> Result<Changes, InputError> {
        let sets = self.axes.iter().zip(point.unwrap_or_default()).map(|(axis, &value)| axis.set(value));
        self.study.varied(None, sets.collect())
    }

    pub fn values(&self, point: Option<&[usize]>, baseline: &Scenario) -> Vec<String> {
        let value = |(index, axis): (usize, &Axis)| match point {
            Some(point) => axis.values[point[index]].clone(),
            None => axis.value_in(&baseline.settings).unwrap_or_default(),
        };
        self.axes.iter().enumerate().map(value).collect()
    }

    /// Resolves every value once, so that a bad one is refused now, and says whether any makes the outcome random.
    /// A key with no effect is an error, unless it is a default, which an old release may lack.
    pub fn survey(&mut self, are_defaults: bool) -> Result<(bool, Vec<Warning>), InputError> {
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
        self.axes = effective;
        Ok((random, warnings))
    }

    pub fn run(&self, (point, offset): &Job, first_seed: u64, aim: &Aim) -> Result<Reading, InputError> {
        let changes = self.changes(point.as_deref())?;
        let (scenario, seed) = (self.study.resolve(&changes)?.scenario, first_seed.wrapping_add(*offset));
        let (mut tracker, mut metrics) = (Tracker::new(&scenario), Metrics::new(&scenario));
        let ending = sim::run(&scenario, seed, &mut tracker.telling(&mut metrics)).map_err(|halt| {
            let command = self.study.command_line("run", &changes).option("--seed", seed);
            InputError::new(format!("{}\nTo see it: {command}", words::halt(&halt, &scenario.names)))
        })?;
        let measured = metrics.finish(&tracker, ending);
        self.timeout_fired.fetch_or(measured.figures.count(Metric::Timeouts) > 0, Ordering::Relaxed);
        Ok(aim.read(&measured, point.as_deref()))
    }
}
