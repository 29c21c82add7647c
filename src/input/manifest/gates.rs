//! Lists the feature gates of each Kueue release from 0.19.2 on, and checks them as Kueue does at start-up
//! (`pkg/features`, `pkg/config/validation.go`). An older release is taken to have the gates of 0.19.2.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::release;
use super::rules::Refusals;
use crate::input::syntax::document::Node;
use crate::model::Release;

/// The gates that are on in 0.19.2.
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

/// What a release changed in the gates of the release before it.
struct Changes {
    release: Release,
    /// The gates that are new and on, or that were off before.
    on: &'static str,
    /// The gates that are new and off, or that were on before.
    off: &'static str,
    locked: &'static str,
    removed: &'static str,
}

const CHANGES: [Changes; 2] = [
    Changes { release: Release::V0_19_3, on: "", off: "ReservedResourceNameValidation", locked: "", removed: "" },
    Changes {
        release: Release::V0_20,
        on: "\
            AdmissionFairSharingAnchorAtQuotaReservation DeploymentJobUIDLabel EnforceProvisioningPodTemplateContents \
            FinalizeTerminatingPodGroups HighMaxParallelismWithinReconcile MultiKueueKubeConfigPathValidation \
            MultiKueueOrchestratedPreemption MultiKueueReuseClientConnectionConfigForWorkers \
            PodGroupSchedulingShapeOrdering PodIntegrationCountSucceededPodsAsReady RayServiceValidateUpgradeStrategy \
            RecomputeAssignmentUponPreemptionTargetsOverlap RejectUpdatesToCQWithInvalidOnFlavors \
            ReservedResourceNameValidation SchedulingEquivalenceHashingIgnorePodSetName TASCacheTopologyTree \
            TASGroupedPodSetSlicing TASLeaderPodSetFeasibility TASNodeFeasibilityForAllLevels TASPartialSlices \
            UnadmittedWorkloadsObservability WorkloadPriorityClassDefaulting",
        off: "\
            ConfigurablePreemptions DeferRayServiceFinalizationForRedisCleanup DynamicQuotaOrchestration \
            ElasticJobsViaWorkloadSlicesFlavorChangeFromZero ElasticJobsViaWorkloadSlicesForProvisioningRequests \
            ElasticJobsViaWorkloadSlicesWithPartialReplicaScaleUp FairSharingReevaluatePreemptionCandidates \
            FairSharingRefill KueueDRADeviceFeasibility KueueDRAIntegrationDeviceTaints \
            KueueDRAIntegrationPrioritizedList MultiKueueBatchJobClearingTTLSecondsAfterFinishedOnWorkerCluster \
            MultiKueueRayInTreeAutoscaling SkipChildJobSuspension TASRejectFalseUnconstrainedTopology \
            TASReplaceMultipleFailedNodes TASTopologySpreading WaitForPodsReadyMaxNotReady \
            WaitForPodsReadyUnscheduledTimeout WorkloadLevelWaitForPodsReady",
        locked: "TLSOptions",
        removed: "\
            HierarchicalCohorts MultiKueueAllowInsecureKubeconfigs MultiKueueRedoAdmissionOnEvictionInWorker \
            MultiKueueWaitForWorkloadAdmitted ObjectRetentionPolicies PropagateBatchJobLabelsToWorkload \
            SchedulerLongRequeueInterval SchedulerTimestampPreemptionBuffer SkipFinalizersForPodsSuspendedByParent",
    },
];

pub const UNSCHEDULED_TIMEOUT: &str = "WaitForPodsReadyUnscheduledTimeout";

/// Each entry is a gate, and the gates that depend on it.
const NEEDED: [(&str, &str); 7] = [
    ("AdmissionFairSharing", "AdmissionFairSharingAnchorAtQuotaReservation"),
    ("SchedulingEquivalenceHashing", "SchedulingEquivalenceHashingIgnorePodSetName"),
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

/// The gates of all releases.
pub fn names() -> impl Iterator<Item = &'static str> + Clone {
    let later = CHANGES.iter().flat_map(|changes| [changes.on, changes.off]);
    [ON, OFF].into_iter().chain(later).flat_map(str::split_whitespace)
}

/// A gate's default from some release on. `None` once the gate is removed.
type GateDefault = (Option<Release>, Option<bool>);

/// Each gate's defaults, oldest first.
static DEFAULTS: LazyLock<FxHashMap<&str, SmallVec<[GateDefault; 2]>>> = LazyLock::new(|| {
    let mut lists = vec![(ON, None, Some(true)), (OFF, None, Some(false))];
    for &Changes { release, on, off, removed, .. } in &CHANGES {
        let since = Some(release);
        lists.extend([(on, since, Some(true)), (off, since, Some(false)), (removed, since, None)]);
    }
    let mut defaults = FxHashMap::<_, SmallVec<_>>::default();
    for (gates, since, default) in lists {
        for gate in gates.split(' ') {
            defaults.entry(gate).or_default().push((since, default));
        }
    }
    defaults.remove("");
    defaults
});

/// Whether the gate is on by default. `None` if the release does not have the gate.
pub fn default_of(gate: &str, release: Release) -> Option<bool> {
    DEFAULTS.get(gate)?.iter().rfind(|&&(since, _)| since <= Some(release))?.1
}

/// The first release after `release` that has the gate.
pub fn comes_with(gate: &str, release: Release) -> Option<Release> {
    CHANGES.iter().map(|changes| changes.release).find(|&later| later > release && default_of(gate, later).is_some())
}

/// Whether what the gate guards happens in the release, given the gate's value in the Configuration. A gate that is
/// yet to come is off, and a gate that has been removed stays at its last default.
pub fn is_on(gate: &str, chosen: Option<bool>, release: Release) -> bool {
    match default_of(gate, release) {
        Some(default) => chosen.unwrap_or(default),
        None => default_of(gate, Release::RECORDED).unwrap_or(false),
    }
}

/// Whether the gate is on in an assembled scenario.
pub fn is_on_in(scenario: &Node, gate: &str) -> bool {
    let chosen = scenario.find("kueue.featureGates").and_then(|all| all.get(gate)?.read().ok());
    is_on(gate, chosen, release::of(scenario))
}

/// `gates` is a Configuration's `featureGates`. The gates of releases before 0.19.2 are not known, and so not checked.
pub fn check(gates: &Node, release: Release, found: &mut Refusals) {
    if release < Release::RECORDED {
        return;
    }
    let is_on = |gate: &str| is_on(gate, gates.get(gate).and_then(|value| value.read().ok()), release);
    let place = |gate| gates.get(gate).unwrap_or(gates);
    let changes = || CHANGES.iter().filter(|changes| changes.release <= release);
    for (gate, value) in gates
        .entries()
        .iter()
        .filter(|(gate, _)| changes().any(|each| each.removed.split(' ').any(|removed| removed == &**gate)))
    {
        found.add_unknown(value, format!("Kueue {release} no longer has the gate {gate}"), "take it out");
    }
    let locked = changes().map(|changes| changes.locked).chain([LOCKED]).flat_map(str::split_whitespace);
    for gate in locked.filter(|gate| default_of(gate, release) == Some(!is_on(gate))) {
        found.add(place(gate), format!("in Kueue {release} the gate {gate} is locked"), "take it out");
    }
    if is_on("DisableWaitForPodsReady") && is_on(UNSCHEDULED_TIMEOUT) {
        let why = format!("Kueue {release} does not start with both {UNSCHEDULED_TIMEOUT} and DisableWaitForPodsReady");
        found.add(place(UNSCHEDULED_TIMEOUT), why, "turn one off");
    }
    for (gate, others) in NEEDED.into_iter().filter(|(gate, _)| !is_on(gate)) {
        let others: Vec<_> = others.split(' ').filter(|other| is_on(other)).collect();
        if !others.is_empty() {
            let why = format!("Kueue {release} does not start with {gate} off while gates that need it are on");
            found.add(place(gate), why, format!("turn it on, or turn off {}", others.join(", ")));
        }
    }
}
