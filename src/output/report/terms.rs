//! What the short words of a table mean, for a reader who has not seen the manual.

use crate::output::Grid;

/// A word and its meaning.
pub type Term = (&'static str, &'static str);

/// Words that are short only to fit a terminal.
const SPELT_OUT: [(&str, &str); 1] = [("sound lost", "sound workloads lost")];

const FIGURES: &[Term] = &[
    ("sound workloads lost", "Deactivated, although they could have started on a later admission."),
    (
        "deactivated",
        "Given up by Kueue, most often after too many timeouts. They run only if someone reactivates them.",
    ),
    ("goal vs first row", "How far the setting is from the first one on the goal. Where ± is the larger, the two tie."),
    ("p95 wait", "95 of 100 workloads waited no longer than this."),
    ("weighted wait", "The mean wait, with each workload counted by its size."),
    ("with the drain", "Utilization up to the end of the run, after the last workload has arrived."),
    ("quota wasted", "Quota that was held while pods were not ready."),
    ("quota_held_not_ready", "Quota wasted: held while pods were not ready."),
    ("deactivated_sound", "Sound workloads lost: deactivated, although they could have started on a later admission."),
    ("wait_p95", "The p95 wait: 95 of 100 workloads waited no longer than this."),
    ("in stalled tail", "Quota that was held after the run had stopped making progress."),
    ("cost", "The price of the nodes. A queue has the share that its workloads used while they were ready."),
    ("idle cost", "The share of the cost that no ready workload used: boots, start-ups and empty room."),
    ("work lost", "Work that was done and then thrown away by an eviction."),
    ("turnaround", "The mean time from submit to finish, which includes work that a loose placement slows."),
    (
        "stranded",
        "What stood free on the nodes while a workload that had the quota found no rack, or other domain, with room.",
    ),
];

const VERDICTS: &[Term] = &[
    ("better", "Clearly better on some count, clearly worse on none, and no queue clearly loses."),
    ("trade-off", "Clearly better on one count, and worse on another or for some queue."),
    ("worse", "Worse on some count or for some queue, and clearly better on none."),
    ("no clear difference", "A tie: what differs is small enough to be luck. More seeds may tell the two apart."),
    ("identical", "An exact tie: every workload fared as in the baseline."),
    ("hurt", "The queue's mean or p95 wait grows by more than the tolerance."),
    ("too few seeds", "One seed cannot tell a real difference from luck."),
    ("not exercised", "No timeout fired, so the changed settings had nothing to act on."),
];

/// Spells the short words out, and gives the terms that the table uses.
pub fn explain(grid: &mut Grid) -> Vec<Term> {
    for cell in grid.rows.iter_mut().flatten().chain(&mut grid.header) {
        if let Some(&(_, long)) = SPELT_OUT.iter().find(|(short, _)| short == cell) {
            *cell = long.into();
        }
    }
    let cells = || grid.rows.iter().flatten().chain(&grid.header);
    // A figure may be narrowed, as in `wait_p95[queue=a]` and `utilization:cpu`.
    let is_used = |(term, _): &&Term| cells().any(|cell| cell.split(['[', ':']).next() == Some(term));
    let margin = cells().any(|cell| cell.contains('±')).then_some(("±", "How far luck may have moved the figure."));
    VERDICTS.iter().chain(FIGURES).filter(is_used).copied().chain(margin).collect()
}
