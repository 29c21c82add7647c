//! Words a change of settings as what an admin would do: "send a job that times out to the back of the queue".

use crate::input::Override;
use crate::input::scenario::overrides::{EACH, PODS_READY};
use crate::text::words;

/// A sentence that holds more changes than this is harder to read than the table of changes.
const MOST_CHANGES: usize = 3;

/// The changes as an order, in lower case. `None` if there are none, or too many for a sentence.
pub fn in_words(changes: &[Override]) -> Option<String> {
    let phrases = Vec::from_iter(changes.iter().map(one_in_words));
    let (last, others) = phrases.split_last().filter(|_| changes.len() <= MOST_CHANGES)?;
    Some(if others.is_empty() { last.clone() } else { format!("{}, and {last}", others.join(", ")) })
}

/// The changes by the fields to edit, in lower case.
pub fn by_field(changes: &[Override]) -> String {
    let one = |change: &Override| {
        let (worker, path) = change.path();
        let edit = match (path.split_first(), change.value.as_str()) {
            (Some((first, field)), "none") if first == "kueue" => {
                format!("remove {} from Kueue's Configuration", field.join("."))
            }
            (Some((first, field)), value) if first == "kueue" && field.len() > 1 => {
                format!("set {} to {value} in Kueue's Configuration", field.join("."))
            }
            _ => return one_in_words(change),
        };
        on_worker(edit, worker.as_deref())
    };
    Vec::from_iter(changes.iter().map(one)).join(", and ")
}

fn on_worker(phrase: String, worker: Option<&str>) -> String {
    match worker {
        None => phrase,
        Some(EACH) => format!("{phrase} on every worker"),
        Some(worker) => format!("{phrase} on worker {worker}"),
    }
}

fn one_in_words(change: &Override) -> String {
    let ((worker, path), value) = (change.path(), change.value.as_str());
    let seconds = || value.parse().map_or_else(|_| value.to_owned(), words::duration);
    let phrase = match (&Vec::from_iter(path.iter().map(String::as_str))[..], value) {
        (["kueue", PODS_READY], "on") => "evict a job whose pods do not start".into(),
        (["kueue", PODS_READY], "off") => "never evict a job whose pods do not start".into(),
        (["kueue", "fairSharing"], "on" | "off") => format!("turn fair sharing {value}"),
        (["kueue", "admissionFairSharing"], "on" | "off") => format!("turn admission fair sharing {value}"),
        (["kueue", PODS_READY, .., field], _) => match (*field, value) {
            ("timestamp", "Eviction") => "send a job that times out to the back of the queue".into(),
            ("timestamp", "Creation") => "let a job that times out keep its place in the queue".into(),
            ("backoffLimitCount", "none") => "keep retrying a job that times out".into(),
            ("backoffLimitCount", "0") => "give up on a job at its first timeout".into(),
            ("backoffLimitCount", "1") => "give up on a job after one retry".into(),
            ("backoffLimitCount", _) => format!("give up on a job after {value} retries"),
            ("blockAdmission", "true") => "admit no job until the last one's pods are ready".into(),
            ("blockAdmission", "false") => "admit jobs while others' pods are starting".into(),
            (_, "none") => format!("remove {field}"),
            ("timeout", _) => format!("give a job's pods {value} to be ready"),
            ("unscheduledTimeout", _) => format!("give a job's pods {value} to find nodes"),
            ("backoffBaseSeconds", _) => format!("wait {} before the first retry", seconds()),
            ("backoffMaxSeconds", _) => format!("wait at most {} before a retry", seconds()),
            _ => format!("set {field} to {value}"),
        },
        (["kueue", "multiKueue", "dispatcherName"], _) => format!("use the dispatcher {value}"),
        (["release"], _) => format!("run Kueue {value}"),
        (["capacity", flavor], "0") => format!("give up the quota and nodes of “{flavor}”"),
        (["capacity"], _) => format!("have {value} times today's quota and nodes"),
        (["capacity", flavor], _) => format!("have {value} times today's quota and nodes of “{flavor}”"),
        (["size", pool], _) if let Ok(nodes) = value.parse() => {
            format!("have {} in the pool “{pool}”", words::counted(nodes, "node"))
        }
        _ => format!("set {} to {value}", change.key_on_cluster()),
    };
    on_worker(phrase, worker.as_deref())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn changes(text: &str) -> Vec<Override> {
        text.split(' ').map(|change| change.parse().unwrap()).collect()
    }

    #[test]
    fn a_key_reads_the_same_however_it_is_spelled() {
        let long = changes("kueue.waitForPodsReady.requeuingStrategy.backoffBaseSeconds=300");
        assert_eq!(in_words(&long).unwrap(), "wait 5m before the first retry");
        assert_eq!(in_words(&long), in_words(&changes("backoffBaseSeconds=300")));
    }

    #[test]
    fn an_unknown_key_is_named_and_so_is_its_worker() {
        let told = in_words(&changes("workers[*].timeout=5m workers[east].ClusterQueue/a.spec.cohortName=b")).unwrap();
        let expected = "give a job's pods 5m to be ready on every worker, and set ClusterQueue/a.spec.cohortName to b \
                        on worker east";
        assert_eq!(told, expected);
    }

    #[test]
    fn a_field_of_the_configuration_has_its_whole_path() {
        let expected = "remove waitForPodsReady.requeuingStrategy.backoffLimitCount from Kueue's Configuration";
        assert_eq!(by_field(&changes("backoffLimitCount=none")), expected);
    }
}
