//! Writes a run's `summary.json`.

use std::io::{self, Write};

use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use super::csv_buffer::rounded;
use crate::analysis::metrics::{Figures, GroupMetrics, Measured, PoolBill, Usage};
use crate::experiment::RunOutcome;
use crate::model::{AsStr, Metric, OfResource, Release, Unit};
use crate::text::Prose;
use crate::write::ResultFile;

pub const FILE: ResultFile = ResultFile { name: "summary.json", mark: r#""format": "kueue-sim summary""# };

const FORMAT_VERSION: u32 = 1;

/// The caveat for any output that simulates a release other than the recorded one.
pub fn release_note(release: Release) -> Option<String> {
    if release > Release::RECORDED {
        let recorded = Release::RECORDED;
        return Some(format!(
            "What Kueue v{release} changed from v{recorded} is taken from its source code, and was not checked on a real cluster."
        ));
    }
    (release < Release::RECORDED).then(|| {
        format!(
            "Pods-ready rules and defaults are those of Kueue v{release}, read from its source; \
             the scheduler is still that of v{}.",
            Release::RECORDED
        )
    })
}

pub const LOWER_BOUNDS_NOTE: &str =
    "An endless loop of evictions was cut short, so the counts of evictions and preemptions are lower bounds.";

#[derive(Serialize)]
struct Summary<'a> {
    #[serde(flatten)]
    totals: Map<String, Value>,
    by_cluster_queue: Groups<'a>,
    by_priority: Groups<'a>,
    #[serde(flatten)]
    rest: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    by_cluster: Option<Groups<'a>>,
}

/// Written one group at a time, since a log may have a priority for each job.
struct Groups<'a>(&'a Measured<'a>, &'a [GroupMetrics]);

impl Serialize for Groups<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.1.iter().map(|group| {
            let mut figures = flat(&group.figures);
            figures.insert("resources".into(), resources(self.0, &group.usage, false).into());
            (&group.name, figures)
        }))
    }
}

/// Writes the flat keys, then the breakdowns.
pub fn write(
    out: &mut dyn Write,
    RunOutcome { measured, findings, .. }: &RunOutcome,
    warnings: &[Prose],
) -> io::Result<()> {
    let (scenario, ending) = (measured.scenario, &measured.ending);
    let mut totals = object(json!({"format": "kueue-sim summary", "format_version": FORMAT_VERSION}));
    totals.extend(flat(&measured.figures));
    totals.extend(object(json!({
        "ended": ending.ended.word(),
        "last_progress": ending.last_progress.seconds(),
        "lower_bounds": measured.lower_bounds,
        "seed": scenario.seed,
        "version": env!("CARGO_PKG_VERSION"),
        "release": scenario.settings.release.to_string(),
        "scheduler_release": scenario.settings.release.of_scheduler().to_string(),
        "resources": resources(measured, &measured.usage(), true),
    })));
    let mut rest = object(json!({
        "by_pool": pools(measured),
        "cost_by_queue": Map::from_iter(measured.cost_by_queue().into_iter().map(|(queue, cost)| (queue.to_owned(), money(Some(cost))))),
        "backtest": measured.backtest(),
        "warnings": Vec::from_iter(warnings.iter().map(Prose::to_string)),
        "findings": findings,
    }));
    for (stored, finding) in rest["findings"].as_array_mut().into_iter().flatten().zip(findings) {
        for (index, case) in finding.cases.iter().enumerate() {
            stored["cases"][index]["message"] = case.message.to_string().into();
        }
    }
    let by_cluster = (!scenario.workers.is_empty()).then(|| measured.by_cluster());
    let summary = Summary {
        totals,
        by_cluster_queue: Groups(measured, measured.by_cluster_queue()),
        by_priority: Groups(measured, &measured.by_priority()),
        rest,
        by_cluster: by_cluster.as_ref().map(|groups| Groups(measured, groups)),
    };
    serde_json::to_writer_pretty(&mut *out, &summary)?;
    writeln!(out)
}

fn object(value: Value) -> Map<String, Value> {
    if let Value::Object(map) = value { map } else { Map::new() }
}

fn flat(figures: &Figures) -> Map<String, Value> {
    let value = |metric: Metric| match metric.unit() {
        Unit::Count => json!(figures.count(metric)),
        Unit::Money => money(figures[metric]),
        _ => json!(figures[metric]),
    };
    Metric::ALL.iter().map(|&metric| (metric.word().to_owned(), value(metric))).collect()
}

fn resources(measured: &Measured, usage: &[Usage], is_cluster: bool) -> Map<String, Value> {
    let figures = |usage: &Usage| {
        let has_stranded = is_cluster
            && measured.scenario.clusters().any(|each| !(each.pools.is_empty() && each.topologies.is_empty()));
        let is_kept = |figure: &&OfResource| {
            **figure != OfResource::HeldInTail && (has_stranded || **figure != OfResource::Stranded)
        };
        let value = |&figure: &OfResource| {
            let scale = if figure.unit() == Unit::Share { 1e6 } else { 1e3 };
            let value = usage.value(figure, measured.end_for(figure.unit()));
            (figure.word().to_owned(), json!(value.map(|value| rounded(value, scale))))
        };
        Value::from(Map::from_iter(OfResource::ALL.iter().filter(is_kept).map(value)))
    };
    let named = measured.scenario.names.resources.values().zip(usage);
    named.filter(|(_, usage)| usage.is_relevant()).map(|(name, usage)| (name.clone(), figures(usage))).collect()
}

fn money(amount: Option<f64>) -> Value {
    json!(amount.map(|amount| rounded(amount, 1e6)))
}

fn pools(measured: &Measured) -> Map<String, Value> {
    let figures = |pool: &PoolBill| {
        json!({
            "cost": money(pool.cost()),
            "cost_idle": money(pool.cost_idle()),
            "node_hours": rounded(pool.node_hours(), 1e6),
            "most_nodes": pool.most_nodes,
            "nodes_added": pool.nodes_added,
            "nodes_lost": pool.nodes_lost,
            "boots_failed": pool.boots_failed,
        })
    };
    measured.bill.pools.values().map(|pool| (pool.name.clone(), figures(pool))).collect()
}
