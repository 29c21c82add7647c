//! From files to a validated, resolved scenario.
//!
//! Each file is parsed once into a [`document::Node`]. For each variant, `assemble` makes one
//! document of them with the overrides applied, and `resolve` turns that into the model's values.

mod assemble;
mod branch;
mod check;
mod difference;
pub mod document;
pub mod duration;
mod edits;
mod error;
pub mod figure;
mod files;
pub mod limits;
pub mod live;
pub mod lookup;
mod manifest;
mod node_list;
pub mod opened;
mod origin;
mod overrides;
pub mod pod;
mod present;
pub mod quantity;
mod resolve;
mod rows;
mod source;
pub mod suggest;
pub mod text;
pub mod timeline;
pub mod topology_request;
pub mod trace;
pub mod values;
mod wording;
pub mod workload;

#[cfg(test)]
mod tests;

pub use check::{Checked, check};
pub use difference::{Difference, DifferenceKind, Subject};
pub use edits::Edits;
pub use error::{InputError, Place, Warning, quoted};
pub use origin::{Calendar, JobName, Owners};
pub use overrides::{NodeGroup, Override};
pub use resolve::Resolved;
pub use resolve::release::ReleaseName;
pub use resolve::written::schema;
pub use rows::{TemplateId, Trace, TraceRow};
pub use source::{Request, Source};
pub use wording::plainly;
