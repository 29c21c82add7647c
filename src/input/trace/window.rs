//! Converts a trace's times to simulated time: finds time zero, and applies `from`, `to` and `load`.

use super::columns::MappedColumn;
use super::placeholder::{self, FAR_FUTURE, is_epoch};
use super::spec::{DateOrDuration, TraceSettings};
use super::spelling::{Spelling, iso_date};
use super::target::ColumnTarget;
use crate::input::syntax::{duration, limits};
use crate::input::{Calendar, Diagnostic, quoted};
use crate::model::{Duration, Time};

/// A bare number of seconds above this is a date, counted from 1970.
pub const EPOCH_FROM: Time = Time(100_000_000_000);
/// The years 2000 to 2064 as a spreadsheet counts days, were they read as seconds.
const SERIAL_DAYS: std::ops::Range<Time> = Time(36_526_000)..Time(60_000_000);

/// How an instant was written.
#[derive(Clone, Copy, PartialEq)]
enum InstantForm {
    Bare,
    Duration,
    Date,
}

/// A summary of all the times in a file, from which its clock is inferred.
pub struct Instants {
    /// For each `InstantForm`, the first line that uses it.
    lines: [Option<u32>; 3],
    earliest_submit: Time,
    /// The earliest submit time that is not a placeholder at the start of 1970.
    earliest_real_submit: Time,
    latest_submit: Time,
    pub latest: Time,
    finer_than_millis: bool,
}

impl Instants {
    pub fn new() -> Instants {
        let before_all = Time(i64::MIN);
        Instants {
            lines: [None; 3],
            earliest_submit: Time::NEVER,
            earliest_real_submit: Time::NEVER,
            latest_submit: before_all,
            latest: before_all,
            finer_than_millis: false,
        }
    }

    /// An instant on the file's own clock, or `None` for a placeholder that no clock would show.
    #[inline]
    pub fn read(
        &mut self,
        column: &MappedColumn,
        cell: &str,
        spelling: &Spelling,
        line: u32,
    ) -> Result<Option<Time>, Diagnostic> {
        if placeholder::is_number(cell) || cell.starts_with("0000-00-00") || cell.starts_with("9999-") {
            return Ok(None);
        }
        let (form, time) = if let Some(date) = iso_date(cell) {
            (InstantForm::Date, date)
        } else if let Some(span) = column.bare_span(cell, spelling)? {
            self.finer_than_millis |= cell.len() > "45352.375".len() && !cell.as_bytes()[5].is_ascii_digit();
            (InstantForm::Bare, Time(span.0))
        } else if let Some(date) = spelling.date(cell)? {
            (InstantForm::Date, date)
        } else {
            let span = column.span(cell, spelling).ok().filter(|&span| span != Duration::NEVER);
            (InstantForm::Duration, Time::ZERO + span.ok_or_else(|| no_instant(cell))?)
        };
        if form == InstantForm::Bare && time.0 / 1000 > EPOCH_FROM.0 {
            return Err(Diagnostic::error(format!("{} is too large for seconds since 1970", quoted(cell)))
                .help(format!("give its unit: --set trace.columns.{}.unit=ms", column.target.name())));
        }
        if time < Time::ZERO || form == InstantForm::Date && time >= FAR_FUTURE {
            return Ok(None);
        }
        self.lines[form as usize].get_or_insert(line);
        self.latest = self.latest.max(time);
        Ok(Some(time))
    }

    #[inline]
    pub fn submitted(&mut self, time: Time) {
        self.earliest_submit = self.earliest_submit.min(time);
        self.latest_submit = self.latest_submit.max(time);
        if !is_epoch(time) {
            self.earliest_real_submit = self.earliest_real_submit.min(time);
        }
    }

    /// Whether the jobs came long after 1970, so that a time at the start of 1970 is a placeholder.
    fn has_real_dates(&self) -> bool {
        let [_, duration, date] = self.lines;
        let least = if date.is_some() { EPOCH_FROM.0 } else { EPOCH_FROM.0 * 10 };
        duration.is_none() && self.latest_submit.0 > least
    }

    /// Time zero, if the file has dates.
    fn first_date(&self) -> Result<Option<Time>, Diagnostic> {
        let [bare, duration, date] = self.lines;
        let has_dates = date.is_some() || bare.is_some() && duration.is_none() && self.latest_submit > EPOCH_FROM;
        let earliest = if self.has_real_dates() { self.earliest_real_submit } else { self.earliest_submit };
        let is_early = bare.is_some() && earliest <= EPOCH_FROM;
        // A log in seconds from its start may well run past three years, but not past thirty.
        if is_early && date.is_none() && self.latest_submit.0 < EPOCH_FROM.0 * 10 {
            return Ok(None);
        }
        if has_dates && (is_early || duration.is_some()) {
            let line = duration.or(date.and(bare)).map(|line| format!(", such as on line {line}")).unwrap_or_default();
            return Err(Diagnostic::error(format!("some times are dates, and others count from zero{line}"))
                .help("write all in one way, and leave the cell empty where a time is not known"));
        }
        Ok((has_dates && earliest != Time::NEVER).then_some(earliest))
    }

    /// Dates that a spreadsheet saved as numbers of days would put the whole log into a few minutes.
    /// `columns` are those that hold instants.
    pub fn check_serial_days(&self, columns: &[&MappedColumn]) -> Result<Option<Diagnostic>, Diagnostic> {
        let suspect = self.lines[1..] == [None, None]
            && columns.iter().any(|column| column.target == ColumnTarget::SUBMIT && !column.has_unit())
            && [self.earliest_submit, self.latest_submit].iter().all(|time| SERIAL_DAYS.contains(time))
            && self.latest_submit - self.earliest_submit < Duration::HOUR;
        let in_days = columns.iter().map(|column| format!("--set trace.columns.{}.unit=d", column.target.name()));
        let in_days = in_days.collect::<Vec<_>>().join(" ");
        let mismatch =
            Diagnostic::error("the submit times look like a spreadsheet's dates, saved as serial numbers of days")
                .help(format!("save them as dates, or say which they are: {in_days} for days, or =s for seconds"));
        if suspect && self.finer_than_millis { Err(mismatch) } else { Ok(suspect.then(|| mismatch.into_warning())) }
    }
}

fn no_instant(cell: &str) -> Diagnostic {
    Diagnostic::error(format!("{} is not a time", quoted(cell))).help(
        "write seconds, a duration such as 1h30m, or a date such as 2024-01-31 14:05:00; delete a row that is no job",
    )
}

/// Maps the file's clock to simulated time, and filters jobs by submit time.
pub struct TraceWindow {
    pub has_dates: bool,
    has_real_dates: bool,
    zero: Time,
    from: Time,
    to: Time,
    load: f64,
}

impl TraceWindow {
    pub fn new(instants: &Instants, spec: &TraceSettings, spelling: &Spelling) -> Result<TraceWindow, Diagnostic> {
        let first_date = instants.first_date()?;
        let bound = |key, moment: &Option<DateOrDuration>| {
            let time = moment.as_ref().map(|moment| moment.on_clock(first_date, spelling));
            time.transpose().map_err(|error| error.about(key))
        };
        let load = spec.load.unwrap_or(1.0);
        if !(0.001..=1e6).contains(&load) {
            return Err(Diagnostic::error(format!("load: {load} is out of range"))
                .help("give a factor from 0.001 to 1000000, such as 1.5"));
        }
        Ok(TraceWindow {
            has_dates: first_date.is_some(),
            has_real_dates: instants.has_real_dates(),
            zero: first_date.unwrap_or_default(),
            from: bound("from", &spec.from)?.unwrap_or(Time(i64::MIN)),
            to: bound("to", &spec.to)?.unwrap_or(Time::NEVER),
            load,
        })
    }

    /// `skipped` is how far time zero was moved on the run's clock.
    pub fn calendar(&self, last: Time, skipped: Duration) -> Option<Calendar> {
        self.has_dates.then(|| Calendar {
            zero: self.zero + skipped.scaled(self.load),
            last: last.min(self.to),
            load: self.load,
        })
    }

    /// Whether `time` is a placeholder. In a log that counts from zero, 0 is a placeholder if `earlier`, a time that
    /// must precede it, is above 0.
    #[inline]
    pub fn is_placeholder(&self, time: Time, earlier: Time) -> bool {
        if self.has_real_dates { is_epoch(time) } else { time == Time::ZERO && earlier > time }
    }

    /// The simulated time of `from`.
    pub fn start(&self) -> Time {
        Time::ZERO + (self.from.max(self.zero) - self.zero).scaled(1.0 / self.load)
    }

    pub fn holds(&self, submit: Time) -> bool {
        (self.from..self.to).contains(&submit)
    }

    /// The simulated times of a submit and of the observed start. The start is dropped unless `load` is 1.
    #[inline]
    pub fn place(&self, submit: Time, start: Option<Time>) -> Result<(Time, Option<Time>), Diagnostic> {
        let since_zero = |time: Time| Time::ZERO + (time - self.zero);
        let (submit, start) = if self.load == 1.0 {
            (since_zero(submit), start.filter(|&start| start >= submit).map(since_zero))
        } else {
            (Time::ZERO + (submit - self.zero).scaled(1.0 / self.load), None)
        };
        limits::DAYS.check(start.unwrap_or(submit).0 / Duration::DAY.0)?;
        Ok((submit, start))
    }
}

/// The date that a bare number stands for, if it is large enough to be seconds or milliseconds since 1970.
pub fn epoch_date(text: &str) -> Option<Time> {
    let number = text.trim().parse::<f64>().ok()?;
    let millis = [number * 1000.0, number].into_iter().find(|&millis| millis <= EPOCH_FROM.0 as f64 * 1000.0)?;
    Some(Time(millis.round() as i64)).filter(|&date| date > EPOCH_FROM)
}

impl DateOrDuration {
    pub fn on_clock(&self, first_date: Option<Time>, spelling: &Spelling) -> Result<Time, Diagnostic> {
        match (spelling.date(&self.0)?.or(first_date.and(epoch_date(&self.0))), first_date) {
            (Some(date), Some(_)) => Ok(date),
            (Some(_), None) => {
                Err(Diagnostic::error("the trace has no dates").help("give a time from its start, such as 30d"))
            }
            (None, zero) => Ok(zero.unwrap_or_default() + duration::parse(&self.0)?),
        }
    }
}
