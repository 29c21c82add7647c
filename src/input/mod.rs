//! Reads the user's files and flags into a validated, resolved scenario.
//!
//! Each folder imports only from those before it: `syntax`, `fields`, `trace` (job logs and dumps), `manifest`
//! (Kubernetes objects), `live` (a cluster's state) and `node_list`, and last `scenario`, which puts them together.

pub mod fields;
pub mod live;
mod manifest;
mod node_list;
pub mod scenario;
pub mod syntax;
pub mod timeline;
pub mod trace;

#[cfg(test)]
mod tests;

pub use self::fields::origin::{Calendar, JobName, Owners};
pub use self::fields::rows::{TemplateId, Trace, TraceRow};
pub use self::manifest::release::ReleaseName;
pub use self::scenario::check::{Checked, check};
pub use self::scenario::difference::{ChangedCluster, Difference, DifferenceKind, Subject};
pub use self::scenario::edits::{Edits, SavedScenario};
pub use self::scenario::overrides::{NodeGroup, Override};
pub use self::scenario::redesign::{LogPart, OtherQueues, Redesign, Redesigned};
pub use self::scenario::resolve::Resolved;
pub use self::scenario::resolve::file::SCHEMA;
pub use self::scenario::source::{Request, Source};
pub use self::syntax::diagnostic::{Code, Diagnostic, Place, Severity, quoted, system_message};
