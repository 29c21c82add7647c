//! What a workload asks for, and how it behaves once it is admitted.

use super::{
    BehaviourId, CheckId, Dist, Duration, LocalQueueId, NodeConstraints, RequestState, Resources, ShapeId, Slowdown,
    Symbol, Time, TopologyRequest, worded,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    pub rng_key: RngKey,
    /// Never before time zero. `NEVER` for one that an `Action::Submit` brings.
    pub submit: Time,
    pub runtime: Dist,
    pub queue: LocalQueueId,
    pub shape: ShapeId,
    pub behaviour: BehaviourId,
    /// `None` draws it from the seed.
    pub uid: Option<Uid>,
    /// When it really started. `NEVER` if that is not known, which is half the size of an `Option`.
    pub observed_start: Time,
}

impl Job {
    pub fn real_start(&self) -> Option<Time> {
        Some(self.observed_start).filter(|&start| start != Time::NEVER)
    }
}

/// Keys a workload's random draws. It comes from the name, so no filter or policy changes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RngKey(pub u64);

impl RngKey {
    /// FNV-1a: fixed for good, since stored results depend on it.
    pub fn of(name: &str) -> RngKey {
        RngKey(0xcbf2_9ce4_8422_2325).and(name)
    }

    /// As if the name went on with this text.
    pub fn and(self, text: &str) -> RngKey {
        RngKey(text.bytes().fold(self.0, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)))
    }
}

/// Orders as the UID strings do. Given UIDs are spread over the whole range, as drawn ones are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Uid(pub u64);

worded! {
    /// How workloads with equal timestamps are ordered.
    #[derive(Default)]
    TieBreak { #[default] Uid = "uid", Arrival = "arrival" }
}

/// All that the scheduler sees of a workload. Equal shapes are stored once.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub priority: i32,
    /// At least one, and at least one pod in all.
    pub pod_sets: Vec<PodSet>,
}

impl Shape {
    /// The other pod set of this one's group.
    pub fn partner(&self, set: usize) -> Option<usize> {
        let group = self.pod_sets[set].topology.as_ref()?.group?;
        (0..self.pod_sets.len())
            .find(|&other| other != set && self.pod_sets[other].topology_request().group == Some(group))
    }

    /// Pod sets have distinct names.
    pub fn pod_set(&self, name: Symbol) -> &PodSet {
        self.pod_sets.iter().find(|set| set.name == name).unwrap_or(&self.pod_sets[0])
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PodSet {
    pub name: Symbol,
    pub pods: u32,
    /// Equal to `pods` unless partial admission is allowed.
    pub min_pods: u32,
    /// What one pod takes of a node.
    pub requests: Resources,
    /// What one pod takes of quota: `requests` after exclusions and transformations. Never `pods`.
    pub charged: Resources,
    pub options: NodeConstraints,
    pub topology: Option<Box<TopologyRequest>>,
}

impl PodSet {
    pub fn topology_request(&self) -> &TopologyRequest {
        static NOTHING: TopologyRequest = TopologyRequest { level: None, slices: Vec::new(), group: None };
        self.topology.as_deref().unwrap_or(&NOTHING)
    }
}

/// Everything else about a workload. Equal behaviours are stored once.
#[derive(Clone, Debug, PartialEq)]
pub struct Behaviour {
    /// One entry per admission; the last repeats. Never empty.
    pub startup: Vec<Dist>,
    pub startup_per: StartupPer,
    pub start_failure_rate: f64,
    pub broken_rate: f64,
    pub checkpoint: Option<Dist>,
    pub termination: Dist,
    /// `None` is the `podRemoval` delay.
    pub quota_release: Option<Dist>,
    pub resubmit: Dist,
    pub max_execution_time: Dist,
    /// The scenario's answers with the workload's own on top: one per reservation or request, the last
    /// repeating, never empty.
    pub checks: Vec<(CheckId, Vec<CheckAnswer>)>,
    pub slowdowns: Vec<Slowdown>,
    /// So many independent tasks of `runtime` each, and no fewer than its pods. `None` is work in lockstep.
    pub completions: Option<u32>,
    /// In the order in which they end. At least one pod is left.
    pub reclaimable_pods: Vec<ReclaimablePods>,
    /// The Job fails at one more failed pod than this.
    pub backoff_limit: Option<u32>,
    /// The Job fails this long after a start.
    pub active_deadline: Dist,
    pub pod_priority: PodPriority,
    /// It is known to run until it is deleted, so a forecast draws no run time for it.
    pub serves: bool,
}

/// Pods that succeed before the others of their gang.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ReclaimablePods {
    /// Its place among the pod sets.
    pub set: usize,
    pub pods: u32,
    /// Of work.
    pub after: Duration,
}

/// What kube-scheduler goes by. Kueue's priority may differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PodPriority {
    pub value: i32,
    /// False under `preemptionPolicy: Never`.
    pub preempts: bool,
}

impl Default for PodPriority {
    fn default() -> Self {
        PodPriority { value: 0, preempts: true }
    }
}

impl Behaviour {
    pub fn answers(&self, check: CheckId) -> Option<&[CheckAnswer]> {
        self.checks.iter().find(|(each, _)| *each == check).map(|(_, answers)| &answers[..])
    }
}

impl Default for Behaviour {
    fn default() -> Self {
        Behaviour {
            startup: vec![Dist::ZERO],
            startup_per: StartupPer::default(),
            start_failure_rate: 0.0,
            broken_rate: 0.0,
            checkpoint: None,
            termination: Dist::ZERO,
            quota_release: None,
            resubmit: Dist::NEVER,
            max_execution_time: Dist::NEVER,
            checks: Vec::new(),
            slowdowns: Vec::new(),
            completions: None,
            reclaimable_pods: Vec::new(),
            backoff_limit: None,
            active_deadline: Dist::NEVER,
            pod_priority: PodPriority::default(),
            serves: false,
        }
    }
}

worded! {
    #[derive(Default)]
    StartupPer { #[default] Pod = "pod", Workload = "workload" }
}

worded! {
    CheckState { Pending = "Pending", Ready = "Ready", Retry = "Retry", Rejected = "Rejected" }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CheckAnswer {
    pub after: Dist,
    pub reply: Reply,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reply {
    /// Sets the check itself.
    Check { state: CheckState, requeue_after: Option<Dist> },
    /// Answers the check's ProvisioningRequest. `revoke_after` leads from `Provisioned` to `CapacityRevoked`.
    Request { state: RequestState, revoke_after: Dist },
}
