//! Takes one snapshot of the whole cluster.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde_json::Value;

use super::installation::Installation;
use super::kinds::{self, DEVICES, MULTIKUEUE, NODES, OBJECTS, PODS, SnapshotKind, WORKLOADS};
use super::kubectl::{Kubectl, KubectlRefusal};
use super::pods::{OtherPods, UNFINISHED, is_of_pods};
use super::preemptible::Priorities;
use crate::input::Diagnostic;
use crate::input::trace::dump::PodNodes;
use crate::model::Release;

pub struct ClusterSnapshot {
    /// When the Workloads were read.
    pub time: Timestamp,
    pub release: Option<Release>,
    /// The Configuration, Kueue's objects and the nodes.
    pub objects: Vec<Value>,
    /// `None` if the Workloads cannot be listed.
    pub workloads: Option<Vec<Value>>,
    /// The nodes of each Workload's pods, by the Workload's UID.
    pub pod_nodes: BTreeMap<String, PodNodes>,
    /// The UIDs of the Workloads whose pods run until they are deleted.
    pub serving: BTreeSet<String>,
    pub is_kueue_down: bool,
    pub warnings: Vec<Diagnostic>,
}

struct ClusterReader<'a> {
    kubectl: &'a Kubectl,
    warnings: Vec<Diagnostic>,
    refusals: Vec<(&'static str, KubectlRefusal)>,
}

impl ClusterReader<'_> {
    fn ask(
        &mut self,
        kind: &SnapshotKind,
        selector: Option<&str>,
        keep: impl FnMut(Value) -> Option<Value>,
    ) -> Result<Option<Vec<Value>>, Diagnostic> {
        let answer = self.kubectl.list(kind.resource, selector, keep)?;
        if let Err(refusal) = answer {
            self.warnings.push(kind.warning(refusal));
            self.refusals.push((kind.resource, refusal));
        }
        Ok(answer.ok())
    }

    /// Fails if neither ClusterQueues nor Workloads could be listed, since there is then nothing to keep.
    fn check(&self) -> Result<(), Diagnostic> {
        let refusal =
            |kind: &SnapshotKind| self.refusals.iter().find(|(each, _)| *each == kind.resource).map(|&(_, why)| why);
        match (refusal(&OBJECTS[0]), refusal(&WORKLOADS)) {
            (None, _) | (_, None) => Ok(()),
            (Some(KubectlRefusal::Missing), _) => Err(Diagnostic::error("Kueue is not installed in this cluster")
                .help("choose another with --context; `kubectl config get-contexts` lists them")),
            _ => Err(Diagnostic::error("this account may list neither ClusterQueues nor Workloads")
                .help("ask for the ClusterRole in deploy/snapshot-role.yaml")),
        }
    }
}

impl ClusterSnapshot {
    pub fn take(kubectl: &Kubectl) -> Result<ClusterSnapshot, Diagnostic> {
        let (mut reader, mut objects) =
            (ClusterReader { kubectl, warnings: Vec::new(), refusals: Vec::new() }, Vec::new());
        for kind in &OBJECTS {
            objects.extend(reader.ask(kind, None, |object| Some(kind.keep(&object)))?.into_iter().flatten());
        }
        // Only a manager loses anything without these kinds.
        let is_manager = objects.iter().any(kinds::is_multikueue);
        for kind in &MULTIKUEUE {
            match kubectl.list(kind.resource, None, |object| Some(kind.keep(&object)))? {
                Ok(found) => objects.extend(found),
                Err(refusal) => reader.warnings.extend(is_manager.then(|| kind.warning(refusal))),
            }
        }
        let Installation { configuration, release, is_down } = Installation::find(kubectl, &mut reader.warnings)?;
        let mut nodes = reader.ask(&NODES, None, |node| Some(kinds::node(&node)))?.unwrap_or_default();
        let mut without_devices = Vec::new();
        for kind in &DEVICES {
            match kubectl.list(kind.resource, None, |object| Some(kind.keep(&object)))? {
                Ok(found) => objects.extend(found),
                Err(refusal) => without_devices.push((kind, refusal)),
            }
        }
        // What changes fastest is read last.
        let workloads = reader.ask(&WORKLOADS, None, |workload| Some(kinds::workload(&workload)))?;
        let time = Timestamp::now();
        reader.check()?;
        let listed = workloads.as_deref().unwrap_or_default();
        // Most clusters use no dynamic resource allocation, and lose nothing without these kinds.
        let maps_classes = configuration.iter().any(|each| each.to_string().contains("deviceClassNames"));
        if maps_classes || listed.iter().any(kinds::has_claims) {
            reader.warnings.extend(without_devices.into_iter().map(|(kind, refusal)| kind.warning(refusal)));
        }
        let mut other_pods = OtherPods::new(listed, &nodes, Priorities::new(&objects, listed));
        if !nodes.is_empty() || listed.iter().any(is_of_pods) {
            reader.ask(&PODS, Some(UNFINISHED), |pod| {
                other_pods.add(&pod);
                None
            })?;
        }
        for node in nodes.iter_mut() {
            other_pods.leave_room(node);
        }
        reader.warnings.extend(other_pods.warning().into_iter().chain(other_pods.warning_of_claims()));
        let OtherPods { pod_nodes, serving, .. } = other_pods;
        // With no nodes to look up, the pods' hosts say nothing.
        let pod_nodes = if nodes.is_empty() { BTreeMap::new() } else { pod_nodes };
        let objects = configuration.into_iter().chain(objects).chain(nodes).collect();
        Ok(ClusterSnapshot {
            time,
            release,
            objects,
            workloads,
            pod_nodes,
            serving,
            is_kueue_down: is_down,
            warnings: reader.warnings,
        })
    }

    pub fn count(&self, kind: &str) -> usize {
        self.objects.iter().filter(|object| object["kind"] == kind).count()
    }
}
