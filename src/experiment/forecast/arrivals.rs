//! Draws future submissions by replaying stretches of the recent past, which preserves bursts.

use crate::engine::KeyedRng;
use crate::model::{Duration, Purpose, RngKey, Time};

/// Arrivals are copied from at most this much of the latest history.
const RECENT: Duration = Duration::DAY.times(14);
/// Arrivals are drawn for at most this many times the history's length. A history shorter than `SHORTEST` gives no
/// arrivals.
const REACH: i64 = 10;
const SHORTEST: Duration = Duration::SECOND.times(10);
/// A future has at most about this many arrivals, or as many as the recent past had if that is more.
const ROOM: usize = 5000;

#[derive(Default)]
pub struct Arrivals {
    /// The creation time and index of each past workload, sorted.
    created: Vec<(Time, usize)>,
    /// How much of the past is drawn from.
    window: Duration,
    /// The length of each piece of the past that is replayed.
    stretch: Duration,
    /// No workload arrives after this time.
    pub until: Time,
}

impl Arrivals {
    /// `created` has each past workload's creation time and index. The history before `since` is incomplete.
    pub fn new(created: impl Iterator<Item = (Time, usize)>, since: Option<Time>, horizon: Time) -> Arrivals {
        let mut created: Vec<_> = created.collect();
        created.sort_unstable();
        let known = created
            .first()
            .map_or(Duration::ZERO, |&(first, _)| Time::ZERO - since.map_or(first, |since| since.max(first)))
            .min(RECENT);
        if known < SHORTEST {
            return Arrivals::default();
        }
        let (window, stretch) = match known.0 / Duration::DAY.0 {
            days @ 2.. => (Duration::DAY.times(days), Duration::DAY),
            _ => (known, Duration(known.0 / 4)),
        };
        created.retain(|&(time, _)| time.0 >= -window.0);
        let reach = window.scaled((ROOM as f64 / created.len().max(1) as f64).clamp(1.0, REACH as f64));
        Arrivals { created, window, stretch, until: horizon.min(Time::ZERO + reach) }
    }

    /// Each arrival's time up to `until`, and the index of the past workload that it copies.
    pub fn draw(&self, seed: u64, until: Time) -> Vec<(Time, usize)> {
        let (mut arrivals, until) = (Vec::new(), until.min(self.until));
        let starts = (0..).map(|nth| (nth, Time::ZERO + self.stretch.times(nth.into())));
        for (nth, start) in starts.take_while(|&(_, start)| start < self.until && start <= until) {
            let mut from =
                self.window.scaled(KeyedRng::new(seed, Purpose::Arrivals, RngKey(0)).nth(nth).quick_fraction()).0;
            // Whole days keep the time of day.
            if self.stretch == Duration::DAY {
                from -= from % Duration::DAY.0;
            }
            let length = self.stretch.0.min((until - start).0 + 1);
            // A stretch that runs past time zero wraps around to the start of the window.
            for from in [from - self.window.0, from - 2 * self.window.0] {
                let index = |time: i64| self.created.partition_point(|&(each, _)| each.0 < time);
                let copied = &self.created[index(from)..index(from + length)];
                arrivals.extend(copied.iter().map(|&(time, pattern)| (start + Duration(time.0 - from), pattern)));
            }
        }
        arrivals
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_history_keeps_the_time_of_day_and_a_short_one_its_rate() {
        let nightly = (1..=5).map(|day| Time(-Duration::DAY.0 * day + Duration::HOUR.0));
        let arrivals = Arrivals::new(nightly.zip(0..), None, Time::ZERO + Duration::DAY.times(3));
        let hours = |until| Vec::from_iter(arrivals.draw(1, until).iter().map(|(time, _)| time.0 / Duration::HOUR.0));
        assert_eq!(hours(Time::NEVER), [1, 25, 49]);
        assert_eq!(hours(Time::ZERO + Duration::HOUR.times(25)), [1, 25]);

        let steady = Arrivals::new((1..=100).map(|second| Time(-1000 * second)).zip(0..), None, Time::NEVER);
        assert_eq!((steady.until, steady.draw(1, Time::NEVER).len()), (Time(1_000_000), 1000));
    }
}
