//! Checks the manifests of `--propose`, which are applied on top of a cluster's own.

use std::path::PathBuf;

use super::{Swap, refusals};
use crate::input::manifest::Manifests;
use crate::input::scenario::assemble::Assembly;
use crate::input::scenario::resolve::Scope;
use crate::input::scenario::source::typed;
use crate::input::syntax::document::Node;
use crate::input::{Diagnostic, Source};

impl Source {
    /// What the cluster would refuse of the manifests at `paths`.
    pub fn refusals_of(&self, paths: &[PathBuf]) -> Result<Vec<Diagnostic>, Diagnostic> {
        let Some(first) = paths.first() else { return Ok(Vec::new()) };
        let layers: Vec<_> = paths.iter().map(|path| typed(path)).collect();
        let baseline = Assembly::new(&self.document, &self.extra, &self.files, &self.changes(&[])?, Scope::Whole)?;
        let (resolved, proposal) =
            self.resolve_from(&self.document, &[&self.extra[..], &layers].concat(), &[], Scope::Whole)?;
        let documents = self.files.documents(&Node::list(layers, self.files.home()))?;
        let swap = Swap::new(Manifests::default(), Manifests::of(&documents)?, &baseline, first);
        Ok(refusals::of(&baseline, &proposal, &swap, Some(&resolved)))
    }
}
