//! Handles the syntax that all input shares: text, YAML and JSON documents, single values, and errors in them.

pub mod diagnostic;
pub mod document;
pub mod duration;
pub mod figure;
pub mod limits;
pub mod opened;
pub mod quantity;
pub mod suggest;
pub mod text;
pub mod values;
