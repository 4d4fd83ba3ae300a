//! Work too long for a request. A job saves its place after each page, so any host can go on with it.

use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use shortstop_shared::clock::{after, days};
use shortstop_shared::error::{Error, Result, quoted};
use shortstop_shared::link::{AccountId, Holding, Link};
use shortstop_shared::store::{Expect, Key, Kind, Page, Range, Record, StoreError, Stored, Write};
use utoipa::ToSchema;

use crate::Service;
use crate::abuse::{RECHECKS, Recheck, Verdict};
use crate::accounts::{Caller, Permission, is_id};
use crate::contention::Retries;
use crate::destination::Destination;
use crate::links::Actor;

const PARTITION: &str = "jobs";
const PAGE: usize = 1_000;
const RECHECK_PAGES: usize = 10;
/// By then every cache and index has caught up with what the job was asked for.
const SETTLING: SignedDuration = SignedDuration::from_secs(60);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Task {
    BlocklistSweep,
    AccountTakedown { account: AccountId, reason: String, by: Actor },
}

/// A job runs at once, and again after [`SETTLING`] for what slipped in meanwhile.
#[derive(Clone, Serialize, Deserialize)]
struct Job {
    task: Task,
    requested_at: Timestamp,
    /// Counts requests, since a clock cannot order a request and a pass in the same millisecond.
    requests: u64,
    pass: Option<Pass>,
    last_pass: Option<Pass>,
    taken_down: u64,
}

#[derive(Clone, Serialize, Deserialize)]
struct Pass {
    began_at: Timestamp,
    requests: u64,
    position: Option<String>,
    examined: u64,
}

impl Kind for Job {
    const KIND: &'static str = "job";
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum JobStatus {
    Running,
    Done,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Job)]
pub struct JobView {
    pub id: String,
    pub status: JobStatus,
    #[schema(value_type = String, format = DateTime)]
    pub requested_at: Timestamp,
    /// Links examined in the latest pass.
    pub examined: u64,
    pub taken_down: u64,
}

pub const BLOCKLIST_SWEEP_ID: &str = "blocklist-sweep";

/// The id of the job that takes down this account's links.
pub fn takedown_id(account: &AccountId) -> String {
    format!("takedown-{account}")
}

impl Task {
    /// Asking for the same work again joins the job that is there.
    fn id(&self) -> String {
        match self {
            Self::BlocklistSweep => BLOCKLIST_SWEEP_ID.to_owned(),
            Self::AccountTakedown { account, .. } => takedown_id(account),
        }
    }
}

impl Job {
    fn is_done(&self) -> bool {
        self.last_pass.as_ref().is_some_and(|pass| pass.requests == self.requests)
    }

    fn settles_at(&self) -> Timestamp {
        after(self.requested_at, SETTLING)
    }

    fn is_settled(&self) -> bool {
        self.is_done() && self.last_pass.as_ref().is_some_and(|pass| pass.began_at >= self.settles_at())
    }

    fn is_due(&self, now: Timestamp) -> bool {
        !self.is_done() || (!self.is_settled() && now >= self.settles_at())
    }

    fn record(&self, now: Timestamp) -> Record {
        Record::of(Key::new(PARTITION, self.task.id()), self)
            .kept_until(self.is_settled().then(|| after(now, days(7))))
    }

    fn view(&self) -> JobView {
        let pass = if self.is_done() { &self.last_pass } else { &self.pass };
        JobView {
            id: self.task.id(),
            status: if self.is_done() { JobStatus::Done } else { JobStatus::Running },
            requested_at: self.requested_at,
            examined: pass.as_ref().map_or(0, |pass| pass.examined),
            taken_down: self.taken_down,
        }
    }
}

impl Service {
    pub(crate) async fn request_job(&self, task: Task) -> Result<JobView> {
        let id = task.id();
        let requested = self.change_job(&id, |earlier| {
            let (task, requested_at) = (task.clone(), self.now());
            Some(match earlier {
                Some(job) => {
                    let taken_down = if job.is_settled() { 0 } else { job.taken_down };
                    Job { task, requested_at, requests: job.requests + 1, taken_down, ..job }
                }
                None => Job { task, requested_at, requests: 1, pass: None, last_pass: None, taken_down: 0 },
            })
        });
        let job = requested.await?.ok_or_else(|| Error::internal("a requested job was not written"))?;
        self.job_added.notify_one();
        Ok(job.view())
    }

    pub async fn show_job(&self, caller: &Caller, id: &str) -> Result<JobView> {
        caller.require(Permission::Oversee)?;
        let job = if is_id(id) { self.store.get::<Job>(Key::new(PARTITION, id)).await? } else { None };
        job.map(|job| job.value.view())
            .ok_or_else(|| Error::not_found(format!("There is no job {}.", quoted(id))))
    }

    /// Works through what is due, a page of each job in turn, until `deadline`. Returns whether it finished.
    ///
    /// What fails holds up nothing else, and is reported once the rest is done.
    pub async fn run_jobs(&self, deadline: Timestamp) -> Result<bool> {
        loop {
            let mut steps = vec![self.recheck_some().await];
            for record in self.store.range(Range::all(PARTITION)).await? {
                let step = async {
                    let job: Job = record.read()?;
                    if job.is_due(self.now()) { self.advance(job).await.map(|()| true) } else { Ok(false) }
                };
                steps.push(step.await);
                if self.now() >= deadline {
                    break;
                }
            }
            let is_late = self.now() >= deadline;
            if is_late || !steps.iter().any(|step| matches!(step, Ok(true))) {
                return steps.into_iter().try_for_each(|step| step.map(drop)).map(|()| !is_late);
            }
        }
    }

    async fn advance(&self, job: Job) -> Result<()> {
        let mut pass = job.pass.clone().unwrap_or_else(|| {
            // This process may remember the blocklist from before the request.
            self.screen.probes.clear();
            Pass { began_at: self.now(), requests: job.requests, position: None, examined: 0 }
        });
        let position = pass.position.as_deref();
        let Page { records, next } = match &job.task {
            Task::BlocklistSweep => self.store.scan(position, PAGE).await?,
            Task::AccountTakedown { account, .. } => {
                self.store.listed(&Link::owner_group(account), position, PAGE).await?
            }
        };
        let links = records.iter().filter(|record| record.is::<Link>()).map(Record::read::<Link>);
        // One that cannot be read does not redirect either.
        let skip = |error: &StoreError| tracing::error!(%error, "a job skipped a link");
        let mut links: Vec<_> = links.filter_map(|link| link.inspect_err(skip).ok()).collect();
        pass.examined += links.len() as u64;
        links.retain(|link| link.takedown.is_none());
        let taken_down = match &job.task {
            Task::BlocklistSweep => {
                self.take_down_each(self.blocked_among(links).await?, &Actor::system("Blocklist"), true)
                    .await?
            }
            Task::AccountTakedown { reason, by, .. } => {
                let earlier = links.into_iter().filter(|link| link.created_at <= job.requested_at);
                self.take_down_each(earlier.map(|link| (link, reason.clone())).collect(), by, false).await?
            }
        };
        let place = |job: &Job| job.pass.as_ref().map(|pass| (pass.began_at, pass.position.clone()));
        pass.position = next;
        self.change_job(&job.task.id(), |latest| {
            let mut latest = latest?;
            latest.taken_down += taken_down;
            // Unless another host has moved it on meanwhile.
            if place(&latest) == place(&job) {
                match pass.position {
                    Some(_) => latest.pass = Some(pass.clone()),
                    None => (latest.pass, latest.last_pass) = (None, Some(pass.clone())),
                }
            }
            Some(latest)
        })
        .await
        .map(drop)
    }

    async fn blocked_among(&self, links: Vec<Link>) -> Result<Vec<(Link, String)>> {
        let parsed = |(index, link): (usize, &Link)| -> Vec<_> {
            link.destinations().filter_map(|url| Some((index, Destination::parse(url).ok()?))).collect()
        };
        let (owners, destinations): (Vec<_>, Vec<_>) = links.iter().enumerate().flat_map(parsed).unzip();
        let entries = self.blocking_entries(&destinations).await?;
        let mut blocked: Vec<_> =
            owners.into_iter().zip(entries).filter_map(|(index, entry)| Some((index, entry?))).collect();
        blocked.dedup_by_key(|(index, _)| *index);
        let reason =
            |entry: String| format!("The blocklist entry {} covers its destination.", quoted(&entry));
        Ok(blocked.into_iter().map(|(index, entry)| (links[index].clone(), reason(entry))).collect())
    }

    /// With `for_destination`, spares a link whose owner has pointed it elsewhere since it was read.
    async fn take_down_each(
        &self,
        links: Vec<(Link, String)>,
        by: &Actor,
        for_destination: bool,
    ) -> Result<u64> {
        let take_down = |(seen, reason): (Link, String)| async move {
            let still_leads_there =
                |link: &Link| seen.destinations().all(|url| link.destinations().any(|still| still == url));
            let deserves =
                |link: Option<&Link>| link.is_some_and(|link| !for_destination || still_leads_there(link));
            self.take_down_if(&seen.key, by.clone(), &reason, deserves).await
        };
        let outcomes = stream::iter(links).map(take_down).buffer_unordered(self.store.parallelism());
        outcomes.try_fold(0, |count, done| async move { Ok(count + u64::from(done)) }).await
    }

    /// Asks again about links made while the reputation service was down. Returns whether any got an answer.
    async fn recheck_some(&self) -> Result<bool> {
        if self.screen.reputation.is_none() {
            return Ok(false);
        }
        let recheck = |record: Record| async move {
            let Recheck(key) = record.read()?;
            if let Some(Stored { value: link, .. }) = Holding::read(&*self.store, &key).await?.link {
                match self.ask_reputation(link.destinations().collect()).await {
                    Verdict::Unknown => return Ok(false),
                    Verdict::Clean => {}
                    Verdict::Dangerous => {
                        let reason = "Web Risk lists its destination as dangerous.".to_owned();
                        self.take_down_each(vec![(link, reason)], &Actor::system("Web Risk"), true).await?;
                    }
                }
            }
            Ok::<_, Error>(
                self.store
                    .try_commit(vec![Write::Delete(record.key, Expect::Unchanged(record.stamp))])
                    .await?,
            )
        };
        // Further pages, so that URLs that never get an answer do not hide the others.
        let mut position = None;
        for _ in 0..RECHECK_PAGES {
            let page = self.store.listed(RECHECKS, position.as_deref(), 100).await?;
            let answered: Vec<_> =
                stream::iter(page.records).map(recheck).buffer_unordered(16).try_collect().await?;
            position = page.next;
            if answered.contains(&true) || position.is_none() {
                return Ok(answered.contains(&true));
            }
        }
        Ok(false)
    }

    async fn change_job(&self, id: &str, change: impl Fn(Option<Job>) -> Option<Job>) -> Result<Option<Job>> {
        let mut retries = Retries::new();
        loop {
            let stored = self.store.get::<Job>(Key::new(PARTITION, id)).await?;
            let as_read = Expect::as_read(&stored);
            let Some(job) = change(stored.map(|stored| stored.value)) else { return Ok(None) };
            if self.store.try_commit(vec![Write::Put(job.record(self.now()), as_read)]).await? {
                return Ok(Some(job));
            }
            retries.wait().await?;
        }
    }
}
