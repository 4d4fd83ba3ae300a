//! Who changed what, and when.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use shortstop_shared::error::Result;
use shortstop_shared::link::LinkKey;
use shortstop_shared::store::{Key, Kind, Range, Record};
use utoipa::ToSchema;

use super::LinkName;
use super::edit::State;
use crate::Service;
use crate::accounts::Caller;
use crate::links::options::stored_options;
use crate::paging::{PageRequest, Paged};

const SORT_PREFIX: &str = "revision#";

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Actor {
    /// `null` where Shortstop itself acted.
    pub account: Option<String>,
    pub name: String,
    /// The key's name, or "dashboard".
    pub via: Option<String>,
}

impl Actor {
    pub(crate) fn system(name: &str) -> Self {
        Self { account: None, name: name.to_owned(), via: None }
    }
}

impl From<&Caller> for Actor {
    fn from(caller: &Caller) -> Self {
        let account = &caller.account;
        Self {
            account: Some(account.id.to_string()),
            name: account.name.clone(),
            via: Some(caller.via.to_string()),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Change {
    pub from: Value,
    pub to: Value,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct HistoryEntry {
    pub revision: u64,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    /// created, edited, deleted, restored, taken_down or takedown_lifted.
    pub action: String,
    pub by: Actor,
    /// By field. A password shows only whether there was one.
    pub changes: BTreeMap<String, Change>,
}

impl Kind for HistoryEntry {
    const KIND: &'static str = "history";
}

fn partition(key: &LinkKey) -> String {
    format!("history#{key}")
}

fn fields(state: &State) -> Value {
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

impl HistoryEntry {
    pub(super) fn between(before: &State, after: &State, revision: u64, by: Actor, at: Timestamp) -> Self {
        let password = |state: &State| state.link.as_ref().and_then(|link| link.password.clone());
        let (old, new) = (fields(before), fields(after));
        let changes = new.as_object().into_iter().flatten();
        let changes = changes
            .filter(|(name, to)| {
                old[name] != **to || (*name == "password" && password(before) != password(after))
            })
            .map(|(name, to)| (name.clone(), Change { from: old[name].clone(), to: to.clone() }));
        let is_ended = |state: &State| state.link.as_ref().is_none_or(|link| link.deleted_at.is_some());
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

impl Service {
    /// Newest first. The creation ends the last page; it is told from the claim, and costs no write.
    pub async fn history(
        &self,
        caller: &Caller,
        name: LinkName<'_>,
        request: &PageRequest,
    ) -> Result<Paged<HistoryEntry>> {
        let (key, claim, _) = self.readable(caller, name).await?;
        let partition = partition(&key);
        let mut page = self.page_of_partition(caller, (&partition, SORT_PREFIX), request).await?;
        let pager = self.pager(caller, &partition, request).await?;
        if page.next_cursor.is_none() && page.items.len() == pager.limit {
            return Ok(pager.page(page.items, Some(SORT_PREFIX.to_owned())));
        }
        if page.next_cursor.is_none() {
            let owner = self.stored_account(&claim.owner).await?.value;
            let by = Actor { account: Some(owner.id.0.into()), name: owner.name, via: None };
            page.items.push(HistoryEntry {
                revision: 1,
                at: claim.created_at,
                action: "created".into(),
                by,
                changes: BTreeMap::new(),
            });
        }
        Ok(page)
    }

    /// For a link that the TTL has removed.
    pub(super) async fn last_revision(&self, key: &LinkKey) -> Result<u64> {
        let last = self.store.range(Range::all(partition(key)).last(1)).await?;
        Ok(last.first().map(Record::read::<HistoryEntry>).transpose()?.map_or(1, |entry| entry.revision))
    }
}
