//! Reads and caches the files that a scenario refers to. Each file is read once, however many variants need it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

use super::resolve::job_table::JobTableCache;
use crate::input::fields::identity::Kind;
use crate::input::fields::workload::WorkloadFields;
use crate::input::manifest::wrong_kind::UNREADABLE;
use crate::input::node_list::NodeList;
use crate::input::syntax::document::{Node, is_document};
use crate::input::syntax::{document, limits, suggest, text};
use crate::input::trace::{Format, Texts, TraceSpec};
use crate::input::{Code, Diagnostic, Place, Trace, quoted, trace};
use crate::model::{AsStr, SharedSort};

/// The place of a path that `-f` or `--trace` gave. Such a path is never relative to the scenario.
pub const COMMAND_LINE: &str = "the command line";
/// Top-level keys of Kueue's Helm values or of a scenario. A file with such a key is meant as input.
const SIGNS: [&str; 7] = ["controllerManager", "managerConfig", "kueue", "manifests", "trace", "workloads", "workers"];

pub struct Files {
    home: Place,
    folder: PathBuf,
    read: Mutex<Read>,
    /// The tables of jobs that were made of the traces.
    pub job_tables: JobTableCache,
}

#[derive(Default)]
struct Read {
    documents: FxHashMap<PathBuf, Vec<Node>>,
    node_lists: FxHashMap<PathBuf, NodeList>,
    /// Keyed by the trace's paths and the text of its settings.
    traces: FxHashMap<(Vec<PathBuf>, String), Arc<Trace>>,
    /// The folder of each scenario that has been read, to which the paths in it are relative.
    folders: FxHashMap<Arc<str>, PathBuf>,
    joined: Option<JoinedTrace>,
}

/// The trace of a whole fleet, with the clusters' traces and the workers' defaults from which it was made.
struct JoinedTrace {
    parts: Vec<Arc<Trace>>,
    defaults: Vec<WorkloadFields>,
    trace: Arc<Trace>,
}

impl Files {
    pub fn new(scenario: Option<&Path>) -> Files {
        let home = scenario.map_or_else(|| Place::named("the scenario"), Place::file);
        let folder = scenario.and_then(Path::parent).map(Path::to_path_buf).unwrap_or_default();
        Files { home, folder, read: Mutex::default(), job_tables: JobTableCache::default() }
    }

    /// Adds a file that was read already to the cache, since standard input can be read only once.
    pub fn holding(self, path: &Path, documents: Vec<Node>) -> Files {
        self.lock().documents.insert(path.to_owned(), documents);
        self
    }

    /// The place of the scenario file.
    pub fn home(&self) -> &Place {
        &self.home
    }

    /// The paths read so far: the scenario, then its manifests, its node lists and its traces.
    pub fn paths(&self) -> Vec<PathBuf> {
        let read = self.lock();
        let mut paths: Vec<_> = read.documents.keys().map(std::slice::from_ref).map(|paths| (0, paths)).collect();
        paths.extend(read.node_lists.keys().map(|path| (1, std::slice::from_ref(path))));
        paths.extend(read.traces.keys().map(|(paths, _)| (2, &paths[..])));
        paths.shared_sort();
        let mut paths: Vec<_> = paths.into_iter().flat_map(|(_, paths)| paths).cloned().collect();
        paths.dedup();
        paths.shared_sort_by_key(|path| Place::file(path) != self.home);
        paths
    }

    pub fn load(&self, path: &Path) -> Result<Vec<Node>, Diagnostic> {
        let mut read = self.lock();
        if !read.documents.contains_key(path) {
            read.documents.insert(path.to_owned(), document::load(path)?);
        }
        Ok(read.documents[path].clone())
    }

    /// Reads a file that must hold one scenario.
    pub fn scenario(&self, path: &Path) -> Result<Node, Diagnostic> {
        let (place, manifests) = (Place::file(path), format!("give manifests with -f {}", path.display()));
        if path.is_dir() {
            return Err(place.error("this is a folder, not a scenario").help(format!("name the file, or {manifests}")));
        }
        self.lock().folders.insert(place.file.clone(), path.parent().map(Path::to_path_buf).unwrap_or_default());
        match &self.load(path)?[..] {
            [] => Err(place.error("the scenario is empty").help("`kueue-sim init` writes one to start from")),
            [first, ..] if first.get("kind").or(first.get("apiVersion")).is_some() => {
                Err(first.error("this is a Kubernetes manifest, not a scenario").help(manifests))
            }
            [first, ..] if !first.is_map() => {
                Err(first.error("this is not a scenario").help("a job history goes with --trace"))
            }
            [only] => Ok(Node { place, ..only.clone() }),
            [_, second, ..] => {
                Err(second.error("a scenario is one YAML document").help("put objects under `manifests`"))
            }
        }
    }

    /// The trace that `join` makes of `parts` and `defaults`. Variants with the same parts share it, and so its jobs.
    pub fn joined_trace(
        &self,
        parts: &[&Arc<Trace>],
        defaults: Vec<WorkloadFields>,
        join: &dyn Fn() -> Result<Trace, Diagnostic>,
    ) -> Result<Arc<Trace>, Diagnostic> {
        let known = &mut self.lock().joined;
        let has_parts =
            |known: &JoinedTrace| known.parts.iter().map(Arc::as_ptr).eq(parts.iter().copied().map(Arc::as_ptr));
        if let Some(known) = known.as_ref().filter(|known| has_parts(known) && known.defaults == defaults) {
            return Ok(known.trace.clone());
        }
        let parts = parts.iter().copied().cloned().collect();
        Ok(known.insert(JoinedTrace { parts, defaults, trace: Arc::new(join()?) }).trace.clone())
    }

    /// The documents of a file, if they are in the cache.
    pub fn loaded(&self, path: &Path) -> Option<Vec<Node>> {
        self.lock().documents.get(path).cloned()
    }

    /// The documents that a value stands for. The value is an object, the path of a file or folder, or a list of
    /// either.
    pub fn documents(&self, value: &Node) -> Result<Vec<Node>, Diagnostic> {
        let mut documents = Vec::new();
        for item in value.one_or_more() {
            if item.text().is_none() {
                if !item.is_null() {
                    documents.push(item.clone());
                }
                continue;
            }
            let (path, before) = (self.locate(item)?, documents.len());
            for file in expand(&path)? {
                let loaded = self.load(&file);
                documents.extend(if file == path { loaded } else { unless_foreign(&file, loaded) }?);
            }
            if documents.len() == before {
                return Err(empty(&path));
            }
        }
        Ok(documents)
    }

    /// The nodes in the file or folder that the value names.
    pub fn node_list(&self, value: &Node) -> Result<NodeList, Diagnostic> {
        let path =
            self.locate(value).map_err(|error| match value.text().is_some_and(|text| text.contains(['.', '/'])) {
                true => error,
                false => error.help("give a file of nodes, or COUNTxGPUS such as 64x8"),
            })?;
        let file = Place::file(&path);
        if path.is_dir() {
            return NodeList::of_objects(&self.documents(value)?, &file);
        }
        let mut read = self.lock();
        if !read.node_lists.contains_key(&path) {
            let text = text::read(&path, limits::DOCUMENT_BYTES)?;
            if text.trim().is_empty() {
                return Err(empty(&path));
            }
            read.node_lists.insert(path.clone(), NodeList::parse(&text, &file)?);
        }
        Ok(read.node_lists[&path].clone())
    }

    /// Reads the trace that `value` describes. The lock is held meanwhile, so that parallel variants read it only once.
    pub fn trace(&self, value: &Node) -> Result<Arc<Trace>, Diagnostic> {
        let (spec, key) = (value.read::<TraceSpec>()?, self.trace_key(value)?);
        let mut read = self.lock();
        if !read.traces.contains_key(&key) {
            read.traces.insert(key.clone(), Arc::new(trace::read(Texts::read(&key.0, &spec)?, &spec)?));
        }
        Ok(read.traces[&key].clone())
    }

    /// Reads the trace of one cluster of a fleet. It may have no jobs: a worker's copies are deleted once they finish.
    pub fn trace_in_fleet(&self, value: &Node) -> Result<Arc<Trace>, Diagnostic> {
        match self.trace(value) {
            Err(error) if error.code == Code::LeftOut => {
                let spec: TraceSpec = value.read()?;
                let texts = Texts::read(&self.trace_paths(value)?, &spec)?;
                if texts.format != Format::Workloads {
                    return Err(error);
                }
                self.replace_trace(value, Trace::new(texts.place))?;
                self.trace(value)
            }
            read => read,
        }
    }

    /// The texts of a trace's files, if they hold Workloads. A trace in another format is parsed and cached instead,
    /// since standard input can be read only once.
    pub fn workload_texts(&self, value: &Node) -> Result<Option<Texts>, Diagnostic> {
        let spec: TraceSpec = value.read()?;
        let texts = Texts::read(&self.trace_key(value)?.0, &spec)?;
        if texts.format == Format::Workloads {
            return Ok(Some(texts));
        }
        self.replace_trace(value, trace::read(texts, &spec)?).map(|()| None)
    }

    /// Makes later calls of [`Self::trace`] with this `value` return `trace`.
    pub fn replace_trace(&self, value: &Node, trace: Trace) -> Result<(), Diagnostic> {
        let key = self.trace_key(value)?;
        self.lock().traces.insert(key, Arc::new(trace));
        Ok(())
    }

    /// Empties the cache of traces, so that each trace is read again from its files when it is next needed.
    pub fn forget_traces(&self) {
        self.lock().traces.clear();
    }

    pub fn trace_paths(&self, value: &Node) -> Result<Vec<PathBuf>, Diagnostic> {
        value.get("path").unwrap_or(value).one_or_more().iter().map(|path| self.locate(path)).collect()
    }

    fn trace_key(&self, value: &Node) -> Result<(Vec<PathBuf>, String), Diagnostic> {
        Ok((self.trace_paths(value)?, value.flow()))
    }

    /// Resolves a path. A path in a scenario is relative to the scenario's folder, and a path from a flag such as `-f`
    /// to the working folder. A path from `--set` may be relative to either.
    pub fn locate(&self, raw: &Node) -> Result<PathBuf, Diagnostic> {
        let given = Path::new(raw.text().unwrap_or_default());
        let folder = self.lock().folders.get(&raw.place.file).cloned();
        let beside = folder.as_ref().unwrap_or(&self.folder).join(given);
        let is_typed = folder.is_none() && raw.place.file != self.home.file;
        let path = match &*raw.place.file {
            _ if given == Path::new("-") => return Ok(given.to_owned()),
            COMMAND_LINE => given,
            _ if is_typed && !beside.exists() && given.exists() => given,
            _ => &beside,
        };
        match path.try_exists() {
            Ok(false) if &*raw.place.file == COMMAND_LINE => Err(no_such_file(path)),
            Ok(false) => Err(no_such_file(path).at(&raw.place)),
            _ => Ok(path.to_owned()),
        }
    }

    fn lock(&self) -> MutexGuard<'_, Read> {
        self.read.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Tolerates an unrelated file in a folder of manifests, such as a Helm template. If the file cannot be read as
/// manifests and shows no sign of being meant as input, returns a placeholder object, which is later ignored.
pub fn unless_foreign(path: &Path, loaded: Result<Vec<Node>, Diagnostic>) -> Result<Vec<Node>, Diagnostic> {
    let holds_objects =
        |document: &Node| document.is_map() || document.is_list() && document.items().iter().all(Node::is_map);
    if loaded.as_ref().is_ok_and(|documents| documents.iter().all(holds_objects)) {
        return loaded;
    }
    let text = text::read(path, limits::DOCUMENT_BYTES)?;
    let is_sign = |line: &str| {
        let (key, value) = line.split_once(':').unwrap_or_default();
        let value = value.trim_matches([' ', '"', '\'', ',']);
        let is_read = Kind::from_word(value).is_some() || value == "Node";
        line.contains("kueue.x-k8s.io")
            || SIGNS.contains(&key)
            || key.trim_matches([' ', '-', '"']) == "kind" && is_read
    };
    let is_kustomization = path.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("kustomization"));
    if !is_kustomization && text.lines().any(is_sign) {
        return loaded;
    }
    Ok(vec![Node::from_json(&serde_json::json!({"kind": UNREADABLE}), &Place::file(path))])
}

/// A node for a path that was given on the command line.
pub fn flag_path(path: &Path) -> Node {
    Node::string(&path.to_string_lossy(), &Place::named(COMMAND_LINE))
}

pub fn empty(path: &Path) -> Diagnostic {
    Place::file(path).error("it is empty").help("if a command wrote it, check that the command succeeded")
}

fn no_such_file(path: &Path) -> Diagnostic {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().take(limits::FOLDER_FILES.most as usize);
    let mut others: Vec<_> = entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    others.shared_sort();
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let fix = match suggest::nearest(&name, others.iter().map(String::as_str)) {
        Some(near) => format!("did you mean {}?", quoted(near)),
        None => "check the path; one in a scenario is relative to the scenario's folder".to_owned(),
    };
    Diagnostic::error(format!("no such file: {}", path.display())).help(fix)
}

/// The path itself if it is a file; else the YAML and JSON files in the folder and below it, sorted by path. Hidden
/// entries and links to folders are skipped.
pub fn expand(path: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let (mut files, mut folders, mut seen) = (Vec::new(), vec![path.to_owned()], 0u64);
    while let Some(folder) = folders.pop() {
        let unreadable = |error| text::unreadable(&folder, &error);
        for entry in fs::read_dir(&folder).map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            seen += 1;
            limits::FOLDER_FILES.check(seen).map_err(|error| error.at(&Place::file(path)))?;
            match entry.file_name().to_string_lossy() {
                name if name.starts_with('.') => {}
                _ if entry.file_type().map_err(unreadable)?.is_dir() => folders.push(entry.path()),
                _ => files.extend(Some(entry.path()).filter(|path| is_document(path) && path.is_file())),
            }
        }
    }
    if files.is_empty() {
        return Err(Place::file(path)
            .error("the folder has no manifests")
            .help("they must end in .yaml, .yml or .json"));
    }
    files.shared_sort();
    Ok(files)
}
