//! Commands that meet in one results folder, and signals that come while they write.
#![cfg(unix)]

use std::process::{Child, Command, Stdio};

use crate::support::{Sandbox, flaky_backlog};

const LONG: &str = "compare s.yaml --seeds 30000 --jobs 1 --out o";

/// Returns once the command has begun to write in `o`, which exists.
fn begin(sandbox: &Sandbox, mut command: Command) -> Child {
    let entries = || std::fs::read_dir(sandbox.path("o")).unwrap().count();
    let before = entries();
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while entries() == before && child.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    child
}

fn signal(child: &Child, name: &str) {
    assert!(Command::new("sh").args(["-c", &format!("kill -{name} {}", child.id())]).status().unwrap().success());
}

fn with_results() -> Sandbox {
    let sandbox = flaky_backlog();
    sandbox.run("compare s.yaml --seeds 2 --summary-only --out o").exits(0);
    sandbox
}

#[test]
fn a_signal_leaves_the_earlier_results_and_no_litter() {
    let sandbox = with_results();
    let before = sandbox.files("o");
    for name in ["INT", "TERM"].into_iter().chain(cfg!(target_os = "linux").then_some("HUP")) {
        // A test runner may itself be under `nohup`.
        let mut command = Command::new("env");
        command.args(cfg!(target_os = "linux").then_some("--default-signal")).arg(env!("CARGO_BIN_EXE_kueue-sim"));
        command.args(LONG.split(' ')).current_dir(sandbox.path(""));
        let mut child = begin(&sandbox, command);
        signal(&child, name);
        assert_eq!(child.wait().unwrap().code(), None);
        assert_eq!(sandbox.files("o"), before, "{name}");
    }
}

#[test]
fn under_nohup_a_hangup_is_ignored() {
    use std::os::unix::process::ExitStatusExt;

    let (sandbox, mut command) = (with_results(), Command::new("nohup"));
    command.arg(env!("CARGO_BIN_EXE_kueue-sim")).args(LONG.split(' ')).current_dir(sandbox.path(""));
    let mut child = begin(&sandbox, command);
    signal(&child, "HUP");
    signal(&child, "TERM");
    assert_eq!(child.wait().unwrap().signal(), Some(15));
}

#[test]
fn a_second_command_is_told_that_the_folder_is_in_use_but_a_shard_may_join() {
    let sandbox = with_results();
    let mut first = begin(&sandbox, sandbox.command(LONG));
    let second = sandbox.run("run s.yaml --out ./o/");
    let shard = sandbox.run("compare s.yaml --seeds 2 --summary-only --shard 0/2 --out o");
    first.kill().unwrap();
    first.wait().unwrap();
    second.exits(3).complains("another kueue-sim is writing");
    shard.exits(0);
    sandbox.run("run s.yaml --out o").exits(0);
}
