//! `init`, `validate`, `schema` and `completions`.

use std::fs::File;

use crate::support::Sandbox;

const FLAVOR: &str = "{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: spot}}";
const QUEUE: &str = "\
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: main}
spec:
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [cpu]
      flavors: [{name: spot, resources: [{name: cpu, nominalQuota: 4}]}]
";

#[test]
fn the_first_scenario_has_timeouts_and_policies_that_differ() {
    let sandbox = Sandbox::new();
    sandbox.run("init").exits(0).prints("kueue-sim compare scenario.yaml");
    sandbox.run("validate scenario.yaml").exits(0).complains("bad-image can never start");
    sandbox.run("compare scenario.yaml --seeds 1").exits(0);
    let runs = sandbox.csv("results/scenario/runs.csv");
    assert!(runs.iter().all(|run| run["timeouts"] != "0"));
    assert!(runs.iter().any(|run| run["finished"] != runs[0]["finished"]));
}

#[test]
fn init_leaves_an_existing_file_alone() {
    let sandbox = Sandbox::with("scenario.yaml", "mine");
    sandbox.run("init").exits(2).complains("exists already");
    assert_eq!(sandbox.read("scenario.yaml"), "mine");
}

#[test]
fn a_file_of_a_set_is_valid_alone_with_a_warning_of_what_it_lacks() {
    let sandbox = Sandbox::with("k/queue.yaml", QUEUE);
    sandbox.write("k/flavor.yaml", FLAVOR);
    sandbox
        .run("validate k/queue.yaml")
        .exits(0)
        .complains("queue.yaml:8: ClusterQueue/main refers to ResourceFlavor/spot");
    assert_eq!(sandbox.run("validate k").exits(0).prints("1 ResourceFlavor").prints("1 ClusterQueue").stderr, "");
}

#[test]
fn validate_tells_each_kind_of_file_and_reports_every_fault() {
    let sandbox = Sandbox::with("jobs.csv", "name,submit,runtime,cpu\na,0,1h,1\n");
    sandbox.write("jobs.json", r#"[{"name": "a", "submit": 0, "runtime": 1, "cpu": 1}]"#);
    sandbox.write("good.json", r#"{"trace": "jobs.csv"}"#);
    sandbox.write("variant.yaml", "trace: jobs.csv\ncompare: {timeout: [1m, soon]}");
    sandbox.write("slip.yaml", "version: 1\nworklods: []");
    sandbox
        .run("validate jobs.csv jobs.json good.json variant.yaml slip.yaml missing.yaml")
        .exits(2)
        .prints("jobs.csv: valid trace: 1 job")
        .prints("jobs.json: valid trace: 1 job")
        .prints("good.json: valid scenario: 1 workload")
        .complains("variant.yaml:2")
        .complains("timeout: `soon`")
        .complains("slip.yaml:2:1")
        .complains("unknown key `worklods`")
        .complains("missing.yaml: no such file")
        .complains("3 of 6 files");
}

#[test]
fn manifests_can_come_from_standard_input() {
    let sandbox = Sandbox::with("queues.yaml", format!("{FLAVOR}\n---\n{QUEUE}"));
    sandbox.write("jobs.csv", "name,submit,runtime,cpu\na,0,1h,4\nb,0,1h,5\n");
    for arguments in ["validate -", "compare -f - --trace jobs.csv --seeds 1"] {
        let output =
            sandbox.command(arguments).stdin(File::open(sandbox.path("queues.yaml")).unwrap()).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }
    assert!(sandbox.csv("results/adhoc/runs.csv").iter().all(|run| run["finished"] == "1"));
}

#[test]
fn manifests_given_as_the_scenario_get_the_right_flag() {
    Sandbox::with("queue.yaml", QUEUE).run("run queue.yaml").exits(2).complains("-f queue.yaml");
}

#[test]
fn the_schema_describes_every_key_and_allows_no_other() {
    let schema: serde_json::Value = serde_json::from_str(&Sandbox::new().run("schema").exits(0).stdout).unwrap();
    assert_eq!(schema["additionalProperties"], false);
    for key in ["kueue", "manifests", "trace", "workloads", "events", "expect", "delays", "compare", "variants"] {
        assert!(schema["properties"][key].is_object(), "{key}");
    }
    assert!(schema["definitions"]["WorkloadFields"]["properties"]["startFailureRate"]["description"].is_string());
}

#[test]
fn completions_know_the_flags() {
    Sandbox::new().run("completions bash").exits(0).prints("--stockout");
}

#[test]
fn validate_refuses_what_a_cluster_would_and_run_only_warns() {
    let flavor = "{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: A100}, \
                  spec: {nodeLabels: {spot: true}}}";
    let sandbox = Sandbox::with("flavor.yaml", flavor);
    sandbox.write("jobs.csv", "name,submit,runtime,cpu\na,0,60,1\n");
    let refused = sandbox.run("validate flavor.yaml").exits(2).complains("`A100` in `name`").complains("in quotes");
    assert_eq!(refused.stdout, "");
    sandbox.run("run -f flavor.yaml --trace jobs.csv").exits(0).complains("it is simulated as written");
}

#[test]
fn a_control_character_in_a_name_does_not_reach_the_terminal() {
    let scenario = "workloads: [{name: \"w\\e[2J\", requests: {cpu: 1}, runtime: 1m, startup: [never, 1s]}]\n\
                    variants: {\"a\\e[31mb\": {timeout: 5m}}";
    let sandbox = Sandbox::with("s.yaml", scenario);
    for command in ["run s.yaml", "compare s.yaml --seeds 1"] {
        let output = sandbox.run(command).exits(0);
        assert!(!output.stdout.contains('\x1b') && !output.stderr.contains('\x1b'), "{output:?}");
    }
}
