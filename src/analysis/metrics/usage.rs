//! Describes how much of a quota was used.

use serde::{Deserialize, Serialize};

use super::{GrowingTotal, Windowed};
use crate::model::{OfResource, Time};

/// The usage of one resource from the start of the window, in its own unit (cores, bytes, devices) times seconds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub quota: GrowingTotal,
    /// Some of the quota has no limit, and is left out of `quota`.
    pub unlimited: bool,
    pub ready: GrowingTotal,
    pub not_ready: GrowingTotal,
    /// The part of `ready` whose work was kept. `None` in shards of earlier releases.
    pub kept: Option<GrowingTotal>,
    /// Stranded capacity, which is recorded only for the whole cluster.
    pub stranded: GrowingTotal,
    /// The work that evictions threw away, over the whole run.
    pub lost: f64,
    /// The utilization from the first submit to the last. `None` if all workloads arrive at once, or the quota is zero
    /// or unlimited.
    pub utilization_arrivals: Option<f64>,
}

impl Usage {
    pub fn figure(&self, figure: OfResource) -> Windowed {
        let share = |part: Option<&GrowingTotal>| match part.filter(|_| !self.unlimited) {
            Some(part) => Windowed::Ratio { part: part.clone().into(), whole: self.quota.clone().into() },
            None => Windowed::Fixed(None),
        };
        match figure {
            OfResource::Utilization => share(Some(&self.ready)),
            OfResource::Goodput => share(self.kept.as_ref()),
            OfResource::HeldNotReady => self.not_ready.clone().into(),
            OfResource::WorkLost => Windowed::Fixed(Some(self.lost)),
            // Only a comparison has a tail.
            OfResource::HeldInTail => Windowed::Fixed(None),
            OfResource::UtilizationArrivals => Windowed::Fixed(self.utilization_arrivals),
            OfResource::Stranded => self.stranded.clone().into(),
        }
    }

    /// Adds the usage of another cluster in the same run.
    pub fn add(&mut self, other: &Usage) {
        let weighted = |usage: &Usage| usage.utilization_arrivals.map(|share| share * usage.quota.total);
        let used = weighted(self).into_iter().chain(weighted(other)).reduce(|a, b| a + b);
        for (sum, part) in [
            (&mut self.quota, &other.quota),
            (&mut self.ready, &other.ready),
            (&mut self.not_ready, &other.not_ready),
            (&mut self.stranded, &other.stranded),
        ] {
            sum.add(part, 1.0);
        }
        other.kept.iter().for_each(|kept| self.kept.get_or_insert_default().add(kept, 1.0));
        (self.lost, self.unlimited) = (self.lost + other.lost, self.unlimited || other.unlimited);
        self.utilization_arrivals = used.filter(|_| !self.unlimited).map(|used| used / self.quota.total);
    }

    pub fn value(&self, figure: OfResource, end: Time) -> Option<f64> {
        self.figure(figure).at(end)
    }

    /// Whether there was any quota or any use.
    pub fn is_relevant(&self) -> bool {
        self.unlimited
            || [&self.quota, &self.ready, &self.not_ready, &self.stranded].iter().any(|line| line.total > 0.0)
    }
}
