//! Plays the scenario's scripted answers to admission checks and to ProvisioningRequests.

use rustc_hash::FxHashMap;

use crate::engine::KeyedRng;
use crate::model::{CheckId, CheckState, Duration, JobId, Purpose, Reply, RequestState, Time, WorkloadState};
use crate::runtime::{PendingCheck, Runtime, Task, check_answer};

fn rng(rt: &Runtime, purpose: Purpose, pending: PendingCheck) -> KeyedRng {
    let rng_key = rt.scenario.rng_key_of(&rt.scenario.names.checks[pending.check]);
    rt.rng(purpose, pending.workload).nth(pending.turn).part(rng_key.0)
}

#[derive(Default)]
pub struct ScriptedChecks {
    /// In a resumed run, since when each unanswered check has been pending, by job, check and reservation number.
    under_way: FxHashMap<(JobId, CheckId, u32), Time>,
}

impl ScriptedChecks {
    pub fn resume(&mut self, workload: JobId, state: &WorkloadState) {
        let Some(holding) = state.holding.as_ref().filter(|_| state.evicted.is_none()) else { return };
        for &(check, _) in holding.checks.iter().filter(|&&(_, state)| state == CheckState::Pending) {
            let added = state.retries.iter().filter(|each| each.check == check).map(|each| each.pending_since);
            self.under_way.insert((workload, check, state.reservations), added.fold(holding.since, Time::max));
        }
    }

    /// Schedules the scripted answer to a pending check or ProvisioningRequest.
    pub fn begin(&mut self, rt: &mut Runtime, pending: PendingCheck) {
        let answer = check_answer(rt, pending.workload, pending.check, pending.turn);
        let rng_key = rng(rt, Purpose::CheckAnswer, pending);
        let time = match self.under_way.remove(&(pending.workload, pending.check, pending.reservation)) {
            Some(since) => since + rng_key.span_beyond(answer.after, rt.now() - since).unwrap_or_default(),
            None => rt.now() + rng_key.span(answer.after),
        };
        match answer.reply {
            Reply::Check { state, .. } => rt.at(time, Task::Check(pending, state)),
            Reply::Request { state, revoke_after } => {
                rt.at(time, Task::Request(pending, state));
                let revoked = time + rng(rt, Purpose::CheckDelay, pending).span(revoke_after);
                rt.at(revoked, Task::Request(pending, RequestState::CapacityRevoked));
            }
        }
    }
}

/// The `requeueAfterSeconds` that goes with the check's answer.
pub fn requeue_after(rt: &Runtime, pending: PendingCheck) -> Option<Duration> {
    match check_answer(rt, pending.workload, pending.check, pending.turn).reply {
        Reply::Check { state: CheckState::Retry, requeue_after } => {
            requeue_after.map(|delay| rng(rt, Purpose::CheckDelay, pending).span(delay))
        }
        _ => None,
    }
}
