//! Asks the scheduler what could ever be admitted: with nothing running, and every node pool at its largest.

use std::sync::Arc;

use super::assignment::NoFitReason;
use super::entry::Nomination;
use super::nominate::Nominator;
use super::snapshot::{Head, Snapshot};
use crate::kueue::Shortcuts;
use crate::kueue::cache::{Cache, QuotaTree};
use crate::kueue::store::Objects;
use crate::model::{Admission, ClusterQueueId, NodeId, Scenario, Shape, Time, Verdict};

pub struct EmptyCluster<'a> {
    scenario: &'a Scenario,
    objects: &'a Objects<'a>,
    cache: Cache<'a>,
    last: Nomination,
}

impl<'a> EmptyCluster<'a> {
    pub fn new(scenario: &'a Scenario, objects: &'a Objects<'a>) -> Self {
        let mut cache = Cache::over(scenario, QuotaTree::new(objects), Shortcuts::All);
        for (pool, spec) in scenario.pools.iter().filter(|_| !scenario.topologies.is_empty()) {
            for index in spec.count..spec.most {
                cache.topology.set_node(NodeId { pool, index }, true);
            }
        }
        EmptyCluster { scenario, objects, cache, last: Nomination::default() }
    }

    /// Why the shape would not be admitted, if it would not.
    pub fn try_shape(&mut self, cluster_queue: ClusterQueueId, shape: &Shape) -> Option<Verdict> {
        let EmptyCluster { scenario, objects, cache, last } = self;
        let head = Head {
            cluster_queue,
            spec: objects.cluster_queue(cluster_queue),
            shape,
            queue_time: Time::ZERO,
            replaces: None,
        };
        // A head that fits no node of one flavor tries the next flavor in the next cycle.
        let (mut resume, mut first) = (Vec::new(), None);
        for _ in 0..scenario.names.flavors.len().max(1) {
            let snapshot = Snapshot::new(scenario, objects, cache, Time::ZERO, Shortcuts::All);
            Nominator::new(snapshot, head).nominate(&resume, last);
            let no_fit = last.assignment.no_fit?;
            first.get_or_insert(no_fit);
            resume.clone_from(&last.assignment.next_flavors);
            if resume.is_empty() || !matches!(no_fit, NoFitReason::Topology(..)) {
                break;
            }
        }
        first.map(Verdict::from)
    }

    /// What the shape last tried would get.
    pub fn admission(&self, cluster_queue: ClusterQueueId) -> Arc<Admission> {
        self.last.assignment.to_admission(cluster_queue)
    }
}
