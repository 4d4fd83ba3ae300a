//! Moving a link to another workspace, which is all that ever changes a code's owner.

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;
use serde_json::json;
use shortstop_shared::error::{ErrorCode, Fault, Result};
use shortstop_shared::link::{Claim, CodeRecords, LinkKey, Reservation, Slot, WorkspaceId};
use shortstop_shared::store::{Expect, Record, Write};

use super::access::not_yours;
use super::spellings::spellings_owner;
use super::state::LinkState;
use super::{LinkName, LinkView};
use crate::Service;
use crate::accounts::{ActorRecord, Caller, Permission};
use crate::audit::{Event, Target};
use crate::clicks::Unsettled;
use crate::contention::transact;
use crate::field::line;

#[derive(Debug, Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MoveRequest {
    /// An id or a name.
    pub workspace: String,
}

/// A move from one workspace to another.
#[derive(Clone, Copy)]
pub(crate) struct Move<'a> {
    pub from: &'a WorkspaceId,
    pub to: &'a WorkspaceId,
    pub by: &'a ActorRecord,
    /// False for a removed account's, whose one entry stands for all its links.
    pub is_logged_at_source: bool,
}

impl Service {
    /// Moves the code with its history and clicks, every other spelling of it, and every code that shares its
    /// first segment. None if only the code is left.
    pub async fn move_link(
        &self,
        caller: &Caller,
        name: LinkName<'_>,
        request: &MoveRequest,
    ) -> Result<Option<LinkView>> {
        caller.require(Permission::Roam)?;
        let (key, source) = (self.link_key(name).await?, self.enter_workspace_of(caller, name).await?);
        let named = line("workspace", &request.workspace, 100)?;
        let target = self.enter(caller, &named).await.map_err(|error| error.in_field("workspace"))?;
        let (from, to) = (&source.workspace.id, &target.workspace.id);
        target.require(Permission::Create)?;
        if from != to {
            source.require(Permission::Manage)?;
            let step = Move { from, to, by: &caller.into(), is_logged_at_source: true };
            let moved = self.move_with_relatives(&key, step).await?;
            self.settle_clicks(&moved).await?;
        }
        let records = CodeRecords::read(&*self.store, &key).await?;
        // Someone else's move may have got in first.
        if records.claim.as_ref().is_none_or(|claim| claim.value.owner != *to) {
            return Err(not_yours());
        }
        match self.view_of(records).await {
            Err(error) if error.code == ErrorCode::LinkRemoved => Ok(None),
            view => view.map(Some),
        }
    }

    /// Returns the codes whose clicks are still to follow, in [`Service::settle_clicks`].
    pub(crate) async fn move_with_relatives(&self, key: &LinkKey, step: Move<'_>) -> Result<Vec<LinkKey>> {
        self.require_open_domain(key.0, step.to).await?;
        let had_paths = self.move_paths(key, step).await?;
        // The named code goes last, so that a move which stops half-way can be asked for again.
        let mut moved = self.move_twins(key, step).await?;
        self.move_code(key, step).await?;
        // A twin or a first path may have been made meanwhile.
        moved.extend(self.move_twins(key, step).await?);
        if !had_paths {
            self.move_paths(key, step).await?;
        }
        moved.push(key.clone());
        Ok(moved)
    }

    /// The issued codes that differ from `key` only in their spelling, and may include it.
    pub(crate) async fn twins(&self, key: &LinkKey) -> Result<Vec<LinkKey>> {
        let folded = key.folded();
        let codes = match Slot::read(self.store.get_record(folded.of::<Claim>()).await?.as_ref())? {
            Slot::Free => Vec::new(),
            Slot::Reserved(reservation) => reservation.aliases,
            Slot::Issued(claim) => claim.twins.into_iter().chain([folded.1]).collect(),
        };
        Ok(codes.into_iter().map(|code| LinkKey(key.0, code)).collect())
    }

    /// Passes on a first segment, in one transaction, so that of racing moves only one goes on.
    pub(crate) async fn move_segment(&self, folded: &LinkKey, step: Move<'_>) -> Result<()> {
        if self.store.get_record(folded.of::<Claim>()).await?.is_some_and(|there| there.is::<Claim>()) {
            self.move_code(folded, step).await?;
            self.settle_clicks(std::slice::from_ref(folded)).await?;
        } else {
            let plan = || async {
                Ok((Vec::from_iter(self.move_reservation(folded, step.from, step.to).await?), ()))
            };
            transact(&*self.store, plan).await?;
        }
        let holder = spellings_owner(&*self.store, folded).await?;
        (holder.as_ref() == Some(step.to)).ok_or_else(not_yours)
    }

    /// Returns the codes that moved.
    async fn move_twins(&self, key: &LinkKey, step: Move<'_>) -> Result<Vec<LinkKey>> {
        let mut moved = Vec::new();
        for twin in self.twins(key).await?.into_iter().filter(|twin| twin != key) {
            if self.move_code(&twin, step).await? {
                moved.push(twin);
            }
        }
        Ok(moved)
    }

    async fn move_reservation(
        &self,
        folded: &LinkKey,
        from: &WorkspaceId,
        to: &WorkspaceId,
    ) -> Result<Option<Write>> {
        let Some(there) = self.store.get_record(folded.of::<Claim>()).await? else { return Ok(None) };
        Ok(match Slot::read(Some(&there)) {
            Ok(Slot::Reserved(held)) if held.owner.as_ref() == Some(from) => {
                let reservation = Reservation { owner: Some(to.clone()), ..held };
                Some(Write::Put(there.rewritten(&reservation), Expect::Unchanged(there.stamp)))
            }
            _ => None,
        })
    }

    /// The codes whose claims are among `records`, and are `owner`'s.
    pub(crate) fn codes_of<'a>(
        &self,
        owner: &WorkspaceId,
        records: impl IntoIterator<Item = &'a Record>,
    ) -> Vec<LinkKey> {
        let is_theirs = |record: &&Record| {
            record.is::<Claim>()
                && self.damage.skip(record.read::<Claim>()).is_some_and(|claim| claim.owner == *owner)
        };
        records.into_iter().filter(is_theirs).filter_map(|claim| LinkKey::stored_at(&claim.key)).collect()
    }

    /// Moves many codes with their clicks. Returns how many were there to move.
    pub(crate) async fn move_codes(&self, codes: &[LinkKey], step: Move<'_>) -> Result<u64> {
        let move_code = |key| async move {
            match self.move_code(key, step).await {
                // Its link is damaged, and must hold up no other.
                Err(error) if error.fault == Fault::Internal => {
                    error.log();
                    Ok(false)
                }
                outcome => outcome,
            }
        };
        let moving: Vec<_> = codes.iter().map(move_code).collect();
        let outcomes: Vec<bool> =
            stream::iter(moving).buffer_unordered(self.store.parallelism()).try_collect().await?;
        self.settle_clicks(codes).await?;
        Ok(outcomes.into_iter().map(u64::from).sum())
    }

    /// One transaction, which no visit notices. Returns whether the code was there to move.
    /// Its clicks follow in [`Service::settle_clicks`].
    pub(crate) async fn move_code(
        &self,
        key: &LinkKey,
        Move { from, to, by, is_logged_at_source }: Move<'_>,
    ) -> Result<bool> {
        let change = |mut state: LinkState| async {
            if state.claim.owner != *from {
                return Ok(state);
            }
            if is_logged_at_source {
                let event = Event::new("link.moved", by.clone(), Target::Link(key.clone())).within(from);
                let event = event.changing(&json!({ "workspace": from }), &json!({ "workspace": to }));
                state.also.extend(self.log_creation(&state).into_iter().chain([self.audit_copy(event)]));
            }
            let (created_by, first_owner) = (Some(state.claim.maker()), Some(state.claim.home().clone()));
            state.claim = Claim {
                owner: to.clone(),
                created_by,
                first_owner,
                moved_at: Some(self.now()),
                ..state.claim
            };
            state.link.iter_mut().for_each(|link| link.follow(&state.claim));
            state.also.push(Unsettled::write(key));
            let first = Some(key.first_segment()).filter(|first| first != key).map(|first| first.folded());
            for folded in key.folded_form().into_iter().chain(first) {
                state.also.extend(self.move_reservation(&folded, from, to).await?);
            }
            Ok(state)
        };
        Ok(self.revise(key, by.clone(), change).await?.1)
    }
}
