//! Defines the terms that the tables use, for a reader who has not seen the manual.

use super::TextTable;

/// A word and its meaning.
type Term = (&'static str, &'static str);

const FIGURES: &[Term] = &[
    ("goodput", "The share of the quota that did work which was kept."),
    ("lost", "Workloads that could have finished and did not: deactivated, failed or never started."),
    ("mean delay", "All the time that the cluster cost a workload: in queues, in start-ups and in work done twice."),
    ("p95 delay", "95 of 100 workloads were delayed no longer than this."),
    ("weighted delay", "The mean delay, with each workload counted by its size."),
    ("delay by work", "The mean delay, with each workload counted by its size times its run time."),
    ("good jobs deactivated", "Deactivated, although they could have started on a later admission."),
    (
        "deactivated",
        "Given up by Kueue, most often after too many timeouts. They run only if someone reactivates them.",
    ),
    ("goal vs first row", "How far the setting is from the first one on the goal. Where ± is the larger, the two tie."),
    ("p95 wait", "95 of 100 workloads waited no longer than this."),
    ("weighted wait", "The mean wait, with each workload counted by its size."),
    ("quota wasted", "Quota that was held while pods were not ready."),
    ("quota_held_not_ready", "Quota wasted: held while pods were not ready."),
    ("deactivated_sound", "Deactivated, although they could have started on a later admission."),
    ("wait_p95", "The p95 wait: 95 of 100 workloads waited no longer than this."),
    ("in stalled tail", "Quota that was held after the run had stopped making progress."),
    ("cost", "The price of the nodes. A queue has the share that its workloads used while they were ready."),
    ("idle cost", "The share of the cost that no ready workload used: boots, start-ups and empty room."),
    ("work lost", "Work that was done and then thrown away by an eviction."),
    (
        "stranded",
        "What stood free on the nodes while a workload that had the quota found no node, rack or other domain with room.",
    ),
    ("±", "How far luck may have moved the figure."),
];

const VERDICTS: &[Term] = &[
    ("better", "Clearly better on some figure, clearly worse on none, and nobody is hurt."),
    ("nothing finishes", "It gains on some figure, but no workload finishes under it."),
    ("trade-off", "Clearly better on one figure, and worse on another or for some queue."),
    ("worse", "Worse on some figure or for some queue, and clearly better on none."),
    ("no clear difference", "A tie: what differs is small enough to be luck. More seeds may tell the two apart."),
    ("identical", "An exact tie: every workload fared as in the baseline."),
    ("hurt", "The group clearly loses more workloads, or its wait or delay clearly grows by more than the tolerance."),
    ("too few seeds", "One seed cannot tell a real difference from luck."),
    ("not exercised", "No timeout fired, so the changed settings had nothing to act on."),
];

/// Whether some figure of the table is an amount of money.
pub fn has_cost(table: &TextTable) -> bool {
    let is_cost = |term: Option<&str>| matches!(term, Some("cost" | "idle cost" | "cost_idle"));
    table.columns.iter().any(|column| {
        is_cost(column.continues) || column.cells.iter().chain([&column.title]).any(|cell| is_cost(cell.term))
    })
}

pub fn used_in(table: &TextTable) -> Vec<Term> {
    let cells = || table.columns.iter().flat_map(|column| column.cells.iter().chain([&column.title]));
    VERDICTS.iter().chain(FIGURES).copied().filter(|&(term, _)| cells().any(|cell| cell.term == Some(term))).collect()
}
