//! Removing the files that no manifest names. Each is promised for removal before it is written, and the
//! commit that names it takes the promise back. So no crash leaves a file behind, and nothing lists a bucket.

use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use shortstop_shared::clock::after;
use shortstop_shared::store::{Expect, Key, Kind, Range, Record, StoreError, Write};

use super::files::{ColumnFiles, FileRef, Unsaved};
use crate::secret::dated_id;

const PARTITION: &str = "disposals";
/// Longer than any request that holds the manifest before last, and than any writer takes.
const KEPT_FOR: SignedDuration = SignedDuration::from_mins(3);
const AT_A_TIME: usize = 100;
const FILES_AT_ONCE: usize = 8;

#[derive(Serialize, Deserialize)]
pub(super) struct Disposal(Vec<FileRef>);

impl Kind for Disposal {
    const KIND: &'static str = "disposal";
}

fn record(files: Vec<FileRef>, now: Timestamp) -> Record {
    Record::of(Key::new(PARTITION, dated_id(after(now, KEPT_FOR))), &Disposal(files))
}

impl ColumnFiles {
    /// Writes `new`. Returns what to commit with the manifest that names them, and no longer names `replaced`.
    pub async fn exchange(
        &self,
        new: Vec<Unsaved>,
        replaced: Vec<FileRef>,
        now: Timestamp,
    ) -> Result<Vec<Write>, StoreError> {
        let mut writes = Vec::new();
        if !new.is_empty() {
            let promise = record(new.iter().map(|new| new.file.clone()).collect(), now);
            writes.push(Write::Delete(promise.key.clone(), Expect::Unchanged(promise.stamp)));
            self.store.try_commit(vec![Write::insert(promise)]).await?;
            let putting: Vec<_> = new.into_iter().map(|file| self.put(file)).collect();
            stream::iter(putting).buffer_unordered(FILES_AT_ONCE).try_collect::<()>().await?;
        }
        writes.extend((!replaced.is_empty()).then(|| Write::insert(record(replaced, now))));
        Ok(writes)
    }

    /// Removes some of the files whose time has come. Returns whether more may be waiting.
    pub async fn dispose(&self, now: Timestamp) -> Result<bool, StoreError> {
        let due = self.store.range(Range::between(PARTITION, "0", dated_id(now)).first(AT_A_TIME)).await?;
        for record in &due {
            let disposal = record.read().unwrap_or(Disposal(Vec::new()));
            // A new stamp first, so that a writer who was held up cannot name the files after all.
            let taken = Write::Put(record.rewritten(&disposal), Expect::Unchanged(record.stamp));
            if self.store.try_commit(vec![taken]).await? {
                for file in &disposal.0 {
                    self.delete(file).await?;
                }
                self.store.try_commit(vec![Write::Delete(record.key.clone(), Expect::Anything)]).await?;
            }
        }
        Ok(due.len() == AT_A_TIME)
    }
}
