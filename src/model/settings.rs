//! Kueue's Configuration, with the release's defaults filled in.

use super::{Amount, Duration, MultiKueueSettings, Quirks, Release, ResourceId, worded};

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub release: Release,
    pub quirks: Quirks,
    /// `None` when `waitForPodsReady` is off.
    pub pods_ready: Option<PodsReady>,
    /// The preemption strategies, one or two; `None` when fair sharing is off.
    pub fair_sharing: Option<Vec<FairStrategy>>,
    pub admission_fair_sharing: Option<AdmissionFairSharing>,
    /// `resources.quotaCheckStrategy: IgnoreUndeclared`.
    pub ignore_undeclared: bool,
    pub gates: Gates,
    /// `None` when Kueue's requests have no limit.
    pub client: Option<ClientLimit>,
    pub multikueue: MultiKueueSettings,
}

impl Settings {
    /// Whether Kueue keeps the PodsScheduled condition, which only `unscheduledTimeout` needs.
    #[inline]
    pub fn tracks_scheduling(&self) -> bool {
        self.pods_ready.as_ref().is_some_and(|rules| rules.unscheduled_timeout != Duration::NEVER)
    }
}

/// `clientConnection`, and the controllers' `groupKindConcurrency`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ClientLimit {
    pub qps: f64,
    pub burst: u32,
    pub job_workers: u32,
    pub workload_workers: u32,
    /// A runner creates and finishes the Workloads, as in Kueue's benchmarks, and each kind of object has its own rate
    /// limiter.
    pub has_runner: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PodsReady {
    pub timeout: Duration,
    /// `NEVER` when there is no recovery timeout.
    pub recovery_timeout: Duration,
    /// At most `timeout`, or `NEVER` when it is off.
    pub unscheduled_timeout: Duration,
    /// The longest timeout that a job may have of its own. `None` when jobs have none.
    pub max_timeout_on_workload: Option<Duration>,
    pub block_admission: bool,
    pub timestamp: RequeuingTimestamp,
    pub backoff_limit: Option<u32>,
    pub backoff: Backoff,
}

worded! {
    #[derive(Default)]
    RequeuingTimestamp { #[default] Eviction = "Eviction", Creation = "Creation" }
}

/// The wait after the nth timeout or failed request is `base × factor^(n−1)`, at most `max`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Backoff {
    pub base: Duration,
    pub factor: f64,
    /// `NEVER` for no cap.
    pub max: Duration,
}

impl Backoff {
    pub fn after(self, count: u32) -> Duration {
        self.base.scaled(libm::pow(self.factor, f64::from(count - 1))).min(self.max)
    }
}

worded! {
    FairStrategy {
        LessThanOrEqualToFinalShare = "LessThanOrEqualToFinalShare",
        LessThanInitialShare = "LessThanInitialShare",
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct AdmissionFairSharing {
    pub half_life: Duration,
    /// Above zero.
    pub sampling_interval: Duration,
    /// A resource that is not listed weighs 1.
    pub weights: Vec<(ResourceId, f64)>,
}

impl AdmissionFairSharing {
    /// The weight of what was used over `span`, against the history before it.
    pub fn alpha(&self, span: Duration) -> f64 {
        if self.half_life == Duration::ZERO {
            0.0
        } else {
            1.0 - libm::exp2(-span.seconds() / self.half_life.seconds())
        }
    }

    pub fn weigh(&self, resource: ResourceId, amount: Amount) -> f64 {
        amount.units(resource)
            * self.weights.iter().find(|(each, _)| *each == resource).map_or(1.0, |&(_, weight)| weight)
    }
}

/// The feature gates that a run reads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gates {
    pub admission_gated_by: bool,
    pub prioritize_preemptor_workloads: bool,
    pub fair_sharing_preempt_within_nominal: bool,
    pub fair_sharing_prioritize_non_borrowing: bool,
    pub flavor_fungibility_preserve_scan_progress: bool,
    pub scheduler_timestamp_preemption_buffer: bool,
    pub reclaimable_pods: bool,
    pub scheduling_equivalence_hashing: bool,
    pub tas_profile_mixed: bool,
    pub tas_replace_node_on_node_taints: bool,
    pub tas_replace_node_on_pod_termination: bool,
    pub tas_failed_node_replacement: bool,
    pub tas_failed_node_replacement_fail_fast: bool,
    pub tas_recompute_assignment_within_scheduling_cycle: bool,
    pub tas_node_feasibility_for_all_levels: bool,
    pub tas_partial_slices: bool,
    pub tas_leader_pod_set_feasibility: bool,
    pub admission_fair_sharing_anchor_at_quota_reservation: bool,
    pub recompute_assignment_upon_preemption_targets_overlap: bool,
    pub scheduling_equivalence_hashing_ignore_pod_set_name: bool,
    pub multikueue_orchestrated_preemption: bool,
}

impl Default for Gates {
    fn default() -> Self {
        Gates {
            admission_gated_by: true,
            prioritize_preemptor_workloads: false,
            fair_sharing_preempt_within_nominal: true,
            fair_sharing_prioritize_non_borrowing: true,
            flavor_fungibility_preserve_scan_progress: true,
            scheduler_timestamp_preemption_buffer: false,
            reclaimable_pods: true,
            scheduling_equivalence_hashing: true,
            tas_profile_mixed: true,
            tas_replace_node_on_node_taints: true,
            tas_replace_node_on_pod_termination: true,
            tas_failed_node_replacement: true,
            tas_failed_node_replacement_fail_fast: true,
            tas_recompute_assignment_within_scheduling_cycle: true,
            tas_node_feasibility_for_all_levels: false,
            tas_partial_slices: false,
            tas_leader_pod_set_feasibility: false,
            admission_fair_sharing_anchor_at_quota_reservation: false,
            recompute_assignment_upon_preemption_targets_overlap: false,
            scheduling_equivalence_hashing_ignore_pod_set_name: false,
            multikueue_orchestrated_preemption: false,
        }
    }
}
