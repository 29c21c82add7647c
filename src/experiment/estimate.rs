//! A mean over seeds, and how sure it is.

use statrs::distribution::{ContinuousCDF, StudentsT};

/// Below what any output shows, so only rounding could put a difference there.
pub const NOTHING: f64 = 1e-6;

/// Student's t at 97.5% for 1 to 9 degrees of freedom. From there a series is good to four decimals.
const T_FEW: [f64; 9] = [12.7062, 4.3027, 3.1824, 2.7764, 2.5706, 2.4469, 2.3646, 2.3060, 2.2622];

/// Takes one value per seed (Welford's method).
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Estimate {
    count: u32,
    mean: f64,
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

    /// Half the width of the 95% interval. One seed gives none, unless it is `exact` since nothing is random.
    pub fn margin(&self, exact: bool) -> Option<f64> {
        let count = f64::from(self.count);
        match self.count {
            0 => None,
            1 => exact.then_some(0.0),
            _ => Some(t_quantile(self.count - 1) * (self.squares / (count - 1.0) / count).sqrt()),
        }
    }

    pub fn interval(&self, exact: bool) -> Option<(f64, f64)> {
        self.margin(exact).map(|margin| (self.mean - margin, self.mean + margin))
    }

    pub fn side(&self, exact: bool) -> Side {
        match self.interval(exact) {
            Some((_, high)) if high < -NOTHING => Side::Below,
            Some((low, _)) if low > NOTHING => Side::Above,
            _ => Side::Unclear,
        }
    }

    /// Whether it is zero on every seed.
    pub fn is_nothing(&self) -> bool {
        self.mean.abs() <= NOTHING && self.squares <= NOTHING
    }

    /// Whether it differs from zero, with a 5% chance of a false alarm among all so many comparisons (Bonferroni).
    pub fn is_clear_among(&self, comparisons: usize, exact: bool) -> bool {
        match self.count {
            ..=1 => self.side(exact) != Side::Unclear,
            seeds => self.would_be_clear(seeds as usize, comparisons),
        }
    }

    /// A round number of seeds that would make it clear, if its mean and spread stayed as they are.
    pub fn seeds_to_tell(&self, comparisons: usize) -> Option<usize> {
        let mut more = MORE_SEEDS.into_iter().filter(|&seeds| self.count > 1 && seeds > self.count as usize);
        more.find(|&seeds| self.would_be_clear(seeds, comparisons))
    }

    fn would_be_clear(&self, seeds: usize, comparisons: usize) -> bool {
        let error = (self.squares / f64::from(self.count - 1) / seeds as f64).sqrt().max(NOTHING / 1e3);
        let chance = |t: StudentsT| 2.0 * t.sf(self.mean.abs() / error) * comparisons as f64;
        self.mean.abs() > NOTHING && StudentsT::new(0.0, 1.0, seeds as f64 - 1.0).is_ok_and(|t| chance(t) < 0.05)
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

    /// Of the baseline, and of the difference.
    pub fn means(&self) -> Option<(f64, f64)> {
        self.baseline.mean().zip(self.difference.mean())
    }
}

impl FromIterator<Option<f64>> for Estimate {
    fn from_iter<I: IntoIterator<Item = Option<f64>>>(values: I) -> Estimate {
        let mut estimate = Estimate::default();
        values.into_iter().for_each(|value| estimate.add(value));
        estimate
    }
}

/// `value - reference`, where there are both.
pub fn difference(value: Option<f64>, reference: Option<f64>) -> Option<f64> {
    Some(value? - reference?)
}

/// The series is the Cornish-Fisher expansion about the normal quantile.
fn t_quantile(freedom: u32) -> f64 {
    let x = 1.0 / f64::from(freedom);
    let series = 1.959_964 + x * (2.372_272 + x * (2.822_499 + x * (2.555_850 + x * 1.589_534)));
    T_FEW.get(freedom as usize - 1).copied().unwrap_or(series)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_match_the_tables() {
        for (freedom, tabled) in [(10, 2.2281), (19, 2.0930), (30, 2.0423), (120, 1.9799)] {
            assert!((t_quantile(freedom) - tabled).abs() < 1e-4, "{freedom}");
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
        assert!(!estimate.is_clear_among(1, false));
        assert_eq!([1, 100].map(|comparisons| estimate.seeds_to_tell(comparisons)), [Some(10), Some(20)]);
    }

    #[test]
    fn one_seed_decides_only_where_nothing_is_random() {
        let estimate: Estimate = [Some(-5.0)].into_iter().collect();
        assert_eq!((estimate.side(false), estimate.side(true)), (Side::Unclear, Side::Below));
    }
}
