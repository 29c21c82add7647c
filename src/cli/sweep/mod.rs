//! What `compare`, `merge` and `tune` share: many runs of one study.

mod axis;
mod grid;
mod ordered;
mod plan;
mod randomness;
pub mod shard;

pub use axis::Axis;
pub use ordered::in_order;
pub use plan::{Plan, Wishes};
pub use randomness::is_random;

use crate::input::limits::Limit;

pub const RUNS: Limit = Limit { most: 200_000, of: "runs" };
