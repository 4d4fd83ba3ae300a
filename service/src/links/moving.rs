//! Moving a link to another workspace, which is all that ever changes a code's owner.

use serde::Deserialize;
use serde_json::json;
use shortstop_shared::error::{ErrorCode, Result};
use shortstop_shared::link::{Claim, CodeRecords, LinkKey, Reservation, Slot, WorkspaceId};
use shortstop_shared::store::{Expect, Write};

use super::access::not_yours;
use super::state::LinkState;
use super::{LinkName, LinkView};
use crate::Service;
use crate::accounts::{ActorRecord, Caller, Permission};
use crate::audit::{Event, Target};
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
    /// Moves the code with its history and clicks, and every other spelling of it. None if only the code is left.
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
            self.require_open_domain(key.0, to).await?;
            let step = Move { from, to, by: &caller.into(), is_logged_at_source: true };
            // The named code goes last, so that a move which stops half-way can be asked for again.
            let mut moved = self.move_twins(&key, step).await?;
            self.move_code(&key, step).await?;
            // One may have been made meanwhile.
            moved.extend(self.move_twins(&key, step).await?);
            moved.push(key.clone());
            self.transfer_clicks(&moved).await?;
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

    /// Returns the codes that moved.
    async fn move_twins(&self, key: &LinkKey, step: Move<'_>) -> Result<Vec<LinkKey>> {
        let folded = key.folded_form().unwrap_or_else(|| key.clone());
        let codes = match Slot::read(self.store.get_record(folded.of::<Claim>()).await?.as_ref())? {
            Slot::Free => Vec::new(),
            Slot::Reserved(reservation) => reservation.aliases,
            Slot::Issued(claim) => claim.twins.into_iter().chain([folded.1]).collect(),
        };
        let mut moved = Vec::new();
        for twin in codes.into_iter().filter(|code| *code != key.1).map(|code| LinkKey(key.0, code)) {
            if self.move_code(&twin, step).await? {
                moved.push(twin);
            }
        }
        Ok(moved)
    }

    /// One transaction, which no visit notices. Returns whether the code was there to move.
    /// Its clicks follow in [`Service::transfer_clicks`].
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
            let created_by = Some(state.claim.maker());
            if let Some(link) = &mut state.link {
                (link.owner, link.created_by) = (to.clone(), created_by.clone());
            }
            state.claim = Claim { owner: to.clone(), created_by, moved_at: Some(self.now()), ..state.claim };
            state.also.extend(self.redirect_clicks(key, from, to).await?);
            if let Some(folded) = key.folded_form()
                && let Some(there) = self.store.get_record(folded.of::<Claim>()).await?
                && let Ok(Slot::Reserved(held)) = Slot::read(Some(&there))
                && held.owner.as_ref() == Some(from)
            {
                let reservation = Reservation { owner: Some(to.clone()), ..held };
                state.also.push(Write::Put(there.rewritten(&reservation), Expect::Unchanged(there.stamp)));
            }
            Ok(state)
        };
        Ok(self.revise(key, by.clone(), change).await?.1)
    }
}
