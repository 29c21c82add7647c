//! Defines the tables that all commands print.

use std::fmt::{self, Display};

use comfy_table::{CellAlignment, Table, presets};

use crate::text::words::{count, printable};

/// Columns two spaces apart, with no rules, so that it pastes well. Text is set left and figures right.
pub struct TextTable {
    table: Table,
    text_columns: Vec<usize>,
}

impl TextTable {
    /// By default the first column holds text, and the others figures.
    pub fn new(header: impl IntoIterator<Item = impl Display>) -> TextTable {
        let mut table = Table::new();
        table.load_style(presets::NOTHING).set_header(cells(header));
        TextTable { table, text_columns: vec![0] }
    }

    /// Says which columns hold text.
    pub fn with_text_columns(self, columns: impl IntoIterator<Item = usize>) -> TextTable {
        TextTable { text_columns: columns.into_iter().collect(), ..self }
    }

    pub fn row(&mut self, row: impl IntoIterator<Item = impl Display>) {
        self.table.add_row(cells(row));
    }
}

fn cells(row: impl IntoIterator<Item = impl Display>) -> Vec<String> {
    row.into_iter().map(|cell| printable(&cell.to_string())).collect()
}

impl Display for TextTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = self.table.clone();
        for (index, column) in table.column_iter_mut().enumerate() {
            let is_text = self.text_columns.contains(&index);
            column.set_padding((0, 2));
            column.set_cell_alignment(if is_text { CellAlignment::Left } else { CellAlignment::Right });
        }
        f.write_str(&table.trim_fmt())
    }
}

/// A table of cells that are ready to show, on the terminal or in the report.
#[derive(serde::Serialize)]
pub struct Grid {
    /// May be empty.
    pub title: String,
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// The columns that hold text; the others hold figures.
    pub text_columns: Vec<usize>,
}

impl Grid {
    /// No title and no rows yet. The first column holds text.
    pub fn new<'a>(header: impl IntoIterator<Item = &'a str>) -> Grid {
        let header = header.into_iter().map(Into::into).collect();
        Grid { title: String::new(), header, rows: Vec::new(), text_columns: vec![0] }
    }

    pub fn row(&mut self, row: impl IntoIterator<Item = String>) {
        self.rows.push(row.into_iter().collect());
    }

    /// Keeps only the first `rows` rows, and says so in the title.
    pub fn cut_to(mut self, rows: usize) -> Grid {
        if self.rows.len() > rows {
            self.title += &format!(" The first {rows} of {} rows.", count(self.rows.len() as u64));
            self.rows.truncate(rows);
        }
        self
    }
}

impl Display for Grid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = TextTable::new(&self.header).with_text_columns(self.text_columns.iter().copied());
        for row in self.rows.iter() {
            table.row(row);
        }
        if self.title.is_empty() { table.fmt(f) } else { write!(f, "{}\n{table}", self.title) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_line_up_and_a_name_stays_on_its_line() {
        let mut table = TextTable::new(["queue", "waiting"]);
        table.row(["a\nb", "12"]);
        assert_eq!(table.to_string(), "queue  waiting\na\\nb        12");
    }
}
