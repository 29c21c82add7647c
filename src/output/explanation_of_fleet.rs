//! Describes what became of a job on the workers that the manager asked.

use super::document::TextTable;
use super::explanation::{ExplanationWriter, rounded};
use crate::analysis::explain::{Cause, Explanation, StoryStep};
use crate::model::{Duration, EventKind, Scenario, Time, WorkerId};
use crate::text::words;

fn worker_of<'a>(scenario: &'a Scenario, copy: &Explanation) -> &'a str {
    copy.cluster.map_or("", |worker| &scenario.workers[worker].name)
}

/// The sentence that says where the job was sent, and where it ran.
pub fn summary(scenario: &Scenario, life: &Explanation) -> Option<String> {
    if life.cluster.is_some() {
        return Some(format!("It was submitted straight to the worker {}.", worker_of(scenario, life)));
    }
    let asked = words::some_of(life.copies.iter().map(|copy| worker_of(scenario, copy)));
    let winner = life
        .story
        .iter()
        .rev()
        .find_map(|(_, step)| if let StoryStep::Won(worker) = step { Some(*worker) } else { None });
    let outcome = winner
        .map_or("No worker admitted it".into(), |worker| format!("It last ran on {}", scenario.workers[worker].name));
    (!life.copies.is_empty()).then(|| format!("The manager asked {asked}. {outcome}."))
}

/// The lines of the story that are about the copies.
pub fn story(scenario: &Scenario, life: &Explanation) -> Vec<(Time, String)> {
    let mut lines = Vec::new();
    for copy in &life.copies {
        let (writer, name) = (ExplanationWriter::new(scenario, copy), worker_of(scenario, copy));
        for (time, step) in &copy.story {
            let sentence = match step {
                StoryStep::Event(EventKind::Created) => Some("It gets a copy, which joins the worker's queue.".into()),
                StoryStep::Event(EventKind::Deleted) => Some("The manager deletes the copy.".into()),
                // The manager's story has the time that the job runs.
                StoryStep::Stretch(part) if part.cause == Cause::Running => None,
                _ => writer.sentence(*time, step),
            };
            lines.extend(sentence.map(|sentence| (*time, format!("[{name}] {sentence}"))));
        }
    }
    lines
}

pub fn step(scenario: &Scenario, step: &StoryStep) -> Option<String> {
    let name = |worker: &WorkerId| &scenario.workers[*worker].name;
    Some(match step {
        StoryStep::Won(worker) => format!("The manager picks {}, and creates its Job there.", name(worker)),
        StoryStep::GateOpened(worker) => format!("The manager lets its copy on {} preempt.", name(worker)),
        StoryStep::Connection(worker, false) => format!("The manager loses {}.", name(worker)),
        StoryStep::Connection(worker, true) => format!("The manager reaches {} again.", name(worker)),
        StoryStep::StatusRefused(worker) => format!(
            "Its Job on {} has fewer failed or succeeded pods than an earlier one, or another start time, so Kubernetes \
             refuses that status on the manager.",
            name(worker)
        ),
        _ => return None,
    })
}

/// For each worker that was asked, how long the job waited there, and for what.
pub fn waits(scenario: &Scenario, life: &Explanation) -> TextTable {
    let mut rows = Vec::new();
    for copy in &life.copies {
        let writer = ExplanationWriter::new(scenario, copy);
        let waits =
            copy.parts.iter().filter(|part| part.cause != Cause::Running && part.span >= Duration::SECOND.times(2));
        let mut waits: Vec<_> = waits.map(|part| (rounded(part.span), writer.causes.doing(part))).collect();
        if waits.is_empty() {
            waits.push((String::new(), "no wait".into()));
        }
        rows.extend(waits.into_iter().map(|(span, cause)| [worker_of(scenario, copy).to_owned(), span, cause]));
    }
    let mut table = TextTable::of(&rows);
    table.text("worker", |row| row[0].clone());
    table.figure("waited", |row| row[1].clone());
    table.text("cause", |row| row[2].clone());
    table.finish("")
}
