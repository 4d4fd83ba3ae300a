//! Takedowns, which are an admin's to make and to lift.

use serde::{Deserialize, Serialize};
use shortstop_shared::error::Result;
use shortstop_shared::link::{AccountId, Link, LinkKey, Takedown};

use super::state::LinkState;
use super::{ActorRecord, LinkName};
use crate::Service;
use crate::accounts::{Caller, Permission};
use crate::field::prose;
use crate::jobs::{AccountTakedown, JobView};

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
            let was_down = state.claim.takedown.is_some();
            let mut state = state.with_takedown(None);
            // One that stays dormant is screened when it comes back.
            if let Some(link) = &state.link
                && was_down
                && link.status(state.spent, self.now()).is_live()
            {
                state.also.extend(self.screen_link(caller, link).await?);
            }
            Ok(state)
        };
        self.revise(&self.link_key(name).await?, caller.into(), lift).await.map(drop)
    }

    /// Takes down every link that the account has now. Suspend it too, to stop new ones.
    pub async fn take_down_account(
        &self,
        caller: &Caller,
        id: &AccountId,
        request: &TakedownRequest,
    ) -> Result<JobView> {
        caller.require(Permission::Administer)?;
        let account = self.stored_account(id).await?.value.id;
        self.request_job(&AccountTakedown { account, reason: request.reason()?, by: caller.into() }).await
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
