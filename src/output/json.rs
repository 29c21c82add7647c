//! Builds the figures and codes of `-o json`. `schema/answer.schema.json` describes them.

use std::io;

use serde_json::{Map, Value, json};

use super::forecast::file;
use super::junit::JunitCase;
use crate::analysis::expect::ExpectationOutcome;
use crate::analysis::explain::{Cause, CauseTime, Explanation};
use crate::experiment::forecast::{Forecast, Now};
use crate::experiment::what_if::{WhatIf, WhatIfAdvice};
use crate::input::Diagnostic;
use crate::model::{AsStr, JobId, Scenario, SharedSort, Time};
use crate::text::{cell, program, words};

pub const SCHEMA: &str = include_str!("../../schema/answer.schema.json");

/// The CSV files that an answer repeats, each with its key. Those that grow with the trace stay files.
pub const TABLES: &[(&str, &str)] = &[
    ("comparison.csv", "comparison"),
    ("runs.csv", "runs"),
    ("group-differences.csv", "groups"),
    ("costs.csv", "costs"),
    ("clusters.csv", "clusters"),
    ("backtest.csv", "backtest"),
    ("tuning.csv", "tuning"),
    ("tuning-queues.csv", "queues"),
    ("tuning-costs.csv", "costs"),
    ("plan.csv", "designs"),
    ("plan-teams.csv", "teams"),
    ("forecast.csv", "forecast"),
];

/// The columns that hold names. A name stays a string even if it reads as a number, as a queue `2024` does.
const NAMES: &[&str] = &[
    "variant",
    "workload",
    "queue",
    "cluster",
    "cluster_queue",
    "group",
    "design",
    "beaten_by",
    "losers",
    "possible_losers",
];

/// The rows of a CSV file that kueue-sim wrote, by column. The values of the `varied` keys stay as they were typed.
pub fn rows(csv: &[u8], varied: &[String]) -> io::Result<Vec<Value>> {
    let mut reader = csv::Reader::from_reader(csv);
    let columns: Vec<_> = reader.headers()?.iter().map(|column| cell::unguard(column).to_owned()).collect();
    let is_text: Vec<_> = columns.iter().map(|each| NAMES.contains(&each.as_str()) || varied.contains(each)).collect();
    let mut rows = Vec::new();
    for record in reader.records() {
        let mut row = Map::new();
        for ((column, &is_text), text) in columns.iter().zip(&is_text).zip(&record?) {
            let value = match text {
                "" => Value::Null,
                "true" | "false" if !is_text => Value::Bool(text == "true"),
                _ if !is_text && let Ok(number) = text.parse() => Value::Number(number),
                _ => cell::unguard(text).into(),
            };
            row.insert(column.clone(), value);
        }
        rows.push(row.into());
    }
    Ok(rows)
}

pub fn diagnostic(diagnostic: &Diagnostic) -> Value {
    let place = diagnostic.place.as_ref();
    json!({
        "code": diagnostic.code.word(),
        "message": diagnostic.message,
        "help": diagnostic.help.as_deref().map(program::as_called),
        "file": place.map(|place| &*place.file),
        "line": place.map(|place| place.line).filter(|&line| line > 0),
    })
}

/// The expectations, the gate and the bounds, as `--junit` has them.
pub fn checks(cases: &[JunitCase]) -> Value {
    let check = |case: &JunitCase| {
        let outcome = match case.outcome {
            ExpectationOutcome::Passed => "passed",
            ExpectationOutcome::Failed => "failed",
            ExpectationOutcome::NotReached => "not-reached",
        };
        json!({"name": case.name, "outcome": outcome, "why": case.why})
    };
    cases.iter().map(check).collect()
}

/// What a forecast's times count from, and how far it looks.
pub fn basis(forecast: &Forecast) -> Value {
    let (date, simulated) = match forecast.basis.now {
        Now::Date(date) => (Some(words::date(date)), None),
        Now::Simulated(time) => (None, Some(time.seconds())),
    };
    json!({"now": date, "simulated_now": simulated, "horizon": forecast.horizon().seconds(), "seeds": forecast.basis.seeds})
}

/// The rows of `forecast.csv` that have one of `names` in `column`. With no names, all the rows.
pub fn forecast_rows(forecast: &Forecast, column: &str, names: &[&str]) -> Value {
    let mut csv = Vec::new();
    let all = file::write(&mut csv, forecast).and_then(|()| rows(&csv, &[])).expect("a CSV in memory");
    all.into_iter().filter(|row| names.is_empty() || names.iter().any(|&name| row[column] == name)).collect()
}

fn names(scenario: &Scenario, jobs: &[JobId]) -> Value {
    jobs.iter().map(|&job| &scenario.names.workloads[job]).collect()
}

fn seconds(time: Time) -> Option<f64> {
    (time != Time::NEVER).then(|| time.seconds())
}

/// A workload's time in a run, by cause.
pub fn explanation(scenario: &Scenario, life: &Explanation) -> Value {
    let cause = |part: &CauseTime| json!({"cause": part.cause.code(), "seconds": part.span.seconds(), "blamed": names(scenario, &part.blamed)});
    json!({
        "workload": &scenario.names.workloads[life.workload],
        "submit": seconds(life.submit),
        "end": seconds(life.end),
        "unfinished": life.unfinished.map(Cause::code),
        "causes": Value::from_iter(life.parts.iter().map(cause)),
    })
}

pub fn what_if(answer: &WhatIf) -> Value {
    let median = |starts: &[Time]| {
        let mut starts = starts.to_vec();
        starts.shared_sort();
        starts.get(starts.len() / 2).copied().and_then(seconds)
    };
    let change = |advice: &WhatIfAdvice| {
        json!({
            "set": Value::from_iter(advice.flags.iter().map(ToString::to_string)),
            "start": median(&advice.starts),
            "baseline_start": median(&answer.starts),
            "evicts": names(answer.question.scenario, &advice.evicts),
            "others_evict": names(answer.question.scenario, &advice.others_evict),
            "hurt": advice.harm.hurts_anybody(),
        })
    };
    answer.advice.iter().map(change).collect()
}
