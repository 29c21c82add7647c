//! Small scenarios, and a store to go with them, for the tests of each part alone.

use serde_json::{Value, json};

use super::client::{self, StaleCopy, Write};
use super::store::Store;
use crate::model::{Admission, Amount, ClusterQueueId, FlavorResource, JobId, PodSetAdmission, Scenario, WorkloadId};
use crate::runtime::KueueRuntime;

/// ClusterQueues `q0`, `q1`… as (cores, the rest of the spec); workloads as (queue, cores, priority).
pub fn scenario(kueue: Value, queues: &[(u32, Value)], workloads: &[(u32, u32, i32)]) -> Scenario {
    let object = |kind: &str, name: &str, spec: Value| json!({"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": kind, "metadata": {"name": name}, "spec": spec});
    let mut manifests = vec![object("ResourceFlavor", "default", json!({}))];
    for (index, (cores, spec)) in queues.iter().enumerate() {
        let (name, mut spec) = (format!("q{index}"), spec.clone());
        let flavor = json!({"name": "default", "resources": [{"name": "cpu", "nominalQuota": cores}]});
        spec["resourceGroups"] = json!([{"coveredResources": ["cpu"], "flavors": [flavor]}]);
        spec["namespaceSelector"] = json!({});
        manifests
            .extend([object("ClusterQueue", &name, spec), object("LocalQueue", &name, json!({"clusterQueue": name}))]);
    }
    let workload = |(index, (queue, cores, priority)): (usize, &(u32, u32, i32))| json!({"name": format!("w{index}"), "queue": format!("q{queue}"), "requests": {"cpu": cores}, "priority": priority, "runtime": "1m"});
    let workloads: Value = workloads.iter().enumerate().map(workload).collect();
    let document =
        json!({"version": 1, "tieBreak": "arrival", "kueue": kueue, "manifests": manifests, "workloads": workloads});
    crate::testing::scenario(&document.to_string())
}

pub fn cpu(store: &Store) -> FlavorResource {
    store.objects.cluster_queue(ClusterQueueId(0)).quota.quotas().next().unwrap().0
}

pub fn cores(count: i64) -> Amount {
    Amount(count * 1000)
}

/// A store in which every workload has been created.
pub fn store<'a>(rt: &mut KueueRuntime<'a>) -> Store<'a> {
    let mut store = Store::new(rt.shared.scenario);
    for job in rt.shared.scenario.workloads.ids() {
        let id = store.ids.add(job);
        client::write(rt, &mut store, id, Write::Create);
    }
    store
}

/// The Workload of the nth job in a store that [`store`] has made.
pub const fn nth(index: u32) -> WorkloadId {
    WorkloadId { job: JobId(index), slot: index }
}

/// Gives a workload what it asks for, whether or not there is room.
pub fn reserve(rt: &mut KueueRuntime, store: &mut Store, id: WorkloadId) {
    let (key, amount) = (cpu(store), store.shape_of(id).pod_sets[0].charged[0].1);
    let admission = Admission {
        delayed: Vec::new(),
        cluster_queue: store.cluster_queue_of(id).unwrap(),
        pod_sets: [PodSetAdmission { pods: 1, flavors: [key].into_iter().collect() }].into_iter().collect(),
        usage: [(key, amount)][..].into(),
        borrowing: false,
        topology: Vec::new(),
    };
    let copy = StaleCopy { requeue_count: 0, checks_added: true };
    client::write(rt, store, id, Write::ReserveQuota(admission.into(), copy));
}
