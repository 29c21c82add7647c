//! Takes away what `explain` names as the largest cause of a wait, and checks that the job then starts sooner.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::random::{Cluster, for_each_cluster, seeds};
use crate::support::{Sandbox, figure};

/// When all the job's pods were first ready.
fn start(told: &str) -> Option<f64> {
    time_of("All its pods are ready.", told)
}

/// The time of the first line of `explain` with this sentence.
fn time_of(sentence: &str, told: &str) -> Option<f64> {
    let clock = told.lines().find_map(|line| line.strip_suffix(sentence))?.trim();
    let (days, time) = clock.split_once("d ").unwrap_or(("0", clock));
    let seconds = time.split(':').fold(0.0, |sum, part| sum * 60.0 + part.parse::<f64>().unwrap());
    Some(days.parse::<f64>().unwrap() * 86_400.0 + seconds)
}

fn quotas<'a>(cluster: &'a mut Cluster, team: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    let flavors = &mut cluster.object("ClusterQueue", team)["spec"]["resourceGroups"][0]["flavors"];
    flavors.as_array_mut().unwrap().iter_mut().map(|flavor| &mut flavor["resources"][0])
}

/// Changes the user's files as the sentence suggests. Returns false for a cause that is not a wait for others.
fn remove(cluster: &mut Cluster, cause: &str) -> bool {
    if cause.contains("held back by") {
        for team in cluster.teams.clone() {
            for limit in ["borrowingLimit", "lendingLimit"] {
                let named = format!("{limit} of ClusterQueue {team}");
                if cause.contains(&named) || limit == "lendingLimit" && cause.contains("and of others") {
                    for quota in quotas(cluster, team) {
                        quota.as_object_mut().unwrap().remove(limit);
                    }
                }
            }
        }
        return true;
    }
    if cause.contains("out of stock") {
        cluster.scenario["events"] = json!([]);
        return true;
    }
    let words: Vec<_> = cause.split([' ', ',', '(', ')', '/', ';', '.']).collect();
    let before = cluster.jobs.len();
    cluster.jobs.retain(|job| !words.contains(&job.name.as_str()));
    cluster.jobs.len() < before
}

fn explain(sandbox: &Sandbox, job: &str) -> String {
    sandbox.run(&format!("explain scenario.yaml {job} --all")).exits(0).stdout
}

/// Other jobs take part of any room that is made, and a sentence names only five. So the user goes on removing the
/// largest cause, and the start must be sooner by the time that none is left to remove.
#[test]
fn without_the_largest_cause_the_job_starts_sooner() {
    let (tried, sooner_at_once) = (AtomicUsize::new(0), AtomicUsize::new(0));
    for_each_cluster(24, |sandbox, cluster, dice| {
        sandbox.run("run scenario.yaml --out out").exits(0);
        let mut waiters = sandbox.csv("out/workloads.csv");
        waiters.retain(|row| figure(row, "time_queued") > 1800.0);
        if waiters.is_empty() {
            return;
        }
        let job = dice.pick(&waiters)["workload"].clone();
        let (mut cluster, mut told) = (cluster.clone(), explain(sandbox, &job));
        let Some(first_start) = start(&told) else { return };
        // A wait after an eviction delays the end, and not the start.
        let before_start = told.split("All its pods are ready.").next().unwrap();
        if told[before_start.len()..].contains("reserves") || before_start.contains("is evicted") {
            return;
        }
        let first_admission = time_of("It is admitted.", &told).unwrap();
        for round in 0.. {
            // A wait that never ends has no such sentence, and its largest cause is the first row of the table.
            let sentence = told.lines().find_map(|line| Some(line.split_once("The largest cause was ")?.1));
            let cause = sentence.or_else(|| told.rsplit("\n\n").next()?.lines().nth(1)).unwrap();
            if !remove(&mut cluster, cause) {
                let is_about_others = ["quota", "placement", "behind"].iter().any(|word| cause.contains(word));
                assert!(
                    round == 0 && !is_about_others,
                    "{job} starts no sooner, and nothing is left to remove: {told}"
                );
                return;
            }
            assert!(round < 40, "{job} starts no sooner: {told}");
            tried.fetch_add(usize::from(round == 0), Ordering::Relaxed);
            cluster.write(sandbox);
            told = explain(sandbox, &job);
            if start(&told).is_some_and(|start| start < first_start) {
                sooner_at_once.fetch_add(usize::from(round == 0), Ordering::Relaxed);
                return;
            }
            // The wait is over sooner, but the job is now admitted into an outage or a preemption.
            let is_evicted = told.contains("is evicted") || told.contains("is preempted");
            if is_evicted && time_of("It is admitted.", &told).is_some_and(|time| time < first_admission) {
                return;
            }
        }
    });
    let (tried, sooner_at_once) = (tried.into_inner(), sooner_at_once.into_inner());
    println!("{sooner_at_once} of {tried} jobs start sooner after the first removal");
    assert!(tried >= seeds(24).count() / 3 && sooner_at_once * 10 >= tried * 8, "{sooner_at_once} of {tried}");
}
