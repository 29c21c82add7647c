//! Breaks the cost down by team: a line for each LocalQueue and one for idle nodes, which add up to the total.

use super::csv_buffer::CsvBuffer;
use super::{Grid, losses};
use crate::experiment::estimate::{Confidence, Contrast, Estimate};
use crate::experiment::{Harm, WHOLE_CLUSTER, WorkloadGroups};
use crate::model::{Metric, SharedSort};
use crate::text::words;

pub const IDLE: &str = "(idle nodes)";
pub const ALL: &str = "(all)";
const OTHERS: &str = "(other queues)";
const MOST_QUEUES: usize = 15;

pub const COLUMNS: [&str; 6] = ["queue", "cost", "baseline_cost", "cost_diff", "cost_diff_low", "cost_diff_high"];

/// One variant's bill beside the baseline's.
pub struct Costs<'a> {
    /// The queues, and last the idle nodes.
    lines: Vec<(&'a str, Contrast, Confidence)>,
    whole: (Contrast, Confidence),
}

impl<'a> Costs<'a> {
    /// `None` where the runs do not say what each queue cost.
    pub fn new(roster: &'a WorkloadGroups, harm: &Harm, whole: Contrast, idle: Contrast) -> Option<Costs<'a>> {
        let of_cluster = harm.confidence(WHOLE_CLUSTER);
        let queues = roster
            .queue_groups()
            .map(|queue| (queue.name, harm.groups[queue.index][Metric::Cost], harm.confidence(queue.index)));
        let lines: Vec<_> = queues.chain([(IDLE, idle, of_cluster)]).collect();
        lines.iter().all(|(_, cost, _)| cost.means().is_some()).then_some(Costs { lines, whole: (whole, of_cluster) })
    }

    /// The table of costs. With no `variant`, only the baseline's costs are shown.
    pub fn grid(&self, variant: Option<&str>) -> Grid {
        let means = |cost: &Contrast| cost.means().unwrap_or_default();
        let (idle, queues) = self.lines.split_last().expect("the line for idle nodes");
        let mut queues = queues.to_vec();
        if queues.len() > MOST_QUEUES {
            queues.shared_sort_by(|a, b| means(&b.1).0.total_cmp(&means(&a.1).0));
            let rest = queues.split_off(MOST_QUEUES);
            let sum = |of: fn((f64, f64)) -> f64| {
                Estimate::from_iter([Some(rest.iter().map(|line| of(means(&line.1))).sum())])
            };
            queues.push((
                OTHERS,
                Contrast { baseline: sum(|means| means.0), difference: sum(|means| means.1) },
                Confidence::default(),
            ));
        }
        let mut grid = Grid::new(["queue", "baseline"].into_iter().chain(variant).chain(variant.map(|_| "difference")));
        for (name, cost, confidence) in queues.into_iter().chain([*idle, (ALL, self.whole.0, self.whole.1)]) {
            let cells = losses::cells(&cost, confidence, words::money).into_iter().take(grid.header.len() - 1);
            grid.row([name.to_owned()].into_iter().chain(cells));
        }
        Grid { title: "Cost by team.".into(), ..grid }
    }

    /// Writes a row of [`COLUMNS`] for each line. `lead`, if given, is an extra first cell.
    pub fn write<W: std::io::Write>(&self, sheet: &mut CsvBuffer<W>, lead: Option<&str>) {
        for (name, cost, confidence) in &self.lines {
            if let Some(lead) = lead {
                sheet.text(lead);
            }
            let (baseline, here) = cost.means().map(|(baseline, by)| (baseline, baseline + by)).unzip();
            sheet.text(name).number(here).number(baseline).difference(false, &cost.difference, *confidence).end_row();
        }
    }
}

/// The bill of one run.
pub fn of_run(mut queues: Vec<(&str, f64)>, idle: f64, whole: f64) -> Grid {
    if queues.len() > MOST_QUEUES {
        queues.shared_sort_by(|a, b| b.1.total_cmp(&a.1));
        let rest = queues.drain(MOST_QUEUES..).map(|(_, cost)| cost).sum();
        queues.push((OTHERS, rest));
    }
    let mut grid = Grid::new(["LocalQueue", "cost"]);
    for (name, cost) in queues.into_iter().chain([(IDLE, idle), (ALL, whole)]) {
        grid.row([name.to_owned(), words::money(cost)]);
    }
    grid
}
