//! A MultiKueue fleet: what `validate` says of it, what the manager does, and how a worker is named.

use crate::support::{Row, Sandbox, figure, repository};

const WORKERS: &str = "workers: [{name: east, manifests: [worker.yaml]}, {name: west, manifests: [west.yaml]}]";

/// `s.yaml` is this scenario on a manager with 16 CPUs, and the workers `east` and `west` with 8 each.
fn fleet(scenario: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy(&repository("tests/fixtures/fleet"), ".");
    sandbox.write("west.yaml", sandbox.read("worker.yaml"));
    let start = "manifests: [manager.yaml]\ndefaults: {queue: main, requests: {cpu: 1}, runtime: 1h}";
    sandbox.write("s.yaml", format!("{start}\n{WORKERS}\n{scenario}\n"));
    sandbox
}

fn edit(sandbox: &Sandbox, file: &str, old: &str, new: &str) {
    let text = sandbox.read(file);
    assert!(text.contains(old), "{file} has no {old:?}");
    sandbox.write(file, text.replace(old, new));
}

fn run(sandbox: &Sandbox, flags: &str) -> Vec<Row> {
    sandbox.run(&format!("run s.yaml --out out {flags}")).exits(0);
    sandbox.csv("out/timeline.csv")
}

/// The whole seconds at which the workload has the event on that cluster. The manager's name is empty.
fn times(timeline: &[Row], cluster: &str, workload: &str, event: &str) -> Vec<u32> {
    let is_it = |row: &&Row| row["cluster"] == cluster && row["workload"] == workload && row["event"] == event;
    timeline.iter().filter(is_it).map(|row| figure(row, "time") as u32).collect()
}

/// Each workload of the last run, as `NAME on WORKER`.
fn places(sandbox: &Sandbox) -> Vec<String> {
    sandbox.csv("out/workloads.csv").iter().map(|row| format!("{} on {}", row["workload"], row["cluster"])).collect()
}

#[test]
fn validate_names_the_queue_and_the_namespace_that_a_worker_lacks() {
    let sandbox = fleet("workloads: [{name: job}]");
    assert_eq!(sandbox.run("validate s.yaml").exits(0).stderr, "");
    edit(&sandbox, "west.yaml", "LocalQueue, metadata: {name: main}", "LocalQueue, metadata: {name: other}");
    sandbox.run("validate s.yaml").exits(0).complains("the worker `west` has no LocalQueue `default/main`");

    let sandbox = fleet("workloads: [{name: job, namespace: vision}]");
    for file in ["manager.yaml", "worker.yaml"] {
        edit(&sandbox, file, "LocalQueue, metadata: {", "LocalQueue, metadata: {namespace: vision, ");
    }
    let output = sandbox.run("validate s.yaml").exits(0).complains("the worker `west` has no namespace `vision`");
    assert!(!output.stderr.contains("`east`"), "{}", output.stderr);
    run(&sandbox, "");
    assert_eq!(places(&sandbox), ["vision/job on east"]);
}

#[test]
fn validate_finds_a_job_that_fits_the_manager_and_no_worker() {
    let sandbox = fleet("workloads: [{name: big, pods: 12}]");
    sandbox.run("validate s.yaml").exits(0).complains("big can run on no worker");
    edit(&sandbox, "west.yaml", "Quota: 8", "Quota: 12");
    assert_eq!(sandbox.run("validate s.yaml").exits(0).stderr, "");
}

#[test]
fn validate_warns_of_a_manager_quota_far_from_the_workers_sum() {
    let with = |cpus: u32| {
        let sandbox = fleet("workloads: [{name: job}]");
        edit(&sandbox, "manager.yaml", "Quota: 16", &format!("Quota: {cpus}"));
        sandbox.run("validate s.yaml")
    };
    with(11).exits(0).complains("is 11 and its workers have 16 in all, so workers stand idle");
    with(33).exits(0).complains("is 33 and its workers have 16 in all, so jobs wait on the workers");
    assert_eq!([12, 32].map(|cpus| with(cpus).exits(0).stderr), ["", ""]);
}

#[test]
fn an_unknown_worker_is_an_error_wherever_it_is_named() {
    for scenario in [
        "workloads: [{name: job, cluster: eats}]",
        "events: [{at: 1h, disconnect: eats}]",
        "events: [{at: 1h, cluster: eats, stockout: all}]",
        "delays: [{cluster: eats, reaction: admit, takes: 1s}]",
    ] {
        fleet(scenario).run("validate s.yaml").exits(2).complains("`eats`").complains("`east`").complains("s.yaml:4");
    }
    let sandbox = fleet("trace: jobs.csv");
    sandbox.write("jobs.csv", "name,submit,cluster\na,0,west\nb,0,eats\n");
    sandbox.run("validate s.yaml").exits(2).complains("`eats`").complains("jobs.csv:3");
    fleet("").run("run s.yaml --set 'workers[eats].timeout=1m'").exits(2).complains("`eats`").complains("`east`");
}

#[test]
fn a_list_of_workers_that_cannot_be_meant_is_refused() {
    for (new, complaint) in [
        ("name: east,", "two workers are named `east`"),
        ("name: '',", "the worker's name is empty"),
        ("name: west, scenario: scenario.yaml,", "a worker cannot have workers"),
        ("name: west, node: 2x8,", "`nodes`"),
    ] {
        let sandbox = fleet("");
        edit(&sandbox, "s.yaml", "name: west,", new);
        sandbox.run("validate s.yaml").exits(2).complains(complaint);
    }
}

#[test]
fn a_manager_without_workers_runs_and_says_what_it_assumed() {
    let sandbox = fleet("workloads: [{name: job}]");
    edit(&sandbox, "s.yaml", WORKERS, "");
    sandbox.run("run s.yaml --out out").exits(0).complains("no `workers` are given");
    assert_eq!(sandbox.json("out/summary.json")["finished"], 1);
}

#[test]
fn an_automated_quota_is_the_sum_over_the_workers_that_are_connected() {
    let sandbox = fleet("workloads: [{name: job, runtime: 3h}]\nevents: [{at: 1h, disconnect: west, for: 30s}]");
    edit(&sandbox, "manager.yaml", "clusters: [east, west]", "clusters: [east, west], quotaManagement: Automated");
    edit(&sandbox, "west.yaml", "Quota: 8", "Quota: 12");
    let quotas = |is_on: bool| {
        run(&sandbox, &format!("--set kueue.featureGates.MultiKueueManagerQuotaAutomation={is_on}"));
        let rows = sandbox.csv("out/queues.csv").into_iter().filter(|row| row["cluster"].is_empty());
        let mut quotas: Vec<_> = rows.map(|row| (figure(&row, "time") as u32, figure(&row, "quota"))).collect();
        quotas.dedup_by_key(|&mut (_, quota)| quota);
        quotas
    };
    assert_eq!(quotas(true), [(0, 20.0), (3600, 8.0), (3635, 20.0)]);
    assert_eq!(quotas(false), [(0, 16.0)]);
}

#[test]
fn a_job_preempts_on_every_worker_unless_preemption_is_orchestrated() {
    let sandbox = fleet(
        "workloads:
  - {name: a, cluster: east, pods: 8}
  - {name: b, cluster: west, pods: 8}
  - {name: urgent, submit: 10m, pods: 8, priority: 100}",
    );
    for file in ["worker.yaml", "west.yaml"] {
        edit(
            &sandbox,
            file,
            "namespaceSelector:",
            "preemption: {withinClusterQueue: LowerPriority}, namespaceSelector:",
        );
    }
    let victims = |flags: &str| {
        let timeline = run(&sandbox, flags);
        assert!(times(&timeline, "", "urgent", "Admitted")[0] < 610);
        timeline.iter().filter(|row| row["event"] == "Evicted" && row["by"] == "urgent").count()
    };
    let gate = "kueue.featureGates.MultiKueueOrchestratedPreemption=true";
    assert_eq!([victims(""), victims(&format!("--set {gate} --set 'workers[*].{gate}'"))], [2, 1]);
}

/// `job` runs on east, since west is full for its first five minutes.
const ON_EAST: &str = "workloads:
  - {name: own, cluster: west, pods: 8, runtime: 5m}
  - {name: job, submit: 1m, pods: 8, runtime: 5h, checkpoint: 10m}";

#[test]
fn the_copy_of_a_job_deleted_during_a_cut_waits_for_garbage_collection() {
    let sandbox =
        fleet(&format!("{ON_EAST}\nevents: [{{at: 10m, disconnect: east, for: 1m}}, {{at: 610, delete: job}}]"));
    // The manager tries again after 5, 15, 35 and 75 seconds, so it has east again at 675.
    assert_eq!(times(&run(&sandbox, ""), "east", "job", "Deleted"), [720]);
    assert_eq!(times(&run(&sandbox, "--set gcInterval=30m"), "east", "job", "Deleted"), [1800]);
    let timeline = run(&sandbox, "--set gcInterval=0");
    assert_eq!(["Deleted", "Finished"].map(|event| times(&timeline, "east", "job", event).len()), [0, 1]);
}

#[test]
fn a_job_on_a_lost_worker_is_sent_again_after_the_timeout() {
    let sandbox = fleet(&format!("{ON_EAST}\nevents: [{{at: 10m, disconnect: east, for: 1h}}]"));
    assert_eq!(times(&run(&sandbox, ""), "", "job", "Evicted"), [1500]);
    assert_eq!(times(&run(&sandbox, "--set workerLostTimeout=2h"), "", "job", "Evicted"), [0; 0]);
}

#[test]
fn a_checkpoint_goes_with_the_job_to_another_worker() {
    let sandbox = fleet(&format!("{ON_EAST}\nevents: [{{at: 65m, cluster: east, apply: held.yaml}}]"));
    let held =
        sandbox.read("worker.yaml").replace("namespaceSelector:", "stopPolicy: HoldAndDrain, namespaceSelector:");
    sandbox.write("held.yaml", held);
    let timeline = run(&sandbox, "");
    let ran = times(&timeline, "west", "job", "Finished")[0] - times(&timeline, "west", "job", "PodsReady")[0];
    assert_eq!(ran, 4 * 3600);
}

#[test]
fn an_event_with_a_cluster_follows_that_workers_timeline() {
    let sandbox = fleet(&format!("{ON_EAST}\nevents: [{{cluster: west, after: job.Deleted, delay: 1m, finish: own}}]"));
    let timeline = run(&sandbox, "");
    assert_eq!(times(&timeline, "west", "own", "Finished"), [times(&timeline, "west", "job", "Deleted")[0] + 60]);
}

#[test]
fn explore_finds_the_race_of_two_workers_and_the_replay_repeats_it() {
    let sandbox = fleet(
        "workloads: [{name: job, pods: 8, runtime: 10m}, {name: own, cluster: east, submit: 1m, pods: 8, runtime: 1m}]
expect: [{event: own.Admitted, within: 2m}]",
    );
    sandbox.run("explore s.yaml --seeds 40 --out found").exits(1).prints("kueue-sim run found/replay-1.yaml");
    let failed = sandbox.csv("found/seeds.csv").iter().filter(|row| row["verdict"] == "failed").count();
    assert!((8..=32).contains(&failed), "{failed} of 40 seeds");
    let elsewhere = Sandbox::with("replay.yaml", sandbox.read("found/replay-1.yaml"));
    elsewhere.run("run replay.yaml --out out").exits(1);
    assert_eq!(places(&elsewhere), ["job on east", "own on east"]);
}

#[test]
fn an_override_changes_the_worker_that_it_names_and_no_other() {
    let sandbox = fleet("workloads: [{name: a, pods: 6}, {name: b, submit: 1m, pods: 6}]");
    for (small, other) in [("east", "west"), ("west", "east")] {
        run(&sandbox, &format!("--set 'workers[{small}].ClusterQueue/main.quota[default][cpu]=4'"));
        assert_eq!(places(&sandbox), [format!("a on {other}"), format!("b on {other}")]);
    }
    run(&sandbox, "--set 'workers[*].ClusterQueue/main.quota[default][cpu]=4'");
    assert_eq!(places(&sandbox), ["a on ", "b on "]);
}

#[test]
fn a_workers_own_trace_joins_the_managers_and_a_name_in_both_gets_the_workers() {
    let sandbox = fleet("trace: jobs.csv");
    sandbox.write("jobs.csv", "name,submit,pods,cluster\na,1m,8,\nb,0,8,east\n");
    sandbox.write("own.csv", "name,submit,pods\na,2h,1\nc,2h,1\n");
    run(&sandbox, "--set 'workers[west].trace=own.csv'");
    assert_eq!(places(&sandbox), ["a on west", "b on east", "a@west on west", "c on west"]);
}

#[test]
fn explain_names_the_workers_that_were_asked_and_the_wait_on_each() {
    let sandbox = fleet("");
    let output = sandbox.run("explain scenario.yaml job").exits(0);
    let output = output.prints("The manager asked east and west. It last ran on east.");
    for (worker, holder) in [("east", "(own)"), ("west", "(first)")] {
        let is_it =
            |line: &str| line.starts_with(worker) && line.contains("waiting for quota") && line.ends_with(holder);
        assert!(output.stdout.lines().any(is_it), "{}", output.stdout);
    }
    sandbox.run("explain scenario.yaml own").exits(0).prints("It was submitted straight to the worker east.");
}

/// The kinds of the last run's findings.
fn findings(sandbox: &Sandbox) -> Vec<String> {
    let summary = sandbox.json("out/summary.json");
    summary["findings"].as_array().unwrap().iter().map(|each| each["kind"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn copies_that_time_out_on_a_worker_that_never_returns_do_not_keep_the_run_going() {
    let events = "events: [{at: 65m, disconnect: east}, {at: 65m, cluster: east, scale: cpus, count: 0}]";
    let sandbox = fleet(&format!("{ON_EAST}\n{events}"));
    edit(&sandbox, "s.yaml", "name: east,", "name: east, nodes: [{name: cpus, allocatable: {cpu: 8}}],");
    for flags in ["", "--until 30d"] {
        let timeline = run(&sandbox, flags);
        assert!(times(&timeline, "east", "job", "Evicted").len() > 1);
        let summary = sandbox.json("out/summary.json");
        assert_eq!(summary["ended"], "done");
        assert!(summary["end_time"].as_f64().unwrap() < summary["makespan"].as_f64().unwrap() + 5.0);
        assert!(!findings(&sandbox).contains(&"ran_twice".into()));
    }
}

#[test]
fn a_job_that_the_manager_preempts_on_a_lost_worker_is_not_blamed_on_the_lost_timeout() {
    let urgent = "  - {name: urgent, submit: 70m, pods: 9, priority: 100, runtime: 5m}";
    let sandbox = fleet(&format!("{ON_EAST}\n{urgent}\nevents: [{{at: 65m, disconnect: east, for: 2h}}]"));
    edit(&sandbox, "west.yaml", "nominalQuota: 8", "nominalQuota: 9");
    edit(&sandbox, "s.yaml", "cluster: west, pods: 8", "cluster: west, pods: 9");
    let preempts = "namespaceSelector: {}, preemption: {withinClusterQueue: LowerPriority},";
    edit(&sandbox, "manager.yaml", "namespaceSelector: {},", preempts);
    let command = "run s.yaml --out out --set workerLostTimeout=3h";
    sandbox.run(command).exits(0).prints("a longer `workerLostTimeout` does not help");

    edit(&sandbox, "manager.yaml", "LowerPriority", "Never");
    sandbox.run(command).exits(0);
    assert!(!findings(&sandbox).contains(&"ran_twice".into()));
}

#[test]
fn a_job_that_leaves_a_lost_worker_keeps_the_last_checkpoint_before_the_cut() {
    let sandbox = fleet(&format!("{ON_EAST}\nevents: [{{at: 65m, disconnect: east}}]"));
    let timeline = run(&sandbox, "");
    let ran = times(&timeline, "west", "job", "Finished")[0] - times(&timeline, "west", "job", "PodsReady")[0];
    assert_eq!((ran, times(&timeline, "east", "job", "Finished").len()), (4 * 3600, 1));
    assert_eq!(findings(&sandbox), ["ran_twice"]);

    // It loses the 4 minutes since the checkpoint, and the 15 for which the manager waits.
    let lost = figure(&sandbox.csv("out/workloads.csv")[1], "work_lost");
    assert!((lost - 19.0 * 60.0).abs() < 5.0, "{lost}");
    sandbox.run("explain s.yaml job").exits(0).prints("running, on work that was then lost");
    // Of 5h20m, east did the hour that was kept. West did the other four, and its own job.
    for (cluster, minutes) in [("east", 60.0), ("west", 245.0)] {
        let goodput = &sandbox.json("out/summary.json")["by_cluster"][cluster]["resources"]["cpu"]["goodput"];
        assert!((goodput.as_f64().unwrap() - minutes / 320.0).abs() < 0.01, "{cluster}: {goodput}");
    }
}

#[test]
fn a_job_that_has_not_moved_when_the_worker_returns_keeps_its_later_checkpoints() {
    let sandbox = fleet(&format!("{ON_EAST}\nevents: [{{at: 65m, disconnect: east, for: 1h}}]"));
    let timeline = run(&sandbox, "--set 'workloads[own].runtime=9h'");
    let ran = times(&timeline, "east", "job", "Finished")[0] - times(&timeline, "east", "job", "PodsReady")[1];
    assert_eq!(ran, 3 * 3600);
    assert!(figure(&sandbox.csv("out/workloads.csv")[1], "work_lost") < 600.0);
}

#[test]
fn a_low_manager_quota_is_in_order_as_far_as_the_workers_own_jobs_explain_it() {
    let with = |pods: u32| {
        let sandbox = fleet(&format!("workloads: [{{name: job}}, {{name: own, cluster: east, pods: {pods}}}]"));
        edit(&sandbox, "manager.yaml", "Quota: 16", "Quota: 8");
        sandbox.run("validate s.yaml").exits(0)
    };
    assert_eq!(with(8).stderr, "");
    with(1).complains("workers stand idle");
}

#[test]
fn a_key_of_the_whole_fleet_is_refused_on_a_worker() {
    let sandbox = fleet("workloads: [{name: job}]");
    for (key, value) in [("seed", "3"), ("until", "1h"), ("phase", "0"), ("expect", "[]"), ("workerLostTimeout", "1m")]
    {
        for command in ["run s.yaml --set", "compare s.yaml --vary"] {
            let output = sandbox.run(&format!("{command} 'workers[east].{key}={value}'")).exits(2);
            output.complains("is the manager's").complains(&format!("write the key as `{key}`"));
        }
    }
    edit(&sandbox, "s.yaml", "name: west,", "name: west, seed: 3,");
    sandbox.run("validate s.yaml").exits(2).complains("s.yaml:3").complains("move it to the top level");
}

#[test]
fn validate_finds_a_job_that_requests_nothing_and_so_is_never_sent() {
    let sandbox = fleet("workloads: [{name: empty}, {name: own, cluster: east}, {name: zero, requests: {cpu: 0}}]");
    edit(&sandbox, "s.yaml", "requests: {cpu: 1}, ", "");
    sandbox.run("validate s.yaml").exits(0).complains("empty can never start: a job that requests nothing");
    run(&sandbox, "--until 2h");
    assert_eq!(places(&sandbox), ["empty on ", "own on east", "zero on east"]);
}
