//! Finds which of Kueue's changes make a variant differ from another release, by switching one at a time.

use std::cmp::Reverse;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::experiment::study::{Changes, Study};
use crate::experiment::{CommandLine, in_parallel, measure};
use crate::input::Override;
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
    /// The override that takes the change back or, for a gate that is gone, makes it in the older release. In a fleet
    /// there may be several, with `--set` between them.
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
    /// `clusters` are those whose release changes: workers, or `None` for the scenario's own.
    pub fn of(
        study: &Study,
        (variant, changes): (usize, &Changes),
        clusters: &[Option<&str>],
        [older, newer]: [Release; 2],
        (first_seed, seeds): (u64, usize),
    ) -> Option<ReleaseDifference> {
        let read = |release: Release, switches: &[Override]| {
            let mut changes = changes.clone();
            let set = |&worker: &Option<&str>| Override::on(worker, "release", release.to_string());
            changes.sets.extend(clusters.iter().map(set));
            changes.sets.extend_from_slice(switches);
            study.read(&changes).ok()
        };
        let run = |scenario: &Scenario, seed| {
            let measured = measure(scenario, seed).ok()?;
            let lives = measured.lives.values();
            let of_workloads = lives.map(|life| (life.started(), life.finished(), life.outcome())).collect();
            Some(Outcomes { of_workloads, wait: measured.figures[Metric::WaitMean] })
        };
        let (old, new) = (read(older, &[])?, read(newer, &[])?);
        let mut difference =
            ReleaseDifference { variant, older, newer, seed: first_seed, workloads: 0, causes: Vec::new() };
        for seed in (0..MOST_SEEDS.min(seeds as u64)).map(|nth| first_seed.wrapping_add(nth)) {
            let (before, after) = (run(&old.scenario, seed)?, run(&new.scenario, seed)?);
            (difference.seed, difference.workloads) = (seed, after.differences(&before));
            if difference.workloads == 0 {
                continue;
            }
            // By quirk or gate: whether it is switched in the older release, and its switch on each cluster.
            let mut changed = IndexMap::<&str, (bool, Vec<Override>)>::new();
            for &worker in clusters {
                let pairs = old.mechanisms(worker).into_iter().zip(new.mechanisms(worker));
                for (old, new) in pairs.filter(|(old, new)| old.is_on != new.is_on) {
                    let (_, switches) = changed.entry(new.name).or_insert((new.switch.is_none(), Vec::new()));
                    switches.extend(new.switch.or(old.switch).map(|(key, value)| Override::on(worker, &key, value)));
                }
            }
            let switch_alone = |index: usize| {
                let (&name, &(is_of_older, ref switches)) = changed.get_index(index)?;
                let flags = CommandLine::default().options("--set", switches).to_string();
                let switch = flags.strip_prefix("--set ")?.to_owned();
                let switched = run(&read(if is_of_older { older } else { newer }, switches)?.scenario, seed)?;
                let (without, with) = if is_of_older { (&before, &switched) } else { (&switched, &after) };
                Some(ReleaseChange {
                    name: name.to_owned(),
                    switch,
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
