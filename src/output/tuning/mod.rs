//! Renders what `tune` found, as a document and as files.

mod changes;
pub mod files;
mod finding;
mod first_screen;
mod pools;
mod tables;

use super::comparison::never_exercised;
use super::document::{Block, Document, Medium, TextTable, Topic};
use super::summary::release_note;
use super::units::show_figure;
use crate::experiment::estimate::Estimate;
use crate::experiment::tune::{Goal, PairedRun, TOTALS, Trial, Tuned};
use crate::model::Figure;
use crate::text::words;

/// Longer YAML is not printed, and is folded in the report.
const MOST_LINES: usize = 40;
const MOST_CHANGES: usize = 200;

/// A column for the figure of the goal, or of the requirement with that index.
type TuningColumn<'a> = (&'a Figure, Option<usize>);

impl Tuned<'_> {
    pub fn document(&self) -> Document {
        let mut document = Document::default();
        document.add(Topic::Context, self.heading());
        document.add(Topic::Answer, Block::Headline(self.finding()));
        document.add(Topic::Context, self.is_unexercised.then(never_exercised));
        document.add(Topic::Verdicts, self.curve().unwrap_or_else(|| self.finalists()));
        document.add(Topic::Figures, self.totals());
        document.add(Topic::Teams, self.queues());
        document.add(Topic::Teams, self.costs().map(|costs| costs.table(self.advice.as_ref().map(|_| self.subject()))));
        document.add(Topic::Context, release_note(self.baseline.settings.release));
        let changes = self.changes(format!("What to change, as in {}.", files::CHANGES.name));
        document.add(Topic::Changes, changes.map(|table| TextTable { printed_rows: MOST_CHANGES, ..table }));
        document.add(Topic::Changes, self.notes_on_changes());
        for to_apply in self.files_to_apply() {
            let (what, file, yaml) = (to_apply.what(), to_apply.name, to_apply.yaml);
            if yaml.lines().count() <= MOST_LINES {
                document.add(Topic::Changes, format!("{what}, as in {file}:"));
                document.add(Topic::Changes, Block::Listing("yaml", yaml));
            } else {
                document.add(Topic::Changes, format!("{what}: see {file}."));
                let folded = Block::Folded("The YAML", Block::Listing("yaml", yaml).into());
                document.add_only(Medium::Report, Topic::Changes, folded);
            }
        }
        if let Some(advice) = &self.advice {
            document.add(Topic::Reproduce, "To run it with its full timeline:".to_owned());
            document.attach(Block::Commands(vec![advice.rerun.to_string()]));
        }
        document
    }

    pub fn is_random(&self) -> bool {
        !self.pick().fresh.is_empty()
    }

    fn pick(&self) -> &Trial {
        &self.tuning.trials[0]
    }

    fn goal_name(&self) -> String {
        match &self.objective.goal {
            Goal::Figure(figure) => figure.to_string(),
            Goal::Setting(axis, _) => self.keys[*axis].clone(),
            Goal::Delays => "delays".into(),
            Goal::Nodes => Goal::NODES.into(),
            Goal::Gpus => Goal::GPUS.into(),
        }
    }

    fn goal_figure(&self) -> Option<&Figure> {
        if let Goal::Figure(figure) = &self.objective.goal { Some(figure) } else { None }
    }

    fn show(&self, figure: &Figure, value: f64) -> String {
        show_figure(figure, &self.objective.resource, value)
    }

    fn show_goal(&self, value: f64) -> String {
        self.goal_figure().map_or(words::number(value), |figure| self.show(figure, value))
    }

    /// A column for the goal's figure and for each constraint's, without repeats. A goal that is a varied key needs
    /// none.
    fn columns(&self) -> Vec<TuningColumn<'_>> {
        let mut columns = Vec::from_iter(self.goal_figure().map(|figure| (figure, None)));
        for (index, each) in self.objective.requirements.iter().enumerate() {
            if columns.iter().all(|&(figure, _)| *figure != each.constraint.figure) {
                columns.push((&each.constraint.figure, Some(index)));
            }
        }
        columns
    }

    /// The totals that `columns` does not have, each also with the main resource named.
    fn other_totals(&self) -> Vec<(&'static Figure, Figure)> {
        let columns = self.columns();
        let totals = TOTALS.iter().map(|total| (total, total.clone().of_resource(&self.objective.resource)));
        totals.filter(|(_, named)| columns.iter().all(|&(figure, _)| figure != named)).collect()
    }

    /// The goal's name, if the goal is the number of nodes or GPUs, which is neither a figure nor a varied key.
    fn node_goal(&self) -> Option<String> {
        matches!(self.objective.goal, Goal::Nodes | Goal::Gpus).then(|| self.goal_name())
    }

    fn mean_goal(&self, readings: &[PairedRun]) -> Option<f64> {
        readings.iter().map(|reading| reading.goal).collect::<Estimate>().mean()
    }

    /// A column's mean, and the group that the mean is for. Of several groups, the one that does worst against its
    /// bound.
    fn mean(&self, (_, requirement): TuningColumn, readings: &[PairedRun]) -> (Option<f64>, String) {
        let Some(index) = requirement else {
            return (self.mean_goal(readings), String::new());
        };
        let result = self.objective.result(index, readings);
        result.groups().first().map_or((None, String::new()), |(name, group)| (group.value.mean(), name.to_string()))
    }
}
