//! A discrete-event simulator of Kueue, the Kubernetes job queue.

mod analysis;
#[doc(hidden)]
pub mod cli;
mod cluster;
mod engine;
mod input;
mod kueue;
mod model;
mod output;
mod runtime;
mod sim;
#[cfg(test)]
mod testing;
