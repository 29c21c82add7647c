//! `explore` on the flaky tests in `scenarios/flakes`.

use crate::support::{Sandbox, repository};

fn flake(name: &str) -> Sandbox {
    Sandbox::with("flake.yaml", std::fs::read(repository(&format!("scenarios/flakes/{name}.yaml"))).unwrap())
}

/// Explores a thousand seeds, checks the one replay, and returns the failing seeds and its delays.
fn failures(name: &str, complaint: &str) -> (usize, usize) {
    let sandbox = flake(name);
    sandbox
        .run("explore flake.yaml --seeds 1000 --out found")
        .exits(1)
        .prints(complaint)
        .prints("kueue-sim run found/replay-");
    let replays: Vec<_> = sandbox.files("found").into_iter().filter(|(name, _)| name.starts_with("replay-")).collect();
    let [(_, replay)] = &replays[..] else { panic!("{} replays", replays.len()) };

    let elsewhere = Sandbox::with("replay.yaml", replay);
    let [first, second] =
        ["a", "b"].map(|out| elsewhere.run(&format!("run replay.yaml --steps --out {out}")).exits(1).prints(complaint));
    assert_eq!((first.stdout, elsewhere.files("a")), (second.stdout, elsewhere.files("b")));
    let failed = sandbox.csv("found/seeds.csv").iter().filter(|row| row["verdict"] == "failed").count();
    (failed, replay.matches("reaction:").count())
}

fn finds_none(name: &str, flags: &str) {
    flake(name).run(&format!("explore flake.yaml --seeds 1000 {flags}")).exits(0).prints("0 of 1,000 seeds failed");
}

#[test]
fn a_reactivated_workload_keeps_its_count_until_0_6_3() {
    assert_eq!(failures("requeue-count-not-reset", "DeactivatedDueToRequeuingLimitExceeded"), (1000, 0));
    finds_none("requeue-count-not-reset", "--set release=0.6.3");
}

#[test]
fn the_reactivation_race_is_lost_on_some_seeds_only() {
    let (failed, delays) = failures("reactivation-race", "DeactivatedDueToRequeuingLimitExceeded");
    assert!((1..1000).contains(&failed) && (1..=3).contains(&delays), "{failed} seeds, {delays} delays");
    finds_none("reactivation-race", "--set release=0.6.3");
}

#[test]
fn a_job_can_start_before_its_check_is_added() {
    let (failed, delays) = failures("two-step-admission", "job.JobStarted happened at");
    assert!((1..1000).contains(&failed) && (1..=3).contains(&delays), "{failed} seeds, {delays} delays");
    finds_none("two-step-admission", "--set quirks.admitBeforeChecksSync=false");
}

#[test]
fn a_lost_reaction_after_the_false_start_hangs_the_job() {
    let (failed, delays) = failures("two-step-hang", "job.PodsReady never happened");
    assert!((1..1000).contains(&failed) && (1..=3).contains(&delays), "{failed} seeds, {delays} delays");
    finds_none("two-step-hang", "--set quirks.admitBeforeChecksSync=false");
}

#[test]
fn creation_times_tie_without_the_sleeps() {
    assert!((1..1000).contains(&failures("ordering-tie", "had not").0));
    finds_none("ordering-spaced", "");
}

#[test]
fn the_ordering_tests_pass_under_their_own_ordering_only() {
    flake("ordering-spaced").run("run flake.yaml").exits(0);
    flake("ordering-creation").run("run flake.yaml").exits(0);
    flake("ordering-creation").run("run flake.yaml --set timestamp=Eviction").exits(1);
}

#[test]
fn the_recorded_quirks_pass_once_they_are_off() {
    for (name, quirk) in
        [("stuck-after-reactivation", "stuckAfterAutomaticDeactivation"), ("retry-holds-quota", "retryDelayHoldsQuota")]
    {
        flake(name).run("run flake.yaml").exits(1).prints("FAILED");
        flake(name).run(&format!("run flake.yaml --set quirks.{quirk}=false")).exits(0);
    }
}

#[test]
fn exploring_gives_the_same_bytes_on_any_number_of_threads() {
    let sandbox = flake("reactivation-race");
    sandbox.run("explore flake.yaml --seeds 50 --jobs 1 --out one").exits(1);
    sandbox.run("explore flake.yaml --seeds 50 --jobs 3 --out three").exits(1);
    assert_eq!(sandbox.files("one"), sandbox.files("three"));
}

#[test]
fn a_scenario_that_expects_nothing_is_refused() {
    flake("ordering-tie").run("explore flake.yaml --set expect=none").exits(2).complains("expects nothing");
}

#[test]
fn a_test_that_waits_has_no_flake_that_fixed_times_would_show() {
    finds_none("fair-sharing-victim", "");
    let fixed = "--set 'workloads[*].submitAfter=none' --set 'workloads[guaranteed].submit=500ms'";
    flake("fair-sharing-victim").run(&format!("explore flake.yaml --seeds 1000 {fixed}")).exits(1);
}

#[test]
fn without_priorities_the_victim_of_fair_sharing_is_a_matter_of_timing() {
    let output = flake("fair-sharing-victim").run("explore flake.yaml --seeds 200 --set 'workloads[*].priority=0'");
    assert!(!output.exits(1).stdout.contains("200 of 200 seeds failed"));
}

#[test]
fn quota_that_comes_free_between_two_cycles_goes_to_the_wrong_head() {
    flake("release-between-cycles").run("run flake.yaml").exits(0);
    let (failed, delays) = failures("release-between-cycles", "c1 was Pending");
    assert!((1..1000).contains(&failed) && (1..=4).contains(&delays), "{failed} seeds, {delays} delays");
    finds_none("release-between-cycles", "--variant fixed");
    finds_none("release-between-cycles", "--set kueue.featureGates.SchedulingEquivalenceHashing=true");
}

#[test]
fn one_queue_can_get_both_admissions_unless_the_quota_comes_free_at_once() {
    flake("one-from-each-queue").run("run flake.yaml").exits(0);
    assert!((1..1000).contains(&failures("one-from-each-queue", "2 admitted").0));
    finds_none("one-from-each-queue-held", "");
}

#[test]
fn a_workload_that_is_admitted_before_its_condition_is_reset_times_out_again() {
    flake("recovery-evicts-twice").run("run flake.yaml").exits(0);
    let (failed, delays) = failures("recovery-evicts-twice", "Deactivated");
    assert!((1..1000).contains(&failed) && (1..=3).contains(&delays), "{failed} seeds, {delays} delays");
    finds_none("recovery-evicts-twice", "--variant fixed");
}

#[test]
fn no_timing_lets_a_strict_head_keep_its_place_against_lower_usage() {
    finds_none("lower-usage-first", "");
}
