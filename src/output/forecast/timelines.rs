//! Gives the report a timeline for each workload that a forecast's tables list.

use rustc_hash::FxHashSet;

use super::tables::waits_for;
use crate::analysis::samples::{Samples, share_lanes_and};
use crate::experiment::forecast::Forecast;
use crate::output::document::{Block, ColumnKind, Document, Medium};

/// `samples` has one run for each variant.
pub fn add_listed(samples: &mut [Samples], forecast: &Forecast, document: &Document) {
    let mut listed = Vec::new();
    for part in document.parts(Medium::Report) {
        if let Block::Table(table) = &part.block {
            for column in table.columns.iter().filter(|column| column.kind == ColumnKind::Workload) {
                listed.extend(column.cells.iter().map(|cell| cell.text.as_str()));
            }
        }
    }
    share_lanes_and(samples.iter_mut(), &listed);
    for (samples, variant) in samples.iter_mut().zip(&forecast.variants) {
        let drawn: FxHashSet<_> = samples.lanes.iter().map(|lane| lane.name.as_str()).collect();
        let waiting = variant.predictions.values().filter(|each| each.waits() && drawn.contains(variant.name_of(each)));
        samples.waits_for = waiting.map(|each| (variant.name_of(each).to_owned(), waits_for(variant, each))).collect();
    }
}
