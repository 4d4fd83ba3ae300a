//! JSON and JSON Lines as a table, with a column for each key.

use std::io::{BufRead, BufReader, Read};
use std::ops::Range;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use serde_json::value::RawValue;

use crate::error::FileError;
use crate::options::Options;
use crate::record::{MAX_COLUMNS, Record, Records, is_remark, too_large, too_wide};

/// Keys under which a document keeps its list of links.
const WRAPPERS: [&str; 6] = ["links", "data", "items", "urls", "shortUrls", "results"];
const MAX_WRAPPING: usize = 4;

type Object<'a> = IndexMap<String, &'a RawValue>;

pub fn is_json(head: &str) -> bool {
    let mut marks = head.chars().filter(|c| !c.is_whitespace());
    matches!((marks.next(), marks.next()), (Some('{'), Some('"' | '}')) | (Some('['), Some('{' | '"' | ']')))
}

/// Whether each line is one link. The first line may be the broken one.
pub fn is_lines(head: &str) -> bool {
    let mut lines = head.lines().filter(|line| !line.trim().is_empty()).take(2);
    let is_link =
        |line: &str| serde_json::from_str::<Object>(line).is_ok_and(|object| wrapped(&object).is_none());
    head.trim_start().starts_with('{')
        && !head.lines().next().is_some_and(|line| line.trim_end().ends_with('['))
        && lines.any(is_link)
}

fn wrapped<'a>(object: &Object<'a>) -> Option<&'a RawValue> {
    let inner =
        WRAPPERS.iter().filter_map(|key| object.get(*key)).find(|value| value.get().starts_with(['[', '{']));
    inner.copied().filter(|_| !object.contains_key("url"))
}

fn cell(key: &str, value: &RawValue) -> String {
    match value.get() {
        // As in the API, where no expiry at all would mean the default.
        "null" if ["expires_at", "expires_in"].contains(&key) => "never".into(),
        "null" => String::new(),
        json if json.starts_with('"') => serde_json::from_str(json).unwrap_or_else(|_| json.into()),
        json => json.into(),
    }
}

/// Takes an object, or a string that is a URL.
fn record(line: u64, json: &str, keys: &mut IndexSet<String>) -> Result<Record, FileError> {
    let object = match json.starts_with('"') {
        true => serde_json::from_str(json).map(|url| Object::from([("url".into(), url)])),
        false => serde_json::from_str::<Object>(json),
    };
    let mut record = Record { line, ..Record::default() };
    match object {
        Ok(object) => {
            for (key, value) in object {
                let text = cell(&key, value);
                let index = keys.insert_full(key).0;
                if index >= MAX_COLUMNS {
                    return Err(too_wide());
                }
                record.cells.resize(record.cells.len().max(index + 1), String::new());
                record.cells[index] = text;
                record.keys.get_or_insert_default().push(index);
            }
        }
        Err(_) if json.is_empty() => {}
        Err(error) => {
            record.fault =
                Some(format!("This is not a JSON object, from its character {}.", error.column().max(1)));
            record.cells.push(json.into());
        }
    }
    Ok(record)
}

fn numbered_lines(text: impl Read) -> impl Iterator<Item = (u64, std::io::Result<String>)> {
    (1..).zip(BufReader::new(text).lines())
}

pub fn keys_of_lines(text: impl Read) -> Result<IndexSet<String>, FileError> {
    let mut keys = IndexSet::new();
    for (line, json) in numbered_lines(text) {
        record(line, json?.trim(), &mut keys)?;
    }
    Ok(keys)
}

pub fn lines<'a>(text: impl Read + Send + 'a, mut keys: IndexSet<String>) -> Records<'a> {
    Box::new(numbered_lines(text).map(move |(line, json)| record(line, json?.trim(), &mut keys)))
}

/// Kept as text, since a row with one key of many has a cell for each.
pub struct Document {
    text: String,
    /// Each with its line.
    items: Vec<(u64, Range<usize>)>,
    pub keys: IndexSet<String>,
}

impl Document {
    pub fn records<'a>(self: Arc<Self>) -> Records<'a> {
        let mut keys = self.keys.clone();
        Box::new((0..self.items.len()).map(move |index| {
            let (line, range) = self.items[index].clone();
            record(line, &self.text[range], &mut keys)
        }))
    }
}

/// Reads one document, or several in a row, such as the pages of an API.
pub fn load(text: impl Read, options: &Options) -> Result<Document, FileError> {
    let mut document = String::new();
    if text.take(options.max_loaded_bytes as u64 + 1).read_to_string(&mut document)?
        > options.max_loaded_bytes
    {
        return Err(too_large("A JSON document", options));
    }
    if document.lines().next().is_some_and(is_remark) {
        // No JSON string holds a line break, so none is cut. Blank lines keep the others' numbers.
        document =
            document.split_inclusive('\n').map(|line| if is_remark(line) { "\n" } else { line }).collect();
    }
    let mut items = Vec::new();
    for value in serde_json::Deserializer::from_str(&document).into_iter::<&RawValue>() {
        value
            .and_then(|value| unwrap(value, MAX_WRAPPING, &mut items))
            .map_err(|error| FileError::Unreadable(format!("The file is not valid JSON: {error}.")))?;
        if items.len() as u64 > options.max_rows {
            return Err(FileError::TooManyRows);
        }
    }
    let (mut keys, mut places) = (IndexSet::new(), Vec::new());
    let (mut line, mut counted) = (1, 0);
    for item in items {
        // Each item is a slice of the document.
        let start = item.get().as_ptr().addr() - document.as_ptr().addr();
        line += document[counted..start].matches('\n').count() as u64;
        counted = start;
        record(line, item.get(), &mut keys)?;
        places.push((line, start..start + item.get().len()));
    }
    Ok(Document { text: document, items: places, keys })
}

fn unwrap<'a>(value: &'a RawValue, depth: usize, items: &mut Vec<&'a RawValue>) -> serde_json::Result<()> {
    if value.get().starts_with('[') {
        items.extend(serde_json::from_str::<Vec<&RawValue>>(value.get())?);
        return Ok(());
    }
    match serde_json::from_str(value.get()).ok().and_then(|object| wrapped(&object)) {
        Some(inner) if depth > 0 => unwrap(inner, depth - 1, items)?,
        _ => items.push(value),
    }
    Ok(())
}
