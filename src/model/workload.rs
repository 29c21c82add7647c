//! What a workload asks for, and how it behaves once it is admitted.

use smallvec::SmallVec;

use super::{
    Amount, BehaviourId, CheckId, Dist, Duration, LocalQueueId, NodeConstraints, RequestState, Resize, ResourceId,
    Resources, ShapeId, Slowdown, Symbol, Time, TopologyRequest, WorkerId, worded,
};

/// A row of the trace, or a workload listed in the scenario. Kueue's object for a job is a `WorkloadId`.
#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    pub rng_key: RngKey,
    /// When the job is submitted, never before time zero. `NEVER` for a job that an `Action::Submit` submits.
    pub submit: Time,
    pub runtime: Dist,
    pub queue: LocalQueueId,
    pub shape: ShapeId,
    pub behaviour: BehaviourId,
    /// `None` means that the UID is drawn from the seed.
    pub uid: Option<Uid>,
    /// When the job started in the real cluster, or `NEVER` if unknown. An `Option` would be twice the size.
    pub observed_start: Time,
}

impl Job {
    pub fn real_start(&self) -> Option<Time> {
        Some(self.observed_start).filter(|&start| start != Time::NEVER)
    }
}

/// The key of a workload's random draws. The key is a hash of the name, so no filter or policy changes the draws.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RngKey(pub u64);

impl RngKey {
    /// Hashes the name with FNV-1a. The hash must never change, since stored results depend on it.
    pub fn of(name: &str) -> RngKey {
        RngKey(0xcbf2_9ce4_8422_2325).and(name)
    }

    /// The key of the name with `text` appended.
    pub fn and(self, text: &str) -> RngKey {
        RngKey(text.bytes().fold(self.0, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)))
    }
}

/// A Workload's UID, as a number that sorts like the UID string. UIDs from the input are spread over the whole range,
/// as drawn UIDs are.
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
    /// There is at least one pod set, and at least one pod in all.
    pub pod_sets: Vec<PodSet>,
}

/// A number of pods for each pod set.
pub type PodCounts = SmallVec<[u32; 2]>;

impl Shape {
    /// The index of the other pod set in the same topology group as `set`.
    pub fn partner(&self, set: usize) -> Option<usize> {
        let group = self.pod_sets[set].topology.as_ref()?.group?;
        (0..self.pod_sets.len())
            .find(|&other| other != set && self.pod_sets[other].topology_request().group == Some(group))
    }

    /// Why Kueue never queues such a workload, if it does not.
    #[inline]
    pub fn claim_fault(&self) -> Option<Symbol> {
        self.pod_sets.iter().find_map(|set| set.claim_fault)
    }

    /// The pod set with this name, which is unique in a shape. An unknown name gives the first pod set.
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
    /// What one pod takes of a node, the devices that it claims included.
    pub requests: Resources,
    /// What one pod takes of quota: `requests` after exclusions and transformations. Never `pods`.
    pub charged: Resources,
    /// Why Kueue cannot work out the quota of the pods' devices, and the fix. Worded to follow a colon.
    pub claim_fault: Option<Symbol>,
    pub constraints: NodeConstraints,
    pub topology: Option<Box<TopologyRequest>>,
}

impl PodSet {
    /// What one pod takes of a resource's quota.
    pub fn charge(&self, resource: ResourceId) -> Amount {
        let charged = self.charged.iter().find(|(each, _)| *each == resource);
        charged.map_or(Amount((resource == ResourceId::PODS).into()), |&(_, amount)| amount)
    }

    pub fn topology_request(&self) -> &TopologyRequest {
        static NOTHING: TopologyRequest = TopologyRequest { level: None, slices: Vec::new(), group: None };
        self.topology.as_deref().unwrap_or(&NOTHING)
    }
}

/// How a workload behaves outside the scheduler: its start-up, failures and checks. Equal behaviours are stored once.
#[derive(Clone, Debug, PartialEq)]
pub struct Behaviour {
    /// How long pods take to become ready. One entry per admission; the last repeats. Never empty.
    pub startup: Vec<Dist>,
    pub startup_per: StartupPer,
    /// The probability that the pods of one start never become ready.
    pub start_failure_rate: f64,
    /// The probability that the workload is broken, so that no start ever becomes ready.
    pub broken_rate: f64,
    /// The amount of work between checkpoints. With `None`, an interruption loses all the work.
    pub checkpoint: Option<Dist>,
    pub termination: Dist,
    /// The time from an eviction until the Job has no active pods. `None` is the `podRemoval` delay.
    pub quota_release: Option<Dist>,
    pub resubmit: Dist,
    pub max_execution_time: Dist,
    pub timeouts: JobTimeouts,
    /// Each admission check's scripted answers: the scenario's, overridden by the workload's own. A list has one answer
    /// per reservation or request, is never empty, and repeats its last answer.
    pub checks: Vec<(CheckId, Vec<CheckAnswer>)>,
    pub slowdowns: Vec<Slowdown>,
    /// The number of independent tasks, each `runtime` long; at least the number of pods. `None` means that all pods
    /// work in lockstep.
    pub completions: Option<u32>,
    /// The pods that succeed early, in the order in which they end. At least one pod is left.
    pub reclaimable_pods: Vec<ReclaimablePods>,
    /// The Job fails when more than this many of its pods have failed.
    pub backoff_limit: Option<u32>,
    /// The Job fails this long after a start.
    pub active_deadline: Dist,
    pub pod_priority: PodPriority,
    /// The workload is known to run until it is deleted, so a forecast draws no run time for it.
    pub serves: bool,
    /// The job can be resized while it runs, and has a Workload for each time that it grows.
    pub elastic: bool,
    /// How long after its first admission the job takes each size. The scenario has a scripted event for each.
    pub resizes: Vec<(Duration, Resize)>,
    /// The worker to which the job is submitted, in place of the manager.
    pub cluster: Option<WorkerId>,
}

/// The pods-ready timeouts that a job has in place of the cluster's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct JobTimeouts {
    pub start: Option<Duration>,
    pub recovery: Option<Duration>,
}

/// Pods that succeed before the others of their gang.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ReclaimablePods {
    /// The index of the pod set.
    pub set: usize,
    pub pods: u32,
    /// How much work is done before these pods succeed.
    pub after: Duration,
}

/// The pods' priority, which kube-scheduler uses. The Workload's priority in Kueue may differ.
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
            timeouts: JobTimeouts::default(),
            checks: Vec::new(),
            slowdowns: Vec::new(),
            completions: None,
            reclaimable_pods: Vec::new(),
            backoff_limit: None,
            active_deadline: Dist::NEVER,
            pod_priority: PodPriority::default(),
            serves: false,
            elastic: false,
            resizes: Vec::new(),
            cluster: None,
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
