//! Going through the links that match.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use shortstop_shared::error::{Error, ErrorCode, Result};
use shortstop_shared::link::{LinkKey, WorkspaceId};
use shortstop_shared::store::StoreError;
use tokio::time::{Instant, sleep};

use super::changes::Changes;
use super::manifest::{Manifest, Part, Stretch};
use super::matcher::Matcher;
use super::notes::UpdateRequest;
use super::recent::Budget;
use super::schema::*;
use crate::Service;
use crate::columns::{Caching, Field, Table};

const RECENT_BYTES: usize = 64 << 20;
const READING_TIME: Duration = Duration::from_secs(5);
const PARTS_AT_ONCE: usize = 4;
/// Without files, fewer links than this cost less to read than to file.
const WORTH_A_CATALOG: usize = 50;
const LOOK_AGAIN_AFTER: Duration = Duration::from_millis(250);

/// What a search makes of the matching rows. A clone is a fresh start from the same state.
pub trait Gatherer: Clone + Send + 'static {
    fn fields(&self) -> Vec<Field>;

    fn add(&mut self, table: &Table, rows: Vec<u32>) -> Result<(), StoreError>;
}

/// Every match, up to one more than `most`.
#[derive(Clone)]
pub struct Keys {
    pub keys: Vec<LinkKey>,
    pub most: usize,
}

impl Gatherer for Keys {
    fn fields(&self) -> Vec<Field> {
        vec![CODE, DOMAIN]
    }

    fn add(&mut self, table: &Table, rows: Vec<u32>) -> Result<(), StoreError> {
        let (names, room) = (Names::of(table)?, self.most + 1 - self.keys.len());
        self.keys.extend(
            rows.into_iter()
                .take(room)
                .map(|row| names.name(row))
                .map(|(code, domain)| LinkKey(domain, code)),
        );
        Ok(())
    }
}

fn indexing() -> Error {
    let detail =
        "This workspace's links are being indexed. Until that is done they can only be listed newest first.";
    Error::new(ErrorCode::Indexing, detail)
}

fn needs_clicks(fields: &[Field]) -> bool {
    fields.contains(&CLICKS) || fields.contains(&LAST_CLICKED)
}

impl Service {
    /// [`Self::search_now`], but waits a while for a catalog that is behind.
    pub(crate) async fn search<G: Gatherer>(
        &self,
        workspace: &WorkspaceId,
        matcher: &Arc<Matcher>,
        gatherer: G,
    ) -> Result<G> {
        let deadline = Instant::now() + self.catalog.limits.patience;
        loop {
            match self.search_now(workspace, matcher, gatherer.clone()).await {
                Err(error) if error.code == ErrorCode::Indexing && Instant::now() < deadline => {
                    sleep(LOOK_AGAIN_AFTER).await
                }
                outcome => return outcome,
            }
        }
    }

    /// Gives `gatherer` every link of the workspace that matches, or fails with `indexing`.
    pub(crate) async fn search_now<G: Gatherer>(
        &self,
        workspace: &WorkspaceId,
        matcher: &Arc<Matcher>,
        gatherer: G,
    ) -> Result<G> {
        let (manifest, changes) = self.read_recent(workspace, true).await?;
        match self.scan((workspace, &manifest), changes, matcher, gatherer.clone()).await? {
            Ok(gathered) => Ok(gathered),
            Err(part) => {
                let suspects = part.files().map(|file| file.name.clone()).collect();
                self.request_update(&UpdateRequest { workspace: workspace.clone(), suspects }).await;
                let (none, changes) = self.read_recent(workspace, false).await?;
                self.scan((workspace, &none), changes, matcher, gatherer).await?.map_err(|_| indexing())
            }
        }
    }

    /// The manifest, and all that its files lack. Without `trusts_files`, that is everything.
    async fn read_recent(&self, workspace: &WorkspaceId, trusts_files: bool) -> Result<(Manifest, Changes)> {
        let limits = &self.catalog.limits;
        let (mut changes, budget) =
            (Changes::default(), &mut Budget::new(limits.rows_in_a_search, RECENT_BYTES, READING_TIME));
        // Notes first: those that an update removes meanwhile are in the manifest that is read next.
        let (notes, has_all_notes) = self.read_notes(workspace, budget, &mut changes).await?;
        let stored = self.store.get_record(Manifest::key(workspace)).await?.filter(|_| trusts_files);
        let manifest: Manifest =
            stored.and_then(|record| self.damage.skip(record.read())).unwrap_or_default();
        let (is_unbuilt, gap) = (manifest.checked_at.is_none(), manifest.gap.as_ref());
        let top = Stretch { above: gap.map_or(&manifest.horizon, |gap| &gap.above).clone(), below: None };
        // A first build that has taken more than a step is known to be large.
        let is_whole = has_all_notes
            && !(is_unbuilt && gap.is_some())
            && self.read_index((workspace, top), is_unbuilt, budget, &mut changes).await?.is_none();
        let enough = if is_unbuilt { WORTH_A_CATALOG.min(limits.update_after) } else { limits.update_after };
        if !is_whole
            || manifest.is_ahead_of(self.now())
            || changes.len().max(notes.len()) >= enough
            || notes.iter().any(|note| note.at.is_none())
        {
            self.ask_for_update(workspace).await;
        }
        if is_whole { Ok((manifest, changes)) } else { Err(indexing()) }
    }

    /// The inner error is a part that cannot be read.
    async fn scan<G: Gatherer>(
        &self,
        (workspace, manifest): (&WorkspaceId, &Manifest),
        mut changes: Changes,
        matcher: &Arc<Matcher>,
        gatherer: G,
    ) -> Result<Result<G, Part>> {
        let fields = [matcher.fields.clone(), gatherer.fields(), changes.fields().to_vec()].concat();
        if manifest.checked_at.is_none() && needs_clicks(&fields) {
            self.read_totals(workspace, &mut changes).await?;
        }
        // Newest first, since most lists are, and the rest can then be passed over.
        let mut parts = manifest.parts.clone();
        parts.sort_by_key(|part| std::cmp::Reverse(part.created.1));
        let read = |part: Part| async { (part.read(&self.files, &fields, Caching::Keep).await, part) };
        let mut tables = stream::iter(parts).map(read).buffered(PARTS_AT_ONCE).boxed();
        let (mut state, now) = ((changes, gatherer), self.now());
        loop {
            let next = match tables.next().await {
                Some((error @ Err(StoreError::Unreadable(_)), part)) => {
                    self.damage.skip(error);
                    return Ok(Err(part));
                }
                Some((table, part)) => Some((part, table?)),
                None => None,
            };
            let (matcher, is_last) = (matcher.clone(), next.is_none());
            let work = move || {
                let (mut changes, mut gatherer) = state;
                let table = match next {
                    Some((part, mut table)) => changes.lay_over(&part, &mut table).map(|_| table)?,
                    None => changes
                        .table(|field| matcher.fields.contains(&field) || gatherer.fields().contains(&field)),
                };
                gatherer.add(&table, matcher.select(&table, now)?)?;
                Ok::<_, StoreError>((changes, gatherer))
            };
            state = tokio::task::spawn_blocking(work).await.map_err(Error::internal)??;
            if is_last {
                return Ok(Ok(state.1));
            }
        }
    }

    /// Does without the catalog: gives `gatherer` the matches among the next `rows` of the index, below a place in it.
    /// Returns the place at which it stopped, unless that was the end.
    pub(crate) async fn search_window<G: Gatherer>(
        &self,
        (workspace, below): (&WorkspaceId, Option<String>),
        rows: usize,
        matcher: &Arc<Matcher>,
        gatherer: G,
    ) -> Result<(G, Option<String>)> {
        let (mut changes, stretch) = (Changes::default(), Stretch { below, ..Stretch::default() });
        let budget = &mut Budget::new(rows, RECENT_BYTES / 8, READING_TIME);
        let rest = self.read_index((workspace, stretch), true, budget, &mut changes).await?;
        let gathered = self
            .scan((workspace, &Manifest::default()), changes, matcher, gatherer)
            .await?
            .map_err(|_| indexing())?;
        Ok((gathered, rest.and_then(|rest| rest.below)))
    }
}
