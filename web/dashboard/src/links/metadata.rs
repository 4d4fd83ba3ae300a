//! A link's metadata as a text, with a `key: value` on each line. No key has a colon, so it reads one way.

use std::collections::BTreeMap;

use shortstop_service::links::Metadata;
use shortstop_shared::Result;
use shortstop_shared::error::quoted;

use crate::form::{Form, mistake};

pub fn as_text(metadata: &BTreeMap<String, String>) -> String {
    metadata.iter().map(|(key, value)| format!("{key}: {value}\n")).collect()
}

/// None if the field is blank.
pub fn parse(form: &Form, name: &'static str) -> Result<Option<Metadata>> {
    let mut entries = BTreeMap::new();
    for line in form.get(name).lines().filter(|line| !line.trim().is_empty()) {
        let Some((key, value)) = line.split_once(':') else {
            return Err(mistake(name, format!("{} has no colon. Write it as key: value.", quoted(line))));
        };
        if entries.insert(key.trim().to_owned(), value.to_owned()).is_some() {
            return Err(mistake(name, format!("The key {} is there twice.", quoted(key.trim()))));
        }
    }
    Ok((!entries.is_empty()).then_some(Metadata(entries)))
}
