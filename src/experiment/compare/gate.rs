//! Decides whether a comparison passes its gate.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Comparison, Sweep};
use crate::experiment::study::Study;
use crate::input::{Diagnostic, Difference};

/// The manifests of one `--instead`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BranchSummary {
    pub name: String,
    pub differences: Vec<Difference>,
    pub refusals: Vec<Refusal>,
    pub is_simulated: bool,
}

/// A reason why manifests cannot be applied.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Refusal {
    /// What is wrong, with the file and line.
    pub fault: String,
    pub fix: Option<String>,
}

impl From<Diagnostic> for Refusal {
    fn from(mut warning: Diagnostic) -> Refusal {
        Refusal { fix: warning.help.take(), fault: warning.to_string() }
    }
}

impl BranchSummary {
    /// With `gate`, manifests that cannot be simulated are a result and no error.
    pub(super) fn of(study: &Study, path: &Path, gate: bool) -> Result<BranchSummary, Diagnostic> {
        let mut found = study.source.branch(&study.overrides(&study.changes(None))?, path)?;
        if let Some(error) = found.inherited.into_iter().next().filter(|_| gate) {
            return Err(error.about("the baseline is not valid"));
        }
        let is_simulated = found.resolved.is_ok();
        match found.resolved {
            Err(error) if gate => found.refusals.push(error),
            resolved => drop(resolved?),
        }
        let refusals = found.refusals.into_iter().map(|error| error.into_warning().into()).collect();
        Ok(BranchSummary { name: path.display().to_string(), differences: found.differences, refusals, is_simulated })
    }
}

impl Sweep {
    /// Whether the exit status depends on the variants' results.
    pub fn is_gate(&self) -> bool {
        self.gate || !self.requirements.is_empty()
    }

    pub fn refused_branches(&self) -> impl Iterator<Item = &BranchSummary> {
        self.branches.iter().filter(|branch| !branch.refusals.is_empty())
    }
}

impl Comparison<'_> {
    /// The variants that hurt some group of workloads, as `Harm` defines it.
    pub fn harmful_variants(&self) -> impl Iterator<Item = usize> {
        (1..self.rows.len()).filter(|&variant| self.rows[variant].harm.hurts_anybody())
    }

    pub fn passes_gate(&self) -> bool {
        let is_refused = self.sweep.is_gate() && self.sweep.refused_branches().next().is_some();
        let hurts = self.sweep.gate && self.harmful_variants().next().is_some();
        !is_refused && !hurts && self.rows[1..].iter().all(|row| row.checks.meets_requirements())
    }
}
