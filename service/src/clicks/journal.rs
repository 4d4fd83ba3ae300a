//! The journal makes `serve`'s clicks durable with one small write, however many links they touch.
//! Entries are folded into the links' counts later, many at a time.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use shortstop_shared::error::Result;
use shortstop_shared::store::{Expect, Key, Kind, Range, Record, Write};

use super::counting::Batch;
use super::tally::Tally;
use crate::Service;
use crate::secret::dated_id;

const ENTRIES: &str = "journal";
/// Bounds the memory of one fold.
const ENTRIES_IN_A_FOLD: usize = 64;

/// Fixes which entries make up a round before any is counted, so that whoever finds it can finish it.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Fold {
    round: u64,
    entries: Vec<String>,
    is_counted: bool,
}

impl Kind for Fold {
    const KIND: &'static str = "journal-fold";
}

/// The entries waiting, without their bulk.
#[derive(Serialize, Deserialize)]
pub(super) struct PendingEntry;

impl Kind for PendingEntry {
    const KIND: &'static str = "journal-waiting";
}

fn fold_key() -> Key {
    Key::new(ENTRIES, "fold")
}

fn waiting_key(id: &str) -> Key {
    Key::new(ENTRIES, format!("waiting#{id}"))
}

fn entry_key(id: &str) -> Key {
    Key::new(format!("{ENTRIES}#{id}"), Tally::KIND)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Folded {
    /// The journal was empty.
    Nothing,
    /// What was waiting, unless another host got to it first.
    Some,
    /// As much as one fold takes, or an unfinished round. More is likely waiting.
    Backlog,
}

/// A tally on its way into the journal.
pub(super) struct Entry {
    writes: Vec<Write>,
    pub clicks: u64,
}

/// Rewritten with each entry of one process, on condition that it is as the entry before left it.
/// So an entry cannot be written twice, even after it has been folded and removed.
#[derive(Serialize, Deserialize)]
pub(super) struct Position;

impl Kind for Position {
    const KIND: &'static str = "journal-position";
}

/// Makes one process's entries, which must be appended in the same order.
pub(super) struct JournalWriter {
    key: Key,
    last: Expect,
}

impl JournalWriter {
    pub fn new(now: Timestamp) -> Self {
        Self {
            key: Key::new(format!("journal-author#{}", dated_id(now)), Position::KIND),
            last: Expect::Absent,
        }
    }

    pub fn entry(&mut self, tally: &Tally, now: Timestamp) -> Entry {
        let (id, position) = (dated_id(now), Record::of(self.key.clone(), &Position));
        let last = std::mem::replace(&mut self.last, Expect::Unchanged(position.stamp));
        let writes = vec![
            Write::Put(position, last),
            Write::Put(Record::of(entry_key(&id), tally), Expect::Anything),
            Write::Put(Record::of(waiting_key(&id), &PendingEntry), Expect::Anything),
        ];
        Entry { writes, clicks: tally.clicks() }
    }
}

impl Service {
    /// A refusal means that an earlier try, whose answer was lost, did write it.
    pub(super) async fn append(&self, entry: &Entry) -> Result<()> {
        self.store.try_commit(entry.writes.clone()).await?;
        Ok(())
    }

    /// Counts the oldest entries, or finishes a fold that was cut short.
    pub async fn fold_journal(&self) -> Result<Folded> {
        let stored = self.store.get_record(fold_key()).await?;
        let mut as_read = Expect::still(stored.as_ref());
        // No round has come as far as the time in milliseconds, so the markers take the next for new.
        let afresh = || Fold { round: self.now().as_millisecond().unsigned_abs(), ..Fold::default() };
        let mut fold = stored.map_or_default(|stored| self.damage.skip(stored.read()).unwrap_or_else(afresh));
        let mut folded = Folded::Backlog;
        if fold.entries.is_empty() {
            let entries = self.waiting().await?;
            match entries.len() {
                0 => return Ok(Folded::Nothing),
                ENTRIES_IN_A_FOLD => {}
                _ => folded = Folded::Some,
            }
            fold = Fold { round: fold.round + 1, entries, is_counted: false };
            if !self.save(&fold, &mut as_read, Vec::new()).await? {
                return Ok(Folded::Some);
            }
        }
        if !fold.is_counted {
            let (mut tally, mut counted) = (Tally::default(), Vec::new());
            for id in &fold.entries {
                let Some(record) = self.store.get_record(entry_key(id)).await? else {
                    // Another host has finished this round, unless the entry was lost.
                    if Expect::still(self.store.get_record(fold_key()).await?.as_ref()) != as_read {
                        return Ok(Folded::Some);
                    }
                    continue;
                };
                if let Some(entry) = self.damage.skip(Tally::read(&record)) {
                    tally.absorb(entry);
                    counted.push(id.clone());
                }
            }
            self.count(&Batch { source: ENTRIES, round: fold.round, forget_at: None }, tally).await?;
            fold.is_counted = true;
            // Only those that were counted are removed, so a damaged one is kept.
            let all = std::mem::replace(&mut fold.entries, counted);
            let no_longer_waiting = all.iter().map(|id| Write::Delete(waiting_key(id), Expect::Anything));
            if !self.save(&fold, &mut as_read, no_longer_waiting.collect()).await? {
                return Ok(Folded::Some);
            }
        }
        // A few at a time, since a transaction's items are limited to 4 MB.
        for ids in std::mem::take(&mut fold.entries).chunks(8) {
            self.store
                .try_commit(ids.iter().map(|id| Write::Delete(entry_key(id), Expect::Anything)).collect())
                .await?;
        }
        self.save(&fold, &mut as_read, Vec::new()).await?;
        Ok(folded)
    }

    async fn waiting(&self) -> Result<Vec<String>> {
        let (low, high) = (waiting_key("").sort, waiting_key("~").sort);
        let records =
            self.store.range(Range::between(ENTRIES, low.clone(), high).first(ENTRIES_IN_A_FOLD)).await?;
        Ok(records.iter().filter_map(|record| Some(record.key.sort.strip_prefix(&low)?.to_owned())).collect())
    }

    /// False if another host has moved the fold on.
    async fn save(&self, fold: &Fold, as_read: &mut Expect, mut also: Vec<Write>) -> Result<bool> {
        let record = Record::of(fold_key(), fold);
        let expect = std::mem::replace(as_read, Expect::Unchanged(record.stamp));
        also.push(Write::Put(record, expect));
        Ok(self.store.try_commit(also).await?)
    }
}
