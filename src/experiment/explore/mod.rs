//! Searches timings for one that breaks an expectation.

mod search;
mod shrink;
mod trial;

pub use search::{Exploration, Group};
pub use shrink::Replay;
pub use trial::Trial;
