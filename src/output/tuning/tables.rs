//! Builds the tables of a tuning.

use super::{TuningColumn, files};
use crate::experiment::WHOLE_CLUSTER;
use crate::experiment::estimate::Confidence;
use crate::experiment::tune::{FRESH_OFFSET, PairedRun, TOTALS, Trial, Tuned, flat, mean_total, of_main};
use crate::model::{Figure, FigureKind, Metric, OfResource, SharedSort};
use crate::output::costs::Costs;
use crate::output::document::{Cell, ColumnKind, TextTable};
use crate::output::losses;
use crate::output::units::{resource_title, show_difference, title};
use crate::text::words;

/// How many of the best settings are shown when nothing is random, and so there are no finalists on fresh seeds.
const SHOWN: usize = 4;
/// With more keys than this, a setting is named by what it changes.
const MOST_KEYS: usize = 5;
const MOST_QUEUES: usize = 40;
const BAR: f64 = 20.0;
const GAP: &str = "goal vs first row";

pub(super) fn total_title(total: &Figure) -> &'static str {
    match total.kind {
        FigureKind::Flat(metric) => title(metric),
        FigureKind::Resource(figure, _) => resource_title(figure),
    }
}

impl Tuned<'_> {
    pub(super) fn cell(&self, column @ (figure, _): TuningColumn, readings: &[PairedRun]) -> String {
        let (mean, group) = self.mean(column, readings);
        let shown = words::or_dash(mean, |mean| self.show(figure, mean));
        if group.is_empty() || *figure == figure.of_group(&group) { shown } else { format!("{shown} ({group})") }
    }

    /// How far `trial` is from `other` on the goal.
    pub(super) fn gap(&self, trial: &Trial, other: &Trial) -> Cell {
        show_difference(&trial.less(other), Confidence::alone(true), &|value| self.show_goal(value))
    }

    fn seeds(&self) -> String {
        let first = self.baseline.seed.wrapping_add(FRESH_OFFSET);
        match self.pick().fresh.len() {
            0 => "Nothing is random, so each setting ran once.".into(),
            n => format!(
                "Each figure is the mean of {n} runs, on fresh seeds from {first} that the search did not use. ± is a 95% interval."
            ),
        }
    }

    pub(super) fn finalists(&self) -> TextTable {
        let (pick, mut rows) = (self.pick(), Vec::from_iter(self.tuning.trials.iter().enumerate()));
        let is_finalist = |rank, trial: &Trial| !trial.fresh.is_empty() || (pick.fresh.is_empty() && rank < SHOWN);
        rows.retain(|&(rank, trial)| trial.point.is_none() || is_finalist(rank, trial));
        let mut table = TextTable::of(&rows);
        table.text("", |&(rank, trial)| match (rank, &trial.point) {
            (_, None) => "baseline",
            (0, _) => self.subject(),
            _ => "runner-up",
        });
        for (index, key) in self.keys.iter().enumerate().filter(|_| self.keys.len() <= MOST_KEYS) {
            table.text(key.clone(), |&(rank, _)| self.values[rank][index].clone());
        }
        if let Some(goal) = self.node_goal() {
            table.figure(goal, |(_, trial)| words::or_dash(trial.readings()[0].goal, words::number));
        }
        for column in self.columns() {
            table.figure(column.0, |(_, trial)| self.cell(column, trial.readings()));
        }
        table.figure(GAP, |&(rank, trial)| if rank == 0 { "".into() } else { self.gap(trial, pick) });
        table.column(ColumnKind::Verdict, "requirements", |(_, trial)| match trial.meets() {
            true => "met",
            false if self.objective.shortfall(trial.readings()) == 0.0 => "missed in the search",
            false => "missed",
        });
        if self.keys.is_empty() || self.keys.len() > MOST_KEYS {
            table.text("changes", |&(rank, trial)| trial.point.as_ref().map_or(String::new(), |_| self.name_of(rank)));
        }
        let mut table = table.finish(self.seeds());
        for column in table.columns.iter_mut().filter(|column| column.title.term == Some(GAP)) {
            column.continues = self.goal_figure().map(total_title);
        }
        table
    }

    /// Wait against capacity, where the goal is the one key that is varied.
    pub(super) fn curve(&self) -> Option<TextTable> {
        let trials = self.tuning.trials.iter().enumerate();
        let mut rows: Vec<_> = trials.filter_map(|(rank, trial)| Some((rank, trial, self.supply(trial)?))).collect();
        rows.shared_sort_by_key(|(_, trial, _)| &trial.point);
        let (first, columns, mut table) = (rows.first()?.2, self.columns(), TextTable::of(&rows));
        table.text(self.keys[0].clone(), |&(rank, ..)| self.values[rank][0].clone());
        if first.quota.is_some() {
            table.figure("quota", |(.., supply)| words::or_dash(supply.quota, |quota| self.show_quota(quota)));
        }
        if first.nodes.is_some() {
            table.figure("nodes", |(.., supply)| words::or_dash(supply.nodes, words::number));
        }
        for &column in &columns {
            table.figure(column.0, |(_, trial, _)| self.cell(column, &trial.searched));
        }
        let totals =
            [of_main(OfResource::Goodput), flat(Metric::DelayMean), flat(Metric::WaitMean), flat(Metric::WaitP95)];
        for total in totals.iter().filter(|&total| columns.iter().all(|column| column.0 != total)) {
            let show = |mean| self.show(total, mean);
            table.figure(total_title(total), |(_, trial, _)| words::or_dash(mean_total(total, &trial.searched), show));
        }
        table.column(ColumnKind::Verdict, "requirements", |&(rank, trial, _)| match trial.meets() {
            true if rank == 0 => "met: the pick",
            true => "met",
            false if self.objective.shortfall(&trial.searched) == 0.0 => "missed on fresh seeds",
            false => "missed",
        });
        // Waits grow without bound as the capacity falls, so a straight scale would show the first row alone.
        let wait = |trial: &Trial| mean_total(&flat(Metric::WaitMean), &trial.searched).unwrap_or(0.0);
        let height = |trial: &Trial| libm::log1p(wait(trial) / 60.0);
        let tallest = rows.iter().map(|(_, trial, _)| height(trial)).fold(f64::MIN_POSITIVE, f64::max);
        let bar = |trial| "#".repeat((height(trial) / tallest * BAR).round() as usize);
        table.column(ColumnKind::Bar, "mean wait, log scale", |(_, trial, _)| bar(trial));
        let seeds = rows.iter().map(|(_, trial, _)| trial.searched.len()).min()?;
        Some(table.finish(match self.pick().fresh.len() {
            0 => self.seeds(),
            _ if !self.pick().meets() => format!("Each figure is the mean of at least {seeds} runs."),
            fresh => format!(
                "Each figure is the mean of at least {seeds} runs. The tables below check the pick on {fresh} more, with new seeds."
            ),
        }))
    }

    pub fn subject(&self) -> &'static str {
        if self.pick().meets() { "pick" } else { "nearest" }
    }

    /// The titles for one figure: the baseline's value and, if anything changes, the new value, the difference and the
    /// growth.
    fn titles(&self, first: &'static str) -> Vec<Cell> {
        let titles = [first, self.subject(), "difference", ""].map(Cell::from);
        titles[..if self.advice.is_some() { 4 } else { 1 }].into()
    }

    pub(super) fn totals(&self) -> TextTable {
        let mut rows: Vec<_> = TOTALS.iter().zip(&self.effect.totals).collect();
        rows.retain(|(total, contrast)| {
            let is_rare = matches!(total.kind, FigureKind::Flat(Metric::Preemptions | Metric::DeactivatedSound));
            contrast.means().is_some_and(|means| means != (0.0, 0.0) || !is_rare)
        });
        let mut table = TextTable::of(&rows);
        table.text("all workloads", |(total, _)| total_title(total));
        table.figures(None, &self.titles("baseline"), &|&(total, contrast)| {
            // The goal was named before the runs, so its interval need not allow for the other figures.
            let is_goal = self.goal_figure() == Some(&total.clone().of_resource(&self.objective.resource));
            let confidence = if is_goal { Confidence::alone(true) } else { self.effect.harm.confidence(WHOLE_CLUSTER) };
            losses::cells(contrast, confidence, &|value| self.show(total, value))
        });
        table.finish("")
    }

    pub(super) fn costs(&self) -> Option<Costs<'_>> {
        let [.., whole, idle] = self.effect.totals;
        Costs::new(self.roster, &self.effect.harm, whole, idle)
    }

    pub(super) fn queues(&self) -> TextTable {
        let (harm, mut queues) = (&self.effect.harm, Vec::from_iter(self.roster.queue_groups()));
        queues.shared_sort_by_key(|queue| !harm.hurts(queue.index));
        // A queue that is hurt shows the figure that hurts it.
        let mut metrics = vec![Metric::DelayMean, Metric::WaitP95];
        for queue in &queues {
            let hurting = || harm.clear_losses().filter(|loss| loss.group == queue.index).map(|loss| loss.metric);
            if !hurting().any(|metric| metrics.contains(&metric)) {
                metrics.extend(hurting().next());
            }
        }
        let mut table = TextTable::of(&queues).first(MOST_QUEUES);
        table.text("queue", |queue| queue.name.to_owned());
        table.figure("workloads", |queue| words::count(queue.workloads as u64));
        for metric in metrics {
            let titles = self.titles(title(metric));
            table.figures(Some(title(metric)), &titles, &|queue| losses::of_group(harm, queue.index, metric));
        }
        table.column(ColumnKind::Verdict, "", |queue| if harm.hurts(queue.index) { "hurt" } else { "" });
        let mut caption = match self.advice {
            Some(_) => format!("Each queue in the baseline and under the {}.", self.subject()),
            None => "Each queue in the baseline.".into(),
        };
        if queues.len() > MOST_QUEUES {
            caption += &format!(" {} has them all.", files::QUEUES.name);
        }
        table.finish(caption)
    }
}
