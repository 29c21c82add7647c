//! Parses the figures and bounds that are typed in `--require`, `--minimize` and `expect`.

use super::values::words;
use super::{duration, suggest};
use crate::input::{Diagnostic, quoted};
use crate::model::{
    AsStr, Bound, Constraint, Figure, FigureKind, GroupBy, GroupSelector, Metric, OfResource, Scenario, Unit,
};

const BASELINE: &str = "baseline";

/// The figures of a resource that one run has by itself.
fn resource_figures() -> impl Iterator<Item = OfResource> {
    OfResource::ALL.iter().copied().filter(|&figure| figure != OfResource::HeldInTail)
}

pub fn names() -> impl Iterator<Item = &'static str> {
    Metric::ALL.iter().map(|metric| metric.word()).chain(resource_figures().map(AsStr::word))
}

/// Parses `FIGURE[:RESOURCE][[GROUP=NAME]]`. [`look_up`] checks the names against a scenario.
pub fn parse(text: &str) -> Result<Figure, Diagnostic> {
    let (head, selector) = match text.trim().split_once('[') {
        Some((head, rest)) => (head, Some(selector(text, rest)?)),
        None => (text, None),
    };
    let (name, resource) = head.split_once(':').map_or((head, None), |(name, resource)| (name, Some(resource.trim())));
    let name = name.trim();
    let kind = match (Metric::from_word(name), resource_figures().find(|figure| figure.word() == name)) {
        (Some(metric), _) if resource.is_none() => FigureKind::Flat(metric),
        (Some(_), _) => {
            return Err(Diagnostic::error(format!("`{name}` is not of a resource")).help("take the :RESOURCE out"));
        }
        (None, Some(figure)) => FigureKind::Resource(figure, resource.map(str::to_owned)),
        (None, None) => return Err(suggest::unknown("figure", name, names())),
    };
    Ok(Figure { kind, selector })
}

fn selector(text: &str, inside: &str) -> Result<GroupSelector, Diagnostic> {
    let Some((by, name)) = inside.strip_suffix(']').and_then(|inside| inside.split_once('=')) else {
        let error = Diagnostic::error(format!("{} is not a figure", quoted(text)));
        return Err(
            error.help("write it like wait_p95[queue=vision], wait_p95[clusterQueue=*] or wait_p95[priority=100]")
        );
    };
    let by = GroupBy::from_word(by.trim()).ok_or_else(|| suggest::unknown("group", by.trim(), words::<GroupBy>()))?;
    Ok(GroupSelector { by, name: Some(name.trim().trim_matches(['"', '\'']).to_owned()).filter(|name| name != "*") })
}

/// Parses `FIGURE<=BOUND` or `FIGURE>=BOUND`, and looks up the figure's names in the scenario.
pub fn constraint(text: &str, scenario: &Scenario) -> Result<Constraint, Diagnostic> {
    let split = |(sign, at_most)| text.split_once(sign).map(|(name, bound)| (name, at_most, bound));
    let Some((name, at_most, limit)) = [("<=", true), (">=", false)].into_iter().find_map(split) else {
        let error = Diagnostic::error(format!("{} has no <= or >=", quoted(text)));
        return Err(error.help("write it like 'wait_p95<=1h', in quotes so that the shell leaves it alone"));
    };
    let figure = look_up(parse(name)?, scenario)?;
    let bound = bound(limit, figure.unit()).map_err(|error| error.about(name.trim()))?;
    Ok(Constraint { figure, at_most, bound })
}

/// Parses an amount, or `baseline` with percentages and amounts added or taken off: `baseline+10%+1m`.
pub fn bound(text: &str, unit: Unit) -> Result<Bound, Diagnostic> {
    let text: String = text.split_whitespace().collect();
    let Some(mut rest) = text.strip_prefix(BASELINE) else {
        return amount(&text, unit).map(Bound::Fixed).map_err(|error| {
            let first = text.split(['+', '-']).next().unwrap_or_default();
            if suggest::nearest(first, [BASELINE]).is_some() { error.help("did you mean `baseline`?") } else { error }
        });
    };
    let (mut share, mut added) = (0.0, 0.0);
    while !rest.is_empty() {
        let Some(terms) = rest.strip_prefix(['+', '-']) else {
            let error = Diagnostic::error(format!("{} is no bound for it", quoted(&text)));
            return Err(error.help("write it like baseline, baseline+10% or baseline+5m"));
        };
        let sign = if rest.starts_with('-') { -1.0 } else { 1.0 };
        let term;
        (term, rest) = terms.split_at(terms.find(['+', '-']).unwrap_or(terms.len()));
        match percent(term) {
            Some(part) => share += sign * part,
            None => added += sign * amount(term, unit)?,
        }
    }
    Ok(Bound::Baseline { share, amount: added })
}

fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.abs() < 1e18)
}

/// Parses a percentage as a fraction: `10%` is 0.1.
pub fn percent(text: &str) -> Option<f64> {
    Some(number(text.strip_suffix('%')?.trim())? / 100.0)
}

/// Parses an amount in `unit`. Resource time is written as a duration: `100h` for a GPU figure is 100 GPU-hours.
fn amount(text: &str, unit: Unit) -> Result<f64, Diagnostic> {
    let (value, fix) = match unit {
        Unit::Count => (number(text), "write a number, such as 0 or 2.5"),
        Unit::Money => (number(text), "write a plain number, such as 5000, or a bound such as baseline-10%"),
        Unit::Share => (
            percent(text).or(number(text).filter(|share| (0.0..=1.0).contains(share))),
            "write a share, such as 0.8 or 80%",
        ),
        Unit::Seconds | Unit::ResourceTime => (
            number(text).or(duration::parse(text).ok().map(|span| span.seconds())),
            "write a duration, such as 90s or 1h30m, or a bound such as baseline+10%",
        ),
    };
    value.ok_or_else(|| Diagnostic::error(format!("{} is no bound for it", quoted(text))).help(fix))
}

/// Checks that the scenario has what the figure names, and spells each name as results show it.
pub fn look_up(mut figure: Figure, scenario: &Scenario) -> Result<Figure, Diagnostic> {
    let names = &scenario.names;
    let known = |what, name: &str, known: Vec<&str>| match known.contains(&name) {
        true => Ok(()),
        false => Err(suggest::unknown(what, name, known)),
    };
    if let FigureKind::Resource(_, Some(resource)) = &figure.kind {
        known("resource", resource, names.resources.values().map(String::as_str).collect())?;
    }
    if let Some(GroupSelector { by, name: Some(name) }) = &mut figure.selector {
        let cluster_queues: Vec<&str> = names.cluster_queues.values().map(String::as_str).collect();
        match by {
            GroupBy::Queue => match local_queue(name, scenario) {
                Ok(shown) => *name = shown,
                Err(_) if cluster_queues.contains(&name.as_str()) => *by = GroupBy::ClusterQueue,
                Err(error) => return Err(error),
            },
            GroupBy::ClusterQueue => known("ClusterQueue", name, cluster_queues)?,
            GroupBy::Pool => {
                known("node pool", name, Vec::from_iter(scenario.pool_names()).iter().map(String::as_str).collect())?
            }
            GroupBy::Cluster => {
                known("worker", name, scenario.workers.values().map(|each| each.name.as_str()).collect())?
            }
            GroupBy::Priority => {
                let values: std::collections::BTreeSet<_> =
                    scenario.shapes.values().map(|shape| shape.priority).collect();
                let values: Vec<String> = values.iter().map(i32::to_string).collect();
                known("priority value", name, values.iter().map(String::as_str).collect())?;
            }
        }
    }
    let is_money = figure.unit() == Unit::Money;
    match (&figure.kind, &figure.selector) {
        _ if is_money && !scenario.has_prices() => {
            let error = Diagnostic::error(format!("`{figure}` needs prices, and no node pool has one"));
            Err(error.help("give each pool under `nodes` a `price`, for one node and one hour"))
        }
        (_, Some(GroupSelector { by: GroupBy::Pool, .. })) if !is_money => {
            Err(Diagnostic::error(format!("`{figure}` is no figure of a pool"))
                .help("a pool has `cost` and `cost_idle`"))
        }
        (FigureKind::Flat(Metric::CostIdle), Some(selector))
            if !matches!(selector.by, GroupBy::Pool | GroupBy::Cluster) =>
        {
            let error = Diagnostic::error("`cost_idle` is the share that no workload used, so no team has any");
            Err(error.help("write cost_idle or cost_idle[pool=...]; a team has `cost`"))
        }
        (FigureKind::Resource(of, _), Some(GroupSelector { by: GroupBy::Queue, .. })) => {
            let error = Diagnostic::error(format!("`{}` is of quota, which a LocalQueue does not have", of.word()));
            Err(error.help("write [clusterQueue=...] in the place of [queue=...]"))
        }
        _ => Ok(figure),
    }
}

/// Spells a LocalQueue's name as results show it: with the namespace only if the name is not unique. The user may type
/// either form.
fn local_queue(typed: &str, scenario: &Scenario) -> Result<String, Diagnostic> {
    let shown = || scenario.names.local_queues.values().map(String::as_str);
    let other = typed.split_once('/').map_or_else(|| format!("default/{typed}"), |(_, bare)| bare.to_owned());
    let found = [typed, &other].into_iter().find(|&spelling| shown().any(|name| name == spelling));
    found.map(str::to_owned).ok_or_else(|| suggest::unknown("LocalQueue", typed, shown()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_figure_reads_back_as_it_is_shown() {
        for text in
            ["wait_p95", "wait_max[queue=a/b]", "utilization:nvidia.com/gpu[clusterQueue=*]", "finished[priority=-5]"]
        {
            assert_eq!(parse(text).unwrap().to_string(), text);
        }
        assert_eq!(parse(" wait_p95 [ queue = a ] "), parse("wait_p95[queue=a]"));
    }

    #[test]
    fn a_relative_bound_adds_up_its_shares_and_amounts() {
        let relative = |share, amount| Ok(Bound::Baseline { share, amount });
        assert_eq!(bound("baseline", Unit::Count), relative(0.0, 0.0));
        assert_eq!(bound(" baseline + 10% + 5m", Unit::Seconds), relative(0.1, 300.0));
        assert_eq!(bound("baseline-50%-2", Unit::Count), relative(-0.5, -2.0));
        for text in ["baseline+", "baseline*2", "baseline+5m", "10%", "", "nan", "baselineé"] {
            assert!(bound(text, Unit::Count).is_err(), "{text}");
        }
    }
}
