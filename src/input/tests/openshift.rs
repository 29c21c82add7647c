//! The OpenShift operator's object gives the Configuration that the operator writes.

use super::{Case, workload_names};
use crate::model::Duration;

fn operator(config: &str) -> Case {
    let object = format!("{{apiVersion: kueue.openshift.io/v1, kind: Kueue, spec: {{config: {{{config}}}}}}}");
    Case::usual("").file("k.yaml", &object)
}

#[test]
fn every_field_and_fixed_default_reaches_kueue() {
    let case = operator(
        "gangScheduling: {policy: ByWorkload, byWorkload: {admission: Sequential, timeoutSeconds: 600, \
         recoveryTimeoutSeconds: 0, requeuingStrategy: {timeReference: Creation, retryLimit: 3, \
         backoffBaseSeconds: 40, backoffMaxSeconds: 900}}}, preemption: {preemptionPolicy: FairSharing}, \
         admissionFairSharing: {configuration: Custom, custom: {usageHalfLifeTimeSeconds: 7200, \
         usageSamplingIntervalSeconds: 60, resourceWeights: [{name: cpu, weight: '2.5'}]}}, \
         workloadManagement: {labelPolicy: ''}, integrations: {frameworks: [BatchJob], labelKeysToCopy: [{key: a}]}",
    );
    let raw = Case::usual(
        "kueue: {waitForPodsReady: {timeout: 10m, recoveryTimeout: 0s, blockAdmission: true, requeuingStrategy: \
         {timestamp: Creation, backoffLimitCount: 3, backoffBaseSeconds: 40, backoffMaxSeconds: 900}}, \
         fairSharing: {preemptionStrategies: [LessThanOrEqualToFinalShare, LessThanInitialShare]}, \
         admissionFairSharing: {usageHalfLifeTime: 2h, usageSamplingInterval: 1m, resourceWeights: {cpu: 2.5}}, \
         clientConnection: {qps: 50, burst: 100}, \
         controller: {groupKindConcurrency: {Job.batch: 5, Workload.kueue.x-k8s.io: 5}}}",
    );
    assert_eq!((case.scenario().settings, case.warnings().as_str()), (raw.scenario().settings, ""));
    let usual = operator("admissionFairSharing: {configuration: Default}").scenario().settings;
    assert_eq!(usual.admission_fair_sharing.unwrap().half_life, Duration::MINUTE.times(30));
}

#[test]
fn each_gang_policy_has_its_timeout() {
    let with = |policy: &str| operator(&format!("gangScheduling: {{policy: '{policy}'}}"));
    let minutes = |policy| with(policy).scenario().settings.pods_ready.unwrap().timeout.0 / Duration::MINUTE.0;
    assert_eq!(["", "ByWorkloadDefaults", "ByWorkload", "None"].map(minutes), [30, 30, 30, 365 * 24 * 60]);
    with("ByWorkload").warns("up to 1.4 give 5m");
    with("ByWorkloads").fails("ByWorkloads");
}

#[test]
fn a_field_that_is_left_out_is_named() {
    operator("gangScheduling: {byWorkload: {patience: 3}}").warns("`patience` is not a field of the operator");
}

#[test]
fn the_mappings_of_device_classes_are_read() {
    operator("resources: {deviceClassMappings: [{name: gpu, deviceClassNames: []}]}").fails("has no DeviceClass");
}

#[test]
fn only_listed_kinds_in_labelled_namespaces_are_queued() {
    let is_queued = |framework: &str, labels: &str| {
        let objects = format!(
            "{{apiVersion: v1, kind: Namespace, metadata: {{name: default, labels: {{{labels}}}}}}}\n---\n\
             {{kind: Job, metadata: {{name: job, labels: {{kueue.x-k8s.io/queue-name: main}}}}, \
             spec: {{template: {{spec: {{}}}}}}}}"
        );
        let case = operator(&format!("integrations: {{frameworks: [{framework}]}}")).file("j.yaml", &objects);
        workload_names(&case.scenario()).contains(&"job")
    };
    let managed = "kueue.openshift.io/managed: 'true'";
    assert!(is_queued("BatchJob", managed));
    assert!(!is_queued("BatchJob", "") && !is_queued("JaxJob", managed));
}
