//! Watches the Workloads, and adds each change to a snapshot folder until a signal stops it.

use std::io::{BufRead, BufReader};
use std::process::Child;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::folder::Folder;
use super::kinds::{self, WORKLOADS};
use super::kubectl::Kubectl;
use super::slim::text;
use super::take::ClusterSnapshot;
use crate::write::{WriteError, on_next_signal};

/// How often the queues, the nodes and the pods are read again.
const REFRESH: Duration = Duration::from_secs(300);
/// The first and the longest pause before a retry. The pause doubles each time.
const PAUSES: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(16));

enum WatchMessage {
    Event(Value),
    Closed,
    Stop,
}

/// A running `kubectl --watch`, which is killed on drop.
struct Stream(Child);

impl Drop for Stream {
    fn drop(&mut self) {
        // kubectl may have exited already.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// A cluster whose folder has had its first snapshot, which gave `warnings` warnings.
pub struct Watched<'a> {
    pub kubectl: &'a Kubectl,
    pub folder: &'a mut Folder,
    pub warnings: usize,
}

/// Returns on Ctrl-C, with every event written. If one folder cannot be written, all the watches stop.
pub fn watch(clusters: Vec<Watched>, tell: &(dyn Fn(&str) + Sync)) -> Result<(), WriteError> {
    let (senders, inboxes): (Vec<_>, Vec<_>) = clusters.iter().map(|_| mpsc::channel()).unzip();
    let stop_all =
        |senders: &[Sender<WatchMessage>]| senders.iter().for_each(|sender| _ = sender.send(WatchMessage::Stop));
    let (of_signal, senders) = (senders.clone(), &senders);
    on_next_signal(move || stop_all(&of_signal));
    tell("Watching the Workloads. Ctrl-C stops, and keeps all that was seen.");
    std::thread::scope(|scope| {
        let mut threads = Vec::new();
        for ((cluster, inbox), sender) in clusters.into_iter().zip(inboxes).zip(senders) {
            let context = cluster.kubectl.context.as_ref().filter(|_| senders.len() > 1);
            let prefix = context.map(|context| format!("{context}: ")).unwrap_or_default();
            let tell = move |text: &str| tell(&format!("{prefix}{text}"));
            threads.push(
                scope.spawn(move || watch_cluster(cluster, sender, &inbox, tell).inspect_err(|_| stop_all(senders))),
            );
        }
        threads.into_iter().try_for_each(|thread| thread.join().expect("a watch ends"))
    })
}

fn watch_cluster(
    Watched { kubectl, folder, mut warnings }: Watched,
    sender: &Sender<WatchMessage>,
    inbox: &Receiver<WatchMessage>,
    tell: impl Fn(&str),
) -> Result<(), WriteError> {
    let (mut stream, mut due, mut pause) = (listen(kubectl, sender, &tell), Instant::now() + REFRESH, PAUSES.0);
    let mut is_stopping = false;
    while !is_stopping || stream.is_some() {
        match inbox.recv_timeout(due.saturating_duration_since(Instant::now())) {
            Ok(WatchMessage::Event(event)) => {
                if let kind @ ("ADDED" | "MODIFIED" | "DELETED") = text(&event["type"]) {
                    folder.history.add_event(kind, &kinds::workload(&event["object"]))?;
                    pause = PAUSES.0;
                }
            }
            Ok(WatchMessage::Stop) => {
                // What kubectl has already printed is still read, up to `Closed`.
                for stream in stream.iter_mut() {
                    _ = stream.0.kill();
                }
                (is_stopping, due) = (true, Instant::now() + PAUSES.0);
            }
            Ok(WatchMessage::Closed) => {
                folder.history.add_time()?;
                (stream, due) = (None, Instant::now() + pause);
                pause = PAUSES.1.min(pause * 2);
            }
            Err(RecvTimeoutError::Timeout) if !is_stopping => match ClusterSnapshot::take(kubectl) {
                // An API server that has just come back does not know all its kinds yet.
                Ok(snapshot) if snapshot.warnings.len() > warnings && pause < PAUSES.1 => {
                    (due, pause) = (Instant::now() + pause, PAUSES.1.min(pause * 2));
                }
                // A full snapshot also finds the Workloads that were deleted while no watch was running.
                Ok(snapshot) => {
                    if let Some(kept) = folder.add(&snapshot)? {
                        tell(&format!("cluster.yaml was edited. That version is kept as {}", kept.display()));
                    }
                    for each in snapshot.warnings.iter().filter(|_| snapshot.warnings.len() > warnings) {
                        tell(&each.message);
                    }
                    warnings = snapshot.warnings.len();
                    stream = stream.or_else(|| listen(kubectl, sender, &tell));
                    due = Instant::now() + REFRESH;
                }
                Err(error) => {
                    tell(&format!("{}; trying again in {}s", error.message, pause.as_secs()));
                    (due, pause) = (Instant::now() + pause, PAUSES.1.min(pause * 2));
                }
            },
            Err(_) => return folder.history.add_time(),
        }
    }
    Ok(())
}

fn listen(kubectl: &Kubectl, sender: &Sender<WatchMessage>, tell: impl Fn(&str)) -> Option<Stream> {
    let mut child = kubectl.watch(WORKLOADS.resource).inspect_err(|error| tell(&error.message)).ok()?;
    let (output, sender) = (child.stdout.take()?, sender.clone());
    std::thread::spawn(move || {
        let mut text = String::new();
        for line in BufReader::new(output).lines().map_while(Result::ok) {
            text += &line;
            // kubectl prints an event on one line, or else indented, so only a line with no indentation can end one.
            if line.starts_with([' ', '\t']) {
                continue;
            }
            match serde_json::from_str(&text).map(|event| sender.send(WatchMessage::Event(event))) {
                Ok(Ok(())) => text.clear(),
                Err(error) if error.is_eof() => {}
                _ => break,
            }
        }
        _ = sender.send(WatchMessage::Closed);
    });
    Some(Stream(child))
}
