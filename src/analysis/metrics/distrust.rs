//! Why a backtest is far off, as far as the run itself can tell.

use serde::{Deserialize, Serialize};

use super::{Account, Backtest, Measured, main_resource};
use crate::model::{Amount, Id, Metric, ResourceId, Span, Time};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Cause {
    /// Starts that fail hold their quota for the whole timeout, given in seconds.
    Timeout { timeout: f64 },
    /// The trace's workloads really held more of the resource at once than there is quota here.
    TooLittleQuota { resource: String, held: f64, quota: f64 },
    /// Workloads hold this share of their quota's time waiting for their pods.
    SlowStarts { share: f64 },
    /// While workloads really waited, those of the trace held only this share of the quota.
    MissingLoad { share: f64 },
    /// The load fits the quota, so it is how the quota is shared out.
    OtherRules,
}

/// Below this share of the quota, the trace's own workloads do not explain why any waited.
const BUSY: f64 = 0.6;
/// Above this share of all the quota that was held, starts are what the waits are made of.
const SLOW: f64 = 0.25;

impl Backtest {
    /// The larger mean wait over the smaller, each taken as a second at least.
    pub fn factor(&self) -> Option<f64> {
        let (real, here) = (self.observed.mean?.max(1.0), self.simulated.mean?.max(1.0));
        Some(real.max(here) / real.min(here))
    }

    /// The mean is off by a factor of two and by half a minute.
    pub fn waits_are_far(&self) -> bool {
        let gap = self.observed.mean.zip(self.simulated.mean).map_or(0.0, |(real, here)| (real - here).abs());
        gap >= 30.0 && self.factor() >= Some(2.0)
    }

    /// Or else over a tenth of those that really started did not start here.
    pub fn is_far(&self) -> bool {
        self.waits_are_far() || self.not_started * 10 > self.workloads + self.not_started
    }
}

impl Measured<'_> {
    pub(super) fn likely_cause(&self, backtest: &Backtest) -> Cause {
        let resource = main_resource(self.scenario);
        let quota = self.ledger.meters(Account::Cluster)[resource.index()].quota;
        let quota = if quota == Amount::UNLIMITED { f64::INFINITY } else { quota.units(resource) };
        let (peak, while_waiting) = self.really_held();
        if backtest.waits_are_far() && backtest.simulated.mean < backtest.observed.mean {
            let share = while_waiting / quota;
            return if share < BUSY { Cause::MissingLoad { share } } else { Cause::OtherRules };
        }
        self.failing_starts(resource).unwrap_or_else(|| match peak > quota * 1.1 {
            true => {
                Cause::TooLittleQuota { resource: self.scenario.names.resources[resource].clone(), held: peak, quota }
            }
            false => Cause::OtherRules,
        })
    }

    fn failing_starts(&self, resource: ResourceId) -> Option<Cause> {
        let usage = self.usage()[resource.index()];
        let share = Some(usage.not_ready / (usage.not_ready + usage.ready)).filter(|&share| share > SLOW)?;
        Some(match self.scenario.settings.pods_ready.filter(|_| self.figures.count(Metric::Timeouts) > 0) {
            Some(pods_ready) => Cause::Timeout { timeout: pods_ready.timeout.seconds() },
            None => Cause::SlowStarts { share },
        })
    }

    /// Of the main resource, going by the real starts: the most at once, and the mean that a waiting workload saw.
    fn really_held(&self) -> (f64, f64) {
        let mut steps: Vec<(Time, f64, f64)> = Vec::new();
        for (id, workload) in self.scenario.workloads.iter() {
            let Some(start) = workload.observed_start.filter(|&start| start >= self.submit(id)) else { continue };
            let (amount, runtime) = (self.amounts[workload.shape], workload.runtime.median());
            steps.extend([(self.submit(id), 0.0, 1.0), (start, amount, -1.0)]);
            steps.extend((runtime != Span::NEVER).then(|| (start + runtime, -amount, 0.0)));
        }
        steps.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let (mut held, mut waiting, mut peak, mut waited, mut seen) = (0.0, 0.0, 0.0f64, 0.0, 0.0);
        for (&(time, amount, waiters), next) in steps.iter().zip(steps.iter().skip(1).chain(steps.last())) {
            (held, waiting) = (held + amount, waiting + waiters);
            let wait = waiting * (next.0 - time).seconds();
            (peak, waited, seen) = (peak.max(held), waited + wait, seen + wait * held);
        }
        (peak, if waited > 0.0 { seen / waited } else { 0.0 })
    }
}
