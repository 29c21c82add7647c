//! What must hold of every run, checked on random scenarios.

use std::cell::Cell;
use std::collections::BTreeMap;

use super::Site;
use super::referee::Referee;
use crate::kueue::Shortcuts;
use crate::model::{Amount, Decisions, Event, EventKind, Id, JobId, Note, Scenario, Sink, SinkOptions, Time};
use crate::runtime::KueueTask;
use crate::testing::{Log, Mix, for_each_scenario, for_each_seed, random_scenario, random_scenario_of};

fn timeline(scenario: &Scenario, shortcuts: Shortcuts, wants: SinkOptions) -> Vec<Event> {
    let mut log = Log { wants, ..Log::default() };
    super::run_with(scenario, scenario.seed, &mut log, shortcuts).unwrap();
    log.events.retain(|event| !event.kind.name().is_step());
    log.events
}

#[track_caller]
fn assert_same(seed: u64, one: &[Event], other: &[Event]) {
    let same = one.iter().zip(other).take_while(|(a, b)| a == b).count();
    let [one, other] = [one, other].map(|events| &events[same..events.len().min(same + 4)]);
    assert_eq!(one, other, "seed {seed}, from event {same}");
}

#[test]
fn timelines_are_legal_and_keep_within_quota_policy_and_limit() {
    let mut seen = BTreeMap::<_, u32>::new();
    for_each_seed(|seed| {
        for mix in [Mix::Everything, Mix::Orderly, Mix::Topology, Mix::Throttled] {
            let scenario = random_scenario_of(mix, seed);
            let mut sinks = (Referee::new(&scenario), Log::default());
            let ending = super::run(&scenario, scenario.seed, &mut sinks).unwrap();
            sinks.0.nobody_is_lost(ending);
            for event in sinks.1.events.iter() {
                *seen.entry((event.kind.name(), event.kind.reason())).or_default() += 1;
            }
        }
    });
    // The scenarios must reach what they are meant to test.
    assert!(
        seen[&(crate::model::EventName::Finished, "Failed")] > 10
            && seen[&(crate::model::EventName::PodsReclaimed, "")] > 10
    );
    let reasons = |name| seen.keys().filter(|(each, _)| *each == name).count();
    assert!(
        reasons(crate::model::EventName::Evicted) >= 11 && reasons(crate::model::EventName::Requeued) >= 4,
        "{seen:?}"
    );
}

#[test]
fn the_tuned_scheduler_gives_the_plain_one_s_timeline() {
    let mixes = [Mix::Everything, Mix::LoneQueues, Mix::Contended, Mix::Topology, Mix::Throttled];
    let draw = |seed| mixes.map(|mix| random_scenario_of(mix, seed)).into();
    for_each_scenario("shortcuts", draw, |scenario| {
        let [tuned, plain] =
            [Shortcuts::All, Shortcuts::None].map(|shortcuts| timeline(&scenario, shortcuts, SinkOptions::default()));
        assert_same(scenario.seed, &tuned, &plain);
    });
}

#[test]
fn neither_running_again_nor_watching_changes_the_timeline() {
    let decisions = SinkOptions { decisions: Decisions::About(JobId(0)), ..SinkOptions::default() };
    let everything = SinkOptions { steps: true, reactions: true, ..decisions };
    for_each_seed(|seed| {
        let scenario = random_scenario_of(
            [Mix::Everything, Mix::LoneQueues, Mix::Topology, Mix::Contended, Mix::Throttled][seed as usize % 5],
            seed,
        );
        let first = timeline(&scenario, Shortcuts::All, SinkOptions::default());
        for wants in [SinkOptions::default(), decisions, everything] {
            assert_same(seed, &first, &timeline(&scenario, Shortcuts::All, wants));
        }
    });
}

#[test]
fn no_node_is_overfilled() {
    let mut pods_seen = 0;
    for_each_seed(|seed| {
        let (scenario, mut log) = (random_scenario(seed), Log::default());
        let mut site = Site::new(&scenario, scenario.seed, &mut log, Shortcuts::All);
        while !scenario.pools.is_empty() && site.step().unwrap().is_none() {
            for ((pool, node), pods) in site.cluster.pods_by_node(site.rt.now()) {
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
    });
    assert!(pods_seen > 1000);
}

/// Counts what the scheduler does, apart from the rounds of a preemption loop, which the simulator pauses on purpose.
struct Deeds<'a> {
    count: &'a Cell<u32>,
    in_loop: Vec<JobId>,
}

impl Sink for Deeds<'_> {
    fn event(&mut self, event: &Event) {
        let is_deed = match event.kind {
            EventKind::QuotaReserved(_) => true,
            EventKind::Evicted { by: Some(preemptor), .. } => !self.in_loop.contains(&preemptor),
            _ => false,
        };
        self.count.set(self.count.get() + u32::from(is_deed));
    }

    fn note(&mut self, _: Time, note: &Note) {
        if let Note::PreemptionLoop { preemptor, .. } = *note {
            self.in_loop.push(preemptor);
        }
    }
}

#[test]
fn when_the_scheduler_sleeps_no_head_could_be_admitted() {
    let looks = Cell::new(0);
    let draw = |seed| [Mix::Everything, Mix::Topology].map(|mix| random_scenario_of(mix, seed)).into();
    for_each_scenario("sleep", draw, |scenario| {
        // The plain scheduler looks at every head in full, so this holds the rules for sleep to nothing but Kueue's.
        for shortcuts in [Shortcuts::All, Shortcuts::None] {
            let (seed, count) = (scenario.seed, Cell::new(0));
            let mut sink = Deeds { count: &count, in_loop: Vec::new() };
            let mut site = Site::new(&scenario, scenario.seed, &mut sink, shortcuts);
            let mut is_over = false;
            while !is_over {
                site.run_instant().unwrap();
                let before = count.get();
                if site.kueue.look_again() {
                    looks.set(looks.get() + 1);
                    site.perform(KueueTask::Schedule.into());
                }
                assert_eq!(count.get(), before, "seed {seed} at {}", site.rt.now());
                is_over = site.step().unwrap().is_some();
            }
        }
    });
    assert!(looks.get() > 1000);
}
