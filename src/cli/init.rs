//! The `init` command writes a scenario to start from.

use std::path::PathBuf;

use clap::Args;

use super::{ExitStatus, Failure, console};
use crate::experiment::CommandLine;
use crate::input::Diagnostic;
use crate::write::write_whole;

const SCENARIO: &str = include_str!("init.yaml");

const EXAMPLES: &str = "\
Examples:
  kueue-sim init && kueue-sim compare scenario.yaml
  kueue-sim init outage.yaml";

/// Write a commented scenario that runs as it stands
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct InitArgs {
    /// The file to write, which must not exist yet; - for stdout
    #[arg(default_value = "scenario.yaml")]
    file: PathBuf,
}

impl InitArgs {
    pub fn execute(self) -> Result<ExitStatus, Failure> {
        if self.file.as_os_str() == "-" {
            console::print(SCENARIO)?;
            return Ok(ExitStatus::Success);
        }
        let file = self.file.display();
        if self.file.symlink_metadata().is_ok() {
            return Err(Diagnostic::error(format!("{file} exists already"))
                .help("move it, or name another file")
                .into());
        }
        write_whole(&self.file, |out| out.write_all(SCENARIO.as_bytes()))?;
        console::print(format_args!("Wrote {file}. Next:\n  {}", CommandLine::new("compare").paths([&self.file])))?;
        Ok(ExitStatus::Success)
    }
}
