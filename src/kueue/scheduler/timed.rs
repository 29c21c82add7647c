//! Cycles that take time (`latency.cycle`).
//!
//! Every cycle in which a head is set aside or admitted is then run, since each delays the rest. Only the cycles that
//! repeat are left out, and a change has to wait for the one of them that is under way.

use super::Scheduler;
use super::context::SchedulerContext;
use crate::model::{Duration, Reaction};

impl Scheduler {
    /// Begins the next cycle. Returns false if there is none, and the scheduler can sleep.
    #[cold]
    pub(super) fn begin_timed_cycle(&mut self, context: &mut SchedulerContext) -> bool {
        let (now, spinning_since) = (context.rt.now(), self.spinning_since);
        if !self.run_queue.any_later() {
            let spins = self.run_queue.spinning().iter().any(|&root| context.queues.has_heads(root));
            self.spinning_since = spinning_since.or(Some(now)).filter(|_| spins);
            return false;
        }
        if let Some(since) = self.spinning_since.take() {
            let length = context.rt.reaction_time(Reaction::Cycle, None) - now;
            if let Some(elapsed @ 1..) = (now - since).0.checked_rem(length.0) {
                self.cycle.roots.clear();
                self.cycle.decide_ahead(context, now + Duration(length.0 - elapsed));
                return true;
            }
        }
        self.run_queue.take_due(&mut self.cycle.roots);
        self.cycle.begin(context, &mut self.run_queue);
        if self.cycle.has_entries() {
            let until = context.rt.reaction_time(Reaction::Cycle, None);
            if until > now {
                self.cycle.decide_ahead(context, until);
            }
        }
        true
    }
}
