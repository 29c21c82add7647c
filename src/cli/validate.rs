//! The `validate` command reads files as a run would, but simulates nothing.

use std::path::PathBuf;

use clap::Args;
use serde_json::{Map, json};

use super::answer::{self, OutputFlag};
use super::{ExitStatus, Failure, console};
use crate::experiment::preflight_warnings;
use crate::input::{self, Checked, ReleaseName};
use crate::text::words;

const EXAMPLES: &str = "\
Examples:
  kueue-sim validate scenario.yaml jobs.csv
  kueue-sim validate manifests/
  kueue-sim validate manifests/ --release 0.20.0
  kubectl get clusterqueues,resourceflavors -o yaml | kueue-sim validate -";

/// Check scenarios, manifests, traces and node lists without running them, and refuse what a cluster would
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct ValidateArgs {
    /// Files of any of those kinds, folders of manifests, or - for stdin
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Check them as this release of Kueue would [default: a scenario's own, or 0.19.2]
    #[arg(long, value_name = "RELEASE", value_parser = |text: &str| text.parse::<ReleaseName>().map_err(|error| error.to_string()))]
    release: Option<ReleaseName>,

    #[command(flatten)]
    output: OutputFlag,
}

impl ValidateArgs {
    pub fn execute(self) -> Result<ExitStatus, Failure> {
        self.output.begin("validate");
        let verdicts = input::check(&self.files, self.release.map(|ReleaseName(release)| release));
        let (mut faults, mut faulty) = (Vec::new(), 0);
        for (file, verdict) in &verdicts {
            let is_valid = verdict.as_ref().is_ok_and(|checked| checked.refusals.is_empty());
            faulty += usize::from(!is_valid);
            answer::push("checked", &|| {
                let (checked, mut counts) = (verdict.as_ref().ok(), Map::new());
                for &(count, noun) in checked.iter().flat_map(|checked| &checked.counts) {
                    counts.insert(noun.into(), count.into());
                }
                json!({"file": file.to_string(), "valid": is_valid, "kind": checked.map(|each| each.kind), "counts": counts})
            });
            match verdict {
                Ok(checked) if !checked.refusals.is_empty() => {
                    checked.warnings.iter().for_each(console::warn);
                    faults.extend(checked.refusals.iter().cloned());
                }
                Ok(checked) => {
                    checked.warnings.iter().for_each(console::warn);
                    checked
                        .scenario
                        .as_deref()
                        .into_iter()
                        .flat_map(preflight_warnings)
                        .for_each(|each| console::warn(&each.diagnostic));
                    let line = format!("{file}: valid {}: {}", checked.kind, contents(checked));
                    answer::push("answer", &|| line.as_str().into());
                    console::print(line)?;
                }
                Err(error) => faults.push(error.clone().at(file)),
            }
        }
        match &faults[..] {
            [] => Ok(ExitStatus::Success),
            [only] => Err(only.clone().into()),
            _ => {
                faults.iter().for_each(console::error);
                Err(Failure::input(match verdicts.len() {
                    1 => "the file is not valid".to_owned(),
                    files => format!("{faulty} of {files} files are not valid"),
                }))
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
