//! Queues the changes to nodes that the API server shows, until Kueue reads them.

use std::collections::{BTreeMap, VecDeque};

use crate::model::{NodeId, Time};
use crate::runtime::NodeEvent;

pub struct NodeEvents {
    /// Only topology-aware scheduling watches nodes.
    is_watched: bool,
    unread: VecDeque<(NodeId, NodeEvent)>,
    /// The nodes that are gone, each with the time at which its Node object is deleted.
    deletions: BTreeMap<NodeId, Time>,
}

impl NodeEvents {
    pub fn new(is_watched: bool) -> NodeEvents {
        NodeEvents { is_watched, unread: VecDeque::new(), deletions: BTreeMap::new() }
    }

    pub fn next(&mut self) -> Option<(NodeId, NodeEvent)> {
        self.unread.pop_front()
    }

    pub fn report(&mut self, node: NodeId, event: impl FnOnce() -> NodeEvent) {
        if self.is_watched {
            self.unread.push_back((node, event()));
        }
    }

    /// Reports a new node. If an earlier node of the same name still has its Node object, that object is deleted first.
    pub fn arrived(&mut self, node: NodeId) {
        if self.deletions.remove(&node).is_some() {
            self.report(node, || NodeEvent::Deleted);
        }
        self.report(node, || NodeEvent::Usable(true));
    }

    pub fn delete_at(&mut self, node: NodeId, time: Time) {
        if self.is_watched {
            self.deletions.entry(node).or_insert(time);
        }
    }

    pub fn has_deletions(&self) -> bool {
        !self.deletions.is_empty()
    }

    pub fn delete_due(&mut self, now: Time) {
        let due = self.deletions.extract_if(.., |_, time| *time <= now);
        self.unread.extend(due.map(|(node, _)| (node, NodeEvent::Deleted)));
    }
}
