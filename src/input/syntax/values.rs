//! Defines small value types of input files (probabilities, keywords, short lists) and their serde helpers.

use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

use serde::de::value::MapAccessDeserializer;
use serde::de::{self, IntoDeserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::input::{Diagnostic, quoted};
use crate::model::AsStr;

/// Passes an error through serde as text. `Diagnostic::custom` splits the text into message and fix again.
pub fn refused<E: de::Error>(error: Diagnostic) -> E {
    E::custom(error)
}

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

        numbers_as_text!();
    }

    deserializer.deserialize_any(Scalar(expected, PhantomData))
}

/// Defines the visitor methods that read a number by passing its text to `visit_str`.
macro_rules! numbers_as_text {
    () => {
        fn visit_u64<E: serde::de::Error>(self, number: u64) -> Result<Self::Value, E> {
            self.visit_str(itoa::Buffer::new().format(number))
        }

        fn visit_i64<E: serde::de::Error>(self, number: i64) -> Result<Self::Value, E> {
            self.visit_str(itoa::Buffer::new().format(number))
        }

        fn visit_f64<E: serde::de::Error>(self, number: f64) -> Result<Self::Value, E> {
            self.visit_str(&number.to_string())
        }
    };
}
pub(crate) use numbers_as_text;

/// Implements serde's traits and `JsonSchema` for a type with `FromStr` and `Display`, written as text or a number.
macro_rules! scalar {
    ($name:ident, $expected:literal) => {
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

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

scalar!(Chance, "a chance from 0 to 1, such as 0.05 or 5%");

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

impl<'de, T: Deserialize<'de>> Deserialize<'de> for OneOrMore<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(OneOrMoreVisitor(PhantomData))
    }
}

struct OneOrMoreVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for OneOrMoreVisitor<T> {
    type Value = OneOrMore<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value or a list of values")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        T::deserialize(text.into_deserializer()).map(OneOrMore::from)
    }

    numbers_as_text!();

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        T::deserialize(MapAccessDeserializer::new(map)).map(OneOrMore::from)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        let items: Vec<T> = std::iter::from_fn(|| list.next_element().transpose()).collect::<Result<_, _>>()?;
        if items.is_empty() {
            return Err(refused(Diagnostic::error("the list is empty").help("give it an entry, or leave the key out")));
        }
        Ok(OneOrMore(items))
    }
}
