//! Kueue's objects: flavors, queues and cohorts.

use super::{
    Amount, CheckController, CheckId, ClusterQueueId, CohortId, FlavorId, Labels, LocalQueueId, MultiKueueConfig,
    NamespaceId, NodeConstraints, RequestConfig, ResourceId, Symbol, Taint, Toleration, TopologyId, worded,
};

/// A Kueue object, with every default filled in. A later object with the same id replaces the earlier.
#[derive(Clone, Debug, PartialEq)]
pub enum Object {
    Flavor(FlavorId, Flavor),
    /// A ProvisioningRequestConfig and its name.
    RequestConfig(Symbol, RequestConfig),
    MultiKueueConfig(Symbol, MultiKueueConfig),
    AdmissionCheck(CheckId, CheckController),
    /// A cohort that is only named by its members needs no object. No cohort is its own ancestor.
    Cohort(CohortId, CohortSpec),
    ClusterQueue(ClusterQueueId, ClusterQueueSpec),
    LocalQueue(LocalQueueId, LocalQueueSpec),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Flavor {
    pub labels: Labels,
    pub taints: Vec<Taint>,
    pub tolerations: Vec<Toleration>,
    /// Once a flavor has a topology, its `topology`, `labels` and `tolerations` never change.
    pub topology: Option<TopologyId>,
}

impl Flavor {
    /// Whether Kueue may assign this flavor to pods with these node constraints.
    #[inline]
    pub fn suits(&self, constraints: &NodeConstraints) -> bool {
        !self.taints.iter().any(|taint| taint.repels(constraints.tolerations.iter().chain(&self.tolerations)))
            && (self.labels.is_empty() || constraints.accept_flavor(&self.labels))
    }
}

/// A resource in a flavor. Quota is counted per such pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FlavorResource {
    pub flavor: FlavorId,
    pub resource: ResourceId,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quota {
    pub nominal: Amount,
    pub borrowing_limit: Option<Amount>,
    pub lending_limit: Option<Amount>,
}

/// Resources that must come from one flavor.
#[derive(Clone, Debug, PartialEq)]
pub struct ResourceGroup {
    pub resources: Vec<ResourceId>,
    /// The flavors in the order in which they are tried, each with one quota per entry of `resources`.
    pub flavors: Vec<(FlavorId, Vec<Quota>)>,
}

/// A node of the quota tree: the whole spec of a Cohort, or the quota part of a ClusterQueue's spec.
#[derive(Clone, Debug, PartialEq)]
pub struct CohortSpec {
    pub parent: Option<CohortId>,
    pub groups: Vec<ResourceGroup>,
    pub fair_weight: f64,
}

impl CohortSpec {
    pub fn quotas(&self) -> impl Iterator<Item = (FlavorResource, Quota)> {
        self.groups.iter().flat_map(|group| {
            group.flavors.iter().flat_map(|&(flavor, ref quotas)| {
                group
                    .resources
                    .iter()
                    .zip(quotas)
                    .map(move |(&resource, &quota)| (FlavorResource { flavor, resource }, quota))
            })
        })
    }

    pub(crate) fn quota_of(&self, key: FlavorResource) -> Option<Quota> {
        self.quotas().find(|(each, _)| *each == key).map(|(_, quota)| quota)
    }
}

/// A ClusterQueue's spec. The queue is inactive while it is stopped, or names a flavor or a check that has no object.
#[derive(Clone, Debug, PartialEq)]
pub struct ClusterQueueSpec {
    pub quota: CohortSpec,
    pub strategy: QueueingStrategy,
    /// The namespaces that the queue's `namespaceSelector` matches, sorted.
    pub namespaces: Vec<NamespaceId>,
    pub fungibility: Fungibility,
    pub preemption: Preemption,
    /// Each check with the flavors that need it; none listed means all.
    pub checks: Vec<(CheckId, Vec<FlavorId>)>,
    pub stop: StopPolicy,
    /// `admissionMode: UsageBasedAdmissionFairSharing`.
    pub usage_based: bool,
}

impl ClusterQueueSpec {
    pub fn is_strict(&self) -> bool {
        self.strategy == QueueingStrategy::StrictFifo
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LocalQueueSpec {
    pub namespace: NamespaceId,
    pub cluster_queue: ClusterQueueId,
    pub stop: StopPolicy,
    pub fair_weight: f64,
}

worded! {
    #[derive(Default)]
    QueueingStrategy { #[default] BestEffortFifo = "BestEffortFIFO", StrictFifo = "StrictFIFO" }
}

worded! {
    #[derive(Default)]
    StopPolicy { #[default] None = "None", Hold = "Hold", HoldAndDrain = "HoldAndDrain" }
}

worded! {
    WhenCan { MayStopSearch = "MayStopSearch", TryNextFlavor = "TryNextFlavor" }
}

worded! {
    #[derive(Default)]
    FlavorPreference {
        #[default] BorrowingOverPreemption = "BorrowingOverPreemption",
        PreemptionOverBorrowing = "PreemptionOverBorrowing",
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fungibility {
    pub when_can_borrow: WhenCan,
    pub when_can_preempt: WhenCan,
    pub preference: FlavorPreference,
}

impl Fungibility {
    /// Whether a flavor that needs preemption never ends a scan, and loses to every flavor that fits.
    pub fn prefers_any_fit(&self) -> bool {
        self.when_can_preempt == WhenCan::TryNextFlavor && self.preference != FlavorPreference::PreemptionOverBorrowing
    }
}

impl Default for Fungibility {
    fn default() -> Self {
        Fungibility {
            when_can_borrow: WhenCan::MayStopSearch,
            when_can_preempt: WhenCan::TryNextFlavor,
            preference: FlavorPreference::default(),
        }
    }
}

worded! {
    #[derive(Default)]
    PreemptionPolicy {
        #[default] Never = "Never",
        LowerPriority = "LowerPriority",
        LowerOrNewerEqualPriority = "LowerOrNewerEqualPriority",
        Any = "Any",
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Preemption {
    pub within_cluster_queue: PreemptionPolicy,
    pub reclaim_within_cohort: PreemptionPolicy,
    /// `borrowWithinCohort`: the highest priority of a victim (`i32::MAX` with no threshold),
    /// or `None` for the policy `Never`.
    pub borrow_up_to_priority: Option<i32>,
}
