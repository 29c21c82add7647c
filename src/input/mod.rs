//! From files to a validated, resolved scenario.

pub mod document;
pub mod duration;
mod error;
pub mod limits;
pub mod quantity;
mod rows;
pub mod suggest;
pub mod text;
pub mod trace;
pub mod values;
pub mod workload;

pub use error::{InputError, Place, Warning, quoted};
pub use rows::{Row, TemplateId, Trace};
