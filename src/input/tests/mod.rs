//! From files to a resolved scenario, through [`Source`].

mod configuration;
mod dumps;
mod exported_jobs;
mod fuzz;
mod job_kinds;
mod job_table;
mod jobs;
mod limit_ranges;
mod manifests;
mod openshift;
mod overrides;
mod refusals;
mod releases;
mod script;
mod workloads;

use std::fs;

use super::{Diagnostic, Override, Request, Resolved, Source};
use crate::model::{ClusterQueueSpec, Duration, Object, Scenario};

const QUEUES: &str = "\
manifests:
  - {kind: ResourceFlavor, metadata: {name: spot}}
  - {kind: ClusterQueue, metadata: {name: main}, spec: {namespaceSelector: {}, resourceGroups: [{coveredResources: [cpu], flavors: [{name: spot, resources: [{name: cpu, nominalQuota: 4}]}]}]}}
  - {kind: LocalQueue, metadata: {name: main}, spec: {clusterQueue: main}}
";
/// The default `podPlacement` and `jobStatus`.
const START_LATENCY: Duration = Duration(1100);
const WORKLOADS: &str =
    "workloads: [{name: a, requests: {cpu: 1}, runtime: 1m}, {name: b, requests: {cpu: 2}, runtime: 1m}]\n";

/// A scenario, `s.yaml`, and the files beside it.
struct Case {
    folder: tempfile::TempDir,
    request: Request,
}

impl Case {
    fn new(scenario: &str) -> Case {
        let folder = tempfile::tempdir().unwrap();
        let request = Request { scenario: Some(folder.path().join("s.yaml")), ..Request::default() };
        Case { folder, request }.beside("s.yaml", scenario)
    }

    /// These keys, from line 1, then one queue and the workloads `a` and `b`.
    fn usual(keys: &str) -> Case {
        Case::new(&format!("{keys}\n{WORKLOADS}{QUEUES}"))
    }

    /// These keys, from line 1, then one queue.
    fn queued(keys: &str) -> Case {
        Case::new(&format!("{keys}\n{QUEUES}"))
    }

    fn beside(self, name: &str, text: &str) -> Case {
        let path = self.folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
        self
    }

    /// Gives the file with `-f`.
    fn file(mut self, name: &str, text: &str) -> Case {
        self.request.files.push(self.folder.path().join(name));
        self.beside(name, text)
    }

    fn set(mut self, text: &str) -> Case {
        self.request.sets.push(text.parse().unwrap());
        self
    }

    fn source(&self) -> Source {
        Source::open(&self.request).unwrap()
    }

    fn vary(&self, overrides: &[&str]) -> Result<Resolved, String> {
        let overrides: Vec<Override> = overrides.iter().map(|text| text.parse().unwrap()).collect();
        Source::open(&self.request)
            .and_then(|source| source.resolve(&overrides))
            .map_err(|error: Diagnostic| self.shown(error))
    }

    fn shown(&self, text: impl ToString) -> String {
        text.to_string().replace(&self.folder.path().join("").display().to_string(), "")
    }

    #[track_caller]
    fn scenario(&self) -> Scenario {
        self.vary(&[]).unwrap().scenario
    }

    #[track_caller]
    fn warnings(&self) -> String {
        self.vary(&[]).unwrap().warnings.iter().map(|warning| self.shown(warning) + "\n").collect()
    }

    #[track_caller]
    fn warns(&self, text: &str) -> &Case {
        assert!(self.warnings().contains(text), "no {text:?} in:\n{}", self.warnings());
        self
    }

    #[track_caller]
    fn fails(&self, text: &str) -> &Case {
        let error = self.vary(&[]).err().unwrap_or_else(|| panic!("accepted, but should say {text:?}"));
        assert!(error.contains(text), "no {text:?} in:\n{error}");
        self
    }
}

fn cluster_queue(objects: &[Object]) -> &ClusterQueueSpec {
    objects
        .iter()
        .find_map(|object| if let Object::ClusterQueue(_, spec) = object { Some(spec) } else { None })
        .unwrap()
}

/// Of the first ClusterQueue.
fn nominal_quotas(objects: &[Object]) -> Vec<i64> {
    cluster_queue(objects).quota.quotas().map(|(_, quota)| quota.nominal.0).collect()
}

fn workload_names(scenario: &Scenario) -> Vec<&str> {
    scenario.names.workloads.iter().map(|(_, name)| name).collect()
}
