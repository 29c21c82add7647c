//! Sums the workers' quotas behind a queue of the manager, and keeps the queue at that sum where Kueue does
//! (`clusterqueue.go` in `pkg/controller/admissionchecks/multikueue`).

use std::collections::BTreeMap;

use crate::input::Diagnostic;
use crate::input::syntax::document::Node;
use crate::model::{
    Action, Amount, CheckController, ClusterQueueId, ClusterQueueSpec, LocalQueueId, MultiKueueConfig, Object, Quota,
    Scenario, ScriptedEvent, SharedSort, Time, When, WorkerId, reconnection,
};

/// Amounts by the name of their resource, since each cluster has its own ids.
pub type Amounts<'a> = BTreeMap<&'a str, Amount>;

/// A cluster's objects at one time, the latest version of each last. Only events with an `at` count.
pub struct ObjectsAt<'a> {
    pub scenario: &'a Scenario,
    objects: Vec<&'a Object>,
}

impl<'a> ObjectsAt<'a> {
    pub fn new(scenario: &'a Scenario, time: Time) -> Self {
        let mut applied: Vec<_> = applies(scenario).filter(|&(at, _)| at <= time).collect();
        applied.shared_sort_by_key(|&(at, _)| at);
        let later = applied.into_iter().flat_map(|(_, objects)| objects);
        ObjectsAt { scenario, objects: scenario.objects.iter().chain(later).collect() }
    }

    fn latest<T>(&self, pick: impl Fn(&'a Object) -> Option<T>) -> Option<T> {
        self.objects.iter().rev().find_map(|object| pick(object))
    }

    pub fn cluster_queue(&self, id: ClusterQueueId) -> Option<&'a ClusterQueueSpec> {
        self.latest(
            |object| if let Object::ClusterQueue(each, spec) = object { (*each == id).then_some(spec) } else { None },
        )
    }

    pub fn target_of(&self, queue: LocalQueueId) -> Option<ClusterQueueId> {
        self.latest(|object| match object {
            Object::LocalQueue(each, spec) if *each == queue => Some(spec.cluster_queue),
            _ => None,
        })
    }

    /// Each ClusterQueue that has a MultiKueue check, with the check's MultiKueueConfig and the queue's LocalQueues.
    pub fn dispatching(&self) -> Vec<Dispatching<'a>> {
        let config_of = |&(check, _): &(_, _)| {
            let name = self.latest(|object| match *object {
                Object::AdmissionCheck(each, CheckController::MultiKueue { config }) if each == check => Some(config),
                _ => None,
            })?;
            self.latest(|object| match object {
                Object::MultiKueueConfig(each, config) if *each == name => Some(config),
                _ => None,
            })
        };
        let names = &self.scenario.names;
        let targets: Vec<_> = names.local_queues.ids().map(|queue| (queue, self.target_of(queue))).collect();
        let dispatching = |id| {
            let spec = self.cluster_queue(id)?;
            let queues = targets.iter().filter(|&&(_, target)| target == Some(id)).map(|&(queue, _)| queue).collect();
            Some(Dispatching { id, spec, config: spec.checks.iter().find_map(config_of)?, queues })
        };
        names.cluster_queues.ids().filter_map(dispatching).collect()
    }

    /// Adds the nominal quotas of the ClusterQueues behind these LocalQueues, each ClusterQueue once.
    pub fn add_quotas(&self, queues: &[LocalQueueId], sums: &mut Amounts<'a>) {
        let mut targets: Vec<_> = queues.iter().filter_map(|&queue| self.target_of(queue)).collect();
        targets.shared_sort();
        targets.dedup();
        for (key, quota) in
            targets.into_iter().filter_map(|id| self.cluster_queue(id)).flat_map(|spec| spec.quota.quotas())
        {
            *sums.entry(&self.scenario.names.resources[key.resource]).or_default() += quota.nominal;
        }
    }
}

pub struct Dispatching<'a> {
    pub id: ClusterQueueId,
    pub spec: &'a ClusterQueueSpec,
    pub config: &'a MultiKueueConfig,
    pub queues: Vec<LocalQueueId>,
}

fn applies(scenario: &Scenario) -> impl Iterator<Item = (Time, &[Object])> {
    scenario.events.iter().filter_map(|event| match (event.when, &event.action) {
        (When::At(time), Action::Apply(objects)) => Some((time, &objects[..])),
        _ => None,
    })
}

/// Each time in which the manager is without a worker: the worker, the loss and the reconnection.
fn losses(scenario: &Scenario) -> Vec<(WorkerId, Time, Time)> {
    let cuts = scenario.events.iter().filter_map(|event| match (event.when, &event.action) {
        (When::At(time), &Action::Disconnect { worker, lasts }) => Some((worker, time, time + lasts)),
        _ => None,
    });
    let (mut cuts, mut losses) = (cuts.collect::<Vec<_>>(), Vec::<(_, Time, Time)>::new());
    cuts.shared_sort();
    for (worker, time, reachable) in cuts {
        match losses.last_mut().filter(|&&mut (last, _, back)| last == worker && time <= back) {
            Some((_, lost, back)) => *back = reconnection(*lost, reachable).max(*back),
            None => losses.push((worker, time, reconnection(time, reachable))),
        }
    }
    losses
}

/// Rewrites the quotas that Kueue manages, at time zero and by an `apply` at each change. Returns the warnings.
pub fn automate(scenario: &mut Scenario, document: &Node) -> Vec<Diagnostic> {
    let losses = losses(scenario);
    let mut times: Vec<_> = scenario.clusters().flat_map(applies).map(|(time, _)| time).collect();
    times.extend(losses.iter().flat_map(|&(_, lost, back)| [lost, back]).filter(|&time| time != Time::NEVER));
    times.push(Time::ZERO);
    times.shared_sort();
    times.dedup();
    let (mut warnings, mut changes) = (Vec::new(), Vec::new());
    for time in times {
        let is_connected =
            |worker| !losses.iter().any(|&(each, lost, back)| each == worker && (lost..back).contains(&time));
        let workers = scenario.workers.iter().filter(|&(id, _)| is_connected(id));
        let workers: Vec<_> = workers.map(|(id, worker)| (id, ObjectsAt::new(&worker.scenario, time))).collect();
        let mut objects = Vec::new();
        for queue in ObjectsAt::new(scenario, time).dispatching().into_iter().filter(|each| each.config.automates_quota)
        {
            let mut sums = Amounts::new();
            for (_, worker) in workers.iter().filter(|(id, _)| queue.config.clusters.contains(id)) {
                worker.add_quotas(&queue.queues, &mut sums);
            }
            match with_quotas(scenario, queue.spec, &sums) {
                Some(spec) => objects.push(Object::ClusterQueue(queue.id, spec)),
                None if time == Time::ZERO => {
                    warnings.push(not_automated(&scenario.names.cluster_queues[queue.id], document))
                }
                None => {}
            }
        }
        changes.extend((!objects.is_empty()).then_some((time, objects)));
    }
    let is_untimed = |event: &ScriptedEvent| {
        matches!(event.action, Action::Apply(_) | Action::Disconnect { .. }) && !matches!(event.when, When::At(_))
    };
    if !changes.is_empty() && scenario.clusters().flat_map(|cluster| &cluster.events).any(is_untimed) {
        let message = "an automated quota follows only the `apply` and `disconnect` events that have an `at`";
        warnings.push(document.place_of("events").not_modelled(message));
    }
    for (time, objects) in changes {
        if time == Time::ZERO {
            let is_replaced = |old: &Object| {
                let id_of = |object: &Object| if let Object::ClusterQueue(id, _) = object { Some(*id) } else { None };
                objects.iter().any(|new| id_of(new) == id_of(old))
            };
            scenario.objects.retain(|old| !is_replaced(old));
            scenario.objects.extend(objects);
        } else {
            scenario.events.push(ScriptedEvent { when: When::At(time), action: Action::Apply(objects) });
        }
    }
    warnings
}

/// The queue with these quotas and no limits. `None` unless it has one flavor, which covers all the workers' resources.
fn with_quotas(scenario: &Scenario, spec: &ClusterQueueSpec, sums: &Amounts) -> Option<ClusterQueueSpec> {
    let mut spec = spec.clone();
    let [group] = &mut spec.quota.groups[..] else { return None };
    let [(_, quotas)] = &mut group.flavors[..] else { return None };
    let covered: Vec<_> = group.resources.iter().map(|&resource| scenario.names.resources[resource].as_str()).collect();
    for (quota, name) in quotas.iter_mut().zip(&covered) {
        *quota =
            Quota { nominal: sums.get(name).copied().unwrap_or_default(), borrowing_limit: None, lending_limit: None };
    }
    sums.keys().all(|name| covered.contains(name)).then_some(spec)
}

fn not_automated(queue: &str, document: &Node) -> Diagnostic {
    let message = format!("Kueue leaves the quota of ClusterQueue/{} as it is written", queue.escape_debug());
    let fix = "an automated quota needs one resource group with one flavor, which covers every resource of the workers";
    document.place_of("manifests").warning(message).help(fix)
}
