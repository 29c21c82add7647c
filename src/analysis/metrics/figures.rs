//! The summary's flat figures, over any set of workloads.

use std::ops::Index;

use serde::{Deserialize, Serialize};

use super::{Bill, Life, Measured, Outcome, PoolBill};
use crate::model::{Metric, Span, Time, Worded, WorkloadId};

/// Durations to take a mean and percentiles of. Each is in seconds, and `None` over no durations.
#[derive(Clone, Debug, Default)]
pub struct Sample(pub Vec<Span>);

impl Sample {
    /// To the millisecond.
    pub fn mean(&self) -> Option<f64> {
        let sum: i128 = self.0.iter().map(|span| i128::from(span.0)).sum();
        (!self.0.is_empty()).then(|| (sum as f64 / self.0.len() as f64).round() / 1000.0)
    }

    /// Nearest-rank, for rising `percents`: each selection leaves less to search for the next.
    pub fn percentiles<const N: usize>(&mut self, percents: [usize; N]) -> [Option<f64>; N] {
        let mut settled = 0;
        percents.map(|percent| {
            let index = (self.0.len() * percent).div_ceil(100).checked_sub(1)?;
            let (_, value, _) = self.0[settled..].select_nth_unstable(index - settled);
            settled = index;
            Some(value.seconds())
        })
    }
}

/// A mean of durations, in seconds and to the millisecond, in which each has a weight.
#[derive(Clone, Copy, Debug, Default)]
struct WeightedMean {
    sum: f64,
    weights: f64,
}

impl WeightedMean {
    fn add(&mut self, span: Span, weight: f64) {
        self.sum += span.0 as f64 * weight;
        self.weights += weight;
    }

    pub fn mean(&self) -> Option<f64> {
        (self.weights > 0.0).then(|| (self.sum / self.weights).round() / 1000.0)
    }
}

/// A value for each metric; `None` for one over no workloads, or one that the release that stored them lacked.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Figures(Vec<Option<f64>>);

impl Index<Metric> for Figures {
    type Output = Option<f64>;

    fn index(&self, metric: Metric) -> &Option<f64> {
        self.0.get(metric as usize).unwrap_or(&None)
    }
}

impl Figures {
    /// Those that still wait are counted up to `waits_end`.
    pub(super) fn of(measured: &Measured, members: impl Iterator<Item = WorkloadId>, waits_end: Time) -> Figures {
        let mut tally = Tally { cost: measured.scenario.has_prices().then_some(0.0), ..Tally::default() };
        for id in members {
            let (submit, amount) = (measured.submit(id), measured.amounts[measured.scenario.workloads[id].shape]);
            tally.add(submit, &measured.lives[id], measured.is_open(id).then(|| waits_end - submit), amount);
            tally.cost = tally.cost.zip(measured.bill.of(id)).map(|(sum, cost)| sum + cost);
        }
        tally.figures(measured.ending.time)
    }

    /// For all workloads together: their cost is that of the nodes, used or not.
    pub(super) fn with_whole_bill(mut self, bill: &Bill) -> Figures {
        self.0[Metric::Cost as usize] = bill.total(PoolBill::cost);
        self.0[Metric::CostIdle as usize] = bill.total(PoolBill::cost_idle);
        self
    }

    /// With the cost that the teams' costs add up to.
    pub fn without_idle_cost(mut self) -> Figures {
        self.0[Metric::Cost as usize] = self[Metric::Cost].zip(self[Metric::CostIdle]).map(|(all, idle)| all - idle);
        self
    }

    /// For a metric that counts.
    pub fn count(&self, metric: Metric) -> u64 {
        self[metric].unwrap_or(0.0) as u64
    }
}

#[derive(Default)]
struct Tally {
    counts: [u64; Metric::ALL.len()],
    to_start: Sample,
    still_waiting: Vec<Span>,
    weighted_wait: WeightedMean,
    not_running: Sample,
    turnaround: Sample,
    last_finish: Option<Time>,
    cost: Option<f64>,
}

impl Tally {
    /// `waiting` is the wait so far of one that may yet start.
    fn add(&mut self, submit: Time, life: &Life, waiting: Option<Span>, amount: f64) {
        let outcome = match life.outcome() {
            Outcome::Finished => Metric::Finished,
            Outcome::Deactivated => Metric::Deactivated,
            Outcome::Failed => Metric::Failed,
            Outcome::Deleted => Metric::Deleted,
            Outcome::Running | Outcome::Pending => Metric::Unfinished,
        };
        let counts = [
            (Metric::Workloads, 1),
            (outcome, 1),
            (Metric::DeactivatedSound, life.is_sound_loss().into()),
            (Metric::Evictions, life.evictions),
            (Metric::Preemptions, life.preemptions),
            (Metric::Timeouts, life.timeouts),
            (Metric::NeverStarted, life.started().is_none().into()),
        ];
        for (metric, count) in counts {
            self.counts[metric as usize] += u64::from(count);
        }
        let to_start = life.started().map(|started| started - submit);
        if let Some(wait) = to_start.or(waiting) {
            if to_start.is_some() { &mut self.to_start.0 } else { &mut self.still_waiting }.push(wait);
            self.weighted_wait.add(wait, amount);
        }
        if let Some(finished) = life.finished() {
            self.turnaround.0.push(finished - submit);
            self.not_running.0.push(finished - submit - life.time_running());
            self.last_finish = self.last_finish.max(Some(finished));
        }
    }

    fn figures(mut self, end: Time) -> Figures {
        let start_mean = self.to_start.mean();
        let [p50, p95, p99, max] = self.to_start.percentiles([50, 95, 99, 100]);
        let [wait_p95, wait_max] = if self.still_waiting.is_empty() {
            [p95, max]
        } else {
            self.to_start.0.append(&mut self.still_waiting);
            self.to_start.percentiles([95, 100])
        };
        let wait_mean = self.to_start.mean();
        let values = [
            (Metric::TimeToStartMean, start_mean),
            (Metric::TimeToStartP50, p50),
            (Metric::TimeToStartP95, p95),
            (Metric::TimeToStartP99, p99),
            (Metric::TimeToStartMax, max),
            (Metric::WaitP95, wait_p95),
            (Metric::WaitMax, wait_max),
            (Metric::TimeNotRunningMean, self.not_running.mean()),
            (Metric::TimeNotRunningP95, self.not_running.percentiles([95])[0]),
            (Metric::TurnaroundMean, self.turnaround.mean()),
            (Metric::Makespan, self.last_finish.map(Time::seconds)),
            (Metric::EndTime, Some(end.seconds())),
            (Metric::WaitMean, wait_mean),
            // Workloads that take none of the main resource weigh alike.
            (Metric::WaitMeanWeighted, self.weighted_wait.mean().or(wait_mean)),
            (Metric::Cost, self.cost),
            (Metric::CostIdle, None),
        ];
        let mut figures = self.counts.map(|count| Some(count as f64));
        for (metric, value) in values {
            figures[metric as usize] = value;
        }
        Figures(figures.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn percentiles_are_nearest_rank(mut millis in proptest::collection::vec(0..50i64, 1..300)) {
            let found = Sample(millis.iter().copied().map(Span).collect()).percentiles([50, 95, 99, 100]);
            millis.sort();
            let covers = |value: i64, percent| millis.partition_point(|&each| each <= value) * 100 >= millis.len() * percent;
            let least = |percent| millis.iter().find(|&&value| covers(value, percent)).map(|&value| Span(value).seconds());
            assert_eq!(found, [50, 95, 99, 100].map(least));
        }
    }

    #[test]
    fn no_durations_give_no_figures() {
        assert_eq!((Sample::default().mean(), Sample::default().percentiles([95])), (None, [None]));
    }
}
