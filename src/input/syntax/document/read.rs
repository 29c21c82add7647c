//! Deserialises nodes into Rust types with serde. An error gets the line and the key of the value at fault.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::ops::Deref;

use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Expected, IgnoredAny, Unexpected, Visitor};
use serde::{Deserialize, Deserializer};

use super::{MapEntry, Node, Value, unrendered};
use crate::input::syntax::suggest;
use crate::input::{Code, Diagnostic, Place, quoted};

// serde's traits pass only plain data to a type, and only text into an error, so these pass beside them.
thread_local! {
    /// The node that `Node::deserialize` has asked for.
    static NODE: Cell<Option<Node>> = const { Cell::new(None) };
    /// The error that `refused` is passing to `Diagnostic::custom`.
    static ERROR: Cell<Option<Diagnostic>> = const { Cell::new(None) };
    /// The unknown keys that have been met, while `read_noting` runs.
    static UNKNOWN_KEYS: RefCell<Option<Vec<UnknownKey>>> = const { RefCell::new(None) };
}

/// A key of a document that the struct being read has no field for. `known` lists the struct's fields.
#[derive(Debug)]
pub struct UnknownKey {
    pub place: Place,
    pub key: String,
    pub known: &'static [&'static str],
}

impl Node {
    /// Deserialises the node. Any scalar can be read as text, and text in quotes can be read as a number.
    pub fn read<T: Deserialize<'static>>(&self) -> Result<T, Diagnostic> {
        T::deserialize(self).map_err(|error| error.at(&self.place))
    }

    /// Deserialises the value at a path of keys, if there is one. An error names the last key.
    pub fn read_at<T: DeserializeOwned>(&self, keys: &str) -> Result<Option<T>, Diagnostic> {
        let Some(node) = self.find(keys) else { return Ok(None) };
        T::deserialize(node).map(Some).map_err(|error| node.locate(error, keys.rsplit('.').next().unwrap_or(keys)))
    }

    /// Like [`Node::read`], but also returns the keys that were ignored.
    pub fn read_noting<T: DeserializeOwned>(&self) -> Result<(T, Vec<UnknownKey>), Diagnostic> {
        UNKNOWN_KEYS.set(Some(Vec::new()));
        let (value, unknown) = (self.read(), UNKNOWN_KEYS.take());
        Ok((value?, unknown.unwrap_or_default()))
    }

    /// The error for a node that is not what was `expected`. The error has no place yet.
    pub fn mismatch(&self, expected: &str) -> Diagnostic {
        let found = match &self.value {
            Value::Null => Unexpected::Unit,
            Value::Scalar { text, .. } => Unexpected::Str(text),
            Value::List(_) => Unexpected::Seq,
            Value::Map(_) => Unexpected::Map,
        };
        de::Error::invalid_type(found, &expected)
    }

    pub fn check_is_map(&self) -> Result<(), Diagnostic> {
        if self.is_map() { Ok(()) } else { Err(self.mismatch("a map of keys and values")) }
    }

    /// Puts an error at this node, which is the value of `key`, unless the error is about a node further in.
    #[cold]
    fn locate(&self, error: Diagnostic, key: &str) -> Diagnostic {
        match self.text() {
            _ if error.place.is_some() => error,
            Some(text) if text.contains("{{") || has_variable(text) => unrendered().at(&self.place),
            _ if key.is_empty() => error.at(&self.place),
            _ => error.about(key).at(&self.place),
        }
    }

    /// Reads a whole number. Also accepts `4.0` and `1e3`, which programs write for whole numbers.
    fn integer(&self, least: i128, most: i128) -> Result<i128, Diagnostic> {
        let whole = |text: &str| text.parse().ok().filter(|number: &f64| number.fract() == 0.0).map(|n| n as i128);
        match self.text().and_then(|text| text.trim().parse().ok().or_else(|| whole(text))) {
            Some(number) if (least..=most).contains(&number) => Ok(number),
            Some(_) => Err(self.mismatch(&format!("a whole number from {least} to {most}"))),
            None => Err(self.mismatch("a whole number")),
        }
    }

    /// Also accepts `yes`, `no`, `on` and `off`, because Kubernetes reads YAML 1.1.
    fn boolean(&self) -> Result<bool, Diagnostic> {
        match self.text().map(str::to_ascii_lowercase).as_deref() {
            Some("true" | "yes" | "on") => Ok(true),
            Some("false" | "no" | "off") => Ok(false),
            _ => Err(self.mismatch("true or false")),
        }
    }
}

/// The keys of a struct. They are found by deserialising a map with an unknown key, which records the known keys.
pub fn keys_of<T: DeserializeOwned>() -> &'static [&'static str] {
    let place = Place::default();
    UNKNOWN_KEYS.set(Some(Vec::new()));
    _ = T::deserialize(&Node::map(vec![("".into(), Node::null(&place))], &place));
    UNKNOWN_KEYS.take().iter().flatten().next().map_or(&[], |key| key.known)
}

/// Turns a diagnostic into the error of any deserialiser. A `Node` gets the whole diagnostic, and others its message.
#[cold]
pub fn refused<E: de::Error>(error: Diagnostic) -> E {
    let message = error.message.clone();
    ERROR.set(Some(error));
    let error = E::custom(message);
    ERROR.take();
    error
}

/// Implements `Deserialize` by a function of the node, for a type that is read only from a document.
pub fn from_node<'de, T, D: Deserializer<'de>>(
    deserializer: D,
    read: impl FnOnce(&Node) -> Result<T, Diagnostic>,
) -> Result<T, D::Error> {
    read(&Node::deserialize(deserializer)?).map_err(refused)
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Node, D::Error> {
        deserializer.deserialize_unit_struct("Node", IgnoredAny)?;
        NODE.take().ok_or_else(|| de::Error::custom("this value can be read only from a document"))
    }
}

impl de::Error for Diagnostic {
    fn custom<T: fmt::Display>(message: T) -> Self {
        ERROR.take().unwrap_or_else(|| Diagnostic::error(message.to_string()))
    }

    fn invalid_type(found: Unexpected, expected: &dyn Expected) -> Self {
        let found = match found {
            Unexpected::Str(text) => quoted(text),
            Unexpected::Unsigned(number) => format!("`{number}`"),
            Unexpected::Seq => "a list".to_owned(),
            Unexpected::Map => "a map".to_owned(),
            _ => "nothing".to_owned(),
        };
        Diagnostic::error(format!("expected {expected}, found {found}")).code(Code::BadValue)
    }

    fn unknown_variant(word: &str, known: &'static [&'static str]) -> Self {
        suggest::unknown("value", word, known.iter().copied())
    }

    fn unknown_field(key: &str, known: &'static [&'static str]) -> Self {
        suggest::unknown("key", key, known.iter().copied())
    }

    fn missing_field(key: &'static str) -> Self {
        Diagnostic::error(format!("the key `{key}` is missing")).help("add it").code(Code::BadValue)
    }
}

/// Whether the text has a variable such as `$NAME`, `${NAME}` or `$(NAME)`. A price such as `$5` is not a variable.
fn has_variable(text: &str) -> bool {
    text.split('$').skip(1).any(|rest| rest.starts_with(|c: char| c.is_alphabetic() || "_{(".contains(c)))
}

macro_rules! integers {
    ($($method:ident $visit:ident $kind:ident),+) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Diagnostic> {
            visitor.$visit(self.integer($kind::MIN.into(), $kind::MAX.into())? as $kind)
        }
    )+};
}

/// Each method is compiled once for each type that is read, so the work is left to functions that are not generic.
impl<'de> Deserializer<'de> for &Node {
    type Error = Diagnostic;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Diagnostic> {
        match &self.value {
            Value::Null => visitor.visit_unit(),
            Value::Scalar { text, plain: true } if let Ok(number) = text.parse() => visitor.visit_u64(number),
            Value::Scalar { text, .. } => visitor.visit_str(text),
            Value::List(items) => visitor.visit_seq(ListReader(items.iter())),
            Value::Map(entries) => visitor.visit_map(MapReader { rest: entries, known: &[], skips_nulls: true }),
        }
    }

    integers!(deserialize_i32 visit_i32 i32, deserialize_i64 visit_i64 i64);
    integers!(deserialize_u16 visit_u16 u16, deserialize_u32 visit_u32 u32, deserialize_u64 visit_u64 u64);

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Diagnostic> {
        let number = self.text().and_then(|text| text.parse().ok()).filter(|number: &f64| number.is_finite());
        visitor.visit_f64(number.ok_or_else(|| self.mismatch("a number"))?)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Diagnostic> {
        visitor.visit_bool(self.boolean()?)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Diagnostic> {
        visitor.visit_str(self.text().or(self.is_null().then_some("")).ok_or_else(|| self.mismatch("text"))?)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Diagnostic> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Diagnostic> {
        if self.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    /// Only `Node::deserialize` asks for a unit struct.
    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Diagnostic> {
        NODE.set(Some(self.clone()));
        visitor.visit_unit()
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Diagnostic> {
        if !self.is_list() {
            return Err(self.mismatch("a list").help("put the items in [brackets], or start each with a dash"));
        }
        visitor.visit_seq(ListReader(self.items().iter()))
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Diagnostic> {
        if self.items().len() != len {
            return Err(Diagnostic::error(format!("expected a list of {len} values")));
        }
        self.deserialize_seq(visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Diagnostic> {
        self.deserialize_struct("", &[], visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, known: Keys, visitor: V) -> Result<V::Value, Diagnostic> {
        self.check_is_map()?;
        visitor.visit_map(MapReader { rest: self.entries(), known, skips_nulls: false })
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, known: Keys, visitor: V) -> Result<V::Value, Diagnostic> {
        let word = self.text().ok_or_else(|| self.mismatch(&format!("one of {}", known.join(", "))))?;
        visitor.visit_enum(StrDeserializer::new(word))
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Diagnostic> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! { i8 i16 u8 f32 char bytes byte_buf unit newtype_struct tuple_struct identifier }
}

type Keys = &'static [&'static str];

struct ListReader<'a>(std::slice::Iter<'a, Node>);

impl<'de> de::SeqAccess<'de> for ListReader<'_> {
    type Error = Diagnostic;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Diagnostic> {
        let Some(item) = self.0.next() else { return Ok(None) };
        seed.deserialize(item).map(Some).map_err(|error| item.locate(error, ""))
    }
}

struct MapReader<'a> {
    rest: &'a [MapEntry],
    /// The fields of the struct being read; empty for a map that takes any keys.
    known: Keys,
    /// Whether any null counts as left out. The null of a known field always does.
    skips_nulls: bool,
}

impl<'a> MapReader<'a> {
    #[inline(never)]
    fn peek(&mut self) -> Option<&'a MapEntry> {
        let is_left_out =
            |(key, value): &&MapEntry| value.is_null() && (self.skips_nulls || self.known.contains(&&**key));
        self.rest = &self.rest[self.rest.iter().take_while(is_left_out).count()..];
        let entry @ (key, value) = self.rest.first()?;
        UNKNOWN_KEYS.with_borrow_mut(|unknown| {
            if let Some(unknown) = unknown.as_mut().filter(|_| !self.known.is_empty() && !self.known.contains(&&**key))
            {
                unknown.push(UnknownKey { place: value.place.clone(), key: key.to_string(), known: self.known });
            }
        });
        Some(entry)
    }
}

impl<'de> de::MapAccess<'de> for MapReader<'_> {
    type Error = Diagnostic;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Diagnostic> {
        let Some((key, value)) = self.peek() else { return Ok(None) };
        seed.deserialize(StrDeserializer::<Diagnostic>::new(key)).map(Some).map_err(|error| error.at(&value.place))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Diagnostic> {
        let (key, value) = self.rest.split_off_first().expect("serde asks for a key before its value");
        seed.deserialize(value).map_err(|error| value.locate(error, key))
    }
}

/// A value with its place, for errors that are found after reading. It can be deserialised only from a [`Node`].
#[derive(Clone, Debug)]
pub struct At<T> {
    pub place: Place,
    pub value: T,
}

impl<T> Deref for At<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for At<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        from_node(deserializer, |node| Ok(At { place: node.place.clone(), value: T::deserialize(node)? }))
    }
}

#[cfg(test)]
mod tests {
    use super::super::parse;
    use super::*;
    use crate::input::fields::workload::WorkloadFields;

    fn read<T: DeserializeOwned>(text: &str) -> Result<T, String> {
        parse(text, &Place::named("file")).unwrap()[0].read().map_err(|error| error.to_string())
    }

    #[test]
    fn names_that_look_like_numbers_stay_text() {
        let workload: WorkloadFields = read("{name: 103959, queue: 6214e9, pods: '4'}").unwrap();
        assert_eq!((workload.name.unwrap(), workload.queue.unwrap()), ("103959".into(), "6214e9".into()));
        assert_eq!(workload.pods, Some(4));
    }

    #[test]
    fn a_fault_has_its_line_its_key_and_a_fix() {
        let fault = |text| read::<WorkloadFields>(text).unwrap_err();
        assert_eq!(fault("name: a\nruntme: 1h"), "file:2: unknown key `runtme`\n  fix: did you mean `runtime`?");
        assert!(
            fault("requests:\n  cpu: 1\n  memory: 2GB").starts_with("file:3: memory: `2GB` is not a quantity\n  fix")
        );
        assert!(fault("checks: {a: x}").ends_with("a: expected a map of keys and values, found `x`"));
        assert!(fault("checks: {a: 3}").ends_with("a: expected a map of keys and values, found `3`"));
        assert!(fault("pods: -1").contains("from 0 to 4294967295"));
    }

    #[test]
    fn a_value_can_keep_its_place() {
        let items: Vec<At<u32>> = read("- 5\n\n- 6").unwrap();
        assert_eq!((items[1].place.to_string(), items[1].value), ("file:3".into(), 6));
    }
}
