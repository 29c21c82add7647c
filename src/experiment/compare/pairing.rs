//! Compares a run with the baseline's run of the same seed, workload by workload.
//!
//! Waits are compared only for workloads that started in both runs. Otherwise a policy would look faster for
//! deactivating its slow workloads.

use super::Paired;
use crate::analysis::metrics::{DurationSample, Elapsed};
use crate::experiment::WorkloadOutcome;
use crate::model::{AsStr, Duration, Time};

/// A start that moves by less is the control plane's noise, and neither sooner nor later.
const NOTICEABLE: Duration = Duration::SECOND;

/// By [`Paired`]: the run's figure, and the baseline's over the same workloads.
pub(super) type PairedFigures = [(Option<f64>, Option<f64>); Paired::ALL.len()];

pub(super) fn figures(run: &[WorkloadOutcome], baseline: &[WorkloadOutcome]) -> PairedFigures {
    let both = |of: fn(&WorkloadOutcome) -> Option<Duration>| {
        let (here, there) = run.iter().zip(baseline).filter_map(|(a, b)| of(a).zip(of(b))).unzip();
        (DurationSample(here), DurationSample(there))
    };
    let (mut here, mut there) = both(|outcome| outcome.wait);
    let turnarounds = both(|outcome| outcome.turnaround);
    let ahead =
        |a: &DurationSample, b: &DurationSample| a.0.iter().zip(&b.0).filter(|&(&a, &b)| b - a >= NOTICEABLE).count();
    let (shared, sooner, later) = (here.0.len(), ahead(&here, &there), ahead(&there, &here));
    let started = |outcomes: &[WorkloadOutcome]| outcomes.iter().filter(|outcome| outcome.wait.is_some()).count();
    let count = |count: usize| (Some(count as f64), None);
    std::array::from_fn(|index| match Paired::ALL[index] {
        Paired::WaitMean => (here.mean(), there.mean()),
        Paired::WaitP95 => (here.percentiles([95])[0], there.percentiles([95])[0]),
        Paired::TurnaroundMean => (turnarounds.0.mean(), turnarounds.1.mean()),
        Paired::StartedUnderBoth => count(shared),
        Paired::StartedOnlyHere => count(started(run) - shared),
        Paired::StartedOnlyInBaseline => count(started(baseline) - shared),
        Paired::StartedSooner => count(sooner),
        Paired::StartedLater => count(later),
    })
}

/// One workload's sums over the seeds.
/// Each array holds the variant's, then the baseline's.
#[derive(Clone, Copy, Debug, Default)]
pub struct WorkloadDifference {
    pub started_under_both: u32,
    /// The sum of waits in milliseconds, over the seeds on which the workload started in both runs.
    waits: [f64; 2],
    /// The sum of delays in milliseconds, over the seeds on which both runs submitted the workload.
    delays: [f64; 2],
    submitted_under_both: u32,
    pub deactivated: [u32; 2],
    pub never_started: [u32; 2],
}

impl WorkloadDifference {
    /// Adds one seed. Calls `note_open` with each side (0 for the variant, 1 for the baseline) whose delay lasts to the
    /// end of the window. The caller must later call [`Self::end_delay`] for that side.
    pub(super) fn add(&mut self, here: &WorkloadOutcome, there: &WorkloadOutcome, mut note_open: impl FnMut(usize)) {
        if let Some(delays) = here.delay.zip(there.delay) {
            self.submitted_under_both += 1;
            for (side, delay) in <[Elapsed; 2]>::from(delays).into_iter().enumerate() {
                match delay {
                    Elapsed::Final(delay) => self.delays[side] += delay.0 as f64,
                    Elapsed::Since(time) => {
                        self.delays[side] -= time.0 as f64;
                        note_open(side);
                    }
                }
            }
        }
        let both = here.wait.is_some() && there.wait.is_some();
        self.started_under_both += u32::from(both);
        for (side, outcome) in [here, there].into_iter().enumerate() {
            self.waits[side] += outcome.wait.filter(|_| both).map_or(0.0, |wait| wait.0 as f64);
            self.deactivated[side] += u32::from(outcome.deactivated);
            self.never_started[side] += u32::from(outcome.wait.is_none());
        }
    }

    pub(super) fn end_delay(&mut self, side: usize, end: Time) {
        self.delays[side] += end.0 as f64;
    }

    /// The mean wait in seconds, under the variant and under the baseline.
    pub fn mean_waits(&self) -> [Option<f64>; 2] {
        means(self.waits, self.started_under_both)
    }

    pub fn mean_delays(&self) -> [Option<f64>; 2] {
        means(self.delays, self.submitted_under_both)
    }
}

fn means(millis: [f64; 2], seeds: u32) -> [Option<f64>; 2] {
    millis.map(|sum| (seeds > 0).then(|| sum / 1000.0 / f64::from(seeds)))
}
