//! Tracks the scheduler's latest verdict on a queued workload. The scheduler sleeps between changes, so a verdict holds
//! until the next verdict.

use rustc_hash::FxHashMap;

use super::explainer::ends_a_life;
use super::{BlamedCause, Cause};
use crate::analysis::setup::Setup;
use crate::model::{ClusterQueueId, Event, EventKind, JobId, Note, ShapeId, Verdict};

pub struct SchedulerVerdicts {
    workload: JobId,
    /// The verdict on the workload itself or, under BestEffortFIFO, on another workload of its shape.
    own: Option<CurrentVerdict>,
    /// The verdict on another workload that stays at the head of the same queue.
    ahead: Option<CurrentVerdict>,
    /// The head of the workload's queue in the latest verdict.
    last_head: Option<JobId>,
    /// What `last_head` waits for.
    pub head_cause: Option<Cause>,
    /// The head that `blockAdmission` holds, and the unready workload that the head waits for.
    blocked: Option<(JobId, JobId)>,
    /// The shapes that workloads have taken on since they were created.
    reshaped: FxHashMap<JobId, ShapeId>,
}

#[derive(Clone, Copy)]
struct CurrentVerdict {
    charge: BlamedCause,
    /// Whether no quota has been freed since the verdict, so that the scheduler would repeat it.
    fresh: bool,
}

impl SchedulerVerdicts {
    pub fn new(workload: JobId) -> Self {
        SchedulerVerdicts {
            workload,
            own: None,
            ahead: None,
            last_head: None,
            head_cause: None,
            blocked: None,
            reshaped: FxHashMap::default(),
        }
    }

    pub fn charge(&self) -> BlamedCause {
        let fresh = |current: Option<CurrentVerdict>| current.filter(|each| each.fresh).map(|each| each.charge);
        let any = |current: Option<CurrentVerdict>| current.map(|each| each.charge);
        let charge = match self.blocked {
            Some((head, waiting_for)) => fresh(self.own)
                .or(fresh(self.ahead))
                .filter(|_| head != self.workload)
                .or(Some((Cause::BlockAdmission, Some(waiting_for)))),
            None => fresh(self.own).or(any(self.ahead)).or(any(self.own)),
        };
        charge.unwrap_or((Cause::ControlPlane, None))
    }

    pub fn joined_queue(&mut self) {
        // A verdict on the same shape applies to a newly queued workload only until the next retry.
        self.own.take_if(|own| !own.fresh);
        // A head that was trying flavors may have become inadmissible since. If not, it is about to be tried again.
        self.ahead.take_if(|ahead| ahead.charge.0 == Cause::BehindFlavorSearch);
    }

    pub fn on_event(&mut self, setup: &Setup, event: &Event, freed_quota: bool) {
        // Quota freed by a workload of a stopped LocalQueue triggers no retry, so the verdicts stay fresh.
        if freed_quota && setup.is_open_to(event.workload) {
            self.own.iter_mut().chain(&mut self.ahead).for_each(|current| current.fresh = false);
        }
        // A slice's shape is noted just before it is created.
        if event.kind == EventKind::Created && event.slice == 0 {
            self.reshaped.remove(&event.workload);
        }
        let reserved = matches!(event.kind, EventKind::QuotaReserved(_));
        if reserved || ends_a_life(&event.kind) {
            self.left_head(event.workload);
        }
        if reserved && self.is_alike(setup, event.workload) {
            self.own = None;
        }
    }

    pub fn note(&mut self, setup: &Setup, note: &Note) {
        match *note {
            Note::Blocked { head, waiting_for } => self.blocked = Some((head, waiting_for)),
            Note::Unblocked => self.blocked = None,
            Note::Reshaped { workload, shape } => _ = self.reshaped.insert(workload, shape),
            Note::SetAside { workload, ref verdict } if workload == self.workload => {
                self.own.get_or_insert(CurrentVerdict { charge: own_charge(verdict), fresh: true });
            }
            Note::Decided { head, cluster_queue, ref verdict }
                if setup.cluster_queue_of(self.workload) == Some(cluster_queue) =>
            {
                self.decided(setup, head, cluster_queue, verdict);
            }
            _ => {}
        }
    }

    fn decided(&mut self, setup: &Setup, head: JobId, queue: ClusterQueueId, verdict: &Verdict) {
        let current = |charge| Some(CurrentVerdict { charge, fresh: true });
        let strict = setup.spec(queue).is_some_and(|spec| spec.is_strict());
        let kept_the_head = self.last_head.replace(head) == Some(head);
        self.head_cause = Some(own_charge(verdict).0);
        if head == self.workload || (!strict && verdict.fails() && self.is_alike(setup, head)) {
            (self.own, self.ahead) = (current(own_charge(verdict)), None);
        } else if strict {
            (self.own, self.ahead) = (None, current((Cause::BehindHead, Some(head))));
        } else {
            self.ahead = match verdict {
                Verdict::Preempting(_) => current((Cause::BehindPreemptor, Some(head))),
                Verdict::Skipped(_) => current((Cause::BehindSkipped, Some(head))),
                _ if kept_the_head => current((Cause::BehindFlavorSearch, Some(head))),
                _ => None,
            };
        }
    }

    fn left_head(&mut self, workload: JobId) {
        self.ahead.take_if(|ahead| ahead.charge.1 == Some(workload));
    }

    /// Whether `other` has the workload's shape and ClusterQueue.
    fn is_alike(&self, setup: &Setup, other: JobId) -> bool {
        let shape = |id| self.reshaped.get(&id).copied().unwrap_or(setup.scenario.workloads[id].shape);
        shape(other) == shape(self.workload) && setup.cluster_queue_of(other) == setup.cluster_queue_of(self.workload)
    }
}

/// The cause that a verdict gives to the head's own wait, and the workload to blame, if any.
pub fn own_charge(verdict: &Verdict) -> BlamedCause {
    match *verdict {
        Verdict::NoQuota(key) => (Cause::Quota(key), None),
        Verdict::Limited(key, limits) => (Cause::Limit(key, limits), None),
        Verdict::TooLarge(key) => (Cause::TooLarge(key), None),
        Verdict::NoFlavor(resource) => (Cause::NoFlavor(resource), None),
        Verdict::Topology(flavor, misfit) => (Cause::Topology(flavor, misfit), None),
        Verdict::WrongNamespace => (Cause::WrongNamespace, None),
        Verdict::Preempting(ref victims) => (Cause::Victims, victims.first().copied()),
        Verdict::Skipped(rival) => (Cause::Skipped, rival),
        Verdict::Gated => (Cause::PreemptionGate, None),
    }
}
