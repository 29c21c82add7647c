//! The `merge` command joins the shards of a comparison, as if one machine had run it.

use std::path::PathBuf;

use clap::Args;

use super::answer::{self, OutputFlag};
use super::out::OutFlag;
use super::{ExitStatus, Failure, compare, console};
use crate::experiment::compare::Shards;
use crate::input::Diagnostic;
use crate::output::json;
use crate::write::OutFile;

const EXAMPLES: &str = "\
Examples:
  kueue-sim compare scenario.yaml --shard 0/2 --out shards
  kueue-sim compare scenario.yaml --shard 1/2 --out shards
  kueue-sim merge shards --out results/sweep";

/// Join the shards of `compare --shard` into the results that one machine would have written
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct MergeArgs {
    /// Shard files, or folders that hold them
    #[arg(required = true, value_name = "SHARD")]
    shards: Vec<PathBuf>,

    #[command(flatten)]
    out: OutFlag,

    /// Also write how each variant stands to the shards' --gate and --require to this file, as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,

    #[command(flatten)]
    output: OutputFlag,
}

impl MergeArgs {
    pub fn execute(self) -> Result<ExitStatus, Failure> {
        self.output.begin("merge");
        let (shards, sweep) = Shards::open(&self.shards)?;
        for text in &sweep.warnings {
            console::warn_stored(&text.to_string());
            answer::push("warnings", &|| json::diagnostic(&Diagnostic::warning(text.to_string())));
        }
        let junit = self.junit.as_deref().map(OutFile::open).transpose()?;
        // The first input is the scenario, whose own default folder the merged results share.
        let scenario: Vec<_> = sweep.inputs.iter().take(1).map(PathBuf::from).collect();
        let out = compare::open_results(&self.out, &scenario, &sweep)?;
        let bar = console::progress(sweep.runs(), "runs");
        let comparison = shards.merge(&sweep, move || bar.inc(1))?;
        compare::conclude(out, &comparison, junit)
    }
}
