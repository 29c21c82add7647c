//! No command replaces or deletes a file that it has read, or the results of another cluster.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::symlink;

use crate::live::{Workload, dump, ten_minute_jobs};
use crate::support::{Sandbox, one_queue, repository};

const JOB: &str = "{apiVersion: batch/v1, kind: Job, metadata: {name: new, labels: {kueue.x-k8s.io/queue-name: main}}, \
                   spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, resources: {requests: {cpu: 1}}}]}}}}";
const SHARD: &str = "shards/shard-0-of-1.jsonl";

/// Every kind of input: a scenario, manifests, a proposal, a job, two traces, a generator file and a shard.
fn with_inputs() -> Sandbox {
    let sandbox = Sandbox::with("s.yaml", "manifests: [queues]\ntrace: jobs.csv\nexpect: [{event: a.Admitted}]\n");
    let objects = |cpus| one_queue(cpus).replace("manifests:\n", "").replace("  - ", "---\n");
    sandbox.write("queues/all.yaml", objects(2));
    sandbox.write("proposal.yaml", objects(4));
    sandbox.write("job.yaml", JOB);
    sandbox.write("jobs.csv", "name,submit,cpu,runtime\na,0,2,60\nb,1,2,60\n");
    sandbox.write("history/day.json", dump(ten_minute_jobs().iter().chain([&Workload::new("w", -5, 2)])));
    sandbox.write("generator.yaml", fs::read(repository("traces/generator.yaml")).unwrap());
    sandbox.run("compare s.yaml --instead proposal.yaml --require 'finished>=0' --shard 0/1 --out shards").exits(0);
    sandbox
}

/// A command, its inputs, the flags that name a file to write, and whether `--out` names a folder.
const COMMANDS: [(&str, &[&str], &[&str], bool); 12] = [
    ("run s.yaml", &["s.yaml", "queues/all.yaml", "jobs.csv"], &["--junit"], true),
    ("run s.yaml --summary-only", &["s.yaml", "queues/all.yaml", "jobs.csv"], &[], true),
    (
        "compare s.yaml --instead proposal.yaml --require 'finished>=0'",
        &["s.yaml", "jobs.csv", "proposal.yaml"],
        &["--junit"],
        true,
    ),
    ("compare s.yaml --instead proposal.yaml --shard 0/1", &["s.yaml", "jobs.csv", "proposal.yaml"], &[], true),
    ("merge shards", &[SHARD], &["--junit"], true),
    ("tune s.yaml --minimize wait_mean --vary capacity=1,2 --budget 30", &["s.yaml", "queues/all.yaml"], &[], true),
    ("explore s.yaml --seeds 2", &["s.yaml", "queues/all.yaml", "jobs.csv"], &[], true),
    (
        "forecast -f queues --trace history --propose proposal.yaml --submit job.yaml --seeds 2 --require 'evictions<=9'",
        &["queues/all.yaml", "history/day.json", "proposal.yaml", "job.yaml"],
        &["--junit"],
        true,
    ),
    ("import --scenario s.yaml", &["s.yaml", "jobs.csv"], &["--out"], false),
    ("import history", &["history/day.json"], &["--out"], false),
    ("import history --timeline", &["history/day.json"], &["--out"], false),
    ("import generator.yaml", &["generator.yaml"], &["--out"], false),
];

#[test]
fn no_output_that_is_pointed_at_an_input_costs_it_a_byte() {
    let sandbox = with_inputs();
    let fresh = |name: &str| {
        let _absent = fs::remove_dir_all(sandbox.path(name)).or_else(|_| fs::remove_file(sandbox.path(name)));
        sandbox.path(name)
    };
    for (command, inputs, flags, has_folder) in COMMANDS {
        fresh("o");
        sandbox.run(&format!("{command} --out o")).exits(0);
        let results = if has_folder { sandbox.files("o").into_keys().collect() } else { Vec::new() };
        for &input in inputs {
            let before = sandbox.read(input);
            let attempt = |flags: String| {
                let output = sandbox.run(&format!("{command} {flags}"));
                assert!(matches!(output.code, Some(2 | 3)), "{command} {flags}: {output:?}");
                assert_eq!(sandbox.read(input), before, "{command} {flags}");
            };
            symlink(sandbox.path(input), fresh("link")).unwrap();
            symlink(sandbox.path(""), fresh("here")).unwrap();
            for path in [input.to_owned(), "link".to_owned(), format!("here/{input}"), format!("missing/../{input}")] {
                for flag in flags {
                    attempt(format!("{flag} {path}"));
                }
                if has_folder {
                    attempt(format!("--out {path}"));
                }
            }
            for result in &results {
                // The result's name is a link to the input. Then the input lies under that name, behind a link.
                fs::create_dir(fresh("o")).unwrap();
                let place = sandbox.path(&format!("o/{result}"));
                symlink(sandbox.path(input), &place).unwrap();
                attempt("--out o".into());
                fs::rename(sandbox.path(input), &place).unwrap();
                symlink(&place, sandbox.path(input)).unwrap();
                attempt("--out o".into());
                fs::rename(&place, sandbox.path(input)).unwrap();
            }
        }
    }
    sandbox.run("init s.yaml").exits(2);
}

#[test]
fn a_result_that_is_read_is_neither_replaced_nor_cleared_away() {
    let sandbox = with_inputs();
    let tune = "tune s.yaml --minimize wait_mean --vary capacity=1,2 --budget 30";
    sandbox.run(tune).exits(0);
    let picked = sandbox.read("results/s/manifests.yaml");
    sandbox.run(&format!("{tune} -f results/s/manifests.yaml")).exits(2).complains("would replace this input");
    assert_eq!(sandbox.read("results/s/manifests.yaml"), picked);

    let failing = "--set 'expect=[{event: b.Admitted, within: 1s}]'";
    sandbox.run(&format!("explore s.yaml --seeds 2 {failing} --out e")).exits(1);
    let replay = sandbox.read("e/replay-1.yaml");
    sandbox.run("explore e/replay-1.yaml --seeds 2 --set 'expect=[{event: b.Admitted}]' --out e").exits(0);
    assert_eq!(sandbox.read("e/replay-1.yaml"), replay);
}

#[test]
fn a_file_on_standard_input_is_an_input() {
    let sandbox = with_inputs();
    let (before, mut command) = (sandbox.read("jobs.csv"), sandbox.command("import - --out jobs.csv"));
    let output = command.stdin(fs::File::open(sandbox.path("jobs.csv")).unwrap()).output().unwrap();
    assert_eq!((output.status.code(), sandbox.read("jobs.csv")), (Some(2), before));
}

#[test]
fn a_recorded_timeline_is_not_taken_for_a_result() {
    let sandbox = with_inputs();
    sandbox.run("import history --timeline --out recording/timeline.csv").exits(0);
    let recorded = sandbox.read("recording/timeline.csv");
    sandbox.run("run s.yaml --out recording").exits(3);
    for _ in 0..2 {
        sandbox.run("run s.yaml --summary-only --out recording").exits(0);
    }
    assert_eq!(sandbox.read("recording/timeline.csv"), recorded);
}

#[test]
fn each_cluster_has_a_default_folder_of_its_own() {
    let sandbox = Sandbox::new();
    let folders = [
        ("prod/scenario.yaml", "prod"),
        ("staging/scenario.yaml", "staging"),
        ("eu/prod/scenario.yaml", "prod-2"),
        ("scenario.yaml", "scenario"),
        ("a/main.yaml", "main"),
        ("b/main.yaml", "main-2"),
    ];
    for _ in 0..2 {
        for (file, folder) in folders {
            sandbox.write(file, format!("workloads: [{{name: job-{folder}, requests: {{cpu: 1}}, runtime: 1m}}]"));
            sandbox.run(&format!("run ./{file}")).exits(0).complains(&format!("in results/{folder}/"));
        }
    }
    for (_, folder) in folders {
        assert_eq!(sandbox.csv(&format!("results/{folder}/workloads.csv"))[0]["workload"], format!("job-{folder}"));
    }
    for (trace, folder) in [("a.csv", "adhoc"), ("b.csv", "adhoc-2"), ("a.csv", "adhoc")] {
        sandbox.write(trace, "submit,cpu,runtime\n0,1,60\n");
        sandbox.run(&format!("run --trace {trace}")).exits(0).complains(&format!("in results/{folder}/"));
    }
}

#[test]
fn a_failed_write_is_told_without_an_error_number() {
    let sandbox = with_inputs();
    for command in
        ["run s.yaml --out jobs.csv/o", "run s.yaml --junit jobs.csv/j.xml", "run jobs.csv/s.yaml", "merge jobs.csv/x"]
    {
        let output = sandbox.run(command);
        assert!(output.code > Some(1) && !output.stderr.contains("os error"), "{output:?}");
    }
}
