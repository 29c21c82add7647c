//! Starts Kueue from a saved cluster state, as after a restart, and saves Kueue's state in the same form.

use std::cmp::Reverse;

use super::Kueue;
use super::client::{self, WatchEvent};
use super::store::{Evicted, JobStatus, PreemptionGate, Provisioning, Reclaimable, Reservation, Workload};
use crate::model::{
    CheckRetries, CheckState, ClusterState, Duration, EventKind, Hold, Holding, PodsCondition, Readiness, Role,
    SharedSort, Time, WorkloadId, WorkloadState,
};
use crate::runtime::{ClusterCommand, KueueRuntime, PendingCheck};

impl Kueue<'_> {
    pub fn resume(&mut self, rt: &mut KueueRuntime, state: &ClusterState) {
        let held = state.workloads.iter().filter_map(|(_, workload)| workload.holding.as_ref());
        for holding in held {
            self.cache.quota.keep_cells_for(&holding.admission, &self.store.objects);
        }
        let ids: Vec<_> = state.workloads.iter().map(|&(job, _)| self.store.ids.add(job)).collect();
        for (id, (_, workload)) in ids.iter().zip(&state.workloads) {
            self.store.workloads.insert(*id, stored(rt, *id, workload));
            if self.store.is_elastic(*id) {
                client::make_slice(rt, &mut self.store, *id, None);
            } else if workload.reclaimed.iter().any(|&pods| pods > 0) {
                client::count_reclaimed(&mut self.store, *id);
            }
            announce(rt, *id, workload);
        }
        for (&new, (_, workload)) in ids.iter().zip(&state.workloads) {
            let old = workload.replaces.and_then(|job| self.store.ids.newest(job));
            if let Some(old) = old.filter(|&old| self.can_replace(old, new)) {
                self.store.link_slices(old, new);
            }
        }
        // Checks that are due together answer in the order in which they began. Within a second, the queue's order is
        // the best guess.
        let states = ids.iter().zip(state.workloads.iter().map(|(_, workload)| workload));
        let mut reserved: Vec<_> = states.filter(|(_, workload)| workload.holding.is_some()).collect();
        reserved.shared_sort_by_key(|&(id, workload)| {
            let since = workload.holding.as_ref().map(|holding| holding.since);
            (since, Reverse(self.store.first_shape_of(*id).priority), workload.created)
        });
        for (id, workload) in reserved {
            self.resume_checks(rt, *id, workload);
        }
        for id in ids {
            let is_due = self.store.workloads[id].reservation.as_ref().is_some_and(Reservation::awaits_topology);
            self.watch(rt, id, if is_due { WatchEvent::NeedsSecondPass } else { WatchEvent::Updated });
        }
        for &usage in state.usage.iter() {
            self.cache.local_usage.resume(usage);
        }
    }

    /// Whether two Workloads of a cluster's state can be slices of one job, with no circle among the slices.
    fn can_replace(&self, old: WorkloadId, new: WorkloadId) -> bool {
        let [old, new] = [old, new].map(|id| &self.store.workloads[id]);
        let unlinked = |workload: &Workload| {
            let slice = workload.slice.as_ref().filter(|slice| slice.replaces.or(slice.replaced_by).is_none());
            slice.map(|slice| slice.counts.len())
        };
        !std::ptr::eq(old, new) && unlinked(old).is_some() && unlinked(old) == unlinked(new)
    }

    /// Restarts the workload's pending checks. The provisioning controller makes its requests again by itself.
    fn resume_checks(&self, rt: &mut KueueRuntime, workload: WorkloadId, state: &WorkloadState) {
        let Some(holding) = state.holding.as_ref().filter(|_| state.evicted.is_none()) else { return };
        for &(check, _) in holding.checks.iter().filter(|&&(_, state)| state == CheckState::Pending) {
            let reservation = state.reservations;

            if self.store.request_config(workload, check).is_none() && !self.store.objects.is_multikueue(check) {
                rt.command(ClusterCommand::Check(PendingCheck {
                    workload: workload.job,
                    reservation,
                    check,
                    turn: reservation,
                }));
            }
        }
    }

    /// The current state, without what only the cluster knows: the pods' nodes, their readiness, and the work done.
    pub fn state(&self, rt: &KueueRuntime) -> ClusterState {
        // Of an elastic job's two slices, the one that holds quota stands for the job.
        let has_ended = |workload: &Workload| workload.slice.is_some() && workload.job.finished.is_some();
        let stands_for_job = |&id: &WorkloadId| {
            let workload = &self.store.workloads[id];
            let newer = workload.slice.as_ref().and_then(|slice| slice.replaced_by);
            !has_ended(workload)
                && (workload.replaces().is_none() || workload.reservation.is_some())
                && newer.is_none_or(|newer| self.store.workloads[newer].reservation.is_none())
        };
        let workloads = self
            .store
            .workloads
            .ids()
            .into_iter()
            .filter(stands_for_job)
            .map(|id| (id.job, state_of(rt, id, &self.store.workloads[id])));
        let usage = self.cache.local_usage.state(rt.now());
        ClusterState { workloads: workloads.collect(), usage, ran_before: rt.now() - Time::ZERO, workers: Vec::new() }
    }
}

fn stored(rt: &KueueRuntime, id: WorkloadId, state: &WorkloadState) -> Workload {
    let (new, has_pods) = (Workload::new(rt, id.job, None), state.admitted().is_some() && !state.lacks_job);
    let pods = state.admitted().map_or(PodsCondition::WaitForStart, |holding| holding.pods);
    let reservation = state.holding.as_ref().map(|holding| Reservation {
        admission: holding.admission.clone(),
        since: holding.since,
        admitted: holding.admitted,
        checks: holding.checks.clone(),
        job_started: has_pods,
        unhealthy_node: None,
    });
    let provisioning =
        |&CheckRetries { check, retries, pending_since }| Provisioning { check, pending_since, retries, request: None };
    Workload {
        created: state.created,
        active: !state.inactive,
        hold: state.hold.or(new.hold),
        reservation,
        evicted: state.evicted.map(|(reason, stamp)| Evicted { reason, stamp, exactly: stamp }),
        requeued_false_reason: state.requeued_false_reason,
        deactivation_target: state.deactivation_target,
        pods,
        requeue_count: state.requeue_count,
        requeue_at: state.requeue_at,
        execution_time_left: new.execution_time_left - state.executed,
        checks_added: true,
        reclaimable: state.reclaimed.iter().map(|&pods| Reclaimable { reported: pods, counted: pods }).collect(),
        provisioning: state.retries.iter().map(provisioning).collect(),
        requeued: state.evicted.map_or(state.created, |(_, time)| time).max(state.requeue_at.unwrap_or(state.created)),
        role: state.role,
        gate: if state.is_gated { PreemptionGate::Closed } else { PreemptionGate::None },
        has_had_outcome: state.role == Role::Copy,
        job: JobStatus {
            is_missing: state.lacks_job,
            starts: state.starts,
            running: has_pods,
            has_active_pods: has_pods,
            all_ready: pods == PodsCondition::Ready,
            all_scheduled: state.admitted().is_some_and(|holding| holding.was_scheduled).then_some(true),
            ..new.job
        },
        reservations: state.reservations,
        ..new
    }
}

/// Emits the events that bring the timeline's readers to the workload's current stage. Past evictions are left out,
/// since they did not happen in this run.
fn announce(rt: &mut KueueRuntime, id: WorkloadId, state: &WorkloadState) {
    rt.emit(id, EventKind::Created);
    let Some(holding) = state.holding.as_ref().filter(|_| !state.inactive) else { return };
    rt.emit(id, EventKind::QuotaReserved(holding.admission.clone()));
    if holding.admitted.is_some() {
        rt.emit(id, EventKind::Admitted);
    }
    if state.is_running() {
        rt.emit(id, EventKind::PodsReady(Readiness::Started));
    }
}

fn state_of(rt: &KueueRuntime, id: WorkloadId, workload: &Workload) -> WorkloadState {
    let holding = workload.reservation.as_ref().map(|reservation| Holding {
        admission: reservation.admission.clone(),
        since: reservation.since,
        admitted: reservation.admitted,
        checks: reservation.checks.clone(),
        pods: workload.pods,
        was_scheduled: workload.job.all_scheduled == Some(true),
        nodes: None,
        ready_at: Time::ZERO,
        turn: None,
    });
    let retries = |&Provisioning { check, retries, pending_since, .. }| CheckRetries { check, retries, pending_since };
    WorkloadState {
        retries: workload.provisioning.iter().map(retries).collect(),
        created: workload.created,
        inactive: !workload.active,
        // A claim's fault follows from the scenario, which may differ when the state is resumed.
        hold: workload.hold.filter(|&hold| hold != Hold::ClaimFault),
        holding,
        evicted: workload.evicted.map(|evicted| (evicted.reason, evicted.stamp)),
        requeued_false_reason: workload.requeued_false_reason,
        deactivation_target: workload.deactivation_target,
        requeue_count: workload.requeue_count,
        requeue_at: workload.requeue_at,
        executed: match rt.max_execution_time(id.job) {
            Duration::NEVER => Duration::ZERO,
            limit => limit - workload.execution_time_left,
        },
        reclaimed: workload.reclaimable.iter().map(|set| set.counted).collect(),
        reservations: workload.reservations,
        starts: workload.job.starts,
        slice_counts: workload.slice.as_ref().map(|slice| slice.counts.clone()),
        replaces: None,
        work_done: Duration::ZERO,
        role: workload.role,
        lacks_job: workload.job.is_missing,
        is_gated: workload.gate == PreemptionGate::Closed,
        worker: None,
    }
}
