//! Converts the cells that many jobs share into a template of workload fields.

use smallvec::SmallVec;

use super::columns::{ColumnLayout, MappedColumn};
use super::placeholder;
use super::shared_gpus::{Gpus, is_gpu};
use super::spec::{Per, TraceSettings};
use super::spelling::{Spelling, is_unknown};
use super::table::trim;
use super::target::{CellKind, ColumnTarget};
use crate::input::fields::workload::{Requests, WorkloadFields};
use crate::input::syntax::document::{Node, parse_value};
use crate::input::syntax::quantity::Quantity;
use crate::input::syntax::{limits, suggest};
use crate::input::{Diagnostic, Place, quoted};
use crate::text::cell;

/// Separates the cells of a key. UTF-8 never has this byte.
const BETWEEN: u8 = 0xff;

/// The columns that jobs share. A row's cells in these columns are its key, and each distinct key is parsed once.
pub struct Templates {
    columns: Vec<MappedColumn>,
    totals: bool,
    pod_size: Requests,
}

impl Templates {
    pub fn new(
        columns: Vec<MappedColumn>,
        layout: ColumnLayout,
        spec: &TraceSettings,
    ) -> Result<Templates, Diagnostic> {
        let resources = || columns.iter().filter(|column| column.target.is_size()).map(|column| column.target.name());
        for (resource, &size) in spec.pod_size.iter().flatten() {
            if size == Quantity::ZERO {
                return Err(Diagnostic::error(format!("podSize: {} is zero", quoted(resource))).help("give a size"));
            }
            if !resources().any(|name| name == resource || name == "requests") {
                return Err(suggest::unknown("resource", resource, resources()).about("podSize"));
            }
        }
        let pod_size = spec.pod_size.clone().or(layout.pod_size).unwrap_or_default();
        Ok(Templates { columns, totals: layout.totals, pod_size })
    }

    pub fn columns(&self) -> &[MappedColumn] {
        &self.columns
    }

    /// A run time belongs to the key only when it is a distribution.
    #[inline]
    pub fn write_key(&self, cells: &[&str], drawn_runtime: &str, key: &mut Vec<u8>) {
        key.clear();
        for column in &self.columns {
            key.extend_from_slice(column.cell(cells).as_bytes());
            key.push(BETWEEN);
        }
        key.extend_from_slice(drawn_runtime.as_bytes());
    }

    /// Parses a key into workload fields. `None` for a job of unknown size.
    pub fn read(
        &self,
        key: &[u8],
        spelling: &Spelling,
        place: &Place,
    ) -> Result<Option<(WorkloadFields, Gpus)>, Diagnostic> {
        let mut cells = key.split(|&byte| byte == BETWEEN).map(|cell| match cell {
            [] => "",
            _ => trim(str::from_utf8(cell).unwrap_or_default()),
        });
        let (mut entries, mut amounts) = (Vec::new(), SmallVec::<[_; 4]>::new());
        for (column, cell) in self.columns.iter().zip(&mut cells).filter(|(_, cell)| !cell.is_empty()) {
            let about = |error: Diagnostic| error.about(&column.label).at(place);
            let is_size = column.target.is_size() || column.target.name() == "pods";
            match column.target {
                _ if is_size && (is_unknown(cell) || placeholder::is_number(cell)) => return Ok(None),
                ColumnTarget::Field("maxExecutionTime" | "activeDeadline", _) if placeholder::is_no_limit(cell) => {}
                ColumnTarget::Field(_, CellKind::Duration) | ColumnTarget::Field("minPods" | "completions", _)
                    if placeholder::is_number(cell) => {}
                ColumnTarget::Field("backoffLimit", _) if cell == "-1" => {}
                ColumnTarget::Field(key, kind) if kind == CellKind::Text || !is_unknown(cell) => {
                    entries.push((key.into(), value(column, kind, cell, spelling, place).map_err(about)?));
                }
                ColumnTarget::Resource(_) => amounts.push((column, column.amount(cell, spelling).map_err(about)?)),
                _ => {}
            }
        }
        if let Some(drawn) = key.rsplit(|&byte| byte == BETWEEN).next().filter(|drawn| !drawn.is_empty()) {
            entries.push(("runtime".into(), parse_value(&String::from_utf8_lossy(drawn), place)?));
        }
        let fields: WorkloadFields = Node::map(entries, place).read()?;
        if fields.pods == Some(0) {
            return Ok(None);
        }
        self.sized(fields, &amounts).map(Some).map_err(|error| error.at(place))
    }

    /// Sets `pods` and the requests of each pod.
    fn sized(
        &self,
        mut fields: WorkloadFields,
        cells: &[(&MappedColumn, Quantity)],
    ) -> Result<(WorkloadFields, Gpus), Diagnostic> {
        if cells.is_empty() && (self.pod_size.is_empty() || fields.requests.is_none()) {
            return Ok((fields, Gpus::default()));
        }
        let listed = fields.requests.take().unwrap_or_default();
        let pods = fields.pods.unwrap_or(1);
        let of_all_pods = |each: Quantity| RequestColumn::Total(each.times(Quantity::whole(pods.into())));
        let of_cells = cells.iter().map(|&(column, amount)| {
            let ask = match column.per {
                Some(Per::Pod) => RequestColumn::Each(amount),
                Some(Per::Job) => RequestColumn::Total(amount),
                None if self.totals || column.mapped && !self.pod_size.is_empty() => RequestColumn::Total(amount),
                None if self.pod_size.is_empty() => RequestColumn::Each(amount),
                None => of_all_pods(amount),
            };
            (column.target.name(), ask)
        });
        let mut asks = SmallVec::<[_; 4]>::new();
        for ask in listed.iter().map(|(name, &each)| (name.as_str(), of_all_pods(each))).chain(of_cells) {
            asks.push(ask);
        }
        let needed = asks.iter().filter_map(|&(name, ask)| ask.pods_of(*self.pod_size.get(name)?)).max();
        limits::PODS.check(needed.unwrap_or(pods.into()))?;
        fields.pods = needed.map(|needed| needed as u32).or(fields.pods);
        let pods = fields.pods.unwrap_or(1);
        let requests = fields.requests.insert(Requests::new());
        for &(name, ask) in &asks {
            let each = ask.each(name, pods);
            if each > Quantity::ZERO {
                requests.insert(name.to_owned(), each);
            }
        }
        let mut gpus = Gpus::default();
        for &(name, ask) in asks.iter().filter(|(name, _)| is_gpu(name)) {
            let (amount, times) = match ask {
                RequestColumn::Each(each) => (each, f64::from(pods)),
                RequestColumn::Total(total) => (total, 1.0),
            };
            let asked = amount.as_f64() * times;
            gpus.asked += asked;
            if !amount.nanos().is_multiple_of(step(name)) {
                gpus.added += ask.each(name, pods).as_f64() * f64::from(pods) - asked;
            }
        }
        Ok((fields, gpus))
    }
}

#[derive(Clone, Copy)]
enum RequestColumn {
    Each(Quantity),
    Total(Quantity),
}

impl RequestColumn {
    /// How many pods of `size` a total needs. `None` for a per-pod amount, and for zero.
    fn pods_of(self, size: Quantity) -> Option<u128> {
        let RequestColumn::Total(total) = self else { return None };
        Some(total.nanos().div_ceil(size.nanos())).filter(|&pods| pods > 0)
    }

    /// The request of each pod. A part of a total, or a fraction of a GPU, is rounded up.
    fn each(self, resource: &str, pods: u32) -> Quantity {
        let step = step(resource);
        match self {
            RequestColumn::Each(each) if is_gpu(resource) => Quantity::from_nanos(each.nanos().next_multiple_of(step)),
            RequestColumn::Each(each) => each,
            RequestColumn::Total(total) => Quantity::from_nanos(total.nanos().div_ceil(step * u128::from(pods)) * step),
        }
    }
}

/// The smallest amount that Kueue counts, in billionths: a thousandth of a `cpu`, and one unit of any other resource.
pub fn step(resource: &str) -> u128 {
    Quantity::whole(1).nanos() / if resource == "cpu" { 1000 } else { 1 }
}

fn value(
    column: &MappedColumn,
    kind: CellKind,
    cell: &str,
    spelling: &Spelling,
    place: &Place,
) -> Result<Node, Diagnostic> {
    match kind {
        CellKind::Text => Ok(Node::string(cell::unguard(cell), place)),
        _ if cell.starts_with(['[', '{']) => parse_value(cell, place),
        CellKind::Number => {
            // Data frames write every number of a column with gaps as 4.0.
            let number = spelling.number(cell)?;
            let point = number.bytes().position(|byte| byte == b'.');
            let whole = point
                .map(|at| (&number[..at], &number[at + 1..]))
                .filter(|(_, fraction)| fraction.bytes().all(|digit| digit == b'0'));
            Ok(Node::string(whole.map_or(&number, |(whole, _)| whole), place))
        }
        CellKind::Flag => parse_value(&cell.to_lowercase(), place),
        CellKind::Duration => Ok(Node::string(&column.span(cell, spelling)?.to_string(), place)),
        CellKind::Json => Err(Diagnostic::error(format!("{} is not a list or a map", quoted(cell))).help(format!(
            "write it as JSON, or leave the column unread: --set trace.columns.{}=off",
            column.target.name()
        ))),
    }
}
