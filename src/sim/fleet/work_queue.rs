//! The controller's work queue. Each reconcile reads the Workload from every connected worker, so it waits for a token
//! from the manager's client to each.

use std::collections::VecDeque;

use super::controller::{Controller, FleetTask};
use super::sites::Sites;
use crate::model::{JobId, MultiKueueSettings, Time};

pub struct WorkQueue {
    waiting: VecDeque<JobId>,
    /// How many more reconciles may wait for tokens at once.
    free: u32,
}

impl WorkQueue {
    pub fn new(settings: &MultiKueueSettings) -> WorkQueue {
        WorkQueue { waiting: VecDeque::new(), free: settings.client.map_or(1, |limit| limit.workload_workers) }
    }
}

impl Controller<'_> {
    /// Queues the Workload at `time`, or once its last reconcile is over, unless it is queued already.
    pub(super) fn add(&mut self, job: JobId, time: Time) {
        let turn = &mut self.dispatches[job].turn;
        if time != Time::NEVER && !std::mem::replace(&mut turn.is_queued, true) {
            let time = time.max(turn.busy_until);
            self.at(time, FleetTask::Enter(job));
        }
    }

    /// Adds the Workload at `time`, unless it is to be added sooner.
    pub(super) fn add_at(&mut self, job: JobId, time: Time) {
        let turn = &mut self.dispatches[job].turn;
        if time < turn.add_at {
            turn.add_at = time;
            self.at(time, FleetTask::Add(job));
        }
    }

    pub(super) fn enter(&mut self, sites: &mut Sites, job: JobId) {
        let Some(dispatch) = self.dispatches.get(job) else { return };
        if dispatch.turn.busy_until > sites.now {
            return self.at(dispatch.turn.busy_until, FleetTask::Enter(job));
        }
        self.work_queue.waiting.push_back(job);
        self.take_turns(sites);
    }

    pub(super) fn granted(&mut self, sites: &mut Sites, job: JobId) {
        self.work_queue.free += 1;
        self.reconcile(sites, job);
        self.take_turns(sites);
    }

    fn take_turns(&mut self, sites: &mut Sites) {
        while self.work_queue.free > 0
            && let Some(job) = self.work_queue.waiting.pop_front()
        {
            let Some(dispatch) = self.dispatches.get(job) else { continue };
            let mut granted = sites.now;
            for &worker in sites.manager().objects().workers_of(dispatch.config) {
                granted = granted.max(self.links[worker].request(sites.now));
            }
            if granted > sites.now {
                self.work_queue.free -= 1;
                self.at(granted, FleetTask::Granted(job));
            } else {
                self.reconcile(sites, job);
            }
        }
    }
}
