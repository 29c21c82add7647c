//! The simulator's ways to leave out scheduling cycles. Kueue has none of them: it runs every cycle.
//!
//! For example, with 1,000 shapes too large for a BestEffortFIFO queue, `fast_forward` replaces 1,000 cycles with one
//! step. With a StrictFIFO head that waits an hour for quota, `run_queue` runs no cycles for that hour. Both are safe
//! because the cycles left out would admit and evict nothing. `known_admissions` leaves out the flavor assignment of a
//! lone head that fits as its shape did before. `loops` does change the result: it pauses a preemptor
//! that has evicted one target 100 times. `no_placement` extends `fast_forward` to heads that lack only nodes, and
//! `flavor_scans` to heads that take several cycles to fail.
//!
//! `sim/properties.rs` checks that the timeline is the same with `Shortcuts::All` as with `Shortcuts::None`.

pub mod fast_forward;
pub mod flavor_scans;
pub mod known_admissions;
pub mod loops;
pub mod no_placement;
pub mod run_queue;
