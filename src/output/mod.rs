//! Results as files and as text for a terminal.

pub mod comparison;
pub mod configuration;
mod costs;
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
mod sheet;
pub mod summary;
mod table;
pub mod timeline;
mod trust;
pub mod tuning;
mod units;
pub mod verdicts;
mod what_if;
mod write;

pub use explanation::explanation;
pub use gantt::gantt;
pub use table::{Grid, TextTable};
pub use what_if::what_if;
pub use write::{DefaultFolder, OutDir, OutFile, ResultFile, WriteError, append_lines, on_next_signal, write_whole};
