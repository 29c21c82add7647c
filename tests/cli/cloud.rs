//! Autoscaling, spot nodes and money, against cases worked by hand.

use serde_json::Value;

use crate::support::{Sandbox, figure, one_queue};

const REQUESTS: &str = "manifests:
  - {kind: ProvisioningRequestConfig, metadata: {name: atomic}, spec: {retryStrategy: {backoffLimitCount: 2}}}
  - {kind: AdmissionCheck, metadata: {name: capacity}, spec: {controllerName: kueue.x-k8s.io/provisioning-request, parameters: {name: atomic}}}
  - {kind: ResourceFlavor, metadata: {name: flex}, spec: {nodeLabels: {kind: flex}}}
  - {kind: ResourceFlavor, metadata: {name: other}, spec: {nodeLabels: {kind: other}}}
  - {kind: LocalQueue, metadata: {name: main}, spec: {clusterQueue: main}}
  - {kind: ClusterQueue, metadata: {name: main}, spec: {namespaceSelector: {}, admissionChecksStrategy: {admissionChecks: [{name: capacity}]},
     resourceGroups: [{coveredResources: [cpu], flavors: [{name: flex, resources: [{name: cpu, nominalQuota: 64}]}, {name: other, resources: [{name: cpu, nominalQuota: 64}]}]}]}}
";

/// One pool of nodes with 8 CPUs at 6 an hour, with these terms.
fn pool(queues: &str, terms: &str, rest: &str) -> Sandbox {
    let nodes = format!("nodes:\n  - {{name: p, labels: {{kind: flex}}, allocatable: {{cpu: 8}}, price: 6, {terms}}}");
    Sandbox::with("s.yaml", format!("latency: none\n{queues}{nodes}\n{rest}"))
}

fn summary(sandbox: &Sandbox, flags: &str) -> Value {
    sandbox.run(&format!("run s.yaml --out out {flags}")).exits(0);
    sandbox.json("out/summary.json")
}

fn starts(sandbox: &Sandbox) -> Vec<f64> {
    sandbox.csv("out/workloads.csv").iter().map(|row| figure(row, "started")).collect()
}

fn findings(summary: &Value) -> Vec<&str> {
    summary["findings"].as_array().unwrap().iter().map(|finding| finding["kind"].as_str().unwrap()).collect()
}

#[test]
fn one_boot_run_and_idle_cost_what_they_last() {
    let sandbox = pool(
        &one_queue(64),
        "autoscale: {max: 4, boot: 5m}",
        "workloads: [{name: a, requests: {cpu: 4}, runtime: 1h}]",
    );
    let summary = summary(&sandbox, "");
    // 5m + 1h + 10m at 6 an hour, of which half a node for an hour is used.
    assert_eq!(
        [&summary["cost"], &summary["cost_idle"], &summary["by_cluster_queue"]["main"]["cost"]],
        [7.5, 4.5, 3.0]
    );
    assert_eq!((&summary["end_time"], &summary["by_pool"]["p"]["nodes_added"]), (&4500.0.into(), &1.into()));
    assert_eq!(figure(&sandbox.csv("out/workloads.csv")[0], "cost"), 3.0);
    sandbox.run("explain s.yaml a").exits(0).prints("5m waiting for nodes to boot");
}

#[test]
fn pods_share_booting_nodes_and_an_idle_node_is_used_again() {
    let workloads = "defaults: {requests: {cpu: 4}, runtime: 10m}
workloads: [{name: a}, {name: b, submit: 1m}, {name: c, submit: 2m}, {name: d, submit: 26m}, {name: e, submit: 1h}]";
    let sandbox = pool(&one_queue(64), "autoscale: {max: 4, boot: 5m}", workloads);
    assert_eq!(summary(&sandbox, "")["by_pool"]["p"]["nodes_added"], 3);
    assert_eq!(starts(&sandbox), [300.0, 300.0, 420.0, 1560.0, 3900.0]);
}

#[test]
fn a_pool_keeps_its_minimum_and_a_stockout_stops_only_its_growth() {
    let rest = "defaults: {requests: {cpu: 8}, runtime: 3h}
workloads: [{name: a, submit: 1h}, {name: b, submit: 1h1s}]
events: [{at: 0s, stockout: default, for: 2h}]";
    let sandbox = pool(&one_queue(64), "autoscale: {min: 1, max: 4, boot: 5m}", rest);
    summary(&sandbox, "");
    assert_eq!(starts(&sandbox), [3600.0, 7500.0]);
}

#[test]
fn failed_boots_cost_nothing_and_back_the_pool_off() {
    let sandbox =
        pool(&one_queue(64), "autoscale: {max: 1, boot: 1m, failureRate: 1}", "workloads: [{requests: {cpu: 8}}]");
    // They fail at 1, 7, 18, 39, 70 and 101 minutes.
    let summary = summary(&sandbox, "--until 100m --set timeout=1d");
    assert_eq!((&summary["by_pool"]["p"]["boots_failed"], &summary["cost"]), (&5.into(), &0.0.into()));
}

#[test]
fn losses_come_at_the_rate_of_the_lifetime() {
    let sandbox = pool(
        &one_queue(64),
        "count: 50, lifetime: 55m",
        "until: 100h\nworkloads: [{submit: 200h, requests: {cpu: 1}}]",
    );
    let lost = |flags| summary(&sandbox, flags)["by_pool"]["p"]["nodes_lost"].as_f64().unwrap();
    // Each place has a node for 55 minutes of each hour.
    assert_eq!(lost(""), 5000.0);
    // Three standard deviations of a renewal count are 195.
    assert!((lost("--set 'nodes[p].lifetime={exponential: 55m}'") - 5000.0).abs() < 195.0);
}

#[test]
fn a_checkpointed_job_on_spot_nodes_takes_the_time_of_the_closed_formula() {
    let rest = "workloads: [{pods: 2, requests: {cpu: 8}, runtime: 4000h, checkpoint: 1h}]";
    let sandbox = pool(&one_queue(64), "count: 2, lifetime: {exponential: 4h}, replaceAfter: 0s", rest);
    let hours = summary(&sandbox, "--summary-only")["makespan"].as_f64().unwrap() / 3600.0;
    // Each stretch of c between checkpoints takes (1/λ + D)(e^(λc) − 1), where two nodes make λ = 1/2h, and D is the
    // Job controller's wait for a new pod, which soon reaches its cap of 10 minutes.
    let expected = 4000.0 * (2.0 + 1.0 / 6.0) * (0.5_f64.exp() - 1.0);
    assert!((hours / expected - 1.0).abs() < 0.02, "{hours} against {expected}");
}

#[test]
fn variants_meet_the_same_weather_and_a_run_ends_with_its_work() {
    let rest =
        "workloads: [{name: a, submit: 50h, requests: {cpu: 1}, runtime: 0s}, {name: never, requests: {cpu: 99}}]";
    let sandbox = pool(&one_queue(64), "count: 4, lifetime: {exponential: 1h}", rest);
    let [one, other] = ["", "--set placement=pack --set workloads[a].pods=20"].map(|flags| summary(&sandbox, flags));
    assert_eq!((&one["ended"], &one["end_time"]), (&"done".into(), &180_000.0.into()));
    assert!(one["by_pool"]["p"]["nodes_lost"].as_u64() > Some(100));
    assert_eq!(one["by_pool"]["p"]["nodes_lost"], other["by_pool"]["p"]["nodes_lost"]);
}

const TWO_GANGS: &str = "headStart: 0
kueue: {waitForPodsReady: {timeout: 10m}}
defaults: {pods: 3, requests: {cpu: 8}, runtime: 1h}
workloads: [{name: a}, {name: b}]";

#[test]
fn gangs_get_nodes_piecemeal_without_a_request_and_all_or_none_with_one() {
    let piecemeal = summary(&pool(&one_queue(64), "autoscale: {max: 4, boot: 5m}", TWO_GANGS), "--until 1h");
    assert!(findings(&piecemeal).contains(&"gang_never_assembles"), "{piecemeal}");

    let sandbox = pool(REQUESTS, "autoscale: {max: 4, boot: 5m}", TWO_GANGS);
    let atomic = summary(&sandbox, "--set tieBreak=arrival");
    assert_eq!((&atomic["timeouts"], &atomic["by_pool"]["p"]["most_nodes"]), (&0.into(), &3.into()));
    assert_eq!(starts(&sandbox), [300.0, 3900.0]);
    sandbox
        .run("explain s.yaml b --set tieBreak=arrival")
        .exits(0)
        .prints("1h5m waiting for the answer to a ProvisioningRequest");
}

#[test]
fn a_timeout_shorter_than_the_boot_is_found_unless_a_request_waits_for_the_nodes() {
    let rest = "kueue: {waitForPodsReady: {timeout: 5m}}\nworkloads: [{requests: {cpu: 8}, runtime: 1h}]";
    let run = |queues: &str| summary(&pool(queues, "autoscale: {max: 1, boot: 8m}", rest), "");
    assert_eq!(findings(&run(&one_queue(64))), ["timeout_before_boot"]);
    assert_eq!(run(REQUESTS)["timeouts"], 0);
}

#[test]
fn requests_that_keep_failing_are_retried_explained_and_found() {
    let rest = "  - {name: q, labels: {kind: other}, allocatable: {cpu: 8}, price: 0}\nworkloads: [{name: a, requests: {cpu: 8}}]";
    let sandbox = pool(REQUESTS, "autoscale: {max: 4, boot: 10s, failureRate: 1}", rest);
    let summary = summary(&sandbox, "");
    assert_eq!((&summary["deactivated"], &summary["evictions"], &summary["cost"]), (&1.into(), &3.into(), &0.0.into()));
    assert_eq!(findings(&summary), ["requests_keep_failing"]);
    sandbox.run("explain s.yaml a").exits(0).prints("50s waiting to retry a ProvisioningRequest");
    sandbox.run("compare s.yaml --vary retryStrategy.backoffLimitCount=0,5 --out c").exits(0);
    assert_eq!(
        sandbox.csv("c/comparison.csv").iter().map(|row| figure(row, "evictions")).collect::<Vec<_>>(),
        [3.0, 1.0, 6.0]
    );
}

#[test]
fn a_request_that_finds_no_room_fails_after_its_timeout() {
    let rest = "workloads: [{name: a, pods: 2, requests: {cpu: 8}}]\nexpect: [{never: a.Evicted, for: 59m}, {event: a.Evicted, within: 1h}]";
    let summary = summary(&pool(REQUESTS, "autoscale: {max: 1, boot: 1m, requestTimeout: 1h}", rest), "");
    assert_eq!((&summary["deactivated"], &summary["cost"]), (&1.into(), &0.0.into()));
}

#[test]
fn cost_counts_in_verdicts_gates_and_searches() {
    let sandbox = pool(
        &one_queue(64),
        "autoscale: {max: 4, boot: 5m}",
        "workloads: [{name: a, requests: {cpu: 4}, runtime: 1h}]",
    );
    let vary = "--vary 'nodes[p].autoscale.idle=0s,1h'";
    sandbox
        .run(&format!("compare s.yaml {vary} --out c"))
        .exits(0)
        .prints("idle to 0s: the cost falls from 7.50 to 6.50.\nnodes[p].autoscale.idle=0s is the cheapest variant");
    let verdicts: Vec<_> = sandbox.csv("c/comparison.csv").iter().map(|row| row["verdict"].clone()).collect();
    assert_eq!(verdicts, ["baseline", "better", "worse"]);
    sandbox.run(&format!("compare s.yaml {vary} --require 'cost_idle[pool=p]<=baseline' --out c")).exits(1);
    sandbox.run(&format!("compare s.yaml {vary} --require 'cost[queue=main]<=3' --out c")).exits(0);
    sandbox.run(&format!("tune s.yaml {vary} --minimize cost --out t")).exits(0).prints("6.50");
    sandbox.run("compare s.yaml --set 'nodes[p].price=none' --require 'cost<=1'").exits(2).complains("needs prices");
}

#[test]
fn the_cheapest_set_up_is_not_one_that_gives_up_on_its_jobs() {
    let sandbox = pool(REQUESTS, "autoscale: {max: 1, boot: 1m}", "workloads: [{requests: {cpu: 8}, runtime: 1h}]");
    let tune = "tune s.yaml --minimize cost --vary 'nodes[p].autoscale.failureRate=0,1' --out t";
    sandbox.run(tune).exits(0).prints("Keep the baseline");
}

#[test]
fn bad_terms_are_refused_with_their_line_and_the_fix() {
    let cases = [
        ("price: -1", "is negative", "such as 28.5"),
        ("price: $28", "is not a price", "plain number"),
        ("lifetime: 0s", "lifetime of the pool", "leave the key out"),
        ("lifetime: {exponential: 0}", "is zero", "such as 20h"),
        ("autoscale: {min: 3, max: 2}", "above its `max` of 2", "raise `max` to 3"),
        ("autoscale: {min: 3}", "has no `max`", "how many nodes"),
        ("autoscale: {max: 1, boot: never}", "`boot` is never", "failureRate: 1"),
    ];
    for (terms, fault, fix) in cases {
        let sandbox = Sandbox::with(
            "s.yaml",
            format!("workloads: [{{requests: {{cpu: 1}}}}]\nnodes:\n  - name: p\n    {terms}\n"),
        );
        sandbox.run("run s.yaml").exits(2).complains("s.yaml:4").complains(fault).complains(fix);
    }
}
