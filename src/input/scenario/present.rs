//! Reads a `Source` for a forecast: the cluster as it stands, and what the user would add to it.

use std::path::{Path, PathBuf};

use super::assemble::Parts;
use super::files::flag_path;
use super::overrides::{self, Stage};
use super::resolve::{Resolved, Scope};
use super::workers::take_workers;
use crate::input::live::{FleetNames, Instant, Observed, QueueUsage, observe};
use crate::input::manifest::jobs::job::has_admission_gate;
use crate::input::syntax::document::Node;
use crate::input::syntax::duration::{self, DurationField, Timing};
use crate::input::trace::{Texts, dump, epoch_date, instant};
use crate::input::{Code, Diagnostic, Place, Source};
use crate::model::{Dist, Duration, Scenario, Time};

/// The resolved input of a forecast, before the scenario is cut down to the cluster's present state.
pub struct Setting {
    pub scenario: Scenario,
    pub warnings: Vec<Diagnostic>,
    pub default_runtime: Option<Dist>,
    /// How long Kueue keeps a finished Workload; `None` if no retention policy is set.
    pub retention: Option<Duration>,
}

/// The Workloads of a real cluster, or of each cluster of a real fleet.
pub struct Histories(Vec<ClusterHistory>);

struct ClusterHistory {
    worker: Option<String>,
    /// The values that name the cluster's manifests.
    manifests: Vec<Node>,
    /// The `trace` setting, and the texts of its files.
    trace: Option<(Node, Texts)>,
}

impl Histories {
    /// The texts of each cluster that has a history, with the name of each worker. The manager's come first.
    pub fn texts(&self) -> Vec<(Option<&str>, &Texts)> {
        self.0.iter().filter_map(|each| Some((each.worker.as_deref(), &each.trace.as_ref()?.1))).collect()
    }
}

impl Source {
    /// The texts of the history's files, if they hold Workloads.
    pub fn workload_texts(&self) -> Result<Option<Texts>, Diagnostic> {
        self.trace_value()?.map_or(Ok(None), |value| self.files.workload_texts(&value))
    }

    /// The history of every cluster. `None` unless the histories hold Workloads, and so show a state.
    pub fn histories(&self) -> Result<Option<Histories>, Diagnostic> {
        let (changes, mut document) = (self.changes(&[])?, self.document.clone());
        for change in overrides::on_cluster(&changes, None).iter().filter(|change| change.stage() == Stage::Files) {
            change.apply(&mut document)?;
        }
        let manifests = self.document.get("manifests").into_iter().chain(&self.extra).cloned().collect();
        let mut settings = vec![(None, manifests, self.trace_value()?)];
        for worker in take_workers(&mut document, &self.files)? {
            let (manifests, trace) = (worker.document.get("manifests").cloned(), worker.trace_value(&changes)?);
            settings.push((Some(worker.name), Vec::from_iter(manifests), trace));
        }
        let mut clusters: Vec<ClusterHistory> = Vec::new();
        for (worker, manifests, value) in settings {
            let texts = value.as_ref().map(|value| self.files.workload_texts(value)).transpose()?.flatten();
            if let Some(value) = value.as_ref().filter(|_| texts.is_none()) {
                if clusters.first().is_none_or(|manager| manager.trace.is_none()) {
                    return Ok(None);
                }
                let error = value.error("the manager's history shows a real state, and this worker's has no Workloads");
                return Err(error.help("give the worker a snapshot too, or take its `trace` out"));
            }
            clusters.push(ClusterHistory { worker, manifests, trace: value.zip(texts) });
        }
        Ok(clusters.iter().any(|cluster| cluster.trace.is_some()).then_some(Histories(clusters)))
    }

    /// Reads the state of every cluster at `now`, by default the last instant that any of them shows. Also replaces the
    /// cached traces, so that their rows are the jobs of that time.
    pub fn observe(&mut self, histories: &Histories, now: Option<&str>) -> Result<Observed, Diagnostic> {
        let texts = histories.texts();
        let merged = texts.iter().map(|(_, texts)| dump::merge(&texts.files(), Time::NEVER));
        let merged = merged.collect::<Result<Vec<_>, _>>()?;
        let instant = Instant::find(&merged, now, &texts[0].1.place)?;
        let (mut merged, mut names) = (merged.into_iter(), FleetNames::default());
        let mut fleet = Observed::default();
        for cluster in &histories.0 {
            let mut manifests = Vec::new();
            for layer in &cluster.manifests {
                manifests.extend(objects(&self.files.documents(layer)?));
            }
            let mut observed = Observed { now: instant.date, ..Observed::default() };
            if let Some((value, texts)) = &cluster.trace
                && let Some(merged) = merged.next()
            {
                let classes = manifests.iter().filter_map(class_value).collect();
                let member = (histories.0.len() > 1).then_some((&mut names, cluster.worker.as_deref()));
                let mut trace;
                (observed, trace) = observe(texts, merged, instant, &classes, member)?;
                let unread = value.entries().iter().find(|(key, _)| !matches!(&**key, "path" | "format"));
                trace.warnings.extend(unread.map(|(key, value)| {
                    value.place.warning(format!("a forecast takes every Workload as it is, and ignores `trace.{key}`"))
                }));
                self.files.replace_trace(value, trace)?;
            }
            for object in &manifests {
                let usage = QueueUsage::of_object(object)?;
                observed.usage.extend(usage.filter(|usage| now.is_none() || usage.time() <= instant.date));
            }
            match &cluster.worker {
                Some(name) => fleet.workers.push((name.clone(), observed)),
                None => fleet = observed,
            }
        }
        fleet.follow_copies();
        Ok(fleet)
    }

    /// Resolves the scenario with the manifests of `propose` on top of all others, plus the jobs and Workloads of
    /// `submit`.
    pub fn resolve_with(&self, propose: &[PathBuf], submit: &[PathBuf]) -> Result<Setting, Diagnostic> {
        let (mut submitted, mut extra) = (Vec::new(), self.extra.clone());
        extra.extend(propose.iter().map(|path| flag_path(path)));
        let mut gated = None;
        for path in submit {
            let given = objects(&self.files.documents(&flag_path(path))?);
            let (workloads, others): (Vec<_>, _) =
                given.into_iter().partition(|each| each.text_at("kind") == Some("Workload"));
            gated = gated.or(workloads.iter().find(|each| has_admission_gate(each)).map(|each| each.place.clone()));
            submitted.extend(workloads.iter().map(dump::submitted).collect::<Result<Vec<_>, _>>()?);
            extra.push(Node::list(others, &Place::file(path)));
        }
        let parts = Parts { extra: &extra, submitted: &submitted, ..self.parts() };
        let (mut resolved, assembly) = self.resolve_parts(parts, &[], Scope::Whole)?;
        let is_asked =
            |place: &Place| propose.iter().chain(submit).any(|path| Path::new(&*place.file).starts_with(path));
        // A forecast draws its own run times, and replacing and submitting are what the user has asked of it.
        resolved.warnings.retain(|warning| match warning.code {
            Code::RunTime => false,
            Code::Replaced | Code::SubmitTime => !warning.place.iter().any(is_asked),
            _ => true,
        });
        let message = "its admission is gated by another controller, and it is queued at once here";
        resolved.warnings.extend(gated.map(|place| place.not_modelled(message)));
        let (Resolved { scenario, warnings, .. }, document) = (resolved, assembly.document);
        let default_runtime = document.read_at("defaults.runtime")?.map(|Timing(dist)| dist);
        let retention = document.read_at("kueue.objectRetentionPolicies.workloads.afterFinished")?;
        Ok(Setting { scenario, warnings, default_runtime, retention: retention.map(|DurationField(kept)| kept) })
    }

    /// Parses `--now` as a time of the run. The text is a duration, or a date if the trace has dates.
    pub fn time_of_run(&self, text: &str) -> Result<Time, Diagnostic> {
        let trace = self.trace_value()?.map(|value| self.files.trace(&value)).transpose()?;
        let calendar = trace.and_then(|trace| trace.calendar);
        let at = |error: Diagnostic| error.at(&Place::named("--now"));
        let is_duration = duration::parse(text).is_ok() && epoch_date(text).is_none();
        match (is_duration, calendar) {
            (true, _) | (_, None) => instant(text, None).map_err(at),
            (_, Some(calendar)) => {
                Ok(Time(calendar.since_zero(instant(text, Some(calendar.zero)).map_err(at)?).0.max(0)))
            }
        }
    }
}

/// A priority class's `KIND/NAME` and value, before any `--set` or proposal.
fn class_value(object: &Node) -> Option<(String, i32)> {
    let kind = object.text_at("kind").filter(|&kind| matches!(kind, "PriorityClass" | "WorkloadPriorityClass"))?;
    Some((format!("{kind}/{}", object.text_at("metadata.name")?), object.get("value")?.read().ok()?))
}

/// The documents, with each list replaced by its items.
fn objects(documents: &[Node]) -> Vec<Node> {
    let items = |document: &Node| match document.get("items").unwrap_or(document) {
        list if list.is_list() => objects(list.items()),
        _ => vec![document.clone()],
    };
    documents.iter().flat_map(items).collect()
}
