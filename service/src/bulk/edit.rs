//! One link's turn in a bulk change.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use serde::{Deserialize, Serialize};
use shortstop_shared::error::{Error, Result};
use shortstop_shared::link::{Link, LinkKey};
use shortstop_shared::store::Expect;

use super::change::CheckedChange;
use super::record::BulkJob;
use super::undo_entry::{FieldChanges, UndoEntry};
use crate::Service;
use crate::accounts::Caller;
use crate::audit::Change;
use crate::catalog::Matcher;
use crate::links::{HistoryRecord, LinkState, not_yours, removed};

/// What a change does to a link, by field, as its history would tell it.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Difference {
    pub short_url: String,
    pub changes: BTreeMap<String, Change>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Changed,
    Skipped,
}

impl Outcome {
    pub fn changed_if(is_changed: bool) -> Self {
        if is_changed { Self::Changed } else { Self::Skipped }
    }
}

pub fn own_link<'a>(caller: &Caller, state: &'a LinkState) -> Result<&'a Link> {
    if state.claim.owner != caller.workspace.id {
        return Err(not_yours());
    }
    state.link.as_ref().ok_or_else(removed)
}

impl Service {
    pub(super) async fn edit_in_turn(
        &self,
        (caller, job): (&Caller, &BulkJob),
        key: &LinkKey,
        matcher: &Matcher,
        change: &CheckedChange,
    ) -> Result<Outcome> {
        let was_done = &AtomicBool::new(false);
        let edit = |state: LinkState| async move {
            // After a crash, or on another host. A replacement must not be made twice.
            if let Some(entry) = self.store.get::<UndoEntry>(UndoEntry::key(job, key)).await? {
                was_done.store(!matches!(entry.value, UndoEntry::Barred), Relaxed);
                return Ok(state);
            }
            let before = own_link(caller, &state)?;
            if !self.link_matches(matcher, before, state.spent).await? {
                return Ok(state);
            }
            let mut link = before.clone();
            change.apply(&mut link, self.now())?;
            let entry = UndoEntry::Changed(FieldChanges::default().and(before, &link)).write(
                job,
                key,
                Expect::Absent,
            );
            let mut state = self.edited(caller, state, link).await?;
            state.also.push(entry);
            Ok(state)
        };
        let (_, is_changed) = self.revise(key, caller.into(), edit).await?;
        Ok(Outcome::changed_if(is_changed || was_done.load(Relaxed)))
    }

    /// The link's undo entry, which becomes `otherwise` if there is none.
    pub(super) async fn settle_entry(
        &self,
        job: &BulkJob,
        key: &LinkKey,
        otherwise: UndoEntry,
    ) -> Result<UndoEntry> {
        let read = async || {
            Ok::<_, Error>(
                self.store.get::<UndoEntry>(UndoEntry::key(job, key)).await?.map(|entry| entry.value),
            )
        };
        match read().await? {
            Some(entry) => Ok(entry),
            None if self.store.try_commit(vec![otherwise.write(job, key, Expect::Absent)]).await? => {
                Ok(otherwise)
            }
            None => Ok(read().await?.unwrap_or(otherwise)),
        }
    }

    pub(super) async fn difference(
        &self,
        caller: &Caller,
        key: &LinkKey,
        before: &LinkState,
        after: &LinkState,
    ) -> Result<Difference> {
        let entry = HistoryRecord::between(before, after, 0, caller.into(), self.now());
        Ok(Difference {
            short_url: self.directory_with(Some(key.0)).await?.short_url(key),
            changes: Change::all(entry.changes),
        })
    }
}
