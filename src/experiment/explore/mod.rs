//! Searches timings for one that breaks an expectation.

mod search;
mod shrink;
mod trial;

pub use search::{Exploration, FailureGroup};
pub use shrink::ShrunkReplay;
pub use trial::SeedTrial;
