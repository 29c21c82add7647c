//! Writes `perfetto.json`: every workload at full detail, in Chrome's Trace Event Format.
//!
//! A ClusterQueue is a process with counters, and a workload is a thread of it.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use serde::Serialize;
use serde_json::{Value, json};

use crate::analysis::metrics::{Metrics, QueueState};
use crate::analysis::samples::{LaneMark, NO_QUEUE};
use crate::analysis::tracker::{Observer, StageChange, Tracker};
use crate::experiment::RunOutcome;
use crate::model::{Amount, Event, Id, JobId, Names, Note, Scenario, SinkOptions, Table, Time};
use crate::text::rows::TimelineCells;
use crate::write::ResultFile;

pub const FILE: ResultFile = ResultFile { name: "perfetto.json", mark: r#"{"otherData":{"generator":"kueue-sim"}"# };

/// Times are in microseconds.
#[derive(Default, Serialize)]
struct TraceEvent<'a> {
    ph: &'a str,
    name: &'a str,
    pid: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    tid: Option<usize>,
    ts: i128,
    #[serde(skip_serializing_if = "Option::is_none")]
    dur: Option<i128>,
    #[serde(skip_serializing_if = "Value::is_null")]
    args: Value,
}

impl<'a> TraceEvent<'a> {
    fn new(ph: &'a str, name: &'a str, pid: usize) -> Self {
        TraceEvent { ph, name, pid, ..TraceEvent::default() }
    }
}

#[derive(Clone, Copy)]
struct Track {
    /// The process of the ClusterQueue that the workload was submitted to. The track never moves to another.
    pid: usize,
    mark: LaneMark,
    since: Time,
}

/// Keeps the first error for [`PerfettoWriter::finish`], since an observer has no way to return one.
pub struct PerfettoWriter<'a> {
    out: BufWriter<File>,
    /// Keeps every state of the queues, which the run's own metrics thin out. `None` once the run is over.
    metrics: Option<Metrics<'a>>,
    outcome: io::Result<()>,
    separator: &'static str,
    names: &'a Names,
    steps: bool,
    tracks: Table<JobId, Option<Track>>,
}

impl<'a> PerfettoWriter<'a> {
    /// `steps` adds the controllers' inner steps.
    pub fn new(file: File, scenario: &'a Scenario, steps: bool) -> Self {
        let (mut out, metrics) = (BufWriter::new(file), Metrics::new(scenario, scenario.seed).with_every_queue_state());
        let outcome = write!(out, r#"{},"displayTimeUnit":"ms","traceEvents":["#, FILE.mark);
        let (names, tracks) = (&scenario.names, Table::filled(scenario.workloads.len(), || None));
        let mut writer = PerfettoWriter { out, metrics: Some(metrics), outcome, separator: "\n", names, steps, tracks };
        for (index, name) in names.cluster_queues.values().map(String::as_str).chain([NO_QUEUE]).enumerate() {
            writer.put(TraceEvent { args: json!({"name": name}), ..TraceEvent::new("M", "process_name", pid(index)) });
        }
        writer
    }

    /// Ends the open slices and writes the counters.
    pub fn finish(mut self, run: &RunOutcome) -> io::Result<()> {
        for workload in self.tracks.ids() {
            self.enter(workload, run.measured.ending.time, LaneMark::Gone);
        }
        if let Some(metrics) = self.metrics.take() {
            self.put_counters(&metrics.finish(&run.tracker, run.measured.ending).queue_states);
        }
        self.outcome?;
        writeln!(self.out, "\n]}}")?;
        self.out.flush()
    }

    /// A counter has an entry only where it changes, and none at all if it stays at zero.
    fn put_counters(&mut self, states: &[QueueState]) {
        let mut shown = rustc_hash::FxHashMap::default();
        for state in states {
            let (pid, [queued, in_backoff, ..]) = (pid(state.queue.index()), state.workloads);
            let backlog =
                [("queued", queued), ("in backoff", in_backoff)].map(|(level, count)| ("backlog", level, count as f64));
            let quota = self.names.resources.iter().zip(&state.amounts).flat_map(|((id, resource), amounts)| {
                let levels = ["quota", "reserved", "ready"].into_iter().zip(amounts);
                let levels = levels.filter(|(_, amount)| **amount != Amount::UNLIMITED);
                levels.map(move |(level, amount)| (resource.as_str(), level, amount.units(id)))
            });
            for (name, level, value) in backlog.into_iter().chain(quota) {
                if shown.insert((pid, name, level), value).unwrap_or(0.0) != value {
                    let (ts, args) = (micros(state.time), json!({level: value}));
                    self.put(TraceEvent { ts, args, ..TraceEvent::new("C", name, pid) });
                }
            }
        }
    }

    /// Ends the workload's slice, and begins the next.
    fn enter(&mut self, workload: JobId, time: Time, next: LaneMark) {
        let Some(Track { pid, mark, since }) = self.tracks[workload].filter(|track| track.mark != next) else { return };
        self.tracks[workload] = Some(Track { pid, mark: next, since: time });
        if mark != LaneMark::Gone && since < time {
            let (tid, ts) = (self.tid(workload), micros(since));
            self.put(TraceEvent { tid, ts, dur: Some(micros(time) - ts), ..TraceEvent::new("X", mark.word(), pid) });
        }
    }

    /// A workload's thread id. These start above the process ids, since a thread with its process's id is taken for the
    /// main thread.
    fn tid(&self, workload: JobId) -> Option<usize> {
        Some(pid(self.names.cluster_queues.len()) + 1 + workload.index())
    }

    fn put(&mut self, entry: TraceEvent) {
        if self.outcome.is_ok() {
            let separator = std::mem::replace(&mut self.separator, ",\n");
            self.outcome = self
                .out
                .write_all(separator.as_bytes())
                .and_then(|()| Ok(serde_json::to_writer(&mut self.out, &entry)?));
        }
    }
}

impl Observer for PerfettoWriter<'_> {
    fn event(&mut self, tracker: &Tracker, event: &Event, moved: StageChange) {
        if let Some(metrics) = &mut self.metrics {
            metrics.event(tracker, event, moved);
        }
        let (workload, tid, row) = (event.workload, self.tid(event.workload), TimelineCells::of(event, self.names));
        let pid = self.tracks[workload].map(|track| track.pid).unwrap_or_else(|| {
            let pid = pid(tracker.setup.cluster_queue_of(workload).map_or(self.names.cluster_queues.len(), Id::index));
            self.tracks[workload] = Some(Track { pid, mark: LaneMark::Gone, since: event.time });
            self.put(TraceEvent {
                tid,
                args: json!({"name": row.workload}),
                ..TraceEvent::new("M", "thread_name", pid)
            });
            pid
        });
        self.enter(workload, event.time, moved.to.into());
        if self.steps || !event.kind.name().is_step() {
            let args = if row.details.is_empty() { Value::Null } else { json!({"details": row.all_details()}) };
            self.put(TraceEvent { tid, ts: micros(event.time), args, ..TraceEvent::new("i", &row.event, pid) });
        }
    }

    fn note(&mut self, tracker: &Tracker, time: Time, note: &Note, moved: Option<StageChange>) {
        if let Some(metrics) = &mut self.metrics {
            metrics.note(tracker, time, note, moved);
        }
        if let Some(moved) = moved {
            self.enter(moved.workload, time, moved.to.into());
        }
    }

    fn wants(&self) -> SinkOptions {
        SinkOptions { steps: self.steps, ..SinkOptions::default() }
    }
}

/// The process id of the ClusterQueue with that index. Perfetto keeps zero for the idle process.
fn pid(queue: usize) -> usize {
    queue + 1
}

fn micros(time: Time) -> i128 {
    i128::from(time.0) * 1000
}
