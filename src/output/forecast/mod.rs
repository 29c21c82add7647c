//! Renders a forecast as `forecast.csv`, and as sentences and tables for the terminal and the report.

pub mod file;
mod finding;
mod gate;
mod nodes_back;
pub mod tables;

pub use self::finding::{headline, notes};
pub use self::gate::{cases, gate};
pub use self::nodes_back::start_by_nodes_back;
use crate::experiment::forecast::Forecast;

/// The terminal shows at most this many rows of each table.
const ROWS: usize = 30;

pub fn paragraphs(forecast: &Forecast) -> Vec<String> {
    let grids = [tables::submitted, tables::evicted, tables::moved, tables::waiting, tables::nodes_back]
        .map(|table| table(forecast, ROWS));
    let grids = grids.into_iter().chain([gate(forecast).requirements()]).flatten().map(|grid| grid.to_string());
    [headline(forecast).join("\n")].into_iter().chain(grids).chain([notes(forecast).join("\n")]).collect()
}
