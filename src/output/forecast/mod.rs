//! Renders a forecast as a document, as `forecast.csv`, as metrics and as JUnit cases.

pub mod file;
mod finding;
mod first_screen;
pub mod prometheus;
mod tables;
mod timelines;

pub(super) use self::finding::{likely_start, likely_worker, notes, start_by_nodes_back};
pub(super) use self::first_screen::first_screen;
pub(super) use self::tables::{cause_in_words, plain_cause, time, waits_for};
pub use self::timelines::add_listed;
use super::document::{Block, Document, Medium, Topic};
use super::gate::Gate;
use super::junit::JunitCase;
use super::losses;
use crate::analysis::metrics::main_resource;
use crate::experiment::forecast::Forecast;
use crate::text::{Prose, prose};

pub fn document(forecast: &Forecast) -> Document {
    let mut document = Document::default();
    let mut lines = gate_sentence(forecast).into_iter().chain(finding::answers(forecast).into_iter().map(Into::into));
    document.add(Topic::Answer, Block::headline(lines.next()));
    document.attach(Vec::from_iter(lines));
    document.add(Topic::Submitted, tables::submitted(forecast));
    document.add(Topic::Evicted, tables::evicted(forecast));
    document.add(Topic::Moved, tables::moved(forecast));
    document.add(Topic::Waiting, tables::waiting(forecast));
    document.add(Topic::NodesBack, tables::nodes_back(forecast));
    document.add(Topic::Gate, gate(forecast).table());
    document.add_only(Medium::Report, Topic::Running, tables::running(forecast));
    document.add(Topic::Context, notes(forecast));
    document
}

/// The `--require` results of the proposal, or of the baseline if there is no proposal.
fn gate<'a>(forecast: &'a Forecast) -> Gate<'a> {
    let last = forecast.last();
    Gate {
        requirements: &forecast.basis.requirements,
        variants: vec![(last.name, &forecast.results)],
        main_resource: &last.scenario.names.resources[main_resource(last.scenario)],
        exact: false,
    }
}

/// The gate's result in one line. `None` with neither `--gate` nor `--require`.
fn gate_sentence(forecast: &Forecast) -> Option<Prose> {
    let of_bounds = gate(forecast).sentence().map(Prose::from);
    Some(match forecast.basis.refusals.first() {
        _ if !forecast.basis.is_gated => of_bounds?,
        Some(why) => prose!["The gate fails: the proposal cannot be applied as it is. ", Prose::with_code(why), "."],
        None if forecast.hurts_anybody() => "The gate fails: the proposal hurts somebody.".into(),
        None => of_bounds.unwrap_or("The gate passes.".into()),
    })
}

pub fn cases(forecast: &Forecast) -> Vec<JunitCase> {
    let mut cases = Vec::new();
    if let Some((harm, roster)) = forecast.harm.as_ref().filter(|_| forecast.basis.is_gated) {
        let hurt = losses::hurt(harm, roster).into_iter().map(|loss| losses::phrase(loss, roster));
        cases.push(JunitCase::failing_on("proposal: can be applied", forecast.basis.refusals.clone()));
        cases.push(JunitCase::failing_on("proposal: hurts nobody", hurt));
    }
    cases.extend(gate(forecast).cases());
    cases
}
