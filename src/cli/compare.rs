//! The `compare` command runs variants of a scenario, each on the same seeds.

use std::path::PathBuf;

use clap::{ArgGroup, Args};

use super::answer::{self, OutputFlag};
use super::flags::{JobsFlag, ScenarioFlags, ToleranceFlag};
use super::out::OutFlag;
use super::{ExitStatus, Failure, console};
use crate::experiment::compare::shard::{self, Shard};
use crate::experiment::compare::{CompareOptions, ComparePlan, Comparison, Sweep};
use crate::experiment::{Axis, CommandLine, Workers};
use crate::input::syntax::opened;
use crate::input::syntax::values::whole;
use crate::output::comparison::{self, files, gate};
use crate::output::document::{Block, Document, Topic};
use crate::output::{json, junit};
use crate::text::words;
use crate::write::{OutDir, OutFile, ResultFile};

const EXAMPLES: &str = "\
With no --vary, and no `compare` or `variants` in the scenario, it crosses timestamp=Eviction,Creation with
backoffLimitCount=none,1,3.

Examples:
  kueue-sim compare scenario.yaml
  kueue-sim compare scenario.yaml --vary timeout=5m,15m --vary backoffLimitCount=none,2 --seeds 50
  kueue-sim compare -f queues.json --trace workloads.json --stockout 2h:4h
  kueue-sim compare scenario.yaml --instead pr/queues --gate --junit gate.xml
  kueue-sim compare scenario.yaml --seeds 1000 --shard 0/4 --out shards";

/// Run variants of a scenario on the same seeds, and say how they differ
#[derive(Args)]
#[command(after_help = EXAMPLES, group = ArgGroup::new("checks").multiple(true))]
pub struct CompareArgs {
    #[command(flatten)]
    scenario: ScenarioFlags,

    /// A key to vary, with its values, such as timeout=5m,10m or capacity=0.5..2:0.25 (repeatable; keys are crossed)
    #[arg(long, value_name = "KEY=A,B,...")]
    vary: Vec<Axis>,

    /// A variant with these manifests in the place of the last -f, or else of the scenario's own (repeatable)
    #[arg(long, value_name = "PATH")]
    instead: Vec<PathBuf>,

    /// How many seeds each variant runs on [default: 20, fewer for a large trace, 1 if nothing is random]
    #[arg(long, value_name = "N", value_parser = whole(1, u32::MAX))]
    seeds: Option<u32>,

    /// Exit 1 if a variant hurts anybody, or if a cluster would refuse the manifests of --instead
    #[arg(long, group = "checks")]
    gate: bool,

    /// Exit 1 if a variant misses this bound, such as 'wait_p95[queue=*]<=baseline+10%' (repeatable)
    #[arg(long, value_name = "CONSTRAINT", group = "checks")]
    require: Vec<String>,

    /// Also write how each variant stands to --gate and each --require to this file, as JUnit XML
    #[arg(long, value_name = "FILE", requires = "checks", conflicts_with = "shard")]
    junit: Option<PathBuf>,

    #[command(flatten)]
    tolerance: ToleranceFlag,

    #[command(flatten)]
    jobs: JobsFlag,

    /// Run only part I of N, counted from 0, and write it for `merge`
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,

    #[command(flatten)]
    out: OutFlag,

    /// Write comparison.csv and runs.csv alone
    #[arg(long)]
    summary_only: bool,

    #[command(flatten)]
    output: OutputFlag,
}

impl CompareArgs {
    pub fn execute(self) -> Result<ExitStatus, Failure> {
        self.output.begin("compare");
        if self.shard.is_some() {
            opened::keep_checksums();
        }
        let study = self.scenario.open()?;
        let workers = self.jobs.workers()?;
        let options = CompareOptions {
            vary: &self.vary,
            instead: &self.instead,
            seeds: self.seeds,
            summary_only: self.summary_only,
            require: &self.require,
            tolerance: self.tolerance.tolerance,
            gate: self.gate,
        };
        let plan = workers.install(|| ComparePlan::new(&study, &options))?;
        plan.sweep.warnings.iter().for_each(|text| console::warn_stored(&text.to_string()));
        for warning in &plan.warnings {
            answer::push("warnings", &|| json::diagnostic(warning));
        }
        let inputs = self.scenario.paths();
        if let Some(shard) = self.shard {
            return run_shard(&workers, &plan, shard, &self.out, &inputs);
        }
        let junit = self.junit.as_deref().map(OutFile::open).transpose()?;
        conclude(open_results(&self.out, &inputs, &plan.sweep)?, &plan.compare(&workers)?, junit)
    }
}

fn run_shard(
    workers: &Workers,
    plan: &ComparePlan,
    shard: Shard,
    out: &OutFlag,
    inputs: &[PathBuf],
) -> Result<ExitStatus, Failure> {
    let (name, runs) = (shard.file_name(), shard.runs(&plan.sweep));
    let family = [ResultFile { name: &name, mark: shard::MARK }];
    let mut out = out.open_with(&plan.sweep.name, inputs, |folder| OutDir::beside_others(folder, &family))?;
    out.write(&name, |file| shard.write(file, plan, workers))??;
    let done = format!(
        "Shard {shard} holds {} of {}. Once every shard is in one folder:",
        words::count(runs.len() as u64),
        words::counted(plan.sweep.runs(), "run"),
    );
    let mut document = Document::default();
    document.add(Topic::Answer, Block::headline([done]));
    document.attach(Block::Commands(vec![CommandLine::new("merge").paths([out.folder()]).to_string()]));
    answer::publish(out, &document, &[])?;
    Ok(ExitStatus::Success)
}

/// Opens the results folder and checks each file name, so that a clash fails before the runs and not after.
pub fn open_results(out: &OutFlag, inputs: &[PathBuf], sweep: &Sweep) -> Result<OutDir<'static>, Failure> {
    let out = out.open(&sweep.name, inputs, files::ALL)?;
    let written = if sweep.summary_only { &files::ALL[..2] } else { files::ALL };
    written.iter().try_for_each(|file| out.check(file.name))?;
    Ok(out)
}

/// Writes and prints the comparison, alike for `compare` and `merge`.
pub fn conclude(mut out: OutDir, comparison: &Comparison, junit: Option<OutFile>) -> Result<ExitStatus, Failure> {
    let document = comparison::document(comparison);
    files::write_all(&mut out, comparison, &document)?;
    if let Some(junit) = junit {
        junit.write(|file| junit::write(file, &comparison.sweep.name, &gate::cases(comparison)))?;
    }
    answer::set("checks", &|| json::checks(&gate::cases(comparison)));
    answer::publish(out, &document, &comparison.sweep.keys)?;
    Ok(if comparison.passes_gate() { ExitStatus::Success } else { ExitStatus::Unmet })
}
