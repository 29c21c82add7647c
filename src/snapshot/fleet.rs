//! Takes snapshots of a MultiKueue fleet, and finds which context is the manager and which is each worker.

use std::thread;

use indexmap::IndexSet;

use super::kinds::is_multikueue;
use super::kubectl::Kubectl;
use super::slim::{items, text};
use super::take::ClusterSnapshot;
use crate::input::{Diagnostic, quoted};
use crate::text::words;

/// One cluster of a fleet, with its first snapshot.
pub struct Member {
    pub kubectl: Kubectl,
    /// The name of its MultiKueueCluster. `None` for the manager.
    pub worker: Option<String>,
    pub snapshot: ClusterSnapshot,
}

impl Member {
    pub fn context(&self) -> &str {
        self.kubectl.context.as_deref().unwrap_or_default()
    }
}

pub struct FleetSnapshot {
    /// The manager, then the workers by name.
    pub members: Vec<Member>,
    pub warnings: Vec<Diagnostic>,
}

impl FleetSnapshot {
    /// Each of `contexts` is `CONTEXT` or `CONTEXT=WORKER`.
    pub fn take(contexts: &[String]) -> Result<FleetSnapshot, Diagnostic> {
        let given: Vec<_> = contexts
            .iter()
            .map(|each| each.rsplit_once('=').map_or((&each[..], None), |(context, worker)| (context, Some(worker))))
            .collect();
        let mut seen = IndexSet::new();
        if let Some((context, _)) = given.iter().find(|(context, _)| context.is_empty() || !seen.insert(*context)) {
            let error = Diagnostic::error(format!("the context {} is empty or given twice", quoted(context)));
            return Err(error.help("give --context once for the manager, and once for each worker"));
        }
        // The clusters are read side by side, so that their states are of nearly one instant.
        let mut members = thread::scope(|scope| {
            let threads: Vec<_> =
                given.iter().map(|&(context, worker)| scope.spawn(move || take_member(context, worker))).collect();
            threads.into_iter().map(|thread| thread.join().expect("a snapshot ends")).collect::<Result<Vec<_>, _>>()
        })?;
        let manager = members.remove(find_manager(&members)?);
        let known = workers_of(&manager.snapshot);
        let mut named: Vec<Member> = Vec::new();
        for mut member in members {
            let name = worker_name(&member, &known)?;
            let position = named.partition_point(|other| other.worker.as_ref() < Some(&name));
            if let Some(other) = named.get(position).filter(|other| other.worker.as_ref() == Some(&name)) {
                let [first, second, name] = [other.context(), member.context(), &name].map(quoted);
                let error = Diagnostic::error(format!("the contexts {first} and {second} are both the worker {name}"));
                return Err(error.help("say which worker each is, as in --context CONTEXT=WORKER"));
            }
            member.worker = Some(name);
            named.insert(position, member);
        }
        let missing = known.iter().filter(|&&name| named.iter().all(|each| each.worker.as_deref() != Some(name)));
        let missing = words::some_of(missing.map(|name| quoted(name)));
        let mut warnings = Vec::from_iter((!missing.is_empty()).then(|| {
            Diagnostic::warning(format!("the manager's workers that have no context, and so are left out: {missing}"))
                .help("add a --context for each")
        }));
        warnings.extend((!is_manager(&manager.snapshot)).then(|| {
            let first = quoted(manager.context());
            Diagnostic::warning(format!(
                "no context has a MultiKueue AdmissionCheck, so {first} is taken as the manager"
            ))
        }));
        named.insert(0, manager);
        Ok(FleetSnapshot { members: named, warnings })
    }
}

fn take_member(context: &str, worker: Option<&str>) -> Result<Member, Diagnostic> {
    let kubectl = Kubectl { context: Some(context.to_owned()) };
    let snapshot = ClusterSnapshot::take(&kubectl).map_err(|error| in_context(context, error))?;
    Ok(Member { kubectl, worker: worker.map(str::to_owned), snapshot })
}

/// Says which context an error or a warning is about.
pub fn in_context(context: &str, diagnostic: Diagnostic) -> Diagnostic {
    let message = format!("in the context {}, {}", quoted(context), diagnostic.message);
    diagnostic.with_message(message)
}

fn is_manager(snapshot: &ClusterSnapshot) -> bool {
    snapshot.objects.iter().any(is_multikueue)
}

/// The position of the manager. A context that the user has named as a worker is never the manager.
fn find_manager(members: &[Member]) -> Result<usize, Diagnostic> {
    let unnamed = || (0..members.len()).filter(|&index| members[index].worker.is_none());
    match unnamed().filter(|&index| is_manager(&members[index].snapshot)).collect::<Vec<_>>()[..] {
        [only] => Ok(only),
        [] => unnamed().next().ok_or_else(|| {
            Diagnostic::error("every context is named as a worker").help("give the manager's context with no `=`")
        }),
        [first, second, ..] => {
            let [first, second] = [first, second].map(|index| quoted(members[index].context()));
            Err(Diagnostic::error(format!("the contexts {first} and {second} both have a MultiKueue AdmissionCheck"))
                .help("a fleet has one manager; name the other as a worker, as in --context CONTEXT=WORKER"))
        }
    }
}

/// The names of the manager's MultiKueueClusters, and those that its MultiKueueConfigs list.
fn workers_of(manager: &ClusterSnapshot) -> IndexSet<&str> {
    let of_kind = |kind: &'static str| manager.objects.iter().filter(move |object| object["kind"] == kind);
    let listed = of_kind("MultiKueueConfig").flat_map(|config| items(&config["spec"]["clusters"]));
    of_kind("MultiKueueCluster").map(|cluster| &cluster["metadata"]["name"]).chain(listed).map(text).collect()
}

fn worker_name(member: &Member, known: &IndexSet<&str>) -> Result<String, Diagnostic> {
    let context = member.context();
    // Tools put their own words before a cluster's name, as in `kind-east` and `gke_project_zone_east`.
    let ends_context =
        |name: &&str| context.strip_suffix(name).is_some_and(|rest| !rest.ends_with(char::is_alphanumeric));
    let found = known.iter().copied().filter(ends_context).max_by_key(|name| name.len());
    let name = member.worker.as_deref().or(found).unwrap_or(context);
    let fix = |rest: String| format!("write --context {}=WORKER, {rest}", words::printable(context));
    if !known.is_empty() && !known.contains(name) {
        let message = match member.worker {
            Some(_) => format!("the manager has no MultiKueueCluster {}", quoted(name)),
            None => format!("the context {} has the name of none of the manager's MultiKueueClusters", quoted(name)),
        };
        let names = words::some_of(known.iter().map(|name| quoted(name)));
        return Err(Diagnostic::error(message).help(fix(format!("with one of {names}"))));
    }
    // The name becomes that of a folder.
    let is_plain = |each: char| each.is_ascii_lowercase() || each.is_ascii_digit();
    if !name.starts_with(is_plain) || !name.chars().all(|each| is_plain(each) || "-.".contains(each)) {
        let error = Diagnostic::error(format!("{} cannot be the name of a MultiKueueCluster", quoted(name)));
        return Err(error.help(fix("with the name that the manager has for that cluster".into())));
    }
    Ok(name.to_owned())
}
