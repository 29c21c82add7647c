//! What will happen from a cluster's state: many futures, each with its own run times and arrivals.

mod answer;
mod arrivals;
mod future;
mod holders;
mod likeness;
mod nodes_back;
mod outages;
mod outset;
mod plan;
#[cfg(test)]
mod properties;
mod prospect;
mod replay;
mod runtimes;
mod script;
mod startups;
mod waits;

pub use self::answer::{Forecast, Now, Variant};
pub use self::future::Future;
pub use self::outset::Outset;
pub use self::plan::{Plan, Wishes};
pub use self::prospect::{Phase, Prospect};
