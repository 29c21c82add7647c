//! Words the events of a workload's life, whether they were simulated or are read from a cluster's history.

use super::document::{ColumnKind, TextTable};
use crate::model::EventName;
use crate::text::words;

/// A long story is cut to this many lines from each end, unless `--all` is given.
const LINES_AT_EACH_END: usize = 20;

/// The sentence for a row of a timeline. `detail` is the row's `domains`, `check`, `pods` or `by`, whichever the event
/// has. `None` for an event that a story leaves out.
pub fn sentence(event: EventName, reason: &str, detail: &str) -> Option<String> {
    Some(match event {
        EventName::Created => "It is created.".into(),
        EventName::TopologyAssigned => format!("Its pods are assigned to {}.", words::some_of(detail.split(' '))),
        EventName::CheckAnswered => format!("Admission check {detail} answers {reason}."),
        EventName::Admitted => "It is admitted.".into(),
        EventName::AdmissionRevoked => "Its admission is taken back, since a check is not Ready.".into(),
        EventName::PodsReady => "All its pods are ready.".into(),
        EventName::PodsNotReady => "One of its pods is no longer ready.".into(),
        EventName::PodsReclaimed => format!("It no longer needs quota for {detail} of its pods."),
        EventName::Resized => format!("It is resized to {detail} pods."),
        EventName::Evicted if !detail.is_empty() => format!("It is preempted by {detail}."),
        EventName::Evicted => format!("It is evicted ({reason})."),
        EventName::Requeued => "It rejoins the queue.".into(),
        EventName::Deactivated => format!("It is deactivated ({reason})."),
        EventName::Reactivated => "It is reactivated.".into(),
        EventName::Finished if reason == "Succeeded" => "It finishes.".into(),
        EventName::Finished => format!("It ends ({reason})."),
        EventName::Deleted => "It is deleted.".into(),
        _ => return None,
    })
}

/// The table of a story, whose lines are a time and a sentence. Unless it is wanted in full, the middle of a long story
/// gives way to a count of what is left out.
pub fn story(mut lines: Vec<[String; 2]>, times: ColumnKind, in_full: bool, caption: &str) -> TextTable {
    if !in_full && let left_out @ 5.. = lines.len().saturating_sub(2 * LINES_AT_EACH_END) {
        let gap = ["...".into(), format!("({} more lines; --all shows them)", words::count(left_out as u64))];
        lines.splice(LINES_AT_EACH_END..LINES_AT_EACH_END + left_out, [gap]);
    }
    let mut table = TextTable::of(&lines);
    table.column(times, "time", |[time, _]| time.clone());
    table.text("what happened", |[_, sentence]| sentence.clone());
    table.finish(caption)
}
