//! Following bulk jobs. A job is for its maker to read, its workspace's owners, and admins.

use jiff::Timestamp;
use shortstop_shared::error::{Error, Result, quoted};
use shortstop_shared::store::Stored;

use super::record::{BulkJob, FAILURE_PREFIX, Failure, Task, is_bulk_job};
use crate::Service;
use crate::accounts::{Caller, Permission};
use crate::jobs::{JobFailure, JobStatus, JobView};
use crate::paging::{PageRequest, Paged};

fn may_read(caller: &Caller, job: &BulkJob) -> bool {
    let is_here = caller.workspace.id == job.mandate.workspace;
    let is_maker = caller.account.id == job.mandate.account && (is_here || caller.roams());
    is_maker || (is_here && caller.can(Permission::Audit)) || caller.can(Permission::Oversee)
}

fn view_of(job: BulkJob, maker: String, now: Timestamp) -> JobView {
    let is_move = matches!(job.task, Task::Move { .. } | Task::Undo { moved_to: Some(_), .. });
    // The undo of a job that stopped early can only estimate it.
    let total = if job.status() == JobStatus::Done { job.counts.examined() } else { job.total };
    JobView {
        status: job.status(),
        undoable: job.is_undoable(now),
        id: job.id,
        requested_at: job.requested_at,
        examined: job.counts.examined(),
        taken_down: 0,
        moved: if is_move { job.counts.changed } else { 0 },
        description: Some(job.description),
        created_by: Some(job.mandate.account.0.into()),
        created_by_name: Some(maker),
        total: Some(total),
        changed: job.counts.changed,
        skipped: job.counts.skipped,
        failed: job.counts.failed,
        failures: Vec::new(),
        stopped_because: job.stopped_because,
        undone_by: job.undone_by,
    }
}

impl Service {
    pub(super) async fn readable_job(&self, caller: &Caller, id: &str) -> Result<Stored<BulkJob>> {
        caller.require(Permission::Read)?;
        let job = if is_bulk_job(id) { self.store.get(BulkJob::key(id)).await? } else { None };
        let missing = || Error::not_found(format!("You have no bulk change {}.", quoted(id)));
        job.filter(|job| may_read(caller, &job.value)).ok_or_else(missing)
    }

    pub(crate) async fn show_bulk_job(&self, caller: &Caller, id: &str) -> Result<JobView> {
        let job = self.readable_job(caller, id).await?.value;
        let maker = self.names(vec![job.mandate.account.clone()]).await?.concat();
        let mut view = view_of(job, maker, self.now());
        if view.failed > 0 {
            view.failures = self.job_failures(caller, id, &PageRequest::default()).await?.items;
        }
        Ok(view)
    }

    pub async fn job_failures(
        &self,
        caller: &Caller,
        id: &str,
        request: &PageRequest,
    ) -> Result<Paged<JobFailure>> {
        self.readable_job(caller, id).await?;
        let page = self
            .page_of_partition::<Failure>(caller, (&BulkJob::partition(id), FAILURE_PREFIX), request)
            .await?;
        let directory = self.directory_with(page.items.iter().map(|failure| failure.link.0).max()).await?;
        Ok(page.map(|Failure { link, error, detail }| JobFailure {
            code: link.1.to_string(),
            short_url: directory.short_url(&link),
            error,
            detail,
        }))
    }

    /// The workspace's, newest first.
    pub async fn list_jobs(&self, caller: &Caller, request: &PageRequest) -> Result<Paged<JobView>> {
        caller.require(Permission::Read)?;
        let mut page =
            self.page_of_group::<BulkJob>(caller, &BulkJob::group(&caller.workspace.id), request).await?;
        page.items.retain(|job| may_read(caller, job));
        let mut makers =
            self.names(page.items.iter().map(|job| job.mandate.account.clone()).collect()).await?.into_iter();
        Ok(page.map(|job| view_of(job, makers.next().unwrap_or_default(), self.now())))
    }
}
