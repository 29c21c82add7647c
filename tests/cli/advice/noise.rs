//! The gate seldom takes noise for harm, and seldom misses real harm.
//!
//! A wait here is the time that an admission check takes. Its draw depends on the check's name, so a branch that swaps
//! one check for its twin gets other waits from the same distribution. `KUEUE_SIM_CASES` sets the number of trials.

use serde_json::{Value, json};

use super::random::{object, seeds, write_objects};
use crate::support::Sandbox;

const TEAMS: usize = 50;
const JOBS_PER_TEAM: usize = 30;

const SCENARIO: &str = "manifests: [queues]
trace: jobs.csv
defaults: {requests: {cpu: 1}, runtime: 10m}
checks:
  usual: [{after: {exponential: 30m}, state: Ready}]
  twin: [{after: {exponential: 30m}, state: Ready}]
  slower: [{after: {exponential: 45m}, state: Ready}]
";

/// Each team has quota for all its jobs, and the check that `check_of` names.
fn queues(check_of: impl Fn(usize) -> &'static str) -> Vec<Value> {
    let check = |name| object("AdmissionCheck", name, json!({"controllerName": "example.com/check"}));
    let mut objects = Vec::from(["usual", "twin", "slower"].map(check));
    objects.push(object("ResourceFlavor", "default", json!({})));
    for team in 0..TEAMS {
        let name = format!("team-{team}");
        let flavor = json!({"name": "default", "resources": [{"name": "cpu", "nominalQuota": JOBS_PER_TEAM}]});
        let spec = json!({
            "namespaceSelector": {},
            "admissionChecksStrategy": {"admissionChecks": [{"name": check_of(team)}]},
            "resourceGroups": [{"coveredResources": ["cpu"], "flavors": [flavor]}],
        });
        objects.push(object("ClusterQueue", &name, spec));
        objects.push(object("LocalQueue", &name, json!({"clusterQueue": name})));
    }
    objects
}

/// The share of trials in which the gate fails the branch. No two trials share a seed.
fn share_failed(more: &str, check_of: impl Fn(usize) -> &'static str) -> f64 {
    let sandbox = Sandbox::with("scenario.yaml", format!("{SCENARIO}{more}"));
    let jobs = (0..TEAMS * JOBS_PER_TEAM).map(|job| format!("job-{job},team-{},{job}\n", job % TEAMS));
    sandbox.write("jobs.csv", format!("name,queue,submit\n{}", jobs.collect::<String>()));
    write_objects(&sandbox, "queues", &queues(|_| "usual"));
    write_objects(&sandbox, "branch", &queues(check_of));
    let fails = |trial: &u64| {
        let seed = trial * 100;
        let output = sandbox.run(&format!("compare scenario.yaml --instead branch --gate --seed {seed} --out out"));
        let branch = sandbox.csv("out/comparison.csv").remove(1);
        assert_ne!(branch["wait_mean_diff_low"], branch["wait_mean_diff_high"], "the variants must differ by noise");
        let is_hurt = !branch["losers"].is_empty();
        output.exits(is_hurt.into());
        is_hurt
    };
    let (failed, trials) = (seeds(2).filter(fails).count(), seeds(2).count());
    println!("The gate fails in {failed} of {trials} trials.");
    failed as f64 / trials as f64
}

#[test]
fn noise_in_the_waits_seldom_fails_the_gate() {
    assert!(share_failed("", |_| "twin") <= 0.05);
}

#[test]
fn noise_in_who_is_lost_seldom_fails_the_gate() {
    let outage = "kueue: {waitForPodsReady: {timeout: 5m, requeuingStrategy: {backoffLimitCount: 0}}}
events: [{at: 30m, failStarts: all, for: 3m}]";
    assert!(share_failed(outage, |_| "twin") <= 0.05);
}

#[test]
fn a_wait_that_is_half_as_long_again_in_one_queue_nearly_always_fails_the_gate() {
    assert!(share_failed("", |team| if team == 7 { "slower" } else { "twin" }) >= 0.9);
}
