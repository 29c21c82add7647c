//! Lists the feature gates of the modelled Kueue release, and checks them as Kueue does at start-up (`pkg/features`,
//! `pkg/config/validation.go`).

use super::rules::Refusals;
use crate::input::syntax::document::Node;
use crate::model::Release;

const ON: &str = "\
    AdmissionFairSharing AdmissionGatedBy AssignQueueLabelsForPods CleanupProvisioningRequestsOnEviction \
    DeferRayServiceFinalizationForRedisCleanup ElasticJobsViaWorkloadSlices FairSharingPreemptWithinNominal \
    FairSharingPrioritizeNonBorrowing FinishOrphanedWorkloads FlavorFungibility \
    FlavorFungibilityPreserveScanProgress HierarchicalCohorts KueueDRAIntegration \
    KueueDRAIntegrationExtendedResource KueueDRAIntegrationPartitionableDevices \
    KueueDRARejectWorkloadsWhenDRADisabled LWSImmutableGroupSize LocalQueueMetrics \
    ManagedJobsNamespaceSelectorAlwaysRespected MetricForWorkloadCreationLatency MetricsForCohorts MultiKueue \
    MultiKueueAdaptersForCustomJobs MultiKueueIncrementalDispatcherConfig \
    MultiKueueIncrementalDispatcherRespectConfigOrder MultiKueueRedoAdmissionOnEvictionInWorker \
    MultiKueueRemoteSpecSync MultiKueueWaitForWorkloadAdmitted ObjectRetentionPolicies PartialAdmission \
    PodIntegrationValidateGroupOwner PrioritySortingWithinCohort PropagateBatchJobLabelsToWorkload \
    QuotaCheckStrategy ReclaimablePods RemoveFinalizersWithStrictPatch SchedulingEquivalenceHashing \
    SkipAncestorCheckForDeletedWorkloads SkipFinalizersForPodsSuspendedByParent SkipReassignmentForPodOwnedWorkloads \
    TASAssignmentsEncodingByHostnamePrefix TASCacheNodeMatchResults TASCachingRemainingResources \
    TASFailedNodeReplacement TASFailedNodeReplacementFailFast TASHandleOverlappingFlavors TASMultiLayerTopology \
    TASProfileMixed TASRecomputeAssignmentWithinSchedulingCycle TASReplaceNodeOnNodeTaints \
    TASReplaceNodeOnPodTermination TASValidateWorkloadSliceSize TLSOptions TopologyAwareScheduling \
    ValidateRayAndSparkJobUpdates VectorizedResourceRequests VisibilityOnDemand WorkloadIdentifierAnnotations \
    WorkloadValidateResourcesAreNonNegative WorkloadValidationForPodSetMetadata";
const OFF: &str = "\
    ConcurrentAdmission CustomMetricLabels DisableWaitForPodsReady ElasticJobsViaWorkloadSlicesWithTAS \
    FailureRecoveryPolicy FastQuotaReleaseInPodIntegration KueueDRAIntegrationConsumableCapacity \
    MultiKueueAllowInsecureKubeconfigs MultiKueueClusterProfile MultiKueueKubeConfigPathValidation \
    MultiKueueManagerQuotaAutomation MultiKueueOrchestratedPreemption PrioritizePreemptorWorkloads PriorityBoost \
    RecomputeAssignmentUponPreemptionTargetsOverlap RejectUpdatesToCQWithInvalidOnFlavors \
    SchedulerLibraryIntegration SchedulerLongRequeueInterval SchedulerTimestampPreemptionBuffer ShortWorkloadNames \
    SparkApplicationIntegration TASBalancedPlacement TASCacheTopologyTree TASReplaceNodeDueToNotReadyOverFixedTime \
    TASRespectNodeAffinityPreferred UnadmittedWorkloadsExplicitStatus UnadmittedWorkloadsObservability \
    WorkloadPriorityClassDefaulting WorkloadRequestUseMergePatch";
/// The gates that are locked to their defaults.
const LOCKED: &str = "\
    HierarchicalCohorts ManagedJobsNamespaceSelectorAlwaysRespected MultiKueueAllowInsecureKubeconfigs \
    MultiKueueRedoAdmissionOnEvictionInWorker MultiKueueWaitForWorkloadAdmitted ObjectRetentionPolicies \
    PropagateBatchJobLabelsToWorkload SkipFinalizersForPodsSuspendedByParent";

/// Each entry is a gate, and the gates that depend on it.
const NEEDED: [(&str, &str); 5] = [
    (
        "TopologyAwareScheduling",
        "TASProfileMixed TASHandleOverlappingFlavors TASFailedNodeReplacement TASFailedNodeReplacementFailFast \
         TASReplaceNodeOnPodTermination TASReplaceNodeDueToNotReadyOverFixedTime TASBalancedPlacement \
         TASReplaceNodeOnNodeTaints TASMultiLayerTopology TASRespectNodeAffinityPreferred \
         TASRecomputeAssignmentWithinSchedulingCycle ElasticJobsViaWorkloadSlicesWithTAS",
    ),
    (
        "TASFailedNodeReplacement",
        "TASFailedNodeReplacementFailFast TASReplaceNodeOnPodTermination TASReplaceNodeDueToNotReadyOverFixedTime",
    ),
    ("UnadmittedWorkloadsObservability", "UnadmittedWorkloadsExplicitStatus"),
    ("ElasticJobsViaWorkloadSlices", "ElasticJobsViaWorkloadSlicesWithTAS"),
    (
        "KueueDRAIntegration",
        "KueueDRAIntegrationExtendedResource KueueDRAIntegrationPartitionableDevices \
         KueueDRAIntegrationConsumableCapacity",
    ),
];

pub fn names() -> impl Iterator<Item = &'static str> + Clone {
    ON.split(' ').chain(OFF.split(' '))
}

/// A gate that Kueue has dropped, such as `LendingLimit`, counts as on.
pub fn is_on_by_default(gate: &str) -> bool {
    OFF.split(' ').all(|each| each != gate)
}

/// `gates` is a Configuration's `featureGates`.
pub fn check(gates: &Node, found: &mut Refusals) {
    let is_on =
        |gate: &str| gates.get(gate).and_then(|value| value.read().ok()).unwrap_or_else(|| is_on_by_default(gate));
    let place = |gate| gates.get(gate).unwrap_or(gates);
    for gate in LOCKED.split(' ').filter(|gate| is_on(gate) != is_on_by_default(gate)) {
        found.add(place(gate), format!("in Kueue {} the gate {gate} is locked", Release::RECORDED), "take it out");
    }
    for (gate, others) in NEEDED.into_iter().filter(|(gate, _)| !is_on(gate)) {
        let others: Vec<_> = others.split(' ').filter(|other| is_on(other)).collect();
        if !others.is_empty() {
            let why =
                format!("Kueue {} does not start with {gate} off while gates that need it are on", Release::RECORDED);
            found.add(place(gate), why, format!("turn it on, or turn off {}", others.join(", ")));
        }
    }
}
