//! Decides which column gives which field: the format's own layout, overridden by the scenario's `columns`.

use std::collections::BTreeMap;

use super::spec::{Mapping, Per, TraceSettings};
use super::spelling::{Spelling, clock_span, is_unknown};
use super::table::position;
use super::target::{CellKind, ColumnTarget, RowField};
use crate::input::fields::workload::Requests;
use crate::input::syntax::quantity::Quantity;
use crate::input::syntax::{duration, limits, suggest};
use crate::input::{Diagnostic, quoted};
use crate::model::Duration;

/// What a format's columns mean.
#[derive(Default)]
pub struct ColumnLayout {
    /// A mapping whose column the file lacks is skipped.
    pub mappings: Vec<(ColumnTarget, Mapping)>,
    /// Whether resource amounts are totals for the job, and not per pod.
    pub totals: bool,
    pub pod_size: Option<Requests>,
    /// Whether a job that was still running has the log's last instant as its end.
    pub ends_at_cut: bool,
    /// Whether the format uses a job's start as its submit time, so that the real wait is unknown.
    pub lacks_waits: bool,
}

impl ColumnLayout {
    /// The layout in which each column gives the field of the same name.
    pub fn native(header: &[String]) -> ColumnLayout {
        let named = header.iter().filter_map(|name| Some((ColumnTarget::of_column(name)?, name.as_str().into())));
        ColumnLayout { mappings: named.collect(), ..ColumnLayout::default() }
    }

    /// Builds a layout from pairs of a field's name and its column's name.
    pub fn of(pairs: &[(&str, &str)]) -> ColumnLayout {
        let target = |name| ColumnTarget::named(name).expect("a format names real fields");
        ColumnLayout {
            mappings: pairs.iter().map(|&(name, column)| (target(name), column.into())).collect(),
            ..ColumnLayout::default()
        }
    }
}

/// A mapping, resolved against the file's header.
pub struct MappedColumn {
    pub target: ColumnTarget,
    pub index: Option<usize>,
    /// The column's name in messages.
    pub label: String,
    pub per: Option<Per>,
    /// Whether the mapping comes from the scenario's `columns`, and not from the format.
    pub mapped: bool,
    unit: Option<ColumnUnit>,
    map: BTreeMap<String, String>,
    default: Option<String>,
}

#[derive(Clone, Copy)]
enum ColumnUnit {
    Millis(f64),
    Amount(Quantity),
}

const TIME_UNITS: [(&str, f64); 8] =
    [("ns", 1e-6), ("us", 1e-3), ("ms", 1.0), ("s", 1e3), ("m", 6e4), ("min", 6e4), ("h", 3.6e6), ("d", 8.64e7)];

pub fn resolve(
    header: &[String],
    layout: &ColumnLayout,
    spec: &TraceSettings,
) -> Result<Vec<MappedColumn>, Diagnostic> {
    let mut columns: Vec<MappedColumn> = Vec::new();
    for (target, mapping) in &spec.columns {
        let own = layout.mappings.iter().find(|(each, _)| each == target).map(|(_, own)| own);
        columns.extend(
            mapped(header, target, mapping, own).map_err(|error| error.about(&format!("columns.{}", target.name())))?,
        );
    }
    for (target, mapping) in layout.mappings.iter().filter(|(target, _)| !spec.columns.contains_key(target)) {
        let Some(index) = mapping.column.as_ref().and_then(|name| position(header, name)) else { continue };
        if columns.iter().any(|column| column.target == *target) {
            return Err(Diagnostic::error(format!("two columns give `{}`", target.name())).help("remove or rename one"));
        }
        // Mapping a resource's column to another resource renames it.
        let takes_it = |column: &MappedColumn| column.index == Some(index) && column.target.is_size();
        // Logs use the name `cluster` for other things too, such as a team's share of one.
        let means_other = target.name() == "cluster" && columns.iter().any(|column| column.index == Some(index));
        if !(means_other || target.is_size() && columns.iter().any(takes_it)) {
            columns.push(MappedColumn::new(header, target, Some(index), mapping.clone())?);
        }
    }
    Ok(columns)
}

/// Resolves one of the scenario's mappings. `own` is the format's mapping of the same field. Returns `None` for a field
/// that is turned off.
fn mapped(
    header: &[String],
    target: &ColumnTarget,
    mapping: &Mapping,
    own: Option<&Mapping>,
) -> Result<Option<MappedColumn>, Diagnostic> {
    let mut mapping = mapping.clone();
    let is_constant = mapping.default.is_some() && mapping.map.is_empty() && mapping.unit.is_none();
    if mapping.column.is_none() && !is_constant {
        mapping.column = own.and_then(|own| own.column.clone()).or_else(|| Some(target.name().to_owned()));
        mapping.unit = mapping.unit.or_else(|| own?.unit.clone());
        mapping.per = mapping.per.or_else(|| own?.per);
    }
    let index = match mapping.column.as_deref().map(|name| (name, find(header, name))) {
        Some(("off" | "none", None)) => return Ok(None),
        Some((name, None)) => return Err(suggest::unknown("column", name, header.iter().map(String::as_str))),
        found => found.and_then(|(_, index)| index),
    };
    Ok(Some(MappedColumn { mapped: true, ..MappedColumn::new(header, target, index, mapping)? }))
}

fn find(header: &[String], name: &str) -> Option<usize> {
    position(header, name).or_else(|| name.parse::<usize>().ok()?.checked_sub(1).filter(|&index| index < header.len()))
}

impl MappedColumn {
    fn new(
        header: &[String],
        target: &ColumnTarget,
        index: Option<usize>,
        mapping: Mapping,
    ) -> Result<MappedColumn, Diagnostic> {
        let Mapping { unit, per, map, default, column: _ } = mapping;
        let unit = unit.map(|unit| ColumnUnit::of(target, &unit)).transpose()?;
        let label = format!("column {}", quoted(index.map_or(target.name(), |index| &header[index])));
        Ok(MappedColumn { target: target.clone(), index, label, per, mapped: false, unit, map, default })
    }

    /// This column's cell in a row, after `map` and `default` are applied.
    #[inline]
    pub fn cell<'a>(&'a self, cells: &[&'a str]) -> &'a str {
        let cell = self.index.and_then(|index| cells.get(index).copied()).unwrap_or_default();
        if self.default.is_none() && self.map.is_empty() { cell } else { self.replaced(cell) }
    }

    #[inline(never)]
    fn replaced<'a>(&'a self, cell: &'a str) -> &'a str {
        match &self.default {
            _ if !self.map.is_empty() => self.map.get(cell).or(self.default.as_ref()).map_or(cell, String::as_str),
            Some(default) if is_unknown(cell) => default,
            _ => cell,
        }
    }

    pub fn has_unit(&self) -> bool {
        self.unit.is_some()
    }

    /// Reads a bare number as a duration, which may be negative. `None` if the cell is not a bare number.
    #[inline(always)]
    pub fn bare_span(&self, cell: &str, spelling: &Spelling) -> Result<Option<Duration>, Diagnostic> {
        match plain_seconds(cell) {
            Some(span) if self.unit.is_none() && !spelling.may_group_by_points() => Ok(Some(span)),
            _ => self.scaled_span(cell, spelling),
        }
    }

    fn scaled_span(&self, cell: &str, spelling: &Spelling) -> Result<Option<Duration>, Diagnostic> {
        // No number has a colon, and most dates do.
        if cell.contains(':') {
            return Ok(None);
        }
        let unit = if let Some(ColumnUnit::Millis(millis)) = self.unit { millis } else { 1000.0 };
        let number = spelling.number(cell)?.parse::<f64>().ok().filter(|number| number.is_finite());
        Ok(number.map(|number| Duration((number * unit).clamp(-1e18, 1e18).round() as i64)))
    }

    #[inline(always)]
    pub fn span(&self, cell: &str, spelling: &Spelling) -> Result<Duration, Diagnostic> {
        match self.bare_span(cell, spelling)?.or_else(|| clock_span(cell)) {
            Some(span) => limits::DAYS.check(span.0.unsigned_abs() / Duration::DAY.0 as u64).map(|()| span),
            None => duration::parse(&spelling.number(cell)?),
        }
    }

    pub fn amount(&self, cell: &str, spelling: &Spelling) -> Result<Quantity, Diagnostic> {
        let number = spelling.number(cell)?;
        let amount: Quantity = number.strip_suffix('B').unwrap_or(&number).parse()?;
        Ok(match self.unit {
            Some(ColumnUnit::Amount(unit)) if number.parse::<f64>().is_ok() => amount.times(unit),
            _ => amount,
        })
    }
}

/// Fast path for the usual cell, a few digits with at most three decimals: reads seconds without floating point.
#[inline(always)]
fn plain_seconds(cell: &str) -> Option<Duration> {
    let mut rest = Some(cell.as_bytes()).filter(|bytes| matches!(bytes, [b'0'..=b'9', ..]) && bytes.len() < 15)?;
    let mut seconds = 0;
    while let [digit @ b'0'..=b'9', tail @ ..] = rest {
        (seconds, rest) = (seconds * 10 + i64::from(digit - b'0'), tail);
    }
    let millis = match rest {
        [] => 0,
        [b'.', decimals @ ..] if decimals.len() <= 3 && decimals.iter().all(u8::is_ascii_digit) => {
            decimals.iter().zip([100, 10, 1]).map(|(digit, worth)| i64::from(digit - b'0') * worth).sum()
        }
        _ => return None,
    };
    Some(Duration(seconds * 1000 + millis))
}

impl ColumnUnit {
    fn of(target: &ColumnTarget, unit: &str) -> Result<ColumnUnit, Diagnostic> {
        let unit = unit.trim();
        let suffix = unit.trim_start_matches(|each: char| each.is_ascii_digit() || each == '.');
        let count = Some(&unit[..unit.len() - suffix.len()]).filter(|count| !count.is_empty()).unwrap_or("1");
        let Some(factor) = count.parse::<f64>().ok().filter(|&factor| factor > 0.0) else {
            let error = Diagnostic::error(format!("the unit {} does not start with a number above zero", quoted(unit)));
            return Err(error.help("write it like m or 10m"));
        };
        let suffix = suffix.trim_start();
        match target {
            ColumnTarget::Resource(_) => format!("{count}{}", suffix.strip_suffix('B').unwrap_or(suffix))
                .parse()
                .map(ColumnUnit::Amount)
                .map_err(|_| suggest::unknown("unit", unit, ["m", "k", "M", "G", "T", "Ki", "Mi", "Gi", "Ti"])),
            ColumnTarget::Own(RowField::Name | RowField::Uid)
            | ColumnTarget::Field(_, CellKind::Text | CellKind::Number | CellKind::Flag | CellKind::Json) => {
                Err(Diagnostic::error("only times and resources have a `unit`").help("take it out"))
            }
            _ => {
                let known = TIME_UNITS.iter().find(|(name, _)| *name == suffix);
                let millis = known.map(|&(_, millis)| ColumnUnit::Millis(factor * millis));
                millis.ok_or_else(|| suggest::unknown("unit", unit, TIME_UNITS.map(|(name, _)| name)))
            }
        }
    }
}
