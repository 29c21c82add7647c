//! Input past a limit is refused before it is built, and a loop does not fill the disk.

use std::fs::File;
use std::process::Command;

use crate::support::{Output, Sandbox, one_queue};

/// With 2 GB of address space.
#[cfg(target_os = "linux")]
fn capped(sandbox: &Sandbox, arguments: &str) -> Output {
    let script = format!("ulimit -v 2000000; exec \"$0\" {arguments}");
    let mut shell = Command::new("sh");
    let output = shell.args(["-c", &script, env!("CARGO_BIN_EXE_kueue-sim")]).current_dir(sandbox.path("")).output();
    output.unwrap().into()
}

#[cfg(target_os = "linux")]
#[test]
fn files_that_are_too_large_are_refused_unread() {
    let sandbox = Sandbox::new();
    let sparse = |name, bytes| File::create(sandbox.path(name)).unwrap().set_len(bytes).unwrap();
    sparse("past.csv", (400 << 20) + 1);
    sparse("s.yaml", 400 << 20);
    capped(&sandbox, "run --trace past.csv").exits(2).complains("past the limit of 419430400 bytes in a file");
    capped(&sandbox, "run s.yaml").exits(2).complains("bytes in a scenario or manifest");
}

#[cfg(target_os = "linux")]
#[test]
fn slurm_arrays_are_counted_before_they_are_unfolded() {
    let rows =
        (1..=6).map(|id| format!("{id}_[0-999999]|PENDING|2025-03-13T08:00:00|Unknown|Unknown|00:00:00|cpu=1\n"));
    let sandbox =
        Sandbox::with("a.txt", format!("JobID|State|Submit|Start|End|Elapsed|ReqTRES\n{}", rows.collect::<String>()));
    capped(&sandbox, "run --trace a.txt")
        .exits(2)
        .complains("a.txt:4")
        .complains("past the limit of 2000000 workloads");
}

#[test]
fn a_row_of_millions_of_cells_is_refused() {
    let sandbox = Sandbox::with("wide.csv", format!("submit,runtime,cpu\n1,1,1\n1,1,1{}\n", ",".repeat(5 << 20)));
    sandbox
        .run("run --trace wide.csv")
        .exits(2)
        .complains("wide.csv:3")
        .complains("past the limit of 4194304 bytes in a row");
}

#[test]
fn a_request_too_large_to_count_is_refused() {
    for workload in ["requests: {cpu: 1e999999999}", "requests: {memory: 9Ei}", "pods: 100, requests: {memory: 1Ei}"] {
        let sandbox = Sandbox::with("s.yaml", format!("workloads:\n  - {{{workload}}}"));
        sandbox.run("run s.yaml").exits(2).complains("s.yaml:2").complains("than Kueue can count");
    }
}

#[test]
fn a_start_that_times_out_for_ever_is_rested_and_lets_a_later_workload_in() {
    let rest = "kueue: {waitForPodsReady: {timeout: 1s, requeuingStrategy: {backoffBaseSeconds: 0}}}
latency: none
workloads:
  - {name: dud, requests: {cpu: 4}, startup: never}
  - {name: later, submit: 1d, requests: {cpu: 4}, runtime: 1h}
expect: [{event: later.Finished, within: 25h1m}]";
    let sandbox = Sandbox::with("s.yaml", one_queue(4) + rest);
    sandbox.run("run s.yaml --out o").exits(0).prints("Retry loop");
    assert_eq!(sandbox.json("o/summary.json")["lower_bounds"], true);
    assert!(sandbox.csv("o/timeline.csv").len() < 1000);
}

#[test]
fn the_timers_of_many_nodes_at_one_instant_are_no_stuck_clock() {
    let scenario = "nodes: [{name: gpu, allocatable: {cpu: 8}, autoscale: {min: 120000, max: 120000, boot: 3m}}]
workloads: [{name: a, requests: {cpu: 8}, runtime: 1h}]";
    Sandbox::with("s.yaml", scenario).run("run s.yaml --summary-only").exits(0);
}
