//! The store on SQLite: one writer that groups commits, and readers that never wait for it.

mod backup;
mod database;
mod readers;
mod rows;
mod schema;
mod staging;
mod writer;

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
pub use backup::restore;
use readers::Readers;
use shortstop_shared::store::{
    Commit, Expect, Key, Page, Partitions, Range, Record, Store, StoreError, Write,
};
use shortstop_shared::{SignedDuration, Timestamp};
use writer::Writer;

/// Up to this many point reads cost less than a hand-over to another thread.
const INLINE_READS: usize = 128;
const SWEEP_BATCH: usize = 500;

pub struct SqliteStore {
    // Dropped first: the last connection to close folds the log into the database, which a reader cannot do.
    readers: Arc<Readers>,
    writer: Writer,
}

impl SqliteStore {
    /// Opens the database in `folder`, creating both if need be.
    pub fn open(folder: &Path) -> Result<Self, StoreError> {
        let file = database::prepare_folder(folder)?;
        let writer = Writer::start(database::open_writer(&file)?).map_err(database::io_failure)?;
        Ok(Self { readers: Readers::new(file), writer })
    }

    pub fn exists(folder: &Path) -> bool {
        folder.join(database::FILE_NAME).exists()
    }

    /// Removes the records whose TTL has passed, as DynamoDB does by itself. Returns how many.
    pub async fn sweep(&self, now: Timestamp) -> Result<usize, StoreError> {
        let mut removed = 0;
        loop {
            let lapsed = self
                .readers
                .aside(move |connection| rows::lapsed(connection, now.as_second(), SWEEP_BATCH))
                .await?;
            let count = lapsed.len();
            // A record rewritten meanwhile fails its condition, and the batch is read again.
            let removals =
                lapsed.into_iter().map(|(key, stamp)| Write::Delete(key, Expect::Unchanged(stamp)));
            if count == 0 {
                return Ok(removed);
            } else if self.commit(removals.collect()).await? == Commit::Done {
                removed += count;
            }
        }
    }
}

#[async_trait]
impl Partitions for SqliteStore {
    async fn range(&self, range: Range) -> Result<Vec<Record>, StoreError> {
        // A whole partition is only ever asked for when it is small, as a link's is.
        if range.between.as_ref().is_none_or(|(low, high)| low == high) {
            return self.readers.small(move |connection| rows::range(connection, &range)).await;
        }
        self.readers.aside(move |connection| rows::range(connection, &range)).await
    }

    async fn get_many(&self, keys: &[Key]) -> Result<Vec<Option<Record>>, StoreError> {
        if keys.is_empty() {
            return Ok(Vec::new());
        } else if keys.len() <= INLINE_READS {
            return self.readers.inline(|connection| rows::get_many(connection, keys));
        }
        let keys = keys.to_vec();
        self.readers.aside(move |connection| rows::get_many(connection, &keys)).await
    }
}

#[async_trait]
impl Store for SqliteStore {
    async fn commit(&self, writes: Vec<Write>) -> Result<Commit, StoreError> {
        self.writer.commit(writes).await
    }

    async fn overwrite(&self, records: Vec<Record>) -> Result<(), StoreError> {
        let writes = records.into_iter().map(|record| Write::Put(record, Expect::Anything));
        self.commit(writes.collect()).await.map(drop)
    }

    async fn listed_above(
        &self,
        group: &str,
        floor: &str,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Page, StoreError> {
        let (group, floor, before) = (group.to_owned(), floor.to_owned(), before.map(str::to_owned));
        self.readers
            .aside(move |connection| rows::listed(connection, &group, &floor, before.as_deref(), limit))
            .await
    }

    async fn scan(&self, after: Option<&str>, limit: usize) -> Result<Page, StoreError> {
        // A position from another kind of store, as a migrated job has, starts the scan again.
        let after = after.and_then(|id| id.parse().ok()).unwrap_or(0);
        self.readers.aside(move |connection| rows::scan(connection, after, limit)).await
    }

    fn index_lag(&self) -> SignedDuration {
        SignedDuration::ZERO
    }

    fn parallelism(&self) -> usize {
        1_000
    }
}
