//! Renders a document for a terminal. Control characters are spelt out, so that no name can move the cursor.

use std::fmt::{self, Display};

use comfy_table::{CellAlignment, Table, presets};

use super::{Block, ColumnKind, Document, Medium, TextTable};
use crate::text::Prose;
use crate::text::words::printable;

impl Display for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, part) in self.parts(Medium::Text).enumerate() {
            if index > 0 {
                f.write_str(if part.is_attached { "\n" } else { "\n\n" })?;
            }
            f.write_str(lines(&part.block).join("\n").trim_end())?;
        }
        Ok(())
    }
}

fn lines(block: &Block) -> Vec<String> {
    match block {
        Block::Headline(lines) | Block::Paragraph(lines) => item("", lines),
        Block::List(items) => items.iter().flat_map(|(marker, lines)| item(marker, lines)).collect(),
        Block::Table(table) => table.printed(),
        Block::Commands(commands) => commands.iter().map(|command| format!("  {}", printable(command))).collect(),
        Block::Listing(_, text) => text.lines().map(printable).collect(),
        Block::Finding { title, cases, advice } => item("- ", &[title.into(), cases[0].clone(), advice.clone()]),
        Block::Folded(_, block) => lines(block),
    }
}

/// Lines that stand under each other, the first after `marker`.
fn item(marker: &str, lines: &[Prose]) -> Vec<String> {
    let line = |(index, line): (usize, &Prose)| {
        format!("{:2$}{}", if index == 0 { marker } else { "" }, printable(&line.to_string()), marker.len())
    };
    lines.iter().enumerate().map(line).collect()
}

impl TextTable {
    /// The caption's lines, then the table's. Columns are two spaces apart, with no rules, so that they paste well.
    pub fn printed(&self) -> Vec<String> {
        let ((caption, rows), mut table) = (self.cut_to(self.printed_rows), Table::new());
        table.load_style(presets::NOTHING).add_rows(self.lines(rows, printable));
        for (column, own) in table.column_iter_mut().zip(&self.columns) {
            let alignment = if own.kind == ColumnKind::Figure { CellAlignment::Right } else { CellAlignment::Left };
            column.set_padding((0, 2)).set_cell_alignment(alignment);
        }
        caption.iter().map(String::as_str).chain(table.trim_fmt().lines()).map(printable).collect()
    }
}
