//! `compare --gate`, `--require`, `--instead`, and the workflow in deploy/gate.yaml.

use std::fs;

use crate::support::{Sandbox, cluster_queue, figure, repository};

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
        codes == [1, 0] && summary.contains("The gate fails") && summary.contains("queue speech"),
        "{codes:?} {summary}"
    );
    let unchanged = branches("queues");
    let (codes, summary) = workflow(&unchanged);
    assert!(codes == [0, 0] && summary.contains("The gate passes"), "{codes:?} {summary}");
    assert!(unchanged.read("gate.xml").contains(r#"tests="1" failures="0""#));
}

const JOBS: &str = "name,submit,runtime,queue,cpu,priorityClass
a,0,2h,vision,8,low
b,1m,2h,speech,8,low
c,2m,2h,vision,8,low
d,3m,2h,speech,8,low
";

fn team(name: &str) -> String {
    let queue = cluster_queue(name, 8);
    format!(
        "---\n{queue}\n---\n{{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, \
         metadata: {{name: {name}, namespace: {name}}}, spec: {{clusterQueue: {name}}}}}\n"
    )
}

fn nodes(names: &[&str]) -> String {
    let node = |name| {
        format!(
            "---\n{{apiVersion: v1, kind: Node, metadata: {{name: {name}, labels: {{agentpool: pool}}}}, \
             status: {{allocatable: {{cpu: 8}}}}}}\n"
        )
    };
    names.iter().map(node).collect()
}

const SHARED: &str = "{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: default}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: WorkloadPriorityClass, metadata: {name: low}, value: 1}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: pods}, value: 5}
---
{apiVersion: config.kueue.x-k8s.io/v1beta2, kind: Configuration, waitForPodsReady: {timeout: 10m}}
";

/// Two teams of 8 CPUs in `queues/`, a copy of that in `pr/queues/`, and `s.yaml` with these keys too.
fn two_teams(keys: &str) -> Sandbox {
    let sandbox = Sandbox::with("jobs.csv", JOBS);
    sandbox.write("s.yaml", format!("trace: jobs.csv\ndefaults: {{startup: 1m}}\n{keys}"));
    for folder in ["queues", "pr/queues"] {
        sandbox.write(&format!("{folder}/all.yaml"), SHARED.to_owned() + &team("vision") + &team("speech"));
    }
    sandbox
}

#[track_caller]
fn edit(sandbox: &Sandbox, from: &str, to: &str) {
    let text = sandbox.read("pr/queues/all.yaml");
    assert!(text.contains(from), "{from}");
    sandbox.write("pr/queues/all.yaml", text.replace(from, to));
}

const PLAIN: &str = "manifests: [queues]\n";
const BRANCH: &str = "compare s.yaml --instead pr/queues --gate --out o";

#[test]
fn the_gate_fails_what_a_cluster_would_refuse_and_says_why() {
    for (from, to, why) in [
        (
            "clusterQueue: speech",
            "clusterQueue: vision",
            "`spec.clusterQueue` of LocalQueue/speech/speech cannot change",
        ),
        ("value: 5", "value: 6", "`value` of PriorityClass/pods cannot change"),
        ("name: pods", "name: New_Class", "New_Class"),
        ("kind: LocalQueue", "kind: LocalQeue", "unknown kind"),
        ("kind: PriorityClass", "kind: PriorityClas", "there is no kind"),
        ("kind: Configuration", "kind: Configuraton", "there is no kind"),
        ("scheduling.k8s.io/v1", "scheduling.k8s.io/v2", "`apiVersion`"),
        ("config.kueue.x-k8s.io", "config.kueue.x-k8s.oi", "`apiVersion`"),
        ("apiVersion: scheduling.k8s.io/v1, ", "", "has no `apiVersion`"),
        ("namespaceSelector: {}", "namespaceSelector: {}, colour: red", "there is no field `colour`"),
        ("metadata: {name: default}", "metadata: {name: other}", "cannot work without ResourceFlavor/default"),
        ("name: low", "name: lowest", "WorkloadPriorityClass/low is deleted"),
        ("config.kueue.x-k8s.io/v1beta2", "config.kueue.x-k8s.io/v1beta", "API version"),
        ("value: 1}", "value: 1", "all.yaml"),
    ] {
        let sandbox = two_teams(PLAIN);
        edit(&sandbox, from, to);
        sandbox.run(&format!("{BRANCH} --junit gate.xml")).exits(1).prints("cannot be applied").prints(why);
        assert!(sandbox.read("o/comparison.md").contains("**The gate fails: pr/queues cannot be applied"), "{to}");
        assert!(sandbox.read("gate.xml").contains("<failure"), "{to}");
    }
    let sandbox = two_teams(PLAIN);
    sandbox.write("pr/queues/limits.yaml", "kind: ResourceQuota\n\tspec: [");
    sandbox.run(BRANCH).exits(1).prints("`limits.yaml` cannot be read");
}

#[test]
fn a_broken_baseline_is_bad_input_unless_the_branch_mends_it() {
    let sandbox = two_teams(PLAIN);
    sandbox.write("queues/new.yaml", cluster_queue("New_Team", 1));
    sandbox.run(BRANCH).exits(0);
    sandbox.write("pr/queues/new.yaml", cluster_queue("New_Team", 1));
    sandbox.run(BRANCH).exits(2).complains("the baseline is not valid");
}

#[test]
fn nothing_is_assumed_for_a_branch() {
    let sandbox = two_teams(PLAIN);
    edit(&sandbox, "namespace: speech", "namespace: speach");
    sandbox
        .run(BRANCH)
        .exits(1)
        .prints("hurts queue speech")
        .prints("2 more never start")
        .complains("under pr/queues: ");

    sandbox.write("pr/queues/all.yaml", SHARED);
    sandbox.run(BRANCH).exits(1).prints("queue vision").prints("queue speech");
    sandbox.run("run s.yaml --instead pr/queues --out r").exits(0);
    assert_eq!(sandbox.json("r/summary.json")["finished"], 0);
}

#[test]
fn nothing_hides_a_change_of_the_branch() {
    let block = "manifests: [queues]\nkueue: {waitForPodsReady: {timeout: 20m}}";
    for (keys, flags) in
        [(block, ""), (PLAIN, "--set timeout=20m"), ("manifests: [queues]\nkueue: queues/all.yaml", "")]
    {
        let sandbox = two_teams(keys);
        sandbox.run(&format!("{BRANCH} {flags}")).exits(0).prints("nothing that is simulated changes");
        edit(&sandbox, "timeout: 10m", "timeout: 10s");
        sandbox
            .run(&format!("{BRANCH} {flags}"))
            .exits(1)
            .prints("waitForPodsReady.timeout")
            .complains("is overridden");
    }
    let sandbox = two_teams(PLAIN);
    let flag = "--set 'ClusterQueue/vision.quota[default][cpu]=16'";
    edit(&sandbox, "nominalQuota: 8", "nominalQuota: 8000m");
    sandbox.run(&format!("{BRANCH} {flag}")).exits(0).prints("nothing that is simulated changes");
    edit(&sandbox, "nominalQuota: 8000m", "nominalQuota: 9");
    sandbox.run(&format!("{BRANCH} {flag}")).exits(1).prints("hurts queue vision");

    // The scenario's own copy of a queue does not stand in for one that the branch deletes.
    sandbox.write("pr/queues/all.yaml", SHARED.to_owned() + &team("vision"));
    sandbox.run(&format!("{BRANCH} -f queues")).exits(1).prints("hurts queue speech");
}

#[test]
fn a_branch_that_adds_nodes_and_quota_passes_wherever_the_other_nodes_are() {
    for (keys, flags) in [
        (PLAIN, ""),
        (PLAIN, "-f nodes.yaml"),
        (PLAIN, "--nodes nodes.yaml"),
        ("manifests: [queues, nodes.yaml]", ""),
        ("manifests: [queues]\nnodes: nodes.yaml", ""),
        ("manifests: [queues]\nnodes: [{name: pool, count: 2, allocatable: {cpu: 8}}]", ""),
    ] {
        let sandbox = two_teams(keys);
        sandbox.write("nodes.yaml", nodes(&["a", "b"]));
        sandbox.write("pr/queues/nodes.yaml", nodes(&["c"]));
        edit(&sandbox, &cluster_queue("vision", 8), &cluster_queue("vision", 16));
        sandbox.run(&format!("{BRANCH} {flags}")).exits(0).prints("pr/queues hurts nobody");
        sandbox.run(&format!("run s.yaml --instead pr/queues {flags} --out r")).exits(0);
        assert!(figure(&sandbox.csv("r/workloads.csv")[2], "delay") < 120.0, "{keys} {flags}");
    }
}

#[test]
fn a_branch_that_deletes_every_node_has_no_room() {
    let sandbox = two_teams(PLAIN);
    sandbox.write("queues/nodes.yaml", nodes(&["a", "b"]));
    sandbox.run(BRANCH).exits(1).prints("node pool pool").prints("never start");
    sandbox.run(&format!("{BRANCH} --nodes queues/nodes.yaml")).exits(1).prints("is hidden");
}

#[test]
fn what_is_not_modelled_is_listed_and_a_secret_is_not_shown() {
    let sandbox = two_teams(PLAIN);
    let quota = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: cap}, spec: {hard: {cpu: 1}}}";
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {token: sesame}}";
    sandbox.write("pr/queues/more.yaml", format!("{quota}\n---\n{secret}"));
    edit(&sandbox, "metadata: {name: default}", "metadata: {name: default, labels: {owner: ops}}");
    let output = sandbox.run(BRANCH).exits(0).prints("tests nothing").prints("ResourceQuota/cap (not modelled)");
    assert!(!output.prints("metadata.labels.owner").stdout.contains("sesame"));
    assert!(sandbox.files("o").values().all(|text| !text.contains("sesame")));
}

#[test]
fn the_markdown_has_the_changes_then_who_is_hurt_then_the_warnings_and_shards_give_the_same() {
    let sandbox = two_teams(PLAIN);
    edit(&sandbox, &cluster_queue("vision", 8), &cluster_queue("vision", 4));
    let whole = sandbox.run(&format!("{BRANCH} --junit whole.xml")).exits(1);
    let markdown = sandbox.read("o/comparison.md");
    let change = r"| change | ClusterQueue/vision | spec.resourceGroups\[0\].flavors\[default\].resources\[cpu\].nominalQuota | 8 | 4 |";
    let places = ["**The gate fails", change, "| pr/queues | queue vision |", "- under pr/queues: "]
        .map(|text| markdown.find(text));
    assert!(places[0].is_some() && places.is_sorted(), "{markdown}");
    assert!(sandbox.read("o/report.html").contains("What pr/queues changes"));

    let shard = |index| format!("compare s.yaml --instead pr/queues --gate --shard {index}/2 --out shards");
    (0..2).for_each(|index| drop(sandbox.run(&shard(index)).exits(0)));
    let merged = sandbox.run("merge shards --junit merged.xml --out merged").exits(1);
    assert_eq!((merged.stdout, sandbox.read("merged.xml")), (whole.stdout, sandbox.read("whole.xml")));
    assert_eq!(sandbox.files("merged"), sandbox.files("o"));
    sandbox.run(&shard(1).replace("--gate", "")).exits(0);
    sandbox.run("merge shards").exits(2).complains("different inputs or flags");
}

#[test]
fn the_backtest_warns_of_the_real_cluster_and_not_of_a_what_if() {
    let sandbox = two_teams("manifests: [queues]\nvariants: {slow: {timeout: 1h}}");
    sandbox.write("jobs.csv", "name,submit,runtime,queue,cpu,observedStart\na,0,2h,vision,8,1m\nb,1m,2h,vision,8,2m\n");
    let warns =
        |command: &str| sandbox.run(&format!("{command} --summary-only")).stdout.contains("Do not rely on this");
    for command in ["run s.yaml", "run -f queues --trace jobs.csv", "compare s.yaml --instead pr/queues"] {
        assert!(warns(command), "{command}");
    }
    for flag in ["--set capacity=1.5", "--variant slow", "--instead pr/queues", "--stockout 1h:1h", "-f pr/queues"] {
        assert!(!warns(&format!("run s.yaml {flag}")), "{flag}");
    }
    assert!(!warns("compare s.yaml --set capacity=1.5"));
}
