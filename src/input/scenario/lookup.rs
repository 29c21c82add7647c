//! Finds the workload or the queue that a user has typed the name of.

use crate::input::syntax::suggest;
use crate::input::{Diagnostic, quoted};
use crate::model::{LocalQueueId, Object, Scenario};
use crate::text::words;

fn split(name: &str) -> (Option<&str>, &str) {
    name.split_once('/').map_or((None, name), |(namespace, bare)| (Some(namespace), bare))
}

/// Finds a workload's full name. If only one workload fits, the user may leave out the namespace, or type the job's
/// name in place of its Workload's.
pub fn workload<'a>(typed: &str, known: impl Iterator<Item = &'a str>) -> Result<&'a str, Diagnostic> {
    let (known, (namespace, bare)) = (known.collect::<Vec<_>>(), split(typed));
    if let Some(name) = known.iter().find(|&&name| name == typed) {
        return Ok(name);
    }
    let is_in_namespace = |name: &str| namespace.is_none_or(|typed| typed == split(name).0.unwrap_or("default"));
    let fitting = |fits: &dyn Fn(&str) -> bool| -> Vec<&str> {
        known.iter().copied().filter(|name| is_in_namespace(name) && fits(name)).collect()
    };
    let mut found = fitting(&|name| split(name).1 == bare);
    if found.is_empty() {
        found = fitting(&|name| words::job_of_workload(name) == Some(bare));
    }
    match found[..] {
        [] => Err(suggest::unknown_workload(typed, known)),
        [only] => Ok(only),
        _ => Err(Diagnostic::error(format!("{} is in several namespaces, or has several Workloads", quoted(typed)))
            .help(format!("name one of {}", words::some_of(found)))),
    }
}

/// The LocalQueues with the typed name, in any namespace that fits, or else the LocalQueues of that ClusterQueue.
pub fn queues(typed: &str, scenario: &Scenario) -> Result<Vec<LocalQueueId>, Diagnostic> {
    let names = &scenario.names;
    let fits = |shown: &str| shown == typed || split(shown).1 == typed || split(typed).1 == shown;
    let mut found: Vec<_> = names.local_queues.iter().filter(|(_, shown)| fits(shown)).map(|(id, _)| id).collect();
    if found.is_empty() {
        found.extend(scenario.objects.iter().filter_map(|object| match object {
            Object::LocalQueue(id, spec) if names.cluster_queues[spec.cluster_queue] == typed => Some(*id),
            _ => None,
        }));
    }
    let known = names.local_queues.values().chain(names.cluster_queues.values()).map(String::as_str);
    if found.is_empty() { Err(suggest::unknown("queue", typed, known)) } else { Ok(found) }
}
