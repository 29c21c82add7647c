//! The `diff` command shows where two timelines diverge.

use std::path::PathBuf;

use clap::Args;

use super::{ExitStatus, Failure, console};
use crate::analysis::diff::{divergences, name_by_job};
use crate::input::syntax::duration;
use crate::input::timeline;
use crate::model::{Duration, Time};
use crate::output::document::{Block, Document, Topic};
use crate::output::rows::side_by_side;
use crate::text::words;

const EXAMPLES: &str = "\
Examples:
  kueue-sim diff before/timeline.csv after/timeline.csv
  kueue-sim diff recorded.csv results/stock-out/timeline.csv --tolerance 2s --until 58s";

/// Show where two timelines first differ
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct DiffArgs {
    /// A timeline.csv, simulated or recorded
    #[arg(value_name = "A.csv")]
    first: PathBuf,

    /// The timeline to set against it
    #[arg(value_name = "B.csv")]
    second: PathBuf,

    /// How far apart the times of one event may be
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = duration::parse)]
    tolerance: Duration,

    /// Ignore differences from this time on, such as those where a recording was cut off
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    until: Option<Duration>,
}

impl DiffArgs {
    pub fn execute(self) -> Result<ExitStatus, Failure> {
        let (mut first, mut second) = (timeline::read(&self.first)?, timeline::read(&self.second)?);
        if name_by_job([&mut first, &mut second]) {
            console::tell("The timelines share no name, so each Workload is matched by the name of its job.");
        }
        let until = Time::ZERO + self.until.unwrap_or(Duration::NEVER);
        let parted = divergences([&first, &second], self.tolerance, until);
        let Some(earliest) = parted.first() else {
            console::print(format!(
                "The timelines agree: each workload has the same events, within {}.",
                self.tolerance
            ))?;
            return Ok(ExitStatus::Success);
        };
        let names =
            parted.iter().filter_map(|each| each.sides.iter().flatten().next()).map(|row| row.workload.as_str());
        let (first, second) = (self.first.display(), self.second.display());
        let (count, names) = (words::counted(parted.len(), "workload"), words::some_of(names));
        let headline = format!("The timelines part at {} s. They differ on {count}: {names}.", earliest.time);
        let mut document = Document::default();
        document.add(Topic::Answer, Block::headline([headline, format!("A: {first}"), format!("B: {second}")]));
        document.add(Topic::Figures, side_by_side(["A", "B"], &earliest.sides, earliest.index));
        console::print(document)?;
        Ok(ExitStatus::Unmet)
    }
}
