use super::Case;
use crate::model::{
    Action, Details, Duration, EventName, EventRef, JobId, LocalQueueId, Moment, PoolId, Reaction, Rule, When,
};

const A: JobId = JobId(0);
const B: JobId = JobId(1);

#[test]
fn each_event_becomes_its_action() {
    let scenario = Case::usual(
        "nodes: [{name: pool}]
events:
  - {after: b.Evicted#2, delay: 2s, reactivate: a}
  - {at: 1h, scale: pool, count: 3, drain: true}
  - {at: 1h, failStarts: main, for: 1m}
  - {at: 1h, stockout: all}
  - {at: 1h, kueue: down, for: 1m}
  - {at: 1h, slowControlPlane: 10, for: 1m}
  - {at: 1h, lose: startJob, workload: b}",
    )
    .scenario();
    let event = EventRef { workload: B, name: EventName::Evicted, occurrence: 2 };
    assert_eq!(scenario.events[0].when, When::After { event: Moment::Event(event), delay: Duration(2000) });
    let expected = [
        Action::Reactivate(A),
        Action::Scale { pool: PoolId(0), count: 3, drain: true },
        Action::FailStarts { queue: Some(LocalQueueId(0)), lasts: Duration::MINUTE },
        Action::Stockout { flavor: None, lasts: Duration::NEVER },
        Action::KueueDown { lasts: Duration::MINUTE },
        Action::SlowControlPlane { factor: 10.0, lasts: Duration::MINUTE },
        Action::Lose { reaction: Reaction::StartJob, workload: Some(B) },
    ];
    assert_eq!(scenario.events.into_iter().map(|event| event.action).collect::<Vec<_>>(), expected);
}

#[test]
fn each_expectation_becomes_its_rule() {
    let expectations = Case::usual(
        "expect:
  - {never: a.Evicted, reason: Preempted, by: b, after: b.Created, for: 1m}
  - {event: a.Evicted, count: 2}
  - metric: wait_p95
    queue: main
    atMost: 10m",
    )
    .scenario()
    .expectations;
    let first = |workload, name| EventRef { workload, name, occurrence: 1 };
    let (event, details) =
        (first(A, EventName::Evicted).into(), Details { reason: Some("Preempted"), by: Some(B), ..Details::default() });
    let bounded = crate::input::syntax::figure::constraint("wait_p95[queue=main]<=600", &Case::usual("").scenario());
    let expected = [
        Rule::Never {
            event,
            details,
            after: Some(Moment::Event(first(B, EventName::Created))),
            lasts: Duration::MINUTE,
        },
        Rule::Count { event, details: Details::default(), after: None, within: Duration::NEVER, count: 2 },
        Rule::Metric(vec![bounded.unwrap()]),
    ];
    assert_eq!(expectations[2].text, "{metric: wait_p95, queue: main, atMost: 10m}");
    assert_eq!(expectations.into_iter().map(|each| each.rule).collect::<Vec<_>>(), expected);
}

#[test]
fn a_name_that_is_not_there_gets_the_nearest() {
    let cases = [
        ("expect: [{event: aa.Admitted}]", "`a`?"),
        ("expect: [{event: a.Admited}]", "`Admitted`?"),
        ("expect: [{event: a.Evicted, reason: PodReadyTimeout}]", "`PodsReadyTimeout`?"),
        ("expect: [{metric: wait_p59, atMost: 1}]", "`wait_p95`?"),
        ("delays: [{workload: a, reaction: resetRequeCount, takes: 1s}]", "`resetRequeueCount`?"),
        ("delays: [{workload: bb, reaction: evict, takes: 1s}]", "`b`?"),
        ("events: [{at: 1s, stockout: sport}]", "`spot`?"),
    ];
    for (keys, fix) in cases {
        Case::usual(keys).fails("s.yaml:1: ").fails(fix);
    }
}

#[test]
fn what_would_be_ignored_or_always_pass_is_refused() {
    let cases = [
        ("events: [{at: 1s}]", "says nothing"),
        ("events: [{delete: a}]", "needs one time"),
        ("events: [{at: 1s, delete: a, for: 1m}]", "`for` does not go with `delete`"),
        ("events: [{at: 1s, delete: a, deactivate: b}]", "does not go with"),
        ("events: [{at: 1s, apply: {kind: Secret}}]", "brings nothing"),
        ("expect: [{never: a.Admitted, flavor: spot}]", "Admitted has no `flavor`"),
        ("expect: [{never: a.Admitted, within: 1s}]", "`within` does not go with `never`"),
        ("expect: [{metric: finished}]", "has no bound"),
        ("expect: [{order: [a.Admitted]}]", "two events or more"),
        ("delays: [{workload: a, reaction: scheduler, takes: 1s}]", "no one workload"),
        ("delays: [{reaction: evict, occurrence: 0, takes: 1s}]", "count from 1"),
        ("phase: 1s", "under one second"),
        ("version: 2", "not known"),
    ];
    for (keys, message) in cases {
        Case::usual(keys).fails("s.yaml:1: ").fails(message);
    }
}

#[test]
fn past_a_limit_the_refusal_names_it() {
    let many = |item: &str, count| vec![item; count].join(", ");
    let cases = [
        ("nodes: [{name: a, count: 600000}, {name: b, count: 600000}]".to_owned(), "1000000 nodes"),
        ("nodes: [{name: a}]\nevents: [{at: 1s, scale: a, count: 4000000000}]".to_owned(), "1000000 nodes"),
        (format!("events: [{}]", many("0", 100_001)), "100000 scripted events"),
        (format!("compare: {{timeout: [{0}], seed: [{0}]}}", many("1", 101)), "10000 variants"),
        ("until: 40000d".to_owned(), "36500 days"),
    ];
    for (keys, limit) in cases {
        Case::usual(&keys).fails(&format!("past the limit of {limit}"));
    }
}
