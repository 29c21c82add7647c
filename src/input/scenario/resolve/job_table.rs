//! Builds the table of jobs, and shares it among the variants of a scenario.
//!
//! A table follows from the trace and a `JobPlan` alone. The plan has a resolved template for each template of the
//! trace, and nothing for each row, so it is cheap to make and to compare. A variant with an equal plan gets the same
//! table, whatever its overrides are.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rustc_hash::FxBuildHasher;

use crate::input::syntax::suggest;
use crate::input::{Diagnostic, TemplateId, Trace};
use crate::model::{
    BehaviourId, Dist, Duration, Id, Job, JobId, LocalQueueId, RngKey, ShapeId, Table, Time, Uid, WorkloadNames,
};

/// What many jobs can share.
#[derive(PartialEq)]
pub struct ResolvedTemplate {
    /// What goes before a job's name: the namespace and a slash, or nothing for the default namespace.
    pub prefix: String,
    pub queue: LocalQueueId,
    pub shape: ShapeId,
    pub behaviour: BehaviourId,
    pub runtime: Option<Dist>,
    /// The start latency to subtract from a run time that was measured from admission, since the run adds it again.
    pub counted_apart: Duration,
}

/// An entry of the scenario's `JobList`, resolved.
#[derive(PartialEq)]
pub enum PlannedJobs {
    One { name: String, uid: Option<String>, template: ResolvedTemplate, submit: Time, start: Option<Time> },
    Rows(Range<usize>),
}

#[derive(PartialEq)]
pub struct JobPlan {
    pub entries: Vec<PlannedJobs>,
    /// `None` for a template of the trace that no row in `entries` has.
    pub templates: Table<TemplateId, Option<ResolvedTemplate>>,
}

impl JobPlan {
    /// Whether the jobs are just the rows of `trace`, under the names that they have there.
    fn keeps_names_of(&self, trace: &Trace) -> bool {
        matches!(&self.entries[..], [PlannedJobs::Rows(rows)] if rows.len() == trace.rows.len())
            && self.templates.values().flatten().all(|template| template.prefix.is_empty())
            && trace.rows.iter().all(|row| {
                row.runtime.is_some() || self.templates[row.template].as_ref().is_some_and(|it| it.runtime.is_some())
            })
    }
}

#[derive(Default)]
pub struct JobTable {
    pub jobs: Arc<Table<JobId, Job>>,
    pub names: Arc<WorkloadNames>,
    /// The index of the first job of each entry of the plan.
    pub firsts: Vec<usize>,
    /// Each job's line in the trace, or 0.
    pub lines: Vec<u32>,
    /// The lines of the rows that have no run time, and so are not jobs.
    pub left_out: Vec<u32>,
    /// By the index of each LocalQueue, the queue's first job and its number of jobs.
    pub by_queue: Vec<(JobId, usize)>,
    /// The first two jobs that share a name.
    pub namesakes: Option<[JobId; 2]>,
    /// The jobs by the hash of their names, so that names can be found and repeats seen without a map of strings.
    by_name: HashTable<JobId>,
}

impl JobTable {
    fn new<'a>(plan: &'a JobPlan, trace: Option<&'a Trace>) -> JobTable {
        let count = plan.entries.len() + trace.map_or(0, |trace| trace.rows.len());
        let (mut jobs, mut names) = (Vec::with_capacity(count), WorkloadNames::default());
        let (mut table, mut uids, mut full_name) = (JobTable::default(), Vec::new(), String::new());
        let shared_names = trace.filter(|trace| plan.keeps_names_of(trace)).map(Trace::names);
        table.lines.reserve(count);
        let mut push =
            |name: &str, uid: Option<&'a str>, template: &ResolvedTemplate, times: (Time, Dist, Option<Time>)| {
                let ResolvedTemplate { queue, shape, behaviour, .. } = *template;
                let (submit, runtime) = (times.0, times.1.less(template.counted_apart));
                let (id, rng_key) = (JobId::new(jobs.len()), RngKey::of(&template.prefix).and(name));
                if shared_names.is_none() {
                    full_name.clone_from(&template.prefix);
                    full_name.push_str(name);
                    names.push(&full_name);
                }
                uids.extend(uid.map(|uid| (uid, id)));
                let observed_start = times.2.unwrap_or(Time::NEVER);
                jobs.push(Job { rng_key, submit, runtime, queue, shape, behaviour, uid: None, observed_start });
            };
        for entry in &plan.entries {
            table.firsts.push(table.lines.len());
            match entry {
                PlannedJobs::One { name, uid, template, submit, start } => {
                    push(name, uid.as_deref(), template, (*submit, template.runtime.unwrap_or(Dist::NEVER), *start));
                    table.lines.push(0);
                }
                PlannedJobs::Rows(rows) => {
                    let trace = trace.expect("rows come from a trace");
                    for (index, row) in rows.clone().zip(&trace.rows[rows.clone()]) {
                        let template = plan.templates[row.template].as_ref().expect("a plan has its rows' templates");
                        let Some(runtime) = row.runtime.map(Dist::Fixed).or(template.runtime) else {
                            table.left_out.push(row.line);
                            continue;
                        };
                        push(trace.name(index), trace.uid(index), template, (row.submit, runtime, row.observed_start));
                        table.lines.push(row.line);
                    }
                }
            }
        }
        uids.sort_unstable();
        let step = u64::MAX / (uids.len() as u64 + 1);
        for (rank, (_, id)) in (1..).zip(uids) {
            jobs[id.index()].uid = Some(Uid(rank * step));
        }
        (table.jobs, table.names) = (Arc::new(jobs.into()), shared_names.cloned().unwrap_or_else(|| Arc::new(names)));
        table.index();
        table
    }

    fn index(&mut self) {
        self.by_name = HashTable::with_capacity(self.jobs.len());
        let hash = |&id: &JobId| FxBuildHasher.hash_one(self.jobs[id].rng_key.0);
        for (id, job) in self.jobs.iter() {
            match self.by_name.entry(hash(&id), |&other| self.names[other] == self.names[id], hash) {
                Entry::Occupied(first) => _ = self.namesakes.get_or_insert([*first.get(), id]),
                Entry::Vacant(free) => _ = free.insert(id),
            }
            if self.by_queue.len() <= job.queue.index() {
                self.by_queue.resize(job.queue.index() + 1, (id, 0));
            }
            let (first, count) = &mut self.by_queue[job.queue.index()];
            (*first, *count) = (if *count == 0 { id } else { *first }, *count + 1);
        }
    }

    pub fn find(&self, name: &str) -> Result<JobId, Diagnostic> {
        let hash = FxBuildHasher.hash_one(RngKey::of(name).0);
        let found = self.by_name.find(hash, |&id| self.names[id] == *name).copied();
        found.ok_or_else(|| suggest::unknown_workload(name, self.names.iter().map(|(_, name)| name)))
    }
}

/// Keeps the first table that was built from a trace, which is usually the baseline's, and the latest.
#[derive(Default)]
pub struct JobTableCache(Mutex<Vec<KnownTable>>);

type KnownTable = (Weak<Trace>, JobPlan, Arc<JobTable>);

impl JobTableCache {
    pub fn get(&self, plan: JobPlan, trace: Option<&Arc<Trace>>) -> Arc<JobTable> {
        let Some(trace) = trace else { return Arc::new(JobTable::new(&plan, None)) };
        let (lock, weak) = (|| self.0.lock().unwrap_or_else(PoisonError::into_inner), Arc::downgrade(trace));
        if let Some((.., table)) = lock().iter().find(|(other, known, _)| other.ptr_eq(&weak) && *known == plan) {
            return table.clone();
        }
        let table = Arc::new(JobTable::new(&plan, Some(trace)));
        let mut known = lock();
        known.retain(|(trace, ..)| trace.strong_count() > 0);
        known.truncate(1);
        known.push((weak, plan, table.clone()));
        table
    }
}
