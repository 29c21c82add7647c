//! Words the warning that goes before any result whose backtest is far off.

use crate::analysis::metrics::{Backtest, MismatchCause};
use crate::text::words;

/// `rows` is the backtest of the scenario as written.
pub fn warning(rows: &[Backtest]) -> Option<String> {
    let all = rows.first()?;
    let cause = all.likely_cause.as_ref()?;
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
    Some(format!("Do not rely on this yet: {how}.\nLikely cause: {}", because(cause)))
}

fn because(cause: &MismatchCause) -> String {
    match cause {
        MismatchCause::Timeout { timeout } => format!(
            "each start that fails holds its quota for the timeout, which is {} here. \
             Give the cluster's Kueue configuration with -f, or `kueue` in a scenario.",
            words::duration(*timeout)
        ),
        MismatchCause::TooLittleQuota { resource, held, quota } => {
            let (unit, size) = words::resource_unit(resource);
            format!(
                "these workloads really held {} {} at once, and the quota here is {}. \
                 Give the queues of that time with -f.",
                words::number(held / size),
                words::printable(unit),
                words::number(quota / size),
            )
        }
        MismatchCause::SlowStarts { share } => format!(
            "{} of the quota in use here is held for pods that are not ready. Check `startup`, `nodes` and `events`.",
            words::percent(*share)
        ),
        MismatchCause::MissingLoad { share } => format!(
            "while workloads really waited, those of the trace held only {} of the quota here. \
             The trace lacks workloads, or the cluster had less quota or fewer nodes.",
            words::percent(*share)
        ),
        MismatchCause::OtherRules => "the cluster shared its quota out by other rules. \
             Check each queue's quota and limits, the priorities, preemption and the run times."
            .into(),
    }
}
