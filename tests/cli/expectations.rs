//! Verdicts, JUnit XML and `diff`.

use crate::support::{Output, Sandbox, one_queue};

/// `a` times out once and then runs from 17 s to 22 s; `b` runs in between, and never stops.
const SCENARIO: &str = "
version: 1
latency: none
kueue: {waitForPodsReady: {timeout: 10s, requeuingStrategy: {backoffBaseSeconds: 7}}}
manifests:
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: spot}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: main}, spec: {clusterQueue: main}}
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: main}
    spec: {namespaceSelector: {}, resourceGroups: [{coveredResources: [cpu], flavors: [{name: spot, resources: [{name: cpu, nominalQuota: 2}]}]}]}
workloads:
  - {name: a, requests: {cpu: 1}, startup: [never, 0s], runtime: 5s}
  - {name: b, submit: 12s, requests: {cpu: 1}}
";

fn expecting(expectation: &str, flags: &str) -> Output {
    Sandbox::with("s.yaml", format!("{SCENARIO}expect: [{expectation}]"))
        .run(&format!("run s.yaml --summary-only {flags}"))
}

#[test]
fn what_holds_passes() {
    let expectations = [
        "{event: a.Admitted#2, after: b.Admitted, within: 5s}",
        "{never: a.Evicted, after: a.Requeued, for: 1h}",
        "{order: [a.Evicted, b.Admitted, a.Admitted#2]}",
        "{event: a.Admitted, count: 2}",
        "{event: a.Evicted, reason: PodsReadyTimeout, requeueCount: 1}",
        "{event: b.QuotaReserved, clusterQueue: main, flavor: spot, borrowing: false}",
        "{metric: wait_max, queue: main, atMost: 17s}",
    ];
    expecting(&expectations.join(", "), "").exits(0).prints("7 passed, 0 failed, 0 not reached");
}

#[test]
fn a_failure_says_what_happened_instead() {
    for (expectation, why) in [
        ("{event: a.Admitted#2, after: b.Admitted, within: 4s}", "at 17.000 s, 1s too late"),
        ("{event: a.Admitted, after: b.Admitted}", "before b.Admitted"),
        ("{event: b.Finished}", "b.Finished never happened"),
        ("{never: a.Admitted, after: a.Evicted}", "it happened at 17.000 s"),
        ("{order: [b.Admitted, a.Evicted]}", "a.Evicted happened at 10.000 s, and b.Admitted had not"),
        ("{event: a.Admitted, count: 1}", "the count is 2"),
        ("{event: a.Evicted, requeueCount: 2}", "was Evicted (PodsReadyTimeout, count 1)"),
        ("{metric: wait_max, atMost: 16s}", "wait_max is 17"),
    ] {
        expecting(expectation, "").exits(1).prints("FAILED").prints(why);
    }
    expecting("{metric: turnaround_mean, atMost: 1h}", "--until 5s").exits(1).prints("is null");
}

#[test]
fn what_the_run_was_too_short_for_is_not_reached() {
    for expectation in [
        "{event: a.Finished}",
        "{never: a.Deactivated}",
        "{event: a.Evicted, count: 1}",
        "{order: [a.Evicted, a.Finished]}",
    ] {
        expecting(expectation, "--until 15s").exits(1).prints("0 passed, 0 failed, 1 not reached");
    }
    expecting("{never: a.Evicted, after: b.Finished}", "").exits(1).prints("NOT REACHED");
    expecting("{never: a.Deactivated, for: 14s}", "--until 15s").exits(0);
}

#[test]
fn an_unknown_name_is_refused_with_the_nearest() {
    expecting("{event: a.Evictd}", "").exits(2).complains("Evicted");
    expecting("{event: a.Evicted}", "--set 'delays=[{workload: a, reaction: evikt, takes: 1s}]'")
        .exits(2)
        .complains("`evict`");
}

#[test]
fn junit_tells_failures_from_what_was_not_reached() {
    let sandbox = Sandbox::with(
        "a<b.yaml",
        format!("{SCENARIO}expect: [{{event: a.Evicted}}, {{never: a.Evicted}}, {{event: a.Finished}}]"),
    );
    sandbox.run("run 'a<b.yaml' --until 15s --junit junit.xml --out out").exits(1);
    let xml = sandbox.read("junit.xml");
    assert!(xml.contains(r#"tests="3" failures="1" errors="1""#) && !xml.contains("a<b"), "{xml}");
}

#[test]
fn junit_spells_out_a_character_that_xml_cannot_hold() {
    let rest = r#"workloads: [{name: "a\uFFFF", requests: {cpu: 1}, runtime: 1s}]
expect: [{never: '*.Finished'}]"#;
    let sandbox = Sandbox::with("s.yaml", one_queue(1) + rest);
    sandbox.run("run s.yaml --summary-only --junit junit.xml").exits(1);
    let xml = sandbox.read("junit.xml");
    assert!(xml.contains(r"a\u{ffff}") && !xml.contains('\u{ffff}'), "{xml}");
}

#[test]
fn diff_finds_the_first_difference_beyond_the_tolerance() {
    let sandbox = Sandbox::with("s.yaml", SCENARIO);
    sandbox.run("run s.yaml --out a").exits(0);
    sandbox.run("run s.yaml --out steps --steps").exits(0);
    sandbox.run("run s.yaml --out b --set backoffBaseSeconds=8").exits(0);
    sandbox.run("diff a/timeline.csv steps/timeline.csv").exits(0);
    sandbox.run("diff a/timeline.csv b/timeline.csv").exits(1).prints("part at 17.000 s").prints("18.000  a Requeued");
    sandbox.run("diff a/timeline.csv b/timeline.csv --tolerance 1s").exits(0);
    sandbox.run("diff a/timeline.csv b/timeline.csv --until 17s").exits(0);
    sandbox.run("diff a/timeline.csv a/workloads.csv").exits(2).complains("needs the columns");
}

#[test]
fn diff_reads_counts_that_were_saved_as_floats() {
    let timeline = |pods| format!("time,workload,event,pods\n0,a,Created,\n1,a,QuotaReserved,{pods}\n");
    let sandbox = Sandbox::with("a.csv", timeline("10"));
    for (pods, code) in [("10.0", 0), ("1.0", 1), ("10.5", 1)] {
        sandbox.write("b.csv", timeline(pods));
        sandbox.run("diff a.csv b.csv").exits(code);
    }
}

/// One CPU. `a` runs at once, `b` waits 98 s and `c` 196 s.
fn two_teams(rest: &str) -> Sandbox {
    let scenario = "  - {kind: LocalQueue, metadata: {name: vision}, spec: {clusterQueue: main}}
latency: none
defaults: {requests: {cpu: 1}, runtime: 100s, queue: main}
workloads: [{name: a}, {name: b, submit: 2s, priority: 5}, {name: c, submit: 4s, queue: vision}]
variants: {slow: {defaults.runtime: 150s}}
";
    Sandbox::with("s.yaml", one_queue(1) + scenario + rest)
}

#[test]
fn a_figure_may_be_of_a_queue_or_a_priority() {
    let sandbox = two_teams(
        "expect:
  - {metric: 'wait_max[queue=main]', atLeast: 98s, atMost: 98s}
  - {metric: 'wait_mean[priority=0]', atLeast: 98s, atMost: 98s}
  - {metric: 'finished[clusterQueue=*]', atLeast: 3}
  - {metric: 'wait_p95[queue=*]', atMost: 2m}",
    );
    sandbox.run("run s.yaml").exits(1).prints("3 passed, 1 failed").prints("wait_p95[queue=vision] is 196");
    two_teams("expect: [{metric: 'wait_p95[queue=visoin]', atMost: 2m}]")
        .run("run s.yaml")
        .exits(2)
        .complains("`vision`");
}

#[test]
fn a_relative_bound_is_set_by_the_scenario_without_its_variant() {
    let sandbox = two_teams("expect: [{metric: 'wait_max[queue=vision]', atMost: baseline+50%}]");
    sandbox.run("run s.yaml").exits(0).prints("does not apply");
    sandbox.run("run s.yaml --variant slow").exits(1).prints("is 296, and its bound 294");
}

#[test]
fn a_star_is_any_workload() {
    let sandbox = two_teams("expect: [{never: '*.Evicted'}, {event: '*.Admitted', count: 3}, {never: '*.Finished'}]");
    sandbox.run("run s.yaml").exits(1).prints("2 passed, 1 failed").prints("it happened to a at 100");
    two_teams("expect: [{event: '*.Admitted'}]").run("run s.yaml").exits(2).complains("name one workload");
}

#[test]
fn an_until_that_cuts_nothing_off_leaves_a_run_done() {
    let usage = "kueue: {admissionFairSharing: {usageHalfLifeTime: 10s, usageSamplingInterval: 1s}}";
    let rest = "workloads: [{name: a, requests: {cpu: 1}}]\nexpect: [{event: '*.Evicted', count: 0}]";
    let sandbox = Sandbox::with("s.yaml", format!("{usage}\n{rest}"));
    let run = "run s.yaml --set admissionFairSharing=on --until 20s --out o";
    sandbox.run(run).exits(0);
    assert_eq!(sandbox.json("o/summary.json")["ended"], "done");
    sandbox.run(&format!("{run} --set defaults.runtime=1m")).exits(1).prints("cut off by `until`");
}
