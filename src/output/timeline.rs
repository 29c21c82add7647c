//! Writes `timeline.csv` while the simulation runs.

use std::io::{self, Write};

use super::csv_buffer::CsvBuffer;
use crate::input::live::timeline::TimelineRow;
use crate::model::{AsStr, Event, EventKind, Scenario, Sink, SinkOptions, WorkerId};
use crate::text::placement;
use crate::text::rows::FlavorText;
use crate::write::ResultFile;

/// A recording of real Kueue lacks `borrowing` and `check`, so it is never mistaken for a result and replaced.
pub const FILE: ResultFile = ResultFile {
    name: "timeline.csv",
    mark: "time,workload,event,reason,cluster_queue,flavors,pods,requeue_count,by,borrowing,check",
};

/// Writes a real cluster's timeline. Like a recording it lacks `borrowing`, so no run mistakes it for its own result.
pub fn write_real(out: &mut dyn Write, rows: &[TimelineRow]) -> io::Result<()> {
    const CELLS: [&str; 7] = ["cluster_queue", "flavors", "pods", "requeue_count", "by", "domains", "check"];
    let mut sheet = CsvBuffer::new(out, ["time", "workload", "event", "reason"].into_iter().chain(CELLS));
    for row in rows {
        sheet.time(Some(row.time)).text(&row.workload).word(row.event).text(&row.reason);
        for column in CELLS.iter() {
            sheet.text(row.cells.get(column).map_or("", String::as_str));
        }
        sheet.end_row();
    }
    sheet.finish()
}

pub struct TimelineWriter<'a> {
    sheet: CsvBuffer<'a>,
    scenario: &'a Scenario,
    steps: bool,
    flavors: FlavorText,
}

impl<'a> TimelineWriter<'a> {
    /// `steps` adds the controllers' inner steps.
    pub fn new(out: impl Write + 'a, scenario: &'a Scenario, steps: bool) -> Self {
        let sheet = CsvBuffer::new(out, FILE.mark.split(',').chain(["domains", "slice", "cluster"]));
        TimelineWriter { sheet, scenario, steps, flavors: FlavorText::default() }
    }

    pub fn finish(self) -> io::Result<()> {
        self.sheet.finish()
    }

    fn write(&mut self, worker: Option<WorkerId>, event: &Event) {
        let (names, sheet, kind) = (&self.scenario.cluster(worker).names, &mut self.sheet, &event.kind);
        if !self.steps && kind.name().is_step() {
            return;
        }
        sheet
            .time(Some(event.time))
            .text(&names.workloads[event.workload])
            .word(kind.name().word())
            .word(kind.reason());
        match kind {
            EventKind::QuotaReserved(admission) => sheet
                .text(&names.cluster_queues[admission.cluster_queue])
                .text(self.flavors.of(admission, names))
                .whole(admission.pods()),
            EventKind::PodsReclaimed { pods, .. } | EventKind::Resized { pods, .. } => {
                sheet.empty().empty().whole(*pods)
            }
            _ => sheet.empty().empty().empty(),
        };
        match kind.requeue_count() {
            Some(count) => sheet.whole(count),
            None => sheet.empty(),
        };
        match kind {
            EventKind::Evicted { by: Some(by), .. } => sheet.text(&names.workloads[*by]).empty().empty(),
            EventKind::QuotaReserved(admission) => sheet.empty().flag(admission.borrowing).empty(),
            EventKind::CheckAnswered(check, _) => sheet.empty().empty().text(&names.checks[*check]),
            _ => sheet.empty().empty().empty(),
        };
        match kind {
            EventKind::TopologyAssigned(admission) => sheet.text(&placement::domains(admission, names)),
            _ => sheet.empty(),
        };
        match event.slice {
            0 => sheet.empty(),
            slice => sheet.whole(slice),
        };
        match worker {
            Some(worker) => sheet.text(&self.scenario.workers[worker].name),
            None => sheet.empty(),
        };
        sheet.end_row();
    }
}

impl Sink for TimelineWriter<'_> {
    fn event(&mut self, event: &Event) {
        self.write(None, event);
    }

    fn worker_event(&mut self, worker: WorkerId, event: &Event) {
        self.write(Some(worker), event);
    }

    fn wants(&self) -> SinkOptions {
        SinkOptions { steps: self.steps, ..SinkOptions::default() }
    }
}
