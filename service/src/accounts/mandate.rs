//! Acting for a caller after their request has ended.

use serde::{Deserialize, Serialize};
use shortstop_shared::error::Result;
use shortstop_shared::link::{AccountId, WorkspaceId};

use super::caller::{Caller, DASHBOARD, Scope};
use crate::Service;

/// Who asked, and how. It holds no rights of its own.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Mandate {
    pub account: AccountId,
    pub workspace: WorkspaceId,
    /// The digest of the API key. None for the dashboard.
    key: Option<String>,
    reached: String,
}

impl From<&Caller> for Mandate {
    fn from(caller: &Caller) -> Self {
        Self {
            account: caller.account.id.clone(),
            workspace: caller.workspace.id.clone(),
            key: caller.key.as_deref().map(str::to_owned),
            reached: caller.reached.clone(),
        }
    }
}

impl Service {
    /// The caller with the rights that they have now, which may be none.
    pub(crate) async fn caller_for(&self, mandate: &Mandate) -> Result<Caller> {
        let caller = match &mandate.key {
            Some(digest) => self.read_caller(digest).await?,
            None => Caller::new(self.stored_account(&mandate.account).await?.value, Scope::Full, DASHBOARD)?,
        };
        self.enter(&caller.reaching(&mandate.reached), &mandate.workspace.0).await
    }
}
