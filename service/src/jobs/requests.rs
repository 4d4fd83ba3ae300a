//! Asking for a job, and following it.

use serde::Serialize;
use shortstop_shared::error::{Error, Result, quoted};

use super::job::Job;
use super::record::{JobRecord, Task, key};
use super::view::{JobStatus, JobView};
use crate::Service;
use crate::accounts::{Caller, Permission, is_id};
use crate::bulk::is_bulk_job;
use crate::contention::update;

fn view_of(id: &str, job: &JobRecord) -> JobView {
    JobView {
        id: id.to_owned(),
        status: if job.is_done() { JobStatus::Done } else { JobStatus::Running },
        requested_at: job.requested_at,
        examined: job.examined(),
        taken_down: job.taken_down,
        moved: job.moved,
        ..JobView::default()
    }
}

impl Service {
    pub(crate) async fn request_job<J: Job + Serialize>(&self, job: &J) -> Result<JobView> {
        let (id, task) =
            (job.id(), Task::new(J::name(), serde_json::to_value(job).map_err(Error::internal)?));
        let request = |earlier: Option<JobRecord>| {
            let (task, requested_at) = (task.clone(), self.now());
            let job = match earlier {
                Some(job) => {
                    let taken_down = if job.is_settled() { 0 } else { job.taken_down };
                    JobRecord { task, requested_at, requests: job.requests + 1, taken_down, ..job }
                }
                None => JobRecord {
                    task,
                    requested_at,
                    requests: 1,
                    pass: None,
                    last_pass: None,
                    taken_down: 0,
                    moved: 0,
                },
            };
            Ok((Some(job.record(&id, requested_at)), view_of(&id, &job)))
        };
        let view = update(&*self.store, &key(&id), request).await?;
        self.job_added.notify_one();
        Ok(view)
    }

    pub async fn show_job(&self, caller: &Caller, id: &str) -> Result<JobView> {
        if is_bulk_job(id) {
            return self.show_bulk_job(caller, id).await;
        }
        caller.require(Permission::Oversee)?;
        let job = if is_id(id) { self.job_view(id).await? } else { None };
        job.ok_or_else(|| Error::not_found(format!("There is no job {}.", quoted(id))))
    }

    pub(crate) async fn job_view(&self, id: &str) -> Result<Option<JobView>> {
        Ok(self.store.get(key(id)).await?.map(|job| view_of(id, &job.value)))
    }
}
