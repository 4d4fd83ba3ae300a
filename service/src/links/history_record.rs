//! A change to a link, as it is stored.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use shortstop_shared::link::LinkKey;
use shortstop_shared::store::{Key, Kind, Record};

use super::state::LinkState;
use crate::accounts::Caller;
use crate::links::options::stored_options;

pub(super) const SORT_PREFIX: &str = "revision#";

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ActorRecord {
    pub account: Option<String>,
    pub name: String,
    pub via: Option<String>,
}

impl ActorRecord {
    pub(crate) fn system(name: &str) -> Self {
        Self { account: None, name: name.to_owned(), via: None }
    }
}

impl From<&Caller> for ActorRecord {
    fn from(caller: &Caller) -> Self {
        let account = &caller.account;
        Self {
            account: Some(account.id.to_string()),
            name: account.name.clone(),
            via: Some(caller.via.to_string()),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct ChangeRecord {
    pub from: Value,
    pub to: Value,
}

#[derive(Serialize, Deserialize)]
pub(super) struct HistoryRecord {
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

fn fields(state: &LinkState) -> Value {
    let mut fields = json!({});
    if let Some(link) = &state.link {
        let (paused, deleted) = (link.paused, link.deleted_at.is_some());
        fields =
            json!({ "url": link.url, "expires_at": link.expires_at, "paused": paused, "deleted": deleted });
        stored_options(link).for_each(|(option, value)| fields[option.name] = value);
    }
    fields["takedown_reason"] = json!(state.claim.takedown.as_ref().map(|takedown| &takedown.reason));
    fields
}

impl HistoryRecord {
    pub(super) fn between(
        before: &LinkState,
        after: &LinkState,
        revision: u64,
        by: ActorRecord,
        at: Timestamp,
    ) -> Self {
        let password = |state: &LinkState| state.link.as_ref().and_then(|link| link.password.clone());
        let (old, new) = (fields(before), fields(after));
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
            _ if is_ended(before) == is_ended(after) => "edited",
            _ if is_ended(after) => "deleted",
            _ => "restored",
        };
        Self { revision, at, action: action.to_owned(), by, changes: changes.collect() }
    }

    pub(super) fn record(&self, key: &LinkKey) -> Record {
        Record::of(Key::new(partition(key), format!("{SORT_PREFIX}{:012}", self.revision)), self)
    }
}
