//! Parses numbers and dates as people and spreadsheets write them. Where one cell can be read in two ways, the rest of
//! the file decides.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell};

use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;
use serde::Deserialize;

use super::table::CsvTable;
use crate::input::{Diagnostic, quoted};
use crate::model::{Duration, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub enum Decimal {
    Point,
    Comma,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

/// A file's decimal mark and date order, where known.
#[derive(Clone, Copy, Default)]
pub struct NumberAndDateStyle {
    pub decimal: Option<Decimal>,
    pub date_order: Option<DateOrder>,
}

pub struct Spelling<'a> {
    stated: NumberAndDateStyle,
    table: Option<&'a CsvTable<'a>>,
    /// The style that the file's cells show. Searched for lazily, since few files need it.
    found: OnceCell<NumberAndDateStyle>,
    guessed_point: Cell<bool>,
}

const GAPS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\''];

impl<'a> Spelling<'a> {
    pub fn new(stated: NumberAndDateStyle, table: Option<&'a CsvTable<'a>>) -> Self {
        Spelling { stated, table, found: OnceCell::new(), guessed_point: Cell::new(false) }
    }

    /// Whether `1.234` was taken for a fraction with nothing in the file to confirm it.
    pub fn guessed_point(&self) -> bool {
        self.guessed_point.get()
    }

    /// Whether points may be thousands separators, so that `1.234` may mean 1234.
    pub fn may_group_by_points(&self) -> bool {
        self.stated.decimal == Some(Decimal::Comma) || self.table.is_some_and(|table| table.separator == b';')
    }

    fn found(&self) -> NumberAndDateStyle {
        *self.found.get_or_init(|| {
            let mut styles = NumberAndDateStyle::default();
            // A row that cannot be read ends the search, and is reported by the reader.
            let _ = self.table.map(|table| {
                table.each_row(|_, cells| {
                    styles.decimal = styles.decimal.or_else(|| cells.iter().find_map(|cell| decimal_shown_by(cell)));
                    styles.date_order =
                        styles.date_order.or_else(|| cells.iter().find_map(|cell| order_shown_by(cell)));
                    Ok(())
                })
            });
            styles
        })
    }

    /// The cell with a decimal point and no thousands marks. Whatever follows the number, such as a unit, is kept.
    pub fn number<'c>(&self, cell: &'c str) -> Result<Cow<'c, str>, Diagnostic> {
        let may_group_by_points = self.may_group_by_points();
        if cell.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'.' && !may_group_by_points) {
            return Ok(cell.into());
        }
        let (digits, unit) = split_number(cell);
        let plain = match readings(digits) {
            [None, None] => return Ok(cell.into()),
            [Some(only), None] | [None, Some(only)] => only,
            [Some(point), Some(comma)] if point == comma => point,
            [Some(point), Some(comma)] => match self.stated.decimal.or_else(|| self.found().decimal) {
                Some(Decimal::Point) => point,
                Some(Decimal::Comma) => comma,
                None if digits.contains('.') => {
                    self.guessed_point.set(true);
                    point
                }
                None => {
                    let message = format!("{} may be {point} or {comma}", quoted(cell));
                    return Err(
                        Diagnostic::error(message).help("say which with `--set trace.decimal=point` or `=comma`")
                    );
                }
            },
        };
        Ok((plain + unit).into())
    }

    /// Milliseconds since 1970, or `None` for what is no date. A time with no zone is taken as UTC.
    pub fn date(&self, cell: &str) -> Result<Option<Time>, Diagnostic> {
        if let Some(time) = iso_date(cell) {
            return Ok(Some(time));
        }
        let Some(([a, b, c], clock)) = split_date(cell) else { return Ok(None) };
        let (year, month, day) = match (a, b) {
            _ if a.len() == 4 && month_named(a).is_none() => (a, b, c),
            _ if month_named(a).is_some() => (c, a, b),
            _ if month_named(b).is_some() || a == b || cell.starts_with(&format!("{a}.")) => (c, b, a),
            _ => match self.stated.date_order.or_else(|| self.found().date_order).or_else(|| order_shown_by(cell)) {
                Some(DateOrder::DayFirst) => (c, b, a),
                Some(DateOrder::MonthFirst) => (c, a, b),
                None => {
                    let message = format!("{} may have the day or the month first", quoted(cell));
                    return Err(Diagnostic::error(message)
                        .help("say which with `--set trace.dateOrder=dayFirst` or `=monthFirst`"));
                }
            },
        };
        let month = month_named(month).map_or_else(|| month.to_owned(), |number| number.to_string());
        let century = if year.len() == 2 { "20" } else { "" };
        let iso = iso_clock(clock).map(|clock| format!("{century}{year}-{month:0>2}-{day:0>2}T{clock}"));
        let no_date =
            || Diagnostic::error(format!("{} is not a date", quoted(cell))).help("write it as 2024-01-31 14:05:00");
        iso.as_deref().and_then(iso_date).map(Some).ok_or_else(no_date)
    }
}

fn split_number(cell: &str) -> (&str, &str) {
    let in_number = |each: char| each.is_ascii_digit() || matches!(each, '.' | ',') || GAPS.contains(&each);
    let (digits, unit) = cell.split_at(cell.find(|each| !in_number(each)).unwrap_or(cell.len()));
    (digits.trim_end(), unit)
}

/// What the digits mean with a decimal point, and with a decimal comma.
fn readings(digits: &str) -> [Option<String>; 2] {
    [('.', ','), (',', '.')].map(|(mark, thousands)| {
        let (whole, fraction) = digits.split_once(mark).unwrap_or((digits, ""));
        let groups: Vec<&str> = whole.split(|each| each == thousands || GAPS.contains(&each)).collect();
        let all_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
        let first = groups[0];
        let grouped = first.len() <= 3 && !first.starts_with('0') && groups[1..].iter().all(|group| group.len() == 3);
        let is_valid = !first.is_empty() && all_digits(fraction) && groups.iter().all(|group| all_digits(group));
        let point = if fraction.is_empty() { "" } else { "." };
        (is_valid && (groups.len() == 1 || grouped)).then(|| format!("{}{point}{fraction}", groups.concat()))
    })
}

fn decimal_shown_by(cell: &str) -> Option<Decimal> {
    match cell.contains(['.', ',']).then(|| readings(cell))? {
        [Some(_), None] => Some(Decimal::Point),
        [None, Some(_)] => Some(Decimal::Comma),
        _ => None,
    }
}

#[inline]
pub fn iso_date(text: &str) -> Option<Time> {
    if text.as_bytes().get(4) != Some(&b'-') {
        return None;
    }
    usual_iso_date(text).or_else(|| any_iso_date(text))
}

/// Reads `2024-01-31T14:05:00Z`, with or without the `T` and the `Z`, at a third of the cost of [`any_iso_date`].
fn usual_iso_date(text: &str) -> Option<Time> {
    let bytes: &[u8; 19] = text.strip_suffix('Z').unwrap_or(text).as_bytes().try_into().ok()?;
    let [b'1' | b'2', _, _, _, b'-', _, _, b'-', _, _, b'T' | b' ', _, _, b':', _, _, b':', _, _] = bytes else {
        return None;
    };
    let digit = |at: usize| bytes[at].is_ascii_digit().then(|| (bytes[at] - b'0') as i8);
    let two = |at: usize| Some(digit(at)? * 10 + digit(at + 1)?);
    let year = i16::from(two(0)?) * 100 + i16::from(two(2)?);
    let civil = jiff::civil::DateTime::new(year, two(5)?, two(8)?, two(11)?, two(14)?, two(17)?, 0).ok()?;
    Some(Time(Offset::UTC.to_timestamp(civil).ok()?.as_second() * 1000))
}

fn any_iso_date(text: &str) -> Option<Time> {
    let pieces = Pieces::parse(text).ok()?;
    let civil = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    Some(Time(pieces.to_numeric_offset().unwrap_or(Offset::UTC).to_timestamp(civil).ok()?.as_millisecond()))
}

/// Splits a cell into the three parts of the date, and the time of day that follows.
fn split_date(cell: &str) -> Option<([&str; 3], &str)> {
    let is_mark = |each: char| matches!(each, '/' | '.' | '-' | ',' | ' ');
    let (a, rest) = cell.split_once(is_mark)?;
    let (b, rest) = rest.trim_start_matches(is_mark).split_once(is_mark)?;
    let rest = rest.trim_start_matches(is_mark);
    let (c, clock) = rest.split_at(rest.find(|each: char| !each.is_ascii_digit()).unwrap_or(rest.len()));
    let is_part =
        |part: &str| part.parse::<u16>().is_ok() && matches!(part.len(), 1 | 2 | 4) || month_named(part).is_some();
    [a, b, c].into_iter().all(is_part).then(|| ([a, b, c], clock.trim_start_matches([' ', ',', 'T'])))
}

fn order_shown_by(cell: &str) -> Option<DateOrder> {
    let ([a, b, _], _) = split_date(cell)?;
    match (a.parse::<u8>().ok()?, b.parse::<u8>().ok()?) {
        (13.., _) => Some(DateOrder::DayFirst),
        (_, 13..) => Some(DateOrder::MonthFirst),
        _ => None,
    }
}

fn month_named(word: &str) -> Option<usize> {
    const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
    let start = word.get(..3)?;
    MONTHS.iter().position(|month| month.eq_ignore_ascii_case(start)).map(|index| index + 1)
}

/// `2:05 PM` becomes `14:05`.
fn iso_clock(clock: &str) -> Option<String> {
    let clock = clock.to_uppercase().replace(GAPS, "").replace("UTC", "").replace("GMT", "");
    let Some((hour, rest)) = clock.split_once(':') else { return clock.is_empty().then(|| "00:00".into()) };
    let hour: u8 = hour.parse().ok()?;
    let hour =
        [("AM", 0), ("PM", 12)].iter().find(|(half, _)| rest.contains(half)).map_or(hour, |(_, from)| hour % 12 + from);
    Some(format!("{hour:02}:{}", rest.replace("AM", "").replace("PM", "")))
}

/// A length of time as `[D-]HH:MM:SS[.mmm]`, or with `D days` before it.
pub fn clock_span(text: &str) -> Option<Duration> {
    let (days, clock) = match text.split_once('-').or_else(|| text.split_once(" day")) {
        Some((days, clock)) => (days.parse::<u32>().ok()?, clock.trim_start_matches(['s', ',', ' '])),
        None => (0, text),
    };
    let (hours, rest) = clock.split_once(':')?;
    let (minutes, seconds) = rest.split_once(':')?;
    let seconds = seconds.parse::<f64>().ok().filter(|seconds| (0.0..=60.0).contains(seconds))?;
    let whole = |text: &str, unit: Duration| text.parse::<u32>().ok().map(|count| unit.times(count.into()));
    Some(
        Duration::DAY.times(days.into())
            + whole(hours, Duration::HOUR)?
            + whole(minutes, Duration::MINUTE)?
            + Duration::from_seconds(seconds),
    )
}

/// Whether the cell is empty, or a word that exports use for a missing value.
#[inline]
pub fn is_unknown(cell: &str) -> bool {
    !cell.as_bytes().first().is_some_and(u8::is_ascii_digit) && is_unknown_word(cell)
}

fn is_unknown_word(cell: &str) -> bool {
    const WORDS: [&str; 12] =
        ["-", "n/a", "#n/a", "na", "nan", "nat", "null", "(null)", "\\N", "none", "unknown", "invalid"];
    cell.is_empty() || WORDS.iter().any(|word| word.eq_ignore_ascii_case(cell))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Reads `cell` in a file with semicolons that also holds `beside`.
    fn in_file<T>(beside: &str, read: impl Fn(&Spelling) -> T) -> T {
        let text = format!("a;b\n{beside};\n");
        let table = CsvTable::find(&text, &crate::input::Place::named("t"), |name| name == "a").unwrap();
        read(&Spelling::new(NumberAndDateStyle::default(), Some(&table)))
    }

    #[test]
    fn numbers_lose_their_local_marks() {
        for cell in ["1234.5", "1234,5", "1,234.5", "1.234,5", "1\u{a0}234,5", "1'234.5"] {
            assert_eq!(in_file("x", |file| file.number(cell)).unwrap(), "1234.5", "{cell}");
        }
        assert_eq!(in_file("x", |file| file.number("1,5 Gi")).unwrap(), "1.5Gi");
    }

    #[test]
    fn the_rest_of_the_file_settles_an_ambiguous_number() {
        assert_eq!(in_file("0,5", |file| file.number("12.000")).unwrap(), "12000");
        assert_eq!(in_file("0.5", |file| file.number("12,000")).unwrap(), "12000");
        assert!(in_file("x", |file| file.number("12,000")).unwrap_err().to_string().contains("trace.decimal"));
    }

    #[test]
    fn date_spellings_read_alike() {
        for cell in [
            "2024-01-31 14:05",
            "2024-01-31T15:05:00+01:00",
            "2024-01-31 14:05:00 +0000 UTC",
            "31/01/2024 14:05:00",
            "1/31/24 2:05 PM",
            "31.01.2024 14:05",
            "2024/01/31 14:05:00",
            "31 Jan 2024 14:05:00",
            "January 31, 2024, 2:05:00 pm",
        ] {
            assert_eq!(in_file("x", |file| file.date(cell)), Ok(Some(Time(1_706_709_900_000))), "{cell}");
        }
    }

    #[test]
    fn the_rest_of_the_file_settles_an_ambiguous_date() {
        assert_eq!(in_file("13/02/2024", |file| file.date("01/02/2024")), Ok(iso_date("2024-02-01")));
        assert_eq!(in_file("02/13/2024", |file| file.date("01/02/2024")), Ok(iso_date("2024-01-02")));
        assert!(in_file("x", |file| file.date("01/02/2024")).unwrap_err().to_string().contains("trace.dateOrder"));
    }

    proptest::proptest! {
        #[test]
        fn the_usual_date_reads_as_any_does(text in "[12][09][0-9]{2}-[01][0-9]-[0-3][0-9][T ][0-2][0-9](:[0-6][0x9]){2}Z?") {
            assert_eq!(iso_date(&text), any_iso_date(&text));
        }
    }

    #[test]
    fn clock_times_are_lengths_of_time() {
        let read = ["1-02:03:04", "26:03:04", "1 day, 2:03:04", "1 days 02:03:04"].map(clock_span);
        assert_eq!(read, [Some(Duration(93_784_000)); 4]);
        assert_eq!(clock_span("03:04"), None);
    }
}
