//! Implements `--instead`: simulates a scenario with a branch, which is a set of manifests that replaces its own.

mod fleet;
mod layers;
mod proposal;
mod refusals;

mod unmodelled;

use std::collections::BTreeSet;
use std::path::Path;

use super::assemble::{Assembly, Parts};
use super::difference::{self, ChangedCluster, Difference, Subject};
use super::files::flag_path;
use super::overrides::Change;
use super::resolve::{Resolved, Scope, assume};
use super::swap::Swap;
use crate::input::manifest::{Identity, Kind, all_objects};
use crate::input::{Diagnostic, Override, Source};
use crate::model::SharedSort;
use layers::Layers;

/// A branch's manifests, resolved and compared with the scenario's own (the baseline).
pub struct Branch {
    /// An error if the branch's manifests cannot be simulated.
    pub resolved: Result<Resolved, Diagnostic>,
    pub differences: Vec<Difference>,
    /// Faults that the branch adds: what a cluster would refuse, and what would stop a queue.
    pub refusals: Vec<Diagnostic>,
    /// What a cluster would refuse both in the scenario's own manifests and in the branch.
    pub inherited: Vec<Diagnostic>,
}

impl Source {
    /// Resolves the branch at `path`. Fails only if the scenario itself is at fault, or if there is no such path.
    pub fn branch(&self, overrides: &[Override], path: &Path) -> Result<Branch, Diagnostic> {
        let changes = self.changes(overrides)?;
        let assemble = |changes: &[Change]| Assembly::new(self.parts(), &self.files, changes, Scope::Whole);
        // An override may name an object that only the branch has.
        let mut baseline = assemble(&changes).or_else(|_| assemble(&[]))?;
        self.files.locate(&flag_path(path))?;
        let (swap, mut assembly, queues) = match self.assemble_branch(&baseline, self.changes(overrides)?, path) {
            Ok(assembled) => assembled,
            Err(error) => {
                let (differences, refusals, inherited) = Default::default();
                return Ok(Branch { resolved: Err(error), differences, refusals, inherited });
            }
        };
        let mut resolved = self.resolve_assembly(&mut assembly, &changes, overrides, Scope::Branch(&queues));
        let mut refusals = refusals::of(&baseline, &assembly, &swap, resolved.as_ref().ok());
        let mut differences = difference::of(&mut baseline, &mut assembly)?;
        let shows_nodes = differences.iter().any(|each| matches!(each.subject, Subject::Pool(_)));
        refusals.extend(swap.hidden_nodes(shows_nodes));
        let lacks_nodes = baseline.document.items_at("nodes").is_empty();
        let cluster = if baseline.worker_traces.is_empty() { ChangedCluster::Only } else { ChangedCluster::Manager };
        let unread = unmodelled::differences(&swap.old, &swap.new, lacks_nodes).into_iter();
        differences.extend(unread.map(|each| Difference { cluster: cluster.clone(), ..each }));
        differences.shared_sort_by(|a, b| (&a.cluster, &a.subject).cmp(&(&b.cluster, &b.subject)));
        if let Ok(resolved) = &mut resolved {
            assembly.refusals.faults.retain(|fault| !refusals.contains(fault));
            resolved.warnings.extend(assembly.refusals.warnings());
        }
        Ok(Branch { resolved, differences, refusals, inherited: refusals::inherited(&swap) })
    }

    /// Assembles the scenario with the branch in place. Also returns the LocalQueues that the baseline defines.
    fn assemble_branch(
        &self,
        baseline: &Assembly,
        mut changes: Vec<Change>,
        path: &Path,
    ) -> Result<(Swap, Assembly, BTreeSet<Identity>), Diagnostic> {
        let mut document = self.document.clone();
        for change in changes.extract_if(.., |change| change.root() == Some("manifests")) {
            change.apply(&mut document)?;
        }
        let layers = Layers::with(path, document.clone(), &self.extra, &self.files)?;
        fleet::check(&document, path, &layers)?;
        let Layers { document, extra, old, new } = layers;
        let swap = Swap::new(old, new, &baseline.document, path);
        let given = all_objects(&baseline.document).filter(|object| !assume::is_assumed(object));
        let queues: BTreeSet<_> =
            given.filter_map(|object| Identity::of(object).ok()).filter(|each| each.kind == Kind::LocalQueue).collect();
        let parts = Parts { scenario: &document, extra: &extra, submitted: &[], swap: Some(&swap) };
        let assembly = Assembly::new(parts, &self.files, &changes, Scope::Branch(&queues))?;
        Ok((swap, assembly, queues))
    }
}
