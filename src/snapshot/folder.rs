//! The folder that snapshots go into.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::history::History;
use super::take::Snapshot;
use crate::input::InputError;
use crate::output::{OutDir, ResultFile, WriteError};

const SCENARIO: ResultFile = ResultFile { name: "scenario.yaml", mark: "# Written by kueue-sim snapshot" };
const CLUSTER: ResultFile = ResultFile { name: "cluster.yaml", mark: "# Written by kueue-sim snapshot" };
const HISTORY: &str = "history";
/// Ends the one line of the scenario that a later snapshot rewrites.
const FOUND: &str = "# as found in the cluster";

pub struct Folder {
    path: PathBuf,
    pub(super) history: History,
}

impl Folder {
    pub fn open(path: &Path) -> Result<Folder, InputError> {
        Ok(Folder { path: path.to_owned(), history: History::open(path.join(HISTORY))? })
    }

    pub fn scenario(&self) -> PathBuf {
        self.path.join(SCENARIO.name)
    }

    /// How many Workloads its history has.
    pub fn workloads(&self) -> usize {
        self.history.workloads()
    }

    pub fn add(&mut self, snapshot: &Snapshot) -> Result<(), WriteError> {
        let mut out = OutDir::open(&self.path, &[SCENARIO, CLUSTER])?;
        out.write(CLUSTER.name, |file| write_objects(file, snapshot))?;
        let has_history = snapshot.workloads.is_some() || self.path.join(HISTORY).exists();
        let earlier = fs::read_to_string(self.scenario()).ok();
        out.write(SCENARIO.name, |file| file.write_all(scenario(earlier, snapshot, has_history).as_bytes()))?;
        if let Some(workloads) = &snapshot.workloads {
            self.history.add_all(workloads, &snapshot.pod_nodes, snapshot.time)?;
        }
        out.commit().map(drop)
    }
}

fn write_objects(out: &mut dyn Write, snapshot: &Snapshot) -> io::Result<()> {
    writeln!(out, "{}, which replaces it each time.", CLUSTER.mark)?;
    writeln!(out, "# A node's `allocatable` is what pods that Kueue does not manage have left of it.")?;
    snapshot.warnings.iter().try_for_each(|warning| writeln!(out, "# Warning: {}", warning.message))?;
    let document = |object| serde_saphyr::to_string(object).map_err(io::Error::other);
    if snapshot.objects.is_empty() {
        writeln!(out, "{{apiVersion: v1, kind: List, items: []}}")?;
    }
    snapshot.objects.iter().try_for_each(|object| write!(out, "---\n{}", document(object)?))
}

/// What the user has added to an earlier one stays.
fn scenario(earlier: Option<String>, snapshot: &Snapshot, has_history: bool) -> String {
    let new = || {
        let note = "Add `defaults`, `checks` or `variants` as you like: a later snapshot keeps them.";
        format!("{}. {note}\nversion: 1\nmanifests: [{}]\n", SCENARIO.mark, CLUSTER.name)
    };
    let text = earlier.unwrap_or_else(new);
    let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
    let mut add = |key: &str, line: String| {
        match lines.iter_mut().find(|each| each.starts_with(key)) {
            Some(each) if each.ends_with(FOUND) => *each = line,
            Some(_) => {}
            None => lines.push(line),
        };
    };
    has_history.then(|| add("trace:", format!("trace: {HISTORY}")));
    snapshot.release.inspect(|release| add("release:", format!("release: \"{release}\" {FOUND}")));
    lines.join("\n") + "\n"
}
