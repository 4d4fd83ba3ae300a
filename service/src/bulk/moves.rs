//! Moving a page of links to another workspace, or back.

use std::collections::BTreeMap;

use futures_util::{StreamExt, stream};
use shortstop_shared::error::Result;
use shortstop_shared::link::{LinkKey, WorkspaceId};

use super::edit::{Outcome, own_link};
use super::record::BulkJob;
use super::undo_entry::UndoEntry;
use crate::Service;
use crate::accounts::{Caller, Permission};
use crate::catalog::Matcher;
use crate::links::Move;

pub type Outcomes = Vec<(LinkKey, Result<Outcome>)>;

impl Service {
    /// The workspace that `source` may move links to, as for a single move.
    pub(super) async fn move_target(&self, source: &Caller, named: &str) -> Result<WorkspaceId> {
        source.require(Permission::Roam)?;
        source.require(Permission::Manage)?;
        let target = self.enter(source, named).await.map_err(|error| error.in_field("workspace"))?;
        target.require(Permission::Create)?;
        Ok(target.workspace.id.clone())
    }

    /// Gives each key its turn, many at once.
    pub(super) async fn each<F: Future<Output = Result<Outcome>>>(
        &self,
        keys: Vec<LinkKey>,
        turn: impl Fn(LinkKey) -> F,
    ) -> Outcomes {
        let turn = &turn;
        let turns = keys.into_iter().map(|key| async move { (key.clone(), turn(key).await) });
        stream::iter(turns).buffer_unordered(self.links_at_once()).collect().await
    }

    pub(super) async fn move_page(
        &self,
        (caller, job): (&Caller, &BulkJob),
        keys: Vec<LinkKey>,
        matcher: &Matcher,
        to: &WorkspaceId,
    ) -> Result<Outcomes> {
        let decide = |key: LinkKey| async move {
            let (state, ..) = self.link_state(&key).await?;
            // It has come with a relative, or before a crash.
            if state.claim.owner == *to && state.claim.moved_at >= Some(job.requested_at) {
                return Ok(Outcome::Changed);
            }
            if !self.link_matches(matcher, own_link(caller, &state)?, state.spent).await? {
                return Ok(Outcome::Skipped);
            }
            // Beforehand, since a move is several transactions.
            let entry = self.settle_entry(job, &key, UndoEntry::Changed(Default::default())).await?;
            Ok(Outcome::changed_if(matches!(entry, UndoEntry::Changed(_))))
        };
        let step = Move { from: &caller.workspace.id, to, by: &caller.into(), is_logged_at_source: true };
        self.move_chosen(self.each(keys, decide).await, step).await
    }

    /// Moves those that are to be changed, and says which of them could not be.
    pub(super) async fn move_chosen(&self, outcomes: Outcomes, step: Move<'_>) -> Result<Outcomes> {
        let (chosen, mut outcomes): (Outcomes, Outcomes) =
            outcomes.into_iter().partition(|(_, outcome)| matches!(outcome, Ok(Outcome::Changed)));
        // Codes that share a first segment move together, and would contend for it.
        let mut families: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (key, _) in chosen {
            families.entry(key.first_segment().folded()).or_default().push(key);
        }
        let move_family = |keys: Vec<LinkKey>| async move {
            let moving = async {
                let (first, others) = keys.split_at(1);
                let mut moved = self.move_with_relatives(&first[0], step).await?;
                for other in others {
                    self.move_code(other, step).await?;
                }
                moved.extend_from_slice(others);
                Ok(moved)
            };
            let moved: Result<_> = moving.await;
            (keys, moved)
        };
        let moving: Vec<_> = families.into_values().map(move_family).collect();
        let mut arrived = Vec::new();
        for (keys, moved) in
            stream::iter(moving).buffer_unordered(self.store.parallelism()).collect::<Vec<_>>().await
        {
            let outcome = moved.map(|moved| arrived.extend(moved)).map(|()| Outcome::Changed);
            outcomes.extend(keys.into_iter().map(|key| (key, outcome.clone())));
        }
        self.settle_clicks(&arrived).await?;
        Ok(outcomes)
    }
}
