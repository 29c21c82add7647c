//! What a comparison is about: all that its outputs need besides the runs.

use serde::{Deserialize, Serialize};

use super::BranchSummary;
use crate::experiment::{Requirement, Tolerance, WorkloadGroups};
use crate::model::Release;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sweep {
    /// The scenario's.
    pub name: String,
    pub description: Option<String>,
    /// The files that were read.
    pub inputs: Vec<String>,
    /// Reproduces the comparison. It leaves out `--out`, `--jobs` and `--shard`, which change no result.
    pub command: String,
    /// The varied keys.
    pub keys: Vec<String>,
    /// The baseline comes first.
    pub variants: Vec<Variant>,
    /// Named variants that equal the baseline, and so are not run.
    pub same_as_baseline: Vec<String>,
    pub first_seed: u64,
    pub seeds: usize,
    /// Nothing is random, so one seed tells all.
    pub exact: bool,
    pub summary_only: bool,
    /// Those that workloads ask for; the main one comes first. Never empty.
    pub resources: Vec<String>,
    pub roster: WorkloadGroups,
    pub warnings: Vec<String>,
    #[serde(default)]
    pub tolerance: Tolerance,
    #[serde(default)]
    pub requirements: Vec<Requirement>,
    /// The bounds in `expect` that the baseline sets, each with the text of its expectation.
    #[serde(default)]
    pub relative_expectations: Vec<Requirement>,
    /// A variant that hurts anybody fails the comparison.
    #[serde(default)]
    pub gate: bool,
    #[serde(default)]
    pub branches: Vec<BranchSummary>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variant {
    pub name: String,
    /// One for each varied key; empty where the scenario's own value stands and is not known.
    pub values: Vec<String>,
    /// The `run` command, less its `--seed`.
    pub rerun: String,
    pub release: Release,
    /// Its pods-ready settings are not the baseline's.
    pub changes_pods_ready: bool,
}

impl Sweep {
    /// Those whose figures each run keeps.
    pub fn bounds(&self) -> impl Iterator<Item = &Requirement> {
        self.requirements.iter().chain(&self.relative_expectations)
    }

    pub fn runs(&self) -> usize {
        self.variants.len() * self.seeds
    }

    /// The variant and the seed of a run. Runs go seed by seed, so a baseline is kept only until the next.
    pub fn run(&self, index: usize) -> (usize, u64) {
        (index % self.variants.len(), self.first_seed.wrapping_add((index / self.variants.len()) as u64))
    }
}
