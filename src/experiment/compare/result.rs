//! All that a comparison keeps of one run. Shards store it.

use serde::{Deserialize, Serialize};

use super::Sweep;
use crate::analysis::expect::Judgement;
use crate::analysis::findings::Finding;
use crate::analysis::metrics::{Backtest, Curve, Figures, Measured};
use crate::analysis::samples::{self, Samples};
use crate::experiment::Fate;
use crate::model::{Ending, Values};
use crate::text::words;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunResult {
    pub ending: Ending,
    pub figures: Figures,
    pub lower_bounds: bool,
    /// Some of the workloads that were left, in words.
    pub unfinished: String,
    /// For the sweep's first run only.
    pub backtest: Vec<Backtest>,
    pub findings: Vec<Finding>,
    /// For the runs that the report may draw.
    #[serde(deserialize_with = "samples::read_stored")]
    pub samples: Option<Samples>,
    /// By the sweep's bounds.
    #[serde(default)]
    pub(super) readings: Vec<Values>,
    /// Each with its text. Bounds that are relative to the baseline are not judged yet.
    #[serde(default)]
    pub(super) expectations: Vec<(String, Judgement)>,
    /// By the sweep's resources; `None` for one that this variant does not know.
    pub(super) curves: Vec<Option<Curve>>,
    /// In the roster's order. Dropped once the run is paired.
    pub(super) fates: Vec<Fate>,
}

impl RunResult {
    /// `index` is the run's place in the sweep.
    pub fn of(measured: &Measured, sweep: &Sweep, index: usize) -> RunResult {
        let scenario = measured.scenario;
        let curve = |name| Some(measured.curve(scenario.names.resources.iter().find(|(_, each)| *each == name)?.0));
        RunResult {
            ending: measured.ending,
            figures: measured.figures.clone(),
            lower_bounds: measured.lower_bounds,
            unfinished: words::some_of(measured.unfinished()),
            backtest: if index == 0 { measured.backtest() } else { Vec::new() },
            findings: Vec::new(),
            samples: None,
            curves: sweep.resources.iter().map(curve).collect(),
            readings: sweep.bounds().map(|each| measured.read(&each.constraint.figure)).collect(),
            expectations: Vec::new(),
            fates: Fate::of_all(measured, &sweep.roster),
        }
    }

    /// Whether the two runs went alike for every workload.
    pub fn is_like(&self, other: &RunResult) -> bool {
        self.figures == other.figures && self.fates == other.fates && self.curves == other.curves
    }
}
