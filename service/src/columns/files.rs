//! Where files are kept, and the cache of their columns.

use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use quick_cache::sync::{Cache, DefaultLifecycle};
use quick_cache::{OptionsBuilder, Weighter};
use serde::{Deserialize, Serialize};
use shortstop_shared::store::{Store, StoreError};

use super::column::Column;
use super::encoding::{Excerpt, Footer, encode};
use super::in_store;
use super::table::{Field, Table};
use crate::secret::random_text;

/// Holds any footer, and all of a small file.
const TAIL_BYTES: u64 = 64 << 10;

/// Object storage, such as S3.
#[async_trait]
pub trait Buckets: Send + Sync {
    async fn put(&self, bucket: &str, name: &str, bytes: Bytes) -> Result<(), StoreError>;

    /// None if there is no such file, or no such bucket.
    async fn read(&self, bucket: &str, name: &str, range: Range<u64>) -> Result<Option<Bytes>, StoreError>;

    /// Succeeds if the file is not there.
    async fn delete(&self, bucket: &str, name: &str) -> Result<(), StoreError>;
}

pub struct FileSettings {
    /// Without them, a file that is in a bucket counts as lost.
    pub buckets: Option<Arc<dyn Buckets>>,
    /// For new files. Without one they go into the store.
    pub bucket: Option<String>,
    pub cache_bytes: u64,
}

impl Default for FileSettings {
    fn default() -> Self {
        Self { buckets: None, bucket: None, cache_bytes: 256 << 20 }
    }
}

/// It says where the file is, so that any host finds it, wherever that host puts its own.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileRef {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    bucket: Option<String>,
    pub name: String,
    bytes: u64,
}

pub struct Unsaved {
    pub file: FileRef,
    bytes: Bytes,
}

impl Unsaved {
    pub fn decode(&self, rows: u32, fields: &[Field]) -> Result<Table, StoreError> {
        let whole = Excerpt { start: 0, bytes: self.bytes.clone() };
        let table = Footer::parse(&whole).and_then(|footer| footer.decode(fields, rows, &whole));
        table.map_err(|error| unreadable(&self.file.name, error))
    }
}

/// What becomes of the columns that a read had to decode.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Caching {
    Keep,
    /// For background work, so that a server which nobody searches holds none.
    Discard,
}

type ColumnKey = (String, Field);

#[derive(Clone)]
struct ByBytes;

impl Weighter<ColumnKey, Arc<Column>> for ByBytes {
    fn weight(&self, _: &ColumnKey, column: &Arc<Column>) -> u64 {
        200 + column.bytes() as u64
    }
}

pub struct ColumnFiles {
    pub(super) store: Arc<dyn Store>,
    settings: FileSettings,
    /// A file never changes, so nothing here goes stale.
    cache: Cache<ColumnKey, Arc<Column>, ByBytes>,
}

impl ColumnFiles {
    pub fn new(store: Arc<dyn Store>, settings: FileSettings) -> Self {
        // One shard, since no entry can be larger than a shard.
        let mut options = OptionsBuilder::new();
        options.shards(1).estimated_items_capacity(1_000).weight_capacity(settings.cache_bytes);
        #[expect(clippy::expect_used, reason = "every option that it needs is given")]
        let options = options.build().expect("valid options");
        let cache = Cache::with_options(options, ByBytes, Default::default(), DefaultLifecycle::default());
        Self { store, settings, cache }
    }

    /// A host that has a bucket looks in no other, such as that of the stack which its table was migrated from.
    fn bucket_of<'a>(&'a self, file: &'a FileRef) -> Option<(&'a dyn Buckets, &'a str)> {
        let is_in_reach = self.settings.bucket.is_none() || self.settings.bucket == file.bucket;
        self.settings.buckets.as_deref().zip(file.bucket.as_deref()).filter(|_| is_in_reach)
    }

    /// Gives it a new name in `folder`.
    pub async fn encode(&self, folder: &str, table: Table) -> Result<Unsaved, StoreError> {
        let name = format!("{folder}/{}.parquet", random_text(12));
        let bytes = off_thread(&name, move || encode(&table)).await?;
        Ok(Unsaved {
            file: FileRef { bucket: self.settings.bucket.clone(), name, bytes: bytes.len() as u64 },
            bytes,
        })
    }

    pub(super) async fn put(&self, Unsaved { file, bytes }: Unsaved) -> Result<(), StoreError> {
        match self.bucket_of(&file) {
            Some((buckets, bucket)) => buckets.put(bucket, &file.name, bytes).await,
            None => in_store::put(&*self.store, &file.name, &bytes).await,
        }
    }

    pub(super) async fn delete(&self, file: &FileRef) -> Result<(), StoreError> {
        match self.bucket_of(file) {
            Some((buckets, bucket)) => buckets.delete(bucket, &file.name).await,
            None => in_store::delete(&*self.store, &file.name, file.bytes).await,
        }
    }

    /// Frees the memory of files that have been replaced.
    pub fn forget(&self, files: &[FileRef]) {
        self.cache.retain(|(name, _), _| files.iter().all(|file| file.name != *name));
    }

    async fn excerpt(&self, file: &FileRef, range: Range<u64>) -> Result<Excerpt, StoreError> {
        let start = range.start;
        let bytes = match self.bucket_of(file) {
            Some((buckets, bucket)) => buckets.read(bucket, &file.name, range).await?,
            None => in_store::read(&*self.store, &file.name, range).await?,
        };
        Ok(Excerpt { start, bytes: bytes.ok_or_else(|| unreadable(&file.name, "it is missing"))? })
    }

    /// At most two requests: for the footer, and for all that lies from the first uncached column to the last.
    /// A file that is missing or damaged is [`StoreError::Unreadable`].
    pub async fn read(
        &self,
        file: &FileRef,
        rows: u32,
        fields: &[Field],
        caching: Caching,
    ) -> Result<Table, StoreError> {
        let (mut table, mut uncached) = (Table::new(rows), Vec::new());
        for &field in fields {
            match self.cache.get(&(file.name.clone(), field)) {
                Some(column) => table.set(field, column),
                None if uncached.contains(&field) => {}
                None => uncached.push(field),
            }
        }
        if uncached.is_empty() {
            return Ok(table);
        }
        let tail = self.excerpt(file, file.bytes.saturating_sub(TAIL_BYTES)..file.bytes).await?;
        let footer = Footer::parse(&tail).map_err(|error| unreadable(&file.name, error))?;
        let mut span = file.bytes..0;
        for field in &uncached {
            let range = footer.range(*field).map_err(|error| unreadable(&file.name, error))?;
            span = span.start.min(range.start)..span.end.max(range.end);
        }
        let excerpt = if tail.holds(&span) { tail } else { self.excerpt(file, span).await? };
        let decoded = off_thread(&file.name, move || footer.decode(&uncached, rows, &excerpt)).await?;
        for (field, column) in decoded.columns.iter().filter(|_| caching == Caching::Keep) {
            self.cache.insert((file.name.clone(), *field), column.clone());
        }
        table.join(decoded);
        Ok(table)
    }
}

fn unreadable(name: &str, why: impl ToString) -> StoreError {
    StoreError::Unreadable(format!("the file {name}: {}", why.to_string()))
}

async fn off_thread<T: Send + 'static>(
    name: &str,
    work: impl FnOnce() -> parquet::errors::Result<T> + Send + 'static,
) -> Result<T, StoreError> {
    let outcome = tokio::task::spawn_blocking(work).await.map_err(|error| unreadable(name, error))?;
    outcome.map_err(|error| unreadable(name, error))
}
