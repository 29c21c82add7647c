//! A discrete-event simulator of Kueue, the Kubernetes job queue.
//!
//! A virtual clock replays a job trace through Kueue's queue manager, scheduler, pods-ready timer
//! and eviction logic. The `kueue-sim` command does much more than this library, which runs a
//! scenario and gives its timeline and figures.
//!
//! ```
//! use kueue_sim::Scenario;
//!
//! let scenario = Scenario::open("scenarios/stock-out.yaml")?;
//! let strict = scenario.with("backoffLimitCount", "1")?.run(0)?;
//! let lost = strict.timeline().iter().filter(|event| event.name == "Deactivated");
//! assert_eq!(strict.figure("deactivated"), Some(lost.count() as f64));
//! assert!(strict.figure("deactivated") > scenario.run(0)?.figure("deactivated"));
//! # Ok::<(), kueue_sim::Error>(())
//! ```

mod analysis;
mod api;
#[doc(hidden)]
pub mod cli;
mod cluster;
mod engine;
mod experiment;
mod input;
mod kueue;
mod model;
mod output;
mod runtime;
mod sim;
mod snapshot;
#[cfg(test)]
mod testing;
mod text;
pub mod write;

pub use api::{Error, Event, Run, Scenario};
