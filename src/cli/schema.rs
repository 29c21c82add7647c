//! The `schema` command prints the JSON Schema of a scenario or of an answer.

use clap::Args;

use super::{ExitStatus, Failure, console};
use crate::input;
use crate::output::json;

const EXAMPLES: &str = "\
Examples:
  kueue-sim schema > scenario.schema.json
  kueue-sim schema --answer > answer.schema.json

Then start a scenario with this line, for editors that use the YAML language server:
  # yaml-language-server: $schema=scenario.schema.json";

/// Print the JSON Schema of a scenario, for editors
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct SchemaArgs {
    /// Print the schema of what -o json prints
    #[arg(long)]
    answer: bool,
}

impl SchemaArgs {
    pub fn execute(self) -> Result<ExitStatus, Failure> {
        console::print(if self.answer { json::SCHEMA } else { input::SCHEMA }.trim_end())?;
        Ok(ExitStatus::Success)
    }
}
