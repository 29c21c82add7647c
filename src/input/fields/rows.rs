//! Defines what a trace reader returns: a compact row for each job, and the templates that rows share.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::identity::DEFAULT_NAMESPACE;
use super::origin::{Calendar, Owners};
use super::workload::WorkloadFields;
use crate::input::syntax::document::Node;
use crate::input::syntax::duration::DurationField;
use crate::input::syntax::limits;
use crate::input::{Diagnostic, Place};
use crate::model::{Duration, Id, JobId, Table, Time, WorkloadNames, ids};

ids! {
    TemplateId,
}

/// One job of a trace. The row holds the fields that differ from job to job, and its template holds the rest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TraceRow {
    /// The row's line in the file; 0 if the line is not known.
    pub line: u32,
    pub template: TemplateId,
    pub submit: Time,
    /// `None` means the template's run time, or else `defaults.runtime`. With neither, the row is left out of the run
    /// and counted in a warning.
    pub runtime: Option<Duration>,
    pub observed_start: Option<Time>,
}

impl TraceRow {
    fn later_by(self, span: Duration) -> TraceRow {
        TraceRow { submit: self.submit + span, observed_start: self.observed_start.map(|start| start + span), ..self }
    }
}

/// The name of a Workload in its cluster, without what a reader has added to tell it from others of that name.
pub fn object_name(name: &str) -> &str {
    name.split([' ', '~']).next().unwrap_or(name)
}

/// A job history that has been read, whatever its format.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    pub file: Place,
    /// A row's index is that of its name and UID, so change rows in place and add them with [`Trace::push`].
    pub rows: Vec<TraceRow>,
    /// Kueue objects that come with the trace. A scenario's object of the same kind and name replaces the trace's.
    pub objects: Vec<Node>,
    /// The pods-ready timeout under which the jobs really ran, if the trace shows it.
    pub real_timeout: Option<Duration>,
    /// Whether the trace is one of Kueue's benchmarks, whose runner creates and finishes the Workloads.
    pub has_runner: bool,
    /// Maps dates to times of the run. `None` if the trace's times are not dates.
    pub calendar: Option<Calendar>,
    /// The time of the run at which the trace's `from` setting falls.
    pub start: Time,
    pub owners: Owners,
    /// Whether the rows are Workloads of a real cluster.
    pub shows_workloads: bool,
    /// The full names of the Workloads that have an admission check, rows or not. A worker may have copies of these.
    pub checked: Vec<String>,
    pub warnings: Vec<Diagnostic>,
    names: Arc<WorkloadNames>,
    /// The row index and UID of each row that has a UID, sorted by row index.
    uids: Vec<(usize, Box<str>)>,
    templates: Table<TemplateId, Arc<WorkloadFields>>,
    template_ids: FxHashMap<Arc<WorkloadFields>, TemplateId>,
}

impl Trace {
    pub fn new(file: Place) -> Trace {
        Trace { file, ..Trace::default() }
    }

    /// Sets all rows at once. `uids` has an entry for each row, empty where it has no UID, or has no entries at all.
    pub fn set_rows(&mut self, rows: Vec<TraceRow>, names: WorkloadNames, uids: &WorkloadNames) {
        self.uids = uids.iter().filter(|(_, uid)| !uid.is_empty()).map(|(id, uid)| (id.index(), uid.into())).collect();
        (self.rows, self.names) = (rows, Arc::new(names));
    }

    /// Stores a template without looking for an equal one, for a reader that has told its templates apart already.
    pub fn add_template(&mut self, template: WorkloadFields) -> TemplateId {
        self.templates.push(Arc::new(template))
    }

    /// Stores equal templates once. A template has no `name`, `submit`, `uid` or `observedStart`.
    /// This hashes every field, so a reader of many rows should remember the ids by its raw cells.
    pub fn intern(&mut self, template: WorkloadFields) -> TemplateId {
        let entry = self.template_ids.entry(Arc::new(template));
        *entry.or_insert_with_key(|template| self.templates.push(template.clone()))
    }

    /// Appends a row. `name` has no namespace, since the template holds the namespace.
    pub fn push(&mut self, name: &str, uid: Option<&str>, row: TraceRow) -> Result<(), Diagnostic> {
        limits::WORKLOADS.check(self.rows.len() + 1).map_err(|error| error.at(&self.file.line(row.line)))?;
        self.uids.extend(uid.map(|uid| (self.rows.len(), uid.into())));
        Arc::make_mut(&mut self.names).push(name);
        self.rows.push(row);
        Ok(())
    }

    /// Appends rows of `other`, each under the name that `name_of` gives it. A row that gets no name is left out. If both
    /// traces have dates, the earlier of the two time zeros becomes that of both.
    pub fn append(
        &mut self,
        other: &Trace,
        complete: &dyn Fn(WorkloadFields) -> WorkloadFields,
        name_of: &mut dyn FnMut(usize) -> Option<String>,
    ) -> Result<(), Diagnostic> {
        let mut later = Duration::ZERO;
        if let (Some(own), Some(theirs)) = (&mut self.calendar, other.calendar) {
            let gap = own.since_zero(theirs.zero);
            (own.zero, own.last, later) = (own.zero.min(theirs.zero), own.last.max(theirs.last), gap.max(later));
            self.rows.iter_mut().for_each(|row| *row = row.later_by(later - gap));
        } else if self.rows.is_empty() {
            self.calendar = other.calendar;
        }
        let templates = other.templates.values().map(|fields| complete(WorkloadFields::clone(fields)));
        let templates: Table<TemplateId, _> = templates.map(|fields| self.add_template(fields)).collect();
        for (index, row) in other.rows.iter().enumerate() {
            if let Some(name) = name_of(index) {
                let line = if self.file == other.file { row.line } else { 0 };
                self.push(
                    &name,
                    other.uid(index),
                    TraceRow { line, template: templates[row.template], ..row.later_by(later) },
                )?;
            }
        }
        Ok(())
    }

    /// The row's name with its namespace, as a scenario shows it.
    pub fn full_name(&self, index: usize) -> String {
        match self.templates[self.rows[index].template].namespace.as_deref() {
            None | Some(DEFAULT_NAMESPACE) => self.name(index).to_owned(),
            Some(namespace) => format!("{namespace}/{}", self.name(index)),
        }
    }

    pub fn templates(&self) -> &Table<TemplateId, Arc<WorkloadFields>> {
        &self.templates
    }

    /// How many rows depend on `defaults.runtime`.
    pub fn rows_without_runtime(&self) -> usize {
        self.rows.iter().filter(|row| !self.has_runtime(row)).count()
    }

    pub fn has_runtime(&self, row: &TraceRow) -> bool {
        row.runtime.is_some() || self.templates[row.template].runtime.is_some()
    }

    pub fn names(&self) -> &Arc<WorkloadNames> {
        &self.names
    }

    pub fn name(&self, index: usize) -> &str {
        &self.names[JobId::new(index)]
    }

    pub fn uid(&self, index: usize) -> Option<&str> {
        self.uids.binary_search_by_key(&index, |&(row, _)| row).ok().map(|found| &*self.uids[found].1)
    }

    /// Merges a row with its template, to give the job as a scenario's `workloads` would list it.
    pub fn workload(&self, index: usize) -> WorkloadFields {
        let row = self.rows[index];
        let own = WorkloadFields {
            name: Some(self.name(index).to_owned()),
            submit: Some((row.submit - Time::ZERO).into()),
            runtime: row.runtime.map(Into::into),
            uid: self.uid(index).map(str::to_owned),
            observed_start: row.observed_start.map(|start| DurationField(start - Time::ZERO)),
            ..WorkloadFields::default()
        };
        own.or(&self.templates[row.template])
    }
}
