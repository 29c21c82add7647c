//! Elastic jobs in figures, explanations, manifests, dumps and forecasts.

use serde_json::json;

use crate::live::{Workload, cluster};
use crate::support::{Sandbox, repository};

fn recording(name: &str) -> Sandbox {
    let path = repository(&format!("tests/recordings/elastic/{name}/scenario.yaml"));
    Sandbox::with("s.yaml", std::fs::read(path).unwrap())
}

fn slice(workload: Workload, pods: u32, replaces: Option<&str>) -> Workload {
    let mut annotations = json!({"kueue.x-k8s.io/elastic-job": "true"});
    if let Some(old) = replaces {
        annotations["kueue.x-k8s.io/workload-slice-replacement-for"] = json!(format!("default/{old}"));
    }
    let mut workload = workload.set("metadata.annotations", annotations);
    workload.0["spec"]["podSets"][0]["count"] = json!(pods);
    workload
}

#[test]
fn a_job_that_grows_has_one_row_and_numbered_slices() {
    let sandbox = recording("elastic-up");
    sandbox.run("run s.yaml --out out").exits(0);
    let rows = sandbox.csv("out/workloads.csv");
    assert_eq!((rows.len(), &*rows[0]["outcome"], &*rows[0]["evictions"]), (1, "Finished", "0"));
    let timeline = sandbox.csv("out/timeline.csv");
    let ends = timeline.iter().filter(|row| row["event"] == "Finished").map(|row| (&*row["slice"], &*row["reason"]));
    assert_eq!(Vec::from_iter(ends), [("1", "WorkloadSliceReplaced"), ("2", "Succeeded")]);
}

#[test]
fn explain_says_why_a_job_did_not_grow() {
    let story = recording("elastic-up-waits").run("explain s.yaml a").exits(0).stdout;
    let lines = ["Its owner asks for 5 pods.", "Its new slice is waiting for quota: cpu", "It is resized to 5 pods."];
    assert!(lines.iter().all(|line| story.contains(line)), "{story}");
}

#[test]
fn only_an_elastic_job_can_be_resized() {
    let sandbox = recording("elastic-up");
    sandbox.run("run s.yaml --set 'workloads[a].elastic=false'").exits(2).complains("is not elastic");
    sandbox.run("run s.yaml --set 'workloads[a].minPods=1'").exits(2).complains("cannot have `minPods`");
}

#[test]
fn a_waiting_slice_is_forecast_to_need_only_what_it_adds() {
    let ray = |workload: Workload| workload.set("metadata.ownerReferences", json!([{"kind": "RayCluster"}]));
    let old = ray(slice(Workload::new("old", -900, 1), 1, None)).running(-890);
    let new = ray(slice(Workload::new("new", -10, 1), 4, Some("old")));
    let sandbox = cluster("", &[old, Workload::new("other", -70, 3).running(-60), new]);
    sandbox.run("forecast s.yaml --seeds 9 --arrivals none --out out").exits(0);
    let row = sandbox.csv("out/forecast.csv").into_iter().find(|row| row["workload"] == "new").unwrap();
    assert_eq!((row["start_p50"].parse::<f64>().unwrap() / 60.0).round(), 9.0);
}

#[test]
fn the_slices_of_a_dump_are_one_job_with_resizes() {
    let old = slice(Workload::new("old", -900, 1), 1, None).running(-890);
    let sandbox = cluster("", &[old, slice(Workload::new("new", -300, 1), 3, Some("old"))]);
    sandbox.write("jobs.csv", sandbox.run("import dump.json").exits(0).stdout);
    let rows = sandbox.csv("jobs.csv");
    assert!(rows.iter().all(|row| row["name"] != "new"));
    sandbox.run("run s.yaml --trace jobs.csv --out out").exits(0);
    let timeline = sandbox.csv("out/timeline.csv");
    let reserved = timeline.iter().filter(|row| row["workload"] == "old" && row["event"] == "QuotaReserved");
    assert_eq!(Vec::from_iter(reserved.map(|row| &*row["pods"])), ["1", "3"]);
}

#[test]
fn a_forecast_from_the_middle_of_a_run_keeps_a_job_s_size() {
    let sandbox = recording("elastic-up-waits");
    let set = "--set 'workloads[b].submit=7s' --set 'workloads[a].runtime=never' --set defaults.runtime=1h";
    sandbox.run(&format!("forecast s.yaml --now 10s --seeds 5 --arrivals none {set} --out out")).exits(0);
    let row = sandbox.csv("out/forecast.csv").into_iter().find(|row| row["workload"] == "b").unwrap();
    assert!(row["start_p50"].parse::<f64>().is_err(), "{row:?}");
}
