//! A link's history, in words.

use std::collections::BTreeMap;

use askama::Template;
use serde_json::Value;
use shortstop_service::accounts::Actor;
use shortstop_service::audit::Change;
use shortstop_service::links::{HistoryEntry, LINK_OPTIONS, Rule};
use shortstop_service::paging::Paged;
use shortstop_shared::{Result, Timestamp};

use super::{LinkAddress, rules};
use crate::answer::{Answer, page};
use crate::session::Session;
use crate::wording::cut;

const PAGE: usize = 15;
const LONGEST_VALUE: usize = 300;

pub struct Event {
    pub what: &'static str,
    pub at: Timestamp,
    pub by: Actor,
    /// A label, the old value and the new.
    pub changes: Vec<(&'static str, String, String)>,
}

#[derive(Template)]
#[template(path = "links/history.html")]
struct HistoryPage<'a> {
    session: &'a Session,
    at: &'a LinkAddress,
    events: Paged<Event>,
}

/// Each field that history shows, with its label.
fn labels() -> impl Iterator<Item = (&'static str, &'static str)> {
    let options = LINK_OPTIONS.iter().map(|option| (option.name, option.label));
    let states = [("paused", "Paused"), ("takedown_reason", "Takedown reason"), ("workspace", "Workspace")];
    [("url", "Destination"), ("expires_at", "Expires")].into_iter().chain(options).chain(states)
}

pub fn in_words(session: &Session, field: &str, value: &Value) -> String {
    let words = match value {
        Value::Null if field == "expires_at" => "never".into(),
        Value::Null => "none".into(),
        Value::Bool(is_set) => if *is_set { "yes" } else { "no" }.into(),
        Value::String(id) if field == "workspace" => {
            let own = session.workspaces.iter().find(|workspace| workspace.id == *id);
            own.map_or("another", |workspace| &workspace.name).to_owned()
        }
        Value::String(text) => match text.parse() {
            Ok(time) if field.ends_with("_at") => session.time(&time),
            _ => text.clone(),
        },
        Value::Array(items) if items.is_empty() => "none".into(),
        Value::Array(items) => {
            items.iter().map(|item| in_words(session, field, item)).collect::<Vec<_>>().join(", ")
        }
        Value::Object(entries) if field == "metadata" => {
            let entry =
                |(key, value): (&String, &Value)| format!("{key}: {}", value.as_str().unwrap_or_default());
            if entries.is_empty() {
                "none".into()
            } else {
                entries.iter().map(entry).collect::<Vec<_>>().join(", ")
            }
        }
        other => match serde_json::from_value::<Rule>(other.clone()) {
            Ok(rule) => format!(
                "{} to {}",
                rules::audience(session, &rule),
                rule.destinations().collect::<Vec<_>>().join(" or ")
            ),
            Err(_) => other.to_string(),
        },
    };
    cut(&words, LONGEST_VALUE)
}

/// Each change's label, old value and new value.
pub fn changes_in_words(
    session: &Session,
    changes: &BTreeMap<String, Change>,
) -> Vec<(&'static str, String, String)> {
    let worded = labels().filter_map(|(field, label)| {
        let Change { from, to } = changes.get(field)?;
        Some(match field {
            "password" if from == to => (label, "the old one".into(), "a new one".into()),
            _ => (label, in_words(session, field, from), in_words(session, field, to)),
        })
    });
    worded.collect()
}

fn event(session: &Session, entry: HistoryEntry) -> Event {
    let what = match entry.action.as_str() {
        "created" => "Created",
        "deleted" => "Deleted",
        "restored" => "Restored",
        "moved" => "Moved",
        "taken_down" => "Taken down",
        "takedown_lifted" => "Takedown lifted",
        _ => "Edited",
    };
    Event { what, at: entry.at, changes: changes_in_words(session, &entry.changes), by: entry.by }
}

pub async fn events(session: &Session, at: &LinkAddress, limit: usize) -> Result<Paged<Event>> {
    let entries = session.service.history(&session.caller, at.name(), &session.page_of(limit)).await?;
    Ok(entries.map(|entry| event(session, entry)))
}

pub async fn show(at: LinkAddress, session: Session) -> Answer {
    let session = session.following(at.name()).await?;
    page(&HistoryPage { session: &session, at: &at, events: events(&session, &at, PAGE).await? })
}
