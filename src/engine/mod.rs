//! The virtual clock, seeded randomness and the containers that a run needs. Knows nothing of Kueue.

mod event_queue;
mod fifo;
mod fit_tree;
mod request_size;
mod rng;
mod slab;
mod wheel;

pub use event_queue::{EventQueue, TaskRank};
pub use fit_tree::{DIMENSIONS, FitSize, FitTree, within, z_order};
pub use request_size::{join_request, split_request};
pub use rng::{KeyedRng, mix};
pub use slab::Slab;
