//! Who loses and by how much, worded once for `compare` and `tune`.

use super::comparison::show_difference;
use crate::experiment::estimate::Contrast;
use crate::experiment::{Count, Loss, Roster, Tolerance};
use crate::text::words;

pub fn who(loss: &Loss, roster: &Roster) -> String {
    loss.queue.map_or_else(|| "large workloads".into(), |queue| format!("queue {}", roster.queues().groups[queue].0))
}

pub fn what(loss: &Loss) -> &'static str {
    match loss.count {
        Count::WaitMean => "mean wait",
        Count::WaitP95 => "p95 wait",
        Count::NeverStarted => "never started",
        Count::WaitWeighted => "weighted wait",
    }
}

pub fn unit(loss: &Loss) -> fn(f64) -> String {
    if loss.count == Count::NeverStarted { words::number } else { words::duration }
}

/// `+49%`, or `×106` where a share would be hard to read; `None` from a baseline of nothing.
pub fn growth(contrast: &Contrast) -> Option<String> {
    let (baseline, by) = contrast.means().filter(|&(baseline, _)| baseline > 0.0)?;
    Some(match by / baseline {
        share @ 9.0.. => format!("×{}", words::number((share + 1.0).round())),
        share if share.abs() < 0.005 => "0%".into(),
        share => format!("{:+.0}%", share * 100.0),
    })
}

/// The baseline's figure, the one here, and the difference with its interval.
pub fn cells(contrast: &Contrast, show: impl Fn(f64) -> String) -> [String; 3] {
    let (baseline, here) = contrast.means().map(|(baseline, by)| (baseline, baseline + by)).unzip();
    [words::or_dash(baseline, &show), words::or_dash(here, &show), show_difference(&contrast.difference, &show)]
}

/// `queue vision (mean wait from 5m to 1h5m, ×13)`.
pub fn phrase(loss: &Loss, roster: &Roster) -> String {
    let [from, to, _] = cells(&loss.contrast, unit(loss));
    let growth = growth(&loss.contrast).map(|growth| format!(", {growth}")).unwrap_or_default();
    format!("{} ({} from {from} to {to}{growth})", who(loss, roster), what(loss))
}

pub fn list<'a>(losses: impl Iterator<Item = &'a Loss>, roster: &Roster) -> String {
    let phrases: Vec<_> = losses.map(|loss| phrase(loss, roster)).collect();
    words::some_of(phrases.iter().map(String::as_str))
}

/// The `losers` column, which leaves none out.
pub fn column<'a>(losses: impl Iterator<Item = &'a Loss>, roster: &Roster) -> String {
    losses.map(|loss| phrase(loss, roster)).collect::<Vec<_>>().join("; ")
}

pub fn tolerance(tolerance: Tolerance) -> String {
    format!("{} and {}", words::percent(tolerance.share), words::duration(tolerance.wait.seconds()))
}
