//! Gathers the rows of a table of nodes into pools of equal nodes.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use serde_json::json;

use super::{GPU, NodeList};
use crate::input::fields::identity::GPU_MODEL;
use crate::input::fields::workload::{LabelMap, Requests};
use crate::input::syntax::document::Node;
use crate::input::syntax::limits;
use crate::input::{Diagnostic, Place, quoted};

/// What the nodes of one pool have in common.
#[derive(Default, PartialEq, Eq, Hash)]
pub struct Description {
    pub pool: Option<String>,
    pub labels: LabelMap,
    pub allocatable: Requests,
}

impl Description {
    pub fn set_gpu_model(&mut self, model: &str) {
        // NVIDIA's feature discovery writes hyphens too, since a label's value cannot hold a space.
        self.labels.insert(GPU_MODEL.to_owned(), model.split_whitespace().collect::<Vec<_>>().join("-"));
    }

    fn name(&self) -> &str {
        let unnamed = if self.allocatable.contains_key(GPU) { "gpu" } else { "cpu" };
        self.pool.as_ref().or(self.labels.get(GPU_MODEL)).map_or(unnamed, String::as_str)
    }
}

/// One row of the table: equal nodes, of which some have `names` and `unnamed` more do not.
pub struct NodeRow {
    pub description: Description,
    pub names: Vec<String>,
    pub unnamed: u64,
    pub is_up: bool,
}

/// The nodes of one pool that are up, and the line that first described the pool.
struct Members {
    line: u32,
    names: Vec<String>,
    unnamed: u64,
}

#[derive(Default)]
pub struct PoolsBuilder {
    pools: IndexMap<Description, Members>,
    /// By node name: the index of the node's pool, whether the node is up, and the line that first listed the node.
    seen: FxHashMap<String, (usize, bool, u32)>,
    count: u64,
    /// The line of the first node that is not up, and the number of nodes that are not up.
    down: Option<(u32, u64)>,
}

impl PoolsBuilder {
    /// Adds a row's nodes. A node that is listed again, as Slurm does for each of its partitions, counts once.
    pub fn add(
        &mut self,
        line: u32,
        NodeRow { description, names, unnamed, is_up }: NodeRow,
    ) -> Result<(), Diagnostic> {
        let entry = self.pools.entry(description);
        let (pool, mut added) = (entry.index(), unnamed);
        let members = entry.or_insert(Members { line, names: Vec::new(), unnamed: 0 });
        for name in names {
            match self.seen.get(&name) {
                Some(&(first_pool, was_up, _)) if (first_pool, was_up) == (pool, is_up) => {}
                Some((.., first)) => {
                    let message = format!("the node {} is described differently on line {first}", quoted(&name));
                    return Err(Diagnostic::error(message).help("keep one of the two rows"));
                }
                None => {
                    added = added.saturating_add(1);
                    if is_up {
                        members.names.push(name.clone());
                    }
                    self.seen.insert(name, (pool, is_up, line));
                }
            }
        }
        self.count = self.count.saturating_add(added);
        limits::NODES.check(self.count)?;
        if is_up {
            members.unnamed += unnamed;
        } else {
            self.down.get_or_insert((line, 0)).1 += added;
        }
        Ok(())
    }

    pub fn finish(self, file: &Place) -> NodeList {
        let (mut list, mut uses) = (NodeList::default(), FxHashMap::<&str, u32>::default());
        for (description, members) in &self.pools {
            let count = members.names.len() as u64 + members.unnamed;
            if count == 0 {
                continue;
            }
            let (base, place) = (description.name(), file.line(members.line));
            let nth = *uses.entry(base).and_modify(|nth| *nth += 1).or_insert(1);
            let name = if nth == 1 { base.to_owned() } else { format!("{base}~{nth}") };
            let Description { labels, allocatable, .. } = description;
            let fields = json!({"name": name, "count": count, "labels": labels, "allocatable": allocatable});
            let mut pool = Node::from_json(&fields, &place);
            pool.entry("hostNames").extend(members.names.iter().map(|name| Node::string(name, &place)));
            list.pools.push(pool);
        }
        if let Some((line, count)) = self.down {
            list.warnings
                .push(file.line(line).warning(format!("nodes left out because they are down or drained: {count}")));
        }
        list
    }
}

/// Whether a node in this state takes jobs: Slurm's states in their short and long forms, and those of `kubectl`.
pub fn is_up(state: &str) -> bool {
    const OUT: [&str; 12] = [
        "down",
        "drain",
        "drng",
        "fail",
        "maint",
        "fut",
        "inval",
        "unk",
        "notready",
        "notresponding",
        "schedulingdisabled",
        "cordoned",
    ];
    let state = state.to_lowercase().replace([' ', '_'], "");
    // Slurm marks a node that does not respond with `*`, and one in maintenance with `$`.
    !state.contains(['*', '$']) && !state.split(['+', ',']).any(|part| OUT.iter().any(|word| part.starts_with(word)))
}
