//! Instants and durations, in whole milliseconds.

use std::fmt;
use std::ops::{Add, AddAssign, Sub};

use serde::{Deserialize, Serialize};

/// An instant, counted from time zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Time(pub i64);

/// A length of time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Duration(pub i64);

impl Time {
    pub const ZERO: Time = Time(0);
    pub const NEVER: Time = Time(i64::MAX);

    pub fn seconds(self) -> f64 {
        self.0 as f64 / 1000.0
    }
}

impl Duration {
    pub const ZERO: Duration = Duration(0);
    pub const SECOND: Duration = Duration(1000);
    pub const MINUTE: Duration = Duration(60_000);
    pub const HOUR: Duration = Duration(3_600_000);
    pub const DAY: Duration = Duration(86_400_000);
    pub const NEVER: Duration = Duration(i64::MAX);

    /// Rounds to the millisecond; anything too long to hold is `NEVER`.
    pub fn from_seconds(seconds: f64) -> Duration {
        Duration((seconds * 1000.0).round() as i64)
    }

    pub fn seconds(self) -> f64 {
        self.0 as f64 / 1000.0
    }

    pub const fn times(self, factor: i64) -> Duration {
        Duration(self.0.saturating_mul(factor))
    }

    pub fn scaled(self, factor: f64) -> Duration {
        // Rounding is a call into the C library, and most factors are 1.
        if self == Duration::NEVER || factor == 1.0 { self } else { Duration((self.0 as f64 * factor).round() as i64) }
    }
}

impl Add<Duration> for Time {
    type Output = Time;

    fn add(self, span: Duration) -> Time {
        if span == Duration::NEVER { Time::NEVER } else { Time(self.0.saturating_add(span.0)) }
    }
}

impl Sub for Time {
    type Output = Duration;

    fn sub(self, earlier: Time) -> Duration {
        if self == Time::NEVER { Duration::NEVER } else { Duration(self.0.saturating_sub(earlier.0)) }
    }
}

impl Add for Duration {
    type Output = Duration;

    fn add(self, other: Duration) -> Duration {
        Duration(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Duration {
    fn add_assign(&mut self, other: Duration) {
        *self = *self + other;
    }
}

impl Sub for Duration {
    type Output = Duration;

    fn sub(self, other: Duration) -> Duration {
        if self == Duration::NEVER { self } else { Duration(self.0.saturating_sub(other.0)) }
    }
}

/// Seconds with three decimals, as every output has them.
impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.0 < 0 { "-" } else { "" };
        let millis = self.0.unsigned_abs();
        f.pad(&format!("{sign}{}.{:03}", millis / 1000, millis % 1000))
    }
}

/// Exact, and readable again as a scenario's duration: `1d2h`, `1m30.5s`, `80ms`, `never`.
impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rest = self.0;
        let mut text = match rest {
            i64::MAX => return f.pad("never"),
            0 => return f.pad("0s"),
            ..1000 => return f.pad(&format!("{rest}ms")),
            _ => String::new(),
        };
        for (unit, size) in [('d', Duration::DAY), ('h', Duration::HOUR), ('m', Duration::MINUTE)] {
            if rest >= size.0 {
                text += &format!("{}{unit}", rest / size.0);
                rest %= size.0;
            }
        }
        if rest > 0 {
            text += &format!("{}s", Duration(rest).seconds());
        }
        f.pad(&text)
    }
}

/// A duration that may be drawn at random.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dist {
    Fixed(Duration),
    Uniform(Duration, Duration),
    Exponential { mean: Duration },
    LogNormal { median: Duration, p95: Duration },
}

impl Dist {
    pub const ZERO: Dist = Dist::Fixed(Duration::ZERO);
    pub const NEVER: Dist = Dist::Fixed(Duration::NEVER);

    pub fn is_random(self) -> bool {
        !matches!(self, Dist::Fixed(_))
    }

    /// The distribution shortened by `part`, as nearly as its form allows, and never below zero.
    pub fn less(self, part: Duration) -> Dist {
        let less = |span: Duration| (span - part).max(Duration::ZERO);
        match self {
            Dist::Fixed(span) => Dist::Fixed(less(span)),
            Dist::Uniform(low, high) => Dist::Uniform(less(low), less(high)),
            Dist::Exponential { mean } if mean > part => Dist::Exponential { mean: less(mean) },
            Dist::LogNormal { median, p95 } if median > part => {
                Dist::LogNormal { median: less(median), p95: less(p95) }
            }
            _ if part == Duration::ZERO => self,
            _ => Dist::ZERO,
        }
    }

    pub fn median(self) -> Duration {
        match self {
            Dist::Fixed(span) | Dist::LogNormal { median: span, .. } => span,
            Dist::Uniform(low, high) => (low + high).scaled(0.5),
            Dist::Exponential { mean } => mean.scaled(std::f64::consts::LN_2),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_print_exactly() {
        let shown = [0, 80, 1500, 90_500, 93_600_000, i64::MAX].map(|ms| Duration(ms).to_string());
        assert_eq!(shown, ["0s", "80ms", "1.5s", "1m30.5s", "1d2h", "never"]);
    }

    #[test]
    fn never_stays_never() {
        assert_eq!(Time(-400) + Duration::NEVER, Time::NEVER);
        assert_eq!(Duration::NEVER - Duration::HOUR, Duration::NEVER);
    }
}
