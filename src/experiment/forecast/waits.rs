//! Finds what each workload waits for at time zero. For queued workloads, a short simulation asks the scheduler.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::fleet::share_jobs;
use super::initial_state::InitialState;
use crate::analysis::explain::{BlamedCause, Cause, own_charge};
use crate::analysis::setup::Setup;
use crate::experiment::Simulation;
use crate::model::{
    Action, ClusterQueueId, Decisions, Dist, Duration, Event, EventKind, Hold, Id, JobId, Note, PodsCondition, Role,
    Scenario, ShapeId, Sink, SinkOptions, Table, Time, Verdict, WorkerId, WorkloadState,
};

/// How long the short simulation runs: long enough for Kueue to react, and to try every head.
const LOOK: Duration = Duration::SECOND.times(2);

pub struct Wait {
    /// What the Workload that the job's owner submitted waits for.
    pub own: BlamedCause,
    pub copies: Vec<CopyWait>,
}

/// What a worker's copy of a Workload waits for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct CopyWait {
    pub worker: WorkerId,
    /// In that worker's ids.
    pub cause: BlamedCause,
}

pub fn waits(initial_state: &InitialState) -> Table<JobId, Wait> {
    let (mut scenario, mut state) = (initial_state.scenario.clone(), initial_state.state.clone());
    for id in scenario.cluster_ids() {
        let cluster = scenario.cluster_mut(id);
        (cluster.until, cluster.settings.client, cluster.settings.multikueue.client) =
            (Some(Time::ZERO + LOOK), None, None);
        for event in &mut cluster.events {
            if let Action::SlowControlPlane { factor, .. } = &mut event.action {
                *factor = 1.0;
            }
        }
        let held = state.cluster_mut(id).workloads.iter_mut().filter_map(|(_, state)| state.holding.as_mut());
        for holding in held.filter(|holding| holding.pods != PodsCondition::Ready) {
            holding.ready_at = Time::NEVER;
        }
    }
    for workload in Arc::make_mut(&mut scenario.workloads).values_mut() {
        (workload.submit, workload.runtime) = (Time::ZERO, Dist::NEVER);
    }
    share_jobs(&mut scenario);
    let mut verdicts = FleetVerdicts(scenario.clusters().map(FirstVerdicts::new).collect());
    // The error is ignored here, since the futures report a run that halts.
    let _ = Simulation::new(&scenario, scenario.seed).resume(&state, &|| false).sink(Some(&mut verdicts)).run();
    let unknown = || Wait { own: (Cause::ControlPlane, None), copies: Vec::new() };
    let mut waits = Table::<JobId, _>::filled(scenario.workloads.len(), unknown);
    for (cluster, verdicts) in scenario.cluster_ids().zip(&verdicts.0) {
        let (setup, state) = (Setup::new(scenario.cluster(cluster)), state.cluster(cluster));
        for id in scenario.workloads.ids() {
            let cause = || match state.of(id).and_then(|state| verdicts.outside_queue(id, state)) {
                Some(cause) => (cause, None),
                None => verdicts.in_queue(&setup, id),
            };
            match cluster {
                _ if scenario.home_of(id) == cluster => waits[id].own = cause(),
                Some(worker) if verdicts.created.contains(&id) => {
                    waits[id].copies.push(CopyWait { worker, cause: cause() })
                }
                _ => {}
            }
        }
    }
    for (id, wait) in scenario.workloads.ids().zip(waits.values_mut()) {
        let is_dispatched = state.of(id).is_some_and(|own| own.role == Role::Dispatched);
        let is_held_up = |copy: &CopyWait| copy.cause.0 != Cause::ControlPlane;
        wait.own.0 = match wait.own.0 {
            Cause::Checks if !wait.copies.is_empty() => Cause::Workers,
            // The manager gives the job its quota at once, and no worker does.
            Cause::ControlPlane if !wait.copies.is_empty() && wait.copies.iter().all(is_held_up) => Cause::Workers,
            Cause::Starting | Cause::Recovering if is_dispatched => Cause::StartingOnWorker,
            cause => cause,
        };
    }
    waits
}

/// The verdicts of the manager, then those of each worker.
struct FleetVerdicts<'a>(Vec<FirstVerdicts<'a>>);

impl Sink for FleetVerdicts<'_> {
    fn event(&mut self, event: &Event) {
        self.0[0].event(event);
    }

    fn note(&mut self, time: Time, note: &Note) {
        self.0[0].note(time, note);
    }

    fn worker_event(&mut self, worker: WorkerId, event: &Event) {
        let verdicts = &mut self.0[worker.index() + 1];
        if matches!(event.kind, EventKind::Created) {
            verdicts.created.insert(event.workload);
        }
        verdicts.event(event);
    }

    fn worker_note(&mut self, worker: WorkerId, time: Time, note: &Note) {
        self.0[worker.index() + 1].note(time, note);
    }

    fn wants(&self) -> SinkOptions {
        SinkOptions { decisions: Decisions::All, ..SinkOptions::default() }
    }
}

/// Records the scheduler's first verdict on each workload. Only a `Verdict::Preempting` replaces an earlier verdict.
struct FirstVerdicts<'a> {
    scenario: &'a Scenario,
    own: FxHashMap<JobId, BlamedCause>,
    failed: FxHashMap<(ClusterQueueId, ShapeId), BlamedCause>,
    /// The last head of each queue, and whether that head preempts.
    heads: FxHashMap<ClusterQueueId, (JobId, bool)>,
    /// The last head of each queue that was skipped, and the head that it lost to.
    skipped: FxHashMap<ClusterQueueId, (JobId, Option<JobId>)>,
    /// Whether some pod of the workload has no node.
    unplaced: FxHashMap<JobId, bool>,
    blocker: Option<JobId>,
    is_kueue_down: bool,
    /// On a worker, the jobs that have a Workload there, or get one at once.
    created: FxHashSet<JobId>,
}

impl<'a> FirstVerdicts<'a> {
    fn new(scenario: &'a Scenario) -> Self {
        let (own, failed, heads, skipped, unplaced, blocker, is_kueue_down, created) = Default::default();
        FirstVerdicts { scenario, own, failed, heads, skipped, unplaced, blocker, is_kueue_down, created }
    }

    fn outside_queue(&self, id: JobId, state: &WorkloadState) -> Option<Cause> {
        Some(match &state.holding {
            _ if state.inactive => Cause::Deactivated,
            Some(_) if state.evicted.is_some() => Cause::Leaving,
            Some(holding) if holding.admitted.is_none() => Cause::Checks,
            Some(_) if state.lacks_job => Cause::NotPicked,
            Some(holding) => match holding.pods {
                PodsCondition::Ready => Cause::Running,
                _ if self.unplaced.get(&id) == Some(&true) => Cause::NoNode,
                PodsCondition::WaitForStart => Cause::Starting,
                PodsCondition::WaitForRecovery { .. } => Cause::Recovering,
            },
            None if let Some(hold) = state.hold => match hold {
                Hold::AdmissionGated => Cause::Gated,
                Hold::OnHold => Cause::OnHold,
                Hold::ClaimFault => Cause::ClaimFault,
                Hold::WaitingForReplacementPods => Cause::ReplacementPods,
            },
            None if state.is_backing_off() => Cause::Backoff,
            None => return None,
        })
    }

    fn in_queue(&self, setup: &Setup, id: JobId) -> BlamedCause {
        if self.scenario.shape_of(id).claim_fault().is_some() {
            return (Cause::ClaimFault, None);
        }
        let Some(queue) = setup.cluster_queue_of(id).filter(|_| setup.is_open_to(id)) else {
            return (Cause::QueueClosed, None);
        };
        if self.is_kueue_down {
            return (Cause::KueueDown, None);
        }
        let is_strict = setup.spec(queue).is_some_and(|spec| spec.is_strict());
        let alike = self.failed.get(&(queue, self.scenario.workloads[id].shape)).filter(|_| !is_strict);
        let behind = match self.heads.get(&queue) {
            Some(&(head, _)) if is_strict => Some((Cause::BehindHead, Some(head))),
            Some(&(head, true)) => Some((Cause::BehindPreemptor, Some(head))),
            _ => None,
        };
        let blocked = self.blocker.map(|blocker| (Cause::BlockAdmission, Some(blocker)));
        let skipped = self.skipped.get(&queue).map(|&(head, rival)| match head == id {
            true => (Cause::Skipped, rival),
            false => (Cause::BehindSkipped, Some(head)),
        });
        self.own.get(&id).or(alike).copied().or(blocked).or(behind).or(skipped).unwrap_or((Cause::ControlPlane, None))
    }

    fn event(&mut self, event: &Event) {
        if let EventKind::QuotaReserved(_) = event.kind {
            self.own.entry(event.workload).or_insert((Cause::ControlPlane, None));
        }
    }

    fn note(&mut self, time: Time, note: &Note) {
        match *note {
            Note::Decided { head, cluster_queue, verdict: Verdict::Skipped(rival) } => {
                self.skipped.insert(cluster_queue, (head, rival));
            }
            Note::Decided { head, cluster_queue, ref verdict } => {
                let (charge, preempts) = (own_charge(verdict), matches!(verdict, Verdict::Preempting(_)));
                let first = self.own.entry(head).or_insert(charge);
                *first = if preempts { charge } else { *first };
                self.heads.insert(cluster_queue, (head, preempts));
                if verdict.fails() {
                    self.failed.entry((cluster_queue, self.scenario.workloads[head].shape)).or_insert(charge);
                }
            }
            Note::Acted { index } if time == Time::ZERO => {
                self.is_kueue_down |= matches!(self.scenario.events[index].action, Action::KueueDown { .. });
            }
            Note::Placed { workload, placed, pods } => _ = self.unplaced.insert(workload, placed < pods),
            Note::Blocked { waiting_for, .. } => _ = self.blocker.get_or_insert(waiting_for),
            _ => {}
        }
    }
}
