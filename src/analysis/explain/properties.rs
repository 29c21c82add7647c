//! Tests properties that every workload's explanation must have, on random scenarios.

use super::{Cause, Explainers, Explanation, StoryStep};
use crate::analysis::metrics::{Measured, Outcome};
use crate::analysis::stage::Stage;
use crate::experiment::Simulation;
use crate::model::{Duration, Scenario};
use crate::testing::{Mix, for_each_of, random_scenario, random_scenario_of, seeds};

const SEEDS: u64 = 200;

fn explain_all(scenario: &Scenario) -> (Vec<Explanation>, Measured<'_>) {
    let everyone = Explainers::new(scenario, &Vec::from_iter(scenario.workloads.ids()));
    let (mut everyone, simulation) = (everyone, Simulation::new(scenario, scenario.seed));
    let run = simulation.observer(Some(&mut everyone)).measure().unwrap();
    (everyone.finish(&run.tracker, &run.measured.ending), run.measured)
}

fn spent(life: &Explanation, counts: impl Fn(Cause) -> bool) -> Duration {
    life.parts.iter().filter(|part| counts(part.cause)).fold(Duration::ZERO, |sum, part| sum + part.span)
}

/// The time spent waiting for the rate limit in stage `wanted`. The metrics count that time under the stage, while an
/// explanation charges it to `Cause::RateLimit`.
fn throttled_in(life: &Explanation, wanted: Stage) -> Duration {
    let (mut stage, mut throttled) = (Stage::Absent, Duration::ZERO);
    for (_, step) in &life.story {
        match step {
            StoryStep::Event(kind) => stage = stage.after(kind),
            StoryStep::Stretch(part) if stage == wanted && part.cause == Cause::RateLimit => throttled += part.span,
            _ => {}
        }
    }
    throttled
}

/// The expected total, running time and backoff time come from the metrics, which keep their own clock.
#[test]
fn the_parts_add_up_to_the_whole_for_every_workload() {
    // With seed 15361 work is lost after the last event. With 24827 the ends of a run and of a backoff wait for the
    // rate limiter.
    for_each_of(seeds(SEEDS).chain([15361, 24827]), |seed| {
        let scenario = random_scenario(seed);
        let (lives, measured) = explain_all(&scenario);
        for life in lives {
            let row = &measured.lives[life.workload];
            let end = match row.outcome() {
                Outcome::Finished => row.finished().unwrap(),
                Outcome::Pending | Outcome::Running => measured.ending.time.max(life.submit),
                Outcome::Deactivated | Outcome::Deleted | Outcome::Failed => {
                    life.story.iter().rfind(|(_, step)| matches!(step, StoryStep::Event(_))).unwrap().0
                }
            };
            assert_eq!(spent(&life, |_| true), end - scenario.workloads[life.workload].submit, "seed {seed}: {life:?}");
            assert_eq!(
                spent(&life, |cause| matches!(cause, Cause::Running | Cause::WorkLost))
                    + throttled_in(&life, Stage::Running),
                row.time_running(),
                "seed {seed}: {life:?}"
            );
            assert_eq!(
                spent(&life, |cause| cause == Cause::Backoff) + throttled_in(&life, Stage::Backoff),
                row.time_in_backoff(),
                "seed {seed}: {life:?}"
            );
        }
    });
}

/// Guards against `Cause::ControlPlane` absorbing waits that have another cause, which would still add up.
#[test]
fn no_long_wait_in_the_queue_goes_without_a_verdict() {
    let (mut waits_for_quota, mut unexplained) = (0, Vec::new());
    // With the three extra seeds, a changed priority gives a workload the shape of other workloads.
    for seed in seeds(SEEDS).chain([376, 906, 2866]) {
        let scenario = random_scenario_of(if seed % 4 == 0 { Mix::LoneQueues } else { Mix::Orderly }, seed);
        for life in explain_all(&scenario).0 {
            for (time, step) in &life.story {
                let StoryStep::Stretch(part) = step else { continue };
                if part.cause == Cause::ControlPlane && part.span > Duration::SECOND.times(2) {
                    unexplained.push(format!("seed {seed}: {:?} for {} from {time}", life.workload, part.span));
                }
                waits_for_quota += usize::from(matches!(part.cause, Cause::Quota(_)));
            }
        }
    }
    assert!(unexplained.is_empty(), "{unexplained:#?}");
    assert!(waits_for_quota > 1000, "{waits_for_quota}");
}

#[test]
fn the_cycles_that_are_skipped_for_one_workload_s_sake_change_nothing_in_its_explanation() {
    for_each_of(seeds(60), |seed| {
        let scenario = random_scenario_of(if seed % 2 == 0 { Mix::Contended } else { Mix::LoneQueues }, seed);
        let parts = |life: &Explanation| life.parts.iter().map(|part| (part.cause, part.span)).collect::<Vec<_>>();
        for (id, beside_others) in scenario.workloads.ids().zip(explain_all(&scenario).0).step_by(7) {
            let (alone, _) = Simulation::new(&scenario, scenario.seed).explain(id).unwrap();
            assert_eq!(parts(&alone), parts(&beside_others), "seed {seed}, {id:?}");
        }
    });
}
