//! Backlogs in which every workload has a size of its own must cost little for each workload, and change no result.

use serde_json::{Value, json};

use crate::engine::mix;
use crate::kueue::Shortcuts;
use crate::model::{Decisions, Event, EventName, JobId, Note, Scenario, SinkOptions};
use crate::testing::{Log, Mix, Work, for_each_of, random_scenario_of, scenario, seeds, work_of};

const GPU: &str = "nvidia.com/gpu";
const WORKLOADS: usize = 200;

fn object(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

/// A ClusterQueue with `gpus` in each flavor and 12 cpus for each GPU, and its LocalQueue.
fn team(name: &str, gpus: u32, flavors: &[&str], mut spec: Value) -> [Value; 2] {
    let resources = json!([{"name": "cpu", "nominalQuota": 12 * gpus}, {"name": GPU, "nominalQuota": gpus}]);
    let flavors: Vec<_> = flavors.iter().map(|name| json!({"name": name, "resources": resources})).collect();
    spec["resourceGroups"] = json!([{"coveredResources": ["cpu", GPU], "flavors": flavors}]);
    spec["namespaceSelector"] = json!({});
    [object("ClusterQueue", name, spec), object("LocalQueue", name, json!({"clusterQueue": name}))]
}

/// Workloads of up to four whole nodes, all submitted at once. `edit` is given the number of each.
fn workloads(edit: impl Fn(u64, &mut Value)) -> Vec<Value> {
    let workload = |index: u64| {
        let (gpus, pods) = [(1, 1), (4, 1), (8, 1), (8, 2), (8, 4)][mix(index, 1) as usize % 5];
        let requests = json!({GPU: gpus, "cpu": format!("{}m", gpus * (4000 + index))});
        let runtime = 600 + mix(index, 2) % 7200;
        let mut workload =
            json!({"name": format!("w{index}"), "queue": "a", "pods": pods, "requests": requests, "runtime": runtime});
        edit(index, &mut workload);
        workload
    };
    (0..WORKLOADS as u64).map(workload).collect()
}

fn pool(mut keys: Value) -> Value {
    (keys["name"], keys["labels"]) = (json!("gpu"), json!({"pool": "gpu"}));
    keys["allocatable"] = json!({"cpu": 96, GPU: 8});
    json!([keys])
}

fn run(scenario: &Scenario, shortcuts: Shortcuts) -> Log {
    let mut log = Log::default();
    super::run_with(scenario, scenario.seed, &mut log, shortcuts).unwrap();
    log
}

/// The work for each workload in a run in which all finish.
fn work_for_each(work: Work, scenario: &Scenario) -> usize {
    let all_finish = || {
        let events = run(scenario, Shortcuts::All).events;
        assert_eq!(events.iter().filter(|event| event.kind.name() == EventName::Finished).count(), WORKLOADS);
    };
    work_of(work, all_finish) / WORKLOADS
}

#[track_caller]
fn assert_as_plain(scenario: &Scenario) {
    let [tuned, plain] = [Shortcuts::All, Shortcuts::None].map(|shortcuts| {
        let Log { events, mut notes, .. } = run(scenario, shortcuts);
        notes.retain(|(_, note)| matches!(note, Note::NoPlacement { .. } | Note::Scattered { .. } | Note::Stranded(_)));
        (events, notes)
    });
    assert!(tuned == plain, "seed {}", scenario.seed);
}

#[test]
fn a_backlog_of_many_sizes_takes_a_few_cycles_for_each_workload() {
    let mut manifests = vec![object("ResourceFlavor", "gpu", json!({}))];
    manifests.extend(team("a", 64, &["gpu"], json!({})));
    let text = json!({"manifests": manifests, "workloads": workloads(|_, _| {})});
    assert!(work_for_each(Work::Cycle, &scenario(&text.to_string())) < 3);
}

#[test]
fn a_job_that_fits_at_once_takes_few_tasks_and_no_full_cycle() {
    let mut manifests = vec![object("ResourceFlavor", "gpu", json!({}))];
    manifests.extend(team("a", 10_000, &["gpu"], json!({})));
    let workloads = workloads(|index, workload| {
        (workload["submit"], workload["requests"]) = (json!(60 * index), json!({GPU: 8}));
    });
    let scenario = scenario(&json!({"manifests": manifests, "workloads": workloads}).to_string());
    assert_eq!(work_for_each(Work::Cycle, &scenario), 0);
    assert!(work_for_each(Work::Task, &scenario) <= 12);
}

#[test]
fn a_request_is_tried_only_when_it_may_find_room() {
    let parameters = json!({"apiGroup": "kueue.x-k8s.io", "kind": "ProvisioningRequestConfig", "name": "dws"});
    let check = json!({"controllerName": "kueue.x-k8s.io/provisioning-request", "parameters": parameters});
    let mut manifests = vec![
        object("ResourceFlavor", "gpu", json!({})),
        object("AdmissionCheck", "dws", check),
        object("ProvisioningRequestConfig", "dws", json!({"provisioningClassName": "queued-provisioning.gke.io"})),
    ];
    let checked = json!({"admissionChecksStrategy": {"admissionChecks": [{"name": "dws"}]}});
    manifests.extend(team("a", 10_000, &["gpu"], checked));
    let nodes = pool(json!({"count": 0, "autoscale": {"max": 16, "boot": "4m"}}));
    let text = json!({"manifests": manifests, "nodes": nodes, "workloads": workloads(|_, _| {})});
    assert!(work_for_each(Work::RequestTry, &scenario(&text.to_string())) < 4);
}

#[test]
fn cycles_that_must_find_no_placement_are_skipped() {
    let levels = json!({"levels": [{"nodeLabel": "rack"}, {"nodeLabel": "kubernetes.io/hostname"}]});
    let preempts = json!({"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"});
    for (queues, preemption) in [(1, json!({})), (2, preempts)] {
        let flavor = json!({"nodeLabels": {"pool": "gpu"}, "topologyName": "racks"});
        let mut manifests = vec![object("Topology", "racks", levels.clone()), object("ResourceFlavor", "gpu", flavor)];
        for name in ["a", "b"] {
            manifests.extend(team(name, 1000, &["gpu"], json!({"cohortName": "all", "preemption": preemption})));
        }
        let workloads = workloads(|index, workload| {
            workload["topologyRequest"] = json!({"required": "rack"});
            workload["queue"] = json!(["a", "b"][index as usize % queues]);
            workload["priority"] = json!(index % 3);
        });
        let nodes = pool(json!({"count": 8, "domains": {"rack": 4}}));
        let scenario = scenario(&json!({"manifests": manifests, "nodes": nodes, "workloads": workloads}).to_string());
        assert!(work_for_each(Work::Cycle, &scenario) < 6);
        assert_as_plain(&scenario);
    }
}

/// Three teams with a choice of flavors, whose workloads have one to three pod sets. The seed draws the rest.
fn with_launchers(seed: u64, spec: &Value, kueue: &Value) -> Scenario {
    let draw = |part: u64, below: u64| mix(seed, part) % below;
    let flavors = &["x", "y", "z", "w"][..2 + draw(1, 3) as usize];
    let labelled = |&name: &&str| object("ResourceFlavor", name, json!({"nodeLabels": {"pool": name}}));
    let mut manifests: Vec<_> = flavors.iter().map(labelled).collect();
    for (name, cohort) in [("a", "all"), ("b", "all"), ("c", ["all", "other"][draw(2, 2) as usize])] {
        let mut spec = spec.clone();
        spec["cohortName"] = json!(cohort);
        manifests.extend(team(name, 32, flavors, spec));
    }
    let workloads = workloads(|index, workload| {
        let draw = |part: u64, below: u64| mix(mix(seed, index), part) % below;
        let [pods, requests] = ["pods", "requests"].map(|key| workload.as_object_mut().unwrap().remove(key));
        let mut launcher = json!({"name": "launcher", "requests": {"cpu": 1 + 20 * draw(1, 2)}});
        if seed % 4 == 1 && draw(2, 3) == 0 {
            launcher["nodeSelector"] = json!({"pool": "y"});
        }
        let data = json!({"name": "data", "pods": 2, "requests": {"cpu": 1 + 10 * draw(3, 4)}});
        let mut sets = vec![launcher, data, json!({"name": "workers", "pods": pods, "requests": requests})];
        sets.drain(..[0, 0, 1, 2][draw(4, 4) as usize]);
        if seed % 4 == 2 && draw(5, 10) == 0 {
            sets.reverse();
        }
        (workload["podSets"], workload["priority"]) = (json!(sets), json!(draw(6, 3)));
        (workload["queue"], workload["submit"]) = (json!(["a", "b", "c"][draw(7, 3) as usize]), json!(draw(8, 3)));
    });
    let text = json!({"seed": seed, "until": "1d", "kueue": kueue, "manifests": manifests, "workloads": workloads});
    scenario(&text.to_string())
}

/// The events of a run that reports these decisions. No cycle is skipped where all are reported.
fn events(scenario: &Scenario, decisions: Decisions) -> Vec<Event> {
    let mut log = Log { wants: SinkOptions { decisions, ..SinkOptions::default() }, ..Log::default() };
    super::run_with(scenario, scenario.seed, &mut log, Shortcuts::All).unwrap();
    log.events
}

#[test]
fn heads_that_take_several_cycles_to_fail_are_skipped() {
    let scenario = with_launchers(0, &json!({}), &json!({}));
    let [skipping, all] =
        [Decisions::None, Decisions::All].map(|decisions| work_of(Work::Cycle, || drop(events(&scenario, decisions))));
    assert!(4 * skipping < all, "{skipping} of {all}");
}

/// The plain scheduler is no measure here. It wakes trees that sleep, and so stops an endless scan at another flavor.
#[test]
fn skipped_flavor_scans_change_no_timeline() {
    let preemption = json!({"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"});
    let specs = [
        json!({}),
        json!({"preemption": preemption}),
        json!({"preemption": preemption, "flavorFungibility": {"whenCanBorrow": "TryNextFlavor"}}),
    ];
    let configurations = [
        json!({}),
        json!({"clientConnection": {"qps": 0.5, "burst": 2}}),
        json!({"fairSharing": {"preemptionStrategies": ["LessThanOrEqualToFinalShare"]}}),
        json!({"waitForPodsReady": {"timeout": "10m", "blockAdmission": true}}),
        json!({"featureGates": {"FlavorFungibilityPreserveScanProgress": false}}),
    ];
    for_each_of(seeds(6), |seed| {
        let scenario = with_launchers(seed, &specs[seed as usize % 3], &configurations[seed as usize % 5]);
        let in_full = events(&scenario, Decisions::All);
        for decisions in [Decisions::None, Decisions::About(JobId(seed as u32 % 200))] {
            assert!(events(&scenario, decisions) == in_full, "seed {seed}");
        }
    });
}

#[test]
fn skipped_cycles_change_no_note_about_placements() {
    for_each_of(seeds(30), |seed| assert_as_plain(&random_scenario_of(Mix::Topology, seed)));
}

#[test]
fn free_room_on_a_tainted_node_does_not_count_as_scattered() {
    let scenario = scenario(include_str!("../../tests/regressions/shortcuts/taint-while-waiting.yaml"));
    let mut changes = Vec::new();
    for (time, note) in run(&scenario, Shortcuts::All).notes {
        if let Note::Scattered { workload, is_scattered } = note {
            changes.push((time.0 / 60_000, workload.0, is_scattered));
        }
    }
    assert_eq!(changes, [(1, 3, true), (2, 3, false), (62, 3, true)]);
    assert_as_plain(&scenario);
}
