//! Builds nodes from JSON with serde_json, which is several times as fast as the YAML parser.
//!
//! The nodes and their places are those that the YAML parser would give. Any text on which the two might differ, and
//! any text with a fault, is left to the YAML parser, so that all errors are worded in one place.

use std::fmt;
use std::sync::Arc;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use super::parse::{Keys, place_in, repeated_key};
use super::{Node, Value};
use crate::input::Place;
use crate::input::syntax::limits;

/// The list or map that `text` holds, if it is JSON in printable ASCII.
pub fn parse(text: &str, origin: &Place, counts_lines: bool) -> Option<Node> {
    let is_plain = |byte| matches!(byte, b' '..=b'~' | b'\n' | b'\r');
    // Unlike `all`, a fold checks many bytes at once.
    if !text.trim_ascii_start().starts_with(['{', '[']) || !text.bytes().fold(true, |all, byte| all & is_plain(byte)) {
        return None;
    }
    let keys = counts_lines.then(Keys::default);
    let mut builder = Builder { text, origin, counts_lines, keys, offset: 0, line: 1, line_start: 0, depth: 0 };
    let mut json = serde_json::Deserializer::from_str(text);
    let node = (&mut builder).deserialize(&mut json).ok()?;
    json.end().ok().map(|()| node)
}

/// serde_json tells neither where a value is nor how a number was written, so this follows it through the text.
struct Builder<'a> {
    text: &'a str,
    origin: &'a Place,
    counts_lines: bool,
    /// `None` for a single cell or flag, which is too short to gain from shared keys.
    keys: Option<Keys>,
    offset: usize,
    line: u32,
    line_start: usize,
    depth: u64,
}

impl Builder<'_> {
    /// Moves to the start of the next key or value, and returns its place.
    fn next_place(&mut self) -> Place {
        let bytes = self.text.as_bytes();
        while let Some(&byte @ (b' ' | b'\n' | b'\r' | b',' | b':' | b']' | b'}')) = bytes.get(self.offset) {
            self.offset += 1;
            if byte == b'\n' || byte == b'\r' && bytes.get(self.offset) != Some(&b'\n') {
                (self.line, self.line_start) = (self.line + 1, self.offset);
            }
        }
        if self.counts_lines {
            place_in(self.origin, self.line, self.offset - self.line_start)
        } else {
            self.origin.clone()
        }
    }

    /// Passes a number, a boolean or null, and returns it as it is written.
    fn word(&mut self) -> &str {
        let rest = &self.text[self.offset..];
        let length = rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)).count();
        self.offset += length;
        &rest[..length]
    }

    fn plain<E>(&mut self) -> Result<Value, E> {
        Ok(Value::Scalar { text: self.word().into(), plain: true })
    }

    /// Passes the bracket that opens a list or a map.
    fn open<E: Error>(&mut self) -> Result<(), E> {
        (self.offset, self.depth) = (self.offset + 1, self.depth + 1);
        if self.depth < limits::NESTING.most { Ok(()) } else { Err(E::custom("the nesting is deep")) }
    }
}

impl<'de> DeserializeSeed<'de> for &mut Builder<'_> {
    type Value = Node;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Node, D::Error> {
        Ok(Node { place: self.next_place(), value: json.deserialize_any(self)? })
    }
}

impl<'de> Visitor<'de> for &mut Builder<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        self.word();
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Value, E> {
        self.plain()
    }

    fn visit_u64<E>(self, _: u64) -> Result<Value, E> {
        self.plain()
    }

    fn visit_i64<E>(self, _: i64) -> Result<Value, E> {
        self.plain()
    }

    fn visit_f64<E>(self, _: f64) -> Result<Value, E> {
        self.plain()
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Value, E> {
        self.offset += text.len() + 2;
        Ok(Value::Scalar { text: text.into(), plain: false })
    }

    /// A string with escapes, which is longer in the file than `text` is.
    fn visit_str<E: Error>(self, text: &str) -> Result<Value, E> {
        if !text.is_ascii() {
            return Err(E::custom("an escape is outside ASCII"));
        }
        let bytes = self.text.as_bytes();
        self.offset += 1;
        while bytes[self.offset] != b'"' {
            self.offset += if bytes[self.offset] == b'\\' { 2 } else { 1 };
        }
        self.offset += 1;
        Ok(Value::Scalar { text: text.into(), plain: false })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        self.open()?;
        let mut items = Vec::new();
        while let Some(item) = list.next_element_seed(&mut *self)? {
            items.push(item);
        }
        self.depth -= 1;
        Ok(Value::List(Arc::new(items)))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        self.open()?;
        let mut entries = Vec::new();
        while let Some(key) = map.next_key::<&str>()? {
            let place = self.next_place();
            self.offset += key.len() + 2;
            let key = self.keys.as_mut().map_or_else(|| key.into(), |keys| keys.shared(key));
            entries.push((key, Node { place, value: map.next_value_seed(&mut *self)?.value }));
        }
        if repeated_key(&entries).is_some() {
            return Err(A::Error::custom("a key is repeated"));
        }
        self.depth -= 1;
        if self.counts_lines {
            entries.shrink_to_fit();
        }
        Ok(Value::Map(Arc::new(entries)))
    }
}
