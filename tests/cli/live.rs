//! Workloads as a cluster gives them, for the tests of histories, forecasts and snapshots.

use serde_json::{Value, json};

use crate::support::{Sandbox, one_queue};

/// So many seconds after 09:00 on 2026-01-31.
pub fn date(seconds: i64) -> String {
    jiff::Timestamp::from_second(1_769_850_000 + seconds).unwrap().to_string()
}

/// A Job's Workload in the queue `main`. Each change gives its next version.
#[derive(Clone)]
pub struct Workload(pub Value);

impl Workload {
    pub fn new(name: &str, created: i64, cpus: u32) -> Workload {
        let pod = json!({"containers": [{"name": "main", "resources": {"requests": {"cpu": cpus.to_string()}}}]});
        let workload = Workload(json!({
            "apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "Workload",
            "metadata": {
                "name": name, "namespace": "default", "uid": format!("uid-{name}"), "creationTimestamp": date(created),
                "ownerReferences": [{"kind": "Job", "name": name, "uid": format!("job-{name}")}],
            },
            "spec": {"queueName": "main", "podSets": [{"name": "main", "count": 1, "template": {"spec": pod}}]},
            "status": {"conditions": []},
        }));
        workload.condition("PodsReady", false, "WaitForStart", created)
    }

    pub fn set(mut self, path: &str, value: Value) -> Workload {
        *path.split('.').fold(&mut self.0, |object, key| &mut object[key]) = value;
        let version = self.0["metadata"]["resourceVersion"].as_str().map_or(0, |text| text.parse().unwrap());
        self.0["metadata"]["resourceVersion"] = json!((version + 1_u32).to_string());
        self
    }

    pub fn condition(self, kind: &str, holds: bool, reason: &str, at: i64) -> Workload {
        let mut conditions = self.0["status"]["conditions"].as_array().unwrap().clone();
        conditions.retain(|each| each["type"] != kind);
        let status = if holds { "True" } else { "False" };
        conditions.push(json!({"type": kind, "status": status, "reason": reason, "lastTransitionTime": date(at)}));
        self.set("status.conditions", conditions.into())
    }

    pub fn reserved(self, at: i64) -> Workload {
        let usage = &self.0["spec"]["podSets"][0]["template"]["spec"]["containers"][0]["resources"]["requests"];
        let set = json!({"name": "main", "count": 1, "flavors": {"cpu": "default"}, "resourceUsage": usage});
        let admission = json!({"clusterQueue": "main", "podSetAssignments": [set]});
        self.set("status.admission", admission).condition("QuotaReserved", true, "QuotaReserved", at)
    }

    pub fn admitted(self, at: i64) -> Workload {
        self.reserved(at).condition("Admitted", true, "Admitted", at)
    }

    pub fn running(self, since: i64) -> Workload {
        self.admitted(since - 2).condition("PodsReady", true, "Started", since)
    }

    pub fn finished(self, at: i64) -> Workload {
        self.condition("Finished", true, "Succeeded", at)
    }

    pub fn timed_out(self, at: i64, count: u32, back_at: i64) -> Workload {
        self.set("status.admission", Value::Null)
            .set("status.requeueState", json!({"count": count, "requeueAt": date(back_at)}))
            .condition("Evicted", true, "PodsReadyTimeout", at)
            .condition("QuotaReserved", false, "Pending", at)
            .condition("Admitted", false, "NoReservation", at)
            .condition("Requeued", false, "PodsReadyTimeout", at)
    }
}

pub fn dump<'a>(workloads: impl IntoIterator<Item = &'a Workload>) -> String {
    let items: Vec<_> = workloads.into_iter().map(|workload| &workload.0).collect();
    serde_json::to_string_pretty(&json!({"apiVersion": "v1", "kind": "List", "items": items})).unwrap()
}

pub fn event(kind: &str, workload: &Workload) -> String {
    format!("{}\n", json!({"type": kind, "object": workload.0}))
}

/// Forty jobs of the last day, each of which ran for ten minutes.
pub fn ten_minute_jobs() -> Vec<Workload> {
    let job = |n: i64| Workload::new(&format!("old{n}"), -2000 * n, 4).running(2 - 2000 * n).finished(602 - 2000 * n);
    (1..=40).map(job).collect()
}

/// `s.yaml` has a queue of 4 CPUs, those jobs and these.
pub fn cluster(settings: &str, now: &[Workload]) -> Sandbox {
    let sandbox = Sandbox::with("s.yaml", format!("{}trace: dump.json\n{settings}\n", one_queue(4)));
    sandbox.write("dump.json", dump(ten_minute_jobs().iter().chain(now)));
    sandbox
}
