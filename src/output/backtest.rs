//! Words a backtest: its table, and the warning that goes before any result whose backtest is far off.

use super::document::TextTable;
use crate::analysis::metrics::{Backtest, MismatchCause};
use crate::text::{Prose, prose, words};

const MOST_QUEUES: usize = 15;

/// `None` where no real start is known.
pub fn table(rows: &[Backtest]) -> Option<TextTable> {
    let (all, mut table) = (rows.first()?, TextTable::of(&rows[..rows.len().min(1 + MOST_QUEUES)]));
    table.text("ClusterQueue", |row| row.cluster_queue.clone().unwrap_or("(all)".into()));
    table.figure("workloads", |row| words::count(row.workloads as u64));
    let titles = ["mean real", "simulated", "p50 real", "simulated", "p95 real", "simulated"];
    for (index, title) in titles.into_iter().enumerate() {
        table.figure(title, |row| words::or_dash(row.side_by_side()[index], words::duration));
    }
    let mut table = table.finish("Backtest: real waits beside simulated ones, for workloads that started in both.");
    if let Some(error) = all.error_p50.map(words::duration) {
        table.caption.push(format!("Half of the simulated starts are within {error} of the real one."));
    }
    if all.not_started > 0 {
        table.caption.push(format!("{} started in reality and not here.", words::counted(all.not_started, "workload")));
    }
    Some(table)
}

/// The warning's lines, if the backtest of the scenario as written is far off.
pub fn warning(rows: &[Backtest]) -> Vec<Prose> {
    let Some(all @ Backtest { likely_cause: Some(cause), .. }) = rows.first() else { return Vec::new() };
    let how = match all.factor().filter(|_| all.waits_are_far()) {
        Some(factor) => format!(
            "the mean wait is {} here and was {} in reality, off by a factor of {}",
            words::or_dash(all.simulated.mean, words::duration),
            words::or_dash(all.observed.mean, words::duration),
            words::number(if factor < 10.0 { (factor * 10.0).round() / 10.0 } else { factor.round() }),
        ),
        None => format!(
            "{} of the {} that really started did not start here",
            words::count(all.not_started as u64),
            words::counted(all.not_started + all.workloads, "workload"),
        ),
    };
    vec![format!("Do not rely on this yet: {how}.").into(), prose!["Likely cause: ", because(cause)]]
}

fn because(cause: &MismatchCause) -> Prose {
    match cause {
        MismatchCause::Timeout { timeout } => prose![
            format!("each start that fails holds its quota for the timeout, which is {}", words::duration(*timeout)),
            Prose::with_code(" here. Give the cluster's Kueue configuration with -f, or `kueue` in a scenario."),
        ],
        MismatchCause::TooLittleQuota { resource, held, quota } => {
            let (unit, size) = words::resource_unit(resource);
            let [held, quota] = [held, quota].map(|amount| words::number(amount / size));
            prose![
                format!("these workloads really held {held} {unit} at once, and the quota here is {quota}. "),
                "Give the queues of that time with -f.",
            ]
        }
        MismatchCause::SlowStarts { share } => prose![
            format!("{} of the quota in use here is held for pods that are not ready. ", words::percent(*share)),
            Prose::with_code("Check `startup`, `nodes` and `events`."),
        ],
        MismatchCause::MissingLoad { share } => prose![
            format!("while workloads really waited, those of the trace held only {}", words::percent(*share)),
            " of the quota here. The trace lacks workloads, or the cluster had less quota or fewer nodes.",
        ],
        MismatchCause::OtherRules => prose![
            "the cluster shared its quota out by other rules. ",
            "Check each queue's quota and limits, the priorities, preemption and the run times.",
        ],
    }
}
