//! What a trace knows of where it came from, by which job manifests are set beside it.

use rustc_hash::FxHashMap;

use crate::model::{Duration, Time};

/// How the dates of a history become times of the run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Calendar {
    /// The date of time zero.
    pub zero: Time,
    /// The last date that the history shows.
    pub last: Time,
    /// How many times as fast jobs arrive.
    pub load: f64,
}

impl Calendar {
    pub fn since_zero(&self, date: Time) -> Duration {
        (date - self.zero).scaled(1.0 / self.load)
    }
}

/// A job of any kind.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct JobName {
    pub kind: Box<str>,
    pub namespace: Box<str>,
    pub name: Box<str>,
}

impl JobName {
    pub fn new(kind: &str, namespace: &str, name: &str) -> JobName {
        JobName { kind: kind.into(), namespace: namespace.into(), name: name.into() }
    }
}

/// The jobs whose Workloads a dump has, each with its UID where that is known.
#[derive(Clone, Debug, Default)]
pub struct Owners(FxHashMap<JobName, Box<str>>);

impl Owners {
    /// `uid` is empty if it is not known.
    pub fn add(&mut self, job: JobName, uid: &str) {
        // A Deployment's Workloads belong to its pods, which are named `<deployment>-<revision>-<pod>`.
        if let Some(deployment) = job.name.rsplitn(3, '-').nth(2).filter(|_| &*job.kind == "Pod") {
            self.0.insert(JobName::new("Deployment", &job.namespace, deployment), "".into());
        }
        // A name that several jobs have had matches any of them.
        self.0
            .entry(job)
            .and_modify(|known| *known = if **known == *uid { uid } else { "" }.into())
            .or_insert(uid.into());
    }

    /// A job with the name of another, and its own UID, is a new one.
    pub fn has(&self, job: &JobName, uid: Option<&str>) -> bool {
        self.0.get(job).is_some_and(|known| known.is_empty() || uid.is_none_or(|uid| uid == &**known))
    }
}
