//! Writes a fleet's snapshots: an ordinary folder for each cluster, and a `scenario.yaml` that joins them.

use std::path::{Path, PathBuf};

use super::fleet::Member;
use super::folder::{CLUSTER, FOUND, Folder, HISTORY, SCENARIO, ScenarioLines, read};
use crate::input::{Diagnostic, Place};
use crate::write::{OutDir, WriteError};

const MANAGER: &str = "manager";

pub struct FleetFolder {
    path: PathBuf,
    /// The folder of each member, in the members' order.
    pub clusters: Vec<Folder>,
}

fn folder_name(member: &Member) -> &str {
    match member.worker.as_deref() {
        None => MANAGER,
        // No MultiKueueCluster has an underscore in its name.
        Some(MANAGER) => "manager_worker",
        Some(worker) => worker,
    }
}

/// Whether the folder holds a fleet's snapshot.
pub(super) fn holds_fleet(path: &Path) -> bool {
    let has = |name: &str| path.join(name).exists();
    has(SCENARIO.name) && !has(CLUSTER.name) && path.join(MANAGER).join(CLUSTER.name).exists()
}

impl FleetFolder {
    /// Fails if the folder holds the snapshot of a single cluster.
    pub fn check(path: &Path) -> Result<(), Diagnostic> {
        if path.join(SCENARIO.name).exists() && path.join(CLUSTER.name).exists() {
            let error = Place::file(path).error("the folder holds the snapshot of one cluster, and not of a fleet");
            return Err(
                error.help(format!("choose another; to keep this history, move the folder there as `{MANAGER}`"))
            );
        }
        Ok(())
    }

    pub fn open(path: &Path, members: &[Member]) -> Result<FleetFolder, Diagnostic> {
        let clusters = members.iter().map(|member| Folder::open(&path.join(folder_name(member))));
        Ok(FleetFolder { path: path.to_owned(), clusters: clusters.collect::<Result<_, _>>()? })
    }

    pub fn scenario(&self) -> PathBuf {
        self.path.join(SCENARIO.name)
    }

    /// Writes each member's snapshot, and returns the backups of edited files. No folder changes until all are staged.
    pub fn add(&mut self, members: &[Member]) -> Result<Vec<PathBuf>, WriteError> {
        let mut out = OutDir::open(&self.path, &[SCENARIO])?;
        let text = self.scenario_text(members)?;
        out.write(SCENARIO.name, |file| file.write_all(&text))?;
        let staged = self.clusters.iter().zip(members).map(|(folder, member)| folder.stage(&member.snapshot));
        let staged = staged.collect::<Result<Vec<_>, _>>()?;
        let mut kept = Vec::new();
        for ((folder, member), staged) in self.clusters.iter_mut().zip(members).zip(staged) {
            kept.extend(folder.commit(staged, &member.snapshot)?);
        }
        out.commit()?;
        Ok(kept)
    }

    fn scenario_text(&self, members: &[Member]) -> Result<Vec<u8>, WriteError> {
        let mut lines = ScenarioLines::new(read(&self.scenario())?, &format!("{MANAGER}/{}", CLUSTER.name));
        let manager = &members[0].snapshot;
        lines.add_found(manager, self.clusters[0].has_history(manager).then(|| format!("{MANAGER}/{HISTORY}")));
        // The names are quoted, since YAML would read one such as `1` as a number.
        let entry = |member: &Member| {
            let name = member.worker.as_ref()?;
            Some(format!("{{name: \"{name}\", scenario: {}/{}}}", folder_name(member), SCENARIO.name))
        };
        let workers: Vec<_> = members.iter().filter_map(entry).collect();
        lines.add("workers", format!("[{}] {FOUND}", workers.join(", ")));
        Ok(lines.into_bytes())
    }
}
