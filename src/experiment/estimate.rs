//! A mean over seeds, and how sure it is.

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
        // Below what any output shows, so only rounding could put it there.
        const NOTHING: f64 = 1e-6;
        match self.interval(exact) {
            Some((_, high)) if high < -NOTHING => Side::Below,
            Some((low, _)) if low > NOTHING => Side::Above,
            _ => Side::Unclear,
        }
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
    fn one_seed_decides_only_where_nothing_is_random() {
        let estimate: Estimate = [Some(-5.0)].into_iter().collect();
        assert_eq!((estimate.side(false), estimate.side(true)), (Side::Unclear, Side::Below));
    }
}
