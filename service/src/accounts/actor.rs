//! Who did something, as history and the audit log keep and show it.

use serde::{Deserialize, Serialize};
use shortstop_shared::link::AccountId;

use super::account::{Account, FORMER_MEMBER};
use super::caller::{Caller, DASHBOARD};

#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Actor {
    /// An account's id or a service key's. `null` where Shortstop itself or its operator acted.
    pub account: Option<String>,
    pub name: String,
    /// The key's name, or "dashboard".
    pub via: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ActorRecord {
    pub account: Option<AccountId>,
    pub name: String,
    pub via: Option<String>,
}

impl ActorRecord {
    pub fn system(name: &str) -> Self {
        Self { account: None, name: name.to_owned(), via: None }
    }

    /// Whoever holds the store itself.
    pub fn operator() -> Self {
        Self::system("The operator")
    }

    /// Someone at a browser, who need not be signed in yet.
    pub fn in_person(account: &Account) -> Self {
        Self { account: Some(account.id.clone()), name: account.name.clone(), via: Some(DASHBOARD.into()) }
    }

    /// A key's name goes too, since it often holds its owner's.
    pub fn erase(&mut self, removed: &AccountId) {
        if self.account.as_ref() == Some(removed) {
            (self.name, self.via) = (FORMER_MEMBER.into(), None);
        }
    }
}

impl From<&Caller> for ActorRecord {
    fn from(caller: &Caller) -> Self {
        Self { via: Some(caller.via.to_string()), ..Self::in_person(&caller.account) }
    }
}

impl From<ActorRecord> for Actor {
    fn from(ActorRecord { account, name, via }: ActorRecord) -> Self {
        Self { account: account.map(|id| id.0.into()), name, via }
    }
}
