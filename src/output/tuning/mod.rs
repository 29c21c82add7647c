//! What `tune` found, as files and in words.

pub mod files;
mod finding;
mod tables;

use super::comparison::never_exercised;
use super::configuration;
use super::summary::release_note;
use super::units::show_figure;
use crate::experiment::estimate::Estimate;
use crate::experiment::tune::{Advice, Goal, Reading, Trial, Tuned};
use crate::model::Figure;
use crate::text::words;

/// Longer manifests are left to their file.
const MOST_LINES: usize = 80;

impl Tuned<'_> {
    pub fn paragraphs(&self) -> Vec<String> {
        let grids = [self.tried(), self.totals(), self.queues()].into_iter().chain(self.cost_by_team());
        let paste = |snippet| format!("For Kueue's Configuration:\n\n{snippet}");
        let apply = |yaml: String| match yaml.lines().count() {
            ..=MOST_LINES => format!("The manifests to apply:\n\n{yaml}"),
            _ => format!("The manifests to apply are in {}.", files::MANIFESTS.name),
        };
        let rerun = |advice: &Advice| format!("To run it with its full timeline:\n  {}", advice.rerun);
        let advice = [
            release_note(self.baseline.settings.release),
            self.configuration().map(paste),
            self.manifests().map(apply),
            self.advice.as_ref().map(rerun),
        ];
        [Some(self.heading()), Some(self.finding()), self.is_unexercised.then(never_exercised)]
            .into_iter()
            .chain(grids.map(|grid| Some(grid.to_string())))
            .chain(advice)
            .flatten()
            .collect()
    }

    /// What a reader must know beside the finding.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        self.is_unexercised.then(never_exercised).into_iter().chain(release_note(self.baseline.settings.release))
    }

    pub fn is_random(&self) -> bool {
        !self.pick().fresh.is_empty()
    }

    /// Only a pick that meets the constraints is to be applied.
    fn to_apply(&self) -> Option<&Advice> {
        self.advice.as_ref().filter(|_| self.pick().meets())
    }

    pub fn configuration(&self) -> Option<String> {
        configuration::snippet(&self.to_apply()?.scenario, &self.baseline.settings)
    }

    pub fn manifests(&self) -> Option<String> {
        let documents: Vec<_> =
            self.to_apply()?.manifests.iter().filter_map(|each| serde_saphyr::to_string(each).ok()).collect();
        (!documents.is_empty()).then(|| documents.join("---\n"))
    }

    fn pick(&self) -> &Trial {
        &self.tuning.trials[0]
    }

    fn goal_name(&self) -> String {
        match &self.aim.goal {
            Goal::Figure(figure) => figure.to_string(),
            Goal::Setting(axis, _) => self.keys[*axis].clone(),
        }
    }

    fn show(&self, figure: &Figure, value: f64) -> String {
        show_figure(figure, &self.aim.resource, value)
    }

    fn show_goal(&self, value: f64) -> String {
        match &self.aim.goal {
            Goal::Figure(figure) => self.show(figure, value),
            Goal::Setting(..) => words::number(value),
        }
    }

    /// The goal's figure and each constraint's, once. A goal that is a key has its column already.
    fn columns(&self) -> Vec<Column<'_>> {
        let goal =
            if let Goal::Figure(figure) = &self.aim.goal { Some(Column { figure, requirement: None }) } else { None };
        let mut columns: Vec<_> = goal.into_iter().collect();
        for (index, each) in self.aim.requirements.iter().enumerate() {
            if columns.iter().all(|column| *column.figure != each.constraint.figure) {
                columns.push(Column { figure: &each.constraint.figure, requirement: Some(index) });
            }
        }
        columns
    }

    /// The mean, and the group that it is of: of several, the one that is furthest from its bound.
    fn mean(&self, column: &Column, readings: &[Reading]) -> (Option<f64>, String) {
        let Some(index) = column.requirement else {
            return (readings.iter().map(|reading| reading.goal).collect::<Estimate>().mean(), String::new());
        };
        let standing = self.aim.standing(index, readings);
        standing.groups().first().map_or((None, String::new()), |(name, group)| (group.value.mean(), name.to_string()))
    }
}

struct Column<'a> {
    figure: &'a Figure,
    /// `None` for the goal.
    requirement: Option<usize>,
}
