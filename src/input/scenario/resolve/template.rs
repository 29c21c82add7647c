//! Resolves the parts that many jobs can share: a queue, a shape and a behaviour.

use std::borrow::Cow;
use std::collections::BTreeMap;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Scope;
use super::by_release::{default_priority, note_parallelism_above_completions, resolve_timeouts};
use super::catalog::Catalog;
use super::charge::Charges;
use super::devices::{Devices, PodUse};
use super::elastic::resolve_resizes;
use super::file::ScenarioFile;
use super::fleet::{Home, Member, note_no_workers};
use super::job::{KeyPlace, fit_to_completions, resolve_pod_priority, resolve_reclaimable_pods};
use super::job_table::ResolvedTemplate;
use super::nodes::resolve_constraints;
use super::provisioning::resolve_answers;
use super::topology::Topologies;
use super::topology_request::{
    check_layers_divide_pods, check_pod_set_groups, resolve_slowdowns, resolve_topology_request,
};
use super::warnings::Warnings;
use crate::input::fields::topology_request::SlowdownFactor;
use crate::input::fields::workload::{Checks, FromAdmission, PodSetFields, Requests, WorkloadFields};
use crate::input::manifest::{DEFAULT_NAMESPACE, Identity};
use crate::input::syntax::duration::Timing;
use crate::input::syntax::values::{Chance, OneOrMore, Word};
use crate::input::syntax::{limits, suggest};
use crate::input::{Diagnostic, quoted};
use crate::model::{
    Amount, AsStr, Behaviour, BehaviourId, Dist, Duration, Id, JobTimeouts, Latency, LocalQueueId, PodPriority, PodSet,
    ReclaimablePods, Resize, ResourceId, Shape, ShapeId, StartupPer, Table, WorkerId,
};

/// The name of a Job's one pod set, and of the queue that is assumed where none is given.
pub const MAIN: &str = "main";

/// Resolves the fields of jobs, and stores equal shapes, and equal behaviours, once.
pub struct TemplateResolver<'a> {
    pub names: &'a mut Catalog,
    pub warnings: &'a mut Warnings,
    pub scope: Scope<'a>,
    pub devices: Devices<'a>,
    /// Set if the cluster is part of a fleet.
    pub member: Option<Member<'a>>,
    topologies: &'a Topologies,
    charges: &'a Charges,
    /// The LocalQueues of a branch's baseline.
    baseline: Catalog,
    /// What the control plane adds to a start, from Admitted to PodsReady.
    start_latency: Duration,
    tolerates_devices: bool,
    /// The scenario's `checks`, which a workload's own `checks` override.
    checks: Checks,
    shapes: IndexSet<Shape, FxBuildHasher>,
    behaviours: Table<BehaviourId, Behaviour>,
    behaviour_ids: FxHashMap<BehaviourFields, BehaviourId>,
}

/// All that decides a workload's behaviour.
#[derive(PartialEq, Eq, Hash)]
struct BehaviourFields {
    serves: bool,
    elastic: bool,
    resizes: Vec<(Duration, Resize)>,
    checkpoint: Option<Timing>,
    startup: Option<OneOrMore<Timing>>,
    startup_per: Option<Word<StartupPer>>,
    start_failure_rate: Option<Chance>,
    broken_rate: Option<Chance>,
    termination: Option<Timing>,
    quota_release: Option<Timing>,
    resubmit: Option<Timing>,
    max_execution_time: Option<Timing>,
    timeouts: JobTimeouts,
    checks: Option<Checks>,
    slowdown: Option<BTreeMap<String, SlowdownFactor>>,
    completions: Option<u32>,
    backoff_limit: Option<u32>,
    active_deadline: Option<Timing>,
    reclaimable_pods: Vec<ReclaimablePods>,
    pod_priority: PodPriority,
    cluster: Option<WorkerId>,
}

impl<'a> TemplateResolver<'a> {
    pub fn new(
        names: &'a mut Catalog,
        warnings: &'a mut Warnings,
        topologies: &'a Topologies,
        scope: Scope<'a>,
        file: &ScenarioFile,
        charges: &'a Charges,
        latency: &Latency,
    ) -> Self {
        let mut baseline = Catalog::default();
        if let Scope::Branch(queues) = scope {
            for queue in queues {
                baseline.define_local_queue(&queue.namespace, &queue.name);
            }
        }
        TemplateResolver {
            names,
            warnings,
            scope,
            devices: Devices::default(),
            member: None,
            topologies,
            charges,
            baseline,
            start_latency: latency.pod_placement.median() + latency.job_status.median(),
            tolerates_devices: file.extended_resource_toleration.unwrap_or(true),
            checks: file.checks.clone().unwrap_or_default(),
            shapes: IndexSet::default(),
            behaviours: Table::default(),
            behaviour_ids: FxHashMap::default(),
        }
    }

    /// Makes room for so many shapes.
    pub fn reserve(&mut self, shapes: usize) {
        self.shapes.reserve(shapes);
    }

    pub fn into_tables(self) -> (Table<ShapeId, Shape>, Table<BehaviourId, Behaviour>) {
        (self.shapes.into_iter().collect(), self.behaviours)
    }

    /// Resolves a template. `fields` must have its defaults filled in already.
    pub fn add(&mut self, mut fields: Cow<WorkloadFields>, at: KeyPlace) -> Result<ResolvedTemplate, Diagnostic> {
        let start_latency =
            |time| if fields.from_admission == Some(time) { self.start_latency } else { Duration::ZERO };
        let (in_startup, counted_apart) =
            (start_latency(FromAdmission::Startup), start_latency(FromAdmission::Runtime));
        if fields.completions.is_some() {
            note_parallelism_above_completions(self.warnings, self.charges, &fields, at);
            fit_to_completions(fields.to_mut(), at)?;
        }
        let cluster = self.cluster_of(&fields, at)?;
        let queue = self.queue_of(&fields, cluster).map_err(|error| error.at(&at("queue")))?;
        let priority = self.priority_of(&fields, cluster, at)?;
        let shape = Shape { priority, pod_sets: self.pod_sets(&fields, queue, at)? };
        let resizes = resolve_resizes(self.names, &fields, &shape.pod_sets, self.charges.allows_elastic_jobs, at)?;
        let early = resolve_reclaimable_pods(self.names, &fields, &shape.pod_sets);
        let early = early.map_err(|error| error.at(&at("reclaimablePods")))?;
        let namespace = fields.namespace.as_deref().filter(|namespace| *namespace != DEFAULT_NAMESPACE);
        Ok(ResolvedTemplate {
            prefix: namespace.map(|namespace| format!("{namespace}/")).unwrap_or_default(),
            queue,
            shape: ShapeId::new(self.shapes.insert_full(shape).0),
            runtime: fields.runtime.map(|runtime| runtime.0),
            counted_apart,
            behaviour: self.behaviour(&fields, cluster, in_startup, early, resizes, at)?,
        })
    }

    fn pod_sets(
        &mut self,
        fields: &WorkloadFields,
        queue: LocalQueueId,
        at: KeyPlace,
    ) -> Result<Vec<PodSet>, Diagnostic> {
        let own = [fields.own_pod_set_without_requests()];
        if fields.pod_sets.is_some() && (fields.pods.or(fields.min_pods).is_some() || fields.requests.is_some()) {
            let message = "`podSets` stands in place of `pods`, `minPods` and `requests`";
            return Err(at("podSets").error(message).help("move those into a pod set"));
        }
        let raw = fields.pod_sets.as_deref().unwrap_or(&own);
        let at = |key: &str| at(if fields.pod_sets.is_some() { "podSets" } else { key });
        let pods: u64 = raw.iter().map(|set| u64::from(set.pods.unwrap_or(1))).sum();
        limits::PODS.check(pods).map_err(|error| error.at(&at("pods")))?;
        limits::POD_SETS.check(raw.len()).map_err(|error| error.at(&at("pods")))?;
        if pods == 0 {
            return Err(at("pods").error("the workload has no pods").help("give it one or more"));
        }
        let mut sets: Vec<PodSet> = Vec::with_capacity(raw.len());
        for (index, set) in raw.iter().enumerate() {
            let unnamed = || if index == 0 { MAIN.into() } else { format!("set{index}").into() };
            let name = set.name.as_deref().map_or_else(unnamed, Cow::Borrowed);
            let requests = set.requests.as_ref().or(fields.requests.as_ref());
            let job_pods = fields.pod_sets.is_none().then_some(pods as u32);
            let request =
                resolve_topology_request(self.names, self.topologies, set.topology_request.as_deref(), queue, job_pods);
            let topology = request.map_err(|error| error.at(&at("topologyRequest")))?;
            let requests = requests.unwrap_or(const { &Requests::new() });
            let set = PodSet { topology, ..self.pod_set(&name, set, requests, queue, &at)? };
            if sets.iter().any(|earlier| earlier.name == set.name) {
                return Err(at("pods").error(format!("two pod sets are named {}", quoted(&name))).help("rename one"));
            }
            sets.push(set);
        }
        check_layers_divide_pods(self.topologies, &sets).map_err(|error| error.at(&at("topologyRequest")))?;
        check_pod_set_groups(self.names, &sets).map_err(|error| error.at(&at("podSets")))?;
        Ok(sets)
    }

    fn pod_set(
        &mut self,
        name: &str,
        set: &PodSetFields,
        requests: &Requests,
        queue: LocalQueueId,
        at: KeyPlace,
    ) -> Result<PodSet, Diagnostic> {
        let pods = set.pods.unwrap_or(1);
        if let Some(least) = set.min_pods.filter(|&least| least > pods || (least == 0 && pods > 0)) {
            return Err(at("minPods")
                .error(format!("minPods is {least}"))
                .help(format!("give 1 to {pods}, its `pods`")));
        }
        if requests.contains_key("pods") {
            return Err(at("requests").error("`pods` cannot be requested").help("take it out; each pod counts as one"));
        }
        let (mut of_node, mut of_quota, mut claim_fault) = (Cow::Borrowed(requests), self.charges.of(requests), None);
        if set.resource_claims.is_some() || self.devices.has_extended_resources() {
            let (namespace, _) = &self.names.local_queues.table()[queue];
            let claims = set.resource_claims.as_deref().unwrap_or_default();
            let pod = PodUse { of_node: of_node.to_mut(), of_quota: of_quota.to_mut() };
            let fault = self.devices.add_to_pod(self.warnings, namespace, claims, pod);
            claim_fault = fault.map(|fault| self.names.symbols.id(&fault[..]));
        }
        let mut charged = self.names.amounts(&of_quota);
        let asked = if matches!(of_quota, Cow::Borrowed(_)) { charged.clone() } else { self.names.amounts(&of_node) };
        charged.retain(|&(resource, _)| resource != ResourceId::PODS);
        if let Some(&(resource, _)) =
            asked.iter().chain(&charged).find(|(_, each)| each.times(pods) == Amount::UNLIMITED)
        {
            let name = &self.names.resources.table()[resource];
            let message = format!("the pods ask for more {} than Kueue can count", quoted(name));
            return Err(at("requests").error(message).help("check the amount and its unit"));
        }
        Ok(PodSet {
            name: self.names.symbols.id(name),
            pods,
            min_pods: set.min_pods.filter(|_| self.charges.allows_partial_admission).unwrap_or(pods),
            requests: asked,
            charged,
            claim_fault,
            constraints: resolve_constraints(self.names, self.tolerates_devices, set, requests)
                .map_err(|error| error.at(&at("tolerations")))?,
            topology: None,
        })
    }

    /// `in_startup` is the start latency that the workload's `startup` holds already.
    fn behaviour(
        &mut self,
        fields: &WorkloadFields,
        cluster: Option<WorkerId>,
        in_startup: Duration,
        reclaimable_pods: Vec<ReclaimablePods>,
        resizes: Vec<(Duration, Resize)>,
        at: KeyPlace,
    ) -> Result<BehaviourId, Diagnostic> {
        let mut fields = BehaviourFields {
            serves: fields.runtime.is_some_and(|runtime| runtime.0 == Dist::NEVER),
            elastic: fields.elastic == Some(true) && self.charges.allows_elastic_jobs,
            resizes,
            checkpoint: fields.checkpoint,
            startup: fields.startup.clone(),
            startup_per: fields.startup_per,
            start_failure_rate: fields.start_failure_rate,
            broken_rate: fields.broken_rate,
            termination: fields.termination,
            quota_release: fields.quota_release,
            resubmit: fields.resubmit,
            max_execution_time: fields.max_execution_time,
            timeouts: resolve_timeouts(self.warnings, self.charges, fields, at)?,
            checks: fields.checks.clone(),
            slowdown: fields.slowdown.clone(),
            completions: fields.completions,
            backoff_limit: fields.backoff_limit,
            active_deadline: fields.active_deadline,
            reclaimable_pods,
            pod_priority: resolve_pod_priority(self.names, self.warnings, fields, at),
            cluster,
        };
        for startup in fields.startup.iter_mut().flat_map(|list| &mut list.0) {
            startup.0 = startup.0.less(in_startup);
        }
        if let Some(&id) = self.behaviour_ids.get(&fields) {
            return Ok(id);
        }
        if fields.max_execution_time == Some(Duration::ZERO.into()) {
            return Err(at("maxExecutionTime").error("maxExecutionTime is zero").help("give 1s or more, or `never`"));
        }
        let or = |timing: Option<Timing>, default| timing.map_or(default, |timing| timing.0);
        let mut checks = self.checks.clone();
        checks.extend(fields.checks.clone().unwrap_or_default());
        if let Some(Member { fleet, .. }) = self.member {
            // A job's own answers may be for the checks of any cluster.
            let has = |names: &Catalog, check: &str| names.checks.get(check).is_some();
            checks.retain(|check, _| has(self.names, check) || !fleet.catalogs().any(|other| has(other, check)));
        }
        let usual = Behaviour::default();
        let id = self.behaviours.push(Behaviour {
            startup: fields.startup.as_ref().map_or(usual.startup, |list| list.0.iter().map(|each| each.0).collect()),
            startup_per: fields.startup_per.unwrap_or_default().0,
            start_failure_rate: fields.start_failure_rate.map_or(0.0, Chance::get),
            broken_rate: fields.broken_rate.map_or(0.0, Chance::get),
            checkpoint: fields.checkpoint.map(|every| every.0).filter(|&every| every != Dist::NEVER),
            termination: or(fields.termination, usual.termination),
            quota_release: fields.quota_release.map(|timing| timing.0),
            resubmit: or(fields.resubmit, usual.resubmit),
            max_execution_time: or(fields.max_execution_time, usual.max_execution_time),
            timeouts: fields.timeouts,
            checks: resolve_answers(self.names, &checks).map_err(|error| error.at(&at("checks")))?,
            slowdowns: resolve_slowdowns(self.names, self.topologies, fields.slowdown.as_ref()),
            completions: fields.completions,
            reclaimable_pods: fields.reclaimable_pods.clone(),
            backoff_limit: fields.backoff_limit,
            active_deadline: or(fields.active_deadline, usual.active_deadline),
            pod_priority: fields.pod_priority,
            serves: fields.serves,
            elastic: fields.elastic,
            resizes: fields.resizes.clone(),
            cluster,
        });
        self.behaviour_ids.insert(fields, id);
        Ok(id)
    }

    /// The worker to which the workload is submitted.
    fn cluster_of(&mut self, fields: &WorkloadFields, at: KeyPlace) -> Result<Option<WorkerId>, Diagnostic> {
        let Some(name) = &fields.cluster else { return Ok(None) };
        let Some(member) = self.member else {
            self.warnings.add(note_no_workers(&at("cluster")));
            return Ok(None);
        };
        member.fleet.workers.known("worker", name).map(Some).map_err(|error| error.at(&at("cluster")))
    }

    /// The cluster to which the workload is submitted, if that is another than this one.
    fn other_home(&self, cluster: Option<WorkerId>) -> Option<&'a Home> {
        self.member.filter(|member| member.worker != cluster).map(|member| member.fleet.home(cluster))
    }

    /// The workload's LocalQueue. A queue that does not exist gets an id too, and is reported once all jobs are known.
    fn queue_of(&mut self, fields: &WorkloadFields, cluster: Option<WorkerId>) -> Result<LocalQueueId, Diagnostic> {
        let namespace = fields.namespace.as_deref();
        let find = |names: &Catalog| match &fields.queue {
            Some(name) => names.find_queue(namespace, name),
            None => names.only_queue(namespace),
        };
        // A branch that moves or renames a LocalQueue does not change where users send their jobs.
        let baseline = cluster.is_none().then_some(&self.baseline);
        let home = self.other_home(cluster).map(|home| &home.names);
        for names in baseline.into_iter().chain(home) {
            if let Some(queue) = find(names)? {
                return Ok(self.names.local_queues.id(&names.local_queues.table()[queue]));
            }
        }
        let found = if home.is_none() { find(self.names)? } else { None };
        let name = fields.queue.as_deref().unwrap_or(MAIN);
        let (namespace, name) = name.split_once('/').unwrap_or((namespace.unwrap_or(DEFAULT_NAMESPACE), name));
        Ok(found.unwrap_or_else(|| self.names.local_queue(namespace, name)))
    }

    /// The workload's priority. A dump has both a class and a number; the class takes precedence if it is defined.
    fn priority_of(
        &mut self,
        fields: &WorkloadFields,
        cluster: Option<WorkerId>,
        at: KeyPlace,
    ) -> Result<i32, Diagnostic> {
        let home = self.other_home(cluster);
        let (names, charges) = home.map_or((&*self.names, self.charges), |home| (&home.names, &home.charges));
        if charges.has_default_class
            && let Some(priority) = default_priority(names, self.warnings, fields, at)
        {
            return Ok(priority);
        }
        let Some(class) = &fields.priority_class else {
            return Ok(fields.priority.unwrap_or(names.default_priority));
        };
        let meant: Vec<_> = Identity::priority_classes(class).collect();
        let defined = meant.iter().find_map(|each| names.priorities.get(each).copied());
        if let Some(priority) = defined.or(fields.priority) {
            return Ok(priority);
        }
        let (name, what) = (&meant[0].name, if let [only] = &meant[..] { only.kind.word() } else { "priority class" });
        let (alike, others): (Vec<_>, Vec<_>) =
            names.priorities.keys().partition(|each| meant.iter().any(|one| one.kind == each.kind));
        let known = alike.iter().map(|each| each.name.as_str()).filter(|name| !name.starts_with("system-"));
        let mut error = suggest::unknown(what, name, known).at(&at("priorityClass"));
        if others.iter().any(|each| each.name == *name) {
            error = error.help(
                "the label kueue.x-k8s.io/priority-class names a WorkloadPriorityClass, and a pod's \
                 `priorityClassName` a PriorityClass; use the one that fits this class",
            );
        }
        let Scope::PartOf(set) = self.scope else { return Err(error) };
        if !meant.iter().any(|each| set.contains(each)) {
            self.warnings.add(error.into_warning());
        }
        Ok(0)
    }
}
