//! Describes one Workload's past, as the cluster's history shows it.

use super::rounded;
use crate::input::live::timeline::{PastEvents, TimelineRow};
use crate::model::{AsStr, EventName};
use crate::output::document::{Block, ColumnKind, Document, TextTable, Topic};
use crate::output::events;
use crate::text::words;

/// Describes a Workload that has finished or been deleted.
pub fn ended(name: &str, story: &PastEvents, in_full: bool) -> Document {
    let mut document = Document::default();
    let (Some(first), Some(last)) = (story.rows.first(), story.rows.last()) else { return document };
    let how = match (last.event, last.reason.as_str()) {
        ("Finished", "Succeeded") => "finished",
        ("Finished", _) => "failed",
        _ => "was deleted",
    };
    let mut summary = format!("Workload {name} {how} {} after it was created.", rounded(last.time - first.time));
    if let Some(admitted) = story.rows.iter().find(|row| row.event == "Admitted" && story.hidden_evictions == 0) {
        summary += &format!(" It was admitted after {}.", rounded(admitted.time - first.time));
    }
    document.add(Topic::Answer, Block::headline([summary]));
    document.add(Topic::Figures, table(story, in_full));
    let why = "The history does not say why it waited. With --replay, a simulation of the history does.";
    document.add(Topic::Context, why.to_owned());
    document
}

pub(super) fn table(story: &PastEvents, in_full: bool) -> TextTable {
    let lines = story.rows.iter().filter_map(|row| Some([words::date(row.time), sentence(row)?])).collect();
    let mut caption = "The past, as the history shows it.".to_owned();
    if let hidden @ 1.. = story.hidden_evictions {
        caption += &format!(" It lacks {}, and what led to each.", words::counted(hidden, "earlier eviction"));
    }
    events::story(lines, ColumnKind::Text, in_full, &caption)
}

fn sentence(row: &TimelineRow) -> Option<String> {
    let cell = |column| row.cells.get(column).map_or("", String::as_str);
    match EventName::from_word(row.event)? {
        EventName::QuotaReserved => {
            Some(format!("It reserves quota in ClusterQueue {} ({}).", cell("cluster_queue"), cell("flavors")))
        }
        event => events::sentence(event, &row.reason, &["domains", "check", "pods", "by"].map(cell).concat()),
    }
}
