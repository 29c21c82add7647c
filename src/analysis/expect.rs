//! Checks a run against its scenario's expectations.

use super::conditions::ConditionLog;
use crate::model::{Action, Condition, Moment, Note, Symbol};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::metrics::Measured;
use crate::model::{
    AsStr, Constraint, Details, Duration, Ended, Event, EventKind, EventName, EventPattern, EventRef, Expectation,
    FigureValues, JobId, Names, Reading, Rule, Scenario, SharedSort, Sink, SinkOptions, Table, Time, WorkerId,
};
use crate::text::rows::TimelineCells;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ExpectationOutcome {
    Passed,
    Failed,
    /// The run ended too early to tell, or the expectation's `after` event never happened.
    NotReached,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ExpectationResult {
    pub outcome: ExpectationOutcome,
    /// What happened instead; for a pass, empty or a remark.
    pub why: String,
    /// When the outcome became clear.
    pub time: Time,
}

/// Keeps the events of the workloads that the expectations name.
#[derive(Default)]
pub struct ExpectationChecker {
    /// In a fleet, the worker to which each job is submitted.
    homes: Table<JobId, Option<WorkerId>>,
    named: FxHashSet<JobId>,
    /// The kinds of event that are kept for every workload.
    of_any: FxHashSet<EventName>,
    /// Whether the run is asked for steps, which turns the scheduler's shortcuts off.
    wants_steps: bool,
    /// Each event in time order, with its occurrence: how many of that name its workload has had, this one included.
    events: Vec<(Event, u32)>,
    /// The positions in `events` of each workload's events and each name's. `None` stands for any.
    positions: FxHashMap<(Option<JobId>, Option<EventName>), Vec<usize>>,
    /// The name of each `Action::Mark`, by its index among the scripted events.
    marks: FxHashMap<usize, Symbol>,
    /// When each named scripted event happened, and how long `events` was then.
    marked: FxHashMap<Symbol, (usize, Time)>,
    /// `None` unless an expectation has a condition.
    conditions: Option<Box<ConditionLog>>,
}

fn references(rule: &Rule) -> Vec<EventPattern> {
    let of =
        |after: &Option<Moment>| if let Some(Moment::Event(event)) = *after { vec![event.into()] } else { Vec::new() };
    let with = |after, event| [of(after), vec![event]].concat();
    match rule {
        Rule::Eventually { condition, after, .. } | Rule::Consistently { condition, after, .. } => match *condition {
            Condition::Workload { workload, .. } => {
                with(after, EventRef { workload, name: EventName::Created, occurrence: 1 }.into())
            }
            Condition::Counts { .. } => of(after),
        },
        Rule::Happens { event, after, .. } => with(after, (*event).into()),
        Rule::Count { event, after, .. } | Rule::Never { event, after, .. } => with(after, *event),
        Rule::Order(events) => events.iter().map(|&event| event.into()).collect(),
        Rule::Metric(_) => Vec::new(),
    }
}

/// The rule's bounds that are relative to the baseline.
pub fn relative_bounds(rule: &Rule) -> impl Iterator<Item = &Constraint> {
    let constraints = if let Rule::Metric(constraints) = rule { &constraints[..] } else { &[] };
    constraints.iter().filter(|constraint| constraint.is_relative())
}

/// Why one run misses the constraint, if it does.
pub fn miss(constraint: &Constraint, run: &FigureValues, baseline: &FigureValues) -> Option<String> {
    let held = constraint.hold(run, baseline).into_iter().find(|held| !constraint.is_met_by(held.value, held.bound))?;
    let (figure, shown) = (constraint.figure.of_group(&held.group), |value: f64| (value * 1000.0).round() / 1000.0);
    Some(match held.value.map(shown) {
        Some(value) if constraint.is_relative() => format!("{figure} is {value}, and its bound {}", shown(held.bound)),
        Some(value) => format!("{figure} is {value}"),
        None => format!("{figure} is null: no workload counts towards it"),
    })
}

impl ExpectationChecker {
    pub fn new(scenario: &Scenario) -> ExpectationChecker {
        let marks = scenario.events.iter().enumerate().filter_map(|(index, event)| match event.action {
            Action::Mark(name) => Some((index, name)),
            _ => None,
        });
        let checker = ExpectationChecker::of(&mut scenario.expectations.iter());
        let homes = scenario.workloads.ids().filter(|_| !scenario.workers.is_empty()).map(|job| scenario.home_of(job));
        ExpectationChecker {
            marks: marks.collect(),
            homes: homes.collect(),
            conditions: ConditionLog::new(scenario).map(Box::new),
            ..checker
        }
    }

    fn of(expectations: &mut dyn Iterator<Item = &Expectation>) -> ExpectationChecker {
        let mut checker = ExpectationChecker::default();
        for reference in expectations.flat_map(|expectation| references(&expectation.rule)) {
            checker.wants_steps |= reference.name.is_step();
            match reference.workload {
                Some(workload) => checker.named.insert(workload),
                None => checker.of_any.insert(reference.name),
            };
        }
        checker
    }

    /// The evidence about a workload includes its steps. If this checker lacks steps that the evidence for `results`
    /// needs, returns a checker that collects all that evidence in a second run.
    pub fn for_evidence(&self, scenario: &Scenario, results: &[ExpectationResult]) -> Option<ExpectationChecker> {
        let unmet =
            scenario.expectations.iter().zip(results).filter(|(_, it)| it.outcome != ExpectationOutcome::Passed);
        let second = ExpectationChecker::of(&mut unmet.map(|(expectation, _)| expectation));
        (!self.wants_steps && !second.named.is_empty()).then_some(ExpectationChecker { wants_steps: true, ..second })
    }

    fn positions(&self, workload: Option<JobId>, name: Option<EventName>) -> &[usize] {
        self.positions.get(&(workload, name)).map_or(&[], Vec::as_slice)
    }

    fn keep(&mut self, event: &Event) {
        let (workload, name) = (Some(event.workload), Some(event.kind.name()));
        for key in [(workload, name), (workload, None), (None, name)] {
            self.positions.entry(key).or_default().push(self.events.len());
        }
        self.events.push((event.clone(), self.positions(workload, name).len() as u32));
    }

    /// One result per expectation. With no `baseline`, the run is itself the baseline, and relative bounds do not
    /// apply.
    pub fn judge(&self, measured: &Measured, baseline: Option<&Measured>) -> Vec<ExpectationResult> {
        let case = CheckedRun { checker: self, measured, baseline, names: &measured.scenario.names };
        let judge = |rule| {
            let is_idle = baseline.is_none() && relative_bounds(rule).next().is_some();
            let why = if is_idle { "this run is the baseline, so a bound relative to it does not apply" } else { "" };
            case.judge(rule).err().unwrap_or(ExpectationResult {
                outcome: ExpectationOutcome::Passed,
                why: why.into(),
                time: Time::ZERO,
            })
        };
        measured.scenario.expectations.iter().map(|expectation| judge(&expectation.rule)).collect()
    }

    /// The last few events of a rule's workloads, up to the time of the rule's result. Empty for a pass.
    pub fn evidence(&self, rule: &Rule, judgement: &ExpectationResult, scenario: &Scenario) -> Vec<TimelineCells> {
        const ROWS: usize = 14;
        let references = if judgement.outcome == ExpectationOutcome::Passed { Vec::new() } else { references(rule) };
        let mut latest = Vec::new();
        for EventPattern { workload, name, .. } in references {
            let all = self.positions(workload, workload.is_none().then_some(name));
            let end = all.partition_point(|&at| self.events[at].0.time <= judgement.time);
            latest.extend_from_slice(&all[end.saturating_sub(ROWS)..end]);
        }
        latest.shared_sort();
        latest.dedup();
        let shown = &latest[latest.len().saturating_sub(ROWS)..];
        shown.iter().map(|&at| cells_of(scenario, &self.events[at].0)).collect()
    }
}

fn cells_of(scenario: &Scenario, event: &Event) -> TimelineCells {
    TimelineCells::of(event, &scenario.cluster(scenario.home_of(event.workload)).names)
}

impl Sink for ExpectationChecker {
    /// Expectations are about the Workloads that owners submit, and not about copies.
    fn worker_event(&mut self, worker: WorkerId, event: &Event) {
        let is_wanted = self.named.contains(&event.workload) || self.of_any.contains(&event.kind.name());
        if is_wanted && self.homes.values().as_slice().get(event.workload.0 as usize) == Some(&Some(worker)) {
            self.keep(event);
        }
    }

    #[inline]
    fn event(&mut self, event: &Event) {
        if self.named.contains(&event.workload) || self.of_any.contains(&event.kind.name()) {
            self.keep(event);
        }
        if let Some(conditions) = &mut self.conditions {
            conditions.follow(event);
        }
    }

    #[inline]
    fn note(&mut self, time: Time, note: &Note) {
        if let Note::Acted { index } = note
            && let Some(&name) = self.marks.get(index)
        {
            self.marked.insert(name, (self.events.len(), time));
        }
    }

    fn wants(&self) -> SinkOptions {
        SinkOptions { steps: self.wants_steps, ..SinkOptions::default() }
    }
}

/// `Err` holds any result other than a pass.
type CheckResult<T = ()> = Result<T, ExpectationResult>;

fn failed<T>(time: Time, why: String) -> CheckResult<T> {
    Err(ExpectationResult { outcome: ExpectationOutcome::Failed, why, time })
}

/// The part of a run in which a rule looks for events: from the event at index `first` up to the time `closes`.
#[derive(Clone, Copy)]
struct EventWindow {
    first: usize,
    opens: Time,
    closes: Time,
}

struct CheckedRun<'a> {
    checker: &'a ExpectationChecker,
    measured: &'a Measured<'a>,
    baseline: Option<&'a Measured<'a>>,
    names: &'a Names,
}

impl CheckedRun<'_> {
    fn judge(&self, rule: &Rule) -> CheckResult {
        match *rule {
            Rule::Happens { event, ref details, after, within } => self.happens(event, details, after, within),
            Rule::Count { event, ref details, after, within, count } => {
                self.count(event, details, self.window(after, within)?, count)
            }
            Rule::Never { event, ref details, after, lasts } => {
                let window = self.window(after, lasts)?;
                match self.matches(event, details, window).next() {
                    Some(found) if event.workload.is_none() => {
                        let name = &self.names.workloads[found.workload];
                        failed(found.time, format!("it happened to {name} at {} s", found.time))
                    }
                    Some(found) => failed(found.time, format!("it happened at {} s", found.time)),
                    None => self.is_settled(event.workload, window.closes),
                }
            }
            Rule::Eventually { condition, after, within } => {
                let window = self.window(after, within)?;
                let states = self.states(condition, window);
                match states.last() {
                    Some((_, reading)) if !states.iter().any(|(_, reading)| condition.is_met_by(*reading)) => {
                        self.is_settled(None, window.closes)?;
                        failed(
                            window.closes,
                            format!("it never held; at the end {}", condition.describe(*reading, self.names)),
                        )
                    }
                    _ => Ok(()),
                }
            }
            Rule::Consistently { condition, after, lasts } => {
                let window = self.window(after, lasts)?;
                match self.states(condition, window).iter().find(|(_, reading)| !condition.is_met_by(*reading)) {
                    Some(&(time, reading)) => {
                        let time = time.max(window.opens);
                        failed(time, format!("at {time} s {}", condition.describe(reading, self.names)))
                    }
                    None => self.is_settled(None, window.closes),
                }
            }
            Rule::Order(ref events) => self.order(events),
            Rule::Metric(ref constraints) => constraints.iter().try_for_each(|constraint| self.meets(constraint)),
        }
    }

    fn states(&self, condition: Condition, window: EventWindow) -> &[(Time, Reading)] {
        self.checker.conditions.as_ref().map_or(&[], |log| log.between(condition, window.opens, window.closes))
    }

    fn meets(&self, constraint: &Constraint) -> CheckResult {
        let baseline = self.baseline.filter(|_| constraint.is_relative()).map(|run| run.values_for(constraint));
        let why = miss(constraint, &self.measured.values_for(constraint), &baseline.unwrap_or_default());
        why.map_or(Ok(()), |why| failed(Time::ZERO, why))
    }

    fn happens(&self, event: EventRef, details: &Details, after: Option<Moment>, within: Duration) -> CheckResult {
        let (window, name) = (self.window(after, within)?, self.name(event));
        let Some((index, found)) = self.find(event) else {
            self.is_settled(Some(event.workload), window.closes)?;
            return failed(window.closes, format!("{name} never happened"));
        };
        let time = found.time;
        match after {
            Some(after) if index < window.first => {
                failed(time, format!("{name} happened at {time} s, before {}", self.moment_name(after)))
            }
            _ if time > window.closes => {
                failed(time, format!("{name} happened at {time} s, {} too late", time - window.closes))
            }
            _ if !says(found, details) => failed(time, format!("{name} at {time} s was {}", self.describe(found))),
            _ => Ok(()),
        }
    }

    fn count(&self, event: EventPattern, details: &Details, window: EventWindow, wanted: u32) -> CheckResult {
        let found: Vec<_> = self.matches(event, details, window).collect();
        if found.len() <= wanted as usize {
            self.is_settled(event.workload, window.closes)?;
        }
        let clear_at = found.get(wanted as usize).map_or(window.closes, |one_too_many| one_too_many.time);
        if found.len() == wanted as usize { Ok(()) } else { failed(clear_at, format!("the count is {}", found.len())) }
    }

    fn order(&self, events: &[EventRef]) -> CheckResult {
        let places: Vec<_> = events.iter().map(|&event| self.find(event)).collect();
        for (pair, places) in events.windows(2).zip(places.windows(2)) {
            if let Some((index, second)) = places[1]
                && places[0].is_none_or(|(first, _)| first > index)
            {
                let (first, early) = (self.name(pair[0]), self.name(pair[1]));
                return failed(second.time, format!("{early} happened at {} s, and {first} had not", second.time));
            }
        }
        let Some((&missing, _)) = events.iter().zip(&places).find(|(_, place)| place.is_none()) else { return Ok(()) };
        self.is_settled(Some(missing.workload), Time::NEVER)?;
        failed(Time::NEVER, format!("{} never happened", self.name(missing)))
    }

    fn window(&self, after: Option<Moment>, lasts: Duration) -> CheckResult<EventWindow> {
        let window = |(first, opens)| EventWindow { first, opens, closes: opens + lasts };
        let Some(after) = after else { return Ok(window((0, Time::ZERO))) };
        let opening = match after {
            Moment::Event(event) => self.find(event).map(|(index, event)| (index + 1, event.time)),
            Moment::Scripted(name) => self.checker.marked.get(&name).copied(),
        };
        opening.map(window).ok_or_else(|| self.not_reached(format!("{} never happened", self.moment_name(after))))
    }

    fn moment_name(&self, moment: Moment) -> String {
        match moment {
            Moment::Event(event) => self.name(event),
            Moment::Scripted(name) => self.names.symbols[name].clone(),
        }
    }

    /// Passes if nothing more can happen up to `time` to the workload, or to any workload for `None`.
    fn is_settled(&self, workload: Option<JobId>, time: Time) -> CheckResult {
        let ending = self.measured.ending;
        let is_over = |name| workload.is_some() && self.find(EventPattern { workload, name, occurrence: 1 }).is_some();
        if ending.ended == Ended::Done
            || ending.time >= time
            || is_over(EventName::Finished)
            || is_over(EventName::Deleted)
        {
            return Ok(());
        }
        let how = if ending.ended == Ended::Until { "was cut off by `until`" } else { "stalled" };
        Err(self.not_reached(format!("the run {how} at {} s", ending.time)))
    }

    fn not_reached(&self, why: String) -> ExpectationResult {
        ExpectationResult { outcome: ExpectationOutcome::NotReached, why, time: self.measured.ending.time }
    }

    /// The occurrence that `event` names, with its index among the kept events.
    fn find(&self, event: impl Into<EventPattern>) -> Option<(usize, &Event)> {
        let EventPattern { workload, name, occurrence } = event.into();
        let &at = self.checker.positions(workload, Some(name)).get(occurrence.saturating_sub(1) as usize)?;
        Some((at, &self.checker.events[at].0))
    }

    /// The events in `window` that have these details, from the occurrence that `event` names on.
    fn matches(&self, event: EventPattern, details: &Details, window: EventWindow) -> impl Iterator<Item = &Event> {
        let all = self.checker.positions(event.workload, Some(event.name));
        let later = all[all.partition_point(|&at| at < window.first)..].iter().map(|&at| &self.checker.events[at]);
        let inside = later.take_while(move |(each, _)| each.time <= window.closes);
        inside.filter(move |(each, nth)| *nth >= event.occurrence && says(each, details)).map(|(each, _)| each)
    }

    fn name(&self, event: EventRef) -> String {
        let number = if event.occurrence == 1 { String::new() } else { format!("#{}", event.occurrence) };
        format!("{}.{}{number}", &self.names.workloads[event.workload], event.name.word())
    }

    fn describe(&self, event: &Event) -> String {
        let borrowing = matches!(&event.kind, EventKind::QuotaReserved(admission) if admission.borrowing);
        cells_of(self.measured.scenario, event).what() + if borrowing { ", borrowing" } else { "" }
    }
}

fn says(event: &Event, details: &Details) -> bool {
    fn agrees<T: PartialEq>(wanted: Option<T>, found: Option<T>) -> bool {
        wanted.is_none() || wanted == found
    }
    let (admission, by) = match &event.kind {
        EventKind::QuotaReserved(admission) => (Some(admission), None),
        EventKind::Evicted { by, .. } => (None, *by),
        _ => (None, None),
    };
    let reason = event.kind.reason();
    details.reason.is_none_or(|wanted| wanted == reason || reason.split('/').next() == Some(wanted))
        && agrees(details.requeue_count, event.kind.requeue_count())
        && agrees(details.by, by)
        && agrees(details.cluster_queue, admission.map(|admission| admission.cluster_queue))
        && agrees(details.borrowing, admission.map(|admission| admission.borrowing))
        && agrees(details.pods, event.kind.pods())
        && details
            .flavor
            .is_none_or(|flavor| admission.is_some_and(|held| held.usage.iter().any(|(key, _)| key.flavor == flavor)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_are_asked_for_only_where_a_rule_names_one() {
        let wants_steps = |name| {
            let event = EventRef { workload: JobId(0), name, occurrence: 1 };
            let expectation = Expectation { text: String::new(), rule: Rule::Order(vec![event]) };
            ExpectationChecker::of(&mut [&expectation].into_iter()).wants().steps
        };
        assert_eq!([EventName::Finished, EventName::Popped].map(wants_steps), [false, true]);
    }
}
