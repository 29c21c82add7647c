//! Rounds and formats figures and lists for a person to read.

use crate::model::{Halt, Names, Time};

/// How many names a list gives before it counts the rest.
pub const NAMED: usize = 5;

/// `82,247`.
pub fn count(count: u64) -> String {
    indicatif::HumanCount(count).to_string()
}

/// `1 seed`, `20 seeds`.
pub fn counted(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", count(number as u64), if number == 1 { "" } else { "s" })
}

/// An amount of money, with no currency: `0.25`, `12.50`, `1,204`.
pub fn money(value: f64) -> String {
    if (0.005..99.995).contains(&value.abs()) { format!("{value:.2}") } else { number(value) }
}

/// About three significant digits, and every digit of a whole number: `0.25`, `12.5`, `1,204`.
pub fn number(value: f64) -> String {
    let size = value.abs();
    let digits = match size {
        100.0.. => count(size.round() as u64),
        10.0.. => ((size * 10.0).round() / 10.0).to_string(),
        _ => ((size * 100.0).round() / 100.0).to_string(),
    };
    if value < 0.0 && digits != "0" { format!("-{digits}") } else { digits }
}

/// Seconds in their two largest units: `0.25s`, `4m10s`, `2h5m`, `3d`.
pub fn duration(seconds: f64) -> String {
    let size = seconds.abs();
    let (large, small, step, per_large) = match size {
        ..59.95 => return format!("{}s", number(seconds)),
        ..3599.5 => ('m', 's', 1.0, 60),
        ..86_370.0 => ('h', 'm', 60.0, 60),
        _ => ('d', 'h', 3600.0, 24),
    };
    let sign = if seconds < 0.0 { "-" } else { "" };
    let steps = (size / step).round() as u64;
    match (steps / per_large, steps % per_large) {
        (whole, 0) => format!("{sign}{whole}{large}"),
        (whole, rest) => format!("{sign}{whole}{large}{rest}{small}"),
    }
}

/// A time since 1970, as Kubernetes writes it: `2026-01-31T09:00:00Z`.
pub fn date(time: Time) -> String {
    jiff::Timestamp::from_second(time.0.div_euclid(1000)).map_or_else(|_| time.to_string(), |date| date.to_string())
}

/// `train` for `team/job-train-4fe1c`: Kueue names a Workload by its job's kind and name, and a hash.
pub fn job_of_workload(name: &str) -> Option<&str> {
    let (rest, hash) = name.rsplit('/').next()?.rsplit_once('-')?;
    let is_hash = hash.len() == 5 && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
    rest.split_once('-').filter(|_| is_hash).map(|(_, job)| job)
}

/// A fraction as a percentage: `87.5%`.
pub fn percent(share: f64) -> String {
    format!("{}%", number(share * 100.0))
}

/// The figure, or a dash where there is none.
pub fn or_dash(figure: Option<f64>, word: impl Fn(f64) -> String) -> String {
    figure.map_or_else(|| "-".into(), word)
}

/// A resource's display unit, and that unit's size in the resource's own units: `GiB` for bytes, `gpu` for
/// `nvidia.com/gpu`.
pub fn resource_unit(resource: &str) -> (&str, f64) {
    match resource {
        "memory" | "ephemeral-storage" => ("GiB", f64::from(1 << 30)),
        _ => (resource.rsplit('/').next().unwrap_or(resource), 1.0),
    }
}

/// An amount times seconds: `40 cpu-s`, `12.5 gpu-h`.
pub fn resource_time(resource: &str, unit_seconds: f64) -> String {
    let (unit, size) = resource_unit(resource);
    match unit_seconds / size {
        seconds if seconds.abs() < 360.0 => format!("{} {unit}-s", number(seconds)),
        seconds => format!("{} {unit}-h", number(seconds / 3600.0)),
    }
}

/// `a`, `a and b`, `a, b, c, d, e and 12 more`.
pub fn some_of(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    super::Prose::some_of(names, |name| printable(name.as_ref()).into()).to_string()
}

/// The text with a capital first letter, to begin a sentence.
pub fn capitalized(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

pub fn is_or_are(count: usize) -> &'static str {
    if count == 1 { "is" } else { "are" }
}

/// Why a run could not go on, and what to do about it.
pub fn halt(halt: &Halt, names: &Names) -> String {
    match halt {
        Halt::StuckClock { time, workloads } => format!(
            "the clock is stuck at {time} s: {} keep repeating the same steps in no time\n\
             Give the loop a duration: a `latency` above zero, a backoff, or a `resubmit` delay.",
            some_of(workloads.iter().map(|&id| &names.workloads[id]))
        ),
        Halt::TooManyEvents { time, limit } => format!(
            "the run passed the limit of {} events at {time} s\n\
             End it sooner with --until, or slow what repeats with a backoff or a `backoffLimitCount`.",
            count(*limit)
        ),
    }
}

/// A user's text with its control characters spelt out, so that it cannot move the cursor.
pub fn printable(text: &str) -> String {
    text.chars()
        .map(|each| if each.is_control() { each.escape_default().collect() } else { each.to_string() })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_round_to_two_units() {
        let shown = [0.0, 0.254, 59.99, 250.0, 3599.9, -7500.0, 259_200.0].map(duration);
        assert_eq!(shown, ["0s", "0.25s", "1m", "4m10s", "1h", "-2h5m", "3d"]);
    }

    #[test]
    fn numbers_keep_about_three_digits() {
        assert_eq!([-0.001, 0.25, 12.54, -1204.4].map(number), ["0", "0.25", "12.5", "-1,204"]);
    }

    #[test]
    fn a_long_list_counts_the_rest() {
        assert_eq!(some_of(["a"]), "a");
        assert_eq!(some_of(["a", "b"]), "a and b");
        assert_eq!(some_of(["a", "b", "c", "d", "e", "f", "g"]), "a, b, c, d, e and 2 more");
    }
}
