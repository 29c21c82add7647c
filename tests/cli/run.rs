//! `run`, and the files that it writes.

use serde_json::json;

use crate::support::{Row, Sandbox, cluster_queue, flaky_backlog, one_queue};

/// With two CPUs: `a` times out at 60, backs off until 120, and runs from 130 to 230. `b` takes the quota at 60
/// and runs from 70 to 100. `c` never starts, and its second timeout deactivates it.
const WORKED: &str = "latency: none
kueue: {waitForPodsReady: {timeout: 1m, requeuingStrategy: {backoffLimitCount: 1}}}
workloads:
  - {name: a, requests: {cpu: 2}, runtime: 100s, startup: [never, 10s], observedStart: 100s}
  - {name: b, submit: 5s, priority: 7, requests: {cpu: 1}, runtime: 30s, startup: 10s, observedStart: 15s}
  - {name: c, submit: 300s, requests: {cpu: 1}, runtime: 1s, startup: never, observedStart: 301s}
";

fn sandbox(rest: &str) -> Sandbox {
    Sandbox::with("s.yaml", one_queue(2) + rest)
}

fn cells(row: &Row, columns: &str) -> String {
    columns.split(',').map(|column| row[column].as_str()).collect::<Vec<_>>().join(",")
}

#[test]
fn the_summary_matches_a_run_worked_out_on_paper() {
    let sandbox = sandbox(WORKED);
    sandbox.run("run s.yaml").exits(0).prints("s: 3 workloads, seed 0, done after 8m");
    let summary = sandbox.json("results/s/summary.json");
    let expected = json!({
        "workloads": 3, "finished": 2, "deactivated": 1, "deactivated_sound": 0, "unfinished": 0, "never_started": 1,
        "evictions": 3, "timeouts": 3, "preemptions": 0,
        "time_to_start_mean": 97.5, "time_to_start_p50": 65.0, "time_to_start_max": 130.0, "wait_p95": 180.0,
        "time_not_running_mean": 97.5, "turnaround_mean": 162.5, "makespan": 230.0, "end_time": 480.0, "ended": "done",
        "wait_mean": 125.0, "wait_mean_weighted": 126.25, "lost": 0,
        "delay_mean": 125.0, "delay_p95": 180.0, "delay_mean_weighted": 126.25, "delay_mean_by_work": 121.775,
        "resources": {"cpu": {
            "utilization": 0.239583, "utilization_arrivals": 0.383333, "quota_held_not_ready": 270.0, "work_lost": 0.0,
            "goodput": 0.239583,
        }},
    });
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&summary[key], value, "{key}");
    }
    assert_eq!(summary["by_cluster_queue"]["main"]["resources"], summary["resources"]);
    assert_eq!(summary["by_priority"]["7"]["time_to_start_mean"], 65.0);
    assert_eq!(summary["by_priority"]["7"]["resources"]["cpu"]["quota_held_not_ready"], 10.0);
}

#[test]
fn each_workloads_time_is_split_by_where_it_went() {
    let sandbox = sandbox(WORKED);
    sandbox.run("run s.yaml --out o").exits(0);
    let columns = "outcome,admitted,started,finished,time_queued,time_in_backoff,time_not_ready,time_running";
    let rows: Vec<_> = sandbox.csv("o/workloads.csv").iter().map(|row| cells(row, columns)).collect();
    let expected = [
        "Finished,0.000,130.000,230.000,0.000,60.000,70.000,100.000",
        "Finished,60.000,70.000,100.000,55.000,0.000,10.000,30.000",
        "Deactivated,300.000,,,0.000,60.000,120.000,0.000",
    ];
    assert_eq!(rows, expected);
}

#[test]
fn queues_csv_has_the_state_after_each_change() {
    let sandbox = sandbox(WORKED);
    sandbox.run("run s.yaml --out o").exits(0);
    let columns = "time,queued,in_backoff,not_ready,running,quota,reserved,ready";
    let rows: Vec<_> = sandbox.csv("o/queues.csv").iter().map(|row| cells(row, columns)).collect();
    let expected = ["0.000,0,0,1,0,2,2,0", "5.000,1,0,1,0,2,2,0", "60.000,0,1,1,0,2,1,0", "70.000,0,1,0,1,2,1,1"];
    assert_eq!(rows[..4], expected);
}

#[test]
fn queues_csv_stays_bounded_and_keeps_its_last_state() {
    let sandbox = sandbox("latency: none\ndefaults: {requests: {cpu: 1}, runtime: 2s, startup: 1s}\ntrace: jobs.csv");
    sandbox.write("jobs.csv", format!("submit\n{}", (0..20_000).map(|n| format!("{}\n", n * 4)).collect::<String>()));
    sandbox.run("run s.yaml --out o").exits(0);
    let rows = sandbox.csv("o/queues.csv");
    assert!((10_000..=50_000).contains(&rows.len()), "{}", rows.len());
    assert_eq!(cells(rows.last().unwrap(), "time,running"), "79999.000,0");
}

#[test]
fn the_backtest_sets_real_waits_beside_simulated_ones() {
    let sandbox = sandbox(WORKED);
    sandbox.run("run s.yaml --out o").exits(0).prints("1 workload started in reality and not here");
    let all = &sandbox.json("o/summary.json")["backtest"][0];
    assert_eq!([&all["observed"]["mean"], &all["simulated"]["mean"], &all["error_p50"]], [55.0, 97.5, 30.0]);
}

#[test]
fn a_starved_workload_counts_in_the_wait_and_one_not_yet_submitted_does_not() {
    let sandbox = sandbox(
        "latency: none\ndefaults: {requests: {cpu: 2}}\nevents: [{at: 50s, disrupt: hog, for: 1s}]
workloads: [{name: hog}, {name: starved, submit: 10s}, {name: late, submit: 1d}]",
    );
    sandbox.run("run s.yaml --until 1h --out o").exits(0).prints("Unfinished: hog and starved.");
    let summary = sandbox.json("o/summary.json");
    assert_eq!([&summary["time_to_start_max"], &summary["wait_max"], &summary["unfinished"]], [0.0, 3590.0, 3.0]);
    assert!(summary["makespan"].is_null() && summary["turnaround_mean"].is_null());
}

#[test]
fn utilization_follows_the_quota_in_force() {
    let (first, late) = (cluster_queue("main", 6), cluster_queue("main", 99));
    let sandbox = sandbox(&format!(
        "latency: none\nworkloads: [{{requests: {{cpu: 2}}, runtime: 100s}}]
events: [{{at: 50s, apply: {first}}}, {{at: 9h, apply: {late}}}]"
    ));
    sandbox.run("run s.yaml --out o").exits(0);
    assert_eq!(sandbox.json("o/summary.json")["resources"]["cpu"]["utilization"], 0.5);
}

#[test]
fn work_lost_goes_back_to_the_checkpoint() {
    let sandbox = sandbox(
        "latency: none\nworkloads: [{name: a, requests: {cpu: 2}, runtime: 1h, checkpoint: 1m}]
events: [{at: 100s, deactivate: a}]",
    );
    sandbox.run("run s.yaml --out o").exits(0);
    assert_eq!(sandbox.json("o/summary.json")["resources"]["cpu"]["work_lost"], 80.0);
    assert_eq!(sandbox.csv("o/workloads.csv")[0]["work_lost"], "40.000");
}

#[test]
fn steps_add_rows_to_the_timeline_and_change_none() {
    let sandbox = sandbox(WORKED);
    sandbox.run("run s.yaml --out plain").exits(0);
    sandbox.run("run s.yaml --out steps --steps").exits(0);
    let (plain, mut steps) = (sandbox.csv("plain/timeline.csv"), sandbox.csv("steps/timeline.csv"));
    assert!(steps.iter().any(|row| row["event"] == "Popped"));
    steps.retain(|row| plain.iter().any(|each| each["event"] == row["event"]));
    assert_eq!(plain, steps);
}

#[test]
fn another_release_says_which_scheduler_ran() {
    let sandbox = sandbox(WORKED);
    sandbox.run("run s.yaml --set release=0.7 --out o").exits(0).prints("the scheduler is still that of v0.19.2");
    assert_eq!(sandbox.json("o/summary.json")["scheduler_release"], "0.19.2");
}

#[test]
fn a_name_like_a_formula_stays_text() {
    let sandbox = sandbox("workloads: [{name: '=cmd(1,2)', runtime: 1s, requests: {cpu: 1}}]");
    sandbox.run("run s.yaml --out o").exits(0);
    for file in ["o/timeline.csv", "o/workloads.csv"] {
        assert_eq!(sandbox.csv(file)[0]["workload"], "'=cmd(1,2)");
    }
}

#[test]
fn a_summary_replaces_full_results_and_spares_the_users_files() {
    let sandbox = sandbox(WORKED);
    sandbox.run("run s.yaml --out o").exits(0);
    let full = sandbox.read("o/summary.json");
    sandbox.write("o/queues.csv", "mine");
    sandbox.run("run s.yaml --out o --summary-only").exits(0);
    assert_eq!(sandbox.files("o").into_values().collect::<Vec<_>>(), ["mine", &full]);
}

#[test]
fn a_users_file_in_the_way_exits_3_and_changes_nothing() {
    let sandbox = sandbox(WORKED);
    sandbox.run("run s.yaml --out o").exits(0);
    sandbox.write("o/workloads.csv", "name,submit\n");
    let before = sandbox.files("o");
    sandbox.run("run s.yaml --out o --set timeout=5s").exits(3).complains("workloads.csv is in the way");
    assert_eq!(sandbox.files("o"), before);
}

#[test]
fn a_stuck_clock_names_its_workloads_and_leaves_the_earlier_results() {
    let sandbox = sandbox(
        "latency: none\nchecks: {gate: [{after: 0s, state: Retry}]}\nworkloads: [{name: spinner, requests: {cpu: 1}, runtime: 1s}]",
    );
    let check =
        "{apiVersion: kueue.x-k8s.io/v1beta2, kind: AdmissionCheck, metadata: {name: gate}, spec: {controllerName: x}}";
    sandbox.write("gate.yaml", check);
    sandbox.run("run s.yaml -f gate.yaml --out o").exits(0);
    let before = sandbox.files("o");
    let gated = "--set 'ClusterQueue/main.spec.admissionChecksStrategy={admissionChecks: [{name: gate}]}'";
    sandbox
        .run(&format!("run s.yaml -f gate.yaml --out o {gated}"))
        .exits(2)
        .complains("clock is stuck")
        .complains("spinner");
    assert_eq!(sandbox.files("o"), before);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let sandbox = sandbox(WORKED);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let status = sandbox.command("run s.yaml --out o").stdout(writer.try_clone().unwrap()).stderr(writer).status();
    assert!(status.unwrap().success() && sandbox.path("o/summary.json").exists());
}

/// A limit on the size of files stands in for a full disk.
#[cfg(unix)]
#[test]
fn a_write_that_fails_exits_3_and_leaves_the_earlier_results() {
    let sandbox = flaky_backlog();
    sandbox.run("run s.yaml --out o").exits(0);
    let before = sandbox.files("o");
    let script = "ulimit -f 4; exec \"$0\" run s.yaml --seed 1 --out o";
    let mut shell = std::process::Command::new("sh");
    let output = shell.args(["-c", script, env!("CARGO_BIN_EXE_kueue-sim")]).current_dir(sandbox.path("")).output();
    assert_eq!(output.unwrap().status.code(), Some(3));
    assert_eq!(sandbox.files("o"), before);
}

#[test]
fn a_wait_counts_from_the_submit_that_an_event_set_off() {
    let sandbox = sandbox(
        "latency: none
defaults: {requests: {cpu: 2}, startup: 10s}
workloads:
  - {name: a}
  - {name: b, submitAfter: a.PodsReady, submit: 5s, runtime: 20s}
  - {name: c, submitAfter: a.Evicted}
  - {name: d, submit: 20s}
events: [{after: b.Created, delay: 1m, finish: a}, {at: 30s, finish: d}]",
    );
    sandbox.run("run s.yaml").exits(0).prints("Not submitted by then, and counted as unfinished: 1 workload");
    let rows = sandbox.csv("results/s/workloads.csv");
    let lives: Vec<_> = rows.iter().map(|row| cells(row, "outcome,submit,started,finished,work_lost")).collect();
    let expected = [
        "Finished,0.000,10.000,75.000,0.000",
        "Finished,15.000,85.000,105.000,0.000",
        "Pending,,,,0.000",
        "Finished,20.000,,30.000,0.000",
    ];
    assert_eq!(lives, expected);
    assert_eq!(sandbox.json("results/s/summary.json")["wait_max"], 70.0);
    sandbox.run("explain s.yaml b").exits(0).prints("00:00:15.000").prints("1m30s");
    sandbox.run("explain s.yaml c").exits(0).prints("never submitted");
    sandbox.run("run s.yaml --set 'workloads[b].submitAfter=b.Created'").exits(2).complains("of its own");
    sandbox.run("run s.yaml --set 'workloads[b].submitAfter=a.Admited'").exits(2).complains("`Admitted`");
}
