//! Resolves a scenario's jobs, and reports those that are left out, share a name or have no queue.

use std::borrow::Cow;

use super::Scope;
use super::catalog::Catalog;
use super::fleet::Fleet;
use super::job_table::{JobPlan, JobTableCache, PlannedJobs};
use super::template::TemplateResolver;
use super::warnings::Warnings;
use crate::engine::KeyedRng;
use crate::input::fields::workload::{WorkloadFields, with_defaults};
use crate::input::manifest::{Identity, Kind};
use crate::input::scenario::job_list::{JobEntry, JobList};
use crate::input::syntax::document::{At, Node};
use crate::input::syntax::{limits, suggest};
use crate::input::{Code, Diagnostic, quoted};
use crate::model::{Dist, Duration, Id, JobId, LocalQueueId, Purpose, RngKey, Table, Time};

/// A job with a `submitAfter`: the job, the event that it waits for, and how long it waits after the event.
pub type LateSubmit = (JobId, At<String>, Duration);

/// Puts the table of jobs into the catalog of `templates`. A job with a `submitAfter` gets no submit time there.
pub fn resolve_jobs(
    templates: &mut TemplateResolver,
    document: &Node,
    defaults: &WorkloadFields,
    list: &JobList,
    cache: &JobTableCache,
) -> Result<Vec<LateSubmit>, Diagnostic> {
    if let Some(own) = document.find("defaults.name").or(document.find("defaults.uid")) {
        return Err(own.error("`name` and `uid` can have no default").help("give them with each workload"));
    }
    if let Some(own) = document.find("defaults.submitAfter") {
        return Err(own.error("`submitAfter` can have no default").help("give it with each workload that waits"));
    }
    let count: usize = list.entries.iter().map(JobEntry::count).sum();
    limits::WORKLOADS.check(count).map_err(|error| error.at(&document.place))?;
    let (mut unresolved, mut late, mut number) = (list.templates().count(), Vec::new(), 0);
    templates.reserve(unresolved);
    let has_defaults = *defaults != WorkloadFields::default();
    let mut plan = JobPlan { entries: Vec::new(), templates: Table::filled(unresolved, || None) };
    for entry in &list.entries {
        number += entry.count();
        if let JobEntry::Rows(trace, rows) = entry {
            // Ids are given in the order of first mention, so the templates are resolved in the order of their rows.
            for row in &trace.rows[rows.clone()] {
                if unresolved == 0 {
                    break;
                }
                if plan.templates[row.template].is_none() {
                    let mut fields = Cow::Borrowed(&*trace.templates()[row.template]);
                    if has_defaults || !fields.is_complete() {
                        fields = Cow::Owned(with_defaults(fields.into_owned(), defaults));
                    }
                    plan.templates[row.template] = Some(templates.add(fields, &|_| trace.file.line(row.line))?);
                    unresolved -= 1;
                }
            }
            plan.entries.push(PlannedJobs::Rows(rows.clone()));
            continue;
        }
        let (mut fields, at) = (entry.fields()?.into_owned(), |key: &str| entry.place_of(key, document));
        if has_defaults || !fields.is_complete() {
            fields = with_defaults(fields, defaults);
        }
        let name = if let JobEntry::Manifest(job) = entry { Some(job.name.clone()) } else { fields.name.take() };
        let name = name.unwrap_or_else(|| number.to_string());
        if name.is_empty() {
            return Err(at("").error("the workload's name is empty").help("give it one, or leave the key out"));
        }
        let mut submit = match fields.submit.map_or(Dist::ZERO, |submit| submit.0) {
            Dist::NEVER => {
                return Err(at("submit").error("submit is `never`").help("give a time, or take the workload out"));
            }
            // Every seed shares the resolved scenario, so only the workload's name decides this random draw.
            dist => Time::ZERO + KeyedRng::new(0, Purpose::Submit, RngKey::of(&name)).span(dist),
        };
        if let Some(value) = fields.submit_after.take() {
            late.push((plan.entries.len(), At { place: at("submitAfter"), value }, submit - Time::ZERO));
            submit = Time::NEVER;
        }
        let (uid, start) = (fields.uid.take(), fields.observed_start.map(|start| start.instant()));
        let template = templates.add(Cow::Borrowed(&fields), &at)?;
        plan.entries.push(PlannedJobs::One { name, uid, template, submit, start });
    }
    templates.names.jobs = cache.get(plan, list.trace.as_ref());
    let fleet = templates.member.map(|member| member.fleet);
    if templates.member.is_none_or(|member| member.worker.is_none()) {
        check_jobs(templates.names, templates.warnings, templates.scope, fleet, document, list)?;
    }
    let firsts = &templates.names.jobs.firsts;
    Ok(late.into_iter().map(|(entry, event, delay)| (JobId::new(firsts[entry]), event, delay)).collect())
}

fn check_jobs(
    names: &Catalog,
    warnings: &mut Warnings,
    scope: Scope,
    fleet: Option<&Fleet>,
    document: &Node,
    list: &JobList,
) -> Result<(), Diagnostic> {
    let table = &names.jobs;
    if let Some((trace, &line)) = list.trace.as_ref().zip(table.left_out.first()) {
        let message = format!("rows left out because their run time is not known: {}", table.left_out.len());
        let error = trace.file.line(line).error(message).code(Code::LeftOut);
        let error = error.help("give them one, as in --set defaults.runtime=1h");
        if table.jobs.is_empty() {
            return Err(error);
        }
        warnings.add(error.into_warning());
    }
    let entry = |job: JobId| &list.entries[table.firsts.partition_point(|&first| first <= job.index()) - 1];
    let place = |job: JobId, key| match entry(job) {
        JobEntry::Rows(trace, _) => trace.file.line(table.lines[job.index()]),
        entry => entry.place_of(key, document),
    };
    if let Some([first, again]) = table.namesakes {
        let message = format!(
            "two workloads are named {}; the first is at {}",
            quoted(&table.names[again]),
            place(first, "name")
        );
        return Err(place(again, "name").error(message).help("give each its own name"));
    }
    // Kueue keeps a workload pending while its LocalQueue is missing, and real histories have such workloads. So this
    // is an error only if the name looks misspelt, or if nothing is left to run.
    let queues = (0..).map(LocalQueueId::new).zip(table.by_queue.iter().copied());
    let is_in_fleet = |queue: LocalQueueId| {
        let (namespace, name) = &names.local_queues.table()[queue];
        fleet.into_iter().flat_map(Fleet::catalogs).any(|each| each.find_queue(Some(namespace), name) != Ok(None))
    };
    let is_missing = |queue| is_missing(names, scope, queue) && !is_in_fleet(queue);
    let missing: Vec<_> = queues.filter(|&(queue, (_, count))| count > 0 && is_missing(queue)).collect();
    let Some(&(queue, (first, _))) = missing.iter().min_by_key(|(_, (first, _))| first) else { return Ok(()) };
    let pending: usize = missing.iter().map(|(_, (_, count))| count).sum();
    let error = names.unknown_queue(&names.queue_name(queue)).at(&place(first, "queue"));
    let known = names.defined_queues().map(|(_, (_, name))| name.as_str());
    let is_typo = !matches!(entry(first), JobEntry::Rows(..))
        && suggest::nearest(&names.local_queues.table()[queue].1, known).is_some();
    if matches!(scope, Scope::Whole) && (is_typo || pending == table.jobs.len()) {
        return Err(error);
    }
    let others = if missing.len() > 1 { format!(" (and {} more)", missing.len() - 1) } else { String::new() };
    let message = format!("{}{others}; workloads that stay pending for that: {pending}", error.message);
    warnings.add(error.with_message(message).into_warning());
    Ok(())
}

fn is_missing(names: &Catalog, scope: Scope, queue: LocalQueueId) -> bool {
    let (namespace, name) = names.local_queues.table()[queue].clone();
    match scope {
        Scope::Whole | Scope::Branch(_) => !names.is_defined(queue),
        Scope::BeforeQueues => false,
        Scope::PartOf(set) => !set.contains(&Identity { kind: Kind::LocalQueue, name, namespace }),
    }
}
