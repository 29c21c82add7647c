//! Detects a workload that keeps waiting while others in its queue or cohort are admitted again and again.

use std::cell::LazyCell;

use rustc_hash::FxHashSet;

use super::log::{FindingKind, Log};
use crate::analysis::preflight::problems;
use crate::analysis::setup::Setup;
use crate::analysis::stage::Stage;
use crate::analysis::tracker::Tracker;
use crate::model::{ClusterQueueId, CohortId, Duration, Ending, Event, JobId, Scenario, Table, Time};
use crate::text::prose;
use crate::text::words::duration;

/// How often a starved workload must have been overtaken. A long wait alone is a backlog, and being overtaken alone is
/// backfill. Starvation is both.
const OVERTAKEN: u32 = 10;
/// A starved workload must have waited longer than this many times `QueueProgress::turn`.
const TURNS: i64 = 10;

pub struct Starvation {
    places: Table<JobId, WaitingWorkload>,
    queues: Table<ClusterQueueId, WaitingLine>,
    /// The progress of each cohort tree, under its root cohort.
    cohorts: Table<CohortId, QueueProgress>,
}

#[derive(Clone, Copy, Default)]
struct WaitingWorkload {
    /// When the workload last joined its queue or reserved quota.
    since: Time,
    /// How many workloads had joined the queue before this workload.
    ticket: u32,
}

#[derive(Clone, Copy, Default)]
struct QueueProgress {
    reservations: u32,
    releases: u32,
    waited: Duration,
    held: Duration,
}

impl QueueProgress {
    fn reserve(&mut self, waited: Duration) {
        self.reservations += 1;
        self.waited += waited;
    }

    fn release(&mut self, held: Duration) {
        self.releases += 1;
        self.held += held;
    }

    /// The mean wait plus the mean hold of quota, so far.
    fn turn(&self) -> Duration {
        let mean = |sum: Duration, count: u32| Duration(sum.0 / i64::from(count.max(1)));
        mean(self.waited, self.reservations) + mean(self.held, self.releases)
    }
}

#[derive(Default)]
struct WaitingLine {
    service: QueueProgress,
    joined: u32,
    left: u32,
    /// Since when the queue has had workloads waiting while holding no quota, and its cohort's reservation count then.
    shut_out: Option<(Time, u32)>,
}

impl Starvation {
    pub fn new(scenario: &Scenario) -> Self {
        Starvation {
            places: Table::filled(scenario.workloads.len(), WaitingWorkload::default),
            queues: Table::filled(scenario.names.cluster_queues.len(), WaitingLine::default),
            cohorts: Table::filled(scenario.names.cohorts.len(), QueueProgress::default),
        }
    }

    #[inline]
    pub fn joined(&mut self, setup: &Setup, time: Time, workload: JobId) {
        let queue = setup.cluster_queue_of(workload);
        let ticket = queue.map_or(u32::MAX, |queue| self.queues[queue].joined);
        self.places[workload] = WaitingWorkload { since: time, ticket };
        if let Some(queue) = queue {
            self.queues[queue].joined += 1;
            self.watch_shut_out(setup, time, queue);
        }
    }

    pub fn gave_up(&mut self, setup: &Setup, time: Time, workload: JobId) {
        if let Some(queue) = setup.cluster_queue_of(workload) {
            self.queues[queue].left += 1;
            self.watch_shut_out(setup, time, queue);
        }
    }

    #[inline]
    pub fn reserved(&mut self, setup: &Setup, event: &Event, from: Stage, queue: ClusterQueueId, log: &mut Log) {
        let (mut waited, place) = (Duration::ZERO, self.places[event.workload]);
        self.places[event.workload].since = event.time;
        if from == Stage::Queued {
            waited = event.time - place.since;
            if let Some(overtaken) = self.starved(setup, event.time, place, queue) {
                flag(event.workload, place, waited, overtaken, "waited", log);
                // Keep a starved workload's wait out of the mean, where it would hide the next case.
                waited = Duration::ZERO;
            }
            self.queues[queue].left += 1;
        }
        self.queues[queue].service.reserve(waited);
        self.queues[queue].shut_out = None;
        if let Some(root) = setup.root(queue) {
            self.cohorts[root].reserve(waited);
        }
    }

    #[inline]
    pub fn released(&mut self, setup: &Setup, time: Time, workload: JobId, queue: ClusterQueueId) {
        let held = time - self.places[workload].since;
        self.queues[queue].service.release(held);
        if let Some(root) = setup.root(queue) {
            self.cohorts[root].release(held);
        }
        self.watch_shut_out(setup, time, queue);
    }

    pub fn finish(&self, tracker: &Tracker, ending: &Ending, log: &mut Log) {
        let setup = &tracker.setup;
        // A workload that could never be admitted already has a preflight warning.
        let never_admitted: LazyCell<FxHashSet<_>, _> =
            LazyCell::new(|| problems(setup.scenario).into_iter().flat_map(|problem| problem.workloads).collect());
        for (workload, &place) in self.places.iter().filter(|&(id, _)| tracker.stage(id) == Stage::Queued) {
            if let Some(queue) = setup.cluster_queue_of(workload)
                && let Some(overtaken) = self.starved(setup, ending.time, place, queue)
                && setup.is_open_to(workload)
                && !never_admitted.contains(&workload)
            {
                flag(workload, place, ending.time - place.since, overtaken, "still waited at the end, after", log);
            }
        }
    }

    fn watch_shut_out(&mut self, setup: &Setup, time: Time, queue: ClusterQueueId) {
        let line = &mut self.queues[queue];
        if line.joined <= line.left || line.service.reservations > line.service.releases {
            line.shut_out = None;
        } else if line.shut_out.is_none() {
            line.shut_out = setup.root(queue).map(|root| (time, self.cohorts[root].reservations));
        }
    }

    #[inline]
    fn starved(&self, setup: &Setup, time: Time, place: WaitingWorkload, queue: ClusterQueueId) -> Option<Overtaken> {
        let line = &self.queues[queue];
        // At most `ticket` of the workloads that have left the queue joined it before this workload.
        let later = line.left.saturating_sub(place.ticket);
        if later >= OVERTAKEN && time - place.since > line.service.turn().times(TURNS) {
            return Some(Overtaken::InQueue(later));
        }
        let (since, reservations) = line.shut_out?;
        let cohort = self.cohorts[setup.root(queue)?];
        let others = cohort.reservations.saturating_sub(reservations);
        (others >= OVERTAKEN && time - since.max(place.since) > cohort.turn().times(TURNS))
            .then_some(Overtaken::InCohort(others))
    }
}

enum Overtaken {
    InQueue(u32),
    InCohort(u32),
}

fn flag(workload: JobId, place: WaitingWorkload, waited: Duration, overtaken: Overtaken, verb: &str, log: &mut Log) {
    log.flag(FindingKind::Starvation, waited.0, place.since, &[workload], |names| {
        let others = match overtaken {
            Overtaken::InQueue(count) => format!("workloads that queued after it went first at least {count} times"),
            Overtaken::InCohort(count) => format!("its queue got no quota while its cohort admitted {count} others"),
        };
        prose![&names[0], format!(" {verb} {}: {others}", duration(waited.seconds()))]
    });
}
