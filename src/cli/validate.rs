//! `validate`: reads files as a run would, and runs nothing.

use std::path::PathBuf;

use clap::Args;

use super::{Failure, Status, console};
use crate::experiment::doubts;
use crate::input::{self, Checked};
use crate::text::words;

const EXAMPLES: &str = "\
Examples:
  kueue-sim validate scenario.yaml jobs.csv
  kueue-sim validate manifests/
  kubectl get clusterqueues,resourceflavors -o yaml | kueue-sim validate -";

/// Check scenarios, manifests and traces without running them
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Validate {
    /// Files of any of those kinds, folders of manifests, or - for stdin
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

impl Validate {
    pub fn execute(self) -> Result<Status, Failure> {
        let verdicts = input::check(&self.files);
        let mut faults = Vec::new();
        for (file, verdict) in &verdicts {
            match verdict {
                Ok(checked) => {
                    checked.warnings.iter().for_each(console::warn);
                    checked.scenario.as_deref().into_iter().flat_map(doubts).for_each(console::warn);
                    console::print(format_args!("{file}: valid {}: {}", checked.kind, contents(checked)))?;
                }
                Err(error) => faults.push(error.clone().at(file)),
            }
        }
        match &faults[..] {
            [] => Ok(Status::Success),
            [only] => Err(Failure::input(only)),
            _ => {
                faults.iter().for_each(console::error);
                Err(Failure::input(format_args!("{} of {} files are not valid", faults.len(), verdicts.len())))
            }
        }
    }
}

fn contents(checked: &Checked) -> String {
    let present = checked.counts.iter().filter(|&&(count, _)| count > 0);
    let counted = |&(count, noun): &(usize, &str)| match noun.ends_with('s') && count > 1 {
        true => format!("{} {noun}es", words::count(count as u64)),
        false => words::counted(count, noun),
    };
    let counts: Vec<_> = present.map(counted).collect();
    if counts.is_empty() { "nothing that is simulated".to_owned() } else { counts.join(", ") }
}
