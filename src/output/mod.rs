//! Results as files and as text for a terminal.

pub mod comparison;
pub mod configuration;
mod explanation;
pub mod exploration;
pub mod findings;
pub mod forecast;
mod gantt;
pub mod gate;
pub mod junit;
mod losses;
mod out_dir;
pub mod perfetto;
pub mod replay;
pub mod report;
pub mod rows;
pub mod run_files;
pub mod run_text;
mod sheet;
mod staging;
pub mod summary;
mod table;
pub mod timeline;
mod trust;
pub mod tuning;
mod units;
pub mod verdicts;

pub use explanation::explanation;
pub use gantt::gantt;
pub use out_dir::{OutDir, ResultFile, WriteError, write_whole};
pub use staging::on_next_signal;
pub use table::{Grid, TextTable};
