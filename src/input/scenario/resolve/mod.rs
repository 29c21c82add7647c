//! Turns an assembled document into a [`Scenario`]: names become ids, and every default is filled in.

pub mod assume;
mod catalog;
mod charge;
mod client;
mod cloud;
mod cloud_fields;
mod cluster_queue;
mod configuration;
mod expect;
pub mod gates;
pub mod immutable;
mod job;
mod nodes;
mod objects;
mod pods_ready;
mod provisioning;
mod quota;
pub mod release;
mod roster;
#[cfg(test)]
mod schema;
mod script;
mod section;
mod template;
mod topology;
mod topology_request;
mod window;
pub mod written;

use std::collections::{BTreeMap, BTreeSet};

use serde::de::DeserializeOwned;

use crate::input::manifest::Identity;
use crate::input::syntax::document::{At, Node, UnknownKey};
use crate::input::syntax::duration::Timing;
use crate::input::syntax::suggest;
use crate::input::{Diagnostic, Place, Trace};
use crate::model::{CheckId, ClientLimit, Dist, Duration, Latency, Scenario, Settings, Time};
use catalog::Catalog;
use written::{LatencyFields, ScenarioFile};

pub use pods_ready::is_pods_ready_on;
pub use template::with_defaults;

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
    pub passed_over: Vec<UnknownKey>,
    /// The namespace and name of each LocalQueue that is mentioned, by id.
    pub local_queues: Vec<(String, String)>,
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
    PartOf(&'a BTreeSet<Identity>),
}

impl Scope<'_> {
    pub fn is_whole(self) -> bool {
        matches!(self, Scope::Whole | Scope::Branch(_))
    }
}

/// The state that resolving builds up. Most files of this folder add methods to it.
struct Resolver<'a> {
    scope: Scope<'a>,
    /// The scenario's own file.
    home: &'a Place,
    names: Catalog,
    /// The LocalQueues of a branch's baseline.
    baseline: Catalog,
    warnings: Vec<Diagnostic>,
    passed_over: Vec<UnknownKey>,
    topologies: topology::Topologies,
    provisioning_checks: BTreeSet<CheckId>,
    /// What the control plane adds to a start, from Admitted to PodsReady.
    start_latency: Duration,
    /// The first version of each object, against which changes to immutable fields are checked.
    originals: BTreeMap<Identity, Node>,
    tolerates_devices: bool,
}

pub fn resolve(document: &Node, trace: Option<&Trace>, scope: Scope) -> Result<Resolved, Diagnostic> {
    let written: ScenarioFile = document.read()?;
    check_version(&written)?;
    let mut resolver = Resolver {
        scope,
        home: &document.place,
        names: Catalog::new(),
        baseline: Catalog::default(),
        warnings: Vec::new(),
        passed_over: Vec::new(),
        topologies: Default::default(),
        provisioning_checks: BTreeSet::new(),
        start_latency: Duration::ZERO,
        originals: BTreeMap::new(),
        tolerates_devices: written.extended_resource_toleration.unwrap_or(true),
    };
    if let Scope::Branch(queues) = scope {
        for queue in queues.iter() {
            resolver.baseline.define_local_queue(&queue.namespace, &queue.name);
        }
    }
    let configured = resolver.configuration(document, written.release.as_ref(), written.quirks.as_ref())?;
    resolver.note_idle_fields(document, &configured.settings);
    let latency = latency(written.latency.as_ref(), configured.latency)?;
    resolver.start_latency = latency.pod_placement.median() + latency.job_status.median();
    resolver.survey(document)?;
    resolver.note_originals(document);
    let objects = resolver.objects(document.items_at("manifests"))?;
    let written_pools = written.nodes.as_deref().unwrap_or_default();
    let mut pools = resolver.pools(written_pools)?;
    resolver.replacing_requests(document)?;
    let mut roster = resolver.roster(document, &written, trace, &configured.charges)?;
    let mut events = resolver.events(document.items_at("events"), &pools)?;
    events.extend(resolver.late_submits(document.items_at("workloads"), &mut roster.workloads)?);
    resolver.check_answers(document, &objects, &events, &roster.behaviours, &pools);
    let topologies = resolver.topologies(written_pools, &mut pools, &events)?;
    let has_runner = trace.is_some_and(|trace| trace.has_runner);
    let client = configured
        .settings
        .client
        .filter(|_| latency != Latency::NONE || document.find("kueue.clientConnection").is_some());
    let mut scenario = Scenario {
        seed: written.seed.unwrap_or(0),
        until: written.until.map(|until| until.instant()).filter(|&until| until != Time::NEVER),
        window: window::read(document, trace, &roster.workloads)?,
        phase: phase(&written)?,
        settings: Settings { client: client.map(|limit| ClientLimit { has_runner, ..limit }), ..configured.settings },
        placement: written.placement.unwrap_or_default().0,
        head_start: written.head_start.unwrap_or(HEAD_START),
        tie_break: written.tie_break.unwrap_or_default().0,
        latency,
        delays: written.delays.iter().flatten().map(|delay| resolver.delay(delay)).collect::<Result<_, _>>()?,
        expectations: document
            .items_at("expect")
            .iter()
            .map(|each| resolver.expectation(each))
            .collect::<Result<_, _>>()?,
        workloads: roster.workloads.into(),
        shapes: roster.shapes,
        behaviours: roster.behaviours,
        names: resolver.names.take_names(),
        objects,
        pools,
        topologies,
        events,
        is_what_if: false,
    };
    resolver.note_pods_that_cannot_preempt(&scenario);
    expect::add_constraints(&mut scenario, document.items_at("expect"))?;
    let local_queues = resolver.names.local_queues.keys().cloned().collect();
    let priority_classes = resolver.names.priority_classes();
    Ok(Resolved {
        scenario,
        priority_classes,
        warnings: resolver.warnings,
        passed_over: resolver.passed_over,
        local_queues,
    })
}

impl Resolver<'_> {
    /// Adds a warning, unless it repeats one of the last 64.
    fn warn(&mut self, warning: Diagnostic) {
        if !self.warnings.iter().rev().take(64).any(|given| *given == warning) {
            self.warnings.push(warning);
        }
    }

    /// Reads one of Kueue's own types. An unknown key may come from another release of Kueue, so in a manifest file the
    /// key is an error only if it looks like a misspelling. In the scenario or a flag it is always an error.
    fn read_kueue<T: DeserializeOwned>(&mut self, node: &Node) -> Result<T, Diagnostic> {
        let (value, unknown) = node.read_noting()?;
        for each in unknown {
            let is_ours = each.place.file == self.home.file || each.place.line == 0;
            if is_ours || suggest::nearest(&each.key, each.known.iter().copied()).is_some() {
                return Err(suggest::unknown("key", &each.key, each.known.iter().copied()).at(&each.place));
            }
            let key = crate::input::quoted(&each.key);
            self.warn(each.place.warning(format!("{key} is not a field that is known here, so it is ignored")));
            self.passed_over.push(each);
        }
        Ok(value)
    }
}

/// The error for what Kueue or the API server would refuse.
fn rejected(place: &Place, why: impl std::fmt::Display) -> Diagnostic {
    place.error(format!("Kueue would reject this: {why}"))
}

fn check_version(written: &ScenarioFile) -> Result<(), Diagnostic> {
    match &written.version {
        Some(version) if version.value != FORMAT_VERSION => Err(version
            .place
            .error(format!("scenario version {} is not known", version.value))
            .help(format!("write `version: {FORMAT_VERSION}`, or use a newer kueue-sim"))),
        _ => Ok(()),
    }
}

fn phase(written: &ScenarioFile) -> Result<Duration, Diagnostic> {
    match &written.phase {
        Some(phase) if phase.0 >= Duration::SECOND => {
            Err(phase.place.error("phase: it must be under one second").help("write it like 0.4s"))
        }
        phase => Ok(phase.as_ref().map_or(Duration::ZERO, |phase| phase.0)),
    }
}

fn latency(written: Option<&At<LatencyFields>>, defaults: Latency) -> Result<Latency, Diagnostic> {
    let Some(written) = written else { return Ok(defaults) };
    let or = |timing: Option<Timing>, default: Dist| match timing {
        Some(Timing(Dist::NEVER)) => {
            Err(written.place.error("a latency cannot be `never`").help("to lose a reaction, use `delays`"))
        }
        timing => Ok(timing.map_or(default, |timing| timing.0)),
    };
    Ok(Latency {
        controller: or(written.controller, defaults.controller)?,
        scheduler: or(written.scheduler, defaults.scheduler)?,
        pod_placement: or(written.pod_placement, defaults.pod_placement)?,
        pod_removal: or(written.pod_removal, defaults.pod_removal)?,
        job_status: or(written.job_status, defaults.job_status)?,
        requeue_batch: or(written.requeue_batch, defaults.requeue_batch)?,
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
