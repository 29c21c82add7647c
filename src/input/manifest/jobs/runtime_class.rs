//! Applies a RuntimeClass to the pods that name it (the admission plugin RuntimeClass, and `handlePodOverhead` in
//! `pkg/workload/resources.go`).

use super::job::{JobManifest, read};
use super::notes::Notes;
use crate::input::Diagnostic;
use crate::input::fields::pod::PodSpec;
use crate::input::fields::workload::{LabelMap, TolerationFields};
use crate::input::syntax::document::Node;

/// Kueue adds the overhead to any pod set, but sees the node selector and tolerations only in stored pods. Of two
/// classes with one name, the later counts.
pub fn apply(classes: &[Node], job: &JobManifest, pod: &mut PodSpec, notes: &mut Notes) -> Result<(), Diagnostic> {
    let Some(name) = pod.runtime_class_name.as_deref() else { return Ok(()) };
    let Some(class) = classes.iter().rfind(|class| class.text_at("metadata.name") == Some(name)) else { return Ok(()) };
    pod.runtime_class_name = None;
    if pod.overhead.is_empty() {
        pod.overhead = read(class.find("overhead.podFixed"))?.unwrap_or_default();
    }
    let selector: LabelMap = read(class.find("scheduling.nodeSelector"))?.unwrap_or_default();
    let mut tolerations: Vec<TolerationFields> = read(class.find("scheduling.tolerations"))?.unwrap_or_default();
    if job.is_queued_as_pods() {
        pod.node_selector.extend(selector);
        tolerations.retain(|each| !pod.tolerations.contains(each));
        pod.tolerations.extend(tolerations);
    } else if !selector.is_empty() || !tolerations.is_empty() {
        let message = "pod sets whose RuntimeClass has a node selector or tolerations, which Kueue does not see and \
                       which are not modelled, so their pods may take other nodes here";
        notes.not_modelled(job, message, "write the same into the pod template");
    }
    Ok(())
}
