//! `compare --require`, `--instead`, and the workflow in deploy/gate.yaml.

use std::fs;

use crate::support::{Sandbox, repository};

const GATE: &str = "--require 'wait_mean[queue=*]<=baseline+10%' --require 'deactivated_sound<=0' --seeds 4";

/// `base` is the example of the guide, and `proposed` a branch that has those of its queues.
fn branches(queues: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let example = |file: &str| fs::read(repository(&format!("scenarios/teams/{file}"))).unwrap();
    for file in ["scenario.yaml", "jobs.csv", "queues/queues.yaml"] {
        sandbox.write(&format!("base/{file}"), example(file));
    }
    sandbox.write("proposed/queues/queues.yaml", example(&format!("{queues}/queues.yaml")));
    sandbox
}

#[test]
fn a_missed_bound_exits_1_and_names_the_queue_in_every_output() {
    let sandbox = branches("proposed");
    let compare = "compare base/scenario.yaml --instead proposed/queues";
    let output = sandbox.run(&format!("{compare} {GATE} --junit gate.xml --out o")).exits(1);
    let output = output.prints("The gate fails: under proposed/queues, wait_mean[queue=speech] is ");
    let junit = sandbox.read("gate.xml");
    assert!(junit.contains(r#"tests="2" failures="1""#) && junit.contains("wait_mean[queue=speech] is "), "{junit}");
    assert!(
        sandbox
            .read("o/comparison.md")
            .contains(r"**The gate fails: under proposed/queues, wait\_mean\[queue=speech\]")
    );
    assert!(sandbox.read("o/report.html").contains("The gate fails"));
    assert_eq!(sandbox.csv("o/comparison.csv")[1]["meets_requirements"], "false");

    sandbox.run(output.stdout.lines().last().unwrap().trim().strip_prefix("kueue-sim ").unwrap()).exits(0);
    let wait = sandbox.json("results/rerun/summary.json")["wait_p95"].as_f64().unwrap();
    assert_eq!(format!("{wait:.3}"), sandbox.csv("o/runs.csv")[4]["wait_p95"]);

    sandbox.run(&format!("{compare} --seeds 4 --out o")).exits(0);
}

#[test]
fn shards_merge_into_the_same_gate() {
    let sandbox = branches("proposed");
    let compare = format!("compare base/scenario.yaml --instead proposed/queues {GATE}");
    let whole = sandbox.run(&format!("{compare} --junit whole.xml --out whole")).exits(1);
    (0..2).for_each(|index| drop(sandbox.run(&format!("{compare} --shard {index}/2 --out shards")).exits(0)));
    let merged = sandbox.run("merge shards --junit merged.xml --out merged").exits(1);
    assert_eq!((merged.stdout, sandbox.read("merged.xml")), (whole.stdout, sandbox.read("whole.xml")));
    assert_eq!(sandbox.files("merged"), sandbox.files("whole"));

    sandbox.run(&format!("{compare} --tolerance 1h --shard 1/2 --out shards")).exits(0);
    sandbox.run("merge shards").exits(2).complains("different inputs or flags");
}

#[test]
fn what_a_branch_deletes_is_gone_and_its_team_fails_the_gate() {
    let sandbox = branches("queues");
    let queues = sandbox.read("proposed/queues/queues.yaml");
    sandbox.write("proposed/queues/queues.yaml", queues.rsplit_once("---").unwrap().0);
    for baseline in ["base/scenario.yaml", "-f base/queues --trace base/jobs.csv"] {
        let command = format!("compare {baseline} --instead proposed/queues {GATE} --summary-only");
        sandbox.run(&command).exits(1).prints("wait_mean[queue=vision]");
    }
}

#[test]
fn the_baseline_may_miss_a_bound_and_expectations_change_no_exit_status() {
    let sandbox = branches("queues");
    let expect =
        "expect: [{metric: wait_max, atMost: 1s}, {metric: wait_mean, atMost: baseline-1%}, {never: '*.Deactivated'}]";
    sandbox.write("base/scenario.yaml", sandbox.read("base/scenario.yaml") + expect);
    let command = "compare base/scenario.yaml --seeds 2 --out o --vary";
    let output = sandbox.run(&format!("{command} capacity=4 --require 'wait_p95<=10m'")).exits(0);
    output
        .prints("The gate passes: capacity=4 meets every bound.")
        .prints("0 of 2 seeds")
        .prints("seed 0: wait_max is");
    let missed =
        || sandbox.csv("o/comparison.csv").iter().map(|row| row["expectations_missed"].clone()).collect::<Vec<_>>();
    assert_eq!(missed(), ["1", "1"]);
    sandbox.run(&format!("{command} capacity=0.75")).exits(0).prints("and its bound");
    assert_eq!(missed(), ["1", "2"]);
}

#[test]
fn a_slip_in_a_bound_is_refused_before_anything_runs() {
    let sandbox = branches("queues");
    for (bound, fix) in [
        ("wait_p95[queue=visoin]<=1h", "`vision`"),
        ("wait_p95[team=vision]<=1h", "clusterQueue"),
        ("wait_p95<=basline+5%", "`baseline`"),
        ("utilization[queue=*]>=50%", "[clusterQueue="),
        ("wait_p95<1h", "in quotes"),
    ] {
        sandbox.run(&format!("compare base/scenario.yaml --require '{bound}'")).exits(2).complains(fix);
    }
    sandbox.run("compare base/scenario.yaml --instead proposed/queue").exits(2).complains("did you mean `queues`");
    assert!(!sandbox.path("results").exists());
}

/// The exit status of each step after the installation, and the job's summary.
#[cfg(unix)]
fn workflow(sandbox: &Sandbox) -> (Vec<i32>, String) {
    let text = fs::read_to_string(repository("deploy/gate.yaml")).unwrap();
    let workflow: serde_json::Value = serde_saphyr::from_str(&text).unwrap();
    let steps = workflow["jobs"]["gate"]["steps"].as_array().unwrap();
    let mut scripts = steps.iter().filter_map(|step| step["run"].as_str());
    assert_eq!(scripts.next(), Some("cargo install --locked --path kueue-sim"));
    let installed = std::path::Path::new(env!("CARGO_BIN_EXE_kueue-sim")).parent().unwrap();
    let path = format!("{}:{}", installed.display(), std::env::var("PATH").unwrap());
    let run = |script| {
        let mut shell = std::process::Command::new("bash");
        shell.args(["-e", "-c", script]).env("PATH", &path).env("GITHUB_STEP_SUMMARY", "summary.md");
        shell.current_dir(sandbox.path(".")).output().unwrap().status.code().unwrap()
    };
    (scripts.map(run).collect(), sandbox.read("summary.md"))
}

#[cfg(unix)]
#[test]
fn the_workflow_fails_a_harmful_branch_and_passes_one_that_changes_nothing() {
    let (codes, summary) = workflow(&branches("proposed"));
    assert!(
        codes == [1, 0] && summary.contains("The gate fails") && summary.contains("queue=speech"),
        "{codes:?} {summary}"
    );
    let unchanged = branches("queues");
    let (codes, summary) = workflow(&unchanged);
    assert!(codes == [0, 0] && summary.contains("The gate passes"), "{codes:?} {summary}");
    assert!(unchanged.read("gate.xml").contains(r#"tests="4" failures="0""#));
}
