//! The manager's connection to each worker: its rate limit, its loss and its return
//! (`multikueuecluster.go` in `pkg/controller/admissionchecks/multikueue`).

use super::controller::{Controller, FleetTask};
use super::dispatch::End;
use super::sites::Sites;
use crate::kueue::Limiter;
use crate::model::{CheckController, Duration, MultiKueueSettings, Note, Time, WorkerId, reconnection, retry_after};

/// The first and the longest pause of controller-runtime before it retries a reconcile that has failed.
const ERROR_PAUSES: [Duration; 2] = [Duration(5), Duration::SECOND.times(1000)];

pub struct Link {
    pub lost_since: Option<Time>,
    /// When the manager connects again, or `NEVER`.
    pub back_at: Time,
    limiter: Option<Limiter>,
}

impl Link {
    pub fn new(settings: &MultiKueueSettings) -> Link {
        Link { lost_since: None, back_at: Time::NEVER, limiter: settings.client.as_ref().map(Limiter::new) }
    }

    pub fn is_connected(&self) -> bool {
        self.lost_since.is_none()
    }

    /// Makes one request about a Workload, and returns when the request has its token.
    pub fn request(&mut self, now: Time) -> Time {
        match &mut self.limiter {
            Some(limiter) if self.lost_since.is_none() => limiter.take(now, 1),
            _ => now,
        }
    }
}

impl Controller<'_> {
    /// The loss wakes no Workload. One that runs on the worker is due for its next look by the timeout at the latest.
    pub fn disconnect(&mut self, sites: &mut Sites, worker: WorkerId, lasts: Duration) {
        let (link, now) = (&mut self.links[worker], sites.now);
        let earlier = link.lost_since.map_or(now, |_| link.back_at);
        let lost = *link.lost_since.get_or_insert(now);
        let back_at = reconnection(lost, now + lasts).max(earlier);
        link.back_at = back_at;
        self.may_leave_copies |= back_at == Time::NEVER;
        self.advance_to(now);
        self.at(back_at, FleetTask::Reconnect(worker));
        for job in self.dispatches.ids() {
            if let Some(remote) = self.dispatches[job].copy_on(worker) {
                remote.kept_at_cut.get_or_insert_with(|| sites.checkpoint(worker, job));
            }
            if self.dispatches[job].cluster == Some(worker) {
                self.add_at(job, lost + self.settings.worker_lost_timeout);
            }
        }
        sites.note(Note::Connection { worker, is_up: false });
        self.update_checks(sites);
    }

    /// The new watch replays the worker's objects, so each Workload that has a copy there is reconciled.
    pub(super) fn reconnect(&mut self, sites: &mut Sites, worker: WorkerId) {
        (self.links[worker].lost_since, self.links[worker].back_at) = (None, Time::NEVER);
        sites.note(Note::Connection { worker, is_up: true });
        self.update_checks(sites);
        let mut has_garbage = false;
        for job in self.dispatches.ids() {
            let dispatch = &mut self.dispatches[job];
            if let Some(remote) = dispatch.copy_on(worker) {
                remote.kept_at_cut = None;
                has_garbage |= dispatch.end == Some(End::Forgotten);
                self.add_with_next_batch(sites, job);
            } else if let Some(since) = dispatch.failing_since {
                self.add_at(job, retry_after(since, sites.now, ERROR_PAUSES[0], ERROR_PAUSES[1]));
            }
        }
        let interval = self.settings.gc_interval;
        if has_garbage && interval != Duration::NEVER {
            self.at(retry_after(Time::ZERO, sites.now, interval, interval), FleetTask::CollectGarbage(worker));
        }
    }

    /// Deletes the worker's copies of Workloads that are gone.
    pub(super) fn collect_garbage(&mut self, sites: &mut Sites, worker: WorkerId) {
        for job in self.dispatches.ids() {
            if self.dispatches[job].end == Some(End::Forgotten) && self.links[worker].is_connected() {
                self.remove_copy(sites, job, worker);
                self.forget_if_over(job);
            }
        }
    }

    /// A check is active while one of its workers is connected.
    pub(super) fn update_checks(&mut self, sites: &mut Sites) {
        for check in self.scenario.names.checks.ids() {
            let objects = sites.manager().objects();
            if let Some(CheckController::MultiKueue { config }) = objects.checks[check] {
                let is_active = objects.workers_of(config).iter().any(|&worker| self.links[worker].is_connected());
                sites.change(None, |site| site.kueue.set_check_active(&mut site.rt, check, is_active));
            }
        }
    }
}
