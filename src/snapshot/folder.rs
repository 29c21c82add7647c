//! Writes snapshots into a folder: `scenario.yaml`, `cluster.yaml` and the history.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::fleet_folder::holds_fleet;
use super::history::HistoryFolder;
use super::take::ClusterSnapshot;
use crate::input::{Diagnostic, Place};
use crate::model::RngKey;
use crate::write::{OutDir, ResultFile, WriteError, write_whole};

pub(super) const SCENARIO: ResultFile = ResultFile { name: "scenario.yaml", mark: "# Written by kueue-sim snapshot" };
pub(super) const CLUSTER: ResultFile = ResultFile { name: "cluster.yaml", mark: "# Written by kueue-sim snapshot" };
pub(super) const HISTORY: &str = "history";
/// Marks the end of each line in the scenario that a later snapshot rewrites.
pub(super) const FOUND: &str = "# as found in the cluster";

pub struct Folder {
    path: PathBuf,
    pub(super) history: HistoryFolder,
}

impl Folder {
    pub fn open(path: &Path) -> Result<Folder, Diagnostic> {
        if holds_fleet(path) {
            let error = Place::file(path).error("the folder holds the snapshot of a fleet");
            return Err(error.help("give a --context for each of its clusters, or choose another folder"));
        }
        Ok(Folder { path: path.to_owned(), history: HistoryFolder::open(path.join(HISTORY))? })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn scenario(&self) -> PathBuf {
        self.path.join(SCENARIO.name)
    }

    /// How many Workloads the folder's history has.
    pub fn workloads(&self) -> usize {
        self.history.workloads()
    }

    /// Writes a snapshot. If the earlier `cluster.yaml` may have been edited, returns the path of its backup.
    pub fn add(&mut self, snapshot: &ClusterSnapshot) -> Result<Option<PathBuf>, WriteError> {
        self.commit(self.stage(snapshot)?, snapshot)
    }

    pub(super) fn has_history(&self, snapshot: &ClusterSnapshot) -> bool {
        snapshot.workloads.is_some() || self.path.join(HISTORY).exists()
    }

    /// Prepares the files of a snapshot, and changes nothing in the folder yet.
    pub(super) fn stage(&self, snapshot: &ClusterSnapshot) -> Result<OutDir<'static>, WriteError> {
        let mut out = OutDir::open(&self.path, &[SCENARIO, CLUSTER])?;
        out.write(CLUSTER.name, |file| file.write_all(cluster(snapshot)?.as_bytes()))?;
        let mut lines = ScenarioLines::new(read(&self.scenario())?, CLUSTER.name);
        lines.add_found(snapshot, self.has_history(snapshot).then(|| HISTORY.to_owned()));
        out.write(SCENARIO.name, |file| file.write_all(&lines.into_bytes()))?;
        Ok(out)
    }

    pub(super) fn commit(&mut self, out: OutDir, snapshot: &ClusterSnapshot) -> Result<Option<PathBuf>, WriteError> {
        let kept = self.keep_edited_cluster()?;
        if let Some(workloads) = &snapshot.workloads {
            self.history.add_all(workloads, snapshot)?;
        }
        out.commit()?;
        Ok(kept)
    }

    fn keep_edited_cluster(&self) -> Result<Option<PathBuf>, WriteError> {
        let earlier = read(&self.path.join(CLUSTER.name))?;
        let Some(earlier) = earlier.filter(|bytes| !is_as_written(bytes)) else { return Ok(None) };
        let mut paths = (1..).map(|number| self.path.join(format!("{}.{number}.bak", CLUSTER.name)));
        let path = paths.find(|path| path.symlink_metadata().is_err()).expect("a folder has only so many files");
        write_whole(&path, |file| file.write_all(&earlier))?;
        Ok(Some(path))
    }
}

/// Reads a file as bytes, since an editor may have saved it in any encoding. `None` if the file does not exist.
pub(super) fn read(path: &Path) -> Result<Option<Vec<u8>>, WriteError> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some).map_err(|error| WriteError::io(path, error)),
    }
}

fn cluster(snapshot: &ClusterSnapshot) -> io::Result<String> {
    let mut text = format!("{}, which replaces it each time.\n", CLUSTER.mark);
    text += "# A node's `allocatable` is what pods that Kueue does not manage have left of it,\n";
    text += "# but for those that a job would preempt.\n";
    for warning in &snapshot.warnings {
        text += &format!("# Warning: {}\n", warning.message);
    }
    if snapshot.objects.is_empty() {
        text += "{apiVersion: v1, kind: List, items: []}\n";
    }
    for object in &snapshot.objects {
        text += &format!("---\n{}", serde_saphyr::to_string(object).map_err(io::Error::other)?);
    }
    Ok(format!("{text}{}", checksum_line(&text)))
}

/// The last line of `cluster.yaml`, by which a later snapshot sees whether the user has edited the file.
fn checksum_line(text: &str) -> String {
    format!("# Checksum: {:016x}\n", RngKey::of(text).0)
}

fn is_as_written(bytes: &[u8]) -> bool {
    let (text, last) = bytes.split_at(bytes.len().saturating_sub(checksum_line("").len()));
    str::from_utf8(text).is_ok_and(|text| checksum_line(text).as_bytes() == last)
}

/// The lines of a `scenario.yaml`. What the user has added to an earlier version is kept.
pub(super) struct ScenarioLines(Vec<Vec<u8>>);

impl ScenarioLines {
    pub fn new(earlier: Option<Vec<u8>>, manifests: &str) -> ScenarioLines {
        let new = || {
            let note = "Add `defaults`, `checks` or `variants` as you like: a later snapshot keeps them.";
            format!("{}. {note}\nversion: 1\nmanifests: [{manifests}]\n", SCENARIO.mark).into_bytes()
        };
        let text = earlier.unwrap_or_else(new);
        let text = text.strip_suffix(b"\n").unwrap_or(&text);
        ScenarioLines(text.split(|&byte| byte == b'\n').map(<[u8]>::to_vec).collect())
    }

    /// Adds a key. If the key is there, its line is replaced only if it ends in `FOUND`.
    pub fn add(&mut self, key: &str, value: String) {
        let (start, line) = (format!("{key}:"), format!("{key}: {value}").into_bytes());
        match self.0.iter_mut().find(|each| each.starts_with(start.as_bytes())) {
            Some(each) if each.trim_ascii_end().ends_with(FOUND.as_bytes()) => *each = line,
            Some(_) => {}
            None => self.0.push(line),
        }
    }

    /// Adds the path of the history and Kueue's release.
    pub fn add_found(&mut self, snapshot: &ClusterSnapshot, history: Option<String>) {
        if let Some(history) = history {
            self.add("trace", history);
        }
        if let Some(release) = snapshot.release {
            self.add("release", format!("\"{release}\" {FOUND}"));
        }
    }

    pub fn into_bytes(mut self) -> Vec<u8> {
        self.0.push(Vec::new());
        self.0.join(&b'\n')
    }
}
