//! IndexedDB's keys and values in a `storageState` file.
//!
//! Playwright writes one as plain JSON if it can, and else encoded. We keep all in its newer encoding, which
//! web/injected/src/storage/values.ts describes.

use serde_json::{Map, Value, json};

/// Our own tags, which Playwright does not have.
const OWN_TAGS: [&str; 3] = ["blob", "key", "view"];

fn tagged(tag: &str, items: impl Iterator<Item = Value>) -> Value {
    [tag.into()].into_iter().chain(items).collect()
}

pub fn from_plain(value: &Value) -> Value {
    match value {
        Value::Null => json!({ "v": "null" }),
        Value::Array(items) => tagged("a", items.iter().map(from_plain)),
        Value::Object(fields) => tagged("o", fields.iter().flat_map(|(name, value)| [json!(name), from_plain(value)])),
        plain => plain.clone(),
    }
}

/// Older releases wrote arrays as `{a: [..]}`, and objects as `{o: [{k, v}]}`.
pub fn from_encoded(value: &Value) -> Value {
    match (&value["a"], &value["o"]) {
        (Value::Array(items), _) => tagged("a", items.iter().map(from_encoded)),
        (_, Value::Array(fields)) => {
            tagged("o", fields.iter().flat_map(|field| [field["k"].clone(), from_encoded(&field["v"])]))
        }
        _ => value.clone(),
    }
}

fn fields(encoded: &Value) -> Option<&[[Value; 2]]> {
    encoded.as_array()?.split_first().filter(|(tag, _)| *tag == "o").map(|(_, rest)| rest.as_chunks().0)
}

/// `None` if JSON cannot hold it.
pub fn to_plain(encoded: &Value) -> Option<Value> {
    match encoded {
        Value::Array(items) if encoded[0] == "a" => items[1..].iter().map(to_plain).collect(),
        Value::Array(_) => {
            let plain = |[name, value]: &[Value; 2]| Some((name.as_str()?.to_owned(), to_plain(value)?));
            fields(encoded)?.iter().map(plain).collect::<Option<Map<_, _>>>().map(Value::Object)
        }
        Value::Object(_) => (encoded["v"] == "null").then_some(Value::Null),
        plain => Some(plain.clone()),
    }
}

pub fn playwright_can_read(encoded: &Value) -> bool {
    match encoded {
        Value::Array(items) => items.iter().all(playwright_can_read),
        _ => OWN_TAGS.iter().all(|tag| encoded.get(tag).is_none()),
    }
}

/// The key that a store's `key_path` finds in a value.
pub fn key_at(encoded: &Value, key_path: &Value) -> Option<Value> {
    match key_path {
        Value::Array(paths) => {
            let keys: Option<Vec<_>> = paths.iter().map(|path| key_at(encoded, path)).collect();
            Some(tagged("a", keys?.into_iter()))
        }
        path => (path.as_str()?.split_terminator('.'))
            .try_fold(encoded, |inner, step| {
                fields(inner)?.iter().find(|[name, _]| name == step).map(|[_, value]| value)
            })
            .cloned(),
    }
}
