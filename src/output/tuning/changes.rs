//! Renders the changes that lead to the pick, the best setting found: as a list, as files to apply, and as a scenario.

use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use serde_json::{Value, json};

use super::files::{CONFIGURATION, MANIFESTS, PICK};
use crate::experiment::CommandLine;
use crate::experiment::tune::{PairedRun, Tuned};
use crate::input::Edits;
use crate::model::Time;
use crate::output::{Grid, configuration, differences, markdown};

pub const HEADING: &str = "# What to change, by kueue-sim tune";

impl Tuned<'_> {
    /// Only a pick that meets the constraints is to be applied.
    pub fn to_apply(&self) -> Option<&Edits> {
        Some(&self.edits).filter(|_| self.pick().meets())
    }

    /// `None` where there is nothing to change.
    pub fn changes(&self) -> Option<Grid> {
        let edits = self.to_apply().filter(|edits| !edits.differences.is_empty())?;
        Some(differences::grid(&edits.differences))
    }

    /// The caveats that go with the list of changes.
    pub fn notes_on_changes(&self) -> Vec<String> {
        let Some(edits) = self.to_apply() else { return Vec::new() };
        let mut notes = self.quota_notes();
        if edits.includes_sets {
            notes.push("The list starts from your files, so it also has what --set changes.".into());
        }
        if edits.configuration.as_ref().is_some_and(|configuration| configuration.changes_an_argument) {
            notes.push(
                "Your feature gates are in Helm's values or in Kueue's Deployment. Make the change there: \
                 Kueue refuses to start with gates in its Configuration as well."
                    .into(),
            );
        }
        notes
    }

    pub fn configuration(&self) -> Option<String> {
        let settings = &self.advice.as_ref().map_or(self.baseline, |advice| &advice.scenario).settings;
        let whole = configuration::for_kueue(&self.to_apply()?.configuration.as_ref()?.fields, settings);
        serde_saphyr::to_string(&whole).ok()
    }

    pub fn manifests(&self) -> Option<String> {
        let documents: Vec<_> =
            self.to_apply()?.manifests.iter().filter_map(|each| serde_saphyr::to_string(each).ok()).collect();
        (!documents.is_empty()).then(|| documents.join("---\n"))
    }

    pub(super) fn write_changes(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut parts = vec![HEADING.to_owned()];
        parts.extend([self.heading(), self.finding()].iter().flat_map(|text| text.lines()).map(markdown::text));
        parts.push("## The changes".into());
        parts.push(self.changes().map_or("There is nothing to change.".into(), |grid| markdown::table(&grid)));
        parts.extend(self.notes_on_changes().iter().map(|note| markdown::text(note)));
        let mut has_files = false;
        if self.manifests().is_some() {
            parts.push(format!("`{0}` has these objects, whole: `kubectl apply -f {0}`.", MANIFESTS.name));
            has_files = true;
        }
        if self.configuration().is_some() {
            parts.push(format!("`{}` has your whole Configuration, with its changes made.", CONFIGURATION.name));
            has_files = true;
        }
        if has_files {
            parts.push("Any other line, such as a node pool's or one that removes an object, is yours to make.".into());
        }
        parts.push("## What you get".into());
        parts.push(markdown::table(&self.promised()));
        parts.push(format!(
            "`{}` is your scenario with these changes made. In this folder, this gives those figures:",
            PICK.name
        ));
        parts.push(format!("```sh\n{}\n```", self.reproduction()));
        if self.pick().readings().len() > 1 {
            parts.push("There the pick is the scenario as written, so its row is called `baseline`.".into());
        }
        parts.push(format!("To get them from your own changed files, copy any `seed`, `window` and `variants` of `{}` into your scenario.", PICK.name));
        writeln!(out, "{}", parts.iter().map(|part| part.trim()).collect::<Vec<_>>().join("\n\n"))
    }

    /// The table of the pick's results: the figures of the goal and the constraints, then the other totals.
    fn promised(&self) -> Grid {
        let mut grid = Grid::new(["figure", self.subject()]);
        let readings = self.pick().readings();
        for column in self.columns() {
            grid.row([column.figure.to_string(), self.cell(&column, readings)]);
        }
        for (total, figure) in self.other_totals() {
            if let Some(mean) = total.mean(readings) {
                grid.row([figure.to_string(), self.show(&figure, mean)]);
            }
        }
        let seeds: Vec<_> = self.windows().map(|(seed, _)| seed).collect();
        grid.title = match seeds[..] {
            [first, .., last] => format!("Means over the seeds {first} to {last}."),
            _ => String::new(),
        };
        grid
    }

    fn reproduction(&self) -> CommandLine {
        match self.pick().readings().len() {
            1 => CommandLine::new("run").word(PICK.name),
            seeds => CommandLine::new("compare").word(PICK.name).option("--seeds", seeds),
        }
    }

    /// The text of the scenario, for a file in `folder`.
    pub(super) fn pick_scenario(&self, folder: &Path) -> io::Result<String> {
        let mut document = self.edits.scenario.clone();
        let folder = folder.canonicalize()?;
        let paths: Vec<_> = self.edits.trace_paths.iter().map(|path| json!(relative(path, &folder))).collect();
        match &paths[..] {
            [] => {}
            [only] => document["trace"]["path"] = only.clone(),
            _ => document["trace"]["path"] = paths.into(),
        }
        let windows: Vec<_> = self.windows().collect();
        document["seed"] = windows[0].0.into();
        if self.pick().readings().iter().any(PairedRun::needs_its_window) {
            let end = |end: Time| Value::from((end - Time::ZERO).to_string());
            document["window"] = match windows[..] {
                [(_, only)] => end(only),
                _ => Value::Object(windows.iter().map(|&(seed, each)| (seed.to_string(), end(each))).collect()),
            };
        }
        if windows.len() > 1 {
            document["variants"] = json!({"pick": {}});
        }
        serde_saphyr::to_string(&document).map_err(io::Error::other)
    }
}

/// `path` relative to `folder`. Both must be absolute, with no symbolic links.
fn relative(path: &Path, folder: &Path) -> PathBuf {
    let shared = path.components().zip(folder.components()).take_while(|(a, b)| a == b).count();
    let up = folder.components().skip(shared).map(|_| Component::ParentDir);
    let steps: PathBuf = up.chain(path.components().skip(shared)).collect();
    if steps.as_os_str().is_empty() { ".".into() } else { steps }
}
