//! Groups similar workloads, whose past run times predict each other's. Keys are hashed from names, not ids, so they
//! are the same under every variant.

use crate::engine::mix;
use crate::model::{Job, LocalQueueId, RngKey, Scenario, Shape, ShapeId, Table};
use crate::text::words::job_of_workload;

/// A hash for each level of similarity, narrowest first: the same name apart from numbers, the same size, the same
/// LocalQueue, and all workloads.
#[derive(Clone, Copy, Debug)]
pub struct SimilarityKey(pub [u64; 4]);

impl SimilarityKey {
    /// The index of the LocalQueue level.
    pub const QUEUE: usize = 2;
    /// The hash at the widest level, which all workloads share.
    pub const ALL: u64 = 0;
}

pub struct SimilarityKeys {
    queues: Table<LocalQueueId, u64>,
    sizes: Table<ShapeId, u64>,
}

impl SimilarityKeys {
    pub fn new(scenario: &Scenario) -> Self {
        let names = &scenario.names;
        let size = |shape: &Shape| {
            shape.pod_sets.iter().fold(0, |hash, set| {
                let requests =
                    set.requests.iter().map(|&(id, amount)| mix(RngKey::of(&names.resources[id]).0, amount.0 as u64));
                mix(hash, requests.fold(set.pods.into(), u64::wrapping_add))
            })
        };
        SimilarityKeys {
            queues: names.local_queues.values().map(|name| RngKey::of(name).0).collect(),
            sizes: scenario.shapes.values().map(size).collect(),
        }
    }

    pub fn of(&self, workload: &Job, name: &str) -> SimilarityKey {
        let queue = self.queues[workload.queue];
        let size = mix(queue, self.sizes[workload.shape]);
        SimilarityKey([mix(size, stem(name).0), size, queue, SimilarityKey::ALL])
    }
}

/// Hashes a name without its numbers. A Job and a Workload such as `nightly-29` and `job-nightly-30-4fe1c` hash alike.
fn stem(name: &str) -> RngKey {
    let name = name.rsplit('/').next().unwrap_or(name).split([' ', '~']).next().unwrap_or(name);
    let words = job_of_workload(name).unwrap_or(name).split(['-', '_', '.']);
    let words = words.map(|word| word.trim_end_matches(|each: char| each.is_ascii_digit()));
    words.filter(|word| !word.contains(|each: char| each.is_ascii_digit())).fold(RngKey(0), RngKey::and)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_and_what_kueue_adds_are_no_part_of_a_name() {
        assert_eq!(stem("team/job-nightly-30-4fe1c (over)"), stem("nightly-29"));
        assert_ne!(stem("job-nightly-30-4fe1c"), stem("job-sweep-30-4fe1c"));
    }
}
