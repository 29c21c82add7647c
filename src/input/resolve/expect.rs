//! Expectations, and the references to events that they are made of.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Resolver, kind_of};
use crate::input::document::{At, Node};
use crate::input::duration::{self, Duration};
use crate::input::values::{Word, scalar, words};
use crate::input::{InputError, quoted, suggest};
use crate::model::{Details, EventName, EventRef, Expectation, Metric, QueueRef, Rule, Span, Worded};

const KINDS: [(&str, &[&str]); 4] = [
    (
        "event",
        &["after", "within", "count", "reason", "requeueCount", "by", "clusterQueue", "flavor", "borrowing", "pods"],
    ),
    ("never", &["after", "for", "reason", "requeueCount", "by", "clusterQueue", "flavor", "borrowing", "pods"]),
    ("order", &[]),
    ("metric", &["queue", "atLeast", "atMost"]),
];

/// The details that only one event has.
const DETAILS: [(&str, EventName); 4] = [
    ("by", EventName::Evicted),
    ("clusterQueue", EventName::QuotaReserved),
    ("flavor", EventName::QuotaReserved),
    ("borrowing", EventName::QuotaReserved),
];

/// One of `event`, `never`, `order` and `metric`. `a.Evicted#2` is the second Evicted event of workload `a`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ExpectationFields {
    /// This event happens.
    event: Option<At<String>>,
    /// This event does not happen.
    never: Option<At<String>>,
    /// These events happen in this order.
    order: Option<Vec<At<String>>>,
    /// This figure of the summary is within `atLeast` and `atMost`.
    metric: Option<Word<Metric>>,
    /// Count from this event, not from time zero.
    after: Option<At<String>>,
    within: Option<Duration>,
    #[serde(rename = "for")]
    lasts: Option<Duration>,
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
    at_least: Option<Bound>,
    at_most: Option<Bound>,
}

/// A count, or seconds.
#[derive(Clone, Copy)]
struct Bound(f64);

scalar!(Bound, "a number, or a duration such as 10m");

impl FromStr for Bound {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Bound, InputError> {
        let number = text.parse().ok().filter(|number: &f64| number.is_finite());
        number.map_or_else(|| duration::parse(text).map(Span::seconds), Ok).map(Bound)
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Looks up a name that may be left out, and reports a fault at its place.
fn named<T>(name: &Option<At<String>>, find: impl Fn(&str) -> Result<T, InputError>) -> Result<Option<T>, InputError> {
    name.as_ref().map(|name| find(name).map_err(|error| error.at(&name.place))).transpose()
}

impl Resolver<'_> {
    pub(super) fn expectation(&self, node: &Node) -> Result<Expectation, InputError> {
        let fields: ExpectationFields = node.read()?;
        kind_of(node, "expectation", &KINDS, &[])?;
        let rule = if let Some(event) = fields.event.as_ref().or(fields.never.as_ref()) {
            self.event_rule(self.event(event)?, &fields, node)?
        } else if let Some(Word(metric)) = fields.metric {
            let (at_least, at_most) = (fields.at_least.map(|bound| bound.0), fields.at_most.map(|bound| bound.0));
            if at_least.or(at_most).is_none() {
                return Err(node.error("the metric has no bound").fix("add `atMost` or `atLeast`"));
            }
            Rule::Metric { metric, queue: named(&fields.queue, |name| self.any_queue(name))?, at_least, at_most }
        } else {
            let events = fields.order.iter().flatten().map(|event| self.event(event)).collect::<Result<Vec<_>, _>>()?;
            if events.len() < 2 {
                return Err(node.error("an order needs two events or more").fix("for one event, use `event`"));
            }
            Rule::Order(events)
        };
        Ok(Expectation { text: node.flow(), rule })
    }

    fn event_rule(&self, event: EventRef, fields: &ExpectationFields, node: &Node) -> Result<Rule, InputError> {
        let details = self.details(event.name, fields, node)?;
        let after = fields.after.as_ref().map(|after| self.event(after)).transpose()?;
        let within = fields.within.or(fields.lasts).map_or(Span::NEVER, |window| window.0);
        Ok(match fields.count {
            Some(_) if event.occurrence > 1 => {
                return Err(node.error("`count` counts every such event, not one of them").fix("take the #number out"));
            }
            Some(count) => Rule::Count { event, details, after, within, count },
            None if fields.never.is_some() => Rule::Never { event, details, after, lasts: within },
            None => Rule::Happens { event, details, after, within },
        })
    }

    /// A detail that the event cannot have is refused: with it, a `never` would always pass.
    fn details(&self, event: EventName, fields: &ExpectationFields, node: &Node) -> Result<Details, InputError> {
        let counted = ("requeueCount", if event.is_step() { event } else { EventName::Evicted });
        let sized = ("pods", if event == EventName::PodsReclaimed { event } else { EventName::QuotaReserved });
        if let Some((key, only)) =
            DETAILS.into_iter().chain([counted, sized]).find(|&(key, only)| only != event && node.get(key).is_some())
        {
            let message = format!("{} has no `{key}`", event.word());
            return Err(node.place_of(key).error(message).fix(format!("ask that of {}", only.word())));
        }
        let mut reasons = event.reasons();
        reasons.extend((event == EventName::Evicted).then_some("Preempted"));
        let reason = |word: &str| {
            let found = reasons.iter().copied().find(|reason| *reason == word);
            found.ok_or_else(|| suggest::unknown(&format!("reason of {}", event.word()), word, reasons.clone()))
        };
        Ok(Details {
            reason: named(&fields.reason, reason)?,
            requeue_count: fields.requeue_count.as_deref().copied(),
            by: named(&fields.by, |name| self.names.workload(name))?,
            cluster_queue: named(&fields.cluster_queue, |name| self.names.cluster_queues.known("ClusterQueue", name))?,
            flavor: named(&fields.flavor, |name| self.names.flavors.known("flavor", name))?,
            borrowing: fields.borrowing,
            pods: fields.pods,
        })
    }

    fn any_queue(&self, name: &str) -> Result<QueueRef, InputError> {
        let cluster = || self.names.cluster_queues.known("ClusterQueue", name).map(QueueRef::Cluster);
        self.known_queue(name).map(QueueRef::Local).or_else(|error| cluster().map_err(|_| error))
    }

    pub(super) fn event(&self, text: &At<String>) -> Result<EventRef, InputError> {
        let resolved = split(text).and_then(|(workload, name, occurrence)| {
            Ok(EventRef { workload: self.names.workload(workload)?, name, occurrence })
        });
        resolved.map_err(|error| error.at(&text.place))
    }
}

/// A workload's name may hold dots, so the event is what follows the last.
fn split(text: &str) -> Result<(&str, EventName, u32), InputError> {
    let malformed = || {
        InputError::new(format!("{} is not an event", quoted(text)))
            .fix("write WORKLOAD.Event, or WORKLOAD.Event#2 for the second, such as train.Evicted#2")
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
