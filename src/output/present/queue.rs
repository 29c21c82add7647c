//! Describes what the jobs of each LocalQueue wait for, and who holds it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{at_now, rounded};
use crate::analysis::metrics::{main_amounts, main_resource};
use crate::analysis::setup::Setup;
use crate::experiment::forecast::{Forecast, ForecastVariant, Phase, WorkloadForecast};
use crate::model::{LocalQueueId, SharedSort, Time};
use crate::output::Grid;
use crate::output::forecast::notes;
use crate::output::forecast::tables::{time, waits_for};
use crate::output::holdings::{amount, holdings};
use crate::text::words::{self, counted, printable};

const MOST_QUEUES: usize = 10;
const MOST_CAUSES: usize = 8;

/// The paragraphs for the `named` queues or, if none is named, for the queues with the most waiting workloads.
pub fn queues(forecast: &Forecast, named: &[LocalQueueId]) -> Vec<String> {
    let variant = &forecast.variants[0];
    let mut members: BTreeMap<_, Vec<&WorkloadForecast>> = named.iter().map(|&queue| (queue, Vec::new())).collect();
    for prospect in variant.prospects.values().filter(|each| !each.is_new) {
        let queue = variant.scenario.workloads[prospect.workload].queue;
        if named.is_empty() || members.contains_key(&queue) {
            members.entry(queue).or_default().push(prospect);
        }
    }
    let waiting = |members: &[&WorkloadForecast]| members.iter().filter(|each| each.phase != Phase::Running).count();
    let (all, in_wait) = members.values().fold((0, 0), |(all, sum), each| (all + each.len(), sum + waiting(each)));
    let are = |count: usize| if count == 1 { "is" } else { "are" };
    let running = all - in_wait;
    let mut paragraphs = vec![format!(
        "{}, {} {} waiting and {} {} running.",
        at_now(forecast),
        counted(in_wait, "workload"),
        are(in_wait),
        words::count(running as u64),
        are(running),
    )];
    let mut queues: Vec<_> = members.into_iter().filter(|(_, members)| waiting(members) > 0).collect();
    queues.shared_sort_by_key(|(_, members)| Reverse(waiting(members)));
    let setup = Setup::new(variant.scenario);
    paragraphs
        .extend(queues.iter().take(MOST_QUEUES).map(|(queue, members)| one_queue(variant, &setup, *queue, members)));
    if let more @ 1.. = queues.len().saturating_sub(MOST_QUEUES) {
        paragraphs.push(format!("Workloads also wait in {}. Name one with --queue.", counted(more, "other queue")));
    }
    if !queues.is_empty() {
        paragraphs.push(notes(forecast).join("\n"));
    }
    paragraphs
}

fn one_queue(variant: &ForecastVariant, setup: &Setup, queue: LocalQueueId, members: &[&WorkloadForecast]) -> String {
    let (scenario, names) = (variant.scenario, &variant.scenario.names);
    let mut by_cause = BTreeMap::<String, Vec<&WorkloadForecast>>::new();
    for &prospect in members.iter().filter(|each| each.phase != Phase::Running) {
        by_cause.entry(waits_for(variant, prospect)).or_default().push(prospect);
    }
    let mut by_cause: Vec<_> = by_cause.into_iter().collect();
    by_cause.shared_sort_by_key(|(_, jobs)| Reverse(jobs.len()));
    let (resource, amounts) = (main_resource(scenario), main_amounts(scenario));
    let mut grid =
        Grid::new(["waits for", "workloads", &names.resources[resource], "oldest", "age", "forecast start, median"]);
    let mut holders = Vec::new();
    for (cause, jobs) in &by_cause {
        let asked = jobs.iter().map(|job| amounts[scenario.workloads[job.workload].shape]).sum();
        let oldest = jobs.iter().min_by_key(|job| Reverse(variant.age_of(job.workload))).expect("a cause has a job");
        let mut starts: Vec<_> = jobs.iter().map(|job| job.start[1].unwrap_or(Time::NEVER)).collect();
        starts.shared_sort();
        grid.row([
            cause.clone(),
            words::count(jobs.len() as u64),
            amount(names, resource, asked),
            variant.name_of(oldest).to_owned(),
            variant.age_of(oldest.workload).map(rounded).unwrap_or_default(),
            time(Some(starts[(starts.len() - 1) / 2]).filter(|&start| start != Time::NEVER)),
        ]);
        if let Some(held) = variant.holders(setup, oldest).filter(|_| grid.rows.len() <= MOST_CAUSES) {
            let sentence =
                format!("Of {}, {}.", printable(&names.resources[held.resource]), holdings(names, &held, "holds"));
            if !holders.contains(&sentence) {
                holders.push(sentence);
            }
        }
    }
    let waiting: usize = by_cause.iter().map(|(_, jobs)| jobs.len()).sum();
    let counts = [waiting, members.len() - waiting].map(|count| words::count(count as u64));
    grid.title =
        format!("LocalQueue {}: {} waiting, {} running.", printable(&names.local_queues[queue]), counts[0], counts[1]);
    grid.text_columns = vec![0, 3];
    [grid.cut_to(MOST_CAUSES).to_string()].into_iter().chain(holders).collect::<Vec<_>>().join("\n")
}
