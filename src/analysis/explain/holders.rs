//! Who held the quota that a workload waited for.

use std::collections::BTreeMap;

use crate::analysis::setup::Setup;
use crate::model::{Admission, Amount, Event, EventKind, FlavorResource, Span, WorkloadId};

/// Each holder's amount times the time that the workload waited while it was held.
pub type Blame = BTreeMap<FlavorResource, BTreeMap<WorkloadId, i128>>;

/// Keeps a clock per resource that runs only while the workload waits for it. A holder's share
/// is then the difference of two readings, and no wait ever walks the holders.
#[derive(Default)]
pub struct Holders {
    clocks: BTreeMap<FlavorResource, Span>,
    holding: BTreeMap<WorkloadId, Vec<Held>>,
    blame: Blame,
}

struct Held {
    key: FlavorResource,
    amount: Amount,
    reading: Span,
}

impl Holders {
    pub fn waited(&mut self, key: FlavorResource, span: Span) {
        *self.clocks.entry(key).or_default() += span;
    }

    /// Tells whether the event frees quota that `waiter`'s queue shares.
    pub fn hear(&mut self, setup: &Setup, waiter: WorkloadId, event: &Event) -> bool {
        match &event.kind {
            EventKind::QuotaReserved(admission) => {
                if setup.cluster_queue_of(waiter).is_some_and(|own| setup.share_quota(own, admission.cluster_queue)) {
                    self.hold(event.workload, admission);
                }
                false
            }
            EventKind::PodsReclaimed { shrunk: Some(shrunk), .. } => {
                let Some(before) = self.holding.remove(&event.workload) else { return false };
                self.settle(event.workload, &before);
                self.hold(event.workload, &shrunk.to);
                true
            }
            EventKind::QuotaReleased | EventKind::Finished(_) | EventKind::Deleted | EventKind::Deactivated { .. } => {
                self.holding.remove(&event.workload).map(|held| self.settle(event.workload, &held)).is_some()
            }
            _ => false,
        }
    }

    pub fn finish(mut self) -> Blame {
        for (holder, held) in std::mem::take(&mut self.holding) {
            self.settle(holder, &held);
        }
        self.blame
    }

    fn hold(&mut self, holder: WorkloadId, admission: &Admission) {
        let held = |&(key, amount)| Held { key, amount, reading: self.reading(key) };
        self.holding.insert(holder, admission.usage.iter().map(held).collect());
    }

    fn reading(&self, key: FlavorResource) -> Span {
        self.clocks.get(&key).copied().unwrap_or_default()
    }

    fn settle(&mut self, holder: WorkloadId, held: &[Held]) {
        for each in held {
            let weight = i128::from((self.reading(each.key) - each.reading).0) * i128::from(each.amount.0);
            if weight > 0 {
                *self.blame.entry(each.key).or_default().entry(holder).or_default() += weight;
            }
        }
    }
}
