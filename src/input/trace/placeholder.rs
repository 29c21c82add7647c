//! Recognizes the placeholders that logs write for a missing value.

use super::spelling::{is_unknown, iso_date};
use crate::model::{Duration, Time};

/// The start of 2100. Logs write the largest date that they can hold for an end that has not come.
pub const FAR_FUTURE: Time = Time(4_102_444_800_000);

/// Whether the cell is -1, or one of the largest 32- or 64-bit numbers, which Slurm writes for "not set" and
/// "unlimited".
#[inline]
pub fn is_number(cell: &str) -> bool {
    const NUMBERS: [&str; 7] = [
        "-1",
        "2147483647",
        "4294967294",
        "4294967295",
        "9223372036854775807",
        "18446744073709551614",
        "18446744073709551615",
    ];
    if cell.len() < 10 && !cell.starts_with('-') {
        return false;
    }
    let is_whole = |rest: &[u8]| match rest {
        [b'.' | b',', fraction @ ..] => fraction.iter().all(|&digit| digit == b'0'),
        _ => rest.is_empty(),
    };
    NUMBERS.iter().any(|number| cell.as_bytes().strip_prefix(number.as_bytes()).is_some_and(is_whole))
}

/// Whether the time is zero seconds since 1970, as any time zone shows it, or earlier.
pub fn is_epoch(time: Time) -> bool {
    time <= Time::ZERO || time.0 <= Duration::HOUR.times(14).0 && time.0 % Duration::MINUTE.times(15).0 == 0
}

/// Whether the cell is a placeholder, in a log that is known to have dates.
pub fn is_no_date(cell: &str) -> bool {
    is_unknown(cell)
        || cell == "0"
        || is_number(cell)
        || iso_date(cell).is_some_and(|date| is_epoch(date) || date >= FAR_FUTURE)
}

/// Whether a time limit's cell means "no limit".
pub fn is_no_limit(cell: &str) -> bool {
    ["unlimited", "infinite", "partition_limit"].iter().any(|word| word.eq_ignore_ascii_case(cell))
        || cell.bytes().all(|byte| matches!(byte, b'0' | b':' | b'.'))
}
