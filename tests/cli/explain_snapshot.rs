//! `explain` on a cluster's state tells the past, the state now, and the future only as a forecast.

use crate::live::{Workload, cluster, date};
use crate::support::{Sandbox, repository};

/// `holder` has all the quota and has run for four of the usual ten minutes. `next` waits.
fn full_queue() -> Sandbox {
    cluster("", &[Workload::new("holder", -300, 4).running(-240), Workload::new("next", -120, 4)])
}

#[test]
fn a_waiting_job_is_still_waiting_and_its_start_is_a_forecast() {
    let output = full_queue().run(&format!("explain s.yaml next --now {}", date(0))).exits(0);
    let output =
        output.prints("workload next is still waiting for quota: cpu of flavor default. It was created 2m ago.");
    let output = output.prints("Forecast: it should start in ").prints("main holds 4 of the 4 (holder)");
    assert!(!output.stdout.contains("It finishes") && !output.stdout.contains("It is admitted"), "{}", output.stdout);
}

#[test]
fn a_job_that_has_ended_has_only_a_past() {
    let output = full_queue().run("explain s.yaml old1").exits(0).prints("finished 10m2s after it was created");
    assert!(!output.stdout.contains("Forecast"), "{}", output.stdout);
}

#[test]
fn an_earlier_now_hides_what_came_after_it() {
    let output =
        full_queue().run(&format!("explain s.yaml old1 --now {}", date(-1800))).exits(0).prints("old1 is running");
    assert!(!output.stdout.contains("It finishes"), "{}", output.stdout);
}

#[test]
fn a_replay_says_that_it_is_one() {
    full_queue().run("explain s.yaml old1 --replay").exits(0).prints("This is a simulated replay");
}

#[test]
fn a_queue_is_summed_up_by_team_and_then_by_job() {
    let scenario = repository("scenarios/cluster/scenario.yaml");
    let output = Sandbox::new().run(&format!("explain {scenario:?} --queue speech")).exits(0);
    let output = output.prints("2 workloads are waiting and 0 are running");
    let output = output.prints("vision holds 32 of the 32, 16 of them borrowed (vision/job-train-10-cfad2 and");
    assert!(!output.stdout.contains("LocalQueue vision"), "{}", output.stdout);
}

#[test]
fn a_job_is_found_by_its_own_name_and_a_typo_gets_the_nearest() {
    let scenario = repository("scenarios/cluster/scenario.yaml");
    Sandbox::new()
        .run(&format!("explain {scenario:?} speech/finetune-10"))
        .exits(0)
        .prints("speech/job-finetune-10-59335");
    full_queue().run("explain s.yaml nxt").exits(2).complains("did you mean `next`?");
    full_queue().run("explain s.yaml --queue man").exits(2).complains("`main`");
}

#[test]
fn only_holders_of_nodes_that_the_job_could_use_are_named() {
    let sandbox = crate::support::over_queues(
        "one-flavor",
        "nodes:
  - {name: east, count: 1, allocatable: {nvidia.com/gpu: 8}, labels: {zone: east}}
  - {name: west, count: 1, allocatable: {nvidia.com/gpu: 8}, labels: {zone: west}}
defaults: {requests: {nvidia.com/gpu: 8}, runtime: 1h}
workloads:
  - {name: in-east, nodeSelector: {zone: east}}
  - {name: in-west, nodeSelector: {zone: west}}
  - {name: next, submit: 1m, nodeSelector: {zone: east}}",
    );
    let output = sandbox.run("explain s.yaml next --now 2m --seeds 3").exits(0).prints("holds 8 (in-east).");
    assert!(!output.stdout.contains("in-west"), "{}", output.stdout);
}
