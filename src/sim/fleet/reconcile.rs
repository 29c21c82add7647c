//! One reconcile of a Workload and its copies (`reconcileGroup` in
//! `pkg/controller/admissionchecks/multikueue/workload.go`).

use smallvec::SmallVec;

use super::controller::Controller;
use super::dispatch::{End, Remote};
use super::remote_job::JobSync;
use super::sites::Sites;
use crate::engine::KeyedRng;
use crate::kueue::{CopySpec, Workload, Write};
use crate::model::{CheckId, CheckState, Deactivation, JobId, Note, Purpose, Reaction, Time, WorkerId};
use crate::sim::site::Site;

pub type Remotes = SmallVec<[Remote; 4]>;

/// What a reconcile reads of the manager's Workload, which holds quota.
#[derive(Clone, Copy)]
struct Local {
    check: CheckId,
    state: CheckState,
    are_other_checks_ready: bool,
    is_evicted: bool,
    spec: CopySpec,
}

impl Sites<'_> {
    /// The state of the MultiKueue check of the job's Workload on the manager. `None` if the Workload has no quota.
    pub fn check_state(&self, job: JobId) -> Option<CheckState> {
        self.local(job).map(|local| local.state)
    }

    fn local(&self, job: JobId) -> Option<Local> {
        let (manager, objects) = (self.manager(), self.manager().objects());
        let workload = manager.workload(job)?;
        let checks = &workload.reservation.as_ref()?.checks;
        let &(check, state) = checks.iter().find(|&&(check, _)| objects.is_multikueue(check))?;
        // An eviction resets every check.
        let is_evicted = workload.evicted.is_some();
        let is_ready = |&(other, state): &(CheckId, _)| other == check || !is_evicted && state == CheckState::Ready;
        let is_gated = self.get(None).rt.shared.scenario.settings.gates.multikueue_orchestrated_preemption;
        Some(Local {
            check,
            state: if is_evicted { CheckState::Pending } else { state },
            are_other_checks_ready: checks.iter().all(is_ready),
            is_evicted,
            spec: CopySpec { active: workload.active, priority: manager.priority(workload), is_gated, reservations: 0 },
        })
    }

    pub fn copy(&self, worker: WorkerId, job: JobId) -> Option<&Workload> {
        self.get(Some(worker)).kueue.workload(job)
    }

    fn set_check(&mut self, job: JobId, check: CheckId, state: CheckState) {
        self.write(None, job, Write::AnswerCheck { check, state, requeue_after: None });
    }
}

impl<'a> Controller<'a> {
    pub(super) fn reconcile(&mut self, sites: &mut Sites, job: JobId) {
        let Some(dispatch) = self.dispatches.get_mut(job) else { return };
        dispatch.turn.is_queued = false;
        if let Some(restart) = sites.manager().down_until() {
            dispatch.round_start = None;
            return self.add(job, restart);
        }
        match (dispatch.end, sites.local(job)) {
            (Some(End::Forgotten), _) => {}
            (None, Some(local)) => self.reconcile_group(sites, job, local),
            (end, _) => {
                dispatch.failing_since = None;
                dispatch.end = if end == Some(End::Deleted) { Some(End::Forgotten) } else { end };
                self.remove_visible_copies(sites, job);
                self.forget_if_over(job);
            }
        }
        self.follow_changes(sites);
    }

    pub(super) fn remove_visible_copies(&mut self, sites: &mut Sites, job: JobId) {
        for remote in self.visible_copies(sites, job) {
            self.remove_copy(sites, job, remote.worker);
        }
    }

    fn reconcile_group(&mut self, sites: &mut Sites, job: JobId, local: Local) {
        let copies = self.visible_copies(sites, job);
        if let Some((worker, how)) = copies.iter().find_map(|remote| Some((remote.worker, remote.finished?))) {
            if self.sync_job(sites, job, worker) != JobSync::Refused {
                sites.write(None, job, Write::Finish(how));
            }
            return;
        }
        if let Some(worker) = self.first_copy(sites, job, &copies, |copy| Some(copy.evicted?.stamp)) {
            if local.is_evicted {
                self.sync_job(sites, job, worker);
                return;
            }
            if local.state == CheckState::Ready {
                return sites.set_check(job, local.check, CheckState::Retry);
            }
        }
        for remote in copies.iter() {
            self.sync_spec(sites, job, remote.worker, local.spec);
        }
        match self.first_copy(sites, job, &copies, Workload::admitted) {
            Some(winner) => self.converge(sites, job, local, winner, &copies),
            None if local.state == CheckState::Ready => self.retry_without_winner(sites, job, local),
            None => {
                if local.spec.is_gated {
                    self.open_a_gate(sites, job);
                }
                let is_open = local.state == CheckState::Pending && self.dispatches[job].cluster.is_none();
                if is_open && local.are_other_checks_ready {
                    self.synchronize_workers(sites, job, local.spec);
                }
            }
        }
    }

    /// Writes a new priority to a copy in place. Any other difference in spec removes the copy.
    fn sync_spec(&mut self, sites: &mut Sites, job: JobId, worker: WorkerId, spec: CopySpec) {
        let Some(copy) = sites.copy(worker, job) else { return };
        if sites.get(Some(worker)).kueue.priority(copy) != spec.priority {
            self.write_to_copy(sites, job, worker, Write::SetPriority(spec.priority));
        } else if copy.active != spec.active {
            self.remove_copy(sites, job, worker);
        }
    }

    /// The check is Ready and no admitted copy is seen. A lost worker gets `workerLostTimeout` to come back.
    fn retry_without_winner(&mut self, sites: &mut Sites, job: JobId, local: Local) {
        let lost = self.dispatches[job].cluster.and_then(|worker| self.links[worker].lost_since);
        match lost.map(|since| since + self.settings.worker_lost_timeout) {
            Some(deadline) if deadline > sites.now => self.add_at(job, deadline),
            _ => sites.set_check(job, local.check, CheckState::Retry),
        }
    }

    /// Keeps only the winner's copy, and makes the manager's Workload follow it.
    fn converge(&mut self, sites: &mut Sites, job: JobId, local: Local, winner: WorkerId, copies: &Remotes) {
        for remote in copies.iter().filter(|remote| remote.worker != winner) {
            self.remove_copy(sites, job, remote.worker);
        }
        if local.is_evicted {
            if sites.copy(winner, job).is_some_and(|copy| copy.active && copy.deactivation_target.is_none()) {
                self.write_to_copy(sites, job, winner, Write::MarkForDeactivation(Deactivation::EvictedOnManager));
            }
            return;
        }
        let is_refused = self.sync_job(sites, job, winner) == JobSync::Refused;
        // `clusterName` is immutable, so a worker that comes back cannot take the place of a later winner.
        if is_refused || local.state != CheckState::Pending || self.dispatches[job].cluster.is_some() {
            return;
        }
        let dispatch = &mut self.dispatches[job];
        (dispatch.cluster, dispatch.nominated, dispatch.failing_since) = (Some(winner), 0, None);
        if let Some(remote) = dispatch.copy_on(winner) {
            remote.is_left_behind = false;
        }
        sites.note(Note::Won { workload: job, worker: winner });
        let held = sites.copy(winner, job).and_then(|copy| copy.reservation.as_ref());
        if held.is_some_and(|held| !held.admission.topology.is_empty()) {
            sites.write(None, job, Write::ClearDelayedTopology);
        }
        sites.set_check(job, local.check, CheckState::Ready);
    }

    /// The copies on the connected workers of the job's MultiKueueConfig.
    pub(super) fn visible_copies(&self, sites: &Sites, job: JobId) -> Remotes {
        let is_visible = |remote: &&Remote| remote.has_copy && self.reaches(sites, job, remote.worker);
        self.dispatches[job].remotes.iter().filter(is_visible).copied().collect()
    }

    /// Whether the worker is connected, and in the job's MultiKueueConfig.
    pub(super) fn reaches(&self, sites: &Sites, job: JobId, worker: WorkerId) -> bool {
        self.links[worker].is_connected()
            && sites.manager().objects().workers_of(self.dispatches[job].config).contains(&worker)
    }

    /// The worker whose copy got a condition first. `since` gives the condition's time, if the copy has it.
    fn first_copy(
        &self,
        sites: &Sites,
        job: JobId,
        copies: &Remotes,
        since: impl Fn(&Workload) -> Option<Time>,
    ) -> Option<WorkerId> {
        let timed = copies.iter().filter_map(|remote| Some((remote.worker, since(sites.copy(remote.worker, job)?)?)));
        self.earliest(sites, job, timed)
    }

    /// The worker with the earliest time. Times are whole seconds, and Go's random map order decides a tie.
    pub(super) fn earliest(
        &self,
        sites: &Sites,
        job: JobId,
        times: impl Iterator<Item = (WorkerId, Time)>,
    ) -> Option<WorkerId> {
        let chance = |worker: WorkerId| {
            let attempt = sites.manager().workload(job).map_or(0, |workload| workload.reservations);
            let rng = KeyedRng::new(self.seed, Purpose::TiedWorkers, self.scenario.workloads[job].rng_key);
            rng.nth(attempt).part(self.scenario.workers[worker].scenario.rng_key.0).hash()
        };
        let times = times.filter(|&(_, time)| time != Time::NEVER);
        Some(times.min_by(|a, b| a.1.cmp(&b.1).then_with(|| chance(a.0).cmp(&chance(b.0))))?.0)
    }

    /// Makes a request to a worker. The Workload's next reconcile waits until the request is over.
    pub(super) fn write_to<'s>(
        &mut self,
        sites: &mut Sites<'s>,
        job: JobId,
        worker: WorkerId,
        write: impl FnOnce(&mut Site<'s>),
    ) {
        let granted = self.links[worker].request(sites.now);
        let turn = &mut self.dispatches[job].turn;
        if turn.busy_until <= sites.now {
            turn.busy_until = sites.reaction_time(Reaction::WorkerRequest, job);
        }
        turn.busy_until = turn.busy_until.max(granted);
        sites.change(Some(worker), write);
    }

    fn write_to_copy(&mut self, sites: &mut Sites, job: JobId, worker: WorkerId, write: Write) {
        self.write_to(sites, job, worker, |site| site.kueue.write_for_job(&mut site.rt, job, write));
    }

    pub(super) fn forget_if_over(&mut self, job: JobId) {
        if self.dispatches[job].end.is_some() && !self.dispatches[job].has_copies() {
            self.dispatches.delete(job);
        }
    }
}
