//! Parses the command line and runs a subcommand. Each subcommand has its own file.

mod answer;
mod compare;
mod completions;
mod console;
mod diagnostic;
mod diff;
mod explain;
mod explore;
mod failure;
mod flags;
mod forecast;
mod generate;
mod import;
mod init;
mod merge;
mod out;
mod plan;
mod progress;
mod run;
mod schema;
mod snapshot;
mod tune;
mod validate;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::model::Release;
use crate::text::program;
use failure::{ExitStatus, Failure};

const EXAMPLES: &str = "\
Examples:
  kueue-sim init && kueue-sim compare scenario.yaml
  kueue-sim plan --trace sacct.txt --nodes 64x8
  kueue-sim snapshot cluster && kueue-sim forecast cluster/scenario.yaml
  kueue-sim compare -f queues.yaml --trace jobs.csv --stockout 2h:4h
  kueue-sim run scenario.yaml --set timestamp=Creation
  kueue-sim explain scenario.yaml train

Exit status:
  0  the run ended, however it did
  1  an expectation failed or was not reached, a --require is missed, or timelines differ
  2  bad input or usage, a limit, or a stuck clock
  3  results could not be written";

/// A discrete-event simulator of Kueue, the Kubernetes job queue.
#[derive(Parser)]
#[command(name = "kueue-sim", version = version(), after_help = EXAMPLES, max_term_width = 110, args_override_self = true)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Plan(plan::PlanArgs),
    Run(run::RunArgs),
    Compare(compare::CompareArgs),
    Forecast(forecast::ForecastArgs),
    Explain(explain::ExplainArgs),
    Explore(explore::ExploreArgs),
    Diff(diff::DiffArgs),
    Tune(tune::TuneArgs),
    Merge(merge::MergeArgs),
    Snapshot(snapshot::SnapshotArgs),
    Validate(validate::ValidateArgs),
    Import(import::ImportArgs),
    Generate(generate::GenerateArgs),
    Init(init::InitArgs),
    Schema(schema::SchemaArgs),
    Completions(completions::CompletionsArgs),
}

impl Command {
    fn execute(self) -> Result<ExitStatus, Failure> {
        match self {
            Command::Import(command) => command.execute(),
            Command::Generate(command) => command.execute(),
            Command::Validate(command) => command.execute(),
            Command::Snapshot(command) => command.execute(),
            Command::Init(command) => command.execute(),
            Command::Schema(command) => command.execute(),
            Command::Completions(command) => command.execute(),
            Command::Run(command) => command.execute(),
            Command::Compare(command) => command.execute(),
            Command::Forecast(command) => command.execute(),
            Command::Explain(command) => command.execute(),
            Command::Explore(command) => command.execute(),
            Command::Diff(command) => command.execute(),
            Command::Tune(command) => command.execute(),
            Command::Plan(command) => command.execute(),
            Command::Merge(command) => command.execute(),
        }
    }
}

fn version() -> &'static str {
    format!("{} (models Kueue v{})", env!("CARGO_PKG_VERSION"), Release::RECORDED).leak()
}

/// The definition of the command line. As a plugin of kubectl, the usage and the examples have the plugin's name.
fn definition() -> clap::Command {
    let (command, path) = (Cli::command(), PathBuf::from(std::env::args_os().next().unwrap_or_default()));
    let Some(name) = program::plugin_name(&path.file_stem().unwrap_or_default().to_string_lossy()) else {
        return command;
    };
    program::run_as_plugin(name.clone(), command.get_subcommands().map(|each| each.get_name().into()).collect());
    let with_name = |command: clap::Command| match command.get_after_help().map(ToString::to_string) {
        Some(examples) => command.after_help(program::as_called(&examples)),
        None => command,
    };
    // The definition is made again, since the usage of `explain` reads the name.
    with_name(Cli::command()).bin_name(name).mut_subcommands(with_name)
}

/// Runs the command that the process was given.
pub fn main() -> ExitCode {
    let outcome = match definition().try_get_matches().and_then(|matches| Cli::from_arg_matches(&matches)) {
        Ok(cli) => cli.command.execute(),
        Err(error) if error.kind() == ErrorKind::ValueValidation => Err(Failure::of_flag(&error)),
        Err(error) => error.exit(),
    };
    let status = outcome.map_or_else(fail, u8::from);
    answer::end(status).map_or_else(|error| fail(error.into()), |()| status).into()
}

/// Reports the failure, and returns its exit status.
fn fail(failure: Failure) -> u8 {
    console::error(&failure.diagnostic());
    failure.into()
}
