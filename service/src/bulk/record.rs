//! A bulk change as it is stored: the job, its links in pages, and what it could not change.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use shortstop_shared::clock::{after, days};
use shortstop_shared::link::{LinkKey, WorkspaceId};
use shortstop_shared::store::{Expect, Key, Kind, Record, Write};

use super::change::CheckedChange;
use crate::accounts::{Mandate, is_id};
use crate::catalog::Filter;
use crate::jobs::JobStatus;
use crate::secret::{dated_id, digest};

const PREFIX: &str = "bulk-";
pub const RUNNING: &str = "bulk-running";
pub const FAILURE_PREFIX: &str = "failure#";
pub const UNDOABLE_FOR: SignedDuration = days(30);
/// With time for an undo that begins on the last day.
const KEPT_FOR: SignedDuration = days(35);

pub fn is_bulk_job(id: &str) -> bool {
    id.starts_with(PREFIX) && is_id(id)
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    /// Without `codes`, which the pages hold.
    Edit {
        filter: Filter,
        change: Box<CheckedChange>,
    },
    Move {
        filter: Filter,
        to: WorkspaceId,
    },
    /// Its rows came in requests, and were changed there and then.
    Update,
    /// It goes through the pages of the job `of`. The last one waits until `settled_at`, in case that job is still moving it.
    Undo {
        of: String,
        moved_to: Option<WorkspaceId>,
        settled_at: Option<Timestamp>,
    },
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Counts {
    pub changed: u64,
    pub skipped: u64,
    pub failed: u64,
}

impl Counts {
    pub fn add(&mut self, other: Self) {
        (self.changed, self.skipped, self.failed) =
            (self.changed + other.changed, self.skipped + other.skipped, self.failed + other.failed);
    }

    pub fn examined(self) -> u64 {
        self.changed + self.skipped + self.failed
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct BulkJob {
    pub id: String,
    pub mandate: Mandate,
    pub requested_at: Timestamp,
    pub description: String,
    pub task: Task,
    pub total: u64,
    pub pages: u32,
    pub pages_done: u32,
    pub counts: Counts,
    pub stopped_because: Option<String>,
    pub undone_by: Option<String>,
}

impl Kind for BulkJob {
    const KIND: &'static str = "bulk-job";
}

impl BulkJob {
    /// With no links yet.
    pub fn new(mandate: Mandate, description: String, task: Task, now: Timestamp) -> Self {
        Self {
            id: format!("{PREFIX}{}", dated_id(now)),
            mandate,
            requested_at: now,
            description,
            task,
            total: 0,
            pages: 0,
            pages_done: 0,
            counts: Counts::default(),
            stopped_because: None,
            undone_by: None,
        }
    }

    pub fn partition(id: &str) -> String {
        format!("bulk#{id}")
    }

    pub fn key(id: &str) -> Key {
        Key::new(Self::partition(id), Self::KIND)
    }

    pub fn group(workspace: &WorkspaceId) -> String {
        format!("bulk-jobs#{workspace}")
    }

    /// The job whose pages and undo entries it goes through: itself, or the one that it undoes.
    pub fn original(&self) -> &str {
        if let Task::Undo { of, .. } = &self.task { of } else { &self.id }
    }

    pub fn status(&self) -> JobStatus {
        match self.stopped_because {
            Some(_) => JobStatus::Stopped,
            None if self.pages_done < self.pages => JobStatus::Running,
            None => JobStatus::Done,
        }
    }

    pub fn is_undoable(&self, now: Timestamp) -> bool {
        !matches!(self.task, Task::Undo { .. })
            && self.undone_by.is_none()
            && now < after(self.requested_at, UNDOABLE_FOR)
    }

    /// Of it and all its records.
    pub fn kept_until(&self) -> Timestamp {
        after(self.requested_at, KEPT_FOR)
    }

    /// The job, with its place among those that run.
    pub fn writes(&self, as_read: Expect) -> Vec<Write> {
        let record = Record::of(Self::key(&self.id), self).kept_until(self.kept_until());
        let running = Key::new(RUNNING, format!("{}#{}", self.mandate.workspace, self.id));
        let running = match self.status() {
            JobStatus::Running => {
                Write::Put(Record::of(running, &Running(self.id.clone())), Expect::Anything)
            }
            JobStatus::Done | JobStatus::Stopped => Write::Delete(running, Expect::Anything),
        };
        vec![Write::Put(record.listed(Self::group(&self.mandate.workspace), &self.id), as_read), running]
    }

    pub fn page(&self, number: u32, keys: &[LinkKey]) -> Write {
        let record = Record::of(KeyPage::key(&self.id, number), &KeyPage(keys.to_vec()));
        Write::Put(record.kept_until(self.kept_until()), Expect::Anything)
    }

    pub fn failure(&self, failure: &Failure) -> Write {
        let key = Key::new(
            Self::partition(&self.id),
            format!("{FAILURE_PREFIX}{}", digest(&[&failure.link.to_string()])),
        );
        Write::Put(Record::of(key, failure).kept_until(self.kept_until()), Expect::Anything)
    }
}

/// The id of a job that has pages left.
#[derive(Serialize, Deserialize)]
pub struct Running(pub String);

impl Kind for Running {
    const KIND: &'static str = "bulk-running";
}

#[derive(Serialize, Deserialize)]
pub struct KeyPage(pub Vec<LinkKey>);

impl Kind for KeyPage {
    const KIND: &'static str = "bulk-page";
}

impl KeyPage {
    pub fn key(job: &str, number: u32) -> Key {
        Key::new(format!("bulk#{job}#{number}"), Self::KIND)
    }

    /// Each is one step's work, and fits a DynamoDB item.
    pub fn split(mut keys: &[LinkKey]) -> Vec<&[LinkKey]> {
        let mut pages = Vec::new();
        while !keys.is_empty() {
            let mut bytes = 0;
            let fits = |key: &&LinkKey| {
                bytes += key.1.as_str().len();
                bytes < 300_000
            };
            let length = keys.iter().take(2_000).take_while(fits).count();
            pages.extend(keys.split_off(..length));
        }
        pages
    }
}

#[derive(Serialize, Deserialize)]
pub struct Failure {
    pub link: LinkKey,
    pub error: String,
    pub detail: String,
}

impl Kind for Failure {
    const KIND: &'static str = "bulk-failure";
}
