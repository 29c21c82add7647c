//! Resolves a scenario's `expect`, and references to timeline events such as `a.Evicted#2`.

use serde::Deserialize;

use super::catalog::Catalog;
use super::condition::{ConditionFields, resolve_condition};
use super::kind_of;
use crate::input::syntax::document::{At, Node};
use crate::input::syntax::duration::DurationField;
use crate::input::syntax::values::words;
use crate::input::syntax::{figure, suggest};
use crate::input::{Diagnostic, quoted};
use crate::model::{
    AsStr, Constraint, Details, Duration, EventName, EventPattern, EventRef, Expectation, GroupBy, GroupSelector,
    Moment, Rule, Scenario,
};

#[cfg(test)]
use super::schema::{BoundText, FigureText};

/// Each kind of expectation, with the other keys that go with it.
const KINDS: [(&str, &[&str]); 6] = [
    (
        "event",
        &["after", "within", "count", "reason", "requeueCount", "by", "clusterQueue", "flavor", "borrowing", "pods"],
    ),
    ("never", &["after", "for", "reason", "requeueCount", "by", "clusterQueue", "flavor", "borrowing", "pods"]),
    ("eventually", &["after", "within"]),
    ("consistently", &["after", "for"]),
    ("order", &[]),
    ("metric", &["queue", "atLeast", "atMost"]),
];

/// Keys that apply to only one event, each with that event.
const DETAILS: [(&str, EventName); 4] = [
    ("by", EventName::Evicted),
    ("clusterQueue", EventName::QuotaReserved),
    ("flavor", EventName::QuotaReserved),
    ("borrowing", EventName::QuotaReserved),
];

/// One of `event`, `never`, `eventually`, `consistently`, `order` and `metric`. `a.Evicted#2` is the second Evicted event of workload `a`.
/// In `never`, and with `count`, `*.Evicted` is that event of any workload.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ExpectationFields {
    /// This event happens.
    event: Option<At<String>>,
    /// This event does not happen.
    never: Option<At<String>>,
    /// This condition holds at some time.
    eventually: Option<At<ConditionFields>>,
    /// This condition holds all the time.
    consistently: Option<At<ConditionFields>>,
    /// These events happen in this order.
    order: Option<Vec<At<String>>>,
    /// This figure is within `atLeast` and `atMost`: `wait_p95`, or for a group `wait_p95[queue=*]`.
    #[cfg_attr(test, schemars(with = "Option<FigureText>"))]
    metric: Option<At<String>>,
    /// Count from this event, or from the scripted event of this name, and not from time zero.
    after: Option<At<String>>,
    within: Option<DurationField>,
    #[serde(rename = "for")]
    lasts: Option<DurationField>,
    /// The event happens exactly so many times.
    count: Option<u32>,
    reason: Option<At<String>>,
    requeue_count: Option<At<u32>>,
    /// The workload that preempted it.
    by: Option<At<String>>,
    cluster_queue: Option<At<String>>,
    flavor: Option<At<String>>,
    borrowing: Option<bool>,
    pods: Option<u32>,
    /// Narrows a metric to a LocalQueue or a ClusterQueue.
    queue: Option<At<String>>,
    #[cfg_attr(test, schemars(with = "Option<BoundText>"))]
    at_least: Option<At<String>>,
    #[cfg_attr(test, schemars(with = "Option<BoundText>"))]
    at_most: Option<At<String>>,
}

/// Fills in the rules of `metric` expectations. This comes last, since a figure's names are looked up in the whole
/// scenario.
pub(super) fn add_constraints(scenario: &mut Scenario, raw: &[Node]) -> Result<(), Diagnostic> {
    for (index, node) in raw.iter().enumerate().filter(|(_, node)| node.get("metric").is_some()) {
        let fields: ExpectationFields = node.read()?;
        let Some(metric) = &fields.metric else { continue };
        let mut figure = figure::parse(metric).map_err(|error| error.at(&metric.place))?;
        if let Some(queue) = &fields.queue {
            let selector =
                GroupSelector { by: GroupBy::Queue, name: Some(queue.value.clone()).filter(|name| name != "*") };
            if figure.selector.replace(selector).is_some() {
                return Err(queue.place.error("the metric names a group already").help("take `queue` out"));
            }
        }
        let place = &fields.queue.as_ref().unwrap_or(metric).place;
        let figure = figure::look_up(figure, scenario).map_err(|error| error.at(place))?;
        let mut constraints = Vec::new();
        for (text, at_most) in [(&fields.at_least, false), (&fields.at_most, true)] {
            let bound = named(text, |text| figure::bound(text, figure.unit()))?;
            constraints.extend(bound.map(|bound| Constraint { figure: figure.clone(), at_most, bound }));
        }
        if constraints.is_empty() {
            return Err(node.error("the metric has no bound").help("add `atMost` or `atLeast`"));
        }
        scenario.expectations[index].rule = Rule::Metric(constraints);
    }
    Ok(())
}

/// Looks up an optional name with `find`, and reports an error at the name's place.
fn named<T>(name: &Option<At<String>>, find: impl Fn(&str) -> Result<T, Diagnostic>) -> Result<Option<T>, Diagnostic> {
    name.as_ref().map(|name| find(name).map_err(|error| error.at(&name.place))).transpose()
}

pub fn resolve_expectation(names: &Catalog, node: &Node) -> Result<Expectation, Diagnostic> {
    let fields: ExpectationFields = node.read()?;
    kind_of(node, "expectation", &KINDS, &[])?;
    let rule = if let Some(event) = fields.event.as_ref().or(fields.never.as_ref()) {
        event_rule(names, event, &fields, node)?
    } else if let Some(condition) = &fields.eventually {
        let (after, within) = window(names, &fields)?;
        Rule::Eventually { condition: resolve_condition(names, condition)?, after, within }
    } else if let Some(condition) = &fields.consistently {
        let (after, lasts) = window(names, &fields)?;
        Rule::Consistently { condition: resolve_condition(names, condition)?, after, lasts }
    } else if fields.metric.is_some() {
        Rule::Metric(Vec::new())
    } else {
        let events =
            fields.order.iter().flatten().map(|event| event_ref(names, event)).collect::<Result<Vec<_>, _>>()?;
        if events.len() < 2 {
            return Err(node.error("an order needs two events or more").help("for one event, use `event`"));
        }
        Rule::Order(events)
    };
    Ok(Expectation { text: node.flow(), rule })
}

/// What an expectation counts from, and for how long.
fn window(names: &Catalog, fields: &ExpectationFields) -> Result<(Option<Moment>, Duration), Diagnostic> {
    let after = fields.after.as_ref().map(|after| moment(names, after)).transpose()?;
    Ok((after, fields.within.or(fields.lasts).map_or(Duration::NEVER, |window| window.0)))
}

fn event_rule(names: &Catalog, text: &At<String>, fields: &ExpectationFields, node: &Node) -> Result<Rule, Diagnostic> {
    let event = event_pattern(names, text)?;
    let details = resolve_details(names, event.name, fields, node)?;
    let (after, within) = window(names, fields)?;
    Ok(match fields.count {
        Some(_) if event.occurrence > 1 => {
            return Err(node.error("`count` counts every such event, not one of them").help("take the #number out"));
        }
        Some(count) => Rule::Count { event, details, after, within, count },
        None if fields.never.is_some() => Rule::Never { event, details, after, lasts: within },
        None => Rule::Happens { event: event_ref(names, text)?, details, after, within },
    })
}

/// Resolves the details that the event must have. A detail that such an event never has is refused, since a `never`
/// expectation with that detail would always pass.
fn resolve_details(
    names: &Catalog,
    event: EventName,
    fields: &ExpectationFields,
    node: &Node,
) -> Result<Details, Diagnostic> {
    let counted = ("requeueCount", if event.is_step() { event } else { EventName::Evicted });
    let has_pods = matches!(event, EventName::PodsReclaimed | EventName::Resized);
    let sized = ("pods", if has_pods { event } else { EventName::QuotaReserved });
    if let Some((key, only)) =
        DETAILS.into_iter().chain([counted, sized]).find(|&(key, only)| only != event && node.get(key).is_some())
    {
        let message = format!("{} has no `{key}`", event.word());
        return Err(node.place_of(key).error(message).help(format!("ask that of {}", only.word())));
    }
    let reason = |word: &str| {
        let mut reasons = event.reasons();
        if event == EventName::Evicted {
            reasons.push("Preempted");
        }
        let found = reasons.iter().copied().find(|reason| *reason == word);
        found.ok_or_else(|| suggest::unknown(&format!("reason of {}", event.word()), word, reasons.clone()))
    };
    Ok(Details {
        reason: named(&fields.reason, reason)?,
        requeue_count: fields.requeue_count.as_deref().copied(),
        by: named(&fields.by, |name| names.jobs.find(name))?,
        cluster_queue: named(&fields.cluster_queue, |name| names.cluster_queues.known("ClusterQueue", name))?,
        flavor: named(&fields.flavor, |name| names.flavors.known("flavor", name))?,
        borrowing: fields.borrowing,
        pods: fields.pods,
    })
}

fn event_pattern(names: &Catalog, text: &At<String>) -> Result<EventPattern, Diagnostic> {
    let resolved = split(text).and_then(|(workload, name, occurrence)| {
        let workload = (workload != "*").then(|| names.jobs.find(workload)).transpose()?;
        Ok(EventPattern { workload, name, occurrence })
    });
    resolved.map_err(|error| error.at(&text.place))
}

/// Resolves an `after`. An event of the timeline has a dot, and the name of a scripted event has none.
pub fn moment(names: &Catalog, text: &At<String>) -> Result<Moment, Diagnostic> {
    if text.contains('.') || names.events.is_empty() {
        return event_ref(names, text).map(Moment::Event);
    }
    let unknown = || suggest::unknown("event", text, names.events.keys().map(String::as_str)).at(&text.place);
    names.events.get(&text.value).map(|&(name, _)| Moment::Scripted(name)).ok_or_else(unknown)
}

fn event_ref(names: &Catalog, text: &At<String>) -> Result<EventRef, Diagnostic> {
    let EventPattern { workload, name, occurrence } = event_pattern(names, text)?;
    let any = || text.place.error("`*` stands for any workload only in `never`, and with `count`");
    Ok(EventRef { workload: workload.ok_or_else(|| any().help("name one workload"))?, name, occurrence })
}

/// Splits `WORKLOAD.Event#N`. A workload's name may hold dots, so the event is what follows the last dot.
fn split(text: &str) -> Result<(&str, EventName, u32), Diagnostic> {
    let malformed = || {
        Diagnostic::error(format!("{} is not an event", quoted(text)))
            .help("write WORKLOAD.Event, or WORKLOAD.Event#2 for the second, such as train.Evicted#2")
    };
    let (workload, event) = text.rsplit_once('.').ok_or_else(malformed)?;
    let (word, occurrence) = event.split_once('#').unwrap_or((event, "1"));
    let name = EventName::from_word(word).ok_or_else(|| suggest::unknown("event", word, words::<EventName>()))?;
    Ok((workload, name, occurrence.parse().ok().filter(|&occurrence| occurrence > 0).ok_or_else(malformed)?))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn occurrences_count_from_one() {
        assert_eq!(split("a.Evicted"), Ok(("a", EventName::Evicted, 1)));
        for text in ["a.Evicted#0", "a.Evicted#", "a.Evicted#-1", "a.Evicted#99999999999", "Evicted"] {
            assert!(split(text).is_err(), "{text}");
        }
    }

    proptest! {
        #[test]
        fn any_workload_name_can_be_referred_to(name in "[a.#/1]{0,6}\\PC{0,4}", occurrence in 1..u32::MAX) {
            let text = format!("{name}.Admitted#{occurrence}");
            prop_assert_eq!(split(&text), Ok((name.as_str(), EventName::Admitted, occurrence)));
        }

        #[test]
        fn any_text_is_refused_or_names_a_real_occurrence(text in "(a|\\.|#|0|7|-|Evicted|é){0,8}") {
            prop_assert!(split(&text).map_or(true, |(_, _, occurrence)| occurrence > 0));
        }
    }
}
