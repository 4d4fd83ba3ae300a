//! Doing a bulk job's pages. A page can be done twice, or on two hosts at once.

use shortstop_shared::error::{Error, Fault, Result};
use shortstop_shared::link::LinkKey;
use shortstop_shared::store::{Expect, MAX_WRITES, Range, Stored, Write};

use super::edit::Outcome;
use super::moves::Outcomes;
use super::record::{BulkJob, Counts, Failure, KeyPage, RUNNING, Running, Task};
use crate::Service;
use crate::accounts::Permission;
use crate::contention::transact;
use crate::jobs::JobStatus;

/// In one turn of the jobs' runner, so that other work gets its own.
const JOBS_AT_A_TIME: usize = 4;

impl Service {
    /// Does a page each of some jobs, picked at random so that none starves. Returns whether any moved on.
    pub(crate) async fn advance_bulk_jobs(&self) -> Result<bool> {
        let mut running = self.store.range(Range::between(RUNNING, "!", "~")).await?;
        rand::seq::SliceRandom::shuffle(running.as_mut_slice(), &mut rand::rng());
        let (mut advanced, mut failure) = (0, None);
        for record in running {
            let Some(Running(id)) = self.damage.skip(record.read()) else { continue };
            match self.advance_bulk_job(&id).await {
                Ok(Some(has_advanced)) => advanced += usize::from(has_advanced),
                Ok(None) => {
                    _ = self
                        .store
                        .try_commit(vec![Write::Delete(record.key, Expect::Unchanged(record.stamp))])
                        .await?
                }
                Err(error) => failure = Some(error),
            }
            if advanced == JOBS_AT_A_TIME {
                break;
            }
        }
        match failure {
            Some(error) if advanced == 0 => Err(error),
            failure => {
                failure.inspect(Error::log);
                Ok(advanced > 0)
            }
        }
    }

    /// Returns whether it did a page, or None if the job is not running.
    pub(super) async fn advance_bulk_job(&self, id: &str) -> Result<Option<bool>> {
        let job = self.store.get::<BulkJob>(BulkJob::key(id)).await?.map(|job| job.value);
        let Some(job) = job.filter(|job| job.status() == JobStatus::Running) else { return Ok(None) };
        let is_last = job.pages_done + 1 == job.pages;
        if matches!(job.task, Task::Undo { settled_at: Some(time), .. } if is_last && self.now() < time) {
            return Ok(Some(false));
        }
        let outcome = match self.do_page(&job).await {
            Ok(outcomes) => Ok(self.record_outcomes(&job, outcomes).await?),
            Err(error) if error.fault == Fault::Unavailable => return Err(error),
            Err(error) => Err(error).inspect_err(Error::log),
        };
        self.change_bulk_job(id, |latest| match &outcome {
            // Unless another host has moved it on meanwhile.
            _ if latest.pages_done != job.pages_done => {}
            Ok(counts) => {
                latest.counts.add(*counts);
                latest.pages_done += 1;
            }
            Err(error) => _ = latest.stopped_because.get_or_insert_with(|| error.detail.clone()),
        })
        .await?;
        Ok(Some(true))
    }

    /// An error is the whole job's, such as that its maker has lost their role.
    async fn do_page(&self, job: &BulkJob) -> Result<Outcomes> {
        let caller = &self.caller_for(&job.mandate).await?;
        caller.require(Permission::Change)?;
        let keys = self.page_of_job(job).await?;
        match &job.task {
            Task::Edit { filter, change } => {
                let matcher = &self.matcher(caller, filter).await?;
                Ok(self
                    .each(
                        keys,
                        |key| async move { self.edit_in_turn((caller, job), &key, matcher, change).await },
                    )
                    .await)
            }
            Task::Move { filter, to } => {
                self.move_target(caller, &to.0).await?;
                self.move_page((caller, job), keys, &self.matcher(caller, filter).await?, to).await
            }
            Task::Undo { moved_to: Some(there), .. } => self.move_back((caller, job), keys, there).await,
            Task::Undo { moved_to: None, .. } => {
                Ok(self.each(keys, |key| async move { self.undo_in_turn((caller, job), &key).await }).await)
            }
            Task::Update => Ok(Vec::new()),
        }
    }

    async fn page_of_job(&self, job: &BulkJob) -> Result<Vec<LinkKey>> {
        let page = self.store.get::<KeyPage>(KeyPage::key(job.original(), job.pages_done)).await?;
        Ok(page.ok_or_else(|| Error::not_found("The list of its links is no longer kept."))?.value.0)
    }

    /// Stores the failures. One that trying again could mend fails the page instead.
    pub(super) async fn record_outcomes(&self, job: &BulkJob, outcomes: Outcomes) -> Result<Counts> {
        let (mut counts, mut failures) = (Counts::default(), Vec::new());
        for (link, outcome) in outcomes {
            match outcome {
                Ok(Outcome::Changed) => counts.changed += 1,
                Ok(Outcome::Skipped) => counts.skipped += 1,
                Err(error) if error.fault == Fault::Unavailable => return Err(error),
                Err(error) => {
                    error.log();
                    counts.failed += 1;
                    failures.push(job.failure(&Failure {
                        link,
                        error: error.code.as_str().into(),
                        detail: error.detail,
                    }));
                }
            }
        }
        for some in failures.chunks(MAX_WRITES) {
            self.store.try_commit(some.to_vec()).await?;
        }
        Ok(counts)
    }

    pub(super) async fn change_bulk_job(&self, id: &str, change: impl Fn(&mut BulkJob)) -> Result<()> {
        let plan = || async {
            let Some(Stored { value: mut job, stamp }) = self.store.get(BulkJob::key(id)).await? else {
                return Ok((Vec::new(), ()));
            };
            change(&mut job);
            Ok((job.writes(Expect::Unchanged(stamp)), ()))
        };
        transact(&*self.store, plan).await
    }
}
