//! What to say about a header that is not the native one. A column is never guessed, only proposed.

use super::jobs::Jobs;
use super::table::same_name;
use super::target::{Own, Target};
use crate::input::{InputError, Place, Warning, quoted, suggest};

/// What other logs call a field.
const SYNONYMS: [(&str, &[&str]); 8] = [
    (
        "submit",
        &[
            "submitTime",
            "submitted",
            "submittedAt",
            "submittedTime",
            "submissionTime",
            "arrival",
            "arrivalTime",
            "created",
            "createdAt",
            "creationTime",
            "timestamp",
        ],
    ),
    ("runtime", &["duration", "elapsed", "executionTime", "runSeconds", "runtimeSeconds"]),
    ("observedStart", &["start", "startTime", "started", "startedAt"]),
    ("end", &["end", "endTime", "ended", "endedAt", "finished", "finishedAt", "finishTime"]),
    ("nvidia.com/gpu", &["gpu", "gpus", "numGpu", "numGpus", "gpuNum", "gpuCount", "nGpus"]),
    ("cpu", &["cpus", "cores", "numCpus", "cpuNum", "nCpus", "processors"]),
    ("memory", &["mem", "ram"]),
    ("queue", &["team", "localQueue", "queueName"]),
];

pub fn is_synonym(column: &str) -> bool {
    synonym_of(column).is_some()
}

fn synonym_of(column: &str) -> Option<&'static str> {
    SYNONYMS.iter().find(|(_, others)| others.iter().any(|other| same_name(other, column))).map(|&(field, _)| field)
}

/// The field that an unread column seems to hold. `Runtime (min)` seems to hold `runtime`.
fn likely_field(column: &str) -> Option<Target> {
    let bare = column.split(['(', '[']).next().unwrap_or(column).trim();
    Target::named(synonym_of(bare).or_else(|| suggest::nearest(bare, Target::names()).filter(|_| bare.len() > 2))?)
}

/// Refuses a header whose submit times, run times or sizes would go unread; warns of other unread columns.
pub fn review(jobs: &Jobs, header: &[String], is_mapped: bool, place: &Place) -> Result<Option<Warning>, InputError> {
    let is_read = |index| jobs.columns().any(|column| column.index == Some(index));
    let unread: Vec<&str> = (0..header.len()).filter(|&index| !is_read(index)).map(|index| &*header[index]).collect();
    let mut proposed: Vec<(Target, &str)> = Vec::new();
    for (field, column) in unread.iter().filter_map(|&column| Some((likely_field(column)?, column))) {
        if !jobs.columns().any(|read| read.target == field) && !proposed.iter().any(|(each, _)| *each == field) {
            proposed.push((field, column));
        }
    }
    let is_proposed = |test: fn(&Target) -> bool| proposed.iter().any(|(field, _)| test(field));
    let needs = [
        ("`submit`", jobs.has(Own::Submit), is_proposed(|field| *field == Target::SUBMIT)),
        ("`runtime`", jobs.has_runtime(), is_proposed(|field| matches!(field, Target::Own(Own::Runtime | Own::End)))),
        ("a resource", jobs.has_size(), is_proposed(Target::is_size)),
    ];
    let missing: Vec<&str> = needs.iter().filter(|(_, has, _)| !has).map(|&(name, ..)| name).collect();
    let is_hidden = needs.iter().any(|&(_, has, is_proposed)| !has && is_proposed);
    let has_no_times = !jobs.has(Own::Submit) && !jobs.has_runtime() && !unread.is_empty();
    if !is_mapped && (is_hidden || has_no_times) {
        let message = format!("no column gives {}; the columns are {}", missing.join(" or "), listed(header));
        return Err(place.error(message).fix(how_to_map(&proposed)));
    }
    let worth_telling = !unread.is_empty() && (!is_mapped || is_hidden);
    Ok(worth_telling.then(|| {
        let warning = place.warning(format!("these columns are not read: {}", listed(&unread)));
        if proposed.is_empty() { warning } else { warning.fix(how_to_map(&proposed)) }
    }))
}

fn listed(names: &[impl AsRef<str>]) -> String {
    const MOST: usize = 20;
    let shown: Vec<String> = names.iter().take(MOST).map(|name| quoted(name.as_ref())).collect();
    shown.join(", ") + if names.len() > MOST { ", ..." } else { "" }
}

fn how_to_map(proposed: &[(Target, &str)]) -> String {
    let pair = |(field, column): &(Target, &str)| {
        let is_plain = column.chars().all(|each| each.is_alphanumeric() || each == '_');
        let column = if is_plain { (*column).to_owned() } else { serde_json::Value::from(*column).to_string() };
        format!("{}: {}", field.name(), column.replace('\'', "'\\''"))
    };
    let pairs = match proposed {
        [] => "submit: COLUMN, runtime: COLUMN, cpu: COLUMN".to_owned(),
        _ => proposed.iter().map(pair).collect::<Vec<_>>().join(", "),
    };
    format!("rename the columns, or map them: --set 'trace.columns={{{pairs}}}'")
}
