//! Warns of what is wrong with a fleet as a whole, although each cluster is valid by itself.

use rustc_hash::FxHashMap;

use super::fleet::Fleet;
use super::fleet_quota::{Amounts, Dispatching, ObjectsAt};
use crate::input::manifest::{DEFAULT_NAMESPACE, Identity, Kind, inactive_condition};
use crate::input::syntax::document::Node;
use crate::input::{Code, Diagnostic, quoted};
use crate::model::{Action, Amount, LocalQueueId, Object, Scenario, Time, Worker, WorkerId};
use crate::text::words;

/// The manager's quota is far from the workers' sum outside this range of their ratio.
const NEAR: std::ops::RangeInclusive<f64> = 0.75..=2.0;

pub fn warnings(scenario: &Scenario, fleet: &Fleet, document: &Node) -> Vec<Diagnostic> {
    let manager = ObjectsAt::new(scenario, Time::NEVER);
    let queues = manager.dispatching();
    let mut warnings = Vec::new();
    for ((id, worker), entry) in scenario.workers.iter().zip(document.items_at("workers")) {
        let served: Vec<_> = queues.iter().filter(|queue| queue.config.clusters.contains(&id)).collect();
        if served.is_empty() {
            let message = format!("no ClusterQueue of the manager sends jobs to the worker {}", quoted(&worker.name));
            let fix = "list it in a MultiKueueConfig, and give a ClusterQueue an AdmissionCheck with that config";
            warnings.push(entry.place_of("name").warning(message).help(fix));
        }
        warnings.extend(missing_queues(fleet, id, &served).map(|warning| warning.at(entry.place_of("name"))));
    }
    warnings.extend(quota_gaps(scenario, document));
    warnings.extend(document.items_at("manifests").iter().filter_map(|object| unreachable_worker(scenario, object)));
    let is_dispatched = |job| {
        let own = scenario.workloads[job].queue;
        scenario.home_of(job).is_none() && queues.iter().any(|queue| queue.queues.contains(&own))
    };
    if scenario.events.iter().any(|event| matches!(event.action, Action::Resize(job, _) if is_dispatched(job))) {
        let message = "resizing a job that the manager sends to a worker is not modelled, so it keeps its first size";
        warnings.push(document.place_of("events").not_modelled(message));
    }
    warnings
}

/// Warns if the object is a MultiKueueCluster that was not active, and no event says so.
fn unreachable_worker(scenario: &Scenario, object: &Node) -> Option<Diagnostic> {
    let (condition, name) = (inactive_condition(object)?, Identity::of(object).ok()?.name);
    let (id, _) = scenario.workers.iter().find(|(_, worker)| worker.name == name)?;
    if scenario.events.iter().any(|event| matches!(event.action, Action::Disconnect { worker, .. } if worker == id)) {
        return None;
    }
    let message = format!("the manager could not reach the worker {}, but here it can", quoted(&name));
    let fix = format!("say how long that will last, as in --set 'events[+]={{at: 0s, disconnect: {name}, for: 1h}}'");
    Some(condition.place.warning(message).help(fix).code(Code::Assumed))
}

/// A copy keeps its namespace and its queue's name, so the worker needs both.
fn missing_queues(fleet: &Fleet, worker: WorkerId, served: &[&Dispatching]) -> Option<Diagnostic> {
    let (manager, own) = (&fleet.home(None).names, &fleet.home(Some(worker)).names);
    let wanted = served.iter().flat_map(|queue| &queue.queues).map(|&queue| &manager.local_queues.table()[queue]);
    let missing: Vec<_> =
        wanted.filter(|(namespace, name)| own.find_queue(Some(namespace), name) == Ok(None)).collect();
    let (namespace, _) = missing.first()?;
    let has_namespace = namespace == DEFAULT_NAMESPACE
        || own.namespaces.get(&namespace[..]).is_some()
        || own.defined.contains(&Identity::new(Kind::Namespace, namespace));
    let lacks = if has_namespace { String::new() } else { format!("no namespace {}, and so ", quoted(namespace)) };
    let queues = words::some_of(missing.iter().map(|(namespace, name)| quoted(&format!("{namespace}/{name}"))));
    let name = quoted(&fleet.workers.table()[worker]);
    let message = format!("the worker {name} has {lacks}no LocalQueue {queues}; it never runs the jobs sent there");
    let fix = "give the worker a LocalQueue with the same namespace and name as on the manager";
    Some(Diagnostic::warning(message).help(fix).code(Code::UnknownName))
}

/// Adds the quota behind these LocalQueues, with that of the cluster's cohorts.
fn add_quotas<'a>(cluster: &'a Scenario, queues: &[LocalQueueId], sums: &mut Amounts<'a>) {
    ObjectsAt::new(cluster, Time::ZERO).add_quotas(queues, sums);
    for object in cluster.objects.iter().filter(|_| !queues.is_empty()) {
        if let Object::Cohort(_, spec) = object {
            for (key, quota) in spec.quotas() {
                *sums.entry(&cluster.names.resources[key.resource]).or_default() += quota.nominal;
            }
        }
    }
}

/// The most that the workers' own jobs could take of the quota behind the manager's LocalQueues.
fn own_jobs_quota<'a>(scenario: &'a Scenario, behind: &dyn Fn(Option<WorkerId>) -> Vec<LocalQueueId>) -> Amounts<'a> {
    let mut sums = Amounts::new();
    for (id, Worker { scenario: worker, .. }) in scenario.workers.iter() {
        let (objects, queues) = (ObjectsAt::new(worker, Time::ZERO), behind(Some(id)));
        let served: Vec<_> = queues.iter().filter_map(|&queue| objects.target_of(queue)).collect();
        let can_take = |target| {
            served.contains(&target) || objects.cluster_queue(target).is_some_and(|spec| spec.quota.parent.is_some())
        };
        let (mut asked, mut quotas, mut takes) = (Amounts::new(), Amounts::new(), FxHashMap::default());
        for job in scenario.workloads.ids().filter(|&job| scenario.home_of(job) == Some(id)) {
            let queue = worker.workloads[job].queue;
            if *takes.entry(queue).or_insert_with(|| objects.target_of(queue).is_some_and(can_take)) {
                for set in &worker.shape_of(job).pod_sets {
                    for &(resource, amount) in &set.charged {
                        *asked.entry(&worker.names.resources[resource]).or_default() += amount.times(set.pods);
                    }
                }
            }
        }
        add_quotas(worker, &queues, &mut quotas);
        for (name, quota) in quotas {
            *sums.entry(name).or_default() += quota.min(asked.get(name).copied().unwrap_or_default());
        }
    }
    sums
}

/// Compares all the quota from which jobs are dispatched with all the quota to which they go.
fn quota_gaps(scenario: &Scenario, document: &Node) -> Vec<Diagnostic> {
    let manager = ObjectsAt::new(scenario, Time::ZERO);
    let queues = manager.dispatching();
    let (mut own, mut of_workers) = (Amounts::new(), Amounts::new());
    let behind = |worker: Option<WorkerId>| {
        let served = queues.iter().filter(|queue| worker.is_none_or(|id| queue.config.clusters.contains(&id)));
        served.flat_map(|queue| queue.queues.iter().copied()).collect::<Vec<_>>()
    };
    for cluster in [None].into_iter().chain(scenario.workers.ids().map(Some)) {
        let (each, queues) = (scenario.cluster(cluster), behind(cluster));
        let sums = if cluster.is_some() { &mut of_workers } else { &mut own };
        add_quotas(each, &queues, sums);
    }
    let of_own_jobs = own_jobs_quota(scenario, &behind);
    let charged = || scenario.shapes.values().flat_map(|shape| &shape.pod_sets).flat_map(|set| &set.charged);
    let gap = |(resource, name): (_, &String)| {
        let (&own, &sum) = (own.get(&name[..])?, of_workers.get(&name[..])?);
        let is_bounded = own != Amount::UNLIMITED && sum != Amount::UNLIMITED && sum > Amount::ZERO;
        let ratio = own.0 as f64 / sum.0 as f64;
        let taken = of_own_jobs.get(&name[..]).copied().unwrap_or_default();
        let is_explained = ratio < 1.0 && own.0 as f64 >= NEAR.start() * (sum.0 as f64 - taken.0 as f64);
        if !is_bounded || NEAR.contains(&ratio) || is_explained || !charged().any(|&(each, _)| each == resource) {
            return None;
        }
        let effect = if ratio < 1.0 {
            "so workers stand idle while jobs wait on the manager"
        } else {
            "so jobs wait on the workers, where the manager's order and fair sharing do not hold"
        };
        let [own, sum] = [own, sum].map(|amount| words::number(amount.units(resource)));
        let message = format!("the manager's quota of {name} is {own} and its workers have {sum} in all, {effect}");
        Some(document.place_of("workers").warning(message).help("try a quota near the workers' sum"))
    };
    scenario.names.resources.iter().filter_map(gap).collect()
}
