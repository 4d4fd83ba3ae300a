//! A job's parameters and progress, as they are stored.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use shortstop_shared::clock::{after, days};
use shortstop_shared::error::Result;
use shortstop_shared::store::{Expect, Key, Kind, Record, Upgrade, Write};

use super::pass::Pass;

pub const PARTITION: &str = "jobs";
/// By then every cache and index has caught up with what the job was asked for.
const SETTLING: SignedDuration = SignedDuration::from_secs(60);

pub fn key(id: &str) -> Key {
    Key::new(PARTITION, id)
}

/// `{name: parameters}`, or the name alone for a job that has none.
#[derive(Clone, Serialize, Deserialize)]
pub struct Task(Value);

impl Task {
    pub fn new(name: &str, parameters: Value) -> Self {
        Self(if parameters.is_null() { json!(name) } else { json!({ name: parameters }) })
    }

    /// None if the task is another job's.
    pub fn parameters_for(&self, name: &str) -> Option<&Value> {
        if self.0 == name { Some(&Value::Null) } else { self.0.get(name) }
    }
}

/// A job runs at once, and again after [`SETTLING`] for what slipped in meanwhile.
#[derive(Clone, Serialize, Deserialize)]
pub struct JobRecord {
    pub task: Task,
    pub requested_at: Timestamp,
    /// Counts requests, since a clock cannot order a request and a pass in the same millisecond.
    pub requests: u64,
    pub pass: Option<Pass>,
    pub last_pass: Option<Pass>,
    pub taken_down: u64,
    #[serde(default)]
    pub moved: u64,
}

impl Kind for JobRecord {
    const KIND: &'static str = "job";
    const UPGRADES: &'static [Upgrade] = &[Upgrade::Unchanged];

    /// An older program would end a pass that goes round at the last page.
    fn version(&self) -> u32 {
        if self.pass.as_ref().is_some_and(|pass| pass.round.is_some()) { 2 } else { 1 }
    }
}

impl JobRecord {
    pub fn is_done(&self) -> bool {
        self.last_pass.as_ref().is_some_and(|pass| pass.requests == self.requests)
    }

    /// In the latest pass.
    pub fn examined(&self) -> u64 {
        let pass = if self.is_done() { &self.last_pass } else { &self.pass };
        pass.as_ref().map_or_default(|pass| pass.examined)
    }

    fn settles_at(&self) -> Timestamp {
        after(self.requested_at, SETTLING)
    }

    pub fn is_settled(&self) -> bool {
        self.is_done() && self.last_pass.as_ref().is_some_and(|pass| pass.began_at >= self.settles_at())
    }

    /// Whether another pass would have to follow this one, and could begin now.
    pub fn is_outdated(&self, pass: &Pass, now: Timestamp) -> bool {
        pass.requests != self.requests || (pass.began_at < self.settles_at() && now >= self.settles_at())
    }

    pub fn is_due(&self, now: Timestamp) -> bool {
        !self.is_done() || (!self.is_settled() && now >= self.settles_at())
    }

    pub fn record(&self, id: &str, now: Timestamp) -> Record {
        Record::of(key(id), self).kept_until(self.is_settled().then(|| after(now, days(7))))
    }
}

/// After a restore, a job that the old store had not finished begins again.
pub(crate) fn carry_over(old: &Record, restored: Option<&Record>) -> Result<Vec<Write>> {
    let (job, known) = (old.read::<JobRecord>()?, restored.map(Record::read::<JobRecord>).transpose()?);
    let is_due = !job.is_done() && known.is_none_or(|known| known.requested_at < job.requested_at);
    let afresh = old.rewritten(&JobRecord { pass: None, ..job });
    Ok(is_due.then(|| Write::Put(afresh, Expect::still(restored))).into_iter().collect())
}

/// Any record as a migration copies it. Another store scans in another order, so a job's pass begins again.
pub(crate) fn for_another_store(record: Record) -> Record {
    match record.is::<JobRecord>().then(|| record.read()) {
        Some(Ok(job @ JobRecord { pass: Some(_), .. })) => record.rewritten(&JobRecord { pass: None, ..job }),
        _ => record,
    }
}
