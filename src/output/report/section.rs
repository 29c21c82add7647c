//! The parts of the page that are words and tables.

use serde::Serialize;

use super::Origin;
use super::prose::{Mentions, Prose};
use super::table::Table;
use crate::output::Grid;
use crate::output::findings::Told;

#[derive(Serialize)]
pub struct Section {
    id: &'static str,
    heading: &'static str,
    blocks: Vec<Block>,
}

impl Section {
    /// `None` if it has nothing to say.
    pub fn new(id: &'static str, heading: &'static str, blocks: impl IntoIterator<Item = Block>) -> Option<Section> {
        let blocks: Vec<_> = blocks.into_iter().collect();
        (!blocks.is_empty()).then_some(Section { id, heading, blocks })
    }
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Block {
    Text { prose: Prose },
    List { items: Vec<Prose> },
    Code { text: String },
    Table(Table),
    Finding { title: String, cases: Vec<Prose>, advice: Prose },
    Folded { summary: &'static str, blocks: Vec<Block> },
}

impl Block {
    pub fn text(text: &str) -> Block {
        Block::Text { prose: Prose::plain(text) }
    }

    pub fn code(text: impl Into<String>) -> Block {
        Block::Code { text: text.into() }
    }

    pub fn table(grid: Grid) -> Block {
        Block::Table(grid.into())
    }
}

pub fn findings(told: &[Told]) -> Option<Section> {
    let block = |told: &Told| Block::Finding {
        title: told.title.clone(),
        cases: told.cases.iter().map(|case| Prose::about(&case.text, case.into())).collect(),
        advice: Prose::plain(told.advice),
    };
    Section::new("findings", "What went wrong", told.iter().map(block))
}

/// The warnings, and how to get the same results again.
pub fn closing(origin: &Origin, mentions: &[Mentions], reruns: Option<Block>) -> Vec<Section> {
    let warnings: Vec<_> = origin.warnings.iter().map(|warning| Prose::new(warning, mentions)).collect();
    let warnings = if warnings.is_empty() { Block::text("None.") } else { Block::List { items: warnings } };
    let sources = [
        Block::code(origin.command),
        Block::text(concat!("Made by kueue-sim ", env!("CARGO_PKG_VERSION"), ", from:")),
        Block::List { items: origin.inputs.iter().map(|input| Prose::literal(input)).collect() },
    ];
    let reproduce = Section::new("reproduce", "Reproduce it", sources.into_iter().chain(reruns));
    Section::new("warnings", "Warnings", [warnings]).into_iter().chain(reproduce).collect()
}
