//! Taking the journal's clicks into their workspaces' logs, exactly once.
//!
//! A round's entries are fixed before any is read, so whoever finds it unfinished can finish it. Each log
//! remembers the last round that it took.

use std::collections::BTreeMap;

use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use shortstop_shared::clock::after;
use shortstop_shared::error::{Error, Result};
use shortstop_shared::link::WorkspaceId;
use shortstop_shared::store::{Expect, Key, Kind, MAX_WRITES, Record, Write};

use super::journal::Entry;
use super::schema::{CLICK_FIELDS, LOG};
use crate::Service;
use crate::columns::{Contents, FileRef, Place, Table};

/// They fit a DynamoDB item.
const ENTRIES_IN_A_FOLD: usize = 1_000;
const FILES_AT_ONCE: usize = 16;
const LOGS_AT_ONCE: usize = 4;
/// Where each write is paid for, a fold rests this long for each log that it wrote. That bounds the bill.
const REST_FOR_A_LOG: SignedDuration = SignedDuration::from_secs(15);
/// The most that is owed, and that quiet times save up.
const LONGEST_REST: SignedDuration = SignedDuration::from_mins(30);

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Fold {
    round: u64,
    /// Empty between rounds.
    pub entries: Vec<Entry>,
    rests_until: Timestamp,
}

impl Kind for Fold {
    const KIND: &'static str = "click-fold";
}

fn fold_key() -> Key {
    Key::new("click-fold", Fold::KIND)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Folded {
    /// The journal was empty, or the fold is resting.
    Nothing,
    /// What was waiting, unless another host got to it first.
    Some,
    /// As much as one fold takes, or an unfinished round. More is likely waiting.
    Backlog,
}

impl Service {
    /// Counts the oldest entries, or finishes a fold that was cut short.
    pub async fn fold_journal(&self) -> Result<Folded> {
        self.adopt_released_journal().await?;
        self.fold(false).await
    }

    /// For a host that pays for each write: folds until `deadline`, unless it has done so too often of late.
    pub async fn fold_journal_thriftily(&self, deadline: Timestamp) -> Result<()> {
        self.adopt_released_journal().await?;
        while self.fold(true).await? == Folded::Backlog && self.now() < deadline {}
        Ok(())
    }

    async fn fold(&self, may_rest: bool) -> Result<Folded> {
        let stored = self.store.get_record(fold_key()).await?;
        let mut as_read = Expect::still(stored.as_ref());
        // No round has come as far as the time in milliseconds, so the logs take the next for new.
        let afresh = || Fold { round: self.now().as_millisecond().unsigned_abs(), ..Fold::default() };
        let mut fold = stored.and_then(|stored| self.damage.skip(stored.read())).unwrap_or_else(afresh);
        let mut folded = Folded::Backlog;
        if fold.entries.is_empty() {
            if may_rest && (self.now()..=after(self.now(), LONGEST_REST)).contains(&fold.rests_until) {
                return Ok(Folded::Nothing);
            }
            (fold.entries, folded) = self.oldest_entries().await?;
            fold.round += 1;
            if folded == Folded::Nothing || !self.save(&fold, &mut as_read, Vec::new()).await? {
                return Ok(folded);
            }
        }
        let entries = std::mem::take(&mut fold.entries);
        let (tables, files) = self.read_entries(&entries).await?;
        let logs = self.distribute(fold.round, tables).await?;
        let damaged = entries.iter().filter(|entry| !files.contains(&entry.file)).map(Entry::set_aside);
        let removals = entries.iter().map(|entry| Write::Delete(entry.key(), Expect::Anything));
        for some in Vec::from_iter(damaged.chain(removals)).chunks(MAX_WRITES) {
            self.store.try_commit(some.to_vec()).await?;
        }
        let now = self.now();
        if folded != Folded::Backlog {
            let rested = after(fold.rests_until.max(after(now, -LONGEST_REST)), REST_FOR_A_LOG * logs as i32);
            fold.rests_until = rested.min(after(now, LONGEST_REST));
        }
        let disposal = self.files.exchange(Vec::new(), (files, Contents::Irreplaceable), now).await?;
        self.save(&fold, &mut as_read, disposal).await?;
        Ok(folded)
    }

    async fn oldest_entries(&self) -> Result<(Vec<Entry>, Folded)> {
        let records = self.store.range(Entry::oldest(ENTRIES_IN_A_FOLD)).await?;
        let (mut entries, mut rows) = (Vec::new(), 0);
        for entry in records.iter().filter_map(|record| self.damage.skip(record.read::<Entry>())) {
            rows += entry.rows;
            if rows > self.clicks.limits.rows_in_a_fold && !entries.is_empty() {
                return Ok((entries, Folded::Backlog));
            }
            entries.push(entry);
        }
        let folded = match entries.len() {
            0 => Folded::Nothing,
            ENTRIES_IN_A_FOLD => Folded::Backlog,
            _ => Folded::Some,
        };
        Ok((entries, folded))
    }

    /// With the files that could be read.
    async fn read_entries(&self, entries: &[Entry]) -> Result<(Vec<Table>, Vec<FileRef>)> {
        let fields = &[CLICK_FIELDS, &[LOG]].concat();
        let read = |file: FileRef| async move {
            let tables = self.damage.skip_unreadable(self.files.read_all(&file, fields).await)?;
            Ok::<_, Error>(tables.map(|tables| (tables, file)))
        };
        let reading: Vec<_> = entries.iter().map(|entry| read(entry.file.clone())).collect();
        let read: Vec<_> = stream::iter(reading).buffered(FILES_AT_ONCE).try_collect().await?;
        let (tables, files): (Vec<_>, _) = read.into_iter().flatten().unzip();
        Ok((tables.concat(), files))
    }

    /// Returns how many logs there were.
    async fn distribute(&self, round: u64, tables: Vec<Table>) -> Result<usize> {
        let mut by_log = BTreeMap::<WorkspaceId, Vec<Place>>::new();
        for (source, table) in (0..).zip(&tables) {
            let logs = table.texts(LOG)?;
            let mut places = vec![Vec::new(); logs.entry_count() as usize];
            (0..table.rows).for_each(|row| places[logs.entry_of(row) as usize].push((source, row)));
            for (entry, places) in (0..).zip(places) {
                by_log.entry(WorkspaceId(logs.entry(entry).into())).or_default().extend(places);
            }
        }
        let (count, tables) = (by_log.len(), &tables);
        let add = |(log, places): (WorkspaceId, Vec<Place>)| async move {
            let tables = tables.clone();
            let gather = move || Table::gather(&tables, &places, CLICK_FIELDS);
            let rows = tokio::task::spawn_blocking(gather).await.map_err(Error::internal)??;
            self.add_to_log(&log, round, rows).await
        };
        let adding: Vec<_> = by_log.into_iter().map(add).collect();
        // All are tried, so that the logs which can be written are.
        let outcomes: Vec<_> = stream::iter(adding).buffer_unordered(LOGS_AT_ONCE).collect().await;
        outcomes.into_iter().collect::<Result<()>>().map(|()| count)
    }

    /// False if another host has moved the fold on.
    async fn save(&self, fold: &Fold, as_read: &mut Expect, mut also: Vec<Write>) -> Result<bool> {
        let record = Record::of(fold_key(), fold);
        let expect = std::mem::replace(as_read, Expect::Unchanged(record.stamp));
        also.push(Write::Put(record, expect));
        Ok(self.store.try_commit(also).await?)
    }
}
