//! Writes `perfetto.json`: every workload at full detail, in Chrome's Trace Event Format.
//!
//! A ClusterQueue is a process with counters, and a workload is a thread of it. In a fleet, each worker has its own.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::{Value, json};

use crate::analysis::metrics::{Metrics, QueueState};
use crate::analysis::samples::{LaneMark, NO_QUEUE};
use crate::analysis::tracker::{Observer, StageChange, Tracker};
use crate::experiment::RunOutcome;
use crate::model::{Amount, Event, Id, JobId, Note, Scenario, SharedSort, SinkOptions, Time, WorkerId};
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

/// A job's Workload on a worker or, for `None`, on the scenario's own cluster.
type TrackKey = (Option<WorkerId>, JobId);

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
    scenario: &'a Scenario,
    /// The first process id of each cluster, and then the first id that no process has.
    first_pids: Vec<usize>,
    steps: bool,
    tracks: FxHashMap<TrackKey, Track>,
}

impl<'a> PerfettoWriter<'a> {
    /// `steps` adds the controllers' inner steps.
    pub fn new(file: File, scenario: &'a Scenario, steps: bool) -> Self {
        let (mut out, metrics) = (BufWriter::new(file), Metrics::new(scenario, scenario.seed).with_every_queue_state());
        let outcome = write!(out, r#"{},"displayTimeUnit":"ms","traceEvents":["#, FILE.mark);
        // Perfetto keeps the process id zero for the idle process.
        let (tracks, first_pids) = (FxHashMap::default(), vec![1]);
        let mut writer = PerfettoWriter {
            out,
            metrics: Some(metrics),
            outcome,
            separator: "\n",
            scenario,
            first_pids,
            steps,
            tracks,
        };
        let prefixes = scenario.workers.values().map(|worker| format!("{}/", worker.name));
        let mut pid = 1;
        for (cluster, prefix) in scenario.clusters().zip([String::new()].into_iter().chain(prefixes)) {
            for name in cluster.names.cluster_queues.values().map(String::as_str).chain([NO_QUEUE]) {
                let args = json!({"name": format!("{prefix}{name}")});
                writer.put(TraceEvent { args, ..TraceEvent::new("M", "process_name", pid) });
                pid += 1;
            }
            writer.first_pids.push(pid);
        }
        writer
    }

    /// Ends the open slices and writes the counters.
    pub fn finish(mut self, run: &RunOutcome) -> io::Result<()> {
        let mut open: Vec<_> = self.tracks.keys().copied().collect();
        open.shared_sort();
        for key in open {
            self.enter(key, run.measured.ending.time, LaneMark::Gone);
        }
        if let Some(metrics) = self.metrics.take() {
            let measured = metrics.finish(&run.tracker, run.measured.ending);
            self.put_counters(None, &measured.queue_states);
            for (worker, states) in measured.fleet.queue_states.iter() {
                self.put_counters(Some(worker), states);
            }
        }
        self.outcome?;
        writeln!(self.out, "\n]}}")?;
        self.out.flush()
    }

    /// A counter has an entry only where it changes, and none at all if it stays at zero.
    fn put_counters(&mut self, worker: Option<WorkerId>, states: &[QueueState]) {
        let (mut shown, names) = (FxHashMap::default(), &self.scenario.cluster(worker).names);
        for state in states {
            let (pid, [queued, in_backoff, ..]) =
                (self.first_pids[position(worker)] + state.queue.index(), state.workloads);
            let backlog =
                [("queued", queued), ("in backoff", in_backoff)].map(|(level, count)| ("backlog", level, count as f64));
            let quota = names.resources.iter().zip(&state.amounts).flat_map(|((id, resource), amounts)| {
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

    /// `tracker` is that of the event's cluster.
    fn add_event(&mut self, worker: Option<WorkerId>, tracker: &Tracker, event: &Event, moved: StageChange) {
        let (key, names) = ((worker, event.workload), &self.scenario.cluster(worker).names);
        let (tid, row) = (self.tid(key), TimelineCells::of(event, names));
        let pid = self.tracks.get(&key).map(|track| track.pid).unwrap_or_else(|| {
            let queue = tracker.setup.cluster_queue_of(event.workload).map_or(names.cluster_queues.len(), Id::index);
            let (pid, args) = (self.first_pids[position(worker)] + queue, json!({"name": row.workload}));
            self.tracks.insert(key, Track { pid, mark: LaneMark::Gone, since: event.time });
            self.put(TraceEvent { tid, args, ..TraceEvent::new("M", "thread_name", pid) });
            pid
        });
        self.enter(key, event.time, LaneMark::on_cluster(&tracker.setup, event.workload, moved.to));
        if self.steps || !event.kind.name().is_step() {
            let args = if row.details.is_empty() { Value::Null } else { json!({"details": row.all_details()}) };
            self.put(TraceEvent { tid, ts: micros(event.time), args, ..TraceEvent::new("i", &row.event, pid) });
        }
        // Every job may have a copy on every worker, which is too many to keep.
        if worker.is_some() && LaneMark::from(moved.to) == LaneMark::Gone {
            self.tracks.remove(&key);
        }
    }

    /// Ends the workload's slice, and begins the next.
    fn enter(&mut self, key: TrackKey, time: Time, next: LaneMark) {
        let Some(track) = self.tracks.get_mut(&key).filter(|track| track.mark != next) else { return };
        let Track { pid, mark, since } = *track;
        *track = Track { pid, mark: next, since: time };
        if mark != LaneMark::Gone && since < time {
            let (tid, ts) = (self.tid(key), micros(since));
            self.put(TraceEvent { tid, ts, dur: Some(micros(time) - ts), ..TraceEvent::new("X", mark.word(), pid) });
        }
    }

    /// A workload's thread id. These start above the process ids, since a thread with its process's id is taken for the
    /// main thread.
    fn tid(&self, (worker, job): TrackKey) -> Option<usize> {
        Some(self.first_pids.last()? + position(worker) * self.scenario.workloads.len() + job.index())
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
        self.add_event(None, tracker, event, moved);
    }

    fn note(&mut self, tracker: &Tracker, time: Time, note: &Note, moved: Option<StageChange>) {
        if let Some(metrics) = &mut self.metrics {
            metrics.note(tracker, time, note, moved);
        }
        if let Some(moved) = moved {
            self.enter((None, moved.workload), time, moved.to.into());
        }
    }

    fn worker_event(&mut self, tracker: &Tracker, worker: WorkerId, event: &Event, moved: StageChange) {
        if let Some(metrics) = &mut self.metrics {
            metrics.worker_event(tracker, worker, event, moved);
        }
        self.add_event(Some(worker), &tracker.workers[worker], event, moved);
    }

    fn worker_note(
        &mut self,
        tracker: &Tracker,
        worker: WorkerId,
        time: Time,
        note: &Note,
        moved: Option<StageChange>,
    ) {
        if let Some(metrics) = &mut self.metrics {
            metrics.worker_note(tracker, worker, time, note, moved);
        }
        if let Some(moved) = moved {
            self.enter((Some(worker), moved.workload), time, moved.to.into());
        }
    }

    fn wants(&self) -> SinkOptions {
        SinkOptions { steps: self.steps, ..SinkOptions::default() }
    }
}

/// The cluster's place in `Scenario::clusters`.
fn position(worker: Option<WorkerId>) -> usize {
    worker.map_or(0, |worker| worker.index() + 1)
}

fn micros(time: Time) -> i128 {
    i128::from(time.0) * 1000
}
