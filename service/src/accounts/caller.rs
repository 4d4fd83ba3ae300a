//! Who is asking, and what they may do.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use shortstop_shared::error::{Error, ErrorCode, Result};

use shortstop_shared::link::AccountId;
use shortstop_shared::store::Key;

use super::Account;
use crate::settings::Settings;
use crate::workspaces::{Role, Workspace};

pub(super) const DASHBOARD: &str = "dashboard";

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
    ListOwnKeys,
    ChangeOwnKeys,
    /// Read what only the workspace's owners see.
    Audit,
    /// Change the workspace itself, its members and its service keys.
    Manage,
    /// Act as the account does, beyond one workspace.
    Roam,
    /// Read what only admins see.
    Oversee,
    Administer,
}

/// Proof of a valid key or sign-in: an account or a service key, in one workspace, with a role.
#[derive(Clone, Debug)]
pub struct Caller {
    pub account: Arc<Account>,
    pub workspace: Arc<Workspace>,
    pub role: Role,
    pub scope: Scope,
    /// The key's name, or "dashboard".
    pub via: Arc<str>,
    /// The `host[:port]` that the request came to, which is one of our own addresses.
    pub reached: String,
    /// True of a sign-in and of a personal workspace's key. Any other key stays in its workspace.
    pub(super) roams: bool,
    /// Who made a service key. Its links count as theirs, so that more workspaces give no more links.
    pub(super) sponsor: Option<Arc<Account>>,
    pub(super) expires_at: Option<Timestamp>,
    /// The digest of its API key, if it has one.
    pub(super) key: Option<Arc<str>>,
    /// The record of the sign-in, for a caller at the dashboard.
    pub(crate) sign_in: Option<Key>,
}

impl Caller {
    /// In the account's personal workspace.
    pub(super) fn new(account: Account, scope: Scope, via: &str) -> Result<Self> {
        if account.suspended {
            return Err(Error::new(ErrorCode::AccountSuspended, "This account is suspended."));
        }
        Ok(Self {
            workspace: Workspace::personal(&account.id, account.created_at).into(),
            account: account.into(),
            role: Role::Owner,
            scope,
            via: via.into(),
            reached: String::new(),
            roams: true,
            sponsor: None,
            expires_at: None,
            key: None,
            sign_in: None,
        })
    }

    pub(crate) fn signed_in(account: Account, sign_in: Key) -> Result<Self> {
        Ok(Self { sign_in: Some(sign_in), ..Self::new(account, Scope::Full, DASHBOARD)? })
    }

    #[must_use]
    pub fn reaching(self, host: &str) -> Self {
        Self { reached: host.to_owned(), ..self }
    }

    pub fn as_doctor(self) -> Result<Self> {
        self.require(Permission::Administer)?;
        Ok(Self::new(Account::doctor(), self.scope, &self.via)?.reaching(&self.reached))
    }

    /// The same caller in `workspace`, as it has just been read.
    pub(crate) fn entering(&self, workspace: Workspace) -> Result<Self> {
        let is_own = workspace.id == self.workspace.id;
        if !is_own {
            self.require(Permission::Roam)?;
        }
        let role = if self.is_service() { Some(self.role) } else { workspace.role_of(&self.account.id) };
        let role = role.filter(|_| !workspace.deleted).ok_or_else(|| Workspace::unknown(&workspace.id.0))?;
        if workspace.suspended {
            return Err(Error::new(ErrorCode::WorkspaceSuspended, "This workspace is suspended."));
        }
        Ok(Self { workspace: workspace.into(), role, ..self.clone() })
    }

    /// Whether it can act in other workspaces than this one, if only to read.
    pub(crate) fn roams(&self) -> bool {
        self.roams
    }

    pub fn is_service(&self) -> bool {
        self.sponsor.is_some()
    }

    /// The account that answers for what this caller creates.
    pub(crate) fn answerable(&self) -> &Account {
        self.sponsor.as_ref().unwrap_or(&self.account)
    }

    /// As a claim records it.
    pub(crate) fn created_by(&self) -> Option<AccountId> {
        (self.workspace.id.0 != self.account.id.0).then(|| self.account.id.clone())
    }

    /// Each allowance that a new link takes from: its name, and its size.
    pub(crate) fn hourly_limits(&self, settings: &Settings) -> impl Iterator<Item = (&str, u64)> {
        let shared = self.workspace.links_per_hour.map(|limit| (self.workspace.id.0.as_str(), limit));
        // No admin can change a removed account's limit, so the workspace's can take its place.
        let own = self
            .answerable()
            .hourly_limit(settings)
            .filter(|_| self.answerable().standing.is_person() || shared.is_none());
        shared.into_iter().chain(own.map(|limit| (self.answerable().id.0.as_str(), limit)))
    }

    pub fn can(&self, permission: Permission) -> bool {
        self.require(permission).is_ok()
    }

    /// The one place that decides what a caller may do.
    pub fn require(&self, permission: Permission) -> Result<()> {
        use Permission::*;
        let out_of_scope = |why: String| Err(Error::new(ErrorCode::InsufficientScope, why));
        let is_admins = matches!(permission, Oversee | Administer);
        if is_admins && !self.account.admin {
            return Err(Error::new(ErrorCode::AdminOnly, "Only an admin can do this."));
        }
        if self.is_service() && !matches!(permission, Read | Create | Change) {
            return out_of_scope("A service key works only with its workspace's links.".into());
        }
        if (is_admins || permission == Roam) && !self.roams {
            return out_of_scope(
                "This key stays in its workspace. Use one of your personal workspace.".into(),
            );
        }
        match (self.scope, permission) {
            (Scope::Full, _)
            | (Scope::ReadOnly, Read | ListOwnKeys | Audit | Oversee)
            | (Scope::CreateOnly, Create) => {}
            (scope, _) => return out_of_scope(format!("A {} key cannot do this.", scope.label())),
        }
        let least = match permission {
            Create | Change => Role::Editor,
            Audit | Manage => Role::Owner,
            Read | ListOwnKeys | ChangeOwnKeys | Roam | Oversee | Administer => Role::Viewer,
        };
        if self.role < least {
            let detail =
                format!("This takes the role of {}, and yours is {}.", least.as_str(), self.role.as_str());
            return Err(Error::new(ErrorCode::InsufficientRole, detail));
        }
        Ok(())
    }
}
