//! Expands Slurm's host lists, such as `gpu[01-16,20],login1`.

use crate::input::syntax::limits;
use crate::input::{Diagnostic, quoted};

/// The longest name that Kubernetes allows a node.
const LONGEST_NAME: usize = 253;

/// Splits at the separators that stand outside brackets and parentheses.
pub fn split_outside_brackets(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    text.split(move |each| {
        depth += i32::from(matches!(each, '[' | '(')) - i32::from(matches!(each, ']' | ')'));
        each == separator && depth == 0
    })
}

pub fn expand(list: &str) -> Result<Vec<String>, Diagnostic> {
    let malformed = || {
        Diagnostic::error(format!("{} is not a list of node names", quoted(list)))
            .help("write it like gpu[01-16,20]; if sinfo cut it short, add -N")
    };
    // No host name has a space, so this is a spreadsheet's own name for one node.
    if split_outside_brackets(list, ',').any(|pattern| pattern.trim().contains(' ') && !pattern.contains('[')) {
        return Ok(vec![list.to_owned()]);
    }
    let mut all = Vec::new();
    for pattern in split_outside_brackets(list, ',').map(str::trim).filter(|pattern| !pattern.is_empty()) {
        let (mut names, mut rest) = (vec![String::new()], pattern);
        while let Some((prefix, after)) = rest.split_once('[') {
            let (ranges, suffix) = after.split_once(']').ok_or_else(malformed)?;
            let mut longer = Vec::new();
            for name in &names {
                for range in ranges.split(',').map(str::trim) {
                    let (first, last) = range.split_once('-').unwrap_or((range, range));
                    let (width, bounds) = (first.len(), first.parse::<u64>().ok().zip(last.parse::<u64>().ok()));
                    let is_short = name.len() + prefix.len() + width <= LONGEST_NAME;
                    let (first, last) =
                        bounds.filter(|(first, last)| first <= last && is_short).ok_or_else(malformed)?;
                    limits::NODES.check((last - first).saturating_add((all.len() + longer.len() + 1) as u64))?;
                    longer.extend((first..=last).map(|number| format!("{name}{prefix}{number:0width$}")));
                }
            }
            (names, rest) = (longer, suffix);
        }
        if rest.contains(']') || rest.len() > LONGEST_NAME {
            return Err(malformed());
        }
        all.extend(names.into_iter().map(|name| name + rest));
    }
    Ok(all)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_keep_their_zeros_and_multiply() {
        assert_eq!(expand("gpu[08-10,12],login").unwrap(), ["gpu08", "gpu09", "gpu10", "gpu12", "login"]);
        assert_eq!(expand("rack 1, top").unwrap(), ["rack 1, top"]);
        assert_eq!(expand("r[1-2]n[9-10]-ib").unwrap(), ["r1n9-ib", "r1n10-ib", "r2n9-ib", "r2n10-ib"]);
    }

    #[test]
    fn a_list_that_is_cut_short_reversed_or_endless_is_refused() {
        for list in ["gpu[01-04,07", "gpu[4-1]", "gpu[a]", "gpu01]", "n[0-18446744073709551615]"] {
            assert!(expand(list).is_err(), "{list}");
        }
    }
}
