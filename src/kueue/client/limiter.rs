//! The token bucket that all of Kueue's API requests share (`cmd/kueue/main.go`). Requests get tokens in order.

use crate::model::{ClientLimit, Time};

const MICROS: i64 = 1000;

#[inline(always)]
fn micros(time: Time) -> i64 {
    time.0.min(i64::MAX / MICROS) * MICROS
}

pub struct Limiter {
    /// The time to earn one token, in microseconds.
    interval: i64,
    /// The time to fill the bucket, in microseconds.
    depth: i64,
    /// When the last token that was asked for is, or was, available, in microseconds.
    horizon: i64,
    /// Whether events, writes to Jobs and the status of queues draw on the same bucket as writes to Workloads.
    pub is_shared: bool,
}

impl Limiter {
    pub fn new(limit: &ClientLimit) -> Limiter {
        let interval = ((1e6 / limit.qps).round() as i64).max(1);
        let depth = interval.saturating_mul(limit.burst.into());
        Limiter { interval, depth, horizon: i64::MIN, is_shared: !limit.has_runner }
    }

    fn start(&self, now: Time) -> i64 {
        self.horizon.max(micros(now) - self.depth)
    }

    /// Takes `tokens` tokens. Returns when the last of them is available.
    #[inline(always)]
    pub fn take(&mut self, now: Time, tokens: u32) -> Time {
        let cost = if tokens == 1 { self.interval } else { self.interval.saturating_mul(tokens.into()) };
        self.horizon = self.start(now).saturating_add(cost);
        if self.horizon <= micros(now) { now } else { Time((self.horizon - 1) / MICROS + 1) }
    }

    /// Takes tokens for requests that nothing waits for, if those share the bucket.
    #[inline(always)]
    pub fn spend(&mut self, now: Time, tokens: u32) {
        if self.is_shared && tokens > 0 {
            self.take(now, tokens);
        }
    }

    /// Takes the tokens for a status patch and an event for each of `heads` pending heads, at least one. Returns when
    /// the last patch has its token, and the scheduler can go on.
    pub fn patch_pending_status(&mut self, now: Time, heads: u32) -> Time {
        let done = self.take(now, (heads - 1).saturating_mul(self.cost_of_pending()).saturating_add(1));
        self.spend(now, 1);
        done
    }

    /// How many pending statuses the rate limit allows between `now` and `then`.
    pub fn pending_by(&self, now: Time, then: Time) -> u64 {
        let tokens = micros(then).saturating_sub(self.start(now)).max(0) / self.interval;
        tokens as u64 / u64::from(self.cost_of_pending())
    }

    fn cost_of_pending(&self) -> u32 {
        1 + u32::from(self.is_shared)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIMIT: ClientLimit =
        ClientLimit { qps: 10.0, burst: 3, job_workers: 5, workload_workers: 10, has_runner: false };

    #[test]
    fn a_burst_goes_at_once_the_rest_in_turn_and_the_bucket_fills_no_further_than_its_depth() {
        let mut limiter = Limiter::new(&LIMIT);
        assert_eq!([(); 5].map(|()| limiter.take(Time::ZERO, 1).0), [0, 0, 0, 100, 200]);
        assert_eq!([(); 4].map(|()| limiter.take(Time(60_000), 1).0), [60_000, 60_000, 60_000, 60_100]);
    }

    #[test]
    fn telling_many_heads_at_once_takes_as_long_as_one_by_one() {
        let (mut at_once, mut in_turn) = (Limiter::new(&LIMIT), Limiter::new(&LIMIT));
        assert_eq!(at_once.pending_by(Time::ZERO, Time(1100)), 7);
        let done = (0..7).fold(Time::ZERO, |now, _| in_turn.patch_pending_status(now, 1));
        assert_eq!((at_once.patch_pending_status(Time::ZERO, 7), done), (Time(1000), Time(1000)));
    }
}
