//! Instants and durations, in whole milliseconds.

use std::fmt;
use std::ops::{Add, AddAssign, Sub};

use serde::{Deserialize, Serialize};

/// An instant, counted from time zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Time(pub i64);

/// A length of time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Span(pub i64);

impl Time {
    pub const ZERO: Time = Time(0);
    pub const NEVER: Time = Time(i64::MAX);

    pub fn seconds(self) -> f64 {
        self.0 as f64 / 1000.0
    }
}

impl Span {
    pub const ZERO: Span = Span(0);
    pub const SECOND: Span = Span(1000);
    pub const MINUTE: Span = Span(60_000);
    pub const HOUR: Span = Span(3_600_000);
    pub const DAY: Span = Span(86_400_000);
    pub const NEVER: Span = Span(i64::MAX);

    /// Rounds to the millisecond; anything too long to hold is `NEVER`.
    pub fn from_seconds(seconds: f64) -> Span {
        Span((seconds * 1000.0).round() as i64)
    }

    pub fn seconds(self) -> f64 {
        self.0 as f64 / 1000.0
    }

    pub const fn times(self, factor: i64) -> Span {
        Span(self.0.saturating_mul(factor))
    }

    pub fn scaled(self, factor: f64) -> Span {
        if self == Span::NEVER { self } else { Span((self.0 as f64 * factor).round() as i64) }
    }
}

impl Add<Span> for Time {
    type Output = Time;

    fn add(self, span: Span) -> Time {
        if span == Span::NEVER { Time::NEVER } else { Time(self.0.saturating_add(span.0)) }
    }
}

impl Sub for Time {
    type Output = Span;

    fn sub(self, earlier: Time) -> Span {
        if self == Time::NEVER { Span::NEVER } else { Span(self.0.saturating_sub(earlier.0)) }
    }
}

impl Add for Span {
    type Output = Span;

    fn add(self, other: Span) -> Span {
        Span(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Span {
    fn add_assign(&mut self, other: Span) {
        *self = *self + other;
    }
}

impl Sub for Span {
    type Output = Span;

    fn sub(self, other: Span) -> Span {
        if self == Span::NEVER { self } else { Span(self.0.saturating_sub(other.0)) }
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
impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rest = self.0;
        let mut text = match rest {
            i64::MAX => return f.pad("never"),
            0 => return f.pad("0s"),
            ..1000 => return f.pad(&format!("{rest}ms")),
            _ => String::new(),
        };
        for (unit, size) in [('d', Span::DAY), ('h', Span::HOUR), ('m', Span::MINUTE)] {
            if rest >= size.0 {
                text += &format!("{}{unit}", rest / size.0);
                rest %= size.0;
            }
        }
        if rest > 0 {
            text += &format!("{}s", Span(rest).seconds());
        }
        f.pad(&text)
    }
}

/// A duration that may be drawn at random.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dist {
    Fixed(Span),
    Uniform(Span, Span),
    Exponential { mean: Span },
    LogNormal { median: Span, p95: Span },
}

impl Dist {
    pub const ZERO: Dist = Dist::Fixed(Span::ZERO);
    pub const NEVER: Dist = Dist::Fixed(Span::NEVER);

    pub fn is_random(self) -> bool {
        !matches!(self, Dist::Fixed(_))
    }

    /// So much shorter, as far as its form allows.
    pub fn less(self, part: Span) -> Dist {
        let less = |span: Span| (span - part).max(Span::ZERO);
        match self {
            Dist::Fixed(span) => Dist::Fixed(less(span)),
            Dist::Uniform(low, high) => Dist::Uniform(less(low), less(high)),
            Dist::Exponential { mean } if mean > part => Dist::Exponential { mean: less(mean) },
            Dist::LogNormal { median, p95 } if median > part => {
                Dist::LogNormal { median: less(median), p95: less(p95) }
            }
            _ if part == Span::ZERO => self,
            _ => Dist::ZERO,
        }
    }

    pub fn median(self) -> Span {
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
        let shown = [0, 80, 1500, 90_500, 93_600_000, i64::MAX].map(|ms| Span(ms).to_string());
        assert_eq!(shown, ["0s", "80ms", "1.5s", "1m30.5s", "1d2h", "never"]);
    }

    #[test]
    fn never_stays_never() {
        assert_eq!(Time(-400) + Span::NEVER, Time::NEVER);
        assert_eq!(Span::NEVER - Span::HOUR, Span::NEVER);
    }
}
