//! Suggests what the user may have meant by a name that is not known.

use crate::input::{Code, Diagnostic, quoted};

/// The known name that `typed` is most likely a misspelling of, if any is close enough.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let typos_allowed = (typed.chars().count() / 3).clamp(1, 4);
    known
        .into_iter()
        .filter(|name| name.len().abs_diff(typed.len()) <= typos_allowed && name.len() < 256)
        .map(|name| (strsim::osa_distance(&typed, &name.to_lowercase()), name))
        .filter(|&(typos, _)| typos <= typos_allowed)
        .min_by_key(|&(typos, _)| typos)
        .map(|(_, name)| name)
}

/// The error "unknown `what`". Its fix gives the nearest known name, or else the names to choose from.
pub fn unknown<'a>(what: &str, typed: &str, known: impl IntoIterator<Item = &'a str>) -> Diagnostic {
    const MOST_LISTED: usize = 30;
    let known: Vec<&str> = known.into_iter().collect();
    let fix = match nearest(typed, known.iter().copied()) {
        Some(name) => format!("did you mean {}?", quoted(name)),
        None if known.is_empty() => format!("there is no {what} to name here; add one, or take this out"),
        None if known.len() > MOST_LISTED => format!("use one of {}, ...", known[..MOST_LISTED].join(", ")),
        None => format!("use one of {}", known.join(", ")),
    };
    Diagnostic::error(format!("unknown {what} {}", quoted(typed))).help(fix).code(Code::UnknownName)
}

/// The error "unknown workload". Its fix gives only the nearest names, since a trace has too many to list.
pub fn unknown_workload<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Diagnostic {
    const MOST_LISTED: usize = 5;
    let lower: String = typed.to_lowercase().chars().take(256).collect();
    // A Workload's name contains its job's name, so a name that contains the typed text ranks first.
    let rank = |name: &'a str| {
        let shown: String = name.to_lowercase().chars().take(256).collect();
        let bare = shown.split_once('/').filter(|_| !lower.contains('/')).map_or(&*shown, |(_, bare)| bare);
        let typos = strsim::osa_distance(&lower, bare);
        (typos > 1 && !shown.contains(&lower), typos, name)
    };
    let mut nearest = std::collections::BinaryHeap::new();
    for name in known {
        nearest.push(rank(name));
        if nearest.len() > MOST_LISTED {
            nearest.pop();
        }
    }
    let nearest = nearest.into_sorted_vec();
    let fix = match &nearest[..] {
        [] => "there is no workload to name here; add one, or take this out".to_owned(),
        [(_, _, name)] | [(false, _, name), (true, ..), ..] => format!("did you mean {}?", quoted(name)),
        all => format!(
            "the nearest names are {}",
            all.iter().map(|&(.., name)| quoted(name)).collect::<Vec<_>>().join(", ")
        ),
    };
    Diagnostic::error(format!("unknown workload {}", quoted(typed))).help(fix).code(Code::UnknownName)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_workload_gets_the_nearest_names_of_many() {
        let names: Vec<_> = (0..100).map(|n| format!("eval-{n}")).chain(["lab/job-train-4fe1c".to_owned()]).collect();
        let answer = |typed| unknown_workload(typed, names.iter().map(String::as_str)).to_string();
        assert!(answer("train").ends_with("did you mean `lab/job-train-4fe1c`?"), "{}", answer("train"));
        assert!(answer("evaluate-77").contains("the nearest names are `eval-77`, "), "{}", answer("evaluate-77"));
    }

    #[test]
    fn slips_and_letter_case_find_their_name() {
        let known = ["timeout", "timestamp", "StrictFIFO"];
        assert_eq!(nearest("timeuot", known), Some("timeout"));
        assert_eq!(nearest("strictfifo", known), Some("StrictFIFO"));
        assert_eq!(nearest("priority", known), None);
    }
}
