//! The `generate` command writes a seeded synthetic trace.

use std::path::PathBuf;

use clap::Args;

use super::{ExitStatus, Failure, console};
use crate::input::syntax::duration::Timing;
use crate::input::syntax::values::whole;
use crate::input::trace::synthetic::{self, Choice, Rate, Recipe, RequestRecipe};
use crate::write::write_whole;

const EXAMPLES: &str = "\
A list gives values of equal chance (1,2,4), or values with weights (1:80,8:20).

Examples:
  kueue-sim generate --count 5000 --rate 30/h --pods 1:80,4:15,16:5 --request nvidia.com/gpu=8 --out jobs.csv
  kueue-sim generate --rate 0.3/s --runtime exponential:10s      an M/M/c queue
  kueue-sim generate --rate all --request memory=1Gi..64Gi       a backlog in which the requests differ";

/// Write a seeded synthetic trace
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct GenerateArgs {
    /// How many jobs
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = whole(1, u32::MAX))]
    count: u32,

    /// Random (Poisson) arrivals, such as 0.5/s or 30/h; `all` submits every job at time zero
    #[arg(long, value_name = "JOBS/TIME", default_value = "1/m")]
    rate: Rate,

    /// A duration, exponential:MEAN, uniform:LEAST,MOST or lognormal:MEDIAN,P95
    #[arg(long, value_name = "DURATION", default_value = "exponential:10m", value_parser = synthetic::timing)]
    runtime: Timing,

    /// The sizes of the gangs
    #[arg(long, value_name = "LIST", default_value = "1")]
    pods: Choice<u32>,

    /// What each pod asks for: a list, or a range such as memory=1Gi..64Gi (repeatable)
    #[arg(long = "request", value_name = "RESOURCE=LIST", default_value = "cpu=1")]
    requests: Vec<RequestRecipe>,

    /// The LocalQueues [default: no such column]
    #[arg(long, value_name = "LIST")]
    queues: Option<Choice<String>>,

    /// The priorities [default: no such column]
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    priorities: Option<Choice<i32>>,

    /// The seed of every random draw
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,

    /// The file to write [default: stdout]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

impl GenerateArgs {
    pub fn execute(self) -> Result<ExitStatus, Failure> {
        let GenerateArgs { count, rate, runtime, pods, requests, queues, priorities, seed, out } = self;
        let recipe = Recipe { seed, count, rate, runtime, queues, priorities, pods, requests };
        recipe.check()?;
        match out {
            Some(path) => write_whole(&path, |out| recipe.write(out))?,
            None => console::stream(|out| recipe.write(out))?,
        }
        Ok(ExitStatus::Success)
    }
}
