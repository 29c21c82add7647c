//! Renders the changes that lead to the pick, the best setting found: as a list, as files to apply, and as a scenario.

use std::io::{self, Write};

use serde_json::Value;

use super::files::{CONFIGURATION, MANIFESTS, PICK};
use crate::experiment::tune::{Tuned, mean_total};
use crate::input::Edits;
use crate::output::document::{Block, TextTable, markdown};
use crate::output::{configuration, differences, pick};
use crate::text::Prose;

pub const HEADING: &str = "# What to change, by kueue-sim tune";

/// The Configuration or the manifests that the pick changes on one cluster.
pub(super) struct FileToApply {
    pub name: String,
    pub yaml: String,
    is_manifests: bool,
    /// Such as ` on the worker east`. Empty where there are no workers.
    on_cluster: String,
}

impl FileToApply {
    pub fn what(&self) -> String {
        format!(
            "{}{}",
            if self.is_manifests { "The manifests to apply" } else { "Kueue's Configuration" },
            self.on_cluster
        )
    }
}

/// The file's name for that worker: `manifests-east.yaml`.
fn name_for(file: &str, worker: Option<&str>) -> String {
    let is_unsafe = |each: char| !each.is_ascii_alphanumeric() && !"-.".contains(each);
    worker.map_or(file.to_owned(), |worker| file.replace('.', &format!("-{}.", worker.replace(is_unsafe, "_"))))
}

impl Tuned<'_> {
    /// Only a pick that meets the constraints is to be applied.
    pub fn to_apply(&self) -> Option<&Edits> {
        Some(&self.edits).filter(|_| self.pick().meets())
    }

    /// `None` where there is nothing to change.
    pub(super) fn changes(&self, caption: String) -> Option<TextTable> {
        let edits = self.to_apply().filter(|edits| !edits.differences.is_empty())?;
        Some(differences::table(&edits.differences, caption))
    }

    /// The caveats that go with the list of changes.
    pub fn notes_on_changes(&self) -> Vec<String> {
        let Some(edits) = self.to_apply() else { return Vec::new() };
        let mut notes = self.quota_notes();
        if edits.includes_sets {
            notes.push("The list starts from your files, so it also has what --set changes.".into());
        }
        if edits.clusters.iter().flat_map(|cluster| &cluster.configuration).any(|each| each.changes_an_argument) {
            notes.push(
                "Your feature gates are in Helm's values or in Kueue's Deployment. Make the change there: \
                 Kueue refuses to start with gates in its Configuration as well."
                    .into(),
            );
        }
        notes
    }

    pub(super) fn files_to_apply(&self) -> Vec<FileToApply> {
        let Some(edits) = self.to_apply() else { return Vec::new() };
        let scenario = self.advice.as_ref().map_or(self.baseline, |advice| &advice.scenario);
        let yaml = |documents: &[Value]| {
            Vec::from_iter(documents.iter().filter_map(|each| serde_saphyr::to_string(each).ok())).join("---\n")
        };
        let mut files = Vec::new();
        for (edits, cluster) in edits.clusters.iter().zip(scenario.clusters()) {
            let worker = edits.worker.as_deref();
            let on_cluster = match worker {
                Some(name) => format!(" on the worker {name}"),
                None if scenario.workers.is_empty() => String::new(),
                None => " on the manager".into(),
            };
            let whole =
                edits.configuration.as_ref().map(|own| configuration::for_kueue(&own.fields, &cluster.settings));
            for (file, documents) in [(CONFIGURATION.name, whole.as_slice()), (MANIFESTS.name, &edits.manifests[..])] {
                let (name, yaml, is_manifests) = (name_for(file, worker), yaml(documents), file == MANIFESTS.name);
                files.push(FileToApply { name, yaml, is_manifests, on_cluster: on_cluster.clone() });
            }
        }
        files.retain(|file| !file.yaml.is_empty());
        files
    }

    pub(super) fn write_changes(&self, out: &mut dyn Write) -> io::Result<()> {
        let (block, pick) = (|block: Block| markdown::block(&block, usize::MAX), PICK.name);
        let line = |text: &str| markdown::line(&Prose::with_code(text));
        let mut parts =
            vec![HEADING.to_owned(), block(Block::headline(self.heading())), block(Block::Headline(self.finding()))];
        parts.push("## The changes".into());
        parts.push(
            self.changes(String::new()).map_or("There is nothing to change.".into(), |table| block(table.into())),
        );
        parts.extend(self.notes_on_changes().into_iter().map(|note| block(note.into())));
        let files = self.files_to_apply();
        for FileToApply { name: file, is_manifests, on_cluster, .. } in files.iter().rev() {
            parts.push(line(&match is_manifests {
                true => format!("`{file}` has these objects, whole: `kubectl apply -f {file}`{on_cluster}."),
                false => format!("`{file}` has your whole Configuration{on_cluster}, with its changes made."),
            }));
        }
        if !files.is_empty() {
            parts.push("Any other line, such as a node pool's or one that removes an object, is yours to make.".into());
        }
        parts.extend(["## What you get".into(), block(self.promised().into())]);
        parts.push(format!(
            "`{pick}` is your scenario with these changes made. In this folder, this gives those figures:"
        ));
        parts.push(block(Block::Listing("sh", pick::command(self.pick().readings().len()).to_string())));
        if self.pick().readings().len() > 1 {
            parts.push("There the pick is the scenario as written, so its row is called `baseline`.".into());
        }
        parts.push(format!("To get them from your own changed files, copy any `seed`, `window` and `variants` of `{pick}` into your scenario."));
        writeln!(out, "{}", parts.join("\n\n"))
    }

    /// The table of the pick's results: the figures of the goal and the constraints, then the other totals.
    fn promised(&self) -> TextTable {
        let readings = self.pick().readings();
        let mut rows =
            Vec::from_iter(self.columns().into_iter().map(|each| (each.0.clone(), self.cell(each, readings))));
        for (total, figure) in self.other_totals() {
            rows.extend(mean_total(total, readings).map(|mean| (figure, self.show(total, mean))));
        }
        let mut table = TextTable::of(&rows);
        table.text("figure", |(figure, _)| figure);
        table.figure(self.subject(), |(_, value)| value.clone());
        table.finish(match (self.first_seed(), readings.len() as u64) {
            (_, ..=1) => String::new(),
            (first, seeds) => format!(
                "Each figure is the mean of the runs on the seeds {first} to {}.",
                first.wrapping_add(seeds - 1)
            ),
        })
    }
}
