//! Several lists that are each in order of time, read as one.

use std::collections::VecDeque;

use futures_util::{StreamExt, TryStreamExt, stream};
use shortstop_shared::link::{Link, WorkspaceId};
use shortstop_shared::store::{Page, Range, Record, Store, StoreError};

use super::event::{ALL_ENTRIES, partition};

const READS_AT_ONCE: usize = 16;
/// Shared among the sources that are read together.
const RECORDS_AT_ONCE: usize = 2_000;

pub enum Source {
    OneLog(WorkspaceId),
    EveryLog,
    Links(WorkspaceId),
}

/// Begins with the time in milliseconds, whatever the source.
pub fn order(record: &Record) -> &str {
    record.listing.as_ref().map_or(&record.key.sort, |listing| &listing.order)
}

struct Reader {
    source: Source,
    waiting: VecDeque<Record>,
    /// Where to read on from, unless all has been read.
    next: Option<String>,
}

impl Reader {
    fn must_read(&self) -> bool {
        self.waiting.is_empty() && self.next.is_some()
    }

    /// Returns how many records it got.
    async fn read(&mut self, store: &dyn Store, limit: usize) -> Result<usize, StoreError> {
        let before = self.next.as_deref();
        let page = match &self.source {
            Source::EveryLog => store.listed(ALL_ENTRIES, before, limit).await?,
            Source::Links(workspace) => store.listed(&Link::owner_group(workspace), before, limit).await?,
            Source::OneLog(workspace) => {
                // A range includes its ends.
                let range = Range::between(partition(Some(workspace)), "0", before.unwrap_or_default());
                let mut records = store.range(range.last(limit + 1)).await?;
                let next = records.get(limit).map(|last| last.key.sort.clone());
                records.retain(|record| Some(record.key.sort.as_str()) != before);
                Page { records, next }
            }
        };
        (self.waiting, self.next) = (page.records.into(), page.next);
        Ok(self.waiting.len())
    }
}

pub struct Merge<'a> {
    store: &'a dyn Store,
    readers: Vec<Reader>,
    /// How many records have been read.
    pub examined: usize,
}

impl<'a> Merge<'a> {
    pub fn new(store: &'a dyn Store, sources: impl Iterator<Item = Source>, before: &str) -> Self {
        let reader = |source| Reader { source, waiting: VecDeque::new(), next: Some(before.to_owned()) };
        Self { store, readers: sources.map(reader).collect(), examined: 0 }
    }

    /// The newest that is left. `wanted` says how many more are likely to be asked for.
    pub async fn next(&mut self, wanted: usize) -> Result<Option<Record>, StoreError> {
        while let due @ 1.. = self.readers.iter().filter(|reader| reader.must_read()).count() {
            let limit = wanted.max(self.examined).clamp(1, RECORDS_AT_ONCE / due);
            let due = self.readers.iter_mut().filter(|reader| reader.must_read());
            let reads: Vec<_> = due.map(|reader| reader.read(self.store, limit)).collect();
            let counts: Vec<_> = stream::iter(reads).buffer_unordered(READS_AT_ONCE).try_collect().await?;
            self.examined += counts.into_iter().sum::<usize>();
        }
        let heads = self.readers.iter().filter_map(|reader| reader.waiting.front());
        let Some(newest) = heads.map(order).max().map(str::to_owned) else { return Ok(None) };
        // A creation can be both a link and an entry, and then the entry knows where it was made.
        let alike = self
            .readers
            .iter_mut()
            .filter_map(|reader| reader.waiting.pop_front_if(|head| order(head) == newest));
        Ok(alike.min_by_key(Record::is::<Link>))
    }
}
