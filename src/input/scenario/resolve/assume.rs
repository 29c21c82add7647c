//! Adds default queues if the manifests have none, so that a trace can run by itself.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::Scope;
use super::job_table::JobTableCache;
use super::template::MAIN;
use crate::input::manifest::{Identity, Kind, all_objects};
use crate::input::scenario::job_list::JobList;
use crate::input::syntax::document::Node;
use crate::input::syntax::quantity::Quantity;
use crate::input::{Code, Diagnostic, Place, quoted};
use crate::model::{Amount, Dist, Duration, Id, ResourceId, Scenario, Shape, SharedSort, Table, Time};

/// The file name in the place of every assumed object, by which `is_assumed` recognises the object.
pub const PLACE: &str = "the assumed queues";
const FLAVOR: &str = "default";
/// The share of an assumed quota that the trace's mean demand takes.
const LOAD: f64 = 0.8;

/// A quota that no trace reaches, for a resource on which the nodes set no bound. Kueue admits nothing without one.
fn ample(resource: &str) -> Quantity {
    Quantity::whole(if resource == "memory" { 1 << 56 } else { 1_000_000_000 })
}

pub fn is_assumed(object: &Node) -> bool {
    *object.place.file == *PLACE
}

/// Adds a LocalQueue for each queue that workloads name, and a ClusterQueue if none is given. Does nothing if any
/// LocalQueue is given.
pub fn queues(document: &mut Node, jobs: &JobList, cache: &JobTableCache) -> Result<Option<Diagnostic>, Diagnostic> {
    let given = all_objects(document).map(Identity::of).collect::<Result<Vec<_>, _>>()?;
    let named = |kind| given.iter().filter(move |each| each.kind == kind).map(|each| each.name.as_str());
    if named(Kind::LocalQueue).next().is_some() || jobs.entries.is_empty() {
        return Ok(None);
    }
    let mut bare = document.clone();
    for key in ["expect", "delays"] {
        drop(bare.remove(key));
    }
    bare.entry("events").retain_items(|event| event.get("apply").is_some());
    let draft = super::resolve(&bare, jobs, cache, Scope::BeforeQueues)?;
    let mut targets: Vec<&str> = named(Kind::ClusterQueue).collect();
    targets.shared_sort();
    targets.dedup();
    let mut added = Vec::new();
    let warning = if targets.is_empty() {
        let (quota, basis) = quota(&draft.scenario);
        let flavor = named(Kind::ResourceFlavor).next();
        if flavor.is_none() {
            added.push(Kind::ResourceFlavor.object(json!({"name": FLAVOR}), json!({})));
        }
        added.push(cluster_queue(&quota, flavor.unwrap_or(FLAVOR)));
        targets.push(MAIN);
        quota_warning(&quota, basis, flavor.unwrap_or(FLAVOR))
    } else {
        let target = if let [only] = targets[..] {
            format!("ClusterQueue/{only}")
        } else {
            "the ClusterQueue of that name".into()
        };
        Diagnostic::warning(format!(
            "no LocalQueue is given, so each queue that a workload names is taken to lead to {target}"
        ))
    };
    for (namespace, name) in &draft.local_queues {
        let target =
            if let [only] = targets[..] { Some(only) } else { targets.iter().copied().find(|each| each == name) };
        let target = target.ok_or_else(|| {
            Diagnostic::error(format!(
                "no LocalQueue is given, and the queue {} is no ClusterQueue's name",
                quoted(name)
            ))
            .help(format!(
                "add the LocalQueues with -f, or name a ClusterQueue, as in --set defaults.queue={}",
                targets[0]
            ))
        })?;
        added.push(
            Kind::LocalQueue.object(json!({"name": name, "namespace": namespace}), json!({"clusterQueue": target})),
        );
    }
    let place = Place::named(PLACE);
    if document.find("defaults.queue").is_none() {
        *document.entry("defaults").entry("queue") = Node::string(MAIN, &place);
    }
    document.entry("manifests").extend(added.iter().map(|object| Node::from_json(object, &place)));
    Ok(Some(warning.code(Code::Assumed)))
}

fn cluster_queue(quota: &BTreeMap<&str, Quantity>, flavor: &str) -> Value {
    let resources: Vec<_> = quota.iter().map(|(name, amount)| json!({"name": name, "nominalQuota": amount})).collect();
    let covered: Vec<_> = quota.keys().collect();
    let group = json!({"coveredResources": covered, "flavors": [{"name": flavor, "resources": resources}]});
    let groups = if quota.is_empty() { json!([]) } else { json!([group]) };
    Kind::ClusterQueue.object(json!({"name": MAIN}), json!({"namespaceSelector": {}, "resourceGroups": groups}))
}

fn quota_warning(quota: &BTreeMap<&str, Quantity>, basis: &str, flavor: &str) -> Diagnostic {
    let is_bound = |&(name, amount): &(&&str, &Quantity)| *amount != ample(name);
    let Some((name, amount)) = quota.iter().find(is_bound).or(quota.first_key_value()) else {
        return Diagnostic::warning(
            "no queues are given and no workload requests anything, so all are admitted at once",
        );
    };
    let shown =
        |each @ (name, amount)| if is_bound(&each) { format!("{name}={amount}") } else { format!("ample {name}") };
    let amounts: Vec<_> = quota.iter().map(shown).collect();
    let message = format!("no queues are given, so one ClusterQueue is assumed, with {}: {basis}", amounts.join(", "));
    Diagnostic::warning(message).help(format!(
        "give your own with -f queues.yaml, or change it with --set 'ClusterQueue/{MAIN}.quota[{flavor}][{name}]={amount}'"
    ))
}

/// The assumed quota by resource, and a phrase that says how it was chosen. Without nodes, the largest workload always
/// fits.
fn quota(scenario: &Scenario) -> (BTreeMap<&str, Quantity>, &'static str) {
    let observed = scenario.workloads.values().filter(|each| each.real_start().is_some()).count();
    let (basis, demand): (_, fn(&Scenario, &[f64]) -> f64) = if !scenario.pools.is_empty() {
        ("what the nodes hold, where they set a bound", mean_demand)
    } else if observed * 2 > scenario.workloads.len() {
        ("the most that the jobs really used at once", peak_use)
    } else {
        ("enough for the largest workload, and for the mean demand to fill 80% of it at most", mean_demand)
    };
    let mut quota = BTreeMap::new();
    for (resource, name) in scenario.names.resources.iter() {
        let sizes: Table<_, _> = scenario.shapes.values().map(|shape| size(shape, resource)).collect();
        let Some(largest) = sizes.values().flatten().copied().reduce(f64::max) else { continue };
        if scenario.pools.values().any(|pool| pool.room(resource) == Amount::UNLIMITED) {
            quota.insert(name.as_str(), ample(name));
            continue;
        }
        let sizes: Vec<f64> = scenario.workloads.values().map(|each| sizes[each.shape].unwrap_or(0.0)).collect();
        let amount = on_nodes(scenario, resource).unwrap_or_else(|| demand(scenario, &sizes).max(largest));
        let step = if resource == ResourceId::MEMORY { f64::from(1 << 30) } else { 1.0 };
        quota.insert(name.as_str(), Quantity::whole(((amount / step).ceil() * step) as u64));
    }
    (quota, basis)
}

/// The quota that all the shape's pods take, in the resource's own unit; `None` if no pod requests the resource.
fn size(shape: &Shape, resource: ResourceId) -> Option<f64> {
    let charges =
        shape.pod_sets.iter().flat_map(|set| set.charged.iter().map(move |&(id, amount)| (id, amount.times(set.pods))));
    charges.filter(|&(id, _)| id == resource).map(|(_, amount)| amount.units(resource)).reduce(|a, b| a + b)
}

fn on_nodes(scenario: &Scenario, resource: ResourceId) -> Option<f64> {
    let rooms = scenario
        .pools
        .values()
        .flat_map(|pool| pool.allocatable.iter().map(move |&(id, each)| (id, each.times(pool.capacity()))));
    let total: Amount = rooms.filter(|&(id, _)| id == resource).map(|(_, room)| room).sum();
    (total > Amount::ZERO).then(|| total.units(resource))
}

/// The quota that the mean demand would fill to `LOAD`. The mean is over the time from the first submission to the end
/// of the last workload, had no workload waited. `sizes` has each workload's demand.
fn mean_demand(scenario: &Scenario, sizes: &[f64]) -> f64 {
    let ending =
        || scenario.workloads.iter().filter(|(_, each)| each.runtime != Dist::NEVER && each.submit != Time::NEVER);
    let first = ending().map(|(_, each)| each.submit).min().unwrap_or(Time::ZERO);
    let lasts = |id| {
        let pods = scenario.shape_of(id).pod_sets[0].pods;
        let waves = scenario.behaviour_of(id).completions.map_or(1, |tasks| tasks.div_ceil(pods));
        scenario.workloads[id].runtime.median().times(waves.into())
    };
    let last = ending().map(|(id, each)| each.submit + lasts(id)).max().unwrap_or(Time::ZERO);
    let work: f64 = ending().map(|(id, _)| sizes[id.index()] * lasts(id).seconds()).sum();
    work / (last - first).max(Duration::SECOND).seconds() / LOAD
}

/// The most that the workloads used at once, going by their observed starts.
fn peak_use(scenario: &Scenario, sizes: &[f64]) -> f64 {
    let mut changes: Vec<(Time, f64)> = Vec::new();
    for (workload, &size) in scenario.workloads.values().zip(sizes) {
        changes.extend(
            workload.real_start().iter().flat_map(|&start| [(start, size), (start + workload.runtime.median(), -size)]),
        );
    }
    changes.shared_sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
    let levels = changes.iter().scan(0.0, |level, (_, change)| {
        *level += change;
        Some(*level)
    });
    levels.fold(0.0, f64::max)
}
