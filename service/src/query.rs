//! A request's fields as a query's parameters, and back. A list is a repeated parameter.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use shortstop_shared::error::{Error, ErrorCode, Result};

/// An empty value is none, as an empty field of a form is. `flags` name the fields that are true or false.
pub fn from_pairs<T: DeserializeOwned>(
    pairs: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    flags: &[&str],
) -> Result<T> {
    let mut fields = Map::new();
    for (name, text) in pairs {
        let (name, text) = (name.as_ref(), text.as_ref());
        let value = match text.parse() {
            Ok(truth) if flags.contains(&name) => Value::Bool(truth),
            _ if text.is_empty() => continue,
            _ => text.into(),
        };
        match fields.entry(name).or_insert(Value::Null) {
            place @ Value::Null => *place = value,
            Value::Array(values) => values.push(value),
            first => *first = Value::Array(vec![first.take(), value]),
        }
    }
    serde_path_to_error::deserialize(Value::Object(fields)).map_err(|error| {
        let cause = error.to_string();
        Error::new(ErrorCode::InvalidQuery, format!("{}.", &cause[..cause.floor_char_boundary(600)]))
    })
}

pub fn pairs(request: &impl Serialize) -> Vec<(String, String)> {
    let Ok(Value::Object(fields)) = serde_json::to_value(request) else { return Vec::new() };
    let mut pairs = Vec::new();
    for (name, value) in fields.into_iter().filter(|(_, value)| !value.is_null()) {
        for value in value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice) {
            pairs.push((name.clone(), value.as_str().map_or_else(|| value.to_string(), str::to_owned)));
        }
    }
    pairs
}
