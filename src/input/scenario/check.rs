//! Checks files of any kind without running them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::assemble::Assembly;
use super::files::{self, Files};
use super::overrides;
use super::resolve::{Resolved, Scope, file};
use crate::input::fields::job_kinds::KINDS;
use crate::input::manifest::{Identity, Kind, Manifests};
use crate::input::node_list::NodeList;
use crate::input::syntax::document::Node;
use crate::input::syntax::{document, limits, text};
use crate::input::trace::{Format, TraceSpec};
use crate::input::{Diagnostic, Override, Place, Request, Source, manifest, trace};
use crate::model::{AsStr, Release, Scenario};

/// The summary of a file that was read without error.
pub struct Checked {
    /// `scenario`, `manifests`, `trace` or `node list`.
    pub kind: &'static str,
    /// How many of each thing the file holds, with the thing's name in the singular.
    pub counts: Vec<(usize, &'static str)>,
    pub warnings: Vec<Diagnostic>,
    /// What a cluster would refuse of the file.
    pub refusals: Vec<Diagnostic>,
    /// The resolved scenario with no overrides, if the file is a scenario.
    pub scenario: Option<Box<Scenario>>,
}

enum Content {
    Scenario(Vec<Node>),
    Manifests(Box<Manifests>, Vec<Node>),
    /// A trace or a node list, which depends on no other file.
    Standalone(Checked),
}

/// Checks each file. A folder stands for the manifests in it. A manifest may refer to objects in any of the files.
/// `release` takes the place of the default, and of a scenario's own.
pub fn check(paths: &[PathBuf], release: Option<Release>) -> Vec<(Place, Result<Checked, Diagnostic>)> {
    let sets = Vec::from_iter(release.map(|release| Override { key: "release".into(), value: release.to_string() }));
    let mut contents = Vec::new();
    for path in paths {
        match files::expand(path) {
            Ok(files) => contents.extend(files.into_iter().filter_map(|file| {
                let content = content(&file, file != *path, release.unwrap_or(Release::RECORDED))
                    .transpose()
                    .or_else(|| (file == *path).then(|| Err(files::empty(path))));
                Some((content?, file))
            })),
            Err(error) => contents.push((Err(error), path.clone())),
        }
    }
    let objects = contents.iter().flat_map(|(content, _)| match content {
        Ok(Content::Manifests(manifests, _)) => &manifests.objects[..],
        _ => &[],
    });
    let defined = Arc::new(objects.map(|(identity, _)| identity.clone()).collect());
    let mut never_queued = never_queued(&contents, &defined, &sets);
    let configurations = contents.iter().filter_map(|(content, _)| match content {
        Ok(Content::Manifests(manifests, _)) => manifests.configuration.as_ref(),
        _ => None,
    });
    let is_set = |section: &&str| configurations.clone().any(|each| each.get(section).is_some());
    let fair_sharing = Vec::from_iter(overrides::FAIR_SHARINGS.into_iter().filter(is_set));
    let mut verdict = |content, path: &Path| match content {
        Content::Scenario(documents) => scenario(path, documents, &sets),
        Content::Manifests(found, documents) => {
            manifests(path, documents, &found, &defined, &fair_sharing, &sets).map(|mut checked| {
                if has_claims(&found) {
                    checked.warnings.append(&mut never_queued);
                }
                checked
            })
        }
        Content::Standalone(checked) => Ok(checked),
    };
    contents
        .into_iter()
        .map(|(content, path)| (Place::file(&path), content.and_then(|content| verdict(content, &path))))
        .collect()
}

fn has_claims(manifests: &Manifests) -> bool {
    manifests.jobs.iter().any(|job| job.object.descendants().any(|(key, _)| key == "resourceClaims"))
}

/// Warns of the jobs that Kueue would never queue for their claims. That depends on all the manifests together. If
/// these do not resolve, the checks of the single files report it.
fn never_queued(
    contents: &[(Result<Content, Diagnostic>, PathBuf)],
    defined: &Arc<BTreeSet<Identity>>,
    sets: &[Override],
) -> Vec<Diagnostic> {
    let (mut request, mut files, mut is_needed) = (Request::default(), Files::new(None), false);
    for (content, path) in contents {
        if let Ok(Content::Manifests(found, documents)) = content {
            is_needed |= has_claims(found);
            request.files.push(path.clone());
            files = files.holding(path, documents.clone());
        }
    }
    let source = is_needed.then(|| Source::with_files(&request, files).ok()).flatten();
    let Some((Resolved { scenario, .. }, _)) = source.and_then(|it| it.resolve_in(sets, Scope::PartOf(defined)).ok())
    else {
        return Vec::new();
    };
    let warning = |(job, name)| {
        let fault = &scenario.names.symbols[scenario.shape_of(job).claim_fault()?];
        Some(Diagnostic::warning(format!("with these files, {} is never queued: {fault}", crate::input::quoted(name))))
    };
    scenario.names.workloads.iter().filter_map(warning).collect()
}

/// Reads a file and decides what kind of input it is. `None` for an empty file.
fn content(path: &Path, is_in_folder: bool, release: Release) -> Result<Option<Content>, Diagnostic> {
    let (text, place) = (text::read(path, limits::FILE_BYTES)?, Place::file(path));
    if is_history(path, &text) {
        let checked =
            if NodeList::is_table(&text) { node_list(&text, &place) } else { history(&text, &place, release) };
        return Ok(Some(Content::Standalone(checked?)));
    }
    limits::DOCUMENT_BYTES.check(text.len()).map_err(|error| error.at(&place))?;
    let parsed = document::parse(&text, &place);
    let documents = if is_in_folder { files::unless_foreign(path, parsed) } else { parsed }?;
    let is_job = |item: &Node| item.get("kind").or(item.get("op")).is_none();
    Ok(Some(match &documents[..] {
        [] => return Ok(None),
        [first, ..] if is_scenario(first) => Content::Scenario(documents),
        [only] if only.items().first().is_some_and(is_job) => Content::Standalone(history(&text, &place, release)?),
        _ => Content::Manifests(Box::new(Manifests::of(&documents)?), documents),
    }))
}

/// Whether the file is a job history or a table of nodes. Decided without parsing, since a history may be too large to
/// hold as a document.
fn is_history(path: &Path, text: &str) -> bool {
    let lines = || text.lines().map(str::trim_end).filter(|line| !line.is_empty());
    let is_keyed = |line: &str| {
        let key = line.split_once(':').map_or("", |(key, _)| key.trim_matches(['"', ' ', '{', '-']));
        file::keys().contains(&key) || matches!(key, "apiVersion" | "kind" | "managerConfig")
    };
    let is_json_line = |line: &&str| line.starts_with("{\"") && line.ends_with('}');
    match Format::of(text, &TraceSpec::default()) {
        Format::Workloads => {
            let is_kind = |(at, _): (usize, &str)| text[..at].trim_end_matches(['"', ' ', ':']).ends_with("kind");
            text.contains("podSets")
                && text.match_indices("Workload").filter(|&(at, _)| !text[at..].starts_with("WorkloadP")).any(is_kind)
        }
        Format::Generator => true,
        Format::Jsonl if lines().take(2).filter(is_json_line).count() == 2 => true,
        _ if path.extension().is_none() => !lines().take(100).any(is_keyed),
        _ => !crate::input::syntax::document::is_document(path),
    }
}

fn is_scenario(document: &Node) -> bool {
    let ours = document.entries().iter().filter(|(key, _)| file::keys().contains(&&**key)).count();
    let is_helm = document.descendants().any(|(key, _)| matches!(key, "managerConfig" | "controllerManager"));
    ours > 0 && ours * 2 >= document.entries().len() && document.get("kind").is_none() && !is_helm
}

fn node_list(text: &str, place: &Place) -> Result<Checked, Diagnostic> {
    let list = NodeList::parse(text, place)?;
    let counts = vec![(list.count(), "node"), (list.pools.len(), "pool")];
    Ok(Checked { kind: "node list", counts, warnings: list.warnings, refusals: Vec::new(), scenario: None })
}

fn history(text: &str, place: &Place, release: Release) -> Result<Checked, Diagnostic> {
    let trace = trace::parse(text, place, &TraceSpec::default())?;
    let unknown = trace.rows_without_runtime();
    if unknown > 0 && unknown == trace.rows.len() {
        let fix = "map its column in a scenario's `trace`, or give all one with `defaults.runtime`";
        return Err(place.error("no job can be replayed: none has a `runtime`").help(fix));
    }
    // Check only Workloads with no dates. Dates mark an export, which a cluster has accepted already.
    let is_new = trace.calendar.is_none() && Format::of(text, &TraceSpec::default()) == Format::Workloads;
    let documents = is_new.then(|| document::parse(text, place).ok()).flatten().unwrap_or_default();
    let refusals = manifest::of_workloads(&documents, release);
    let mut warnings = trace.warnings;
    warnings.extend(refusals.gaps.into_iter().map(Diagnostic::into_warning));
    if unknown > 0 {
        warnings.push(place.warning(format!("rows that are left out unless `defaults.runtime` is set: {unknown}")));
    }
    let counts = vec![(trace.rows.len(), "job"), (trace.objects.len(), "object")];
    Ok(Checked { kind: "trace", counts, warnings, refusals: refusals.faults, scenario: None })
}

/// Resolves the scenario as written, then with each value of `compare` and with each variant.
fn scenario(path: &Path, documents: Vec<Node>, sets: &[Override]) -> Result<Checked, Diagnostic> {
    let request = Request { scenario: Some(path.to_owned()), ..Request::default() };
    let source = Source::with_files(&request, Files::new(Some(path)).holding(path, documents))?;
    let (resolved, Assembly { mut refusals, .. }) = source.resolve_in(sets, Scope::Whole)?;
    let values = source
        .compare()
        .iter()
        .flat_map(|(key, values)| values.iter().map(|value| vec![Override { key: key.clone(), value: value.clone() }]));
    let mut warnings = resolved.warnings;
    for overrides in values.chain(source.variants().iter().map(|(_, overrides)| overrides.clone())) {
        let (variant, assembly) = source.resolve_in(&[sets, &overrides].concat(), Scope::Whole)?;
        let more: Vec<_> = variant.warnings.into_iter().filter(|each| !warnings.contains(each)).collect();
        warnings.extend(more);
        refusals.extend(assembly.refusals);
    }
    // Objects written in the scenario file itself are never applied to a cluster, so their faults are only warnings.
    let home = Place::file(path);
    let is_in_file = |error: &mut Diagnostic| error.place.as_ref().is_some_and(|place| place.file != home.file);
    let refused = refusals.faults.extract_if(.., is_in_file).collect();
    warnings.extend(refusals.warnings());
    let scenario = resolved.scenario;
    let counts = vec![
        (scenario.workloads.len(), "workload"),
        (scenario.names.cluster_queues.len(), "ClusterQueue"),
        (scenario.pools.values().map(|pool| pool.capacity() as usize).sum(), "node"),
        (scenario.events.len(), "event"),
        (scenario.expectations.len(), "expectation"),
        (source.variants().len(), "variant"),
    ];
    Ok(Checked { kind: "scenario", counts, warnings, refusals: refused, scenario: Some(Box::new(scenario)) })
}

/// `fair_sharing` has the kinds of fair sharing that a Configuration in any of the files turns on.
fn manifests(
    path: &Path,
    documents: Vec<Node>,
    found: &Manifests,
    defined: &Arc<BTreeSet<Identity>>,
    fair_sharing: &[&str],
    sets: &[Override],
) -> Result<Checked, Diagnostic> {
    let request = Request { files: vec![path.to_owned()], ..Request::default() };
    let mut source = Source::with_files(&request, Files::new(None).holding(path, documents))?;
    for section in fair_sharing.iter().filter(|_| found.configuration.is_none()) {
        overrides::switch(source.document.entry("kueue"), section, true)?;
    }
    let (Resolved { mut warnings, .. }, Assembly { refusals, .. }) = source.resolve_in(sets, Scope::PartOf(defined))?;
    warnings.extend(refusals.gaps.into_iter().map(Diagnostic::into_warning));
    let count = |kind| found.objects.iter().filter(|(identity, _)| identity.kind == kind).count();
    let mut counts: Vec<_> = Kind::ALL.iter().map(|&kind| (count(kind), kind.word())).collect();
    counts.extend([
        (found.configuration.iter().count(), "Configuration"),
        (found.nodes.len(), "Node"),
        (found.limit_ranges.len(), "LimitRange"),
        (found.runtime_classes.len(), "RuntimeClass"),
    ]);
    counts.extend(
        KINDS.iter().map(|kind| (found.jobs.iter().filter(|job| job.kind.name == kind.name).count(), kind.name)),
    );
    Ok(Checked { kind: "manifests", counts, warnings, refusals: refusals.faults, scenario: None })
}
