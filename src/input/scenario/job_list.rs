//! Lists a scenario's jobs in the order of their ids: its own `workloads`, the job manifests, then the trace's rows.
//!
//! Job manifests and rows stay typed. Only a job that an override names becomes a document, for the override to edit.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use crate::input::fields::workload::{ManifestJob, WorkloadFields, with_defaults};
use crate::input::syntax::document::Node;
use crate::input::{Diagnostic, Place, Trace};

#[derive(Clone)]
pub enum JobEntry {
    /// An entry of `workloads`, or a job that an override has edited.
    Document(Node),
    Manifest(ManifestJob),
    Rows(Arc<Trace>, Range<usize>),
}

#[derive(Clone, Default)]
pub struct JobList {
    pub entries: Vec<JobEntry>,
    pub trace: Option<Arc<Trace>>,
}

/// One job of a list: the index of its entry and, for a row, its index in the trace.
pub type JobPosition = (usize, usize);

impl JobEntry {
    /// The job's fields, without defaults. A manifest's fields lack the name, and rows have no fields of their own.
    pub fn fields(&self) -> Result<Cow<'_, WorkloadFields>, Diagnostic> {
        match self {
            JobEntry::Document(node) => node.read().map(Cow::Owned),
            JobEntry::Manifest(job) => Ok(Cow::Borrowed(&job.fields)),
            JobEntry::Rows(..) => Ok(Cow::default()),
        }
    }

    /// Where the job got `key`: in the job itself, or in the `defaults` of `document`.
    pub fn place_of(&self, key: &str, document: &Node) -> Place {
        let default = document.get("defaults").and_then(|defaults| defaults.get(key));
        match self {
            JobEntry::Document(node) => node.get(key).or(default).unwrap_or(node).place.clone(),
            JobEntry::Manifest(job) => {
                default.filter(|_| !job.fields.has(key)).map_or(&job.place, |at| &at.place).clone()
            }
            JobEntry::Rows(trace, _) => trace.file.clone(),
        }
    }

    pub fn count(&self) -> usize {
        if let JobEntry::Rows(_, rows) = self { rows.len() } else { 1 }
    }
}

impl JobList {
    /// The fields of each job that is not a row of the trace. A job that cannot be read is left for resolving to
    /// report.
    pub fn listed(&self) -> impl Iterator<Item = Cow<'_, WorkloadFields>> {
        self.entries.iter().filter(|entry| !matches!(entry, JobEntry::Rows(..))).filter_map(|entry| entry.fields().ok())
    }

    /// The fields that the trace's rows share.
    pub fn templates(&self) -> impl Iterator<Item = Cow<'_, WorkloadFields>> {
        self.trace.iter().flat_map(|trace| trace.templates().values()).map(|fields| Cow::Borrowed(&**fields))
    }

    pub fn has_edited_rows(&self) -> bool {
        let is_whole = |rows: usize| matches!(self.entries.last(), Some(JobEntry::Rows(_, left)) if left.len() == rows);
        self.trace.as_ref().is_some_and(|trace| !is_whole(trace.rows.len()))
    }

    /// The position of each job, or of those that are not rows. A row with no run time is not a job.
    pub fn positions(&self, defaults: &WorkloadFields, with_rows: bool) -> Vec<JobPosition> {
        let mut positions = Vec::new();
        for (index, entry) in self.entries.iter().enumerate() {
            let JobEntry::Rows(trace, rows) = entry else {
                positions.push((index, 0));
                continue;
            };
            let has_runtime = |&row: &usize| defaults.runtime.is_some() || trace.has_runtime(&trace.rows[row]);
            if with_rows {
                positions.extend(rows.clone().filter(has_runtime).map(|row| (index, row)));
            }
        }
        positions
    }

    /// The job's name and namespace, as its document has them.
    pub fn name<'a>(&'a self, (entry, row): JobPosition, defaults: &'a WorkloadFields) -> [Option<&'a str>; 2] {
        match &self.entries[entry] {
            JobEntry::Document(node) => ["name", "namespace"].map(|key| node.text_at(key)),
            JobEntry::Manifest(job) => [Some(&job.name), job.fields.namespace.as_deref()],
            JobEntry::Rows(trace, _) => {
                let own = trace.templates()[trace.rows[row].template].namespace.as_deref();
                [Some(trace.name(row)), own.or(defaults.namespace.as_deref())]
            }
        }
    }

    /// The job as an entry of `workloads`.
    pub fn document(&self, (entry, row): JobPosition, defaults: &WorkloadFields) -> Node {
        match &self.entries[entry] {
            JobEntry::Document(node) => node.clone(),
            JobEntry::Manifest(job) => {
                let mut node = Node::of(&*job.fields, &job.place);
                *node.entry("name") = Node::string(&job.name, &job.place);
                node
            }
            JobEntry::Rows(trace, _) => {
                Node::of(&with_defaults(trace.workload(row), defaults), &trace.file.line(trace.rows[row].line))
            }
        }
    }

    /// Puts `edited` in the place of one job. No documents remove the job.
    pub fn replace(&mut self, (entry, row): JobPosition, edited: &[Node]) {
        let mut entries: Vec<_> = edited.iter().cloned().map(JobEntry::Document).collect();
        if let JobEntry::Rows(trace, rows) = &self.entries[entry] {
            entries.insert(0, JobEntry::Rows(trace.clone(), rows.start..row));
            entries.push(JobEntry::Rows(trace.clone(), row + 1..rows.end));
        }
        self.entries.splice(entry..=entry, entries);
    }
}
