//! What a scenario expects of its timeline.

use super::{ClusterQueueId, Condition, Constraint, Duration, EventName, FlavorId, JobId, Symbol};

/// `a.Evicted#2`: the second Evicted event of workload `a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct EventRef {
    pub workload: JobId,
    pub name: EventName,
    /// Counted from 1.
    pub occurrence: u32,
}

/// What `after` names: an event of the timeline, or a scripted event by its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Moment {
    Event(EventRef),
    Scripted(Symbol),
}

/// Like an [`EventRef`], but can match any workload: `*.Evicted`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EventPattern {
    pub workload: Option<JobId>,
    pub name: EventName,
    /// Counted from 1, for each workload.
    pub occurrence: u32,
}

impl From<EventRef> for EventPattern {
    fn from(EventRef { workload, name, occurrence }: EventRef) -> EventPattern {
        EventPattern { workload: Some(workload), name, occurrence }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Expectation {
    /// The expectation as the user wrote it, on one line.
    pub text: String,
    pub rule: Rule,
}

/// What an expectation checks. `within` and `lasts` are `NEVER` where the user gave no `within` or `for`.
#[derive(Clone, Debug, PartialEq)]
pub enum Rule {
    Happens {
        event: EventRef,
        details: Details,
        after: Option<Moment>,
        within: Duration,
    },
    /// Exactly `count` events with this name and these details fall in the window.
    Count {
        event: EventPattern,
        details: Details,
        after: Option<Moment>,
        within: Duration,
        count: u32,
    },
    Never {
        event: EventPattern,
        details: Details,
        after: Option<Moment>,
        lasts: Duration,
    },
    Eventually {
        condition: Condition,
        after: Option<Moment>,
        within: Duration,
    },
    Consistently {
        condition: Condition,
        after: Option<Moment>,
        lasts: Duration,
    },
    Order(Vec<EventRef>),
    /// `atLeast`, `atMost` or both.
    Metric(Vec<Constraint>),
}

/// The values that an event must have; a field that is `None` accepts anything.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Details {
    /// One of [`EventName::reasons`], or `Preempted` for any preemption.
    pub reason: Option<&'static str>,
    pub requeue_count: Option<u32>,
    pub by: Option<JobId>,
    pub cluster_queue: Option<ClusterQueueId>,
    pub flavor: Option<FlavorId>,
    pub borrowing: Option<bool>,
    pub pods: Option<u32>,
}
