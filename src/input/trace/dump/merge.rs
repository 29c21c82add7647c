//! Merges dumps and watch streams into one history, which has every version of each Workload, by UID.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;

use super::coverage::Coverage;
use super::history::WorkloadHistory;
use super::list::{ObjectList, SharedFields};
use super::object::{DumpedObject, PodNodes};
use super::status::{Condition, WorkloadStatus};
use crate::input::fields::identity::DEFAULT_NAMESPACE;
use crate::input::syntax::document;
use crate::input::syntax::document::Node;
use crate::input::trace::json;
use crate::input::trace::table::LineFinder;
use crate::input::{Code, Diagnostic, Place};
use crate::model::{Duration, Hold, SharedSort, Time};

const BEFORE_ALL: Time = Time(i64::MIN);

/// One observed version of a Workload object.
#[derive(Clone, Default)]
pub struct Version {
    /// The earliest time at which this version can have been written.
    pub time: Time,
    /// The object's `resourceVersion`.
    pub number: u64,
    pub inactive: bool,
    pub deleted: Option<Time>,
    pub has_admission_gate: bool,
    pub status: WorkloadStatus,
}

impl Version {
    /// Why Kueue does not queue the Workload, or will not once its eviction is over. The admission gate annotation
    /// counts only if `heeds_gates`, which is the feature gate AdmissionGatedBy.
    pub fn hold(&self, heeds_gates: bool) -> Option<Hold> {
        let status = &self.status;
        let reserved = status.condition("QuotaReserved");
        let has_quota = reserved.is_some_and(Condition::holds);
        if has_quota && status.since("Evicted").is_none() {
            return None;
        }
        match reserved.map_or("", |reserved| &reserved.reason) {
            "OnHold" => Some(Hold::OnHold),
            "AdmissionGated" => Some(Hold::AdmissionGated),
            _ if self.has_admission_gate && heeds_gates => Some(Hold::AdmissionGated),
            _ => status.since("WaitingForReplacementPods").map(|_| Hold::WaitingForReplacementPods),
        }
    }
}

pub struct WorkloadVersions {
    /// The history that the last version shows. Boxed because it is large and is moved through several lists.
    pub history: Box<WorkloadHistory>,
    pub place: Place,
    /// Oldest first. Never empty.
    pub versions: Vec<Version>,
    /// When the Workload was deleted.
    pub gone: Option<Time>,
    /// When a snapshot last found the Workload's pods, and on which nodes.
    pub nodes: Option<(Time, PodNodes)>,
    /// The rank of the version that `history` comes from. A version that ranks as high or higher replaces `history`.
    rank: (bool, i128, Time),
    last_seen: Time,
}

pub struct Merged {
    /// The Workloads, in the order in which the files first show them.
    pub workloads: Vec<WorkloadVersions>,
    /// The last instant that the files show.
    pub last: Option<Time>,
    pub coverage: Coverage,
    /// Whether Kueue had no ready replica at the last snapshot.
    pub is_kueue_down: bool,
    pub warnings: Vec<Diagnostic>,
}

#[derive(Deserialize)]
#[serde(from = "DumpedObject<'a>", bound(deserialize = "'de: 'a"))]
pub struct ListedObject<'a> {
    pub(super) history: Box<WorkloadHistory>,
    /// A list of one, which becomes the Workload's `versions`.
    version: Box<[Version; 1]>,
    /// The name as a part of the text; empty if it is written with escapes, or in YAML.
    name_in_text: &'a str,
    is_workload: bool,
    /// The line of the object's name in a list in YAML. In JSON the name's address in the text gives the line.
    line: Option<u32>,
}

impl<'a> From<DumpedObject<'a>> for ListedObject<'a> {
    fn from(DumpedObject { kind, metadata, spec, status, .. }: DumpedObject<'a>) -> ListedObject<'a> {
        let is_workload = if kind.is_empty() { !spec.pod_sets.is_empty() } else { kind == "Workload" };
        let deleted = metadata.deletion_timestamp.map(|stamp| stamp.0);
        let stamps = [metadata.creation_timestamp.map(|stamp| stamp.0), deleted, status.latest()];
        let version = Version {
            time: stamps.into_iter().flatten().max().unwrap_or(BEFORE_ALL),
            number: metadata.resource_version.parse().unwrap_or(0),
            inactive: spec.active == Some(false),
            deleted,
            has_admission_gate: metadata.has_admission_gate(),
            status,
        };
        let name_in_text = if let Cow::Borrowed(name) = metadata.name { name } else { "" };
        let history = WorkloadHistory::new(is_workload, metadata, spec, &version.status).into();
        ListedObject { history, version: Box::new([version]), name_in_text, is_workload, line: None }
    }
}

impl WorkloadVersions {
    /// `namespace/`, to go before the Workload's name. Empty in the default namespace.
    pub fn prefix(&self) -> String {
        let namespace = self.history.fields.namespace.as_ref().filter(|&namespace| namespace != DEFAULT_NAMESPACE);
        namespace.map(|namespace| format!("{namespace}/")).unwrap_or_default()
    }

    /// The Workload's line in `file`, or 0 if it is in another file.
    pub fn line_in(&self, file: &Place) -> u32 {
        if self.place.file == file.file { self.place.line } else { 0 }
    }

    pub(super) fn into_history(mut self) -> Box<WorkloadHistory> {
        self.history.skip_holds(&self.versions);
        self.gone.inspect(|&gone| self.history.end_at(gone));
        self.history
    }
}

/// One dump. A Workload that was seen earlier and is missing from the dump has been deleted.
struct Listing {
    time: Time,
    /// The only namespace that the dump covers, or `None` for all namespaces.
    namespace: Option<Option<String>>,
}

#[derive(Default)]
struct Merger {
    /// Changes after this time are kept only in `versions`.
    until: Time,
    workloads: Vec<WorkloadVersions>,
    by_uid: FxHashMap<String, usize>,
    shared: SharedFields,
    listings: Vec<Listing>,
    /// The latest instant so far in the current file. `last` is the same over all files read so far.
    clock: Time,
    last: Time,
    /// The time of the last snapshot.
    snapshot: Time,
    is_kueue_down: bool,
    coverage: Coverage,
    /// The time of the first change in the current file, if the file is a stream whose events have no `at`.
    watched_since: Option<Time>,
    warnings: Vec<Diagnostic>,
}

/// Merges the files. Each `WorkloadVersions` describes its Workload at `until`, except that `versions` has them all.
pub fn merge(files: &[(&Place, &str)], until: Time) -> Result<Merged, Diagnostic> {
    let mut merger = Merger { until, last: BEFORE_ALL, snapshot: BEFORE_ALL, ..Merger::default() };
    files.iter().try_for_each(|(file, text)| merger.read(file, text))?;
    merger.note_missing();
    let Merger { mut workloads, last, coverage, is_kueue_down, warnings, by_uid, .. } = merger;
    drop(by_uid);
    for workload in &mut workloads {
        workload.versions.shared_sort_by_key(|version| (version.number, version.time));
    }
    tell_namesakes_apart(&mut workloads);
    Ok(Merged { workloads, last: Some(last).filter(|&last| last != BEFORE_ALL), coverage, is_kueue_down, warnings })
}

impl Merger {
    fn read(&mut self, file: &Place, text: &str) -> Result<(), Diagnostic> {
        let (mut lines, mut values) = (LineFinder::new(text), 0);
        (self.clock, self.watched_since) = (BEFORE_ALL, None);
        if !json::is_shown_by(text) {
            return self.read_yaml(file, text);
        }
        let check = |node: &Node| node.read::<ListedObject>().map(drop);
        let outcome = json::each_value(text, file, check, &mut |_, object| {
            self.take(object, &mut |name| file.line(lines.of(name)));
            values += 1;
            Ok(())
        });
        match outcome {
            Err(error) if error.code == Code::CutShort && (values > 0 || text.starts_with("{\"type\"")) => {
                let place = error.place.as_ref().unwrap_or(file);
                self.warnings.push(
                    place.warning("the stream is cut off in mid-object, and is read up to there").code(Code::CutShort),
                );
                Ok(())
            }
            outcome => outcome,
        }
    }

    fn read_yaml(&mut self, file: &Place, text: &str) -> Result<(), Diagnostic> {
        let mut items = ObjectList::default();
        document::stream(text, file, &mut |node, is_item| {
            let metadata = node.get("object").unwrap_or(&node).get("metadata").map_or(&[][..], Node::entries);
            let name = metadata.iter().find(|(key, _)| &**key == "name").map_or(&node, |(_, name)| name);
            if name.is_null() {
                return Err(name.mismatch("text").at(&name.place));
            }
            let line = name.place.line;
            let mut object: DumpedObject = node.read()?;
            if is_item {
                items.push(ListedObject { line: Some(line), ..object.into() });
            } else {
                // `items` that are an alias of another list stay in the document.
                if object.items.objects.is_empty() {
                    object.items = std::mem::take(&mut items);
                }
                self.take(object, &mut |_| file.line(line));
            }
            Ok(())
        })
    }

    fn take(&mut self, mut object: DumpedObject, place: &mut dyn FnMut(&str) -> Place) {
        if let Some(at) = object.at {
            self.tick(at.0);
            self.coverage.add(at.0, at.0);
        }
        match (object.r#type.as_str(), object.object.take()) {
            ("SNAPSHOT", _) => self.take_snapshot(object),
            ("BOOKMARK" | "ERROR", _) => {}
            (event, Some(listed)) => {
                let index = self.add_alone(*listed, place);
                if event != "ADDED" && object.at.is_none() && self.clock != BEFORE_ALL {
                    self.coverage.add(*self.watched_since.get_or_insert(self.clock), self.clock);
                }
                if event == "DELETED" && self.clock <= self.until {
                    self.workloads[index].gone.get_or_insert(self.clock);
                }
            }
            _ if object.kind.ends_with("List") || !object.items.objects.is_empty() => {
                self.take_list(object.items.objects, place)
            }
            _ => _ = self.add_alone(object.into(), place),
        }
    }

    fn take_list(&mut self, items: Vec<ListedObject>, place: &mut dyn FnMut(&str) -> Place) {
        let workloads = || items.iter().filter(|item| item.is_workload);
        if let Some(time) = workloads().map(|item| item.version[0].time).max().filter(|&time| time != BEFORE_ALL) {
            self.tick(time);
            self.coverage.add(self.clock, self.clock);
            let mut namespaces = workloads().map(|item| &item.history.fields.namespace);
            let namespace = namespaces.next().filter(|&first| namespaces.all(|other| other == first)).cloned();
            self.listings.push(Listing { time: self.clock, namespace });
        }
        if self.workloads.is_empty() {
            self.workloads.reserve(items.len());
            self.by_uid.reserve(items.len());
        }
        for item in items {
            self.add(item, place);
        }
    }

    /// Reads the SNAPSHOT record that `snapshot` writes after the Workloads that have changed.
    fn take_snapshot(&mut self, object: DumpedObject) {
        let now = self.clock;
        for index in object.serving.iter().filter_map(|uid| self.by_uid.get(uid)) {
            self.workloads[*index].history.mark_as_serving();
        }
        if now > self.until {
            return;
        }
        self.is_kueue_down = object.is_kueue_down;
        let since = std::mem::replace(&mut self.snapshot, now).min(now);
        for index in object.missing.iter().filter_map(|uid| self.by_uid.get(uid)) {
            let workload = &mut self.workloads[*index];
            workload.gone.get_or_insert(midway(workload.last_seen.max(since), now));
        }
        for (uid, nodes) in object.nodes {
            self.by_uid.get(&uid).inspect(|&&index| self.workloads[index].nodes = Some((now, nodes)));
        }
    }

    fn tick(&mut self, time: Time) {
        self.clock = self.clock.max(time);
        self.last = self.last.max(time);
    }

    /// Adds an object that is in no list, and so does not share its fields yet.
    fn add_alone(&mut self, mut listed: ListedObject, place: &mut dyn FnMut(&str) -> Place) -> usize {
        self.shared.share(&mut listed.history.fields);
        self.add(listed, place)
    }

    fn add(&mut self, listed: ListedObject, place: &mut dyn FnMut(&str) -> Place) -> usize {
        let ListedObject { history, version, name_in_text, is_workload, line } = listed;
        let mut versions = <[_]>::into_vec(version);
        let version = &mut versions[0];
        let mut place = place(name_in_text);
        place.line = line.unwrap_or(place.line);
        if is_workload {
            self.tick(version.time);
        }
        let known =
            self.by_uid.get(&history.uid).copied().filter(|&index| self.workloads[index].history.name == history.name);
        let earlier = known.iter().flat_map(|&index| &self.workloads[index].versions);
        // A change that has no timestamp of its own came after all that the file has shown so far.
        if earlier.filter(|each| each.number < version.number).any(|each| each.time >= version.time) {
            version.time = self.clock;
        }
        let is_past = version.time <= self.until;
        let rank = (is_past, if is_past { 1 } else { -1 } * i128::from(version.number), version.time);
        let gone = version.deleted.filter(|&time| time <= self.until);
        let Some(index) = known else {
            if !history.uid.is_empty() {
                self.by_uid.insert(history.uid.clone(), self.workloads.len());
            }
            let last_seen = self.clock;
            self.workloads.push(WorkloadVersions { history, place, versions, gone, nodes: None, rank, last_seen });
            return self.workloads.len() - 1;
        };
        let workload = &mut self.workloads[index];
        let serves = workload.history.serves() || history.serves();
        if rank >= workload.rank {
            (workload.history, workload.place, workload.rank) = (history, place, rank);
        }
        if serves {
            workload.history.mark_as_serving();
        }
        (workload.gone, workload.last_seen) = (gone.or(workload.gone), workload.last_seen.max(self.clock));
        if version.number == 0 || workload.versions.iter().all(|each| each.number != version.number) {
            workload.versions.extend(versions);
        }
        index
    }

    /// Marks a Workload that a later dump lacks as deleted, midway between its last sighting and that dump.
    fn note_missing(&mut self) {
        self.listings.retain(|listing| listing.time <= self.until);
        self.listings.shared_sort_by_key(|listing| listing.time);
        let mut missing = Vec::new();
        for workload in
            self.workloads.iter_mut().filter(|workload| workload.gone.is_none() && workload.history.created.is_some())
        {
            let later = &self.listings[self.listings.partition_point(|listing| listing.time <= workload.last_seen)..];
            let covers = |listing: &&Listing| {
                listing.namespace.as_ref().is_none_or(|namespace| *namespace == workload.history.fields.namespace)
            };
            workload.gone = later.iter().find(covers).map(|listing| midway(workload.last_seen, listing.time));
            if workload.gone.is_some() && workload.history.finished.is_none() {
                missing.push(&workload.place);
            }
        }
        self.warnings.extend(missing.first().map(|place| {
            let message =
                "unfinished Workloads that a later dump lacks, and so are taken to have ended between the two";
            place.warning(format!("{message}: {}", missing.len()))
        }));
    }
}

fn midway(from: Time, to: Time) -> Time {
    if from == BEFORE_ALL { to } else { from + Duration((to - from).0 / 2) }
}

/// A name can be reused once its Workload is deleted. The latest Workload keeps the name, and earlier ones get a suffix
/// from their UID.
fn tell_namesakes_apart(workloads: &mut [WorkloadVersions]) {
    let mut order: Vec<_> = workloads.iter().enumerate().filter(|(_, each)| !each.history.uid.is_empty()).collect();
    order.shared_sort_by_key(|(_, workload)| std::cmp::Reverse((workload.rank.0, workload.history.created)));
    let mut taken = FxHashSet::with_capacity_and_hasher(order.len(), Default::default());
    order.retain(|&(_, workload)| !taken.insert((&workload.history.fields.namespace, &workload.history.name)));
    let repeats: Vec<usize> = order.into_iter().map(|(index, _)| index).collect();
    for index in repeats {
        let history = &mut workloads[index].history;
        let mark: String = history.uid.chars().take(8).collect();
        history.name = format!("{}~{mark}", history.name);
    }
}
