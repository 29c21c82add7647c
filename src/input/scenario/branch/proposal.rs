//! Checks the manifests of `--propose`, which are applied on top of a cluster's own.

use std::path::PathBuf;

use super::refusals;
use crate::input::manifest::Manifests;
use crate::input::scenario::assemble::{Assembly, Parts};
use crate::input::scenario::files::flag_path;
use crate::input::scenario::resolve::Scope;
use crate::input::scenario::swap::Swap;
use crate::input::syntax::document::Node;
use crate::input::{Diagnostic, Source};

impl Source {
    /// What the cluster would refuse of the manifests at `paths`.
    pub fn refusals_of(&self, paths: &[PathBuf]) -> Result<Vec<Diagnostic>, Diagnostic> {
        let Some(first) = paths.first() else { return Ok(Vec::new()) };
        let layers: Vec<_> = paths.iter().map(|path| flag_path(path)).collect();
        let baseline = Assembly::new(self.parts(), &self.files, &self.changes(&[])?, Scope::Whole)?;
        let extra = &[&self.extra[..], &layers].concat();
        let (resolved, proposal) = self.resolve_parts(Parts { extra, ..self.parts() }, &[], Scope::Whole)?;
        let documents = self.files.documents(&Node::list(layers, self.files.home()))?;
        let swap = Swap::new(Manifests::default(), Manifests::of(&documents)?, &baseline.document, first);
        Ok(refusals::of(&baseline, &proposal, &swap, Some(&resolved)))
    }
}
