//! Describes one workload that has not ended: its past, its state now and its forecast.

use super::{at_now, history, rounded};
use crate::analysis::explain::Cause;
use crate::analysis::metrics::{main_amounts, main_resource};
use crate::experiment::forecast::{Forecast, ForecastVariant, HoldersNow, Phase, WorkloadForecast};
use crate::input::live::timeline::PastEvents;
use crate::model::{Duration, JobId};
use crate::output::document::{Block, Document, Topic};
use crate::output::forecast::{likely_start, notes, start_by_nodes_back, time, waits_for};
use crate::output::holdings::{amount, holdings};
use crate::text::words;

/// `story` is `None` if the history does not have the workload.
pub fn workload(forecast: &Forecast, id: JobId, story: Option<&PastEvents>, in_full: bool) -> Document {
    let (variant, mut document) = (&forecast.variants[0], Document::default());
    let prediction = &variant.predictions[id];
    let outlook = format!("Forecast: {}.", outlook(prediction, forecast.horizon()));
    document.add(Topic::Answer, Block::headline([state(forecast, prediction), outlook]));
    document.add(Topic::Figures, story.map(|story| history::table(story, in_full)));
    document.add(Topic::Waiting, vec!["Now.".into(), request(variant, prediction)]);
    document.attach(prediction.waits().then(|| cause(variant, prediction)));
    document.add(Topic::Context, "What the forecast rests on.".to_owned());
    document.attach(start_by_nodes_back(prediction, forecast.horizon()));
    document.attach(notes(forecast));
    document
}

fn state(forecast: &Forecast, prediction: &WorkloadForecast) -> String {
    let variant = &forecast.variants[0];
    let state = match (prediction.phase, prediction.waits_for.0) {
        _ if prediction.is_new => "has not been created yet".into(),
        (Phase::Running, _) => "is running".into(),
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
    let (holders, names, mut sentences) = (HoldersNow::new(variant), &variant.scenario.names, Vec::new());
    // Behind a head, what matters is what the head waits for.
    let mut first = prediction;
    if let (Cause::BehindHead, Some(head)) = prediction.waits_for {
        first = &variant.predictions[head];
        sentences.push(format!("The head, {}, waits for {}.", variant.name_of(first), waits_for(variant, first)));
    }
    if let Some(held) = holders.of(first) {
        let what = match first.waits_for.0 {
            Cause::Quota(_) | Cause::Limit(..) => "Of that quota".into(),
            _ if held.resource == main_resource(variant.scenario) => "On those nodes".into(),
            _ => format!("Of those nodes' {}", names.resources[held.resource]),
        };
        sentences.push(format!("{what}, {}.", holdings(names, &held, "holds")));
    }
    let queue_of = |each: &WorkloadForecast| holders.setup.cluster_queue_of(each.workload);
    let pending = variant.predictions.values().filter(|other| other.phase == Phase::Pending);
    let others =
        pending.filter(|other| other.workload != prediction.workload && queue_of(other) == queue_of(prediction));
    if let (Some(queue), others @ 1..) = (queue_of(prediction), others.count()) {
        let others = words::counted(others, "other pending workload");
        sentences.push(format!("ClusterQueue {} has {others} too.", names.cluster_queues[queue]));
    }
    sentences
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
