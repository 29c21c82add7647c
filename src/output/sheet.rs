//! A CSV file, written cell by cell with no allocation.

use std::io::{self, Write};

use csv::{ByteRecord, Writer, WriterBuilder};

use crate::model::{Span, Time, cell};

/// Keeps the first error for [`Sheet::finish`], since a sink has no way to return one.
pub struct Sheet<W: Write> {
    writer: Writer<W>,
    row: ByteRecord,
    scratch: Vec<u8>,
    error: Option<csv::Error>,
}

impl<W: Write> Sheet<W> {
    pub fn new(out: W, header: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let writer = WriterBuilder::new().buffer_capacity(1 << 18).from_writer(out);
        let mut sheet = Sheet { writer, row: ByteRecord::new(), scratch: Vec::new(), error: None };
        for column in header {
            sheet.text(column.as_ref());
        }
        sheet.end_row();
        sheet
    }

    /// Text that may be a user's.
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.row.push_field(cell::guard(text).as_bytes());
        self
    }

    pub fn empty(&mut self) -> &mut Self {
        self.row.push_field(b"");
        self
    }

    pub fn whole(&mut self, number: impl itoa::Integer) -> &mut Self {
        self.row.push_field(itoa::Buffer::new().format(number).as_bytes());
        self
    }

    pub fn time(&mut self, time: Option<Time>) -> &mut Self {
        match time {
            Some(time) => self.span(Span(time.0)),
            None => self.empty(),
        }
    }

    /// Seconds with three decimals.
    pub fn span(&mut self, span: Span) -> &mut Self {
        let millis = span.0.unsigned_abs();
        let digit = |unit: u64| b'0' + (millis / unit % 10) as u8;
        self.scratch.clear();
        self.scratch.extend((span.0 < 0).then_some(b'-'));
        self.scratch.extend_from_slice(itoa::Buffer::new().format(millis / 1000).as_bytes());
        self.scratch.extend_from_slice(&[b'.', digit(100), digit(10), digit(1)]);
        self.row.push_field(&self.scratch);
        self
    }

    /// Three decimals; empty for no figure.
    pub fn decimal(&mut self, number: Option<f64>) -> &mut Self {
        match number {
            Some(number) if number.abs() < 1e15 => self.span(Span::from_seconds(number)),
            _ => self.number(number),
        }
    }

    /// As many decimals as it needs, up to six; empty for no figure.
    pub fn number(&mut self, number: Option<f64>) -> &mut Self {
        self.row.push_field(number.map(|number| rounded(number, 1e6).to_string()).unwrap_or_default().as_bytes());
        self
    }

    pub fn end_row(&mut self) {
        if self.error.is_none() {
            self.error = self.writer.write_byte_record(&self.row).err();
        }
        self.row.clear();
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.error.map_or_else(|| self.writer.flush(), |error| Err(error.into()))
    }
}

/// To the nearest of so many `parts` of one, and never minus zero.
pub fn rounded(number: f64, parts: f64) -> f64 {
    if number.abs() * parts < 1e15 { (number * parts).round() / parts + 0.0 } else { number.round() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_stay_figures_and_text_stays_text() {
        let mut out = Vec::new();
        let mut sheet = Sheet::new(&mut out, ["a", "b", "c", "d", "e"]);
        sheet.span(Span(-50)).decimal(Some(12.0)).number(Some(-1e-9)).number(None).text("=a,\"b\"").end_row();
        sheet.finish().unwrap();
        assert_eq!(String::from_utf8(out).unwrap(), "a,b,c,d,e\n-0.050,12.000,0,,\"'=a,\"\"b\"\"\"\n");
    }
}
