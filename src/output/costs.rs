//! Breaks the cost down by team: a line for each LocalQueue and one for idle nodes, which add up to the total.

use super::csv_buffer::CsvBuffer;
use super::document::{Cell, TextTable};
use super::losses;
use crate::analysis::metrics::Measured;
use crate::experiment::estimate::{Confidence, Contrast, Estimate};
use crate::experiment::{Harm, WHOLE_CLUSTER, WorkloadGroups};
use crate::model::{Metric, SharedSort};
use crate::text::words;

const IDLE: &str = "(idle nodes)";
const ALL: &str = "(all)";
const MOST_QUEUES: usize = 15;

pub const COLUMNS: [&str; 6] = ["queue", "cost", "baseline_cost", "cost_diff", "cost_diff_low", "cost_diff_high"];

type CostLine<'a> = (&'a str, Contrast, Confidence);

/// One variant's bill beside the baseline's: the queues, then the idle nodes, and last the total.
pub struct Costs<'a>(Vec<CostLine<'a>>);

/// A line with no interval.
fn exact(name: &str, baseline: f64, difference: f64) -> CostLine<'_> {
    let [baseline, difference] = [baseline, difference].map(|cost| Estimate::from_iter([Some(cost)]));
    (name, Contrast { baseline, difference }, Confidence::default())
}

/// The bill of one run. `None` if no pool has a price.
pub fn of_run(measured: &Measured) -> Option<TextTable> {
    let totals = [(IDLE, measured.figures[Metric::CostIdle]?), (ALL, measured.figures[Metric::Cost]?)];
    let lines = measured.cost_by_queue().into_iter().chain(totals).map(|(name, cost)| exact(name, cost, 0.0));
    Some(Costs(lines.collect()).titled("", "LocalQueue", &["cost".into()]))
}

impl<'a> Costs<'a> {
    /// `None` where the runs do not say what each queue cost.
    pub fn new(roster: &'a WorkloadGroups, harm: &Harm, whole: Contrast, idle: Contrast) -> Option<Costs<'a>> {
        let of_cluster = harm.confidence(WHOLE_CLUSTER);
        let queues = roster.queue_groups().map(|queue| (queue.name, queue.index));
        let queues = queues.map(|(name, index)| (name, harm.groups[index][Metric::Cost], harm.confidence(index)));
        let lines: Vec<_> = queues.chain([(IDLE, idle, of_cluster), (ALL, whole, of_cluster)]).collect();
        lines.iter().all(|(_, cost, _)| cost.means().is_some()).then_some(Costs(lines))
    }

    /// With no `variant`, only the baseline's costs are shown.
    pub fn table(self, variant: Option<&str>) -> TextTable {
        let titles = ["baseline".into(), variant.unwrap_or_default().to_owned().into(), "difference".into()];
        let wide = " These intervals are wide, since they allow for all the figures that are judged together.";
        self.titled(
            &format!("Cost by team.{}", if variant.is_some() { wide } else { "" }),
            "queue",
            if variant.is_some() { &titles } else { &titles[..1] },
        )
    }

    fn titled(self, caption: &str, queue: &'static str, titles: &[Cell]) -> TextTable {
        let (Costs(mut lines), means) = (self, |line: &CostLine| line.1.means().unwrap_or_default());
        let totals = lines.split_off(lines.len() - 2);
        if lines.len() > MOST_QUEUES {
            lines.shared_sort_by(|a, b| means(b).0.total_cmp(&means(a).0));
            let rest: Vec<_> = lines.split_off(MOST_QUEUES).iter().map(means).collect();
            lines.push(exact("(other queues)", rest.iter().map(|it| it.0).sum(), rest.iter().map(|it| it.1).sum()));
        }
        lines.extend(totals);
        let mut table = TextTable::of(&lines);
        table.text(queue, |line| line.0.to_owned());
        table.figures(Some("cost"), titles, &|(_, cost, confidence)| losses::cells(cost, *confidence, &words::money));
        table.finish(caption)
    }

    /// Writes a row of [`COLUMNS`] for each line but the total. `lead`, if given, is an extra first cell.
    pub fn write(&self, sheet: &mut CsvBuffer, lead: Option<&str>) {
        for (name, cost, confidence) in &self.0[..self.0.len() - 1] {
            if let Some(lead) = lead {
                sheet.text(lead);
            }
            let (baseline, here) = cost.means().map(|(baseline, by)| (baseline, baseline + by)).unzip();
            sheet.text(name).number(here).number(baseline).difference(false, &cost.difference, *confidence).end_row();
        }
    }
}
