//! Holds what the user asked to simulate. The files are read once, and then resolved for each variant.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::assemble::{Assembly, Parts};
use super::files::{COMMAND_LINE, Files, flag_path};
use super::overrides::{self, Change, Override};
use super::resolve::{self, Resolved, Scope};
use crate::input::syntax::document::Node;
use crate::input::syntax::{limits, suggest};
use crate::input::trace::other_timeout;
use crate::input::{Code, Diagnostic, Place, Trace, quoted};

/// A scenario file, the flags that add to it, or both.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub scenario: Option<PathBuf>,
    /// Manifests and Kueue configuration: files, folders, or `-` for standard input.
    pub files: Vec<PathBuf>,
    /// The paths of `--trace`. They replace the path of the scenario's trace, and keep its mapping.
    pub trace: Vec<PathBuf>,
    /// `COUNTxGPUS` or a path. It replaces the scenario's pools and all Node objects.
    pub nodes: Option<String>,
    pub sets: Vec<Override>,
    /// The values of `--stockout`, each `AT:FOR[:FLAVOR]`.
    pub stockouts: Vec<String>,
    pub seed: Option<u64>,
    pub until: Option<String>,
}

/// A request with its files read.
pub struct Source {
    name: String,
    pub document: Node,
    /// The paths of `-f`.
    pub extra: Vec<Node>,
    sets: Vec<Override>,
    pub files: Files,
    compare: Vec<(String, Vec<String>)>,
    variants: Vec<(String, Vec<Override>)>,
    /// Where the scenario wrote each override of `compare` and `variants`.
    places: FxHashMap<Override, Place>,
}

impl Source {
    pub fn open(request: &Request) -> Result<Source, Diagnostic> {
        if request.scenario.is_none() && request.files.is_empty() && request.trace.is_empty() {
            return Err(Diagnostic::error("there is nothing to simulate")
                .help("give a scenario file (`kueue-sim init` writes one), or -f queues.yaml --trace jobs.csv"));
        }
        Source::with_files(request, Files::new(request.scenario.as_deref()))
    }

    #[cfg(test)]
    pub fn of_json(document: &serde_json::Value) -> Result<Source, Diagnostic> {
        let path = Path::new("scenario.json");
        let files = Files::new(Some(path)).holding(path, vec![Node::from_json(document, &Place::file(path))]);
        Source::with_files(&Request { scenario: Some(path.into()), ..Request::default() }, files)
    }

    pub fn with_files(request: &Request, files: Files) -> Result<Source, Diagnostic> {
        let mut document = match &request.scenario {
            Some(path) => files.scenario(path)?,
            None => Node::empty_map(files.home()),
        };
        add_flags(&mut document, request)?;
        let (compare, variants) = (document.remove("compare"), document.remove("variants"));
        let mut source = Source {
            name: name(request.scenario.as_deref()),
            document,
            extra: request.files.iter().map(|path| flag_path(path)).collect(),
            sets: request.sets.clone(),
            files,
            compare: Vec::new(),
            variants: Vec::new(),
            places: FxHashMap::default(),
        };
        compare.map(|compare| source.read_compare(&compare)).transpose()?;
        variants.map(|variants| source.read_variants(&variants)).transpose()?;
        Ok(source)
    }

    /// The scenario file's name without its extension, the name of its folder, or `adhoc`.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn description(&self) -> Option<&str> {
        self.document.text_at("description").map(str::trim)
    }

    /// The files read so far. After [`Self::resolve`], these are all the files that the scenario needs.
    pub fn inputs(&self) -> Vec<PathBuf> {
        self.files.paths()
    }

    /// The scenario's `compare`: each key with its values.
    pub fn compare(&self) -> &[(String, Vec<String>)] {
        &self.compare
    }

    pub fn variants(&self) -> &[(String, Vec<Override>)] {
        &self.variants
    }

    /// Resolves the scenario with the request's `--set`, then `overrides`. An override that can have no effect is an
    /// error if it alone sets its variant apart, and otherwise a warning.
    pub fn resolve(&self, overrides: &[Override]) -> Result<Resolved, Diagnostic> {
        let (mut resolved, assembly) = self.resolve_in(overrides, Scope::Whole)?;
        resolved.warnings.extend(assembly.refusals.warnings());
        Ok(resolved)
    }

    /// One scenario document that needs no other file and runs the same. Its `workloads` hold the
    /// trace too, in the order of their ids.
    pub fn self_contained(&self, overrides: &[Override]) -> Result<serde_json::Value, Diagnostic> {
        let (resolved, mut assembly) = self.resolve_in(overrides, Scope::Whole)?;
        assembly.write_jobs(true)?;
        Ok(assembly.into_json(&resolved))
    }

    /// Undoes [`Self::observe`]: the trace is the whole history again.
    pub fn forget_observation(&mut self) {
        self.files.forget_traces();
    }

    /// Reads only the trace. Fails if any `--set` of the request is not about the trace.
    pub fn trace(&self) -> Result<Arc<Trace>, Diagnostic> {
        if let Some(change) = self.changes(&[])?.iter().find(|change| !change.is_of_trace()) {
            let error = change.place().error("this does not change the trace");
            return Err(error.help("give keys that start with `trace.`"));
        }
        let missing = || self.document.error("there is no `trace`").help("name the file");
        self.files.trace(&self.trace_value()?.ok_or_else(missing)?)
    }

    /// The scenario's `trace` setting, with the request's `--set` applied.
    pub fn trace_value(&self) -> Result<Option<Node>, Diagnostic> {
        let mut document = self.document.clone();
        for change in self.changes(&[])?.iter().filter(|change| change.is_of_trace()) {
            change.apply(&mut document)?;
        }
        Ok(document.remove("trace"))
    }

    pub fn parts(&self) -> Parts<'_> {
        Parts { scenario: &self.document, extra: &self.extra, submitted: &[], swap: None }
    }

    pub fn resolve_in(&self, overrides: &[Override], scope: Scope) -> Result<(Resolved, Assembly), Diagnostic> {
        self.resolve_parts(self.parts(), overrides, scope)
    }

    pub fn resolve_parts(
        &self,
        parts: Parts,
        overrides: &[Override],
        scope: Scope,
    ) -> Result<(Resolved, Assembly), Diagnostic> {
        let changes = self.changes(overrides)?;
        let mut assembly = Assembly::new(parts, &self.files, &changes, scope)?;
        Ok((self.resolve_assembly(&mut assembly, &changes, overrides, scope)?, assembly))
    }

    pub fn resolve_assembly(
        &self,
        assembly: &mut Assembly,
        changes: &[Change],
        overrides: &[Override],
        scope: Scope,
    ) -> Result<Resolved, Diagnostic> {
        let (document, jobs, trace) = (&assembly.document, &assembly.jobs, assembly.jobs.trace.as_deref());
        let mut resolved = resolve::resolve(document, jobs, &self.files.job_tables, scope)?;
        resolved.warnings.splice(..0, assembly.warnings.drain(..));
        if resolved.scenario.is_what_if {
            resolved.warnings.retain(|warning| warning.code != Code::OutsideWindow);
        }
        if overrides.is_empty() {
            resolved.warnings.extend(trace.and_then(|trace| other_timeout(trace, &resolved.scenario.settings)));
        }
        for change in changes {
            match change.check_modelled().and_then(|()| change.check_used_in_fleet(document, jobs, &resolved.scenario))
            {
                Err(error) if change.must_matter => return Err(error),
                Err(error) => resolved.warnings.push(error.into_warning()),
                Ok(()) => {}
            }
        }
        if resolved.scenario.workloads.is_empty() && scope.is_whole() {
            resolved.warnings.push(
                Diagnostic::warning("there are no workloads")
                    .help("give a job history with --trace, or list `workloads`"),
            );
        }
        Ok(resolved)
    }

    /// Parses the request's `--set`, then `overrides`. An override replaces a `--set` of the same key.
    pub fn changes(&self, overrides: &[Override]) -> Result<Vec<Change>, Diagnostic> {
        let is_one_of_several = |given| self.variants.iter().any(|(_, set)| set.len() > 1 && set.contains(given));
        let varied = overrides.iter().map(|given| {
            let mut change = Change::new(given, self.places.get(given))?;
            change.must_matter = !is_one_of_several(given) && !self.sets.contains(given);
            Ok(change)
        });
        let sets = self.sets.iter().filter(|set| overrides.iter().all(|given| given.key != set.key));
        let changes = sets.map(|given| Change::new(given, None)).chain(varied);
        changes.map(|change| change.and_then(known_root)).collect()
    }

    fn read_compare(&mut self, compare: &Node) -> Result<(), Diagnostic> {
        let mut crossed = 1usize;
        for (key, values) in entries(compare, "compare: {timeout: [5m, 10m]}")? {
            if values.items().is_empty() {
                return Err(values
                    .error(format!("{} has no list of values", quoted(key)))
                    .help("write it like [5m, 10m]"));
            }
            crossed = crossed.saturating_mul(values.items().len());
            limits::VARIANTS.check(crossed).map_err(|error| error.at(&values.place))?;
            let values = values.items().iter().map(|value| self.remember(key, value).value).collect();
            self.compare.push((key.to_string(), values));
        }
        Ok(())
    }

    fn read_variants(&mut self, variants: &Node) -> Result<(), Diagnostic> {
        const EXAMPLE: &str = "variants: {patient: {timeout: 20m, backoffLimitCount: 5}}";
        limits::VARIANTS.check(variants.entries().len()).map_err(|error| error.at(&variants.place))?;
        for (name, set) in entries(variants, EXAMPLE)? {
            let set = entries(set, EXAMPLE)?.iter().map(|(key, value)| self.remember(key, value)).collect();
            self.variants.push((name.to_string(), set));
        }
        Ok(())
    }

    fn remember(&mut self, key: &str, value: &Node) -> Override {
        let given = Override { key: key.to_owned(), value: if value.is_null() { "none".into() } else { value.flow() } };
        self.places.entry(given.clone()).or_insert_with(|| value.place.clone());
        given
    }
}

/// Fails if the first word of the change's key is unknown. Checking here lets the fix suggest short keys too.
fn known_root(change: Change) -> Result<Change, Diagnostic> {
    let known = || overrides::short_keys().chain(resolve::file::keys().iter().copied().filter(|key| *key != "$schema"));
    match change.root() {
        Some(root) if !known().any(|key| key == root) => {
            let error = suggest::unknown("key", root, known()).at(change.place());
            let is_field = resolve::file::workload_keys().contains(&root);
            Err(if is_field { error.help(format!("did you mean `defaults.{root}`?")) } else { error })
        }
        _ => Ok(change),
    }
}

fn entries<'a>(map: &'a Node, example: &str) -> Result<&'a [crate::input::syntax::document::MapEntry], Diagnostic> {
    if map.is_map() || map.is_null() {
        return Ok(map.entries());
    }
    Err(map.error("expected a map of keys and values").help(format!("write it like {example}")))
}

/// The name of the run. `init` and `snapshot` call every file `scenario.yaml`, so such a file outside the working
/// folder is named after its folder.
fn name(scenario: Option<&Path>) -> String {
    let stem = scenario.and_then(Path::file_stem).map(|stem| stem.to_string_lossy());
    let folder =
        scenario.filter(|_| stem.as_deref() == Some("scenario")).and_then(|path| path.parent()?.canonicalize().ok());
    let folder = folder.filter(|folder| Path::new(".").canonicalize().is_ok_and(|here| here != *folder));
    if let Some(name) = folder.as_deref().and_then(Path::file_name) {
        return name.to_string_lossy().into_owned();
    }
    stem.filter(|stem| !matches!(&**stem, "-" | "." | "..")).map_or_else(|| "adhoc".to_owned(), Into::into)
}

/// Refuses a number that a trace would read as a date. As a duration it would be decades, and the flag would do
/// nothing.
fn refuse_date(text: &str, place: &Place) -> Result<(), Diagnostic> {
    if crate::input::trace::epoch_date(text).is_none() {
        return Ok(());
    }
    let error = place.error(format!("{} looks like seconds since 1970, but a duration is needed", quoted(text)));
    Err(error.help("give the time from the start of the run, such as 36h"))
}

fn add_flags(document: &mut Node, request: &Request) -> Result<(), Diagnostic> {
    if !request.trace.is_empty() {
        let (trace, place) = (document.entry("trace"), Place::named(COMMAND_LINE));
        if !trace.is_map() {
            *trace = Node::empty_map(&place);
        }
        *trace.entry("path") = Node::list(request.trace.iter().map(|path| flag_path(path)).collect(), &place);
    }
    if let Some(nodes) = &request.nodes {
        *document.entry("nodes") = flag_path(Path::new(nodes));
    }
    if let Some(seed) = request.seed {
        *document.entry("seed") = Node::of(&seed, &Place::named("--seed"));
    }
    if let Some(until) = &request.until {
        refuse_date(until, &Place::named("--until"))?;
        *document.entry("until") = Node::string(until, &Place::named("--until"));
    }
    for text in &request.stockouts {
        let place = Place::named(&format!("--stockout {text}"));
        let (at, lasts, flavor) = match text.split(':').collect::<Vec<_>>()[..] {
            [at, lasts] => (at, lasts, "all"),
            [at, lasts, flavor] => (at, lasts, flavor),
            _ => {
                return Err(place
                    .error("expected AT:FOR or AT:FOR:FLAVOR")
                    .help("write it like 2h:30m or 2h:30m:spot"));
            }
        };
        refuse_date(at, &place)?;
        let event = serde_json::json!({"at": at, "stockout": flavor, "for": lasts});
        document.entry("events").extend([Node::from_json(&event, &place)]);
    }
    Ok(())
}
