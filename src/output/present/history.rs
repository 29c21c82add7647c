//! Describes one Workload's past, as the cluster's history shows it.

use super::rounded;
use crate::input::live::timeline::{PastEvents, TimelineRow};
use crate::output::Grid;
use crate::output::explanation::cut_middle;
use crate::text::words::{self, printable};

/// The paragraphs that describe a Workload which has finished or been deleted.
pub fn ended(name: &str, story: &PastEvents, in_full: bool) -> Vec<String> {
    let (Some(first), Some(last)) = (story.rows.first(), story.rows.last()) else { return Vec::new() };
    let how = match (last.event, last.reason.as_str()) {
        ("Finished", "Succeeded") => "finished",
        ("Finished", _) => "failed",
        _ => "was deleted",
    };
    let mut gist =
        format!("Workload {} {how} {} after it was created.", printable(name), rounded(last.time - first.time));
    if let Some(admitted) =
        story.rows.iter().find(|row| row.event == "Admitted").filter(|_| story.hidden_evictions == 0)
    {
        gist += &format!(" It was admitted after {}.", rounded(admitted.time - first.time));
    }
    let why = "The history does not say why it waited. With --replay, a simulation of the history does.";
    vec![gist, table(story, in_full).to_string(), why.into()]
}

pub(super) fn table(story: &PastEvents, in_full: bool) -> Grid {
    let mut grid = Grid::new(["time", "what happened"]);
    let mut lines = story.rows.iter().filter_map(|row| Some([words::date(row.time), sentence(row)?])).collect();
    if !in_full {
        cut_middle(&mut lines);
    }
    for line in lines {
        grid.row(line);
    }
    grid.title = match story.hidden_evictions {
        0 => "The past, as the history shows it.".into(),
        hidden => format!(
            "The past, as the history shows it. It lacks {}, and what led to each.",
            words::counted(hidden, "earlier eviction")
        ),
    };
    Grid { text_columns: vec![0, 1], ..grid }
}

fn sentence(row: &TimelineRow) -> Option<String> {
    let (reason, cell) = (&row.reason, |column| row.cells.get(column).map_or("", String::as_str));
    Some(match row.event {
        "Created" => "It is created.".into(),
        "QuotaReserved" => {
            format!("It reserves quota in ClusterQueue {} ({}).", cell("cluster_queue"), cell("flavors"))
        }
        "TopologyAssigned" => format!("Its pods are assigned to {}.", words::some_of(cell("domains").split(' '))),
        "CheckAnswered" => format!("Admission check {} answers {reason}.", cell("check")),
        "Admitted" => "It is admitted.".into(),
        "PodsReady" => "All its pods are ready.".into(),
        "PodsNotReady" => "One of its pods is no longer ready.".into(),
        "PodsReclaimed" => format!("It no longer needs quota for {} of its pods.", cell("pods")),
        "Evicted" if !cell("by").is_empty() => format!("It is preempted by {}.", cell("by")),
        "Evicted" => format!("It is evicted ({reason})."),
        "Requeued" => "It rejoins the queue.".into(),
        "Deactivated" => format!("It is deactivated ({reason})."),
        "Reactivated" => "It is reactivated.".into(),
        "Finished" if reason == "Succeeded" => "It finishes.".into(),
        "Finished" => format!("It ends ({reason})."),
        "Deleted" => "It is deleted.".into(),
        _ => return None,
    })
}
