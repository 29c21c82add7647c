//! Defines types that serve only to describe a value in the JSON Schema.

use schemars::JsonSchema;
use serde_json::{Map, Value};

use crate::input::syntax::values::OneOrMore;

/// A value for which text, such as a path, may stand.
pub struct TextOr<T>(std::marker::PhantomData<T>);

pub type ManifestsSchema = OneOrMore<TextOr<Map<String, Value>>>;

impl<T: JsonSchema> JsonSchema for TextOr<T> {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        format!("TextOr{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"anyOf": [{"type": "string"}, generator.subschema_for::<T>()]})
    }
}
