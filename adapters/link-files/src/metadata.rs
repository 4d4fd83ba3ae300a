//! Metadata in a file: a JSON object in one cell, or a column for each key.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use shortstop_service::links::Metadata;
use shortstop_shared::error::quoted;

use crate::cells::trimmed;
use crate::error::FileError;

const PREFIX: &str = "metadata.";

/// The key in a heading such as `metadata.customer`.
pub fn key_in(heading: &str) -> Option<&str> {
    let (start, key) = trimmed(heading).split_at_checked(PREFIX.len())?;
    start.eq_ignore_ascii_case(PREFIX).then_some(key)
}

/// The key of each of these columns, with its place. A bad key would fail every row, so it stops the file.
pub fn keys(
    header: &[String],
    places: impl Iterator<Item = usize>,
) -> Result<Vec<(String, usize)>, FileError> {
    let mut keys: Vec<(String, usize)> = Vec::new();
    for at in places {
        let heading = trimmed(&header[at]);
        let refuse =
            |why: &str| FileError::Unreadable(format!("Rename the column {}: {why}", quoted(heading)));
        let key = Metadata::key(key_in(heading).unwrap_or(heading)).map_err(|error| refuse(&error.detail))?;
        if keys.iter().any(|(other, _)| other == key) {
            return Err(refuse("another column has the same metadata key."));
        }
        keys.push((key.to_owned(), at));
    }
    Ok(keys)
}

/// A JSON object's entries. A number keeps the digits that it was written with, and `null` is no entry.
pub fn object(cell: &str) -> Option<BTreeMap<String, String>> {
    let entries = serde_json::from_str::<BTreeMap<String, &RawValue>>(cell).ok()?;
    let entry = |(key, value): (String, &RawValue)| match value.get() {
        json if json.starts_with('"') => Some((key, serde_json::from_str(json).ok()?)),
        json if json.starts_with(['[', '{']) => None,
        json => Some((key, json.to_owned())),
    };
    entries.into_iter().filter(|(_, value)| value.get() != "null").map(entry).collect()
}

/// A cell as one line, which a postal address often is not.
pub fn value(key: &str, cell: &str, notes: &mut Vec<String>) -> String {
    if cell.contains(char::is_control) {
        notes.push(format!("The metadata under {} was put on one line.", quoted(key)));
    }
    cell.split(char::is_control).filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
}
