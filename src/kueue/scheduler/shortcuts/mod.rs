//! The simulator's ways to leave out scheduling cycles. Kueue has none of them: it runs every cycle.
//!
//! `sim/properties.rs` holds the skipped cycles to a scheduler that runs them all.

pub mod fast_forward;
pub mod loops;
pub mod run_queue;
