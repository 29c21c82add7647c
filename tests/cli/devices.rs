//! Dynamic resource allocation: claims as quota, devices on nodes, and what Kueue never queues.

use serde_json::{Value, json};

use crate::live::{Workload, dump};
use crate::support::{Output, Sandbox};

struct Case(Value);

fn object(kind: &str, name: &str, spec: Value) -> Value {
    json!({"kind": kind, "metadata": {"name": name}, "spec": spec})
}

fn cel(expression: &str) -> Value {
    json!({"cel": {"expression": expression}})
}

fn exactly(count: u32, expression: &str) -> Value {
    let selectors = Vec::from_iter((!expression.is_empty()).then(|| cel(expression)));
    json!({"exactly": {"deviceClassName": "gpu", "count": count, "selectors": selectors}})
}

fn model(name: &str) -> Value {
    json!({"attributes": {"model": {"string": name}}})
}

impl Case {
    /// A StrictFIFO queue with so many `gpus`, to which the class `gpu` is mapped. Jobs run for 100 s.
    fn new(quota: u32) -> Case {
        let resources = json!([{"name": "cpu", "nominalQuota": 64}, {"name": "gpus", "nominalQuota": quota}]);
        let group = json!({"coveredResources": ["cpu", "gpus"], "flavors": [{"name": "f", "resources": resources}]});
        let queue = json!({"namespaceSelector": {}, "queueingStrategy": "StrictFIFO", "resourceGroups": [group]});
        let class = json!({"selectors": [cel("device.driver == 'd'")], "extendedResourceName": "example.com/gpu"});
        Case(json!({
            "version": 1, "latency": "none", "until": "20m", "defaults": {"runtime": 100}, "workloads": [],
            "kueue": {"resources": {"deviceClassMappings": [{"name": "gpus", "deviceClassNames": ["gpu"]}]}},
            "manifests": [
                object("ResourceFlavor", "f", json!({})),
                object("ClusterQueue", "main", queue),
                object("LocalQueue", "main", json!({"clusterQueue": "main"})),
                object("DeviceClass", "gpu", class),
            ],
        }))
    }

    fn push(mut self, list: &str, item: Value) -> Case {
        self.0[list].as_array_mut().unwrap().push(item);
        self
    }

    fn set(mut self, pointer: &str, value: Value) -> Case {
        *self.0.pointer_mut(pointer).unwrap() = value;
        self
    }

    fn node(self, name: &str, devices: &[Value]) -> Case {
        let node = json!({"kind": "Node", "metadata": {"name": name, "labels": {"a": "b"}},
            "status": {"allocatable": {"cpu": 8}}});
        let slice = object("ResourceSlice", name, json!({"driver": "d", "nodeName": name, "devices": devices}));
        self.push("manifests", node).push("manifests", slice)
    }

    /// Jobs are submitted a second apart.
    fn workload(self, mut fields: Value) -> Case {
        fields["submit"] = self.0["workloads"].as_array().unwrap().len().into();
        self.push("workloads", fields)
    }

    fn claims(self, name: &str, pods: u32, request: Value) -> Case {
        let template = object("ResourceClaimTemplate", name, json!({"spec": {"devices": {"requests": [request]}}}));
        let claims = json!([{"resourceClaimTemplateName": name}]);
        self.push("manifests", template)
            .workload(json!({"name": name, "pods": pods, "requests": {"cpu": 1}, "resourceClaims": claims}))
    }

    fn sandbox(&self) -> Sandbox {
        Sandbox::with("s.json", self.0.to_string())
    }

    /// Checks every event of that kind, as `workload@second`.
    #[track_caller]
    fn has(&self, event: &str, expected: &str) -> Output {
        let sandbox = self.sandbox();
        let output = sandbox.run("run s.json --out out").exits(0);
        let rows = sandbox.csv("out/timeline.csv").into_iter().filter(|row| row["event"] == event);
        let seen: Vec<_> =
            rows.map(|row| format!("{}@{:.0}", row["workload"], row["time"].parse::<f64>().unwrap())).collect();
        assert_eq!(seen.join(" "), expected, "{}", output.stderr);
        output
    }
}

#[test]
fn claims_and_extended_resources_share_the_mapped_quota() {
    let case = Case::new(4).claims("a", 2, exactly(2, "")).claims("b", 1, exactly(1, ""));
    let case = case.workload(json!({"name": "c", "requests": {"example.com/gpu": 4}}));
    assert!(!case.has("Admitted", "a@0 b@100 c@200").stderr.contains("warning"));
}

#[test]
fn what_kueue_cannot_charge_is_never_queued_and_blocks_nothing() {
    let shared = json!({"name": "shared", "resourceClaims": [{"resourceClaimName": "x"}]});
    let missing = json!({"name": "missing", "resourceClaims": [{"resourceClaimTemplateName": "x"}]});
    let case = Case::new(4).node("n", &[model("A")]).workload(shared).workload(missing);
    let case = case
        .claims("unmapped", 1, json!({"exactly": {"deviceClassName": "other"}}))
        .claims("all", 1, json!({"exactly": {"deviceClassName": "gpu", "allocationMode": "All"}}))
        .claims("first", 1, json!({"firstAvailable": [{"deviceClassName": "gpu"}]}))
        .claims("few", 1, exactly(2, "device.attributes['d'].model == 'A'"))
        .claims("fails", 1, exactly(1, "device.attributes['d'].colour == 'A'"))
        .claims("fine", 1, exactly(1, ""));
    let output = case.has("Admitted", "fine@7");
    assert_eq!(output.stderr.matches("can never be queued").count(), 7, "{}", output.stderr);
    case.sandbox().run("validate s.json").complains("deviceClassMappings");
    case.sandbox().run("explain s.json unmapped").exits(0).prints("Kueue never queues it");
}

#[test]
fn a_pod_needs_its_devices_on_one_node() {
    let two = [model("A"), model("A")];
    let case = Case::new(8).node("n1", &two).node("n2", &two).node("n3", &[]);
    let case = case.claims("wide", 1, exactly(3, "")).claims("narrow", 2, exactly(2, ""));
    let case = case.workload(json!({"name": "extended", "requests": {"example.com/gpu": 1}}));
    case.has("Admitted", "wide@0 narrow@1 extended@2");
    case.has("PodsReady", "narrow@1 extended@101").complains("wide can never start");
}

#[test]
fn requests_whose_selectors_overlap_share_the_devices() {
    let case = Case::new(8).node("n", &[model("A"), model("B"), model("C"), model("D")]);
    let case = case.claims("ab", 1, exactly(2, "device.attributes['d'].model in ['A', 'B']"));
    let case = case.claims("bc", 1, exactly(2, "device.attributes['d'].model in ['B', 'C']"));
    case.claims("any", 1, exactly(2, "")).has("PodsReady", "ab@0 any@2 bc@100");
}

#[test]
fn a_topology_assignment_does_not_see_claims() {
    let topology = object("Topology", "hosts", json!({"levels": [{"nodeLabel": "kubernetes.io/hostname"}]}));
    let case = Case::new(8).set("/manifests/0/spec", json!({"nodeLabels": {"a": "b"}, "topologyName": "hosts"}));
    let case = case.push("manifests", topology).node("n1", &[model("A")]).node("n2", &[model("A")]);
    let case = case.claims("a", 1, exactly(1, "")).claims("b", 1, exactly(1, ""));
    case.has("Admitted", "a@0 b@1");
    case.has("PodsReady", "a@0 b@100");
}

#[test]
fn counters_and_capacity_are_charged_in_place_of_devices() {
    let policy = json!({"validRange": {"min": 2, "step": 4}});
    let device = json!({"consumesCounters": [{"counters": {"memory": {"value": 6}}}],
        "capacity": {"memory": {"value": 20, "requestPolicy": policy}}});
    let mut request = exactly(1, "");
    request["exactly"]["capacity"] = json!({"requests": {"memory": 3}});
    for kind in ["counter", "capacity"] {
        let mut case = Case::new(11).node("n", &[device.clone(), device.clone()]);
        case.0["kueue"]["featureGates"] = json!({"KueueDRAIntegrationConsumableCapacity": true});
        case.0["kueue"]["resources"]["deviceClassMappings"][0]["sources"] =
            json!([{kind: {"name": "memory", "driver": "d", "deviceSelector": cel("true")}}]);
        case.claims("a", 1, request.clone()).claims("b", 1, request.clone()).has("Admitted", "a@0 b@100");
    }
}

#[test]
fn a_selector_that_cannot_be_evaluated_is_named() {
    let case = Case::new(4).node("n", &[model("A")]).claims("a", 1, exactly(1, "device.driver.matches('^d')"));
    case.has("PodsReady", "a@0").complains("matches('^d')");
}

#[test]
fn the_gates_and_the_mappings_can_be_varied_and_are_checked() {
    let mut case = Case::new(1).claims("a", 1, exactly(2, ""));
    let varied = "--vary 'kueue.resources.deviceClassMappings[gpus].name=gpus,cpu'";
    case.sandbox().run(&format!("compare s.json --seeds 1 --summary-only {varied}")).exits(0);
    let twice = "[{name: a, deviceClassNames: [gpu]}, {name: b, deviceClassNames: [gpu]}]";
    let twice = case.sandbox().run(&format!("run s.json --set 'kueue.resources.deviceClassMappings={twice}'"));
    twice.exits(2).complains("has already");
    case.0["kueue"]["featureGates"] = json!({"KueueDRAIntegration": false,
        "KueueDRAIntegrationExtendedResource": false, "KueueDRAIntegrationPartitionableDevices": false});
    case.has("Admitted", "").complains("KueueDRAIntegration is off");
    case.0["kueue"]["featureGates"]["KueueDRARejectWorkloadsWhenDRADisabled"] = false.into();
    case.has("Admitted", "a@0");
}

#[test]
fn validate_reads_a_job_together_with_its_template_and_the_configuration() {
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "c", "image": "i"}],
        "resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": "one"}]});
    let job = json!({"apiVersion": "batch/v1", "kind": "Job", "spec": {"template": {"spec": pod}},
        "metadata": {"name": "train", "labels": {"kueue.x-k8s.io/queue-name": "main"}}});
    let sandbox = Sandbox::with("m/job.json", job.to_string());
    let template = object("ResourceClaimTemplate", "one", json!({"spec": {"devices": {"requests": [exactly(1, "")]}}}));
    sandbox.write("m/template.json", template.to_string());
    sandbox.run("validate m").complains("deviceClassMappings");
    let resources = &Case::new(1).0["kueue"]["resources"];
    sandbox.write("m/kueue.json", json!({"kind": "Configuration", "resources": resources}).to_string());
    assert!(!sandbox.run("validate m").stderr.contains("never queued"));
}

#[test]
fn a_dump_whose_templates_are_gone_is_charged_as_it_was_admitted() {
    let workloads = ["a", "b"].map(|name| {
        let mut workload = Workload::new(name, -300, 1).running(-240);
        workload.0["spec"]["podSets"][0]["template"]["spec"]["resourceClaims"] =
            json!([{"name": "gpu", "resourceClaimTemplateName": "gone"}]);
        workload.0["status"]["admission"]["podSetAssignments"][0]["resourceUsage"] = json!({"gpus": "3"});
        workload
    });
    let sandbox = Case::new(4).sandbox();
    sandbox.write("dump.json", dump(&workloads));
    sandbox.run("import dump.json --out jobs.csv").exits(0);
    for trace in ["dump.json", "jobs.csv"] {
        sandbox.run(&format!("run s.json --trace {trace} --out out")).exits(0).complains("is not given");
        let rows = sandbox.csv("out/timeline.csv");
        let admitted: Vec<_> = rows.iter().filter(|row| row["event"] == "Admitted").map(|row| &row["time"]).collect();
        assert!(admitted.len() == 2 && admitted[0] != admitted[1], "{admitted:?}");
    }
}
