//! Renders results. Each command's answer is a `document`, which is printed, or laid out as Markdown or a `report`.

mod advice;
mod backtest;
pub mod comparison;
pub mod configuration;
mod costs;
mod csv_buffer;
mod differences;
pub mod document;
mod events;
mod explanation;
mod explanation_of_fleet;
pub mod exploration;
mod findings;
pub mod forecast;
mod gantt;
mod gate;
pub mod json;
pub mod junit;
mod losses;
pub mod perfetto;
mod pick;
pub mod plan;
pub mod present;
pub mod replay;
pub mod report;
pub mod rows;
pub mod run;
pub mod run_files;
pub mod summary;
pub mod timeline;
pub mod tuning;
mod units;
mod what_if;

pub use explanation::explanation;
pub use what_if::what_if;
