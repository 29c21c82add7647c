//! Resolves a MultiKueue fleet: each cluster from its own document, with ids that agree where the clusters share them.

use std::sync::Arc;

use super::catalog::{Catalog, Interner};
use super::charge::Charges;
use super::configuration::resolve_configuration;
use super::file::ScenarioFile;
use super::gates::Gate;
use super::job_table::JobTableCache;
use super::objects::declare_objects;
use super::topology::Topologies;
use super::warnings::Warnings;
use super::{Resolved, Scope, fleet_checks, fleet_quota, resolve_cluster};
use crate::input::scenario::job_list::JobList;
use crate::input::syntax::document::Node;
use crate::input::{Code, Diagnostic};
use crate::model::{Id, RngKey, Worker, WorkerId};

/// The keys that hold for the whole fleet.
const SHARED: [&str; 6] = ["seed", "until", "window", "phase", "tieBreak", "defaults"];

/// What a cluster decides about the jobs that are submitted to it, and the other clusters take over.
pub struct Home {
    pub names: Catalog,
    pub charges: Charges,
}

pub struct Fleet {
    pub workers: Interner<WorkerId>,
    /// The manager, then each worker.
    homes: Vec<Home>,
}

/// One cluster of a fleet: a worker, or `None` for the manager.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub fleet: &'a Fleet,
    pub worker: Option<WorkerId>,
}

impl Fleet {
    pub fn home(&self, cluster: Option<WorkerId>) -> &Home {
        &self.homes[cluster.map_or(0, |worker| worker.index() + 1)]
    }

    pub fn catalogs(&self) -> impl Iterator<Item = &Catalog> {
        self.homes.iter().map(|home| &home.names)
    }

    /// Gives every LocalQueue of the fleet its id, so that one table of jobs can serve all clusters.
    pub fn mention_queues(&self, names: &mut Catalog) {
        for (_, (namespace, name)) in self.catalogs().flat_map(Catalog::defined_queues) {
            names.local_queue(namespace, name);
        }
    }
}

fn home_of(document: &Node) -> Result<Home, Diagnostic> {
    let file: ScenarioFile = document.read()?;
    let (mut names, warnings) = (Catalog::new(), &mut Warnings { home: document.place.clone(), ..Warnings::default() });
    let configured =
        resolve_configuration(&mut names, warnings, document, file.release.as_ref(), file.quirks.as_ref())?;
    declare_objects(&mut names, warnings, &mut Topologies::default(), document)?;
    Ok(Home { names, charges: configured.charges })
}

/// An entry of an assembled scenario's `workers`, as a scenario.
fn document_of(entry: &Node, manager: &Node) -> Node {
    let mut document = entry.clone();
    document.remove("name");
    for (key, value) in manager.entries().iter().filter(|(key, _)| SHARED.contains(&&**key)) {
        *document.entry(key) = value.clone();
    }
    document
}

pub fn resolve(document: &Node, jobs: &JobList, cache: &JobTableCache, scope: Scope) -> Result<Resolved, Diagnostic> {
    let entries = document.items_at("workers");
    let documents: Vec<_> = entries.iter().map(|entry| document_of(entry, document)).collect();
    let homes = [document].into_iter().chain(&documents).map(home_of).collect::<Result<_, _>>()?;
    let mut fleet = Fleet { workers: Interner::default(), homes };
    for entry in entries {
        fleet.workers.id(entry.text_at("name").unwrap_or_default());
    }
    let mut manager = resolve_cluster(document, jobs, cache, scope, Some(Member { fleet: &fleet, worker: None }))?;
    let mut seen = manager.warnings.clone();
    for ((id, name), document) in fleet.workers.table().iter().zip(&documents) {
        let member = Member { fleet: &fleet, worker: Some(id) };
        let Resolved { mut scenario, warnings, unknown_keys, feature_gates, .. } =
            resolve_cluster(document, jobs, cache, scope, Some(member))?;
        if scenario.workloads == manager.scenario.workloads {
            scenario.workloads = Arc::clone(&manager.scenario.workloads);
        }
        scenario.names.workloads = Arc::clone(&manager.scenario.names.workloads);
        scenario.names.local_queues.clone_from(&manager.scenario.names.local_queues);
        scenario.rng_key = RngKey::of(name);
        manager.scenario.workers.push(Worker { name: name.clone(), scenario });
        manager.worker_gates.push(feature_gates);
        manager.unknown_keys.extend(unknown_keys);
        for warning in warnings {
            if !seen.contains(&warning) {
                seen.push(warning.clone());
                manager.warnings.push(on_worker(name, warning));
            }
        }
    }
    if manager.feature_gates.is_on(Gate::MultiKueueManagerQuotaAutomation) {
        manager.warnings.extend(fleet_quota::automate(&mut manager.scenario, document));
    }
    manager.warnings.extend(fleet_checks::warnings(&manager.scenario, &fleet, document));
    Ok(manager)
}

/// Says which worker a warning is about.
pub fn on_worker(name: &str, warning: Diagnostic) -> Diagnostic {
    let message = format!("on the worker {}, {}", name.escape_debug(), warning.message);
    warning.with_message(message)
}

/// The warning for a job's `cluster` in a scenario with no workers. A trace may have such a column for other ends.
pub fn note_no_workers(at: &crate::input::Place) -> Diagnostic {
    at.line(0).warning("`cluster` is ignored, since the scenario has no `workers`").code(Code::NoEffect)
}
