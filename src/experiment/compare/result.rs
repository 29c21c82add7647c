//! All that a comparison keeps of one run. Shards store it.

use serde::{Deserialize, Serialize};

use super::Sweep;
use crate::analysis::findings::Finding;
use crate::analysis::metrics::{Backtest, Curve, Figures, Measured, Outcome};
use crate::analysis::samples::{self, Samples};
use crate::model::{Ending, Id, Span, WorkloadId};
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
    /// By the sweep's resources; `None` for one that this variant does not know.
    pub(super) curves: Vec<Option<Curve>>,
    /// In the roster's order. Dropped once the run is paired.
    pub(super) fates: Vec<Fate>,
}

/// What became of one workload.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredFate", into = "StoredFate")]
pub(super) struct Fate {
    /// Submit to first PodsReady.
    pub wait: Option<Span>,
    pub turnaround: Option<Span>,
    pub deactivated: bool,
}

/// A shard holds millions, so they go without their field names.
type StoredFate = (Option<Span>, Option<Span>, u8);

impl From<StoredFate> for Fate {
    fn from((wait, turnaround, deactivated): StoredFate) -> Fate {
        Fate { wait, turnaround, deactivated: deactivated != 0 }
    }
}

impl From<Fate> for StoredFate {
    fn from(fate: Fate) -> StoredFate {
        (fate.wait, fate.turnaround, fate.deactivated.into())
    }
}

impl RunResult {
    /// `index` is the run's place in the sweep.
    pub fn of(measured: &Measured, sweep: &Sweep, index: usize) -> RunResult {
        let scenario = measured.scenario;
        let fate = |index: usize| {
            let id = WorkloadId::new(index);
            let (life, submit) = (&measured.lives[id], scenario.workloads[id].submit);
            Fate {
                wait: life.started().map(|time| time - submit),
                turnaround: life.finished().map(|time| time - submit),
                deactivated: life.outcome() == Outcome::Deactivated,
            }
        };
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
            fates: match sweep.roster.positions_in(&scenario.names.workloads) {
                None => (0..measured.lives.len()).map(fate).collect(),
                Some(positions) => positions.into_iter().map(|index| index.map(fate).unwrap_or_default()).collect(),
            },
        }
    }

    /// Whether the two runs went alike for every workload.
    pub fn is_like(&self, other: &RunResult) -> bool {
        self.figures == other.figures && self.fates == other.fates && self.curves == other.curves
    }
}
