//! Opens the user's inputs once, and resolves them for each variant.

use std::path::PathBuf;

use super::CommandLine;
use crate::analysis::preflight;
use crate::input::syntax::suggest;
use crate::input::{Diagnostic, Override, Request, Resolved, Source};
use crate::model::Scenario;
use crate::text::words;

/// A warning for each kind of workload that can never fit or start.
pub fn doubts(scenario: &Scenario) -> impl Iterator<Item = Diagnostic> {
    preflight::doubts(scenario).into_iter().map(|doubt| {
        let who = words::some_of(doubt.workloads.iter().map(|&id| &scenario.names.workloads[id]));
        Diagnostic::warning(format!("{who} {}", words::printable(&doubt.fate)))
    })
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
    pub fn resolve(&self, changes: &Changes) -> Result<Resolved, Diagnostic> {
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
        resolved.warnings.extend(doubts(&resolved.scenario));
        resolved.scenario.is_what_if = self.is_what_if();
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
