//! Builds one document from a scenario, the files that the scenario and the command line name, and the overrides.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use super::files::{COMMAND_LINE, Files};
use super::job_list::{JobEntry, JobList};
use super::overrides::{self, Change, PODS_READY, SWITCHES, Stage};
use super::resolve::{self, Resolved, Scope, assume};
use super::swap::Swap;
use super::workers::{self, OwnJobs, WorkerDocument};
use crate::input::fields::workload::ManifestJob;
use crate::input::manifest::devices::Inventory;
use crate::input::manifest::jobs::{JobManifest, Submitted};
use crate::input::manifest::{
    Identity, Kind, LimitRanges, Manifests, Refusals, gates, jobs, nodes, release, release_rules,
};
use crate::input::node_list::NodeList;
use crate::input::syntax::document::Node;
use crate::input::syntax::limits;
use crate::input::{Code, Diagnostic, manifest};

/// What a scenario is assembled from, besides its overrides.
#[derive(Clone, Copy)]
pub struct Parts<'a> {
    pub scenario: &'a Node,
    /// The paths of `-f`.
    pub extra: &'a [Node],
    /// The Workloads that a forecast submits.
    pub submitted: &'a [ManifestJob],
    /// If a branch (`--instead`) is among the manifests, what the branch changes.
    pub swap: Option<&'a Swap>,
}

/// A scenario with every file but its trace inlined. In `document`, `manifests` and each `apply` are lists of objects.
#[derive(Clone)]
pub struct Assembly {
    pub document: Node,
    /// All jobs. The `workloads` of `document` are out of date until [`Self::write_jobs`].
    pub jobs: JobList,
    /// The scenario's `trace` setting, which has been taken out of `document`.
    pub trace_spec: Option<Node>,
    /// The `trace` setting of each worker.
    pub worker_traces: Vec<Option<Node>>,
    /// The feature gates that are set outside the Configuration, in Helm's values or Kueue's Deployment.
    pub gate_arguments: Vec<Arc<str>>,
    /// The `gate_arguments` of each worker.
    pub worker_gate_arguments: Vec<Vec<Arc<str>>>,
    pub warnings: Vec<Diagnostic>,
    pub refusals: Refusals,
}

/// One cluster's part of an [`Assembly`].
pub struct AssembledCluster<'a> {
    pub worker: Option<&'a str>,
    pub document: &'a Node,
    pub trace_spec: &'a Option<Node>,
    pub gate_arguments: &'a [Arc<str>],
}

impl Assembly {
    pub fn new(parts: Parts, files: &Files, changes: &[Change], scope: Scope) -> Result<Self, Diagnostic> {
        let Parts { scenario, extra, submitted, swap } = parts;
        let (all_changes, changes) = (changes, &overrides::on_cluster(changes, None));
        let mut assembly = Assembly {
            document: scenario.clone(),
            jobs: JobList::default(),
            trace_spec: None,
            worker_traces: Vec::new(),
            gate_arguments: Vec::new(),
            worker_gate_arguments: Vec::new(),
            warnings: Vec::new(),
            refusals: Refusals::default(),
        };
        assembly.change(changes, Stage::Files)?;
        let mut workers = workers::take_workers(&mut assembly.document, files)?;
        assembly.trace_spec = assembly.document.remove("trace");
        let read = if workers.is_empty() { Files::trace } else { Files::trace_in_fleet };
        assembly.jobs.trace = assembly.trace_spec.as_ref().map(|spec| read(files, spec)).transpose()?;
        assembly.warnings.extend(assembly.jobs.trace.iter().flat_map(|trace| trace.warnings.clone()));
        let mut manifests = assembly.gather(extra, files, changes)?;
        if let Some(swap) = swap {
            swap.arrange(&mut manifests);
        }
        let jobs = std::mem::take(&mut manifests.jobs);
        let runtime_classes = std::mem::take(&mut manifests.runtime_classes);
        let ranges = LimitRanges::of(&manifests.limit_ranges, &mut assembly.warnings);
        let is_flag = assembly.document.get("nodes").is_some_and(|nodes| &*nodes.place.file == COMMAND_LINE);
        if is_flag || changes.iter().any(|change| change.replaces("nodes")) {
            manifests.nodes = swap.map(Swap::added_nodes).unwrap_or_default();
        }
        if sends_all_jobs_to_workers(&manifests) {
            manifests.nodes.clear();
        }
        assembly.inline_node_list(&manifests, files)?;
        if let Some(swap) = swap {
            swap.settle_nodes(&mut manifests, &mut assembly.document, &mut assembly.warnings);
        }
        assembly.inline(manifests, files)?;
        let written_gates = assembly.document.find("kueue.featureGates").cloned();
        assembly.change_settings(changes)?;
        if let Some(written) = &written_gates {
            gates::check(written, release::of(&assembly.document), &mut assembly.refusals);
        }
        release_rules::check(&assembly.document, &mut assembly.refusals);
        if let Some(swap) = swap {
            swap.keep_settings(&mut assembly.document, &mut assembly.warnings);
        }
        let of_workers = assembly.assemble_workers(&mut workers, files, all_changes, scope)?;
        let listed = assembly.document.items_at("workloads").iter().cloned().map(JobEntry::Document);
        assembly.jobs.entries = listed.chain(submitted.iter().cloned().map(JobEntry::Manifest)).collect();
        assembly.note_unfilled(&ranges);
        let of_manifests = assembly.submit(&jobs, &ranges, &runtime_classes, scope)?;
        assembly.jobs.entries.extend(of_workers);
        if let Some(trace) = &assembly.jobs.trace {
            assembly.jobs.entries.push(JobEntry::Rows(trace.clone(), 0..trace.rows.len()));
        }
        overrides::edit_jobs(&mut assembly.jobs, &assembly.document, changes)?;
        assembly.note_endless(of_manifests);
        if swap.map_or(scope.is_whole(), |swap| swap.keep_assumed_queues(&mut assembly.document)) {
            assembly.warnings.extend(assume::queues(&mut assembly.document, &assembly.jobs, &files.job_tables)?);
        }
        for change in changes {
            change.switch_queues(&mut assembly.document)?;
        }
        assembly.change(changes, Stage::Objects)?;
        if let Some(swap) = swap {
            swap.keep_objects(&mut assembly.document, &mut assembly.warnings);
        }
        assembly.change(changes, Stage::Capacity)?;
        overrides::set_sizes(&mut assembly.document, changes)?;
        for WorkerDocument { name, mut document } in workers {
            *document.entry("name") = Node::string(&name, &document.place.clone());
            assembly.document.entry("workers").extend([document]);
        }
        Ok(assembly)
    }

    /// Assembles each worker in place, and joins their traces to the manager's. Returns their other jobs.
    fn assemble_workers(
        &mut self,
        workers: &mut [WorkerDocument],
        files: &Files,
        changes: &[Change],
        scope: Scope,
    ) -> Result<Vec<JobEntry>, Diagnostic> {
        for change in changes {
            let names = || workers.iter().map(|worker| worker.name.as_str());
            if let Some(name) = change.worker().filter(|_| !names().any(|name| change.is_for(Some(name)))) {
                return Err(workers::unknown_worker(name, names()).at(change.place()));
            }
        }
        let (mut own, mut of_manager) = (Vec::new(), None);
        for worker in workers.iter_mut() {
            worker.inherit(&self.document);
            let common = worker.document.remove(workers::EVERYWHERE);
            let trace = worker.trace_value(changes)?.map(|value| files.trace_in_fleet(&value)).transpose()?;
            let parts = Parts { scenario: &worker.document, extra: &[], submitted: &[], swap: None };
            let mut assembly = Assembly::new(parts, files, &overrides::on_cluster(changes, Some(&worker.name)), scope)?;
            // What was assumed about copies has no effect, since they are left out.
            if let Some(trace) = trace.filter(|trace| trace.shows_workloads && !trace.rows.is_empty()) {
                let names = of_manager.get_or_insert_with(|| workers::ManagerNames::new(self.jobs.trace.as_deref()));
                if !(0..trace.rows.len()).any(names.own_rows(&trace)) {
                    assembly.warnings.retain(|each| each.code == Code::CutShort || !trace.warnings.contains(each));
                }
            }
            self.warnings
                .extend(assembly.warnings.into_iter().map(|warning| resolve::on_worker(&worker.name, warning)));
            self.refusals.extend(assembly.refusals);
            let defaults = assembly.document.remove("defaults").map(|defaults| defaults.read()).transpose()?;
            assembly.document.remove("workloads");
            own.push(OwnJobs {
                worker: worker.name.clone(),
                jobs: assembly.jobs,
                defaults: defaults.unwrap_or_default(),
            });
            self.worker_traces.push(assembly.trace_spec);
            self.worker_gate_arguments.push(assembly.gate_arguments);
            worker.document = assembly.document;
            common.into_iter().for_each(|events| *worker.document.entry(workers::EVERYWHERE) = events);
        }
        workers::add_common_events(workers);
        self.jobs.trace = workers::join_traces(self.jobs.trace.as_ref(), &own, files)?;
        Ok(own.iter().map(OwnJobs::entries).collect::<Result<Vec<_>, _>>()?.concat())
    }

    /// The scenario's own cluster, then each worker.
    pub fn clusters(&self) -> impl Iterator<Item = AssembledCluster<'_>> {
        let Assembly { document, trace_spec, gate_arguments, .. } = self;
        let workers = document.items_at("workers").iter().zip(&self.worker_traces).zip(&self.worker_gate_arguments);
        let workers = workers.map(|((document, trace_spec), gate_arguments)| AssembledCluster {
            worker: document.text_at("name"),
            document,
            trace_spec,
            gate_arguments,
        });
        [AssembledCluster { worker: None, document, trace_spec, gate_arguments }].into_iter().chain(workers)
    }

    /// The document as a scenario file. Unknown keys that resolving ignored are dropped, because in a scenario file
    /// they would be errors.
    pub fn into_json(mut self, resolved: &Resolved) -> serde_json::Value {
        let is_unknown = |key: &str, value: &Node| {
            resolved.unknown_keys.iter().any(|each| each.key == key && each.place == value.place)
        };
        self.document.prune(&|key, value| is_unknown(key, value) || key == "$schema");
        let entries = self.document.entries().iter().filter(|(_, value)| !value.is_null());
        let mut document = serde_json::Map::from_iter([("version".to_owned(), 1.into())]);
        document.extend(entries.map(|(key, value)| (key.to_string(), value.to_json())));
        document.into()
    }

    fn change(&mut self, changes: &[Change], stage: Stage) -> Result<(), Diagnostic> {
        changes.iter().filter(|change| change.stage() == stage).try_for_each(|change| change.apply(&mut self.document))
    }

    /// Reads and merges all manifests. Later sources override earlier ones: the trace's objects, the scenario's, each
    /// `-f`, and `--set manifests`.
    fn gather(&mut self, extra: &[Node], files: &Files, changes: &[Change]) -> Result<Manifests, Diagnostic> {
        let read = |value: &Node| {
            manifest::check_distinct(value.items())?;
            Manifests::of(&files.documents(value)?)
        };
        let mut own = self.document.remove("manifests").as_ref().map(read).transpose()?.unwrap_or_default();
        if let Some(raw) = self.document.remove("kueue") {
            own_configuration(&mut own, &raw, files)?;
        }
        let mut layers = extra.iter().map(read).collect::<Result<Vec<_>, _>>()?;
        let is_set = changes.iter().any(|change| change.replaces("manifests") || change.replaces("kueue"));
        layers.insert(if is_set { layers.len() } else { 0 }, own);
        let mut all = Manifests::of(self.jobs.trace.as_ref().map_or(&[], |trace| &trace.objects))?;
        for layer in layers {
            all.overlay(layer);
        }
        Ok(all)
    }

    /// If `nodes` is `COUNTxGPUS` or a path, replaces it with the list of pools.
    fn inline_node_list(&mut self, manifests: &Manifests, files: &Files) -> Result<(), Diagnostic> {
        let Some(value) = self.document.get_mut("nodes").filter(|value| value.text().is_some()) else { return Ok(()) };
        let objects = manifests.objects.iter().map(|(_, object)| object);
        let list = NodeList::of_count(value, objects).unwrap_or_else(|| files.node_list(value))?;
        *value = Node::list(list.pools, &value.place);
        self.warnings.extend(list.warnings);
        Ok(())
    }

    /// Writes the objects, the Nodes and the Configuration of `manifests` into the document.
    fn inline(&mut self, mut manifests: Manifests, files: &Files) -> Result<(), Diagnostic> {
        self.inline_events(&mut manifests, files)?;
        self.warnings.append(&mut manifests.warnings);
        self.warnings.extend(manifests.ignored());
        self.refusals.extend(manifests.refusals);
        let devices = Inventory::of(&mut manifests.objects.iter().map(|(_, object)| object));
        let mut pools = nodes::pools(&manifests.nodes, devices, &mut self.warnings);
        nodes::name_apart(&mut pools, self.document.items_at("nodes"));
        let objects = manifests.objects.into_iter().map(|(_, object)| object).collect();
        for (key, items) in [("manifests", objects), ("nodes", pools)] {
            if !items.is_empty() {
                self.document.entry(key).extend(items);
            }
        }
        for part in manifests.configuration.iter().chain(&manifests.gates) {
            self.document.entry("kueue").overlay(part);
        }
        let gates = manifests.gates.iter().filter_map(|part| part.get("featureGates")).flat_map(Node::entries);
        self.gate_arguments.extend(gates.map(|(name, _)| name.clone()));
        if let Some(latency) = self.document.get("latency").cloned() {
            overrides::set_latency(&mut self.document, &latency);
        }
        Ok(())
    }

    /// Warns of LimitRanges in the namespaces of listed or traced workloads, whose requests are not filled in. Must run
    /// before `submit` adds the job manifests to `workloads`. A workload that names no namespace takes its
    /// LocalQueue's, so it counts as being in any.
    fn note_unfilled(&mut self, ranges: &LimitRanges) {
        let is_used = |namespace: &str| {
            let mut jobs = self.jobs.listed().chain(self.jobs.templates());
            jobs.any(|job| job.namespace.as_ref().is_none_or(|named| named == namespace))
        };
        self.warnings.extend(ranges.note_other_workloads(is_used));
    }

    /// Appends the workloads of the job manifests to `self.jobs`, and returns their positions there.
    fn submit(
        &mut self,
        jobs: &[JobManifest],
        ranges: &LimitRanges,
        runtime_classes: &[Node],
        scope: Scope,
    ) -> Result<Range<usize>, Diagnostic> {
        let Submitted { workloads, warnings, refusals } =
            jobs::submit(jobs, ranges, runtime_classes, &self.document, self.jobs.trace.as_deref(), scope.is_whole())?;
        self.warnings.extend(warnings);
        self.refusals.extend(refusals);
        let first = self.jobs.entries.len();
        self.jobs.entries.extend(workloads.into_iter().map(JobEntry::Manifest));
        Ok(first..self.jobs.entries.len())
    }

    /// Warns if a workload at the positions `jobs` has no run time, and so runs forever.
    fn note_endless(&mut self, jobs: Range<usize>) {
        let is_endless =
            |job: &&JobEntry| !matches!(job, JobEntry::Rows(..)) && job.fields().is_ok_and(|job| job.runtime.is_none());
        if self.document.find("defaults.runtime").is_none()
            && let Some(job) = self.jobs.entries.iter().take(jobs.end).skip(jobs.start).find(is_endless)
        {
            let warning = job.place_of("", &self.document).warning(ENDLESS_JOBS).code(Code::RunTime);
            self.warnings.push(warning.help("give one, as in --set defaults.runtime=1h"));
        }
    }

    /// Replaces the paths in each event's `apply` with the objects that can change during a run.
    fn inline_events(&mut self, manifests: &mut Manifests, files: &Files) -> Result<(), Diagnostic> {
        let Some(events) = self.document.get_mut("events") else { return Ok(()) };
        limits::EVENTS.check(events.items().len()).map_err(|error| error.at(&events.place))?;
        let mut known: BTreeSet<Identity> = manifests.objects.iter().map(|(identity, _)| identity.clone()).collect();
        for apply in events.items_mut().iter_mut().filter_map(|event| event.get_mut("apply")) {
            let brought = Manifests::of(&files.documents(apply)?)?;
            self.warnings.extend(brought.warnings.iter().cloned().chain(brought.ignored()));
            self.refusals.extend(brought.refusals);
            let mut is_whole = brought.configuration.is_none()
                && brought.nodes.is_empty()
                && brought.limit_ranges.is_empty()
                && brought.runtime_classes.is_empty()
                && brought.jobs.is_empty();
            let mut objects = Vec::new();
            for (identity, object) in brought.objects {
                if identity.kind.can_be_applied() {
                    objects.push(object);
                } else if !identity.kind.is_of_devices() && known.insert(identity.clone()) {
                    // Nothing can use a new namespace or class before the event, so the object can exist from the
                    // start.
                    manifests.objects.push((identity, object));
                } else {
                    is_whole = false;
                }
            }
            if objects.is_empty() {
                return Err(apply.error("this `apply` brings nothing that can change in mid-run").help(APPLIED_KINDS));
            }
            if !is_whole {
                self.warnings.push(apply.place.warning("part of this `apply` is ignored").help(APPLIED_KINDS));
            }
            *apply = Node::list(objects, &apply.place);
        }
        Ok(())
    }

    /// Applies the overrides of settings and switches. Setting a field of `waitForPodsReady` turns the feature on.
    fn change_settings(&mut self, changes: &[Change]) -> Result<(), Diagnostic> {
        let before = self.document.get("kueue").cloned();
        self.change(changes, Stage::Settings)?;
        overrides::open_unscheduled_gate(&mut self.document, changes);
        let field = changes.iter().find(|change| change.needs_pods_ready());
        if field.is_some() {
            overrides::switch(self.document.entry("kueue"), PODS_READY, true)?;
        }
        self.change(changes, Stage::Switch)?;
        if field.is_none() {
            return Ok(());
        }
        let release = release::of(&self.document);
        let message = if !resolve::is_pods_ready_on(self.document.get("kueue"), release) {
            "where waitForPodsReady is switched off, setting its fields has no effect"
        } else if !resolve::is_pods_ready_on(before.as_ref(), release) {
            "waitForPodsReady is off in the configuration; setting one of its fields turns it on"
        } else {
            return Ok(());
        };
        self.warnings.push(Diagnostic::warning(message));
        Ok(())
    }

    /// Writes the jobs into the document's `workloads`, for a document that is shown or saved.
    pub fn write_jobs(&mut self, with_rows: bool) -> Result<(), Diagnostic> {
        let defaults = self.document.read_at("defaults")?.unwrap_or_default();
        let positions = self.jobs.positions(&defaults, with_rows).into_iter();
        let jobs: Vec<_> = positions.map(|position| self.jobs.document(position, &defaults)).collect();
        if !jobs.is_empty() || self.document.get("workloads").is_some() {
            *self.document.entry("workloads") = Node::list(jobs, self.document.place_of("workloads"));
        }
        Ok(())
    }
}

const APPLIED_KINDS: &str =
    "apply ResourceFlavors, AdmissionChecks, Cohorts, ClusterQueues and LocalQueues; use `scale` for nodes";
const ENDLESS_JOBS: &str = "a job that has not finished shows no run time, so it runs forever";

/// Whether every ClusterQueue has a MultiKueue check. No pod of a job then runs on the cluster's own Nodes.
fn sends_all_jobs_to_workers(manifests: &Manifests) -> bool {
    let of_kind = |kind| manifests.objects.iter().filter(move |(identity, _)| identity.kind == kind);
    let checks = of_kind(Kind::AdmissionCheck).filter(|(_, check)| resolve::is_multikueue(check));
    let checks: Vec<_> = checks.map(|(identity, _)| Some(identity.name.as_str())).collect();
    let has_check = |queue: &Node| {
        let rules =
            queue.items_at("spec.admissionChecksStrategy.admissionChecks").iter().map(|rule| rule.text_at("name"));
        rules.chain(queue.items_at("spec.admissionChecks").iter().map(Node::text)).any(|name| checks.contains(&name))
    };
    !checks.is_empty() && of_kind(Kind::ClusterQueue).all(|(_, queue)| has_check(queue))
}

/// Applies the scenario's `kueue` key: a path replaces the Configuration in `manifests`, and fields are merged into it.
fn own_configuration(manifests: &mut Manifests, raw: &Node, files: &Files) -> Result<(), Diagnostic> {
    if raw.text().is_some() {
        let mut found = Manifests::of(&files.documents(raw)?)?;
        if found.configuration.is_none() && found.gates.is_empty() {
            let fix =
                "name a file with `kind: Configuration`, its ConfigMap, Helm values, or the operator's Kueue object";
            return Err(raw.error("this file holds no Kueue configuration").help(fix));
        }
        manifests.gates.append(&mut found.gates);
        manifests.refusals.extend(found.refusals);
        if let Some(configuration) = found.configuration {
            manifests.replace_configuration(configuration);
        }
        return Ok(());
    }
    let mut fields = raw.clone();
    let mut switches = BTreeMap::new();
    for section in SWITCHES {
        if let Some(word) = fields.get(section).filter(|section| section.text().is_some()) {
            switches.insert(section, word.read()?);
            fields.remove(section);
        }
    }
    let is_below_a_file = manifests.configuration.is_some();
    let configuration = manifests.configuration.get_or_insert_with(|| Node::null(&raw.place));
    configuration.overlay(&fields);
    if let Some(section) = configuration.get_mut(PODS_READY) {
        section.prune(&|_, value| value.text() == Some("none"));
    }
    let sets_fields = fields.get(PODS_READY).is_some_and(|section| section.get("enable").is_none());
    if is_below_a_file && sets_fields {
        switches.insert(PODS_READY, true);
    }
    switches.into_iter().try_for_each(|(section, on)| overrides::switch(configuration, section, on))
}
