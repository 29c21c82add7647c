//! Reads a table that has a row for each node, or for each kind of node.

use std::mem::discriminant;

use super::columns::{self, NodeColumn};
use super::pools::{self, Description, NodeRow, PoolsBuilder};
use super::{GPU, NodeList, host_list, sinfo};
use crate::input::syntax::quantity::Quantity;
use crate::input::trace::table::CsvTable;
use crate::input::trace::{NumberAndDateStyle, Spelling, is_unknown, totals_label};
use crate::input::{Diagnostic, Place, quoted};

pub fn read(text: &str, file: &Place) -> Result<NodeList, Diagnostic> {
    let table = CsvTable::find(text, file, columns::is_known)?;
    let spelling = Spelling::new(NumberAndDateStyle::default(), Some(&table));
    let layout = NodeCsvLayout::new(&table.header, &table.place, &spelling)?;
    let mut pools = PoolsBuilder::default();
    table.each_row(|line, cells| layout.add_row(&mut pools, line, cells))?;
    Ok(layout.finish(pools))
}

/// Reads the rows under one header.
pub struct NodeCsvLayout<'a> {
    header: &'a [String],
    place: &'a Place,
    columns: Vec<Option<NodeColumn>>,
    spelling: &'a Spelling<'a>,
    /// Whether `sinfo` printed the table. If so, memory is in megabytes, and unread columns get no warning.
    is_slurm: bool,
}

impl<'a> NodeCsvLayout<'a> {
    pub fn new(header: &'a [String], place: &'a Place, spelling: &'a Spelling<'a>) -> Result<Self, Diagnostic> {
        let columns: Vec<_> = header.iter().map(|name| NodeColumn::named(name)).collect();
        let layout = NodeCsvLayout { header, place, columns, spelling, is_slurm: sinfo::is_header(header) };
        if !layout.columns.iter().flatten().any(|column| column.is_size()) {
            return Err(match layout.is_slurm {
                true => place.error("this output of sinfo does not show the nodes' sizes").help(sinfo::FIX),
                false => place.error("no header names the nodes' sizes").help(format!(
                    "start a CSV like name,gpus,model,cpus,memory_gib, or give `kubectl get nodes -o json`, or {}",
                    sinfo::FIX
                )),
            });
        }
        if !layout.is_slurm && columns::describe_jobs(header) {
            return Err(place.error("this lists jobs, not nodes").help("a job history goes with --trace"));
        }
        if layout.has(NodeColumn::Partition) && !layout.has(NodeColumn::Name) && layout.is_slurm {
            return Err(place.error("without their names, nodes in two partitions would count twice").help(sinfo::FIX));
        }
        layout.check_distinct()?;
        Ok(layout)
    }

    fn has(&self, column: NodeColumn) -> bool {
        self.columns.contains(&Some(column))
    }

    /// Fails if two columns give the same thing. `sinfo` may print several columns of node names; the first is read.
    fn check_distinct(&self) -> Result<(), Diagnostic> {
        let meaning = |column| match column {
            NodeColumn::Resource | NodeColumn::Label | NodeColumn::State => None,
            NodeColumn::Name if self.is_slurm => None,
            NodeColumn::MilliCpus => Some(discriminant(&NodeColumn::Cpus)),
            NodeColumn::Gres => Some(discriminant(&NodeColumn::Gpus)),
            other => Some(discriminant(&other)),
        };
        let mut seen = rustc_hash::FxHashMap::default();
        for (name, column) in self.header.iter().zip(&self.columns) {
            if let Some(first) = column.and_then(meaning).and_then(|meaning| seen.insert(meaning, name)) {
                let message = format!("the columns {} and {} give the same thing", quoted(first), quoted(name));
                return Err(self.place.error(message).help("keep one"));
            }
        }
        Ok(())
    }

    pub fn add_row(&self, pools: &mut PoolsBuilder, line: u32, cells: &[&str]) -> Result<(), Diagnostic> {
        if totals_label(cells).is_some() {
            return Ok(());
        }
        let mut row = self.row(cells)?;
        if let Some(index) = self.columns.iter().position(|&column| column == Some(NodeColumn::CpusByState))
            && !self.has(NodeColumn::Cpus)
        {
            let total = self.whole(cells.get(index).and_then(|cell| cell.rsplit('/').next()).unwrap_or_default())?;
            let nodes = row.names.len() as u64 + row.unnamed;
            if total.checked_rem(nodes) != Some(0) {
                return Err(Diagnostic::error("this row sums the CPUs of nodes of several sizes").help(sinfo::FIX));
            }
            row.description.allocatable.insert("cpu".to_owned(), Quantity::whole(total / nodes));
        }
        pools.add(line, row)
    }

    fn row(&self, cells: &[&str]) -> Result<NodeRow, Diagnostic> {
        let mut row = NodeRow { description: Description::default(), names: Vec::new(), unnamed: 0, is_up: true };
        let mut count = None;
        for (index, (name, column)) in self.header.iter().zip(&self.columns).enumerate() {
            let (Some(column), cell) = (*column, cells.get(index).copied().unwrap_or_default()) else { continue };
            if column == NodeColumn::Count {
                count = Some(self.whole(cell).map_err(|error| error.about(name))?);
            }
            self.read_cell(&mut row, (name, column), cell).map_err(|error| error.about(name))?;
        }
        match (count, row.names.len() as u64) {
            (count, 0) => row.unnamed = count.unwrap_or(1),
            (None, _) => {}
            (Some(count), named) if count == named => {}
            // A single name on a row that counts many nodes is the name of their pool.
            (Some(count), 1) if !self.is_slurm => {
                row.description.pool = row.description.pool.or(row.names.pop());
                (row.names, row.unnamed) = (Vec::new(), count);
            }
            (Some(count), named) => {
                let message = format!("this row counts {count} nodes, and names {named}");
                return Err(Diagnostic::error(message).help(if self.is_slurm {
                    sinfo::FIX
                } else {
                    "make them agree"
                }));
            }
        }
        Ok(row)
    }

    fn read_cell(&self, row: &mut NodeRow, (name, column): (&str, NodeColumn), cell: &str) -> Result<(), Diagnostic> {
        let description = &mut row.description;
        let (resource, amount) = match column {
            NodeColumn::Cpus => ("cpu", self.number(cell)?.parse()?),
            NodeColumn::MilliCpus => ("cpu", format!("{}m", self.whole(cell)?).parse()?),
            NodeColumn::Memory(unit) => ("memory", self.memory(cell, unit)?),
            _ if is_unknown(cell) => return Ok(()),
            NodeColumn::Gpus => (GPU, Quantity::whole(self.whole(cell)?)),
            NodeColumn::Resource => (name, Quantity::whole(self.whole(cell)?)),
            NodeColumn::Gres => {
                let (gpus, model) = sinfo::gpus(cell)?;
                if let Some(model) = model {
                    description.set_gpu_model(model);
                }
                (GPU, Quantity::whole(gpus))
            }
            _ => {
                match column {
                    NodeColumn::Name if row.names.is_empty() => row.names = host_list::expand(cell)?,
                    NodeColumn::Pool => description.pool = Some(cell.to_owned()),
                    NodeColumn::State => row.is_up &= pools::is_up(cell),
                    NodeColumn::GpuModel => description.set_gpu_model(cell),
                    NodeColumn::Label => _ = description.labels.insert(name.to_owned(), cell.to_owned()),
                    _ => {}
                }
                return Ok(());
            }
        };
        if amount > Quantity::ZERO || matches!(resource, "cpu" | "memory") {
            description.allocatable.insert(resource.to_owned(), amount);
        }
        Ok(())
    }

    /// Normalises a cell's number to have a decimal point and no thousands marks. A unit after the number is kept.
    fn number(&self, cell: &str) -> Result<String, Diagnostic> {
        const PLAINLY: &str = "write the number without thousands marks";
        if is_unknown(cell) {
            return Err(Diagnostic::error("the value is missing").help("fill it in, or remove the row"));
        }
        if self.is_slurm && cell.ends_with('+') {
            return Err(
                Diagnostic::error(format!("{} stands for nodes of several sizes", quoted(cell))).help(sinfo::FIX)
            );
        }
        let number = self.spelling.number(cell).map_err(|error| error.help(PLAINLY))?;
        if self.spelling.guessed_point() && cell.split_once('.').is_some_and(|(_, rest)| rest.len() == 3) {
            return Err(Diagnostic::error(format!("{} may be a fraction, or thousands", quoted(cell))).help(PLAINLY));
        }
        Ok(number.replace(char::is_whitespace, ""))
    }

    fn whole(&self, cell: &str) -> Result<u64, Diagnostic> {
        let number = self.number(cell)?.parse::<f64>().ok().filter(|each| *each >= 0.0 && each.fract() == 0.0);
        number
            .map(|number| number as u64)
            .ok_or_else(|| Diagnostic::error(format!("{} is not a whole number", quoted(cell))).help("write it like 8"))
    }

    fn memory(&self, cell: &str, unit: Option<u64>) -> Result<Quantity, Diagnostic> {
        let text = self.number(cell)?;
        let digits = text.trim_end_matches(char::is_alphabetic);
        let amount: Quantity = digits.parse()?;
        let bytes = match &text[digits.len()..] {
            // With no unit anywhere, a billion or more must be bytes: no node has that much of a larger unit.
            "" => unit.or(self.is_slurm.then_some(1 << 20)).or((amount.as_f64() >= 1e9).then_some(1)),
            own => columns::bytes_in(own),
        };
        bytes.map(|bytes| amount.times(Quantity::whole(bytes))).ok_or_else(|| {
            Diagnostic::error(format!("{} has no unit of memory", quoted(cell)))
                .help("write it like 512Gi, or name the column like memory_gib or memory_mib")
        })
    }

    pub fn finish(&self, pools: PoolsBuilder) -> NodeList {
        let mut list = pools.finish(&self.place.line(0));
        let unread =
            self.header.iter().zip(&self.columns).filter(|(name, column)| column.is_none() && !name.is_empty());
        let unread: Vec<_> = unread.map(|(name, _)| quoted(name)).collect();
        if !unread.is_empty() && !self.is_slurm {
            list.warnings.push(self.place.warning(format!("columns that are not read: {}", unread.join(", "))));
        }
        if ![NodeColumn::Gpus, NodeColumn::Gres, NodeColumn::Resource].into_iter().any(|column| self.has(column)) {
            let fix = if self.is_slurm { sinfo::FIX } else { "name their column `gpus`" };
            list.warnings.push(self.place.warning("no column gives GPUs, so the nodes have none").help(fix));
        }
        list
    }
}
