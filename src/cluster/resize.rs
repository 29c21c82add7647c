//! Keeps an elastic job's pods at the smaller of its parallelism and the count that Kueue has admitted.
//!
//! The Job controller deletes surplus pods at once. It also creates further pods at once, but those have a scheduling
//! gate until a slice that counts them is admitted (`pkg/controller/elasticjobs/elastic_job_ungater.go`).

use std::sync::Arc;

use super::Cluster;
use crate::model::{Admission, JobId, PodCounts};
use crate::runtime::Runtime;

impl Cluster<'_> {
    /// The job's owner sets the size of one pod set.
    pub fn resize(&mut self, rt: &mut Runtime, workload: JobId, set: usize, pods: u32) {
        let before = self.sizes_if_running(rt, workload);
        rt.set_pod_count(workload, set, pods);
        if let Some(before) = before {
            self.change_sizes(rt, workload, &before);
        }
    }

    pub(super) fn grant(&mut self, rt: &mut Runtime, workload: JobId, admission: Arc<Admission>) {
        if let Some(before) = self.sizes_if_running(rt, workload) {
            self.job_controller.gangs[workload].admission = admission;
            self.change_sizes(rt, workload, &before);
        }
    }

    fn sizes_if_running(&self, rt: &Runtime, workload: JobId) -> Option<PodCounts> {
        self.job_controller.is_running(workload).then(|| self.job_controller.gangs[workload].sizes(rt))
    }

    fn change_sizes(&mut self, rt: &mut Runtime, workload: JobId, before: &[u32]) {
        let was_queued = self.job_controller.gangs[workload].waiting.iter().any(|set| set.line.is_some());
        self.kube_scheduler().withdraw(rt, workload);
        let surplus = self.job_controller.resize(rt, workload, before);
        if !surplus.is_empty() {
            self.terminate(rt, workload, surplus);
        }
        if was_queued {
            self.create_pods(rt, workload);
        }
    }
}
