//! One step of bringing a catalog's files up to date. Building and rebuilding one are the same steps.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::{SignedDuration, Timestamp};
use shortstop_shared::clock::{after, days, is_within};
use shortstop_shared::error::{Error, Fault, Result};
use shortstop_shared::link::WorkspaceId;
use shortstop_shared::store::{Expect, Key, MAX_WRITES, Record, StoreError, Write};

use super::changes::Changes;
use super::manifest::{Manifest, Part, Stretch};
use super::merging::{PART_BYTES, merge, parts_to_merge};
use super::recent::{Budget, ReadNote};
use super::schema::*;
use crate::Service;
use crate::columns::{Caching, Contents, Table, Unsaved};

/// For what left no note: an older release's edits, and links that a wrong clock or a stalled index hid.
const CHECK_EVERY: SignedDuration = days(7);
/// So that removing them takes seconds, on a store that takes few commits at once.
const NOTES_FOR_A_WRITER: usize = 256;
const READING_TIME: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    UpToDate,
    /// So much has changed lately that more is likely to.
    Busy,
    /// The next step should follow at once.
    Behind,
}

/// What a step has read.
struct Reading {
    changes: Changes,
    notes: Vec<ReadNote>,
    /// Rows that turn out to be new may have clicks that no note tells.
    needs_totals: bool,
    is_all: bool,
}

impl Service {
    /// `suspects` name files of which one is unreadable. A catalog of another `generation` is rebuilt.
    pub(super) async fn update_catalog(
        &self,
        workspace: &WorkspaceId,
        suspects: &[String],
        generation: Option<Timestamp>,
    ) -> Result<Progress> {
        let stored = self.store.get_record(Manifest::key(workspace)).await?;
        let before: Manifest =
            stored.as_ref().and_then(|record| self.damage.skip(record.read())).unwrap_or_default();
        let step = async |base: Manifest| self.step(workspace, (stored.as_ref(), &before), base).await;
        if before.generation == generation && !before.files().any(|file| suspects.contains(&file.name)) {
            match step(before.clone()).await {
                Err(error) if error.fault == Fault::Internal && !before.parts.is_empty() => error.log(),
                outcome => return outcome,
            }
        }
        step(Manifest { generation, ..Manifest::default() }).await
    }

    async fn step(
        &self,
        workspace: &WorkspaceId,
        (stored, before): (Option<&Record>, &Manifest),
        mut manifest: Manifest,
    ) -> Result<Progress> {
        let Reading { mut changes, mut notes, needs_totals, is_all } =
            self.read_changes(workspace, &mut manifest).await?;
        let count = changes.len().max(notes.len());
        let state = |of: &Manifest| (of.checked_at, of.unchecked.is_some(), of.gap.is_some());
        if count == 0 && is_all && (stored.is_none() || state(&manifest) == state(before)) {
            return Ok(Progress::UpToDate);
        }
        let new_files =
            self.rewrite_parts(workspace, &mut manifest.parts, &mut changes, needs_totals).await?;
        let replaced: Vec<_> =
            before.files().filter(|old| manifest.files().all(|kept| kept != *old)).cloned().collect();
        let mut writes =
            self.files.exchange(new_files, (replaced, Contents::Rebuildable), self.now()).await?;
        if notes.iter().any(|note| note.at.is_none()) {
            manifest.unchecked = Some(Stretch::default());
        }
        writes.push(Write::Put(Record::of(Manifest::key(workspace), &manifest), Expect::still(stored)));
        if !self.store.try_commit(writes).await? {
            // Another host has done it.
            return Ok(Progress::Busy);
        }
        // Clicks wait for a link that the index may not show yet.
        let is_unplaced = |name: &Name| changes.clicks.contains_key(name) && !changes.rows.contains_key(name);
        notes.retain(|note| {
            note.at.is_none_or(|at| Manifest::place_at(at) < manifest.horizon)
                || !note.clicked.iter().any(is_unplaced)
        });
        let has_removed = !notes.is_empty();
        self.remove_notes(notes.into_iter().map(|note| note.key).collect()).await?;
        Ok(if manifest.gap.is_some() || manifest.unchecked.is_some() || (!is_all && has_removed) {
            Progress::Behind
        } else if !is_all || before.gap.is_some() || count >= self.catalog.limits.update_after {
            Progress::Busy
        } else {
            Progress::UpToDate
        })
    }

    /// Moves the manifest's places past what it reads.
    async fn read_changes(&self, workspace: &WorkspaceId, manifest: &mut Manifest) -> Result<Reading> {
        let rows = self.catalog.limits.rows_in_a_step;
        let budget = |rows| Budget::new(rows, PART_BYTES / 2, READING_TIME);
        let (now, is_first) = (self.now(), manifest.checked_at.is_none());
        let was_ahead = manifest.is_ahead_of(now);
        let mut reading =
            Reading { changes: Changes::default(), notes: Vec::new(), needs_totals: is_first, is_all: false };
        let stretch = manifest.gap.take().unwrap_or_else(|| {
            let settled = after(now, -self.settling_time());
            self.catalog.latest_horizon.fetch_max(settled.as_millisecond(), Relaxed);

            Stretch {
                above: std::mem::replace(&mut manifest.horizon, Manifest::place_at(settled)),
                below: None,
            }
        });
        manifest.gap =
            self.read_index((workspace, stretch), is_first, &mut budget(rows), &mut reading.changes).await?;
        // Notes wait until every link is in, or clicks would find no row.
        if manifest.gap.is_some() {
            return Ok(reading);
        }
        manifest.checked_at.get_or_insert(now);
        (reading.notes, reading.is_all) = self
            .read_notes(
                workspace,
                &mut budget(rows.min(NOTES_FOR_A_WRITER * self.store.parallelism())),
                &mut reading.changes,
            )
            .await?;
        let is_due = manifest.unchecked.is_none()
            && !manifest.checked_at.is_some_and(|then| is_within(CHECK_EVERY, then, now));
        if is_due || was_ahead {
            (manifest.checked_at, manifest.unchecked) = (Some(now), Some(Stretch::default()));
        }
        if let Some(stretch) = manifest.unchecked.take() {
            manifest.unchecked =
                self.read_index((workspace, stretch), true, &mut budget(rows), &mut reading.changes).await?;
            reading.needs_totals = true;
        }
        Ok(reading)
    }

    /// Gives `parts` the changes, and returns the files that they then need.
    async fn rewrite_parts(
        &self,
        workspace: &WorkspaceId,
        parts: &mut Vec<Part>,
        changes: &mut Changes,
        needs_totals: bool,
    ) -> Result<Vec<Unsaved>> {
        let folder = &format!("catalog/{workspace}");
        let mut new_files = Vec::new();
        for part in parts.iter_mut() {
            if changes.may_touch(part) {
                let mut table = part.read(&self.files, changes.fields(), Caching::Discard).await?;
                if changes.lay_over(part, &mut table)? {
                    new_files.extend(self.encode_changing(folder, part, &table).await?);
                }
            }
        }
        if needs_totals {
            self.read_totals(workspace, changes).await?;
        }
        let mut tables = vec![changes.table(|_| true)];
        let merged = parts_to_merge(parts, &tables[0], &self.catalog.limits);
        let (mut kept, mut unused) = (Vec::new(), Vec::new());
        for (place, part) in std::mem::take(parts).into_iter().enumerate() {
            if !merged.contains(&place) {
                kept.push(part);
                continue;
            }
            if part.superseded < part.rows {
                let mut table =
                    self.files.read(&part.links, part.rows, LINK_FIELDS, Caching::Discard).await?;
                let fresh = new_files.iter().find(|new: &&Unsaved| Some(&new.file) == part.changing.as_ref());
                table.join(match fresh {
                    Some(fresh) => fresh.decode(CHANGING_FIELDS)?,
                    None => part.read(&self.files, &[], Caching::Discard).await?,
                });
                tables.push(table);
            }
            unused.extend(part.changing);
        }
        *parts = kept;
        new_files.retain(|new| !unused.contains(&new.file));
        let now = self.now();
        let table =
            tokio::task::spawn_blocking(move || merge(&tables, now)).await.map_err(Error::internal)??;
        if table.rows > 0 {
            let links = self.files.encode(folder, table.only(LINK_FIELDS)?).await?;
            let times = table.numbers(CREATED_AT)?.to_vec(table.rows);
            let created = times
                .iter()
                .fold((i64::MAX, i64::MIN), |(first, last), time| (first.min(*time), last.max(*time)));
            let mut part = Part {
                links: links.file.clone(),
                changing: None,
                rows: table.rows,
                superseded: 0,
                bytes: table.bytes(),
                created,
            };
            new_files.extend(self.encode_changing(folder, &mut part, &table).await?);
            new_files.push(links);
            parts.push(part);
        }
        Ok(new_files)
    }

    /// Has `part` name a new file of `table`'s changing columns, unless they are all 0.
    async fn encode_changing(
        &self,
        folder: &str,
        part: &mut Part,
        table: &Table,
    ) -> Result<Option<Unsaved>, StoreError> {
        let count = |field| {
            table.numbers(field).map(|column| (0..table.rows).filter(|row| column.get(*row) != 0).count())
        };
        part.superseded = count(SUPERSEDED)? as u32;
        if part.superseded == 0 && count(CLICKS)? + count(ERASED_AT)? == 0 {
            return Ok(None);
        }
        let new = self.files.encode(folder, table.only(CHANGING_FIELDS)?).await?;
        part.changing = Some(new.file.clone());
        Ok(Some(new))
    }

    async fn remove_notes(&self, keys: Vec<Key>) -> Result<()> {
        let removal = |some: &[Key]| {
            self.store.commit(some.iter().map(|key| Write::Delete(key.clone(), Expect::Anything)).collect())
        };
        // A quarter of the most, since a transaction's items are limited to 4 MB.
        let removals: Vec<_> = keys.chunks(MAX_WRITES / 4).map(removal).collect();
        let at_once = self.store.parallelism().div_ceil(16);
        stream::iter(removals).buffer_unordered(at_once).try_for_each(async |_| Ok(())).await?;
        Ok(())
    }
}
