//! The journal makes a batch of clicks durable with one file, however many workspaces it touches.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use shortstop_shared::error::{Error, ErrorCode, Result};
use shortstop_shared::store::{Commit, Expect, Key, Kind, Range, Record, Write};

use super::intake::Batch;
use crate::Service;
use crate::columns::{Contents, FileRef};
use crate::secret::{dated_id, digest};

const ENTRIES: &str = "click-journal";

/// A batch that is in no workspace's log yet.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Entry {
    pub id: String,
    pub file: FileRef,
    pub rows: u32,
}

impl Kind for Entry {
    const KIND: &'static str = "click-batch";
}

impl Entry {
    pub fn key(&self) -> Key {
        Key::new(ENTRIES, &self.id)
    }

    /// For one whose file cannot be read, so that the file can still be found.
    pub fn set_aside(&self) -> Write {
        Write::Put(Record::of(Key::new(format!("damaged-{ENTRIES}"), &self.id), self), Expect::Anything)
    }

    pub fn oldest(count: usize) -> Range {
        Range::all(ENTRIES).first(count)
    }
}

/// Says that a source has been counted. Format 1 wrote one for each part of a source, with its round.
#[derive(Serialize, Deserialize)]
pub(super) struct CountedMarker(pub u64);

impl Kind for CountedMarker {
    const KIND: &'static str = "counted";
}

impl CountedMarker {
    pub fn key(source: &str, part: &str) -> Key {
        Key::new(format!("counted#{}", digest(&[source, part])), Self::KIND)
    }
}

impl Service {
    /// Counts a source, such as an access log, unless that has been done. After `forget_at` it cannot come again.
    pub async fn count_once(&self, source: &str, forget_at: Timestamp, batch: &Batch) -> Result<()> {
        // Where format 1 marked a source's first part, so that what it counted is known too.
        let marker = Record::of(CountedMarker::key(source, "0"), &CountedMarker(1)).kept_until(forget_at);
        if batch.visits() == 0 || self.store.get_record(marker.key.clone()).await?.is_some() {
            return Ok(());
        }
        self.append(batch, vec![Write::insert(marker)]).await
    }

    /// Commits the batch with `once`. If one of those conditions fails, an earlier try has done so.
    pub(super) async fn append(&self, batch: &Batch, once: Vec<Write>) -> Result<()> {
        self.append_rows(self.journal_rows(batch).await?, once).await
    }

    pub(super) async fn append_rows(&self, rows: crate::columns::Table, once: Vec<Write>) -> Result<()> {
        let (conditions, mut writes) = (once.len(), once);
        if rows.rows > 0 {
            let (count, new) = (rows.rows, self.files.encode("clicks/journal", rows).await?);
            let entry = Entry { id: dated_id(self.now()), file: new.file.clone(), rows: count };
            writes.push(Write::Put(Record::of(entry.key(), &entry), Expect::Anything));
            writes.extend(
                self.files.exchange(vec![new], (Vec::new(), Contents::Irreplaceable), self.now()).await?,
            );
        }
        match self.store.commit(writes).await? {
            Commit::Refused(failed) if failed.iter().all(|place| *place >= conditions) => {
                Err(Error::new(ErrorCode::Contended, "A file of clicks took too long to write."))
            }
            _ => Ok(()),
        }
    }
}
