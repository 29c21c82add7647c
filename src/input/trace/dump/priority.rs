//! Handles Workloads whose priority differs from their class's. Kueue uses `spec.priority`, which an admin may change.

use std::cmp::Reverse;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::history::WorkloadHistory;
use super::merge::WorkloadVersions;

/// By `KIND/NAME`, the value of each priority class.
pub type ClassValues = FxHashMap<String, i32>;

/// The most common priority among the Workloads of each class. The lowest wins a tie.
pub fn usual_values(workloads: &[WorkloadVersions]) -> ClassValues {
    let mut counts: FxHashMap<&str, FxHashMap<i32, usize>> = FxHashMap::default();
    for history in workloads.iter().map(|workload| &workload.history) {
        if let Some((class, priority)) = history.fields.priority_class.as_ref().zip(history.priority) {
            *counts.entry(class).or_default().entry(priority).or_default() += 1;
        }
    }
    let commonest = |counts: FxHashMap<_, _>| counts.into_iter().min_by_key(|&(value, count)| (Reverse(count), value));
    counts.into_iter().filter_map(|(class, counts)| Some((class.to_owned(), commonest(counts)?.0))).collect()
}

impl WorkloadHistory {
    /// Takes the class off a Workload that has another priority, since a class comes before a number in a scenario.
    pub fn keep_own_priority(&mut self, classes: &ClassValues) {
        let of_class = self.fields.priority_class.as_ref().and_then(|class| classes.get(class));
        if of_class.zip(self.priority).is_none_or(|(&of_class, own)| of_class == own) {
            return;
        }
        let fields = Arc::make_mut(&mut self.fields);
        let class = fields.priority_class.take().unwrap_or_default();
        if let Some(of_pods) = class.strip_prefix("PriorityClass/") {
            fields.pod_priority_class.get_or_insert(of_pods.to_owned());
        }
    }
}
