//! The gate fails a branch that hurts a team, and passes one that changes nothing.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::random::{Cluster, Dice, for_each_cluster, seeds, write_objects, yaml};
use crate::support::{Output, Sandbox, figure};

const CASES: u64 = 36;

fn seeds_of(cluster: &Cluster) -> u64 {
    if cluster.random { 6 } else { 1 }
}

fn gate(sandbox: &Sandbox, cluster: &Cluster) -> Output {
    sandbox.run(&format!(
        "compare scenario.yaml --instead branch --gate --seeds {} --summary-only --jobs 1",
        seeds_of(cluster)
    ))
}

/// Deletes, renames, misspells, stops, taints or shrinks one object. Says what it did.
fn damage(cluster: &mut Cluster, dice: &mut Dice) -> String {
    let (team, flavor) = (dice.pick(&cluster.teams), dice.pick(&cluster.flavors));
    let at = dice.between(0, cluster.objects.len() as u64 - 1) as usize;
    let any = format!("{} {}", cluster.objects[at]["kind"], cluster.objects[at]["metadata"]["name"]);
    let misspell = |value: &mut Value| *value = json!(format!("{}x", value.as_str().unwrap_or_default()));
    match dice.between(0, 11) {
        0 | 1 => {
            cluster.objects.remove(at);
            format!("delete {any}")
        }
        2 => {
            misspell(&mut cluster.objects[at]["metadata"]["name"]);
            format!("rename {any}")
        }
        3 => {
            let key = dice.pick(&["kind", "apiVersion"]);
            misspell(&mut cluster.objects[at][key]);
            format!("misspell the {key} of {any}")
        }
        4 => {
            let (kind, name, field) = dice.pick(&[
                ("LocalQueue", team, "/metadata/namespace"),
                ("LocalQueue", team, "/spec/clusterQueue"),
                ("ClusterQueue", team, "/spec/cohortName"),
                ("ClusterQueue", team, "/spec/resourceGroups/0/flavors/0/name"),
                ("ResourceFlavor", flavor, "/spec/nodeLabels/pool"),
            ]);
            cluster.object(kind, name).pointer_mut(field).map(misspell);
            format!("misspell {field} of {kind} {name}")
        }
        5 => {
            let kind = dice.pick(&["ClusterQueue", "LocalQueue"]);
            cluster.object(kind, team)["spec"]["stopPolicy"] = json!(dice.pick(&["Hold", "HoldAndDrain"]));
            format!("stop {kind} {team}")
        }
        6 => {
            cluster.object("ResourceFlavor", flavor)["spec"]["nodeTaints"] =
                json!([{"key": "kept", "effect": "NoSchedule"}]);
            format!("taint {flavor}")
        }
        7 => {
            cluster.object("Configuration", "")["waitForPodsReady"]["timeout"] = json!(dice.pick(&["20s", "1m"]));
            "shrink the timeout".into()
        }
        8 => {
            let spec = &mut cluster.object("ClusterQueue", team)["spec"];
            spec["preemption"]["withinClusterQueue"] = json!("LowerPriority");
            spec["preemption"]["reclaimWithinCohort"] = json!("Any");
            format!("let {team} preempt")
        }
        _ => {
            let quota =
                &mut cluster.object("ClusterQueue", team)["spec"]["resourceGroups"][0]["flavors"][0]["resources"][0];
            *quota = json!({"name": quota["name"], "nominalQuota": quota["nominalQuota"].as_u64().unwrap() - dice.pick(&[4, 8])});
            format!("shrink the quota of {team}")
        }
    }
}

/// One team in one run.
#[derive(Clone, Copy, Default)]
struct Fared {
    unfinished: f64,
    /// The mean of submit to finish less the run time, over the jobs that finished.
    delay: f64,
}

/// By team, from the timeline alone. `None` if the files cannot be run.
fn read_timeline(sandbox: &Sandbox, cluster: &Cluster, scenario: &str, seed: u64) -> Option<Vec<Fared>> {
    let output = sandbox.run(&format!("run {scenario} --seed {seed} --out run"));
    if output.code == Some(2) {
        return None;
    }
    output.exits(0);
    let rows = sandbox.csv("run/timeline.csv");
    let ends = rows.iter().filter(|row| row["event"] == "Finished" && row["reason"] == "Succeeded");
    let ends: BTreeMap<_, _> = ends.map(|row| (row["workload"].as_str(), figure(row, "time"))).collect();
    let fared = |team: &&str| {
        let jobs = cluster.jobs.iter().filter(|job| job.team == *team);
        let delay = |job: &super::random::Job| {
            Some(ends.get(&*format!("{team}/{}", job.name))? - (job.submit + job.runtime) as f64)
        };
        let delays: Vec<f64> = jobs.clone().filter_map(delay).collect();
        Fared {
            unfinished: (jobs.count() - delays.len()) as f64,
            delay: delays.iter().sum::<f64>() / delays.len().max(1) as f64,
        }
    };
    Some(cluster.teams.iter().map(fared).collect())
}

/// Worse on every seed and by about as much, so that no test of significance is needed.
fn is_clearly_worse(pairs: &[(Fared, Fared)]) -> bool {
    let is_steadily_above = |least: f64, rise: &dyn Fn(&(Fared, Fared)) -> f64| {
        let most = pairs.iter().map(rise).fold(0.0, f64::max);
        pairs.iter().map(rise).all(|each| each > least && each >= 0.7 * most)
    };
    let all_finish = pairs.iter().all(|(before, after)| before.unfinished + after.unfinished == 0.0);
    let usual = pairs.iter().map(|(before, _)| before.delay).sum::<f64>() / pairs.len() as f64;
    is_steadily_above(0.0, &|(before, after)| after.unfinished - before.unfinished)
        || (all_finish && is_steadily_above((0.12 * usual).max(90.0), &|(before, after)| after.delay - before.delay))
}

#[test]
fn the_gate_fails_wherever_the_timelines_show_a_team_clearly_worse_off() {
    let harmful = AtomicUsize::new(0);
    for_each_cluster(CASES, |sandbox, cluster, dice| {
        let mut branch = cluster.clone();
        let what = damage(&mut branch, dice);
        write_objects(sandbox, "branch", &branch.objects);
        branch.scenario["manifests"] = json!(["branch"]);
        sandbox.write("branch.yaml", yaml(&branch.scenario));

        let Output { code, stdout, stderr } = gate(sandbox, cluster);
        // A branch that fails is read only now and then, to show that the reading finds harm at all.
        if code == Some(1) && dice.chance(0.75) {
            return;
        }
        let runs = |scenario| -> Option<Vec<_>> {
            (0..seeds_of(cluster)).map(|seed| read_timeline(sandbox, cluster, scenario, seed)).collect()
        };
        let is_harmful = runs("branch.yaml").is_none_or(|after| {
            let before = runs("scenario.yaml").unwrap();
            let pairs = |team: usize| {
                before.iter().zip(&after).map(|(before, after)| (before[team], after[team])).collect::<Vec<_>>()
            };
            (0..cluster.teams.len()).any(|team| is_clearly_worse(&pairs(team)))
        });
        harmful.fetch_add(is_harmful.into(), Ordering::Relaxed);
        assert!(code == Some(1) || (code == Some(0) && !is_harmful), "{what}: exit {code:?}\n{stdout}{stderr}");
    });
    assert!(harmful.into_inner() >= seeds(CASES).count() / 18);
}

/// Reverses every map, and writes each quota in thousandths.
fn respell(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(respell),
        Value::Object(map) => {
            *map = std::mem::take(map).into_iter().rev().collect();
            for (key, value) in map {
                match value.as_u64().filter(|_| key.ends_with("Quota") || key.ends_with("ingLimit")) {
                    Some(whole) => *value = json!(format!("{whole}000m")),
                    None => respell(value),
                }
            }
        }
        _ => {}
    }
}

#[test]
fn the_gate_passes_a_branch_that_is_only_reordered_labelled_and_respelt() {
    for_each_cluster(CASES, |sandbox, cluster, dice| {
        let mut objects = cluster.objects.clone();
        for at in 1..objects.len() {
            objects.swap(at, dice.between(0, at as u64) as usize);
        }
        let has_labels = dice.chance(0.5);
        for object in &mut objects {
            if has_labels && object["kind"] != "Configuration" {
                object["metadata"]["labels"] = json!({"owner": "platform"});
            }
            if dice.chance(0.7) {
                respell(object);
            }
        }
        write_objects(sandbox, "branch", &objects);
        let output = gate(sandbox, cluster).exits(0).prints("The same as the baseline");
        assert_eq!(output.stdout.contains("What branch changes"), has_labels, "{}", output.stdout);
    });
}
