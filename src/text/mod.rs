//! Values as text, for every layer that reads or writes it. Imports only `model`, and does no I/O.

pub mod cell;
pub mod placement;
pub mod rows;
pub mod words;
