//! `tune`.

use std::collections::BTreeMap;

use crate::support::{Row, Sandbox, cluster_queue, figure, flaky_backlog, one_queue};

const KEYS: [&str; 4] = ["timestamp", "timeout", "backoffLimitCount", "backoffBaseSeconds"];

fn setting(row: &Row) -> [String; 4] {
    KEYS.map(|key| row[key].clone())
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// The truth comes from trying every setting on 20 seeds that `tune` never sees. Its own seeds can favour a near
/// miss, as those from 0 do, so it starts five times.
#[test]
fn finds_a_setting_as_good_as_the_best_in_a_fraction_of_the_runs() {
    let sandbox = flaky_backlog();
    let space = "--vary timestamp=Eviction,Creation --vary timeout=20m,10m,5m,3m,2m,1m \
                 --vary backoffLimitCount=none,2,1 --vary backoffBaseSeconds=10,60,300";
    sandbox.run(&format!("compare s.yaml {space} --seed 1000 --seeds 20 --summary-only --out all")).exits(0);
    let runs = sandbox.csv("all/runs.csv");
    assert_eq!(runs.len(), 2160);
    let mut goals: BTreeMap<_, Vec<f64>> = BTreeMap::new();
    for run in runs.iter().filter(|run| run["deactivated_sound"] == "0") {
        goals.entry(setting(run)).or_default().push(figure(run, "turnaround_mean"));
    }
    goals.retain(|_, values| values.len() == 20);
    let best = goals.values().min_by(|a, b| mean(a).total_cmp(&mean(b))).unwrap();

    let cannot_be_told_from_best = |seed: &u32| {
        let aim = "--minimize turnaround_mean --require 'deactivated_sound<=0'";
        sandbox.run(&format!("tune s.yaml {space} {aim} --seed {seed} --out t")).exits(0).prints("runner-up");
        let tried = sandbox.csv("t/tuning.csv");
        assert!(tried.iter().map(|row| figure(row, "search_seeds") + figure(row, "fresh_seeds")).sum::<f64>() <= 400.0);
        let gaps: Vec<f64> = goals[&setting(&tried[0])].iter().zip(best).map(|(pick, best)| pick - best).collect();
        assert!(mean(&gaps) < 0.03 * mean(best), "{:?} is {} s behind", setting(&tried[0]), mean(&gaps));
        let variance = gaps.iter().map(|gap| (gap - mean(&gaps)).powi(2)).sum::<f64>() / 19.0;
        mean(&gaps) <= 2.093 * (variance / 20.0).sqrt()
    };
    assert!((0..1000).step_by(200).filter(cannot_be_told_from_best).count() >= 4);
}

#[test]
fn the_printed_configuration_gives_the_picks_figures() {
    let sandbox = flaky_backlog();
    let space =
        "--vary timestamp=Creation --vary timeout=4m,5m --vary backoffLimitCount=20 --vary backoffBaseSeconds=7";
    let output =
        sandbox.run(&format!("tune s.yaml {space} --budget 240 --out t")).exits(0).prints("kind: Configuration");
    sandbox.run(output.stdout.lines().last().unwrap().trim().strip_prefix("kueue-sim ").unwrap()).exits(0);
    sandbox.write("bare.yaml", sandbox.read("s.yaml").replace("kueue: {waitForPodsReady: {timeout: 10m}}", ""));
    sandbox.run("run bare.yaml -f t/kueue-config.yaml").exits(0);
    assert_eq!(sandbox.read("results/bare/timeline.csv"), sandbox.read("results/s/timeline.csv"));
}

#[test]
fn a_timeout_of_never_is_written_as_a_duration_that_kueue_can_read() {
    let rest = "kueue: {waitForPodsReady: {timeout: 1m}}
workloads: [{requests: {cpu: 1}, runtime: 1m, startup: [5m, 5m, 5m, 1s]}]";
    let sandbox = Sandbox::with("s.yaml", one_queue(2) + rest);
    sandbox
        .run("tune s.yaml --vary timeout=never --minimize wait_p95 --budget 30")
        .exits(0)
        .prints("timeout: 876000h\n");
    sandbox.run("validate results/s/kueue-config.yaml").exits(0);
}

#[test]
fn says_when_nothing_meets_the_requirements_and_shows_the_nearest() {
    let sandbox = flaky_backlog();
    let output = sandbox.run("tune s.yaml --require 'wait_p95<=1s' --budget 40 --out t").exits(0);
    assert!(!output.prints("meets the requirements. The nearest is").stdout.contains("Configuration"));
    assert!(sandbox.csv("t/tuning.csv").iter().all(|row| row["meets_constraints"] == "false"));
}

#[test]
fn the_goal_may_be_a_varied_key() {
    let rest = "defaults: {requests: {cpu: 2}, runtime: 1h}\nworkloads: [{submit: 0s}, {submit: 2s}, {submit: 4s}]";
    let sandbox = Sandbox::with("s.yaml", one_queue(2) + rest);
    let key = "ClusterQueue/main.quota[default][cpu]";
    let command = format!("tune s.yaml --vary '{key}=16,8,7,6,5,4' --minimize '{key}' --require 'wait_max<=1m'");
    sandbox.run(&command).exits(0).prints(&format!("The pick is {key}=6.")).prints("in 7 runs");
}

#[test]
fn the_pick_does_not_depend_on_the_number_of_jobs() {
    let sandbox = flaky_backlog();
    let printed = |jobs| sandbox.run(&format!("tune s.yaml --budget 50 --jobs {jobs} --out {jobs}")).exits(0).stdout;
    assert_eq!(printed(1), printed(3));
    assert_eq!(sandbox.files("1"), sandbox.files("3"));
}

#[test]
fn a_slip_in_the_aim_gets_its_fix() {
    let sandbox = flaky_backlog();
    sandbox.run("tune s.yaml --minimize wait_p59").exits(2).complains("wait_p95");
    sandbox.run("tune s.yaml --require wait_p95=1h").exits(2).complains("in quotes");
    sandbox.run("tune s.yaml --require 'utilization>=80'").exits(2).complains("80%");
}

#[test]
fn settings_that_were_never_exercised_are_named_as_such() {
    let sandbox = Sandbox::with("s.yaml", one_queue(2) + "workloads: [{requests: {cpu: 1}, runtime: 1m}]");
    sandbox.run("tune s.yaml --budget 30").exits(0).prints("Keep the baseline").prints("never exercised");
}

/// `main`'s starts often fail, so a short timeout saves quota. `vision`'s take three minutes.
fn slow_starters() -> Sandbox {
    let quick = (0..30).map(|n| format!("  - {{submit: {}m, queue: main, startup: [never, 10s]}}\n", n * 5));
    let rest = "  - {kind: LocalQueue, metadata: {name: vision}, spec: {clusterQueue: main}}
latency: none\ntieBreak: arrival\ndefaults: {requests: {cpu: 1}, runtime: 20m}
kueue: {waitForPodsReady: {timeout: 15m, requeuingStrategy: {backoffMaxSeconds: 24}}}
workloads:\n  - {queue: vision, startup: [3m, 3m, 3m, 3m, 3m, 3m, 10s]}\n";
    Sandbox::with("s.yaml", one_queue(64) + rest + &quick.collect::<String>())
}

#[test]
fn with_no_goal_no_team_is_hurt_and_only_what_matters_is_printed() {
    let sandbox = slow_starters();
    let output = sandbox.run("tune s.yaml --out t").exits(0).prints("The pick is timeout=5m.\n");
    let output = output.prints("Turned down: timeout=1m").prints("hurt queue vision").prints("quota wasted");
    let timeouts = output.stdout.lines().find(|line| line.starts_with("timeouts")).unwrap();
    assert_eq!(timeouts.split_whitespace().take(3).collect::<Vec<_>>(), ["timeouts", "30", "30"]);
    let configuration = sandbox.read("t/kueue-config.yaml");
    assert!(configuration.contains("backoffMaxSeconds: 24") && !configuration.contains("backoffBaseSeconds"));
    let changes: Vec<_> = sandbox.csv("t/tuning-queues.csv").iter().map(|row| figure(row, "wait_mean_diff")).collect();
    assert_eq!(changes, [-600.0, 0.0]);

    sandbox.run("tune s.yaml --set timeout=5m --vary timeout=1m,2m,10m").exits(0).prints("Keep the baseline");
}

#[test]
fn a_goal_that_is_given_may_hurt_a_team_and_the_finding_says_so() {
    let sandbox = slow_starters();
    let aim = "tune s.yaml --vary timeout=1m,5m --vary backoffLimitCount=50 --minimize quota_held_not_ready";
    sandbox.run(aim).exits(0).prints("The pick is timeout=1m.\n").prints("It hurts queue vision (");
    sandbox
        .run(&format!("{aim} --require 'wait_max[queue=vision]<=baseline'"))
        .exits(0)
        .prints("The pick is timeout=5m.");
    sandbox
        .run("tune s.yaml --vary timeout=1m,5m --minimize 'wait_max[queue=*]'")
        .exits(0)
        .prints("The pick is timeout=5m.");
}

/// `main` has 4 CPUs and six jobs at once; `idle` has 8 and two.
fn lopsided() -> Sandbox {
    let jobs: Vec<_> = ["main"; 6].iter().chain(&["idle"; 2]).map(|queue| format!("{{queue: {queue}}}")).collect();
    let rest = format!(
        "  - {}\n  - {{kind: LocalQueue, metadata: {{name: idle}}, spec: {{clusterQueue: idle}}}}
latency: none\ntieBreak: arrival\ndefaults: {{requests: {{cpu: 1}}, runtime: 1h}}\nworkloads: [{}]",
        cluster_queue("idle", 8),
        jobs.join(", ")
    );
    Sandbox::with("s.yaml", one_queue(4) + &rest)
}

#[test]
fn quota_is_moved_with_its_total_kept_and_the_manifests_give_the_pick() {
    let sandbox = lopsided();
    let pick = "The pick is ClusterQueue/main.quota[default][cpu]=6 ClusterQueue/idle.quota[default][cpu]=6.";
    sandbox.run("tune s.yaml --search quotas --out t").exits(0).prints(pick).prints("kind: ClusterQueue");
    sandbox.run("validate t/manifests.yaml").exits(0);
    sandbox.run("run s.yaml -f t/manifests.yaml --out r").exits(0);
    assert_eq!(sandbox.json("r/summary.json")["wait_max"], 0.0);
}

#[test]
fn limits_and_weights_are_searched_where_they_can_matter() {
    let sandbox = lopsided();
    sandbox.run("tune s.yaml --search limits").exits(2).complains("cohortName");
    let cohort =
        "--set 'ClusterQueue/*.spec.cohortName=all' --set 'ClusterQueue/main.quota[default][cpu].borrowingLimit=0'";
    sandbox.run(&format!("tune s.yaml {cohort} --search weights")).exits(2).complains("fairSharing=on");
    sandbox
        .run(&format!("tune s.yaml {cohort} --set fairSharing=on --search limits,weights --out t"))
        .exits(0)
        .prints("The pick is ClusterQueue/main.quota[default][cpu].borrowingLimit=none.");
    assert!(!sandbox.read("t/manifests.yaml").contains("borrowingLimit"));
    assert!(sandbox.csv("t/tuning.csv").iter().any(|row| row["ClusterQueue/main.spec.fairSharing.weight"] == "2"));
}

/// Four jobs of a node each on eight nodes, which `rest` must give.
fn roomy(rest: &str) -> Sandbox {
    let jobs = "submit,runtime,nvidia.com/gpu\n0,1h,8\n2,1h,8\n4,1h,8\n6,1h,8\n";
    let sandbox = Sandbox::with("in/jobs.csv", jobs);
    sandbox.write("in/s.yaml", format!("trace: jobs.csv\n{rest}"));
    sandbox
}

#[test]
fn assumed_queues_are_written_out_and_the_pick_runs_from_anywhere() {
    let sandbox = roomy("");
    let output = sandbox.run("tune in/s.yaml --nodes 8x8 --search nodes --require 'wait_max<=1m' --out a/b").exits(0);
    output.prints("32 gpu of quota on 4 nodes of gpu");
    assert!(sandbox.read("a/b/pick.yaml").contains("../../in/jobs.csv"));
    sandbox.run("run a/b/pick.yaml --out picked").exits(0);
    sandbox.run("run in/s.yaml --nodes 4x8 -f a/b/manifests.yaml --out followed").exits(0);
    assert_eq!(sandbox.read("picked/timeline.csv"), sandbox.read("followed/timeline.csv"));
}

#[test]
fn keeping_the_baseline_still_gives_a_list_and_a_scenario() {
    let sandbox = roomy("nodes: 4x8");
    sandbox.run("tune in/s.yaml --search nodes --out t").exits(0).prints("Keep the baseline");
    assert!(sandbox.read("t/changes.md").contains("nothing to change") && !sandbox.path("t/manifests.yaml").exists());
    sandbox.run("run t/pick.yaml --out picked").exits(0);
    sandbox.run("run in/s.yaml --out own").exits(0);
    assert_eq!(sandbox.read("picked/timeline.csv"), sandbox.read("own/timeline.csv"));
}

#[test]
fn the_files_to_apply_keep_what_does_not_change() {
    let sandbox = slow_starters();
    let scenario = sandbox.read("s.yaml").replace("kueue: {", "kueue: {fairSharing: on, clientConnection: {qps: 70}, ");
    let labelled = "ClusterQueue, metadata: {labels: {owner: ops}, annotations: {wave: '2'}, resourceVersion: '9', ";
    sandbox.write("s.yaml", scenario.replace("ClusterQueue, metadata: {", labelled));
    sandbox.write("values.yaml", "controllerManager: {featureGates: [{name: PartialAdmission, enabled: false}]}");
    let set = "--set ClusterQueue/main.spec.fairSharing.weight=0.5";
    let output = sandbox.run(&format!("tune s.yaml -f values.yaml {set} --vary timeout=5m,1d --out t")).exits(0);
    output.prints("also has what --set changes");
    let configuration = sandbox.read("t/kueue-config.yaml");
    assert!(["timeout: 5m", "qps: 70", "preemptionStrategies"].iter().all(|text| configuration.contains(text)));
    assert!(!configuration.contains("featureGates"), "Kueue refuses gates in two places");
    let manifest: serde_json::Value = serde_saphyr::from_str(&sandbox.read("t/manifests.yaml")).unwrap();
    let metadata = serde_json::json!({"name": "main", "labels": {"owner": "ops"}, "annotations": {"wave": "2"}});
    assert_eq!((&manifest["metadata"], &manifest["spec"]["fairSharing"]["weight"]), (&metadata, &"0.5".into()));
    sandbox.run("validate t/kueue-config.yaml t/manifests.yaml").exits(0);
}

#[test]
fn quotas_of_memory_are_searched_in_round_amounts() {
    let sandbox = lopsided();
    let scenario = sandbox.read("s.yaml").replace("cpu: 1", "cpu: 1Gi").replace("cpu", "memory");
    sandbox.write("s.yaml", scenario.replace("Quota: 4", "Quota: 4100M").replace("Quota: 8", "Quota: 9Gi"));
    sandbox.run("tune s.yaml --set 'ClusterQueue/*.spec.cohortName=all' --search quotas,limits --out t").exits(0);
    for (key, value) in sandbox.csv("t/tuning.csv").iter().flatten().filter(|(key, _)| key.contains("[memory]")) {
        assert!(value.chars().filter(char::is_ascii_digit).count() <= 5, "{key}={value}");
    }
}
