//! Writes the files of a run that has ended.

use std::io::{self, Write};

use super::csv_buffer::CsvBuffer;
use super::document::Document;
use super::report::{self, Report};
use super::{perfetto, summary, timeline};
use crate::analysis::metrics::{Measured, QueueState};
use crate::analysis::setup::Setup;
use crate::experiment::{ReportOrigin, RunOutcome};
use crate::model::{Amount, AsStr, Scenario, Table, Time, Unit, WorkerId};
use crate::write::{OutDir, ResultFile, WriteError};

pub const WORKLOADS: ResultFile = ResultFile {
    name: "workloads.csv",
    mark: "workload,queue,cluster_queue,priority,outcome,submit,admitted,started,finished,evictions,preemptions,\
           timeouts,time_queued,time_in_backoff,time_not_ready,time_running,work_lost,observed_start",
};

pub const QUEUES: ResultFile = ResultFile {
    name: "queues.csv",
    mark: "time,cluster_queue,queued,in_backoff,not_ready,running,resource,quota,reserved,ready",
};

pub const ALL: &[ResultFile] = &[summary::FILE, timeline::FILE, WORKLOADS, QUEUES, report::FILE, perfetto::FILE];

/// A run with no charts gets only its summary.
pub fn write_all(out: &mut OutDir, origin: &ReportOrigin, run: &RunOutcome, text: &Document) -> Result<(), WriteError> {
    out.write(summary::FILE.name, |file| summary::write(file, run, &origin.warnings))?;
    let Some(samples) = &run.samples else { return Ok(()) };
    Report::of_run(origin, text, run.measured.scenario.seed, samples).write_beside(out, &|out| {
        out.write(WORKLOADS.name, |file| write_workloads(file, &run.measured))?;
        out.write(QUEUES.name, |file| write_queues(file, &run.measured))
    })
}

fn write_workloads(out: &mut dyn Write, measured: &Measured) -> io::Result<()> {
    let (scenario, names) = (measured.scenario, &measured.scenario.names);
    let cost = scenario.has_prices().then_some("cost");
    let mut sheet = CsvBuffer::new(
        out,
        WORKLOADS.mark.split(',').chain(cost).chain(["delay", "lost"]).chain(cluster_column(scenario)),
    );
    let end = measured.end_for(Unit::Seconds);
    let of_workers: Table<WorkerId, _> = scenario.workers.values().map(|worker| Setup::new(&worker.scenario)).collect();
    for (id, life) in measured.lives.iter() {
        let workload = &scenario.workloads[id];
        sheet.text(&names.workloads[id]).text(&names.local_queues[workload.queue]);
        let queue = match scenario.home_of(id).map(|worker| &of_workers[worker]) {
            Some(setup) => setup.cluster_queue_of(id).map(|queue| &setup.scenario.names.cluster_queues[queue]),
            None => life.cluster_queue.map(|queue| &names.cluster_queues[queue]),
        };
        sheet.text(queue.map_or("", String::as_str));
        sheet.whole(scenario.shape_of(id).priority).word(life.outcome().word());
        sheet
            .time(Some(measured.submit(id)).filter(|&submit| submit != Time::NEVER))
            .time(life.admitted())
            .time(life.started())
            .time(life.finished());
        sheet.whole(life.evictions).whole(life.preemptions).whole(life.timeouts);
        sheet.span(life.time_queued()).span(life.time_in_backoff()).span(life.time_not_ready());
        sheet.span(life.time_running()).span(life.work_lost).time(workload.real_start());
        if cost.is_some() {
            sheet.number(measured.bill.of(id));
        }
        match measured.delay(id) {
            Some(delay) => sheet.span(delay.at(end)),
            None => sheet.empty(),
        };
        sheet.flag(life.is_lost());
        end_row(&mut sheet, scenario, measured.cluster_of(id));
    }
    sheet.finish()
}

fn cluster_column(scenario: &Scenario) -> Option<&'static str> {
    (!scenario.workers.is_empty()).then_some("cluster")
}

/// Ends a row, in a fleet with the worker's name.
fn end_row(sheet: &mut CsvBuffer, scenario: &Scenario, worker: Option<WorkerId>) {
    if cluster_column(scenario).is_some() {
        sheet.text(worker.map_or("", |worker| &scenario.workers[worker].name));
    }
    sheet.end_row();
}

/// The manager's rows come first, then those of each worker.
fn write_queues(out: &mut dyn Write, measured: &Measured) -> io::Result<()> {
    let mut sheet = CsvBuffer::new(out, QUEUES.mark.split(',').chain(cluster_column(measured.scenario)));
    write_states(&mut sheet, measured.scenario, None, &measured.queue_states);
    for (worker, states) in measured.fleet.queue_states.iter() {
        write_states(&mut sheet, measured.scenario, Some(worker), states);
    }
    sheet.finish()
}

/// A row per state and resource that the queue has quota of or uses.
fn write_states(sheet: &mut CsvBuffer, scenario: &Scenario, worker: Option<WorkerId>, states: &[QueueState]) {
    let names = &scenario.cluster(worker).names;
    // A queue that only borrows has neither quota nor use while it waits, and must keep its rows.
    let mut listed = Table::filled(names.cluster_queues.len(), || vec![false; names.resources.len()]);
    for state in states {
        let flags: &mut Vec<bool> = &mut listed[state.queue];
        for (flag, amounts) in flags.iter_mut().zip(&state.amounts) {
            *flag |= *amounts != [Amount::ZERO; 3];
        }
    }
    for flags in listed.values_mut().filter(|flags| !flags.contains(&true)) {
        flags[0] = true;
    }
    for state in states {
        let rows = names.resources.iter().zip(&state.amounts).zip(&listed[state.queue]);
        for ((resource, name), amounts) in rows.filter_map(|(row, &is_listed)| is_listed.then_some(row)) {
            sheet.time(Some(state.time)).text(&names.cluster_queues[state.queue]);
            for count in state.workloads {
                sheet.whole(count);
            }
            sheet.text(name);
            for &amount in amounts {
                sheet.number((amount != Amount::UNLIMITED).then(|| amount.units(resource)));
            }
            end_row(sheet, scenario, worker);
        }
    }
}
