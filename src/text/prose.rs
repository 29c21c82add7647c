//! Defines text in which code and the names of workloads are marked, so that each output can show them in its own way.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::words;

/// A sentence or a part of one. It displays as a terminal shows it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredProse")]
pub struct Prose(pub Vec<Span>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Span {
    Text(String),
    Code {
        code: String,
    },
    Workload {
        workload: String,
        /// The variant and the seed, where there are several runs. A JavaScript number could not hold every seed.
        run: Option<(usize, String)>,
    },
}

/// Shards before format 3 hold plain strings.
#[derive(Deserialize)]
#[serde(untagged)]
enum StoredProse {
    Spans(Vec<Span>),
    Plain(String),
}

/// Joins strings and other [`Prose`] into one.
macro_rules! prose {
    ($($part:expr),+ $(,)?) => { $crate::text::Prose::join(&mut [$($crate::text::Prose::from($part)),+]) };
}
pub(crate) use prose;

impl Prose {
    pub fn join(parts: &mut [Prose]) -> Prose {
        Prose(parts.iter_mut().flat_map(|part| std::mem::take(&mut part.0)).collect())
    }

    /// Reads a message that has its code between backticks, as a diagnostic does. A lone backtick stays text.
    pub fn with_code(message: &str) -> Prose {
        let ticks = message.matches('`').count();
        let span = |(index, part): (usize, &str)| match index % 2 {
            0 => Span::Text(part.into()),
            _ => Span::Code { code: part.into() },
        };
        Prose(message.splitn(ticks - ticks % 2 + 1, '`').enumerate().map(span).collect())
    }

    pub fn workload(name: &str) -> Prose {
        Prose(vec![Span::Workload { workload: name.into(), run: None }])
    }

    /// `a`, `a and b`, `a, b, c, d, e and 12 more`. Only the items that are named go through `show`.
    pub fn some_of<T>(items: impl IntoIterator<Item = T>, show: impl FnMut(T) -> Prose) -> Prose {
        let mut items = items.into_iter();
        Prose::list(items.by_ref().take(words::NAMED).map(show).collect(), items.count())
    }

    fn list(mut items: Vec<Prose>, more: usize) -> Prose {
        if more > 0 {
            items.push(format!("{} more", words::count(more as u64)).into());
        }
        let (count, mut spans) = (items.len(), Vec::new());
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                spans.push(Span::Text(if index + 1 == count { " and " } else { ", " }.into()));
            }
            spans.extend(item.0);
        }
        Prose(spans)
    }

    /// Says in which run the workloads are to be looked up.
    pub fn in_run(mut self, variant: usize, seed: u64) -> Prose {
        for span in &mut self.0 {
            if let Span::Workload { run, .. } = span {
                *run = Some((variant, seed.to_string()));
            }
        }
        self
    }
}

impl<T: AsRef<str>> From<T> for Prose {
    fn from(text: T) -> Prose {
        Prose(vec![Span::Text(text.as_ref().into())])
    }
}

impl From<&Prose> for Prose {
    fn from(prose: &Prose) -> Prose {
        prose.clone()
    }
}

impl From<StoredProse> for Prose {
    fn from(stored: StoredProse) -> Prose {
        match stored {
            StoredProse::Spans(spans) => Prose(spans),
            StoredProse::Plain(text) => Prose::with_code(&text),
        }
    }
}

impl fmt::Display for Prose {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|span| match span {
            Span::Text(text) => f.write_str(text),
            Span::Code { code } => write!(f, "`{code}`"),
            Span::Workload { workload, .. } => f.write_str(&words::printable(workload)),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pair_of_backticks_is_code_and_a_lone_one_is_text() {
        let prose = Prose::with_code("try `until`, or ` alone");
        assert_eq!(serde_json::to_string(&prose).unwrap(), r#"["try ",{"code":"until"},", or ` alone"]"#);
        assert_eq!(prose.to_string(), "try `until`, or ` alone");
    }

    #[test]
    fn a_name_that_is_also_a_word_is_marked_only_where_it_is_the_name() {
        let prose = prose![Prose::workload("a"), " waited a day"].in_run(1, u64::MAX);
        let stored = serde_json::to_string(&prose).unwrap();
        assert_eq!(stored, r#"[{"workload":"a","run":[1,"18446744073709551615"]}," waited a day"]"#);
        assert_eq!(serde_json::from_str::<Prose>(&stored).unwrap(), prose);
    }
}
