//! Runs a MultiKueue fleet: the manager's site, a site for each worker, and the controller between them, on one clock.

mod controller;
mod dispatch;
mod dispatchers;
mod left_behind;
mod links;
mod reconcile;
mod remote_job;
mod sites;
mod work_queue;

use std::cell::RefCell;

use self::controller::Controller;
use self::sites::{SiteSink, Sites};
use super::site::{STALL, Site};
use crate::kueue::Shortcuts;
use crate::model::{Action, ClusterState, Duration, Ended, Ending, Halt, Scenario, Sink, Time, WorkerId};

/// Runs the fleet to its end, from `state` if there is one, or until `is_enough` returns true.
pub fn run(
    scenario: &Scenario,
    state: Option<&ClusterState>,
    seed: u64,
    sink: &mut dyn Sink,
    shortcuts: Shortcuts,
    is_enough: &dyn Fn() -> bool,
) -> Result<Ending, Halt> {
    let sink = RefCell::new(sink);
    let mut sinks: Vec<_> = scenario.cluster_ids().map(|worker| SiteSink { worker, sink: &sink }).collect();
    let mut sites = Sites::new(scenario, seed, &mut sinks, shortcuts);
    let mut controller = Controller::new(scenario, seed);
    if let Some(state) = state {
        sites.resume(state);
        controller.resume(&mut sites, state);
    }
    let mut fleet = Fleet { scenario, sites, controller, earliest_stall: Time::ZERO };
    loop {
        fleet.run_instant()?;
        let next = fleet.sites.next_instant().min(fleet.controller.next_instant());
        if let Some(ending) = fleet.ending_before(if is_enough() { Time::NEVER } else { next }) {
            return Ok(ending);
        }
        fleet.sites.now = next;
    }
}

/// Runs the fleet up to and including `at`, and returns the state of every cluster.
pub fn cut(scenario: &Scenario, seed: u64, at: Time, sink: &mut dyn Sink) -> Result<ClusterState, Halt> {
    let sink = RefCell::new(sink);
    let mut sinks: Vec<_> = scenario.cluster_ids().map(|worker| SiteSink { worker, sink: &sink }).collect();
    let sites = Sites::new(scenario, seed, &mut sinks, Shortcuts::All);
    let mut fleet = Fleet { scenario, sites, controller: Controller::new(scenario, seed), earliest_stall: Time::ZERO };
    fleet.run_instant()?;
    while fleet.sites.now < at {
        fleet.sites.now = fleet.sites.next_instant().min(fleet.controller.next_instant()).min(at);
        fleet.run_instant()?;
    }
    let mut state = fleet.sites.change(None, |site| site.state());
    state.workers = scenario.workers.ids().map(|id| fleet.sites.change(Some(id), |site| site.state())).collect();
    for (job, workload) in &mut state.workloads {
        workload.worker = fleet.controller.cluster_of(*job);
    }
    Ok(state)
}

/// How often the sites and the controller may hand an instant back and forth before the run counts as stuck.
const MOST_TURNS: usize = 10_000;

struct Fleet<'a> {
    scenario: &'a Scenario,
    sites: Sites<'a>,
    controller: Controller<'a>,
    /// The run cannot stall before this time.
    earliest_stall: Time,
}

impl Fleet<'_> {
    /// The sites go first, so that the controller sees all that they have done in this instant.
    fn run_instant(&mut self) -> Result<(), Halt> {
        let mut workloads = Vec::new();
        for turn in 0..MOST_TURNS + self.scenario.workloads.len() * 10 {
            self.sites.run_instant(self.controller.next_instant())?;
            while let Some(index) = self.sites.next_action() {
                self.act(&self.scenario.events[index as usize].action);
            }
            if turn > MOST_TURNS && workloads.len() < MOST_TURNS {
                workloads.extend(self.sites.changes.iter().map(|&(_, job, _)| job));
            }
            self.controller.run_instant(&mut self.sites);
            if !self.sites.have_tasks_now() {
                return Ok(());
            }
        }
        workloads.sort_unstable();
        workloads.dedup();
        Err(Halt::StuckClock { time: self.sites.now, workloads })
    }

    /// Takes a scripted action of the manager's scenario to the cluster that it bears on.
    fn act(&mut self, action: &Action) {
        if let Action::Disconnect { worker, lasts } = *action {
            return self.controller.disconnect(&mut self.sites, worker, lasts);
        }
        let Some(job) = action.workload() else { return };
        let cluster = match action {
            Action::Resize(..) if self.controller.has(job) => return,
            Action::Finish(_) | Action::Disrupt { .. } => self.controller.cluster_of(job),
            _ => None,
        };
        self.sites.change(cluster.or(self.scenario.home_of(job)), |site| site.take_action(action));
    }

    fn is_idle(&self) -> bool {
        let is_idle = |worker: WorkerId| {
            let site = self.sites.get(Some(worker));
            site.may_be_idle() && site.is_idle() || self.controller.has_only_left_copies(&self.sites, worker)
        };
        let manager = self.sites.get(None);
        self.sites.all().all(|site| site.arrivals.is_empty())
            && manager.may_be_idle()
            && self.scenario.workers.ids().all(is_idle)
            && manager.is_idle()
            && self.controller.is_idle()
    }

    /// The run's ending, if the run ends before `next`, the next instant with a task. That task may be stale.
    fn ending_before(&mut self, next: Time) -> Option<Ending> {
        let may_go_on_idly = self.sites.rent_nodes || self.controller.may_leave_copies;
        let cut = match self.scenario.until {
            _ if next == Time::NEVER || may_go_on_idly && self.is_idle() => None,
            Some(until) => Some((next > until).then_some((Ended::Until, until))?),
            None => Some((Ended::Stalled, self.stall_before(next)?)),
        };
        let last_event = || self.sites.latest(|site| site.rt.shared.last_event);
        let (ended, time) = cut.filter(|_| !self.is_idle()).unwrap_or_else(|| (Ended::Done, last_event()));
        Some(Ending { ended, time, last_progress: self.sites.latest(|site| site.rt.shared.last_progress).min(time) })
    }

    fn stall_before(&mut self, next: Time) -> Option<Time> {
        if next <= self.earliest_stall {
            return None;
        }
        self.earliest_stall = self.sites.latest(|site| site.rt.shared.last_progress) + STALL;
        if next <= self.earliest_stall || self.sites.all().any(Site::has_input_ahead) {
            return None;
        }
        let longest = self.sites.all().map(Site::longest_runtime).max().unwrap_or(Duration::ZERO);
        self.earliest_stall = self.earliest_stall + longest.times(2);
        (next > self.earliest_stall).then_some(self.earliest_stall)
    }
}
