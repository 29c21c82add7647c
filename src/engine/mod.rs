//! The virtual clock, seeded randomness and the containers that a run needs. Knows nothing of Kueue.

mod agenda;
mod dice;
mod fit_tree;
mod slab;

pub use agenda::{Agenda, Rank};
pub use dice::{Dice, mix};
pub use fit_tree::{DIMENSIONS, FitTree, Size, within, z_order};
pub use slab::Slab;
