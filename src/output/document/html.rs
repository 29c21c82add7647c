//! Renders a document for the report: the headline as HTML, and all else as data that `web/sections.js` lays out.

use serde_json::{Value, json};

use super::table::Column;
use super::{Block, ColumnKind, Document, Medium, TextTable, terms};
use crate::text::words::printable;
use crate::text::{Prose, Span};

/// The lines of the headline as HTML, so that they can be read without scripts.
pub fn headline(document: &Document) -> Vec<String> {
    let mut html = Vec::new();
    for part in document.parts(Medium::Report) {
        if let Block::Headline(lines) = &part.block {
            html.extend(lines.iter().map(line));
        }
    }
    html
}

pub fn line(line: &Prose) -> String {
    let span = |span: &Span| match span {
        Span::Code { code } => format!("<code>{}</code>", escape(code)),
        Span::Text(text) | Span::Workload { workload: text, .. } => escape(text),
    };
    line.0.iter().map(span).collect()
}

/// Escapes text for the content of an element. Not safe for an attribute.
pub fn escape(text: &str) -> String {
    printable(text).replace('&', "&amp;").replace('<', "&lt;")
}

/// The block as `Block`s of `web/shapes.d.ts`.
pub fn block(block: &Block) -> Vec<Value> {
    let code = |text: &String| json!({"kind": "code", "text": text});
    vec![match block {
        Block::Headline(lines) | Block::Paragraph(lines) => {
            return lines.iter().map(|line| json!({"kind": "text", "prose": line})).collect();
        }
        Block::Commands(commands) => return commands.iter().map(code).collect(),
        Block::List(items) => {
            let items: Vec<_> = items.iter().map(|(_, lines)| Prose::join(&mut lines.clone())).collect();
            json!({"kind": "list", "items": items})
        }
        Block::Table(each) => table(each),
        Block::Listing(_, text) => code(text),
        Block::Finding { title, cases, advice } => {
            json!({"kind": "finding", "title": title, "cases": cases, "advice": advice})
        }
        Block::Folded(summary, inner) => json!({"kind": "folded", "summary": summary, "blocks": self::block(inner)}),
    }]
}

fn table(table: &TextTable) -> Value {
    let is_blank = |column: &Column| column.cells.iter().chain([&column.title]).all(|cell| cell.text.is_empty());
    let mut columns: Vec<_> = table.columns.iter().filter(|column| !is_blank(column)).collect();
    // A verdict goes next to the row's name, where the narrowest page still shows it.
    if let Some(verdict @ 1..) = columns.iter().position(|column| column.kind == ColumnKind::Verdict) {
        columns[1..=verdict].rotate_right(1);
    }
    let column = |column: &&Column| {
        let cells: Vec<_> = column.cells.iter().map(|cell| &cell.text).collect();
        json!({"kind": column.kind, "title": title(column), "cells": cells})
    };
    let (caption, columns) = (table.cut_to(usize::MAX).0.join("\n"), Vec::from_iter(columns.iter().map(column)));
    json!({"kind": "table", "caption": caption, "columns": columns, "terms": terms::used_in(table), "has_cost": terms::has_cost(table)})
}

/// A title that can be understood alone, since the page may split a column from its neighbours.
fn title(column: &Column) -> String {
    let own = match (column.title.text.as_str(), column.kind) {
        ("", ColumnKind::Verdict) => "outcome",
        ("", ColumnKind::Figure) => "change",
        (title, _) => title,
    };
    column.continues.map_or(own.into(), |figure| format!("{figure}, {own}"))
}
