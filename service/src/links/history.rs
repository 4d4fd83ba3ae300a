//! Who changed what, and when.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use shortstop_shared::error::Result;
use shortstop_shared::link::{LinkKey, WorkspaceId};
use shortstop_shared::store::{Range, Record, Write};
use utoipa::ToSchema;

use super::LinkName;
use super::history_record::{HistoryRecord, SORT_PREFIX, partition};
use super::state::LinkState;
use crate::Service;
use crate::accounts::{Actor, Caller};
use crate::audit::Change;
use crate::paging::{PageRequest, Paged};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct HistoryEntry {
    pub revision: u64,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    /// created, edited, deleted, restored, moved, taken_down or takedown_lifted.
    pub action: String,
    pub by: Actor,
    /// By field. A password shows only whether there was one.
    pub changes: BTreeMap<String, Change>,
}

impl From<HistoryRecord> for HistoryEntry {
    fn from(HistoryRecord { revision, at, action, by, changes }: HistoryRecord) -> Self {
        Self { revision, at, action, by: by.into(), changes: Change::all(changes) }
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
        let stored =
            self.page_of_partition::<HistoryRecord>(caller, (&partition, SORT_PREFIX), request).await?;
        let mut page = stored.map(HistoryEntry::from);
        let pager = self.pager(caller, &partition, request).await?;
        if page.next_cursor.is_none() && page.items.len() == pager.limit {
            return Ok(pager.page(page.items, Some(SORT_PREFIX.to_owned()), page.damaged));
        }
        if page.next_cursor.is_none() {
            let name = self.names(vec![claim.maker()]).await?.concat();
            let by = Actor { account: Some(claim.maker().0.into()), name, via: None };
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

    /// What the audit log gets of a change, in the workspace that the link then has.
    pub(super) fn log_revision(&self, key: &LinkKey, state: &LinkState, entry: &HistoryRecord) -> Vec<Write> {
        if state.claim.owner == WorkspaceId::DOCTOR {
            return Vec::new();
        }
        let mut writes = vec![self.audit(entry.event(key).within(&state.claim.owner))];
        writes.extend((entry.action == "deleted").then(|| self.log_creation(state)).flatten());
        writes
    }

    /// For a link that is leaving the list of the workspace in which it was made.
    pub(super) fn log_creation(&self, state: &LinkState) -> Option<Write> {
        state.link.as_ref().filter(|_| state.claim.moved_at.is_none()).map(|link| self.audit_creation(link))
    }

    /// For a link that the TTL has removed.
    pub(super) async fn last_revision(&self, key: &LinkKey) -> Result<u64> {
        let last = self.store.range(Range::all(partition(key)).last(1)).await?;
        Ok(last.first().map(Record::read::<HistoryRecord>).transpose()?.map_or(1, |entry| entry.revision))
    }
}
