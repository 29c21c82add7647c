//! Reads node pools from `--nodes`, or from a scenario's `nodes` given as text: either `COUNTxGPUS` or a file.

mod columns;
mod csv;
mod host_list;
mod pools;
mod sinfo;

use serde_json::json;

use super::Diagnostic;
use super::manifest::{self, Manifests};
use super::syntax::{document, limits, text};
use super::trace::table::{CsvTable, TITLE_LINES, lines};
use crate::input::Place;
use crate::input::syntax::document::Node;

const GPU: &str = "nvidia.com/gpu";

#[derive(Clone, Default)]
pub struct NodeList {
    /// The pools, in the form of a scenario's `nodes`.
    pub pools: Vec<Node>,
    pub warnings: Vec<Diagnostic>,
}

impl NodeList {
    /// Reads `COUNTxGPUS` as one pool; `None` if the value has another form. If exactly one ResourceFlavor in `objects`
    /// has `nodeLabels`, the nodes get those labels.
    pub fn of_count<'a>(value: &Node, objects: impl Iterator<Item = &'a Node>) -> Option<Result<NodeList, Diagnostic>> {
        let (count, gpus) = value.text()?.split_once(['x', 'X', '×', '*'])?;
        let (count, gpus): (u64, u64) = (count.trim().parse().ok()?, gpus.trim().parse().ok()?);
        let mut pool =
            Node::from_json(&json!({"name": "gpu", "count": count, "allocatable": {GPU: gpus}}), &value.place);
        let flavors = objects.filter(|object| object.text_at("kind") == Some("ResourceFlavor"));
        let labels = flavors.filter_map(|flavor| flavor.find("spec.nodeLabels"));
        if let [only] = labels.filter(|labels| !labels.entries().is_empty()).collect::<Vec<_>>()[..] {
            *pool.entry("labels") = only.clone();
        }
        let checked = limits::NODES.check(count).map_err(|error| error.at(&value.place));
        Some(checked.map(|()| NodeList { pools: vec![pool], warnings: Vec::new() }))
    }

    /// Makes pools of the Node objects among these documents.
    pub fn of_objects(documents: &[Node], file: &Place) -> Result<NodeList, Diagnostic> {
        let nodes = Manifests::of(documents)?.nodes;
        if nodes.is_empty() {
            return Err(file.error("it holds no Node objects").help("write it with `kubectl get nodes -o json`"));
        }
        let mut warnings = Vec::new();
        NodeList { pools: manifest::nodes::pools(&nodes, Default::default(), &mut warnings), warnings }
            .unless_empty(file)
    }

    /// Reads a file of Node objects, the output of `sinfo`, or a CSV.
    pub fn parse(text: &str, file: &Place) -> Result<NodeList, Diagnostic> {
        let is_json = text::unfenced(text).trim_start().starts_with(['{', '[']);
        let is_key = |line: &str| {
            let key = line.split_once(':').map_or("", |(key, _)| key.trim_matches([' ', '-', '"']));
            matches!(key, "apiVersion" | "kind" | "items" | "metadata")
        };
        if is_json
            || crate::input::syntax::document::is_document((*file.file).as_ref())
            || lines(text).take(TITLE_LINES).any(|(_, line)| is_key(line))
        {
            return NodeList::of_objects(&document::parse(text, file)?, file);
        }
        let text = text::unfenced(text);
        for (number, line) in lines(text) {
            limits::ROW_BYTES.check(line.len()).map_err(|error| error.at(&file.line(number)))?;
        }
        let list = match sinfo::header(text) {
            Some(header) => sinfo::read(text, header, file),
            None => csv::read(text, file),
        };
        list?.unless_empty(file)
    }

    /// Whether the text is a table of nodes and not of jobs. Only the start is read, since a trace may be large.
    pub fn is_table(text: &str) -> bool {
        let text = text::unfenced(&text[..text.floor_char_boundary(1 << 16)]);
        let is_csv = || {
            let table = CsvTable::find(text, &Place::named("the nodes"), columns::is_known);
            table.is_ok_and(|table| columns::describe_nodes(&table.header))
        };
        sinfo::header(text).is_some() || is_csv()
    }

    pub fn count(&self) -> usize {
        self.pools.iter().filter_map(|pool| pool.text_at("count")?.parse::<usize>().ok()).sum()
    }

    /// Refuses an empty list, because in a scenario with no pools every pod finds room.
    fn unless_empty(self, file: &Place) -> Result<NodeList, Diagnostic> {
        if self.pools.is_empty() {
            return Err(file.error("it lists no node that takes pods").help("list at least one node that is up"));
        }
        Ok(self)
    }
}
