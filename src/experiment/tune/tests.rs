//! The budget holds for every run that `tune` makes.

use serde_json::json;

use super::{SearchKind, TuneOptions, Tuner};
use crate::experiment::simulate::RUNS_MADE;
use crate::experiment::{Axis, Study, Tolerance, Workers};
use crate::input::Request;

/// Eight queues in a cohort, on nodes. With a `gap` of zero, the seed breaks ties.
fn scenario(gap: usize, startup: &serde_json::Value) -> String {
    let mut manifests = vec![json!({"kind": "ResourceFlavor", "metadata": {"name": "any"}})];
    let flavors = json!([{"name": "any", "resources": [{"name": "cpu", "nominalQuota": 4}]}]);
    let groups = json!([{"coveredResources": ["cpu"], "flavors": flavors}]);
    for name in (0..8).map(|queue| format!("q{queue}")) {
        let spec = json!({"namespaceSelector": {}, "cohortName": "all", "resourceGroups": groups});
        manifests.push(json!({"kind": "ClusterQueue", "metadata": {"name": name}, "spec": spec}));
        manifests.push(json!({"kind": "LocalQueue", "metadata": {"name": name}, "spec": {"clusterQueue": name}}));
    }
    let job = |n: usize| json!({"queue": format!("q{}", n % 3), "submit": n * gap, "runtime": 1000 + 37 * n});
    let (workloads, nodes): (Vec<_>, _) =
        ((0..12).map(job).collect(), json!([{"name": "pool", "count": 8, "allocatable": {"cpu": 4}}]));
    let defaults = json!({"requests": {"cpu": 4}, "startup": startup});
    json!({"manifests": manifests, "nodes": nodes, "defaults": defaults, "workloads": workloads}).to_string()
}

#[test]
fn every_run_is_counted_and_within_the_budget() {
    let folder = tempfile::tempdir().unwrap();
    let (path, workers) =
        (folder.path().join("s.json"), Workers::new(1, |_, _| indicatif::ProgressBar::hidden()).unwrap());
    let curve: [Axis; 1] = ["capacity=0.5..3:0.01".parse().unwrap()];
    let searches: [(&[SearchKind], &[Axis], _); 4] = [
        (&[SearchKind::Quotas, SearchKind::Limits], &[], Some("wait_mean")),
        (&[SearchKind::PodsReady], &[], None),
        (&[SearchKind::Nodes], &[], None),
        (&[], &curve, Some("capacity")),
    ];
    for (gap, startup) in [(10, json!(5)), (0, json!(5)), (10, json!({"exponential": "1m"}))] {
        std::fs::write(&path, scenario(gap, &startup)).unwrap();
        let study = Study::open(Request { scenario: Some(path.clone()), ..Request::default() }).unwrap();
        let baseline = study.scenario(&study.changes(None)).unwrap();
        for (budget, (search, vary, goal)) in
            [30, 61].into_iter().flat_map(|budget| searches.map(|each| (budget, each)))
        {
            let tolerance = Tolerance::default();
            let options = TuneOptions { goal, maximize: false, require: &[], vary, search, tolerance, budget };
            let (made, seen) = workers.install(|| {
                RUNS_MADE.set(0);
                let tuner = Tuner::new(&study, &baseline, &options).unwrap();
                let tuned = tuner.tune(&workers).unwrap();
                (RUNS_MADE.get(), tuned.tuning.runs + tuned.other_runs)
            });
            assert!(made == seen && (10..=budget).contains(&made), "{made} of {budget} for {search:?}, told {seen}");
        }
    }
}
