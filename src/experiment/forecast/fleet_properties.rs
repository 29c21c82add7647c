//! Tests that a fleet which is cut, written as Kueue's objects and resumed goes on as if it had not been cut.

use std::sync::Arc;

use super::fleet::{link_copies, share_jobs};
use super::replay::Replay;
use crate::model::{Dist, Duration, Event, EventKind, JobId, Scenario, Sink, Time, WorkerId};
use crate::sim;
use crate::testing::scenario;

/// Objects hold whole seconds, and no reaction that is on its way.
const SLACK: Duration = Duration::SECOND.times(4);

/// Each start, eviction and end on a worker.
#[derive(Default)]
struct OnWorkers(Vec<((JobId, WorkerId, &'static str), Time)>);

impl Sink for OnWorkers {
    fn event(&mut self, _: &Event) {}

    fn worker_event(&mut self, worker: WorkerId, event: &Event) {
        let what = match event.kind {
            EventKind::PodsReady(_) => "starts",
            EventKind::Evicted { .. } => "is evicted",
            EventKind::Finished(_) => "ends",
            _ => return,
        };
        self.0.push(((event.workload, worker, what), event.time));
    }
}

fn resumed(scenario: &Scenario, cut: Time) -> OnWorkers {
    let (replay, mut rest) = (Replay::new(scenario, cut).unwrap(), scenario.clone());
    replay.catch_up(&mut rest, 0);
    for job in Arc::make_mut(&mut rest.workloads).values_mut() {
        job.submit = if job.submit > cut { Time::ZERO + (job.submit - cut) } else { Time::NEVER };
    }
    share_jobs(&mut rest);
    let seen = replay.observed.clusters().flat_map(|cluster| &cluster.workloads);
    let seen = seen.filter(|seen| seen.copy.is_none() && seen.version.is_some());
    let mut seen: Vec<_> = seen.map(|seen| (rest.names.workloads.find(&seen.name).unwrap(), seen)).collect();
    seen.sort_by_key(|&(job, _)| job);
    let mut state = replay.observed.state(&rest, seen.iter().copied()).unwrap();
    for (job, seen) in seen {
        let checkpoint = rest.behaviour_of(job).checkpoint.map_or(Duration::NEVER, Dist::median);
        state.cluster_mut(rest.home_of(job)).of_mut(job).unwrap().work_done = seen.past.work(checkpoint).done;
    }
    assert!(link_copies(&rest, &mut state).is_none());
    // A forecast draws when starting pods will be ready. Here the run tells.
    let truth = sim::cut(scenario, scenario.seed, cut, &mut OnWorkers::default()).unwrap();
    for (worker, truth) in state.workers.iter_mut().zip(&truth.workers) {
        for (job, state) in &mut worker.workloads {
            if let (Some(holding), Some(truth)) = (&mut state.holding, &truth.of(*job).unwrap().holding) {
                holding.ready_at = truth.ready_at;
            }
        }
    }
    let mut log = OnWorkers::default();
    sim::resume(&rest, &state, scenario.seed, &mut log, || false).unwrap();
    log
}

#[test]
fn a_resumed_fleet_goes_on_as_the_uncut_one() {
    let incremental = "kueue: {multiKueue: {dispatcherName: kueue.x-k8s.io/multikueue-dispatcher-incremental, \
                       incrementalDispatcherConfig: {stepSize: 1}}}";
    for settings in ["", incremental] {
        let scenario = scenario(&format!("{}{settings}", include_str!("../../../tests/resuming/fleet.yaml")));
        let mut uncut = OnWorkers::default();
        sim::run(&scenario, scenario.seed, &mut uncut).unwrap();
        assert_eq!(uncut.0.iter().filter(|((.., what), _)| *what == "ends").count(), scenario.workloads.len());
        for cut in [5, 14, 25, 45, 66, 90, 140, 200, 350, 500].map(|seconds| Time(seconds * 1000)) {
            let after = |log: &OnWorkers, from: Time| {
                let rest = log.0.iter().filter(|&&(_, time)| time > from);
                let mut rest: Vec<_> = rest.map(|&(what, time)| (what, time - from)).collect();
                rest.sort();
                rest
            };
            let (found, expected) = (after(&resumed(&scenario, cut), Time::ZERO), after(&uncut, cut));
            let is_near = |(a, b): (&(_, Duration), &(_, Duration))| a.0 == b.0 && (a.1 - b.1).0.abs() <= SLACK.0;
            assert!(
                !expected.is_empty() && found.len() == expected.len() && found.iter().zip(&expected).all(is_near),
                "{settings} cut at {cut}:\n{found:?}\n{expected:?}"
            );
        }
    }
}
