//! Derives the scenario's JSON Schema from the types that read a scenario. Only tests compile this, so that a user's
//! build needs no schemars: the `schema` command prints the stored copy, which the test here keeps up to date.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Map, Value};

use super::file::{SCHEMA, ScenarioFile};
use crate::input::syntax::document::At;
use crate::input::syntax::duration::{Distribution, DurationField, Timing};
use crate::input::syntax::figure;
use crate::input::syntax::values::{OneOrMore, Word, words};
use crate::input::trace::ShortOrLong;
use crate::model::AsStr;

/// A value for which text, such as a path, may stand.
pub struct TextOr<T>(std::marker::PhantomData<T>);

pub type ManifestsSchema = OneOrMore<TextOr<Map<String, Value>>>;

pub struct FigureText;

pub struct BoundText;

impl<T: JsonSchema> JsonSchema for TextOr<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("TextOr{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [{"type": "string"}, generator.subschema_for::<T>()]})
    }
}

impl<T: JsonSchema> JsonSchema for ShortOrLong<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("ShortOrLong{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [{"type": ["string", "integer"]}, generator.subschema_for::<T>()]})
    }
}

impl<W: AsStr> JsonSchema for Word<W> {
    fn schema_name() -> Cow<'static, str> {
        std::any::type_name::<W>().rsplit("::").next().unwrap_or_default().into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "enum": words::<W>().collect::<Vec<_>>()})
    }
}

impl<T: JsonSchema> JsonSchema for OneOrMore<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("OneOrMore{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let item = generator.subschema_for::<T>();
        json_schema!({"anyOf": [item, {"type": "array", "items": item, "minItems": 1}]})
    }
}

impl JsonSchema for Timing {
    fn schema_name() -> Cow<'static, str> {
        "Timing".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [generator.subschema_for::<DurationField>(), generator.subschema_for::<Distribution>()]})
    }
}

impl<T: JsonSchema> JsonSchema for At<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }
}

impl JsonSchema for FigureText {
    fn schema_name() -> Cow<'static, str> {
        "Figure".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let names: Vec<_> = figure::names().collect();
        let narrowed = format!(r"^({})\s*[:\[]", names.join("|"));
        json_schema!({"anyOf": [{"enum": names}, {"type": "string", "pattern": narrowed}]})
    }
}

impl JsonSchema for BoundText {
    fn schema_name() -> Cow<'static, str> {
        "Bound".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let description = "a number, a duration such as 10m, a share such as 80%, or a bound such as baseline+10%";
        json_schema!({"type": ["string", "number"], "description": description})
    }
}

#[test]
fn the_stored_schema_is_that_of_the_types() {
    // Editors support draft 7 best.
    let schema = schemars::generate::SchemaSettings::draft07().into_generator().into_root_schema_for::<ScenarioFile>();
    let derived = format!("{:#}\n", schema.to_value());
    if std::env::var_os("KUEUE_SIM_UPDATE").is_some() {
        std::fs::write("schema/scenario.schema.json", derived).unwrap();
    } else {
        assert!(SCHEMA == derived, "the schema is out of date: run `KUEUE_SIM_UPDATE=1 cargo test --lib schema`");
    }
}
