//! Takedowns, which are an admin's to make and to lift.

use serde::{Deserialize, Serialize};
use serde_json::json;
use shortstop_shared::error::Result;
use shortstop_shared::link::{AccountId, Link, LinkKey, Takedown, WorkspaceId};

use super::LinkName;
use super::state::LinkState;
use crate::Service;
use crate::accounts::{ActorRecord, Caller, Permission};
use crate::audit::{Event, Target};
use crate::field::prose;
use crate::jobs::{BulkTakedown, JobView};

#[derive(Debug, Default, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TakedownRequest {
    /// Shown to the owner.
    pub reason: Option<String>,
}

impl TakedownRequest {
    fn reason(&self) -> Result<String> {
        let reason = prose("reason", self.reason.as_deref().unwrap_or_default(), 500)?;
        Ok(reason.unwrap_or_else(|| "Taken down by an admin.".into()))
    }
}

impl Service {
    pub async fn take_down(
        &self,
        caller: &Caller,
        name: LinkName<'_>,
        request: &TakedownRequest,
    ) -> Result<()> {
        caller.require(Permission::Administer)?;
        let key = self.link_key(name).await?;
        self.take_down_if(&key, caller.into(), &request.reason()?, |_| true).await.map(drop)
    }

    pub async fn lift_takedown(&self, caller: &Caller, name: LinkName<'_>) -> Result<()> {
        caller.require(Permission::Administer)?;
        let lift = |state: LinkState| async {
            let before = state.link.clone();
            let mut state = state.with_takedown(None);
            if let Some(link) = &state.link {
                state.also.extend(self.screen_change(caller, before.as_ref(), link, state.spent).await?);
            }
            Ok(state)
        };
        self.revise(&self.link_key(name).await?, caller.into(), lift).await.map(drop)
    }

    /// Takes down every link that the account has now, and those that it has made in other workspaces.
    /// Suspend it too, to stop new ones.
    pub async fn take_down_account(
        &self,
        caller: &Caller,
        id: &AccountId,
        request: &TakedownRequest,
    ) -> Result<JobView> {
        caller.require(Permission::Administer)?;
        let account = self.stored_account(id).await?.value.id;
        let workspace = account.personal_workspace();
        let event = Event::new("account.taken_down", caller.into(), Target::Account(account));
        self.take_down_all(event, workspace, request).await
    }

    /// Takes down every link that the workspace has now. A personal one stands for its account.
    pub async fn take_down_workspace(
        &self,
        caller: &Caller,
        named: &str,
        request: &TakedownRequest,
    ) -> Result<JobView> {
        caller.require(Permission::Administer)?;
        let workspace = self.any_workspace(caller, named).await?.id;
        let event = Event::new("workspace.taken_down", caller.into(), Target::Workspace(workspace.clone()));
        self.take_down_all(event, workspace, request).await
    }

    async fn take_down_all(
        &self,
        event: Event,
        workspace: WorkspaceId,
        request: &TakedownRequest,
    ) -> Result<JobView> {
        let job = BulkTakedown { workspace, reason: request.reason()?, by: event.by.clone() };
        self.store.try_commit(vec![self.audit(event.stating(&json!({ "reason": job.reason })))]).await?;
        self.request_job(&job).await
    }

    /// Takes the link down unless it already is, or no longer `deserves` it. Returns whether it did.
    pub(crate) async fn take_down_if(
        &self,
        key: &LinkKey,
        by: ActorRecord,
        reason: &str,
        deserves: impl Fn(Option<&Link>) -> bool,
    ) -> Result<bool> {
        let take_down = |state: LinkState| async {
            if state.claim.takedown.is_some() || !deserves(state.link.as_ref()) {
                return Ok(state);
            }
            Ok(state.with_takedown(Some(Takedown { at: self.now(), reason: reason.to_owned() })))
        };
        Ok(self.revise(key, by, take_down).await?.1)
    }
}
