//! Appends to a snapshot's history: watch events, one a line, in a file for each day.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use jiff::Timestamp;
use rustc_hash::FxHashSet;
use serde_json::{Value, json};

use super::slim::text;
use super::take::ClusterSnapshot;
use crate::input::Diagnostic;
use crate::input::trace::dump::merge;
use crate::input::trace::{Texts, TraceSpec};
use crate::model::Time;
use crate::write::{WriteError, append_lines};

pub struct HistoryFolder {
    folder: PathBuf,
    /// By UID, the last `resourceVersion` of each Workload that is taken to exist.
    versions: BTreeMap<String, String>,
    gone: usize,
}

impl HistoryFolder {
    pub fn open(folder: PathBuf) -> Result<HistoryFolder, Diagnostic> {
        let mut history = HistoryFolder { folder, versions: BTreeMap::new(), gone: 0 };
        let has_text = |entry: fs::DirEntry| entry.metadata().is_ok_and(|file| file.is_file() && file.len() > 0);
        if !history.folder.read_dir().into_iter().flatten().flatten().any(has_text) {
            return Ok(history);
        }
        let texts = Texts::read(std::slice::from_ref(&history.folder), &TraceSpec::default())?;
        for workload in merge(&texts.files(), Time::NEVER)?.workloads {
            match (workload.gone, workload.versions.last()) {
                (None, Some(last)) => _ = history.versions.insert(workload.history.uid, last.number.to_string()),
                _ => history.gone += 1,
            }
        }
        Ok(history)
    }

    /// How many Workloads the history has, including deleted ones.
    pub fn workloads(&self) -> usize {
        self.versions.len() + self.gone
    }

    /// Appends the Workloads that have changed, then a SNAPSHOT line with the time, the UIDs that are gone, and what
    /// the pods and Kueue's Deployment show.
    pub fn add_all(&mut self, workloads: &[Value], snapshot: &ClusterSnapshot) -> Result<(), WriteError> {
        let time = snapshot.time;
        let mut lines: Vec<_> = workloads
            .iter()
            .filter(|workload| self.has_changed(workload))
            .map(|each| json!({"type": "ADDED", "object": each}))
            .collect();
        let found: FxHashSet<_> = workloads.iter().map(uid).collect();
        let missing: Vec<_> =
            self.versions.extract_if(.., |uid, _| !found.contains(uid.as_str())).map(|(uid, _)| uid).collect();
        self.gone += missing.len();
        lines.push(json!({
            "apiVersion": "kueue-sim/v1", "type": "SNAPSHOT", "at": stamp(time), "missing": missing,
            "podNodes": snapshot.pod_nodes, "serving": snapshot.serving, "kueueDown": snapshot.is_kueue_down,
        }));
        self.append(&lines, time)
    }

    pub fn add_event(&mut self, event: &str, workload: &Value) -> Result<(), WriteError> {
        if !self.has_changed(workload) && event != "DELETED" {
            return Ok(());
        }
        if event == "DELETED" {
            self.gone += usize::from(self.versions.remove(uid(workload)).is_some());
        }
        let time = Timestamp::now();
        self.append(&[json!({"type": event, "at": stamp(time), "object": workload})], time)
    }

    /// Appends a BOOKMARK line, which records that nothing else has happened up to now.
    pub fn add_time(&self) -> Result<(), WriteError> {
        let time = Timestamp::now();
        self.append(&[json!({"apiVersion": "kueue-sim/v1", "type": "BOOKMARK", "at": stamp(time)})], time)
    }

    fn has_changed(&mut self, workload: &Value) -> bool {
        let version = text(&workload["metadata"]["resourceVersion"]);
        self.versions
            .insert(uid(workload).to_owned(), version.to_owned())
            .is_none_or(|last| last != version || last.is_empty())
    }

    fn append(&self, lines: &[Value], time: Timestamp) -> Result<(), WriteError> {
        let text: String = lines.iter().map(|line| format!("{line}\n")).collect();
        append_lines(&self.folder, &time.strftime("%Y-%m-%d").to_string(), &text)
    }
}

fn uid(workload: &Value) -> &str {
    text(&workload["metadata"]["uid"])
}

fn stamp(time: Timestamp) -> String {
    format!("{time:.3}")
}
