//! Tests that a run which is cut, written as Kueue's objects and resumed goes on as if it had not been cut.

use std::sync::Arc;

use super::replay::Replay;
use crate::model::{
    Action, CheckRetries, Dist, Duration, Event, EventKind, JobId, Latency, Object, Scenario, ScriptedEvent, Table,
    Time, When,
};
use crate::sim;
use crate::testing::{Log, Mix, cloud_seed, random_scenario_of, scenario, seeds};
use crate::text::rows::TimelineCells;

/// Takes out what no object holds: parts of a second, reactions on their way, tasks, failed pods,
/// and what owners and old pods will do.
fn as_objects_hold_it(mut scenario: Scenario, cut: Time) -> Scenario {
    let whole = |span: Duration| if span == Duration::NEVER { span } else { Duration((span.0 + 999) / 1000 * 1000) };
    let fix = |dist: &mut Dist| *dist = Dist::Fixed(whole(dist.median()));
    (scenario.latency, scenario.settings.client) = (Latency::NONE, None);
    scenario.until = Some(cut + Duration::MINUTE);
    // A random draw orders heads that were created in the same second.
    let (mut workloads, mut next) = (Vec::from_iter(Arc::make_mut(&mut scenario.workloads).values_mut()), Time::ZERO);
    workloads.sort_by_key(|workload| workload.submit);
    for workload in workloads {
        workload.submit = next.max(Time(whole(Duration(workload.submit.0)).0));
        next = workload.submit + Duration::SECOND;
        fix(&mut workload.runtime);
        // No object holds which of two timers was set first, so a limit must not fall in the instant in which the work
        // ends. A limit counts from a whole second, and falls 1 ms after one. Work can begin 1 ms after one too.
        if scenario.behaviours[workload.behaviour].max_execution_time.median() != Duration::NEVER {
            workload.runtime = Dist::Fixed(workload.runtime.median() + Duration(2));
        }
    }
    for behaviour in scenario.behaviours.values_mut() {
        (behaviour.termination, behaviour.resubmit) = (Dist::ZERO, Dist::NEVER);
        (behaviour.completions, behaviour.pod_priority, behaviour.elastic) = Default::default();
        behaviour.max_execution_time = Dist::Fixed(behaviour.max_execution_time.median() + Duration(1));
        let answers = behaviour.checks.iter_mut().flat_map(|(_, answers)| answers).map(|answer| &mut answer.after);
        behaviour.startup.iter_mut().chain(answers).for_each(fix);
    }
    let has_checks = |object: &Object| matches!(object, Object::ClusterQueue(_, spec) if !spec.checks.is_empty());
    scenario.events.retain_mut(|ScriptedEvent { when, action }| {
        let When::At(time) = when else { return false };
        *time = Time(whole(Duration(time.0)).0);
        match action {
            Action::Stockout { lasts, .. } | Action::Disrupt { lasts, .. } => *lasts = whole(*lasts),
            Action::Scale { .. } | Action::LoseNode { .. } => return *time > cut,
            // A check that a queue gains later than a reservation has no time of its own in a run.
            Action::Apply(objects) => return *time > cut || !objects.iter().any(has_checks),
            Action::Deactivate(_) | Action::Delete(_) | Action::SetPriority { .. } => {}
            _ => return false,
        }
        true
    });
    scenario
}

/// By workload, what happens after that time, counted from it.
fn rest(scenario: &Scenario, events: &[Event], after: Time) -> Table<JobId, Vec<TimelineCells>> {
    let mut rows = Table::filled(scenario.workloads.len(), Vec::new);
    for event in events.iter().filter(|event| event.time > after) {
        rows[event.workload].push(TimelineCells {
            time: Time((event.time - after).0 / 100 * 100),
            ..TimelineCells::of(event, &scenario.names)
        });
    }
    rows
}

fn played(scenario: &Scenario) -> Vec<Event> {
    let mut log = Log::default();
    sim::run(scenario, scenario.seed, &mut log).unwrap();
    log.events
}

fn resumed(scenario: &Scenario, cut: Time) -> Vec<Event> {
    let replay = Replay::new(scenario, cut).unwrap();
    let mut rest = scenario.clone();
    replay.catch_up(&mut rest, 0);
    let from_cut = |time: Time| if time > cut { Time::ZERO + (time - cut) } else { Time::NEVER };
    for workload in Arc::make_mut(&mut rest.workloads).values_mut() {
        workload.submit = from_cut(workload.submit);
    }
    for ScriptedEvent { when, action } in &scenario.events {
        if let When::At(time) = *when {
            rest.events.push(ScriptedEvent { when: When::At(from_cut(time)), action: action.clone() });
        }
    }
    (rest.until, rest.phase) = (scenario.until.map(from_cut), Duration(cut.0 % 1000));
    let seen = replay.observed.workloads.iter().map(|seen| (scenario.names.workloads.find(&seen.name).unwrap(), seen));
    let mut state = replay.observed.state(&rest, seen).unwrap();
    // What a forecast has to draw is taken from the run: the work done, parts of a second, and the random draws.
    let mut past = Log::default();
    let truth = sim::cut(scenario, scenario.seed, cut, &mut past).unwrap();
    state.ran_before = truth.ran_before;
    for ((id, state), (_, truth)) in state.workloads.iter_mut().zip(truth.workloads) {
        state.work_done = truth.work_done;
        if let (Some(holding), Some(truth)) = (&mut state.holding, truth.holding) {
            (holding.ready_at, holding.turn) = (truth.ready_at, truth.turn);
            let is_reservation =
                |event: &&Event| event.workload == *id && matches!(event.kind, EventKind::QuotaReserved(_));
            let part = Duration(past.events.iter().rfind(is_reservation).unwrap().time.0 % 1000);
            let began = |&(check, _): &_| CheckRetries { check, retries: 0, pending_since: holding.since + part };
            state.retries.extend(holding.checks.iter().filter(|_| part > Duration::ZERO).map(began));
        }
    }
    let mut log = Log::default();
    sim::resume(&rest, &state, scenario.seed, &mut log, || false).unwrap();
    log.events
}

#[test]
fn what_falls_in_one_instant_keeps_its_order() {
    let cases = [
        include_str!("../../../tests/resuming/checks-in-one-second.yaml"),
        include_str!("../../../tests/resuming/tied-heads.yaml"),
    ];
    for text in cases {
        let (scenario, cut) = (scenario(text), Time(5500));
        let uncut = rest(&scenario, &played(&scenario), cut);
        assert!(uncut.values().all(|rows| !rows.is_empty()), "{text}");
        assert_eq!(rest(&scenario, &resumed(&scenario, cut), Time::ZERO), uncut, "{text}");
    }
}

#[test]
fn a_resumed_run_goes_on_as_the_uncut_one() {
    // In the first two, a stock-out keeps one pod set of a workload waiting, and not the other. In the third, a check
    // begins in the middle of a second. In the fourth, work that is as long as its limit begins 1 ms late.
    let cuts: Vec<_> = [1436, 2256, 1465, 2089].into_iter().chain(seeds(150)).collect();
    let cases = cuts.len() as u64;
    let (mut unchanged, mut evictions, mut failed) = (0, 0, Vec::new());
    for seed in cuts {
        // No object holds a node that boots, or how far the scripted answers to requests have come.
        let seed = if seed == cloud_seed(seed / 7) { seed + 7_000_001 } else { seed };
        let mix = [Mix::Everything, Mix::Orderly, Mix::LoneQueues, Mix::Contended, Mix::SteadyTopology]
            [(seed / 5) as usize % 5];
        let cut = Time(5500 + (crate::engine::mix(seed, 0) % 45) as i64 * 1000);
        let scenario = as_objects_hold_it(random_scenario_of(mix, seed), cut);
        let events = resumed(&scenario, cut);
        let found = rest(&scenario, &events, Time::ZERO);
        evictions += events.iter().filter(|event| matches!(event.kind, EventKind::Evicted { .. })).count();
        if found == rest(&scenario, &played(&scenario), cut) {
            unchanged += 1;
            continue;
        }
        // What Kueue keeps only in memory, it loses on a restart too.
        let mut restarted = scenario.clone();
        restarted
            .events
            .push(ScriptedEvent { when: When::At(cut), action: Action::KueueDown { lasts: Duration::ZERO } });
        let restarted = rest(&scenario, &played(&restarted), cut);
        if found != restarted {
            let pairs = found.values().zip(restarted.values());
            let parted = pairs
                .filter_map(|(a, b)| (0..a.len().max(b.len())).map(|at| [a.get(at), b.get(at)]).find(|[a, b]| a != b));
            let first = parted.min_by_key(|rows| rows.iter().flatten().map(|row| row.time).min());
            failed.push(format!("seed {seed}, cut at {cut}: {first:?}"));
        }
    }
    println!("{unchanged} of {cases} are those of the uncut run");
    assert!(failed.is_empty(), "{}", failed.join("\n"));
    assert!(unchanged * 10 >= cases * 8 && evictions as u64 > cases, "{unchanged} unchanged, {evictions} evictions");
}
