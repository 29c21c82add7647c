//! Reconstructs the Workloads of a history as they were at one instant.

use std::collections::BTreeMap;

use super::fleet::{FleetNames, ObservedCopy, Part};
use super::past::Past;
use super::rewind;
use super::usage::QueueUsage;
use crate::input::fields::identity::DEFAULT_NAMESPACE;
use crate::input::fields::rows::object_name;
use crate::input::fields::workload::WorkloadFields;
use crate::input::trace::dump::{ClassValues, Coverage, Merged, PodNodes, Version, WorkloadVersions, merge};
use crate::input::trace::{Texts, instant};
use crate::input::{Calendar, Diagnostic, JobName, Place, Trace, TraceRow};
use crate::model::{Duration, SharedSort, Time};
use crate::text::words::date;

/// For this long after an admission, the PodsReady condition may not have been written yet.
const MOMENT: Duration = Duration::SECOND.times(5);

#[derive(Default)]
pub struct Observed {
    /// The observed instant, as a date.
    pub now: Time,
    pub workloads: Vec<ObservedWorkload>,
    pub usage: Vec<QueueUsage>,
    pub coverage: Coverage,
    pub is_kueue_down: bool,
    /// In a fleet, each worker by name, at the same instant.
    pub workers: Vec<(String, Observed)>,
}

pub struct ObservedWorkload {
    /// The workload's name in the scenario.
    pub name: String,
    pub past: Past,
    /// The Workload's version at the observed instant. `None` if it has finished or been deleted.
    pub version: Option<Version>,
    pub nodes: Option<PodNodes>,
    /// Whether a PodsReady condition is expected. If not, pods count as ready from admission.
    pub shows_readiness: bool,
    /// The name of the slice that this Workload replaces.
    pub replaces: Option<String>,
    /// Set if this is a worker's copy of the manager's Workload of that name.
    pub copy: Option<ObservedCopy>,
}

/// The one instant at which all the clusters of a forecast are observed.
#[derive(Clone, Copy)]
pub struct Instant {
    pub date: Time,
    /// Whether it comes from `--now`.
    pub is_given: bool,
}

impl Instant {
    /// `now` is a date, or a time from the first creation in any of the histories. `file` is the first of those.
    pub fn find(histories: &[Merged], now: Option<&str>, file: &Place) -> Result<Instant, Diagnostic> {
        let no_dates = || {
            file.error("no Workload here has a timestamp, so it shows no cluster's state")
                .help("give what `kueue-sim snapshot` or `kubectl get workloads -A -o json` wrote")
        };
        let last = histories.iter().filter_map(|merged| merged.last).max().ok_or_else(no_dates)?;
        let workloads = histories.iter().flat_map(|merged| &merged.workloads);
        let first = workloads.filter_map(|workload| workload.history.created).min().unwrap_or(last);
        let flag = Place::named("--now");
        let found = now.map_or(Ok(last), |text| instant(text, Some(first))).map_err(|error| error.at(&flag))?;
        if found < first {
            let error = flag.error(format!("the history begins later, at {}", date(first)));
            return Err(error.help(format!("give a time from then to {}", date(last))));
        }
        Ok(Instant { date: found, is_given: now.is_some() })
    }
}

/// Observes one cluster, whose whole history is `merged`. `fleet` has the worker's name, unless the cluster is the
/// manager, and is `None` outside a fleet. The trace has a row for each job, the unfinished first.
pub fn observe(
    texts: &Texts,
    mut merged: Merged,
    Instant { date: now, is_given }: Instant,
    classes: &ClassValues,
    fleet: Option<(&mut FleetNames, Option<&str>)>,
) -> Result<(Observed, Trace), Diagnostic> {
    let (file, last, no_names) = (&texts.place, merged.last.unwrap_or(now), &mut FleetNames::default());
    let (names, worker) = match fleet {
        Some((names, None)) => {
            names.add_manager(&merged.workloads);
            (names, None)
        }
        fleet => fleet.unwrap_or((no_names, None)),
    };
    if now < last {
        merged = merge(&texts.files(), now)?;
    }
    let mut trace = Trace::new(file.clone());
    trace.warnings = [texts.warnings.clone(), merged.warnings].concat();
    trace.shows_workloads = true;
    trace.calendar = Some(Calendar { zero: now, last: now, load: 1.0 });
    if now > last + Duration::HOUR {
        let end = if is_given { "--now".into() } else { format!("{}, which another cluster shows", date(now)) };
        let message =
            format!("the history ends at {}; nothing is taken to have happened from then to {end}", date(last));
        trace.warnings.push(file.warning(message).help("take a new snapshot"));
    }
    let mut workloads = merged.workloads;
    workloads
        .retain(|workload| workload.history.has_pods && workload.history.created.is_none_or(|created| created <= now));
    for workload in workloads.iter_mut() {
        workload.history.keep_own_priority(classes);
    }
    let any_shows_readiness =
        workloads.iter().flat_map(|workload| &workload.versions).any(|each| shows_readiness(each, now));
    let mut overwritten = 0;
    let mut seen: Vec<_> = workloads
        .iter()
        .map(|workload| (workload, see(workload, now, any_shows_readiness, &mut overwritten)))
        .collect();
    seen.shared_sort_by_key(|(workload, seen)| (seen.version.is_none(), seen.past.created, &workload.history.uid));
    if overwritten > 0 {
        let message =
            format!("Workloads that were evicted after --now, and may not have been waiting then: {overwritten}");
        trace.warnings.push(file.warning(message).help("give a watch stream, or a dump from that time"));
    }
    let mut unmodelled = BTreeMap::new();
    let mut kept = Vec::with_capacity(seen.len());
    for (workload, mut seen) in seen {
        match names.part_of(worker, workload) {
            Part::Job(name) => add_row(&mut trace, workload, name, &mut seen)?,
            Part::Copy => {
                let mut finishes = workload.versions.iter().filter_map(|each| each.status.since("Finished"));
                let has_left_queue =
                    |last: &Version| last.status.admission.is_some() || last.status.all_evictions() > 0;
                seen.name = workload.prefix() + object_name(&workload.history.name);
                seen.copy = Some(ObservedCopy {
                    has_job: !workload.history.owners.is_empty() && seen.version.as_ref().is_some_and(has_left_queue),
                    is_finished: finishes.any(|(time, why)| time <= now && matches!(why, "Succeeded" | "Failed")),
                });
                kept.push(seen);
                continue;
            }
            Part::Orphan => continue,
        }
        for text in workload.history.unmodelled.iter().filter(|_| seen.version.is_some()) {
            unmodelled.entry(text).or_insert(&workload.place);
        }
        kept.push(seen);
    }
    trace.warnings.extend(unmodelled.into_iter().map(|(text, place)| place.not_modelled(*text)));
    let (coverage, is_kueue_down) = (merged.coverage, merged.is_kueue_down);
    Ok((Observed { now, workloads: kept, coverage, is_kueue_down, ..Observed::default() }, trace))
}

fn shows_readiness(version: &Version, now: Time) -> bool {
    version.time <= now && version.status.condition("PodsReady").is_some()
}

fn see(workload: &WorkloadVersions, now: Time, any_shows_readiness: bool, overwritten: &mut usize) -> ObservedWorkload {
    let (before, after) = workload
        .versions
        .split_at(workload.versions.iter().rposition(|each| each.time <= now).map_or(0, |last| last + 1));
    let between = after.first().and_then(|after| rewind::between(before.last(), after, now));
    *overwritten += usize::from(after.first().is_some_and(|after| rewind::is_overwritten(before.last(), after, now)));
    let versions: Vec<_> = before.iter().chain(&between).collect();
    let admitted = versions.last().and_then(|last| last.status.since("Admitted")).map(|(time, _)| time);
    let shows_readiness =
        versions.iter().chain(&after.first()).any(|each| each.status.condition("PodsReady").is_some())
            || any_shows_readiness && admitted.is_some_and(|admitted| now < admitted + MOMENT);
    let created = Time::ZERO + (workload.history.created.unwrap_or(now) - now);
    let past = Past { created, ..Past::of(&versions, workload.gone, shows_readiness, now) };
    let nodes = workload.nodes.as_ref().filter(|(found, _)| admitted.is_some_and(|admitted| admitted <= *found));
    let replaces = workload.history.slice.as_ref().and_then(|slice| slice.replaces.as_ref()?.split_once('/'));
    ObservedWorkload {
        name: String::new(),
        copy: None,
        replaces: replaces.map(|(_, name)| workload.prefix() + name),
        version: versions.last().filter(|_| past.ended.is_none()).map(|&last| last.clone()),
        nodes: nodes.map(|(_, nodes)| nodes.clone()),
        past,
        shows_readiness,
    }
}

/// Adds the Workload's row. An ended Workload is only a pattern for others, and gets a suffix to leave its name free.
fn add_row(
    trace: &mut Trace,
    workload: &WorkloadVersions,
    name: String,
    seen: &mut ObservedWorkload,
) -> Result<(), Diagnostic> {
    let history = &workload.history;
    let is_over = seen.version.is_none();
    let name = if is_over { format!("{name} (over)") } else { name };
    seen.name = workload.prefix() + &name;
    let namespace = history.fields.namespace.as_deref().unwrap_or(DEFAULT_NAMESPACE);
    for job in history.owners.iter().filter(|_| workload.gone.is_none()) {
        trace.owners.add(JobName::new(&job.kind, namespace, &job.name), &job.uid);
    }
    let row = TraceRow {
        line: workload.line_in(&trace.file),
        template: trace.intern(WorkloadFields::clone(&history.fields)),
        submit: Time::ZERO,
        // A forecast draws the real run time. `never` would mark a service if an override edits the row.
        runtime: Some(if history.serves() { Duration::NEVER } else { Duration::HOUR }),
        observed_start: None,
    };
    trace.push(&name, Some(history.uid.as_str()).filter(|uid| !uid.is_empty() && !is_over), row)
}
