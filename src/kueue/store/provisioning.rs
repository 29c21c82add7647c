//! Says which of a Workload's checks are answered through a ProvisioningRequest, and which pods a request is for.

use super::Store;
use crate::model::{CheckController, CheckId, ClusterQueueId, RequestConfig, WorkloadId};

static DEFAULT_CONFIG: RequestConfig = RequestConfig::DEFAULT;

impl<'a> Store<'a> {
    /// The config of the check's ProvisioningRequests. `None` for another controller's check, and where the scenario
    /// sets the check's state itself.
    pub fn request_config(&self, workload: WorkloadId, check: CheckId) -> Option<&'a RequestConfig> {
        let Some(CheckController::Provisioning { config }) = self.objects.checks[check] else { return None };
        let makes_requests =
            self.scenario.answers_requests(&self.scenario.behaviours[self.workloads[workload].behaviour], check);
        makes_requests.then(|| self.objects.request_configs.get(&config).copied().unwrap_or(&DEFAULT_CONFIG))
    }

    /// By pod set, how many of the workload's reserved pods a ProvisioningRequest asks for.
    pub fn requested_pods(&self, workload: WorkloadId, config: &RequestConfig) -> impl Iterator<Item = u32> {
        let admitted = self.workloads[workload].reservation.iter().flat_map(|held| &held.admission.pod_sets);
        let sets = self.first_shape_of(workload).pod_sets.iter().zip(admitted);
        sets.map(|(set, admitted)| if config.manages(set) { admitted.pods } else { 0 })
    }

    /// Whether the check applies to every flavor of the queue. Such a check is on a Workload from its creation; any
    /// other check is added with the quota reservation.
    pub fn is_on_every_flavor(&self, cluster_queue: ClusterQueueId, check: CheckId) -> bool {
        let spec = self.objects.cluster_queue(cluster_queue);
        spec.checks
            .iter()
            .filter(|(each, _)| *each == check)
            .any(|(_, flavors)| flavors.is_empty() || spec.quota.quotas().all(|(key, _)| flavors.contains(&key.flavor)))
    }
}
