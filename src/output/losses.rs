//! Words which groups lose and by how much, for `compare`, `tune`, `forecast` and `explain --what-if`.

use super::document::Cell;
use super::units::{show_difference, show_metric, title};
use crate::experiment::estimate::{Confidence, Contrast};
use crate::experiment::{Harm, Loss, Tolerance, WorkloadGroup, WorkloadGroups};
use crate::model::Metric;
use crate::text::words;

/// `queue vision`, `size 8 gpu` or `the whole cluster`.
pub fn who(group: WorkloadGroup) -> String {
    group.by.map_or_else(|| "the whole cluster".into(), |by| format!("{by} {}", group.name))
}

/// `+49%`, or `×106` where a percentage would be hard to read. `None` if the baseline is zero.
pub fn growth(contrast: &Contrast) -> Option<String> {
    let (baseline, by) = contrast.means().filter(|&(baseline, _)| baseline > 0.0)?;
    Some(match by / baseline {
        share @ 9.0.. => format!("×{}", words::number((share + 1.0).round())),
        share if share.abs() < 0.005 => "0%".into(),
        share => format!("{:+.0}%", share * 100.0),
    })
}

/// The baseline's figure, the variant's, the difference with its interval, and the growth.
pub fn cells(contrast: &Contrast, confidence: Confidence, show: &dyn Fn(f64) -> String) -> Vec<Cell> {
    let (baseline, here) = contrast.means().map(|(baseline, by)| (baseline, baseline + by)).unzip();
    let [baseline, here] = [baseline, here].map(|mean| words::or_dash(mean, show).into());
    let difference = show_difference(&contrast.difference, confidence, show);
    vec![baseline, here, difference, growth(contrast).unwrap_or_default().into()]
}

/// The [`cells`] of one figure of one group.
pub fn of_group(harm: &Harm, group: usize, metric: Metric) -> Vec<Cell> {
    cells(&harm.groups[group][metric], harm.confidence(group), &|value| show_metric(metric, value))
}

/// `queue vision (mean wait from 5m to 1h5m, ×13)`.
pub fn phrase(loss: &Loss, roster: &WorkloadGroups) -> String {
    let (baseline, by) = loss.contrast.means().unwrap_or_default();
    let [from, to] = [baseline, baseline + by].map(|value| show_metric(loss.metric, value));
    let growth = growth(&loss.contrast).map(|growth| format!(", {growth}")).unwrap_or_default();
    format!("{} ({} from {from} to {to}{growth})", who(roster.group(loss.group)), title(loss.metric))
}

/// The groups that are hurt, each with its worst loss.
pub fn hurt<'a>(harm: &'a Harm, roster: &WorkloadGroups) -> Vec<&'a Loss> {
    roster.losers(harm.clear_losses())
}

/// The groups whose mean loss exceeds the tolerance, but could be random variation.
pub fn perhaps_hurt<'a>(harm: &'a Harm, roster: &WorkloadGroups) -> Vec<&'a Loss> {
    roster.losers(harm.losses.iter().filter(|loss| !harm.hurts(loss.group)))
}

/// Lists the first few losses, for a sentence.
pub fn list(losses: &[&Loss], roster: &WorkloadGroups) -> String {
    words::some_of(losses.iter().map(|loss| phrase(loss, roster)))
}

/// Lists all the losses, for a cell of a CSV file.
pub fn column(losses: &[&Loss], roster: &WorkloadGroups) -> String {
    losses.iter().map(|loss| phrase(loss, roster)).collect::<Vec<_>>().join("; ")
}

/// A requirement as it was written, or in words if it is the one that `tune` and `plan` add.
pub fn requirement(text: &str) -> &str {
    if text == "lost<=baseline" { "no more jobs lost than in the baseline" } else { text }
}

pub fn tolerance(tolerance: Tolerance) -> String {
    format!("{} and {}", words::percent(tolerance.share), words::duration(tolerance.wait.seconds()))
}

/// Whom a change hurts and whom it may hurt, as sentences.
pub fn sentences(harm: &Harm, roster: &WorkloadGroups, allowed: Tolerance) -> String {
    let [sure, unsure] = [hurt(harm, roster), perhaps_hurt(harm, roster)].map(|losses| list(&losses, roster));
    match (sure.is_empty(), unsure.is_empty()) {
        (true, true) => format!(
            "It hurts nobody: no wait or delay grows by more than {}, and no more work is lost.",
            tolerance(allowed)
        ),
        (true, false) => format!("It may hurt {unsure}, but luck could explain that."),
        (false, _) => format!("It hurts {sure}."),
    }
}
