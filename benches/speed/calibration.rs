//! How often a forecast is right: a scenario's own run is forecast at many cuts, each from what was known by then.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::json;

use crate::stopwatch::{Outcome, Stopwatch, data};

type Row = BTreeMap<String, String>;

/// The nodes that are down, from one hour of the run to another.
type Outage = (u32, u32, u32);

/// The method was worked out on these.
const SEEN: [&[Outage]; 2] = [&[(54, 45 * 24, 49 * 24)], &[(64, 24 * 24, 26 * 24), (54, 70 * 24, 77 * 24)]];
/// These were chosen before any forecast of them was made. Once a change is tuned to them, choose others.
const HELD_OUT: [&[Outage]; 3] = [&[(74, 33 * 24, 34 * 24 + 12)], &[(58, 56 * 24, 62 * 24)], &[(66, 86 * 24, 89 * 24)]];
const CUTS: u32 = 100;
const SEEDS: &str = "40";
const NODES: u32 = 114;
/// That of a forecast, in seconds. A later start, true or forecast, counts as then.
const HORIZON: f64 = 7.0 * 86_400.0;

#[derive(Default)]
struct Score {
    starts: f64,
    inside: f64,
    /// Of p50, of the queue's median wait, and of that less the time waited so far.
    errors: [f64; 3],
}

fn rows(path: &Path) -> Outcome<Vec<Row>> {
    Ok(csv::Reader::from_path(path)?.deserialize().collect::<Result<_, _>>()?)
}

fn seconds(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap_or(f64::INFINITY)
}

/// By queue, of the workloads that had started by then.
fn median_waits(workloads: &[Row], cut: f64) -> BTreeMap<&str, f64> {
    let mut waits = BTreeMap::<&str, Vec<f64>>::new();
    for row in workloads.iter().filter(|row| seconds(row, "started") <= cut) {
        waits.entry(&row["queue"]).or_default().push(seconds(row, "started") - seconds(row, "submit"));
    }
    waits.values_mut().for_each(|waits| waits.sort_by(f64::total_cmp));
    waits.into_iter().map(|(queue, waits)| (queue, waits[waits.len() / 2])).collect()
}

/// In place of the scenario's own.
fn events(outages: &[Outage]) -> String {
    let scale = |hour: u32, count: u32| json!({"at": format!("{hour}h"), "scale": "gpu", "count": count});
    let events = outages.iter().flat_map(|&(down, from, to)| [scale(from, NODES - down), scale(to, NODES)]);
    format!("events={}", json!(events.collect::<Vec<_>>()))
}

pub fn print_table(word: &str) -> Outcome<()> {
    println!("| Outage | Forecast |\n|---|---|");
    for (kind, runs) in [("seen", &SEEN[..]), ("held-out", &HELD_OUT)] {
        for (outages, number) in runs.iter().zip(1..).filter(|_| kind.contains(word)) {
            println!("| {kind} {number} | {} |", calibration(&Stopwatch::new()?, outages)?);
        }
    }
    Ok(())
}

fn calibration(watch: &Stopwatch, outages: &[Outage]) -> Outcome<String> {
    let scenario = format!("{} --set '{}'", data("scenarios/philly-cohort.yaml")?, events(outages));
    watch.once(&format!("run {scenario} --out run"))?;
    let workloads = rows(&watch.path("run/workloads.csv"))?;
    let (mut starts, mut since, mut waits) = (BTreeMap::<String, Vec<f64>>::new(), BTreeMap::new(), Vec::new());
    for row in rows(&watch.path("run/timeline.csv"))? {
        let (name, time) = (row["workload"].clone(), seconds(&row, "time"));
        match row["event"].as_str() {
            "Created" | "Evicted" => _ = since.entry(name).or_insert(time),
            "PodsReady" => {
                waits.extend(since.remove(&name).map(|from| from..time));
                starts.entry(name).or_default().push(time);
            }
            _ => {}
        }
    }
    waits.extend(since.into_values().map(|from| from..f64::INFINITY));
    let submits: BTreeMap<_, _> = workloads.iter().map(|row| (&row["workload"], seconds(row, "submit"))).collect();
    let (last, mut score) = (submits.values().copied().fold(0.0, f64::max), Score::default());
    for cut in (1..=CUTS).map(|nth| (last * f64::from(nth) / f64::from(CUTS + 1)).round()) {
        if !waits.iter().any(|wait| wait.contains(&cut)) {
            continue;
        }
        watch.once(&format!("forecast {scenario} --now {cut} --seeds {SEEDS} --summary-only --out cut"))?;
        let medians = median_waits(&workloads, cut);
        for row in rows(&watch.path("cut/forecast.csv"))?.iter().filter(|row| row["state"] != "Running") {
            let next = starts.get(&row["workload"]).and_then(|times| times.iter().find(|&&time| time > cut));
            let real = next.map_or(HORIZON, |time| HORIZON.min(time - cut));
            let [low, middle, high] =
                ["start_p10", "start_p50", "start_p90"].map(|column| seconds(row, column).min(HORIZON));
            let usual = medians.get(&*row["queue"]).copied().unwrap_or(0.0);
            let guesses = [middle, usual, usual - (cut - submits[&row["workload"]])];
            for (error, guess) in score.errors.iter_mut().zip(guesses) {
                *error += (guess.clamp(0.0, HORIZON) - real).abs();
            }
            score.starts += 1.0;
            score.inside += f64::from((low..=high).contains(&real));
        }
    }
    let [own, usual, rest] = score.errors.map(|sum| sum / score.starts / 3600.0);
    let inside = 100.0 * score.inside / score.starts;
    Ok(format!("{inside:.1}% of {} starts; off by {own:.1} h, against {:.1} h", score.starts, usual.min(rest)))
}
