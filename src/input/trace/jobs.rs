//! Gathers the rows of any format into a trace.

use rustc_hash::FxHashMap;

use super::columns::{self, ColumnLayout, MappedColumn};
use super::shared_gpus::{Gpus, SharedGpus};
use super::spelling::{NumberAndDateStyle, Spelling, is_unknown};
use super::table::{CsvTable, trim};
use super::tally::{NO_SIZE, Remark, Remarks, STILL_RUNNING};
use super::target::{ColumnTarget, OWN, RowField};
use super::template::Templates;
use super::window::{Instants, TraceWindow};
use super::{Source, placeholder};
use crate::input::syntax::{limits, suggest};
use crate::input::{Code, Diagnostic, TemplateId, Trace, TraceRow, quoted};
use crate::model::{Duration, Id, JobId, Time, WorkloadNames};
use crate::text::cell;

const NO_SUBMIT: Remark = Remark::left_out("unknown submit time");
const BACKWARDS: Remark = Remark::left_out("negative run time");
const NO_START: Remark =
    Remark::kept("its start is a placeholder such as 0, -1 or 1970-01-01, so it counts as not known");
const EARLY_START: Remark = Remark::kept("started before it was submitted, so its real wait is not known");
const OUTSIDE: Remark =
    Remark::left_out("outside `from` and `to`").help("widen them to keep more").code(Code::OutsideWindow);
const OTHER_QUEUE: Remark = Remark::left_out("not in `queues`");

/// A parsed row on the file's own clock. Time zero is known only once the whole file is read.
struct RawJob {
    line: u32,
    key: u32,
    submit: Option<Time>,
    runtime: Option<Duration>,
    start: Option<Time>,
    end: Option<Time>,
}

/// Builds a `Trace`: a format's reader calls `add` for each row, and then `finish`.
pub struct Jobs<'a> {
    pub tally: Remarks,
    source: Source<'a>,
    spelling: Spelling<'a>,
    /// The columns of the per-job fields, indexed by `RowField`.
    own: [Option<MappedColumn>; OWN.len()],
    templates: Templates,
    ends_at_cut: bool,
    lacks_waits: bool,
    shared_gpus: SharedGpus,
    instants: Instants,
    rows_seen: u32,
    jobs: Vec<RawJob>,
    names: WorkloadNames,
    /// Empty unless a column gives UIDs.
    uids: WorkloadNames,
    keys: FxHashMap<Box<[u8]>, u32>,
    key: Vec<u8>,
}

impl<'a> Jobs<'a> {
    /// `table` is searched for how the file spells numbers and dates.
    pub fn new(
        source: Source<'a>,
        header: &[String],
        layout: ColumnLayout,
        table: Option<&'a CsvTable>,
    ) -> Result<Jobs<'a>, Diagnostic> {
        let (mut own, mut shared) = ([const { None }; OWN.len()], Vec::new());
        for column in columns::resolve(header, &layout, source.spec)? {
            match column.target {
                ColumnTarget::Own(field) => own[field as usize] = Some(column),
                _ => shared.push(column),
            }
        }
        Ok(Jobs {
            tally: Remarks::default(),
            source,
            spelling: Spelling::new(
                NumberAndDateStyle { decimal: source.spec.decimal, date_order: source.spec.date_order },
                table,
            ),
            own,
            ends_at_cut: layout.ends_at_cut,
            lacks_waits: layout.lacks_waits,
            shared_gpus: SharedGpus::default(),
            templates: Templates::new(shared, layout, source.spec)?,
            instants: Instants::new(),
            rows_seen: 0,
            jobs: Vec::new(),
            names: WorkloadNames::default(),
            uids: WorkloadNames::default(),
            keys: FxHashMap::default(),
            key: Vec::new(),
        })
    }

    pub fn columns(&self) -> impl Iterator<Item = &MappedColumn> {
        self.own.iter().flatten().chain(self.templates.columns())
    }

    pub fn has(&self, field: RowField) -> bool {
        self.own[field as usize].is_some()
    }

    pub fn has_runtime(&self) -> bool {
        self.has(RowField::Runtime)
            || self.has(RowField::End) && (self.has(RowField::ObservedStart) || self.has(RowField::Wait))
    }

    pub fn has_size(&self) -> bool {
        self.columns().any(|column| column.target.is_size())
    }

    /// Adds one row, whose cells are in the header's order.
    pub fn add(&mut self, line: u32, cells: &[&str]) -> Result<(), Diagnostic> {
        self.try_add(line, cells).map_err(|error| error.at(&self.source.file.line(line)))
    }

    fn try_add(&mut self, line: u32, cells: &[&str]) -> Result<(), Diagnostic> {
        self.rows_seen += 1;
        limits::WORKLOADS.check(self.rows_seen)?;
        let Jobs { own, spelling, instants, .. } = self;
        let cell = |field: RowField| own[field as usize].as_ref().map(|column| (column, column.cell(cells)));
        let text = |field: RowField| cell(field).map(|(_, cell)| cell);
        let mut instant = |(column, cell): (&MappedColumn, &str)| {
            if is_unknown(cell) {
                return Ok(None);
            }
            instants.read(column, cell, spelling, line).map_err(|error| error.about(&column.label))
        };
        let span = |(column, cell): (&MappedColumn, &str)| {
            if is_unknown(cell) || placeholder::is_number(cell) {
                return Ok(None);
            }
            column.span(cell, spelling).map(Some).map_err(|error| error.about(&column.label))
        };

        let submit = if let Some(cell) = cell(RowField::Submit) { instant(cell)? } else { None };
        let waited = if let Some(cell) = cell(RowField::Wait) { span(cell)? } else { None };
        let waited = waited.filter(|wait| (Duration::ZERO..Duration::NEVER).contains(wait));
        let start = if let Some(cell) = cell(RowField::ObservedStart) { instant(cell)? } else { None };
        let start = start.or(submit.zip(waited).map(|(submit, wait)| submit + wait));
        let end = if let Some(cell) = cell(RowField::End) { instant(cell)? } else { None };
        let runtime = cell(RowField::Runtime);
        let drawn = runtime.map(|(_, cell)| cell).filter(|cell| cell.starts_with('{'));
        let runtime = if let (Some(cell), None) = (runtime, drawn) { span(cell)? } else { None };
        if submit.is_none() && text(RowField::Submit).is_some_and(|cell| !cell.is_empty()) {
            self.tally.count(&NO_SUBMIT, line);
            return Ok(());
        }
        submit.inspect(|&submit| instants.submitted(submit));

        match text(RowField::Name).map(trim).filter(|name| !name.is_empty()) {
            Some(name) => self.names.push(cell::unguard(name)),
            None => self.names.push(itoa::Buffer::new().format(self.rows_seen)),
        };
        text(RowField::Uid).map(|uid| self.uids.push(cell::unguard(trim(uid))));
        self.templates.write_key(cells, drawn.unwrap_or_default(), &mut self.key);
        let key = self.keys.get(&self.key[..]).copied().unwrap_or_else(|| {
            let next = self.keys.len() as u32;
            self.keys.insert(self.key[..].into(), next);
            next
        });
        self.jobs.push(RawJob { line, key, submit, runtime, start, end });
        Ok(())
    }

    pub fn finish(mut self) -> Result<Trace, Diagnostic> {
        let Source { file, spec, .. } = self.source;
        let window = TraceWindow::new(&self.instants, spec, &self.spelling)?;
        let instants =
            [RowField::Submit, RowField::ObservedStart, RowField::End].map(|field| self.own[field as usize].as_ref());
        let mismatch = self.instants.check_serial_days(&instants.into_iter().flatten().collect::<Vec<_>>())?;
        let mut trace = Trace::new(file.clone());
        let mut keys = Keys::new(std::mem::take(&mut self.keys));
        let (mut left_out, mut rows) = (Vec::new(), Vec::with_capacity(self.jobs.len()));
        for (index, job) in std::mem::take(&mut self.jobs).iter().enumerate() {
            match self.row(job, &window, &mut keys, &mut trace).map_err(|error| error.at(&file.line(job.line)))? {
                Ok(row) => rows.push(row),
                Err(reason) => {
                    self.tally.count(reason, job.line);
                    left_out.push(JobId::new(index));
                }
            }
        }
        trace.set_rows(rows, self.names.without(&left_out), &self.uids.without(&left_out));
        if let Some(queue) = spec.queues.iter().flat_map(|queues| &queues.0).find(|queue| !keys.queues.contains(*queue))
        {
            let unknown = suggest::unknown("queue", queue, keys.queues.iter().map(String::as_str)).about("queues");
            if trace.rows.is_empty() && !keys.queues.is_empty() {
                return Err(unknown);
            }
            trace.warnings.push(unknown.at(file).into_warning());
        }
        if trace.rows.is_empty() {
            return Err(self.tally.nothing_left());
        }
        let skipped = if spec.start_at_zero { start_at_zero(&mut trace.rows) } else { Duration::ZERO };
        trace.start = if spec.start_at_zero { Time::ZERO } else { window.start() };
        trace.calendar = window.calendar(self.instants.latest, skipped);
        trace.warnings.extend(self.tally.warnings(file));
        trace.warnings.extend(self.shared_gpus.warning(file));
        trace.warnings.extend(mismatch.map(|mismatch| mismatch.at(file)));
        if self.spelling.guessed_point() {
            let guess = format!("a number such as {} is read with a decimal point", quoted("1.234"));
            trace.warnings.push(file.warning(guess).help("if points part thousands, add --set trace.decimal=comma"));
        }
        Ok(trace)
    }

    /// The job's row, or why it is left out.
    #[inline]
    fn row(
        &mut self,
        job: &RawJob,
        window: &TraceWindow,
        keys: &mut Keys,
        trace: &mut Trace,
    ) -> Result<RowResult<TraceRow>, Diagnostic> {
        let submit = job.submit.filter(|&submit| !window.is_placeholder(submit, Time::ZERO));
        let Some(submit) = submit.or((!window.has_dates).then_some(Time::ZERO)) else { return Ok(Err(&NO_SUBMIT)) };
        if !window.holds(submit) {
            return Ok(Err(&OUTSIDE));
        }
        let start = job.start.filter(|&start| !window.is_placeholder(start, submit));
        let end = job.end.filter(|&end| !window.is_placeholder(end, start.unwrap_or(submit)));
        // An export may have worked the run time out from the placeholder.
        let is_from_placeholder = |span: Duration| {
            start != job.start
                && span != Duration::NEVER
                && (span <= Duration::ZERO || Time::ZERO + span >= end.unwrap_or(submit).max(submit))
                || end != job.end && span < Duration::ZERO
        };
        let runtime = job.runtime.filter(|&span| !is_from_placeholder(span)).or_else(|| Some(end? - start?));
        if runtime.is_some_and(|span| span < Duration::ZERO) {
            return Ok(Err(&BACKWARDS));
        }
        let cut = start.map(|start| (self.instants.latest - start).max(Duration::ZERO));
        let runs_until_cut = runtime.is_none() && cut.is_some() && self.has(RowField::End);
        let runtime = if runs_until_cut { cut } else { runtime };
        let (template, gpus) = match keys.template(job, self, trace)? {
            Ok(found) => found,
            Err(reason) => return Ok(Err(reason)),
        };
        if runs_until_cut || self.ends_at_cut && cut.is_some() && runtime == cut {
            self.tally.count(&STILL_RUNNING, job.line);
        }
        if start != job.start {
            self.tally.count(&NO_START, job.line);
        } else if start.is_some_and(|start| start < submit) {
            self.tally.count(&EARLY_START, job.line);
        }
        self.shared_gpus.count(job.line, gpus, runtime);
        runtime
            .filter(|&span| span != Duration::NEVER)
            .map(|span| limits::DAYS.check(span.0 / Duration::DAY.0))
            .transpose()?;
        let (submit, observed_start) = window.place(submit, start.filter(|_| !self.lacks_waits))?;
        Ok(Ok(TraceRow { line: job.line, template, submit, runtime, observed_start }))
    }
}

type RowResult<T> = Result<T, &'static Remark>;

/// The distinct keys (a row's shared cells), by number. A key is parsed into a template when a job first needs it.
struct Keys {
    unread: Vec<Box<[u8]>>,
    read: Vec<Option<RowResult<(TemplateId, Gpus)>>>,
    /// The queue names seen. Filled only when there is a filter by queue.
    queues: std::collections::BTreeSet<String>,
}

impl Keys {
    fn new(numbers: FxHashMap<Box<[u8]>, u32>) -> Keys {
        let mut unread = vec![Box::default(); numbers.len()];
        for (key, number) in numbers {
            unread[number as usize] = key;
        }
        Keys { read: vec![None; unread.len()], unread, queues: Default::default() }
    }

    #[inline]
    fn template(
        &mut self,
        job: &RawJob,
        jobs: &Jobs,
        trace: &mut Trace,
    ) -> Result<RowResult<(TemplateId, Gpus)>, Diagnostic> {
        if let Some(verdict) = self.read[job.key as usize] {
            return Ok(verdict);
        }
        let key = std::mem::take(&mut self.unread[job.key as usize]);
        let fields = jobs.templates.read(&key, &jobs.spelling, &jobs.source.file.line(job.line))?;
        let verdict = fields.ok_or(&NO_SIZE).and_then(|(fields, gpus)| {
            let Some(wanted) = &jobs.source.spec.queues else { return Ok((fields, gpus)) };
            let in_namespace = fields.namespace.as_ref().zip(fields.queue.as_ref());
            let names = [fields.queue.clone(), in_namespace.map(|(namespace, queue)| format!("{namespace}/{queue}"))];
            let is_wanted = names.iter().flatten().any(|name| wanted.0.contains(name));
            self.queues.extend(names.into_iter().flatten());
            if is_wanted { Ok((fields, gpus)) } else { Err(&OTHER_QUEUE) }
        });
        Ok(*self.read[job.key as usize].insert(verdict.map(|(fields, gpus)| (trace.add_template(fields), gpus))))
    }
}

/// Moves time zero to the first submit time, and returns how far it moved.
fn start_at_zero(rows: &mut [TraceRow]) -> Duration {
    let first = rows.iter().map(|row| row.submit).min().unwrap_or_default();
    for row in rows {
        row.submit = Time::ZERO + (row.submit - first);
        row.observed_start = row.observed_start.map(|start| Time::ZERO + (start - first));
    }
    first - Time::ZERO
}
