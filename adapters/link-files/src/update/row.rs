//! From a row's cells to a change. A column that the row lacks changes nothing, and an empty cell clears.

use std::ops::RangeInclusive;

use jiff::Timestamp;
use serde_json::{Map, Value, json};
use shortstop_service::destination::parse_host;
use shortstop_service::expiry::DateMeans;
use shortstop_service::links::{LINK_OPTIONS, LinkOption, LinkRequest, ValueKind};
use shortstop_shared::code::Code;
use shortstop_shared::directory::host_name;

use super::Update;
use crate::cells;
use crate::layout::Field;
use crate::mapping::{Cells, Fault};

/// Far more than a link can hold, and far less than a batch.
const MAX_ROW_BYTES: usize = 400_000;

pub fn update(cells: &Cells, notes: &mut Vec<String>) -> Result<Update, Fault> {
    let (domain, code) = name(cells)?;
    require_no_failed_lookup(cells)?;
    let update = Update { code, domain, change: change(cells, notes)?, rough_times: rough_times(cells) };
    if update.bytes() > MAX_ROW_BYTES {
        return Err(Fault::Row("The row is too long to be a link.".into()));
    }
    Ok(update)
}

fn has(cells: &Cells, field: Field) -> bool {
    cells.mapping.columns.of(field).any(|at| cells.record.has(at))
}

fn is_same_host(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|host| parse_host(host_name(host)).ok());
    one == other
}

/// Someone who edits a code, hoping to rename its link, must not overwrite the link that has that code.
fn name(cells: &Cells) -> Result<(Option<String>, String), Fault> {
    let linked = cells.value(Field::ShortLink).map(|text| cells.short_link(Field::ShortLink, text));
    let (linked_host, linked_code) = linked.transpose()?.unwrap_or_default();
    let (host, code) = cells.alias(linked_code.clone())?;
    let code = code.ok_or_else(|| Fault::Row("The row has no code or short URL.".into()))?;
    let parse = |code: &str| Code::imported(code).map_err(|error| Fault::Row(error.detail));
    let code = parse(&code)?;
    let differs =
        |field| cells.refuse(field, "does not match the row's short URL. An update renames no link");
    if linked_code.is_some_and(|linked| parse(&linked).ok().as_ref() != Some(&code)) {
        return Err(differs(Field::Alias));
    }
    let stated = cells.value(Field::Domain).map(String::from);
    let hosts = [(Field::ShortLink, linked_host), (Field::Alias, host), (Field::Domain, stated)];
    let mut hosts = hosts.into_iter().filter_map(|(field, host)| Some((field, host?)));
    let domain = hosts.next().map(|(_, host)| host);
    match hosts.find(|(_, other)| domain.as_ref().is_some_and(|host| !is_same_host(host, other))) {
        Some((field, _)) => Err(differs(field)),
        None => Ok((domain, code.to_string())),
    }
}

/// `#N/A` would otherwise pass for an empty cell, and lift an expiry or a limit. In a label it shows as text.
fn require_no_failed_lookup(cells: &Cells) -> Result<(), Fault> {
    let fields = cells.mapping.columns.fields.iter().map(|(field, _)| *field);
    let mut conditions = fields.filter(|field| field.is_changeable() && !field.is_label());
    match conditions.find(|field| cells.text(*field) == Some("#N/A")) {
        Some(field) => Err(cells.refuse(field, "is a formula's error. Correct it, or empty the cell")),
        None => Ok(()),
    }
}

fn change(cells: &Cells, notes: &mut Vec<String>) -> Result<Map<String, Value>, Fault> {
    let mut change = Map::new();
    let mut set = |field: &str, value| change.insert(field.into(), value);
    if let Some(url) = cells.url()?.filter(|url| !cells::is_placeholder(url)) {
        set("url", json!(url));
    }
    if has(cells, Field::ExpiresAt) || has(cells, Field::ExpiresIn) {
        let LinkRequest { expires_at, expires_in, .. } = cells.expiry()?;
        if expires_at.is_some() || expires_in.is_none() {
            set("expires_at", json!(expires_at));
        }
        if expires_in.is_some() {
            set("expires_in", json!(expires_in));
        }
    }
    if has(cells, Field::Paused) {
        set("paused", json!(cells.flag(Field::Paused)?));
    }
    for option in LINK_OPTIONS.iter().filter(|option| has(cells, Field::Option(option.name))) {
        let value = value_of(cells, option, notes)?;
        // No file shows a link's password, so an empty cell says nothing about it.
        if !value.is_null() || option.kind != ValueKind::Password {
            set(option.name, value);
        }
    }
    add_metadata_values(&mut change, cells.metadata_values(notes));
    Ok(change)
}

fn value_of(cells: &Cells, option: &LinkOption, notes: &mut Vec<String>) -> Result<Value, Fault> {
    let Some(json) = cells.option(option, notes)? else { return Ok(Value::Null) };
    let unfit = |error| cells.unfit(option, &error);
    LinkRequest::default().set_option(option.name, &json).map_err(unfit)?;
    let value: Value = serde_json::from_str(&json).map_err(unfit)?;
    // A stored title may begin or end with an invisible character, which must come back with it.
    let mut written =
        cells.mapping.columns.of(Field::Option(option.name)).filter_map(|at| cells.record.cells.get(at));
    let whole = written.find(|cell| option.kind == ValueKind::Text && value == cells::trimmed(cell));
    Ok(whole.map_or(value, |cell| json!(cell.trim())))
}

/// Beside a whole map they amend that. Without one, they leave the link's other keys alone.
fn add_metadata_values(change: &mut Map<String, Value>, values: Vec<(&str, Option<String>)>) {
    if values.is_empty() {
        return;
    }
    let Some(whole) = change.get_mut("metadata") else {
        change.insert("set_metadata".into(), values.into_iter().collect());
        return;
    };
    let mut entries = whole.as_object().cloned().unwrap_or_default();
    for (key, value) in values {
        match value {
            Some(value) => entries.insert(key.into(), value.into()),
            None => entries.remove(key),
        };
    }
    *whole = entries.into();
}

/// The dates that have no time of day. The server sees through a time that has only lost its seconds.
fn rough_times(cells: &Cells) -> Vec<(&'static str, RangeInclusive<Timestamp>)> {
    if cells.mapping.is_json {
        return Vec::new();
    }
    let options = LINK_OPTIONS.iter().filter(|option| option.kind == ValueKind::Time);
    let options = options.map(|option| (option.name, Field::Option(option.name)));
    let mut spans = Vec::new();
    for (name, field) in options.chain([("expires_at", Field::ExpiresAt)]) {
        // What is no date, such as "never", has been dealt with.
        let read = |date_means| cells.time(field, date_means).ok()??.parse::<Timestamp>().ok();
        let (Some(first), Some(last)) = (read(DateMeans::Start), read(DateMeans::End)) else { continue };
        spans.extend((first != last).then_some((name, first..=last)));
    }
    spans
}
