//! Sets variants against a baseline, seed by seed.
//!
//! A [`Comparison`] is a pure function of a [`Sweep`] and its [`RunResult`]s in order, so neither threads nor
//! shards can change it.

mod fold;
mod measure;
mod pairing;
mod result;
mod roster;
mod sweep;
mod verdict;

pub use fold::{Comparison, Fold};
pub use measure::{Measure, OfResource, Paired};
pub use pairing::{GroupDifference, WorkloadDifference};
pub use result::RunResult;
pub use roster::{Grouping, Roster};
pub use sweep::{Sweep, Variant};
pub use verdict::{Change, Verdict};
