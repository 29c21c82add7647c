//! What must hold of every run, checked on random scenarios.

use std::collections::BTreeMap;

use super::Simulation;
use super::referee::Referee;
use crate::kueue::Shortcuts;
use crate::model::{Amount, Event, EventKind, Id, Scenario, Sink, Wants};
use crate::testing::{Log, Mix, random_scenario, random_scenario_of};

/// `KUEUE_SIM_CASES` asks for a longer search than the usual.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("KUEUE_SIM_CASES").map_or(300, |cases| cases.parse().expect("a number of cases"))
}

fn timeline(scenario: &Scenario, shortcuts: Shortcuts, wants: Wants) -> Vec<Event> {
    let mut log = Log { wants, ..Log::default() };
    Simulation::new(scenario, scenario.seed, &mut log, shortcuts).run().unwrap();
    log.events.retain(|event| !event.kind.name().is_step());
    log.events
}

#[track_caller]
fn assert_same(seed: u64, one: &[Event], other: &[Event]) {
    let same = one.iter().zip(other).take_while(|(a, b)| a == b).count();
    assert_eq!(one.get(same), other.get(same), "seed {seed}, event {same}");
}

#[test]
fn timelines_are_legal_and_keep_within_quota_policy_and_limit() {
    let mut seen = BTreeMap::<_, u32>::new();
    for (mix, seed) in seeds().flat_map(|seed| [(Mix::Everything, seed), (Mix::Orderly, seed)]) {
        let scenario = random_scenario_of(mix, seed);
        let mut sinks = (Referee::new(&scenario), Log::default());
        let ending = super::run(&scenario, scenario.seed, &mut sinks).unwrap();
        sinks.0.nobody_is_lost(ending);
        sinks.1.events.iter().for_each(|event| *seen.entry((event.kind.name(), event.kind.reason())).or_default() += 1);
    }
    // The scenarios must reach what they are meant to test.
    let reasons = |name| seen.keys().filter(|(each, _)| *each == name).count();
    assert!(
        reasons(crate::model::EventName::Evicted) >= 11 && reasons(crate::model::EventName::Requeued) >= 4,
        "{seen:?}"
    );
}

#[test]
fn the_tuned_scheduler_gives_the_plain_one_s_timeline() {
    // While the scheduler sleeps, usage decays past an entry penalty in the first; in the second, a scan is outdated.
    let seeds = seeds().chain([1315, 3242]);
    for (mix, seed) in seeds.flat_map(|seed| [(Mix::Everything, seed), (Mix::LoneQueues, seed)]) {
        let scenario = random_scenario_of(mix, seed);
        let [tuned, plain] =
            [Shortcuts::All, Shortcuts::None].map(|shortcuts| timeline(&scenario, shortcuts, Wants::default()));
        assert_same(seed, &tuned, &plain);
    }
}

#[test]
fn neither_running_again_nor_watching_changes_the_timeline() {
    let everything = Wants { steps: true, decisions: true, reactions: true };
    for seed in seeds() {
        let scenario = random_scenario_of(if seed % 2 == 0 { Mix::Everything } else { Mix::LoneQueues }, seed);
        let [first, again, watched] =
            [Wants::default(), Wants::default(), everything].map(|wants| timeline(&scenario, Shortcuts::All, wants));
        assert_same(seed, &first, &again);
        assert_same(seed, &first, &watched);
    }
}

#[test]
fn no_node_is_overfilled() {
    let mut pods_seen = 0;
    for scenario in seeds().map(random_scenario).filter(|scenario| !scenario.pools.is_empty()) {
        let mut log = Log::default();
        let mut simulation = Simulation::new(&scenario, scenario.seed, &mut log, Shortcuts::All);
        while simulation.step().unwrap().is_none() {
            for ((pool, node), pods) in simulation.cluster.pods_by_node() {
                pods_seen += pods.len();
                for &(resource, room) in &scenario.pools[pool].allocatable {
                    let used: Amount = pods
                        .iter()
                        .copied()
                        .flatten()
                        .filter(|(each, _)| *each == resource)
                        .map(|&(_, amount)| amount)
                        .sum();
                    assert!(used <= room, "seed {}: node {node} of pool {}", scenario.seed, pool.index());
                }
            }
        }
    }
    assert!(pods_seen > 1000);
}

#[test]
fn when_the_scheduler_sleeps_no_head_could_be_admitted() {
    /// Counts what the scheduler does.
    struct Deeds<'a>(&'a std::cell::Cell<u32>);
    impl Sink for Deeds<'_> {
        fn event(&mut self, event: &Event) {
            let is_deed = matches!(event.kind, EventKind::QuotaReserved(_) | EventKind::Evicted { by: Some(_), .. });
            self.0.set(self.0.get() + u32::from(is_deed));
        }
    }
    let mut looks = 0;
    for scenario in seeds().map(random_scenario) {
        let deeds = std::cell::Cell::new(0);
        let mut sink = Deeds(&deeds);
        let mut simulation = Simulation::new(&scenario, scenario.seed, &mut sink, Shortcuts::All);
        let mut is_over = false;
        while !is_over {
            simulation.run_instant().unwrap();
            let before = deeds.get();
            looks += u32::from(simulation.kueue.look_again(&mut simulation.rt));
            assert_eq!(deeds.get(), before, "seed {} at {}", scenario.seed, simulation.rt.now());
            is_over = simulation.step().unwrap().is_some();
        }
    }
    assert!(looks > 1000);
}
