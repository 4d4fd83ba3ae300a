//! How the catalog learns of a change. A plain create needs no note, since it is at the top of the index.

use std::sync::atomic::Ordering::Relaxed;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use shortstop_shared::clock::is_within;
use shortstop_shared::error::Result;
use shortstop_shared::link::{Link, LinkKey, WorkspaceId};
use shortstop_shared::store::{Expect, Key, Kind, Record, Write};

use super::row::{Clicks, Row};
use crate::Service;
use crate::secret::{dated_id, digest};

pub(super) const REQUESTS: &str = "catalog-updates";
/// From taking a link's creation time to committing it, as a rule.
const COMMIT_TIME: SignedDuration = SignedDuration::from_secs(2);
const ASK_EVERY: SignedDuration = SignedDuration::from_secs(1);
/// With the longest codes, they fit a DynamoDB item.
const CLICKS_IN_A_NOTE: usize = 400;
/// This many links' clicks cost a search as much to read as one other change.
const CLICKS_TO_A_CHANGE: usize = 10;

/// It holds all that a search needs, so that reading many costs few units. It is removed once it is in the files.
#[derive(Serialize, Deserialize)]
pub struct Note {
    pub(super) at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) row: Option<Row>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) clicks: Vec<(LinkKey, Clicks)>,
}

impl Kind for Note {
    const KIND: &'static str = "catalog-note";
}

impl Note {
    pub(super) fn partition(workspace: &WorkspaceId) -> String {
        format!("catalog-notes#{workspace}")
    }

    fn write(&self, workspace: &WorkspaceId) -> Write {
        // Rows come first, so that clicks are never read before their link's. Their digits give DynamoDB
        // somewhere to split a busy partition.
        let digit = if self.row.is_some() { rand::random_range(0..9) } else { 9 };
        let sort = format!("{digit}{}", dated_id(self.at));
        Write::Put(Record::of(Key::new(Self::partition(workspace), sort), self), Expect::Anything)
    }

    fn of_row(workspace: &WorkspaceId, row: Row, clicks: Clicks, at: Timestamp) -> Write {
        let clicks = Vec::from_iter((clicks != Clicks::default()).then(|| (row.key.clone(), clicks)));
        Self { at, row: Some(row), clicks }.write(workspace)
    }

    /// For the workspace that `link` has just left.
    pub fn of_departure(workspace: &WorkspaceId, link: &Link, now: Timestamp) -> Write {
        Self::of_row(workspace, Row::moved_away(link, now), Clicks::default(), now)
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct UpdateRequest {
    pub workspace: WorkspaceId,
    /// The names of files, one of which a search could not read.
    pub suspects: Vec<String>,
}

impl Kind for UpdateRequest {
    const KIND: &'static str = "catalog-update";
}

impl UpdateRequest {
    pub fn write(&self) -> Write {
        let sort = format!(
            "{}#{}",
            self.workspace,
            digest(&Vec::from_iter(self.suspects.iter().map(String::as_str)))
        );
        Write::Put(Record::of(Key::new(REQUESTS, sort), self), Expect::Anything)
    }
}

impl Service {
    /// To commit with the link. `clicks` are for one that the catalog may not hold yet.
    pub(crate) fn note_link(&self, link: &Link, spent: u64, clicks: Clicks) -> Write {
        let now = self.now();
        let ttl = link.removable_at(now, self.settings.retention.0).map(Timestamp::as_second);
        Note::of_row(&link.owner, Row::of(link, spent, ttl, now), clicks, now)
    }

    /// The horizon stays this far behind the clock.
    pub(super) fn settling_time(&self) -> SignedDuration {
        COMMIT_TIME + self.store.index_lag()
    }

    /// Whether a new link could land below a horizon, and so needs a note. Ask before its commit, which leaves
    /// that half the time, and again after it.
    pub(crate) fn is_late_for_catalog(&self, link: &Link, is_committed: bool) -> bool {
        !is_within(self.settling_time() / if is_committed { 1 } else { 2 }, link.created_at, self.now())
            || link.created_at.as_millisecond() <= self.catalog.latest_horizon.load(Relaxed)
    }

    /// Gives links' totals. Doing so twice does no harm.
    pub(crate) async fn note_clicks(
        &self,
        workspace: &WorkspaceId,
        clicks: &[(LinkKey, Clicks)],
    ) -> Result<()> {
        let note = |some: &[_]| Note { at: self.now(), row: None, clicks: some.to_vec() }.write(workspace);
        // A transaction's items are limited to 4 MB.
        for many in clicks.chunks(10 * CLICKS_IN_A_NOTE) {
            self.store.try_commit(many.chunks(CLICKS_IN_A_NOTE).map(note).collect()).await?;
        }
        self.count_catalog_changes(workspace, clicks.len().div_ceil(CLICKS_TO_A_CHANGE)).await;
        Ok(())
    }

    /// Asks for an update now and then. The busier a workspace, the likelier it is the one whose turn it is.
    pub(crate) async fn count_catalog_changes(&self, workspace: &WorkspaceId, count: usize) {
        let (before, every) =
            (self.catalog.changes_made.fetch_add(count, Relaxed), self.catalog.limits.update_after);
        if before % every + count >= every {
            self.ask_for_update(workspace).await;
        }
    }

    pub(super) async fn ask_for_update(&self, workspace: &WorkspaceId) {
        let now = self.now();
        if !self.catalog.asked.get(workspace).is_some_and(|then| is_within(ASK_EVERY, then, now)) {
            self.catalog.asked.insert(workspace.clone(), now);
            self.request_update(&UpdateRequest { workspace: workspace.clone(), suspects: Vec::new() }).await;
        }
    }

    pub(super) async fn request_update(&self, request: &UpdateRequest) {
        self.tell_catalog(request.write()).await;
        self.catalog.requested.notify_one();
    }

    /// For what must not fail a request whose own work is done. The weekly check makes up for it.
    pub(crate) async fn tell_catalog(&self, write: Write) {
        if let Err(error) = self.store.commit(vec![write]).await {
            tracing::warn!(%error, "the catalog was not told of a change");
        }
    }
}
