//! Converts a sentence for the terminal into pieces for the page, with code marked and workloads linked.

use serde::Serialize;

use crate::model::SharedSort;
use crate::output::findings::CaseText;
use crate::text::words;

/// The workloads that a text may name.
#[derive(Clone, Copy)]
pub struct Mentions<'a> {
    pub workloads: &'a [String],
    /// In a comparison, the variant and seed of the run that the text is about.
    pub run: Option<(usize, u64)>,
}

impl<'a> From<&'a CaseText> for Mentions<'a> {
    fn from(case: &'a CaseText) -> Self {
        Mentions { workloads: &case.workloads, run: case.run }
    }
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Prose(Vec<Piece>);

#[derive(Debug, PartialEq, Serialize)]
#[serde(untagged)]
enum Piece {
    Text(String),
    Code { code: String },
    Link { workload: String, run: Option<(usize, String)> },
}

impl Prose {
    pub fn literal(text: &str) -> Prose {
        Prose(vec![Piece::Text(text.into())])
    }

    pub fn plain(text: &str) -> Prose {
        Prose::new(text, &[])
    }

    pub fn new(text: &str, mentions: &[Mentions]) -> Prose {
        let names = mentions.iter().flat_map(|each| each.workloads.iter().map(move |name| (name, each)));
        let mut links: Vec<_> = names.filter_map(|(name, each)| Some((place_of(name, text)?, name, each))).collect();
        links.shared_sort_by_key(|&(at, name, _)| (at, std::cmp::Reverse(name.len())));
        let (mut pieces, mut done) = (Vec::new(), 0);
        for (at, name, mentions) in links {
            if at >= done {
                pieces.extend(with_code(&text[done..at]).chain([link(name, mentions)]));
                done = at + name.len();
            }
        }
        pieces.extend(with_code(&text[done..]));
        Prose(pieces)
    }

    /// Links every workload in `mentions`: where the text names it, or else after the text.
    pub fn about(text: &str, mentions: Mentions) -> Prose {
        let Prose(mut pieces) = Prose::new(text, &[mentions]);
        let links = mentions.workloads.iter().map(|name| link(name, &mentions));
        let missing: Vec<_> = links.filter(|link| !pieces.contains(link)).collect();
        for (index, link) in missing.into_iter().enumerate() {
            pieces.extend([Piece::Text(if index == 0 { " See " } else { ", " }.into()), link]);
        }
        Prose(pieces)
    }

    /// A paragraph for each line. Only lists of unfinished workloads get links: elsewhere a name like `a` or `3` is a
    /// word.
    pub fn notes(notes: impl Iterator<Item = String>, mentions: &[Mentions]) -> Vec<Prose> {
        let line = |line: &str| {
            let is_list = line.starts_with("Unfinished: ") || line.ends_with(" unfinished.");
            Prose::new(line, if is_list { mentions } else { &[] })
        };
        notes.flat_map(|note| note.lines().map(line).collect::<Vec<_>>()).collect()
    }
}

fn link(name: &str, mentions: &Mentions) -> Piece {
    Piece::Link { workload: name.into(), run: mentions.run.map(|(variant, seed)| (variant, seed.to_string())) }
}

/// The offset of the name in the text, if it occurs exactly once as a whole word.
fn place_of(name: &str, text: &str) -> Option<usize> {
    let stands_alone = |&at: &usize| {
        let after = text[at + name.len()..].trim_start_matches([',', '.', ':', ';']);
        (at == 0 || text[..at].ends_with(' ')) && after.chars().next().is_none_or(char::is_whitespace)
    };
    let mut places = text.match_indices(name).map(|(at, _)| at).filter(stands_alone);
    places.next().filter(|_| places.next().is_none() && words::printable(name) == name)
}

/// Splits text into parts, each with whether it is code, which is text between a pair of backticks.
pub fn split_code(text: &str) -> impl Iterator<Item = (bool, &str)> {
    let ticks = text.matches('`').count();
    let parts = text.splitn(ticks - ticks % 2 + 1, '`').enumerate().filter(|(_, part)| !part.is_empty());
    parts.map(|(index, part)| (index % 2 == 1, part))
}

fn with_code(text: &str) -> impl Iterator<Item = Piece> {
    split_code(text)
        .map(|(is_code, part)| if is_code { Piece::Code { code: part.into() } } else { Piece::Text(part.into()) })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(Prose(pieces): Prose) -> String {
        let piece = |piece| match piece {
            Piece::Text(text) => text,
            Piece::Code { code } => format!("<{code}>"),
            Piece::Link { workload, .. } => format!("[{workload}]"),
        };
        pieces.into_iter().map(piece).collect()
    }

    fn about(text: &str, names: &[&str]) -> String {
        let workloads: Vec<_> = names.iter().map(ToString::to_string).collect();
        shown(Prose::about(text, Mentions { workloads: &workloads, run: None }))
    }

    #[test]
    fn a_pair_of_backticks_is_code_and_a_lone_one_is_text() {
        assert_eq!(shown(Prose::plain("try `until`, or ` alone")), "try <until>, or ` alone");
    }

    #[test]
    fn a_name_is_linked_only_where_it_is_a_whole_word() {
        assert_eq!(about("job-10 preempts job-1.", &["job-1", "job-10"]), "[job-10] preempts [job-1].");
        assert_eq!(about("workload 4 waited 4.5s", &["4"]), "workload [4] waited 4.5s");
        assert_eq!(about("`x` fits", &["`x`"]), "[`x`] fits");
    }

    #[test]
    fn a_name_that_is_also_a_word_of_the_sentence_is_linked_after_it() {
        assert_eq!(about("a waited a day for b.", &["a", "b"]), "a waited a day for [b]. See [a]");
    }
}
