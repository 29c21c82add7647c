//! The values that logs write where they have none.

use super::spelling::{is_unknown, iso_date};
use crate::model::{Duration, Time};

/// From 2100 on. Logs write the largest date that they can hold for an end that has not come.
pub const FAR_FUTURE: Time = Time(4_102_444_800_000);

/// -1, and the largest numbers of 32 and 64 bits, which Slurm writes for "not set" and "unlimited".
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
    let (whole, fraction) = cell.split_once(['.', ',']).unwrap_or((cell, ""));
    NUMBERS.contains(&whole) && fraction.bytes().all(|digit| digit == b'0')
}

/// Zero seconds since 1970, as any time zone shows it, or a time before that.
pub fn is_epoch(time: Time) -> bool {
    time <= Time::ZERO || time.0 <= Duration::HOUR.times(14).0 && time.0 % Duration::MINUTE.times(15).0 == 0
}

/// For a log that is known to have dates.
pub fn is_no_date(cell: &str) -> bool {
    is_unknown(cell)
        || cell == "0"
        || is_number(cell)
        || iso_date(cell).is_some_and(|date| is_epoch(date) || date >= FAR_FUTURE)
}

/// A time limit that does not limit.
pub fn is_no_limit(cell: &str) -> bool {
    ["unlimited", "infinite", "partition_limit"].iter().any(|word| word.eq_ignore_ascii_case(cell))
        || cell.bytes().all(|byte| matches!(byte, b'0' | b':' | b'.'))
}
