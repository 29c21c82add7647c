//! Records values over time: exactly while they seldom change, and otherwise as the range and mean of each time step.

use serde::{Deserialize, Serialize};

use crate::model::{Duration, Time};

/// The step lengths in milliseconds. Each is a multiple of the one before; after the last, steps double.
const STEPS: [i64; 15] = [
    1, 10, 100, 1000, 5000, 10_000, 30_000, 60_000, 300_000, 600_000, 1_800_000, 3_600_000, 7_200_000, 21_600_000,
    86_400_000,
];
/// A step's mean is stored to a precision of its range divided by this number.
const MEAN_PARTS: f64 = 32.0;
/// The largest level. The page's numbers are doubles, which cannot hold much larger integers exactly.
const LARGEST: f64 = (1u64 << 52) as f64;

/// One level. It starts at zero, and has an entry in each column for every step in which it changed.
/// The columns hold differences, which compress well.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Series {
    /// The length of a time step. A step of one millisecond loses nothing.
    step: Duration,
    /// The amount that a stored value of 1 stands for.
    unit: f64,
    /// Only the mean of each step is known.
    means_only: bool,
    /// For each entry, the number of steps since the previous entry.
    gaps: Vec<i64>,
    /// The level at the end of the step, minus the level at its start.
    changes: Vec<i64>,
    /// How far the level fell below both its start and end values. `peaks` is how far it rose above both.
    dips: Vec<i64>,
    peaks: Vec<i64>,
    /// Where the mean lies from the lowest level to the highest, in `MEAN_PARTS`.
    means: Vec<u8>,
}

impl Series {
    pub fn scaled(self, factor: f64) -> Series {
        Series { unit: self.unit * factor, ..self }
    }

    pub(super) fn is_zero(&self) -> bool {
        self.gaps.is_empty()
    }

    pub(super) fn of_means(step: Duration, means: &[f64]) -> Series {
        const UNIT: f64 = 0.01;
        let flat = |(index, mean): (usize, &f64)| SeriesPoint::flat(Time(step.0 * index as i64), whole(mean / UNIT));
        let points: Vec<_> = means.iter().enumerate().map(flat).collect();
        Series { means_only: true, ..Series::of(step, &points).scaled(UNIT) }
    }

    fn of(step: Duration, points: &[SeriesPoint]) -> Series {
        let levels = points.iter().flat_map(|point| [point.low, point.high, point.last]);
        let unit = levels.fold(0, |unit, level| if unit == 1 { 1 } else { gcd(unit, level) }).max(1);
        let mut series = Series { step, unit: unit as f64, ..Series::default() };
        let mut before = SeriesPoint::flat(Time::ZERO, 0);
        for &point in points {
            let range = (point.high - point.low).max(1) as f64;
            series.gaps.push((point.start - before.start).0 / step.0);
            series.changes.push((point.last - before.last) / unit);
            series.dips.push((point.last.min(before.last) - point.low) / unit);
            series.peaks.push((point.high - point.last.max(before.last)) / unit);
            series.means.push(((point.mean - point.low as f64) / range * MEAN_PARTS).round() as u8);
            before = point;
        }
        series
    }
}

/// A step in which a level changed.
#[derive(Clone, Copy)]
struct SeriesPoint {
    start: Time,
    low: i64,
    high: i64,
    last: i64,
    /// The step's mean, assuming that the level changes no more in this step.
    mean: f64,
}

impl SeriesPoint {
    fn flat(start: Time, level: i64) -> SeriesPoint {
        SeriesPoint { start, low: level, high: level, last: level, mean: level as f64 }
    }
}

#[derive(Clone, Default)]
struct Channel {
    /// The current level. It enters `points` only once time moves on, so a level that lasts no time is never drawn.
    level: f64,
    since: Time,
    points: Vec<SeriesPoint>,
}

impl Channel {
    /// Merges `point` into the step that contains it. `lasts` is the point's length, and is at most `step`.
    fn absorb(&mut self, point: SeriesPoint, lasts: Duration, step: Duration) {
        let before = self.points.last().map_or(0, |last| last.last);
        let start = Time(point.start.0 / step.0 * step.0);
        if self.points.last().is_none_or(|last| last.start != start) {
            self.points.push(SeriesPoint::flat(start, if start == point.start { point.last } else { before }));
        }
        let Some(open) = self.points.last_mut() else { return };
        let rest = (step.0 - (point.start - start).0 - lasts.0) as f64;
        let excess = (point.mean - open.last as f64) * lasts.0 as f64 + (point.last - open.last) as f64 * rest;
        open.mean += excess / step.0 as f64;
        (open.low, open.high, open.last) = (open.low.min(point.low), open.high.max(point.high), point.last);
    }
}

/// Follows some levels through a run, in bounded space. Levels are whole numbers, and times never go back.
pub struct SeriesRecorder {
    channels: Vec<Channel>,
    step: Duration,
    points: usize,
    most_points: usize,
}

impl SeriesRecorder {
    /// The steps widen whenever all channels together have more than `most_points`.
    pub fn new(channels: usize, most_points: usize) -> SeriesRecorder {
        let most_points = most_points.max(4 * channels);
        SeriesRecorder {
            channels: vec![Channel::default(); channels],
            step: Duration(STEPS[0]),
            points: 0,
            most_points,
        }
    }

    pub fn add(&mut self, time: Time, channel: usize, change: f64) {
        self.set(time, channel, self.channels[channel].level + change);
    }

    pub fn set(&mut self, time: Time, channel: usize, level: f64) {
        if time > self.channels[channel].since {
            self.settle(channel);
        }
        (self.channels[channel].level, self.channels[channel].since) = (level, time);
    }

    /// One series for each channel, up to `end`.
    pub fn finish(mut self, end: Time) -> Vec<Series> {
        for channel in 0..self.channels.len() {
            self.settle(channel);
        }
        let series = |Channel { points, .. }: &Channel| {
            Series::of(self.step, &points[..points.partition_point(|point| point.start <= end)])
        };
        self.channels.iter().map(series).collect()
    }

    fn settle(&mut self, channel: usize) {
        let channel = &mut self.channels[channel];
        let (level, had) = (whole(channel.level), channel.points.len());
        if level != channel.points.last().map_or(0, |point| point.last) {
            channel.absorb(SeriesPoint::flat(channel.since, level), Duration::ZERO, self.step);
            self.points += channel.points.len() - had;
        }
        while self.points > self.most_points {
            self.widen();
        }
    }

    fn widen(&mut self) {
        let narrow = self.step;
        self.step = STEPS.into_iter().map(Duration).find(|&step| step > narrow).unwrap_or(narrow.times(2));
        for channel in &mut self.channels {
            for point in std::mem::take(&mut channel.points) {
                channel.absorb(point, narrow, self.step);
            }
        }
        self.points = self.channels.iter().map(|channel| channel.points.len()).sum();
    }
}

fn whole(level: f64) -> i64 {
    level.clamp(0.0, LARGEST).round() as i64
}

fn gcd(a: i64, b: i64) -> i64 {
    if a == 0 { b } else { gcd(b % a, a) }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The lowest level, the mean and the highest of each of the first steps, as the page reads them.
    fn read(series: &Series, steps: usize) -> Vec<[f64; 3]> {
        let (mut rows, mut level, mut at) = (Vec::new(), 0, 0);
        for entry in 0..series.gaps.len() {
            at += series.gaps[entry] as usize;
            rows.resize(at, [level as f64; 3]);
            let next = level + series.changes[entry];
            let (low, high) = (level.min(next) - series.dips[entry], level.max(next) + series.peaks[entry]);
            let mean = low as f64 + (high - low) as f64 * f64::from(series.means[entry]) / MEAN_PARTS;
            rows.push([low as f64, mean, high as f64]);
            level = next;
        }
        rows.resize(steps, [level as f64; 3]);
        rows.into_iter().map(|row| row.map(|value| value * series.unit)).collect()
    }

    #[test]
    fn each_step_is_a_multiple_of_the_one_before() {
        assert!(STEPS.windows(2).all(|pair| pair[1] % pair[0] == 0));
    }

    proptest::proptest! {
        #[test]
        fn every_step_keeps_its_true_range_and_mean(
            changes in proptest::collection::vec((0..40usize, 0..50u32), 1..200),
            most_points in 4..300usize,
        ) {
            let (mut recorder, mut levels, mut level) = (SeriesRecorder::new(1, most_points), Vec::new(), 0.0);
            for (gap, next) in changes {
                levels.resize(levels.len() + gap, level);
                level = f64::from(next * 8);
                recorder.set(Time(levels.len() as i64), 0, level);
            }
            let series = recorder.finish(Time(levels.len() as i64)).remove(0);
            let step = series.step.0 as usize;
            levels.resize((levels.len() / step + 1) * step, level);
            assert!(series.gaps.len() <= most_points);
            for ([low, mean, high], truth) in read(&series, levels.len() / step).into_iter().zip(levels.chunks(step)) {
                assert_eq!(low, truth.iter().copied().fold(f64::MAX, f64::min));
                assert_eq!(high, truth.iter().copied().fold(0.0, f64::max));
                assert!((mean - truth.iter().sum::<f64>() / step as f64).abs() <= (high - low) / MEAN_PARTS);
            }
        }
    }
}
