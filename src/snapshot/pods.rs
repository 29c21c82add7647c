//! Finds the nodes of Kueue's pods, and how much room all other pods leave on each node.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use serde_json::Value;

use super::preemptible::Priorities;
use super::slim::{items, text};
use crate::input::Diagnostic;
use crate::input::fields::pod::PodSpec;
use crate::input::fields::workload::Requests;
use crate::input::syntax::quantity::Quantity;
use crate::input::trace::dump::PodNodes;

pub const UNFINISHED: &str = "status.phase!=Succeeded,status.phase!=Failed";
const WORKLOAD: &str = "kueue.x-k8s.io/workload";
const POD_SET: &str = "kueue.x-k8s.io/podset";
/// Labels that name the job of a pod which the job owns only through another object.
const JOB_LABELS: [&str; 3] = ["jobset.sigs.k8s.io/jobset-name", "training.kubeflow.org/job-name", "ray.io/cluster"];

pub struct OtherPods<'a> {
    /// The Workloads that hold quota or are made of plain pods, by namespace and name. `by_owner` has the same
    /// Workloads by namespace and each owner's UID or name.
    by_name: FxHashMap<(&'a str, &'a str), &'a Value>,
    by_owner: FxHashMap<(&'a str, &'a str), &'a Value>,
    /// Each node's host name, which a scenario uses, by node name.
    hosts: FxHashMap<String, String>,
    others: FxHashMap<String, Requests>,
    /// The nodes of each Workload's pods, by the Workload's UID.
    pub pod_nodes: BTreeMap<String, PodNodes>,
    /// The UIDs of the Workloads whose pods run until they are deleted.
    pub serving: BTreeSet<String>,
    priorities: Priorities<'a>,
    under_topology: FxHashSet<String>,
    /// How many pods take room although some jobs would preempt them.
    doubtful: usize,
    /// How many pods outside Kueue have resource claims.
    with_claims: usize,
}

/// Whether the Workload is made of plain pods. Such a Workload does not show what owns the pods.
pub fn is_of_pods(workload: &Value) -> bool {
    items(&workload["metadata"]["ownerReferences"]).iter().any(|owner| owner["kind"] == "Pod")
}

fn serves(pod: &Value) -> bool {
    let metadata = &pod["metadata"];
    metadata["annotations"]["kueue.x-k8s.io/pod-group-serving"] == "true"
        || pod["spec"]["restartPolicy"] == "Always"
        || items(&metadata["ownerReferences"])
            .iter()
            .any(|owner| matches!(text(&owner["kind"]), "ReplicaSet" | "StatefulSet"))
}

fn holds_quota(workload: &Value) -> bool {
    workload["status"]["admission"].is_object()
}

impl<'a> OtherPods<'a> {
    pub fn new(workloads: &'a [Value], nodes: &[Value], priorities: Priorities<'a>) -> Self {
        let under_topology = nodes.iter().filter(|node| priorities.is_under_topology(node));
        let under_topology = under_topology.map(|node| text(&node["metadata"]["name"]).to_owned()).collect();
        let (by_name, by_owner, hosts, others, pod_nodes, serving) = Default::default();
        let mut other_pods = OtherPods {
            by_name,
            by_owner,
            hosts,
            others,
            pod_nodes,
            serving,
            priorities,
            under_topology,
            doubtful: 0,
            with_claims: 0,
        };
        for workload in workloads.iter().filter(|workload| holds_quota(workload) || is_of_pods(workload)) {
            let metadata = &workload["metadata"];
            let namespace = text(&metadata["namespace"]);
            other_pods.by_name.insert((namespace, text(&metadata["name"])), workload);
            let keys = items(&metadata["ownerReferences"]).iter().flat_map(|owner| [&owner["uid"], &owner["name"]]);
            other_pods.by_owner.extend(keys.filter_map(Value::as_str).map(|key| ((namespace, key), workload)));
        }
        for metadata in nodes.iter().map(|node| &node["metadata"]) {
            let host = metadata["labels"]["kubernetes.io/hostname"].as_str().unwrap_or(text(&metadata["name"]));
            other_pods.hosts.insert(text(&metadata["name"]).to_owned(), host.to_owned());
        }
        other_pods
    }

    pub fn add(&mut self, pod: &Value) {
        let (metadata, node) = (&pod["metadata"], text(&pod["spec"]["nodeName"]));
        let is_over = matches!(text(&pod["status"]["phase"]), "Succeeded" | "Failed")
            || metadata["deletionTimestamp"].is_string();
        let pod_set = metadata["labels"][POD_SET].as_str();
        let workload = self.workload_of(metadata);
        if let Some(workload) = workload.filter(|workload| is_of_pods(workload) && serves(pod)) {
            self.serving.insert(text(&workload["metadata"]["uid"]).to_owned());
        }
        let can_be_preempted = !node.is_empty() && !self.under_topology.contains(node);
        match workload.filter(|workload| holds_quota(workload)) {
            _ if is_over => {}
            Some(workload) => {
                let set = pod_set.unwrap_or(text(&workload["spec"]["podSets"][0]["name"]));
                let sets = self.pod_nodes.entry(text(&workload["metadata"]["uid"]).to_owned()).or_default();
                let host = self.hosts.get(node).map_or(node, String::as_str);
                sets.entry(set.to_owned()).or_default().extend((!node.is_empty()).then(|| host.to_owned()));
            }
            // The pod is managed by Kueue, and will be placed with its Workload.
            None if pod_set.is_some() => {}
            None if can_be_preempted && self.priorities.yields_to_every_job(&pod["spec"]) => {}
            None => {
                self.doubtful += usize::from(can_be_preempted && self.priorities.yields_to_some_job(&pod["spec"]));
                self.with_claims += usize::from(!node.is_empty() && !items(&pod["spec"]["resourceClaims"]).is_empty());
                let requests = PodSpec::deserialize(&pod["spec"]).map(|spec| spec.requests()).unwrap_or_default();
                let held = self.others.entry(node.to_owned()).or_default();
                for (resource, amount) in requests.into_iter().chain([("pods".into(), Quantity::whole(1))]) {
                    held.entry(resource).and_modify(|sum| *sum = *sum + amount).or_insert(amount);
                }
            }
        }
    }

    fn workload_of(&self, pod: &Value) -> Option<&'a Value> {
        let namespace = text(&pod["namespace"]);
        let owners = items(&pod["ownerReferences"]).iter().map(|owner| &owner["uid"]);
        let mut keys = owners.chain([&pod["uid"]]).chain(JOB_LABELS.map(|label| &pod["labels"][label]));
        let named = self.by_name.get(&(namespace, text(&pod["annotations"][WORKLOAD])));
        named.or_else(|| keys.find_map(|key| self.by_owner.get(&(namespace, key.as_str()?)))).copied()
    }

    pub fn warning(&self) -> Option<Diagnostic> {
        (self.doubtful > 0).then(|| {
            let message = "pods outside Kueue that only jobs of a high pod priority would preempt, and that keep their \
                           room here, so those jobs may start sooner";
            Diagnostic::warning(format!("{message}: {}", self.doubtful))
        })
    }

    pub fn warning_of_claims(&self) -> Option<Diagnostic> {
        let message = "pods outside Kueue whose claimed devices count as free here, so jobs may start too soon";
        (self.with_claims > 0).then(|| Diagnostic::warning(format!("{message}: {}", self.with_claims)))
    }

    /// Subtracts the requests of pods outside Kueue from the node's `allocatable`.
    pub fn leave_room(&self, node: &mut Value) {
        let Some(held) = self.others.get(text(&node["metadata"]["name"])) else { return };
        let allocatable = node.pointer_mut("/status/allocatable").and_then(Value::as_object_mut);
        for (resource, room) in allocatable.into_iter().flatten() {
            if let (Ok(whole), Some(taken)) = (Quantity::deserialize(&*room), held.get(resource)) {
                *room = Quantity::from_nanos(whole.nanos().saturating_sub(taken.nanos())).to_string().into();
            }
        }
    }
}
