//! What a dump knows of a workload reaches the scenario, and no delay counts twice.

use super::{Case, START_LATENCY};
use crate::model::{Amount, Dist, Duration, JobId};

const FIRST: JobId = JobId(0);
const RAN: [(&str, &str, &str); 3] = [("Admitted", "", "00:00"), ("PodsReady", "", "00:10"), ("Finished", "", "01:10")];

/// Each condition holds, with its reason, since so many minutes and seconds past eight.
fn workload(name: &str, spec: &str, status: &str, conditions: &[(&str, &str, &str)]) -> String {
    let conditions = conditions.iter().map(|(kind, reason, time)| {
        format!("{{type: {kind}, status: 'True', reason: '{reason}', lastTransitionTime: '2026-01-01T08:{time}Z'}}")
    });
    format!(
        "apiVersion: kueue.x-k8s.io/v1beta2\nkind: Workload\n\
         metadata: {{name: {name}, creationTimestamp: '2026-01-01T08:00:00Z'}}\n\
         spec: {{queueName: main, podSets: [{{template: {{spec: {{containers: [{{resources: \
         {{requests: {{cpu: 1, example.com/gpu: 0}}}}}}]}}}}}}], {spec}}}\n\
         status: {{conditions: [{}], {status}}}\n---\n",
        conditions.collect::<Vec<_>>().join(", ")
    )
}

/// The workload comes first, and after it one that started in 10s and ran for a minute.
fn beside_a_sound_one(keys: &str, first: String) -> Case {
    Case::queued(&format!("trace: dump.yaml\n{keys}")).beside("dump.yaml", &(first + &workload("sound", "", "", &RAN)))
}

fn evicted(reason: &str, count: u32, seconds: u32) -> String {
    format!(
        "accumulatedPastExecutionTimeSeconds: {seconds}, \
         schedulingStats: {{evictions: [{{reason: {reason}, count: {count}}}]}}"
    )
}

#[track_caller]
fn runtime(case: &Case) -> Duration {
    case.scenario().workloads[FIRST].runtime.median()
}

#[test]
fn a_measured_start_up_holds_the_control_planes_delays() {
    let startup = |keys| beside_a_sound_one(keys, String::new()).scenario().behaviour_of(FIRST).startup[0];
    let measured = Duration::SECOND.times(10);
    assert_eq!(startup(""), Dist::Fixed(measured - START_LATENCY));
    assert_eq!(startup("latency: none"), Dist::Fixed(measured));
    assert_eq!(startup("latency: {jobStatus: 4s, podPlacement: 1s}"), Dist::Fixed(Duration::SECOND.times(5)));
    let own = beside_a_sound_one("defaults: {startup: 10s}", String::new()).set("trace.columns.startup=off");
    assert_eq!(own.scenario().behaviour_of(FIRST).startup[0], Dist::Fixed(measured));
}

#[test]
fn so_does_a_run_time_that_counts_from_admission() {
    let case = beside_a_sound_one("", workload("a", "", "", &[RAN[0], RAN[2]]));
    assert_eq!(runtime(&case), Duration::SECOND.times(70) - START_LATENCY);
}

#[test]
fn a_workload_follows_its_priority_class_in_both_versions() {
    let class = "{kind: WorkloadPriorityClass, metadata: {name: high}, value: 7}";
    let given = |spec: &str| beside_a_sound_one("", workload("a", &format!("priority: 100, {spec}"), "", &RAN));
    let priority = |case: Case| case.scenario().shape_of(FIRST).priority;
    let own = "priorityClassRef: {kind: WorkloadPriorityClass, name: high}";
    let old = "priorityClassName: high, priorityClassSource: kueue.x-k8s.io/workloadpriorityclass";
    let of_pods = "priorityClassRef: {kind: PriorityClass, name: high}";
    assert_eq!([own, old, of_pods].map(|spec| priority(given(spec).file("c.yaml", class))), [7, 7, 100]);
    assert_eq!(priority(given(own)), 100);
    assert_eq!(priority(given(own).file("c.yaml", class).set("workloads[a].priority=3")), 3);
    assert_eq!(priority(given(own).file("c.yaml", class).set("trace.columns.priority.default=3")), 3);
}

#[test]
fn its_pods_keep_their_own_class_beside_a_workload_priority_class() {
    let own = "priority: 100, priorityClassRef: {kind: WorkloadPriorityClass, name: high}";
    let dumped = workload("a", own, "", &RAN).replace("{containers:", "{priorityClassName: urgent, containers:");
    let class = "{kind: PriorityClass, metadata: {name: urgent}, value: 9}";
    let scenario = beside_a_sound_one("", dumped).file("c.yaml", class).scenario();
    assert_eq!((scenario.shape_of(FIRST).priority, scenario.behaviour_of(FIRST).pod_priority.value), (100, 9));
}

#[test]
fn earlier_runs_are_a_lower_bound_of_the_work() {
    let with =
        |status: String, conditions: &[_]| runtime(&beside_a_sound_one("", workload("a", "", &status, conditions)));
    assert_eq!(with(evicted("Preempted", 1, 7210), &[("Evicted", "Preempted", "00:00")]), Duration::HOUR.times(2));
    assert_eq!(with(evicted("Preempted", 1, 7210), &RAN[..2]), Duration::HOUR.times(2));
    assert_eq!(with(evicted("Preempted", 1, 3610), &RAN), Duration::MINUTE.times(61));
    assert_eq!(with(evicted("Preempted", 3, 150), &RAN), Duration::MINUTE);
    assert_eq!(with(evicted("PodsReadyTimeout", 1, 1800), &[]), Duration::MINUTE);
}

#[test]
fn an_inactive_workload_repeats_what_ended_it() {
    let ended = |spec: &str, status: &str, cause: &str| {
        let first = workload("a", &format!("active: false, {spec}"), status, &[("Evicted", cause, "30:00")]);
        beside_a_sound_one("", first)
    };
    let given_up = ended("", &evicted("PodsReadyTimeout", 2, 600), "DeactivatedDueToRequeuingLimitExceeded");
    assert_eq!(given_up.warns("never to become ready").scenario().behaviour_of(FIRST).startup, [Dist::NEVER]);
    let too_long = ended("maximumExecutionTimeSeconds: 600", "", "DeactivatedDueToMaximumExecutionTimeExceeded");
    assert_eq!(runtime(&too_long), Duration::MINUTE.times(11));
    assert_eq!(runtime(&ended("", &evicted("Deactivated", 1, 310), "Deactivated")), Duration::MINUTE.times(5));
    ended("", "", "DeactivatedDueToAdmissionCheck").warns("deactivated on the cluster");
}

#[test]
fn where_starts_often_fail_one_that_was_given_up_may_be_sound() {
    let failed = evicted("PodsReadyTimeout", 2, 600);
    let cause = [("Evicted", "DeactivatedDueToRequeuingLimitExceeded", "30:00")];
    let both = workload("a", "active: false", &failed, &cause)
        + &workload("b", "", &evicted("PodsReadyTimeout", 4, 1200), &RAN);
    let scenario = beside_a_sound_one("", both).warns("a later try could start it").scenario();
    let last = Dist::Fixed(Duration::SECOND.times(10) - START_LATENCY);
    assert_eq!(scenario.behaviour_of(FIRST).startup, [Dist::NEVER, Dist::NEVER, last]);
}

#[test]
fn a_wait_for_checks_is_named() {
    let conditions = [("QuotaReserved", "", "00:00"), ("Admitted", "", "05:00")];
    beside_a_sound_one("", workload("a", "", "", &conditions)).warns("1 job: waited for admission checks");
}

#[test]
fn a_request_for_nothing_is_kept_so_that_it_gets_a_flavor() {
    let case = beside_a_sound_one("", String::new());
    let mut imported = Vec::new();
    crate::input::trace::native::write(&case.source().trace().unwrap(), &mut imported).unwrap();
    let again = Case::queued("trace: t.csv").beside("t.csv", str::from_utf8(&imported).unwrap());
    assert_eq!(case.scenario().shape_of(FIRST).pod_sets[0].charged[1].1, Amount::ZERO);
    assert_eq!(again.scenario(), case.scenario());
}

#[test]
fn a_workload_that_may_shrink_keeps_its_amount_of_work() {
    let admitted_with = |pods: u32| {
        let admission = format!("admission: {{podSetAssignments: [{{name: main, count: {pods}}}]}}");
        let dump = workload("a", "", &admission, &RAN).replace("[{template", "[{count: 4, minCount: 2, template");
        let case = beside_a_sound_one("", dump);
        (case.warns("partial admission").scenario().behaviour_of(FIRST).completions, runtime(&case))
    };
    assert_eq!(admitted_with(4), (Some(4), Duration::MINUTE));
    // Two waves, with 10s for the second to start up.
    assert_eq!(admitted_with(2), (Some(4), Duration::SECOND.times(25)));
}

#[test]
fn a_dump_that_was_pasted_or_edited_is_refused_with_the_cause() {
    let with = |right, wrong| beside_a_sound_one("", workload("a", "", "", &RAN).replacen(right, wrong, 1));
    with("apiVersion: ", "apiVersion:\u{a0}").fails("dump.yaml:1: this line has a no-break space");
    with("name: a", "name: null").fails("expected text, found nothing");
}
