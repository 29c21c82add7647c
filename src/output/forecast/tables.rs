//! Builds a forecast's tables: which workload starts when, and which workloads a proposal affects. Each table shows at
//! most `most` rows, and its title gives the total.

use crate::analysis::explain::Cause;
use crate::experiment::forecast::{Forecast, ForecastVariant, Phase, WorkloadForecast};
use crate::model::{AsStr, FlavorResource, SharedSort, Time};
use crate::output::{Grid, holdings};
use crate::text::{placement, words};

const START: [&str; 7] = ["workload", "queue", "state", "starts in", "p10", "p90", "waits for"];

/// The waiting workloads in the baseline, by earliest forecast start.
pub fn waiting(forecast: &Forecast, most: usize) -> Option<Grid> {
    let variant = &forecast.variants[0];
    let mut waiting: Vec<_> = variant.prospects.values().filter(|each| each.phase != Phase::Running).collect();
    waiting.shared_sort_by_key(|each| [1, 0].map(|index| each.start[index].unwrap_or(Time::NEVER)));
    let title = if forecast.variants.len() > 1 { "Waiting now, if nothing is changed." } else { "Waiting now." };
    grid(title, &START, &[0, 1, 2, 6], waiting.into_iter().map(|each| start_row(variant, each)), most)
}

pub fn submitted(forecast: &Forecast, most: usize) -> Option<Grid> {
    let rows: Vec<_> = forecast.submitted().map(|each| start_row(forecast.last(), each)).collect();
    grid("If submitted now.", &START, &[0, 1, 2, 6], rows.into_iter(), most)
}

/// The starts that depend on nodes that are down: new workloads first, then the baseline's, each by earliest start.
pub fn nodes_back(forecast: &Forecast, most: usize) -> Option<Grid> {
    let baseline = &forecast.variants[0];
    let waiting = baseline.prospects.values().map(|each| (baseline, each));
    let all = waiting.chain(forecast.submitted().map(|each| (forecast.last(), each)));
    let mut all: Vec<_> = all.filter_map(|(variant, each)| Some((variant, each, each.nodes_back?))).collect();
    all.shared_sort_by_key(|(_, each, _)| (!each.is_new, each.start[1].unwrap_or(Time::NEVER)));
    let expected = format!("back in {}", time(Some(all.first()?.2.expected)));
    let header = ["workload", "queue", "state", "nodes back at once", &expected, "not back"];
    let rows = all.into_iter().map(|(variant, each, back)| {
        let starts = [back.start_if_now, back.start_if_expected, back.start_if_never];
        who(variant, each).into_iter().chain(starts.map(time)).collect()
    });
    grid("The median start, by when the nodes come back.", &header, &[0, 1, 2], rows, most)
}

pub fn evicted(forecast: &Forecast, most: usize) -> Option<Grid> {
    let variant = forecast.last();
    let row = |(before, after): (&WorkloadForecast, &WorkloadForecast)| {
        let chances = [before, after].map(|each| words::percent(each.eviction_chance));
        let when = time(after.eviction.map(|(time, ..)| time));
        let why = after.eviction.map_or(String::new(), |(_, reason, by)| match by {
            Some(by) if by.0 as usize >= variant.prospects.len() => format!("{}, by a later arrival", reason.word()),
            Some(by) => format!("{}, by {}", reason.word(), &variant.scenario.names.workloads[by]),
            None => reason.word().into(),
        });
        who(variant, after).into_iter().chain(chances).chain([when, why]).collect()
    };
    let header = ["workload", "queue", "state", "chance as is", "if applied", "evicted in", "why"];
    grid(
        "Evicted more often under the proposal.",
        &header,
        &[0, 1, 2, 6],
        forecast.evicted().into_iter().map(row),
        most,
    )
}

pub fn moved(forecast: &Forecast, most: usize) -> Option<Grid> {
    let row = |(before, after, by): (&WorkloadForecast, &WorkloadForecast, f64)| {
        let change = match by {
            f64::INFINITY => "does not start".into(),
            f64::NEG_INFINITY => "starts".into(),
            _ => format!("{} {}", words::duration(by.abs()), if by > 0.0 { "later" } else { "sooner" }),
        };
        who(forecast.last(), after).into_iter().chain([time(before.start[1]), time(after.start[1]), change]).collect()
    };
    let header = ["workload", "queue", "state", "starts in", "if applied", "change"];
    grid(
        "Starts that move under the proposal, on the median.",
        &header,
        &[0, 1, 2],
        forecast.moved().into_iter().map(row),
        most,
    )
}

pub fn running(forecast: &Forecast, most: usize) -> Option<Grid> {
    let pairs = forecast.pairs().filter_map(|(before, after)| Some([before?, after]));
    let mut running: Vec<_> = pairs.filter(|[before, _]| before.phase == Phase::Running).collect();
    running.shared_sort_by_key(|[before, _]| before.finish.unwrap_or(Time::NEVER));
    let (variant, shown) = (forecast.last(), forecast.variants.len());
    let row = |pair: [&WorkloadForecast; 2]| {
        let names = [variant.name_of(pair[1]), variant.queue_of(pair[1])].map(str::to_owned);
        let finishes = pair[..shown].iter().map(|each| time(each.finish));
        names
            .into_iter()
            .chain(finishes)
            .chain(pair[..shown].iter().map(|each| words::percent(each.eviction_chance)))
            .collect()
    };
    let header: &[&str] = match shown {
        1 => &["workload", "queue", "finishes in", "chance of eviction"],
        _ => &["workload", "queue", "finishes in", "if applied", "chance of eviction", "if applied"],
    };
    grid("Running now. The finish is the median.", header, &[0, 1], running.into_iter().map(row), most)
}

fn grid(
    title: &str,
    header: &[&str],
    text_columns: &[usize],
    rows: impl ExactSizeIterator<Item = Vec<String>>,
    most: usize,
) -> Option<Grid> {
    let title = match rows.len() {
        0 => return None,
        all if all > most => format!("{title} The first {most} of {}; forecast.csv has all.", words::count(all as u64)),
        _ => title.into(),
    };
    let rows = rows.take(most).collect();
    Some(Grid { title, rows, text_columns: text_columns.into(), ..Grid::new(header.iter().copied()) })
}

fn who(variant: &ForecastVariant, prospect: &WorkloadForecast) -> [String; 3] {
    let state = if prospect.is_new { "new" } else { prospect.phase.word() };
    [variant.name_of(prospect), variant.queue_of(prospect), state].map(str::to_owned)
}

fn start_row(variant: &ForecastVariant, prospect: &WorkloadForecast) -> Vec<String> {
    let times = [1, 0, 2].map(|index| time(prospect.start[index]));
    who(variant, prospect).into_iter().chain(times).chain([waits_for(variant, prospect)]).collect()
}

/// Formats a time from now to the second, which is the precision of Kubernetes's timestamps.
pub fn time(time: Option<Time>) -> String {
    words::or_dash(time.map(|time| time.seconds().round()), words::duration)
}

pub fn waits_for(variant: &ForecastVariant, prospect: &WorkloadForecast) -> String {
    let (names, (cause, blamed)) = (&variant.scenario.names, prospect.waits_for);
    let blamed = blamed.map_or("", |id| &names.workloads[id]);
    let quota =
        |key: FlavorResource| format!("{} of flavor {}", names.resources[key.resource], names.flavors[key.flavor]);
    match cause {
        Cause::Quota(key) => format!("quota: {}", quota(key)),
        Cause::Limit(key, limits) => format!("quota: {}, held back by {}", quota(key), holdings::limits(names, limits)),
        Cause::TooLarge(key) => format!("more {} than its queue can ever have", quota(key)),
        Cause::NoFlavor(resource) => format!("a flavor of {} that suits it", names.resources[resource]),
        Cause::Topology(flavor, misfit) => {
            let shape = variant.scenario.shape_of(prospect.workload);
            format!("a placement: {}", placement::misfit(variant.scenario, shape, flavor, misfit))
        }
        Cause::WrongNamespace => "a namespaceSelector that lets it in".into(),
        Cause::BehindHead | Cause::BehindPreemptor | Cause::BehindSkipped => format!("the head of its queue, {blamed}"),
        Cause::Skipped if !blamed.is_empty() => format!("quota that is kept for another queue's head, {blamed}"),
        Cause::Victims => format!("those that it preempts, such as {blamed}"),
        Cause::BlockAdmission => format!("blockAdmission: {blamed} is not ready"),
        Cause::QueueClosed => "its queue, which is stopped, missing or inactive".into(),
        Cause::Backoff => "its backoff".into(),
        Cause::Checks => "admission checks".into(),
        Cause::NoNode => "nodes".into(),
        Cause::Starting | Cause::Recovering => "its pods to be ready".into(),
        Cause::Deactivated => "reactivation".into(),
        Cause::Gated => "the removal of its admission gate".into(),
        Cause::OnHold => "its job, which is on hold or scaled to zero".into(),
        Cause::ReplacementPods => "replacement pods".into(),
        Cause::KueueDown => "Kueue, which is down".into(),
        Cause::Leaving => "the end of its eviction".into(),
        _ => "Kueue's next cycle".into(),
    }
}
