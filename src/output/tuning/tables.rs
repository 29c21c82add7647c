//! Builds the tables that `tune` prints.

use super::{TuningColumn, files};
use crate::experiment::WHOLE_CLUSTER;
use crate::experiment::estimate::{Confidence, Contrast};
use crate::experiment::tune::{FRESH_OFFSET, Goal, PairedRun, Total, Trial, Tuned};
use crate::model::{AsStr, Metric, SharedSort};
use crate::output::comparison::show_difference;
use crate::output::costs::Costs;
use crate::output::units::{show_in, title};
use crate::output::{Grid, losses};
use crate::text::words;

/// How many of the best settings are shown when nothing is random, and so there are no finalists on fresh seeds.
const SHOWN: usize = 4;
/// With more keys than this, a setting is named by what it changes.
const MOST_KEYS: usize = 5;
const MOST_QUEUES: usize = 40;
const BAR: f64 = 20.0;

impl Tuned<'_> {
    pub(super) fn cell(&self, column: &TuningColumn, readings: &[PairedRun]) -> String {
        let (mean, group) = self.mean(column, readings);
        let shown = words::or_dash(mean, |mean| self.show(column.figure, mean));
        if group.is_empty() || *column.figure == column.figure.of_group(&group) {
            shown
        } else {
            format!("{shown} ({group})")
        }
    }

    fn seeds(&self) -> String {
        let first = self.baseline.seed.wrapping_add(FRESH_OFFSET);
        match self.pick().fresh.len() {
            0 => "Nothing is random, so each setting ran once.".into(),
            seeds => format!(
                "Means over {seeds} fresh seeds from {first}, which the search did not use, with 95% intervals."
            ),
        }
    }

    pub fn tried(&self) -> Grid {
        self.curve().unwrap_or_else(|| self.finalists())
    }

    fn finalists(&self) -> Grid {
        let (columns, pick) = (self.columns(), self.pick());
        let titles = columns.iter().map(|column| column.figure.to_string());
        let titles: Vec<_> = self.node_goal().into_iter().chain(titles).collect();
        let keys = if self.keys.len() > MOST_KEYS { &[] } else { &self.keys[..] };
        let last = ["goal vs first row", "constraints"].into_iter().chain(keys.is_empty().then_some("changes"));
        let mut grid = Grid::new([""].into_iter().chain(keys.iter().chain(&titles).map(String::as_str)).chain(last));
        for (rank, (trial, values)) in self.tuning.trials.iter().zip(&self.values).enumerate() {
            let label = match (rank, &trial.point) {
                (_, None) => "baseline",
                (0, _) if pick.meets() => "pick",
                (0, _) => "nearest",
                _ if !trial.fresh.is_empty() || (pick.fresh.is_empty() && rank < SHOWN) => "runner-up",
                _ => continue,
            };
            let behind = if rank == 0 {
                String::new()
            } else {
                show_difference(&trial.less(pick), Confidence::alone(true), |value| self.show_goal(value))
            };
            let verdict = match (trial.meets(), self.aim.shortfall(trial.readings()) == 0.0) {
                (true, _) => "met",
                (false, true) => "missed in the search",
                (false, false) => "missed",
            };
            let nodes = self.node_goal().map(|_| words::or_dash(trial.readings()[0].goal, words::number));
            let means = nodes.into_iter().chain(columns.iter().map(|column| self.cell(column, trial.readings())));
            let changes =
                keys.is_empty().then(|| if trial.point.is_some() { self.name_of(rank) } else { String::new() });
            let cells = values[..keys.len()].iter().cloned().chain(means).chain([behind, verdict.into()]);
            grid.row([label.to_owned()].into_iter().chain(cells).chain(changes));
        }
        grid.text_columns = (0..=keys.len()).chain(keys.len() + titles.len() + 2..grid.header.len()).collect();
        Grid { title: self.seeds(), ..grid }
    }

    /// Wait against capacity, where the goal is the one key that is varied.
    fn curve(&self) -> Option<Grid> {
        let first = self.supplies.values().next()?;
        let mut trials: Vec<(usize, &Trial)> =
            self.tuning.trials.iter().enumerate().filter(|(_, trial)| trial.point.is_some()).collect();
        trials.shared_sort_by_key(|(_, trial)| &trial.point);
        let columns = self.columns();
        let totals = [Total::Goodput, Total::DelayMean, Total::WaitMean, Total::WaitP95];
        let totals: Vec<_> =
            totals.into_iter().filter(|total| columns.iter().all(|column| *column.figure != total.figure())).collect();
        let titles: Vec<_> = columns.iter().map(|column| column.figure.to_string()).collect();
        let amounts = [first.quota.map(|_| "quota"), first.nodes.map(|_| "nodes")].into_iter().flatten();
        let figures = titles.iter().map(String::as_str).chain(totals.iter().map(|total| total.word()));
        let mut grid = Grid::new(
            [self.keys[0].as_str()]
                .into_iter()
                .chain(amounts)
                .chain(figures)
                .chain(["constraints", "mean wait, log scale"]),
        );
        // Waits grow without bound as the capacity falls, so a straight scale would show the first row alone.
        let height = |trial: &Trial| libm::log1p(Total::WaitMean.mean(&trial.searched).unwrap_or(0.0) / 60.0);
        let tallest = trials.iter().map(|(_, trial)| height(trial)).fold(f64::MIN_POSITIVE, f64::max);
        for &(rank, trial) in &trials {
            let supply = self.supply(trial)?;
            let amounts = [supply.quota.map(|quota| self.show_quota(quota)), supply.nodes.map(words::number)];
            let total =
                |total: &Total| words::or_dash(total.mean(&trial.searched), |mean| self.show(&total.figure(), mean));
            let figures =
                columns.iter().map(|column| self.cell(column, &trial.searched)).chain(totals.iter().map(total));
            let verdict = match (trial.meets(), self.aim.shortfall(&trial.searched) == 0.0) {
                (true, _) if rank == 0 => "met: the pick",
                (true, _) => "met",
                (false, true) => "missed on fresh seeds",
                (false, false) => "missed",
            };
            let bar = "#".repeat((height(trial) / tallest * BAR).round() as usize);
            let cells = amounts.into_iter().flatten().chain(figures).chain([verdict.into(), bar]);
            grid.row([self.values[rank][0].clone()].into_iter().chain(cells));
        }
        grid.text_columns = vec![0, grid.header.len() - 2, grid.header.len() - 1];
        grid.title = match (self.pick().fresh.len(), trials.iter().map(|(_, trial)| trial.searched.len()).min()?) {
            (0, _) => self.seeds(),
            (_, seeds) if !self.pick().meets() => format!("Means over {seeds} seeds or more."),
            (fresh, seeds) => format!(
                "Means over {seeds} seeds or more. The pick was also run on {fresh} fresh ones, which the tables below show."
            ),
        };
        Some(grid)
    }

    pub fn subject(&self) -> &'static str {
        if self.pick().meets() { "pick" } else { "nearest" }
    }

    /// The cells for one figure: the baseline's value and, if anything changes, the new value, the difference and the
    /// growth.
    fn beside(&self, contrast: &Contrast, confidence: Confidence, show: impl Fn(f64) -> String) -> Vec<String> {
        let cells =
            losses::cells(contrast, confidence, show).into_iter().chain([losses::growth(contrast).unwrap_or_default()]);
        cells.take(if self.advice.is_some() { 4 } else { 1 }).collect()
    }

    pub fn totals(&self) -> Grid {
        let changed = [self.subject(), "difference", ""].into_iter().filter(|_| self.advice.is_some());
        let mut grid = Grid::new(["all workloads", "baseline"].into_iter().chain(changed));
        for (total, contrast) in Total::ALL.iter().zip(&self.effect.totals) {
            let is_idle = contrast
                .means()
                .is_none_or(|means| means == (0.0, 0.0) && matches!(total, Total::Preemptions | Total::SoundLost));
            if !is_idle {
                // The goal was named before the runs, so its interval need not allow for the other figures.
                let is_goal = matches!(&self.aim.goal, Goal::Figure(goal) if *goal == total.figure().of_resource(&self.aim.resource));
                let confidence =
                    if is_goal { Confidence::alone(true) } else { self.effect.harm.confidence(WHOLE_CLUSTER) };
                let cells = self.beside(contrast, confidence, |value| self.show(&total.figure(), value));
                grid.row([total.word().to_owned()].into_iter().chain(cells));
            }
        }
        grid
    }

    pub(super) fn costs(&self) -> Option<Costs<'_>> {
        let [whole, idle] = [Total::Cost, Total::CostIdle].map(|total| self.effect.totals[total as usize]);
        Costs::new(self.roster, &self.effect.harm, whole, idle)
    }

    pub fn cost_by_team(&self) -> Option<Grid> {
        Some(self.costs()?.grid(self.advice.as_ref().map(|_| self.subject())))
    }

    pub fn queues(&self) -> Grid {
        let changed = || [self.subject(), "difference", ""].into_iter().filter(|_| self.advice.is_some());
        let harm = &self.effect.harm;
        let mut queues: Vec<_> = self.roster.queue_groups().collect();
        queues.shared_sort_by_key(|queue| !harm.hurts(queue.index));
        // A queue that is hurt shows the figure that hurts it.
        let mut metrics = vec![Metric::DelayMean, Metric::WaitP95];
        for queue in &queues {
            let hurting = || harm.clear_losses().filter(|loss| loss.group == queue.index).map(|loss| loss.metric);
            if !hurting().any(|metric| metrics.contains(&metric)) {
                metrics.extend(hurting().next());
            }
        }
        let titles = metrics.iter().flat_map(|&metric| [title(metric)].into_iter().chain(changed()));
        let mut grid = Grid::new(["queue", "workloads"].into_iter().chain(titles).chain([""]));
        for queue in queues {
            let cells = |&metric: &Metric| {
                self.beside(&harm.groups[queue.index][metric], harm.confidence(queue.index), |value| {
                    show_in(metric.unit(), "", value)
                })
            };
            let remark = if harm.hurts(queue.index) { "hurt" } else { "" };
            let names = [queue.name.to_owned(), words::count(queue.workloads as u64)];
            grid.row(names.into_iter().chain(metrics.iter().flat_map(cells)).chain([remark.into()]));
        }
        grid.text_columns = vec![0, grid.header.len() - 1];
        grid.title = match self.advice {
            Some(_) => format!("Each queue in the baseline and under the {}.", self.subject()),
            None => "Each queue in the baseline.".into(),
        };
        if grid.rows.len() > MOST_QUEUES {
            grid.title += &format!(" {} has them all.", files::QUEUES.name);
        }
        grid.cut_to(MOST_QUEUES)
    }
}
