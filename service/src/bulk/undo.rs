//! Putting back what a bulk job changed.

use parking_lot::Mutex;
use shortstop_shared::SignedDuration;
use shortstop_shared::clock::after;
use shortstop_shared::error::{Error, ErrorCode, Result};
use shortstop_shared::link::{Link, LinkKey, WorkspaceId};
use shortstop_shared::routing::PLACEHOLDER;
use shortstop_shared::store::{Expect, MAX_WRITES, Stored};

use super::edit::{Outcome, own_link};
use super::moves::Outcomes;
use super::record::{BulkJob, Task};
use super::undo_entry::{FieldChanges, UndoEntry};
use crate::Service;
use crate::accounts::{Caller, Permission};
use crate::contention::transact;
use crate::destination::serialise;
use crate::jobs::{JobStatus, JobView};
use crate::links::{LinkState, Move, require_start_before_end, rewrite_rules};

/// Longer than a page of moves takes.
const PAGE_TIME: SignedDuration = SignedDuration::from_secs(30);

fn changed_since(what: &str) -> Error {
    Error::new(ErrorCode::ChangedSince, format!("Someone has changed its {what} since, and that was kept."))
}

/// The link as it was, and the names of the fields that are kept.
fn reverted(changes: FieldChanges, present: &Link) -> Result<(Link, Vec<String>)> {
    let (mut link, kept) = changes.revert(present)?;
    // If forwarding has been turned off since, `{path}` is plain text.
    if !link.forward_path && link != *present && link.destinations().any(|url| url.contains(PLACEHOLDER)) {
        link.url = serialise(&link.url, false)?;
        rewrite_rules(&mut link, |url| serialise(url, false))?;
    }
    if (link.starts_at, link.expires_at) != (present.starts_at, present.expires_at) {
        require_start_before_end(&link)?;
    }
    Ok((link, kept))
}

impl Service {
    /// Stops the job if it is still running. Asking again gives the same undo, unless that has stopped.
    pub async fn undo_job(&self, caller: &Caller, id: &str) -> Result<JobView> {
        let workspace = self.readable_job(caller, id).await?.value.mandate.workspace;
        let caller = &self.enter(caller, &workspace.0).await?;
        caller.require(Permission::Change)?;
        let plan = || async {
            let Stored { value: mut job, stamp } = self.readable_job(caller, id).await?;
            if let Some(earlier) = job.undone_by.take()
                && let Some(Stored { value: earlier, .. }) =
                    self.store.get::<BulkJob>(BulkJob::key(&earlier)).await?
                && earlier.status() != JobStatus::Stopped
            {
                return Ok((Vec::new(), earlier));
            }
            let undo = self.plan_undo(caller, &job).await?;
            if job.status() == JobStatus::Running {
                job.stopped_because = Some("It was undone.".into());
            }
            job.undone_by = Some(undo.id.clone());
            Ok(([job.writes(Expect::Unchanged(stamp)), undo.writes(Expect::Absent)].concat(), undo))
        };
        let undo = transact(&*self.store, plan).await?;
        self.begin(caller, &undo).await
    }

    async fn plan_undo(&self, caller: &Caller, job: &BulkJob) -> Result<BulkJob> {
        let now = self.now();
        if !job.is_undoable(now) {
            let detail = "A change can be undone for 30 days, and an undo cannot be undone.";
            return Err(Error::new(ErrorCode::NotUndoable, detail));
        }
        let is_running = job.status() == JobStatus::Running;
        if !is_running {
            self.require_room_for_job(caller).await?;
        }
        let moved_to = if let Task::Move { to, .. } = &job.task { Some(to.clone()) } else { None };
        if let Some(there) = &moved_to {
            self.move_target(&self.enter(caller, &there.0).await?, &caller.workspace.id.0).await?;
        }
        let settled_at = (is_running && moved_to.is_some()).then(|| after(now, PAGE_TIME));
        let task = Task::Undo { of: job.id.clone(), moved_to, settled_at };
        // The page that it had reached may be done in part.
        let pages = job.pages.min(job.pages_done + 1);
        let total =
            if pages == job.pages { job.total } else { job.total / u64::from(job.pages) * u64::from(pages) };
        Ok(BulkJob {
            total,
            pages,
            ..BulkJob::new(caller.into(), format!("Undo: {}", job.description), task, now)
        })
    }

    pub(super) async fn undo_in_turn(
        &self,
        (caller, job): (&Caller, &BulkJob),
        key: &LinkKey,
    ) -> Result<Outcome> {
        let outcome = &Mutex::new(None);
        let revert = |state: LinkState| async move {
            let entry = self.store.get::<UndoEntry>(UndoEntry::key(job, key)).await?;
            let Some(Stored { value: UndoEntry::Changed(changes), stamp }) = entry else {
                *outcome.lock() = entry.map(|entry| entry.value);
                return Ok(state);
            };
            let (link, kept) = reverted(changes, own_link(caller, &state)?)?;
            let (undone, mut state) = (UndoEntry::Undone(kept), self.edited(caller, state, link).await?);
            state.also.push(undone.write(job, key, Expect::Unchanged(stamp)));
            *outcome.lock() = Some(undone);
            Ok(state)
        };
        let mut entry = self.settle_entry(job, key, UndoEntry::Barred).await?;
        if let UndoEntry::Changed(_) = entry {
            self.revise(key, caller.into(), revert).await?;
            entry = outcome.lock().take().unwrap_or(UndoEntry::Barred);
        }
        match entry {
            UndoEntry::Undone(kept) if kept.is_empty() => Ok(Outcome::Changed),
            UndoEntry::Undone(kept) => Err(changed_since(&kept.join(", "))),
            UndoEntry::Barred | UndoEntry::Changed(_) => Ok(Outcome::Skipped),
        }
    }

    pub(super) async fn move_back(
        &self,
        (caller, job): (&Caller, &BulkJob),
        keys: Vec<LinkKey>,
        there: &WorkspaceId,
    ) -> Result<Outcomes> {
        let home = &self.move_target(&self.enter(caller, &there.0).await?, &caller.workspace.id.0).await?;
        let decide = |key: LinkKey| async move {
            let UndoEntry::Changed(_) = self.settle_entry(job, &key, UndoEntry::Barred).await? else {
                return Ok(Outcome::Skipped);
            };
            let owner = self.link_state(&key).await?.0.claim.owner;
            [there, home]
                .contains(&&owner)
                .then_some(Outcome::Changed)
                .ok_or_else(|| changed_since("workspace"))
        };
        let step = Move { from: there, to: home, by: &caller.into(), is_logged_at_source: true };
        let outcomes = self.move_chosen(self.each(keys, decide).await, step).await?;
        let back = outcomes.iter().filter(|(_, outcome)| matches!(outcome, Ok(Outcome::Changed)));
        let entries: Vec<_> =
            back.map(|(key, _)| UndoEntry::Undone(Vec::new()).write(job, key, Expect::Anything)).collect();
        for some in entries.chunks(MAX_WRITES) {
            self.store.try_commit(some.to_vec()).await?;
        }
        Ok(outcomes)
    }
}
