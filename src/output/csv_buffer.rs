//! Writes a CSV file cell by cell, through one reused buffer.

use std::io::{self, Write};

use crate::model::{Duration, Time};
use crate::text::cell;

const BUFFER: usize = 1 << 18;

/// Cells go straight into one buffer: a timeline has tens of millions, and a `csv::Writer` copies each twice.
/// The first write error is kept for [`CsvBuffer::finish`], since a sink has no way to return an error.
pub struct CsvBuffer<'a> {
    out: Box<dyn Write + 'a>,
    /// Complete rows, then the cells of the current row, each followed by a comma.
    buffer: Vec<u8>,
    outcome: io::Result<()>,
}

impl<'a> CsvBuffer<'a> {
    pub fn new(out: impl Write + 'a, header: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut sheet = CsvBuffer { out: Box::new(out), buffer: Vec::with_capacity(BUFFER + 1024), outcome: Ok(()) };
        for column in header {
            sheet.text(column.as_ref());
        }
        sheet.end_row();
        sheet
    }

    /// Writes text that may come from a user, with quotes and a formula guard where needed.
    #[inline]
    pub fn text(&mut self, text: &str) -> &mut Self {
        let text = cell::guard(text);
        if text.bytes().any(|byte| matches!(byte, b',' | b'"' | b'\n' | b'\r')) {
            return self.word(&format!("\"{}\"", text.replace('"', "\"\"")));
        }
        self.word(&text)
    }

    /// Writes fixed text that needs neither quotes nor a formula guard.
    #[inline]
    pub fn word(&mut self, word: &str) -> &mut Self {
        self.buffer.extend_from_slice(word.as_bytes());
        self.empty()
    }

    #[inline]
    pub fn empty(&mut self) -> &mut Self {
        self.buffer.push(b',');
        self
    }

    pub fn whole(&mut self, number: impl itoa::Integer) -> &mut Self {
        self.word(itoa::Buffer::new().format(number))
    }

    #[inline]
    pub fn flag(&mut self, flag: bool) -> &mut Self {
        self.word(if flag { "true" } else { "false" })
    }

    #[inline]
    pub fn time(&mut self, time: Option<Time>) -> &mut Self {
        match time {
            Some(time) => self.span(Duration(time.0)),
            None => self.empty(),
        }
    }

    /// Seconds with three decimals.
    #[inline]
    pub fn span(&mut self, span: Duration) -> &mut Self {
        let millis = span.0.unsigned_abs();
        let digit = |unit: u64| b'0' + (millis / unit % 10) as u8;
        if span.0 < 0 {
            self.buffer.push(b'-');
        }
        self.buffer.extend_from_slice(itoa::Buffer::new().format(millis / 1000).as_bytes());
        self.buffer.extend_from_slice(&[b'.', digit(100), digit(10), digit(1)]);
        self.empty()
    }

    /// Three decimals; empty for no figure.
    pub fn decimal(&mut self, number: Option<f64>) -> &mut Self {
        match number {
            Some(number) if number.abs() < 1e15 => self.span(Duration::from_seconds(number)),
            _ => self.number(number),
        }
    }

    /// Writes a number with up to six decimals, or an empty cell for `None`.
    pub fn number(&mut self, number: Option<f64>) -> &mut Self {
        let millionths = match number {
            None => return self.empty(),
            Some(number) if number.abs() * 1e6 < 1e15 => (number * 1e6).round() as i64,
            Some(number) => return self.word(&number.round().to_string()),
        };
        // These are the digits that `to_string` would give, at a fraction of its cost.
        if millionths < 0 {
            self.buffer.push(b'-');
        }
        let (whole, part) = (millionths.abs() / 1_000_000, millionths.abs() % 1_000_000);
        self.buffer.extend_from_slice(itoa::Buffer::new().format(whole).as_bytes());
        if part == 0 {
            return self.empty();
        }
        self.buffer.push(b'.');
        self.word(itoa::Buffer::new().format(1_000_000 + part)[1..].trim_end_matches('0'))
    }

    #[inline]
    pub fn end_row(&mut self) {
        self.buffer.pop();
        self.buffer.push(b'\n');
        if self.buffer.len() >= BUFFER {
            self.drain();
        }
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.drain();
        self.outcome
    }

    fn drain(&mut self) {
        if self.outcome.is_ok() {
            self.outcome = self.out.write_all(&self.buffer);
        }
        self.buffer.clear();
    }
}

/// Fixed names, for a header that also has names made at run time.
pub fn owned(columns: &[&str]) -> Vec<String> {
    columns.iter().map(|&column| column.to_owned()).collect()
}

/// Rounds to the nearest multiple of `1 / parts`, and never to minus zero.
pub fn rounded(number: f64, parts: f64) -> f64 {
    if number.abs() * parts < 1e15 { (number * parts).round() / parts + 0.0 } else { number.round() }
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn a_number_is_written_as_rust_prints_it(digits in -1e7..1e7f64, power in -14..9) {
            let (mut out, number) = (Vec::new(), digits * 10f64.powi(power));
            let mut sheet = CsvBuffer::new(&mut out, ["a"]);
            sheet.number(Some(number)).end_row();
            sheet.finish().unwrap();
            assert_eq!(String::from_utf8(out).unwrap(), format!("a\n{}\n", rounded(number, 1e6)));
        }

        #[test]
        fn any_text_reads_back_as_itself(texts in proptest::collection::vec("[a,\"'=\r\n é]{0,5}", 2..5)) {
            let mut out = Vec::new();
            CsvBuffer::new(&mut out, &texts).finish().unwrap();
            let mut reader = csv::Reader::from_reader(out.as_slice());
            assert_eq!(reader.headers().unwrap().iter().map(cell::unguard).collect::<Vec<_>>(), texts);
        }
    }

    #[test]
    fn figures_stay_figures_and_text_stays_text() {
        let mut out = Vec::new();
        let mut sheet = CsvBuffer::new(&mut out, ["a", "b", "c", "d", "e"]);
        sheet.span(Duration(-50)).decimal(Some(12.0)).number(Some(-1e-9)).number(None).text("=a,\"b\"").end_row();
        sheet.finish().unwrap();
        assert_eq!(String::from_utf8(out).unwrap(), "a,b,c,d,e\n-0.050,12.000,0,,\"'=a,\"\"b\"\"\"\n");
    }
}
