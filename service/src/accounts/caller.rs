//! Who is asking, and what they may do.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use shortstop_shared::error::{Error, ErrorCode, Result};

use super::Account;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    #[default]
    Full,
    #[serde(alias = "read-only", alias = "read")]
    ReadOnly,
    #[serde(alias = "create-only", alias = "create")]
    CreateOnly,
}

impl Scope {
    pub fn label(self) -> &'static str {
        match self {
            Self::Full => "full",
            Self::ReadOnly => "read-only",
            Self::CreateOnly => "create-only",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Permission {
    Read,
    Create,
    Change,
    /// Read what only admins see.
    Oversee,
    Administer,
}

/// Proof of a valid key or sign-in.
#[derive(Clone, Debug)]
pub struct Caller {
    pub account: Arc<Account>,
    pub scope: Scope,
    /// The key's name, or "dashboard".
    pub via: Arc<str>,
    /// The `host[:port]` that the request came to, which is one of our own addresses.
    pub reached: String,
}

impl Caller {
    pub(super) fn new(account: Account, scope: Scope, via: &str) -> Result<Self> {
        if account.suspended {
            return Err(Error::new(ErrorCode::AccountSuspended, "This account is suspended."));
        }
        Ok(Self { account: Arc::new(account), scope, via: via.into(), reached: String::new() })
    }

    #[must_use]
    pub fn reaching(self, host: &str) -> Self {
        Self { reached: host.to_owned(), ..self }
    }

    pub fn as_doctor(self) -> Result<Self> {
        self.require(Permission::Administer)?;
        Ok(Self { account: Account::doctor().into(), ..self })
    }

    pub(crate) fn can_read(&self) -> bool {
        self.require(Permission::Read).is_ok()
    }

    pub fn require(&self, permission: Permission) -> Result<()> {
        use Permission::{Administer, Create, Oversee, Read};
        if matches!(permission, Oversee | Administer) && !self.account.admin {
            return Err(Error::new(ErrorCode::AdminOnly, "Only an admin can do this."));
        }
        match (self.scope, permission) {
            (Scope::Full, _) | (Scope::ReadOnly, Read | Oversee) | (Scope::CreateOnly, Create) => Ok(()),
            (scope, _) => {
                let detail = format!("A {} key cannot do this.", scope.label());
                Err(Error::new(ErrorCode::InsufficientScope, detail))
            }
        }
    }
}
