//! `timeline.csv`, written as the run goes.

use std::io::{self, Write};

use super::ResultFile;
use super::sheet::Sheet;
use crate::model::{Admission, Event, EventKind, FlavorResource, Names, Sink, Wants, Worded};

/// A recording of real Kueue lacks the last two columns, and so is never taken for ours.
pub const FILE: ResultFile = ResultFile {
    name: "timeline.csv",
    mark: "time,workload,event,reason,cluster_queue,flavors,pods,requeue_count,by,borrowing,check",
};

pub struct TimelineWriter<'a, W: Write> {
    sheet: Sheet<W>,
    names: &'a Names,
    steps: bool,
    flavors: FlavorText,
}

impl<'a, W: Write> TimelineWriter<'a, W> {
    /// `steps` adds the controllers' inner steps.
    pub fn new(out: W, names: &'a Names, steps: bool) -> Self {
        TimelineWriter { sheet: Sheet::new(out, FILE.mark.split(',')), names, steps, flavors: FlavorText::default() }
    }

    pub fn finish(self) -> io::Result<()> {
        self.sheet.finish()
    }
}

impl<W: Write> Sink for TimelineWriter<'_, W> {
    fn event(&mut self, event: &Event) {
        let (names, sheet, kind) = (self.names, &mut self.sheet, &event.kind);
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
            _ => sheet.empty().empty().empty(),
        };
        match kind.requeue_count() {
            Some(count) => sheet.whole(count),
            None => sheet.empty(),
        };
        match kind {
            EventKind::Evicted { by: Some(by), .. } => sheet.text(&names.workloads[*by]).empty().empty(),
            EventKind::QuotaReserved(admission) => {
                sheet.empty().word(if admission.borrowing { "true" } else { "false" }).empty()
            }
            EventKind::CheckAnswered(check, _) => sheet.empty().empty().text(&names.checks[*check]),
            _ => sheet.empty().empty().empty(),
        };
        sheet.end_row();
    }

    fn wants(&self) -> Wants {
        Wants { steps: self.steps, ..Wants::default() }
    }
}

/// The `flavors` column: `cpu=spot memory=spot`. Its buffers serve row after row.
#[derive(Default)]
pub struct FlavorText {
    keys: Vec<FlavorResource>,
    text: String,
}

impl FlavorText {
    pub fn of(&mut self, admission: &Admission, names: &Names) -> &str {
        let words = |key: &FlavorResource| (&names.resources[key.resource], &names.flavors[key.flavor]);
        self.keys.clear();
        self.keys.extend(admission.pod_sets.iter().flat_map(|set| &set.flavors));
        self.keys.sort_unstable_by_key(words);
        self.keys.dedup();
        self.text.clear();
        for (resource, flavor) in self.keys.iter().map(words) {
            let gap = if self.text.is_empty() { "" } else { " " };
            self.text.extend([gap, resource, "=", flavor]);
        }
        &self.text
    }
}
