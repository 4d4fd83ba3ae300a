//! A change to a link, as it is stored.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use shortstop_shared::link::LinkKey;
use shortstop_shared::store::{Key, Kind, Record};

use super::state::LinkState;
use crate::accounts::ActorRecord;
use crate::audit::{ChangeRecord, Event, Target};
use crate::links::options::stored_options;

pub(super) const SORT_PREFIX: &str = "revision#";

#[derive(Serialize, Deserialize)]
pub(crate) struct HistoryRecord {
    pub revision: u64,
    pub at: Timestamp,
    pub action: String,
    pub by: ActorRecord,
    pub changes: BTreeMap<String, ChangeRecord>,
}

impl Kind for HistoryRecord {
    const KIND: &'static str = "history";
}

pub(super) fn partition(key: &LinkKey) -> String {
    format!("history#{key}")
}

/// Without the options that are the same in `other`.
fn fields(state: &LinkState, other: &LinkState) -> Value {
    let mut fields = json!({});
    if let Some(link) = &state.link {
        let (paused, deleted) = (link.paused, link.deleted_at.is_some());
        fields =
            json!({ "url": link.url, "expires_at": link.expires_at, "paused": paused, "deleted": deleted });
        stored_options(link, other.link.as_ref()).for_each(|(option, value)| fields[option.name] = value);
    }
    fields["workspace"] = json!(state.claim.owner);
    fields["takedown_reason"] = json!(state.claim.takedown.as_ref().map(|takedown| &takedown.reason));
    fields
}

impl HistoryRecord {
    pub(crate) fn between(
        before: &LinkState,
        after: &LinkState,
        revision: u64,
        by: ActorRecord,
        at: Timestamp,
    ) -> Self {
        let password = |state: &LinkState| state.link.as_ref().and_then(|link| link.password.clone());
        let (old, new) = (fields(before, after), fields(after, before));
        let changes = new.as_object().into_iter().flatten();
        let changes = changes
            .filter(|(name, to)| {
                old[name] != **to || (*name == "password" && password(before) != password(after))
            })
            .map(|(name, to)| (name.clone(), ChangeRecord { from: old[name].clone(), to: to.clone() }));
        let is_ended = |state: &LinkState| state.link.as_ref().is_none_or(|link| link.deleted_at.is_some());
        let action = match (before.claim.takedown.is_some(), after.claim.takedown.is_some()) {
            (false, true) => "taken_down",
            (true, false) => "takedown_lifted",
            _ if before.claim.owner != after.claim.owner => "moved",
            _ if after.link.is_none() && before.claim.end != after.claim.end => "deleted",
            _ if is_ended(before) == is_ended(after) => "edited",
            _ if is_ended(after) => "deleted",
            _ => "restored",
        };
        Self { revision, at, action: action.to_owned(), by, changes: changes.collect() }
    }

    /// The same, for the audit log.
    pub(super) fn event(&self, key: &LinkKey) -> Event {
        let event = Event::new(&format!("link.{}", self.action), self.by.clone(), Target::Link(key.clone()));
        Event { changes: self.changes.clone(), ..event }
    }

    pub(super) fn record(&self, key: &LinkKey) -> Record {
        Record::of(Key::new(partition(key), format!("{SORT_PREFIX}{:012}", self.revision)), self)
    }
}
