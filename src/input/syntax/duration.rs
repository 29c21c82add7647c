//! Reads durations and distributions of durations. The syntax is Go's, plus `d` for days; a bare number is seconds.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::document::from_node;
use super::limits;
use super::values::scalar;
use crate::input::{Diagnostic, quoted};
use crate::model::{Dist, Duration, Time};

/// Each unit in milliseconds.
const UNITS: [(&str, f64); 9] = [
    ("d", 86_400_000.0),
    ("h", 3_600_000.0),
    ("m", 60_000.0),
    ("s", 1000.0),
    ("ms", 1.0),
    ("us", 1e-3),
    ("µs", 1e-3),
    ("μs", 1e-3),
    ("ns", 1e-6),
];

/// Reads `1h30m`, `0.3s`, `90` or `never`, to the nearest millisecond.
pub fn parse(text: &str) -> Result<Duration, Diagnostic> {
    let text = text.trim();
    if text.eq_ignore_ascii_case("never") {
        return Ok(Duration::NEVER);
    }
    let seconds = text.parse::<f64>().ok().filter(|seconds| seconds.is_finite() && *seconds >= 0.0);
    let Some(millis) = seconds.map(|seconds| seconds * 1000.0).or_else(|| with_units(text)) else {
        let fault = if text.starts_with('-') { "is negative" } else { "is not a duration" };
        return Err(Diagnostic::error(format!("{} {fault}", quoted(text)))
            .help("write it like 90s, 1h30m, 2d or 0.25s; the units are d, h, m, s and ms"));
    };
    if millis > limits::DAYS.most as f64 * Duration::DAY.0 as f64 {
        return Err(limits::DAYS.passed().about(&quoted(text)).help("write `never` for something that does not end"));
    }
    Ok(Duration(millis.round() as i64))
}

fn with_units(text: &str) -> Option<f64> {
    let in_number = |c: char| c.is_ascii_digit() || c == '.';
    let mut rest = text.strip_prefix('+').unwrap_or(text);
    let mut millis = 0.0;
    loop {
        let (number, tail) = rest.split_at(rest.find(|c| !in_number(c))?);
        let (unit, tail) = tail.split_at(tail.find(in_number).unwrap_or(tail.len()));
        let (_, size) = UNITS.iter().find(|(name, _)| *name == unit.trim())?;
        millis += number.parse::<f64>().ok()? * size;
        if tail.is_empty() {
            return Some(millis);
        }
        rest = tail;
    }
}

/// A fixed duration as files write it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct DurationField(pub Duration);

scalar!(DurationField, "a duration such as 90s, 1h30m, 2d or never", Serialize);

impl DurationField {
    /// The time that is this long after time zero.
    pub fn instant(self) -> Time {
        Time::ZERO + self.0
    }
}

impl FromStr for DurationField {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<DurationField, Diagnostic> {
        parse(text).map(DurationField)
    }
}

impl fmt::Display for DurationField {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A duration or a distribution of durations, as files write it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Timing(pub Dist);

impl From<Duration> for Timing {
    fn from(span: Duration) -> Timing {
        Timing(Dist::Fixed(span))
    }
}

/// A duration drawn at random, by one of these keys.
#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Distribution {
    /// The least and the most.
    #[serde(skip_serializing_if = "Option::is_none")]
    uniform: Option<[DurationField; 2]>,
    /// The mean.
    #[serde(skip_serializing_if = "Option::is_none")]
    exponential: Option<DurationField>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lognormal: Option<LogNormal>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct LogNormal {
    median: DurationField,
    p95: DurationField,
}

impl Distribution {
    fn checked(self) -> Result<Dist, Diagnostic> {
        let (dist, least, most) = match (self.uniform, self.exponential, self.lognormal) {
            (Some([low, high]), None, None) => (Dist::Uniform(low.0, high.0), low.0, high.0),
            (None, Some(mean), None) => (Dist::Exponential { mean: mean.0 }, mean.0, mean.0),
            (None, None, Some(LogNormal { median, p95 })) => {
                (Dist::LogNormal { median: median.0, p95: p95.0 }, median.0, p95.0)
            }
            _ => {
                return Err(
                    Diagnostic::error("a distribution has one key").help("use uniform, exponential or lognormal")
                );
            }
        };
        if least > most {
            Err(Diagnostic::error(format!("the distribution runs backwards, from {least} to {most}"))
                .help("swap the two"))
        } else if most == Duration::NEVER {
            Err(Diagnostic::error("a distribution cannot reach `never`").help("give a duration"))
        } else if least == Duration::ZERO && matches!(dist, Dist::LogNormal { .. }) {
            Err(Diagnostic::error("a lognormal's median cannot be zero").help("give a median of 1ms or more"))
        } else {
            Ok(dist)
        }
    }
}

impl Serialize for Timing {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut raw = Distribution::default();
        match self.0 {
            Dist::Fixed(span) => return DurationField(span).serialize(serializer),
            Dist::Uniform(low, high) => raw.uniform = Some([low, high].map(DurationField)),
            Dist::Exponential { mean } => raw.exponential = Some(DurationField(mean)),
            Dist::LogNormal { median, p95 } => {
                raw.lognormal = Some(LogNormal { median: DurationField(median), p95: DurationField(p95) });
            }
        }
        raw.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Timing {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Timing, D::Error> {
        from_node(deserializer, |node| match node.text() {
            Some(text) => parse(text).map(Timing::from),
            None if node.is_map() => Distribution::deserialize(node)?.checked().map(Timing),
            None => Err(node.mismatch("a duration such as 90s, or a distribution such as {uniform: [1m, 2m]}")),
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn go_durations_days_and_bare_seconds_are_read() {
        let cases = [("1h30m", 5_400_000), ("0.3s", 300), ("250ms", 250), ("1d 2h", 93_600_000), ("1.5", 1500)];
        for (text, millis) in cases {
            assert_eq!(parse(text), Ok(Duration(millis)), "{text}");
        }
    }

    #[test]
    fn what_is_no_duration_is_refused() {
        for text in ["", "h", "1h30", "5 minutes", "-1s", "-1", "NaN", "inf", "1..2s", "1M", "36501d", "1e300"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn distributions_read_back_as_written() {
        for text in [r#"{"uniform":["1s","2m"]}"#, r#"{"lognormal":{"median":"45s","p95":"4m"}}"#, r#""never""#] {
            assert_eq!(serde_json::to_string(&crate::input::trace::synthetic::timing(text).unwrap()).unwrap(), text);
        }
    }

    #[test]
    fn impossible_distributions_are_refused() {
        for text in
            [r#"{"uniform":[2,1]}"#, r#"{"exponential":"never"}"#, r#"{"lognormal":{"median":0,"p95":1}}"#, "{}"]
        {
            assert!(crate::input::trace::synthetic::timing(text).is_err(), "{text}");
        }
    }

    proptest! {
        #[test]
        fn a_printed_span_reads_back(millis in 0..36_500 * Duration::DAY.0) {
            prop_assert_eq!(parse(&Duration(millis).to_string()), Ok(Duration(millis)));
        }

        #[test]
        fn any_text_is_refused_or_within_the_limit(text in "[-+0-9.eEdhmsunµ ]{0,24}|\\PC{0,8}") {
            if let Ok(span) = parse(&text) {
                prop_assert!((0..=36_500 * Duration::DAY.0).contains(&span.0));
            }
        }
    }
}
