//! The `completions` command prints a completion script for the user's shell.

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use super::{Cli, ExitStatus, Failure, console};

const EXAMPLES: &str = "\
Examples:
  source <(kueue-sim completions bash)
  kueue-sim completions fish > ~/.config/fish/completions/kueue-sim.fish";

/// Print a shell's completion script
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct CompletionsArgs {
    shell: Shell,
}

impl CompletionsArgs {
    pub fn execute(self) -> Result<ExitStatus, Failure> {
        // The generator panics on a closed pipe, so it writes to memory first.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "kueue-sim", &mut script);
        console::stream(|out| out.write_all(&script))?;
        Ok(ExitStatus::Success)
    }
}
