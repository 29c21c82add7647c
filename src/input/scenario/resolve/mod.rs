//! Turns an assembled document into a [`Scenario`]: names become ids, and every default is filled in.

pub mod assume;
mod by_release;
mod catalog;
mod charge;
mod client;
mod cloud;
mod cloud_fields;
mod cluster_queue;
mod condition;
mod configuration;
mod devices;
mod elastic;
mod equivalence;
mod expect;
pub mod file;
mod fleet;
mod fleet_checks;
mod fleet_quota;
pub mod gates;
pub mod immutable;
mod job;
pub mod job_table;
mod jobs;
mod multikueue;
mod nodes;
mod objects;
mod pods_ready;
mod provisioning;
mod quota;
#[cfg(test)]
mod schema;
mod script;
mod section;
mod template;
mod topology;
mod topology_request;
mod warnings;
mod window;

use std::collections::BTreeSet;
use std::sync::Arc;

use super::job_list::JobList;
use crate::input::manifest::Identity;
use crate::input::syntax::document::{At, Node, UnknownKey};
use crate::input::syntax::duration::Timing;
use crate::input::{Code, Diagnostic, Place};
use crate::model::{ClientLimit, Dist, Duration, Latency, Release, RngKey, Scenario, Settings, Table, Time};
use catalog::Catalog;
use configuration::{note_idle_fields, resolve_configuration};
use devices::Devices;
use elastic::{JobTemplates, note_resizes_in_topology, resize_events};
use expect::resolve_expectation;
use file::{LatencyFields, ScenarioFile};
use fleet::Member;
use job_table::JobTableCache;
use nodes::resolve_pools;
use objects::{declare_objects, resolve_objects};
use provisioning::{note_unanswered_checks, resolve_answers};
use script::{late_submits, resolve_delay, resolve_events};
use template::TemplateResolver;
use topology::{Topologies, build_topologies, note_flavors_without_nodes, note_pods_that_cannot_preempt};
use topology_request::read_replacements;
use warnings::Warnings;

pub use fleet::on_worker;
pub use multikueue::{DISPATCHER_PREFIX, MultiKueueFields, is_multikueue};
pub use pods_ready::is_pods_ready_on;

/// The default of `headStart`: how many pods each gang gets before gangs admitted at one instant take turns. Fitted to
/// busy runs of real Kueue.
const HEAD_START: u32 = 4;
const FORMAT_VERSION: u32 = 1;

/// A scenario that is ready to run, with what was assumed or ignored on the way.
#[derive(Debug)]
pub struct Resolved {
    pub scenario: Scenario,
    pub warnings: Vec<Diagnostic>,
    /// The priority classes that a job's owner may name, each with its value, from the lowest value up.
    pub priority_classes: Vec<(i32, String)>,
    /// Keys of manifests that this release of Kueue does not have.
    pub unknown_keys: Vec<UnknownKey>,
    /// The namespace and name of each LocalQueue that is mentioned, by id.
    pub local_queues: Vec<(String, String)>,
    feature_gates: gates::FeatureGates,
    worker_gates: Vec<gates::FeatureGates>,
}

/// How complete the document is, which decides whether a name that it does not define is an error.
#[derive(Clone, Copy)]
pub enum Scope<'a> {
    Whole,
    /// A whole scenario with a branch's manifests. Workloads are still sent to these LocalQueues of the baseline.
    Branch(&'a BTreeSet<Identity>),
    /// A draft from which queues will be assumed, so a workload may name any queue.
    BeforeQueues,
    /// One file out of several that are checked together, and that together define these objects.
    PartOf(&'a Arc<BTreeSet<Identity>>),
}

impl Scope<'_> {
    pub fn is_whole(self) -> bool {
        matches!(self, Scope::Whole | Scope::Branch(_))
    }
}

/// Resolves the document, whose jobs are those of `jobs` and not its own `workloads`.
pub fn resolve(document: &Node, jobs: &JobList, cache: &JobTableCache, scope: Scope) -> Result<Resolved, Diagnostic> {
    if document.items_at("workers").is_empty() {
        resolve_cluster(document, jobs, cache, scope, None)
    } else {
        fleet::resolve(document, jobs, cache, scope)
    }
}

fn resolve_cluster(
    document: &Node,
    jobs: &JobList,
    cache: &JobTableCache,
    scope: Scope,
    member: Option<Member>,
) -> Result<Resolved, Diagnostic> {
    let file: ScenarioFile = document.read()?;
    check_version(&file)?;
    let (names, topologies) = (&mut Catalog::new(), &mut Topologies::default());
    let warnings = &mut Warnings { home: document.place.clone(), ..Warnings::default() };
    if let Scope::PartOf(defined) = scope {
        names.defined_by_all_files = Some(defined.clone());
    }
    if let Some(Member { fleet, worker }) = member {
        fleet.mention_queues(names);
        match worker {
            Some(worker) => warnings.key_prefix = format!("workers[{}].", fleet.workers.table()[worker]),
            None => names.workers = fleet.workers.clone(),
        }
    }
    let configured = resolve_configuration(names, warnings, document, file.release.as_ref(), file.quirks.as_ref())?;
    topologies.is_on = configured.has_topologies;
    topologies.has_partial_slices = configured.settings.gates.tas_partial_slices;
    topologies.flavors_may_change = configured.settings.release >= Release::V0_20;
    note_idle_fields(warnings, document, &configured.settings);
    let latency = latency(file.latency.as_ref(), configured.latency)?;
    declare_objects(names, warnings, topologies, document)?;
    let objects = resolve_objects(names, warnings, topologies, document.items_at("manifests"))?;
    let nodes = file.nodes.as_deref().unwrap_or_default();
    let mut pools = resolve_pools(names, warnings, nodes)?;
    script::declare_events(names, document)?;
    let mut devices = Devices::new(document, configured.devices)?;
    let device_resources = devices.add_to_pools(names, warnings, nodes, &mut pools);
    read_replacements(names, topologies, scope, document)?;
    resolve_answers(names, &file.checks.clone().unwrap_or_default())
        .map_err(|error| error.at(document.place_of("checks")))?;
    let mut templates = TemplateResolver::new(names, warnings, topologies, scope, &file, &configured.charges, &latency);
    (templates.devices, templates.member) = (devices, member);
    let late = jobs::resolve_jobs(&mut templates, document, &file.defaults.clone().unwrap_or_default(), jobs, cache)?;
    let (shapes, behaviours) = templates.into_tables();
    let templates = JobTemplates { shapes: &shapes, behaviours: &behaviours };
    let mut events = resolve_events(names, warnings, topologies, document, &pools, templates)?;
    // The manager plays the jobs' own events, on whichever cluster the job is.
    if member.is_none_or(|member| member.worker.is_none()) {
        events.extend(late_submits(names, &late)?);
        events.extend(resize_events(names, templates).map_err(|error| error.at(&document.place))?);
    }
    let trace = jobs.trace.as_deref();
    let has_runner = trace.is_some_and(|trace| trace.has_runner);
    let of_one_cluster = Latency { sync_workers: Dist::ZERO, worker_request: Dist::ZERO, ..latency };
    let is_limited = of_one_cluster != Latency::NONE || document.find("kueue.clientConnection").is_some();
    let client = configured.settings.client.filter(|_| is_limited).map(|limit| ClientLimit { has_runner, ..limit });
    let mut multikueue = configured.settings.multikueue;
    multikueue.client.take_if(|_| !is_limited);
    let expect = document.items_at("expect");
    let mut scenario = Scenario {
        topologies: build_topologies(names, topologies, nodes, &mut pools, &events)?,
        seed: file.seed.unwrap_or(0),
        until: file.until.map(|until| until.instant()).filter(|&until| until != Time::NEVER),
        window: window::read(document, trace, &names.jobs.jobs)?,
        phase: phase(&file)?,
        settings: Settings { client, multikueue, ..configured.settings },
        placement: file.placement.unwrap_or_default().0,
        head_start: file.head_start.unwrap_or(HEAD_START),
        tie_break: file.tie_break.unwrap_or_default().0,
        latency,
        delays: file.delays.iter().flatten().map(|delay| resolve_delay(names, delay)).collect::<Result<_, _>>()?,
        expectations: expect.iter().map(|each| resolve_expectation(names, each)).collect::<Result<_, _>>()?,
        workloads: names.jobs.jobs.clone(),
        shapes,
        behaviours,
        names: names.take_names(),
        objects,
        pools,
        device_resources,
        events,
        is_what_if: file.what_if.unwrap_or(false),
        task_limit: Scenario::TASK_LIMIT,
        workers: Table::default(),
        rng_key: RngKey(0),
    };
    note_unanswered_checks(names, warnings, document, &scenario);
    if scope.is_whole() && names.multikueue_checks.is_empty() {
        note_flavors_without_nodes(warnings, topologies, &scenario);
    }
    note_pods_that_cannot_preempt(warnings, topologies, &scenario);
    by_release::note_evictions_during_growth(warnings, document, &scenario);
    equivalence::note_shapes_that_differ_in_name(warnings, document, &scenario);
    note_resizes_in_topology(warnings, document, &scenario);
    expect::add_constraints(&mut scenario, expect)?;
    let (priority_classes, local_queues) = (names.priority_classes(), names.local_queues.keys().cloned().collect());
    let Warnings { list: warnings, unknown_keys, .. } = std::mem::take(warnings);
    Ok(Resolved {
        scenario,
        priority_classes,
        warnings,
        unknown_keys,
        local_queues,
        feature_gates: configured.feature_gates,
        worker_gates: Vec::new(),
    })
}

/// The error for what Kueue or the API server would refuse.
fn rejected(place: &Place, why: impl std::fmt::Display) -> Diagnostic {
    place.error(format!("Kueue would reject this: {why}")).code(Code::Refused)
}

fn check_version(raw: &ScenarioFile) -> Result<(), Diagnostic> {
    match &raw.version {
        Some(version) if version.value != FORMAT_VERSION => Err(version
            .place
            .error(format!("scenario version {} is not known", version.value))
            .help(format!("write `version: {FORMAT_VERSION}`, or use a newer kueue-sim"))),
        _ => Ok(()),
    }
}

fn phase(raw: &ScenarioFile) -> Result<Duration, Diagnostic> {
    match &raw.phase {
        Some(phase) if phase.0 >= Duration::SECOND => {
            Err(phase.place.error("phase: it must be under one second").help("write it like 0.4s"))
        }
        phase => Ok(phase.as_ref().map_or(Duration::ZERO, |phase| phase.0)),
    }
}

fn latency(raw: Option<&At<LatencyFields>>, defaults: Latency) -> Result<Latency, Diagnostic> {
    let Some(raw) = raw else { return Ok(defaults) };
    let or = |timing: Option<Timing>, default: Dist| match timing {
        Some(Timing(Dist::NEVER)) => {
            Err(raw.place.error("a latency cannot be `never`").help("to lose a reaction, use `delays`"))
        }
        timing => Ok(timing.map_or(default, |timing| timing.0)),
    };
    Ok(Latency {
        controller: or(raw.controller, defaults.controller)?,
        scheduler: or(raw.scheduler, defaults.scheduler)?,
        cycle: or(raw.cycle, defaults.cycle)?,
        pod_placement: or(raw.pod_placement, defaults.pod_placement)?,
        pod_removal: or(raw.pod_removal, defaults.pod_removal)?,
        job_status: or(raw.job_status, defaults.job_status)?,
        requeue_batch: or(raw.requeue_batch, defaults.requeue_batch)?,
        sync_workers: or(raw.sync_workers, defaults.sync_workers)?,
        worker_request: or(raw.worker_request, defaults.worker_request)?,
        ..defaults
    })
}

/// Which key of `kinds` an event or an expectation has. Fails on any other key that is neither in `common` nor listed
/// with that kind.
fn kind_of(
    node: &Node,
    what: &str,
    kinds: &[(&'static str, &[&str])],
    common: &[&str],
) -> Result<&'static str, Diagnostic> {
    let Some(&(kind, companions)) = kinds.iter().find(|(kind, _)| node.get(kind).is_some()) else {
        let kinds: Vec<_> = kinds.iter().map(|&(kind, _)| kind).collect();
        return Err(node.error(format!("this {what} says nothing")).help(format!("add one of {}", kinds.join(", "))));
    };
    let belongs = |key: &str| key == kind || companions.contains(&key) || common.contains(&key);
    match node.entries().iter().find(|(key, value)| !belongs(key) && !value.is_null()) {
        Some((key, value)) => Err(value
            .error(format!("`{key}` does not go with `{kind}`"))
            .help(format!("`{kind}` takes {}", [common, companions].concat().join(", ")))),
        None => Ok(kind),
    }
}
