//! Reads Kueue's feature gates, and warns of gates that are unknown, or that matter but are not modelled.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::warnings::Warnings;
use crate::input::manifest::gates::{is_on_by_default, names};
use crate::input::syntax::document::At;
use crate::input::syntax::suggest;
use crate::input::{Diagnostic, Place, quoted};
use crate::model::{AsStr, Gates, Release, worded};

worded! {
    Gate {
        AdmissionFairSharing = "AdmissionFairSharing",
        AdmissionGatedBy = "AdmissionGatedBy",
        DisableWaitForPodsReady = "DisableWaitForPodsReady",
        ElasticJobsViaWorkloadSlices = "ElasticJobsViaWorkloadSlices",
        FairSharingPreemptWithinNominal = "FairSharingPreemptWithinNominal",
        FairSharingPrioritizeNonBorrowing = "FairSharingPrioritizeNonBorrowing",
        FlavorFungibilityPreserveScanProgress = "FlavorFungibilityPreserveScanProgress",
        PartialAdmission = "PartialAdmission",
        PrioritizePreemptorWorkloads = "PrioritizePreemptorWorkloads",
        QuotaCheckStrategy = "QuotaCheckStrategy",
        ReclaimablePods = "ReclaimablePods",
        SchedulerLongRequeueInterval = "SchedulerLongRequeueInterval",
        SchedulerTimestampPreemptionBuffer = "SchedulerTimestampPreemptionBuffer",
        TasFailedNodeReplacement = "TASFailedNodeReplacement",
        TasFailedNodeReplacementFailFast = "TASFailedNodeReplacementFailFast",
        TasProfileMixed = "TASProfileMixed",
        TasRecomputeAssignmentWithinSchedulingCycle = "TASRecomputeAssignmentWithinSchedulingCycle",
        TopologyAwareScheduling = "TopologyAwareScheduling",
    }
}

/// Gates that matter but are not modelled, each with what a real cluster does when the gate is not at its default.
const NOT_MODELLED: [(&str, &str); 19] = [
    ("CleanupProvisioningRequestsOnEviction", "a request outlives an eviction, and may be used again"),
    ("ConcurrentAdmission", "a workload may try several flavors at once, and move to a better one"),
    ("FailureRecoveryPolicy", "pods stuck on a lost node are removed sooner"),
    ("FastQuotaReleaseInPodIntegration", "plain Pods release their quota sooner"),
    ("FlavorFungibility", "`flavorFungibility` has no effect, so another flavor may be chosen"),
    ("HierarchicalCohorts", "Cohort objects have no effect"),
    ("LendingLimit", "`lendingLimit` has no effect"),
    ("MultiKueueOrchestratedPreemption", "preemptions wait for the manager cluster"),
    ("MultiplePreemptions", "a cohort preempts for one workload a cycle"),
    ("PriorityBoost", "a controller may change priorities, and so the order and the victims"),
    ("PrioritySortingWithinCohort", "heads in a cohort are ordered without their priority"),
    ("RecomputeAssignmentUponPreemptionTargetsOverlap", "preemptors that want the same victims go on in one cycle"),
    ("SchedulerLibraryIntegration", "admission also asks whether the pods fit the nodes"),
    ("SchedulingEquivalenceHashing", "equal workloads are tried one by one, so others may get ahead"),
    ("TASBalancedPlacement", "a gang with a preferred level is spread evenly, so it takes other nodes"),
    ("TASHandleOverlappingFlavors", "flavors that share nodes do not see each other's pods"),
    ("TASMultiLayerTopology", "a Job with layers of slices is refused"),
    ("TASRespectNodeAffinityPreferred", "preferred node affinity comes before the tightest fit"),
    ("WorkloadPriorityClassDefaulting", "a Job with no priority class gets the one named `default`"),
];

/// The values that the Configuration gives to modelled gates.
#[derive(Default)]
pub struct FeatureGates(FxHashMap<Gate, bool>);

impl FeatureGates {
    pub fn is_on(&self, gate: Gate) -> bool {
        self.0.get(&gate).copied().unwrap_or_else(|| is_on_by_default(gate.word()))
    }

    pub fn of_scheduler(&self, release: Release) -> Gates {
        Gates {
            admission_gated_by: self.0.get(&Gate::AdmissionGatedBy).copied().unwrap_or(release.minor >= 19),
            prioritize_preemptor_workloads: self.is_on(Gate::PrioritizePreemptorWorkloads),
            fair_sharing_preempt_within_nominal: self.is_on(Gate::FairSharingPreemptWithinNominal),
            fair_sharing_prioritize_non_borrowing: self.is_on(Gate::FairSharingPrioritizeNonBorrowing),
            flavor_fungibility_preserve_scan_progress: self.is_on(Gate::FlavorFungibilityPreserveScanProgress),
            scheduler_timestamp_preemption_buffer: self.is_on(Gate::SchedulerTimestampPreemptionBuffer),
            reclaimable_pods: self.is_on(Gate::ReclaimablePods),
            tas_profile_mixed: self.is_on(Gate::TasProfileMixed),
            tas_failed_node_replacement: self.is_on(Gate::TasFailedNodeReplacement),
            tas_failed_node_replacement_fail_fast: self.is_on(Gate::TasFailedNodeReplacementFailFast),
            tas_recompute_assignment_within_scheduling_cycle: self
                .is_on(Gate::TasRecomputeAssignmentWithinSchedulingCycle),
        }
    }
}

pub fn read_gates(warnings: &mut Warnings, gates: &BTreeMap<String, At<bool>>) -> Result<FeatureGates, Diagnostic> {
    let mut feature_gates = FeatureGates::default();
    for (name, on) in gates {
        if !names().any(|known| known == name) {
            note_unknown_gate(warnings, name, &on.place)?;
        }
        if let Some(gate) = Gate::from_word(name) {
            feature_gates.0.insert(gate, on.value);
        } else if let Some(&(_, effect)) = NOT_MODELLED.iter().find(|(each, _)| each == name)
            && on.value != is_on_by_default(name)
        {
            let message = format!("the gate {name}={} is not modelled; on the real cluster {effect}", on.value);
            warnings.add(on.place.not_modelled(message));
        }
    }
    Ok(feature_gates)
}

/// Warns of an unknown gate, which may belong to another release. Fails instead if the name looks like a
/// misspelling of a gate that matters to the simulation.
fn note_unknown_gate(warnings: &mut Warnings, name: &str, place: &Place) -> Result<(), Diagnostic> {
    let relevant = Gate::ALL.iter().map(|gate| gate.word()).chain(NOT_MODELLED.map(|(name, _)| name));
    if suggest::nearest(name, relevant.clone()).is_some_and(|near| near != name) {
        return Err(suggest::unknown("feature gate", name, relevant).at(place));
    }
    let message = format!(
        "the gate {} is not known here, so it is ignored; Kueue {} would not start with it",
        quoted(name),
        Release::RECORDED
    );
    let fix = suggest::nearest(name, names()).map(|near| format!("did you mean `{near}`?"));
    warnings.add(place.warning(message).help(fix.unwrap_or_default()));
    Ok(())
}
