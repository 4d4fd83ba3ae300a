//! Request fields.

use serde::{Deserialize, Deserializer};
use shortstop_shared::error::{Error, ErrorCode, Result};
use utoipa::ToSchema;

/// Tells an absent field (`None`, with `#[serde(default)]`) from one that is given.
/// For an `Option<Option<T>>`, `null` is `Some(None)`.
pub fn given<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

/// One trimmed line of 1 to `max` characters.
pub fn line(field: &'static str, text: &str, max: usize) -> Result<String> {
    if text.trim().contains(char::is_control) {
        return Err(refusal(field, "must be one line, without control characters".into()));
    }
    prose(field, text, max)?.ok_or_else(|| refusal(field, "must not be empty".into()))
}

/// Trimmed text of up to `max` characters, which may have several lines. Blank is none.
pub fn prose(field: &'static str, text: &str, max: usize) -> Result<Option<String>> {
    let text = text.trim();
    if text.chars().count() > max {
        return Err(refusal(field, format!("can have up to {max} characters")));
    }
    if text.contains(|c: char| c.is_control() && !c.is_ascii_whitespace()) {
        return Err(refusal(field, "must not hold control characters".into()));
    }
    Ok((!text.is_empty()).then(|| text.to_owned()))
}

pub fn refusal(field: &'static str, why: String) -> Error {
    Error::new(ErrorCode::InvalidField, format!("`{field}` {why}.")).in_field(field)
}

// Only describes what `one_or_many` reads: an untagged enum's errors would name no cause.
#[derive(Deserialize, ToSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it is only a schema")]
pub enum OneOrMany<T: ToSchema> {
    One(T),
    Many(Vec<T>),
}

pub fn one_or_many<'de, D: Deserializer<'de>, T: serde::de::DeserializeOwned>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    let values = match serde_json::Value::deserialize(deserializer)? {
        // Left empty it would match everything, which no one means by it.
        serde_json::Value::Array(none) if none.is_empty() => {
            return Err(serde::de::Error::custom("a condition needs at least one value"));
        }
        serde_json::Value::Array(many) => many,
        one => vec![one],
    };
    values.into_iter().map(|value| T::deserialize(value).map_err(serde::de::Error::custom)).collect()
}
