//! Results as files and as text for a terminal.

mod explanation;
mod gantt;
mod out_dir;
mod staging;
mod table;
pub mod words;

pub use explanation::explanation;
pub use gantt::gantt;
pub use out_dir::{OutDir, ResultFile, WriteError, write_whole};
pub use table::TextTable;
