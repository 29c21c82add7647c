//! Formats values as text, for every layer that reads or writes text. Imports only `model`, and does no I/O.

pub mod cell;
pub mod placement;
pub mod program;
mod prose;
pub mod rows;
pub mod words;

pub(crate) use prose::prose;
pub use prose::{Prose, Span};
