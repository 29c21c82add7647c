//! Builds a timeline of what happened on a real cluster, from the changes between the versions of each Workload.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::fleet::{FleetNames, Part};
use crate::input::Diagnostic;
use crate::input::trace::Texts;
use crate::input::trace::dump::{AdmissionStatus, Condition, Version, WorkloadStatus, WorkloadVersions, merge};
use crate::model::{SharedSort, Time};

/// A row of a timeline. Its time counts from the first creation.
#[derive(Default)]
pub struct TimelineRow {
    pub time: Time,
    pub workload: String,
    pub event: &'static str,
    pub reason: String,
    /// The row's other cells, by column name.
    pub cells: BTreeMap<&'static str, String>,
}

/// One Workload's past. The times of its rows are dates.
pub struct PastEvents {
    pub rows: Vec<TimelineRow>,
    /// How many evictions the status counts that no version shows: a dump has only the last eviction.
    pub hidden_evictions: usize,
}

/// By name, the past of each Workload that had been created by some date.
#[derive(Default)]
pub struct PastEventsByName(BTreeMap<String, PastEvents>);

impl PastEventsByName {
    /// `histories` has the manager's first, and each worker's with the worker's name. Copies are left out.
    pub fn read(histories: &[(Option<&str>, &Texts)], now: Time) -> Result<PastEventsByName, Diagnostic> {
        let (mut pasts, mut names) = (PastEventsByName::default(), FleetNames::default());
        for &(worker, texts) in histories {
            let merged = merge(&texts.files(), Time::NEVER)?;
            if worker.is_none() && histories.len() > 1 {
                names.add_manager(&merged.workloads);
            }
            pasts.add(&merged.workloads, now, &mut |workload| names.part_of(worker, workload));
        }
        Ok(pasts)
    }

    fn add(&mut self, workloads: &[WorkloadVersions], now: Time, part_of: &mut dyn FnMut(&WorkloadVersions) -> Part) {
        for (workload, mut past) in read_all(workloads) {
            past.rows.retain(|row| row.time <= now);
            let counted =
                workload.versions.iter().filter(|each| each.time <= now).map(|each| each.status.all_evictions());
            past.hidden_evictions = past.hidden_evictions.min(counted.max().unwrap_or(0) as usize);
            if !past.rows.is_empty()
                && let Part::Job(name) = part_of(workload)
            {
                self.0.insert(workload.prefix() + &name, past);
            }
        }
    }

    pub fn of(&self, name: &str) -> Option<&PastEvents> {
        self.0.get(name)
    }

    /// The names of the Workloads that have finished or been deleted.
    pub fn ended(&self) -> impl Iterator<Item = &str> {
        let has_ended = |past: &PastEvents| past.rows.iter().any(|row| matches!(row.event, "Finished" | "Deleted"));
        self.0.iter().filter(move |(_, past)| has_ended(past)).map(|(name, _)| name.as_str())
    }
}

fn read_all<'a>(workloads: &'a [WorkloadVersions]) -> Vec<(&'a WorkloadVersions, PastEvents)> {
    let workloads = || workloads.iter().filter(|workload| workload.history.has_pods);
    let names: FxHashMap<&str, String> =
        workloads().map(|workload| (workload.history.uid.as_str(), name(workload))).collect();
    let add_row = |workload: &'a WorkloadVersions| {
        let mut builder = TimelineBuilder { names: &names, rows: Vec::new(), cause: None, has_lost_a_pod: false };
        builder.add_workload(workload, workload.history.created?);
        let shown = builder.rows.iter().filter(|row| row.event == "Evicted").count();
        let counted = workload.versions.iter().map(|each| each.status.all_evictions() as usize).max().unwrap_or(0);
        Some((workload, PastEvents { rows: builder.rows, hidden_evictions: counted.saturating_sub(shown) }))
    };
    workloads().filter_map(add_row).collect()
}

/// Reads the timeline of all Workloads, in time order.
pub fn read(texts: &Texts) -> Result<(Vec<TimelineRow>, Vec<Diagnostic>), Diagnostic> {
    let merged = merge(&texts.files(), Time::NEVER)?;
    let pasts = read_all(&merged.workloads);
    let zero = pasts.iter().filter_map(|(workload, _)| workload.history.created).min().ok_or_else(|| {
        texts.place.error("no Workload here has a timestamp").help("give dumps or a watch stream of a cluster")
    })?;
    let (mut rows, mut with_gaps) = (Vec::new(), 0);
    for (workload, past) in pasts {
        with_gaps += usize::from(past.hidden_evictions > 0);
        let placed =
            |row: TimelineRow| TimelineRow { time: Time::ZERO + (row.time - zero), workload: name(workload), ..row };
        rows.extend(past.rows.into_iter().map(placed));
    }
    rows.shared_sort_by_key(|row| row.time);
    let mut warnings = [texts.warnings.clone(), merged.warnings].concat();
    warnings.extend((with_gaps > 0).then(|| {
        let message =
            format!("Workloads whose earlier admissions are missing, as a dump has only the last: {with_gaps}");
        texts.place.warning(message).help("`kueue-sim snapshot --watch` records every change")
    }));
    Ok((rows, warnings))
}

fn name(workload: &WorkloadVersions) -> String {
    workload.prefix() + &workload.history.name
}

struct TimelineBuilder<'a> {
    /// The name of each Workload, by UID.
    names: &'a FxHashMap<&'a str, String>,
    rows: Vec<TimelineRow>,
    /// Why Kueue is about to deactivate the Workload.
    cause: Option<String>,
    has_lost_a_pod: bool,
}

impl TimelineBuilder<'_> {
    fn add_row(&mut self, time: Time, event: &'static str, reason: &str) -> &mut BTreeMap<&'static str, String> {
        &mut self.rows.push_mut(TimelineRow { time, event, reason: reason.to_owned(), ..TimelineRow::default() }).cells
    }

    fn add_workload(&mut self, workload: &WorkloadVersions, created: Time) {
        self.add_row(created, "Created", "");
        let mut old = &Version::default();
        for new in
            workload.versions.iter().take_while(|version| version.deleted.is_none() || workload.versions.len() == 1)
        {
            let (first, latest) = (self.rows.len(), self.rows.last().map_or(created, |row| row.time));
            self.add_change(old, new);
            self.rows[first..].shared_sort_by_key(|row| row.time);
            for row in self.rows[first..].iter_mut() {
                row.time = row.time.max(latest);
            }
            old = new;
        }
        let latest = self.rows.last().filter(|_| old.status.since("Finished").is_none()).map(|row| row.time);
        workload.gone.zip(latest).inspect(|&(gone, latest)| _ = self.add_row(gone.max(latest), "Deleted", ""));
    }

    fn add_change(&mut self, before: &Version, after: &Version) {
        let (old, new) = (&before.status, &after.status);
        let rose = |kind| new.since(kind).filter(|&(time, _)| old.since(kind).is_none_or(|(since, _)| since != time));
        let fell = |kind| {
            let fallen = old.since(kind).is_some() && new.since(kind).is_none();
            fallen.then(|| new.condition(kind).and_then(Condition::time).unwrap_or(after.time))
        };
        self.cause = new.since("DeactivationTarget").map(|(_, cause)| cause.to_owned()).or(self.cause.take());
        if before.inactive != after.inactive {
            let shown = new.since("Evicted").filter(|(_, reason)| reason.starts_with("Deactivated"));
            let cause = self.cause.take().or(shown.and_then(|(_, reason)| Some(reason.split_once("DueTo")?.1.into())));
            match after.inactive {
                true => self.add_row(
                    shown.map_or(after.time, |(time, _)| time),
                    "Deactivated",
                    cause.as_deref().unwrap_or("User"),
                ),
                false => self.add_row(after.time, "Reactivated", ""),
            };
        }
        if let Some(((time, _), admission)) = rose("QuotaReserved").zip(new.admission.as_deref()) {
            self.add_row(time, "QuotaReserved", "").extend(reservation(admission));
        }
        if !domains(new).is_empty() && domains(new) != domains(old) {
            let time = rose("QuotaReserved").map_or(after.time, |(time, _)| time);
            self.add_row(time, "TopologyAssigned", "").insert("domains", domains(new));
        }
        self.add_checks(old, new);
        if let Some((time, _)) = rose("Admitted") {
            self.has_lost_a_pod = false;
            self.add_row(time, "Admitted", "");
        }
        if reclaimed(new) > reclaimed(old) && new.since("Finished").is_none() {
            self.add_row(after.time, "PodsReclaimed", "").insert("pods", reclaimed(new).to_string());
        }
        // Kueue can give the reason Recovered to a workload that is admitted again within moments of an eviction.
        if let Some((time, reason)) = rose("PodsReady") {
            let is_recovery = self.has_lost_a_pod || reason == "Recovered" && old.conditions.is_empty();
            self.add_row(time, "PodsReady", if is_recovery { "Recovered" } else { "Started" });
        }
        if let Some(time) =
            fell("PodsReady").filter(|_| new.since("Admitted").is_some() && new.since("Evicted").is_none())
        {
            self.has_lost_a_pod = true;
            self.add_row(time, "PodsNotReady", "");
        }
        rose("Evicted").inspect(|&(time, _)| self.add_eviction(time, new));
        let released = fell("QuotaReserved").inspect(|&time| _ = self.add_row(time, "QuotaReleased", ""));
        // Requeued stays true from one preemption to the next.
        if let Some((time, reason)) = new.since("Requeued").filter(|_| new.since("QuotaReserved").is_none())
            && (released.is_some() || rose("Requeued").is_some())
        {
            self.add_row(time.max(released.unwrap_or(time)), "Requeued", reason);
        }
        match rose("Finished") {
            Some((time, "OwnerNotFound")) => _ = self.add_row(time, "Deleted", ""),
            Some((time, reason)) => _ = self.add_row(time, "Finished", reason),
            None => {}
        }
    }

    fn add_checks(&mut self, old: &WorkloadStatus, new: &WorkloadStatus) {
        for check in new.admission_checks.iter().filter(|check| check.state != "Pending") {
            let is_known =
                old.admission_checks.iter().any(|each| (&each.name, &each.state) == (&check.name, &check.state));
            if let Some(stamp) = check.last_transition_time.filter(|_| !is_known) {
                self.add_row(stamp.0, "CheckAnswered", &check.state).insert("check", check.name.clone());
            }
        }
    }

    fn add_eviction(&mut self, time: Time, status: &WorkloadStatus) {
        let reason = status.eviction();
        let preemptor = status.condition("Evicted").and_then(|evicted| self.names.get(evicted.preemptor.0.as_deref()?));
        let cells = self.add_row(time, "Evicted", &reason);
        if reason == "PodsReadyTimeout" {
            cells.insert("requeue_count", status.requeue_state.count.to_string());
        }
        cells.extend(preemptor.map(|name| ("by", name.clone())));
    }
}

fn reservation(admission: &AdmissionStatus) -> [(&'static str, String); 3] {
    let sets = &admission.pod_set_assignments;
    let flavors: BTreeSet<_> = sets.iter().flat_map(|set| &set.flavors).collect();
    let flavors: Vec<_> = flavors.into_iter().map(|(resource, flavor)| format!("{resource}={flavor}")).collect();
    let pods: u64 = sets.iter().filter_map(|set| set.count).map(u64::from).sum();
    [("cluster_queue", admission.cluster_queue.clone()), ("flavors", flavors.join(" ")), ("pods", pods.to_string())]
}

fn domains(status: &WorkloadStatus) -> String {
    let sets = status.admission.as_ref().map_or(&[][..], |admission| &admission.pod_set_assignments);
    let mut domains = Vec::new();
    for set in sets {
        let prefix = if sets.len() > 1 { format!("{}:", set.name) } else { String::new() };
        let assigned = set.topology_assignment.iter().flat_map(|assigned| assigned.domains());
        domains.extend(assigned.map(|(domain, pods)| format!("{prefix}{domain}={pods}")));
    }
    domains.shared_sort();
    domains.join(" ")
}

fn reclaimed(status: &WorkloadStatus) -> u64 {
    status.reclaimable_pods.iter().map(|set| u64::from(set.count)).sum()
}
