//! Builds the answer of `run`.

use super::document::{Block, Document, Medium, TextTable, Topic};
use super::junit::JunitCase;
use super::rows::excerpt;
use super::summary::{LOWER_BOUNDS_NOTE, release_note};
use super::units::{show_in, show_metric, title};
use super::{backtest, costs, findings, gantt};
use crate::analysis::expect::ExpectationOutcome;
use crate::analysis::metrics::{GroupMetrics, Measured, PoolBill, main_resource, ranked_resources};
use crate::experiment::{RunAnswer, RunOutcome};
use crate::model::{Ended, Id, Metric, OfResource, SharedSort, Unit};
use crate::text::words::{self, printable};
use crate::text::{Prose, prose};

/// The most queues or pools in a table. With more queues, those with the longest p95 wait are kept.
const MOST_QUEUES: usize = 15;

pub fn document(name: &str, answer: &RunAnswer) -> Document {
    let (RunOutcome { measured, findings, samples, .. }, mut document) = (&answer.outcome, Document::default());
    document.add(Topic::Context, how_it_ended(name, measured));
    document.add(Topic::Answer, Block::Headline(backtest::warning(&measured.backtest())));
    // On a terminal the table of queues follows at once, and has the same figures.
    document.add_only(Medium::Report, Topic::Answer, Block::headline([headline(&answer.outcome)]));
    document.add(Topic::Teams, queues(measured));
    document.add(Topic::Figures, clusters(measured));
    document.add(Topic::Figures, resources(measured));
    document.add(Topic::Figures, pools(measured));
    document.add(Topic::Figures, costs::of_run(measured));
    document.add(Topic::Figures, backtest::table(&measured.backtest()));
    document.add(Topic::Context, measured.lower_bounds.then(|| LOWER_BOUNDS_NOTE.to_owned()));
    document.add(Topic::Context, release_note(measured.scenario.settings.release));
    if let Some(samples) = samples {
        gantt::add(&mut document, samples);
    }
    findings::add_of_run(&mut document, findings);
    add_expectations(&mut document, &cases(answer));
    document
}

/// A case for each expectation. Its evidence is the relevant part of the timeline, and is empty for a pass or a metric.
pub fn cases(answer: &RunAnswer) -> Vec<JunitCase> {
    let (scenario, mut cases) = (answer.outcome.measured.scenario, Vec::new());
    for (expectation, result) in scenario.expectations.iter().zip(&answer.expectations) {
        let rows = answer.outcome.checker.evidence(&expectation.rule, result, scenario);
        let evidence = if rows.is_empty() { Vec::new() } else { excerpt(&rows).printed() };
        let (name, why) = (printable(&expectation.text), printable(&result.why));
        cases.push(JunitCase { name, outcome: result.outcome, why, evidence });
    }
    cases
}

fn add_expectations(document: &mut Document, cases: &[JunitCase]) {
    use ExpectationOutcome::{Failed, NotReached, Passed};
    let count = |outcome| cases.iter().filter(|case| case.outcome == outcome).count();
    let [passed, failed, not_reached] = [Passed, Failed, NotReached].map(count);
    let counts = format!("Expectations: {passed} passed, {failed} failed, {not_reached} not reached");
    let item = |case: &JunitCase| {
        let word = match case.outcome {
            Passed => "passed",
            Failed => "FAILED",
            NotReached => "NOT REACHED",
        };
        let lines = [&case.name].into_iter().chain(Some(&case.why).filter(|why| !why.is_empty())).chain(&case.evidence);
        (format!("  {word:<11}  "), lines.map(Prose::from).collect())
    };
    document.add(Topic::Gate, (!cases.is_empty()).then_some(counts));
    document.attach(Block::List(cases.iter().map(item).collect()));
}

fn headline(RunOutcome { measured, findings, .. }: &RunOutcome) -> String {
    let (figures, workloads) = (&measured.figures, words::counted(measured.lives.len(), "workload"));
    let mut headline = format!("{} of {workloads} finished", words::count(figures.count(Metric::Finished)));
    if let lost @ 1.. = figures.count(Metric::Deactivated) {
        headline += &format!(" and {} {} deactivated", words::count(lost), if lost == 1 { "was" } else { "were" });
    }
    headline.extend(figures[Metric::Cost].map(|cost| format!(", at a cost of {}", words::money(cost))));
    headline.extend(figures[Metric::WaitP95].map(|wait| format!(", and 95% waited {} or less", words::duration(wait))));
    let titles = findings.iter().map(|finding| findings::title(finding.kind).split_at(1));
    let problems = words::some_of(titles.map(|(initial, rest)| initial.to_lowercase() + rest));
    match findings.len() {
        0 => headline + ".",
        1 => format!("{headline}, but there is a problem: {problems}."),
        _ => format!("{headline}, but there are problems: {problems}."),
    }
}

fn how_it_ended(name: &str, measured: &Measured) -> Vec<Prose> {
    let (figures, ending) = (&measured.figures, &measured.ending);
    let [end, last_progress] = [ending.time, ending.last_progress].map(|time| words::duration(time.seconds()));
    let how = match ending.ended {
        Ended::Done => format!("done after {end}."),
        Ended::Until => format!("stopped at {end} by `until`."),
        Ended::Stalled => format!("stalled from {last_progress}, given up at {end}."),
    };
    let (workloads, seed) = (words::counted(measured.lives.len(), "workload"), measured.scenario.seed);
    let mut lines = vec![prose![format!("{name}: {workloads}, seed {seed}, "), Prose::with_code(&how)]];
    if measured.unfinished().next().is_some() {
        lines.push(prose!["Unfinished: ", Prose::some_of(measured.unfinished(), Prose::workload), "."]);
    }
    if let late @ 1.. = measured.lives.ids().filter(|&id| !measured.was_submitted(id)).count() {
        lines.push(prose!["Not submitted by then, and counted as unfinished: ", words::counted(late, "workload"), "."]);
    }
    if let avoidable @ 1.. = figures.count(Metric::DeactivatedSound) {
        let [all, avoidable] = [figures.count(Metric::Deactivated), avoidable].map(words::count);
        lines.push(format!("Of {all} deactivated, {avoidable} could have started on a later admission.").into());
    }
    lines
}

fn queues(measured: &Measured) -> TextTable {
    use Metric::*;
    let mut metrics = vec![Workloads, Finished];
    let if_any = [Lost, Deactivated, Deleted, Failed, Unfinished, Timeouts, Preemptions];
    metrics.extend(if_any.into_iter().filter(|&metric| measured.figures.count(metric) > 0));
    metrics.extend([DelayMean, WaitMean, WaitP95, WaitMax]);
    metrics.extend(measured.scenario.has_prices().then_some(Cost));

    let (mut groups, mut caption) = (Vec::from_iter(measured.by_cluster_queue()), String::new());
    if let hidden @ 1.. = groups.len().saturating_sub(MOST_QUEUES) {
        let wait = |group: &GroupMetrics| group.figures[WaitP95].unwrap_or(0.0);
        groups.shared_sort_by(|a, b| wait(b).total_cmp(&wait(a)));
        groups.truncate(MOST_QUEUES);
        caption = format!("The queues with the longest waits; summary.json has {} more.", words::count(hidden as u64));
    }
    let figures = measured.figures.clone().without_idle_cost();
    let all = GroupMetrics { name: "(all)".into(), figures, usage: Vec::new() };
    if groups.first().is_none_or(|only| only.figures[Workloads] != measured.figures[Workloads]) {
        groups.push(&all);
    }
    let mut table = TextTable::of(&groups);
    table.text("ClusterQueue", |group| group.name.clone());
    for metric in metrics {
        table.figure(title(metric), |group| words::or_dash(group.figures[metric], |value| show_metric(metric, value)));
    }
    table.finish(caption)
}

/// Each worker of a fleet, with the jobs that last ran there.
fn clusters(measured: &Measured) -> TextTable {
    let (mut groups, mut caption) = (measured.by_cluster(), String::new());
    if let hidden @ 1.. = groups.len().saturating_sub(MOST_QUEUES) {
        groups.shared_sort_by_key(|group| std::cmp::Reverse(group.figures.count(Metric::Workloads)));
        groups.truncate(MOST_QUEUES);
        caption = format!("The workers with the most jobs; summary.json has {} more.", words::count(hidden as u64));
    }
    let mut table = TextTable::of(&groups);
    table.text("worker", |group| group.name.clone());
    let cost = measured.scenario.has_prices().then_some(Metric::Cost);
    for metric in [Metric::Workloads, Metric::Finished, Metric::DelayMean, Metric::WaitP95].into_iter().chain(cost) {
        table.figure(title(metric), |group| words::or_dash(group.figures[metric], |value| show_metric(metric, value)));
    }
    table.figure("goodput", |group| {
        let usage = &group.usage[main_resource(measured.scenario).index()];
        words::or_dash(usage.value(OfResource::Goodput, measured.end_for(Unit::Share)), words::percent)
    });
    table.finish(caption)
}

fn resources(measured: &Measured) -> TextTable {
    let (scenario, usage, resources) = (measured.scenario, measured.usage(), ranked_resources(measured.scenario));
    let mut columns = vec![
        (OfResource::Goodput, "goodput"),
        (OfResource::UtilizationArrivals, "utilization while jobs arrive"),
        (OfResource::Utilization, "over the run"),
        (OfResource::HeldNotReady, "held while not ready"),
        (OfResource::WorkLost, "work lost"),
    ];
    if !scenario.topologies.is_empty() || usage.iter().any(|each| each.stranded.total > 0.0) {
        columns.push((OfResource::Stranded, "stranded"));
    }
    let mut table = TextTable::of(&resources);
    table.text("resource", |&id| scenario.names.resources[id].clone());
    for (figure, title) in columns {
        table.figure(title, |&id| {
            let value = usage[id.index()].value(figure, measured.end_for(figure.unit()));
            words::or_dash(value, |value| show_in(figure.unit(), &scenario.names.resources[id], value))
        });
    }
    table.finish("")
}

fn pools(measured: &Measured) -> TextTable {
    let (mut pools, mut caption) = (Vec::from_iter(measured.bill.pools.iter()), String::new());
    if pools.len() > MOST_QUEUES {
        let size = |pool: &PoolBill| pool.cost().unwrap_or(pool.node_hours());
        pools.shared_sort_by(|a, b| size(b.1).total_cmp(&size(a.1)));
        caption = format!("The dearest pools; summary.json has {} more.", pools.len() - MOST_QUEUES);
    }
    // `None` is the row of totals.
    let mut rows: Vec<_> = pools.iter().take(MOST_QUEUES).copied().map(Some).collect();
    if pools.len() > 1 && measured.scenario.has_prices() {
        rows.push(None);
    }
    let mut table = TextTable::of(&rows);
    table.text("pool", |row| row.map_or("(all)".into(), |(_, pool)| pool.name.clone()));
    let mut column = |title: &str, cell: fn(&PoolBill) -> String| {
        table.figure(title.to_owned(), |row| row.map(|(_, pool)| cell(pool)).unwrap_or_default());
    };
    column("most nodes", |pool| words::count(pool.most_nodes.into()));
    column("node-hours", |pool| words::number(pool.node_hours()));
    column("added", |pool| words::count(pool.nodes_added));
    column("lost", |pool| words::count(pool.nodes_lost));
    column("failed boots", |pool| words::count(pool.boots_failed));
    for (metric, of) in [(Metric::Cost, PoolBill::cost as fn(_) -> _), (Metric::CostIdle, PoolBill::cost_idle)] {
        let cost = |row: &Option<_>| row.map_or(measured.figures[metric], |(_, pool)| of(pool));
        table.figure(title(metric), |row| words::or_dash(cost(row), words::money));
    }
    table.finish(caption)
}
