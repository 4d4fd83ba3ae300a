//! Removing the files that no manifest names. Each is promised for removal before it is written, and the
//! commit that names it takes the promise back. So no crash leaves a file behind, and nothing lists a bucket.

use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use shortstop_shared::clock::{after, days};
use shortstop_shared::store::{Expect, Key, Kind, Range, Record, StoreError, Write};

use super::files::{ColumnFiles, FileRef, Unsaved};
use crate::secret::dated_id;

const PARTITION: &str = "disposals";
/// Longer than any request that holds the manifest before last, and than any writer takes.
const KEPT_FOR: SignedDuration = SignedDuration::from_mins(3);
/// A table can be restored to 35 days ago, and its manifests must then find their files.
const RESTORABLE_FOR: SignedDuration = days(36);
const AT_A_TIME: usize = 100;
const FILES_AT_ONCE: usize = 8;

#[derive(Serialize, Deserialize)]
pub(super) struct Disposal(Vec<FileRef>);

impl Kind for Disposal {
    const KIND: &'static str = "disposal";
}

/// What files that are being replaced hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Contents {
    Rebuildable,
    Irreplaceable,
}

fn record(files: Vec<FileRef>, due: Timestamp) -> Record {
    Record::of(Key::new(PARTITION, dated_id(due)), &Disposal(files))
}

impl ColumnFiles {
    /// Writes `new`. Returns what to commit with the manifest that names them, and no longer names `replaced`.
    pub async fn exchange(
        &self,
        new: Vec<Unsaved>,
        (replaced, contents): (Vec<FileRef>, Contents),
        now: Timestamp,
    ) -> Result<Vec<Write>, StoreError> {
        let mut writes = Vec::new();
        if !new.is_empty() {
            let promise = record(new.iter().map(|new| new.file.clone()).collect(), after(now, KEPT_FOR));
            writes.push(Write::Delete(promise.key.clone(), Expect::Unchanged(promise.stamp)));
            self.store.try_commit(vec![Write::insert(promise)]).await?;
            let putting: Vec<_> = new.into_iter().map(|file| self.put(file)).collect();
            stream::iter(putting).buffer_unordered(FILES_AT_ONCE).try_collect::<()>().await?;
        }
        self.forget(&replaced);
        // A file in the store is restored with it.
        let is_kept = contents == Contents::Irreplaceable && replaced.iter().any(FileRef::is_in_bucket);
        let due = after(now, if is_kept { RESTORABLE_FOR } else { KEPT_FOR });
        writes.extend((!replaced.is_empty()).then(|| Write::insert(record(replaced, due))));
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
