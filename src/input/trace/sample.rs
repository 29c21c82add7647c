//! Checks the names of a table's columns against the values in its first rows.

use rustc_hash::FxHashSet;

use super::columns::ColumnLayout;
use super::hints::synonym_of;
use super::spec::TraceSettings;
use super::spelling::{NumberAndDateStyle, Spelling, clock_span, is_unknown};
use super::table::{CsvTable, position};
use super::target::ColumnTarget;
use crate::input::syntax::duration;
use crate::input::{Diagnostic, Place, quoted};

pub const ROWS: usize = 200;

pub struct FileSample<'a> {
    pub header: &'a [String],
    pub rows: Vec<Vec<String>>,
    /// The whole file, which shows how it spells numbers and dates.
    pub table: Option<&'a CsvTable<'a>>,
}

/// Evidence that a column's values are not what its name says.
struct ColumnMismatch {
    why: String,
    /// Whether the values rule the field out.
    is_sure: bool,
}

impl FileSample<'_> {
    /// Each column gives the field of its name, unless its values show that it holds something else.
    pub fn native_layout(&self, spec: &TraceSettings, place: &Place) -> (ColumnLayout, Vec<Diagnostic>) {
        let spelling =
            Spelling::new(NumberAndDateStyle { decimal: spec.decimal, date_order: spec.date_order }, self.table);
        let values = ColumnValues { sample: self, spec, spelling };
        let (mut layout, mut warnings) = (ColumnLayout::native(self.header), Vec::new());
        layout.mappings.retain(|(target, mapping)| {
            let name = mapping.column.as_deref().unwrap_or_default();
            let index = position(self.header, name).filter(|_| !spec.columns.contains_key(target));
            let Some(ColumnMismatch { why, is_sure }) = index.and_then(|index| values.mismatch(target, index)) else {
                return true;
            };
            let field = target.name();
            let (verdict, fix) = match (is_sure, field) {
                (true, _) => ("is not read", format!("to read it anyway, add --set trace.columns.{field}={field}")),
                (false, "memory") => ("is read as bytes", "give its unit: --set trace.columns.memory.unit=Gi".into()),
                (false, "runtime") => (
                    "is read as seconds",
                    "give its unit or map another column: --set trace.columns.runtime.unit=m".into(),
                ),
                (false, _) => ("is read by its name", format!("if that is wrong, add --set trace.columns.{field}=off")),
            };
            warnings.push(place.warning(format!("column {} {verdict}: {why}", quoted(name))).help(fix));
            !is_sure
        });
        (layout, warnings)
    }
}

struct ColumnValues<'a> {
    sample: &'a FileSample<'a>,
    spec: &'a TraceSettings,
    spelling: Spelling<'a>,
}

impl ColumnValues<'_> {
    fn mismatch(&self, target: &ColumnTarget, index: usize) -> Option<ColumnMismatch> {
        let cells = || self.cells(index).filter(|cell| !is_unknown(cell));
        let count = cells().count();
        let distinct = || cells().collect::<FxHashSet<_>>().len();
        let numbers = || cells().map(|cell| self.number(cell)).collect::<Option<Vec<f64>>>().filter(|_| count > 0);
        let mismatch = |is_sure, why: &str| Some(ColumnMismatch { why: why.to_owned(), is_sure });
        match target.name() {
            "queue" if count > 0 && cells().all(|cell| self.length(cell).is_some()) => {
                if self.is_wait(index) {
                    mismatch(true, "it holds each job's wait, not the name of its queue")
                } else if cells().any(|cell| cell.contains(':') || self.number(cell).is_some_and(|n| n.fract() != 0.0))
                {
                    mismatch(true, "it holds lengths of time, not the names of queues")
                } else if count >= 3 && distinct() * 2 > count && numbers().is_none_or(|all| are_spread(&all)) {
                    mismatch(false, "most jobs have a number of their own in it, as if it held waits and not queues")
                } else {
                    None
                }
            }
            "uid" if numbers().is_some() && distinct() < count => {
                mismatch(true, "several jobs share a number in it, so it names their users and not the jobs")
            }
            "memory" => {
                let most = numbers()?.into_iter().fold(0.0, f64::max);
                mismatch(false, "no job would ask for as much as 4Mi").filter(|_| 0.0 < most && most < 4_194_304.0)
            }
            "checkpoint" | "resubmit" => {
                let numbers = numbers()?;
                let is_flag = numbers.contains(&1.0) && numbers.iter().all(|number| [0.0, 1.0].contains(number));
                mismatch(false, "it holds only 0 and 1, as if for no and yes, and the field is a time")
                    .filter(|_| is_flag)
            }
            "runtime" => {
                numbers()?;
                let (start, end) = (self.times_of("observedStart")?, self.times_of("end")?);
                let spans = start.iter().zip(&end).zip(self.cells(index));
                let pairs = spans.filter_map(|((start, end), cell)| Some(((*end)? - (*start)?, self.length(cell)?)));
                let agree: Vec<bool> =
                    pairs.map(|(span, runtime)| (span - runtime).abs() <= 1.0 + span / 10.0).collect();
                mismatch(false, "for most jobs it is not the time from start to end")
                    .filter(|_| agree.iter().filter(|&&agrees| agrees).count() * 2 < agree.len())
            }
            _ => None,
        }
    }

    /// Whether, in nearly every row, the column at `index` holds the time from submit to start.
    fn is_wait(&self, index: usize) -> bool {
        let Some(submits) = self.times_of("submit") else { return false };
        let starts = self.times_of("observedStart").or_else(|| {
            let ends = self.times_of("end")?.into_iter().zip(self.cells(self.column_of("runtime")?));
            Some(ends.map(|(end, runtime)| Some(end? - self.length(runtime)?)).collect())
        });
        let rows = submits.into_iter().zip(starts.unwrap_or_default()).zip(self.cells(index));
        let pairs: Vec<_> =
            rows.filter_map(|((submit, start), cell)| Some((start? - submit?, self.length(cell)?))).collect();
        // Queues that are called 0 and 1 agree with waits of no time, so only longer waits are evidence.
        [1.0, 60.0, 3600.0, 0.001].into_iter().any(|unit| {
            let agreeing = || pairs.iter().filter(|&&(wait, cell)| (wait - cell * unit).abs() <= 1.0);
            agreeing().any(|&(wait, _)| wait > 2.0) && agreeing().count() * 10 >= pairs.len() * 9
        })
    }

    fn cells(&self, index: usize) -> impl Iterator<Item = &str> {
        self.sample.rows.iter().map(move |row| row.get(index).map_or("", String::as_str))
    }

    /// The column that is mapped to a field, or else is named like it.
    fn column_of(&self, field: &str) -> Option<usize> {
        let header = self.sample.header;
        let mapped = self.spec.columns.iter().find(|(target, _)| target.name() == field);
        position(header, mapped.and_then(|(_, mapping)| mapping.column.as_deref()).unwrap_or(field))
            .or_else(|| header.iter().position(|name| synonym_of(name) == Some(field)))
    }

    /// The field's time in each row, in seconds.
    fn times_of(&self, field: &str) -> Option<Vec<Option<f64>>> {
        let date = |cell| Some(self.spelling.date(cell).ok()??.0 as f64 / 1000.0);
        Some(self.cells(self.column_of(field)?).map(|cell| date(cell).or_else(|| self.length(cell))).collect())
    }

    fn number(&self, cell: &str) -> Option<f64> {
        // Names such as 1234e5 are no numbers.
        let number = self.spelling.number(cell).ok().filter(|number| !number.contains(char::is_alphabetic))?;
        number.parse().ok()
    }

    /// The cell as a duration in seconds.
    fn length(&self, cell: &str) -> Option<f64> {
        let with_unit = || duration::parse(cell).ok().filter(|_| cell.ends_with(['s', 'm', 'h', 'd']));
        self.number(cell).or_else(|| Some(clock_span(cell).or_else(with_unit)?.seconds()))
    }
}

/// Whether the numbers are spread widely, as waits are. Queue numbers lie close together.
fn are_spread(numbers: &[f64]) -> bool {
    let (least, most) = numbers.iter().fold((f64::MAX, 0.0_f64), |(least, most), &n| (least.min(n), most.max(n)));
    most >= 60.0 && most > least * 10.0
}
