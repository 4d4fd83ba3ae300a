//! Reading changes from the records: the index, the notes, and the links' totals.

use std::time::Duration;

use jiff::Timestamp;
use shortstop_shared::error::Result;
use shortstop_shared::link::{Link, LinkKey, SpentClicks, WorkspaceId};
use shortstop_shared::store::{Key, Range, Record};
use tokio::time::Instant;

use super::changes::Changes;
use super::manifest::Stretch;
use super::notes::Note;
use super::row::{Clicks, Row};
use super::schema::{Name, name_of};
use crate::Service;

const PAGE: usize = 2_000;
/// Few enough that reading totals leaves a table's capacity to its visitors.
const TOTALS_AT_ONCE: usize = 200;

/// How much may still be read.
pub struct Budget {
    rows: usize,
    bytes: usize,
    deadline: Instant,
}

impl Budget {
    pub fn new(rows: usize, bytes: usize, time: Duration) -> Self {
        Self { rows, bytes, deadline: Instant::now() + time }
    }

    fn page(&self) -> usize {
        self.rows.clamp(1, PAGE)
    }

    fn spend(&mut self, rows: usize, bytes: usize) {
        (self.rows, self.bytes) = (self.rows.saturating_sub(rows), self.bytes.saturating_sub(bytes));
    }

    fn is_spent(&self) -> bool {
        self.rows == 0 || self.bytes == 0 || Instant::now() >= self.deadline
    }
}

/// What an update must know of a note that it has read.
pub struct ReadNote {
    pub key: Key,
    /// None for a damaged one.
    pub at: Option<Timestamp>,
    pub clicked: Vec<Name>,
}

impl Service {
    /// Newest first. Returns what the budget did not reach. Without `reads_spent`, no link is taken to be used up.
    pub(super) async fn read_index(
        &self,
        (workspace, mut stretch): (&WorkspaceId, Stretch),
        reads_spent: bool,
        budget: &mut Budget,
        changes: &mut Changes,
    ) -> Result<Option<Stretch>> {
        let group = Link::owner_group(workspace);
        loop {
            let now = self.now();
            let page = self
                .store
                .listed_above(&group, &stretch.above, stretch.below.as_deref(), budget.page())
                .await?;
            let links: Vec<_> =
                page.records.iter().map(|record| self.damage.skip(record.read::<Link>())).collect();
            let limited = links.iter().flatten().filter(|link| reads_spent && link.max_clicks.is_some());
            let spent = self.clicks_spent(limited.map(|link| &link.key)).await?;
            for (record, link) in page.records.iter().zip(links) {
                let spent = |link: &Link| spent.get(&link.key).copied().flatten().unwrap_or_default();
                let whole = link.map(|link| Row::of(&link, spent(&link), record.ttl, now));
                if let Some(row) = whole.or_else(|| Row::damaged(record)) {
                    budget.spend(1, row.bytes());
                    changes.add_row(row);
                }
            }
            stretch.below = page.next;
            if stretch.below.is_none() || budget.is_spent() {
                return Ok(stretch.below.is_some().then_some(stretch));
            }
        }
    }

    /// None for a count that is damaged.
    pub(crate) async fn clicks_spent(
        &self,
        links: impl Iterator<Item = &LinkKey>,
    ) -> Result<foldhash::HashMap<LinkKey, Option<u64>>> {
        let links: Vec<_> = links.cloned().collect();
        let records =
            self.store.get_many(&links.iter().map(LinkKey::of::<SpentClicks>).collect::<Vec<_>>()).await?;
        let count = |record: Record| self.damage.skip(record.read::<SpentClicks>()).map(|spent| spent.clicks);
        Ok(links.into_iter().zip(records.into_iter().map(|record| record.map_or(Some(0), count))).collect())
    }

    /// Returns those that it read, and whether they were all.
    pub(super) async fn read_notes(
        &self,
        workspace: &WorkspaceId,
        budget: &mut Budget,
        changes: &mut Changes,
    ) -> Result<(Vec<ReadNote>, bool)> {
        let (mut notes, mut low) = (Vec::<ReadNote>::new(), "0".to_owned());
        loop {
            // A note can be a hundred times its usual size.
            let limit = budget.page().min(PAGE / 4);
            let records =
                self.store.range(Range::between(Note::partition(workspace), low, "~").first(limit)).await?;
            let is_last = records.len() < limit;
            low = records.last().map_or_default(|last| format!("{}!", last.key.sort));
            for record in records {
                let mut read = ReadNote { key: record.key.clone(), at: None, clicked: Vec::new() };
                if let Some(Note { at, row, clicks }) = self.damage.skip(record.read()) {
                    row.into_iter().for_each(|row| changes.add_row(row));
                    clicks.iter().for_each(|(key, clicks)| changes.add_clicks(key, *clicks));
                    (read.at, read.clicked) =
                        (Some(at), clicks.iter().map(|(key, _)| name_of(key)).collect());
                }
                budget.spend(read.clicked.len().max(1), record.body.len());
                notes.push(read);
            }
            if is_last || budget.is_spent() {
                return Ok((notes, is_last));
            }
        }
    }

    /// For rows whose clicks no note has told.
    pub(super) async fn read_totals(&self, workspace: &WorkspaceId, changes: &mut Changes) -> Result<()> {
        let links: Vec<_> = changes.rows.values().map(|row| row.key.clone()).collect();
        for some in links.chunks(TOTALS_AT_ONCE) {
            let totals = self.link_totals(&Vec::from_iter(some.iter().map(|link| (link, workspace)))).await?;
            for (link, clicks) in some.iter().zip(totals.iter().map(Clicks::of)) {
                if clicks != Clicks::default() {
                    changes.add_clicks(link, clicks);
                }
            }
        }
        Ok(())
    }
}
