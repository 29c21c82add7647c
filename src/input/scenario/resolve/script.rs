//! Resolves a scenario's `events`, and its `delays`, which make single control-plane reactions slower or faster.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::catalog::Catalog;
use super::condition::{ConditionFields, resolve_condition};
use super::elastic::{JobTemplates, resolve_resize};
use super::expect::moment;
use super::immutable::Originals;
use super::jobs::LateSubmit;
use super::kind_of;
use super::nodes::{find_node, resolve_taint};
use super::objects::resolve_objects;
use super::topology::Topologies;
use super::warnings::Warnings;
use crate::input::fields::workload::TaintFields;
use crate::input::syntax::document::{At, Node};
use crate::input::syntax::duration::DurationField;
use crate::input::syntax::limits;
use crate::input::syntax::values::Word;
use crate::input::{Diagnostic, quoted};
use crate::model::{
    Action, AsStr, Delay, Duration, JobId, LocalQueueId, Moment, NodeId, NodeTaint, Pool, PoolId, Reaction,
    ScriptedEvent, Table, Taint, TaintEffect, When,
};

#[cfg(test)]
use super::schema::ManifestsSchema;

/// Stands for every flavor, or every queue.
const ALL: &str = "all";
const MOST_SLOWDOWN: f64 = 1e6;
/// The key of the taint that Kubernetes gives a cordoned node.
const UNSCHEDULABLE: &str = "node.kubernetes.io/unschedulable";
/// The keys of the NoExecute taints for which the admission plugin DefaultTolerationSeconds gives pods a toleration.
const TOLERATED_BY_DEFAULT: [&str; 2] = ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"];

/// Each action of an event, with the other keys that go with it.
const ACTIONS: &[(&str, &[&str])] = &[
    ("scale", &["count", "drain"]),
    ("loseNode", &["for"]),
    ("taintNode", &["taint", "for"]),
    ("cordonNode", &["for"]),
    ("stockout", &["for"]),
    ("failStarts", &["for"]),
    ("disrupt", &["for"]),
    ("deactivate", &[]),
    ("reactivate", &[]),
    ("delete", &[]),
    ("setPriority", &["priority"]),
    ("resize", &["pods", "podSet"]),
    ("finish", &[]),
    ("apply", &[]),
    ("kueue", &["for"]),
    ("disconnect", &["for"]),
    ("slowControlPlane", &["for"]),
    ("lose", &["workload"]),
    // An event with a name needs no action, since others can follow it.
    ("name", &[]),
];

/// One action, and when it is taken.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct EventFields {
    /// What `after` and `submitAfter` call this event. It has no dot.
    name: Option<String>,
    /// The worker on which it happens. Its `after` and `waitFor` are then about that worker.
    #[serde(rename = "cluster")]
    _cluster: Option<String>,
    at: Option<DurationField>,
    /// In place of `at`: an event of the timeline, such as `a.Evicted#2`, or the name of an earlier event of this list.
    after: Option<At<String>>,
    /// From `at`, `after` or the start of the run on, the event waits until this holds.
    wait_for: Option<At<ConditionFields>>,
    /// How long after that event, or after the condition holds.
    delay: Option<DurationField>,
    /// How long it lasts; `never` (the default) for no end.
    #[serde(rename = "for")]
    lasts: Option<DurationField>,
    /// The node pool that gets `count` nodes. The highest-numbered go, with their pods.
    scale: Option<String>,
    count: Option<u32>,
    /// Lets the pods of a node that goes end first.
    drain: Option<bool>,
    /// This node goes, and its pods fail. It is back when the event is over.
    lose_node: Option<String>,
    /// This node gets `taint`.
    taint_node: Option<String>,
    taint: Option<TaintFields>,
    /// This node takes no new pods.
    cordon_node: Option<String>,
    /// No new pod of this flavor, or of `all`, is placed.
    stockout: Option<String>,
    /// Admissions from this LocalQueue, or from `all`, are placed but never ready.
    fail_starts: Option<String>,
    /// One pod of this workload is not ready.
    disrupt: Option<String>,
    deactivate: Option<String>,
    reactivate: Option<String>,
    delete: Option<String>,
    /// The workload that gets `priority`.
    set_priority: Option<String>,
    priority: Option<i32>,
    /// The elastic workload that has `pods` pods from then on.
    resize: Option<String>,
    pods: Option<u32>,
    /// Which pod set is resized, if there are several.
    pod_set: Option<String>,
    /// This workload's work is done, as a test would mark it.
    finish: Option<String>,
    /// Objects, or paths, that replace those of the same kind and name.
    #[serde(rename = "apply")]
    #[cfg_attr(test, schemars(with = "Option<ManifestsSchema>"))]
    _apply: Option<IgnoredAny>,
    /// Kueue is down, then restarts with empty memory.
    #[serde(rename = "kueue")]
    _kueue: Option<KueueState>,
    /// The manager cannot reach this worker, which goes on by itself.
    disconnect: Option<String>,
    /// Every reaction takes so many times as long.
    slow_control_plane: Option<f64>,
    /// The next such reaction never happens.
    lose: Option<Word<Reaction>>,
    /// Whose reaction is lost.
    workload: Option<At<String>>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
enum KueueState {
    Down,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct DelayFields {
    /// Left out for the scheduler, and to match every workload.
    workload: Option<At<String>>,
    /// The worker whose reaction it is.
    cluster: Option<At<String>>,
    reaction: Word<Reaction>,
    /// Counted from 1; every time by default.
    #[cfg_attr(test, schemars(range(min = 1)))]
    occurrence: Option<u32>,
    /// `never` loses the reaction.
    takes: DurationField,
}

/// Records the names that others may use before the events are resolved: those of the events, and the keys of their
/// taints.
pub fn declare_events(names: &mut Catalog, document: &Node) -> Result<(), Diagnostic> {
    for (index, node) in document.items_at("events").iter().enumerate() {
        if let Some(key) = node.get("taint").and_then(|taint| taint.text_at("key")) {
            names.symbols.id(key);
        }
        if node.get("name").is_none() {
            continue;
        }
        let Some(name) = node.read::<EventFields>()?.name else { continue };
        if name.contains('.') {
            let error = node.place_of("name").error(format!("the event's name {} has a dot", quoted(&name)));
            return Err(error.help("take it out: in `after`, a dot means an event of a workload"));
        }
        if names.events.insert(name.clone(), (names.symbols.id(&name[..]), index)).is_some() {
            let error = node.place_of("name").error(format!("two events are named {}", quoted(&name)));
            return Err(error.help("give each its own name"));
        }
    }
    Ok(())
}

pub fn resolve_events(
    names: &mut Catalog,
    warnings: &mut Warnings,
    topologies: &mut Topologies,
    document: &Node,
    pools: &Table<PoolId, Pool>,
    templates: JobTemplates,
) -> Result<Vec<ScriptedEvent>, Diagnostic> {
    let (nodes, originals) = (document.items_at("events"), Originals::of(document));
    let mut largest: Table<PoolId, u64> = pools.values().map(|pool| pool.most.into()).collect();
    let mut most_nodes: u64 = largest.values().sum();
    let (mut events, mut marks) = (Vec::new(), Vec::new());
    for (index, node) in nodes.iter().enumerate() {
        let fields: EventFields = node.read()?;
        let kind = kind_of(node, "event", ACTIONS, &["name", "at", "after", "waitFor", "delay"])?;
        let mark = fields.name.as_ref().map(|name| Action::Mark(names.symbols.id(&name[..])));
        let action = if kind == "apply" {
            let mut applied = node.items_at("apply").to_vec();
            applied.retain(|object| originals.accepts(object, warnings));
            resolve_objects(names, warnings, topologies, &applied).map(Action::Apply)
        } else if let Some(mark) = mark.clone().filter(|_| kind == "name") {
            Ok(mark)
        } else if let Some(name) = fields.taint_node.as_ref().or(fields.cordon_node.as_ref()) {
            resolve_node_taint(names, name, &fields, pools)
        } else if let Some(workload) = &fields.resize {
            resolve_resize(names, templates, workload, fields.pod_set.as_deref(), fields.pods)
        } else {
            resolve_action(names, &fields, pools)
        };
        let action = action.map_err(|error| error.at(node.place_of(kind)))?;
        if let Action::Scale { pool, count, .. } = action {
            let growth = u64::from(count).saturating_sub(largest[pool]);
            largest[pool] += growth;
            most_nodes += growth;
            limits::NODES.check(most_nodes).map_err(|error| error.at(node.place_of("count")))?;
        }
        let when = resolve_when(names, index, &fields, &mut marks).map_err(|error| error.at(&node.place))?;
        events.push(ScriptedEvent { when, action });
        marks.extend(mark.filter(|_| kind != "name").map(|action| ScriptedEvent { when, action }));
    }
    for (node, event) in nodes.iter().zip(&events) {
        if let Action::LoseNode { node: id, .. } | Action::TaintNode { taint: NodeTaint { node: id, .. }, .. } =
            event.action
            && let NodeId { pool, index } = id
            && u64::from(index) >= largest[pool]
        {
            let key = ["taintNode", "cordonNode"].into_iter().find(|key| node.get(key).is_some()).unwrap_or("loseNode");
            let (name, most) = (quoted(&names.pools.table()[pool]), largest[pool]);
            let error = node.place_of(key).error(format!("the pool {name} never has a node {index}"));
            return Err(error.help(format!("its nodes are numbered from 0, and it has {most} at most")));
        }
    }
    // Each mark comes after its event's action, which is due at the same time.
    events.append(&mut marks);
    Ok(events)
}

/// Makes a scripted event that submits each job with a `submitAfter`.
pub fn late_submits(names: &Catalog, late: &[LateSubmit]) -> Result<Vec<ScriptedEvent>, Diagnostic> {
    let mut events = Vec::new();
    for &(id, ref after, delay) in late {
        let event = moment(names, after)?;
        if matches!(event, Moment::Event(event) if event.workload == id) {
            return Err(after
                .place
                .error("the workload waits for an event of its own")
                .help("name another workload's"));
        }
        events.push(ScriptedEvent { when: When::After { event, delay }, action: Action::Submit(id) });
        limits::EVENTS.check(events.len()).map_err(|error| error.at(&after.place))?;
    }
    Ok(events)
}

/// When the event at `index` happens. A wait that begins at a time follows a mark, which is added to `marks`.
fn resolve_when(
    names: &mut Catalog,
    index: usize,
    fields: &EventFields,
    marks: &mut Vec<ScriptedEvent>,
) -> Result<When, Diagnostic> {
    if [fields.at, fields.delay].iter().flatten().any(|time| time.0 == Duration::NEVER) {
        return Err(Diagnostic::error("the event's time is `never`").help("give a time, or take the event out"));
    }
    if let Some(after) = &fields.after
        && names.events.get(&after.value).is_some_and(|&(_, other)| other >= index)
    {
        let error = after.place.error(format!("the event {} does not come before this one", quoted(after)));
        return Err(error.help("list the events in the order in which they follow each other"));
    }
    let after = fields.after.as_ref().map(|after| moment(names, after)).transpose()?;
    let condition = fields.wait_for.as_ref().map(|condition| resolve_condition(names, condition)).transpose()?;
    let delay = fields.delay.unwrap_or_default().0;
    match (fields.at, after, condition) {
        (Some(at), None, None) if fields.delay.is_none() => Ok(When::At(at.instant())),
        (None, Some(event), None) => Ok(When::After { event, delay }),
        (None, after, Some(condition)) => Ok(When::WaitFor { after, condition, delay }),
        (Some(at), None, Some(condition)) => {
            let name = names.symbols.id(&format!("events.{index}")[..]);
            marks.push(ScriptedEvent { when: When::At(at.instant()), action: Action::Mark(name) });
            Ok(When::WaitFor { after: Some(Moment::Scripted(name)), condition, delay })
        }
        _ => Err(Diagnostic::error("the event needs one time")
            .help("give it either `at: 1h`, or `after: a.Evicted` or a `waitFor` with an optional `delay`")),
    }
}

fn resolve_node_taint(
    names: &mut Catalog,
    node: &str,
    fields: &EventFields,
    pools: &Table<PoolId, Pool>,
) -> Result<Action, Diagnostic> {
    let (node, cordons) = (find_node(names, node, pools)?, fields.cordon_node.is_some());
    let taint = match &fields.taint {
        _ if cordons => {
            Taint { key: names.symbols.id(UNSCHEDULABLE), value: names.symbols.id(""), effect: TaintEffect::NoSchedule }
        }
        Some(taint) if !taint.key.is_empty() => resolve_taint(names, taint),
        _ => {
            let error = Diagnostic::error("`taintNode` needs a `taint` with a key");
            return Err(error.help("add one, as in `taint: {key: maintenance, effect: NoSchedule}`"));
        }
    };
    let key = &names.symbols.table()[taint.key][..];
    let is_tolerated_by_default = taint.effect == TaintEffect::NoExecute && TOLERATED_BY_DEFAULT.contains(&key);
    let lasts = fields.lasts.map_or(Duration::NEVER, |lasts| lasts.0);
    Ok(Action::TaintNode { taint: NodeTaint { node, taint, cordons, is_tolerated_by_default }, lasts })
}

/// The actions that need no function of their own.
fn resolve_action(names: &Catalog, fields: &EventFields, pools: &Table<PoolId, Pool>) -> Result<Action, Diagnostic> {
    let lasts = fields.lasts.map_or(Duration::NEVER, |lasts| lasts.0);
    Ok(if let Some(pool) = &fields.scale {
        let no_count =
            || Diagnostic::error("`scale` needs a `count`").help("say how many nodes the pool has from then on");
        let (count, drain) = (fields.count.ok_or_else(no_count)?, fields.drain.unwrap_or(false));
        let id = names.pools.known("node pool", pool)?;
        if pools[id].terms.autoscale.is_some() {
            let error = Diagnostic::error(format!("the pool {} autoscales, so `scale` cannot size it", quoted(pool)));
            return Err(error.help("use `stockout` to stop its growth, or `loseNode` to take a node"));
        }
        Action::Scale { pool: id, count, drain }
    } else if let Some(name) = &fields.lose_node {
        Action::LoseNode { node: find_node(names, name, pools)?, lasts }
    } else if let Some(workload) = &fields.set_priority {
        let no_priority =
            || Diagnostic::error("`setPriority` needs a `priority`").help("add one, as in `priority: 100`");
        Action::SetPriority { workload: names.jobs.find(workload)?, priority: fields.priority.ok_or_else(no_priority)? }
    } else if let Some(flavor) = &fields.stockout {
        let flavor = (flavor != ALL).then(|| names.flavors.known("flavor", flavor)).transpose()?;
        Action::Stockout { flavor, lasts }
    } else if let Some(queue) = &fields.fail_starts {
        Action::FailStarts { queue: (queue != ALL).then(|| known_queue(names, queue)).transpose()?, lasts }
    } else if let Some(workload) = &fields.disrupt {
        Action::Disrupt { workload: names.jobs.find(workload)?, lasts }
    } else if let Some(workload) = &fields.deactivate {
        Action::Deactivate(names.jobs.find(workload)?)
    } else if let Some(workload) = &fields.reactivate {
        Action::Reactivate(names.jobs.find(workload)?)
    } else if let Some(workload) = &fields.delete {
        Action::Delete(names.jobs.find(workload)?)
    } else if let Some(workload) = &fields.finish {
        Action::Finish(names.jobs.find(workload)?)
    } else if let Some(worker) = &fields.disconnect {
        Action::Disconnect { worker: names.workers.known("worker", worker)?, lasts }
    } else if let Some(factor) = fields.slow_control_plane {
        if factor <= 0.0 || factor > MOST_SLOWDOWN {
            let fix = format!("give a factor above 0 and up to {MOST_SLOWDOWN}, such as 10");
            return Err(Diagnostic::error(format!("slowControlPlane is {factor}")).help(fix));
        }
        Action::SlowControlPlane { factor, lasts }
    } else if let Some(Word(reaction)) = fields.lose {
        Action::Lose { reaction, workload: reaction_owner(names, reaction, &fields.workload)? }
    } else {
        Action::KueueDown { lasts }
    })
}

pub fn known_queue(names: &Catalog, name: &str) -> Result<LocalQueueId, Diagnostic> {
    names.find_queue(None, name)?.ok_or_else(|| names.unknown_queue(name))
}

fn reaction_owner(
    names: &Catalog,
    reaction: Reaction,
    workload: &Option<At<String>>,
) -> Result<Option<JobId>, Diagnostic> {
    let Some(workload) = workload else { return Ok(None) };
    if reaction.is_cluster_wide() {
        let message = format!("the reaction `{}` belongs to no one workload", reaction.word());
        return Err(workload.place.error(message).help("take `workload` out"));
    }
    names.jobs.find(workload).map(Some).map_err(|error| error.at(&workload.place))
}

pub fn resolve_delay(names: &Catalog, fields: &At<DelayFields>) -> Result<Delay, Diagnostic> {
    if fields.occurrence == Some(0) {
        return Err(fields.place.error("occurrences count from 1").help("leave the key out for every time"));
    }
    let worker = |name: &At<String>| names.workers.known("worker", name).map_err(|error| error.at(&name.place));
    Ok(Delay {
        cluster: fields.cluster.as_ref().map(worker).transpose()?,
        workload: reaction_owner(names, fields.reaction.0, &fields.workload)?,
        reaction: fields.reaction.0,
        occurrence: fields.occurrence,
        takes: fields.takes.0,
    })
}
