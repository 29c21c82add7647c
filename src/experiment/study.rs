//! Opens the user's inputs once, and resolves them for each variant.

use std::path::{Path, PathBuf};

use super::CommandLine;
use crate::analysis::preflight;
use crate::input::syntax::suggest;
use crate::input::{Diagnostic, Override, Request, Resolved, Source};
use crate::model::Scenario;
use crate::text::{Prose, prose, words};

/// A warning, and its text for the outputs, in which workloads are marked.
#[derive(Clone)]
pub struct Warning {
    pub diagnostic: Diagnostic,
    pub text: Prose,
}

impl From<Diagnostic> for Warning {
    fn from(diagnostic: Diagnostic) -> Warning {
        Warning { text: Prose::with_code(&diagnostic.to_string()), diagnostic }
    }
}

/// A warning for each kind of workload that can never fit or start.
pub fn preflight_warnings(scenario: &Scenario) -> impl Iterator<Item = Warning> {
    preflight::problems(scenario).into_iter().map(|each| {
        // A sentence that begins with a job's number would read as a count of jobs.
        let is_number = |&id| scenario.names.workloads[id].starts_with(|first: char| first.is_ascii_digit());
        let noun = match each.workloads.first().is_some_and(is_number) {
            true if each.workloads.len() > 1 => "workloads ",
            true => "workload ",
            false => "",
        };
        let who = Prose::some_of(each.workloads, |id| Prose::workload(&scenario.names.workloads[id]));
        let text = prose![noun, who, " ", Prose::with_code(&words::printable(&each.problem))];
        Warning { diagnostic: Diagnostic::warning(text.to_string()), text }
    })
}

/// Where the results came from.
pub struct ReportOrigin {
    pub name: String,
    pub description: Option<String>,
    pub inputs: Vec<String>,
    pub command: String,
    pub warnings: Vec<Prose>,
}

pub struct Study {
    pub source: Source,
    request: Request,
}

/// Changes to the scenario as written. They apply in this order: the named variant, `--set`, the varied keys.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    pub variant: Option<String>,
    pub sets: Vec<Override>,
    /// Manifests that replace the scenario's own.
    pub instead: Option<PathBuf>,
}

impl Study {
    pub fn open(request: Request) -> Result<Study, Diagnostic> {
        Ok(Study { source: Source::open(&request)?, request })
    }

    /// The paths of the files that were read, for display.
    pub fn inputs(&self) -> Vec<String> {
        self.source.inputs().iter().map(|path| path.display().to_string()).collect()
    }

    pub fn origin(&self, command: CommandLine, warnings: &[Warning]) -> ReportOrigin {
        let (name, description) = (self.source.name().to_owned(), self.source.description().map(str::to_owned));
        let warnings = warnings.iter().map(|each| each.text.clone()).collect();
        ReportOrigin { name, description, inputs: self.inputs(), command: command.to_string(), warnings }
    }

    /// The flags that change the inputs, with no folder in any path.
    pub fn flags(&self) -> serde_json::Value {
        let Request { files, trace, nodes, sets, stockouts, until, .. } = &self.request;
        let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let [files, trace] = [files, trace].map(|paths| Vec::from_iter(paths.iter().map(|path| name(path))));
        let (nodes, sets) =
            (nodes.as_ref().map(|nodes| name(Path::new(nodes))), Vec::from_iter(sets.iter().map(Override::to_string)));
        serde_json::json!([files, trace, nodes, sets, stockouts, until])
    }

    /// The user's `--set` flags, on top of that variant.
    pub fn changes(&self, variant: Option<&str>) -> Changes {
        Changes { variant: variant.map(str::to_owned), sets: self.request.sets.clone(), instead: None }
    }

    /// The changes for one row of a comparison. A `--set` belongs to the baseline, so the variant or a varied value
    /// replaces a `--set` of the same key.
    pub fn varied(&self, variant: Option<&str>, varied: Vec<Override>) -> Result<Changes, Diagnostic> {
        let mut changes = self.changes(variant);
        let own = self.variant(variant)?;
        changes.sets.retain(|set| own.iter().chain(&varied).all(|each| each.key != set.key));
        changes.sets.extend(varied);
        Ok(changes)
    }

    pub fn overrides(&self, changes: &Changes) -> Result<Vec<Override>, Diagnostic> {
        Ok([self.variant(changes.variant.as_deref())?, &changes.sets].concat())
    }

    /// Returns the warnings instead of printing them, since threads would print them in any order.
    pub fn resolve(&self, changes: &Changes) -> Result<(Scenario, Vec<Warning>), Diagnostic> {
        let Resolved { scenario, warnings, .. } = self.read(changes)?;
        let warnings = warnings.into_iter().map(Warning::from).chain(preflight_warnings(&scenario)).collect();
        Ok((scenario, warnings))
    }

    /// Like [`Self::resolve`], without the cost of looking for workloads that can never start.
    pub fn scenario(&self, changes: &Changes) -> Result<Scenario, Diagnostic> {
        Ok(self.read(changes)?.scenario)
    }

    pub fn read(&self, changes: &Changes) -> Result<Resolved, Diagnostic> {
        let overrides = self.overrides(changes)?;
        let mut resolved = match &changes.instead {
            Some(manifests) => {
                let branch = self.source.branch(&overrides, manifests)?;
                let mut resolved = branch.resolved?;
                resolved.warnings.extend(branch.refusals.into_iter().map(Diagnostic::into_warning));
                resolved
            }
            None => self.source.resolve(&overrides)?,
        };

        resolved.scenario.is_what_if |= self.is_what_if();
        Ok(resolved)
    }

    /// Whether the flags change the cluster or cut its history short. How a trace is read is no such change.
    fn is_what_if(&self) -> bool {
        let flags = &self.request;
        flags.sets.iter().any(|set| !set.key.starts_with("trace."))
            || !flags.stockouts.is_empty()
            || flags.nodes.is_some()
            || flags.until.is_some()
            || (flags.scenario.is_some() && !flags.files.is_empty())
    }

    /// The command that runs `subcommand` on these inputs with `changes`, without `--seed`.
    pub fn command_line(&self, subcommand: &str, changes: &Changes) -> CommandLine {
        let flags = &self.request;
        CommandLine::new(subcommand)
            .paths(&flags.scenario)
            .options("-f", flags.files.iter().map(|path| path.display()))
            .options("--trace", flags.trace.iter().map(|path| path.display()))
            .options("--nodes", &flags.nodes)
            .options("--stockout", &flags.stockouts)
            .options("--until", &flags.until)
            .options("--variant", &changes.variant)
            .options("--instead", changes.instead.iter().map(|path| path.display()))
            .options("--set", &changes.sets)
    }

    fn variant(&self, name: Option<&str>) -> Result<&[Override], Diagnostic> {
        let variants = self.source.variants();
        match (name, variants.iter().find(|(each, _)| Some(each.as_str()) == name)) {
            (_, Some((_, overrides))) => Ok(overrides),
            (None | Some(BASELINE), None) => Ok(&[]),
            (Some(name), None) => {
                Err(suggest::unknown("variant", name, variants.iter().map(|(name, _)| name.as_str()).chain([BASELINE])))
            }
        }
    }
}

/// What the scenario as written is called among its variants.
pub const BASELINE: &str = "baseline";
