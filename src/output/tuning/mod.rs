//! Renders what `tune` found, as files and as text.

mod changes;
pub mod files;
mod finding;
mod pools;
mod tables;

use super::Grid;
use super::comparison::never_exercised;
use super::summary::release_note;
use super::units::show_figure;
use crate::experiment::estimate::Estimate;
use crate::experiment::tune::{Advice, Goal, PairedRun, Total, Trial, Tuned};
use crate::model::{AsStr, Figure};
use crate::text::words;
use crate::write::ResultFile;

/// Longer YAML is not printed, and is only in its file.
const MOST_LINES: usize = 40;
const MOST_CHANGES: usize = 200;

impl Tuned<'_> {
    pub fn paragraphs(&self) -> Vec<String> {
        let grids = [self.tried(), self.totals(), self.queues()].into_iter().chain(self.cost_by_team());
        let list = |grid: Grid| {
            let title = format!("What to change, as in {}.", files::CHANGES.name);
            Grid { title, ..grid }.cut_to(MOST_CHANGES).to_string()
        };
        let yaml = |what: &str, file: ResultFile, yaml: String| match yaml.lines().count() {
            ..=MOST_LINES => format!("{what}, as in {}:\n\n{yaml}", file.name),
            _ => format!("{what}: see {}.", file.name),
        };
        let rerun = |advice: &Advice| format!("To run it with its full timeline:\n  {}", advice.rerun);
        let advice = [
            release_note(self.baseline.settings.release),
            self.changes().map(list),
            Some(self.notes_on_changes().join("\n")).filter(|notes| !notes.is_empty()),
            self.configuration().map(|text| yaml("Kueue's Configuration", files::CONFIGURATION, text)),
            self.manifests().map(|text| yaml("The manifests to apply", files::MANIFESTS, text)),
            self.advice.as_ref().map(rerun),
        ];
        [Some(self.heading()), Some(self.finding()), self.is_unexercised.then(never_exercised)]
            .into_iter()
            .chain(grids.map(|grid| Some(grid.to_string())))
            .chain(advice)
            .flatten()
            .collect()
    }

    /// The caveats that go with the conclusion.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        self.is_unexercised.then(never_exercised).into_iter().chain(release_note(self.baseline.settings.release))
    }

    pub fn is_random(&self) -> bool {
        !self.pick().fresh.is_empty()
    }

    fn pick(&self) -> &Trial {
        &self.tuning.trials[0]
    }

    fn goal_name(&self) -> String {
        match &self.aim.goal {
            Goal::Figure(figure) => figure.to_string(),
            Goal::Setting(axis, _) => self.keys[*axis].clone(),
            Goal::Nodes => Goal::NODES.into(),
            Goal::Gpus => Goal::GPUS.into(),
        }
    }

    fn show(&self, figure: &Figure, value: f64) -> String {
        show_figure(figure, &self.aim.resource, value)
    }

    fn show_goal(&self, value: f64) -> String {
        match &self.aim.goal {
            Goal::Figure(figure) => self.show(figure, value),
            Goal::Setting(..) | Goal::Nodes | Goal::Gpus => words::number(value),
        }
    }

    /// A column for the goal's figure and for each constraint's, without repeats. A goal that is a varied key needs
    /// none.
    fn columns(&self) -> Vec<TuningColumn<'_>> {
        let goal = if let Goal::Figure(figure) = &self.aim.goal {
            Some(TuningColumn { figure, requirement: None })
        } else {
            None
        };
        let mut columns: Vec<_> = goal.into_iter().collect();
        for (index, each) in self.aim.requirements.iter().enumerate() {
            if columns.iter().all(|column| *column.figure != each.constraint.figure) {
                columns.push(TuningColumn { figure: &each.constraint.figure, requirement: Some(index) });
            }
        }
        columns
    }

    /// The totals that `columns` does not have, each with its figure.
    fn other_totals(&self) -> Vec<(Total, Figure)> {
        let columns = self.columns();
        let totals = Total::ALL.iter().map(|total| (*total, total.figure().of_resource(&self.aim.resource)));
        totals.filter(|(_, figure)| columns.iter().all(|column| column.figure != figure)).collect()
    }

    /// The goal's name, if the goal is the number of nodes or GPUs, which is neither a figure nor a varied key.
    fn node_goal(&self) -> Option<String> {
        matches!(self.aim.goal, Goal::Nodes | Goal::Gpus).then(|| self.goal_name())
    }

    /// A column's mean, and the group that the mean is for. Of several groups, the one that does worst against its
    /// bound.
    fn mean(&self, column: &TuningColumn, readings: &[PairedRun]) -> (Option<f64>, String) {
        let Some(index) = column.requirement else {
            return (readings.iter().map(|reading| reading.goal).collect::<Estimate>().mean(), String::new());
        };
        let standing = self.aim.standing(index, readings);
        standing.groups().first().map_or((None, String::new()), |(name, group)| (group.value.mean(), name.to_string()))
    }
}

struct TuningColumn<'a> {
    figure: &'a Figure,
    /// `None` for the goal.
    requirement: Option<usize>,
}
