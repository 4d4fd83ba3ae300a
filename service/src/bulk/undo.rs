//! Putting back what a bulk job changed.

use parking_lot::Mutex;
use shortstop_shared::SignedDuration;
use shortstop_shared::clock::after;
use shortstop_shared::error::{Error, ErrorCode, Result};
use shortstop_shared::link::{LinkKey, WorkspaceId};
use shortstop_shared::routing::PLACEHOLDER;
use shortstop_shared::store::{Expect, Stored};

use super::edit::{Outcome, own_link};
use super::moves::Outcomes;
use super::record::{BulkJob, Task};
use super::undo_entry::UndoEntry;
use crate::Service;
use crate::accounts::{Caller, Permission};
use crate::contention::transact;
use crate::destination::serialise;
use crate::jobs::{JobStatus, JobView};
use crate::links::{LinkState, Move, require_start_before_end, rewrite_rules};

/// Longer than a page takes.
const PAGE_TIME: SignedDuration = SignedDuration::from_secs(30);

fn changed_since(what: &str) -> Error {
    Error::new(ErrorCode::ChangedSince, format!("Someone has changed its {what} since, and that was kept."))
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
        self.require_room_for_job(caller).await?;
        let moved_to = if let Task::Move { to, .. } = &job.task { Some(to.clone()) } else { None };
        if let Some(there) = &moved_to {
            self.move_target(&self.enter(caller, &there.0).await?, &caller.workspace.id.0).await?;
        }
        let settled_at = (job.status() == JobStatus::Running).then(|| after(now, PAGE_TIME));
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

    pub(super) async fn undo_in_turn(&self, caller: &Caller, job: &str, key: &LinkKey) -> Result<Outcome> {
        let Some(Stored { value: entry, .. }) =
            &self.store.get::<UndoEntry>(UndoEntry::key(job, key)).await?
        else {
            return Ok(Outcome::Skipped);
        };
        let kept = &Mutex::new(Vec::new());
        let revert = |state: LinkState| async move {
            let present = own_link(caller, &state)?;
            let (mut link, changed_again) = entry.revert(present)?;
            // If forwarding has been turned off since, `{path}` is plain text.
            if !link.forward_path
                && link.destinations().any(|url| url.contains(PLACEHOLDER))
                && link != *present
            {
                link.url = serialise(&link.url, false)?;
                rewrite_rules(&mut link, |url| serialise(url, false))?;
            }
            if (link.starts_at, link.expires_at) != (present.starts_at, present.expires_at) {
                require_start_before_end(&link)?;
            }
            *kept.lock() = changed_again;
            self.edited(caller, state, link).await
        };
        self.revise(key, caller.into(), revert).await?;
        let kept = kept.lock().join(", ");
        if kept.is_empty() { Ok(Outcome::Changed) } else { Err(changed_since(&kept)) }
    }

    pub(super) async fn move_back(
        &self,
        caller: &Caller,
        job: &str,
        keys: Vec<LinkKey>,
        there: &WorkspaceId,
    ) -> Result<Outcomes> {
        let home = &self.move_target(&self.enter(caller, &there.0).await?, &caller.workspace.id.0).await?;
        let decide = |key: LinkKey| async move {
            if self.store.get_record(UndoEntry::key(job, &key)).await?.is_none() {
                return Ok(Outcome::Skipped);
            }
            let owner = self.link_state(&key).await?.0.claim.owner;
            if owner == *there || owner == *home {
                Ok(Outcome::Changed)
            } else {
                Err(changed_since("workspace"))
            }
        };
        let step = Move { from: there, to: home, by: &caller.into(), is_logged_at_source: true };
        self.move_chosen(self.each(keys, decide).await, step).await
    }
}
