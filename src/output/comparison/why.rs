//! Explains why a group is hurt, as far as the figures show.

use crate::experiment::compare::{Comparison, Measure};
use crate::experiment::estimate::NOTHING;
use crate::model::Metric;
use crate::text::words;

pub fn why(comparison: &Comparison, variant: usize, group: usize) -> String {
    let figures = &comparison.rows[variant].harm.groups[group];
    let more = |metric: Metric| figures[metric].difference.mean().unwrap_or(0.0);
    let (never_start, deactivated) = (more(Metric::NeverStarted), more(Metric::Deactivated));
    let mut reasons = Vec::new();
    if deactivated > NOTHING {
        reasons.push(format!("{} more deactivated", words::number(deactivated)));
    }
    if never_start > deactivated.max(0.0) + NOTHING {
        reasons.push(format!("{} more never start", words::number(never_start)));
    }
    if !reasons.is_empty() {
        return reasons.join("; ");
    }
    let (before_start, after_start) = (more(Metric::WaitMean), more(Metric::DelayMean) - more(Metric::WaitMean));
    // The smaller part is named only if it is at least a quarter of the larger.
    if before_start > NOTHING && before_start * 4.0 >= after_start {
        reasons.push("starts later".into());
    }
    if after_start > NOTHING && after_start * 4.0 >= before_start {
        reasons.push(format!("is held up after starting{}", evictions(comparison, variant)));
    }
    reasons.join("; ")
}

/// Names the kind of eviction that rose most. Evictions are counted only for the whole cluster, not by group.
fn evictions(comparison: &Comparison, variant: usize) -> String {
    let rise = |metric| comparison.rows[variant].get(Measure::Flat(metric)).difference.mean().unwrap_or(0.0);
    let kinds = [(Metric::Preemptions, "preemptions"), (Metric::Timeouts, "timeouts")];
    let rises = kinds.map(|(metric, name)| (rise(metric), name));
    match rises.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).filter(|&(rise, _)| rise > NOTHING) {
        Some((rise, name)) => format!(" ({name} in the cluster: +{})", words::number(rise)),
        None => String::new(),
    }
}
