//! Defines the document that each command builds for its answer, and renders it for a terminal, as Markdown and for the
//! report. A document holds users' text as it is; each renderer escapes it.

pub mod html;
pub mod json;
pub mod markdown;
mod table;
mod terminal;
mod terms;

use serde::Serialize;

pub use self::table::{Cell, ColumnKind, TableBuilder, TextTable};
use crate::text::Prose;

/// An answer's parts, in the order in which a terminal prints them.
#[derive(Default)]
pub struct Document(Vec<Part>);

pub struct Part {
    pub topic: Topic,
    pub block: Block,
    only_in: Option<Medium>,
    /// Whether a terminal leaves no blank line before the part.
    is_attached: bool,
}

/// What a part is about. The report has a section for each topic, with the topic as its id.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Topic {
    Answer,
    /// What was run, and the caveats.
    Context,
    Changes,
    Gate,
    Verdicts,
    Teams,
    Findings,
    Figures,
    Submitted,
    Evicted,
    Moved,
    Waiting,
    NodesBack,
    Running,
    Warnings,
    Reproduce,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Medium {
    /// The terminal and Markdown.
    Text,
    Report,
}

/// Each [`Prose`] is one line. A block with no lines, items or rows is not shown.
pub enum Block {
    /// The answer itself, a sentence to a line.
    Headline(Vec<Prose>),
    Paragraph(Vec<Prose>),
    /// Each item's marker, such as `1. `, and its lines.
    List(Vec<(String, Vec<Prose>)>),
    Table(TextTable),
    /// Commands to paste into a shell.
    Commands(Vec<String>),
    /// A language, and lines in it.
    Listing(&'static str, String),
    /// One kind of thing that went wrong. A terminal shows only the first case.
    Finding {
        title: String,
        cases: Vec<Prose>,
        advice: Prose,
    },
    /// A summary, and the block that it opens in the report.
    Folded(&'static str, Box<Block>),
}

impl Document {
    pub fn add(&mut self, topic: Topic, block: impl Into<Block>) {
        self.0.push(Part { topic, block: block.into(), only_in: None, is_attached: false });
    }

    pub fn add_only(&mut self, medium: Medium, topic: Topic, block: impl Into<Block>) {
        self.0.push(Part { topic, block: block.into(), only_in: Some(medium), is_attached: false });
    }

    /// Continues the last part, with its topic and in its medium.
    pub fn attach(&mut self, block: impl Into<Block>) {
        let last = self.0.last().expect("a part to continue");
        self.0.push(Part { block: block.into(), is_attached: true, ..*last });
    }

    /// Continues the last part in every medium, for a part whose heading only some media show.
    pub fn attach_in_all(&mut self, block: Block) {
        self.attach(block);
        self.0.last_mut().expect("the part just added").only_in = None;
    }

    pub fn parts(&self, medium: Medium) -> impl Iterator<Item = &Part> {
        self.0.iter().filter(move |part| part.only_in.is_none_or(|only| only == medium) && !part.block.is_empty())
    }
}

impl Block {
    pub fn headline(lines: impl IntoIterator<Item = impl Into<Prose>>) -> Block {
        Block::Headline(lines.into_iter().map(Into::into).collect())
    }

    /// A list of one-line items that all have the same marker.
    pub fn list(marker: &str, items: impl IntoIterator<Item = impl Into<Prose>>) -> Block {
        Block::List(items.into_iter().map(|item| (marker.to_owned(), vec![item.into()])).collect())
    }

    fn is_empty(&self) -> bool {
        match self {
            Block::Headline(lines) | Block::Paragraph(lines) | Block::Finding { cases: lines, .. } => lines.is_empty(),
            Block::List(items) => items.is_empty(),
            Block::Table(table) => table.total_rows == 0,
            Block::Commands(commands) => commands.is_empty(),
            Block::Listing(..) | Block::Folded(..) => false,
        }
    }
}

impl From<TextTable> for Block {
    fn from(table: TextTable) -> Block {
        Block::Table(table)
    }
}

impl From<String> for Block {
    fn from(line: String) -> Block {
        vec![line].into()
    }
}

impl<T: Into<Prose>> From<Vec<T>> for Block {
    fn from(lines: Vec<T>) -> Block {
        Block::Paragraph(lines.into_iter().map(Into::into).collect())
    }
}

impl<T: Into<Block>> From<Option<T>> for Block {
    fn from(block: Option<T>) -> Block {
        block.map_or(Block::Paragraph(Vec::new()), Into::into)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NAME: &str = "`a`\n<b>|";

    fn table() -> TextTable {
        let mut table = TextTable::of(&[NAME, "c"]);
        table.text("queue", |name| name.to_string());
        table.figure("lost", |_| 12.to_string());
        table.column(ColumnKind::Verdict, "", |_| "hurt");
        table.finish("Queues.")
    }

    #[test]
    fn a_name_stays_text_in_each_renderer() {
        let block = Block::headline([NAME]);
        assert_eq!(markdown::block(&block, 0), r"\`a\`\\n\<b\>\|");
        assert_eq!(html::block(&block)[0]["prose"], serde_json::json!([NAME]));
        let mut document = Document::default();
        document.add(Topic::Answer, block);
        assert_eq!(html::headline(&document), [r"`a`\n&lt;b>|"]);
        assert_eq!(document.to_string(), r"`a`\n<b>|");
    }

    #[test]
    fn a_terminal_gets_its_own_parts_and_says_that_a_table_is_cut() {
        let mut document = Document::default();
        document.add_only(Medium::Report, Topic::Answer, "For the report.".to_owned());
        document.add(Topic::Context, None::<String>);
        document.add(Topic::Teams, TextTable { printed_rows: 1, ..table() });
        document.attach(Block::List(vec![("1. ".into(), vec!["one".into(), "two".into()])]));
        let printed = "Queues. The first 1 of 2 rows.\nqueue      lost\n`a`\\n<b>|    12  hurt\n1. one\n   two";
        assert_eq!(document.to_string(), printed);
    }

    #[test]
    fn the_report_puts_a_verdict_beside_the_name_and_explains_only_the_program_s_own_words() {
        let mut table = table();
        table.columns[0].cells[1] = "cost".to_owned().into();
        let shown = &html::block(&table.into())[0];
        assert_eq!([0, 1, 2].map(|at| shown["columns"][at]["title"].clone()), ["queue", "outcome", "lost"]);
        let terms: Vec<_> = shown["terms"].as_array().unwrap().iter().map(|term| term[0].clone()).collect();
        assert_eq!(terms, ["hurt", "lost"]);
    }
}
