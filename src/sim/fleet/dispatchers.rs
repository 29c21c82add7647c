//! Which workers get a copy, and which copy may preempt (`pkg/controller/workloaddispatcher`, and the last steps of
//! `reconcileGroup`).

use super::controller::{Controller, FleetTask};
use super::sites::Sites;
use crate::kueue::{CopySpec, PreemptionGate};
use crate::model::{CheckState, Dispatcher, Duration, JobId, MultiKueueSettings, Note, Time, WorkerId};

/// How long one copy may preempt alone before the gate of the next is opened.
const PREEMPTION_TURN: Duration = Duration::MINUTE.times(5);

impl Controller<'_> {
    /// The incremental dispatcher: nominates the next workers, unless a round is under way.
    pub(super) fn nominate_next(&mut self, sites: &mut Sites, job: JobId) {
        if self.settings.dispatcher != Dispatcher::Incremental || sites.check_state(job) != Some(CheckState::Pending) {
            return;
        }
        let dispatch = &mut self.dispatches[job];
        let workers = sites.manager().objects().workers_of(dispatch.config).len();
        let is_waiting = dispatch.round_start.is_some_and(|start| sites.now < start + MultiKueueSettings::ROUND);
        if dispatch.cluster.is_none() && !is_waiting && dispatch.nominated < workers {
            dispatch.nominated = workers.min(dispatch.nominated.saturating_add(self.settings.step_size));
            dispatch.round_start = Some(sites.now);
            self.at(sites.now + MultiKueueSettings::ROUND, FleetTask::Round(job));
            self.add(job, sites.now);
        }
    }

    /// Goes on with the rounds of a Workload that has held its quota since `reserved`.
    pub(super) fn resume_rounds(&mut self, sites: &mut Sites, job: JobId, reserved: Option<Time>) {
        let dispatch = &mut self.dispatches[job];
        let Some(reserved) = reserved.filter(|_| dispatch.round_start.is_some()) else { return };
        let rounds = (sites.now - reserved).0.max(0) / MultiKueueSettings::ROUND.0;
        let start = reserved + MultiKueueSettings::ROUND.times(rounds);
        let workers = sites.manager().objects().workers_of(dispatch.config);
        let asked = workers.iter().rposition(|&worker| dispatch.copy_on(worker).is_some()).map_or(0, |last| last + 1);
        dispatch.nominated = workers.len().min(self.settings.step_size.saturating_mul(rounds as usize + 1)).max(asked);
        dispatch.round_start = Some(start);
        self.at(start + MultiKueueSettings::ROUND, FleetTask::Round(job));
    }

    /// Creates a copy on each nominated worker that is connected, and deletes the copies on the others.
    pub(super) fn synchronize_workers(&mut self, sites: &mut Sites, job: JobId, spec: CopySpec) {
        let dispatch = &mut self.dispatches[job];
        let workers = sites.manager().objects().workers_of(dispatch.config);
        let is_connected = |worker: &WorkerId| self.links[*worker].is_connected();
        let (mut nominated, mut is_patched) = (workers.len(), false);
        if self.settings.dispatcher == Dispatcher::AllAtOnce {
            let connected = workers.iter().copied().filter(is_connected).count();
            is_patched = std::mem::replace(&mut dispatch.nominated, connected) != connected;
        } else {
            nominated = nominated.min(dispatch.nominated);
            let fails = !workers[..nominated].iter().all(is_connected);
            dispatch.failing_since = fails.then(|| dispatch.failing_since.unwrap_or(sites.now));
        }
        for (index, &worker) in workers.iter().enumerate() {
            if !self.links[worker].is_connected() {
                continue;
            }
            if index >= nominated {
                self.remove_copy(sites, job, worker);
            } else if self.dispatches[job].copy_on(worker).is_none() {
                let spec = CopySpec { reservations: self.dispatches[job].add_copy(worker), ..spec };
                self.write_to(sites, job, worker, |site| site.kueue.create_copy(&mut site.rt, job, spec));
            }
        }
        // The patch of the nominations is itself a change to the manager's Workload.
        if is_patched {
            self.add(job, sites.now);
        }
    }

    /// Opens the gate of the copy that was blocked first, unless another copy's turn is not over.
    pub(super) fn open_a_gate(&mut self, sites: &mut Sites, job: JobId) {
        let gate = |worker| sites.get(Some(worker)).kueue.workload(job).map(|copy| copy.gate);
        let visible = self.visible_copies(sites, job);
        let with = |wanted| visible.iter().filter(move |remote| gate(remote.worker) == Some(wanted));
        let last_opened = with(PreemptionGate::Open).map(|remote| remote.gate_opened_at).max();
        let blocked = with(PreemptionGate::Closed).map(|remote| (remote.worker, remote.blocked_at));
        let Some(worker) = self.earliest(sites, job, blocked) else { return };
        if let Some(turn_end) = last_opened.map(|time| time + PREEMPTION_TURN).filter(|&end| end > sites.now) {
            return self.add_at(job, turn_end);
        }
        if let Some(remote) = self.dispatches[job].copy_on(worker) {
            (remote.gate_opened_at, remote.blocked_at) = (sites.second(), Time::NEVER);
        }
        sites.note(Note::GateOpened { workload: job, worker });
        self.write_to(sites, job, worker, |site| site.kueue.open_gate(&mut site.rt, job));
        self.add_with_next_batch(sites, job);
    }
}
