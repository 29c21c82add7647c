//! Builds the table of jobs: the scenario's `workloads`, then the trace's rows. Each template of the trace is resolved
//! once, so a row only copies its template's ids.

use std::collections::BTreeSet;

use super::charge::Charges;
use super::template::{ResolvedTemplate, ResolvedTemplates, with_defaults};
use super::written::ScenarioFile;
use super::{Resolver, Scope};
use crate::engine::KeyedRng;
use crate::input::fields::workload::WorkloadFields;
use crate::input::manifest::{Identity, Kind};
use crate::input::syntax::document::Node;
use crate::input::syntax::{limits, suggest};
use crate::input::{Diagnostic, Place, Trace, quoted};
use crate::model::{
    Action, Behaviour, BehaviourId, Dist, Duration, Id, Job, JobId, LocalQueueId, Object, Pool, PoolId, Purpose,
    RngKey, ScriptedEvent, Shape, ShapeId, Table, Time, Uid,
};

pub struct JobTables {
    pub workloads: Table<JobId, Job>,
    pub shapes: Table<ShapeId, Shape>,
    pub behaviours: Table<BehaviourId, Behaviour>,
}

struct JobTablesBuilder<'a, 'r> {
    resolver: &'a mut Resolver<'r>,
    document: &'a Node,
    trace: Option<&'a Trace>,
    defaults: WorkloadFields,
    templates: ResolvedTemplates<'a>,
    workloads: Vec<Job>,
    /// The line in the trace's file of each job that came from the trace.
    lines: Vec<u32>,
    uids: Vec<(String, usize)>,
    /// A buffer for the current job's full name, reused to save an allocation for each row.
    name: String,
}

impl Resolver<'_> {
    pub(super) fn roster(
        &mut self,
        document: &Node,
        written: &ScenarioFile,
        trace: Option<&Trace>,
        charges: &Charges,
    ) -> Result<JobTables, Diagnostic> {
        if let Some(own) = document.find("defaults.name").or(document.find("defaults.uid")) {
            return Err(own.error("`name` and `uid` can have no default").help("give them with each workload"));
        }
        if let Some(own) = document.find("defaults.submitAfter") {
            return Err(own.error("`submitAfter` can have no default").help("give it with each workload that waits"));
        }
        let checks = written.checks.clone().unwrap_or_default();
        self.answers(&checks).map_err(|error| error.at(document.place_of("checks")))?;
        let count = document.items_at("workloads").len() + trace.map_or(0, |trace| trace.rows.len());
        limits::WORKLOADS.check(count).map_err(|error| error.at(&document.place))?;
        let mut builder = JobTablesBuilder {
            resolver: self,
            document,
            trace,
            defaults: written.defaults.clone().unwrap_or_default(),
            templates: ResolvedTemplates::new(charges, checks, trace.map_or(0, |trace| trace.templates().len())),
            workloads: Vec::with_capacity(count),
            lines: Vec::new(),
            uids: Vec::new(),
            name: String::new(),
        };
        document.items_at("workloads").iter().try_for_each(|node| builder.add_listed(node))?;
        trace.map(|trace| builder.add_rows(trace)).transpose()?;
        builder.finish()
    }

    /// Warns of each check that a ClusterQueue needs and that some workload has no answer for.
    pub(super) fn check_answers(
        &mut self,
        document: &Node,
        objects: &[Object],
        events: &[ScriptedEvent],
        behaviours: &Table<BehaviourId, Behaviour>,
        pools: &Table<PoolId, Pool>,
    ) {
        let autoscales = pools.values().any(|pool| pool.terms.autoscale.is_some());
        let applied = events.iter().flat_map(|event| match &event.action {
            Action::Apply(objects) => objects.as_slice(),
            _ => &[],
        });
        let needed = objects.iter().chain(applied).flat_map(|object| match object {
            Object::ClusterQueue(_, spec) => spec.checks.as_slice(),
            _ => &[],
        });
        for check in needed.map(|&(check, _)| check).collect::<BTreeSet<_>>() {
            let is_for_the_autoscaler = autoscales && self.provisioning_checks.contains(&check);
            if !is_for_the_autoscaler && behaviours.values().any(|behaviour| behaviour.answers(check).is_none()) {
                let name = self.names.checks.table()[check].clone();
                let message =
                    format!("the AdmissionCheck {} has no entry in `checks`, so it is Ready at once", quoted(&name));
                let state = if self.provisioning_checks.contains(&check) { "Provisioned" } else { "Ready" };
                let fix = format!("say how it answers, as in --set 'checks[{name}]={{after: 2m, state: {state}}}'");
                self.warn(document.place_of("checks").warning(message).help(fix));
            }
        }
    }
}

impl JobTablesBuilder<'_, '_> {
    fn add_listed(&mut self, node: &Node) -> Result<(), Diagnostic> {
        let mut fields = with_defaults(node.read()?, &self.defaults);
        let name = fields.name.take().unwrap_or_else(|| (self.workloads.len() + 1).to_string());
        if name.is_empty() {
            return Err(node.error("the workload's name is empty").help("give it one, or leave the key out"));
        }
        let document = self.document;
        let at = |key: &str| place_of(node, key, document);
        let submit = match fields.submit.map_or(Dist::ZERO, |submit| submit.0) {
            Dist::NEVER => {
                return Err(at("submit").error("submit is `never`").help("give a time, or take the workload out"));
            }
            // Every seed shares the resolved scenario, so only the workload's name decides this random draw.
            dist => Time::ZERO + KeyedRng::new(0, Purpose::Submit, RngKey::of(&name)).span(dist),
        };
        let observed_start = fields.observed_start.map(|start| start.instant());
        let uid = fields.uid.take();
        fields.submit_after = None;
        let template = self.templates.add(self.resolver, fields, &at)?;
        let runtime = template.runtime.unwrap_or(Dist::Fixed(Duration::NEVER));
        self.push(&name, uid.as_deref(), &template, (submit, runtime, observed_start));
        Ok(())
    }

    fn add_rows(&mut self, trace: &Trace) -> Result<(), Diagnostic> {
        let mut templates: Table<_, Option<ResolvedTemplate>> = Table::filled(trace.templates().len(), || None);
        let mut left_out = Vec::new();
        self.lines.reserve(trace.rows.len());
        for (index, row) in trace.rows.iter().enumerate() {
            let template = match &mut templates[row.template] {
                Some(template) => template,
                empty => {
                    let fields = with_defaults(WorkloadFields::clone(&trace.templates()[row.template]), &self.defaults);
                    empty.insert(self.templates.add(self.resolver, fields, &|_| trace.file.line(row.line))?)
                }
            };
            match row.runtime.map(Dist::Fixed).or(template.runtime) {
                Some(runtime) => {
                    self.push(trace.name(index), trace.uid(index), template, (row.submit, runtime, row.observed_start));
                    self.lines.push(row.line);
                }
                None => left_out.push(row.line),
            }
        }
        let Some(&line) = left_out.first() else { return Ok(()) };
        let error = trace
            .file
            .line(line)
            .error(format!("rows left out because their run time is not known: {}", left_out.len()));
        let error = error.help("give them one, as in --set defaults.runtime=1h");
        if self.workloads.is_empty() {
            return Err(error);
        }
        self.resolver.warn(error.into_warning());
        Ok(())
    }

    fn push(&mut self, name: &str, uid: Option<&str>, template: &ResolvedTemplate, times: (Time, Dist, Option<Time>)) {
        let (submit, runtime, observed_start) = times;
        let runtime = runtime.less(template.counted_apart);
        self.name.clone_from(&template.prefix);
        self.name.push_str(name);
        self.resolver.names.workloads.push(&self.name);
        self.uids.extend(uid.map(|uid| (uid.to_owned(), self.workloads.len())));
        let ResolvedTemplate { queue, shape, behaviour, .. } = *template;
        let (rng_key, observed_start) = (RngKey::of(&self.name), observed_start.unwrap_or(Time::NEVER));
        self.workloads.push(Job { rng_key, submit, runtime, queue, shape, behaviour, uid: None, observed_start });
    }

    fn finish(mut self) -> Result<JobTables, Diagnostic> {
        if let Err([first, again]) = self.resolver.names.index_workloads(self.workloads.iter().map(|each| each.rng_key))
        {
            let name = quoted(&self.resolver.names.workloads[again]);
            let message =
                format!("two workloads are named {name}; the first is at {}", self.place(first.index(), "name"));
            return Err(self.place(again.index(), "name").error(message).help("give each its own name"));
        }
        self.check_queues()?;
        self.uids.sort_unstable();
        let step = u64::MAX / (self.uids.len() as u64 + 1);
        for (rank, &(_, index)) in (1..).zip(&self.uids) {
            self.workloads[index].uid = Some(Uid(rank * step));
        }
        let (shapes, behaviours) = self.templates.into_tables();
        Ok(JobTables { workloads: self.workloads.into(), shapes, behaviours })
    }

    fn place(&self, index: usize, key: &str) -> Place {
        let listed = self.document.items_at("workloads");
        match (listed.get(index), self.trace) {
            (None, Some(trace)) => trace.file.line(self.lines[index - listed.len()]),
            (node, _) => place_of(node.unwrap_or(self.document), key, self.document),
        }
    }

    /// Reports workloads whose LocalQueue is missing. Kueue keeps such workloads pending, and real histories have some,
    /// so this is an error only if the name looks misspelt or nothing is left to run.
    fn check_queues(&mut self) -> Result<(), Diagnostic> {
        let names = &self.resolver.names;
        let mut members: Table<LocalQueueId, _> = Table::filled(names.local_queues.table().len(), || (0, 0));
        for (index, workload) in self.workloads.iter().enumerate().rev() {
            members[workload.queue] = (index, members[workload.queue].1 + 1);
        }
        let missing: Vec<_> =
            members.iter().filter(|&(queue, &(_, count))| count > 0 && self.is_missing(queue)).collect();
        let Some(&(queue, &(first, _))) = missing.iter().min_by_key(|(_, (first, _))| first) else { return Ok(()) };
        let stranded: usize = missing.iter().map(|(_, (_, count))| count).sum();
        let error = names.unknown_queue(&names.queue_name(queue)).at(&self.place(first, "queue"));
        let known = || names.defined_queues().map(|(_, (_, name))| name.as_str());
        let is_slip = first < self.document.items_at("workloads").len()
            && suggest::nearest(&names.local_queues.table()[queue].1, known()).is_some();
        if matches!(self.resolver.scope, Scope::Whole) && (is_slip || stranded == self.workloads.len()) {
            return Err(error);
        }
        let others = if missing.len() > 1 { format!(" (and {} more)", missing.len() - 1) } else { String::new() };
        let message = format!("{}{others}; workloads that stay pending for that: {stranded}", error.message);
        self.resolver.warn(error.with_message(message).into_warning());
        Ok(())
    }

    fn is_missing(&self, queue: LocalQueueId) -> bool {
        let (namespace, name) = self.resolver.names.local_queues.table()[queue].clone();
        match self.resolver.scope {
            Scope::Whole | Scope::Branch(_) => !self.resolver.names.is_defined(queue),
            Scope::BeforeQueues => false,
            Scope::PartOf(set) => !set.contains(&Identity { kind: Kind::LocalQueue, name, namespace }),
        }
    }
}

/// The place where a listed workload got `key`: in the workload itself, or in `defaults`.
fn place_of(workload: &Node, key: &str, document: &Node) -> Place {
    workload.get(key).or_else(|| document.get("defaults")?.get(key)).unwrap_or(workload).place.clone()
}
