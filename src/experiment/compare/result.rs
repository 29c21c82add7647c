//! Holds what a comparison keeps of one run, which is also what a shard stores.

use serde::{Deserialize, Serialize};

use super::Sweep;
use super::stored::StoredCurve;
use crate::analysis::expect::ExpectationResult;
use crate::analysis::findings::Finding;
use crate::analysis::metrics::{Backtest, Usage, WindowedFigures, WindowedValues};
use crate::analysis::samples::{self, Samples};
use crate::experiment::{GroupRun, RunOutcome, WorkloadOutcome};
use crate::model::{Ending, Id, Time};
use crate::text::Prose;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunResult {
    pub ending: Ending,
    /// The scenario's `window`.
    #[serde(default)]
    pub(super) given_end: Option<Time>,
    pub(super) figures: WindowedFigures,
    pub lower_bounds: bool,
    /// The names of some unfinished workloads, as a phrase for the outputs.
    pub unfinished: Prose,
    /// Empty except in the sweep's first run.
    pub backtest: Vec<Backtest>,
    pub findings: Vec<Finding>,
    /// Chart data, kept only for the runs that the report may draw.
    #[serde(deserialize_with = "samples::read_stored")]
    pub samples: Option<Samples>,
    /// One reading for each of `Sweep::bounds`.
    #[serde(default)]
    pub(super) readings: Vec<WindowedValues>,
    /// Each expectation's text and result. Bounds that are relative to the baseline are not judged yet.
    #[serde(default)]
    pub(super) expectations: Vec<(String, ExpectationResult)>,
    /// One entry for each of `Sweep::resources`; `None` for a resource that this variant does not have.
    #[serde(default)]
    pub(super) usage: Vec<Option<Usage>>,
    /// What shard format 1 stores instead of `usage`.
    #[serde(default, skip_serializing)]
    curves: Vec<Option<StoredCurve>>,
    /// One entry for each group of `Sweep::roster`. Empty in shard format 1.
    #[serde(default)]
    pub(super) groups: Vec<GroupRun>,
    /// In a fleet, the workers' values of each of `OF_CLUSTER`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) clusters: Vec<WindowedValues>,
    /// Each workload's outcome, in the order of `Sweep::roster`. Dropped once the run is paired with the baseline's.
    #[serde(rename = "fates")]
    pub(super) outcomes: Vec<WorkloadOutcome>,
}

impl RunResult {
    /// `index` is the run's place in the sweep.
    pub fn of(run: RunOutcome, sweep: &Sweep, index: usize) -> RunResult {
        let measured = &run.measured;
        let scenario = measured.scenario;
        let usage = measured.usage();
        let usage_of =
            |name| Some(usage[scenario.names.resources.iter().find(|(_, each)| *each == name)?.0.index()].clone());
        RunResult {
            ending: measured.ending,
            given_end: measured.given_end,
            figures: measured.windowed.clone(),
            lower_bounds: measured.lower_bounds,
            unfinished: Prose::some_of(measured.unfinished(), Prose::workload),
            backtest: if index == 0 { measured.backtest() } else { Vec::new() },
            findings: run.findings,
            samples: run.samples,
            usage: sweep.resources.iter().map(usage_of).collect(),
            curves: Vec::new(),
            groups: GroupRun::of_all(measured, &sweep.roster),
            clusters: super::clusters::read(measured, &sweep.resources[0]),
            readings: sweep.bounds().map(|each| measured.read_for(&each.constraint)).collect(),
            expectations: scenario
                .expectations
                .iter()
                .map(|each| each.text.clone())
                .zip(run.checker.judge(measured, None))
                .collect(),
            outcomes: WorkloadOutcome::of_all(measured, &sweep.roster),
        }
    }

    /// Converts the `curves` of a run from a format 1 shard to `usage`.
    pub(super) fn migrated(mut self) -> RunResult {
        self.usage.extend(self.curves.drain(..).map(|curve| curve?.usage()));
        self
    }

    /// Drops what only pairing needs.
    pub(super) fn slim_down(&mut self) {
        (self.outcomes, self.usage, self.groups, self.figures) = Default::default();
        (self.readings, self.expectations, self.clusters) = Default::default();
    }

    /// Whether the two runs went alike for every workload.
    pub fn is_like(&self, other: &RunResult) -> bool {
        self.figures == other.figures
            && self.outcomes == other.outcomes
            && self.usage == other.usage
            && self.clusters == other.clusters
    }
}
