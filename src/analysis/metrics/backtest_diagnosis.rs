//! Guesses from the run why a backtest is far off.

use serde::{Deserialize, Serialize};

use super::{Account, Backtest, Measured, main_resource};
use crate::model::{Amount, Id, JobId, Metric, ResourceId, ShapeId, Time};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum MismatchCause {
    /// Starts that fail hold their quota for the whole timeout, given in seconds.
    Timeout { timeout: f64 },
    /// The trace's workloads really held more of the resource at once than the scenario has quota.
    TooLittleQuota { resource: String, held: f64, quota: f64 },
    /// This share of the held quota-time went on waiting for pods to be ready.
    SlowStarts { share: f64 },
    /// While workloads really waited, the trace's workloads held only this share of the quota.
    MissingLoad { share: f64 },
    /// The load fits the quota, so the difference must lie in how the quota is shared out.
    OtherRules,
}

/// About 139 years, in milliseconds.
const LATEST: i64 = (1 << 42) - 1;
/// Below this share of the quota, the trace's own workloads do not explain why any waited.
const BUSY: f64 = 0.6;
/// If more than this share of the held quota-time has pods not ready, slow starts explain the waits.
const SLOW: f64 = 0.25;

impl Backtest {
    /// The larger mean wait over the smaller, each taken as a second at least.
    pub fn factor(&self) -> Option<f64> {
        let (real, here) = (self.observed.mean?.max(1.0), self.simulated.mean?.max(1.0));
        Some(real.max(here) / real.min(here))
    }

    /// Whether the mean wait is off by at least a factor of two and at least half a minute.
    pub fn waits_are_far(&self) -> bool {
        let gap = self.observed.mean.zip(self.simulated.mean).map_or(0.0, |(real, here)| (real - here).abs());
        gap >= 30.0 && self.factor() >= Some(2.0)
    }

    /// Whether the waits are far off, or over a tenth of the workloads that really started did not start in the
    /// simulation.
    pub fn is_far(&self) -> bool {
        self.waits_are_far() || self.not_started * 10 > self.workloads + self.not_started
    }
}

impl Measured<'_> {
    pub(super) fn likely_cause(&self, backtest: &Backtest) -> MismatchCause {
        let resource = main_resource(self.scenario);
        let quota = self.ledger.meters(Account::Cluster)[resource.index()].quota;
        let quota = if quota == Amount::UNLIMITED { f64::INFINITY } else { quota.units(resource) };
        if backtest.waits_are_far() && backtest.simulated.mean < backtest.observed.mean {
            let share = self.held_while_waiting() / quota;
            return if share < BUSY { MismatchCause::MissingLoad { share } } else { MismatchCause::OtherRules };
        }
        self.failing_starts(resource).unwrap_or_else(|| {
            match self.really_held().map(|(_, held)| held).fold(0.0, f64::max) {
                held if held > quota * 1.1 => MismatchCause::TooLittleQuota {
                    resource: self.scenario.names.resources[resource].clone(),
                    held,
                    quota,
                },
                _ => MismatchCause::OtherRules,
            }
        })
    }

    fn failing_starts(&self, resource: ResourceId) -> Option<MismatchCause> {
        let usage = &self.usage()[resource.index()];
        let share =
            Some(usage.not_ready.total / (usage.not_ready.total + usage.ready.total)).filter(|&share| share > SLOW)?;
        Some(match self.scenario.settings.pods_ready.filter(|_| self.figures.count(Metric::Timeouts) > 0) {
            Some(pods_ready) => MismatchCause::Timeout { timeout: pods_ready.timeout.seconds() },
            None => MismatchCause::SlowStarts { share },
        })
    }

    /// Each workload that really started, with its real start time.
    fn real_starts(&self) -> impl Iterator<Item = (JobId, Time)> {
        let workloads = self.scenario.workloads.iter();
        workloads
            .filter_map(|(id, workload)| Some((id, workload.real_start().filter(|&start| start >= self.submit(id))?)))
    }

    /// How much of the main resource was held after each real start and each end.
    fn really_held(&self) -> impl Iterator<Item = (Time, f64)> {
        // A step is one word, which sorts quickly: its time, then whether it is a start, so that ends come first, then
        // its shape. The limits on input keep shapes below 2^21.
        let step = |time: Time, starts: u64, ShapeId(shape)| {
            (time.0.min(LATEST) as u64) << 22 | starts << 21 | u64::from(shape)
        };
        let mut steps = Vec::with_capacity(2 * self.lives.len());
        for (id, start) in self.real_starts() {
            let job = &self.scenario.workloads[id];
            steps.push(step(start, 1, job.shape));
            let end = start + job.runtime.median();
            if end != Time::NEVER {
                steps.push(step(end, 0, job.shape));
            }
        }
        steps.sort_unstable();
        steps.into_iter().scan(0.0, |held, step| {
            let amount = self.amounts[ShapeId(step as u32 % (1 << 21))];
            *held += if step >> 21 & 1 == 1 { amount } else { -amount };
            Some((Time((step >> 22) as i64), *held))
        })
    }

    /// The mean amount of the main resource that was really held while workloads really waited.
    fn held_while_waiting(&self) -> f64 {
        // For each step: its time, the amount held from then on, and the amount-seconds held before it.
        let mut sums = vec![(Time::ZERO, 0.0, 0.0)];
        let sum_at = |&(since, held, sum): &(Time, f64, f64), time: Time| sum + held * (time - since).seconds();
        for (time, held) in self.really_held() {
            sums.push((time, held, sum_at(&sums[sums.len() - 1], time)));
        }
        let sum_by = |time| sum_at(&sums[sums.partition_point(|step| step.0 <= time).saturating_sub(1)], time);
        let (mut waited, mut seen) = (0.0, 0.0);
        for (id, start) in self.real_starts() {
            waited += (start - self.submit(id)).seconds();
            seen += sum_by(start) - sum_by(self.submit(id));
        }
        if waited > 0.0 { seen / waited } else { 0.0 }
    }
}
