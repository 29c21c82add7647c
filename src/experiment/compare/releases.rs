//! Finds which of Kueue's changes make a variant differ from another release, by switching one at a time.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use crate::experiment::study::{Changes, Study};
use crate::experiment::{in_parallel, measure};
use crate::input::{Mechanism, Override};
use crate::model::{Metric, Release, Scenario, SharedSort};

/// Each release is run on at most this many seeds, to find one on which they differ.
const MOST_SEEDS: u64 = 5;

/// How two releases differ on one variant.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReleaseDifference {
    pub variant: usize,
    pub older: Release,
    pub newer: Release,
    /// The first seed on which the releases differ, or else the last that was tried.
    pub seed: u64,
    /// How many workloads start or end otherwise.
    pub workloads: usize,
    /// The changes that matter when switched alone, the largest first.
    pub causes: Vec<ReleaseChange>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReleaseChange {
    /// The name of the quirk or the gate.
    pub name: String,
    /// The override that takes the change back or, for a gate that is gone, makes it in the older release.
    pub switch: String,
    pub is_of_older: bool,
    pub workloads: usize,
    /// The mean wait in seconds, without the change and with it.
    pub waits: [Option<f64>; 2],
}

/// When each workload started and finished, and how it ended.
struct Outcomes<T> {
    of_workloads: Vec<T>,
    wait: Option<f64>,
}

impl<T: PartialEq> Outcomes<T> {
    fn differences(&self, other: &Outcomes<T>) -> usize {
        self.of_workloads.iter().zip(&other.of_workloads).filter(|(one, other)| one != other).count()
    }
}

impl ReleaseDifference {
    /// Compares the variant with `changes` under two releases, the older first. `None` if it cannot run under both.
    pub fn of(
        study: &Study,
        (variant, changes): (usize, &Changes),
        [older, newer]: [Release; 2],
        (first_seed, seeds): (u64, usize),
    ) -> Option<ReleaseDifference> {
        let read = |release: Release, switch: Option<&Override>| {
            let mut changes = changes.clone();
            changes.sets.push(Override { key: "release".into(), value: release.to_string() });
            changes.sets.extend(switch.cloned());
            study.read(&changes).ok()
        };
        let run = |scenario: &Scenario, seed| {
            let measured = measure(scenario, seed).ok()?;
            let lives = measured.lives.values();
            let of_workloads = lives.map(|life| (life.started(), life.finished(), life.outcome())).collect();
            Some(Outcomes { of_workloads, wait: measured.figures[Metric::WaitMean] })
        };
        let (old, new) = (read(older, None)?, read(newer, None)?);
        let mut difference =
            ReleaseDifference { variant, older, newer, seed: first_seed, workloads: 0, causes: Vec::new() };
        for seed in (0..MOST_SEEDS.min(seeds as u64)).map(|nth| first_seed.wrapping_add(nth)) {
            let (before, after) = (run(&old.scenario, seed)?, run(&new.scenario, seed)?);
            (difference.seed, difference.workloads) = (seed, after.differences(&before));
            if difference.workloads == 0 {
                continue;
            }
            let pairs = old.mechanisms().into_iter().zip(new.mechanisms());
            let changed: Vec<(Mechanism, Mechanism)> = pairs.filter(|(old, new)| old.is_on != new.is_on).collect();
            let switch_alone = |index: usize| {
                let (old, new) = &changed[index];
                let is_of_older = new.switch.is_none();
                let (release, mechanism) = if is_of_older { (older, old) } else { (newer, new) };
                let switch = mechanism.switch.clone().map(|(key, value)| Override { key, value })?;
                let switched = run(&read(release, Some(&switch))?.scenario, seed)?;
                let (without, with) = if is_of_older { (&before, &switched) } else { (&switched, &after) };
                Some(ReleaseChange {
                    name: new.name.to_owned(),
                    switch: switch.to_string(),
                    is_of_older,
                    workloads: with.differences(without),
                    waits: [without.wait, with.wait],
                })
            };
            let causes = in_parallel(changed.len(), &switch_alone).into_iter().flatten();
            difference.causes = causes.filter(|cause| cause.workloads > 0).collect();
            difference.causes.shared_sort_by_key(|cause| {
                let [without, with] = cause.waits.map(Option::unwrap_or_default);
                Reverse((((with - without).abs() * 1000.0) as u64, cause.workloads))
            });
            break;
        }
        Some(difference)
    }
}
