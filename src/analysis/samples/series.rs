//! Levels over time, as means over equal steps. The steps double as the run outgrows them.

use crate::model::{Span, Time};

/// Finer than what is drawn, so that enough is left when a stalled tail is cut off.
const KEPT: usize = 4096;
const DRAWN: usize = 400;

pub struct Series {
    step: Span,
    /// The end of the open step.
    boundary: Time,
    levels: Vec<f64>,
    /// Each channel's integral over the open step, if its level changes no more.
    open: Vec<f64>,
    /// The integrals over the closed steps, one step after another.
    closed: Vec<f64>,
}

pub struct Means {
    pub step: Span,
    /// By step, then by channel.
    rows: Vec<Vec<f64>>,
}

impl Series {
    /// The run is known to last until `at_least`, which saves most of the doubling.
    pub fn new(channels: usize, at_least: Time) -> Series {
        let step = Span((at_least.0 / (KEPT as i64 / 2)).max(1));
        let zeros = vec![0.0; channels];
        Series { step, boundary: Time::ZERO + step, levels: zeros.clone(), open: zeros, closed: Vec::new() }
    }

    pub fn add(&mut self, time: Time, channel: usize, change: f64) {
        self.reach(time);
        self.levels[channel] += change;
        self.open[channel] += change * (self.boundary - time).0 as f64;
    }

    pub fn set(&mut self, time: Time, channel: usize, level: f64) {
        self.add(time, channel, -self.levels[channel]);
        self.add(time, channel, level);
    }

    /// The means up to `end`, of a run that lasted until `run_end`.
    pub fn finish(mut self, run_end: Time, end: Time) -> Means {
        self.reach(run_end);
        let channels = self.levels.len();
        self.closed.extend(&self.open);
        let steps = (end.0 / self.step.0) as usize + 1;
        self.closed.truncate(steps * channels);
        let merged = steps.div_ceil(DRAWN);
        let mean = |rows: &[f64]| {
            let lasts = (rows.len() / channels) as f64 * self.step.0 as f64;
            (0..channels).map(|channel| rows[channel..].iter().step_by(channels).sum::<f64>() / lasts).collect()
        };
        Means { step: self.step.times(merged as i64), rows: self.closed.chunks(merged * channels).map(mean).collect() }
    }

    fn reach(&mut self, time: Time) {
        while time >= self.boundary && self.boundary != Time::NEVER {
            self.closed.extend(&self.open);
            if self.closed.len() == KEPT * self.levels.len() {
                self.double_step();
            }
            self.boundary = self.boundary + self.step;
            for (open, level) in self.open.iter_mut().zip(&self.levels) {
                *open = level * self.step.0 as f64;
            }
        }
    }

    fn double_step(&mut self) {
        let channels = self.levels.len();
        let pairs = self.closed.chunks(2 * channels);
        self.closed = pairs.flat_map(|pair| (0..channels).map(move |at| pair[at] + pair[channels + at])).collect();
        self.step = self.step.times(2);
    }
}

impl Means {
    /// One channel times `unit`, to the three digits that a chart can show.
    pub fn of(&self, channel: usize, unit: f64) -> Vec<f32> {
        let rounded = |value: f64| {
            let last_digit = libm::exp10(libm::log10(value.max(1.0)).floor() - 2.0);
            ((value.max(0.0) / last_digit).round() * last_digit) as f32
        };
        self.rows.iter().map(|row| rounded(row[channel] * unit)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_run_keeps_its_area_in_a_bounded_number_of_points() {
        let mut series = Series::new(2, Time::ZERO);
        series.add(Time(1_000_000), 1, 8.0);
        series.add(Time(4_000_000), 1, -8.0);
        let means = series.finish(Time(9_000_000), Time(9_000_000));
        let area: f64 = means.of(1, 1.0).iter().map(|&mean| f64::from(mean) * means.step.0 as f64).sum();
        assert!((DRAWN / 2..=DRAWN).contains(&means.rows.len()));
        assert!((area / 24e6 - 1.0).abs() < 1e-4, "{area}");
        assert!(means.of(0, 1.0).iter().all(|&mean| mean == 0.0));
    }
}
