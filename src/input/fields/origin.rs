//! Keeps a trace's dates and the jobs that own its Workloads, so that job manifests can be matched to the trace.

use rustc_hash::FxHashMap;

use crate::model::{Duration, Time};

/// How the dates of a history become times of the run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Calendar {
    /// The date of time zero.
    pub zero: Time,
    /// The last date that the history shows.
    pub last: Time,
    /// The factor by which arrivals are sped up: at 2, the gaps between dates are halved.
    pub load: f64,
}

impl Calendar {
    pub fn since_zero(&self, date: Time) -> Duration {
        (date - self.zero).scaled(1.0 / self.load)
    }
}

/// Identifies a job object of any kind, such as a Job or a RayJob.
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

/// The jobs that own the Workloads of a dump, each with its UID. The UID is empty if it is unknown or ambiguous.
#[derive(Clone, Debug, Default)]
pub struct Owners(FxHashMap<JobName, Box<str>>);

impl Owners {
    /// Records a job as an owner. `uid` is empty if the job's UID is not known.
    pub fn add(&mut self, job: JobName, uid: &str) {
        // A Deployment's Workloads belong to its pods, which are named `<deployment>-<revision>-<pod>`.
        if let Some(deployment) = job.name.rsplitn(3, '-').nth(2).filter(|_| &*job.kind == "Pod") {
            self.0.insert(JobName::new("Deployment", &job.namespace, deployment), "".into());
        }
        // If jobs with different UIDs have had this name, forget the UID, so that the name matches any of those jobs.
        self.0
            .entry(job)
            .and_modify(|known| *known = if **known == *uid { uid } else { "" }.into())
            .or_insert(uid.into());
    }

    /// Whether the dump has a Workload of this job. A job with a known name but a different UID is another job.
    pub fn has(&self, job: &JobName, uid: Option<&str>) -> bool {
        self.0.get(job).is_some_and(|known| known.is_empty() || uid.is_none_or(|uid| uid == &**known))
    }
}
