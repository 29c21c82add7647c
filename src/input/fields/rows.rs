//! What a trace reader hands to the scenario: compact rows that share their templates.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::origin::{Calendar, Owners};
use super::workload::WorkloadFields;
use crate::input::syntax::document::Node;
use crate::input::syntax::duration::DurationField;
use crate::input::syntax::limits;
use crate::input::{InputError, Place, Warning};
use crate::model::{Duration, Id, JobId, Table, Time, WorkloadNames, ids};

ids! {
    TemplateId,
}

/// The fields that differ from job to job. Its template has the rest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TraceRow {
    /// Where it is in the file; 0 if that is not known.
    pub line: u32,
    pub template: TemplateId,
    pub submit: Time,
    /// `None` takes the template's, then `defaults.runtime`; failing those, resolving leaves the row out and counts it.
    pub runtime: Option<Duration>,
    pub observed_start: Option<Time>,
}

#[derive(Clone, Debug)]
pub struct Trace {
    pub file: Place,
    /// A row's index is that of its name and UID, so change rows in place and add them with [`Trace::push`].
    pub rows: Vec<TraceRow>,
    /// Kueue objects that the trace brings. The scenario's own, of the same kind and name, replace them.
    pub objects: Vec<Node>,
    /// The pods-ready timeout under which the jobs really ran, where that shows.
    pub real_timeout: Option<Duration>,
    /// It is a benchmark of Kueue's, whose runner creates and finishes the Workloads.
    pub has_runner: bool,
    /// Where its times are dates.
    pub calendar: Option<Calendar>,
    /// Where its `from` falls in the run.
    pub start: Time,
    pub owners: Owners,
    pub warnings: Vec<Warning>,
    names: WorkloadNames,
    /// By row, for the rows that have one.
    uids: Vec<(usize, Box<str>)>,
    templates: Table<TemplateId, Arc<WorkloadFields>>,
    template_ids: FxHashMap<Arc<WorkloadFields>, TemplateId>,
}

impl Trace {
    pub fn new(file: Place) -> Trace {
        Trace {
            file,
            rows: Vec::new(),
            objects: Vec::new(),
            real_timeout: None,
            has_runner: false,
            calendar: None,
            start: Time::ZERO,
            owners: Owners::default(),
            warnings: Vec::new(),
            names: WorkloadNames::default(),
            uids: Vec::new(),
            templates: Table::default(),
            template_ids: FxHashMap::default(),
        }
    }

    pub fn reserve(&mut self, rows: usize, templates: usize) {
        self.rows.reserve(rows);
        self.template_ids.reserve(templates);
    }

    /// Stores equal templates once. A template has no `name`, `submit`, `uid` or `observedStart`.
    /// This hashes every field, so a reader of many rows should remember the ids by its raw cells.
    pub fn intern(&mut self, template: WorkloadFields) -> TemplateId {
        let entry = self.template_ids.entry(Arc::new(template));
        *entry.or_insert_with_key(|template| self.templates.push(template.clone()))
    }

    /// `name` is without the namespace, which the template holds.
    pub fn push(&mut self, name: &str, uid: Option<&str>, row: TraceRow) -> Result<(), InputError> {
        limits::WORKLOADS.check(self.rows.len() + 1).map_err(|error| error.at(&self.file.line(row.line)))?;
        self.uids.extend(uid.map(|uid| (self.rows.len(), uid.into())));
        self.names.push(name);
        self.rows.push(row);
        Ok(())
    }

    pub fn templates(&self) -> &Table<TemplateId, Arc<WorkloadFields>> {
        &self.templates
    }

    /// How many rows depend on `defaults.runtime`.
    pub fn rows_without_runtime(&self) -> usize {
        self.rows.iter().filter(|row| row.runtime.is_none() && self.templates[row.template].runtime.is_none()).count()
    }

    pub fn name(&self, index: usize) -> &str {
        &self.names[JobId::new(index)]
    }

    pub fn uid(&self, index: usize) -> Option<&str> {
        self.uids.binary_search_by_key(&index, |&(row, _)| row).ok().map(|found| &*self.uids[found].1)
    }

    /// One row with its template, as a scenario's `workloads` would have it.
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
