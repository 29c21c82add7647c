//! `snapshot`, with a script in the place of `kubectl`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::live::{Workload, dump, event, ten_minute_jobs};
use crate::support::{Output, Sandbox, repository};

pub const SECRET: &str = "hunter2";

/// Answers from the files in `api/`. A watch prints the next `watch-N`, and stays open unless another follows.
pub const KUBECTL: &str = r#"#!/bin/sh
PATH=/usr/bin:/bin
echo "$*" >> calls
case "$*" in *--request-timeout*) echo "in a pod, this flag loses the service account" >&2; exit 1; esac
kind=${2%%.*}
[ -e api/down ] && { echo "The connection to the server was refused" >&2; exit 1; }
[ -e api/$kind.error ] && { cat api/$kind.error >&2; exit 1; }
case "$*" in *--watch*)
  next=$(ls api/watch-* | head -1); cat $next; rm $next
  if ls api/watch-* > /dev/null 2>&1; then touch api/down; exit 1; else exec sleep 60; fi
esac
cat api/$kind 2> /dev/null || echo '{"items": []}'
"#;

struct Cluster(Sandbox);

pub fn object(api: &str, kind: &str, name: &str, rest: Value) -> Value {
    let metadata = json!({"name": name, "annotations": {"note": SECRET}, "managedFields": [{"manager": SECRET}]});
    let mut object = json!({"apiVersion": api, "kind": kind, "metadata": metadata});
    for (key, value) in rest.as_object().unwrap() {
        *key.split('.').fold(&mut object, |object, key| &mut object[key]) = value.clone();
    }
    object
}

fn container(cpus: u32) -> Value {
    let (env, resources) =
        (json!([{"name": "TOKEN", "value": SECRET}]), json!({"requests": {"cpu": cpus.to_string()}}));
    json!([{"name": "main", "image": SECRET, "args": [SECRET], "env": env, "resources": resources}])
}

fn with_secrets(workload: Workload) -> Workload {
    let mut workload = workload.set("metadata.annotations", json!({"note": SECRET}));
    workload.0["spec"]["podSets"][0]["template"] =
        json!({"metadata": {"labels": {"a": SECRET}}, "spec": {"containers": container(2)}});
    workload.0["status"]["conditions"][0]["message"] = json!(SECRET);
    workload
}

impl Cluster {
    /// Two nodes of 3 CPUs, one of which another pod half fills. `a` runs on the other, and `b` is admitted.
    fn new() -> Cluster {
        let cluster = Cluster(Sandbox::with("bin/kubectl", KUBECTL));
        fs::set_permissions(cluster.0.path("bin/kubectl"), fs::Permissions::from_mode(0o755)).unwrap();
        let kueue = |kind, name, rest| object("kueue.x-k8s.io/v1beta2", kind, name, rest);
        let flavors = json!([{"name": "default", "resources": [{"name": "cpu", "nominalQuota": "4"}]}]);
        let groups = json!([{"coveredResources": ["cpu"], "flavors": flavors}]);
        cluster.serve(
            "clusterqueues",
            [kueue("ClusterQueue", "main", json!({"spec": {"namespaceSelector": {}, "resourceGroups": groups}}))],
        );
        cluster.serve(
            "localqueues",
            [kueue("LocalQueue", "main", json!({"metadata.namespace": "default", "spec.clusterQueue": "main"}))],
        );
        cluster.serve("resourceflavors", [kueue("ResourceFlavor", "default", json!({"spec": {}}))]);
        let node = |name| {
            object(
                "v1",
                "Node",
                name,
                json!({"status": {"allocatable": {"cpu": "3", "pods": "110"}, "images": [SECRET]}}),
            )
        };
        cluster.serve("nodes", [node("n1"), node("n2")]);
        let pod = |owner: &str, node: &str| {
            let spec = json!({"nodeName": node, "containers": container(2)});
            object(
                "v1",
                "Pod",
                owner,
                json!({"metadata.namespace": "default", "metadata.ownerReferences": [{"uid": owner}], "spec": spec}),
            )
        };
        cluster.serve("pods", [pod("daemon", "n1"), pod("job-a", "n2"), pod("job-b", "")]);
        let manager = json!({"name": "manager", "image": "example.com:5000/kueue:v0.18.3", "args": ["--feature-gates=PartialAdmission=false"]});
        let spec = json!({"containers": [manager], "volumes": [{"configMap": {"name": "batch-config"}}]});
        cluster.serve(
            "deployments",
            [object(
                "apps/v1",
                "Deployment",
                "batch",
                json!({"metadata.namespace": "tools", "spec.template.spec": spec}),
            )],
        );
        let text = format!(
            "apiVersion: config.kueue.x-k8s.io/v1beta2\nkind: Configuration\nwaitForPodsReady: {{timeout: 999h}}\nwebhook: {{host: {SECRET}}}"
        );
        cluster.serve(
            "configmaps",
            [object(
                "v1",
                "ConfigMap",
                "batch-config",
                json!({"metadata.namespace": "tools", "data": {"c.yaml": text}}),
            )],
        );
        let now = [Workload::new("a", -300, 2).running(-240), Workload::new("b", -5, 2).admitted(-5)].map(with_secrets);
        cluster.0.write("api/workloads", dump(ten_minute_jobs().iter().chain(&now)));
        cluster
    }

    fn serve(&self, kind: &str, items: impl IntoIterator<Item = Value>) {
        self.0.write(&format!("api/{kind}"), json!({"items": Value::from_iter(items)}).to_string());
    }

    /// No other `kubectl` is on its PATH.
    fn command(&self, flags: &str) -> Command {
        let mut command = self.0.command(&format!("snapshot live {flags}"));
        command.env("PATH", self.0.path("bin"));
        command
    }

    fn snapshot(&self, flags: &str) -> Output {
        self.command(flags).output().unwrap().into()
    }

    fn history(&self) -> String {
        self.0.files("live/history").into_values().collect()
    }

    fn everything(&self) -> String {
        self.0.read("live/scenario.yaml") + &self.0.read("live/cluster.yaml") + &self.history()
    }
}

#[test]
fn the_folder_runs_as_it_is_and_holds_no_secret() {
    let cluster = Cluster::new();
    cluster.snapshot("--context prod").exits(0).prints("1 ClusterQueue, 2 nodes and 42 Workloads of Kueue v0.18.3");
    let (all, calls) = (cluster.everything(), cluster.0.read("calls"));
    assert!(!all.contains(SECRET), "{all}");
    assert!(["999h", "PartialAdmission: false", "release: \"0.18.3\""].iter().all(|text| all.contains(text)), "{all}");
    let role = fs::read_to_string(repository("deploy/snapshot-role.yaml")).unwrap();
    for call in calls.lines() {
        let resource = call.strip_prefix("get ").unwrap().split([' ', '.']).next().unwrap();
        assert!(call.contains("--context=prod") && role.contains(resource), "{call}");
    }
    cluster.0.run("compare live/scenario.yaml --seeds 1 --summary-only").exits(0);
    cluster.0.run("forecast live/scenario.yaml --seeds 3 --arrivals none --out out").exits(0);
    let rows = cluster.0.csv("out/forecast.csv");
    let rows: Vec<_> = rows.iter().map(|row| (&*row["workload"], &*row["state"], &*row["waits_for"])).collect();
    assert_eq!(rows, [("a", "Running", ""), ("b", "Starting", "nodes")]);
}

#[test]
fn a_snapshot_has_the_devices_or_says_what_it_lacks() {
    let cluster = Cluster::new();
    cluster.0.write("api/resourceslices.error", "Error from server (Forbidden)");
    assert!(!cluster.snapshot("").exits(0).stderr.contains("resourceslices"));

    let mut waiting = Workload::new("claims", -5, 1);
    waiting.0["spec"]["podSets"][0]["template"]["spec"]["resourceClaims"] =
        json!([{"name": "gpu", "resourceClaimTemplateName": "one"}]);
    cluster.0.write("api/workloads", dump(&[waiting]));
    let devices = json!({"requests": [{"exactly": {"deviceClassName": "gpu"}}], "config": [{"opaque": SECRET}]});
    let template = json!({"metadata.namespace": "default", "spec.spec.devices": devices});
    cluster.serve("resourceclaimtemplates", [object("resource.k8s.io/v1", "ResourceClaimTemplate", "one", template)]);
    cluster.snapshot("").exits(0).complains("may not list resourceslices");
    assert!(!cluster.everything().contains(SECRET));
    let forecast = |flags: &str| {
        cluster.0.run(&format!("forecast live/scenario.yaml --seeds 3 --arrivals none --out out {flags}")).exits(0);
        cluster.0.csv("out/forecast.csv")[0]["waits_for"].clone()
    };
    assert!(forecast("").contains("deviceClassMappings"));
    let mapped = forecast("--set 'kueue.resources.deviceClassMappings=[{name: gpus, deviceClassNames: [gpu]}]'");
    assert_eq!(mapped, "a flavor of gpus that suits it");
}

#[test]
fn a_pod_that_a_job_would_preempt_takes_no_room_except_under_a_topology() {
    let cluster = Cluster::new();
    let spec = json!({"nodeName": "n1", "priority": -10, "containers": container(2)});
    cluster.serve("pods", [object("v1", "Pod", "placeholder", json!({"spec": spec}))]);
    let has_room_taken = || {
        cluster.snapshot("").exits(0);
        cluster.0.read("live/cluster.yaml").contains("109")
    };
    assert!(!has_room_taken());
    let flavor = object("kueue.x-k8s.io/v1beta2", "ResourceFlavor", "default", json!({"spec.topologyName": "racks"}));
    cluster.serve("resourceflavors", [flavor]);
    assert!(has_room_taken());
}

#[test]
fn a_snapshot_shows_a_deployments_pod_a_gate_and_that_kueue_is_down() {
    let cluster = Cluster::new();
    let of_pod = Workload::new("web", -300, 2).set("metadata.ownerReferences", json!([{"kind": "Pod", "uid": "web"}]));
    let gate = json!({"kueue.x-k8s.io/admission-gated-by": "example.com/budget", "note": SECRET});
    let now = [
        of_pod.running(-240),
        Workload::new("gated", -9, 1).set("metadata.annotations", gate),
        Workload::new("c", -5, 1),
    ];
    cluster.0.write("api/workloads", dump(&now));
    let pod = json!({"metadata.namespace": "default", "metadata.uid": "web", "metadata.ownerReferences": [{"kind": "ReplicaSet"}]});
    cluster.serve("pods", [object("v1", "Pod", "web", pod)]);
    let manager = json!({"spec.template.spec.containers": [{"image": "kueue:v0.19.2"}], "status.replicas": 1, "metadata.namespace": "tools"});
    cluster.serve("deployments", [object("apps/v1", "Deployment", "batch", manager)]);
    cluster.snapshot("").exits(0).complains("Kueue is down");
    assert!(!cluster.everything().contains(SECRET));
    cluster
        .0
        .run("forecast live/scenario.yaml --seeds 3 --arrivals none --out out")
        .exits(0)
        .complains("never finish here: web");
    let waits: Vec<_> = cluster.0.csv("out/forecast.csv").iter().map(|row| row["waits_for"].clone()).collect();
    assert!(
        ["the removal of its admission gate", "Kueue, which is down"]
            .iter()
            .all(|each| waits.contains(&each.to_string())),
        "{waits:?}"
    );
}

#[test]
fn a_second_snapshot_adds_what_is_new_and_keeps_what_the_user_wrote() {
    let cluster = Cluster::new();
    cluster.snapshot("").exits(0);
    let scenario = cluster.0.read("live/scenario.yaml") + "seed: 7\n";
    cluster.0.write("live/scenario.yaml", &scenario);
    let (name, text) = cluster.0.files("live/history").pop_last().unwrap();
    cluster.0.write(&format!("live/history/{name}"), text + r#"{"type":"ADDED","obj"#);
    cluster.0.write("api/workloads", dump([&ten_minute_jobs()[0], &Workload::new("c", 0, 1)]));
    cluster.snapshot("").exits(0).prints("Its history has 43 Workloads");
    assert_eq!((cluster.0.read("live/scenario.yaml"), cluster.history().lines().count()), (scenario, 45));
    assert!(cluster.0.read(&format!("live/history/{name}")).ends_with(r#"{"type":"ADDED","obj"#));
    cluster
        .0
        .run("forecast live/scenario.yaml --seeds 3 --arrivals none")
        .exits(0)
        .prints("0 workloads are running, and 1 is waiting");
}

#[test]
fn a_snapshot_loses_nothing_that_the_user_put_into_its_folder() {
    let cluster = Cluster::new();
    cluster.snapshot("").exits(0);
    cluster.snapshot("").exits(0);
    assert!(!cluster.0.path("live/cluster.yaml.1.bak").exists());
    let (day, _) = cluster.0.files("live/history").pop_last().unwrap();
    let own_dump = dump([&Workload::new("own", -9000, 1)]).trim_end().to_owned();
    let edited = cluster.0.read("live/cluster.yaml").replace("999h", "5m");
    let latin = [cluster.0.read("live/scenario.yaml").as_bytes(), b"# caf\xe9\r\n"].concat();
    cluster.0.write(&format!("live/history/{day}"), &own_dump);
    cluster.0.write("live/cluster.yaml", &edited);
    cluster.0.write("live/scenario.yaml", &latin);
    cluster.snapshot("").exits(0).prints("Its history has 43 Workloads").complains("cluster.yaml.1.bak");
    assert_eq!(cluster.0.read(&format!("live/history/{day}")), own_dump);
    assert_eq!(cluster.0.read("live/cluster.yaml.1.bak"), edited);
    assert_eq!(fs::read(cluster.0.path("live/scenario.yaml")).unwrap(), latin);
}

#[test]
fn a_kind_that_cannot_be_read_gets_a_warning_that_says_what_it_changes() {
    let cluster = Cluster::new();
    let forbid = |kind: &str| {
        cluster.0.write(&format!("api/{kind}.error"), format!("Error from server (Forbidden): {kind} is forbidden"))
    };
    ["nodes", "configmaps", "deployments"].into_iter().for_each(forbid);
    cluster.0.write("api/cohorts.error", "error: the server doesn't have a resource type \"cohorts\"");
    let output = cluster.snapshot("").exits(0).complains("may not list nodes, so pods always find room");
    output.complains("may not list configmaps, so timeouts").complains("has no cohorts, so cohorts have no parents");
    cluster.0.run("forecast live/scenario.yaml --seeds 3 --arrivals none").exits(0);
    ["clusterqueues", "workloads"].into_iter().for_each(forbid);
    cluster.snapshot("").exits(2).complains("neither ClusterQueues nor Workloads");
}

#[test]
fn with_no_cluster_or_no_kubectl_the_earlier_folder_stays_whole() {
    let cluster = Cluster::new();
    cluster.snapshot("").exits(0);
    let before = cluster.everything();
    cluster.0.write("api/pods", "{\"items\": [");
    cluster.snapshot("").exits(2).complains("is no list in JSON");
    cluster.0.write("api/down", "");
    cluster.snapshot("").exits(2).complains("connection to the server was refused");
    fs::remove_file(cluster.0.path("bin/kubectl")).unwrap();
    cluster.snapshot("").exits(2).complains("there is no `kubectl` on the PATH");
    assert_eq!(cluster.everything(), before);
}

#[test]
fn a_watch_outlives_the_api_server_and_keeps_all_on_ctrl_c() {
    let cluster = Cluster::new();
    let [first, second] = ["first", "second"].map(|name| event("ADDED", &with_secrets(Workload::new(name, 1, 1))));
    cluster.0.write("api/watch-1", first + r#"{"type": "MODI"#);
    cluster.0.write("api/watch-2", second);
    let child = cluster.command("--watch").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let wait_until = |holds: &dyn Fn() -> bool| {
        let began = Instant::now();
        while !holds() {
            assert!(began.elapsed() < Duration::from_secs(60));
            std::thread::sleep(Duration::from_millis(20));
        }
    };
    let tries = || fs::read_to_string(cluster.0.path("calls")).unwrap_or_default().matches("get clusterqueues").count();
    wait_until(&|| tries() >= 3);
    fs::remove_file(cluster.0.path("api/down")).unwrap();
    wait_until(&|| !cluster.0.path("api/watch-2").exists());
    assert!(Command::new("kill").args(["-INT", &child.id().to_string()]).status().unwrap().success());
    Output::from(child.wait_with_output().unwrap()).exits(0).complains("trying again").prints("has 44 Workloads");
    assert!(!cluster.everything().contains(SECRET));
    cluster
        .0
        .run("import live/history --timeline")
        .exits(0)
        .prints("first,Created")
        .prints("first,Deleted")
        .prints("second,Created");
}

#[test]
fn the_commands_of_the_cron_job_write_the_metrics_each_time() {
    let cluster = Cluster::new();
    let text = fs::read_to_string(repository("deploy/forecast.yaml")).unwrap();
    let objects: Vec<Value> = serde_saphyr::from_str_multiple(&text).unwrap();
    let pod = &objects.last().unwrap()["spec"]["jobTemplate"]["spec"]["template"]["spec"];
    for container in ["initContainers", "containers"].repeat(2) {
        let arguments = pod[container][0]["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap());
        let mut command = cluster.0.command("");
        Output::from(command.args(arguments).env("PATH", cluster.0.path("bin")).output().unwrap()).exits(0);
    }
    assert!(cluster.0.read("data/forecast/forecast.prom").contains("state=\"Running\"} 1\n"));
}
