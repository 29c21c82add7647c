//! Writes snapshots into a folder: `scenario.yaml`, `cluster.yaml` and the history.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::history::HistoryFolder;
use super::take::ClusterSnapshot;
use crate::input::Diagnostic;
use crate::model::RngKey;
use crate::write::{OutDir, ResultFile, WriteError, write_whole};

const SCENARIO: ResultFile = ResultFile { name: "scenario.yaml", mark: "# Written by kueue-sim snapshot" };
const CLUSTER: ResultFile = ResultFile { name: "cluster.yaml", mark: "# Written by kueue-sim snapshot" };
const HISTORY: &str = "history";
/// Marks the end of the only line in the scenario that a later snapshot rewrites.
const FOUND: &str = "# as found in the cluster";

pub struct Folder {
    path: PathBuf,
    pub(super) history: HistoryFolder,
}

impl Folder {
    pub fn open(path: &Path) -> Result<Folder, Diagnostic> {
        Ok(Folder { path: path.to_owned(), history: HistoryFolder::open(path.join(HISTORY))? })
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
        let mut out = OutDir::open(&self.path, &[SCENARIO, CLUSTER])?;
        out.write(CLUSTER.name, |file| file.write_all(cluster(snapshot)?.as_bytes()))?;
        let has_history = snapshot.workloads.is_some() || self.path.join(HISTORY).exists();
        let earlier = self.read(SCENARIO.name)?;
        out.write(SCENARIO.name, |file| file.write_all(&scenario(earlier, snapshot, has_history)))?;
        let kept = self.keep_edited_cluster()?;
        if let Some(workloads) = &snapshot.workloads {
            self.history.add_all(workloads, snapshot)?;
        }
        out.commit()?;
        Ok(kept)
    }

    fn keep_edited_cluster(&self) -> Result<Option<PathBuf>, WriteError> {
        let Some(earlier) = self.read(CLUSTER.name)?.filter(|bytes| !is_as_written(bytes)) else { return Ok(None) };
        let mut paths = (1..).map(|number| self.path.join(format!("{}.{number}.bak", CLUSTER.name)));
        let path = paths.find(|path| path.symlink_metadata().is_err()).expect("a folder has only so many files");
        write_whole(&path, |file| file.write_all(&earlier))?;
        Ok(Some(path))
    }

    /// Reads a file as bytes, since an editor may have saved it in any encoding. `None` if the file does not exist.
    fn read(&self, name: &str) -> Result<Option<Vec<u8>>, WriteError> {
        match fs::read(self.path.join(name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => read.map(Some).map_err(|error| WriteError::io(self.path.join(name), error)),
        }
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

/// The text of `scenario.yaml`. What the user has added to an earlier version is kept.
fn scenario(earlier: Option<Vec<u8>>, snapshot: &ClusterSnapshot, has_history: bool) -> Vec<u8> {
    let new = || {
        let note = "Add `defaults`, `checks` or `variants` as you like: a later snapshot keeps them.";
        format!("{}. {note}\nversion: 1\nmanifests: [{}]\n", SCENARIO.mark, CLUSTER.name).into_bytes()
    };
    let text = earlier.unwrap_or_else(new);
    let text = text.strip_suffix(b"\n").unwrap_or(&text);
    let mut lines: Vec<Vec<u8>> = text.split(|&byte| byte == b'\n').map(<[u8]>::to_vec).collect();
    let mut add = |key: &str, line: String| match lines.iter_mut().find(|each| each.starts_with(key.as_bytes())) {
        Some(each) if each.trim_ascii_end().ends_with(FOUND.as_bytes()) => *each = line.into_bytes(),
        Some(_) => {}
        None => lines.push(line.into_bytes()),
    };
    if has_history {
        add("trace:", format!("trace: {HISTORY}"));
    }
    if let Some(release) = snapshot.release {
        add("release:", format!("release: \"{release}\" {FOUND}"));
    }
    lines.push(Vec::new());
    lines.join(&b'\n')
}
