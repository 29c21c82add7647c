//! A fleet in the charts, and in `compare`, `tune` and `explain --what-if`.

use crate::support::{Sandbox, figure, repository};

const EAST_QUOTA: &str = "workers[east].ClusterQueue/main.quota[default][cpu]";

fn fleet() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy(&repository("tests/fixtures/fleet"), ".");
    sandbox
}

#[test]
fn the_chart_and_the_trace_follow_each_job_to_its_worker() {
    let sandbox = fleet();
    let output = sandbox.run("run scenario.yaml --perfetto --out out").exits(0).prints("> no worker");
    let lane = |name: &str| {
        let line = output.stdout.lines().find(|line| line.starts_with(name) && line.contains('#')).unwrap();
        line.split_whitespace().skip(1).collect::<Vec<_>>()
    };
    assert_eq!([lane("own")[0], lane("first")[0], lane("job")[0]], ["east", "west", "east"]);
    assert!(lane("job")[1].starts_with(">>>") && !lane("job")[1].contains(['?', '-']), "{}", output.stdout);

    let trace = sandbox.json("out/perfetto.json");
    let events = trace["traceEvents"].as_array().unwrap();
    let pid = &events.iter().find(|event| event["args"]["name"] == "east/main").unwrap()["pid"];
    let on_east = |name: &str| events.iter().filter(|event| event["pid"] == *pid && event["name"] == name).count();
    assert!(on_east("running") == 2 && on_east("cpu") > 0);
}

#[test]
fn the_api_says_which_cluster_has_each_event() {
    let run = kueue_sim::Scenario::open(repository("tests/fixtures/fleet/scenario.yaml")).unwrap().run(1).unwrap();
    let finished = run.timeline().iter().filter(|event| event.workload == "first" && event.name == "Finished");
    assert_eq!(Vec::from_iter(finished.map(|event| event.cluster.as_deref())), [Some("west"), None]);
}

#[test]
fn a_comparison_has_each_workers_figures_and_its_shards_give_the_same() {
    let sandbox = fleet();
    let compare = "compare scenario.yaml --vary 'workers[west].capacity=2' --seeds 2 \
                   --require 'workloads[cluster=west]<=baseline'";
    sandbox.run(&format!("{compare} --out whole")).exits(1).prints("The baseline has workers[west].capacity=1.");
    let rows = sandbox.csv("whole/clusters.csv");
    assert_eq!(Vec::from_iter(rows.iter().map(|row| figure(row, "workloads"))), [2.0, 1.0, 1.0, 2.0]);
    assert_eq!((rows[3]["cluster"].as_str(), figure(&rows[3], "workloads_diff")), ("west", 1.0));
    let cost = figure(&sandbox.csv("whole/comparison.csv")[1], "cost");
    assert!((figure(&rows[2], "cost") + figure(&rows[3], "cost") - cost).abs() < 0.01);
    for shard in 0..2 {
        sandbox.run(&format!("{compare} --shard {shard}/2 --out shards")).exits(0);
    }
    sandbox.run("merge shards --out merged").exits(1);
    assert_eq!(sandbox.files("merged"), sandbox.files("whole"));
}

#[test]
fn a_tie_between_workers_and_a_workers_own_draws_are_random() {
    let sandbox = fleet();
    let compare = "compare scenario.yaml --vary 'workers[west].capacity=2' --summary-only";
    sandbox.run(&format!("{compare} --set 'workloads[own]=none'")).exits(0).prints("20 seeds");
    let latency = "--set 'workers[west].latency.podPlacement={uniform: [1s, 2s]}'";
    sandbox.run(&format!("{compare} {latency}")).exits(0).prints("20 seeds");
}

#[test]
fn a_workers_release_is_traced_to_the_gate_of_that_worker() {
    let sandbox = fleet();
    let class = |name, value| {
        format!(
            "---\n{{apiVersion: kueue.x-k8s.io/v1beta2, kind: WorkloadPriorityClass, metadata: {{name: {name}}}, value: {value}}}\n"
        )
    };
    sandbox.write("worker.yaml", sandbox.read("worker.yaml") + &class("default", 100) + &class("nightly", 10));
    let jobs = "workloads:
  - {name: report, cluster: east, submit: 2m, pods: 8, runtime: 1h, priorityClass: nightly}
  - {name: sweep, cluster: east, submit: 3m, pods: 8, runtime: 1h}";
    sandbox.write("scenario.yaml", sandbox.read("scenario.yaml").replace("workloads:", jobs));
    let compare = sandbox.run("compare scenario.yaml --vary 'workers[east].release=0.20.0'").exits(0);
    compare.prints("'workers[east].kueue.featureGates.WorkloadPriorityClassDefaulting=false'");
}

#[test]
fn a_pick_lists_each_change_under_its_cluster_and_runs_as_it_stands() {
    let sandbox = fleet();
    sandbox.write("own.csv", "name,submit,pods,runtime\nlate,3h,1,10m\n");
    let tune = "tune scenario.yaml --set 'workers[west].trace=own.csv' --minimize 'delay_mean[cluster=*]' \
                --vary 'workers[west].size[cpus]=2,3' --vary 'workers[east].timeout=1m,5m' --budget 60 --out out";
    sandbox.run(tune).exits(0).prints("workers[west].size[cpus]=3");
    let changes = sandbox.read("out/changes.md");
    assert!(changes.lines().any(|line| line.starts_with("| west") && line.contains("nominalQuota")), "{changes}");
    assert!(sandbox.read("out/manifests-west.yaml").contains("12") && !sandbox.path("out/manifests.yaml").exists());
    sandbox.run("run out/pick.yaml --out again").exits(0);
    let (promised, summary) = (&sandbox.csv("out/tuning.csv")[0], sandbox.json("again/summary.json"));
    assert_eq!(summary["workloads"], 4);
    for name in ["delay_mean", "cost"] {
        assert!((figure(promised, name) - summary[name].as_f64().unwrap()).abs() < 0.01, "{name}");
    }
}

#[test]
fn a_search_for_nodes_sizes_the_workers_pools() {
    let sandbox = fleet();
    sandbox.run("tune scenario.yaml --search nodes --require 'wait_p95<=4h' --budget 120 --out out").exits(0);
    let pick = &sandbox.csv("out/tuning.csv")[0];
    assert_eq!(figure(pick, "workers[west].size[cpus]"), 0.0, "{pick:?}");
}

#[test]
fn a_branch_changes_the_manager_and_one_that_is_meant_for_a_worker_is_refused() {
    let sandbox = fleet();
    sandbox.write("pr/manager.yaml", sandbox.read("manager.yaml").replace("Quota: 16", "Quota: 5"));
    sandbox.run("compare scenario.yaml --instead pr/manager.yaml --gate").exits(1).prints("(manager)");
    for name in ["pr/worker.yaml", "pr/other.yaml"] {
        sandbox.write(name, sandbox.read("worker.yaml"));
        let compare = format!("compare scenario.yaml --instead {name}");
        sandbox.run(&compare).exits(2).complains("--instead replaces only the manager's manifests");
    }
}

#[test]
fn what_if_changes_the_cluster_on_which_the_job_waited() {
    let sandbox = fleet();
    let explain = |rest: &str| sandbox.run(&format!("explain scenario.yaml --what-if {rest}")).exits(0);
    explain("job")
        .prints("The job's owner: pods 4 → 2.")
        .prints("on the worker west, ClusterQueue main, cpu of flavor default, nominalQuota 8 → 10")
        .prints("--set 'workers[west].nodes[cpus].count=3'");
    explain("job --set 'workloads[job].cluster=east'").prints(&format!("{EAST_QUOTA}.nominalQuota=12"));
    explain("job --set 'ClusterQueue/all.quota[any][cpu]=8'")
        .prints("on the manager, ClusterQueue all, cpu of flavor any, nominalQuota 8 → 10; and on the worker west");
    explain("first --set dispatcher=incremental --set stepSize=1").prints("--set dispatcher=all-at-once");
}
