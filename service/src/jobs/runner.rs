//! Running the jobs that are due.

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use shortstop_shared::error::{Error, Result};
use shortstop_shared::store::Range;

use super::account_removal::AccountRemoval;
use super::blocklist_sweep::BlocklistSweep;
use super::bulk_changes::BulkChanges;
use super::bulk_takedown::BulkTakedown;
use super::clicks::{ClickUpkeep, UnsettledClicks};
use super::format_2::UpgradeToFormat2;
use super::job::{Job, Queue};
use super::pass::Pass;
use super::path_move::PathMove;
use super::recheck::Rechecks;
use super::record::{JobRecord, PARTITION, Task, key};
use super::upgrade::UpgradeRecords;
use super::workspace_deletion::WorkspaceDeletions;
use crate::Service;
use crate::contention::update;
use crate::deployment::Activity;

type Loader = fn(&Task) -> Option<Box<dyn Job>>;

const JOBS: &[Loader] = &[
    load::<AccountRemoval>,
    load::<BlocklistSweep>,
    load::<BulkTakedown>,
    load::<PathMove>,
    load::<UpgradeRecords>,
    load::<UpgradeToFormat2>,
    load::<WorkspaceDeletions>,
];
const QUEUES: &[&dyn Queue] = &[&UpgradeToFormat2, &Rechecks, &UnsettledClicks, &ClickUpkeep, &BulkChanges];

fn load<J: Job + DeserializeOwned + 'static>(task: &Task) -> Option<Box<dyn Job>> {
    Some(Box::new(J::deserialize(task.parameters_for(J::name())?).ok()?))
}

impl Service {
    /// Works through what is due, a page of each job in turn, until `deadline`. Returns whether it finished.
    ///
    /// What fails holds up nothing else, and is reported once the rest is done.
    pub async fn run_jobs(&self, deadline: Timestamp) -> Result<bool> {
        loop {
            let mut steps = Vec::new();
            for queue in QUEUES {
                steps.push(queue.work(self).await);
            }
            for record in self.store.range(Range::all(PARTITION)).await? {
                steps.push(async { self.advance_if_due(&record.key.sort, record.read()?).await }.await);
                if self.now() >= deadline {
                    break;
                }
            }
            self.note_activity(Activity::Jobs, steps.iter().any(Result::is_err)).await;
            let is_late = self.now() >= deadline;
            if is_late || !steps.iter().any(|step| matches!(step, Ok(true))) {
                return steps.into_iter().try_for_each(|step| step.map(drop)).map(|()| !is_late);
            }
        }
    }

    /// Does the job's next page, and saves its place. Returns whether it was due.
    pub(super) async fn advance_if_due(&self, id: &str, seen: JobRecord) -> Result<bool> {
        if !seen.is_due(self.now()) {
            return Ok(false);
        }
        let unknown = || Error::internal(format!("this release cannot read the job {id}"));
        let job = JOBS.iter().find_map(|load| load(&seen.task)).ok_or_else(unknown)?;
        let fresh = Pass::new(self.now(), seen.requests);
        let mut pass = seen.pass.clone().unwrap_or_else(|| fresh.clone());
        let is_outdated = seen.is_outdated(&pass, fresh.began_at);
        if is_outdated || seen.pass.is_none() {
            job.begin(self);
        }
        let step = job.step(self, pass.position.as_deref(), seen.requested_at).await?;
        if is_outdated {
            pass = fresh.begun_at(&step).unwrap_or(pass);
        }
        let has_ended = pass.advance(&step);

        let place = |job: &JobRecord| job.pass.as_ref().map(|pass| (pass.began_at, pass.position.clone()));
        let save = |latest: Option<JobRecord>| {
            let Some(mut latest) = latest else { return Ok((None, true)) };
            latest.taken_down += step.taken_down;
            latest.moved += step.moved;
            // Unless another host has moved it on meanwhile.
            if place(&latest) == place(&seen) {
                match has_ended {
                    false => latest.pass = Some(pass.clone()),
                    true => (latest.pass, latest.last_pass) = (None, Some(pass.clone())),
                }
            }
            Ok((Some(latest.record(id, self.now())), true))
        };
        update(&*self.store, &key(id), save).await
    }
}
