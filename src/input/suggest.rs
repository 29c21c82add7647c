//! What the user may have meant.

use super::{InputError, quoted};

/// The known name that `typed` is most likely a slip for.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let slips_allowed = (typed.chars().count() / 3).clamp(1, 4);
    known
        .into_iter()
        .filter(|name| name.len().abs_diff(typed.len()) <= slips_allowed && name.len() < 256)
        .map(|name| (strsim::osa_distance(&typed, &name.to_lowercase()), name))
        .filter(|&(slips, _)| slips <= slips_allowed)
        .min_by_key(|&(slips, _)| slips)
        .map(|(_, name)| name)
}

/// "unknown `what`", with the nearest name as its fix, or else the names to choose from.
pub fn unknown<'a>(what: &str, typed: &str, known: impl IntoIterator<Item = &'a str>) -> InputError {
    const MOST_LISTED: usize = 30;
    let known: Vec<&str> = known.into_iter().collect();
    let fix = match nearest(typed, known.iter().copied()) {
        Some(name) => format!("did you mean {}?", quoted(name)),
        None if known.is_empty() => format!("there is no {what} to name here; add one, or take this out"),
        None if known.len() > MOST_LISTED => format!("use one of {}, ...", known[..MOST_LISTED].join(", ")),
        None => format!("use one of {}", known.join(", ")),
    };
    InputError::new(format!("unknown {what} {}", quoted(typed))).fix(fix)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slips_and_letter_case_find_their_name() {
        let known = ["timeout", "timestamp", "StrictFIFO"];
        assert_eq!(nearest("timeuot", known), Some("timeout"));
        assert_eq!(nearest("strictfifo", known), Some("StrictFIFO"));
        assert_eq!(nearest("priority", known), None);
    }
}
