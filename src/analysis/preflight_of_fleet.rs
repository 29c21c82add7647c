//! Finds, before a run, the jobs of a fleet that no worker can run.

use super::preflight::{Obstacles, lasting_obstacles};
use crate::kueue::Objects;
use crate::model::{Action, JobId, ResourceId, Scenario, Table, WorkerId};
use crate::text::words;

pub struct FleetObstacles<'s> {
    scenario: &'s Scenario,
    /// The manager's objects once every `apply` has come.
    objects: Objects<'s>,
    workers: Table<WorkerId, Obstacles>,
}

impl<'s> FleetObstacles<'s> {
    pub fn new(scenario: &'s Scenario) -> Self {
        let mut objects = Objects::new(scenario);
        for event in &scenario.events {
            if let Action::Apply(applied) = &event.action {
                objects.store(applied);
            }
        }
        let workers = scenario.workers.values().map(|worker| lasting_obstacles(&worker.scenario)).collect();
        FleetObstacles { scenario, objects, workers }
    }

    fn on_worker(&self, worker: WorkerId, job: JobId) -> Option<&String> {
        let own = &self.scenario.workers[worker].scenario.workloads[job];
        self.workers[worker].get(&(own.queue, own.shape))
    }

    /// Whether the job takes nothing of which its ClusterQueue on the manager has quota.
    fn gets_no_flavor(&self, job: JobId) -> bool {
        let local = self.objects.local_queues[self.scenario.workloads[job].queue];
        let spec = local.and_then(|local| self.objects.cluster_queues[local.cluster_queue]);
        let sets = &self.scenario.shape_of(job).pod_sets;
        let is_taken = |&resource: &ResourceId| {
            resource == ResourceId::PODS || sets.iter().flat_map(|set| &set.charged).any(|&(each, _)| each == resource)
        };
        spec.is_some_and(|spec| !spec.quota.groups.iter().flat_map(|group| &group.resources).any(is_taken))
    }

    /// What keeps the job from running, given `on_manager`, its obstacle there.
    pub fn of(&self, job: JobId, on_manager: Option<&String>) -> Option<String> {
        let name = |worker: WorkerId| &self.scenario.workers[worker].name;
        if let Some(worker) = self.scenario.home_of(job) {
            return Some(format!("on the worker {} {}", name(worker), self.on_worker(worker, job)?));
        }
        let workers = self.objects.workers_behind(self.scenario.workloads[job].queue).map(|(_, workers)| workers);
        let Some(workers) = workers.filter(|_| on_manager.is_none()) else { return on_manager.cloned() };
        if self.gets_no_flavor(job) {
            let problem = "can never start: a job that requests nothing gets no flavor, and so no MultiKueue check, \
                           and is never sent to a worker. Give it `requests`";
            return Some(problem.into());
        }
        let obstacles: Vec<_> = workers.iter().map(|&worker| self.on_worker(worker, job)).collect::<Option<_>>()?;
        let first = obstacles.first()?;
        let alike = workers.iter().zip(&obstacles).filter(|(_, each)| *each == first).map(|(&worker, _)| name(worker));
        Some(format!(
            "can run on no worker, and would hold the manager's quota. On {} such a job {first}",
            words::some_of(alike)
        ))
    }
}
