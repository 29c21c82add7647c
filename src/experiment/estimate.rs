//! Estimates means over seeds, with confidence intervals.

use rustc_hash::FxHashSet;
use statrs::distribution::{ContinuousCDF, StudentsT};

/// Differences up to this size count as zero. No output shows them, and only rounding could cause them.
pub const NOTHING: f64 = 1e-6;

/// The accepted probability that randomness alone makes some difference look clear.
const FALSE_ALARM: f64 = 0.05;

/// A running mean and variance, with one value per seed (Welford's method).
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Estimate {
    count: u32,
    mean: f64,
    /// The sum of squared deviations from the mean.
    squares: f64,
}

/// Which side of zero a difference lies on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Below,
    Above,
    Unclear,
}

impl Estimate {
    /// A seed that has no such figure is left out.
    pub fn add(&mut self, value: Option<f64>) {
        let Some(value) = value else { return };
        let step = value - self.mean;
        self.count += 1;
        self.mean += step / f64::from(self.count);
        self.squares += step * (value - self.mean);
    }

    pub fn mean(&self) -> Option<f64> {
        (self.count > 0).then_some(self.mean)
    }

    /// Half the width of the interval, with no correction for multiple comparisons.
    pub fn margin(&self, exact: bool) -> Option<f64> {
        Confidence::alone(exact).margin(self)
    }

    pub fn side(&self, exact: bool) -> Side {
        Confidence::alone(exact).side(self)
    }

    /// Whether the value is zero on every seed.
    pub fn is_nothing(&self) -> bool {
        self.mean.abs() <= NOTHING && self.squares <= NOTHING
    }

    /// A round number of seeds that would make this difference clear, if its mean and spread stayed the same.
    pub fn seeds_needed(&self, comparisons: usize) -> Option<usize> {
        let mut more = MORE_SEEDS.into_iter().filter(|&seeds| self.count > 1 && seeds > self.count as usize);
        more.find(|&seeds| self.would_be_clear(seeds, comparisons))
    }

    fn would_be_clear(&self, seeds: usize, comparisons: usize) -> bool {
        let error = (self.squares / f64::from(self.count - 1) / seeds as f64).sqrt().max(NOTHING / 1e3);
        let chance = |t: StudentsT| 2.0 * t.sf(self.mean.abs() / error) * comparisons as f64;
        self.mean.abs() > NOTHING && StudentsT::new(0.0, 1.0, seeds as f64 - 1.0).is_ok_and(|t| chance(t) < FALSE_ALARM)
    }
}

/// Sets the width of intervals. Among many figures, some would seem to differ by chance, so each interval is widened
/// until all hold at once with 95% probability (Bonferroni's correction).
#[derive(Clone, Copy, Debug, Default)]
pub struct Confidence {
    /// How many figures are looked at together.
    pub comparisons: usize,
    /// Whether nothing is random, so that one seed gives the exact result.
    pub exact: bool,
}

impl Confidence {
    pub fn alone(exact: bool) -> Confidence {
        Confidence { comparisons: 1, exact }
    }

    /// Corrects for the distinct differences that vary between seeds. A constant difference cannot be a false alarm,
    /// and a duplicate adds no new chance of a false alarm.
    pub fn among(differences: impl Iterator<Item = Estimate>, exact: bool) -> Confidence {
        let varying = differences.filter(|each| each.squares > NOTHING);
        let distinct: FxHashSet<_> =
            varying.map(|each| [each.mean, each.squares].map(|x| (x as f32).to_bits())).collect();
        Confidence { comparisons: distinct.len().max(1), exact }
    }

    /// Half the width of the interval. One seed gives none, unless it is exact.
    pub fn margin(self, estimate: &Estimate) -> Option<f64> {
        let count = f64::from(estimate.count);
        match estimate.count {
            0 => None,
            1 => self.exact.then_some(0.0),
            _ if estimate.squares == 0.0 => Some(0.0),
            _ => Some(self.t_quantile(count - 1.0)? * (estimate.squares / (count - 1.0) / count).sqrt()),
        }
    }

    pub fn interval(self, estimate: &Estimate) -> Option<(f64, f64)> {
        self.margin(estimate).map(|margin| (estimate.mean - margin, estimate.mean + margin))
    }

    pub fn side(self, estimate: &Estimate) -> Side {
        match self.interval(estimate) {
            Some((_, high)) if high < -NOTHING => Side::Below,
            Some((low, _)) if low > NOTHING => Side::Above,
            _ => Side::Unclear,
        }
    }

    /// Student's t quantile, rounded to four decimals so that a platform's floating-point differences cannot change an
    /// output.
    fn t_quantile(self, freedom: f64) -> Option<f64> {
        let tail = FALSE_ALARM / 2.0 / self.comparisons.max(1) as f64;
        Some((StudentsT::new(0.0, 1.0, freedom).ok()?.inverse_cdf(1.0 - tail) * 1e4).round() / 1e4)
    }
}

pub const MORE_SEEDS: [usize; 9] = [5, 10, 20, 30, 50, 100, 200, 500, 1000];

/// A figure on one seed: the variant's, then the baseline's.
pub type Pair = [Option<f64>; 2];

/// A figure beside the baseline's, over the seeds on which both have it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Contrast {
    pub baseline: Estimate,
    pub difference: Estimate,
}

impl Contrast {
    pub fn add(&mut self, [here, there]: Pair) {
        self.baseline.add(here.and(there));
        self.difference.add(difference(here, there));
    }

    /// The baseline's mean and the mean difference.
    pub fn means(&self) -> Option<(f64, f64)> {
        self.baseline.mean().zip(self.difference.mean())
    }
}

impl FromIterator<Option<f64>> for Estimate {
    fn from_iter<I: IntoIterator<Item = Option<f64>>>(values: I) -> Estimate {
        let mut estimate = Estimate::default();
        for value in values {
            estimate.add(value);
        }
        estimate
    }
}

/// `value - reference`, where there are both.
pub fn difference(value: Option<f64>, reference: Option<f64>) -> Option<f64> {
    Some(value? - reference?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_match_the_tables() {
        for (comparisons, freedom, tabled) in
            [(1, 1.0, 12.7062), (1, 19.0, 2.0930), (1, 120.0, 1.9799), (50, 10.0, 4.5869)]
        {
            assert_eq!(Confidence { comparisons, exact: false }.t_quantile(freedom), Some(tabled));
        }
    }

    #[test]
    fn the_interval_is_students() {
        let estimate: Estimate = [Some(1.0), None, Some(2.0), Some(6.0)].into_iter().collect();
        assert_eq!(estimate.mean(), Some(3.0));
        assert!((estimate.margin(false).unwrap() - 4.3027 * (7.0f64 / 3.0).sqrt()).abs() < 1e-9);
        assert_eq!(estimate.side(false), Side::Unclear);
    }

    #[test]
    fn more_comparisons_need_more_seeds() {
        // A mean of 1 with a standard deviation of 1: t is the root of the seeds.
        let estimate: Estimate = [0.0, 1.0, 2.0].map(Some).into_iter().collect();
        assert_eq!(estimate.side(false), Side::Unclear);
        assert_eq!([1, 100].map(|comparisons| estimate.seeds_needed(comparisons)), [Some(10), Some(20)]);
    }

    #[test]
    fn one_seed_decides_only_where_nothing_is_random() {
        let estimate: Estimate = [Some(-5.0)].into_iter().collect();
        assert_eq!((estimate.side(false), estimate.side(true)), (Side::Unclear, Side::Below));
    }
}
