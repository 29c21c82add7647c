//! The `snapshot` command saves a cluster's state into a folder.

use std::path::PathBuf;

use clap::Args;

use super::{ExitStatus, Failure, console};
use crate::experiment::CommandLine;
use crate::snapshot::{ClusterSnapshot as Taken, Folder, Kubectl, watch};
use crate::text::words::{counted, printable};

const EXAMPLES: &str = "\
Examples:
  kueue-sim snapshot cluster && kueue-sim forecast cluster/scenario.yaml
  kueue-sim snapshot cluster --context production --watch

It only runs `kubectl get`, and keeps no env, args, images or annotations.";

/// Take a cluster's queues, nodes, configuration and Workloads into a folder, through kubectl
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct SnapshotArgs {
    /// The folder; one that holds an earlier snapshot keeps its history, and gains what is new
    #[arg(value_name = "DIR")]
    folder: PathBuf,

    /// The kubeconfig context [default: the current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,

    /// Keep adding every change of a Workload, until Ctrl-C
    #[arg(long)]
    watch: bool,
}

impl SnapshotArgs {
    pub fn execute(self) -> Result<ExitStatus, Failure> {
        let (kubectl, mut folder) = (Kubectl { context: self.context }, Folder::open(&self.folder)?);
        let taken = Taken::take(&kubectl)?;
        taken.warnings.iter().for_each(console::warn);
        if let Some(kept) = folder.add(&taken)? {
            console::tell(format_args!(
                "The earlier cluster.yaml may have been edited, and is kept as {}",
                kept.display()
            ));
        }
        let [queues, nodes] =
            [("ClusterQueue", "ClusterQueue"), ("Node", "node")].map(|(kind, noun)| counted(taken.count(kind), noun));
        let workloads = counted(taken.workloads.as_ref().map_or(0, Vec::len), "Workload");
        let release = taken.release.map(|release| format!(" of Kueue v{release}")).unwrap_or_default();
        let place = printable(&self.folder.display().to_string());
        console::print(format_args!("Took {queues}, {nodes} and {workloads}{release} into {place}."))?;
        if self.watch {
            if taken.workloads.is_none() {
                return Err(Failure::input("--watch needs to list and watch Workloads"));
            }
            watch(&kubectl, &mut folder, taken.warnings.len(), |text| console::tell(text))?;
        }
        let [forecast, compare] =
            ["forecast", "compare"].map(|command| CommandLine::new(command).paths([folder.scenario()]));
        let history = counted(folder.workloads(), "Workload");
        console::print(format_args!("Its history has {history}. Next:\n  {forecast}\n  {compare}"))?;
        Ok(ExitStatus::Success)
    }
}
