//! Tables for people and JSON for programs. Both go to standard output.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};

use anyhow::Result;
use console::measure_text_width;
use indicatif::HumanCount;
use serde_json::Value;
use shortstop_service::audit::Change;

use super::api::Pages;
use super::remarks::{escaped, say};

/// A longer cell pushes its own row out, and leaves the others as they are.
const WIDEST_COLUMN: usize = 60;

/// A value as people read it, escaped.
pub fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::Bool(flag) => if *flag { "yes" } else { "no" }.into(),
        Value::String(text) => escaped(text),
        Value::Array(items) => items.iter().map(text).collect::<Vec<_>>().join(", "),
        other => escaped(&other.to_string()),
    }
}

/// Takes a field's name, or a path such as `by/name`. Times are shown to the second.
fn cell(item: &Value, field: &str) -> String {
    let value = item.pointer(&format!("/{field}"));
    let is_time = field.ends_with("_at") || ["at", "from", "to", "last_clicked"].contains(&field);
    let time = value.and_then(Value::as_str).filter(|_| is_time).and_then(|text| text.parse().ok());
    match (time, value) {
        (Some::<jiff::Timestamp>(time), _) => format!("{time:.0}"),
        (_, Some(Value::Null)) if field == "expires_at" => "never".into(),
        (_, Some(Value::Object(entries))) if field == "metadata" => entries
            .iter()
            .map(|(key, value)| format!("{}={}", escaped(key), text(value)))
            .collect::<Vec<_>>()
            .join(", "),
        (_, value) => value.map_or_default(text),
    }
}

/// Values are shown as JSON, so that a text is not taken for `none` or `never`, and its spaces show.
pub fn change_in_words(field: &str, Change { from, to }: &Change) -> String {
    let word = |value: &Value| match value {
        Value::Null if field == "expires_at" => "never".into(),
        Value::Null => "none".into(),
        value => value.to_string(),
    };
    escaped(&match field {
        "password" if from == to => "password: the old one -> a new one".into(),
        _ => format!("{field}: {} -> {}", word(from), word(to)),
    })
}

fn label(field: &str) -> String {
    field.trim_end_matches("_at").replace(['_', '/'], " ")
}

/// Printed a page at a time. Columns widen as pages need it.
struct Table<'a> {
    fields: &'a [&'a str],
    widths: Vec<usize>,
}

impl Table<'_> {
    fn print(&mut self, items: &[Value]) -> io::Result<()> {
        let mut rows: Vec<Vec<_>> =
            items.iter().map(|item| self.fields.iter().map(|field| cell(item, field)).collect()).collect();
        if self.widths.is_empty() && !rows.is_empty() {
            rows.insert(0, self.fields.iter().map(|field| label(field).to_uppercase()).collect());
            self.widths = vec![0; self.fields.len()];
        }
        for (width, cell) in rows.iter().flat_map(|row| row.iter().enumerate()) {
            self.widths[width] = self.widths[width].max(measure_text_width(cell).min(WIDEST_COLUMN));
        }
        let mut out = BufWriter::new(io::stdout());
        for row in rows {
            let padded = |(cell, width): (&String, &usize)| {
                format!("{cell}{:1$}", "", width.saturating_sub(measure_text_width(cell)) + 2)
            };
            writeln!(out, "{}", row.iter().zip(&self.widths).map(padded).collect::<String>().trim_end())?;
        }
        out.flush()
    }
}

pub fn print(line: impl Display) -> Result<()> {
    Ok(writeln!(io::stdout(), "{line}")?)
}

pub fn print_table(items: &Value, fields: &[&str]) -> Result<()> {
    Ok(Table { fields, widths: Vec::new() }.print(items.as_array().map_or_default(Vec::as_slice))?)
}

/// A line for each field that has a value.
pub fn print_fields(item: &Value, fields: &[&str]) -> Result<()> {
    let width = fields.iter().map(|field| label(field).len()).max().unwrap_or_default();
    let lines = fields.iter().map(|field| (label(field), cell(item, field)));
    lines
        .filter(|(_, cell)| !cell.is_empty())
        .try_for_each(|(label, cell)| print(format!("{label:width$}  {cell}")))
}

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    pub fn show(self, answer: &Value, for_people: impl FnOnce() -> Result<()>) -> Result<()> {
        if self.json { print(answer) } else { for_people() }
    }

    pub fn item(self, item: &Value, fields: &[&str]) -> Result<()> {
        self.show(item, || print_fields(item, fields))
    }

    /// Prints one field alone, so that it pipes.
    pub fn only(self, item: &Value, field: &str) -> Result<()> {
        self.show(item, || print(text(&item[field])))
    }

    /// For a request that has no answer.
    pub fn done(self, remark: impl Display) -> Result<()> {
        self.show(&serde_json::json!({ "done": true }), || {
            say(remark);
            Ok(())
        })
    }

    /// Streams every page, as one table or one JSON array.
    pub async fn list(self, mut pages: Pages, fields: &[&str]) -> Result<()> {
        let (mut table, mut count) = (Table { fields, widths: Vec::new() }, 0);
        while let Some(items) = pages.next::<Value>().await? {
            if self.json {
                let mark = |index| if count + index == 0 { '[' } else { ',' };
                let lines = items.iter().enumerate().map(|(index, item)| format!("{}{item}\n", mark(index)));
                io::stdout().write_all(lines.collect::<String>().as_bytes())?;
            } else {
                table.print(&items)?;
            }
            count += items.len();
        }
        match (self.json, count) {
            (true, 0) => print("[]")?,
            (true, _) => print("]")?,
            (false, 0) => say("There are none."),
            (false, _) => {}
        }
        match (pages.is_cut_short(), pages.total.map(HumanCount)) {
            (true, Some(total)) => {
                say(format_args!("These are the first {count} of {total}. Add --all for the others."))
            }
            (true, None) => say(format_args!("These are the first {count}. Add --all for any others.")),
            (false, Some(total)) if !self.json && count > 0 => say(format_args!("{total} in all.")),
            (false, _) => {}
        }
        pages.require_whole()
    }
}
