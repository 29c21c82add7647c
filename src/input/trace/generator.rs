//! Reads a generator file of Kueue's scheduler benchmark: cohorts of equal ClusterQueues, each with sets of workloads.

use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::Source;
use super::columns::ColumnLayout;
use super::generator_topology::{GeneratorTopology, NODE_GROUP};
use super::jobs::Jobs;
use crate::input::fields::identity::Kind;
use crate::input::syntax::document::Node;
use crate::input::syntax::quantity::Quantity;
use crate::input::syntax::{document, limits};
use crate::input::{Diagnostic, Trace};
use crate::model::Duration;

const HEADER: [&str; 10] =
    ["name", "namespace", "submit", "queue", "priority", "pods", "cpu", "runtime", "className", "topologyRequest"];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct GeneratorConfig {
    cohorts: Vec<CohortSet>,
    resource_flavor: Option<GeneratorFlavor>,
    topology: Option<GeneratorTopology>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct GeneratorFlavor {
    name: String,
    node_label: Option<String>,
    topology_name: Option<String>,
}

impl GeneratorFlavor {
    fn spec(&self) -> Json {
        let Some(topology) = &self.topology_name else { return json!({}) };
        let label = self.node_label.as_deref().unwrap_or(NODE_GROUP.0);
        json!({"topologyName": topology, "nodeLabels": {label: NODE_GROUP.1}})
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
struct CohortSet {
    class_name: String,
    count: u32,
    queues_sets: Vec<QueueSet>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
struct QueueSet {
    class_name: String,
    count: u32,
    nominal_quota: Quantity,
    borrowing_limit: Option<Quantity>,
    reclaim_within_cohort: Option<String>,
    within_cluster_queue: Option<String>,
    workloads_sets: Vec<WorkloadSet>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
struct WorkloadSet {
    count: u32,
    creation_interval_ms: u32,
    workloads: Vec<GeneratorTemplate>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
struct GeneratorTemplate {
    class_name: String,
    runtime_ms: u32,
    priority: i32,
    request: Quantity,
    pod_count: u32,
    tas_level: String,
    tas_constraint: String,
    slice_size: u32,
}

pub fn read(source: Source) -> Result<Trace, Diagnostic> {
    let file = source.file;
    limits::DOCUMENT_BYTES.check(source.text.len())?;
    let config: GeneratorConfig = document::parse(source.text, file)?.first().unwrap_or(&Node::null(file)).read()?;
    check_size(&config)?;
    let header = HEADER.map(str::to_owned);
    let mut jobs = Jobs::new(source, &header, ColumnLayout::native(&header), None)?;
    let flavor = config.resource_flavor.as_ref().map_or("rf", |flavor| &flavor.name);
    let spec = config.resource_flavor.as_ref().map_or(json!({}), GeneratorFlavor::spec);
    let mut objects = vec![Kind::ResourceFlavor.object(json!({"name": flavor}), spec)];
    if let Some(topology) = &config.topology {
        objects.push(Kind::Topology.object(json!({"name": topology.name}), topology.spec()));
        objects.extend(topology.nodes()?);
    }
    for cohorts in config.cohorts.iter().filter(|set| set.queues_sets.iter().any(|queues| queues.count > 0)) {
        for cohort in (0..cohorts.count).map(|index| format!("{}-{index}", cohorts.class_name)) {
            for (set_index, set) in cohorts.queues_sets.iter().enumerate() {
                for queue in (0..set.count).map(|index| format!("{}-{set_index}-{index}-{cohort}", set.class_name)) {
                    objects.extend(set.objects(&queue, &cohort, flavor));
                    set.add_workloads(&queue, &mut jobs)?;
                }
            }
        }
    }
    let mut trace = jobs.finish()?;
    trace.has_runner = true;
    trace.objects = objects.iter().map(|object| Node::from_json(object, file)).collect();
    Ok(trace)
}

/// A short file can ask for any number of queues and workloads, so the limits are checked before any is built.
fn check_size(config: &GeneratorConfig) -> Result<(), Diagnostic> {
    let (mut queues, mut workloads) = (0.0, 0.0);
    for (cohorts, set) in
        config.cohorts.iter().flat_map(|cohorts| cohorts.queues_sets.iter().map(move |set| (cohorts, set)))
    {
        let copies = f64::from(cohorts.count) * f64::from(set.count);
        queues += copies;
        workloads += copies
            * set.workloads_sets.iter().map(|set| f64::from(set.count) * set.workloads.len() as f64).sum::<f64>();
    }
    limits::GENERATED_QUEUES.check(queues as u64)?;
    limits::WORKLOADS.check(workloads as u64)
}

impl QueueSet {
    /// A ClusterQueue, and its LocalQueue in a namespace of the same name.
    fn objects(&self, name: &str, cohort: &str, flavor: &str) -> [Json; 2] {
        let mut quota = json!({"name": "cpu", "nominalQuota": self.nominal_quota});
        if let Some(limit) = self.borrowing_limit {
            quota["borrowingLimit"] = json!(limit);
        }
        let policy = |given: &Option<String>| given.clone().unwrap_or_else(|| "Never".to_owned());
        let spec = json!({
            "namespaceSelector": {},
            "cohortName": cohort,
            "preemption": {
                "reclaimWithinCohort": policy(&self.reclaim_within_cohort),
                "withinClusterQueue": policy(&self.within_cluster_queue),
            },
            "resourceGroups": [{"coveredResources": ["cpu"], "flavors": [{"name": flavor, "resources": [quota]}]}],
        });
        [
            Kind::ClusterQueue.object(json!({"name": name}), spec),
            Kind::LocalQueue.object(json!({"name": name, "namespace": name}), json!({"clusterQueue": name})),
        ]
    }

    /// The sets run side by side, and each waits its interval before every workload.
    fn add_workloads(&self, queue: &str, jobs: &mut Jobs) -> Result<(), Diagnostic> {
        for (set_index, set) in self.workloads_sets.iter().enumerate().filter(|(_, set)| !set.workloads.is_empty()) {
            let shared: Vec<[String; 5]> = set.workloads.iter().map(GeneratorTemplate::cells).collect();
            let mut submit = Duration::ZERO;
            for round in 0..set.count {
                for (index, (template, [priority, pods, cpu, runtime, topology])) in
                    set.workloads.iter().zip(&shared).enumerate()
                {
                    submit += Duration(set.creation_interval_ms.into());
                    let (class, submit) = (&template.class_name, format!("{}ms", submit.0));
                    let name = format!("{class}-{set_index}-{round}-{index}");
                    jobs.add(0, &[&name, queue, &submit, queue, priority, pods, cpu, runtime, class, topology])?;
                }
            }
        }
        Ok(())
    }
}

impl GeneratorTemplate {
    fn cells(&self) -> [String; 5] {
        // Kueue's runner gives a workload its `podCount` only along with a topology request.
        let pods = if self.tas_level.is_empty() { 1 } else { self.pod_count.max(1) };
        let runtime = Duration(self.runtime_ms.into()).seconds();
        [
            self.priority.to_string(),
            pods.to_string(),
            self.request.to_string(),
            runtime.to_string(),
            self.topology_request(),
        ]
    }

    /// `balanced` asks only for slices, whatever its name suggests.
    fn topology_request(&self) -> String {
        match (self.tas_constraint.as_str(), &self.tas_level) {
            (_, level) if level.is_empty() => String::new(),
            (key @ ("required" | "preferred"), level) => json!({key: level}).to_string(),
            ("balanced", level) => {
                json!({"podSetSliceRequiredTopology": level, "podSetSliceSize": self.slice_size}).to_string()
            }
            _ => String::new(),
        }
    }
}
