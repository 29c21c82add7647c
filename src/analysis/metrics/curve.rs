//! A run's usage up to any instant at which a comparison's window may end.

use serde::{Deserialize, Serialize};

use super::Usage;
use crate::model::{Ended, Ending, Span, Time};

/// One resource's usage from time zero, at rising instants. There are at least two.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Curve(Vec<(Time, Usage)>);

impl Curve {
    /// No window ends before a run's last progress, so only a stalled tail needs its `history`.
    pub(super) fn new(
        ending: &Ending,
        history: impl Iterator<Item = (Time, Usage)>,
        usage_at: impl Fn(Time) -> Usage,
    ) -> Curve {
        let mut points = Vec::new();
        if ending.ended == Ended::Stalled {
            points.extend(history.filter(|&(time, _)| time < ending.time));
            points.drain(..points.partition_point(|&(time, _)| time <= ending.last_progress).saturating_sub(1));
        }
        points.extend([ending.time, ending.time + Span::DAY].map(|time| (time, usage_at(time))));
        Curve(points)
    }

    /// Past the run's end, what stood then goes on standing.
    pub fn at(&self, time: Time) -> Usage {
        let after = self.0.partition_point(|&(each, _)| each <= time).clamp(1, self.0.len().max(2) - 1);
        let Some(&[(from, a), (to, b)]) = self.0.get(after - 1..=after) else { return Usage::default() };
        let share = (time - from).0 as f64 / (to - from).0.max(1) as f64;
        let between = |a: f64, b: f64| a + (b - a) * share;
        Usage {
            quota: between(a.quota, b.quota),
            ready: between(a.ready, b.ready),
            not_ready: between(a.not_ready, b.not_ready),
            stranded: between(a.stranded, b.stranded),
            // Told in lumps, and so the run's total.
            ..self.0[self.0.len() - 1].1
        }
    }
}
