//! Holds a YAML or JSON document as a tree that remembers the file and line of each value.
//!
//! Scalars stay text until a type asks for them, so a name such as `6214e9` is never a number.
//! Cloning is cheap, and a change copies only the path to it: each variant edits its own clone.

mod json;
mod parse;
mod read;

use std::path::Path;
use std::sync::Arc;

use serde_json::Value as Json;

pub use parse::{parse, parse_value, stream, unrendered};
pub use read::{At, UnknownKey, from_node, keys_of, refused};

use super::{limits, text};
use crate::input::{Diagnostic, Place};

const EXTENSIONS: [&str; 3] = [".yaml", ".yml", ".json"];

/// Whether the file's extension is that of YAML or JSON, gzipped or not.
pub fn is_document(path: &std::path::Path) -> bool {
    let name = path.to_string_lossy().to_lowercase();
    EXTENSIONS.iter().any(|extension| name.trim_end_matches(".gz").ends_with(extension))
}

/// One value of a document, with its place in the input. This is not a Kubernetes Node.
#[derive(Clone, Debug)]
pub struct Node {
    /// For a value in a map, the place is the line of the value's key.
    pub place: Place,
    pub value: Value,
}

#[derive(Clone, Debug)]
pub enum Value {
    Null,
    /// `plain` means that the text had no quotes, so it may be a number or a boolean.
    Scalar {
        text: Arc<str>,
        plain: bool,
    },
    List(Arc<Vec<Node>>),
    Map(Arc<Vec<MapEntry>>),
}

pub type MapEntry = (Arc<str>, Node);

/// Reads the documents of a file, and drops the empty ones.
pub fn load(path: &Path) -> Result<Vec<Node>, Diagnostic> {
    parse(&text::read(path, limits::DOCUMENT_BYTES)?, &Place::file(path))
}

impl Node {
    /// Serialises a value into a node. A value that fails to serialise gives a null.
    pub fn of(value: &impl serde::Serialize, place: &Place) -> Node {
        Node::from_json(&serde_json::to_value(value).unwrap_or_default(), place)
    }

    pub fn null(place: &Place) -> Node {
        Node { place: place.clone(), value: Value::Null }
    }

    pub fn string(text: &str, place: &Place) -> Node {
        Node { place: place.clone(), value: Value::Scalar { text: text.into(), plain: false } }
    }

    pub fn empty_map(place: &Place) -> Node {
        Node::map(Vec::new(), place)
    }

    pub fn list(items: Vec<Node>, place: &Place) -> Node {
        Node { place: place.clone(), value: Value::List(Arc::new(items)) }
    }

    pub fn map(entries: Vec<MapEntry>, place: &Place) -> Node {
        Node { place: place.clone(), value: Value::Map(Arc::new(entries)) }
    }

    /// Converts JSON to nodes, all of which get the same `place`.
    pub fn from_json(json: &Json, place: &Place) -> Node {
        match json {
            Json::Null => Node::null(place),
            Json::String(text) => Node::string(text, place),
            Json::Array(items) => Node::list(items.iter().map(|item| Node::from_json(item, place)).collect(), place),
            Json::Object(map) => Node::map(
                map.iter().map(|(key, value)| (key[..].into(), Node::from_json(value, place))).collect(),
                place,
            ),
            Json::Bool(_) | Json::Number(_) => {
                Node { place: place.clone(), value: Value::Scalar { text: json.to_string().into(), plain: true } }
            }
        }
    }

    /// A scalar becomes a number or a boolean only where that prints as the very same text.
    pub fn to_json(&self) -> Json {
        match &self.value {
            Value::Null => Json::Null,
            Value::Scalar { text, plain } => {
                plain.then(|| literal(text)).flatten().unwrap_or_else(|| Json::String(text.to_string()))
            }
            Value::List(items) => items.iter().map(Node::to_json).collect(),
            Value::Map(entries) => entries.iter().map(|(key, value)| (key.to_string(), value.to_json())).collect(),
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }

    /// Whether the node is null, or the word `none` without quotes.
    pub fn is_none(&self) -> bool {
        self.is_null() || matches!(&self.value, Value::Scalar { text, plain: true } if &**text == "none")
    }

    pub fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    pub fn is_list(&self) -> bool {
        matches!(self.value, Value::List(_))
    }

    pub fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Scalar { text, .. } => Some(text),
            _ => None,
        }
    }

    /// The items of a list; empty for any other node.
    pub fn items(&self) -> &[Node] {
        match &self.value {
            Value::List(items) => items,
            _ => &[],
        }
    }

    /// The items of a list, or else the node itself.
    pub fn one_or_more(&self) -> &[Node] {
        if self.is_list() { self.items() } else { std::slice::from_ref(self) }
    }

    /// The entries of a map; empty for any other node.
    pub fn entries(&self) -> &[MapEntry] {
        match &self.value {
            Value::Map(entries) => entries,
            _ => &[],
        }
    }

    /// The value of a key in a map. A null value counts as missing.
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entries().iter().find(|(each, _)| **each == *key).map(|(_, value)| value).filter(|value| !value.is_null())
    }

    /// The value at a path of keys joined by dots, such as `metadata.name`.
    pub fn find(&self, keys: &str) -> Option<&Node> {
        keys.split('.').try_fold(self, Node::get)
    }

    pub fn text_at(&self, keys: &str) -> Option<&str> {
        self.find(keys)?.text()
    }

    pub fn items_at(&self, keys: &str) -> &[Node] {
        self.find(keys).map_or(&[], Node::items)
    }

    /// The place of the value at the path `keys`, or of this node if that value is missing.
    pub fn place_of(&self, keys: &str) -> &Place {
        &self.find(keys).unwrap_or(self).place
    }

    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        self.place.error(message)
    }

    pub fn items_mut(&mut self) -> &mut [Node] {
        match &mut self.value {
            Value::List(items) => Arc::make_mut(items).as_mut_slice(),
            _ => &mut [],
        }
    }

    /// Appends to a list. A null first becomes an empty list. Any other node is left for its reader to refuse.
    pub fn extend(&mut self, more: impl IntoIterator<Item = Node>) {
        if self.is_null() {
            self.value = Value::List(Arc::default());
        }
        if let Value::List(items) = &mut self.value {
            Arc::make_mut(items).extend(more);
        }
    }

    pub fn retain_items(&mut self, keep: impl FnMut(&Node) -> bool) {
        if let Value::List(items) = &mut self.value {
            Arc::make_mut(items).retain(keep);
        }
    }

    /// Drops, at any depth, the keys that `unwanted` picks.
    pub fn prune(&mut self, unwanted: &impl Fn(&str, &Node) -> bool) {
        for item in self.items_mut().iter_mut() {
            item.prune(unwanted);
        }
        if let Value::Map(entries) = &mut self.value {
            let entries = Arc::make_mut(entries);
            entries.retain(|(key, value)| !unwanted(key, value));
            for (_, value) in entries.iter_mut() {
                value.prune(unwanted);
            }
        }
    }

    /// Merges `top` into this node. Two maps are merged key by key; otherwise `top` replaces the node.
    pub fn overlay(&mut self, top: &Node) {
        if self.is_map() && top.is_map() {
            for (key, value) in top.entries().iter() {
                self.entry(key).overlay(value);
            }
        } else {
            *self = top.clone();
        }
    }

    /// This node and all nodes below it, each with its key. The key is empty for this node and for items of lists.
    pub fn descendants(&self) -> impl Iterator<Item = (&str, &Node)> {
        let mut waiting = vec![("", self)];
        std::iter::from_fn(move || {
            let (key, node) = waiting.pop()?;
            waiting.extend(node.items().iter().rev().map(|item| ("", item)));
            waiting.extend(node.entries().iter().rev().map(|(key, value)| (&**key, value)));
            Some((key, node))
        })
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        self.get(key)?;
        Some(self.entry(key))
    }

    /// The value of `key`, added as null if it is missing. A node that is not a map first becomes an empty map.
    pub fn entry(&mut self, key: &str) -> &mut Node {
        if !self.is_map() {
            self.value = Value::Map(Arc::default());
        }
        let Value::Map(entries) = &mut self.value else { unreachable!("it was just made a map") };
        let entries = Arc::make_mut(entries);
        let index = entries.iter().position(|(each, _)| **each == *key).unwrap_or_else(|| {
            entries.push((key.into(), Node::null(&self.place)));
            entries.len() - 1
        });
        &mut entries[index].1
    }

    pub fn remove(&mut self, key: &str) -> Option<Node> {
        let Value::Map(entries) = &mut self.value else { return None };
        let index = entries.iter().position(|(each, _)| **each == *key)?;
        Some(Arc::make_mut(entries).remove(index).1).filter(|value| !value.is_null())
    }

    /// Prints the node as one line of YAML (flow style) that reads back as the same value.
    pub fn flow(&self) -> String {
        let mut line = String::with_capacity(64);
        self.write_flow(&mut line);
        line
    }

    fn write_flow(&self, line: &mut String) {
        match &self.value {
            Value::Null => line.push_str("null"),
            Value::Scalar { text, plain } => write_word(text, *plain || !parse::is_unset_word(text), line),
            Value::List(items) => {
                line.push('[');
                for (index, item) in items.iter().enumerate() {
                    line.push_str(if index == 0 { "" } else { ", " });
                    item.write_flow(line);
                }
                line.push(']');
            }
            Value::Map(entries) => {
                line.push('{');
                for (index, (key, value)) in entries.iter().enumerate() {
                    line.push_str(if index == 0 { "" } else { ", " });
                    write_word(key, true, line);
                    line.push_str(": ");
                    value.write_flow(line);
                }
                line.push('}');
            }
        }
    }
}

/// Writes a key or a scalar, in quotes unless it may be `plain` and is safe without them.
fn write_word(text: &str, plain: bool, line: &mut String) {
    let safe = |c: char| c.is_alphanumeric() || matches!(c, '.' | '_' | '/' | '+' | '-' | '#' | '%');
    if plain && text.starts_with(|c: char| !matches!(c, '#' | '%')) && text != "-" && text.chars().all(safe) {
        line.push_str(text);
    } else {
        line.push_str(&Json::from(text).to_string());
    }
}

/// The boolean or number that `text` spells, if that value prints as the very same text.
fn literal(text: &str) -> Option<Json> {
    let json = match text {
        "true" | "false" => Json::Bool(text == "true"),
        _ if text.starts_with(|c: char| c.is_ascii_digit() || c == '-') => Json::Number(text.parse().ok()?),
        _ => return None,
    };
    let printed = json.to_string();
    (printed == text).then_some(json)
}
