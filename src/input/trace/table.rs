//! Reads a table as people save it: any usual separator, title rows above the header, any spelling of the header.

use memchr::{memchr, memchr_iter, memchr3_iter};
use smallvec::SmallVec;

use crate::input::{Diagnostic, Place};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// How many lines may stand above the header.
pub const TITLE_LINES: usize = 50;
/// A line with this many known column names is the header, and ends the search.
const SURELY_A_HEADER: usize = 4;

pub type Cells<'a> = SmallVec<[&'a str; 32]>;

/// Receives a row's line and cells.
type TakeRow<'a> = &'a mut dyn FnMut(u32, &[&str]) -> Result<(), Diagnostic>;

pub struct CsvTable<'t> {
    pub header: Vec<String>,
    /// The header's file and line.
    pub place: Place,
    pub separator: u8,
    /// What follows the header.
    body: &'t str,
}

impl<'t> CsvTable<'t> {
    /// Picks the header line and separator that give the most `known` names. If no name is known, the header is the
    /// first of the widest lines.
    pub fn find(text: &'t str, file: &Place, known: impl Fn(&str) -> bool) -> Result<CsvTable<'t>, Diagnostic> {
        let line_end = line_end(text);
        let mut best: Option<((usize, usize), CsvTable)> = None;
        let mut rest = text;
        for (header_line, line) in (1..).zip(text.split_inclusive(char::from(line_end)).take(TITLE_LINES)) {
            rest = &rest[line.len()..];
            for separator in SEPARATORS {
                let header = split_header(line, separator);
                let known = header.iter().filter(|name| known(name)).count();
                let better = |&((most, widest), ref table): &((usize, usize), CsvTable)| {
                    let comparable = known == most && (known == 0 || table.place.line == header_line);
                    known > most || comparable && header.len() > widest
                };
                if !header.is_empty() && best.as_ref().is_none_or(better) {
                    let place = file.line(header_line);
                    best = Some(((known, header.len()), CsvTable { header, place, separator, body: rest }));
                }
            }
            if best.as_ref().is_some_and(|&((known, _), _)| known >= SURELY_A_HEADER) {
                break;
            }
        }
        best.map(|(_, table)| table)
            .ok_or_else(|| file.error("there is no header").help("start the file with the names of its columns"))
    }

    /// A table with no header of its own.
    pub fn headed(text: &'t str, file: &Place, header: Vec<String>) -> CsvTable<'t> {
        let first = lines(text).map(|(_, line)| line).find(|line| !line.trim().is_empty()).unwrap_or_default();
        let separator = SEPARATORS.into_iter().rev().max_by_key(|&each| split_header(first, each).len());
        CsvTable { header, place: file.line(0), separator: separator.unwrap_or(b','), body: text }
    }

    /// A table with no header of its own, from the first line that `is_row`. Any lines above it are a title.
    pub fn from_first_row(
        text: &'t str,
        file: &Place,
        header: Vec<String>,
        is_row: fn(&[String]) -> bool,
    ) -> Option<CsvTable<'t>> {
        let mut body = text;
        for (above, line) in (0..).zip(text.split_inclusive(char::from(line_end(text))).take(TITLE_LINES)) {
            if let Some(separator) = SEPARATORS.into_iter().find(|&each| is_row(&split_header(line, each))) {
                return Some(CsvTable { header, place: file.line(above), separator, body });
            }
            body = &body[line.len()..];
        }
        None
    }

    /// The index of a column, however its name is spelled.
    pub fn column(&self, name: &str) -> Option<usize> {
        position(&self.header, name)
    }

    /// Calls `take` with each row's line and trimmed cells. A short row has fewer cells than the header. Skips empty
    /// rows, and repeats of the header where files were joined. An error gets the row's place.
    pub fn each_row(&self, take: impl FnMut(u32, &[&str]) -> Result<(), Diagnostic>) -> Result<(), Diagnostic> {
        self.rows_up_to(usize::MAX, take)
    }

    /// Stops at a row that cannot be read, which [`CsvTable::each_row`] reports.
    pub fn first_rows(&self, most: usize) -> Vec<Vec<String>> {
        let mut rows = Vec::new();
        let _ = self.rows_up_to(most, |_, cells| {
            rows.push(cells.iter().map(|&cell| cell.to_owned()).collect());
            Ok(())
        });
        rows
    }

    fn rows_up_to(
        &self,
        most: usize,
        mut take: impl FnMut(u32, &[&str]) -> Result<(), Diagnostic>,
    ) -> Result<(), Diagnostic> {
        // The CSV reader copies each row and checks its UTF-8 again, which only quotes and a byte order mark need.
        if memchr(b'"', self.body.as_bytes()).is_some() || self.body.starts_with('\u{feff}') {
            return self.quoted_rows(most, &mut take);
        }
        self.plain_rows(most, &mut take)
    }

    fn plain_rows(&self, mut most: usize, take: TakeRow) -> Result<(), Diagnostic> {
        let (bytes, line_end) = (self.body.as_bytes(), line_end(self.body));
        let (mut cells, mut start, mut line) = (Vec::new(), 0, self.place.line + 1);
        let mut marks = memchr3_iter(self.separator, b'\n', b'\r', bytes);
        while most > 0 && start <= bytes.len() {
            let end = marks.next().unwrap_or(bytes.len());
            let (cell, mark) = (&self.body[start..end], bytes.get(end).copied().unwrap_or(line_end));
            start = end + 1;
            cells.push(trim(cell));
            if mark == self.separator {
                continue;
            }
            if cells.len() > 1 || !cell.is_empty() {
                self.hand_over(line, &cells, take)?;
                most -= 1;
            }
            cells.clear();
            line += u32::from(mark == line_end);
        }
        Ok(())
    }

    fn quoted_rows(&self, most: usize, take: TakeRow) -> Result<(), Diagnostic> {
        let bytes = self.body.as_bytes();
        let mut reader = reader(self.body, self.separator);
        let mut record = csv::StringRecord::new();
        let mut lines = LineFinder::new(self.body);
        for _ in 0..most {
            let mut start = reader.position().byte() as usize;
            start += bytes[start..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
            let line = self.place.line + lines.at(start);
            let here = || self.place.line(line);
            if !reader.read_record(&mut record).map_err(|error| here().error(error.to_string()))? {
                return Ok(());
            }
            if reader.position().byte() as usize == bytes.len() && is_left_open(&bytes[start..], &record) {
                return Err(here().error("a quote is opened and never closed").help("close it, or remove it"));
            }
            let mut cells = Cells::new();
            for cell in record.iter() {
                cells.push(trim(cell));
            }
            self.hand_over(line, &cells, take)?;
        }
        Ok(())
    }

    fn hand_over(&self, line: u32, cells: &[&str], take: TakeRow) -> Result<(), Diagnostic> {
        let width = cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
        if width == 0 || self.is_header(cells) {
            return Ok(());
        }
        if width > self.header.len() {
            let message = format!("this row has {width} cells, but the header has {}", self.header.len());
            return Err(self.place.line(line).error(message).help("put quotes around a cell that holds the separator"));
        }
        take(line, &cells[..cells.len().min(self.header.len())]).map_err(|error| error.at(&self.place.line(line)))
    }

    fn is_header(&self, cells: &[&str]) -> bool {
        cells.len() >= self.header.len() && self.header.iter().zip(cells).all(|(name, cell)| name == cell)
    }
}

fn reader(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes())
}

fn split_header(line: &str, separator: u8) -> Vec<String> {
    // A CSV reader is slow to build, and a line without quotes needs none.
    let record = match line.contains('"') {
        true => reader(line, separator).records().next().and_then(Result::ok).unwrap_or_default(),
        false => line.split(char::from(separator)).collect(),
    };
    let mut names: Vec<String> = record.iter().map(|name| trim(name).trim_matches('"').to_owned()).collect();
    names.truncate(names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1));
    names
}

/// An open quote swallows the rest of the file into one cell.
fn is_left_open(raw: &[u8], record: &csv::StringRecord) -> bool {
    record.as_slice().contains(['\n', '\r']) && raw.iter().filter(|&&byte| byte == b'"').count() % 2 == 1
}

fn line_end(text: &str) -> u8 {
    if text.contains('\n') { b'\n' } else { b'\r' }
}

/// Numbered lines, whichever way they end.
pub fn lines(text: &str) -> impl Iterator<Item = (u32, &str)> + Clone {
    let (mut ends, mut start) = (memchr_iter(line_end(text), text.as_bytes()), 0);
    (1..).map_while(move |number| {
        let end = ends.next().unwrap_or(text.len());
        let line = text.get(start..end)?;
        start = end + 1;
        Some((number, if line.ends_with('\r') { line.trim_end_matches('\r') } else { line }))
    })
}

pub fn line_count(text: &str) -> usize {
    memchr_iter(line_end(text), text.as_bytes()).count() + 1
}

/// Finds the line numbers of parts of a text. The parts must be asked for in order.
pub struct LineFinder<'t> {
    text: &'t str,
    line_end: u8,
    offset: usize,
    line: u32,
}

impl<'t> LineFinder<'t> {
    pub fn new(text: &'t str) -> Self {
        LineFinder { text, line_end: line_end(text), offset: 0, line: 1 }
    }

    /// The line of that byte; 0 for one outside the text, or before the last that was asked for.
    pub fn at(&mut self, offset: usize) -> u32 {
        let Some(passed) = self.text.as_bytes().get(self.offset..offset) else { return 0 };
        self.line += memchr_iter(self.line_end, passed).count() as u32;
        self.offset = offset;
        self.line
    }

    pub fn of(&mut self, part: &str) -> u32 {
        self.at(part.as_ptr().addr().wrapping_sub(self.text.as_ptr().addr()))
    }
}

/// Trims whitespace and NUL, with which fixed-width exports pad.
#[inline]
pub fn trim(cell: &str) -> &str {
    match cell.as_bytes() {
        [b'!'..=b'~', .., b'!'..=b'~'] | [b'!'..=b'~'] | [] => cell,
        _ => cell.trim_matches(|each: char| each.is_whitespace() || each == '\0'),
    }
}

/// Whether two names differ only in letter case, spaces, hyphens and underscores.
pub fn same_name(a: &str, b: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|each| !matches!(each, ' ' | '_' | '-')).flat_map(char::to_lowercase)
    }
    let first =
        |name: &str| name.bytes().next().filter(u8::is_ascii_alphanumeric).map(|byte| byte.to_ascii_lowercase());
    // Most pairs differ in their first letter, which is far cheaper to see.
    first(a).zip(first(b)).is_none_or(|(a, b)| a == b) && letters(a).eq(letters(b))
}

/// The index of the column with that name. An exact match wins over another spelling.
pub fn position(header: &[String], name: &str) -> Option<usize> {
    header.iter().position(|each| each == name).or_else(|| header.iter().position(|each| same_name(each, name)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Vec<String>, Diagnostic> {
        let table =
            CsvTable::find(text, &Place::named("t"), |name| same_name(name, "runtime") || same_name(name, "name"))
                .unwrap();
        let columns = ["name", "runtime"].map(|name| table.column(name).unwrap());
        let mut rows = Vec::new();
        table.each_row(|line, cells| {
            rows.push(format!("{line}:{}", columns.map(|column| cells[column]).join("/")));
            Ok(())
        })?;
        Ok(rows)
    }

    #[test]
    fn separators_and_header_spellings_read_alike() {
        for text in
            ["name,runtime\na,1", "NAME ;Run Time;\r\na ; 1;\r\n", "run_time\tName\r1\ta\r", "name|runtime\na|1"]
        {
            assert_eq!(read(text).unwrap(), ["2:a/1"], "{text:?}");
        }
    }

    #[test]
    fn lines_are_counted_past_titles_and_empty_rows() {
        let text =
            "Jobs, by name, in May, 2024\r\n\r\nname;runtime\r\n\r\n\"a\r\nb\";1\r\n;\r\nname;runtime\r\nc;2\r\n";
        assert_eq!(read(text).unwrap(), ["5:a\r\nb/1", "9:c/2"]);
    }

    proptest::proptest! {
        #[test]
        fn text_without_quotes_is_split_as_the_csv_reader_splits_it(body in "[aé ,\r\n]{0,24}", most in 0..9_usize) {
            let header = vec!["a".to_owned(); 3];
            let table = CsvTable { header, place: Place::named("t"), separator: b',', body: &body };
            let [plain, quoted] = [CsvTable::plain_rows, CsvTable::quoted_rows].map(|read| {
                let mut rows = Vec::new();
                let end = read(&table, most, &mut |line, cells| {
                    rows.push(format!("{line}{cells:?}"));
                    Ok(())
                });
                (rows, end)
            });
            assert_eq!(plain, quoted);
        }
    }

    #[test]
    fn a_row_that_is_too_wide_is_refused() {
        assert_eq!(read("name,runtime\na,1\nb,2,5\n").unwrap_err().place.clone().unwrap().line, 3);
    }

    #[test]
    fn an_open_quote_does_not_swallow_the_file() {
        assert_eq!(read("runtime,name\n1,\"a\n2,b\n").unwrap_err().place.clone().unwrap().line, 2);
    }
}
