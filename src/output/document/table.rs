//! Defines a document's tables, which are built column by column.

use serde::Serialize;

use crate::text::words;

#[derive(Default)]
pub struct TextTable {
    /// The lines above the table.
    pub caption: Vec<String>,
    pub columns: Vec<Column>,
    /// How many rows there are, including any that the columns leave out.
    pub total_rows: usize,
    /// The most rows that a terminal prints.
    pub printed_rows: usize,
    /// The file that has all the rows.
    pub whole_in: Option<&'static str>,
}

pub struct Column {
    pub kind: ColumnKind,
    pub title: Cell,
    /// The figure that the column is about, where only an earlier column's title names it.
    pub continues: Option<&'static str>,
    pub cells: Vec<Cell>,
}

/// Figures are set right, and all else left.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ColumnKind {
    Text,
    Figure,
    Workload,
    Variant,
    /// A verdict on the row.
    Verdict,
    /// A bar chart, with one character for each unit of length.
    Bar,
}

#[derive(Clone)]
pub struct Cell {
    pub text: String,
    /// The program's own word in the cell, which the report explains if it has a definition.
    pub term: Option<&'static str>,
}

/// Text that is fixed in the program is a term. A user's text, which is a `String`, never is.
impl From<&'static str> for Cell {
    fn from(term: &'static str) -> Cell {
        Cell { text: term.into(), term: Some(term) }
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Cell {
        Cell { text, term: None }
    }
}

impl TextTable {
    /// Begins a table with a row for each of `rows`.
    pub fn of<T>(rows: &[T]) -> TableBuilder<'_, T> {
        let table = TextTable { total_rows: rows.len(), printed_rows: usize::MAX, ..TextTable::default() };
        TableBuilder { rows, table }
    }

    /// The caption, and the number of rows, of a table that shows at most `most` rows.
    pub(super) fn cut_to(&self, most: usize) -> (Vec<String>, usize) {
        let rows = self.columns.first().map_or(0, |column| column.cells.len()).min(most);
        let mut caption = self.caption.clone();
        if rows < self.total_rows {
            let rest = self.whole_in.map_or(" rows".into(), |file| format!("; {file} has all"));
            let (start, total) = (caption.pop().unwrap_or_default(), words::count(self.total_rows as u64));
            caption.push(format!("{start} The first {rows} of {total}{rest}."));
        }
        caption.retain(|line| !line.is_empty());
        (caption, rows)
    }

    /// The titles, and then the first `rows` rows.
    pub(super) fn lines(&self, rows: usize, escape: fn(&str) -> String) -> impl Iterator<Item = Vec<String>> {
        (0..=rows).map(move |line| {
            let cell =
                |column: &Column| escape(&line.checked_sub(1).map_or(&column.title, |at| &column.cells[at]).text);
            self.columns.iter().map(cell).collect()
        })
    }
}

pub struct TableBuilder<'a, T> {
    rows: &'a [T],
    table: TextTable,
}

impl<'a, T> TableBuilder<'a, T> {
    /// Keeps only the first rows. The caption will say so.
    pub fn first(self, rows: usize) -> Self {
        TableBuilder { rows: &self.rows[..self.rows.len().min(rows)], ..self }
    }

    pub fn column<C: Into<Cell>>(&mut self, kind: ColumnKind, title: impl Into<Cell>, cell: impl Fn(&'a T) -> C) {
        self.push(kind, title.into(), &|row| cell(row).into());
    }

    pub fn text<C: Into<Cell>>(&mut self, title: impl Into<Cell>, cell: impl Fn(&'a T) -> C) {
        self.column(ColumnKind::Text, title, cell);
    }

    pub fn figure<C: Into<Cell>>(&mut self, title: impl Into<Cell>, cell: impl Fn(&'a T) -> C) {
        self.column(ColumnKind::Figure, title, cell);
    }

    /// Adds a column of figures for each title, from the first cells of each row. All but the first column continue
    /// `figure`.
    pub fn figures(&mut self, figure: Option<&'static str>, titles: &[Cell], cells: &dyn Fn(&'a T) -> Vec<Cell>) {
        let rows: Vec<_> = self.rows.iter().map(cells).collect();
        for (index, title) in titles.iter().cloned().enumerate() {
            let (continues, cells) = (figure.filter(|_| index > 0), rows.iter().map(|row| row[index].clone()));
            self.table.columns.push(Column { kind: ColumnKind::Figure, title, continues, cells: cells.collect() });
        }
    }

    pub fn finish(self, caption: impl Into<String>) -> TextTable {
        TextTable { caption: vec![caption.into()], ..self.table }
    }

    fn push(&mut self, kind: ColumnKind, title: Cell, cell: &dyn Fn(&'a T) -> Cell) {
        self.table.columns.push(Column { kind, title, continues: None, cells: self.rows.iter().map(cell).collect() });
    }
}
