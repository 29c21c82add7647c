//! Keeps one cluster's accounts during a run: its quota and the use of it, its bill and its backlog.

use std::sync::Arc;

use super::backlog::BacklogSeries;
use super::life::TimeCategory;
use super::{Bill, Ledger, QueueState};
use crate::analysis::tracker::Tracker;
use crate::model::{
    Action, Admission, AdmissionChange, ClusterQueueId, Duration, Ending, JobId, Note, Object, Resources, Scenario,
    Time,
};

pub(super) struct Accounts<'s> {
    scenario: &'s Scenario,
    pub ledger: Ledger<'s>,
    pub bill: Bill<'s>,
    backlog: Option<BacklogSeries>,
    /// Applied objects that enter the ledger only once an event follows: a finished run ends at its last event, even if
    /// an `apply` came later.
    applied: Vec<(Time, &'s [Object])>,
    /// What is stranded for workloads that wait for a placement, and for pods that wait for a node.
    stranded: [Resources; 2],
    pub paused_a_loop: bool,
}

impl<'s> Accounts<'s> {
    pub fn new(scenario: &'s Scenario) -> Self {
        let (backlog, applied, stranded, paused_a_loop) = Default::default();
        Accounts {
            scenario,
            ledger: Ledger::new(scenario),
            bill: Bill::new(scenario),
            backlog,
            applied,
            stranded,
            paused_a_loop,
        }
    }

    pub fn keep_queue_states(&mut self, most: usize) {
        self.backlog = Some(BacklogSeries::new(self.scenario, most));
    }

    /// Closes the accounts, and returns the ClusterQueues' states. `billed_until` is the end of the run's own window.
    pub fn close(&mut self, ending: &Ending, billed_until: Time) -> Vec<QueueState> {
        self.enter_applied(ending.time);
        self.bill.finish(ending, billed_until);
        self.backlog.take().map(|backlog| backlog.finish(&self.ledger)).unwrap_or_default()
    }

    #[inline(never)]
    fn enter_applied(&mut self, now: Time) {
        for (time, objects) in self.applied.drain(..).filter(|&(time, _)| time <= now) {
            if let Some(backlog) = &mut self.backlog {
                backlog.before_apply(time, objects, &self.ledger);
            }
            self.ledger.apply(time, objects);
        }
    }

    /// Moves a workload from one time category to another. `queues` has its ClusterQueue before and after.
    #[inline(always)]
    pub fn shift(
        &mut self,
        time: Time,
        workload: JobId,
        queues: [Option<ClusterQueueId>; 2],
        admission: Option<&Arc<Admission>>,
        [from, to]: [TimeCategory; 2],
    ) {
        self.bill.set_ready(time, workload, to == TimeCategory::Running);
        if !self.applied.is_empty() {
            self.enter_applied(time);
        }
        if let Some(backlog) = &mut self.backlog {
            queues[0].inspect(|&queue| backlog.count(time, queue, from, -1, &self.ledger));
            queues[1].inspect(|&queue| backlog.count(time, queue, to, 1, &self.ledger));
        }
        if let Some(admission) = admission {
            self.ledger.shift(time, workload, admission, from, to);
        }
    }

    #[inline(never)]
    pub fn change_admission(&mut self, time: Time, workload: JobId, phase: TimeCategory, change: &AdmissionChange) {
        self.enter_applied(time);
        for (admission, sign, from, to) in
            [(&change.from, -1, phase, TimeCategory::Out), (&change.to, 1, TimeCategory::Out, phase)]
        {
            if let Some(backlog) = &mut self.backlog {
                backlog.count(time, admission.cluster_queue, phase, sign, &self.ledger);
            }
            self.ledger.shift(time, workload, admission, from, to);
        }
    }

    pub fn lose_work(&mut self, tracker: &Tracker, workload: JobId, lost: Duration) {
        if let Some(admission) = tracker.admission(workload) {
            self.ledger.lose(workload, admission, lost);
        }
    }

    /// Called when the run makes progress, since no window can then end earlier.
    #[inline]
    pub fn forget_changes(&mut self) {
        self.ledger.forget_changes();
        self.bill.forget_changes();
    }

    #[inline]
    pub fn note(&mut self, tracker: &Tracker, time: Time, note: &Note) {
        match *note {
            Note::Acted { index } => match &self.scenario.events[index].action {
                Action::Apply(objects) => self.applied.push((time, objects)),
                Action::Submit(_) => self.ledger.arrive(time),
                _ => {}
            },
            Note::WorkLost { workload, lost } => self.lose_work(tracker, workload, lost),
            Note::Stranded(ref free) | Note::StrandedForPods(ref free) => {
                self.stranded[usize::from(matches!(note, Note::StrandedForPods(_)))].clone_from(free);
                self.ledger.strand(time, &self.stranded);
            }
            Note::Node { node, change } => self.bill.node(time, node, change),
            Note::Pod { workload, set, node, is_bound } => self.bill.pod(time, workload, set, node, is_bound),
            Note::PreemptionLoop { .. } | Note::RetryLoop { .. } => self.paused_a_loop = true,
            _ => {}
        }
    }
}
