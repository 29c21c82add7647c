//! What became of each workload, in a form that can be set against another run's.

use serde::{Deserialize, Serialize};

use super::Roster;
use crate::analysis::metrics::{Measured, Outcome};
use crate::model::{Id, Span, WorkloadId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredFate", into = "StoredFate")]
pub struct Fate {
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

impl Fate {
    /// In the roster's order.
    pub fn of_all(measured: &Measured, roster: &Roster) -> Vec<Fate> {
        let fate = |index: usize| {
            let id = WorkloadId::new(index);
            let (life, submit) = (&measured.lives[id], measured.submit(id));
            Fate {
                wait: life.started().map(|time| time - submit),
                turnaround: life.finished().map(|time| time - submit),
                deactivated: life.outcome() == Outcome::Deactivated,
            }
        };
        match roster.positions_in(&measured.scenario.names.workloads) {
            None => (0..measured.lives.len()).map(fate).collect(),
            Some(positions) => positions.into_iter().map(|index| index.map(fate).unwrap_or_default()).collect(),
        }
    }
}
