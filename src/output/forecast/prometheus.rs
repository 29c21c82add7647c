//! Writes `forecast.prom`: the forecast by LocalQueue, in Prometheus's text format.

use std::io::{self, Write};

use indexmap::IndexMap;

use super::tables::plain_cause;
use crate::experiment::forecast::{Forecast, Now, Phase, WorkloadForecast};
use crate::model::{AsStr, Id, SharedSort, Time};
use crate::output::csv_buffer::rounded;
use crate::write::ResultFile;

pub const FILE: ResultFile = ResultFile { name: "forecast.prom", mark: "# HELP kueue_sim_forecast_" };

/// One LocalQueue under one variant.
struct Queue<'a> {
    labels: String,
    workloads: Vec<&'a WorkloadForecast>,
    /// The median start of each waiting workload, the earliest first.
    starts: Vec<Time>,
}

pub fn write(out: &mut dyn Write, forecast: &Forecast) -> io::Result<()> {
    let gauge = begin(out, "horizon_seconds", "How far ahead the forecast looks.")?;
    writeln!(out, "{gauge} {}", forecast.horizon().seconds())?;
    if let Now::Date(date) = forecast.basis.now {
        let gauge = begin(out, "timestamp_seconds", "The Unix time from which the forecast counts.")?;
        writeln!(out, "{gauge} {}", date.seconds())?;
    }
    let queues = queues(forecast);
    let gauge = begin(out, "workloads", "The workloads in each state now.")?;
    for Queue { labels, workloads, .. } in &queues {
        for &phase in Phase::ALL {
            let count = workloads.iter().filter(|each| each.phase == phase).count();
            writeln!(out, "{gauge}{{{labels},state=\"{}\"}} {count}", phase.word())?;
        }
    }
    let gauge = begin(out, "waiting_workloads", "The workloads that wait for each cause now.")?;
    for Queue { labels, workloads, .. } in &queues {
        let mut counts = IndexMap::<_, usize>::new();
        for each in workloads.iter().filter(|each| each.waits()) {
            *counts.entry(plain_cause(each.waits_for).0.code()).or_default() += 1;
        }
        for (cause, count) in counts {
            writeln!(out, "{gauge}{{{labels},cause=\"{cause}\"}} {count}")?;
        }
    }
    let mut by_queue = |name: &str, help: &str, value: fn(&Queue) -> Option<f64>| -> io::Result<()> {
        let gauge = begin(out, name, help)?;
        for queue in &queues {
            match value(queue) {
                Some(f64::INFINITY) => writeln!(out, "{gauge}{{{}}} +Inf", queue.labels)?,
                Some(value) => writeln!(out, "{gauge}{{{}}} {}", queue.labels, rounded(value, 1e3))?,
                None => {}
            }
        }
        Ok(())
    };
    by_queue("median_start_seconds", "The time until the middle one of the waiting workloads starts.", |queue| {
        queue.starts.get(queue.starts.len().saturating_sub(1) / 2).map(seconds)
    })?;
    by_queue("last_start_seconds", "The time until the last of the waiting workloads starts.", |queue| {
        queue.starts.last().map(seconds)
    })?;
    by_queue("stuck_workloads", "The waiting workloads that are not likely to start by the horizon.", |queue| {
        Some(queue.starts.iter().filter(|&&start| start == Time::NEVER).count() as f64)
    })?;
    by_queue("evicted_workloads", "How many workloads are expected to be evicted by the horizon.", |queue| {
        Some(queue.workloads.iter().map(|each| each.eviction_chance).sum())
    })
}

fn seconds(start: &Time) -> f64 {
    if *start == Time::NEVER { f64::INFINITY } else { start.seconds() }
}

/// Declares a gauge, and returns its full name.
fn begin(out: &mut dyn Write, name: &str, help: &str) -> io::Result<String> {
    let name = format!("kueue_sim_forecast_{name}");
    writeln!(out, "# HELP {name} {help}\n# TYPE {name} gauge")?;
    Ok(name)
}

/// Empty queues are kept, so that their counts fall to zero and do not vanish.
fn queues<'a>(forecast: &'a Forecast) -> Vec<Queue<'a>> {
    let mut queues = Vec::new();
    for variant in &forecast.variants {
        let first = queues.len();
        for (_, name) in variant.scenario.names.local_queues.iter() {
            let name = name.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
            let labels = format!("variant=\"{}\",queue=\"{name}\"", variant.name);
            queues.push(Queue { labels, workloads: Vec::new(), starts: Vec::new() });
        }
        for each in variant.predictions.values() {
            let queue = &mut queues[first + variant.scenario.workloads[each.workload].queue.index()];
            queue.workloads.push(each);
            if each.waits() {
                queue.starts.push(each.median_start());
            }
        }
    }
    for queue in &mut queues {
        queue.starts.shared_sort();
    }
    queues
}
