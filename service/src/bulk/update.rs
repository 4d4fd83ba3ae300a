//! A sheet's rows, each with a change of its own. They are made at once, and gathered in a job that can be undone.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::Deserialize;
use shortstop_shared::error::{Error, ErrorCode, Fault, Result};
use shortstop_shared::link::{Link, LinkKey};
use shortstop_shared::store::Expect;
use tokio::time::Instant;

use super::change::{BulkChange, CheckedChange};
use super::edit::{Difference, Outcome, own_link};
use super::record::{BulkJob, KeyPage, Task};
use super::undo_entry::{FieldChanges, UndoEntry};
use crate::accounts::{Caller, Permission};
use crate::contention::transact;
use crate::field::refusal;
use crate::links::{BATCH_TIME_LIMIT, LinkName, LinkState, MAX_BATCH_ROWS, not_attempted};
use crate::secret::Secret;
use crate::{Service, password};

/// Of the differences in one answer, which hold the old values too.
const MAX_ANSWER_BYTES: usize = 3_000_000;

#[derive(Clone, Debug, Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct UpdateRow {
    pub code: String,
    /// A registered host. The default domain if absent.
    pub domain: Option<String>,
    pub change: BulkChange,
}

#[derive(Clone, Debug, Default)]
pub struct UpdateMode {
    pub dry_run: bool,
    /// An earlier batch's, to be undone together with it.
    pub job: Option<String>,
}

#[derive(Debug)]
pub struct Updated {
    /// None in a dry run.
    pub job: Option<String>,
    pub results: Vec<Result<Difference>>,
}

/// `stored`, if `given` is only that as a spreadsheet shows it: to the second or the minute.
fn unrounded(given: Option<Timestamp>, stored: Option<Timestamp>) -> Option<Timestamp> {
    let Some((shown, exact)) = given.zip(stored).map(|(a, b)| (a.as_millisecond(), b.as_millisecond()))
    else {
        return given;
    };
    let is_same = |unit: i64| [exact, exact + unit / 2].iter().any(|time| time / unit * unit == shown);
    if is_same(1_000) || is_same(60_000) { stored } else { given }
}

impl Service {
    /// Each row stands or falls alone. A value that the link has already is never refused.
    pub async fn update_links(
        &self,
        caller: &Caller,
        rows: Vec<Result<UpdateRow>>,
        mode: UpdateMode,
    ) -> Result<Updated> {
        caller.require(Permission::Change)?;
        if rows.len() > MAX_BATCH_ROWS {
            return Err(Error::new(
                ErrorCode::TooLarge,
                format!("A batch takes up to {MAX_BATCH_ROWS} links."),
            ));
        }
        let mut keyed = Vec::new();
        for row in rows {
            keyed.push(
                async {
                    let UpdateRow { code, domain, change } = row?;
                    Ok::<_, Error>((
                        self.link_key(LinkName { code: &code, domain: domain.as_deref() }).await?,
                        change,
                    ))
                }
                .await,
            );
        }
        let job = match mode.dry_run {
            true => None,
            false => Some(
                self.join_update(
                    caller,
                    mode.job,
                    keyed.iter().flatten().map(|(key, _)| key.clone()).collect(),
                )
                .await?,
            ),
        };
        let results = self.update_each(caller, job.as_ref(), &keyed).await;
        if let Some(job) = &job {
            let outcomes = keyed.iter().zip(&results).filter_map(|(row, result)| {
                let outcome =
                    result.as_ref().map(|difference| Outcome::changed_if(!difference.changes.is_empty()));
                // One that is worth sending again is counted then.
                let is_final = outcome.as_ref().err().is_none_or(|error| error.fault != Fault::Unavailable);
                let (key, _) = row.as_ref().ok().filter(|_| is_final)?;
                Some((key.clone(), outcome.map_err(Error::clone)))
            });
            let outcomes = outcomes.collect();
            let counting = async {
                let counts = self.record_outcomes(job, outcomes).await?;
                let add = |job: &mut BulkJob| {
                    job.counts.add(counts);
                    job.total = job.counts.examined();
                };
                self.change_bulk_job(&job.id, add).await
            };
            // The results must reach the caller whatever becomes of this.
            let _ = counting.await.inspect_err(Error::log);
        }
        Ok(Updated { job: job.map(|job| job.id), results })
    }

    /// Adds the links to the job's pages before any is changed, so that an undo finds them after a crash.
    async fn join_update(
        &self,
        caller: &Caller,
        id: Option<String>,
        mut keys: Vec<LinkKey>,
    ) -> Result<BulkJob> {
        keys.sort();
        keys.dedup();
        let plan = || async {
            let (mut job, as_read) = match &id {
                Some(id) => self
                    .readable_job(caller, id)
                    .await
                    .map(|job| (job.value, Expect::Unchanged(job.stamp)))?,
                None => (
                    BulkJob::new(caller.into(), "Update from a sheet".into(), Task::Update, self.now()),
                    Expect::Absent,
                ),
            };
            let is_own =
                (&job.mandate.account, &job.mandate.workspace) == (&caller.account.id, &caller.workspace.id);
            if !is_own || !matches!(job.task, Task::Update) || !job.is_undoable(self.now()) {
                return Err(refusal(
                    "job",
                    "is not an update of yours in this workspace, or has been undone".into(),
                ));
            }
            let mut writes: Vec<_> = (job.pages..)
                .zip(KeyPage::split(&keys))
                .map(|(number, keys)| job.page(number, keys))
                .collect();
            job.pages += writes.len() as u32;
            job.pages_done = job.pages;
            writes.extend(job.writes(as_read));
            Ok((writes, job))
        };
        transact(&*self.store, plan).await
    }

    async fn update_each(
        &self,
        caller: &Caller,
        job: Option<&BulkJob>,
        rows: &[Result<(LinkKey, BulkChange)>],
    ) -> Vec<Result<Difference>> {
        let (began, answer_bytes) = (Instant::now(), &AtomicUsize::new(0));
        let run = |index: usize| async move {
            let (key, change) = rows[index].as_ref().map_err(Error::clone)?;
            if began.elapsed() > BATCH_TIME_LIMIT {
                return Err(not_attempted());
            }
            self.update_one((caller, job), key, change, answer_bytes).await
        };
        let traits = rows.iter().map(|row| {
            let (key, change) = row.as_ref().ok().map(|(key, change)| (key.clone(), change)).unzip();
            (key, change.is_some_and(|change| change.patch.password.is_some()))
        });
        self.run_rows(traits.collect(), run).await
    }

    async fn update_one(
        &self,
        (caller, job): (&Caller, Option<&BulkJob>),
        key: &LinkKey,
        change: &BulkChange,
        answer_bytes: &AtomicUsize,
    ) -> Result<Difference> {
        if change.adjustments.workspace.is_some() {
            return Err(refusal("workspace", "cannot be changed from a sheet".into()));
        }
        let (checked, password) = (
            &CheckedChange::parse(change.clone()).await?,
            change.patch.password.as_ref().and_then(Option::as_ref),
        );
        let last = &Mutex::new(None);
        let edit = |before: LinkState| async move {
            let link = self.updated(own_link(caller, &before)?, checked, password).await?;
            let mut after = self.edited(caller, before.clone(), link).await?;
            let difference = self.difference(caller, key, &before, &after).await?;
            let bytes = serde_json::to_vec(&difference.changes).map_or_default(|json| json.len());
            if answer_bytes.fetch_add(bytes, Relaxed) > MAX_ANSWER_BYTES {
                return Err(not_attempted());
            }
            *last.lock() = Some(difference);
            let Some((job, (old, new))) =
                job.zip(before.link.as_ref().zip(after.link.as_ref())).filter(|(_, (old, new))| old != new)
            else {
                return Ok(before);
            };
            let stored = self.store.get::<UndoEntry>(UndoEntry::key(job, key)).await?;
            let as_read = Expect::as_read(&stored);
            let earlier = match stored.map(|stored| stored.value) {
                None => FieldChanges::default(),
                Some(UndoEntry::Changed(earlier)) => earlier,
                Some(UndoEntry::Undone(_) | UndoEntry::Barred) => {
                    return Err(refusal("job", "has been undone".into()));
                }
            };
            after.also.push(UndoEntry::Changed(earlier.and(old, new)).write(job, key, as_read));
            Ok(after)
        };
        self.revise(key, caller.into(), edit).await?;
        last.lock().take().ok_or_else(|| Error::internal("an update left no difference"))
    }

    async fn updated(
        &self,
        before: &Link,
        change: &CheckedChange,
        password: Option<&Secret>,
    ) -> Result<Link> {
        let mut link = before.clone();
        change.apply(&mut link, self.now())?;
        link.expires_at = unrounded(link.expires_at, before.expires_at);
        link.starts_at = unrounded(link.starts_at, before.starts_at);
        if link.expires_at != before.expires_at {
            change.changes.expiry.in_future(self.now())?;
        }
        if let Some((typed, hash)) = password.zip(before.password.as_ref())
            && password::Check::against(Some(hash))?.passes(typed).await?
        {
            link.password = Some(hash.clone());
        }
        Ok(link)
    }
}
