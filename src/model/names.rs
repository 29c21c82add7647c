//! The name of each id.

use std::ops::Index;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    CheckId, ClusterQueueId, CohortId, DomainId, FlavorId, Id, JobId, LocalQueueId, PoolId, ResourceId, Symbol, Table,
    TopologyId,
};

/// Holds every name that is mentioned, those of missing objects and later `apply` events included.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Names {
    /// As shown: `name`, or `namespace/name` outside `default`.
    pub workloads: Arc<WorkloadNames>,
    /// As shown: `name`, or `namespace/name` where the name alone is not unique.
    pub local_queues: Table<LocalQueueId, String>,
    pub cluster_queues: Table<ClusterQueueId, String>,
    pub cohorts: Table<CohortId, String>,
    pub flavors: Table<FlavorId, String>,
    /// Starts with `cpu`, `memory` and `pods`.
    pub resources: Table<ResourceId, String>,
    pub checks: Table<CheckId, String>,
    pub pools: Table<PoolId, String>,
    pub symbols: Table<Symbol, String>,
    pub topologies: Table<TopologyId, String>,
    /// A host's name, or else the domain's label values joined by `/`.
    pub domains: Table<TopologyId, Table<DomainId, String>>,
}

/// Names back to back in one string: a million of them cost two allocations.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WorkloadNames {
    text: String,
    ends: Vec<usize>,
}

impl WorkloadNames {
    #[inline]
    pub fn push(&mut self, name: &str) -> JobId {
        self.text.push_str(name);
        self.ends.push(self.text.len());
        JobId::new(self.ends.len() - 1)
    }

    /// The names that are left without those of `ids`, which must be sorted.
    pub fn without(self, ids: &[JobId]) -> WorkloadNames {
        if ids.is_empty() {
            return self;
        }
        let (mut left, mut ids) = (WorkloadNames::default(), ids.iter().peekable());
        for (_, name) in self.iter().filter(|(id, _)| ids.next_if_eq(&id).is_none()) {
            left.push(name);
        }
        left
    }

    pub fn iter(&self) -> impl Iterator<Item = (JobId, &str)> {
        (0..self.ends.len()).map(JobId::new).map(|id| (id, &self[id]))
    }

    pub fn find(&self, name: &str) -> Option<JobId> {
        self.iter().find(|(_, each)| *each == name).map(|(id, _)| id)
    }
}

impl Index<JobId> for WorkloadNames {
    type Output = str;

    #[inline]
    fn index(&self, id: JobId) -> &str {
        let start = id.index().checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.text[start..self.ends[id.index()]]
    }
}
