//! Works out what to change in the user's files to get another version of a scenario, and writes that version whole.

use std::path::PathBuf;

use serde_json::Value;

use super::assemble::{AssembledCluster, Assembly};
use super::difference::{self, Difference, Subject};
use super::overrides::{self, NodeGroup, Override};
use super::resolve::{Resolved, Scope, assume};
use crate::input::manifest::{Identity, Kind};
use crate::input::syntax::document::Node;
use crate::input::{Diagnostic, Place, Source, manifest};
use crate::model::AsStr;

pub struct Edits {
    /// How the new version differs from the user's files. Changes made by `--set` are included.
    pub differences: Vec<Difference>,
    /// Whether some of the differences come from `--set`.
    pub includes_sets: bool,
    /// What to apply to the scenario's own cluster, and then to each worker.
    pub clusters: Vec<ClusterEdits>,
    /// The changed scenario.
    pub saved: SavedScenario,
}

/// A scenario to write to a file.
pub struct SavedScenario {
    /// It names no file but its trace, whose `path` the caller must set.
    pub document: Value,
    /// The files and folders of the scenario's trace, as absolute paths. Empty if the trace is inlined.
    pub trace_paths: Vec<PathBuf>,
}

pub struct ClusterEdits {
    pub worker: Option<String>,
    /// The objects to apply, whole.
    pub manifests: Vec<Value>,
    /// `None` if the Configuration does not change.
    pub configuration: Option<EditedConfiguration>,
}

/// Kueue's Configuration with the changes made.
pub struct EditedConfiguration {
    /// The fields in the form of a scenario's `kueue` key, which takes more spellings than Kueue does.
    pub fields: Value,
    /// Whether a feature gate changes while the user's gates are set as arguments of Kueue's Deployment.
    pub changes_an_argument: bool,
}

impl Source {
    /// The node groups of the scenario's own cluster, and then of each worker.
    pub fn node_groups(&self, overrides: &[Override]) -> Result<Vec<NodeGroup>, Diagnostic> {
        let assembly = self.assemble(&self.changes(overrides)?)?;
        Ok(assembly.clusters().flat_map(|cluster| overrides::node_groups(cluster.document)).collect())
    }

    pub fn edits(&self, overrides: &[Override]) -> Result<Edits, Diagnostic> {
        let (resolved, mut after) = self.resolve_in(overrides, Scope::Whole)?;
        spell_out_trace(&mut after);
        let mut baseline = self.assemble(&self.changes(&[])?)?;
        // The files may be readable only with a `--set`, such as one that maps a trace's columns.
        let mut before = self.assemble(&[]).unwrap_or_else(|_| baseline.clone());
        let includes_sets = !difference::of(&mut before.clone(), &mut baseline)?.is_empty();
        let differences = difference::of(&mut before, &mut after.clone())?;
        let clusters = after.clusters().map(|cluster| self.cluster_edits(&before, &cluster, &differences)).collect();
        Ok(Edits { differences, includes_sets, clusters, saved: self.saved(&resolved, after)? })
    }

    pub(super) fn saved(&self, resolved: &Resolved, mut after: Assembly) -> Result<SavedScenario, Diagnostic> {
        let trace_paths = self.lasting_trace(&after)?;
        after.write_jobs(trace_paths.is_empty())?;
        if let Some(spec) = after.trace_spec.take().filter(|_| !trace_paths.is_empty()) {
            *after.document.entry("trace") = spec;
        }
        Ok(SavedScenario { document: after.into_json(resolved), trace_paths })
    }

    fn cluster_edits(&self, before: &Assembly, after: &AssembledCluster, differences: &[Difference]) -> ClusterEdits {
        let differences: Vec<_> = differences.iter().filter(|each| each.cluster.worker() == after.worker).collect();
        let changes = |subject: fn(&Subject) -> bool| differences.iter().any(|each| subject(&each.subject));
        // An assumed quota follows from the nodes, and the user has no file with its ClusterQueue or its flavor.
        let with_assumed = changes(|subject| matches!(subject, Subject::Object { .. } | Subject::Pool(_)));
        let is_to_apply = |object: &&Node| {
            let Ok(identity) = Identity::of(object) else { return false };
            let subject = Subject::Object { kind: identity.kind.word().into(), name: identity.full_name() };
            differences.iter().any(|each| each.subject == subject)
                || with_assumed && *object.place.file == *assume::PLACE && identity.kind != Kind::LocalQueue
        };
        let objects = after.document.items_at("manifests").iter().filter(is_to_apply);
        let manifests = objects.filter_map(|object| manifest::for_apply(object, self.as_written(object).as_ref()));
        let manifests = manifests.collect();
        let old =
            before.clusters().find(|each| each.worker == after.worker).and_then(|each| each.document.get("kueue"));
        let configuration = changes(|subject| *subject == Subject::Configuration).then(|| configuration(old, after));
        ClusterEdits { worker: after.worker.map(str::to_owned), manifests, configuration }
    }

    fn assemble(&self, changes: &[overrides::Change]) -> Result<Assembly, Diagnostic> {
        let mut assembly = Assembly::new(self.parts(), &self.files, changes, Scope::Whole)?;
        spell_out_trace(&mut assembly);
        Ok(assembly)
    }

    /// The object as its file has it, with the labels and annotations that the simulation leaves out.
    fn as_written(&self, object: &Node) -> Option<Node> {
        let path = self.files.paths().into_iter().find(|path| Place::file(path).file == object.place.file)?;
        // The items of a typed list have no kind.
        let agrees = |node: &Node, keys| node.text_at(keys).is_none_or(|text| Some(text) == object.text_at(keys));
        let is_it = |node: &&Node| {
            node.place == object.place
                && node.find("metadata.name").is_some()
                && ["kind", "metadata.name", "metadata.namespace"].iter().all(|keys| agrees(node, keys))
        };
        let documents = self.files.loaded(&path)?;
        documents.iter().flat_map(Node::descendants).map(|(_, node)| node).find(is_it).cloned()
    }

    /// The trace's absolute paths, or none if the trace must be inlined. A pipe cannot be read again, and a trace with
    /// Node objects would add pools that the document has already. The rows of workers' traces are joined to the
    /// manager's, so they are inlined together.
    pub(super) fn lasting_trace(&self, assembly: &Assembly) -> Result<Vec<PathBuf>, Diagnostic> {
        let (Some(trace), Some(spec)) = (&assembly.jobs.trace, &assembly.trace_spec) else { return Ok(Vec::new()) };
        if assembly.jobs.has_edited_rows()
            || assembly.worker_traces.iter().any(Option::is_some)
            || trace.objects.iter().any(|object| object.text_at("kind") == Some("Node"))
        {
            return Ok(Vec::new());
        }
        let lasting = |path: &PathBuf| {
            let found = path.canonicalize().ok().filter(|_| path.as_os_str() != "-");
            found.filter(|path| (path.is_file() || path.is_dir()) && path.to_str().is_some())
        };
        Ok(self.files.trace_paths(spec)?.iter().map(lasting).collect::<Option<_>>().unwrap_or_default())
    }
}

/// Turns `trace: PATH` into `trace: {path: PATH}`, so that a key beside it is a change of its own.
pub(super) fn spell_out_trace(assembly: &mut Assembly) {
    if let Some(spec) = assembly.trace_spec.as_mut().filter(|spec| !spec.is_map()) {
        *spec.entry("path") = spec.clone();
    }
}

pub(super) fn configuration(old: Option<&Node>, after: &AssembledCluster) -> EditedConfiguration {
    let [old, mut new] = [old, after.document.get("kueue")]
        .map(|each| each.cloned().unwrap_or_else(|| Node::empty_map(&after.document.place)));
    let is_same = old.get("featureGates").map(Node::flow) == new.get("featureGates").map(Node::flow);
    let changes_an_argument = !is_same && !after.gate_arguments.is_empty();
    let gates = new.get("featureGates").cloned();
    for (name, value) in gates.iter().flat_map(Node::entries) {
        // Kueue refuses to start with gates both in its arguments and in its Configuration.
        let is_on = value.read::<bool>().ok().filter(|_| !after.gate_arguments.contains(name));
        *new.entry("featureGates").entry(name) = Node::of(&is_on, &value.place);
    }
    new.prune(&|_, value| value.is_null());
    if new.get("featureGates").is_some_and(|gates| gates.entries().is_empty()) {
        new.remove("featureGates");
    }
    EditedConfiguration { fields: new.to_json(), changes_an_argument }
}
