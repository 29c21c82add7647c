//! Defines small value types of input files (probabilities, keywords, short lists) and their serde helpers.

use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

use serde::de::{self, DeserializeOwned, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::document::from_node;
use super::document::refused;
use crate::input::{Diagnostic, quoted};
use crate::model::AsStr;

/// A parser of whole numbers from `least` to `most`, for a flag.
pub fn whole<N: FromStr + PartialOrd + Copy + fmt::Display>(
    least: N,
    most: N,
) -> impl Fn(&str) -> Result<N, Diagnostic> + Clone {
    move |text| {
        let number = text.parse().ok().filter(|number| (least..=most).contains(number));
        number.ok_or_else(|| Diagnostic::error(format!("expected a whole number from {least} to {most}")))
    }
}

/// Reads text or a number through `FromStr`.
pub fn parsed<'de, T, D>(deserializer: D, expected: &'static str) -> Result<T, D::Error>
where
    T: FromStr<Err = Diagnostic>,
    D: Deserializer<'de>,
{
    struct Scalar<T>(&'static str, PhantomData<T>);

    impl<T: FromStr<Err = Diagnostic>> Visitor<'_> for Scalar<T> {
        type Value = T;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str(self.0)
        }

        fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
            text.parse().map_err(refused)
        }

        fn visit_u64<E: de::Error>(self, number: u64) -> Result<T, E> {
            self.visit_str(itoa::Buffer::new().format(number))
        }

        fn visit_i64<E: de::Error>(self, number: i64) -> Result<T, E> {
            self.visit_str(itoa::Buffer::new().format(number))
        }

        fn visit_f64<E: de::Error>(self, number: f64) -> Result<T, E> {
            self.visit_str(&number.to_string())
        }
    }
    deserializer.deserialize_any(Scalar(expected, PhantomData))
}

/// Implements `Deserialize` and `JsonSchema` for a type with `FromStr`, which files give as text or a number. With
/// `Serialize`, also that trait, by the type's `Display`.
macro_rules! scalar {
    ($name:ident, $expected:literal, Serialize) => {
        scalar!($name, $expected);
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }
    };
    ($name:ident, $expected:literal) => {

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                $crate::input::syntax::values::parsed(deserializer, $expected)
            }
        }

        #[cfg(test)]
        impl schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({"type": ["string", "number"], "description": $expected})
            }
        }
    };
}
pub(crate) use scalar;

/// A probability. The `f64` is stored as bits, so that the type can be hashed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Chance(u64);

scalar!(Chance, "a chance from 0 to 1, such as 0.05 or 5%", Serialize);

impl Chance {
    pub fn new(chance: f64) -> Option<Chance> {
        (0.0..=1.0).contains(&chance).then_some(Chance(chance.abs().to_bits()))
    }

    pub fn get(self) -> f64 {
        f64::from_bits(self.0)
    }
}

impl FromStr for Chance {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Chance, Diagnostic> {
        let (number, whole) = text.trim().strip_suffix('%').map_or((text, 1.0), |percent| (percent, 100.0));
        number.trim().parse().ok().and_then(|number: f64| Chance::new(number / whole)).ok_or_else(|| {
            Diagnostic::error(format!("{} is not a chance", quoted(text)))
                .help("write a number from 0 to 1, such as 0.05")
        })
    }
}

impl fmt::Display for Chance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(f)
    }
}

/// A variant of the enum `W`, which files write as a keyword.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Word<W>(pub W);

pub fn words<W: AsStr>() -> impl Iterator<Item = &'static str> {
    W::ALL.iter().map(|each| each.word())
}

impl<W: AsStr> FromStr for Word<W> {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        W::from_word(text).map(Word).ok_or_else(|| super::suggest::unknown("value", text, words::<W>()))
    }
}

impl<W: AsStr> Serialize for Word<W> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.0.word())
    }
}

impl<'de, W: AsStr> Deserialize<'de> for Word<W> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(refused)
    }
}

/// A list that is never empty, and whose brackets may be left out around a single item.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct OneOrMore<T>(pub Vec<T>);

impl<T: Default> Default for OneOrMore<T> {
    fn default() -> Self {
        OneOrMore(vec![T::default()])
    }
}

impl<T> From<T> for OneOrMore<T> {
    fn from(item: T) -> Self {
        OneOrMore(vec![item])
    }
}

impl<T: Serialize> Serialize for OneOrMore<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.as_slice() {
            [only] => only.serialize(serializer),
            items => items.serialize(serializer),
        }
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for OneOrMore<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        from_node(deserializer, |node| match node.one_or_more() {
            _ if node.is_null() => Err(node.mismatch("a value or a list of values")),
            [] => Err(Diagnostic::error("the list is empty").help("give it an entry, or leave the key out")),
            _ if node.is_list() => Vec::deserialize(node).map(OneOrMore),
            _ => T::deserialize(node).map(OneOrMore::from),
        })
    }
}
