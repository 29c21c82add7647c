//! Applies one override to a scenario's document.

use super::capacity::{self, CAPACITY};
use super::key::{EACH, NAMED_KEYS};
use super::switch::USAGE_SHARING;
use super::{Change, Override, Stage, switch};
use crate::input::manifest::{self, DEFAULT_NAMESPACE, Identity, Kind};
use crate::input::scenario::job_list::{JobEntry, JobList};
use crate::input::scenario::resolve::file::LatencyFields;
use crate::input::syntax::document::{Node, keys_of};
use crate::input::syntax::suggest;
use crate::input::{Diagnostic, quoted};
use crate::model::{AsStr, Dispatcher, SharedSort};

/// Maps that take any key, so unsetting a missing key is not a misspelling. `NAMED_KEYS` lists more such maps.
const OPEN_MAPS: [&str; 4] = ["checks", "quirks", "featureGates", "columns"];
const LISTS: [&str; 8] = ["workers", "nodes", "workloads", "events", "expect", "delays", "manifests", "podSets"];

impl Change {
    pub fn apply(&self, document: &mut Node) -> Result<(), Diagnostic> {
        self.edit(document).map_err(|error| error.at(self.place()))
    }

    /// For `admissionFairSharing=on`, sets the admission mode of every ClusterQueue unless some ClusterQueue has that
    /// mode already. The switch alone does nothing, since a ClusterQueue must opt in.
    pub fn switch_queues(&self, document: &mut Node) -> Result<(), Diagnostic> {
        const MODE: &str = "UsageBasedAdmissionFairSharing";
        let is_on = self.key.in_scenario() == ["kueue", USAGE_SHARING] && self.value.read() == Ok(true);
        let asks = |object: &Node| object.text_at("spec.admissionScope.admissionMode") == Some(MODE);
        if !is_on || manifest::all_objects(document).any(asks) {
            return Ok(());
        }
        let key = format!("ClusterQueue/{EACH}.spec.admissionScope.admissionMode");
        Change::new(&Override { key, value: MODE.into() }, Some(self.place()))?.apply(document)
    }

    fn edit(&self, document: &mut Node) -> Result<(), Diagnostic> {
        if let Some((kind, name)) = &self.key.object {
            return self.edit_objects(document, *kind, name);
        }
        let steps = self.key.words();
        match steps[..] {
            [CAPACITY] | [CAPACITY, EACH] => capacity::scale(document, None, &self.value),
            [CAPACITY, flavor] => capacity::scale(document, Some(flavor), &self.value),
            [CAPACITY, ..] => Err(Diagnostic::error("a capacity has one name at most").help("write capacity[FLAVOR]")),
            [_, section] if self.stage() == Stage::Switch => {
                let on = self.value.read().map_err(|error| error.help("write on or off"))?;
                switch(document.entry("kueue"), section, on)
            }
            ["events", "+"] => {
                document.entry("events").extend([self.value.clone()]);
                Ok(())
            }
            // Kueue refuses the settings of the incremental dispatcher under any other.
            ["kueue", "multiKueue", "dispatcherName"]
                if !self.value.flow().contains(Dispatcher::Incremental.word()) =>
            {
                document.entry("kueue").entry("multiKueue").remove("incrementalDispatcherConfig");
                set(document, &steps, &self.value)
            }
            ["latency"] => {
                set_latency(document, &self.value);
                Ok(())
            }
            ["latency", _] if self.value.is_none() => set(document, &steps, &Node::of(&0, self.place())),
            ["trace", _, ..] if document.text_at("trace").is_some() => {
                let path = document.entry("trace").clone();
                *document.entry("trace").entry("path") = path;
                set(document, &steps, &self.value)
            }
            _ => set(document, &steps, &self.value),
        }
    }

    /// Applies an override of `workloads` to a list of jobs. `job` stands in the place of the key's name of the job.
    fn edit_listed(&self, jobs: Vec<Node>, job: &str) -> Result<Node, Diagnostic> {
        let (mut list, mut steps) = (Node::list(jobs, self.place()), self.key.words()[1..].to_vec());
        steps[0] = job;
        // Unset the class too, since a defined priority class takes precedence over a number.
        if steps[1..] == ["priority"] && !self.value.is_none() {
            set_below(&mut list, "workloads", &[job, "priorityClass"], &Node::null(self.place()))?;
        }
        set_below(&mut list, "workloads", &steps, &self.value)?;
        Ok(list)
    }

    /// Changes the object as it is at time zero, and as each `apply` brings it.
    fn edit_objects(&self, document: &mut Node, kind: Kind, name: &str) -> Result<(), Diagnostic> {
        let wanted = find_objects(document, kind, name)?;
        let mut outcomes = Vec::new();
        let mut edit_all = |objects: Option<&mut Node>| {
            let objects = objects.into_iter().flat_map(Node::items_mut);
            let versions = objects
                .filter(|object| Identity::of(object).is_ok_and(|identity| wanted.binary_search(&identity).is_ok()));
            outcomes.extend(versions.map(|object| self.edit_object(object)));
        };
        edit_all(document.get_mut("manifests"));
        document
            .get_mut("events")
            .into_iter()
            .flat_map(Node::items_mut)
            .for_each(|event| edit_all(event.get_mut("apply")));
        // One success is enough: a flavor, say, may be in only some versions of the object.
        outcomes.into_iter().reduce(Result::or).unwrap_or(Ok(()))
    }

    fn edit_object(&self, object: &mut Node) -> Result<(), Diagnostic> {
        let (flavor, resource, field) = match self.key.words()[..] {
            ["quota", flavor, resource] => (flavor, resource, "nominalQuota"),
            ["quota", flavor, resource, field] => (flavor, resource, field),
            ["quota", ..] => {
                return Err(Diagnostic::error("a quota has two names").help("write quota[FLAVOR][RESOURCE]"));
            }
            ref steps => return set(object, steps, &self.value),
        };
        let groups = object.items_at("spec.resourceGroups");
        let has_it =
            |&group: &usize| names(groups[group].items_at("flavors")).any(|each| each == flavor || flavor == EACH);
        let found: Vec<String> = (0..groups.len()).filter(has_it).map(|group| group.to_string()).collect();
        let unknown =
            suggest::unknown("flavor", flavor, groups.iter().flat_map(|group| names(group.items_at("flavors"))));
        let steps = |group| ["spec", "resourceGroups", group, "flavors", flavor, "resources", resource, field];
        found.iter().map(|group| set(object, &steps(group), &self.value)).reduce(Result::or).unwrap_or(Err(unknown))
    }
}

/// Applies the overrides that name a job. The trace's rows count only if some override names none of the other jobs.
pub fn edit_jobs(jobs: &mut JobList, document: &Node, changes: &[Change]) -> Result<(), Diagnostic> {
    let changes: Vec<_> = changes.iter().filter(|change| change.stage() == Stage::Workloads).collect();
    if changes.is_empty() {
        return Ok(());
    }
    let defaults = &document.read_at("defaults")?.unwrap_or_default();
    let find = |jobs: &JobList, change: &Change, with_rows| {
        let all = jobs.positions(defaults, with_rows);
        position(all.len(), &|index| jobs.name(all[index], defaults), &change.key.steps[1]).map(|index| all[index])
    };
    let with_rows = changes.iter().any(|change| find(jobs, change, false).is_none());
    for change in changes {
        let at = |error: Diagnostic| error.at(change.place());
        if let Some(job) = find(jobs, change, with_rows) {
            let edited = change.edit_listed(vec![jobs.document(job, defaults)], "0").map_err(at)?;
            jobs.replace(job, edited.items());
        } else {
            // The key has `*`, which edits every job, or an unknown name, whose error suggests other names.
            let all = jobs.positions(defaults, true).into_iter().map(|job| jobs.document(job, defaults));
            let edited = change.edit_listed(all.collect(), &change.key.steps[1]).map_err(at)?;
            jobs.entries = edited.items().iter().cloned().map(JobEntry::Document).collect();
        }
    }
    Ok(())
}

/// Sets `latency`. `none` is written out as a zero for every delay, so that overriding one delay keeps the rest zero.
pub fn set_latency(document: &mut Node, value: &Node) {
    let zeros = keys_of::<LatencyFields>().iter().map(|&key| (key.into(), Node::of(&0, &value.place)));
    let is_zero = value.text() == Some("none");
    *document.entry("latency") = if is_zero { Node::map(zeros.collect(), &value.place) } else { value.clone() };
}

/// The objects of this kind that `name` means; `*` means all. A LocalQueue needs its namespace only if its name is not
/// unique.
fn find_objects(document: &Node, kind: Kind, name: &str) -> Result<Vec<Identity>, Diagnostic> {
    let objects = manifest::all_objects(document);
    let mut known: Vec<_> =
        objects.filter_map(|object| Identity::of(object).ok()).filter(|each| each.kind == kind).collect();
    known.shared_sort();
    known.dedup();
    if name == EACH && !known.is_empty() {
        return Ok(known);
    }
    let (namespace, bare) = name.split_once('/').map_or((None, name), |(namespace, bare)| (Some(namespace), bare));
    let namesakes: Vec<_> = known.iter().filter(|each| each.name == bare).collect();
    let exact = namesakes.iter().find(|each| each.namespace == namespace.unwrap_or(DEFAULT_NAMESPACE));
    match (exact, namespace, &namesakes[..]) {
        (Some(&found), ..) | (None, None, &[found]) => Ok(vec![found.clone()]),
        (None, _, [first, ..]) => Err(Diagnostic::error(format!("{} does not name one {}", quoted(name), kind.word()))
            .help(format!("write it like {first}"))),
        _ => Err(suggest::unknown(kind.word(), name, known.iter().map(|each| each.name.as_str()))),
    }
}

fn name_of(item: &Node) -> Option<&str> {
    item.text_at("name").or(item.text_at("metadata.name"))
}

fn names(items: &[Node]) -> impl Iterator<Item = &str> {
    items.iter().filter_map(name_of)
}

/// Which of `count` items `step` means: by name, which may be `namespace/name`, or else by index. `item` gives an
/// item's name and namespace.
fn position<'a>(count: usize, item: &dyn Fn(usize) -> [Option<&'a str>; 2], step: &str) -> Option<usize> {
    let (namespace, bare) = step.split_once('/').unwrap_or((DEFAULT_NAMESPACE, step));
    let is_shown_so =
        |[name, own]: [Option<&str>; 2]| name == Some(bare) && own.unwrap_or(DEFAULT_NAMESPACE) == namespace;
    ((0..count).find(|&index| is_shown_so(item(index))))
        .or_else(|| (0..count).find(|&index| item(index)[0] == Some(step)))
        .or_else(|| step.parse().ok().filter(|&index| index < count))
}

fn set(root: &mut Node, steps: &[&str], value: &Node) -> Result<(), Diagnostic> {
    set_below(root, "the scenario", steps, value)
}

/// Sets the value at the path `steps` below `node`, whose own key is `parent`. The value `none` removes a key or item.
fn set_below<'a>(mut node: &mut Node, mut parent: &'a str, steps: &[&'a str], value: &Node) -> Result<(), Diagnostic> {
    for (depth, &step) in (1..).zip(steps) {
        let unsets = depth == steps.len() && value.is_none();
        if step == EACH && depth < steps.len() && !node.items().is_empty() {
            // One success is enough: only some items may have what the rest of the path names.
            let outcomes = node.items_mut().iter_mut().map(|item| set_below(item, step, &steps[depth..], value));
            return outcomes.reduce(Result::or).unwrap_or(Ok(()));
        } else if step == EACH && !node.is_list() {
            return Err(Diagnostic::error(format!("`{parent}` has no items for `*` to stand for")).help("name one key"));
        } else if node.is_list() || (node.is_null() && LISTS.contains(&parent)) {
            let items = node.items();
            let item = |index: usize| [name_of(&items[index]), items[index].text_at("namespace")];
            let index = position(items.len(), &item, step).ok_or_else(|| no_item(node, parent, step))?;
            if unsets {
                let mut indexes = 0..;
                node.retain_items(|_| indexes.next() != Some(index));
                return Ok(());
            }
            node = &mut node.items_mut()[index];
        } else if let Some(text) = node.text() {
            let message = format!("`{parent}` is {}, which has no {}", quoted(text), quoted(step));
            return Err(Diagnostic::error(message).help(format!("set `{parent}` as a whole")));
        } else if unsets && (node.remove(step).is_some() || NAMED_KEYS.contains(&parent) || OPEN_MAPS.contains(&parent))
        {
            return Ok(());
        } else {
            node = node.entry(step);
            if node.is_null() {
                node.place = value.place.clone();
            }
        }
        parent = step;
    }
    // Unsetting a missing key leaves a null, so that a misspelt key is still reported when the document is read.
    *node = if value.is_none() { Node::null(&value.place) } else { value.clone() };
    Ok(())
}

fn no_item(list: &Node, key: &str, step: &str) -> Diagnostic {
    let message = format!("`{key}` has no item {}", quoted(step));
    let unknown = match key {
        "workloads" => suggest::unknown_workload(step, names(list.items())),
        _ => suggest::unknown("item", step, names(list.items())),
    };
    let error = unknown.with_message(message);
    match list.items().len() {
        0 => error.help(format!("`{key}` is empty; set it as a whole")),
        count if names(list.items()).next().is_none() => error.help(format!("give an index from 0 to {}", count - 1)),
        _ => error,
    }
}
