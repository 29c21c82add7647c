//! Draws run times from the history with the Kaplan-Meier estimate, in which an unfinished run counts for as long as it
//! ran.

use rustc_hash::FxHashMap;

use super::similarity::SimilarityKey;
use crate::engine::KeyedRng;
use crate::input::live::PastWork;
use crate::model::{Dist, Duration, Purpose, RngKey};

/// With fewer finished workloads than this, a history is too short to rely on.
pub const ENOUGH: usize = 10;
/// For each level of `SimilarityKey`, how many of the latest workloads count. Older workloads are left out because
/// teams change what they run.
const LATEST: [usize; 4] = [40, 400, 4000, 40_000];
/// The next wider similarity level weighs as much as this many workloads of the narrower level.
const WIDER: f64 = 3.0;
/// The probability that a workload shares its random draw with similar workloads. The jobs of one sweep tend to all run
/// long, or all short.
const TOGETHER: f64 = 0.5;
/// The run time that is assumed if no workload has finished and no default is given.
const UNKNOWN: Dist = Dist::LogNormal { median: Duration::HOUR, p95: Duration::HOUR.times(10) };

pub struct Runtimes {
    curves: FxHashMap<u64, SurvivalCurve>,
    /// The index of the Pareto tail past the longest run.
    tail: f64,
    /// The distribution that is used instead of the history, if the history is too short.
    assumed: Option<Dist>,
}

#[derive(Default)]
struct SurvivalCurve {
    /// Each run's length and whether the run is unfinished (censored), sorted.
    runs: Vec<(Duration, bool)>,
    /// For each of `runs`, the estimated share of workloads that last longer.
    survival: Vec<f64>,
    finished: usize,
}

impl Runtimes {
    /// `history` must be ordered newest first. `default` is used if fewer than `ENOUGH` workloads have finished.
    pub fn new(history: impl Iterator<Item = (SimilarityKey, PastWork)>, default: Option<Dist>) -> Runtimes {
        let mut curves = FxHashMap::<_, SurvivalCurve>::default();
        for (similarity, work) in history.filter(|(_, work)| work.is_whole || work.at_least > Duration::ZERO) {
            for (key, most) in similarity.0.into_iter().zip(LATEST) {
                let runs = &mut curves.entry(key).or_default().runs;
                if runs.len() < most {
                    runs.push((work.at_least, !work.is_whole));
                }
            }
        }
        curves.values_mut().for_each(SurvivalCurve::estimate);
        let all = curves.entry(SimilarityKey::ALL).or_default();
        let assumed = default.filter(|_| all.finished < ENOUGH).or((all.finished == 0).then_some(UNKNOWN));
        Runtimes { tail: all.tail(), assumed, curves }
    }

    /// How many finished workloads are counted under the similarity key `key`.
    pub fn finished(&self, key: u64) -> usize {
        self.curves.get(&key).map_or(0, |curve| curve.finished)
    }

    pub fn assumed(&self) -> Option<Dist> {
        self.assumed
    }

    /// Whether no finished workload ran for as long as `ran`.
    pub fn is_past_all(&self, ran: Duration) -> bool {
        let mut longer = self.curves[&SimilarityKey::ALL].runs.iter().rev().take_while(|&&(run, _)| run >= ran);
        longer.all(|&(_, is_cut)| is_cut)
    }

    /// Draws the total run time of a workload that has already run for `at_least`.
    pub fn draw(&self, seed: u64, rng_key: RngKey, similarity: SimilarityKey, at_least: Duration) -> Duration {
        let own = KeyedRng::new(seed, Purpose::Forecast, rng_key);
        let is_together = own.nth(1).quick_fraction() < TOGETHER;
        let rng = if is_together { KeyedRng::new(seed, Purpose::Forecast, RngKey(similarity.0[0])) } else { own };
        let mut rest = 1.0 - rng.quick_fraction();
        if let Some(assumed) = self.assumed {
            return own.span_beyond(assumed, at_least).unwrap_or_else(|| at_least.scaled(1.0 / rest));
        }
        // Timestamps are whole seconds.
        let mut beyond = at_least - Duration::SECOND;
        for (level, key) in (0..).zip(similarity.0) {
            let Some(curve) = self.curves.get(&key) else { continue };
            let first = curve.runs.partition_point(|&(run, _)| run < beyond);
            let longer = (curve.runs.len() - first) as f64;
            if longer == 0.0
                || key != SimilarityKey::ALL && rng.nth(2).part(level).quick_fraction() * (longer + WIDER) >= longer
            {
                continue;
            }
            let share = rest * first.checked_sub(1).map_or(1.0, |before| curve.survival[before]);
            let last = curve.runs.len() - 1;
            match curve.runs.get(first + curve.survival[first..].partition_point(|&left| left >= share)) {
                Some(&(run, _)) => return run,
                None => (beyond, rest) = (curve.runs[last].0 + Duration(1), share / curve.survival[last]),
            }
        }
        beyond.max(at_least).scaled(libm::pow(rest, -1.0 / self.tail)).min(Duration::DAY.times(36_500))
    }
}

impl SurvivalCurve {
    /// Computes `survival`. One extra workload is assumed to outlast all runs, since the next workload may.
    fn estimate(&mut self) {
        self.runs.sort_unstable();
        let mut left = 1.0;
        for (at_risk, &(_, is_cut)) in (1..=self.runs.len()).rev().zip(&self.runs) {
            if !is_cut {
                left *= at_risk as f64 / (at_risk + 1) as f64;
                self.finished += 1;
            }
            self.survival.push(left);
        }
    }

    /// Hill's estimate of the Pareto tail index, from the longest quarter of the runs.
    fn tail(&self) -> f64 {
        let Some(((from, _), longest)) = self.runs[self.runs.len() * 3 / 4..].split_first() else { return 1.0 };
        let excess = |run: Duration| libm::log(run.max(Duration::SECOND).seconds() / from.seconds().max(1.0));
        let ended = longest.iter().filter(|(_, is_cut)| !is_cut).count() as f64;
        ((ended + 1.0) / (longest.iter().map(|&(run, _)| excess(run)).sum::<f64>() + 0.5)).clamp(1.0, 50.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SHORT: SimilarityKey = SimilarityKey([1, 2, 3, SimilarityKey::ALL]);
    const LONG: SimilarityKey = SimilarityKey([4, 5, 3, SimilarityKey::ALL]);

    fn ran(similarity: SimilarityKey, minutes: i64, is_whole: bool) -> (SimilarityKey, PastWork) {
        let span = Duration::MINUTE.times(minutes);
        (similarity, PastWork { done: span, at_least: span, is_whole })
    }

    fn median(runtimes: &Runtimes, similarity: SimilarityKey, minutes: i64) -> i64 {
        let draw = |seed| runtimes.draw(seed, RngKey(7), similarity, Duration::MINUTE.times(minutes));
        let mut draws: Vec<_> = (0..2001).map(draw).collect();
        draws.sort_unstable();
        assert!(draws[0] >= Duration::MINUTE.times(minutes) - Duration::SECOND);
        draws[1000].0 / Duration::MINUTE.0
    }

    #[test]
    fn a_run_time_is_that_of_its_like_which_ran_as_long() {
        let history = (1..=30).flat_map(|n| [ran(SHORT, n, true), ran(LONG, 100 + n, true)]);
        let runtimes = Runtimes::new(history, None);
        assert!((14..=18).contains(&median(&runtimes, SHORT, 0)));
        assert!((24..=28).contains(&median(&runtimes, SHORT, 20)));
        assert!((114..=118).contains(&median(&runtimes, LONG, 0)));
        assert!((114..=118).contains(&median(&runtimes, SHORT, 60)));
        assert!((500..1000).contains(&median(&runtimes, LONG, 500)));
    }

    #[test]
    fn those_that_have_not_finished_count() {
        let finished = || (1..=12).map(|n| ran(SHORT, n, true));
        let running = (0..20).map(|_| ran(SHORT, 60, false));
        assert!(median(&Runtimes::new(finished(), None), SHORT, 0) < 9);
        assert!(median(&Runtimes::new(finished().chain(running), None), SHORT, 0) >= 60);
    }
}
