//! Deserialises nodes into Rust types with serde. An error gets the line and the key of the value at fault.

use std::cell::RefCell;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use serde::de::value::{MapDeserializer, SeqDeserializer, StrDeserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, Expected, IntoDeserializer, Unexpected, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value as Json;

use super::{MapEntry, Node, Value, literal, unrendered};
use crate::input::syntax::suggest;
use crate::input::{Diagnostic, Place, plainly, quoted};

/// The newtype name by which [`At`] asks `NodeReader` for a value's place.
const AT: &str = "$At";

/// A key of a document that the struct being read has no field for. `known` lists the struct's fields.
#[derive(Debug)]
pub struct UnknownKey {
    pub place: Place,
    pub key: String,
    pub known: &'static [&'static str],
}

impl Node {
    /// Deserialises the node. Any scalar can be read as text, and text in quotes can be read as a number.
    pub fn read<T: DeserializeOwned>(&self) -> Result<T, Diagnostic> {
        self.read_noting().map(|(value, _)| value)
    }

    /// Like [`Node::read`], but also returns the keys that were ignored.
    pub fn read_noting<T: DeserializeOwned>(&self) -> Result<(T, Vec<UnknownKey>), Diagnostic> {
        let unknown = RefCell::default();
        let value =
            T::deserialize(NodeReader { node: self, unknown: &unknown }).map_err(|error| error.at(&self.place))?;
        Ok((value, unknown.into_inner()))
    }
}

/// The keys of a struct. They are found by deserialising a map with an unknown key, which records the known keys.
pub fn keys_of<T: DeserializeOwned>() -> &'static [&'static str] {
    let place = Place::named("");
    let (probe, unknown) = (Node::map(vec![("".into(), Node::null(&place))], &place), RefCell::default());
    _ = T::deserialize(NodeReader { node: &probe, unknown: &unknown });
    unknown.into_inner().first().map_or(&[], |key: &UnknownKey| key.known)
}

impl de::Error for Diagnostic {
    fn custom<T: fmt::Display>(message: T) -> Self {
        let message = message.to_string();
        let message = if message.starts_with("invalid ") { plainly(message) } else { message };
        match message.split_once("\n  fix: ") {
            Some((message, fix)) => Diagnostic::error(message).help(fix),
            None => Diagnostic::error(message),
        }
    }

    fn invalid_type(found: Unexpected, expected: &dyn Expected) -> Self {
        let found = match found {
            Unexpected::Str(text) => quoted(text),
            Unexpected::Seq => "a list".to_owned(),
            Unexpected::Map => "a map".to_owned(),
            Unexpected::Unit => "nothing".to_owned(),
            other => other.to_string(),
        };
        Diagnostic::error(plainly(format_args!("expected {expected}, found {found}")))
    }

    fn unknown_variant(word: &str, known: &'static [&'static str]) -> Self {
        suggest::unknown("value", word, known.iter().copied())
    }

    fn unknown_field(key: &str, known: &'static [&'static str]) -> Self {
        suggest::unknown("key", key, known.iter().copied())
    }

    fn missing_field(key: &'static str) -> Self {
        Diagnostic::error(format!("the key `{key}` is missing")).help("add it")
    }
}

#[derive(Clone, Copy)]
struct NodeReader<'a> {
    node: &'a Node,
    unknown: &'a RefCell<Vec<UnknownKey>>,
}

/// Whether the text has a variable such as `$NAME`, `${NAME}` or `$(NAME)`. A price such as `$5` is not a variable.
fn has_variable(text: &str) -> bool {
    text.split('$').skip(1).any(|rest| rest.starts_with(|c: char| c.is_alphabetic() || "_{(".contains(c)))
}

impl<'a> NodeReader<'a> {
    fn child<'de, S: DeserializeSeed<'de>>(self, key: &str, node: &'a Node, seed: S) -> Result<S::Value, Diagnostic> {
        seed.deserialize(NodeReader { node, ..self }).map_err(|error| match error.place {
            Some(_) => error,
            None if node.text().is_some_and(|text| text.contains("{{") || has_variable(text)) => {
                unrendered().at(&node.place)
            }
            None if key.is_empty() => error.at(&node.place),
            None => error.about(key).at(&node.place),
        })
    }

    fn mismatch(self, expected: &str) -> Diagnostic {
        let found = match &self.node.value {
            Value::Null => Unexpected::Unit,
            Value::Scalar { text, .. } => Unexpected::Str(text),
            Value::List(_) => Unexpected::Seq,
            Value::Map(_) => Unexpected::Map,
        };
        de::Error::invalid_type(found, &expected)
    }

    /// Reads a whole number. Also accepts `4.0` and `1e3`, which programs write for whole numbers.
    fn integer<N: TryFrom<i128> + fmt::Display>(self, least: N, most: N) -> Result<N, Diagnostic> {
        let whole = |text: &str| text.parse().ok().filter(|number: &f64| number.fract() == 0.0).map(|n| n as i128);
        let number = self.node.text().and_then(|text| text.trim().parse().ok().or_else(|| whole(text)));
        let number = number.ok_or_else(|| self.mismatch("a whole number"))?;
        N::try_from(number).map_err(|_| self.mismatch(&format!("a whole number from {least} to {most}")))
    }

    fn entries<'de, V: Visitor<'de>>(self, known: &'static [&'static str], visitor: V) -> Result<V::Value, Diagnostic> {
        if !self.node.is_map() {
            return Err(self.mismatch("a map of keys and values"));
        }
        visitor.visit_map(MapReader { reader: self, rest: self.node.entries(), known })
    }
}

macro_rules! integers {
    ($($method:ident $visit:ident $kind:ident),+) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Diagnostic> {
            visitor.$visit(self.integer($kind::MIN, $kind::MAX)?)
        }
    )+};
}

impl<'de> Deserializer<'de> for NodeReader<'_> {
    type Error = Diagnostic;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Diagnostic> {
        match &self.node.value {
            Value::Null => visitor.visit_unit(),
            Value::Scalar { text, plain } => match plain.then(|| literal(text)).flatten() {
                Some(Json::Bool(value)) => visitor.visit_bool(value),
                Some(Json::Number(number)) => number.deserialize_any(visitor).map_err(de::Error::custom),
                _ => visitor.visit_str(text),
            },
            Value::List(_) => self.deserialize_seq(visitor),
            Value::Map(_) => self.deserialize_map(visitor),
        }
    }

    integers!(deserialize_i32 visit_i32 i32, deserialize_i64 visit_i64 i64);
    integers!(deserialize_u32 visit_u32 u32, deserialize_u64 visit_u64 u64);

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Diagnostic> {
        let number = self.node.text().and_then(|text| text.parse().ok()).filter(|number: &f64| number.is_finite());
        visitor.visit_f64(number.ok_or_else(|| self.mismatch("a number"))?)
    }

    /// Also accepts `yes`, `no`, `on` and `off`, because Kubernetes reads YAML 1.1.
    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Diagnostic> {
        match self.node.text().map(str::to_ascii_lowercase).as_deref() {
            Some("true" | "yes" | "on") => visitor.visit_bool(true),
            Some("false" | "no" | "off") => visitor.visit_bool(false),
            _ => Err(self.mismatch("true or false")),
        }
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Diagnostic> {
        let text = self.node.text().or(self.node.is_null().then_some(""));
        visitor.visit_str(text.ok_or_else(|| self.mismatch("text"))?)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Diagnostic> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Diagnostic> {
        if self.node.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &str, visitor: V) -> Result<V::Value, Diagnostic> {
        if name != AT {
            return visitor.visit_newtype_struct(self);
        }
        let place = &self.node.place;
        let (file, line) = (Node::string(&place.file, place), Node::from_json(&place.line.into(), place));
        visitor.visit_seq(SeqDeserializer::new(
            [&file, &line, self.node].into_iter().map(|node| NodeReader { node, ..self }),
        ))
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Diagnostic> {
        if !self.node.is_list() {
            return Err(self.mismatch("a list").help("put the items in [brackets], or start each with a dash"));
        }
        visitor.visit_seq(ListReader { reader: self, rest: self.node.items().iter() })
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Diagnostic> {
        if self.node.items().len() != len {
            return Err(Diagnostic::error(format!("expected a list of {len} values")));
        }
        self.deserialize_seq(visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Diagnostic> {
        self.entries(&[], visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Diagnostic> {
        self.entries(fields, visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Diagnostic> {
        match (self.node.text(), self.node.entries()) {
            (Some(word), _) => visitor.visit_enum(StrDeserializer::new(word)),
            (None, [(key, node)]) => {
                let entry = MapDeserializer::new(std::iter::once((&**key, NodeReader { node, ..self })));
                de::value::MapAccessDeserializer::new(entry).deserialize_enum(name, variants, visitor)
            }
            _ => Err(self.mismatch(&format!("one of {}", variants.join(", ")))),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Diagnostic> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! { i8 i16 u8 u16 f32 char bytes byte_buf unit unit_struct tuple_struct identifier }
}

impl IntoDeserializer<'_, Diagnostic> for NodeReader<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

struct ListReader<'a> {
    reader: NodeReader<'a>,
    rest: std::slice::Iter<'a, Node>,
}

impl<'de> de::SeqAccess<'de> for ListReader<'_> {
    type Error = Diagnostic;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Diagnostic> {
        self.rest.next().map(|item| self.reader.child("", item, seed)).transpose()
    }
}

struct MapReader<'a> {
    reader: NodeReader<'a>,
    rest: &'a [MapEntry],
    /// The fields of the struct being read; empty for a map that takes any keys.
    known: &'static [&'static str],
}

impl<'de> de::MapAccess<'de> for MapReader<'_> {
    type Error = Diagnostic;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Diagnostic> {
        // A null field counts as left out.
        let is_left_out = |(key, value): &&MapEntry| value.is_null() && self.known.contains(&&**key);
        self.rest = &self.rest[self.rest.iter().take_while(is_left_out).count()..];
        let Some((key, value)) = self.rest.first() else { return Ok(None) };
        if !self.known.is_empty() && !self.known.contains(&&**key) {
            let unknown = UnknownKey { place: value.place.clone(), key: key.to_string(), known: self.known };
            self.reader.unknown.borrow_mut().push(unknown);
        }
        seed.deserialize(StrDeserializer::<Diagnostic>::new(key)).map(Some).map_err(|error| error.at(&value.place))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Diagnostic> {
        let (key, value) = self.rest.split_off_first().ok_or_else(|| Diagnostic::error("a value has no key"))?;
        self.reader.child(key, value, seed)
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

impl<'de, T: Deserialize<'de>> Deserialize<'de> for At<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Parts<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Parts<T> {
            type Value = At<T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a value with its place")
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, parts: A) -> Result<At<T>, A::Error> {
                let (file, line, value) = Deserialize::deserialize(de::value::SeqAccessDeserializer::new(parts))?;
                Ok(At { place: Place { file, line, column: 0 }, value })
            }
        }

        deserializer.deserialize_newtype_struct(AT, Parts(PhantomData))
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
        assert!(fault("checks: {a: 3}").ends_with("a: found \"3\", expected a map of keys and values"));
        assert!(fault("pods: -1").contains("from 0 to 4294967295"));
    }

    #[test]
    fn a_value_can_keep_its_place() {
        let items: Vec<At<u32>> = read("- 5\n\n- 6").unwrap();
        assert_eq!((items[1].place.to_string(), items[1].value), ("file:3".into(), 6));
    }
}
