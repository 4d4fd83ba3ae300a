//! A link's metadata as callers write it, and its limits.

use std::collections::BTreeMap;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use shortstop_shared::error::{Result, quoted};

use crate::field::refusal;

const MAX_KEYS: usize = 16;
const MAX_KEY_LENGTH: usize = 64;
const MAX_VALUE_LENGTH: usize = 500;

/// An object of texts. A number or a boolean stands for its text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Metadata(pub BTreeMap<String, String>);

impl<'de> Deserialize<'de> for Metadata {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let entry = |(key, value): (String, Value)| match value {
            Value::String(text) => Ok((key, text)),
            // The parser has already rounded it, and a rounded id is someone else's.
            Value::Number(number) if number.is_f64() && number.as_f64().is_some_and(|n| n.abs() >= 1e15) => {
                Err(D::Error::custom(format_args!("the number under {} needs quotes", quoted(&key))))
            }
            Value::Number(_) | Value::Bool(_) => Ok((key, value.to_string())),
            _ => Err(D::Error::custom(format_args!("{} needs a text, a number or a boolean", quoted(&key)))),
        };
        BTreeMap::deserialize(deserializer)?.into_iter().map(entry).collect::<Result<_, _>>().map(Self)
    }
}

fn is_line(text: &str, max: usize) -> bool {
    text.chars().count() <= max && !text.contains(char::is_control)
}

impl Metadata {
    /// The key as it would be stored. It has no colon, so that `key:value` can be read only one way.
    pub fn key(text: &str) -> Result<&str> {
        let key = text.trim();
        if key.is_empty() || key.contains(':') || !is_line(key, MAX_KEY_LENGTH) {
            let rule = format!("A key is one line of 1 to {MAX_KEY_LENGTH} characters, without a colon");
            return Err(refusal("metadata", format!("cannot have the key {}. {rule}", quoted(key))));
        }
        Ok(key)
    }
}

/// Trims keys and values.
pub(crate) fn check(map: BTreeMap<String, String>) -> Result<BTreeMap<String, String>> {
    if map.len() > MAX_KEYS {
        return Err(refusal("metadata", format!("can hold up to {MAX_KEYS} keys")));
    }
    let mut checked = BTreeMap::new();
    for (key, value) in &map {
        let (key, value) = (Metadata::key(key)?, value.trim());
        if !is_line(value, MAX_VALUE_LENGTH) {
            let why = format!("takes one line of up to {MAX_VALUE_LENGTH} characters under {}", quoted(key));
            return Err(refusal("metadata", why));
        }
        if checked.insert(key.to_owned(), value.to_owned()).is_some() {
            return Err(refusal("metadata", format!("has the key {} twice", quoted(key))));
        }
    }
    Ok(checked)
}
