//! Defines a workload as the user writes it: every field is optional, and no name is resolved yet.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::topology_request::{SlowdownFactor, TopologyRequestFields};
use crate::input::Place;
use crate::input::syntax::duration::{DurationField, Timing};
use crate::input::syntax::quantity::Quantity;
use crate::input::syntax::values::{Chance, OneOrMore, Word};
use crate::model::{StartupPer, TaintEffect, worded};

pub type Requests = BTreeMap<String, Quantity>;
pub type LabelMap = BTreeMap<String, String>;
/// By AdmissionCheck name, the check's answers to a workload's first, second and later quota reservations.
pub type Checks = BTreeMap<String, OneOrMore<Answer>>;

/// Declares a struct of optional fields, where one value can fill the gaps of another.
macro_rules! optional_fields {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $field:ident: $kind:ty),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[cfg_attr(test, derive(schemars::JsonSchema))]
        #[serde(deny_unknown_fields, rename_all = "camelCase")]
        pub struct $name {
            $($(#[$doc])* #[serde(skip_serializing_if = "Option::is_none")] pub $field: Option<$kind>),+
        }

        impl $name {
            /// Takes from `defaults` each field that is left out.
            pub fn or(self, defaults: &Self) -> Self {
                Self { $($field: self.$field.or_else(|| defaults.$field.clone())),+ }
            }

            /// Whether the field with this key, as files spell it, is set.
            pub fn has(&self, key: &str) -> bool {
                let fields = [$((stringify!($field), self.$field.is_some())),+];
                fields.iter().any(|(name, is_set)| *is_set && name.replace('_', "").eq_ignore_ascii_case(key))
            }
        }
    };
}

optional_fields! {
    /// A job, as Kueue sees it and as it behaves once admitted.
    WorkloadFields {
        /// Its row number by default.
        name: String,
        /// By default, that of its LocalQueue.
        namespace: String,
        /// When it is created.
        submit: Timing,
        /// An event of the timeline, such as `a.Admitted`, from which `submit` counts.
        submit_after: String,
        /// Its LocalQueue; by default the only one.
        queue: String,
        /// The worker to which it is submitted, in place of the manager.
        cluster: String,
        priority: i32,
        /// A WorkloadPriorityClass or a PriorityClass, by its name or as `KIND/NAME`.
        priority_class: String,
        /// The PriorityClass of its pods, which kube-scheduler goes by. By default `priorityClass`, if that is one.
        pod_priority_class: String,
        /// The priority of its pods, as a number.
        pod_priority: i32,
        /// The size of the gang or, with `completions`, how many tasks run at a time.
        pods: u32,
        /// Allows partial admission, down to so many pods.
        min_pods: u32,
        /// Has Kueue's annotation `elastic-job`, so that a `resize` event can change its size while it runs.
        elastic: bool,
        /// The sizes that an elastic job takes later.
        resizes: Vec<ResizeFields>,
        /// What each pod asks for.
        requests: Requests,
        /// The devices that each pod claims.
        resource_claims: Vec<ClaimFields>,
        node_selector: LabelMap,
        /// Required node affinity: the terms, of which one must hold.
        node_affinity: Vec<NodeSelectorTerm>,
        tolerations: Vec<TolerationFields>,
        /// How close together its pods must lie, on a flavor with a topology.
        topology_request: Box<TopologyRequestFields>,
        /// By node label, how many times as long work takes while its pods span several such domains.
        slowdown: BTreeMap<String, SlowdownFactor>,
        /// Several kinds of pod, in place of `pods`, `minPods` and `requests`.
        pod_sets: Vec<PodSetFields>,
        /// Work to do, which advances while every pod is ready. Left out, it runs forever.
        runtime: Timing,
        /// So many independent tasks of `runtime` each, in place of one gang. Finished tasks survive an eviction.
        completions: u32,
        /// Pods of a gang that succeed before the rest, and give their quota back.
        reclaimable_pods: Vec<ReclaimablePodsFields>,
        /// The Job fails at one more failed pod than this. No limit by default.
        backoff_limit: u32,
        /// The Job's `activeDeadlineSeconds`: it fails this long after a start.
        active_deadline: Timing,
        /// Progress is kept at multiples of this.
        checkpoint: Timing,
        /// From a pod's placement to its readiness, or `never`. A list has one entry per admission.
        startup: OneOrMore<Timing>,
        /// Whether `startup` is drawn for each pod or once for the gang.
        startup_per: Word<StartupPer>,
        /// The chance that one admission's pods never become ready.
        start_failure_rate: Chance,
        /// The chance that no admission's pods ever do.
        broken_rate: Chance,
        /// How long an evicted or deleted pod holds its node.
        termination: Timing,
        /// From an eviction to the release of its quota.
        quota_release: Timing,
        /// How long after the limit deactivates it its owner submits it again.
        resubmit: Timing,
        /// Kueue's `maximumExecutionTimeSeconds`.
        max_execution_time: Timing,
        /// Its own `waitForPodsReady.timeout`. Needs Kueue 0.20 and the gate WorkloadLevelWaitForPodsReady.
        pods_ready_timeout: DurationField,
        /// Its own `waitForPodsReady.recoveryTimeout`. Needs `podsReadyTimeout`.
        recovery_timeout: DurationField,
        /// Overrides the scenario's `checks`.
        checks: Checks,
        /// Which of its times was measured from admission on a cluster, and so holds `latency.podPlacement` and
        /// `latency.jobStatus` already.
        from_admission: FromAdmission,
        /// Breaks ties, by string order. Drawn from the seed by default.
        uid: String,
        /// When it really started.
        observed_start: DurationField,
    }
}

optional_fields! {
    /// Equal pods of a workload.
    PodSetFields {
        name: String,
        pods: u32,
        /// Allows partial admission, down to so many pods.
        min_pods: u32,
        /// What each pod asks for.
        requests: Requests,
        /// The devices that each pod claims.
        resource_claims: Vec<ClaimFields>,
        node_selector: LabelMap,
        /// Required node affinity: the terms, of which one must hold.
        node_affinity: Vec<NodeSelectorTerm>,
        tolerations: Vec<TolerationFields>,
        /// How close together these pods must lie, on a flavor with a topology.
        topology_request: Box<TopologyRequestFields>,
    }
}

impl WorkloadFields {
    /// The pod set that the fields outside `podSets` describe.
    pub fn own_pod_set(&self) -> PodSetFields {
        PodSetFields { requests: self.requests.clone(), ..self.own_pod_set_without_requests() }
    }

    pub fn own_pod_set_without_requests(&self) -> PodSetFields {
        PodSetFields {
            name: None,
            pods: self.pods,
            min_pods: self.min_pods,
            requests: None,
            resource_claims: self.resource_claims.clone(),
            node_selector: self.node_selector.clone(),
            node_affinity: self.node_affinity.clone(),
            tolerations: self.tolerations.clone(),
            topology_request: self.topology_request.clone(),
        }
    }

    /// Whether [`with_defaults`] changes nothing as long as there are no defaults.
    pub fn is_complete(&self) -> bool {
        (self.startup.is_some() || self.from_admission != Some(FromAdmission::Startup))
            && (self.pod_sets.is_none() || self.own_pod_set() == PodSetFields::default())
    }

    /// Stores a single pod set in the short form, and several under `podSets`.
    pub fn with_pod_sets(mut self, mut sets: Vec<PodSetFields>) -> WorkloadFields {
        if sets.len() != 1 {
            return WorkloadFields { pod_sets: Some(sets), ..self };
        }
        let set = sets.remove(0);
        (self.pods, self.min_pods, self.requests) = (set.pods, set.min_pods, set.requests);
        (self.node_selector, self.node_affinity) = (set.node_selector, set.node_affinity);
        self.resource_claims = set.resource_claims;
        WorkloadFields { tolerations: set.tolerations, topology_request: set.topology_request, ..self }
    }
}

/// A workload that comes from a manifest. The copies of a Deployment share their `fields`, which have no name.
#[derive(Clone)]
pub struct ManifestJob {
    pub name: String,
    pub fields: Arc<WorkloadFields>,
    pub place: Place,
}

/// Fills a workload's missing fields from `defaults`. Fields that say the same thing in two ways, such as `priority`
/// and `priorityClass`, are defaulted only if the workload gives neither.
pub fn with_defaults(own: WorkloadFields, defaults: &WorkloadFields) -> WorkloadFields {
    let (priority, class) = (own.priority, own.priority_class.clone());
    let has_sets = own.pod_sets.is_some();
    let (pods, min_pods, has_requests) = (own.pods, own.min_pods, own.requests.is_some());
    let has_startup = own.startup.is_some() || own.from_admission.is_none();
    let mut filled = own.or(defaults);
    filled.from_admission.take_if(|time| *time == FromAdmission::Startup && !has_startup);
    if priority.is_some() || class.is_some() {
        (filled.priority, filled.priority_class) = (priority, class);
    }
    if (pods.is_some() || has_requests) && !has_sets {
        filled.pod_sets = None;
    }
    if let Some(sets) = filled.pod_sets.take() {
        let shared = PodSetFields { min_pods: None, ..filled.own_pod_set() };
        filled.pod_sets = Some(sets.into_iter().map(|set| set.or(&shared)).collect());
        (filled.pods, filled.min_pods, filled.requests) = (pods, min_pods, filled.requests.filter(|_| has_requests));
    } else if min_pods.is_none() {
        filled.min_pods = filled.min_pods.map(|least| least.min(filled.pods.unwrap_or(1)));
    }
    filled
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub enum FromAdmission {
    Startup,
    Runtime,
}

/// As in a Workload's status, with the time that it takes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct ReclaimablePodsFields {
    /// Their pod set; the first by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub count: u32,
    /// They succeed after so much of the `runtime`.
    pub after: DurationField,
}

/// A change of an elastic job's size.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ResizeFields {
    /// Counted from the job's first admission.
    pub after: DurationField,
    pub pods: u32,
    /// Which pod set is resized, if there are several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod_set: Option<String>,
}

/// As in a pod's spec.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "camelCase", default)]
pub struct TolerationFields {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub key: String,
    /// `Equal` (the default) or `Exists`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub operator: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub value: String,
    /// Empty for every effect.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub effect: String,
    /// How long the pod stays on a node that `taintNode` gives this NoExecute taint.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub toleration_seconds: Option<i64>,
}

/// As in a pod's `resourceClaims`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ClaimFields {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// A ResourceClaimTemplate in the workload's namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource_claim_template_name: Option<String>,
    /// Kueue never queues a workload that has this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource_claim_name: Option<String>,
    /// The quota that a cluster charged for all the pod's claims together. It counts if a template is not given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub admitted_with: Option<Requests>,
}

/// As in a node's spec.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct TaintFields {
    pub key: String,
    #[serde(default)]
    pub value: String,
    pub effect: Word<TaintEffect>,
    #[serde(default, rename = "timeAdded")]
    _time_added: String,
}

/// As in a pod's required node affinity: every expression must hold.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "camelCase", default)]
pub struct NodeSelectorTerm {
    pub match_expressions: Vec<Expression>,
    /// Tests of the node's `metadata.name`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub match_fields: Vec<Expression>,
}

/// A test of one label.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Expression {
    pub key: String,
    pub operator: Operator,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
    Gt,
    Lt,
}

worded! {
    /// A state of a check or, from `Provisioned` on, of its ProvisioningRequest.
    AnswerState {
        Pending = "Pending",
        Ready = "Ready",
        Retry = "Retry",
        Rejected = "Rejected",
        Provisioned = "Provisioned",
        Failed = "Failed",
        BookingExpired = "BookingExpired",
    }
}

/// What an AdmissionCheck's controller answers on one reservation, or what becomes of one ProvisioningRequest.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Answer {
    /// Counted from the reservation; at once by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<Timing>,
    pub state: Word<AnswerState>,
    /// With `Retry`, how long until the workload is queued again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requeue_after: Option<Timing>,
    /// With `Provisioned`, how long until the capacity is revoked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revoke_after: Option<Timing>,
}
