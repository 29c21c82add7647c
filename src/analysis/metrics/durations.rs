//! Computes means and percentiles of durations.

use super::{Elapsed, GrowingTotal, Windowed};
use crate::model::{Duration, Time};

/// Durations that have ended. Each figure is in seconds, and `None` over no durations.
#[derive(Clone, Debug, Default)]
pub struct DurationSample(pub Vec<Duration>);

/// The mean in seconds, rounded to the millisecond, of `count` durations that sum to `millis`.
pub(super) fn mean_seconds(millis: i128, count: usize) -> Option<f64> {
    (count > 0).then(|| (millis as f64 / count as f64).round() / 1000.0)
}

impl DurationSample {
    pub fn mean(&self) -> Option<f64> {
        mean_seconds(self.0.iter().map(|span| i128::from(span.0)).sum(), self.0.len())
    }

    /// Nearest-rank percentiles. `percents` must be ascending, since each selection narrows the search for the next.
    pub fn percentiles<const N: usize>(&mut self, percents: [usize; N]) -> [Option<f64>; N] {
        let mut settled = 0;
        percents.map(|percent| {
            let index = (self.0.len() * percent).div_ceil(100).checked_sub(1)?;
            if index + 1 == self.0.len() {
                return self.0[settled..].iter().max().map(|longest| longest.seconds());
            }
            let (_, value, _) = self.0[settled..].select_nth_unstable(index - settled);
            settled = index;
            Some(value.seconds())
        })
    }
}

/// Durations, of which some go on to the end of the window.
#[derive(Default)]
pub(super) struct Durations {
    ended: DurationSample,
    open: Vec<Time>,
}

impl Durations {
    pub fn add(&mut self, elapsed: Elapsed) {
        match elapsed {
            Elapsed::Final(span) => self.ended.0.push(span),
            Elapsed::Since(time) => self.open.push(time),
        }
    }

    pub fn percentile(&mut self, percent: usize) -> Windowed {
        if self.open.is_empty() {
            return Windowed::Fixed(self.ended.percentiles([percent])[0]);
        }
        let count = self.ended.0.len() + self.open.len();
        let above = count - (count * percent).div_ceil(100);
        self.open.sort_unstable();
        // Only the longest of the ended durations are read, so only those are sorted.
        let ended = &mut self.ended.0[..];
        let shorter = ended.len().saturating_sub(above + 1);
        if shorter > 0 {
            ended.select_nth_unstable(shorter);
        }
        ended[shorter..].sort_unstable();
        let open = self.open.iter().take(above + 1).map(|&time| Elapsed::Since(time));
        // Even if all open durations turn out longer, this many ended durations stay above the percentile.
        let surely_above = above.saturating_sub(open.len());
        let ended = ended.iter().rev().take(above + 1).skip(surely_above).map(|&span| Elapsed::Final(span));
        Windowed::Rank { above: above - surely_above, among: open.chain(ended).collect() }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct WeightedMean {
    /// The weighted sum in milliseconds, up to the end of the run.
    sum: f64,
    weights: f64,
    open_weights: f64,
}

impl WeightedMean {
    pub fn add(&mut self, elapsed: Elapsed, end: Time, weight: f64) {
        self.sum += elapsed.at(end).0 as f64 * weight;
        self.weights += weight;
        if matches!(elapsed, Elapsed::Since(_)) {
            self.open_weights += weight;
        }
    }

    /// `None` if nothing has any weight.
    pub fn mean(&self, end: Time) -> Option<Windowed> {
        let (total, rate) = (self.sum / 1000.0 / self.weights, self.open_weights / self.weights);
        (self.weights > 0.0).then(|| GrowingTotal { end, total, rate, changes: Vec::new() }.into())
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;

    use super::*;

    fn nearest_rank(millis: &[i64], percent: usize) -> Option<f64> {
        let covers = |value: i64| millis.iter().filter(|&&each| each <= value).count() * 100 >= millis.len() * percent;
        millis.iter().filter(|&&value| covers(value)).min().map(|&value| Duration(value).seconds())
    }

    proptest::proptest! {
        #[test]
        fn percentiles_are_nearest_rank(millis in vec(0..50i64, 1..300)) {
            let found = DurationSample(millis.iter().copied().map(Duration).collect()).percentiles([50, 95, 99, 100]);
            assert_eq!(found, [50, 95, 99, 100].map(|percent| nearest_rank(&millis, percent)));
        }

        #[test]
        fn a_percentile_holds_for_any_end_of_the_window(ended in vec(0..99i64, 0..90), open in vec(0..50i64, 0..9), end in 50..150i64) {
            let mut durations = Durations { ended: DurationSample(ended.iter().copied().map(Duration).collect()), open: open.iter().copied().map(Time).collect() };
            let all: Vec<_> = ended.into_iter().chain(open.iter().map(|since| end - since)).collect();
            for percent in [50, 95, 100] {
                assert_eq!(durations.percentile(percent).at(Time(end)), nearest_rank(&all, percent));
            }
        }
    }

    #[test]
    fn no_durations_give_no_figures() {
        assert_eq!((DurationSample::default().mean(), DurationSample::default().percentiles([95])), (None, [None]));
    }
}
