//! `forecast`, from a real cluster's state and from a simulated one.

use std::collections::BTreeMap;

use serde_json::json;

use crate::live::{Workload, cluster, date, dump, event, ten_minute_jobs};
use crate::support::{Row, Sandbox, cluster_queue, figure, one_queue};

/// By variant and workload.
fn forecast(sandbox: &Sandbox, flags: &str) -> BTreeMap<String, Row> {
    sandbox.run(&format!("forecast s.yaml --seeds 21 --arrivals none --out out {flags}")).exits(0);
    let rows = sandbox.csv("out/forecast.csv").into_iter();
    rows.map(|row| (format!("{} {}", row["variant"], row["workload"]).replace("baseline ", ""), row)).collect()
}

#[track_caller]
fn near(row: &Row, column: &str, seconds: f64) {
    assert!((figure(row, column) - seconds).abs() <= 6.0, "{column} is not about {seconds}: {row:?}");
}

/// At time 0, `a` has run for four minutes of the usual ten, and two wait behind it.
fn backlog() -> Vec<Workload> {
    vec![Workload::new("a", -300, 4).running(-240), Workload::new("b", -100, 4), Workload::new("c", 0, 4)]
}

#[test]
fn each_waiting_workload_starts_when_those_before_it_are_done() {
    let sandbox = cluster("", &backlog());
    let rows = forecast(&sandbox, "");
    let states: Vec<_> = rows.values().map(|row| (row["state"].as_str(), row["waits_for"].as_str())).collect();
    let quota = ("Pending", "quota: cpu of flavor default");
    assert_eq!(states, [("Running", ""), quota, quota]);
    assert_eq!(rows["a"]["start_p50"], "");
    near(&rows["a"], "finish_p50", 360.0);
    near(&rows["b"], "start_p50", 363.0);
    near(&rows["c"], "start_p50", 966.0);
    assert!(sandbox.read("out/report.html").contains("1 workload is running, and 2 are waiting."));
    let once = sandbox.files("out");
    forecast(&sandbox, "--jobs 1");
    assert_eq!(sandbox.files("out"), once);
}

#[test]
fn timers_and_backoffs_go_on_from_where_they_are() {
    let settings =
        "kueue: {waitForPodsReady: {timeout: 5m, requeuingStrategy: {backoffLimitCount: 2, backoffBaseSeconds: 60}}}
defaults: {startup: [never, never, never, 1s]}";
    let last_try = Workload::new("last-try", -900, 1).timed_out(-400, 2, -280).admitted(-200);
    let last_try = last_try.condition("Evicted", false, "QuotaReserved", -200).condition(
        "Requeued",
        true,
        "BackoffFinished",
        -280,
    );
    let backing_off = Workload::new("backing-off", -1500, 4).timed_out(-10, 3, 230);
    let rows = forecast(&cluster(settings, &[last_try, backing_off, Workload::new("large", 0, 4)]), "");
    assert_eq!((&*rows["last-try"]["state"], &*rows["last-try"]["start_chance"]), ("Starting", "0.000"));
    assert_eq!((&*rows["backing-off"]["state"], &*rows["backing-off"]["waits_for"]), ("Backoff", "its backoff"));
    // `large` takes the quota when `last-try` is given up at 100 s, and holds it until its own timeout.
    near(&rows["backing-off"], "start_p10", 403.0);
}

#[test]
fn a_check_under_way_takes_what_is_left_of_its_usual_time() {
    let check = |state: &str, at: i64| json!([{"name": "capacity", "state": state, "lastTransitionTime": date(at)}]);
    let done = Workload::new("done", -9000, 1).reserved(-9000).set("status.admissionChecks", check("Ready", -8700));
    let done = done.condition("Admitted", true, "Admitted", -8700).finished(-8100);
    let waiting =
        Workload::new("waiting", -100, 1).reserved(-100).set("status.admissionChecks", check("Pending", -100));
    let sandbox = cluster("", &[done, waiting]);
    let queue = cluster_queue("main", 4)
        .replace("spec: {", "spec: {admissionChecksStrategy: {admissionChecks: [{name: capacity}]}, ");
    let check = "{apiVersion: kueue.x-k8s.io/v1beta2, kind: AdmissionCheck, metadata: {name: capacity}, spec: {controllerName: a.io/b}}";
    sandbox.write("checks.yaml", format!("{queue}\n---\n{check}"));
    let rows = forecast(&sandbox, &format!("-f checks.yaml --now {}", date(0)));
    assert_eq!(rows["waiting"]["waits_for"], "admission checks");
    near(&rows["waiting"], "start_p50", 202.0);
}

#[test]
fn a_provisioning_request_keeps_its_count_of_retries() {
    let sandbox = cluster("checks: {capacity: [{after: 5m, state: Failed}, {after: 1m, state: Provisioned}]}", &[]);
    let queue = cluster_queue("main", 4)
        .replace("spec: {", "spec: {admissionChecksStrategy: {admissionChecks: [{name: capacity}]}, ");
    let api = "apiVersion: kueue.x-k8s.io/v1beta2";
    let config = format!(
        "{{{api}, kind: ProvisioningRequestConfig, metadata: {{name: c}}, spec: {{provisioningClassName: a.io}}}}"
    );
    let spec = "controllerName: kueue.x-k8s.io/provisioning-request, \
        parameters: {apiGroup: kueue.x-k8s.io, kind: ProvisioningRequestConfig, name: c}";
    let check = format!("{{{api}, kind: AdmissionCheck, metadata: {{name: capacity}}, spec: {{{spec}}}}}");
    sandbox.write("checks.yaml", [queue, config, check].join("\n---\n"));
    let [first, last] = [0, 3].map(|retries| {
        let check =
            json!([{"name": "capacity", "state": "Pending", "retryCount": retries, "lastTransitionTime": date(-200)}]);
        let waiting = Workload::new("a", -200, 1).reserved(-200).set("status.admissionChecks", check);
        sandbox.write("dump.json", dump(ten_minute_jobs().iter().chain([&waiting])));
        forecast(&sandbox, &format!("-f checks.yaml --now {}", date(0)))
    });
    near(&first["a"], "start_p50", 162.0);
    assert_eq!(last["a"]["start_chance"], "0.000");
}

#[test]
fn a_proposal_names_who_is_evicted_and_who_moves_and_can_be_gated() {
    let mut now = backlog();
    now[2] = now[2].clone().set("spec.priority", json!(5));
    let sandbox = cluster("", &now);
    sandbox.write(
        "p.yaml",
        cluster_queue("main", 4).replace("spec: {", "spec: {preemption: {withinClusterQueue: LowerPriority}, "),
    );
    let rows = forecast(&sandbox, "--propose p.yaml");
    assert_eq!([&rows["a"]["eviction_chance"], &rows["proposal a"]["eviction_chance"]], ["0.000", "1.000"]);
    near(&rows["proposal c"], "start_p50", 3.0);
    let gate = "forecast s.yaml --arrivals none --seeds 5 --propose p.yaml --junit gate.xml --require";
    let output = sandbox.run(&format!("{gate} 'evictions<=baseline'")).exits(1);
    output
        .prints("evictions is 1 against a bound of 0")
        .prints("The proposal evicts a,")
        .prints("Preempted/InClusterQueue, by c");
    assert!(sandbox.read("gate.xml").contains("failures=\"1\""));
    sandbox.run(&format!("{gate} 'evictions<=1'")).exits(0).prints("The gate passes");
}

#[test]
fn quota_that_a_proposal_takes_away_stays_held() {
    let sandbox = cluster("", &backlog());
    let flavor = "{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: other}}";
    sandbox.write("p.yaml", format!("{}\n---\n{flavor}", cluster_queue("main", 4).replace("default", "other")));
    let rows = forecast(&sandbox, "--propose p.yaml");
    near(&rows["proposal a"], "finish_p50", 360.0);
    near(&rows["proposal b"], "start_p50", 2.0);
}

#[test]
fn a_submitted_job_or_workload_joins_the_end_of_the_queue() {
    let sandbox = cluster("", &backlog());
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "a", "image": "a", "resources": {"requests": {"cpu": 4}}}]});
    let metadata = json!({"name": "mine", "labels": {"kueue.x-k8s.io/queue-name": "main"}});
    let job =
        json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": {"template": {"spec": pod}}});
    for manifest in [job, Workload::new("mine", -5000, 4).0] {
        sandbox.write("new.json", manifest.to_string());
        let rows = forecast(&sandbox, &format!("--submit new.json --now {}", date(1)));
        assert!(!rows.contains_key("mine"));
        near(&rows["proposal mine"], "start_p50", 1568.0);
    }
    sandbox.run("forecast s.yaml --submit new.json --seeds 5").exits(0).prints("mine would start in");
    sandbox.write("new.json", cluster_queue("main", 4));
    sandbox.run("forecast s.yaml --submit new.json").exits(2).complains("no new job");
}

#[test]
fn it_knows_nothing_from_after_now() {
    let sandbox = cluster("", &backlog());
    let now = format!("--now {}", date(0));
    let then = forecast(&sandbox, &now);
    let [a, b, c] = &backlog()[..] else { unreachable!() };
    let later = [a.clone().finished(20), b.clone().running(25), c.clone(), Workload::new("d", 30, 4)];
    sandbox.write("later.json", dump(ten_minute_jobs().iter().chain(&later)));
    sandbox.write("stream.json", later.iter().map(|each| event("MODIFIED", each)).collect::<String>());
    for history in ["later.json", "later.json --trace dump.json", "dump.json --trace stream.json"] {
        assert_eq!(forecast(&sandbox, &format!("{now} --trace {history}")), then, "{history}");
    }
    sandbox.run("forecast s.yaml --now 2020-01-01").exits(2).complains("the history begins later");
    sandbox.run("forecast s.yaml --now soon").exits(2).complains("give a date such as");
}

#[test]
fn arrivals_of_a_higher_priority_put_off_a_start() {
    let sandbox = cluster("", &[]);
    let urgent = |n: i64| Workload::new(&format!("u{n}"), -650 * n, 4).set("spec.priority", json!(9));
    let history: Vec<_> = (1..=40).map(|n| urgent(n).running(2 - 650 * n).finished(602 - 650 * n)).collect();
    sandbox.write("dump.json", dump(history.iter().chain(&backlog())));
    let [quiet, busy] = ["", "--arrivals history"].map(|flags| figure(&forecast(&sandbox, flags)["c"], "start_p50"));
    assert!(busy > quiet + 590.0, "{quiet} {busy}");
}

#[test]
fn too_little_history_and_missing_queues_are_named() {
    let sandbox = cluster("", &[]);
    sandbox.write("dump.json", dump(&backlog()));
    sandbox.run("forecast s.yaml --seeds 5").exits(0).complains("too little history: 0 workloads finished");
    near(&forecast(&sandbox, "--set defaults.runtime=5m")["a"], "finish_p50", 60.0);
    sandbox.run("forecast s.yaml --arrivals none --require 'evictions<=baseline'").exits(2).complains("add --propose");
    sandbox.write(
        "s.yaml",
        one_queue(4)
            .replace("main}", "other}")
            .replace("LocalQueue, metadata: {name: other", "LocalQueue, metadata: {name: main"),
    );
    sandbox
        .run("forecast s.yaml --trace dump.json")
        .exits(2)
        .complains("ClusterQueue `main`, which is not in the manifests");
}

#[test]
fn a_job_log_is_run_up_to_now_and_its_future_is_not_used() {
    let log = |last: &str| {
        let past: String = (0..40).map(|n| format!("old{n},{}h,10m\n", n)).collect();
        format!("name,submit,runtime\n{past}a,50h,{last}\nb,50h1m,{last}\nlater,51h,{last}\n")
    };
    let sandbox = Sandbox::with("s.yaml", one_queue(4) + "defaults: {requests: {cpu: 4}}\ntrace: jobs.csv");
    let [short, long] = ["5m", "9h"].map(|runtime| {
        sandbox.write("jobs.csv", log(runtime));
        forecast(&sandbox, "--now 50h4m")
    });
    assert_eq!((&short, short.len()), (&long, 2));
    near(&short["b"], "start_p50", 363.0);
}

/// Of 200 futures, half wait for up to 0.41 of the time that the outage has lasted.
#[track_caller]
fn waits_for_a_guessed_return(row: &Row, lasted: f64) {
    assert!((0.3..0.55).contains(&(figure(row, "start_p50") / lasted)), "{row:?}");
    assert!(figure(row, "start_p10") < lasted / 8.0 && figure(row, "start_p90") > lasted * 1.5, "{row:?}");
}

#[test]
fn a_node_that_is_not_ready_is_expected_back_and_a_cordoned_one_is_not() {
    let sandbox = cluster("kueue: {waitForPodsReady: {timeout: 30d}}", &[Workload::new("b", 0, 4)]);
    let start = |spec: serde_json::Value, events: &str| {
        let ready = json!({"type": "Ready", "status": "Unknown", "lastTransitionTime": date(-3600)});
        let node = |name: &str, cpu: u32, spec: &serde_json::Value, conditions: serde_json::Value| {
            let status = json!({"allocatable": {"cpu": cpu}, "conditions": conditions});
            json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}, "spec": spec, "status": status})
        };
        let items = [node("small", 1, &json!({}), json!([])), node("large", 4, &spec, json!([ready]))];
        sandbox.write("nodes.json", json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string());
        let line = format!("forecast s.yaml -f nodes.json --seeds 200 --arrivals none --out out {events}");
        (sandbox.run(&line).exits(0), sandbox.csv("out/forecast.csv").remove(0))
    };
    let unreachable = json!({"taints": [{"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"}]});
    let (output, row) = start(unreachable.clone(), "");
    output.complains("1 node went down up to 1h ago");
    waits_for_a_guessed_return(&row, 3600.0);
    near(&start(unreachable, "--set 'events=[{at: 5m, scale: large, count: 1}]'").1, "start_p90", 303.0);
    assert_eq!(start(json!({"unschedulable": true}), "").1["start_chance"], "0.000");
}

#[test]
fn an_outage_of_a_job_log_s_run_ends_when_it_is_drawn_to_and_not_when_the_scenario_says() {
    let rest = "kueue: {waitForPodsReady: {timeout: 30d}}\nnodes: [{name: n, allocatable: {cpu: 4}}]\n\
        workloads: [{name: a, submit: 90m, runtime: 1m, requests: {cpu: 4}}]\n";
    let [soon, late] = ["121m", "30h"].map(|back| {
        let events = format!("events: [{{at: 1h, scale: n, count: 0}}, {{at: {back}, scale: n, count: 1}}]");
        let sandbox = Sandbox::with("s.yaml", one_queue(4) + rest + &events);
        sandbox.run("forecast s.yaml --now 2h --seeds 200 --arrivals none --out out").exits(0);
        sandbox.csv("out/forecast.csv").remove(0)
    });
    assert_eq!(soon, late);
    waits_for_a_guessed_return(&soon, 3600.0);
}

#[test]
fn a_start_that_depends_on_nodes_that_are_down_is_given_for_each_case() {
    let rest = "kueue: {waitForPodsReady: {timeout: 30d}}
nodes: [{name: large, allocatable: {cpu: 4}}, {name: small, allocatable: {cpu: 1}}]
defaults: {runtime: 1m, startup: 10s}
events: [{at: 1h, scale: large, count: 0}]
workloads: [{name: a, submit: 90m, requests: {cpu: 4}}, {name: b, submit: 2h, requests: {cpu: 1}}]";
    let sandbox = Sandbox::with("s.yaml", one_queue(9) + rest);
    let sentence = "The start of 1 workload depends on when the 1 node that is down comes back, which is not known.";
    sandbox.run("forecast s.yaml --arrivals none --out out").exits(0).prints(sentence).prints("back in 24m51s");
    assert!(sandbox.read("out/report.html").contains(sentence));
    let rows = forecast(&sandbox, "");
    near(&rows["a"], "nodes_back_p50", 1491.0);
    near(&rows["a"], "start_if_nodes_back_now", 10.0);
    near(&rows["a"], "start_if_nodes_back_p50", 1501.0);
    assert_eq!((&*rows["a"]["start_if_nodes_stay_down"], &*rows["b"]["nodes_back_p50"]), ("", ""));

    let pod_set =
        "{name: main, count: 1, template: {spec: {containers: [{name: c, resources: {requests: {cpu: 2}}}]}}}";
    let kind = "apiVersion: kueue.x-k8s.io/v1beta2\nkind: Workload\nmetadata: {name: new}";
    sandbox.write("new.yaml", format!("{kind}\nspec: {{queueName: main, podSets: [{pod_set}]}}"));
    let output = sandbox.run("forecast s.yaml --arrivals none --submit new.yaml --out out").exits(0);
    output.prints("If the node is back at once, the start is in about 1m").prints("if it stays down, not within 7d.");
}

#[test]
fn seconds_since_1970_are_a_date_or_are_refused() {
    let (sandbox, scenario) = (Sandbox::new(), crate::support::repository("scenarios/cluster/scenario.yaml"));
    let forecast = format!("forecast {scenario:?} --seeds 2 --summary-only");
    for now in ["1772272800", "1772272800000"] {
        sandbox.run(&format!("{forecast} --now {now}")).exits(0).prints("2026-02-28T10:00:00Z");
    }
    for flag in ["--until 1772272800", "--stockout 1772272800:1h"] {
        sandbox.run(&format!("{forecast} {flag}")).exits(2).complains("seconds since 1970");
    }
}

#[test]
fn the_gate_fails_a_proposal_that_hurts_a_team_or_that_the_cluster_would_refuse() {
    let sandbox = Sandbox::new();
    let [cluster, reclaim] = ["cluster/scenario.yaml", "what-if/reclaim.yaml"]
        .map(|file| crate::support::repository(&format!("scenarios/{file}")));
    let gate = |proposal: &str| {
        sandbox
            .run(&format!("forecast {cluster:?} --propose {proposal} --gate --seeds 20 --junit g.xml --summary-only"))
    };
    gate(&format!("{reclaim:?}")).exits(1).prints("The gate fails").prints("It hurts queue ");
    assert!(sandbox.read("g.xml").contains(r#"failures="1""#));
    let flavor =
        |name| format!("{{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {{name: {name}}}}}");
    sandbox.write("p.yaml", flavor("spare"));
    gate("p.yaml").exits(0).prints("The gate passes").prints("It hurts nobody");
    sandbox.write("p.yaml", flavor("Spare_One"));
    gate("p.yaml").exits(1).prints("cannot be applied");
}
