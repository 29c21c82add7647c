//! Words the first screen of a forecast's report.

use super::tables::time;
use crate::experiment::forecast::{Forecast, Now, WorkloadForecast};
use crate::model::{SharedSort, Time};
use crate::output::report::first_screen::{FirstScreen, Picture, PictureKind, PictureRow, Tone, who_is_hurt};
use crate::text::{Prose, words};

pub fn first_screen(forecast: &Forecast) -> FirstScreen {
    let (variant, basis) = (forecast.last(), forecast.basis);
    let mut waiting = Vec::from_iter(variant.predictions.values().filter(|each| each.waits()));
    waiting.shared_sort_by_key(|each| (!each.is_new, each.median_start()));
    let not_started = format!("not within {}", words::duration(forecast.horizon().seconds()));
    let row = |each: &&WorkloadForecast| {
        let [low, value, high] = each.start.map(|start| start.map(|start| start.seconds() * 1000.0));
        let (tone, words) = match each.start {
            [_, None, _] => (Tone::Bad, not_started.clone()),
            [_, median, None] => (Tone::Mixed, format!("in {}, but maybe {not_started}", time(median))),
            [_, median, _] => (Tone::Neutral, format!("in {}", time(median))),
        };
        let name = format!("{}{}", variant.name_of(each), if each.is_new { " (new)" } else { "" });
        PictureRow { name, low, value, high, limit: None, tone: Some(tone), words }
    };
    let now = match basis.now {
        Now::Date(date) => Some((date - Time::ZERO).0),
        Now::Simulated(_) => None,
    };
    let caption = format!(
        "When each waiting job starts{}{}. The mark is the median, and the line runs from p10 to p90.",
        if forecast.variants.len() > 1 { " if the proposal is applied" } else { "" },
        if now.is_some() { ", in UTC" } else { ", from now" },
    );
    let is_gate = basis.is_gated || !basis.requirements.is_empty();
    let verdict = match waiting.iter().all(|each| each.start[1].is_some()) {
        _ if is_gate && forecast.passes_gate() => (Tone::Good, "passes"),
        _ if is_gate => (Tone::Bad, "fails"),
        _ if forecast.hurts_anybody() => (Tone::Mixed, "somebody is hurt"),
        _ if waiting.is_empty() => (Tone::Good, "nothing waits"),
        true => (Tone::Good, "every job is likely to start"),
        false => (Tone::Mixed, "some jobs are unlikely to start"),
    };
    let evicted = words::some_of(forecast.evicted().iter().map(|(_, after)| variant.name_of(after)));
    let hurt = forecast.harm.as_ref().map(|(harm, roster)| match evicted.is_empty() {
        true => who_is_hurt(harm, roster),
        false if harm.hurts_anybody() => format!("{} Likelier to be evicted: {evicted}.", who_is_hurt(harm, roster)),
        false => format!("Likelier to be evicted: {evicted}."),
    });
    let rows = waiting.iter().map(row).collect();
    let picture = Picture::of_rows(caption, rows, &|rows| PictureKind::Clock { rows, now });
    let change = (!waiting.is_empty() && forecast.variants.len() == 1)
        .then(|| Prose::with_code("To find what would start one of them sooner, use `kueue-sim explain --what-if`."));
    FirstScreen { verdict: Some(verdict), sentence: None, hurt: hurt.map(Into::into), change, picture }
}
