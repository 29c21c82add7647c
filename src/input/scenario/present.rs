//! Reads a `Source` for a forecast: the cluster as it stands, and what the user would add to it.

use std::path::{Path, PathBuf};

use super::assemble::Parts;
use super::files::flag_path;
use super::resolve::{Resolved, Scope};
use crate::input::live::{Observed, QueueUsage, observe};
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

impl Source {
    /// The texts of the history's files, if they hold Workloads.
    pub fn workload_texts(&self) -> Result<Option<Texts>, Diagnostic> {
        self.trace_value()?.map_or(Ok(None), |value| self.files.workload_texts(&value))
    }

    /// Reads the cluster's state at `now` from `texts`, which come from [`Self::workload_texts`]. Also replaces the
    /// cached trace, so that its rows are the Workloads of that time.
    pub fn observe(&mut self, texts: &Texts, now: Option<&str>) -> Result<Option<Observed>, Diagnostic> {
        let Some(value) = self.trace_value()? else { return Ok(None) };
        let mut manifests = Vec::new();
        for layer in self.document.get("manifests").into_iter().chain(&self.extra) {
            manifests.extend(objects(&self.files.documents(layer)?));
        }
        let (mut observed, mut trace) = observe(texts, now, &manifests.iter().filter_map(class_value).collect())?;
        if let Some((key, unread)) = value.entries().iter().find(|(key, _)| !matches!(&**key, "path" | "format")) {
            trace.warnings.push(
                unread.place.warning(format!("a forecast takes every Workload as it is, and ignores `trace.{key}`")),
            );
        }
        self.files.replace_trace(&value, trace)?;
        for object in &manifests {
            let usage = QueueUsage::of_object(object)?;
            observed.usage.extend(usage.filter(|usage| now.is_none() || usage.time() <= observed.now));
        }
        Ok(Some(observed))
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
