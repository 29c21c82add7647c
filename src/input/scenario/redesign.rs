//! Resolves a part of a scenario's job log under other queues and another Configuration, for `plan`.

use serde_json::Value;

use super::assemble::{Assembly, Parts};
use super::difference::{self, Difference, Subject};
use super::edits::{self, EditedConfiguration, SavedScenario};
use super::overrides::{self, Change, FAIR_SHARINGS, SWITCHES};
use super::resolve::{Resolved, Scope, assume};
use crate::input::manifest::{self, Identity, Kind};
use crate::input::syntax::document::Node;
use crate::input::trace::TraceSpec;
use crate::input::{Code, Diagnostic, Override, Place, Source};
use crate::model::{Duration, SharedSort, Time};

/// The share of the log's time from which a plan is designed, and the least share of the jobs that each part has.
const EARLIER_SHARE: f64 = 2.0 / 3.0;
const LEAST_JOBS: f64 = 0.2;
/// The events that name no workload, no flavor and no queue, and so hold under any queues.
const EVENTS_OF_NODES: [&str; 5] = ["loseNode", "scale", "taintNode", "cordonNode", "kueue"];

/// Queues to put in the place of a scenario's own.
pub struct OtherQueues {
    pub objects: Vec<Value>,
    /// Fields to set in the scenario's Configuration. Each kind of fair sharing is off unless it is among them.
    pub configuration: Value,
}

#[derive(Clone, Copy, PartialEq)]
pub enum LogPart {
    Earlier,
    /// The later part, with its jobs arriving this many times as fast.
    Later(f64),
}

/// A scenario whose queues can be replaced.
pub struct Redesign<'a> {
    source: &'a Source,
    /// The whole log, under the scenario's own queues or else assumed ones.
    pub whole: Resolved,
    pub has_queues: bool,
    pub has_configuration: bool,
    /// Where the later part begins, on the log's own clock. `None` if all jobs come at once.
    pub split: Option<Time>,
    /// The priority classes that jobs name and no manifest defines, each with its value.
    pub undefined_classes: Vec<(i32, String)>,
    /// Its document has the trace, unless the jobs had to be written into `workloads`.
    assembly: Assembly,
}

/// What makes the user's cluster the redesigned one.
pub struct Redesigned {
    pub saved: SavedScenario,
    pub configuration: EditedConfiguration,
    /// The flavors, checks, cohorts and queues, whole.
    pub objects: Vec<Value>,
    /// How those and the Configuration differ from the user's own. Empty if the user has no queues.
    pub differences: Vec<Difference>,
}

fn is_replaced(object: &Node) -> bool {
    use Kind::{ClusterQueue, Cohort, LocalQueue, ResourceFlavor, Topology};
    Identity::of(object)
        .is_ok_and(|each| [Topology, ResourceFlavor, Cohort, ClusterQueue, LocalQueue].contains(&each.kind))
}

/// The first submit time of the later part: a whole second, with jobs on both sides of it.
fn split(mut submits: Vec<Time>) -> Option<Time> {
    submits.retain(|&submit| submit != Time::NEVER);
    submits.shared_sort();
    let (first, last, spare) = (*submits.first()?, submits.len() - 1, (submits.len() as f64 * LEAST_JOBS) as usize);
    let wanted = (first + (submits[last] - first).scaled(EARLIER_SHARE)).clamp(submits[spare], submits[last - spare]);
    let mut later = submits.into_iter().filter(|&submit| submit >= wanted);
    later.find_map(|submit| Some(Time(submit.0 / 1000 * 1000)).filter(|&second| second > first))
}

impl Source {
    /// `team` is the trace's column that says whose a job is.
    pub fn redesign(&self, team: Option<&str>) -> Result<Redesign<'_>, Diagnostic> {
        let (mut whole, mut assembly) = self.with_teams(team)?;
        if !whole.scenario.workers.is_empty() {
            let error = assembly.document.place_of("workers").error("a plan is for one cluster, and this is a fleet");
            return Err(error.help("plan each worker by itself, from its own nodes and jobs"));
        }
        let is_own = |object: &Node| object.text_at("kind") == Some("ClusterQueue") && !assume::is_assumed(object);
        let has_queues = assembly.document.items_at("manifests").iter().any(is_own);
        let is_of_assumed_queues = |each: &Diagnostic| each.code == Code::Assumed && each.place.is_none();
        if let Some(at) = whole.warnings.iter().position(is_of_assumed_queues).filter(|_| !has_queues) {
            whole.warnings.remove(at);
        }
        whole.warnings.extend(drop_script(&mut assembly.document));
        let named = assembly.jobs.listed().chain(assembly.jobs.templates());
        let mut undefined_classes =
            Vec::from_iter(named.filter_map(|job| Some((job.priority?, job.priority_class.clone()?))));
        undefined_classes.retain(|(_, name)| whole.priority_classes.iter().all(|(_, defined)| defined != name));
        let split = self.prepare_jobs(&mut assembly, &whole)?;
        let has_configuration = assembly.document.get("kueue").is_some_and(|fields| fields.get("kind").is_some());
        Ok(Redesign { source: self, whole, has_queues, has_configuration, split, undefined_classes, assembly })
    }

    /// Without `team`, a log that names no queues is grouped by its accounts if it has any, as Slurm's does.
    fn with_teams(&self, team: Option<&str>) -> Result<(Resolved, Assembly), Diagnostic> {
        let by = |column: &str| {
            let set = Override { key: "trace.columns.queue".into(), value: Value::from(column).to_string() };
            self.resolve_in(&[set], Scope::Whole)
        };
        if let Some(column) = team {
            return by(column).map_err(|error| error.about("--team"));
        }
        let plain = self.resolve_in(&[], Scope::Whole);
        let names_queues = |(_, assembly): &(_, Assembly)| assembly.jobs.templates().any(|job| job.queue.is_some());
        let has_one_queue = |(resolved, _): &(Resolved, _)| resolved.local_queues.len() == 1;
        match plain {
            Ok(plain) if names_queues(&plain) || !has_one_queue(&plain) || plain.1.trace_spec.is_none() => Ok(plain),
            plain => by("Account").or(plain),
        }
    }

    /// Leaves the jobs in the document in a form that can be cut in two, and returns where to cut them.
    fn prepare_jobs(&self, assembly: &mut Assembly, whole: &Resolved) -> Result<Option<Time>, Diagnostic> {
        edits::spell_out_trace(assembly);
        let is_log_alone =
            assembly.jobs.entries.len() == 1 && assembly.jobs.trace.as_ref().is_some_and(|it| it.objects.is_empty());
        // Logs in several files take no `from` or `to`, unless they are dumps.
        let is_dump = assembly.jobs.trace.as_ref().is_some_and(|trace| trace.shows_workloads);
        let paths = self.lasting_trace(assembly)?;
        let is_lasting = is_log_alone && !paths.is_empty() && (is_dump || paths.len() == 1 && paths[0].is_file());
        assembly.write_jobs(!is_lasting)?;
        let Some(spec) = assembly.trace_spec.clone().filter(|_| is_lasting) else {
            return Ok(split(whole.scenario.workloads.values().map(|job| job.submit).collect()));
        };
        // `from` and `to` are on the log's own clock, which these two keys move.
        let mut unmoved = spec.clone();
        for key in ["startAtZero", "load"] {
            unmoved.remove(key);
        }
        *assembly.document.entry("trace") = spec;
        let (trace, has_default) = (self.files.trace(&unmoved)?, assembly.document.find("defaults.runtime").is_some());
        Ok(split(trace.rows.iter().filter(|row| has_default || trace.has_runtime(row)).map(|row| row.submit).collect()))
    }
}

/// Takes out what is about the whole log or the old queues, and warns if that bears on the figures.
fn drop_script(document: &mut Node) -> Option<Diagnostic> {
    for key in ["expect", "window"] {
        document.remove(key);
    }
    let mut dropped = Vec::from_iter(["until", "delays"].into_iter().filter_map(|key| document.remove(key)));
    let holds = |event: &Node| {
        let is_of_nodes = EVENTS_OF_NODES.iter().any(|key| event.get(key).is_some());
        event.get("at").is_some() && (is_of_nodes || event.text_at("stockout") == Some("all"))
    };
    dropped.extend(document.items_at("events").iter().filter(|event| !holds(event)).cloned());
    document.get_mut("events").into_iter().for_each(|events| events.retain_items(holds));
    let message = "a plan leaves out `until`, `delays`, and each event that is about a workload, a flavor or a queue";
    Some(dropped.first()?.place.warning(message).help("to use less of the log, set `trace.from` and `trace.to`"))
}

impl Redesign<'_> {
    /// `None` keeps the scenario's own queues.
    pub fn resolve(
        &self,
        part: LogPart,
        queues: Option<&OtherQueues>,
        sets: &[Override],
    ) -> Result<Resolved, Diagnostic> {
        Ok(self.assemble(part, queues, sets)?.0)
    }

    pub fn redesigned(&self, queues: Option<&OtherQueues>) -> Result<Redesigned, Diagnostic> {
        let (resolved, mut after) = self.assemble(LogPart::Later(1.0), queues, &[])?;
        after.gate_arguments.clone_from(&self.assembly.gate_arguments);
        let mut differences = Vec::new();
        if self.has_queues {
            differences = difference::of(&mut self.assemble(LogPart::Later(1.0), None, &[])?.1, &mut after.clone())?;
            differences.retain(|each| matches!(each.subject, Subject::Object { .. } | Subject::Configuration));
        }
        let is_of_checks =
            |object: &Node| matches!(object.text_at("kind"), Some("AdmissionCheck" | "ProvisioningRequestConfig"));
        let replaced =
            after.document.items_at("manifests").iter().filter(|object| is_replaced(object) || is_of_checks(object));
        let objects = replaced.filter_map(|object| manifest::for_apply(object, None)).collect();
        let own = after.clusters().next().expect("the scenario's own cluster");
        let configuration = edits::configuration(self.assembly.document.get("kueue"), &own);
        Ok(Redesigned { saved: self.source.saved(&resolved, after)?, configuration, objects, differences })
    }

    fn assemble(
        &self,
        part: LogPart,
        queues: Option<&OtherQueues>,
        sets: &[Override],
    ) -> Result<(Resolved, Assembly), Diagnostic> {
        let mut document = self.assembly.document.clone();
        self.select(&mut document, part)?;
        *document.entry("whatIf") = Node::of(&true, &Place::named("the plan"));
        if let Some(queues) = queues {
            replace_queues(&mut document, queues)?;
        }
        let changes = sets.iter().map(|set| Change::new(set, None)).collect::<Result<Vec<_>, _>>()?;
        let parts = Parts { scenario: &document, extra: &[], submitted: &[], swap: None };
        let mut assembly = Assembly::new(parts, &self.source.files, &changes, Scope::Whole)?;
        Ok((self.source.resolve_assembly(&mut assembly, &changes, sets, Scope::Whole)?, assembly))
    }

    fn select(&self, document: &mut Node, part: LogPart) -> Result<(), Diagnostic> {
        let (place, load) = (&Place::named("the plan"), if let LogPart::Later(load) = part { load } else { 1.0 });
        let written = |time: Time| Node::string(&(time - Time::ZERO).to_string(), place);
        if let Some(trace) = document.get_mut("trace") {
            if let Some(split) = self.split {
                *trace.entry(if part == LogPart::Earlier { "to" } else { "from" }) = written(split);
            }
            if load != 1.0 {
                *trace.entry("load") = Node::of(&(trace.read::<TraceSpec>()?.load.unwrap_or(1.0) * load), place);
            }
            return Ok(());
        }
        let mut kept = Vec::new();
        for (job, resolved) in document.items_at("workloads").iter().zip(self.whole.scenario.workloads.values()) {
            if self.split.is_none_or(|split| (resolved.submit < split) == (part == LogPart::Earlier)) {
                let mut job = job.clone();
                if load != 1.0 && resolved.submit != Time::NEVER {
                    *job.entry("submit") = written(Time::ZERO + Duration(resolved.submit.0).scaled(1.0 / load));
                }
                kept.push(job);
            }
        }
        *document.entry("workloads") = Node::list(kept, place);
        Ok(())
    }
}

fn replace_queues(document: &mut Node, queues: &OtherQueues) -> Result<(), Diagnostic> {
    let place = &Place::named("the plan");
    let manifests = document.entry("manifests");
    manifests.retain_items(|object| !is_replaced(object));
    manifests.extend(queues.objects.iter().map(|object| Node::from_json(object, place)));
    let (configuration, fields) = (document.entry("kueue"), Node::from_json(&queues.configuration, place));
    for section in FAIR_SHARINGS {
        overrides::switch(configuration, section, false)?;
    }
    let excluded = configuration.items_at("resources.excludeResourcePrefixes").to_vec();
    configuration.overlay(&fields);
    if let Some(now) = configuration.get_mut("resources").and_then(|it| it.get_mut("excludeResourcePrefixes")) {
        now.retain_items(|each| excluded.iter().all(|own| own.text() != each.text()));
        now.extend(excluded);
    }
    let mut on = SWITCHES.into_iter().filter(|section| fields.get(section).is_some());
    on.try_for_each(|section| overrides::switch(configuration, section, true))
}
