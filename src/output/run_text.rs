//! Builds the text and tables that `run` prints.

use super::summary::{LOWER_BOUNDS_NOTE, release_note};
use super::units::{show_in, title};
use super::{Grid, costs, trust};
use crate::analysis::metrics::{Backtest, GroupMetrics, Measured, PoolBill, ranked_resources};
use crate::model::{Ended, Id, Metric, OfResource, SharedSort};
use crate::text::words;

/// The most queues or pools in a table. With more queues, those with the longest p95 wait are kept.
const MOST_QUEUES: usize = 15;

/// Paragraphs, to be printed with a blank line between them.
pub fn paragraphs(name: &str, measured: &Measured) -> Vec<String> {
    let grids = grids(measured).into_iter().map(|grid| grid.to_string());
    let backtest_diagnosis = trust::warning(&measured.backtest());
    [headline(name, measured)].into_iter().chain(backtest_diagnosis).chain(grids).chain(notes(measured)).collect()
}

pub fn grids(measured: &Measured) -> Vec<Grid> {
    [Some(queues(measured)), resources(measured), pools(measured), team_costs(measured), backtest(&measured.backtest())]
        .into_iter()
        .flatten()
        .collect()
}

pub fn notes(measured: &Measured) -> impl Iterator<Item = String> {
    let lower_bounds = measured.lower_bounds.then(|| LOWER_BOUNDS_NOTE.to_owned());
    lower_bounds.into_iter().chain(release_note(measured.scenario.settings.release))
}

pub fn headline(name: &str, measured: &Measured) -> String {
    let (figures, ending) = (&measured.figures, &measured.ending);
    let end = words::duration(ending.time.seconds());
    let how = match ending.ended {
        Ended::Done => format!("done after {end}"),
        Ended::Until => format!("stopped at {end} by `until`"),
        Ended::Stalled => {
            format!("stalled from {}, given up at {end}", words::duration(ending.last_progress.seconds()))
        }
    };
    let workloads = words::counted(measured.lives.len(), "workload");
    let mut lines = vec![format!("{}: {workloads}, seed {}, {how}.", words::printable(name), measured.scenario.seed)];
    let open = words::some_of(measured.unfinished());
    if !open.is_empty() {
        lines.push(format!("Unfinished: {open}."));
    }
    let late = measured.lives.ids().filter(|&id| !measured.was_submitted(id)).count();
    if late > 0 {
        lines.push(format!("Not submitted by then, and counted as unfinished: {}.", words::counted(late, "workload")));
    }
    if let sound @ 1.. = figures.count(Metric::DeactivatedSound) {
        let all = words::count(figures.count(Metric::Deactivated));
        lines.push(format!("Of {all} deactivated, {} could have started on a later admission.", words::count(sound)));
    }
    lines.join("\n")
}

fn queues(measured: &Measured) -> Grid {
    use Metric::*;
    let if_any = [Lost, Deactivated, Deleted, Failed, Unfinished, Timeouts, Preemptions];
    let counts = [Workloads, Finished]
        .into_iter()
        .chain(if_any.into_iter().filter(|&metric| measured.figures.count(metric) > 0));
    let cost = measured.scenario.has_prices().then_some(Cost);
    let columns: Vec<_> = counts.chain([DelayMean, WaitMean, WaitP95, WaitMax]).chain(cost).collect();

    let mut groups: Vec<&GroupMetrics> = measured.by_cluster_queue().iter().collect();
    let hidden = groups.len().saturating_sub(MOST_QUEUES);
    if hidden > 0 {
        let wait = |group: &GroupMetrics| group.figures[WaitP95].unwrap_or(0.0);
        groups.shared_sort_by(|a, b| wait(b).total_cmp(&wait(a)));
        groups.truncate(MOST_QUEUES);
    }
    let all =
        GroupMetrics { name: "(all)".into(), figures: measured.figures.clone().without_idle_cost(), usage: Vec::new() };
    if groups.first().is_none_or(|only| only.figures[Workloads] != measured.figures[Workloads]) {
        groups.push(&all);
    }
    let mut table = Grid::new(["ClusterQueue"].into_iter().chain(columns.iter().copied().map(title)));
    for group in groups {
        let cell = |&metric: &Metric| words::or_dash(group.figures[metric], |value| show_in(metric.unit(), "", value));
        table.row([group.name.clone()].into_iter().chain(columns.iter().map(cell)));
    }
    if hidden > 0 {
        table.title =
            format!("The queues with the longest waits; summary.json has {} more.", words::count(hidden as u64));
    }
    table
}

fn resources(measured: &Measured) -> Option<Grid> {
    let (scenario, usage) = (measured.scenario, measured.usage());
    let resources = ranked_resources(scenario);
    let has_stranded = !scenario.topologies.is_empty() || usage.iter().any(|each| each.stranded.total > 0.0);
    let columns = [
        (OfResource::Goodput, "goodput"),
        (OfResource::UtilizationArrivals, "utilization while jobs arrive"),
        (OfResource::Utilization, "over the run"),
        (OfResource::HeldNotReady, "held while not ready"),
        (OfResource::WorkLost, "work lost"),
    ];
    let columns: Vec<_> =
        columns.into_iter().chain(has_stranded.then_some((OfResource::Stranded, "stranded"))).collect();
    let mut table = Grid::new(["resource"].into_iter().chain(columns.iter().map(|&(_, title)| title)));
    for &id in &resources {
        let (name, usage) = (&scenario.names.resources[id], &usage[id.index()]);
        let cell = |&(figure, _): &(OfResource, &str)| {
            words::or_dash(usage.value(figure, measured.end_for(figure.unit())), |value| {
                show_in(figure.unit(), name, value)
            })
        };
        table.row([name.clone()].into_iter().chain(columns.iter().map(cell)));
    }
    (!resources.is_empty()).then_some(table)
}

fn team_costs(measured: &Measured) -> Option<Grid> {
    let (idle, whole) = measured.figures[Metric::CostIdle].zip(measured.figures[Metric::Cost])?;
    Some(costs::of_run(measured.cost_by_queue(), idle, whole))
}

fn pools(measured: &Measured) -> Option<Grid> {
    let (bill, names) = (&measured.bill, &measured.scenario.names.pools);
    let mut table =
        Grid::new(["pool", "most nodes", "node-hours", "added", "lost", "failed boots", "cost", "idle cost"]);
    let mut pools: Vec<_> = bill.pools.iter().collect();
    if pools.len() > MOST_QUEUES {
        let size = |pool: &PoolBill| pool.cost().unwrap_or(pool.node_hours());
        pools.shared_sort_by(|a, b| size(b.1).total_cmp(&size(a.1)));
        table.title = format!("The dearest pools; summary.json has {} more.", pools.len() - MOST_QUEUES);
    }
    let money = |amount| words::or_dash(amount, words::money);
    for &(id, pool) in pools.iter().take(MOST_QUEUES) {
        let sizes = [names[id].clone(), words::count(pool.most_nodes.into()), words::number(pool.node_hours())];
        let counts = [pool.nodes_added, pool.nodes_lost, pool.boots_failed].map(words::count);
        table.row(sizes.into_iter().chain(counts).chain([pool.cost(), pool.cost_idle()].map(money)));
    }
    if pools.len() > 1 && measured.scenario.has_prices() {
        let totals = [Metric::Cost, Metric::CostIdle].map(|metric| money(measured.figures[metric]));
        table.row(["(all)", "", "", "", "", ""].map(String::from).into_iter().chain(totals));
    }
    (!pools.is_empty()).then_some(table)
}

pub fn backtest(rows: &[Backtest]) -> Option<Grid> {
    let all = rows.first()?;
    let header =
        ["ClusterQueue", "workloads", "mean real", "simulated", "p50 real", "simulated", "p95 real", "simulated"];
    let mut table = Grid::new(header);
    for row in rows.iter().take(1 + MOST_QUEUES) {
        let labels = [row.cluster_queue.clone().unwrap_or("(all)".into()), words::count(row.workloads as u64)];
        table.row(labels.into_iter().chain(row.side_by_side().map(|wait| words::or_dash(wait, words::duration))));
    }
    let mut text = String::from("Backtest: real waits beside simulated ones, for workloads that started in both.");
    if let Some(error) = all.error_p50 {
        text += &format!("\nHalf of the simulated starts are within {} of the real one.", words::duration(error));
    }
    if all.not_started > 0 {
        text += &format!("\n{} started in reality and not here.", words::counted(all.not_started, "workload"));
    }
    Some(Grid { title: text, ..table })
}
