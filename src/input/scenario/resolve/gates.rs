//! Reads Kueue's feature gates, and warns of gates that are unknown, or that matter but are not modelled.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::warnings::Warnings;
use crate::input::manifest::gates::{comes_with, default_of, is_on, names};
use crate::input::syntax::document::At;
use crate::input::syntax::suggest;
use crate::input::{Diagnostic, Place, quoted};
use crate::model::{AsStr, Gates, Release, worded};

worded! {
    Gate {
        AdmissionFairSharing = "AdmissionFairSharing",
        AdmissionFairSharingAnchorAtQuotaReservation = "AdmissionFairSharingAnchorAtQuotaReservation",
        AdmissionGatedBy = "AdmissionGatedBy",
        DisableWaitForPodsReady = "DisableWaitForPodsReady",
        ElasticJobsViaWorkloadSlices = "ElasticJobsViaWorkloadSlices",
        FairSharingPreemptWithinNominal = "FairSharingPreemptWithinNominal",
        FairSharingPrioritizeNonBorrowing = "FairSharingPrioritizeNonBorrowing",
        FlavorFungibilityPreserveScanProgress = "FlavorFungibilityPreserveScanProgress",
        KueueDraIntegration = "KueueDRAIntegration",
        KueueDraIntegrationConsumableCapacity = "KueueDRAIntegrationConsumableCapacity",
        KueueDraIntegrationExtendedResource = "KueueDRAIntegrationExtendedResource",
        KueueDraIntegrationPartitionableDevices = "KueueDRAIntegrationPartitionableDevices",
        KueueDraRejectWorkloadsWhenDraDisabled = "KueueDRARejectWorkloadsWhenDRADisabled",
        MultiKueueIncrementalDispatcherConfig = "MultiKueueIncrementalDispatcherConfig",
        MultiKueueIncrementalDispatcherRespectConfigOrder = "MultiKueueIncrementalDispatcherRespectConfigOrder",
        MultiKueueManagerQuotaAutomation = "MultiKueueManagerQuotaAutomation",
        MultiKueueOrchestratedPreemption = "MultiKueueOrchestratedPreemption",
        MultiKueueReuseClientConnectionConfigForWorkers = "MultiKueueReuseClientConnectionConfigForWorkers",
        PartialAdmission = "PartialAdmission",
        PrioritizePreemptorWorkloads = "PrioritizePreemptorWorkloads",
        QuotaCheckStrategy = "QuotaCheckStrategy",
        ReclaimablePods = "ReclaimablePods",
        RecomputeAssignmentUponPreemptionTargetsOverlap = "RecomputeAssignmentUponPreemptionTargetsOverlap",
        SchedulerLongRequeueInterval = "SchedulerLongRequeueInterval",
        SchedulerTimestampPreemptionBuffer = "SchedulerTimestampPreemptionBuffer",
        SchedulingEquivalenceHashingIgnorePodSetName = "SchedulingEquivalenceHashingIgnorePodSetName",
        TasFailedNodeReplacement = "TASFailedNodeReplacement",
        TasFailedNodeReplacementFailFast = "TASFailedNodeReplacementFailFast",
        SchedulingEquivalenceHashing = "SchedulingEquivalenceHashing",
        TasLeaderPodSetFeasibility = "TASLeaderPodSetFeasibility",
        TasNodeFeasibilityForAllLevels = "TASNodeFeasibilityForAllLevels",
        TasPartialSlices = "TASPartialSlices",
        TasProfileMixed = "TASProfileMixed",
        TasReplaceNodeOnNodeTaints = "TASReplaceNodeOnNodeTaints",
        TasReplaceNodeOnPodTermination = "TASReplaceNodeOnPodTermination",
        TasRecomputeAssignmentWithinSchedulingCycle = "TASRecomputeAssignmentWithinSchedulingCycle",
        TopologyAwareScheduling = "TopologyAwareScheduling",
        WaitForPodsReadyUnscheduledTimeout = "WaitForPodsReadyUnscheduledTimeout",
        WorkloadLevelWaitForPodsReady = "WorkloadLevelWaitForPodsReady",
        WorkloadPriorityClassDefaulting = "WorkloadPriorityClassDefaulting",
    }
}

/// Gates that matter but are not modelled, each with what a real cluster does when the gate is not as in 0.19.2.
const NOT_MODELLED: &[(&str, &str)] = &[
    ("ConfigurablePreemptions", "a PreemptionConfig may choose other victims"),
    ("DynamicQuotaOrchestration", "quotas follow the capacity that providers report"),
    ("ElasticJobsViaWorkloadSlicesFlavorChangeFromZero", "a pod set that grows from zero may take another flavor"),
    ("ElasticJobsViaWorkloadSlicesForProvisioningRequests", "an elastic job asks for nodes as it grows"),
    ("ElasticJobsViaWorkloadSlicesWithPartialReplicaScaleUp", "an elastic job may grow by part of what it asks for"),
    ("FairSharingReevaluatePreemptionCandidates", "fair preemption looks again at candidates that it passed over"),
    ("FairSharingRefill", "a queue may admit several workloads in one cycle"),
    ("KueueDRADeviceFeasibility", "admission also asks whether nodes have the devices"),
    ("KueueDRAIntegrationDeviceTaints", "tainted devices are not counted"),
    ("KueueDRAIntegrationPrioritizedList", "a claim may list several kinds of device"),
    ("TASReplaceMultipleFailedNodes", "a gang that loses several nodes gets new ones, and is not evicted"),
    ("TASTopologySpreading", "workloads may be spread over domains"),
    ("WaitForPodsReadyMaxNotReady", "a pod group may count as ready while some of its pods are not"),
    ("CleanupProvisioningRequestsOnEviction", "a request outlives an eviction, and may be used again"),
    ("ConcurrentAdmission", "a workload may try several flavors at once, and move to a better one"),
    ("FailureRecoveryPolicy", "pods stuck on a lost node are removed sooner"),
    ("FastQuotaReleaseInPodIntegration", "plain Pods release their quota sooner"),
    ("FlavorFungibility", "`flavorFungibility` has no effect, so another flavor may be chosen"),
    ("HierarchicalCohorts", "Cohort objects have no effect"),
    ("LendingLimit", "`lendingLimit` has no effect"),
    ("MultiKueue", "no job is sent to a worker"),
    ("MultiplePreemptions", "a cohort preempts for one workload a cycle"),
    ("PriorityBoost", "a controller may change priorities, and so the order and the victims"),
    ("PrioritySortingWithinCohort", "heads in a cohort are ordered without their priority"),
    ("SchedulerLibraryIntegration", "admission also asks whether the pods fit the nodes"),
    ("TASBalancedPlacement", "a gang with a preferred level is spread evenly, so it takes other nodes"),
    ("TASHandleOverlappingFlavors", "flavors that share nodes do not see each other's pods"),
    ("TASMultiLayerTopology", "a Job with layers of slices is refused"),
    ("TASRespectNodeAffinityPreferred", "preferred node affinity comes before the tightest fit"),
];

/// The modelled gates of one release.
#[derive(Debug)]
pub struct FeatureGates {
    /// The values that the Configuration gives.
    chosen: FxHashMap<Gate, bool>,
    release: Release,
}

impl FeatureGates {
    pub fn is_on(&self, gate: Gate) -> bool {
        is_on(gate.word(), self.chosen.get(&gate).copied(), self.release)
    }

    /// For a gate that was off, or did not exist, before the release `0.minor`.
    pub fn is_on_since(&self, gate: Gate, minor: i64) -> bool {
        self.is_on(gate) && (self.chosen.contains_key(&gate) || i64::from(self.release.minor) >= minor)
    }

    pub fn of_scheduler(&self, release: Release) -> Gates {
        Gates {
            admission_gated_by: self.chosen.get(&Gate::AdmissionGatedBy).copied().unwrap_or(release.minor >= 19),
            prioritize_preemptor_workloads: self.is_on(Gate::PrioritizePreemptorWorkloads),
            fair_sharing_preempt_within_nominal: self.is_on(Gate::FairSharingPreemptWithinNominal),
            fair_sharing_prioritize_non_borrowing: self.is_on(Gate::FairSharingPrioritizeNonBorrowing),
            flavor_fungibility_preserve_scan_progress: self.is_on(Gate::FlavorFungibilityPreserveScanProgress),
            scheduler_timestamp_preemption_buffer: self.is_on(Gate::SchedulerTimestampPreemptionBuffer),
            reclaimable_pods: self.is_on(Gate::ReclaimablePods),
            scheduling_equivalence_hashing: self.is_on(Gate::SchedulingEquivalenceHashing),
            tas_profile_mixed: self.is_on(Gate::TasProfileMixed),
            tas_replace_node_on_node_taints: self.is_on(Gate::TasReplaceNodeOnNodeTaints),
            tas_replace_node_on_pod_termination: self.is_on(Gate::TasReplaceNodeOnPodTermination),
            tas_failed_node_replacement: self.is_on(Gate::TasFailedNodeReplacement),
            tas_failed_node_replacement_fail_fast: self.is_on(Gate::TasFailedNodeReplacementFailFast),
            tas_recompute_assignment_within_scheduling_cycle: self
                .is_on(Gate::TasRecomputeAssignmentWithinSchedulingCycle),
            tas_node_feasibility_for_all_levels: self.is_on(Gate::TasNodeFeasibilityForAllLevels),
            tas_partial_slices: self.is_on(Gate::TasPartialSlices),
            tas_leader_pod_set_feasibility: self.is_on(Gate::TasLeaderPodSetFeasibility),
            admission_fair_sharing_anchor_at_quota_reservation: self
                .is_on(Gate::AdmissionFairSharingAnchorAtQuotaReservation),
            recompute_assignment_upon_preemption_targets_overlap: self
                .is_on(Gate::RecomputeAssignmentUponPreemptionTargetsOverlap),
            scheduling_equivalence_hashing_ignore_pod_set_name: self
                .is_on(Gate::SchedulingEquivalenceHashingIgnorePodSetName),
            multikueue_orchestrated_preemption: self.is_on(Gate::MultiKueueOrchestratedPreemption),
        }
    }
}

pub fn read_gates(
    warnings: &mut Warnings,
    gates: &BTreeMap<String, At<bool>>,
    release: Release,
) -> Result<FeatureGates, Diagnostic> {
    let mut feature_gates = FeatureGates { chosen: FxHashMap::default(), release };
    for (name, on) in gates {
        if !names().any(|known| known == name) {
            note_unknown_gate(warnings, name, &on.place, release)?;
        } else if default_of(name, release).is_none() {
            // A gate that the release has removed is among the refusals.
            if let Some(first) = comes_with(name, release) {
                let message = format!("the gate {name} came with Kueue {first}, so under {release} it is ignored");
                warnings.add(on.place.warning(message).help(format!("set `release` to \"{first}\"")));
            }
            continue;
        }
        if let Some(gate) = Gate::from_word(name) {
            feature_gates.chosen.insert(gate, on.value);
        } else if let Some(&(_, effect)) = NOT_MODELLED.iter().find(|(each, _)| each == name)
            // A gate that Kueue dropped before 0.19.2, such as `LendingLimit`, counts as on.
            && on.value != default_of(name, Release::RECORDED).unwrap_or(default_of(name, release).is_none())
        {
            let message = format!("the gate {name}={} is not modelled; on the real cluster {effect}", on.value);
            warnings.add(on.place.not_modelled(message));
        }
    }
    Ok(feature_gates)
}

/// Warns of an unknown gate, which may belong to another release. Fails instead if the name looks like a
/// misspelling of a gate that matters to the simulation.
fn note_unknown_gate(warnings: &mut Warnings, name: &str, place: &Place, release: Release) -> Result<(), Diagnostic> {
    let relevant = Gate::ALL.iter().map(|gate| gate.word()).chain(NOT_MODELLED.iter().map(|&(name, _)| name));
    if suggest::nearest(name, relevant.clone()).is_some_and(|near| near != name) {
        return Err(suggest::unknown("feature gate", name, relevant).at(place));
    }
    let message = format!(
        "the gate {} is not known here, so it is ignored; Kueue {} would not start with it",
        quoted(name),
        release.of_scheduler()
    );
    let fix = suggest::nearest(name, names()).map(|near| format!("did you mean `{near}`?"));
    warnings.add(place.warning(message).help(fix.unwrap_or_default()));
    Ok(())
}
