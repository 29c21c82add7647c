//! Records each ClusterQueue's usage and backlog over time, in bounded space.

use super::life::TimeCategory;
use super::{Account, Ledger};
use crate::model::{Amount, ClusterQueueId, Object, Scenario, Table, Time};

/// The states are thinned once there are more than this many, plus two for each queue.
pub(super) const MOST_STATES: usize = 50_000;

/// How a ClusterQueue stood after everything that happened at `time`.
#[derive(Clone, Debug, PartialEq)]
pub struct QueueState {
    pub time: Time,
    pub queue: ClusterQueueId,
    /// Workloads: queued, in backoff, holding quota while not ready, and running.
    pub workloads: [i64; 4],
    /// By resource: the nominal quota, what is reserved, and what ready pods use.
    pub amounts: Vec<[Amount; 3]>,
}

/// Keeps a queue's last state in each slice of time, and widens the slices as the states pile up.
pub(super) struct BacklogSeries {
    /// When each queue last changed, and how many of its workloads are in each `TimeCategory`.
    queues: Table<ClusterQueueId, (Time, [i64; 4])>,
    states: Vec<QueueState>,
    /// A slice is two to this power milliseconds long.
    width: u32,
    most_states: usize,
}

impl BacklogSeries {
    pub fn new(scenario: &Scenario, most_states: usize) -> BacklogSeries {
        let queues = Table::filled(scenario.names.cluster_queues.len(), Default::default);
        BacklogSeries { queues, states: Vec::new(), width: 0, most_states }
    }

    /// Adds `change` to a queue's workload count. Call this before the change is entered in the ledger.
    pub fn count(&mut self, now: Time, queue: ClusterQueueId, phase: TimeCategory, change: i64, ledger: &Ledger) {
        if phase != TimeCategory::Out {
            self.before_change(now, queue, ledger);
            self.queues[queue].1[phase as usize] += change;
        }
    }

    pub fn before_apply(&mut self, now: Time, objects: &[Object], ledger: &Ledger) {
        for object in objects {
            if let Object::ClusterQueue(queue, _) = object {
                self.before_change(now, *queue, ledger);
            }
        }
    }

    pub fn finish(mut self, ledger: &Ledger) -> Vec<QueueState> {
        for queue in self.queues.ids() {
            self.keep(queue, ledger);
        }
        self.states.sort_by_key(|state| (state.time, state.queue));
        self.states
    }

    fn before_change(&mut self, now: Time, queue: ClusterQueueId, ledger: &Ledger) {
        if self.queues[queue].0.0 >> self.width != now.0 >> self.width {
            self.keep(queue, ledger);
            self.thin();
        }
        self.queues[queue].0 = now;
    }

    fn keep(&mut self, queue: ClusterQueueId, ledger: &Ledger) {
        let (time, workloads) = self.queues[queue];
        let meters = ledger.meters(Account::Queue(queue)).iter();
        let amounts = meters.map(|meter| [meter.quota, meter.ready + meter.not_ready, meter.ready]).collect();
        self.states.push(QueueState { time, queue, workloads, amounts });
    }

    fn thin(&mut self) {
        let most = self.most_states.saturating_add(2 * self.queues.len());
        if self.states.len() <= most {
            return;
        }
        self.states.sort_by_key(|state| std::cmp::Reverse((state.queue, state.time)));
        while self.states.len() > most / 2 {
            self.width += 1;
            let width = self.width;
            self.states.dedup_by_key(|state| (state.queue, state.time.0 >> width));
        }
    }
}
