//! Describes what the jobs of each LocalQueue wait for, and who holds it.

use std::cmp::Reverse;

use super::{at_now, rounded};
use crate::analysis::explain::holdings_in_words::{amount, holdings};
use crate::analysis::metrics::{main_amounts, main_resource};
use crate::experiment::forecast::{Forecast, ForecastVariant, HoldersNow, WorkloadForecast};
use crate::model::{Id, LocalQueueId, SharedSort, Time};
use crate::output::document::{Block, ColumnKind, Document, TextTable, Topic};
use crate::output::forecast::{notes, plain_cause, time, waits_for};
use crate::text::words::{self, counted, is_or_are};

const MOST_QUEUES: usize = 10;
const MOST_CAUSES: usize = 8;

/// Describes the `named` queues or, if none is named, the queues with the most waiting workloads.
pub fn queues(forecast: &Forecast, named: &[LocalQueueId]) -> Document {
    let (variant, mut document) = (&forecast.variants[0], Document::default());
    let queue_of = |each: &WorkloadForecast| variant.scenario.workloads[each.workload].queue;
    let is_wanted = |each: &&WorkloadForecast| !each.is_new && (named.is_empty() || named.contains(&queue_of(each)));
    let mut all: Vec<_> = variant.predictions.values().filter(is_wanted).collect();
    all.shared_sort_by_key(|each| queue_of(each));
    let waiting = |members: &[&WorkloadForecast]| members.iter().filter(|each| each.waits()).count();
    let (now, in_wait, running) = (at_now(forecast), waiting(&all), all.len() - waiting(&all));
    let in_wait = format!("{} {} waiting", counted(in_wait, "workload"), is_or_are(in_wait));
    let running = format!("{} {} running", words::count(running as u64), is_or_are(running));
    document.add(Topic::Answer, Block::headline([format!("{now}, {in_wait} and {running}.")]));
    let mut queues: Vec<_> = all.chunk_by(|a, b| queue_of(a) == queue_of(b)).filter(|own| waiting(own) > 0).collect();
    queues.shared_sort_by_cached_key(|members| Reverse(waiting(members)));
    let holders: Vec<_> = variant.scenario.cluster_ids().map(|cluster| HoldersNow::new(variant, cluster)).collect();
    for members in queues.iter().take(MOST_QUEUES) {
        add_queue(&mut document, variant, &holders, members);
    }
    if let more @ 1.. = queues.len().saturating_sub(MOST_QUEUES) {
        let others = counted(more, "other queue");
        document.add(Topic::Waiting, format!("Workloads also wait in {others}. Name one with --queue."));
    }
    document.add(Topic::Context, (!queues.is_empty()).then(|| notes(forecast)));
    document
}

fn add_queue(
    document: &mut Document,
    variant: &ForecastVariant,
    holders: &[HoldersNow],
    members: &[&WorkloadForecast],
) {
    let (scenario, names) = (variant.scenario, &variant.scenario.names);
    let mut waiting: Vec<_> = members.iter().copied().filter(|each| each.waits()).collect();
    let cause_of = |job: &WorkloadForecast| {
        let copies: Vec<_> = job.copies.iter().map(|copy| (copy.worker, plain_cause(copy.cause))).collect();
        (plain_cause(job.waits_for), scenario.home_of(job.workload), copies)
    };
    waiting.shared_sort_by_cached_key(|job| (cause_of(job), Reverse(variant.age_of(job.workload))));
    // The jobs of each cause, the oldest first.
    let mut causes: Vec<_> = waiting.chunk_by(|a, b| cause_of(a) == cause_of(b)).collect();
    causes.shared_sort_by_cached_key(|jobs| (Reverse(jobs.len()), waits_for(variant, jobs[0])));
    let (resource, amounts) = (main_resource(scenario), main_amounts(scenario));
    let mut table = TextTable::of(&causes).first(MOST_CAUSES);
    table.text("waits for", |jobs| waits_for(variant, jobs[0]));
    table.figure("workloads", |jobs| words::count(jobs.len() as u64));
    table.figure(names.resources[resource].clone(), |jobs| {
        amount(names, resource, jobs.iter().map(|job| amounts[scenario.workloads[job.workload].shape]).sum())
    });
    table.column(ColumnKind::Workload, "oldest", |jobs| variant.name_of(jobs[0]).to_owned());
    table.figure("age", |jobs| variant.age_of(jobs[0].workload).map(rounded).unwrap_or_default());
    table.figure("forecast start, median", |jobs| {
        let mut starts: Vec<_> = jobs.iter().map(|job| job.median_start()).collect();
        starts.shared_sort();
        time(Some(starts[(starts.len() - 1) / 2]).filter(|&start| start != Time::NEVER))
    });
    let [waits, runs] = [waiting.len(), members.len() - waiting.len()].map(|count| words::count(count as u64));
    let queue = variant.queue_of(members[0]);
    document.add(Topic::Waiting, table.finish(format!("LocalQueue {queue}: {waits} waiting, {runs} running.")));
    let mut shown = Vec::new();
    for job in causes.iter().take(MOST_CAUSES).map(|jobs| jobs[0]) {
        let copies = job.copies.iter().map(|copy| (Some(copy.worker), copy.cause));
        for (cluster, (cause, _)) in [(scenario.home_of(job.workload), job.waits_for)].into_iter().chain(copies) {
            let holders = &holders[cluster.map_or(0, |worker| worker.index() + 1)];
            let Some(held) = holders.of(job.workload, cause) else { continue };
            let names = &scenario.cluster(cluster).names;
            let place = cluster.map(|worker| format!(" on {}", scenario.workers[worker].name)).unwrap_or_default();
            let sentence =
                format!("Of {}{place}, {}.", names.resources[held.resource], holdings(names, &held, "holds"));
            if !shown.contains(&sentence) {
                shown.push(sentence);
            }
        }
    }
    document.attach(shown);
}
