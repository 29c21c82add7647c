//! Resolves the conditions of `waitFor`, `eventually` and `consistently`.

use serde::Deserialize;

use super::catalog::Catalog;
use super::script::known_queue;
use crate::input::Diagnostic;
use crate::input::syntax::document::At;
use crate::input::syntax::values::Word;
use crate::model::{Condition, CountedQueue, Status};

/// A `workload` with `is` or `isNot`, or a `clusterQueue` or `queue` with some of its counts.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ConditionFields {
    workload: Option<String>,
    is: Option<Word<Status>>,
    is_not: Option<Word<Status>>,
    cluster_queue: Option<String>,
    /// A LocalQueue.
    queue: Option<String>,
    /// How many active workloads hold no quota.
    pending: Option<u32>,
    /// How many workloads hold quota, admitted or not.
    reserving: Option<u32>,
    admitted: Option<u32>,
}

pub fn resolve_condition(names: &Catalog, fields: &At<ConditionFields>) -> Result<Condition, Diagnostic> {
    let counts = [fields.pending, fields.reserving, fields.admitted];
    let subject = (&fields.workload, &fields.cluster_queue, &fields.queue);
    let condition = match (subject, (fields.is, fields.is_not), counts == [None; 3]) {
        ((Some(name), None, None), (Some(Word(status)), None) | (None, Some(Word(status))), true) => {
            names.jobs.find(name).map(|workload| Condition::Workload { workload, status, is: fields.is.is_some() })
        }
        ((None, Some(name), None), (None, None), false) => {
            let queue = names.cluster_queues.known("ClusterQueue", name);
            queue.map(|id| Condition::Counts { queue: CountedQueue::Cluster(id), counts })
        }
        ((None, None, Some(name)), (None, None), false) => {
            known_queue(names, name).map(|id| Condition::Counts { queue: CountedQueue::Local(id), counts })
        }
        _ => Err(Diagnostic::error("a condition says one thing of one workload, or gives counts of one queue")
            .help("write it like {workload: a, is: Admitted} or {clusterQueue: main, pending: 2, admitted: 1}")),
    };
    condition.map_err(|error| error.at(&fields.place))
}
