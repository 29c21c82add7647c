//! Expands the ranges `A..B:STEP` in `--vary`.

use crate::input::quoted;
use crate::input::syntax::quantity::Quantity;
use crate::input::syntax::{duration, limits};
use crate::model::Duration;

const NANOS: i128 = 1_000_000_000;

/// The values from A up to B, or just `text` if it is not a range (such as `../queues`).
pub fn expand(text: &str) -> Result<Vec<String>, String> {
    let is_amount = |text: &str| split(text.trim()).is_some_and(|_| !text.contains('/'));
    let Some((from, rest)) = text.split_once("..").or(text.split_once('…')).filter(|_| is_amount(text)) else {
        return Ok(vec![text.to_owned()]);
    };
    let refuse =
        |why: &str| format!("the range {} {why}; write it like 8..32:8, 5m..1h:5m or 0.5..2:0.25", quoted(text));
    // A third dot is a typo, and must not become the decimal point of the range's end.
    let (to, step) = rest.trim_start_matches('.').split_once(':').ok_or_else(|| refuse("has no step"))?;
    let parts = [from, to, step].map(str::trim);
    let ([from, to, step], show) = scale(parts).ok_or_else(|| refuse("is not of numbers, quantities or durations"))?;
    if step <= 0 || to < from {
        return Err(refuse("does not rise"));
    }
    if to > from && step > to - from {
        return Err(refuse("has a step that goes past its end"));
    }
    let count = (to - from) / step + 1;
    limits::VARIANTS.check(count).map_err(|error| format!("{error}; take a larger step"))?;
    Ok((0..count).map(|index| show(from + index * step)).collect())
}

/// Formats a value of a range. Values are integers (billionths or milliseconds), so that no step is rounded.
type FormatValue<'a> = Box<dyn Fn(i128) -> String + 'a>;

fn scale(parts: [&str; 3]) -> Option<([i128; 3], FormatValue<'_>)> {
    let all = |read: &dyn Fn(&str) -> Option<i128>| Some([read(parts[0])?, read(parts[1])?, read(parts[2])?]);
    // `m` can mean minutes or thousandths. If all three parts share a suffix, keep it and let the key decide.
    let suffix = split(parts[2])?.1;
    let number = |part: &str| {
        let (number, _) = split(part).filter(|&(number, own)| own == suffix || (number == "0" && own.is_empty()))?;
        let size = number.trim_start_matches('-').parse::<Quantity>().ok()?.nanos() as i128;
        Some(if number.starts_with('-') { -size } else { size }).filter(|_| suffix.chars().all(char::is_alphabetic))
    };
    if let Some(numbers) = all(&number) {
        return Some((numbers, Box::new(move |nanos| format!("{}{suffix}", decimal(nanos)))));
    }
    if let Some(quantities) = all(&|part| Some(part.parse::<Quantity>().ok()?.nanos() as i128)) {
        return Some((quantities, Box::new(|nanos| Quantity::from_nanos(nanos as u128).to_string())));
    }
    let spans =
        all(&|part| duration::parse(part).ok().filter(|&span| span != Duration::NEVER).map(|span| span.0.into()))?;
    Some((spans, Box::new(|millis| Duration(millis as i64).to_string())))
}

/// Splits `text` into its leading number and the rest.
fn split(text: &str) -> Option<(&str, &str)> {
    let (number, rest) =
        text.split_at(text.find(|each: char| !each.is_ascii_digit() && !".-".contains(each)).unwrap_or(text.len()));
    number.trim_start_matches('-').starts_with(|each: char| each.is_ascii_digit()).then_some((number, rest))
}

fn decimal(nanos: i128) -> String {
    let digits = format!("{}{}.{:09}", if nanos < 0 { "-" } else { "" }, nanos.abs() / NANOS, nanos.abs() % NANOS);
    digits.trim_end_matches('0').trim_end_matches('.').to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_is_of_numbers_quantities_or_durations() {
        let cases = [
            ("0.1..0.4:0.1", "0.1 0.2 0.3 0.4"),
            ("-10..15:10", "-10 0 10"),
            ("0..10m:5m", "0m 5m 10m"),
            ("30m..1h30m:30m", "30m 1h 1h30m"),
            ("512Mi..1Gi:256Mi", "512Mi 768Mi 1Gi"),
            ("500m..1:250m", "500m 750m 1"),
            ("5m...15m:5m", "5m 10m 15m"),
            ("1...3:1", "1 2 3"),
            ("1…3:1", "1 2 3"),
            ("../queues", "../queues"),
            ("2024/../queues", "2024/../queues"),
        ];
        for (range, values) in cases {
            assert_eq!(expand(range).unwrap().join(" "), values);
        }
    }

    #[test]
    fn a_range_that_does_not_rise_or_has_no_end_is_refused() {
        for text in
            ["1..5", "5..1:1", "1..5:0", "1..5:-1", "5m..1h:5h", "1..x:1", "1s..never:1s", "1Gi..1h:1", "0..1e20:1"]
        {
            assert!(expand(text).is_err(), "{text}");
        }
    }

    proptest::proptest! {
        #[test]
        fn any_text_is_refused_or_has_values(text in "(\\.\\.|[-.:01m9é]|Ei|e99|h){0,9}") {
            proptest::prop_assert!(expand(&text).map_or(true, |values| !values.is_empty()));
        }
    }
}
