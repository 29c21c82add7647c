//! A run's `delay`, `lost`, `goodput` and bill, worked out again from its jobs and its timeline.

use serde_json::json;

use super::random::{GPU, Job, for_each_cluster};
use crate::support::{Row, Sandbox, figure, one_queue};

#[track_caller]
fn assert_near(given: f64, expected: f64, what: &str) {
    assert!((given - expected).abs() <= 0.002 + expected.abs() * 1e-6, "{what} is {given}, not {expected}");
}

fn finish(timeline: &[Row], name: &str) -> Option<f64> {
    let is_it = |row: &&Row| row["workload"] == name && row["event"] == "Finished" && row["reason"] == "Succeeded";
    timeline.iter().find(is_it).map(|row| figure(row, "time"))
}

fn weighted_mean(delays: &[(&Job, f64)], weight: impl Fn(&Job) -> u64) -> f64 {
    let total: f64 = delays.iter().map(|(job, delay)| weight(job) as f64 * delay).sum();
    total / delays.iter().map(|(job, _)| weight(job) as f64).sum::<f64>()
}

#[test]
fn a_run_s_figures_follow_from_its_timeline() {
    for_each_cluster(36, |sandbox, cluster, dice| {
        let mut cluster = cluster.clone();
        match dice.between(0, 5) {
            0 => cluster.scenario["defaults"]["activeDeadline"] = json!("150m"),
            1 => cluster.scenario["defaults"]["maxExecutionTime"] = json!("150m"),
            2 => cluster.object("ClusterQueue", "vision")["spec"]["stopPolicy"] = json!("Hold"),
            _ => {}
        }
        cluster.write(sandbox);
        sandbox.run("run scenario.yaml --out out").exits(0);
        let (summary, timeline) = (sandbox.json("out/summary.json"), sandbox.csv("out/timeline.csv"));
        let workloads = sandbox.csv("out/workloads.csv");
        let given = |name: &str| summary[name].as_f64().unwrap_or_else(|| panic!("no {name}"));
        let end = given("end_time");

        let (mut delays, mut lost, mut kept) = (Vec::new(), 0.0, 0.0);
        for job in &cluster.jobs {
            let name = format!("{}/{}", job.team, job.name);
            let row = workloads.iter().find(|row| row["workload"] == name).unwrap();
            let finish = finish(&timeline, &name);
            let delay = finish.map_or(end, |finish| finish - job.runtime as f64) - job.submit as f64;
            assert_near(figure(row, "delay"), delay, &format!("the delay of {name}"));
            assert_eq!(row["lost"], finish.is_none().to_string(), "{name}");
            delays.push((job, delay));
            match finish {
                Some(_) => kept += (job.runtime * job.pods * job.gpus) as f64,
                None => lost += 1.0,
            }
        }
        assert_eq!(given("lost"), lost);
        assert_near(given("delay_mean"), weighted_mean(&delays, |_| 1), "delay_mean");
        assert_near(
            given("delay_mean_weighted"),
            weighted_mean(&delays, |job| job.pods * job.gpus),
            "the weighted delay",
        );
        let by_work = weighted_mean(&delays, |job| job.pods * job.gpus * job.runtime);
        assert_near(given("delay_mean_by_work"), by_work, "delay_mean_by_work");
        delays.sort_by(|one, other| one.1.total_cmp(&other.1));
        assert_near(given("delay_p95"), delays[(delays.len() * 95).div_ceil(100) - 1].1, "delay_p95");

        let flavors = cluster.objects.iter().filter_map(|each| each["spec"]["resourceGroups"][0]["flavors"].as_array());
        let quota: f64 = flavors.flatten().map(|flavor| flavor["resources"][0]["nominalQuota"].as_f64().unwrap()).sum();
        let goodput = summary["resources"][GPU]["goodput"].as_f64().unwrap();
        assert_near(100.0 * goodput, 100.0 * kept / quota / end, "goodput in percent");

        if cluster.priced {
            let used: f64 = workloads.iter().map(|row| figure(row, "cost")).sum();
            assert_near(used + given("cost_idle"), given("cost"), "the sum of the bill's lines");
        }
    });
}

#[test]
fn work_between_an_eviction_and_the_end_of_its_pods_is_not_taken_off_goodput() {
    let rest = "latency: {controller: 5s}
defaults: {requests: {cpu: 1}}
workloads: [{name: given-up, runtime: 1h}, {name: again, runtime: 1m}]
events: [{at: 40s, deactivate: given-up}, {at: 40s, deactivate: again}, {at: 2m, reactivate: again}]";
    let sandbox = Sandbox::with("s.yaml", one_queue(2) + rest);
    sandbox.run("run s.yaml --out out").exits(0);
    let summary = sandbox.json("out/summary.json");
    let goodput = summary["resources"]["cpu"]["goodput"].as_f64().unwrap();
    assert_near(goodput * 2.0 * summary["end_time"].as_f64().unwrap(), 60.0, "the work that is kept");
}

#[test]
fn a_job_that_finishes_just_after_it_is_deactivated_has_its_delay() {
    let rest = "latency: {controller: 5s}
workloads: [{name: job, requests: {cpu: 1}, startup: 1m, runtime: 10m}]
events: [{after: job.PodsReady, delay: 595s, deactivate: job}]";
    let sandbox = Sandbox::with("s.yaml", one_queue(1) + rest);
    sandbox.run("run s.yaml --out out").exits(0);
    let row = &sandbox.csv("out/workloads.csv")[0];
    assert_eq!(row["outcome"], "Finished");
    assert_near(figure(row, "delay"), figure(row, "finished") - 600.0, "the delay");
}
