//! What became of each workload, in a form that can be set against another run's.

use serde::{Deserialize, Serialize};

use super::WorkloadGroups;
use crate::analysis::metrics::{Elapsed, Measured, Outcome};
use crate::model::{Duration, Id, JobId, Time};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredOutcome", into = "StoredOutcome")]
pub struct WorkloadOutcome {
    /// Submit to first PodsReady.
    pub wait: Option<Duration>,
    pub turnaround: Option<Duration>,
    pub deactivated: bool,
    pub delay: Option<Elapsed>,
}

/// A shard holds millions, so they go without their field names.
/// The last two are the delay if it is final, and else the time from which it counts. Format 1 has neither.
#[derive(Serialize, Deserialize)]
struct StoredOutcome(
    Option<Duration>,
    Option<Duration>,
    u8,
    #[serde(default)] Option<Duration>,
    #[serde(default)] Option<Time>,
);

impl From<StoredOutcome> for WorkloadOutcome {
    fn from(StoredOutcome(wait, turnaround, deactivated, delay, since): StoredOutcome) -> WorkloadOutcome {
        let delay = delay.map(Elapsed::Final).or(since.map(Elapsed::Since));
        WorkloadOutcome { wait, turnaround, deactivated: deactivated != 0, delay }
    }
}

impl From<WorkloadOutcome> for StoredOutcome {
    fn from(fate: WorkloadOutcome) -> StoredOutcome {
        let (delay, since) = match fate.delay {
            Some(Elapsed::Final(delay)) => (Some(delay), None),
            Some(Elapsed::Since(time)) => (None, Some(time)),
            None => (None, None),
        };
        StoredOutcome(fate.wait, fate.turnaround, fate.deactivated.into(), delay, since)
    }
}

impl WorkloadOutcome {
    /// In the roster's order.
    pub fn of_all(measured: &Measured, roster: &WorkloadGroups) -> Vec<WorkloadOutcome> {
        let fate = |index: usize| {
            let id = JobId::new(index);
            let (life, submit) = (&measured.lives[id], measured.submit(id));
            WorkloadOutcome {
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
