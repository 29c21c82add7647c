//! `compare`: its variants, its intervals and its words.

use crate::support::{Row, Sandbox, cluster_queue, figure, flaky_backlog, one_queue};

fn column(rows: &[Row], name: &str) -> Vec<String> {
    rows.iter().map(|row| row[name].clone()).collect()
}

#[test]
fn the_default_is_six_policies_with_the_baseline_first() {
    let sandbox = flaky_backlog();
    sandbox
        .run("compare s.yaml")
        .exits(0)
        .prints("40 workloads, 6 variants, 20 seeds")
        .prints("Who wins and who loses");
    let rows = sandbox.csv("results/s/comparison.csv");
    assert_eq!(rows[0]["variant"], "baseline");
    assert_eq!(column(&rows, "timestamp"), ["Eviction", "Eviction", "Eviction", "Creation", "Creation", "Creation"]);
    assert_eq!(column(&rows, "backoffLimitCount"), ["none", "1", "3", "none", "1", "3"]);
    assert_eq!(sandbox.csv("results/s/runs.csv").len(), 120);
    assert_eq!(sandbox.csv("results/s/workload-differences.csv").len(), 5 * 40);
}

#[test]
fn varied_keys_are_crossed_with_the_named_variants() {
    let sandbox = flaky_backlog();
    sandbox.write("s.yaml", sandbox.read("s.yaml") + "\nvariants: {quick: {timeout: 4m}}");
    sandbox.run("compare s.yaml --vary backoffLimitCount=1,2 --set timeout=8m --seeds 1 --out o").exits(0);
    let rows = sandbox.csv("o/comparison.csv");
    let limits =
        ["backoffLimitCount=1", "backoffLimitCount=2", "quick backoffLimitCount=1", "quick backoffLimitCount=2"];
    assert_eq!(column(&rows[1..], "variant"), limits);
    assert_eq!((rows[0]["backoffLimitCount"].as_str(), rows[1]["verdict"].as_str()), ("none", "too few seeds"));
    assert_eq!(rows[1]["paired_wait_mean_diff_low"], "");
}

#[test]
fn each_printed_command_reruns_its_row() {
    let sandbox = flaky_backlog();
    sandbox.write("my s.yaml", sandbox.read("s.yaml") + "\nvariants: {\"it's quick\": {timeout: 4m}}");
    let flags = "--vary 'ClusterQueue/main.quota[default][cpu]=9,12' --set timeout=8m --stockout 10m:20m --seed 5";
    let output = sandbox.run(&format!("compare 'my s.yaml' {flags} --seeds 1 --out o")).exits(0);
    let commands: Vec<_> = output.stdout.lines().filter_map(|line| line.trim().strip_prefix("kueue-sim ")).collect();
    let rows = sandbox.csv("o/runs.csv");
    assert_eq!((commands.len(), rows.len()), (4, 4));
    for (command, row) in commands.iter().zip(&rows) {
        sandbox.run(command).exits(0);
        let summary = sandbox.json("results/rerun/summary.json");
        assert!(
            ["timeouts", "time_to_start_mean", "makespan"].iter().all(|key| summary[key] == figure(row, key)),
            "{command}"
        );
    }
}

#[test]
fn the_bytes_do_not_depend_on_the_number_of_jobs() {
    let sandbox = flaky_backlog();
    let printed = |jobs| sandbox.run(&format!("compare s.yaml --seeds 4 --jobs {jobs} --out {jobs}")).exits(0).stdout;
    assert_eq!(printed(1), printed(5));
    assert_eq!(sandbox.files("1"), sandbox.files("5"));
}

/// Nothing queues, so a wait is a start-up time, and its mean truly differs by 90 s - 60 s.
#[test]
fn a_row_s_intervals_all_cover_their_known_differences_95_times_in_100() {
    let workloads = (0..12).map(|n| format!("  - {{name: w{n}}}\n")).collect::<String>();
    let rest = "latency: none\nkueue: {waitForPodsReady: {timeout: 10h}}
defaults: {requests: {cpu: 1}, runtime: 1s, startup: {exponential: 60s}}
variants: {slower: {defaults.startup: {uniform: [0s, 180s]}}}\nworkloads:\n";
    let sandbox = Sandbox::with("s.yaml", one_queue(100) + rest + &workloads);
    let covers = |trial: &u32| {
        sandbox.run(&format!("compare s.yaml --seed {} --seeds 4 --jobs 1 --summary-only --out o", trial * 4)).exits(0);
        let row = &sandbox.csv("o/comparison.csv")[1];
        // The p95 of twelve is their maximum, whose mean is 180 s × 12/13 here and 60 s × (1 + 1/2 + ... + 1/12) there.
        let known = [("wait_mean", 30.0), ("wait_p95", 166.154 - 186.193), ("quota_held_not_ready:cpu", 360.0)];
        let ends = |name| ["low", "high"].map(|end| figure(row, &format!("{name}_diff_{end}")));
        known.into_iter().all(|(name, truth)| ends(name)[0] <= truth && truth <= ends(name)[1])
    };
    // At least 380 of 400, less two and a half standard deviations. All 400 would mean that the intervals are too wide.
    let covered = (0..400).filter(covers).count();
    assert!((369..400).contains(&covered), "{covered}");
}

#[test]
fn variants_that_act_alike_show_no_difference_at_all() {
    let sandbox = flaky_backlog();
    sandbox.write(
        "s.yaml",
        sandbox.read("s.yaml") + "\nvariants: {same: {timeout: 600s}, roomy: {backoffLimitCount: 1000}}",
    );
    sandbox.run("compare s.yaml --out o").exits(0).prints("no difference at all").prints("not run twice: same.");
    let rows = sandbox.csv("o/comparison.csv");
    assert_eq!(column(&rows, "verdict"), ["baseline", "identical"]);
    let (costs, differences): (Vec<_>, Vec<_>) =
        rows[1].keys().filter(|key| key.contains("_diff")).partition(|key| key.starts_with("cost"));
    assert!(costs.iter().all(|&key| rows[1][key].is_empty()), "nothing has a price");
    assert!(differences.len() > 60 && differences.iter().all(|key| figure(&rows[1], key) == 0.0));
}

#[test]
fn a_policy_does_not_look_faster_for_deactivating_its_slow_workloads() {
    let rest = "latency: none\nkueue: {waitForPodsReady: {timeout: 1m}}\ndefaults: {requests: {cpu: 1}, runtime: 1m}
workloads: [{name: quick, startup: 10s}, {name: slow, submit: 2s, startup: [never, 10s]}]";
    let sandbox = Sandbox::with("s.yaml", one_queue(2) + rest);
    sandbox
        .run("compare s.yaml --vary backoffLimitCount=0 --out o")
        .exits(0)
        .prints("1 more workload lost and a mean delay 30s longer");
    let row = &sandbox.csv("o/comparison.csv")[1];
    let columns = ["time_to_start_mean_diff", "paired_wait_mean_diff", "started_only_in_baseline"];
    assert_eq!(columns.map(|column| figure(row, column)), [-60.0, 0.0, 1.0]);
    let slow = &sandbox.csv("o/workload-differences.csv")[1];
    assert_eq!((slow["wait_diff"].as_str(), slow["deactivated"].as_str()), ("", "1"));
}

#[test]
fn the_groups_that_win_and_lose_are_named() {
    let rest = "latency: none\nworkloads:
  - {name: first, requests: {cpu: 3}, runtime: 100s}
  - {name: large, submit: 2s, requests: {cpu: 4}, runtime: 100s}
  - {name: small, submit: 4s, requests: {cpu: 1}, runtime: 200s}";
    let sandbox = Sandbox::with("s.yaml", one_queue(4) + rest);
    sandbox.run("compare s.yaml --vary ClusterQueue/main.spec.queueingStrategy=StrictFIFO --out o").exits(0);
    let sizes = sandbox.csv("o/group-differences.csv").into_iter().filter(|row| row["by"] == "size");
    let sizes: Vec<_> =
        sizes.map(|row| format!("{}: {} {}", row["group"], row["verdict"], row["wait_mean_diff"])).collect();
    assert_eq!(sizes, ["1 cpu: worse 196.000", "3 to 4 cpu: better -52.000"]);
}

#[test]
fn workloads_are_paired_by_name_when_a_variant_has_others() {
    let rest = "latency: none\ndefaults: {requests: {cpu: 1}, runtime: 1s}
workloads: [{name: a, startup: 5s}, {name: b, submit: 9s, startup: 7s}]
variants: {other: {workloads: [{name: b, startup: 8s}, {name: c, submit: 9s}]}}";
    let sandbox = Sandbox::with("s.yaml", one_queue(2) + rest);
    sandbox.run("compare s.yaml --out o").exits(0);
    assert_eq!(column(&sandbox.csv("o/workload-differences.csv"), "wait_diff"), ["", "1.000"]);
}

#[test]
fn a_workload_that_a_variant_leaves_out_is_lost() {
    let rest = "latency: none\ndefaults: {requests: {cpu: 1}, runtime: 1s}
workloads: [{name: a}, {name: b, submit: 9s}]
variants: {other: {workloads: [{name: c}, {name: b, submit: 9s}]}}";
    let sandbox = Sandbox::with("s.yaml", one_queue(2) + rest);
    sandbox.run("compare s.yaml").exits(0).prints("and it hurts queue main (lost from 0 to 1).");
}

#[test]
fn settings_that_were_never_exercised_are_no_tie() {
    let sandbox = Sandbox::with("s.yaml", one_queue(2) + "workloads: [{requests: {cpu: 1}, runtime: 1m}]");
    let output = sandbox.run("compare s.yaml --out o").exits(0).prints("never exercised").prints("--stockout");
    assert!(!output.stdout.contains("no clear difference") && !output.stdout.contains("no difference"));
    assert_eq!(sandbox.csv("o/comparison.csv")[1]["verdict"], "not exercised");
}

#[test]
fn one_seed_is_enough_unless_something_is_drawn_or_a_tie_matters() {
    let seeds = |second: &str| {
        let rest = format!(
            "defaults: {{requests: {{cpu: 2}}, runtime: 1m}}\nworkloads: [{{submit: 0s}}, {{submit: 2s}}, {second}]"
        );
        let sandbox = Sandbox::with("s.yaml", one_queue(2) + &rest);
        sandbox.run("compare s.yaml --out o").exits(0);
        figure(&sandbox.csv("o/comparison.csv")[0], "seeds")
    };
    assert_eq!(
        ["{submit: 4s}", "{submit: 2.5s}", "{submit: 4s, startup: {exponential: 5s}}"].map(seeds),
        [1.0, 20.0, 20.0]
    );
}

/// Past 2,000 workloads no other seed is tried, so the draw itself must be seen.
#[test]
fn a_deadline_that_is_drawn_makes_a_large_scenario_random() {
    let rest = "latency: none\ntieBreak: arrival\ntrace: jobs.csv
defaults: {requests: {cpu: 1}, runtime: 1m, activeDeadline: {uniform: [30s, 90s]}}";
    let sandbox = Sandbox::with("s.yaml", one_queue(2) + rest);
    sandbox.write("jobs.csv", format!("submit\n{}", (0..2001).map(|n| format!("{}\n", n * 100)).collect::<String>()));
    sandbox.run("compare s.yaml --vary capacity=0.5 --seeds 1 --summary-only").exits(0).prints("2 variants, 1 seed.");
}

#[test]
fn all_variants_share_one_window_and_a_stalled_tail_stands_apart() {
    let rest = "latency: none\nkueue: {waitForPodsReady: {timeout: 1m}}\ndefaults: {requests: {cpu: 1}}
workloads: [{name: fine, runtime: 150s}, {name: broken, submit: 2s, runtime: 1s, startup: never}]";
    let sandbox = Sandbox::with("s.yaml", one_queue(2) + rest);
    sandbox
        .run("compare s.yaml --vary backoffLimitCount=1 --seeds 1 --out o")
        .exits(0)
        .prints("left broken unfinished");
    let runs = sandbox.csv("o/runs.csv");
    assert_eq!(column(&runs, "ended"), ["stalled", "done"]);
    assert_eq!(column(&runs, "window"), ["182.000", "182.000"]);
    assert_eq!(column(&runs, "utilization:cpu"), ["0.412088", "0.412088"]);
    assert_eq!(column(&runs, "quota_held_not_ready:cpu"), ["120", "120"]);
    assert!(figure(&runs[0], "quota_held_in_tail:cpu") > 9000.0 && figure(&runs[1], "stalled_tail") == 0.0);
}

#[test]
fn a_key_with_no_effect_is_an_error() {
    let rest =
        format!("  - {}\nworkloads: [{{requests: {{cpu: 1}}, runtime: 1m, startup: 1s}}]", cluster_queue("idle", 1));
    let sandbox = Sandbox::with("s.yaml", one_queue(2) + &rest);
    for key in ["defaults.startup=1s,2s", "ClusterQueue/idle.quota[default][cpu]=1,2", "timeout=5m,300s"] {
        sandbox.run(&format!("compare s.yaml --vary '{key}' --vary backoffLimitCount=1,2")).exits(2).complains("tie");
    }
    sandbox.run("compare s.yaml --vary seed=1,2").exits(2).complains("--seeds");
    assert!(!sandbox.path("results").exists());
}

#[test]
fn too_many_variants_or_runs_are_refused_at_once() {
    let sandbox = flaky_backlog();
    let many = (1..=200).map(|n| n.to_string()).collect::<Vec<_>>().join(",");
    sandbox
        .run(&format!("compare s.yaml --vary timeout={many} --vary backoffLimitCount={many}"))
        .exits(2)
        .complains("limit of 10000 variants");
    sandbox.run("compare s.yaml --seeds 4000000000").exits(2).complains("limit of 200000 runs");
}

#[test]
fn a_warning_comes_once_for_all_variants() {
    let sandbox = Sandbox::with("jobs.csv", "submit,runtime,cpu\n0,60,1\n");
    let stderr = sandbox.run("compare --trace jobs.csv").exits(0).stderr;
    let warnings: Vec<_> = stderr.lines().filter(|line| line.starts_with("warning")).collect();
    assert!(!warnings.is_empty() && sandbox.path("results/adhoc/runs.csv").exists());
    assert!(warnings.iter().all(|warning| stderr.matches(warning).count() == 1), "{stderr}");
}

#[test]
fn switching_admission_fair_sharing_on_reaches_the_queues() {
    let jobs = (0..8).map(|n| format!("job-{n},{},{n},1,1h\n", if n < 6 { "busy" } else { "quiet" }));
    let sandbox = Sandbox::with("jobs.csv", format!("name,queue,submit,cpu,runtime\n{}", jobs.collect::<String>()));
    let local = |name| {
        format!(
            "  - {{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {{name: {name}}}, spec: {{clusterQueue: main}}}}\n"
        )
    };
    sandbox.write("s.yaml", crate::support::one_queue(1) + &local("busy") + &local("quiet") + "trace: jobs.csv");
    sandbox.run("compare s.yaml --vary admissionFairSharing=on,off --out o").exits(0);
    let rows = sandbox.csv("o/comparison.csv");
    assert_eq!(rows.iter().map(|row| &*row["admissionFairSharing"]).collect::<Vec<_>>(), ["off", "on"]);
    let groups = sandbox.csv("o/group-differences.csv");
    assert!(figure(groups.iter().find(|row| row["group"] == "quiet").unwrap(), "wait_mean_diff") < -3600.0);
}
