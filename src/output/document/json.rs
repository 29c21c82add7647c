//! Renders a document for `-o json`: the parts that a terminal prints, with each table's cells apart.

use serde_json::{Value, json};

use super::{Block, Document, Medium};
use crate::text::{Prose, program};

/// The sentences that are the answer itself, as the report leads with them.
pub fn answer(document: &Document) -> Value {
    let mut sentences = Vec::new();
    for part in document.parts(Medium::Report) {
        if let Block::Headline(own) = &part.block {
            sentences.extend(lines(own));
        }
    }
    sentences.into()
}

pub fn parts(document: &Document) -> Value {
    let mut parts = Vec::new();
    for part in document.parts(Medium::Text) {
        let mut shown = block(&part.block);
        shown["topic"] = json!(part.topic);
        parts.push(shown);
    }
    parts.into()
}

fn lines(lines: &[Prose]) -> Vec<String> {
    lines.iter().map(Prose::to_string).collect()
}

fn block(block: &Block) -> Value {
    let text = |kind: &str, lines: Vec<String>| json!({"kind": kind, "lines": lines});
    match block {
        Block::Headline(own) => text("headline", lines(own)),
        Block::Paragraph(own) => text("paragraph", lines(own)),
        Block::List(items) => {
            let item = |(marker, own): &(String, Vec<Prose>)| format!("{marker}{}", lines(own).join("\n"));
            text("list", items.iter().map(item).collect())
        }
        Block::Commands(commands) => text("commands", commands.iter().map(|each| program::as_called(each)).collect()),
        Block::Listing(_, code) => text("listing", code.lines().map(str::to_owned).collect()),
        Block::Finding { title, cases, advice } => {
            text("finding", [vec![title.clone()], lines(cases), vec![advice.to_string()]].concat())
        }
        Block::Table(table) => {
            let (caption, rows) = table.cut_to(usize::MAX);
            let mut rows = table.lines(rows, str::to_owned);
            json!({"kind": "table", "lines": caption, "columns": rows.next(), "rows": Vec::from_iter(rows)})
        }
        Block::Folded(_, inner) => self::block(inner),
    }
}
