//! Applies a changed setting to a resolved scenario, and writes the `--set` flags that make the same change.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use crate::input::Override;
use crate::input::syntax::quantity::Quantity;
use crate::model::{
    Action, Amount, AsStr, ClusterQueueId, Dispatcher, Duration, FlavorId, FlavorResource, JobId, LevelRequest,
    LocalQueueId, Names, NodeConstraints, Object, PodSet, PoolId, PreemptionPolicy, QueueingStrategy, Quota,
    QuotaOwner, ResourceId, Scenario, ScriptedEvent, Shape, StopPolicy, Time, Toleration, When, WorkerId,
};

#[derive(Clone, Debug, PartialEq)]
pub enum Edit {
    Priority {
        value: i32,
        class: Option<String>,
    },
    Pods {
        set: usize,
        pods: u32,
    },
    Queue(LocalQueueId),
    /// What each pod set must ask of its nodes to be given that flavor.
    Flavor(FlavorId, Vec<NodeConstraints>),
    /// `preferred` in place of each `required`.
    Preferred,
    Reactivate(Time),
    /// The job's own pods-ready timeout.
    OwnTimeout(Duration),
    /// The cluster's `unscheduledTimeout`; `NEVER` turns it off.
    UnscheduledTimeout(Duration),
    Quota {
        owner: QuotaOwner,
        key: FlavorResource,
        field: QuotaField,
        old: Amount,
        new: Amount,
    },
    ResumeClusterQueue(ClusterQueueId, StopPolicy),
    ResumeLocalQueue(LocalQueueId, StopPolicy),
    BestEffortFifo(ClusterQueueId),
    PreemptWithinQueue(ClusterQueueId),
    Reclaim {
        queue: ClusterQueueId,
        old: PreemptionPolicy,
        new: PreemptionPolicy,
    },
    /// Sets a pool's node count, or its `max` if the pool autoscales.
    Nodes {
        pool: PoolId,
        count: u32,
    },
    /// The manager asks all workers at once.
    AllAtOnce,
    /// An edit with the ids of this worker.
    OnWorker(WorkerId, Box<Edit>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum QuotaField {
    Nominal,
    BorrowingLimit,
    LendingLimit,
}

impl QuotaField {
    pub fn name(self) -> &'static str {
        match self {
            QuotaField::Nominal => "nominalQuota",
            QuotaField::BorrowingLimit => "borrowingLimit",
            QuotaField::LendingLimit => "lendingLimit",
        }
    }

    fn set(self, quota: &mut Quota, amount: Amount) {
        match self {
            QuotaField::Nominal => quota.nominal = amount,
            QuotaField::BorrowingLimit => quota.borrowing_limit = Some(amount),
            QuotaField::LendingLimit => quota.lending_limit = Some(amount),
        }
    }
}

/// An amount as a manifest has it.
pub fn quantity(amount: Amount, resource: ResourceId) -> Quantity {
    let nanos_each = if resource == ResourceId::CPU { 1_000_000 } else { 1_000_000_000 };
    Quantity::from_nanos(u128::from(amount.0.unsigned_abs()) * nanos_each)
}

impl Edit {
    /// Whether the edit changes the job itself, which the job's owner may do.
    pub fn is_of_job(&self) -> bool {
        use Edit::*;
        match self {
            OnWorker(_, edit) => edit.is_of_job(),
            Priority { .. } | Pods { .. } | Queue(_) | Flavor(..) | Preferred | Reactivate(_) | OwnTimeout(_) => true,
            _ => false,
        }
    }

    /// The edit, which has the ids of that worker, as an edit of the fleet.
    pub fn on_worker(self, worker: WorkerId) -> Edit {
        let is_same_everywhere = self.is_of_job() && !matches!(self, Edit::Flavor(..));
        if is_same_everywhere { self } else { Edit::OnWorker(worker, self.into()) }
    }

    /// Whether only resolving the files can make the edit. New nodes need labels and topology domains. In a fleet every
    /// cluster has its own view of a job, and the manager's quota may follow the workers'.
    pub fn needs_resolving(&self, scenario: &Scenario) -> bool {
        matches!(self, Edit::Nodes { .. }) || !scenario.workers.is_empty()
    }

    /// Only for an edit that needs no resolving.
    pub fn apply(&self, scenario: &mut Scenario, job: JobId) {
        match *self {
            Edit::Priority { value, .. } => reshape(scenario, job, |shape| shape.priority = value),
            Edit::Pods { set, pods } => reshape(scenario, job, |shape| {
                let set = &mut shape.pod_sets[set];
                (set.pods, set.min_pods) = (pods, set.min_pods.min(pods));
            }),
            Edit::Queue(queue) => Arc::make_mut(&mut scenario.workloads)[job].queue = queue,
            Edit::Flavor(_, ref constraints) => reshape(scenario, job, |shape| {
                for (set, constraints) in shape.pod_sets.iter_mut().zip(constraints) {
                    set.constraints = constraints.clone();
                }
            }),
            Edit::Preferred => reshape(scenario, job, |shape| {
                for request in shape.pod_sets.iter_mut().filter_map(|set| set.topology.as_mut()) {
                    request.level = request.required().map(LevelRequest::Preferred).or(request.level);
                }
            }),
            Edit::Reactivate(time) => {
                scenario.events.push(ScriptedEvent { when: When::At(time), action: Action::Reactivate(job) });
            }
            Edit::OwnTimeout(timeout) => {
                let mut behaviour = scenario.behaviour_of(job).clone();
                behaviour.timeouts.start = Some(timeout);
                Arc::make_mut(&mut scenario.workloads)[job].behaviour = scenario.behaviours.push(behaviour);
            }
            Edit::UnscheduledTimeout(timeout) => {
                if let Some(rules) = &mut scenario.settings.pods_ready {
                    rules.unscheduled_timeout = timeout;
                }
            }
            _ => {
                // As `--set` does, this changes the object of time zero and each later version.
                let applied = scenario.events.iter_mut().flat_map(|event| match &mut event.action {
                    Action::Apply(objects) => &mut objects[..],
                    _ => &mut [],
                });
                for object in scenario.objects.iter_mut().chain(applied) {
                    self.apply_to_object(object);
                }
            }
        }
    }

    fn apply_to_object(&self, object: &mut Object) {
        match (self, object) {
            (&Edit::Quota { owner, key, field, new, .. }, object) => {
                let groups = match object {
                    Object::ClusterQueue(id, spec) if owner == QuotaOwner::ClusterQueue(*id) => &mut spec.quota.groups,
                    Object::Cohort(id, spec) if owner == QuotaOwner::Cohort(*id) => &mut spec.groups,
                    _ => return,
                };
                for group in groups {
                    let position = group.resources.iter().position(|&resource| resource == key.resource);
                    let quotas = group.flavors.iter_mut().find(|(flavor, _)| *flavor == key.flavor);
                    if let Some((position, (_, quotas))) = position.zip(quotas) {
                        field.set(&mut quotas[position], new);
                    }
                }
            }
            (Edit::ResumeLocalQueue(queue, _), Object::LocalQueue(id, spec)) if queue == id => {
                spec.stop = StopPolicy::None;
            }
            (Edit::ResumeClusterQueue(queue, _), Object::ClusterQueue(id, spec)) if queue == id => {
                spec.stop = StopPolicy::None;
            }
            (Edit::BestEffortFifo(queue), Object::ClusterQueue(id, spec)) if queue == id => {
                spec.strategy = QueueingStrategy::BestEffortFifo;
            }
            (Edit::PreemptWithinQueue(queue), Object::ClusterQueue(id, spec)) if queue == id => {
                spec.preemption.within_cluster_queue = PreemptionPolicy::LowerPriority;
            }
            (Edit::Reclaim { queue, new, .. }, Object::ClusterQueue(id, spec)) if queue == id => {
                spec.preemption.reclaim_within_cohort = *new;
            }
            _ => {}
        }
    }

    /// The `--set` flags for this edit. `scenario` is unedited. With `has_pod_sets`, the job's pods are written under
    /// `podSets`.
    pub fn flags(&self, scenario: &Scenario, job: JobId, has_pod_sets: bool) -> Vec<Override> {
        let (names, sets) = (&scenario.names, &scenario.shape_of(job).pod_sets);
        let name = &names.workloads[job];
        let flag = |key: String, value: &dyn ToString| Override { key, value: value.to_string() };
        let of_job = |field: &str, value: &dyn ToString| flag(format!("workloads[{name}].{field}"), value);
        let of_set = |set: usize, field: &str, value: &dyn ToString| match has_pod_sets {
            true => of_job(&format!("podSets[{set}].{field}"), value),
            false => of_job(field, value),
        };
        let of_queue = |id: ClusterQueueId, field: &str, value: &str| {
            flag(format!("ClusterQueue/{}.spec.{field}", names.cluster_queues[id]), &value)
        };
        let mut flags = Vec::new();
        match *self {
            Edit::Priority { class: Some(ref class), .. } => flags.push(of_job("priorityClass", &text(class))),
            Edit::Priority { value, class: None } => flags.push(of_job("priority", &value)),
            Edit::Pods { set, pods } => {
                flags.push(of_set(set, "pods", &pods));
                if sets[set].min_pods > pods && sets[set].min_pods < sets[set].pods {
                    flags.push(of_set(set, "minPods", &pods));
                }
            }
            Edit::Queue(queue) => flags.push(of_job("queue", &text(&names.local_queues[queue]))),
            Edit::Flavor(_, ref constraints) => {
                for (index, (old, new)) in sets.iter().map(|set| &set.constraints).zip(constraints).enumerate() {
                    if old.selector != new.selector {
                        let labels = new
                            .selector
                            .iter()
                            .map(|&(key, value)| (names.symbols[key].clone(), json!(names.symbols[value])));
                        flags.push(of_set(index, "nodeSelector", &Value::Object(labels.collect())));
                    }
                    if old.affinity != new.affinity {
                        flags.push(of_set(index, "nodeAffinity", &"[]"));
                    }
                    if old.tolerations != new.tolerations {
                        let all: Value = new.tolerations.iter().map(|each| toleration(each, names)).collect();
                        flags.push(of_set(index, "tolerations", &all));
                    }
                }
            }
            Edit::Preferred => {
                for (index, set) in sets.iter().enumerate() {
                    flags.extend(preferred(set, names).map(|request| of_set(index, "topologyRequest", &request)));
                }
            }
            Edit::Reactivate(time) => {
                let event = format!("{{at: {}, reactivate: {}}}", time - Time::ZERO, text(name));
                flags.push(flag("events[+]".into(), &event));
            }
            Edit::OwnTimeout(timeout) => flags.push(of_job("podsReadyTimeout", &timeout)),
            Edit::UnscheduledTimeout(Duration::NEVER) => flags.push(flag("unscheduledTimeout".into(), &"none")),
            Edit::UnscheduledTimeout(timeout) => flags.push(flag("unscheduledTimeout".into(), &timeout)),
            Edit::Quota { owner, key, field, new, .. } => {
                let (kind, owner) = owner.kind_and_name(names);
                let (flavor, resource) = (&names.flavors[key.flavor], &names.resources[key.resource]);
                let path = format!("{kind}/{owner}.quota[{flavor}][{resource}].{}", field.name());
                flags.push(flag(path, &quantity(new, key.resource)));
            }
            Edit::ResumeClusterQueue(queue, _) => flags.push(of_queue(queue, "stopPolicy", "None")),
            Edit::ResumeLocalQueue(queue, _) => {
                flags.push(flag(format!("LocalQueue/{}.spec.stopPolicy", names.local_queues[queue]), &"None"));
            }
            Edit::BestEffortFifo(queue) => flags.push(of_queue(queue, "queueingStrategy", "BestEffortFIFO")),
            Edit::PreemptWithinQueue(queue) => {
                flags.push(of_queue(queue, "preemption.withinClusterQueue", "LowerPriority"));
            }
            Edit::Reclaim { queue, new, .. } => {
                flags.push(of_queue(queue, "preemption.reclaimWithinCohort", new.word()))
            }
            Edit::Nodes { pool, count } => {
                let field = if scenario.pools[pool].terms.autoscale.is_some() { "autoscale.max" } else { "count" };
                flags.push(flag(format!("nodes[{}].{field}", names.pools[pool]), &count));
            }
            Edit::AllAtOnce => flags.push(flag("dispatcher".into(), &Dispatcher::AllAtOnce.word())),
            Edit::OnWorker(worker, ref edit) => {
                let name = Some(scenario.workers[worker].name.as_str()).filter(|_| !edit.is_of_job());
                let own = edit.flags(scenario.cluster(Some(worker)), job, has_pod_sets);
                flags.extend(own.into_iter().map(|each| Override::on(name, &each.key, each.value)));
            }
        }
        flags
    }
}

/// Gives the job another shape. An equal shape is reused, since the scheduler treats workloads as alike only if their
/// shape ids match.
fn reshape(scenario: &mut Scenario, job: JobId, change: impl FnOnce(&mut Shape)) {
    let mut shape = scenario.shape_of(job).clone();
    change(&mut shape);
    let existing = scenario.shapes.iter().find(|(_, each)| **each == shape).map(|(id, _)| id);
    Arc::make_mut(&mut scenario.workloads)[job].shape = existing.unwrap_or_else(|| scenario.shapes.push(shape));
}

/// A name as a YAML value, in quotes where it could read as something else.
fn text(name: &str) -> String {
    let is_plain = name.chars().all(|each| each.is_ascii_alphanumeric() || "-./_".contains(each))
        && name.starts_with(|first: char| first.is_ascii_alphabetic())
        && !name.eq_ignore_ascii_case("null");
    if is_plain { name.to_owned() } else { json!(name).to_string() }
}

fn toleration(toleration: &Toleration, names: &Names) -> Value {
    let mut fields = Map::new();
    fields.extend(toleration.key.map(|key| ("key".into(), json!(names.symbols[key]))));
    match toleration.value {
        Some(value) => fields.insert("value".into(), json!(names.symbols[value])),
        None => fields.insert("operator".into(), json!("Exists")),
    };
    fields.extend(toleration.effect.map(|effect| ("effect".into(), json!(effect.word()))));
    fields.into()
}

/// The pod set's topology request with `preferred` for `required`. The whole request is written, since the job may have
/// inherited it from `defaults`.
fn preferred(set: &PodSet, names: &Names) -> Option<Value> {
    let request = set.topology_request();
    let mut fields = json!({"preferred": names.symbols[request.required()?]});
    if let Some(group) = request.group {
        fields["podSetGroupName"] = json!(names.symbols[group]);
    }
    if !request.slices.is_empty() {
        let layers =
            request.slices.iter().map(|slice| json!({"topology": names.symbols[slice.label], "size": slice.size}));
        fields["podsetSliceRequiredTopologyConstraints"] = layers.collect();
    }
    Some(fields)
}
