//! Finds the pods outside Kueue that kube-scheduler would preempt for a job, such as placeholders that keep spare
//! nodes.

use serde_json::Value;

use super::slim::{items, text};

pub struct Priorities<'a> {
    classes: Vec<&'a Value>,
    /// The flavors that have a topology.
    flavors: Vec<&'a Value>,
    /// Every job preempts pods below this priority.
    least: i64,
    /// Some job preempts pods below this priority.
    most: i64,
}

impl<'a> Priorities<'a> {
    pub fn new(objects: &'a [Value], workloads: &[Value]) -> Self {
        let of_kind = |kind: &'static str| objects.iter().filter(move |object| object["kind"] == kind);
        let mut priorities = Priorities {
            classes: of_kind("PriorityClass").collect(),
            flavors: of_kind("ResourceFlavor").filter(|flavor| flavor["spec"]["topologyName"].is_string()).collect(),
            least: 0,
            most: 0,
        };
        let of_plain_job = priorities.preempts_below(&Value::Null);
        let (mut waiting, mut all) = (Vec::new(), Vec::new());
        for workload in workloads {
            let has_room = items(&workload["status"]["conditions"])
                .iter()
                .any(|each| matches!(text(&each["type"]), "PodsReady" | "Finished") && each["status"] == "True");
            for set in items(&workload["spec"]["podSets"]) {
                let priority = priorities.preempts_below(&set["template"]["spec"]);
                all.push(priority);
                if !has_room {
                    waiting.push(priority);
                }
            }
        }
        // If some job has the default priority, or none is waiting, the next job may have the default priority.
        if waiting.is_empty() || all.contains(&of_plain_job) {
            waiting.push(of_plain_job);
        }
        priorities.least = waiting.into_iter().min().unwrap_or(of_plain_job);
        priorities.most = all.into_iter().max().unwrap_or(of_plain_job);
        priorities
    }

    fn class_of(&self, pod_spec: &Value) -> &Value {
        let is_its_class = |class: &&&Value| match text(&pod_spec["priorityClassName"]) {
            "" => class["globalDefault"] == true,
            name => class["metadata"]["name"] == name,
        };
        self.classes.iter().find(is_its_class).copied().unwrap_or(&Value::Null)
    }

    fn of(&self, pod_spec: &Value) -> i64 {
        pod_spec["priority"].as_i64().or(self.class_of(pod_spec)["value"].as_i64()).unwrap_or(0)
    }

    fn preempts_below(&self, pod_spec: &Value) -> i64 {
        if self.class_of(pod_spec)["preemptionPolicy"] == "Never" { i64::MIN } else { self.of(pod_spec) }
    }

    pub fn yields_to_every_job(&self, pod_spec: &Value) -> bool {
        self.of(pod_spec) < self.least
    }

    pub fn yields_to_some_job(&self, pod_spec: &Value) -> bool {
        self.of(pod_spec) < self.most
    }

    /// Under a topology Kueue counts every pod on the node, and admits no job that would have to preempt one.
    pub fn is_under_topology(&self, node: &Value) -> bool {
        self.flavors.iter().any(|flavor| {
            let mut labels = flavor["spec"]["nodeLabels"].as_object().into_iter().flatten();
            labels.all(|(key, value)| node["metadata"]["labels"][key] == *value)
        })
    }
}
