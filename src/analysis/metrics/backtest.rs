//! Compares real waits with simulated waits, for a trace that records when its workloads started.

use serde::{Deserialize, Serialize};

use super::{DurationSample, Measured, MismatchCause};
use crate::model::{Duration, JobId};

/// Submit to start, in seconds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Waits {
    pub mean: Option<f64>,
    pub p50: Option<f64>,
    pub p95: Option<f64>,
}

impl From<DurationSample> for Waits {
    fn from(mut sample: DurationSample) -> Waits {
        let [p50, p95] = sample.percentiles([50, 95]);
        Waits { mean: sample.mean(), p50, p95 }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Backtest {
    /// `None` for the row that covers all workloads.
    pub cluster_queue: Option<String>,
    /// How many workloads started both in reality and in the simulation. The waits cover only these workloads.
    pub workloads: usize,
    /// How many workloads started in reality but not in the simulation.
    pub not_started: usize,
    pub observed: Waits,
    pub simulated: Waits,
    /// The median gap between a workload's real and simulated starts, in seconds.
    pub error_p50: Option<f64>,
    /// Set only in the row for all workloads, if the backtest is far off and the scenario is meant to be the real
    /// cluster.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub likely_cause: Option<MismatchCause>,
}

impl Backtest {
    /// The observed and the simulated mean, then p50, then p95.
    pub fn side_by_side(&self) -> [Option<f64>; 6] {
        let (real, here) = (&self.observed, &self.simulated);
        [real.mean, here.mean, real.p50, here.p50, real.p95, here.p95]
    }
}

impl Measured<'_> {
    /// All workloads, then each ClusterQueue if there are several. Empty where no real start is known.
    pub fn backtest(&self) -> Vec<Backtest> {
        self.backtests.get_or_init(|| self.backtest_rows()).clone()
    }

    fn backtest_rows(&self) -> Vec<Backtest> {
        if self.scenario.workloads.values().all(|workload| workload.real_start().is_none()) {
            return Vec::new();
        }
        let mut queues = self.queue_members();
        if queues.len() == 1 {
            queues.clear();
        }
        let names = &self.scenario.names.cluster_queues;
        let by_queue = queues.into_iter().map(|(id, members)| self.backtest_of(Some(&names[id]), members.into_iter()));
        let mut all = self.backtest_of(None, self.lives.ids());
        all.likely_cause = (all.is_far() && !self.scenario.is_what_if).then(|| self.likely_cause(&all));
        let rows = std::iter::once(all).chain(by_queue);
        rows.filter(|row| row.workloads + row.not_started > 0).collect()
    }

    fn backtest_of(&self, cluster_queue: Option<&str>, members: impl Iterator<Item = JobId>) -> Backtest {
        let [mut observed, mut simulated, mut errors] = <[DurationSample; 3]>::default();
        let mut not_started = 0;
        for id in members {
            let workload = &self.scenario.workloads[id];
            match (workload.real_start(), self.lives[id].started()) {
                (Some(real), Some(here)) => {
                    observed.0.push(real - self.submit(id));
                    simulated.0.push(here - self.submit(id));
                    errors.0.push(Duration((here - real).0.abs()));
                }
                (Some(_), None) => not_started += 1,
                (None, _) => {}
            }
        }
        Backtest {
            cluster_queue: cluster_queue.map(str::to_owned),
            workloads: errors.0.len(),
            not_started,
            observed: observed.into(),
            simulated: simulated.into(),
            error_p50: errors.percentiles([50])[0],
            likely_cause: None,
        }
    }
}
