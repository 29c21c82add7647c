//! Detects what goes wrong in a run. docs/reference/findings.md has the thresholds.

mod blocking;
mod cloud;
mod deadlock;
mod fleet;
mod fragmentation;
mod log;
mod loops;
mod rate_limit;
mod starvation;
mod stocked_out;
mod waiting_slices;

pub use log::{Finding, FindingCase, FindingKind, Remedy};

use self::log::Log;
use super::stage::Stage;
use super::tracker::{Observer, StageChange, Tracker};
use crate::model::{Ending, Event, EventKind, JobId, Note, RequestState, Scenario, Table, Time, WorkerId};
use crate::text::prose;

/// Runs all the detectors. They observe whole runs, so an event that shows nothing wrong must stay cheap.
pub struct Findings<'s> {
    log: Log<'s>,
    loops: loops::RepeatedPreemptions,
    /// `None` on a worker, where a copy that waits may be one that runs elsewhere.
    starvation: Option<starvation::Starvation>,
    returns: stocked_out::StockedOutRetries,
    gangs: deadlock::Gangs,
    blocking: blocking::Blocking,
    rate_limit: rate_limit::RateLimit,
    fragmentation: fragmentation::Fragmentation<'s>,
    rented: cloud::CloudFindings<'s>,
    slices: waiting_slices::WaitingSlices,
    fleet: Option<Box<fleet::FleetFindings<'s>>>,
    workers: Table<WorkerId, Findings<'s>>,
}

impl<'s> Findings<'s> {
    pub fn new(scenario: &'s Scenario) -> Self {
        Findings {
            starvation: Some(starvation::Starvation::new(scenario)),
            fleet: (!scenario.workers.is_empty()).then(|| fleet::FleetFindings::new(scenario).into()),
            workers: scenario.workers.values().map(|worker| Findings::of_worker(&worker.scenario)).collect(),
            ..Findings::of_worker(scenario)
        }
    }

    fn of_worker(scenario: &'s Scenario) -> Self {
        Findings {
            fleet: None,
            workers: Table::default(),
            log: Log::new(&scenario.names),
            loops: loops::RepeatedPreemptions::default(),
            starvation: None,
            returns: stocked_out::StockedOutRetries::new(scenario),
            gangs: deadlock::Gangs::default(),
            blocking: blocking::Blocking::default(),
            rate_limit: rate_limit::RateLimit::default(),
            fragmentation: fragmentation::Fragmentation::new(scenario),
            rented: cloud::CloudFindings::new(scenario),
            slices: waiting_slices::WaitingSlices::default(),
        }
    }

    /// At most one finding of each kind.
    pub fn finish(self, tracker: &Tracker, ending: &Ending) -> Vec<Finding> {
        self.into_log(tracker, ending).finish()
    }

    fn into_log(mut self, tracker: &Tracker, ending: &Ending) -> Log<'s> {
        self.starvation.into_iter().for_each(|starvation| starvation.finish(tracker, ending, &mut self.log));
        self.gangs.finish(&tracker.setup, ending, &mut self.log);
        self.blocking.finish(ending, &mut self.log);
        self.fragmentation.finish(ending.time, &mut self.log);
        self.rate_limit.finish(tracker, ending.time, &mut self.log);
        self.rented.finish(ending.time, &mut self.log);
        self.slices.finish(ending.time, &mut self.log);
        self.fleet.into_iter().for_each(|fleet| fleet.finish(ending.time, &mut self.log));
        for ((id, worker), findings) in tracker.setup.scenario.workers.iter().zip(self.workers) {
            self.log.add_worker(&worker.name, findings.into_log(&tracker.workers[id], ending));
        }
        self.log
    }

    #[inline(never)]
    fn timed_out(&mut self, tracker: &Tracker, time: Time, StageChange { workload, from, .. }: StageChange) {
        self.blocking.timed_out(workload);
        self.rented.timed_out(time, workload, &mut self.log);
        self.gangs.timed_out(&tracker.setup, time, workload, &mut self.log);
        if let (Stage::NoNode, Some(admission)) = (from, tracker.admission(workload)) {
            self.returns.found_no_node(workload, admission);
        }
    }

    #[inline(always)]
    fn moved(&mut self, tracker: &Tracker, event: &Event, StageChange { workload, from, to }: StageChange) {
        let (time, setup) = (event.time, &tracker.setup);
        if from == Stage::Queued || from.is_admitted() && !to.is_admitted() {
            let timed_out = event.kind.is_timeout() && matches!(from, Stage::NoNode | Stage::Recovering);
            self.fragmentation.wait_ended(time, workload, timed_out, &mut self.log);
        }
        if to == Stage::Absent {
            self.rate_limit.life_ended(tracker, time, workload, &mut self.log);
        }
        if from.is_admitted() && !to.is_admitted() {
            self.gangs.forget(workload);
        }
        if from.holds_quota()
            && !to.holds_quota()
            && let Some(admission) = tracker.admission(workload)
        {
            if let Some(starvation) = &mut self.starvation {
                starvation.released(setup, time, workload, admission.cluster_queue);
            }
            self.returns.released(admission);
            self.rented.forget(workload);
        }
        if let EventKind::QuotaReserved(admission) = &event.kind {
            self.returns.reserved(setup, time, workload, admission, &mut self.log);
        }
        let Some(starvation) = &mut self.starvation else { return };
        if let EventKind::QuotaReserved(admission) = &event.kind {
            starvation.reserved(setup, event, from, admission.cluster_queue, &mut self.log);
        } else if from == Stage::Queued {
            starvation.gave_up(setup, time, workload);
        } else if to == Stage::Queued {
            starvation.joined(setup, time, workload);
        }
    }

    fn placed(&mut self, tracker: &Tracker, time: Time, workload: JobId, placed: u32, pods: u32) {
        match tracker.admission(workload) {
            Some(admission) if tracker.stage(workload).is_admitted() && (1..pods).contains(&placed) => {
                self.gangs.half_placed(time, workload, placed, admission);
            }
            _ => self.gangs.forget(workload),
        }
        if placed == pods {
            self.returns.found_nodes(workload);
            self.rented.forget(workload);
        }
    }
}

impl Observer for Findings<'_> {
    #[inline(always)]
    fn event(&mut self, tracker: &Tracker, event: &Event, moved: StageChange) {
        if event.kind.is_timeout() {
            self.timed_out(tracker, event.time, moved);
        } else if let EventKind::Evicted { by: Some(preemptor), .. } = event.kind {
            self.loops.preempted(event.time, event.workload, preemptor, &mut self.log);
        } else if let Some(shrunk) = event.kind.admission_change() {
            self.returns.shrunk(shrunk);
        }
        if moved.is_change() {
            self.moved(tracker, event, moved);
        }
        if let Some(fleet) = &mut self.fleet {
            fleet.on_manager(event, &mut self.log);
        }
    }

    fn worker_event(&mut self, tracker: &Tracker, worker: WorkerId, event: &Event, moved: StageChange) {
        self.fleet.iter_mut().for_each(|fleet| fleet.on_worker(worker, event, moved, &mut self.log));
        self.workers[worker].event(&tracker.workers[worker], event, moved);
    }

    fn worker_note(
        &mut self,
        tracker: &Tracker,
        worker: WorkerId,
        time: Time,
        note: &Note,
        moved: Option<StageChange>,
    ) {
        if let (&Note::WorkLost { workload, lost }, Some(fleet)) = (note, &mut self.fleet) {
            fleet.work_lost(worker, workload, lost);
        }
        self.workers[worker].note(&tracker.workers[worker], time, note, moved);
    }

    fn slice_event(&mut self, tracker: &Tracker, event: &Event) {
        self.slices.on_event(tracker, event, &mut self.log);
    }

    #[inline]
    fn note(&mut self, tracker: &Tracker, time: Time, note: &Note, _: Option<StageChange>) {
        match *note {
            Note::Placed { workload, placed, pods } => self.placed(tracker, time, workload, placed, pods),
            Note::Blocked { head, waiting_for } => self.blocking.blocked(time, head, waiting_for, &mut self.log),
            Note::NoPlacement { head, flavor, shortfall } => {
                self.fragmentation.found_no_place(time, head, flavor, shortfall)
            }
            Note::Scattered { workload, is_scattered } => {
                self.fragmentation.scattered(time, workload, is_scattered, tracker.stage(workload).is_admitted());
            }
            Note::StrandedForPods(ref free) => self.fragmentation.stranded_for_pods(time, free),
            Note::AwaitsToken(workload) => self.rate_limit.awaits_token(time, workload),
            Note::GotToken(workload) => self.rate_limit.got_token(time, workload),
            Note::Pod { workload, set, node, is_bound: true } => self.rented.pod_bound(time, workload, set, node),
            Note::Booting { workload, until } => self.rented.booting(time, workload, until),
            Note::Request { workload, state: RequestState::Provisioned, .. } => self.returns.found_nodes(workload),
            Note::Request { workload, state: RequestState::Failed | RequestState::BookingExpired, .. } => {
                if let Some(admission) = tracker.admission(workload) {
                    self.returns.request_failed(&tracker.setup, time, workload, admission, &mut self.log);
                }
            }
            Note::Unblocked => self.blocking.unblocked(time),
            Note::PreemptionLoop { preemptor, ref victims, since } => {
                loops::paused(since, preemptor, victims, &mut self.log);
            }
            Note::RetryLoop { workload, since } => {
                self.log.flag(FindingKind::RetryLoop, 0, since, &[workload], |names| {
                    prose![&names[0], " can never start, and gets its quota and loses it again without end"]
                });
            }
            Note::PassedOver { workload, shapes } => {
                self.log.flag(FindingKind::ManyShapes, shapes.into(), time, &[workload], |names| {
                    let shapes = shapes.to_string();
                    prose![
                        &names[0],
                        " was admitted only after ",
                        shapes,
                        " other shapes had been tried and had failed"
                    ]
                });
            }
            Note::Won { .. } | Note::Connection { .. } | Note::StatusRefused { .. } => {
                self.fleet.iter_mut().for_each(|fleet| fleet.note(time, note, &mut self.log));
            }
            Note::Request { .. }
            | Note::Stranded(_)
            | Note::NodeHeld { .. }
            | Note::Overtaken { .. }
            | Note::Node { .. }
            | Note::Pod { .. }
            | Note::PodsFailed { .. }
            | Note::PodPreempted { .. }
            | Note::Acted { .. }
            | Note::WorkLost { .. }
            | Note::Decided { .. }
            | Note::SetAside { .. }
            | Note::Reshaped { .. }
            | Note::SchedulerWaits(_)
            | Note::Cycle { .. }
            | Note::PodRepelled { .. }
            | Note::GateOpened { .. }
            | Note::LeftBehind { .. }
            | Note::Reacting(_) => {}
        }
    }
}
