//! A discrete-event simulator of Kueue, the Kubernetes job queue.

mod analysis;
#[doc(hidden)]
pub mod cli;
mod input;
mod model;
mod output;
