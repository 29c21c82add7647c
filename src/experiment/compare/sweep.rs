//! Describes a comparison: everything that its outputs need besides the runs.

use serde::{Deserialize, Serialize};

use super::{BranchSummary, ReleaseDifference};
use crate::experiment::{ReportOrigin, Requirement, Tolerance, WorkloadGroups};
use crate::model::Release;
use crate::text::Prose;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sweep {
    /// The scenario's name.
    pub name: String,
    pub description: Option<String>,
    /// The files that were read.
    pub inputs: Vec<String>,
    /// The command that reproduces the comparison, without `--out`, `--jobs` and `--shard`, which change no result.
    pub command: String,
    /// The varied keys.
    pub keys: Vec<String>,
    /// The baseline comes first.
    pub variants: Vec<Variant>,
    /// Named variants that equal the baseline, and so are not run.
    pub same_as_baseline: Vec<String>,
    pub first_seed: u64,
    pub seeds: usize,
    /// Whether nothing is random, so that one seed gives the exact result.
    pub exact: bool,
    pub summary_only: bool,
    /// The resources that workloads request, the main resource first. Never empty.
    pub resources: Vec<String>,
    /// The baseline's workloads and the groups that they belong to.
    pub roster: WorkloadGroups,
    pub warnings: Vec<Prose>,
    #[serde(default)]
    pub tolerance: Tolerance,
    #[serde(default)]
    pub requirements: Vec<Requirement>,
    /// The bounds in `expect` that are relative to the baseline, each with the text of its expectation.
    #[serde(default)]
    pub relative_expectations: Vec<Requirement>,
    /// Whether a variant that hurts any group fails the comparison.
    #[serde(default)]
    pub gate: bool,
    #[serde(default)]
    pub branches: Vec<BranchSummary>,
    /// For the first few variants whose release is not the baseline's, what that changes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub release_differences: Vec<ReleaseDifference>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variant {
    pub name: String,
    /// A value for each of `Sweep::keys`. Empty where the variant keeps the scenario's own value and that is not known.
    pub values: Vec<String>,
    /// The `run` command that reproduces this variant, without `--seed`.
    pub rerun: String,
    pub release: Release,
    /// Whether the variant's `waitForPodsReady` settings differ from the baseline's.
    pub changes_pods_ready: bool,
}

impl Sweep {
    pub fn origin(&self) -> ReportOrigin {
        let (name, description, inputs) = (self.name.clone(), self.description.clone(), self.inputs.clone());
        ReportOrigin { name, description, inputs, command: self.command.clone(), warnings: self.warnings.clone() }
    }

    /// Whether the groups that are hurt come first in the outputs. They are the first question about a branch, and all
    /// that `--gate` asks.
    pub fn leads_with_losers(&self) -> bool {
        self.gate || !self.branches.is_empty()
    }

    /// The requirements and relative expectations. Each run keeps the figures that these bound.
    pub fn bounds(&self) -> impl Iterator<Item = &Requirement> {
        self.requirements.iter().chain(&self.relative_expectations)
    }

    pub fn runs(&self) -> usize {
        self.variants.len() * self.seeds
    }

    /// The variant and the seed of run `index`. Runs are ordered by seed, so a baseline's result need only be kept
    /// until the next seed.
    pub fn run(&self, index: usize) -> (usize, u64) {
        (index % self.variants.len(), self.first_seed.wrapping_add((index / self.variants.len()) as u64))
    }
}
