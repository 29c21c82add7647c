//! Renders results as files and as text for a terminal.

pub mod comparison;
pub mod configuration;
mod costs;
mod csv_buffer;
pub mod differences;
mod explanation;
pub mod exploration;
pub mod findings;
pub mod forecast;
mod gantt;
pub mod gate;
pub mod holdings;
pub mod junit;
mod losses;
mod markdown;
pub mod perfetto;
pub mod present;
pub mod replay;
pub mod report;
pub mod rows;
pub mod run_files;
pub mod run_text;
pub mod summary;
mod table;
pub mod timeline;
mod trust;
pub mod tuning;
mod units;
pub mod verdicts;
mod what_if;

pub use explanation::explanation;
pub use gantt::gantt;
pub use table::{Grid, TextTable};
pub use what_if::what_if;
