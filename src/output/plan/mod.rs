//! Renders what `plan` has designed, as a document and as files.

pub mod files;
mod finding;
mod first_screen;
mod tables;
mod yaml;

use super::differences;
use super::document::{Block, Document, Medium, TextTable, Topic};
use super::summary::release_note;
use crate::experiment::plan::{Choice, Plan};

const MOST_CHANGES: usize = 20;

impl Plan<'_> {
    pub fn document(&self) -> Document {
        let mut document = Document::default();
        document.add(Topic::Context, self.heading());
        document.add(Topic::Answer, Block::headline(self.finding()));
        document.add(Topic::Verdicts, self.choices_table());
        document.attach(self.choices_in_words());
        document.add(Topic::Teams, self.teams_table());
        document.add_only(Medium::Report, Topic::Figures, self.quota_table());
        document.add(Topic::Figures, self.other_changes_table());
        document.add(Topic::Context, release_note(self.later.settings.release));
        document.add(Topic::Changes, Block::list("- ", self.steps()));
        let changes = differences::table(&self.redesigned.differences, "How the plan differs from your queues.".into());
        let changes = TextTable { printed_rows: MOST_CHANGES, whole_in: Some(files::CHANGES.name), ..changes };
        document.add_only(Medium::Report, Topic::Changes, changes);
        for (file, yaml) in
            [(files::QUEUES.name, self.queues_yaml()), (files::CONFIGURATION.name, self.configuration_yaml())]
        {
            document.add_only(Medium::Report, Topic::Changes, Block::Folded(file, Block::Listing("yaml", yaml).into()));
        }
        document
    }

    pub fn pick(&self) -> &Choice {
        &self.choices[0]
    }

    pub fn baseline(&self) -> &Choice {
        &self.choices[1]
    }

    fn keeps_baseline(&self) -> bool {
        self.pick().design == self.baseline().design
    }

    /// The choices, with none twice.
    fn shown(&self) -> Vec<&Choice> {
        self.choices
            .iter()
            .enumerate()
            .filter(|&(at, _)| at != 1 || !self.keeps_baseline())
            .map(|each| each.1)
            .collect()
    }
}
