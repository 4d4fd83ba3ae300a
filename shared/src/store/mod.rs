//! What the domain asks of a store: atomic steps on generic records, and no rules.

mod any_kind;
mod error;
mod kind;
mod record;

pub use any_kind::AnyKind;
use async_trait::async_trait;
pub use error::StoreError;
use jiff::SignedDuration;
pub use kind::{Kind, Upgrade};
pub use record::{Key, Listing, Record, Stamp, Stored};

/// The most writes that one [`Store::commit`] takes.
pub const MAX_WRITES: usize = 100;

/// Reads by key, which is all that following a link needs.
#[async_trait]
pub trait Partitions: Send + Sync {
    /// The records in `range`, read consistently, in order of their sort keys.
    async fn range(&self, range: Range) -> Result<Vec<Record>, StoreError>;

    /// Reads consistently. The answer has one place for each key, in order.
    async fn get_many(&self, keys: &[Key]) -> Result<Vec<Option<Record>>, StoreError>;
}

#[async_trait]
pub trait Store: Partitions {
    /// Applies every write or none, once, and durably. No key may appear twice.
    async fn commit(&self, writes: Vec<Write>) -> Result<Commit, StoreError>;

    /// Puts records whatever is there. Not atomic, but cheap in bulk.
    async fn overwrite(&self, records: Vec<Record>) -> Result<(), StoreError>;

    /// Up to `limit` records listed in `group` whose order is below `before`, highest first.
    /// May lag behind writes.
    async fn listed(&self, group: &str, before: Option<&str>, limit: usize) -> Result<Page, StoreError> {
        self.listed_above(group, "", before, limit).await
    }

    /// The same, but only those whose order is above `floor`, which is no record's.
    async fn listed_above(
        &self,
        group: &str,
        floor: &str,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Page, StoreError>;

    /// How long after a commit was sent its records are taken to be listed.
    fn index_lag(&self) -> SignedDuration;

    /// Walks every record, for jobs and migration. A request may take a few pages at most.
    async fn scan(&self, after: Option<&str>, limit: usize) -> Result<Page, StoreError>;

    /// How many commits it pays to have under way at once.
    fn parallelism(&self) -> usize;
}

impl dyn Store + '_ {
    pub async fn get_record(&self, key: Key) -> Result<Option<Record>, StoreError> {
        Ok(self.get_many(&[key]).await?.pop().flatten())
    }

    pub async fn get<T: Kind>(&self, key: Key) -> Result<Option<Stored<T>>, StoreError> {
        Ok(self.get_all(&[key]).await?.pop().flatten())
    }

    pub async fn get_all<T: Kind>(&self, keys: &[Key]) -> Result<Vec<Option<Stored<T>>>, StoreError> {
        self.get_many(keys).await?.into_iter().map(Stored::read).collect()
    }

    /// Whether the writes were applied; false means that a condition failed.
    pub async fn try_commit(&self, writes: Vec<Write>) -> Result<bool, StoreError> {
        Ok(self.commit(writes).await? == Commit::Done)
    }
}

#[derive(Clone, Debug)]
pub struct Range {
    pub partition: String,
    /// The lowest and highest sort key, both included.
    pub between: Option<(String, String)>,
    pub descending: bool,
    pub limit: usize,
}

impl Range {
    pub fn all(partition: impl Into<String>) -> Self {
        Self { partition: partition.into(), between: None, descending: false, limit: usize::MAX }
    }

    pub fn between(partition: impl Into<String>, low: impl Into<String>, high: impl Into<String>) -> Self {
        Self { between: Some((low.into(), high.into())), ..Self::all(partition) }
    }

    pub fn only(key: Key) -> Self {
        Self::between(key.partition, key.sort.clone(), key.sort)
    }

    #[must_use]
    pub fn first(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    #[must_use]
    pub fn last(self, limit: usize) -> Self {
        Self { limit, descending: true, ..self }
    }
}

/// A page may be short, or even empty, and still not be the last.
#[derive(Debug, Default)]
pub struct Page {
    pub records: Vec<Record>,
    /// Where to go on from, unless this is the end.
    pub next: Option<String>,
}

#[derive(Debug, PartialEq, Eq)]
#[must_use]
pub enum Commit {
    Done,
    /// Nothing was written. These are the positions of the writes whose condition failed.
    Refused(Vec<usize>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expect {
    Anything,
    Absent,
    Unchanged(Stamp),
}

impl Expect {
    pub fn still(record: Option<&Record>) -> Self {
        record.map_or(Self::Absent, |record| Self::Unchanged(record.stamp))
    }

    /// Expects the record to be as it was when it was read.
    pub fn as_read<T>(read: &Option<Stored<T>>) -> Self {
        read.as_ref().map_or(Self::Absent, |stored| Self::Unchanged(stored.stamp))
    }
}

#[derive(Clone, Debug)]
pub enum Write {
    Put(Record, Expect),
    Delete(Key, Expect),
    Check(Key, Expect),
}

impl Write {
    pub fn insert(record: Record) -> Self {
        Self::Put(record, Expect::Absent)
    }

    pub fn key(&self) -> &Key {
        match self {
            Self::Put(record, _) => &record.key,
            Self::Delete(key, _) | Self::Check(key, _) => key,
        }
    }

    pub fn expectation(&self) -> Expect {
        match self {
            Self::Put(_, expect) | Self::Delete(_, expect) | Self::Check(_, expect) => *expect,
        }
    }
}
