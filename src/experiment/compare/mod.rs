//! Compares variants with a baseline, seed by seed.
//!
//! A [`Comparison`] is a pure function of a [`Sweep`] and its [`RunResult`]s in order, so neither threads nor
//! shards can change it.

mod checks;
mod clusters;
mod fold;
mod gate;
mod grid;
mod measure;
mod merge;
mod pairing;
mod plan;
mod ranking;
mod releases;
mod result;
pub mod shard;
mod stored;
mod sweep;
mod verdict;

pub use clusters::OF_CLUSTER;
pub use fold::{Comparison, Fold, VariantRow};
pub use gate::BranchSummary;
pub use measure::{Measure, Paired};
pub use merge::Shards;
pub use pairing::WorkloadDifference;
pub use plan::{CompareOptions, ComparePlan};
pub use releases::{ReleaseChange, ReleaseDifference};
pub use result::RunResult;
pub use sweep::{Sweep, Variant};
pub use verdict::{ClearChange, Verdict};
