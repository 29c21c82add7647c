//! `snapshot` of a MultiKueue fleet, with a script in the place of `kubectl`, and what the other commands make of it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::live::{Workload, date, dump, event};
use crate::snapshot::{KUBECTL, SECRET, object};
use crate::support::{Output, Row, Sandbox, figure, repository};

/// Each context is a folder, in which the stand-in for one cluster runs.
const BY_CONTEXT: &str = r#"#!/bin/sh
for each; do case $each in --context=*) cd "contexts/${each#--context=}" || exit 1; esac; done
exec /bin/sh ../../one-cluster "$@"
"#;
const ALL: &str = "--context kind-east --context hub --context prod-2=west";

struct Fleet {
    sandbox: Sandbox,
    /// The present, in the seconds of `live::date`.
    now: i64,
}

fn kueue(kind: &str, name: &str, rest: Value) -> Value {
    object("kueue.x-k8s.io/v1beta2", kind, name, rest)
}

fn checked(workload: Workload, state: &str, at: i64) -> Workload {
    workload.set("status.admissionChecks", json!([{"name": "fleet", "state": state, "lastTransitionTime": date(at)}]))
}

/// The manager's Workload of a job that has run on a worker since then, after a minute in the worker's queue.
fn won(name: &str, cpus: u32, worker: &str, since: i64) -> Workload {
    let running = Workload::new(name, since - 62, cpus).running(since).reserved(since - 62);
    checked(running, "Ready", since - 2).set("status.clusterName", json!(worker))
}

/// A copy with no Job.
fn copy(name: &str, created: i64, cpus: u32) -> Workload {
    Workload::new(name, created, cpus)
        .set("metadata.labels", json!({"kueue.x-k8s.io/multikueue-origin": "multikueue", "note": SECRET}))
        .set("metadata.uid", json!(format!("copy-{name}-{created}")))
        .set("metadata.ownerReferences", json!([]))
}

fn running_copy(name: &str, cpus: u32, since: i64) -> Workload {
    copy(name, since - 62, cpus).running(since).set("metadata.ownerReferences", json!([{"kind": "Job", "name": name}]))
}

impl Fleet {
    /// Two workers of 4 CPUs, and jobs that take ten minutes. `a` has run on east for eight minutes, and west's `own`
    /// for one. `b` has a copy on both, and `c` waits for the manager's quota.
    fn new() -> Fleet {
        let now = jiff::Timestamp::now().as_second() - date(0).parse::<jiff::Timestamp>().unwrap().as_second();
        let fleet = Fleet { sandbox: Sandbox::with("bin/kubectl", BY_CONTEXT), now };
        fleet.sandbox.write("one-cluster", KUBECTL);
        fs::set_permissions(fleet.sandbox.path("bin/kubectl"), fs::Permissions::from_mode(0o755)).unwrap();
        for (context, cpus) in [("hub", 8), ("kind-east", 4), ("prod-2", 4)] {
            let flavors = json!([{"name": "default", "resources": [{"name": "cpu", "nominalQuota": cpus}]}]);
            let groups = json!([{"coveredResources": ["cpu"], "flavors": flavors}]);
            let mut spec = json!({"namespaceSelector": {}, "resourceGroups": groups});
            if context == "hub" {
                spec["admissionChecksStrategy"] = json!({"admissionChecks": [{"name": "fleet"}]});
            }
            let local = json!({"metadata.namespace": "default", "spec.clusterQueue": "main"});
            fleet.serve(context, "clusterqueues", [kueue("ClusterQueue", "main", json!({"spec": spec}))]);
            fleet.serve(context, "localqueues", [kueue("LocalQueue", "main", local)]);
            fleet.serve(context, "resourceflavors", [kueue("ResourceFlavor", "default", json!({"spec": {}}))]);
        }
        let config = json!({"apiGroup": "kueue.x-k8s.io", "kind": "MultiKueueConfig", "name": "fleet"});
        let check = json!({"spec": {"controllerName": "kueue.x-k8s.io/multikueue", "parameters": config}});
        fleet.serve("hub", "admissionchecks", [kueue("AdmissionCheck", "fleet", check)]);
        let config = kueue("MultiKueueConfig", "fleet", json!({"spec.clusters": ["east", "west"]}));
        fleet.serve("hub", "multikueueconfigs", [config]);
        let cluster =
            |name| kueue("MultiKueueCluster", name, json!({"spec.clusterSource.kubeConfig.location": SECRET}));
        fleet.serve("hub", "multikueueclusters", ["east", "west"].map(cluster));
        let section =
            json!({"workerLostTimeout": "7m", "clusterProfile": {"credentialsProviders": [{"name": SECRET}]}});
        let text =
            json!({"apiVersion": "config.kueue.x-k8s.io/v1beta2", "kind": "Configuration", "multiKueue": section});
        fleet.serve("hub", "configmaps", [object("v1", "ConfigMap", "kueue", json!({"data.c": text.to_string()}))]);

        let old = |n: i64| won(&format!("old{n}"), 4, "east", now - 2000 * n).finished(now + 600 - 2000 * n);
        let mut of_manager: Vec<_> = (1..=40).map(old).collect();
        let evictions = json!({"evictions": [{"reason": "AdmissionCheck", "count": 2}]});
        of_manager[0] = old(1)
            .set("status.schedulingStats", evictions)
            .set("status.accumulatedPastExecutionTimeSeconds", json!(900));
        let b = checked(Workload::new("b", now - 50, 4).reserved(now - 50), "Pending", now - 50);
        of_manager.extend([
            won("a", 4, "east", now - 480),
            b.set("status.nominatedClusterNames", json!(["east", "west"])),
            checked(Workload::new("c", now - 40, 4), "Pending", now - 40),
        ]);
        fleet.workloads("hub", &of_manager);
        fleet.workloads("kind-east", &[running_copy("a", 4, now - 480), copy("b", now - 50, 4)]);
        let own = Workload::new("own", now - 62, 4).running(now - 60);
        fleet.workloads("prod-2", &[own, copy("b", now - 50, 4), copy("gone", now - 9, 1)]);
        fleet
    }

    fn serve(&self, context: &str, kind: &str, items: impl IntoIterator<Item = Value>) {
        let list = json!({"items": Value::from_iter(items)});
        self.sandbox.write(&format!("contexts/{context}/api/{kind}"), list.to_string());
    }

    fn workloads(&self, context: &str, workloads: &[Workload]) {
        self.sandbox.write(&format!("contexts/{context}/api/workloads"), dump(workloads));
    }

    /// No other `kubectl` is on its PATH.
    fn command(&self, arguments: &str) -> Command {
        let mut command = self.sandbox.command(&format!("snapshot {arguments}"));
        command.env("PATH", self.sandbox.path("bin"));
        command
    }

    fn snapshot(&self, arguments: &str) -> Output {
        self.command(arguments).output().unwrap().into()
    }

    fn everything(&self) -> String {
        let of = |name| {
            let history: String = self.sandbox.files(&format!("live/{name}/history")).into_values().collect();
            history + &self.sandbox.read(&format!("live/{name}/cluster.yaml"))
        };
        self.sandbox.read("live/scenario.yaml") + &["manager", "east", "west"].map(of).concat()
    }

    fn forecast(&self, arguments: &str) -> Vec<Row> {
        self.sandbox.run(&format!("forecast {arguments} --seeds 10 --arrivals none --out out")).exits(0);
        self.sandbox.csv("out/forecast.csv")
    }
}

fn cells<'a>(rows: &'a [Row], columns: &[&str]) -> Vec<String> {
    let line = |row: &'a Row| Vec::from_iter(columns.iter().map(|&column| &row[column][..])).join(" ");
    rows.iter().map(line).collect()
}

#[test]
fn a_worker_that_the_manager_cannot_reach_is_named_until_an_event_says_so() {
    let fleet = Fleet::new();
    let cluster = |(name, status)| {
        let conditions = json!([{"type": "Active", "status": status, "message": SECRET}]);
        kueue("MultiKueueCluster", name, json!({"status.conditions": conditions}))
    };
    fleet.serve("hub", "multikueueclusters", [("east", "True"), ("west", "False")].map(cluster));
    fleet.snapshot(&format!("live {ALL}")).exits(0);
    assert!(!fleet.everything().contains(SECRET));
    let warned = fleet.sandbox.run("forecast live/scenario.yaml --seeds 2 --out o").exits(0).stderr;
    assert_eq!(warned.matches("could not reach the worker").count(), 1, "{warned}");
    let set = "--set 'events[+]={at: 0s, disconnect: west, for: 1h}'";
    assert!(warned.contains(set), "{warned}");
    let told = fleet.sandbox.run(&format!("forecast live/scenario.yaml --seeds 2 --out o {set}")).exits(0).stderr;
    assert!(!told.contains("could not reach"), "{told}");
}

#[test]
fn a_fleet_gets_one_scenario_in_which_each_job_counts_once() {
    let fleet = Fleet::new();
    let output = fleet.snapshot(&format!("live {ALL}")).exits(0).prints("hub is the manager");
    output.prints("kind-east is the worker east").prints("prod-2 is the worker west");
    let (all, role) = (fleet.everything(), fs::read_to_string(repository("deploy/snapshot-role.yaml")).unwrap());
    assert!(!all.contains(SECRET), "{all}");
    for kept in ["MultiKueueCluster", "workerLostTimeout", "clusterName", "nominatedClusterNames", "multikueue-origin"]
    {
        assert!(all.contains(kept), "{kept}");
    }
    for call in fleet.sandbox.read("contexts/hub/calls").lines() {
        assert!(role.contains(call.strip_prefix("get ").unwrap().split([' ', '.']).next().unwrap()), "{call}");
    }
    let output = fleet.sandbox.run("run live/scenario.yaml --out run").exits(0);
    assert!(!output.stderr.contains("waited for admission checks"), "{}", output.stderr);
    let rows = fleet.sandbox.csv("run/workloads.csv");
    assert_eq!(rows.len(), 44);
    // The minute on the worker's queue and the evictions there were the doing of other jobs, and are not replayed.
    let old = rows.iter().find(|row| row["workload"] == "old1").unwrap();
    assert!(figure(old, "delay") < 10.0 && old["evictions"] == "0", "{old:?}");
    fleet.sandbox.run("compare live/scenario.yaml --seeds 1 --summary-only").exits(0);
    fleet.sandbox.run("forecast live/east/scenario.yaml --seeds 1").exits(0).prints("1 workload is running");
}

#[test]
fn a_forecast_says_where_and_when_and_explain_tells_of_each_copy() {
    let fleet = Fleet::new();
    fleet.snapshot(&format!("live {ALL}")).exits(0);
    let rows = fleet.forecast("live/scenario.yaml");
    let expected = ["a Running east", "b Starting east", "c Pending west", "own Running west"];
    assert_eq!(cells(&rows, &["workload", "state", "cluster"]), expected);
    assert!((60.0..130.0).contains(&figure(&rows[1], "start_p50")), "{rows:?}");
    assert!((480.0..550.0).contains(&figure(&rows[2], "start_p50")), "{rows:?}");
    assert_eq!(rows[1]["waits_for"], "quota: cpu of flavor default, on east and west");

    let explain = |what: &str| fleet.sandbox.run(&format!("explain live/scenario.yaml {what} --seeds 5")).exits(0);
    explain("b").prints("The worker east has a copy").prints("The worker west has a copy").prints("(own");
    explain("a").prints("is running on the worker east");
    explain("own").prints("is running on the worker west").prints("The past");
    explain("").prints("Of cpu on west");

    fleet.sandbox.write("new.json", Workload::new("new", 0, 4).0.to_string());
    let rows = fleet.forecast("live/scenario.yaml --submit new.json --gate");
    assert_eq!(rows.iter().find(|row| row["workload"] == "new").unwrap()["cluster"], "east");
    fleet.sandbox.run("forecast live/scenario.yaml --seeds 3 --require 'evictions<=0'").exits(0);
}

#[test]
fn single_snapshots_run_alone_and_can_be_joined_by_hand() {
    let fleet = Fleet::new();
    // West has nothing at all, and east was read before it admitted `a`.
    fleet.workloads("prod-2", &[]);
    fleet.workloads("kind-east", &[copy("a", fleet.now - 542, 4)]);
    for (folder, context) in [("m", "hub"), ("e", "kind-east"), ("w", "prod-2")] {
        fleet.snapshot(&format!("{folder} --context {context}")).exits(0);
    }
    fleet.sandbox.run("run m/scenario.yaml").exits(0).complains("no `workers` are given");
    let rows = fleet.forecast("m/scenario.yaml");
    assert_eq!(
        cells(&rows, &["workload", "state", "start_chance"]),
        ["a Running ", "b Starting 1.000", "c Pending 1.000"]
    );

    let workers = "workers: [{name: east, scenario: ../e/scenario.yaml}, {name: west, scenario: ../w/scenario.yaml}]";
    fleet.sandbox.write("m/scenario.yaml", fleet.sandbox.read("m/scenario.yaml") + workers);
    fleet.sandbox.run("run m/scenario.yaml --out run").exits(0);
    assert_eq!(fleet.sandbox.csv("run/workloads.csv").len(), 43);
    let rows = fleet.forecast("m/scenario.yaml");
    assert_eq!(
        cells(&rows, &["workload", "eviction_chance", "start_chance"]),
        ["a 0.000 1.000", "b 0.000 1.000", "c 0.000 1.000"]
    );

    fleet.workloads("kind-east", &[]);
    fleet.snapshot("e --context kind-east").exits(0);
    let output = fleet.sandbox.run("forecast m/scenario.yaml --seeds 3").exits(0);
    output.complains("that no worker shows").prints("1 workload is running");
}

#[test]
fn a_fleet_that_cannot_be_taken_leaves_the_folder_as_it_was() {
    let fleet = Fleet::new();
    let refuses = |arguments: &str, why: &str| _ = fleet.snapshot(arguments).exits(2).complains(why);
    refuses("live --context hub --context prod-2", "--context prod-2=WORKER");
    refuses("live --context hub --context prod-2=north", "no MultiKueueCluster");
    refuses("live --context hub --context kind-east --context prod-2=east", "are both the worker");
    refuses("live --context hub --context hub", "given twice");
    refuses("live --context kind-east --context prod-2=../x", "cannot be the name");
    assert!(!fleet.sandbox.path("live").exists());

    fleet.snapshot("live --context hub --context kind-east").exits(0).complains("have no context");
    fleet.sandbox.write("live/scenario.yaml", fleet.sandbox.read("live/scenario.yaml") + "seed: 7\n");
    fleet.snapshot(&format!("live {ALL}")).exits(0);
    let before = fleet.everything();
    assert!(before.contains("west/scenario.yaml") && before.contains("seed: 7"));
    refuses("live --context hub", "snapshot of a fleet");
    refuses(&format!("live/east {ALL}"), "snapshot of one cluster");
    fleet.sandbox.write("contexts/prod-2/api/down", "");
    refuses(&format!("live {ALL}"), "prod-2");
    assert_eq!(fleet.everything(), before);
}

#[test]
fn a_watch_follows_every_cluster() {
    let fleet = Fleet::new();
    // East loses its copy of `b`, and gets another.
    let again = event("DELETED", &copy("b", fleet.now - 50, 4)) + &event("ADDED", &copy("b", fleet.now, 4));
    let new = |name| event("ADDED", &Workload::new(name, fleet.now, 1));
    for (context, events) in [("hub", new("late")), ("kind-east", again), ("prod-2", new("later"))] {
        fleet.sandbox.write(&format!("contexts/{context}/api/watch-1"), events);
    }
    let mut command = fleet.command(&format!("live {ALL} --watch"));
    let (child, began) = (command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap(), Instant::now());
    let is_unread = |context: &&str| fleet.sandbox.path(&format!("contexts/{context}/api/watch-1")).exists();
    while ["hub", "kind-east", "prod-2"].iter().any(is_unread) {
        assert!(began.elapsed() < Duration::from_secs(60));
        std::thread::sleep(Duration::from_millis(20));
    }
    assert!(Command::new("kill").args(["-INT", &child.id().to_string()]).status().unwrap().success());
    Output::from(child.wait_with_output().unwrap()).exits(0);
    assert_eq!(cells(&fleet.forecast("live/scenario.yaml"), &["workload"]), ["a", "b", "c", "late", "own", "later"]);
    fleet.sandbox.run("run live/scenario.yaml --out run").exits(0);
    assert_eq!(fleet.sandbox.csv("run/workloads.csv").len(), 46);
}

#[test]
fn a_simulated_fleet_is_forecast_from_any_time() {
    let sandbox = Sandbox::with("s.yaml", fs::read(repository("tests/resuming/fleet.yaml")).unwrap());
    sandbox.run("forecast s.yaml --now 45s --seeds 5 --arrivals none --out out").exits(0);
    let rows = sandbox.csv("out/forecast.csv");
    assert_eq!(cells(&rows[..2], &["workload", "state", "cluster"]), ["a Running west", "b Running east"]);
    sandbox
        .run("explain s.yaml c --now 45s --seeds 5")
        .exits(0)
        .prints("flavor small, on east")
        .prints("flavor large, on west");
}
