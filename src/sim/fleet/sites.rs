//! The sites of a fleet. A site's clock moves only when the site has a task, or when the controller writes to it.

use std::cell::RefCell;
use std::collections::VecDeque;

use crate::kueue::{Kueue, Shortcuts, Write};
use crate::model::{
    ClusterState, Duration, Event, Halt, Id, JobId, Note, Reaction, Scenario, Sink, SinkOptions, Time, WorkerId,
};
use crate::runtime::WorkloadChange;
use crate::sim::site::Site;

/// Passes one site's events on to the run's sink, saying which worker they are of.
pub struct SiteSink<'s, 'a> {
    pub worker: Option<WorkerId>,
    pub sink: &'s RefCell<&'a mut dyn Sink>,
}

impl Sink for SiteSink<'_, '_> {
    fn event(&mut self, event: &Event) {
        match self.worker {
            Some(worker) => self.sink.borrow_mut().worker_event(worker, event),
            None => self.sink.borrow_mut().event(event),
        }
    }

    fn note(&mut self, time: Time, note: &Note) {
        match self.worker {
            Some(worker) => self.sink.borrow_mut().worker_note(worker, time, note),
            None => self.sink.borrow_mut().note(time, note),
        }
    }

    fn wants(&self) -> SinkOptions {
        self.sink.borrow().wants()
    }
}

/// A cluster is a worker, or `None` for the manager.
pub struct Sites<'a> {
    pub now: Time,
    /// The changes to Workloads that the controller has yet to see, each with its cluster.
    pub changes: VecDeque<(Option<WorkerId>, JobId, WorkloadChange)>,
    pub rent_nodes: bool,
    /// The manager's site, then each worker's.
    sites: Vec<Site<'a>>,
    /// For each site, the time before which it has no task.
    next: Vec<Time>,
}

fn position(cluster: Option<WorkerId>) -> usize {
    cluster.map_or(0, |worker| worker.index() + 1)
}

impl<'a> Sites<'a> {
    pub fn new(scenario: &'a Scenario, seed: u64, sinks: &'a mut [SiteSink], shortcuts: Shortcuts) -> Self {
        let mut sites = Vec::new();
        for sink in sinks {
            let cluster = sink.worker;
            let mut site = Site::new(scenario.cluster(cluster), seed, sink, shortcuts);
            site.arrivals.retain(|&job| scenario.home_of(job) == cluster);
            site.arrivals.shrink_to_fit();
            site.rt.list_changes();
            if cluster.is_some() {
                site.rt.shared.delays.add(scenario.delays.iter().filter(|delay| delay.cluster == cluster));
            }
            sites.push(site);
        }
        let rent_nodes = scenario.clusters().any(Scenario::rents_nodes);
        Sites { now: Time::ZERO, changes: VecDeque::new(), rent_nodes, next: vec![Time::ZERO; sites.len()], sites }
    }

    pub fn resume(&mut self, state: &ClusterState) {
        for (site, state) in self.sites.iter_mut().zip([state].into_iter().chain(&state.workers)) {
            site.resume(state);
            site.rt.changes.clear();
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Site<'a>> {
        self.sites.iter()
    }

    pub fn latest(&self, time: impl Fn(&Site) -> Time) -> Time {
        self.all().map(time).max().unwrap_or_default()
    }

    pub fn get(&self, cluster: Option<WorkerId>) -> &Site<'a> {
        &self.sites[position(cluster)]
    }

    pub fn manager(&self) -> &Kueue<'a> {
        &self.sites[0].kueue
    }

    pub fn next_instant(&self) -> Time {
        self.next.iter().copied().min().unwrap_or(Time::NEVER)
    }

    pub fn have_tasks_now(&self) -> bool {
        self.next_instant() <= self.now
    }

    /// Runs what each site has to do now. `next_of_controller` is the controller's next task.
    pub fn run_instant(&mut self, next_of_controller: Time) -> Result<(), Halt> {
        for index in 0..self.sites.len() {
            if self.next[index] <= self.now {
                let site = &mut self.sites[index];
                // One worker bears on another cluster only through the controller, which sees it a second later.
                let next_of_manager = if index == 0 { Time::NEVER } else { self.next[0] };
                site.rt.next_outside = next_of_controller.min(next_of_manager).min(self.now + Duration::SECOND);
                site.advance_to(self.now);
                site.run_instant()?;
                self.follow(index);
            }
        }
        Ok(())
    }

    /// The index of the next scripted event that the manager's site has left to the fleet.
    pub fn next_action(&mut self) -> Option<u32> {
        self.sites[0].left_to_fleet.pop_front()
    }

    /// Changes a site from outside, at the fleet's time.
    pub fn change<T>(&mut self, cluster: Option<WorkerId>, change: impl FnOnce(&mut Site<'a>) -> T) -> T {
        let site = &mut self.sites[position(cluster)];
        site.advance_to(self.now);
        let result = change(site);
        site.follow_up();
        self.follow(position(cluster));
        result
    }

    pub fn write(&mut self, cluster: Option<WorkerId>, job: JobId, write: Write) {
        self.change(cluster, |site| site.kueue.write_for_job(&mut site.rt, job, write));
    }

    /// When a reaction of the manager that starts now ends.
    pub fn reaction_time(&mut self, reaction: Reaction, job: JobId) -> Time {
        match self.sites[0].rt.shared.delays.fixed(reaction) {
            Some(delay) => self.now + delay,
            None => self.change(None, |site| site.rt.reaction_time(reaction, Some(job))),
        }
    }

    /// Now, as Kueue stores it.
    pub fn second(&self) -> Time {
        self.sites[0].rt.stamp(self.now)
    }

    /// Whether the manager has seen a MultiKueueConfig or an AdmissionCheck applied since the last call.
    pub fn take_applied(&mut self) -> bool {
        std::mem::take(&mut self.sites[0].kueue.has_new_workers)
    }

    pub fn note(&mut self, note: Note) {
        self.change(None, |site| site.rt.note(note));
    }

    fn follow(&mut self, index: usize) {
        let (site, cluster) = (&mut self.sites[index], index.checked_sub(1).map(WorkerId::new));
        self.next[index] = site.next_instant();
        for (job, change) in site.rt.changes.drain(..) {
            self.changes.push_back((cluster, job, change));
        }
    }
}
