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
use super::in_store;
use super::reading::{Excerpt, Footer};
use super::table::{Field, Table};
use super::writing::FileWriter;
use crate::secret::random_text;

/// Holds most footers, and all of a small file.
const TAIL_BYTES: u64 = 64 << 10;
const OPEN_FILES: usize = 256;

/// Object storage, such as S3.
#[async_trait]
pub trait Buckets: Send + Sync {
    async fn put(&self, bucket: &str, name: &str, bytes: Bytes) -> Result<(), StoreError>;

    /// None if there is no such file, or no such bucket.
    async fn read(&self, bucket: &str, name: &str, range: Range<u64>) -> Result<Option<Bytes>, StoreError>;

    /// Succeeds if the file is not there.
    async fn delete(&self, bucket: &str, name: &str) -> Result<(), StoreError>;
}

#[derive(Clone)]
pub struct FileSettings {
    /// Without them, a file that is in a bucket counts as lost.
    pub buckets: Option<Arc<dyn Buckets>>,
    /// For new files. Without one they go into the store.
    pub bucket: Option<String>,
    pub cache_bytes: u64,
}

impl Default for FileSettings {
    fn default() -> Self {
        Self { buckets: None, bucket: None, cache_bytes: 512 << 20 }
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

impl FileRef {
    pub fn is_in_bucket(&self) -> bool {
        self.bucket.is_some()
    }
}

pub struct Unsaved {
    pub file: FileRef,
    bytes: Bytes,
}

impl Unsaved {
    pub fn decode(&self, fields: &[Field]) -> Result<Table, StoreError> {
        let whole = Excerpt { start: 0, bytes: self.bytes.clone() };
        let table = Footer::parse(&whole).and_then(|footer| footer.decode(0, fields, &whole));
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

/// A file whose footer has been read.
pub struct OpenFile {
    file: FileRef,
    pub footer: Footer,
    tail: Excerpt,
}

/// A file's name, a row group and a column.
type ColumnKey = (String, usize, Field);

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
    open_files: Cache<String, Arc<OpenFile>>,
}

impl ColumnFiles {
    pub fn new(store: Arc<dyn Store>, settings: FileSettings) -> Self {
        // One shard, since no entry can be larger than a shard.
        let mut options = OptionsBuilder::new();
        options.shards(1).estimated_items_capacity(1_000).weight_capacity(settings.cache_bytes);
        #[expect(clippy::expect_used, reason = "every option that it needs is given")]
        let options = options.build().expect("valid options");
        let cache = Cache::with_options(options, ByBytes, Default::default(), DefaultLifecycle::default());
        Self { store, settings, cache, open_files: Cache::new(OPEN_FILES) }
    }

    /// The files of another store's manifests, as in a restore.
    pub fn beside(&self, store: Arc<dyn Store>) -> Self {
        Self::new(store, FileSettings { cache_bytes: 0, ..self.settings.clone() })
    }

    /// A host that has a bucket looks in no other, such as that of the stack which its table was migrated from.
    fn bucket_of<'a>(&'a self, file: &'a FileRef) -> Option<(&'a dyn Buckets, &'a str)> {
        let is_in_reach = self.settings.bucket.is_none() || self.settings.bucket == file.bucket;
        self.settings.buckets.as_deref().zip(file.bucket.as_deref()).filter(|_| is_in_reach)
    }

    /// Gives it a new name in `folder`.
    pub fn name(&self, folder: &str, bytes: Vec<u8>) -> Unsaved {
        let name = format!("{folder}/{}.parquet", random_text(12));
        let file = FileRef { bucket: self.settings.bucket.clone(), name, bytes: bytes.len() as u64 };
        Unsaved { file, bytes: bytes.into() }
    }

    /// As a file of one row group.
    pub async fn encode(&self, folder: &str, table: Table) -> Result<Unsaved, StoreError> {
        let encode = move || {
            let mut writer = FileWriter::new(Vec::new(), &table.fields())?;
            writer.add(&table)?;
            writer.finish()
        };
        Ok(self.name(folder, off_thread(folder, encode).await?))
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
    pub(super) fn forget(&self, files: &[FileRef]) {
        self.cache.retain(|(name, ..), _| files.iter().all(|file| file.name != *name));
        files.iter().for_each(|file| _ = self.open_files.remove(&file.name));
    }

    async fn excerpt(&self, file: &FileRef, range: Range<u64>) -> Result<Excerpt, StoreError> {
        let start = range.start;
        let bytes = match self.bucket_of(file) {
            Some((buckets, bucket)) => buckets.read(bucket, &file.name, range).await?,
            None => in_store::read(&*self.store, &file.name, range).await?,
        };
        Ok(Excerpt { start, bytes: bytes.ok_or_else(|| unreadable(&file.name, "it is missing"))? })
    }

    /// A file that is missing or damaged is [`StoreError::Unreadable`], here and in every read.
    pub async fn open(&self, file: &FileRef, caching: Caching) -> Result<Arc<OpenFile>, StoreError> {
        if let Some(open) = self.open_files.get(&file.name) {
            return Ok(open);
        }
        let end_of = |length: u64| self.excerpt(file, file.bytes.saturating_sub(length)..file.bytes);
        let mut tail = end_of(TAIL_BYTES).await?;
        let footer = match Footer::parse(&tail) {
            Err(_) if let Some(length) = tail.footer_length().filter(|length| *length > TAIL_BYTES) => {
                tail = end_of(length).await?;
                Footer::parse(&tail)
            }
            footer => footer,
        };
        let footer = footer.map_err(|error| unreadable(&file.name, error))?;
        let open = Arc::new(OpenFile { file: file.clone(), footer, tail });
        if caching == Caching::Keep {
            self.open_files.insert(file.name.clone(), open.clone());
        }
        Ok(open)
    }

    /// The columns that are cached, and the fields of the others.
    fn cached(&self, (file, group): (&FileRef, usize), rows: u32, fields: &[Field]) -> (Table, Vec<Field>) {
        let (mut table, mut uncached) = (Table::new(rows), Vec::new());
        for &field in fields {
            match self.cache.get(&(file.name.clone(), group, field)) {
                Some(column) => table.set(field, column),
                None if uncached.contains(&field) => {}
                None => uncached.push(field),
            }
        }
        (table, uncached)
    }

    /// For a file of one row group, which is not opened if its columns are cached.
    pub async fn read(
        &self,
        file: &FileRef,
        rows: u32,
        fields: &[Field],
        caching: Caching,
    ) -> Result<Table, StoreError> {
        match self.cached((file, 0), rows, fields) {
            (table, uncached) if uncached.is_empty() => Ok(table),
            _ => self.read_group(&self.open(file, Caching::Discard).await?, 0, fields, caching).await,
        }
    }

    /// At most one request, for all that lies from the first uncached column to the last.
    pub async fn read_group(
        &self,
        open: &Arc<OpenFile>,
        group: usize,
        fields: &[Field],
        caching: Caching,
    ) -> Result<Table, StoreError> {
        let OpenFile { file, footer, tail } = &**open;
        let (mut table, uncached) = self.cached((file, group), footer.rows(group), fields);
        if uncached.is_empty() {
            return Ok(table);
        }
        let mut span = file.bytes..0;
        for field in &uncached {
            let range = footer.range(group, *field).map_err(|error| unreadable(&file.name, error))?;
            span = span.start.min(range.start)..span.end.max(range.end);
        }
        let excerpt = if tail.holds(&span) { tail.clone() } else { self.excerpt(file, span).await? };
        let open = open.clone();
        let decoded = off_thread(&file.name, move || open.footer.decode(group, &uncached, &excerpt)).await?;
        for (field, column) in decoded.columns.iter().filter(|_| caching == Caching::Keep) {
            self.cache.insert((file.name.clone(), group, *field), column.clone());
        }
        table.join(decoded);
        Ok(table)
    }

    /// Every row group.
    pub async fn read_all(&self, file: &FileRef, fields: &[Field]) -> Result<Vec<Table>, StoreError> {
        let (open, mut tables) = (self.open(file, Caching::Discard).await?, Vec::new());
        for group in open.footer.groups() {
            tables.push(self.read_group(&open, group, fields, Caching::Discard).await?);
        }
        Ok(tables)
    }
}

/// Copies a file that is in a bucket into `store`, and has `file` say so.
pub async fn copy_into(
    store: &dyn Store,
    file: &mut FileRef,
    buckets: &dyn Buckets,
) -> Result<(), StoreError> {
    let Some(bucket) = &file.bucket.take() else { return Ok(()) };
    let bytes = buckets.read(bucket, &file.name, 0..file.bytes).await?;
    in_store::put(store, &file.name, &bytes.ok_or_else(|| unreadable(&file.name, "it is missing"))?).await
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
