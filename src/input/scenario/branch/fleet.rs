//! Refuses a branch that is meant for a worker. In a fleet, `--instead` replaces only the manager's manifests.

use std::path::Path;

use super::layers::Layers;
use crate::input::manifest::{Kind, Manifests};
use crate::input::syntax::document::Node;
use crate::input::{Diagnostic, Place, quoted};

fn paths(cluster: &Node) -> impl Iterator<Item = &Path> {
    cluster.get("manifests").into_iter().flat_map(Node::one_or_more).filter_map(Node::text).map(Path::new)
}

/// `scenario` is the document before `layers` put the branch at `path` in its place.
pub fn check(scenario: &Node, path: &Path, layers: &Layers) -> Result<(), Diagnostic> {
    let refuse = |why: String, worker: &str| {
        let error = Place::file(path).error(format!("--instead replaces only the manager's manifests, but {why}"));
        Err(error.help(format!("to try a worker's, use --vary 'workers[{worker}].manifests=[PATH,...]'")))
    };
    let has_its_name = |each: &Path| each.file_name() == path.file_name();
    let is_replaced = |each: &Path| {
        paths(scenario).any(|own| own == each) && !paths(&layers.document).any(|kept| kept == each && kept != path)
    };
    for worker in scenario.items_at("workers") {
        let name = worker.text_at("name").unwrap_or_default();
        if let Some(shared) = paths(worker).find(|each| is_replaced(each)) {
            return refuse(format!("the worker {} reads {} too", quoted(name), shared.display()), name);
        }
        if paths(worker).any(has_its_name) && !paths(scenario).any(has_its_name) {
            return refuse(format!("this has the name of the manifests of the worker {}", quoted(name)), name);
        }
    }
    let dispatches = |manifests: &Manifests| {
        let mut kinds = manifests.objects.iter().map(|(identity, _)| identity.kind);
        kinds.any(|kind| matches!(kind, Kind::MultiKueueConfig | Kind::MultiKueueCluster))
    };
    if !scenario.items_at("workers").is_empty() && dispatches(&layers.old) && !dispatches(&layers.new) {
        return refuse("these have no MultiKueueConfig or MultiKueueCluster".into(), "NAME");
    }
    Ok(())
}
