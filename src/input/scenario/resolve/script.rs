//! Resolves a scenario's `events`, and its `delays`, which make single control-plane reactions slower or faster.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::catalog::Catalog;
use super::elastic::{JobTemplates, resolve_resize};
use super::expect::event_ref;
use super::immutable::Originals;
use super::jobs::LateSubmit;
use super::kind_of;
use super::nodes::find_node;
use super::objects::resolve_objects;
use super::topology::Topologies;
use super::warnings::Warnings;
use crate::input::syntax::document::{At, Node};
use crate::input::syntax::duration::DurationField;
use crate::input::syntax::limits;
use crate::input::syntax::values::Word;
use crate::input::{Diagnostic, quoted};
use crate::model::{
    Action, AsStr, Delay, Duration, JobId, LocalQueueId, NodeId, Pool, PoolId, Reaction, ScriptedEvent, Table, When,
};

#[cfg(test)]
use super::schema::ManifestsSchema;

/// Stands for every flavor, or every queue.
const ALL: &str = "all";
const MOST_SLOWDOWN: f64 = 1e6;

/// Each action of an event, with the other keys that go with it.
const ACTIONS: &[(&str, &[&str])] = &[
    ("scale", &["count", "drain"]),
    ("loseNode", &["for"]),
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
    ("slowControlPlane", &["for"]),
    ("lose", &["workload"]),
];

/// One action, and when it is taken.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct EventFields {
    at: Option<DurationField>,
    /// In place of `at`: an event of the timeline, such as `a.Evicted#2`.
    after: Option<At<String>>,
    /// How long after that event.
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
    reaction: Word<Reaction>,
    /// Counted from 1; every time by default.
    #[cfg_attr(test, schemars(range(min = 1)))]
    occurrence: Option<u32>,
    /// `never` loses the reaction.
    takes: DurationField,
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
    let mut events = Vec::new();
    for node in nodes {
        let fields: EventFields = node.read()?;
        let kind = kind_of(node, "event", ACTIONS, &["at", "after", "delay"])?;
        let action = if kind == "apply" {
            let mut applied = node.items_at("apply").to_vec();
            applied.retain(|object| originals.accepts(object, warnings));
            resolve_objects(names, warnings, topologies, &applied).map(Action::Apply)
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
        events
            .push(ScriptedEvent { when: resolve_when(names, &fields).map_err(|error| error.at(&node.place))?, action });
    }
    for (node, event) in nodes.iter().zip(&events) {
        if let Action::LoseNode { node: NodeId { pool, index }, .. } = event.action
            && u64::from(index) >= largest[pool]
        {
            let (name, most) = (quoted(&names.pools.table()[pool]), largest[pool]);
            let error = node.place_of("loseNode").error(format!("the pool {name} never has a node {index}"));
            return Err(error.help(format!("its nodes are numbered from 0, and it has {most} at most")));
        }
    }
    Ok(events)
}

/// Makes a scripted event that submits each job with a `submitAfter`.
pub fn late_submits(names: &Catalog, late: &[LateSubmit]) -> Result<Vec<ScriptedEvent>, Diagnostic> {
    let mut events = Vec::new();
    for &(id, ref after, delay) in late {
        let event = event_ref(names, after)?;
        if event.workload == id {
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

fn resolve_when(names: &Catalog, fields: &EventFields) -> Result<When, Diagnostic> {
    match (fields.at, &fields.after, fields.delay) {
        (Some(DurationField(Duration::NEVER)), ..) | (.., Some(DurationField(Duration::NEVER))) => {
            Err(Diagnostic::error("the event's time is `never`").help("give a time, or take the event out"))
        }
        (Some(at), None, None) => Ok(When::At(at.instant())),
        (None, Some(after), delay) => {
            Ok(When::After { event: event_ref(names, after)?, delay: delay.unwrap_or_default().0 })
        }
        _ => Err(Diagnostic::error("the event needs one time")
            .help("give it either `at: 1h`, or `after: a.Evicted` with an optional `delay`")),
    }
}

/// Any action but `apply` and `resize`.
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

fn known_queue(names: &Catalog, name: &str) -> Result<LocalQueueId, Diagnostic> {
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
    Ok(Delay {
        workload: reaction_owner(names, fields.reaction.0, &fields.workload)?,
        reaction: fields.reaction.0,
        occurrence: fields.occurrence,
        takes: fields.takes.0,
    })
}
