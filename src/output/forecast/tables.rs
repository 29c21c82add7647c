//! Builds a forecast's tables: which workload starts when, and which workloads a proposal affects.

use indexmap::IndexMap;

use super::file::FILE;
use crate::analysis::explain::holdings_in_words::{limits, quota};
use crate::analysis::explain::{BlamedCause, Cause};
use crate::experiment::forecast::{Forecast, ForecastVariant, WorkloadForecast};
use crate::model::{Amount, AsStr, BlockingLimits, JobId, Scenario, SharedSort, Time};
use crate::output::document::{ColumnKind, TableBuilder, TextTable};
use crate::text::{placement, words};

/// The most rows of a table, since a browser is slow to lay out many more. A terminal prints `PRINTED_ROWS` of them.
const MOST_ROWS: usize = 500;
const PRINTED_ROWS: usize = 30;

/// A workload's forecast under one variant, and whatever else a table needs.
type Row<'a, T> = (&'a ForecastVariant<'a>, &'a WorkloadForecast, T);

/// Begins a table with the columns that name each workload and its queue.
fn named<'a, T>(rows: &'a [Row<'a, T>]) -> TableBuilder<'a, Row<'a, T>> {
    let mut table = TextTable::of(rows).first(MOST_ROWS);
    table.column(ColumnKind::Workload, "workload", |(variant, each, _)| variant.name_of(each).to_owned());
    table.text("queue", |(variant, each, _)| variant.queue_of(each).to_owned());
    table
}

fn with_states<'a, T>(rows: &'a [Row<'a, T>]) -> TableBuilder<'a, Row<'a, T>> {
    let mut table = named(rows);
    table.text("state", |(_, each, _)| if each.is_new { "new" } else { each.phase.word() });
    table
}

fn finish<T>(table: TableBuilder<T>, caption: &str) -> TextTable {
    TextTable { printed_rows: PRINTED_ROWS, whole_in: Some(FILE.name), ..table.finish(caption) }
}

fn starts(rows: &[Row<()>], caption: &str) -> TextTable {
    let mut table = with_states(rows);
    for (title, index) in [("starts in", 1), ("p10", 0), ("p90", 2)] {
        table.figure(title, |(_, each, ())| time(each.start[index]));
    }
    add_cluster(&mut table, rows);
    table.text("waits for", |(variant, each, ())| waits_for(variant, each));
    finish(table, caption)
}

/// In a fleet, adds the likeliest worker, with its share of the futures unless it has them all.
fn add_cluster<'a, T>(table: &mut TableBuilder<'a, Row<'a, T>>, rows: &[Row<T>]) {
    if rows.iter().any(|(_, each, _)| !each.workers.is_empty()) {
        table.text("cluster", |(variant, each, _)| match variant.worker_of(each) {
            Some((name, share)) if share < 1.0 => format!("{name} ({})", words::percent(share)),
            worker => worker.map_or("-", |(name, _)| name).to_owned(),
        });
    }
}

/// The waiting workloads in the baseline, by earliest forecast start.
pub fn waiting(forecast: &Forecast) -> TextTable {
    let variant = &forecast.variants[0];
    let mut rows = Vec::from_iter(variant.predictions.values().filter(|it| it.waits()).map(|it| (variant, it, ())));
    rows.shared_sort_by_key(|(_, each, ())| (each.median_start(), each.start[0].unwrap_or(Time::NEVER)));
    starts(&rows, if forecast.variants.len() > 1 { "Waiting now, if nothing is changed." } else { "Waiting now." })
}

pub fn submitted(forecast: &Forecast) -> TextTable {
    starts(&Vec::from_iter(forecast.submitted().map(|each| (forecast.last(), each, ()))), "If submitted now.")
}

/// The starts that depend on nodes that are down: new workloads first, then the baseline's, each by earliest start.
pub fn nodes_back(forecast: &Forecast) -> Option<TextTable> {
    let baseline = &forecast.variants[0];
    let waiting = baseline.predictions.values().map(|each| (baseline, each));
    let all = waiting.chain(forecast.submitted().map(|each| (forecast.last(), each)));
    let mut rows: Vec<_> = all.filter_map(|(variant, each)| Some((variant, each, each.nodes_back?))).collect();
    rows.shared_sort_by_key(|(_, each, _)| (!each.is_new, each.median_start()));
    let (mut table, expected) = (with_states(&rows), time(Some(rows.first()?.2.expected)));
    table.figure("nodes back at once", |(.., back)| time(back.start_if_now));
    table.figure(format!("back in {expected}"), |(.., back)| time(back.start_if_expected));
    table.figure("not back", |(.., back)| time(back.start_if_never));
    Some(finish(table, "When each would start (the median), depending on when the nodes come back."))
}

pub fn evicted(forecast: &Forecast) -> TextTable {
    let rows: Vec<_> = forecast.evicted().into_iter().map(|(before, after)| (forecast.last(), after, before)).collect();
    let mut table = with_states(&rows);
    table.figure("chance as is", |(.., before)| words::percent(before.eviction_chance));
    table.figure("if applied", |(_, after, _)| words::percent(after.eviction_chance));
    table.figure("evicted in", |(_, after, _)| time(after.eviction.map(|(time, ..)| time)));
    table.text("why", |(variant, after, _)| match after.eviction {
        Some((_, reason, Some(by))) => {
            let is_known = (by.0 as usize) < variant.predictions.len();
            let by = if is_known { &variant.scenario.names.workloads[by] } else { "a later arrival" };
            format!("{}, by {by}", reason.word())
        }
        other => other.map_or("", |(_, reason, _)| reason.word()).into(),
    });
    finish(table, "Evicted more often under the proposal.")
}

pub fn moved(forecast: &Forecast) -> TextTable {
    let moved = forecast.moved().into_iter();
    let rows: Vec<_> = moved.map(|(before, after, by)| (forecast.last(), after, (before.start[1], by))).collect();
    let mut table = with_states(&rows);
    table.figure("starts in", |&(.., (before, _))| time(before));
    table.figure("if applied", |(_, after, _)| time(after.start[1]));
    table.figure("change", |&(.., (_, by))| match by {
        f64::INFINITY => "does not start".into(),
        f64::NEG_INFINITY => "starts".into(),
        _ => format!("{} {}", words::duration(by.abs()), if by > 0.0 { "later" } else { "sooner" }),
    });
    finish(table, "Workloads that start sooner or later under the proposal. Each time is a median.")
}

pub fn running(forecast: &Forecast) -> TextTable {
    let pairs = forecast.pairs().filter_map(|(before, after)| Some((forecast.last(), after, before?)));
    let mut rows: Vec<_> = pairs.filter(|(.., before)| !before.waits()).collect();
    rows.shared_sort_by_key(|(.., before)| before.finish.unwrap_or(Time::NEVER));
    let mut table = named(&rows);
    add_cluster(&mut table, &rows);
    let mut columns = |title: &'static str, cell: fn(&WorkloadForecast) -> String| {
        table.figure(title, |(.., before)| cell(before));
        if forecast.variants.len() > 1 {
            table.figure("if applied", |(_, after, _)| cell(after));
        }
    };
    columns("finishes in", |each| time(each.finish));
    columns("chance of eviction", |each| words::percent(each.eviction_chance));
    finish(table, "Running now. The finish is the median.")
}

/// Formats a time from now to the second, which is the precision of Kubernetes's timestamps.
pub fn time(time: Option<Time>) -> String {
    words::or_dash(time.map(|time| time.seconds().round()), words::duration)
}

/// The cause without the details that a forecast does not show, so that workloads which wait for one thing have equal
/// causes.
pub fn plain_cause(waits_for: BlamedCause) -> BlamedCause {
    let cause = match waits_for {
        (Cause::Limit(key, limits), _) => {
            Cause::Limit(key, BlockingLimits { need: Amount::ZERO, when_empty: false, ..limits })
        }
        (Cause::BehindPreemptor | Cause::BehindSkipped, _) => Cause::BehindHead,
        (Cause::Recovering, _) => Cause::Starting,
        (Cause::Skipped, None) => Cause::ControlPlane,
        (cause, _) => cause,
    };
    (cause, waits_for.1)
}

pub fn waits_for(variant: &ForecastVariant, prediction: &WorkloadForecast) -> String {
    let (scenario, job) = (variant.scenario, prediction.workload);
    let copies = prediction.copies.iter().map(|copy| {
        let worker = &scenario.workers[copy.worker];
        (worker.name.as_str(), cause_in_words(&worker.scenario, job, copy.cause))
    });
    match prediction.waits_for.0 {
        Cause::Workers | Cause::StartingOnWorker if !prediction.copies.is_empty() => {
            let mut workers = IndexMap::<_, Vec<_>>::new();
            for (name, cause) in copies {
                workers.entry(cause).or_default().push(name);
            }
            let parts = workers.iter().map(|(cause, names)| format!("{cause}, on {}", words::some_of(names)));
            parts.collect::<Vec<_>>().join("; ")
        }
        _ => cause_in_words(variant.home_of(prediction), job, prediction.waits_for),
    }
}

/// `scenario` is that of the cluster on which the job waits.
pub fn cause_in_words(scenario: &Scenario, job: JobId, waits_for: BlamedCause) -> String {
    let (names, (cause, blamed)) = (&scenario.names, plain_cause(waits_for));
    let blamed = blamed.map_or("", |id| &names.workloads[id]);
    match cause {
        Cause::Quota(key) => format!("quota: {}", quota(names, key)),
        Cause::Limit(key, held_by) => format!("quota: {}, held back by {}", quota(names, key), limits(names, held_by)),
        Cause::TooLarge(key) => format!("more {} than its queue can ever have", quota(names, key)),
        Cause::NoFlavor(resource) => format!("a flavor of {} that suits it", names.resources[resource]),
        Cause::Topology(flavor, misfit) => {
            let shape = scenario.shape_of(job);
            format!("a placement: {}", placement::misfit(scenario, shape, flavor, misfit))
        }
        Cause::WrongNamespace => "a namespaceSelector that lets it in".into(),
        Cause::BehindHead => format!("the head of its queue, {blamed}"),
        Cause::Skipped => format!("quota that is kept for another queue's head, {blamed}"),
        Cause::Victims => format!("those that it preempts, such as {blamed}"),
        Cause::BlockAdmission => format!("blockAdmission: {blamed} is not ready"),
        Cause::QueueClosed => "its queue, which is stopped, missing or inactive".into(),
        Cause::Backoff => "its backoff".into(),
        Cause::Checks => "admission checks".into(),
        Cause::NoNode => "nodes".into(),
        Cause::Starting | Cause::StartingOnWorker => "its pods to be ready".into(),
        Cause::PreemptionGate => "the manager to let it preempt".into(),
        Cause::NotPicked => "the manager to pick a worker".into(),
        Cause::Running => "the manager to hear that it runs".into(),
        Cause::Deactivated => "reactivation".into(),
        Cause::ClaimFault => {
            let fault = scenario.shape_of(job).claim_fault();
            format!("devices that Kueue can charge: {}", fault.map_or("", |fault| &names.symbols[fault]))
        }
        Cause::Gated => "the removal of its admission gate".into(),
        Cause::OnHold => "its job, which is on hold or scaled to zero".into(),
        Cause::ReplacementPods => "replacement pods".into(),
        Cause::KueueDown => "Kueue, which is down".into(),
        Cause::Leaving => "the end of its eviction".into(),
        _ => "Kueue's next cycle".into(),
    }
}
