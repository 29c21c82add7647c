//! Defines the flags that several commands share.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;

use super::{Failure, console};
use crate::experiment::{Study, Tolerance, Warning, Workers};
use crate::input::syntax::duration;
use crate::input::syntax::values::whole;
use crate::input::{Diagnostic, Override, Place, Request, system_message};
use crate::model::{Duration, Scenario};

/// What to simulate.
#[derive(Args, Clone, Debug)]
pub struct ScenarioFlags {
    /// A scenario in YAML or JSON; -f and --trace can stand in for it
    pub scenario: Option<PathBuf>,

    /// Kueue manifests or a Kueue configuration: a file, a folder, or - for stdin (repeatable)
    #[arg(short = 'f', long = "file", value_name = "FILE")]
    pub files: Vec<PathBuf>,

    /// The job history to replay: a file or a folder (repeatable)
    #[arg(long, value_name = "FILE")]
    pub trace: Vec<PathBuf>,

    /// The nodes, in place of the scenario's: COUNTxGPUS such as 64x8, or a file of Node objects, a CSV or sinfo's output
    #[arg(long, value_name = "NODES")]
    pub nodes: Option<String>,

    /// Change one setting, such as timeout=5m or 'nodes[gpu].count=32' (repeatable)
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub sets: Vec<Override>,

    /// Place no new pods from AT for so long, such as 2h:30m or 2h:30m:spot (repeatable)
    #[arg(long = "stockout", value_name = "AT:FOR[:FLAVOR]")]
    pub stockouts: Vec<String>,

    /// The seed of every random draw; with several seeds, the first
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,

    /// Stop at this simulated time, such as 36h or 30d
    #[arg(long, value_name = "DURATION")]
    pub until: Option<String>,
}

impl ScenarioFlags {
    pub fn open(&self) -> Result<Study, Diagnostic> {
        let ScenarioFlags { scenario, files, trace, nodes, sets, stockouts, seed, until } = self.clone();
        Study::open(Request { scenario, files, trace, nodes, sets, stockouts, seed, until })
    }

    /// The paths that identify the cluster: the scenario's path, or else those of `-f` and `--trace`.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.scenario.clone().map_or_else(|| [&self.files[..], &self.trace].concat(), |path| vec![path])
    }

    /// How far a forecast looks.
    pub fn horizon(&self) -> Result<Option<Duration>, Diagnostic> {
        let read = |text: &str| match duration::parse(text)? {
            Duration::NEVER => Err(Diagnostic::error("a forecast needs an end").help("give a time such as 30d")),
            span => Ok(span),
        };
        self.until.as_deref().map(read).transpose().map_err(|error| error.at(&Place::named("--until")))
    }

    /// Opens and resolves the scenario and prints its warnings, for a command that runs one scenario.
    pub fn open_one(&self, variant: Option<&str>) -> Result<(Study, Scenario, Vec<Warning>), Diagnostic> {
        let study = self.open()?;
        let (scenario, warnings) = study.resolve(&study.changes(variant))?;
        warn(&warnings);
        Ok((study, scenario, warnings))
    }
}

pub fn warn(warnings: &[Warning]) {
    for warning in warnings {
        console::warn(&warning.diagnostic);
    }
}

/// How much a team may lose.
#[derive(Args, Clone, Debug)]
pub struct ToleranceFlag {
    /// A group is hurt if its wait or delay grows by more than this share and this long, such as 20%, 5m or 20%,5m
    #[arg(long, value_name = "SHARE,DURATION", default_value_t)]
    pub tolerance: Tolerance,
}

/// How many runs go at once.
#[derive(Args, Clone, Debug)]
pub struct JobsFlag {
    /// How many runs go at once; the results do not depend on it [default: one per core]
    #[arg(short, long, value_name = "N", value_parser = whole(1_u16, 1024))]
    jobs: Option<u16>,
}

impl JobsFlag {
    pub fn workers(&self) -> Result<Workers, Failure> {
        let cores = || std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let threads = self.jobs.map_or_else(cores, usize::from);
        Workers::new(threads, console::progress).map_err(|error| {
            let cause = std::error::Error::source(&error).and_then(|cause| cause.downcast_ref());
            let why = cause.map_or_else(|| error.to_string(), system_message);
            Diagnostic::error(format!("cannot start {threads} threads: {why}")).help("lower --jobs").into()
        })
    }
}
