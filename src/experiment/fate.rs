//! What became of each workload, in a form that can be set against another run's.

use serde::{Deserialize, Serialize};

use super::Roster;
use crate::analysis::metrics::{Elapsed, Measured, Outcome};
use crate::model::{Id, JobId, Span, Time};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredFate", into = "StoredFate")]
pub struct Fate {
    /// Submit to first PodsReady.
    pub wait: Option<Span>,
    pub turnaround: Option<Span>,
    pub deactivated: bool,
    pub delay: Option<Elapsed>,
}

/// A shard holds millions, so they go without their field names.
/// The last two are the delay if it is final, and else the time from which it counts. Format 1 has neither.
#[derive(Serialize, Deserialize)]
struct StoredFate(Option<Span>, Option<Span>, u8, #[serde(default)] Option<Span>, #[serde(default)] Option<Time>);

impl From<StoredFate> for Fate {
    fn from(StoredFate(wait, turnaround, deactivated, delay, since): StoredFate) -> Fate {
        let delay = delay.map(Elapsed::Final).or(since.map(Elapsed::Since));
        Fate { wait, turnaround, deactivated: deactivated != 0, delay }
    }
}

impl From<Fate> for StoredFate {
    fn from(fate: Fate) -> StoredFate {
        let (delay, since) = match fate.delay {
            Some(Elapsed::Final(delay)) => (Some(delay), None),
            Some(Elapsed::Since(time)) => (None, Some(time)),
            None => (None, None),
        };
        StoredFate(fate.wait, fate.turnaround, fate.deactivated.into(), delay, since)
    }
}

impl Fate {
    /// In the roster's order.
    pub fn of_all(measured: &Measured, roster: &Roster) -> Vec<Fate> {
        let fate = |index: usize| {
            let id = JobId::new(index);
            let (life, submit) = (&measured.lives[id], measured.submit(id));
            Fate {
                wait: life.started().map(|time| time - submit),
                turnaround: life.finished().map(|time| time - submit),
                deactivated: life.outcome() == Outcome::Deactivated,
                delay: measured.delay(id),
            }
        };
        match roster.positions_in(&measured.scenario.names.workloads) {
            None => (0..measured.lives.len()).map(fate).collect(),
            Some(positions) => positions.into_iter().map(|index| index.map(fate).unwrap_or_default()).collect(),
        }
    }
}
