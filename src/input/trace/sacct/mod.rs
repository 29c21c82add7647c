//! Reads the output of Slurm's `sacct` as a trace. A job is a gang with a pod on each of its nodes.

mod guess;
mod header;
mod records;
mod resized;
mod size;

use std::iter::StepBy;
use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;

pub use header::is_shown_by;
use records::Records;

use size::Sources;
pub use size::tres;

use super::Source;
use super::columns::ColumnLayout;
use super::gpu_models::gpu_affinity;
use super::jobs::Jobs;
use super::placeholder::is_no_date;
use super::spelling::{clock_span, iso_date};
use super::table::{Cells, position};
use super::tally::{NO_SIZE, Remark, STILL_RUNNING};
use super::target::{ColumnTarget, RowField};
use crate::input::syntax::limits;
use crate::input::{Diagnostic, Trace, quoted};
use crate::model::Duration;

/// Columns that are worked out from sacct's own. A mapping can name them too.
const DERIVED: [&str; 9] =
    ["job", "runtime", "nodes", "cpus", "memory", "gpus", "gpuType", "gpuAffinity", "reclaimablePods"];
/// The fewest bytes that a row with a submit time, a run time and a size is assumed to take.
const SHORTEST_ROW: usize = 16;
const EXPORT: &str = "export with: sacct --allusers --allocations --duplicates --parsable2 \
                      --format=JobID,Account,Partition,State,Submit,Start,End,Elapsed,ReqTRES,AllocTRES";

const STEP: Remark = Remark::left_out("a step, whose job has a row of its own");
const ONLY_STEPS: Remark =
    Remark::left_out("a step; the jobs' own rows, whose JobID has no dot, are missing").help(EXPORT);
const GARBLED: Remark = Remark::left_out("more or fewer fields than the header has")
    .help("export with a --delimiter that no field holds, and without JobName or SubmitLine");
const NEVER_RAN: Remark = Remark::left_out("ended before it started");
const REPEATED: Remark = Remark::left_out("the same job with the same start as an earlier row");
const REQUEUED: Remark = Remark::kept("a later run of a job that Slurm requeued, replayed as a job of its own");
const RESIZED: Remark = Remark::kept(
    "resized while it ran, so its rows are joined into one job, which starts at its largest size and gives back the nodes that it gave back",
);
const REVOKED: Remark = Remark::left_out("revoked, since another cluster of the federation ran it");
const GIVEN_MORE: Remark =
    Remark::kept("allocated more than it requested, as on an exclusive node, so it takes what it held here too")
        .help("to replay the requests, export ReqTRES without AllocTRES");
const HELD_BACK: Remark =
    Remark::kept("not eligible until a minute or more after its Submit, a wait that is not the queue's")
        .help("to queue each when Slurm did, add --set trace.columns.submit=Eligible");
const ANY_MODEL: Remark = Remark::kept("asked for one model of GPU, but may run on any here").help(
    "if your nodes' label nvidia.com/gpu.product has Slurm's names, as it does with --nodes and sinfo's output, add \
     --set trace.columns.nodeAffinity=gpuAffinity",
);
const COMPONENT: Remark = Remark::kept("part of a heterogeneous job, replayed as a job of its own");

pub fn read(source: Source) -> Result<Trace, Diagnostic> {
    let records = Records::new(source)?;
    let unnamed = |error: Diagnostic| if records.is_guessed { error.help(guess::NAME_THEM) } else { error };
    let at_header = |error: Diagnostic| unnamed(error).at(&source.file.line(records.header_line));
    let mut reader = SacctReader::new(source, &records).map_err(at_header)?;
    if source.text.contains("_[") || limits::WORKLOADS.check(source.text.len() / SHORTEST_ROW).is_err() {
        count_jobs(source, &records, reader.id)?;
    }
    let resized = resized::join(source.text, &records, &reader.sources)?;
    records.each(|line, cells| {
        let taken = match resized.get(&line) {
            None => reader.take(line, cells, ""),
            Some(None) => Ok(()),
            Some(Some(run)) => {
                reader.jobs.tally.count(&RESIZED, line);
                reader.take(line, Some(run.cells.iter().map(String::as_str).collect()), &run.reclaimable_pods)
            }
        };
        taken.map_err(|error| error.at(&source.file.line(line)))
    })?;
    let SacctReader { mut jobs, steps, runs, .. } = reader;
    for line in steps {
        jobs.tally.count(if runs.is_empty() { &ONLY_STEPS } else { &STEP }, line);
    }
    // With no header, a needed column may be present but not identified, so the error says how to name the columns.
    let mut trace = jobs.finish().map_err(unnamed)?;
    if records.is_guessed {
        trace.warnings.push(guessed(source, &records.header));
    }
    Ok(trace)
}

/// A few rows can stand for millions of jobs, so they are counted before any is built.
fn count_jobs(source: Source, records: &Records, id: Option<usize>) -> Result<(), Diagnostic> {
    let mut count = 0;
    records.each(|line, cells| {
        let id = cells.zip(id).map(|(cells, id)| cells[id].to_owned()).unwrap_or_default();
        let checked = ranges(&id).and_then(|ranges| {
            count +=
                if id.contains('.') { 0 } else { ranges.iter().map(|range| range.size_hint().0).sum::<usize>().max(1) };
            limits::WORKLOADS.check(count)
        });
        checked.map_err(|error| error.at(&source.file.line(line)))
    })
}

fn guessed(source: Source, header: &[String]) -> Diagnostic {
    let shown = (1..).zip(header).filter(|(_, name)| name.parse::<u32>().is_err());
    let shown: Vec<String> = shown.map(|(number, name): (u32, _)| format!("{number} {name}")).collect();
    let warning =
        source.file.warning(format!("there is no header; by their values, the columns are {}", shown.join(", ")));
    warning.help("if that is wrong, name them all: --set trace.header=JobID,Submit,...")
}

struct SacctReader<'a> {
    jobs: Jobs<'a>,
    sources: Sources,
    id: Option<usize>,
    state: Option<usize>,
    start: Option<usize>,
    end: Option<usize>,
    elapsed: Option<usize>,
    /// The indexes of Submit and Eligible. `None` if either is missing, or the scenario maps the submit time.
    arrival: Option<(usize, usize)>,
    /// The index of AllocTRES or NodeList.
    allocation: Option<usize>,
    /// Whether the scenario says what to make of the GPU model that a job asked for.
    maps_affinity: bool,
    /// The lines of the steps.
    steps: Vec<u32>,
    /// By job, the starts of its rows so far.
    runs: FxHashMap<String, Vec<String>>,
}

impl<'a> SacctReader<'a> {
    fn new(source: Source<'a>, records: &'a Records) -> Result<SacctReader<'a>, Diagnostic> {
        let first = |names: &[&str]| names.iter().find_map(|name| position(&records.header, name));
        let (sources, elapsed) = (Sources::of(&records.header), first(&["ElapsedRaw", "Elapsed"]));
        let mut pairs = vec![("name", "job"), ("submit", "Submit"), ("observedStart", "Start"), ("pods", "nodes")];
        pairs.push(if elapsed.is_some() { ("runtime", "runtime") } else { ("end", "End") });
        pairs.push(("reclaimablePods", "reclaimablePods"));
        // With another size of pod, the nodes that a job gave back are not its pods.
        if source.spec.pod_size.is_some() || source.spec.columns.keys().any(|target| target.name() == "pods") {
            pairs.pop();
        }
        if sources.exist() {
            pairs.extend([("cpu", "cpus"), ("memory", "memory"), ("nvidia.com/gpu", "gpus")]);
        }
        let header: Vec<String> = records.header.iter().cloned().chain(DERIVED.map(str::to_owned)).collect();
        let jobs =
            Jobs::new(source, &header, ColumnLayout { totals: true, ..ColumnLayout::of(&pairs) }, records.table())?;
        let needs = [
            (jobs.has(RowField::Submit), "Submit"),
            (jobs.has_runtime(), "Elapsed (or Start and End)"),
            (jobs.has_size(), "a size (ReqTRES, AllocTRES, ReqCPUS or NCPUS)"),
        ];
        let missing: Vec<&str> = needs.into_iter().filter_map(|(has, name)| (!has).then_some(name)).collect();
        if !missing.is_empty() {
            return Err(Diagnostic::error(format!(
                "no job can be replayed: the output lacks {}",
                missing.join(" and ")
            ))
            .help(EXPORT));
        }
        let [id, state, start, end] = [&["JobID", "JobIDRaw"][..], &["State"], &["Start"], &["End"]].map(first);
        let is_mapped = source.spec.columns.contains_key(&ColumnTarget::SUBMIT);
        let arrival = first(&["Submit"]).zip(first(&["Eligible"])).filter(|_| !is_mapped);
        let allocation = first(&["AllocTRES", "NodeList"]);
        Ok(SacctReader {
            jobs,
            sources,
            id,
            state,
            start,
            end,
            elapsed,
            arrival,
            allocation,
            maps_affinity: source.spec.columns.keys().any(|target| target.name() == "nodeAffinity"),
            steps: Vec::new(),
            runs: FxHashMap::default(),
        })
    }

    fn take(&mut self, line: u32, cells: Option<Cells>, reclaimable_pods: &str) -> Result<(), Diagnostic> {
        let Some(cells) = cells else { return self.leave_out(&GARBLED, line) };
        let cell = |index: Option<usize>| index.map(|index| cells[index]);
        let (id, state) = (cell(self.id).unwrap_or_default(), cell(self.state).unwrap_or_default());
        if id.contains('.') {
            self.steps.push(line);
            return Ok(());
        }
        if let Some(cut) =
            self.sources.lists.iter().map(|&list| cells[list]).chain([id]).find(|cell| cell.ends_with('+'))
        {
            return Err(
                Diagnostic::error(format!("sacct has cut {} short", quoted(cut))).help("run it with --parsable2")
            );
        }
        if state == "REVOKED" {
            return self.leave_out(&REVOKED, line);
        }
        let is_waiting = state.starts_with("PENDING") || cell(self.start).is_some_and(is_no_date);
        // Older Slurm gives a job that ends while it waits a Start, the same as its End.
        let took_no_time = match (cell(self.start).zip(cell(self.end)), cell(self.elapsed)) {
            (Some((start, end)), _) => start == end,
            (None, elapsed) => elapsed.is_some_and(|span| !span.is_empty() && span.trim_matches(['0', ':']).is_empty()),
        };
        let was_withdrawn = match cell(self.allocation) {
            Some(held) => matches!(held, "" | "None assigned") && state != "COMPLETED",
            None => state.starts_with("CANCELLED") || state.starts_with("DEADLINE"),
        };
        let has_ended = cell(self.end)
            .map_or_else(|| !["RUNNING", "PENDING", "SUSPENDED", ""].contains(&state), |end| !is_no_date(end));
        let starts = self.runs.entry(id.to_owned()).or_default();
        let start = cell(self.start).unwrap_or_default();
        let size = self.sources.size(&cells);
        if !id.is_empty() && starts.iter().rev().take(100).any(|earlier| earlier == start) {
            return self.leave_out(&REPEATED, line);
        } else if has_ended && (is_waiting || took_no_time && was_withdrawn) {
            return self.leave_out(&NEVER_RAN, line);
        } else if self.sources.exist() && size.cpus.is_none() && size.gpus.is_none() {
            return self.leave_out(&NO_SIZE, line);
        }
        starts.push(start.to_owned());
        let run = if id.is_empty() { 1 } else { starts.len() };
        let runtime = cell(self.elapsed).filter(|_| !is_waiting).map(elapsed).unwrap_or_default();
        let held =
            self.arrival.and_then(|(submit, eligible)| Some(iso_date(cells[eligible])? - iso_date(cells[submit])?));
        let remarks = [
            (run > 1, &REQUEUED),
            (id.contains('+'), &COMPONENT),
            (!has_ended && !runtime.is_empty() && self.state.or(self.end).is_some(), &STILL_RUNNING),
            (size.was_given_more, &GIVEN_MORE),
            (!size.requested_type.is_empty() && !self.maps_affinity, &ANY_MODEL),
            (held >= Some(Duration::MINUTE), &HELD_BACK),
        ];
        for (_, remark) in remarks.into_iter().filter(|(applies, _)| *applies) {
            self.jobs.tally.count(remark, line);
        }

        let amounts = [size.nodes, size.cpus, size.memory, size.gpus]
            .map(|amount| amount.map(|each| each.to_string()).unwrap_or_default());
        let affinity = if self.maps_affinity { gpu_affinity(&[size.requested_type]) } else { String::new() };
        for task in tasks(id)? {
            let name = if run > 1 { format!("{task}-run{run}") } else { task };
            let derived = [&name, &runtime].into_iter().chain(&amounts).map(String::as_str).chain([
                size.gpu_type,
                &affinity,
                reclaimable_pods,
            ]);
            self.jobs.add(line, &cells.iter().copied().chain(derived).collect::<Cells>())?;
        }
        Ok(())
    }

    fn leave_out(&mut self, reason: &'static Remark, line: u32) -> Result<(), Diagnostic> {
        self.jobs.tally.count(reason, line);
        Ok(())
    }
}

/// Adds the hours that Slurm leaves out of a short elapsed time.
fn elapsed(cell: &str) -> String {
    if clock_span(cell).is_none() && cell.contains(':') { format!("0:{cell}") } else { cell.to_owned() }
}

/// The jobs of a row: one, or the waiting tasks of an array such as `17_[1-9:2,12%4]`.
fn tasks(id: &str) -> Result<Vec<String>, Diagnostic> {
    let array = id.split_once("_[").map_or(id, |(array, _)| array);
    let tasks: Vec<String> = ranges(id)?.into_iter().flatten().map(|task| format!("{array}_{task}")).collect();
    Ok(if tasks.is_empty() { vec![id.to_owned()] } else { tasks })
}

fn ranges(id: &str) -> Result<Vec<StepBy<RangeInclusive<u32>>>, Diagnostic> {
    let Some((_, list)) = id.split_once("_[") else { return Ok(Vec::new()) };
    let range = |text: &str| {
        let (range, step) = text.split_once(':').unwrap_or((text, "1"));
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        Some((first.parse::<u32>().ok()?..=last.parse().ok()?).step_by(step.parse().ok().filter(|&step| step > 0)?))
    };
    // sacct cuts a long list short, and then its last entry cannot be read.
    let ranges: Vec<_> = list.split([']', '%']).next().unwrap_or_default().split(',').filter_map(range).collect();
    limits::ARRAY_TASKS.check(ranges.iter().map(|range| range.size_hint().0).sum::<usize>())?;
    Ok(ranges)
}
