//! Converts timeline events to text, the form in which they are shown and compared.

use super::placement;
use crate::model::{Admission, AsStr, Event, EventKind, FlavorResource, Names, Scenario, SharedSort, Time, WorkerId};

#[derive(Clone, Debug, PartialEq)]
pub struct TimelineCells {
    pub time: Time,
    /// `NAME@WORKER` for a Workload on a worker.
    pub workload: String,
    /// The length of `@WORKER`, or 0.
    pub suffix: usize,
    pub event: String,
    /// The filled cells of [`DETAILS`] in words, but for `by`.
    pub details: String,
    /// The preemptor, if any.
    pub by: String,
}

/// The columns that say more about an event, each with the word that goes before its value.
pub const DETAILS: [(&str, &str); 7] = [
    ("reason", ""),
    ("cluster_queue", "in "),
    ("flavors", ""),
    ("pods", "pods "),
    ("requeue_count", "count "),
    ("by", "by "),
    ("domains", "on "),
];

impl TimelineCells {
    pub fn new(time: Time, workload: &str, event: &str, cells: [&str; DETAILS.len()]) -> TimelineCells {
        let filled = DETAILS.iter().zip(cells).filter(|((column, _), cell)| !cell.is_empty() && *column != "by");
        let details = filled.map(|((_, word), cell)| format!("{word}{cell}")).collect::<Vec<_>>().join(", ");
        let [.., by, _] = cells;
        TimelineCells { time, workload: workload.into(), suffix: 0, event: event.into(), details, by: by.into() }
    }

    pub fn of(event: &Event, names: &Names) -> TimelineCells {
        let (mut flavors, kind) = (FlavorText::default(), &event.kind);
        let (cluster_queue, flavors, by) = match kind {
            EventKind::QuotaReserved(admission) => {
                (names.cluster_queues[admission.cluster_queue].as_str(), flavors.of(admission, names), "")
            }
            EventKind::Evicted { by: Some(by), .. } => ("", "", &names.workloads[*by]),
            _ => ("", "", ""),
        };
        let [pods, count] =
            [kind.pods(), kind.requeue_count()].map(|cell| cell.map_or(String::new(), |n| n.to_string()));
        let domains = match kind {
            EventKind::TopologyAssigned(admission) => placement::domains(admission, names),
            _ => String::new(),
        };
        TimelineCells::new(
            event.time,
            &names.workloads[event.workload],
            kind.name().word(),
            [kind.reason(), cluster_queue, flavors, &pods, &count, by, &domains],
        )
    }

    /// Like `of`, for an event on a worker or the manager.
    pub fn on_cluster(scenario: &Scenario, worker: Option<WorkerId>, event: &Event) -> TimelineCells {
        let name = worker.map_or("", |worker| &scenario.workers[worker].name);
        TimelineCells::of(event, &scenario.cluster(worker).names).on_worker(name)
    }

    /// Marks the row as one of that worker. An empty name is the manager.
    pub fn on_worker(mut self, name: &str) -> TimelineCells {
        if !name.is_empty() {
            self.workload.extend(["@", name]);
            self.suffix = 1 + name.len();
        }
        self
    }

    /// For a row of a worker, the workload's name without the worker's.
    pub fn name_on_worker(&self) -> Option<&str> {
        self.workload.get(..self.workload.len().checked_sub(self.suffix)?).filter(|_| self.suffix > 0)
    }

    /// Whether two rows are equal except for their times.
    pub fn is_like(&self, other: &TimelineCells) -> bool {
        [&self.workload, &self.event, &self.details, &self.by]
            == [&other.workload, &other.event, &other.details, &other.by]
    }

    /// The event and its details: `Evicted (PodsReadyTimeout, count 1)`.
    pub fn what(&self) -> String {
        if self.details.is_empty() { self.event.clone() } else { format!("{} ({})", self.event, self.all_details()) }
    }

    pub fn all_details(&self) -> String {
        if self.by.is_empty() { self.details.clone() } else { format!("{}, by {}", self.details, self.by) }
    }
}

/// Formats the `flavors` column: `cpu=spot memory=spot`. The buffers are reused from row to row.
#[derive(Default)]
pub struct FlavorText {
    keys: Vec<FlavorResource>,
    text: String,
}

impl FlavorText {
    pub fn of(&mut self, admission: &Admission, names: &Names) -> &str {
        let words = |key: &FlavorResource| (&names.resources[key.resource], &names.flavors[key.flavor]);
        self.keys.clear();
        self.keys.extend(admission.pod_sets.iter().flat_map(|set| &set.flavors));
        self.keys.shared_sort_by_key(words);
        self.keys.dedup();
        self.text.clear();
        for (resource, flavor) in self.keys.iter().map(words) {
            let gap = if self.text.is_empty() { "" } else { " " };
            self.text.extend([gap, resource, "=", flavor]);
        }
        &self.text
    }
}
