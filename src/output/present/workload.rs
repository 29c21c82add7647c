//! Describes one workload that has not ended: its past, its state now and its forecast.

use super::{at_now, history, rounded};
use crate::analysis::explain::Cause;
use crate::analysis::explain::holdings_in_words::{amount, holdings};
use crate::analysis::metrics::{main_amounts, main_resource};
use crate::experiment::forecast::{Forecast, ForecastVariant, HoldersNow, Phase, WorkloadForecast};
use crate::input::live::timeline::PastEvents;
use crate::model::{Duration, JobId};
use crate::output::document::{Block, Document, Topic};
use crate::output::forecast::{
    cause_in_words, likely_start, likely_worker, notes, start_by_nodes_back, time, waits_for,
};
use crate::text::words;

/// `story` is `None` if the history does not have the workload.
pub fn workload(forecast: &Forecast, id: JobId, story: Option<&PastEvents>, in_full: bool) -> Document {
    let (variant, mut document) = (&forecast.variants[0], Document::default());
    let prediction = &variant.predictions[id];
    let outlook = format!("Forecast: {}.", outlook(prediction, forecast.horizon()));
    document.add(Topic::Answer, Block::headline([state(forecast, prediction), outlook]));
    document.attach(likely_worker(variant, prediction).filter(|_| prediction.waits()));
    document.add(Topic::Figures, story.map(|story| history::table(story, in_full)));
    document.add(Topic::Waiting, vec!["Now.".into(), request(variant, prediction)]);
    document.attach(prediction.waits().then(|| cause(variant, prediction)));
    document.attach(prediction.waits().then(|| copies(variant, prediction)));
    document.add(Topic::Context, "What the forecast rests on.".to_owned());
    document.attach(start_by_nodes_back(prediction, forecast.horizon()));
    document.attach(notes(forecast));
    document
}

fn state(forecast: &Forecast, prediction: &WorkloadForecast) -> String {
    let variant = &forecast.variants[0];
    let state = match (prediction.phase, prediction.waits_for.0) {
        _ if prediction.is_new => "has not been created yet".into(),
        (Phase::Running, _) => match variant.worker_of(prediction) {
            Some((worker, _)) => format!("is running on the worker {worker}"),
            None => "is running".into(),
        },
        (_, Cause::Deactivated) => "is deactivated, and waits for somebody to reactivate it".into(),
        (Phase::Starting, _) => format!("holds its quota, and is still waiting for {}", waits_for(variant, prediction)),
        _ => format!("is still waiting for {}", waits_for(variant, prediction)),
    };
    let age = variant.age_of(prediction.workload).map(|age| format!(" It was created {} ago.", rounded(age)));
    format!("{}, workload {} {state}.{}", at_now(forecast), variant.name_of(prediction), age.unwrap_or_default())
}

fn request(variant: &ForecastVariant, prediction: &WorkloadForecast) -> String {
    let (scenario, resource) = (variant.scenario, main_resource(variant.scenario));
    let shape = scenario.workloads[prediction.workload].shape;
    let (queue, priority) = (variant.queue_of(prediction), scenario.shapes[shape].priority);
    let pods = words::counted(scenario.shapes[shape].pod_sets.iter().map(|set| set.pods as usize).sum(), "pod");
    let (amount, of) = (amount(&scenario.names, resource, main_amounts(scenario)[shape]), &scenario.names.resources);
    format!("It is in LocalQueue {queue} with priority {priority}, and asks for {amount} {} in {pods}.", of[resource])
}

/// Sentences on who holds what the workload waits for, and on how many others are pending in its ClusterQueue.
fn cause(variant: &ForecastVariant, prediction: &WorkloadForecast) -> Vec<String> {
    let (home, mut sentences) = (variant.scenario.home_of(prediction.workload), Vec::new());
    let (holders, names) = (HoldersNow::new(variant, home), &variant.home_of(prediction).names);
    sentences.extend(
        home.map(|id| format!("It was submitted straight to the worker {}.", variant.scenario.workers[id].name)),
    );
    // Behind a head, what matters is what the head waits for.
    let mut first = (prediction.workload, prediction.waits_for);
    if let (Cause::BehindHead, Some(head)) = prediction.waits_for {
        let head = &variant.predictions[head];
        let copy = head.copies.iter().find(|copy| Some(copy.worker) == home);
        first = (head.workload, copy.map_or(head.waits_for, |copy| copy.cause));
        let cause = cause_in_words(holders.setup.scenario, first.0, first.1);
        sentences.push(format!("The head, {}, waits for {cause}.", variant.name_of(head)));
    }
    sentences.extend(who_holds(&holders, first.0, first.1.0));
    let queue_of = |each: &WorkloadForecast| holders.setup.cluster_queue_of(each.workload);
    let is_here = |other: &&WorkloadForecast| variant.scenario.home_of(other.workload) == home;
    let pending = variant.predictions.values().filter(|other| other.phase == Phase::Pending).filter(is_here);
    let others =
        pending.filter(|other| other.workload != prediction.workload && queue_of(other) == queue_of(prediction));
    if let (Some(queue), others @ 1..) = (queue_of(prediction), others.count()) {
        let others = words::counted(others, "other pending workload");
        sentences.push(format!("ClusterQueue {} has {others} too.", names.cluster_queues[queue]));
    }
    sentences
}

fn who_holds(holders: &HoldersNow, waiter: JobId, cause: Cause) -> Option<String> {
    let (held, scenario) = (holders.of(waiter, cause)?, holders.setup.scenario);
    let what = match cause {
        Cause::Quota(_) | Cause::Limit(..) => "Of that quota".into(),
        _ if held.resource == main_resource(scenario) => "On those nodes".into(),
        _ => format!("Of those nodes' {}", scenario.names.resources[held.resource]),
    };
    Some(format!("{what}, {}.", holdings(&scenario.names, &held, "holds")))
}

/// A line for each worker that has a copy or is about to get one, and a line for the others.
fn copies(variant: &ForecastVariant, prediction: &WorkloadForecast) -> Vec<String> {
    let (workers, job, mut lines) = (&variant.scenario.workers, prediction.workload, Vec::new());
    for copy in &prediction.copies {
        let worker = &workers[copy.worker];
        let exists = variant.state.cluster(Some(copy.worker)).of(job).is_some();
        let (has, waits) = if exists { ("has a copy", "waits") } else { ("is about to get a copy", "would wait") };
        let cause = cause_in_words(&worker.scenario, job, copy.cause);
        let holders = who_holds(&HoldersNow::new(variant, Some(copy.worker)), job, copy.cause.0);
        let holders = holders.map(|sentence| format!(" {sentence}")).unwrap_or_default();
        lines.push(format!("The worker {} {has}, which {waits} for {cause}.{holders}", worker.name));
    }
    let others = workers.iter().filter(|&(id, _)| prediction.copies.iter().all(|copy| copy.worker != id));
    let others = words::some_of(others.map(|(_, worker)| &worker.name));
    if !lines.is_empty() && !others.is_empty() {
        lines.push(format!("There is no copy on {others}."));
    }
    lines
}

fn outlook(prediction: &WorkloadForecast, horizon: Duration) -> String {
    if !prediction.waits() {
        let end = match prediction.finish {
            Some(_) => format!("it should finish in about {}", time(prediction.finish)),
            None => format!("it will likely not finish within {horizon}"),
        };
        return match prediction.eviction_chance {
            0.0 => end,
            chance => format!("{end}, and has a chance of {} to be evicted", words::percent(chance)),
        };
    }
    let [low, median, _] = prediction.start.map(time);
    match (likely_start(prediction), prediction.start[1], prediction.start_chance) {
        (Some(start), ..) => format!("it should start {start}"),
        (_, Some(_), _) => {
            format!("it should start in about {median}, most likely after {low}, but may wait for over {horizon}")
        }
        (.., 0.0) => format!("it is not expected to start within {horizon}, unless something is changed"),
        (.., chance) => format!("it has a chance of {} to start within {horizon}", words::percent(chance)),
    }
}
