//! Cuts an object down to the fields that are listed, so that nothing else can reach the folder.

use serde_json::{Map, Value};

/// `paths` are dotted, and separated by white space. A path that meets a list continues into each item.
pub fn keep(object: &Value, paths: &str) -> Value {
    let paths: Vec<_> = paths.split_whitespace().collect();
    keep_paths(object, &paths).unwrap_or_default()
}

/// `None` if nothing is left. An emptied item of a list stays, since its position may matter.
fn keep_paths(value: &Value, paths: &[&str]) -> Option<Value> {
    match value {
        _ if paths.contains(&"") => Some(value.clone()),
        Value::Array(items) => {
            Some(items.iter().map(|item| keep_paths(item, paths).unwrap_or(Map::new().into())).collect())
        }
        Value::Object(fields) => {
            let field = |(key, value): (&String, &Value)| {
                let rests = paths.iter().filter_map(|path| path.strip_prefix(key.as_str()));
                let rests: Vec<_> =
                    rests.filter_map(|rest| rest.strip_prefix('.').or(rest.is_empty().then_some(""))).collect();
                Some((key.clone(), keep_paths(Some(value).filter(|_| !rests.is_empty())?, &rests)?))
            };
            Some(fields.iter().filter_map(field).collect::<Map<_, _>>())
                .filter(|kept| !kept.is_empty())
                .map(Value::Object)
        }
        _ => None,
    }
}

/// The items of a list. Empty for any other value.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The text of a string. Empty for any other value.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_is_listed_stays() {
        let object = json!({"a": [{"b": {}, "bc": 1}, {"c": 2}], "ab": 3, "d": {"e": 4}});
        assert_eq!(keep(&object, "a.b d.x"), json!({"a": [{"b": {}}, {}]}));
    }
}
