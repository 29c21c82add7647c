//! Finds Kueue wherever it is installed: its Configuration, and its release.

use serde_json::{Value, json};

use super::kinds::refused;
use super::kubectl::{Kubectl, KubectlRefusal};
use super::slim::{items, keep, text};
use crate::input::syntax::document;
use crate::input::{Diagnostic, Place, ReleaseName, quoted};
use crate::model::Release;

const GROUP: &str = "config.kueue.x-k8s.io";
const USUAL_NAME: &str = "kueue-manager-config";
/// The fields of the Configuration that affect Kueue's decisions.
const FIELDS: &str = "apiVersion kind waitForPodsReady fairSharing admissionFairSharing resources featureGates
    clientConnection.qps clientConnection.burst controller.groupKindConcurrency namespace manageJobsWithoutQueueName
    managedJobsNamespaceSelector integrations objectRetentionPolicies multiKueue.gcInterval multiKueue.origin
    multiKueue.workerLostTimeout multiKueue.dispatcherName multiKueue.incrementalDispatcherConfig";

pub struct Installation {
    pub configuration: Option<Value>,
    pub release: Option<Release>,
    /// Whether Kueue's Deployment has no ready replica.
    pub is_down: bool,
}

impl Installation {
    pub fn find(kubectl: &Kubectl, warnings: &mut Vec<Diagnostic>) -> Result<Installation, Diagnostic> {
        let managers = kubectl.list("deployments.apps", None, |deployment| manager(&deployment))?;
        let found = managers.as_deref().unwrap_or_default();
        let manager = found.iter().find(|manager| manager["isDown"] == false).or(found.first());
        let is_down = manager.is_some_and(|manager| manager["isDown"] == true);
        if is_down {
            warnings.push(Diagnostic::warning("Kueue is down: its Deployment has no ready replica"));
        }
        let mut configuration = configuration(kubectl, manager, warnings)?;
        for (gate, is_on) in manager.iter().flat_map(|manager| gates(manager)) {
            let bare = || json!({"apiVersion": format!("{GROUP}/v1beta2"), "kind": "Configuration"});
            let all = &mut configuration.get_or_insert_with(bare)["featureGates"];
            if all.is_null() || all.is_object() {
                all[gate] = is_on.into();
            }
        }
        let assumed = format!("Kueue is taken to be v{}, with no feature gates in its arguments", Release::RECORDED);
        let release = manager.and_then(|manager| release(manager, warnings));
        match managers {
            Err(refusal) => warnings.push(refused("deployments", refusal, &assumed)),
            Ok(found) if found.is_empty() => {
                warnings.push(refused("Deployment of Kueue", KubectlRefusal::Missing, &assumed))
            }
            Ok(_) => {}
        }
        Ok(Installation { configuration, release, is_down })
    }
}

/// The container, volumes and readiness of Kueue's own Deployment. `None` for any other, such as Kueue's dashboard or
/// operator, which have other images.
fn manager(deployment: &Value) -> Option<Value> {
    let (metadata, pod) = (&deployment["metadata"], &deployment["spec"]["template"]["spec"]);
    let is_kueue = |container: &&Value| {
        let image = text(&container["image"]).rsplit('/').next().unwrap_or_default();
        let name = text(&metadata["name"]);
        image.split([':', '@']).next() == Some("kueue")
            || container["name"] == "manager" && name.contains("kueue") && name.ends_with("controller-manager")
    };
    let container = items(&pod["containers"]).iter().find(is_kueue)?;
    // Kubernetes leaves out a count of zero.
    let status = &deployment["status"];
    let is_down =
        deployment["spec"]["replicas"] == 0 || status.is_object() && status["readyReplicas"].as_u64().unwrap_or(0) == 0;
    Some(json!({"metadata": metadata, "container": container, "volumes": pod["volumes"], "isDown": is_down}))
}

fn gates(manager: &Value) -> impl Iterator<Item = (&str, bool)> {
    let arguments = ["command", "args"].into_iter().flat_map(|key| items(&manager["container"][key])).map(text);
    let after_flag = arguments.clone().zip(arguments.clone().skip(1)).filter(|&(flag, _)| flag == "--feature-gates");
    let lists =
        arguments.filter_map(|each| each.strip_prefix("--feature-gates=")).chain(after_flag.map(|(_, list)| list));
    let gates = lists.flat_map(|list| list.split(',')).filter_map(|gate| gate.split_once('='));
    gates.map(|(name, value)| (name.trim(), value.trim().eq_ignore_ascii_case("true")))
}

/// Kueue's release, from the image's tag or, failing that, the version label.
fn release(manager: &Value, warnings: &mut Vec<Diagnostic>) -> Option<Release> {
    let image = text(&manager["container"]["image"]).split('@').next().unwrap_or_default();
    let tag = image.rsplit('/').next().and_then(|name| name.split_once(':')).map_or("", |(_, tag)| tag);
    let names = [tag, text(&manager["metadata"]["labels"]["app.kubernetes.io/version"])];
    let numbers = names.map(|name| name.split(['-', '+', '_']).next().unwrap_or(name));
    let lines = numbers.map(|number| number.rsplit_once('.').map_or(number, |(line, _)| line));
    if let Some(ReleaseName(release)) = numbers.into_iter().chain(lines).find_map(|name| name.parse().ok()) {
        return Some(release);
    }
    let minor = |line: &str| line.trim_start_matches('v').strip_prefix("0.")?.parse::<u32>().ok();
    let nearest = lines.into_iter().any(|line| minor(line) > Some(Release::NEWEST.minor)).then_some(Release::NEWEST);
    let (tag, assumed) = (quoted(tag), nearest.unwrap_or(Release::RECORDED));
    let message = format!("Kueue's image tag {tag} is no release that is known here, so v{assumed} is assumed");
    warnings.push(Diagnostic::warning(message).help("set `release` in the folder's scenario.yaml"));
    nearest
}

/// Finds Kueue's Configuration. An account may be allowed to read just one ConfigMap, so likely names are asked for
/// before all ConfigMaps are listed.
fn configuration(
    kubectl: &Kubectl,
    manager: Option<&Value>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Option<Value>, Diagnostic> {
    let volumes = manager.iter().flat_map(|manager| items(&manager["volumes"]));
    let names = volumes.filter_map(|volume| volume["configMap"]["name"].as_str()).chain([USUAL_NAME]);
    let selectors: indexmap::IndexSet<_> =
        names.map(|name| Some(format!("metadata.name={name}"))).chain([None]).collect();
    let home = manager.map(|manager| &manager["metadata"]["namespace"]);
    let mut refusal = KubectlRefusal::Missing;
    for selector in selectors {
        let near = |map: Value| held_by(&map).filter(|_| home.is_none_or(|home| *home == map["metadata"]["namespace"]));
        match kubectl.list("configmaps", selector.as_deref(), near)? {
            Ok(found) if found.is_empty() => {}
            Ok(mut found) => {
                found.dedup();
                warnings.extend((found.len() > 1).then(|| {
                    Diagnostic::warning("several ConfigMaps hold a Kueue configuration, and the first is taken")
                        .help("check it in the folder's cluster.yaml")
                }));
                return Ok(Some(found.swap_remove(0)));
            }
            Err(why) => refusal = why,
        }
    }
    let what = if refusal == KubectlRefusal::Missing { "ConfigMap with a Kueue configuration" } else { "configmaps" };
    warnings.push(refused(
        what,
        refusal,
        "timeouts, backoff and fair sharing are Kueue's defaults, and waits may be far off",
    ));
    Ok(None)
}

fn held_by(map: &Value) -> Option<Value> {
    let texts = map["data"].as_object()?.values().map(text).filter(|text| text.contains(GROUP));
    let documents = texts.filter_map(|text| document::parse(text, &Place::named("the ConfigMap")).ok()).flatten();
    let mut documents = documents.map(|document| document.to_json());
    documents.find(|document| text(&document["apiVersion"]).starts_with(GROUP)).map(|found| keep(&found, FIELDS))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_release_is_the_nearest_that_is_known() {
        let of = |tag: &str| {
            let mut warnings = Vec::new();
            (release(&json!({"container": {"image": format!("kueue:{tag}")}}), &mut warnings), warnings.len())
        };
        assert_eq!(of("v0.19.3"), (Some(Release::V0_19_3), 0));
        assert_eq!([of("v0.20.0"), of("v0.20.2")], [(Some(Release::V0_20), 0); 2]);
        assert_eq!([of("v0.23.1"), of("main")], [(Some(Release::NEWEST), 1), (None, 1)]);
    }

    #[test]
    fn the_workers_and_kueues_own_namespace_are_kept() {
        let workers = json!({"groupKindConcurrency": {"Job.batch": 2}});
        let kept = json!({"apiVersion": format!("{GROUP}/v1beta2"), "namespace": "tools", "controller": workers});
        let mut whole = kept.clone();
        whole["controller"]["cacheSyncTimeout"] = 1.into();
        assert_eq!(held_by(&json!({"data": {"c.yaml": whole.to_string()}})), Some(kept));
    }
}
