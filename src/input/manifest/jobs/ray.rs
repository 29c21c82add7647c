//! Adds what KubeRay adds to a cluster's pods, and Kueue counts (`jobs/raycluster/common.go`, `jobs/rayjob`).

use serde_json::json;

use super::job::{JobManifest, annotation, is_true};
use crate::input::fields::job_kinds::RAY_SUBMITTER;
use crate::input::syntax::document::Node;
use crate::input::syntax::quantity::Quantity;

/// The cluster's spec with the autoscaler, the submitter and the requests for Redis cleanup added, where they apply.
pub fn complete(job: &JobManifest, cluster: &Node) -> Node {
    let amounts = |[cpu, memory]: [&str; 2]| json!({"cpu": cpu, "memory": memory});
    let container = |requests, limits| json!({"resources": {"requests": amounts(requests), "limits": amounts(limits)}});
    let node = |json| Node::from_json(&json, &cluster.place);
    let (mut whole, mut sidecars) = (cluster.clone(), Vec::new());
    if is_true(cluster.get("enableInTreeAutoscaling")) {
        let options = cluster.get("autoscalerOptions").filter(|options| options.get("resources").is_some());
        sidecars.push(options.cloned().unwrap_or_else(|| node(container(["500m", "512Mi"], ["500m", "512Mi"]))));
    }
    let submitter = container(["500m", "200Mi"], ["1", "1Gi"]);
    match job.object.text_at("spec.submissionMode").unwrap_or("K8sJobMode") {
        "K8sJobMode" if job.kind.name == "RayJob" => {
            let own = job.object.find("spec.submitterPodTemplate").cloned();
            *whole.entry(RAY_SUBMITTER) = own.unwrap_or_else(|| node(json!({"spec": {"containers": [submitter]}})));
        }
        "SidecarMode" => sidecars.push(node(submitter)),
        _ => {}
    }
    let head = ["headGroupSpec", "template", "spec", "containers"].into_iter().try_fold(&mut whole, Node::get_mut);
    if let Some(containers) = head {
        if cluster.get("gcsFaultToleranceOptions").is_some() || is_true(annotation(&job.object, "ray.io/ft-enabled")) {
            containers.items_mut().iter_mut().take(1).for_each(make_room_for_redis_cleanup);
        }
        containers.extend(sidecars);
    }
    whole
}

/// The Job that cleans up Redis runs on the head's quota.
fn make_room_for_redis_cleanup(container: &mut Node) {
    for (resource, least) in [("cpu", "200m"), ("memory", "256Mi")] {
        let request = container.entry("resources").entry("requests").entry(resource);
        if request.is_null() || request.read::<Quantity>().is_ok_and(|own| Some(own) < least.parse().ok()) {
            *request = Node::string(least, &request.place);
        }
    }
}
