//! Builds the sections of the page that hold text and tables.

use serde::Serialize;

use super::ReportOrigin;
use super::prose::{Mentions, Prose};
use super::table::HtmlTable;
use crate::output::Grid;
use crate::output::findings::FindingText;

#[derive(Serialize)]
pub struct Section {
    id: &'static str,
    heading: &'static str,
    blocks: Vec<SectionBlock>,
}

impl Section {
    /// `None` if there are no blocks.
    pub fn new(
        id: &'static str,
        heading: &'static str,
        blocks: impl IntoIterator<Item = SectionBlock>,
    ) -> Option<Section> {
        let blocks: Vec<_> = blocks.into_iter().collect();
        (!blocks.is_empty()).then_some(Section { id, heading, blocks })
    }
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum SectionBlock {
    Text { prose: Prose },
    List { items: Vec<Prose> },
    Code { text: String },
    Table(HtmlTable),
    Finding { title: String, cases: Vec<Prose>, advice: Prose },
    Folded { summary: &'static str, blocks: Vec<SectionBlock> },
}

impl SectionBlock {
    pub fn text(text: &str) -> SectionBlock {
        SectionBlock::Text { prose: Prose::plain(text) }
    }

    pub fn code(text: impl Into<String>) -> SectionBlock {
        SectionBlock::Code { text: text.into() }
    }

    pub fn table(grid: Grid) -> SectionBlock {
        SectionBlock::Table(grid.into())
    }
}

pub fn findings(told: &[FindingText]) -> Option<Section> {
    let block = |told: &FindingText| SectionBlock::Finding {
        title: told.title.clone(),
        cases: told.cases.iter().map(|case| Prose::about(&case.text, case.into())).collect(),
        advice: Prose::plain(told.advice),
    };
    Section::new("findings", "What went wrong", told.iter().map(block))
}

/// The warnings, and how to get the same results again.
pub fn closing(origin: &ReportOrigin, mentions: &[Mentions], reruns: Option<SectionBlock>) -> Vec<Section> {
    let warnings: Vec<_> = origin.warnings.iter().map(|warning| Prose::new(warning, mentions)).collect();
    let warnings =
        if warnings.is_empty() { SectionBlock::text("None.") } else { SectionBlock::List { items: warnings } };
    let sources = [
        SectionBlock::code(origin.command),
        SectionBlock::text(concat!("Made by kueue-sim ", env!("CARGO_PKG_VERSION"), ", from:")),
        SectionBlock::List { items: origin.inputs.iter().map(|input| Prose::literal(input)).collect() },
    ];
    let reproduce = Section::new("reproduce", "Reproduce it", sources.into_iter().chain(reruns));
    Section::new("warnings", "Warnings", [warnings]).into_iter().chain(reproduce).collect()
}
