//! Splits a fleet's scenario into a document for each worker, and adds each worker's own jobs to the fleet's.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::files::Files;
use super::job_list::{JobEntry, JobList};
use super::overrides::{self, Change};
use super::resolve::file::{WorkerFields, is_of_manager, only_of_manager};
use crate::input::fields::rows::object_name;
use crate::input::fields::workload::{ManifestJob, WorkloadFields, with_defaults};
use crate::input::manifest::{self, Kind};
use crate::input::syntax::document::{Node, keys_of};
use crate::input::syntax::{limits, suggest};
use crate::input::{Diagnostic, Trace, quoted};
use crate::model::AsStr;

/// The keys that a worker takes from the manager's scenario, unless it has its own.
const INHERITED: [&str; 7] =
    ["release", "quirks", "latency", "placement", "headStart", "extendedResourceToleration", "topologyRequests"];

/// A worker's scenario, before its files are read.
pub struct WorkerDocument {
    pub name: String,
    pub document: Node,
}

/// Takes `workers` out of the document, and with them the events that happen on a worker.
pub fn take_workers(document: &mut Node, files: &Files) -> Result<Vec<WorkerDocument>, Diagnostic> {
    let mut workers: Vec<WorkerDocument> = Vec::new();
    if let Some(list) = document.remove("workers") {
        if let Some((key, value)) = list.items().iter().flat_map(Node::entries).find(|(key, _)| is_of_manager(key)) {
            return Err(value.error(only_of_manager(key)).help("move it to the top level of the scenario"));
        }
        limits::WORKERS.check(list.read::<Vec<WorkerFields>>()?.len()).map_err(|error| error.at(&list.place))?;
        for entry in list.items() {
            let worker = read_worker(entry, files)?;
            if workers.iter().any(|earlier| earlier.name == worker.name) {
                let error = entry.place_of("name").error(format!("two workers are named {}", quoted(&worker.name)));
                return Err(error.help("give each the name of its MultiKueueCluster"));
            }
            workers.push(worker);
        }
    }
    if !workers.is_empty() || document.items_at("events").iter().any(|event| event.get("cluster").is_some()) {
        move_events(document, &mut workers)?;
    }
    Ok(workers)
}

/// The keys of the entry stand in the place of those of its `scenario`. What a scenario says about the run as a whole,
/// such as `until` or `expect`, is the manager's to say.
fn read_worker(entry: &Node, files: &Files) -> Result<WorkerDocument, Diagnostic> {
    let mut document = Node::empty_map(&entry.place);
    let own = entry.get("scenario").map(|path| files.scenario(&files.locate(path)?)).transpose()?;
    if let Some(nested) = own.as_ref().and_then(|own| own.get("workers")) {
        return Err(nested.error("a worker cannot have workers").help("list them in the manager's scenario"));
    }
    for (key, value) in own.iter().chain([entry]).flat_map(Node::entries) {
        if keys_of::<WorkerFields>().contains(&&**key) && !["name", "scenario"].contains(&&**key) {
            *document.entry(key) = value.clone();
        } else if !super::resolve::file::keys().iter().chain(&["name", "scenario"]).any(|known| known == &&**key) {
            return Err(suggest::unknown("key", key, super::resolve::file::keys().iter().copied()).at(&value.place));
        }
    }
    let name: String = entry.read::<WorkerFields>()?.name;
    if name.is_empty() {
        return Err(entry.error("the worker's name is empty").help("give it the name of its MultiKueueCluster"));
    }
    Ok(WorkerDocument { name, document })
}

/// Moves each event that names a `cluster` there. A stock-out or failing starts with no `cluster` happen on every worker.
fn move_events(document: &mut Node, workers: &mut [WorkerDocument]) -> Result<(), Diagnostic> {
    let Some(events) = document.get("events").filter(|events| events.is_list()).cloned() else { return Ok(()) };
    let mut kept = Vec::new();
    for mut event in events.items().iter().cloned() {
        let Some(cluster) = event.remove("cluster") else {
            if event.get("stockout").or(event.get("failStarts")).is_some() && !workers.is_empty() {
                workers.iter_mut().for_each(|worker| worker.document.entry(EVERYWHERE).extend([event.clone()]));
            } else {
                kept.push(event);
            }
            continue;
        };
        if event.get("disconnect").is_some() {
            let error = cluster.error("`cluster` does not go with `disconnect`");
            return Err(error.help("take it out: the manager is the one that loses the worker"));
        }
        let name: String = cluster.read()?;
        let Some(index) = workers.iter().position(|worker| worker.name == name) else {
            return Err(unknown_worker(&name, workers.iter().map(|worker| worker.name.as_str())).at(&cluster.place));
        };
        workers[index].document.entry("events").extend([event]);
    }
    *document.entry("events") = Node::list(kept, &events.place);
    Ok(())
}

/// Where a worker's document holds the events for every worker, until the worker's flavors are known.
pub const EVERYWHERE: &str = "eventsOnEveryWorker";

pub fn unknown_worker<'a>(name: &str, known: impl Iterator<Item = &'a str> + Clone) -> Diagnostic {
    let error = suggest::unknown("worker", name, known.clone());
    if known.count() == 0 { error.help("the scenario has no `workers`") } else { error }
}

impl WorkerDocument {
    /// The worker's `trace` setting, with those of the fleet's `changes` that are about it.
    pub fn trace_value(&self, changes: &[Change]) -> Result<Option<Node>, Diagnostic> {
        let mut document = self.document.clone();
        for change in overrides::on_cluster(changes, Some(&self.name)).iter().filter(|change| change.is_of_trace()) {
            change.apply(&mut document)?;
        }
        Ok(document.remove("trace"))
    }

    pub fn inherit(&mut self, manager: &Node) {
        for key in INHERITED {
            if let Some(value) = manager.get(key).filter(|_| self.document.get(key).is_none()) {
                *self.document.entry(key) = value.clone();
            }
        }
    }
}

/// Gives each assembled worker those of the events for every worker that it can have. A stock-out of a flavor that no
/// worker has is left to fail on the first.
pub fn add_common_events(workers: &mut [WorkerDocument]) {
    let has = |document: &Node, flavor: &str| {
        let is_it = |object: &Node| {
            object.text_at("kind") == Some(Kind::ResourceFlavor.word())
                && object.text_at("metadata.name") == Some(flavor)
        };
        manifest::all_objects(document).any(is_it)
    };
    let documents: Vec<_> = workers.iter().map(|worker| worker.document.clone()).collect();
    for worker in workers {
        let Some(mut events) = worker.document.remove(EVERYWHERE) else { continue };
        events.retain_items(|event| {
            let flavor = event.text_at("stockout").unwrap_or_default();
            has(&worker.document, flavor) || !documents.iter().any(|other| has(other, flavor))
        });
        worker.document.entry("events").extend(events.items().iter().cloned());
    }
}

/// The jobs that are submitted straight to one worker.
pub struct OwnJobs {
    pub worker: String,
    pub jobs: JobList,
    pub defaults: WorkloadFields,
}

impl OwnJobs {
    fn complete(&self, fields: WorkloadFields) -> WorkloadFields {
        WorkloadFields { cluster: Some(self.worker.clone()), ..with_defaults(fields, &self.defaults) }
    }

    /// The jobs that are not rows of a trace, as entries of the fleet's list.
    pub fn entries(&self) -> Result<Vec<JobEntry>, Diagnostic> {
        let mut entries = Vec::new();
        for entry in &self.jobs.entries {
            let fields = || Ok::<_, Diagnostic>(self.complete(entry.fields()?.into_owned()));
            match entry {
                JobEntry::Document(node) => entries.push(JobEntry::Document(Node::of(&fields()?, &node.place))),
                JobEntry::Manifest(job) => {
                    entries.push(JobEntry::Manifest(ManifestJob { fields: fields()?.into(), ..job.clone() }))
                }
                JobEntry::Rows(..) => {}
            }
        }
        Ok(entries)
    }
}

/// The names of the Workloads that the manager may have sent to workers.
pub struct ManagerNames(FxHashSet<String>);

impl ManagerNames {
    pub fn new(manager: Option<&Trace>) -> ManagerNames {
        let Some(trace) = manager else { return ManagerNames(FxHashSet::default()) };
        ManagerNames((0..trace.rows.len()).map(|row| trace.full_name(row)).chain(trace.checked.clone()).collect())
    }

    /// Tells whether a row of a worker's trace is a job of its own. A worker's dump also has a copy of each job that
    /// the manager has sent there, under the same name, and a watch has one for each time that it was sent.
    pub fn own_rows<'a>(&'a self, trace: &'a Trace) -> impl Fn(usize) -> bool + 'a {
        |row| !(trace.shows_workloads && self.0.contains(object_name(&trace.full_name(row))))
    }
}

/// The manager's trace with the rows of the workers' traces after its own. `None` if no cluster has a trace.
pub fn join_traces(
    manager: Option<&Arc<Trace>>,
    own: &[OwnJobs],
    files: &Files,
) -> Result<Option<Arc<Trace>>, Diagnostic> {
    let traces: Vec<_> = own.iter().filter_map(|own| Some((own, own.jobs.trace.as_ref()?))).collect();
    let Some((_, first)) = traces.first() else { return Ok(manager.cloned()) };
    let parts: Vec<_> = manager.into_iter().chain(traces.iter().map(|&(_, trace)| trace)).collect();
    let settings = traces.iter().map(|(own, _)| own.complete(WorkloadFields::default())).collect();
    let join = || {
        let mut joined = manager.map_or_else(|| Trace::new(first.file.clone()), |trace| Trace::clone(trace));
        let of_manager = ManagerNames::new(Some(&joined));
        let mut taken = of_manager.0.clone();
        for &(own, trace) in &traces {
            let is_own = of_manager.own_rows(trace);
            // Copies alone must not move the fleet's time zero.
            if !(0..trace.rows.len()).any(&is_own) {
                continue;
            }
            let mut name = |row| match taken.insert(trace.full_name(row)) {
                true => trace.name(row).to_owned(),
                false => format!("{}@{}", trace.name(row), own.worker),
            };
            joined.append(trace, &|fields| own.complete(fields), &mut |row| is_own(row).then(|| name(row)))?;
        }
        Ok(joined)
    };
    files.joined_trace(&parts, settings, &join).map(Some)
}
