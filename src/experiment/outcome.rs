//! Records each workload's outcome in a form that can be compared with another run's.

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

/// A `WorkloadOutcome` without field names, since a shard holds millions. The last two fields are the delay if it is
/// final, or else the time from which it counts. Shard format 1 has neither.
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
    fn from(outcome: WorkloadOutcome) -> StoredOutcome {
        let (delay, since) = match outcome.delay {
            Some(Elapsed::Final(delay)) => (Some(delay), None),
            Some(Elapsed::Since(time)) => (None, Some(time)),
            None => (None, None),
        };
        StoredOutcome(outcome.wait, outcome.turnaround, outcome.deactivated.into(), delay, since)
    }
}

impl WorkloadOutcome {
    /// The outcome of each workload of `roster`, in order. A workload that the run lacks gets the default.
    pub fn of_all(measured: &Measured, roster: &WorkloadGroups) -> Vec<WorkloadOutcome> {
        let outcome = |index: usize| {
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
            None => (0..measured.lives.len()).map(outcome).collect(),
            Some(positions) => positions.into_iter().map(|index| index.map(outcome).unwrap_or_default()).collect(),
        }
    }
}
