//! Reads the usage that admission fair sharing has counted against each LocalQueue, from the queue's status.

use serde::Deserialize;

use crate::input::Diagnostic;
use crate::input::fields::identity::DEFAULT_NAMESPACE;
use crate::input::fields::workload::Requests;
use crate::input::syntax::document::Node;
use crate::input::syntax::quantity::Quantity;
use crate::input::trace::dump::StatusTime;
use crate::model::{Amount, Duration, LocalUsage, ResourceId, Scenario, Time};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct QueueUsage {
    /// The LocalQueue, as `namespace/name` or by its name in the scenario.
    #[serde(skip)]
    queue: String,
    #[serde(default)]
    consumed_resources: Requests,
    last_update: StatusTime,
}

impl QueueUsage {
    /// `None` unless the object is a LocalQueue with an admission fair sharing status.
    pub fn of_object(object: &Node) -> Result<Option<QueueUsage>, Diagnostic> {
        let Some(status) = object.find("status.fairSharing.admissionFairSharingStatus") else { return Ok(None) };
        let namespace = object.text_at("metadata.namespace").unwrap_or(DEFAULT_NAMESPACE);
        let queue = format!("{namespace}/{}", object.text_at("metadata.name").unwrap_or_default());
        Ok(Some(QueueUsage { queue, ..status.read()? }))
    }

    /// A run keeps only the weighted sum of the usage, so the whole sum is attributed to one resource.
    pub fn of_run(usage: &LocalUsage, scenario: &Scenario, now: Time) -> Option<QueueUsage> {
        let rules = scenario.settings.admission_fair_sharing.as_ref()?;
        let mut weights = scenario.names.resources.iter().map(|(id, name)| (name, unit_weight(rules, id)));
        let (resource, weight) = weights.find(|&(_, weight)| weight > 0.0)?;
        let amount = Quantity::from_nanos((usage.consumed / weight * 1e9).round() as u128);
        Some(QueueUsage {
            queue: scenario.names.local_queues[usage.queue].clone(),
            consumed_resources: [(resource.clone(), amount)].into(),
            last_update: StatusTime(now + Duration(usage.sampled.0)),
        })
    }

    pub fn time(&self) -> Time {
        self.last_update.0
    }

    pub(super) fn in_scenario(&self, scenario: &Scenario, now: Time) -> Option<LocalUsage> {
        let (rules, names) = (scenario.settings.admission_fair_sharing.as_ref()?, &scenario.names);
        let named = |wanted: &str| names.local_queues.iter().find(|(_, name)| *name == wanted);
        let (queue, _) = named(&self.queue).or_else(|| named(self.queue.rsplit('/').next()?))?;
        let weighted = self.consumed_resources.iter().map(|(resource, amount)| {
            let known = names.resources.iter().find(|(_, name)| *name == resource);
            amount.as_f64() * known.map_or(1.0, |(id, _)| unit_weight(rules, id))
        });
        Some(LocalUsage { queue, consumed: weighted.sum(), sampled: Time::ZERO + (self.time().min(now) - now) })
    }
}

fn unit_weight(rules: &crate::model::AdmissionFairSharing, resource: ResourceId) -> f64 {
    rules.weigh(resource, Amount(1)) / Amount(1).units(resource)
}
