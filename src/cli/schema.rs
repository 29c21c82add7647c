//! The `schema` command prints the JSON Schema of a scenario.

use clap::Args;

use super::{ExitStatus, Failure, console};
use crate::input;

const EXAMPLES: &str = "\
Examples:
  kueue-sim schema > scenario.schema.json

Then start a scenario with this line, for editors that use the YAML language server:
  # yaml-language-server: $schema=scenario.schema.json";

/// Print the JSON Schema of a scenario, for editors
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct SchemaArgs;

impl SchemaArgs {
    pub fn execute(self) -> Result<ExitStatus, Failure> {
        console::print(input::SCHEMA.trim_end())?;
        Ok(ExitStatus::Success)
    }
}
