//! Splits sacct's output into records. It quotes nothing, so a field may hold the delimiter or a line break.

use crate::input::Diagnostic;
use crate::input::syntax::limits;
use crate::input::trace::Source;
use crate::input::trace::spec::TraceSettings;
use crate::input::trace::table::{Cells, CsvTable, lines, same_name, trim};

use super::{guess, header};

/// Fields that hold whatever a user typed.
const FREE_TEXT: [&str; 6] = ["JobName", "SubmitLine", "Constraints", "Comment", "AdminComment", "WorkDir"];
/// How many records are looked at to tell the columns of a file with no header.
const SAMPLE: usize = 5000;

pub struct Records<'t> {
    pub header: Vec<String>,
    pub header_line: u32,
    /// Whether the header was worked out from the values.
    pub is_guessed: bool,
    text: &'t str,
    form: RecordForm<'t>,
}

enum RecordForm<'t> {
    /// As `--parsable2` writes it, with any `--delimiter`.
    Delimited(&'t str),
    /// As sacct writes it for a terminal: the places of the columns, which a line of dashes shows.
    Aligned(Vec<std::ops::Range<usize>>),
    /// Saved again by a spreadsheet.
    Table(CsvTable<'t>),
}

impl<'t> Records<'t> {
    pub fn new(Source { text, file, spec }: Source<'t>) -> Result<Records<'t>, Diagnostic> {
        let Some((header_line, line)) = header::find(text) else { return Records::headless(text, spec) };
        let delimiter = header::delimiter(line);
        let (header, form) = match delimiter {
            _ if matches!(delimiter, "," | ";" | "\t") || line.starts_with('"') => {
                let table = CsvTable::find(text, file, header::is_known)?;
                (table.header.clone(), RecordForm::Table(table))
            }
            "" => {
                let dashes = lines(text).nth(header_line as usize).map_or("", |(_, line)| line);
                let places = aligned_places(dashes).ok_or_else(|| {
                    file.line(header_line)
                        .error("nothing shows where the columns part")
                        .help("run sacct with --parsable2")
                })?;
                (line.split_whitespace().map(str::to_owned).collect(), RecordForm::Aligned(places))
            }
            _ => (line.split(delimiter).map(|name| trim(name).to_owned()).collect(), RecordForm::Delimited(delimiter)),
        };
        limits::COLUMNS.check(header.len())?;
        Ok(Records { header, header_line, is_guessed: false, text, form })
    }

    fn headless(text: &'t str, spec: &TraceSettings) -> Result<Records<'t>, Diagnostic> {
        let sample: Vec<Vec<&str>> =
            lines(text).take(SAMPLE).map(|(_, line)| line.split('|').map(trim).collect()).collect();
        let mut header = spec.header_names().map_or_else(|| guess::header(&sample), Ok)?;
        // `--parsable` ends each line with the delimiter.
        if sample.iter().all(|cells| cells.last() == Some(&"")) && sample[0].len() == header.len() + 1 {
            header.push(String::new());
        }
        Ok(Records {
            header,
            header_line: 0,
            is_guessed: spec.header.is_none(),
            text,
            form: RecordForm::Delimited("|"),
        })
    }

    pub fn table(&self) -> Option<&CsvTable<'t>> {
        if let RecordForm::Table(table) = &self.form { Some(table) } else { None }
    }

    /// Calls `take` with each record's line and cells. The cells are `None` if the fields cannot be separated.
    pub fn each(&self, mut take: impl FnMut(u32, Option<Cells>) -> Result<(), Diagnostic>) -> Result<(), Diagnostic> {
        let width = self.header.len();
        let body = lines(self.text).skip(self.header_line as usize).filter(|(_, line)| !line.trim().is_empty());
        match &self.form {
            RecordForm::Table(table) => {
                table.each_row(|line, cells| take(line, (cells.len() == width).then(|| cells.into())))
            }
            RecordForm::Aligned(places) => body.skip(1).try_for_each(|(line, text)| {
                let cell =
                    |place: &std::ops::Range<usize>| text.get(place.start.min(text.len())..place.end.min(text.len()));
                let cells: Option<Cells> = places.iter().map(|place| cell(place).map(trim)).collect();
                take(line, cells.filter(|cells| cells.len() == width))
            }),
            RecordForm::Delimited(delimiter) => {
                self.each_joined(body.map(|(line, text)| (line, text.split(delimiter).map(trim).collect())), take)
            }
        }
    }

    /// Joins the lines of a record that has a line break in a field.
    fn each_joined(
        &self,
        lines: impl Iterator<Item = (u32, Cells<'t>)>,
        mut take: impl FnMut(u32, Option<Cells>) -> Result<(), Diagnostic>,
    ) -> Result<(), Diagnostic> {
        let width = self.header.len();
        let mut open: Option<(u32, Cells)> = None;
        for (mut line, mut cells) in lines.filter(|(_, cells)| cells[..] != self.header[..]) {
            match open.take() {
                Some((first, mut start)) if cells.len() < width && start.len() + cells.len() <= width + 1 => {
                    // The field with the line break is free text, so only its first line is kept.
                    start.extend(cells.drain(1..));
                    (line, cells) = (first, start);
                }
                Some((first, _)) => take(first, None)?,
                None => {}
            }
            if cells.len() < width {
                open = Some((line, cells));
            } else if cells.iter().any(|cell| !cell.is_empty()) {
                take(line, self.fitted(cells))?;
            }
        }
        open.map_or(Ok(()), |(line, _)| take(line, None))
    }

    /// Drops surplus cells from the free-text field for which all other cells then hold valid values.
    fn fitted<'c>(&self, cells: Cells<'c>) -> Option<Cells<'c>> {
        let surplus = cells.len() - self.header.len();
        if surplus == 0 {
            return Some(cells);
        }
        let is_free = |name: &str| {
            FREE_TEXT.iter().any(|free| same_name(free, name)) || self.is_guessed && name.parse::<u32>().is_ok()
        };
        let without =
            |place: usize| cells[..=place].iter().chain(&cells[place + 1 + surplus..]).copied().collect::<Cells>();
        let mut candidates = (0..self.header.len()).rev().filter(|&place| is_free(&self.header[place])).map(without);
        candidates.find(|cells| self.header.iter().zip(cells).all(|(name, cell)| guess::can_hold(name, cell)))
    }
}

fn aligned_places(dashes: &str) -> Option<Vec<std::ops::Range<usize>>> {
    let offset = |run: &str| run.as_ptr().addr() - dashes.as_ptr().addr();
    let places = dashes
        .split_whitespace()
        .map(|run| run.bytes().all(|byte| byte == b'-').then(|| offset(run)..offset(run) + run.len()));
    places.collect::<Option<Vec<_>>>().filter(|places| !places.is_empty())
}
