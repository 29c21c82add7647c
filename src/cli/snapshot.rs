//! The `snapshot` command saves a cluster's state into a folder.

use std::path::{Path, PathBuf};

use clap::Args;

use super::{ExitStatus, Failure, console};
use crate::experiment::CommandLine;
use crate::snapshot::{
    ClusterSnapshot as Taken, FleetFolder, FleetSnapshot, Folder, Kubectl, Watched, in_context, watch,
};
use crate::text::words::{counted, printable};

const EXAMPLES: &str = "\
Examples:
  kueue-sim snapshot cluster && kueue-sim forecast cluster/scenario.yaml
  kueue-sim snapshot cluster --context production --watch
  kueue-sim snapshot fleet --context manager --context east --context prod-2=west

It only runs `kubectl get`, and keeps no env, args, images or annotations.";

/// Take a cluster's queues, nodes, configuration and Workloads into a folder, through kubectl
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct SnapshotArgs {
    /// The folder; one that holds an earlier snapshot keeps its history, and gains what is new
    #[arg(value_name = "DIR")]
    folder: PathBuf,

    /// The kubeconfig context [default: the current one]; for a MultiKueue fleet give one for each cluster, as
    /// NAME=WORKER if the manager has another name for it (repeatable)
    #[arg(long, value_name = "NAME")]
    context: Vec<String>,

    /// Keep adding every change of a Workload, until Ctrl-C
    #[arg(long)]
    watch: bool,
}

impl SnapshotArgs {
    pub fn execute(self) -> Result<ExitStatus, Failure> {
        let (scenario, workloads) = if self.context.len() > 1 { self.take_fleet()? } else { self.take_cluster()? };
        let [forecast, compare] = ["forecast", "compare"].map(|command| CommandLine::new(command).paths([&scenario]));
        console::print(format_args!("Its history has {workloads}. Next:\n  {forecast}\n  {compare}"))?;
        Ok(ExitStatus::Success)
    }

    /// Returns the path of the scenario, and the size of its history in words.
    fn take_cluster(&self) -> Result<(PathBuf, String), Failure> {
        let (kubectl, mut folder) = (Kubectl { context: self.context.first().cloned() }, Folder::open(&self.folder)?);
        let taken = Taken::take(&kubectl)?;
        taken.warnings.iter().for_each(console::warn);
        folder.add(&taken)?.iter().for_each(|kept| tell_of_backup(kept));
        console::print(format_args!("Took {}.", contents(&taken, &folder)))?;
        self.keep_watching(vec![(&kubectl, &mut folder, &taken)])?;
        Ok((folder.scenario(), counted(folder.workloads(), "Workload")))
    }

    fn take_fleet(&self) -> Result<(PathBuf, String), Failure> {
        FleetFolder::check(&self.folder)?;
        let FleetSnapshot { members, warnings } = FleetSnapshot::take(&self.context)?;
        let mut fleet = FleetFolder::open(&self.folder, &members)?;
        for member in &members {
            for warning in &member.snapshot.warnings {
                console::warn(&in_context(member.context(), warning.clone()));
            }
        }
        warnings.iter().for_each(console::warn);
        fleet.add(&members)?.iter().for_each(|kept| tell_of_backup(kept));
        for (member, folder) in members.iter().zip(&fleet.clusters) {
            let part = member.worker.as_ref().map_or("the manager".into(), |name| format!("the worker {name}"));
            let (context, contents) = (printable(member.context()), contents(&member.snapshot, folder));
            console::print(format_args!("{context} is {part}. Took {contents}."))?;
        }
        let clusters = members.iter().zip(&mut fleet.clusters);
        self.keep_watching(clusters.map(|(member, folder)| (&member.kubectl, folder, &member.snapshot)).collect())?;
        Ok((fleet.scenario(), format!("{} of the manager", counted(fleet.clusters[0].workloads(), "Workload"))))
    }

    fn keep_watching(&self, clusters: Vec<(&Kubectl, &mut Folder, &Taken)>) -> Result<(), Failure> {
        if !self.watch {
            return Ok(());
        }
        if clusters.iter().any(|(.., taken)| taken.workloads.is_none()) {
            return Err(Failure::input("--watch needs to list and watch Workloads"));
        }
        let clusters = clusters.into_iter();
        let watched =
            clusters.map(|(kubectl, folder, taken)| Watched { kubectl, folder, warnings: taken.warnings.len() });
        Ok(watch(watched.collect(), &|text| console::tell(text))?)
    }
}

fn tell_of_backup(kept: &Path) {
    console::tell(format_args!("The earlier cluster.yaml may have been edited, and is kept as {}", kept.display()));
}

/// What a snapshot has, and where it was put.
fn contents(taken: &Taken, folder: &Folder) -> String {
    let [queues, nodes] =
        [("ClusterQueue", "ClusterQueue"), ("Node", "node")].map(|(kind, noun)| counted(taken.count(kind), noun));
    let workloads = counted(taken.workloads.as_ref().map_or(0, Vec::len), "Workload");
    let release = taken.release.map(|release| format!(" of Kueue v{release}")).unwrap_or_default();
    format!("{queues}, {nodes} and {workloads}{release} into {}", printable(&folder.path().display().to_string()))
}
