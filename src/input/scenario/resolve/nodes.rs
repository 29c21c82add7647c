//! Resolves node pools, and the selectors, affinity and tolerations of pods.

use super::catalog::Catalog;
use super::cloud::{note_missing_prices, pool_terms};
use super::file::PoolFields;
use super::warnings::Warnings;
use crate::input::fields::identity::LINUX;
use crate::input::fields::pod::is_device;
use crate::input::fields::workload;
use crate::input::fields::workload::{Expression, NodeSelectorTerm, Operator, PodSetFields, Requests};
use crate::input::syntax::document::At;
use crate::input::syntax::values::Word;
use crate::input::syntax::{limits, suggest};
use crate::input::trace::iso_date;
use crate::input::{Diagnostic, quoted};
use crate::model::{
    Id, LabelTest, NodeConstraints, NodeId, NodeRequirement, Pool, PoolId, SharedSort, Table, Taint, TaintEffect, Time,
    Toleration,
};

/// The key under which a node's name stands among its labels, for `matchFields`. No real label can have it.
pub const NODE_NAME: &str = "field:metadata.name";

fn down_since(fields: &PoolFields) -> Result<Vec<Time>, Diagnostic> {
    let date = |raw: &At<String>| {
        iso_date(raw).ok_or_else(|| {
            raw.place
                .error(format!("downSince: {} is not a date", quoted(raw)))
                .help("write it like 2026-01-31T09:00:00Z")
        })
    };
    let mut dates = fields.down_since.iter().flatten().map(date).collect::<Result<Vec<_>, _>>()?;
    dates.shared_sort_by(|a, b| b.cmp(a));
    Ok(dates)
}

pub fn resolve_pools(
    names: &mut Catalog,
    warnings: &mut Warnings,
    raw: &[At<PoolFields>],
) -> Result<Table<PoolId, Pool>, Diagnostic> {
    let mut pools = Table::default();
    let mut nodes = 0;
    for fields in raw {
        if names.pools.id(&fields.name[..]).index() < pools.len() {
            let message = format!("two node pools are named {}", quoted(&fields.name));
            return Err(fields.place.error(message).help("give each its own name"));
        }
        let (terms, count) = pool_terms(warnings, fields)?;
        let down_since = if terms.autoscale.is_none() { down_since(fields)? } else { Vec::new() };
        let most = terms.autoscale.map_or(count.saturating_add(down_since.len() as u32), |rules| rules.max);
        nodes += u64::from(most);
        limits::NODES.check(nodes).map_err(|error| error.at(&fields.place))?;
        let mut labels = fields.labels.clone().unwrap_or_default();
        if !labels.contains_key(LINUX.0) {
            labels.insert(LINUX.0.into(), LINUX.1.into());
        }
        pools.push(Pool {
            count,
            labels: names.labels(&labels),
            taints: fields.taints.iter().flatten().map(|taint| resolve_taint(names, taint)).collect(),
            allocatable: fields.allocatable.as_ref().map(|room| names.amounts(room)).unwrap_or_default(),
            terms,
            most,
            down_since,
            host_names: fields.host_names.clone().unwrap_or_default(),
            own_labels: Vec::new(),
        });
    }
    note_missing_prices(warnings, raw);
    Ok(pools)
}

/// Finds a node by its host name, or as `<pool>-<number>`.
pub fn find_node(names: &Catalog, name: &str, pools: &Table<PoolId, Pool>) -> Result<NodeId, Diagnostic> {
    let hosted = pools.iter().find_map(|(pool, each)| {
        Some(NodeId { pool, index: each.host_names.iter().position(|host| host == name)? as u32 })
    });
    let numbered = || {
        let (pool, index) = name.rsplit_once('-')?;
        Some(NodeId { pool: names.pools.get(pool)?, index: index.parse().ok()? })
    };
    hosted.or_else(numbered).ok_or_else(|| {
        let first = pools.iter().next().map(|(id, pool)| pool.node_name(&names.pools.table()[id], 0));
        Diagnostic::error(format!("there is no node {}", quoted(name))).help(first.map_or_else(
            || "add `nodes` to the scenario".to_owned(),
            |first| format!("give its host name, or its pool and its number from 0, as in {}", quoted(&first)),
        ))
    })
}

pub fn resolve_taint(names: &mut Catalog, taint: &workload::TaintFields) -> Taint {
    let symbols = &mut names.symbols;
    Taint { key: symbols.id(&taint.key[..]), value: symbols.id(&taint.value[..]), effect: taint.effect.0 }
}

pub fn resolve_toleration(names: &mut Catalog, raw: &workload::TolerationFields) -> Result<Toleration, Diagnostic> {
    let exists = match raw.operator.as_str() {
        "" | "Equal" => false,
        "Exists" => true,
        other => return Err(suggest::unknown("toleration operator", other, ["Equal", "Exists"])),
    };
    if !exists && raw.key.is_empty() {
        return Err(Diagnostic::error("a toleration has no key").help("add one, or write `operator: Exists`"));
    }
    if exists && !raw.value.is_empty() {
        return Err(Diagnostic::error("a toleration with `Exists` has a value").help("take the value out"));
    }
    let effect = (!raw.effect.is_empty()).then(|| raw.effect.parse::<Word<TaintEffect>>()).transpose()?;
    Ok(Toleration {
        key: (!raw.key.is_empty()).then(|| names.symbols.id(&raw.key[..])),
        value: (!exists).then(|| names.symbols.id(&raw.value[..])),
        effect: effect.map(|effect| effect.0),
        seconds: raw.toleration_seconds.map(|seconds| seconds.clamp(0, u32::MAX.into()) as u32),
    })
}

pub fn resolve_constraints(
    names: &mut Catalog,
    tolerates_devices: bool,
    set: &PodSetFields,
    requests: &Requests,
) -> Result<NodeConstraints, Diagnostic> {
    Ok(NodeConstraints {
        selector: set.node_selector.as_ref().map(|labels| names.labels(labels)).unwrap_or_default(),
        affinity: set.node_affinity.iter().flatten().map(|term| resolve_term(names, term)).collect::<Result<_, _>>()?,
        tolerations: set
            .tolerations
            .iter()
            .flatten()
            .map(|each| resolve_toleration(names, each))
            .collect::<Result<_, _>>()?,
        device_tolerations: device_tolerations(names, tolerates_devices, requests),
    })
}

/// The tolerations that the admission plugin ExtendedResourceToleration adds. Pools and scripted taints come first, so
/// a device whose name has no symbol yet is the key of no taint.
fn device_tolerations(names: &Catalog, tolerates_devices: bool, requests: &Requests) -> Vec<Toleration> {
    let devices = requests.keys().filter(|name| tolerates_devices && is_device(name));
    let keys = devices.filter_map(|name| names.symbols.get(name));
    keys.map(|key| Toleration { key: Some(key), value: None, effect: Some(TaintEffect::NoSchedule), seconds: None })
        .collect()
}

fn resolve_term(names: &mut Catalog, term: &NodeSelectorTerm) -> Result<Vec<NodeRequirement>, Diagnostic> {
    let mut requirements = Vec::new();
    for expression in &term.match_expressions {
        requirements
            .push(resolve_requirement(names, expression).map_or_else(|| resolve_comparison(names, expression), Ok)?);
    }
    for field in &term.match_fields {
        let requirement = resolve_requirement(names, &Expression { key: NODE_NAME.to_owned(), ..field.clone() });
        requirements.push(requirement.filter(|_| field.key == "metadata.name").ok_or_else(|| {
            Diagnostic::error("`matchFields` can test only a node's name")
                .help("write it like {key: metadata.name, operator: In, values: [node-1]}")
        })?);
    }
    Ok(requirements)
}

/// Turns `Gt` or `Lt` into an `In` test of the values that pass. The labels of pools and flavors are resolved
/// first, so their values are known.
fn resolve_comparison(names: &mut Catalog, expression: &Expression) -> Result<NodeRequirement, Diagnostic> {
    let bound = expression.values.first().filter(|_| expression.values.len() == 1);
    let bound: i64 = bound.and_then(|bound| bound.parse().ok()).ok_or_else(|| {
        Diagnostic::error(format!("the node affinity for {} compares with no number", quoted(&expression.key)))
            .help("give `Gt` and `Lt` one whole number in `values`")
    })?;
    let passes = |value: i64| if expression.operator == Operator::Gt { value > bound } else { value < bound };
    let values = names.symbols.table().iter().filter(|(_, text)| text.parse().is_ok_and(passes));
    let test = LabelTest::In(values.map(|(value, _)| value).collect());
    Ok(NodeRequirement { key: names.symbols.id(&expression.key[..]), test })
}

/// Resolves a label test. `None` for `Gt` and `Lt`, which compare numbers.
pub fn resolve_requirement(names: &mut Catalog, expression: &Expression) -> Option<NodeRequirement> {
    let values = expression.values.iter().map(|value| names.symbols.id(&value[..])).collect();
    let test = match expression.operator {
        Operator::In => LabelTest::In(values),
        Operator::NotIn => LabelTest::NotIn(values),
        Operator::Exists => LabelTest::Exists,
        Operator::DoesNotExist => LabelTest::DoesNotExist,
        Operator::Gt | Operator::Lt => return None,
    };
    Some(NodeRequirement { key: names.symbols.id(&expression.key[..]), test })
}
