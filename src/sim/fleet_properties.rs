//! What must hold of every fleet, checked on random ones.

use std::collections::{BTreeMap, BTreeSet};

use crate::kueue::Shortcuts;
use crate::model::{
    Action, Amount, Duration, Event, EventKind, JobId, Note, Object, Quota, Scenario, Sink, Time, When, WorkerId,
};
use crate::testing::{alone_and_in_a_fleet, for_each_of, for_each_seed, random_fleet, seeds};

/// Longer than it takes the controller to get to a Workload, with its rate limit and a Kueue that is down.
const LAG: Duration = Duration::SECOND.times(45);

#[derive(Default, PartialEq)]
struct FleetLog {
    events: Vec<(Option<WorkerId>, Event)>,
    /// When the manager last got each worker back.
    reconnected: BTreeMap<WorkerId, Time>,
}

impl Sink for FleetLog {
    fn event(&mut self, event: &Event) {
        self.events.push((None, event.clone()));
    }

    fn worker_event(&mut self, worker: WorkerId, event: &Event) {
        self.events.push((Some(worker), event.clone()));
    }

    fn note(&mut self, time: Time, note: &Note) {
        if let Note::Connection { worker, is_up: true } = *note {
            self.reconnected.insert(worker, time);
        }
    }
}

fn played(scenario: &Scenario, shortcuts: Shortcuts) -> FleetLog {
    let mut log = FleetLog::default();
    super::run_with(scenario, scenario.seed, &mut log, shortcuts).unwrap();
    assert!(log.events.is_sorted_by_key(|(_, event)| event.time));
    log
}

/// The most quota that the cluster's one cohort has at any time from `LAG` before `time` on, up to `time`.
fn quota_at(scenario: &Scenario, time: Time) -> Amount {
    let sum = |objects: &[Object]| {
        let specs =
            objects.iter().filter_map(|each| if let Object::ClusterQueue(_, spec) = each { Some(spec) } else { None });
        specs.flat_map(|spec| spec.quota.quotas()).map(|(_, Quota { nominal, .. })| nominal).sum::<Amount>()
    };
    let mut versions = vec![(Time::ZERO, sum(&scenario.objects))];
    versions.extend(scenario.events.iter().filter_map(|event| match (event.when, &event.action) {
        (When::At(at), Action::Apply(objects)) if at <= time => Some((at, sum(objects))),
        _ => None,
    }));
    let first = versions.iter().rposition(|&(at, _)| at + LAG <= time).unwrap_or(0);
    versions[first..].iter().map(|&(_, quota)| quota).max().unwrap()
}

#[test]
fn no_cluster_is_over_its_quota_a_job_runs_in_one_place_and_no_copy_outlives_it() {
    let (mut reasons, mut ran_twice) = (BTreeSet::new(), 0);
    for_each_seed(|seed| {
        let scenario = random_fleet(seed);
        let log = played(&scenario, Shortcuts::All);
        let has_cuts = scenario.events.iter().any(|event| matches!(event.action, Action::Disconnect { .. }));
        let mut held = BTreeMap::<_, Amount>::new();
        let (mut running, mut copies, mut ended) = (BTreeSet::new(), BTreeSet::new(), BTreeMap::<JobId, Time>::new());
        let is_overdue = |ended: &BTreeMap<JobId, Time>, (job, worker): (JobId, WorkerId), time: Time| {
            let back = log.reconnected.get(&worker).copied().unwrap_or_default();
            ended.get(&job).is_some_and(|&end| time > end.max(back) + scenario.settings.multikueue.gc_interval + LAG)
        };
        for &(cluster, Event { time, workload: job, ref kind, .. }) in &log.events {
            reasons.insert((cluster.is_some(), kind.reason()));
            let usage = |admission: &crate::model::Admission| admission.usage.iter().map(|&(_, amount)| amount).sum();
            match kind {
                EventKind::QuotaReserved(admission) => {
                    assert!(held.insert((cluster, job), usage(admission)).is_none());
                    let used: Amount =
                        held.iter().filter(|((each, _), _)| *each == cluster).map(|(_, &each)| each).sum();
                    assert!(used <= quota_at(scenario.cluster(cluster), time), "seed {seed}, {cluster:?} at {time}");
                }
                EventKind::QuotaReleased
                | EventKind::Finished(_)
                | EventKind::Deleted
                | EventKind::Deactivated { .. } => {
                    held.remove(&(cluster, job));
                }
                _ => _ = kind.admission_change().map(|change| held.insert((cluster, job), usage(&change.to))),
            }
            let Some(worker) = cluster.filter(|_| scenario.home_of(job).is_none()) else {
                if matches!(kind, EventKind::Finished(_) | EventKind::Deleted) {
                    ended.insert(job, time);
                }
                continue;
            };
            match kind {
                EventKind::Created => assert!(copies.insert((job, worker)) && !ended.contains_key(&job), "seed {seed}"),
                EventKind::PodsReady(_) => {
                    let is_elsewhere = running.iter().any(|&(each, other)| each == job && other != worker);
                    assert!(!is_elsewhere || has_cuts, "seed {seed} at {time}");
                    ran_twice += u32::from(is_elsewhere);
                    running.insert((job, worker));
                }
                EventKind::QuotaReleased | EventKind::Finished(_) => _ = running.remove(&(job, worker)),
                EventKind::Deleted => {
                    running.remove(&(job, worker));
                    assert!(
                        copies.remove(&(job, worker)) && !is_overdue(&ended, (job, worker), time),
                        "seed {seed} at {time}"
                    );
                }
                _ => {}
            }
        }
        assert!(
            !copies.iter().any(|&copy| is_overdue(&ended, copy, scenario.until.unwrap())),
            "seed {seed}: {copies:?}"
        );
    });
    // The fleets must reach what they are meant to test.
    let wanted =
        [(false, "AdmissionCheck"), (true, "EvictedOnManagerCluster"), (true, "PodsReadyTimeout"), (true, "Preempted")];
    assert!(wanted.iter().all(|each| reasons.contains(each)) && ran_twice > 0, "{reasons:?}, {ran_twice}");
}

#[test]
fn a_fleet_has_the_same_timeline_with_the_plain_scheduler() {
    for_each_of(seeds(100), |seed| {
        let scenario = random_fleet(seed);
        let [tuned, plain] = [Shortcuts::All, Shortcuts::None].map(|shortcuts| played(&scenario, shortcuts).events);
        let first = tuned.iter().zip(&plain).find(|(a, b)| a != b);
        assert!(first.is_none() && tuned.len() == plain.len(), "seed {seed}: {first:?}");
    });
}

#[test]
fn one_worker_under_ample_quota_starts_jobs_as_it_would_alone() {
    // The manager's requests, and the second in which it notices an admission.
    const DISPATCH: Duration = Duration(1500);
    for_each_of(seeds(100), |seed| {
        for has_latency in [false, true] {
            let [alone, fleet] = alone_and_in_a_fleet(seed, has_latency).map(|scenario| {
                let place = scenario.workers.ids().next();
                let events = played(&scenario, Shortcuts::All).events.into_iter();
                let starts = events
                    .filter(|(cluster, event)| *cluster == place && matches!(event.kind, EventKind::PodsReady(_)));
                BTreeMap::from_iter(starts.map(|(_, event)| (event.workload, event.time)))
            });
            assert_eq!((alone.len(), fleet.len()), (20, 20));
            // A job that waits for others is also late by their dispatch delays.
            for (earlier, ((job, time), (same, later))) in (0..).zip(alone.into_iter().zip(fleet)) {
                let most = if has_latency { DISPATCH.times(earlier + 1) } else { Duration::ZERO };
                // The retry of a queue comes in batches, so a start can also fall up to one batch earlier.
                let least = if has_latency { Duration(-1000) } else { Duration::ZERO };
                assert!(
                    job == same && (least..=most).contains(&(later - time)),
                    "seed {seed}: {job:?} at {time} and {later}"
                );
            }
        }
    });
}
