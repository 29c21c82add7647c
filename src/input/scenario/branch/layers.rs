//! Decides which of a scenario's manifests a branch replaces.

use std::collections::BTreeSet;
use std::path::Path;

use crate::input::Diagnostic;
use crate::input::manifest::Manifests;
use crate::input::scenario::files::{Files, flag_path};
use crate::input::syntax::document::Node;

/// A scenario and its `-f` paths, with the branch among them.
pub struct Layers {
    pub document: Node,
    pub extra: Vec<Node>,
    /// The manifests that the branch replaces.
    pub old: Manifests,
    /// The branch's manifests.
    pub new: Manifests,
}

impl Layers {
    /// Puts the branch in place of the entries with the same file name, or else of the entries of the same sort (only
    /// Nodes, or not). If a `-f` path is among those entries, only the last such path is replaced.
    pub fn with(branch: &Path, mut document: Node, extra: &[Node], files: &Files) -> Result<Layers, Diagnostic> {
        let read = |path: &Node| Manifests::of(&files.documents(path)?);
        let (path, mut extra) = (flag_path(branch), extra.to_vec());
        let new = read(&path)?;
        let own = document.get("manifests").map_or(&[][..], Node::one_or_more).to_vec();
        let entries: Vec<&Node> = own.iter().chain(&extra).collect();
        let contents = entries.iter().map(|entry| read(entry)).collect::<Result<Vec<_>, _>>()?;

        let has_its_name =
            |at: &usize| entries[*at].text().is_some_and(|text| Path::new(text).file_name() == branch.file_name());
        let is_of_its_sort = |at: &usize| is_only_nodes(&contents[*at]) == is_only_nodes(&new);
        let mut replaced: Vec<usize> = (0..entries.len()).filter(has_its_name).collect();
        if replaced.is_empty() {
            replaced.extend((0..entries.len()).filter(is_of_its_sort));
        }
        if replaced.is_empty() && is_only_nodes(&new) {
            replaced.extend(0..entries.len());
        }

        let old = match replaced.last().and_then(|last| last.checked_sub(own.len())) {
            Some(flag) => read(&std::mem::replace(&mut extra[flag], path))?,
            None => {
                let names = names_in(&new);
                let goes = |at: &usize| replaced.contains(at) || !names_in(&contents[*at]).is_disjoint(&names);
                let (gone, kept): (Vec<_>, Vec<_>) = (0..own.len()).partition(goes);
                let list = |positions: Vec<usize>| {
                    Node::list(positions.iter().map(|&at| own[at].clone()).collect(), &path.place)
                };
                let (gone, mut kept) = (list(gone), list(kept));
                kept.extend([path.clone()]);
                *document.entry("manifests") = kept;
                read(&gone)?
            }
        };
        // A cluster has one Configuration, so a file that the scenario names cannot stand beside the branch's.
        if old.configuration.is_none() && new.configuration.is_some() && document.text_at("kueue").is_some() {
            document.remove("kueue");
        }
        Ok(Layers { document, extra, old, new })
    }
}

/// Whether the manifests hold Nodes but no Kueue objects or Configuration. A branch of queues leaves such a file alone.
fn is_only_nodes(manifests: &Manifests) -> bool {
    !manifests.nodes.is_empty() && manifests.objects.is_empty() && manifests.configuration.is_none()
}

fn names_in(manifests: &Manifests) -> BTreeSet<String> {
    let objects = manifests.objects.iter().map(|(identity, _)| identity.to_string());
    let nodes =
        manifests.nodes.iter().filter_map(|node| node.text_at("metadata.name")).map(|name| format!("Node/{name}"));
    objects.chain(nodes).chain(manifests.configuration.iter().map(|_| "Configuration".to_owned())).collect()
}
