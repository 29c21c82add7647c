//! A pool as the autoscaler sees it: which of its slots have a node, and whether the pool may grow.

use std::collections::BTreeSet;

use crate::model::{Autoscale, Duration, Pool, Time};

/// Cluster Autoscaler's `--initial-node-group-backoff-duration`, `--max-node-group-backoff-duration` and
/// `--node-group-backoff-reset-timeout`.
const FIRST_BACKOFF: Duration = Duration::MINUTE.times(5);
const LONGEST_BACKOFF: Duration = Duration::MINUTE.times(30);
const BACKOFF_RESET: Duration = Duration::HOUR.times(3);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum NodePhase {
    #[default]
    Absent,
    /// A node that is `booked` is for a ProvisioningRequest, and waiting pods do not count on it.
    Booting {
        until: Time,
        booked: bool,
        fails: bool,
    },
    Up,
}

/// One node index of the pool, which successive nodes may fill.
#[derive(Clone, Copy, Default)]
pub struct NodeSlot {
    pub phase: NodePhase,
    /// How many nodes the slot has had or tried to get. Keys the random draws of each node.
    pub life: u32,
    /// Incremented when the node becomes empty or changes phase, which makes an earlier `CloudTask::Idle` stale.
    pub idle_period: u32,
}

pub struct NodeGroupState {
    pub rules: Option<Autoscale>,
    pub slots: Vec<NodeSlot>,
    pub absent: BTreeSet<u32>,
    pub booting: BTreeSet<u32>,
    /// Idle nodes that would have been removed but for the pool's `min`.
    pub kept: BTreeSet<u32>,
    backoff: Duration,
    failed_at: Time,
    backoff_until: Time,
}

impl NodeGroupState {
    pub fn new(pool: &Pool) -> NodeGroupState {
        NodeGroupState {
            rules: pool.terms.autoscale,
            slots: vec![NodeSlot::default(); pool.most as usize],
            absent: (0..pool.most).collect(),
            booting: BTreeSet::new(),
            kept: BTreeSet::new(),
            backoff: Duration::ZERO,
            failed_at: Time::ZERO,
            backoff_until: Time::ZERO,
        }
    }

    /// The number of nodes, including those that are booting.
    pub fn size(&self) -> u32 {
        (self.slots.len() - self.absent.len()) as u32
    }

    pub fn can_shrink(&self) -> bool {
        self.rules.is_some_and(|rules| self.size() - self.booting.len() as u32 > rules.min)
    }

    /// Whether the pool would keep its size if it had no pods.
    pub fn is_settled(&self) -> bool {
        self.rules.is_none_or(|rules| self.size() <= rules.min || rules.idle == Duration::NEVER)
    }

    pub fn can_grow(&self, now: Time) -> bool {
        self.rules.is_some() && !self.absent.is_empty() && now >= self.backoff_until
    }

    pub fn enter(&mut self, index: u32, phase: NodePhase) {
        let slot = &mut self.slots[index as usize];
        slot.life += u32::from(slot.phase == NodePhase::Absent);
        (slot.phase, slot.idle_period) = (phase, slot.idle_period.wrapping_add(1));
        for set in [&mut self.absent, &mut self.booting, &mut self.kept] {
            set.remove(&index);
        }
        match phase {
            NodePhase::Absent => _ = self.absent.insert(index),
            NodePhase::Booting { .. } => _ = self.booting.insert(index),
            NodePhase::Up => {}
        }
    }

    /// Backs off after a failed scale-up, and returns when the backoff ends. A failure during a backoff restarts the
    /// backoff; only a failure after its end doubles the length.
    pub fn back_off(&mut self, now: Time) -> Time {
        if self.backoff == Duration::ZERO || now - self.failed_at > BACKOFF_RESET {
            self.backoff = FIRST_BACKOFF;
        } else if now >= self.backoff_until {
            self.backoff = self.backoff.times(2).min(LONGEST_BACKOFF);
        }
        (self.failed_at, self.backoff_until) = (now, now + self.backoff);
        self.backoff_until
    }
}
