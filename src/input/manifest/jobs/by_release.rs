//! The rules for job manifests that depend on Kueue's release and its feature gates.

use super::job::{JobManifest, annotation};
use super::notes::Notes;
use super::pod_sets::TemplatePods;
use crate::input::Diagnostic;
use crate::input::fields::timeouts::{JobTimeouts, WAIT_FOR_PODS_READY};
use crate::input::fields::workload::WorkloadFields;
use crate::input::manifest::gates::is_on_in;
use crate::input::manifest::release::has_quirk;
use crate::input::manifest::rules::{Refusals, cluster_refuses};
use crate::input::syntax::document::Node;
use crate::model::Quirk;

pub struct ReleaseRules {
    pub limit_range_before_limit: bool,
    pub pod_request_below_containers: bool,
    has_job_timeouts: bool,
    orders_roles_by_shape: bool,
    succeeded_pods_are_unready: bool,
    refuses_false_unconstrained: bool,
    has_max_not_ready: bool,
    has_topology_spreading: bool,
}

impl ReleaseRules {
    pub fn of(scenario: &Node) -> ReleaseRules {
        let is_on = |gate| is_on_in(scenario, gate);
        let has_pods_ready = !is_on("DisableWaitForPodsReady");
        ReleaseRules {
            limit_range_before_limit: has_quirk(scenario, Quirk::LimitRangeBeforeLimit),
            pod_request_below_containers: has_quirk(scenario, Quirk::PodRequestBelowContainers),
            has_job_timeouts: has_pods_ready && is_on("WorkloadLevelWaitForPodsReady"),
            orders_roles_by_shape: is_on("PodGroupSchedulingShapeOrdering"),
            succeeded_pods_are_unready: has_pods_ready && !is_on("PodIntegrationCountSucceededPodsAsReady"),
            refuses_false_unconstrained: is_on("TASRejectFalseUnconstrainedTopology"),
            has_max_not_ready: is_on("WaitForPodsReadyMaxNotReady"),
            has_topology_spreading: is_on("TASTopologySpreading"),
        }
    }

    /// Adds the job's own timeouts to `fields`. Kueue checks their annotation only if its gate is on.
    pub fn add_timeouts(&self, job: &JobManifest, fields: &mut WorkloadFields) -> Result<(), Diagnostic> {
        // A Deployment's pods are queued one by one.
        let holder = if job.kind.name == "Deployment" { job.object.find("spec.template") } else { Some(&job.object) };
        let raw = holder.and_then(|holder| annotation(holder, WAIT_FOR_PODS_READY));
        let Some(raw) = raw.filter(|raw| raw.text() != Some("")) else { return Ok(()) };
        match raw.text().and_then(JobTimeouts::parse) {
            Some(timeouts) => timeouts.add_to(fields),
            None if self.has_job_timeouts => {
                let why = format!("{WAIT_FOR_PODS_READY} needs a `timeoutSeconds`, and whole numbers above zero");
                let fix = r#"write it like '{"timeoutSeconds": 600, "recoveryTimeoutSeconds": 60}', with the quotes"#;
                return Err(cluster_refuses(&raw.place, why).help(fix));
            }
            None => {}
        }
        Ok(())
    }

    pub fn check(&self, sets: &[TemplatePods], found: &mut Refusals) {
        let values = sets.iter().filter(|_| self.refuses_false_unconstrained);
        let values = values.filter_map(|set| annotation(&set.template, "kueue.x-k8s.io/podset-unconstrained-topology"));
        for value in values.filter(|value| value.read() == Ok(false)) {
            found.add(value, "`podset-unconstrained-topology` is \"false\"", "take the annotation out");
        }
    }

    pub fn note_unmodelled(
        &self,
        job: &JobManifest,
        sets: &[TemplatePods],
        fields: &WorkloadFields,
        notes: &mut Notes,
    ) {
        let is_group = job.pod_group().is_some();
        let has =
            |key| job.annotation(key).is_some() || sets.iter().any(|set| annotation(&set.template, key).is_some());
        let cases = [
            (
                is_group && self.orders_roles_by_shape && sets.len() > 1,
                "pod groups with several roles, which Kueue orders by a hash of their shape \
                 (PodGroupSchedulingShapeOrdering) and are ordered by name here, so the roles may take other flavors",
            ),
            (
                is_group && self.succeeded_pods_are_unready && fields.reclaimable_pods.is_some(),
                "pod groups with pods that succeed early, which count as ready here; without the gate \
                 PodIntegrationCountSucceededPodsAsReady of 0.20, `recoveryTimeout` may evict such a group",
            ),
            (
                self.has_max_not_ready && has("kueue.x-k8s.io/pod-group-max-not-ready-count"),
                "jobs with `pod-group-max-not-ready-count`, which is not modelled, so they may time out too soon",
            ),
            (
                self.has_topology_spreading && has("kueue.x-k8s.io/podset-topology-spreading"),
                "jobs with `podset-topology-spreading`, which is not modelled, so they may take other domains",
            ),
        ];
        for (_, message) in cases.into_iter().filter(|&(applies, _)| applies) {
            notes.not_modelled(job, message, "");
        }
    }
}
