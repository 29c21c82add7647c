//! Computes the summary's `Metric` figures over any set of workloads.

use std::ops::Index;

use serde::{Deserialize, Serialize};

use super::durations::{Durations, WeightedMean, mean_seconds};
use super::{Bill, DurationSample, Elapsed, GrowingTotal, Measured, Outcome, PoolBill, Windowed};
use crate::model::{AsStr, Duration, JobId, Metric, Time, WorkerId};

/// A value for each metric; `None` for a metric that covers no workloads.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Figures(Vec<Option<f64>>);

impl Index<Metric> for Figures {
    type Output = Option<f64>;

    fn index(&self, metric: Metric) -> &Option<f64> {
        self.0.get(metric as usize).unwrap_or(&None)
    }
}

impl Figures {
    /// Subtracts the idle cost from the cost, leaving what the teams' costs add up to.
    pub fn without_idle_cost(mut self) -> Figures {
        self.0[Metric::Cost as usize] = self[Metric::Cost].zip(self[Metric::CostIdle]).map(|(all, idle)| all - idle);
        self
    }

    /// The value of a metric that is a count, or 0 if there is none.
    pub fn count(&self, metric: Metric) -> u64 {
        self[metric].unwrap_or(0.0) as u64
    }
}

/// [`Figures`] for any end of the window. Figures read from an earlier release's shard lack the later metrics.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WindowedFigures(Vec<Windowed>);

impl Index<Metric> for WindowedFigures {
    type Output = Windowed;

    fn index(&self, metric: Metric) -> &Windowed {
        self.0.get(metric as usize).unwrap_or(&Windowed::Fixed(None))
    }
}

impl WindowedFigures {
    pub fn of(measured: &Measured, members: impl Iterator<Item = JobId>) -> WindowedFigures {
        let mut tally =
            FigureTally { cost: measured.scenario.has_prices().then(GrowingTotal::default), ..FigureTally::default() };
        for sample in [&mut tally.to_start, &mut tally.not_running] {
            sample.0.reserve(members.size_hint().0);
        }
        for id in members {
            tally.add(measured, id);
        }
        tally.figures(measured.ending.time)
    }

    /// Sets the cost to that of all nodes, used or not. For the figures that cover a worker, or all workloads.
    pub(super) fn with_whole_bill(mut self, bill: &Bill, worker: Option<WorkerId>) -> WindowedFigures {
        self.0[Metric::Cost as usize] = bill.total(worker, PoolBill::cost_line);
        self.0[Metric::CostIdle as usize] = bill.total(worker, PoolBill::idle_line);
        self
    }

    /// The metric for a window that ends at `end`. Times are rounded to the millisecond.
    pub fn value(&self, metric: Metric, end: Time) -> Option<f64> {
        let value = self[metric].at(end);
        if metric.is_time() { value.map(|seconds| (seconds * 1000.0).round() / 1000.0) } else { value }
    }

    /// The figures over the run's own window.
    pub(super) fn of_run(&self, measured: &Measured) -> Figures {
        Figures(Metric::ALL.iter().map(|&metric| self.value(metric, measured.end_for(metric.unit()))).collect())
    }
}

struct Counts([u64; Metric::ALL.len()]);

impl Default for Counts {
    fn default() -> Counts {
        Counts([0; Metric::ALL.len()])
    }
}

#[derive(Default)]
struct FigureTally {
    counts: Counts,
    to_start: DurationSample,
    /// The waits of the workloads that never started. Those of the others are in `to_start`.
    waits: Durations,
    has_unstarted: bool,
    delays: Durations,
    /// The mean wait: unweighted, then weighted by size.
    wait_means: [WeightedMean; 2],
    /// The mean delay: unweighted, weighted by size, then weighted by work.
    delay_means: [WeightedMean; 3],
    not_running: DurationSample,
    /// The sum, in milliseconds, over the workloads of `not_running`.
    turnaround: i128,
    last_finish: Option<Time>,
    cost: Option<GrowingTotal>,
}

impl FigureTally {
    #[inline]
    fn add(&mut self, measured: &Measured, id: JobId) {
        let (life, submit, end) = (&measured.lives[id], measured.submit(id), measured.ending.time);
        let outcome = match life.outcome() {
            Outcome::Finished => Metric::Finished,
            Outcome::Deactivated => Metric::Deactivated,
            Outcome::Failed => Metric::Failed,
            Outcome::Deleted => Metric::Deleted,
            Outcome::Running | Outcome::Pending => Metric::Unfinished,
        };
        let mut count = |metric: Metric, count: u64| self.counts.0[metric as usize] += count;
        count(Metric::Workloads, 1);
        count(outcome, 1);
        count(Metric::DeactivatedSound, life.is_avoidable_loss().into());
        count(Metric::Evictions, life.evictions.into());
        count(Metric::Preemptions, life.preemptions.into());
        count(Metric::Timeouts, life.timeouts.into());
        count(Metric::NeverStarted, life.started().is_none().into());
        count(Metric::Lost, life.is_lost().into());
        if let Some(cost) = &mut self.cost {
            measured.bill.add_cost(id, cost);
        }
        if submit > end {
            return;
        }
        let (wait, delay) = (life.wait(submit), life.delay(submit, end));
        let size = measured.amounts[measured.scenario.workloads[id].shape];
        let work = if life.work == Duration::NEVER { 0.0 } else { size * life.work.seconds() };
        self.delays.add(delay);
        self.wait_means[0].add(wait, end, 1.0);
        self.wait_means[1].add(wait, end, size);
        self.delay_means[0].add(delay, end, 1.0);
        self.delay_means[1].add(delay, end, size);
        self.delay_means[2].add(delay, end, work);
        if let Some(started) = life.started() {
            self.to_start.0.push(started - submit);
        } else {
            self.has_unstarted = true;
            self.waits.add(wait);
        }
        if let Some(finished) = life.finished() {
            self.turnaround += i128::from((finished - submit).0);
            self.not_running.0.push(finished - submit - life.time_running());
            self.last_finish = self.last_finish.max(Some(finished));
        }
    }

    fn figures(mut self, end: Time) -> WindowedFigures {
        let [p50, p95, p99, max] = self.to_start.percentiles([50, 95, 99, 100]);
        let fixed = [
            (Metric::TimeToStartMean, self.to_start.mean()),
            (Metric::TimeToStartP50, p50),
            (Metric::TimeToStartP95, p95),
            (Metric::TimeToStartP99, p99),
            (Metric::TimeToStartMax, max),
            (Metric::TimeNotRunningMean, self.not_running.mean()),
            (Metric::TimeNotRunningP95, self.not_running.percentiles([95])[0]),
            (Metric::TurnaroundMean, mean_seconds(self.turnaround, self.not_running.0.len())),
            (Metric::Makespan, self.last_finish.map(Time::seconds)),
            (Metric::EndTime, Some(end.seconds())),
            (Metric::CostIdle, None),
        ];
        // If all weights are zero, as when no workload requests the main resource, fall back to the previous weighting.
        let mean = |means: &[WeightedMean]| means.iter().rev().find_map(|each| each.mean(end)).unwrap_or_default();
        // Where every workload has started, the waits are the times to start.
        let [wait_p95, wait_max] = match self.has_unstarted {
            true => {
                self.to_start.0.iter().for_each(|&wait| self.waits.add(Elapsed::Final(wait)));
                [95, 100].map(|percent| self.waits.percentile(percent))
            }
            false => [p95, max].map(Windowed::Fixed),
        };
        let windowed = [
            (Metric::WaitP95, wait_p95),
            (Metric::WaitMax, wait_max),
            (Metric::WaitMean, mean(&self.wait_means[..1])),
            (Metric::WaitMeanWeighted, mean(&self.wait_means)),
            (Metric::DelayP95, self.delays.percentile(95)),
            (Metric::DelayMean, mean(&self.delay_means[..1])),
            (Metric::DelayMeanWeighted, mean(&self.delay_means[..2])),
            (Metric::DelayMeanByWork, mean(&self.delay_means)),
            (Metric::Cost, self.cost.map(Windowed::from).unwrap_or_default()),
        ];
        let mut figures = self.counts.0.map(|count| Windowed::Fixed(Some(count as f64)));
        for (metric, value) in fixed.into_iter().map(|(metric, value)| (metric, Windowed::Fixed(value))).chain(windowed)
        {
            figures[metric as usize] = value;
        }
        WindowedFigures(figures.into())
    }
}
