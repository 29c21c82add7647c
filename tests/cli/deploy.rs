//! The commands of deploy/sweep.yaml, run as its pods would run them.
#![cfg(unix)]

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::support::{Sandbox, repository};

fn object(kind: &str) -> Value {
    let text = fs::read_to_string(repository("deploy/sweep.yaml")).unwrap();
    let objects: Vec<Value> = serde_saphyr::from_str_multiple(&text).unwrap();
    objects.into_iter().find(|object| object["kind"] == kind).unwrap()
}

fn words(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|word| word.as_str().unwrap()).collect()
}

/// The sandbox stands for the container's working folder. Gives what the command printed.
fn run_container(sandbox: &Sandbox, container: &Value, index: u64) -> String {
    let command = [words(&container["command"]), words(&container["args"])].concat();
    let arguments = command[1..].iter().map(|word| word.replace("$(JOB_COMPLETION_INDEX)", &index.to_string()));
    // With no `sleep` on the path, a refused merge ends its loop and fails the test.
    let path = Path::new(env!("CARGO_BIN_EXE_kueue-sim")).parent().unwrap();
    let output =
        Command::new(command[0]).args(arguments).env("PATH", path).current_dir(sandbox.path(".")).output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_manifests_shards_merge_into_the_results_of_one_machine() {
    let scenario = Sandbox::new().run("init -").exits(0).stdout;
    let job = object("Job");
    let shard = &job["spec"]["template"]["spec"]["containers"][0];
    assert_eq!(job["spec"]["completionMode"], "Indexed");

    let cluster = Sandbox::with("input/scenario.yaml", &scenario);
    for index in 0..job["spec"]["completions"].as_u64().unwrap() {
        run_container(&cluster, shard, index);
    }
    let printed = run_container(&cluster, &object("Pod")["spec"]["initContainers"][0], 0);

    let machine = Sandbox::with("input/scenario.yaml", &scenario);
    let mut whole = words(&shard["args"]);
    whole.retain(|word| !word.starts_with("--shard=") && !word.starts_with("--out="));
    let alone = machine.run(&format!("{} --out=sweep/results", whole.join(" "))).exits(0);

    assert_eq!(printed, alone.stdout);
    assert_eq!(cluster.files("sweep/results"), machine.files("sweep/results"));
}
