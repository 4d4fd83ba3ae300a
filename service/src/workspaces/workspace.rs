//! A workspace as it is stored. Its members are in the one record, so that no race can leave it without an owner.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use shortstop_shared::error::{Error, Result, quoted};
use shortstop_shared::link::{AccountId, WorkspaceId};
use shortstop_shared::store::{Expect, Key, Kind, Range, Record, Write};

use crate::accounts::Account;
use crate::merging::the_higher;
use crate::secret::random_text;

pub(crate) const ALL_TEAMS: &str = "workspaces";
pub(super) const PERSONAL: &str = "Personal";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Viewer,
    Editor,
    Owner,
}

impl Role {
    pub const ALL: [Self; 3] = [Self::Viewer, Self::Editor, Self::Owner];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Viewer => "viewer",
            Self::Editor => "editor",
            Self::Owner => "owner",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|role| role.as_str().eq_ignore_ascii_case(name))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Member {
    pub role: Role,
    /// New each time that an account joins.
    pub id: String,
    /// Given by a group of the provider's, and so lost with it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub by_group: bool,
}

/// A personal one has no record of its own.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Workspace {
    pub id: WorkspaceId,
    pub name: String,
    pub members: BTreeMap<AccountId, Member>,
    pub suspended: bool,
    /// Set by an admin. Each member's own limit holds as well.
    pub links_per_hour: Option<u64>,
    /// The record stays, in case a code turns out to be the workspace's after all.
    pub deleted: bool,
    pub created_at: Timestamp,
    pub changed_at: Timestamp,
}

impl Kind for Workspace {
    const KIND: &'static str = "workspace";
}

/// Leads from an account to a workspace that it is or was a member of.
#[derive(Serialize, Deserialize)]
pub(super) struct Joined(pub WorkspaceId);

impl Kind for Joined {
    const KIND: &'static str = "joined";
}

impl Joined {
    pub fn all_of(account: &AccountId) -> Range {
        Range::all(format!("joined#{account}"))
    }

    pub fn write(account: &AccountId, workspace: &WorkspaceId) -> Write {
        let key = Key::new(Self::all_of(account).partition, workspace.to_string());
        Write::Put(Record::of(key, &Self(workspace.clone())), Expect::Anything)
    }
}

impl Workspace {
    pub(crate) fn personal(account: &AccountId, created_at: Timestamp) -> Self {
        let owner = Member { role: Role::Owner, id: String::new(), by_group: false };
        Self {
            id: account.personal_workspace(),
            name: PERSONAL.into(),
            members: [(account.clone(), owner)].into(),
            suspended: false,
            links_per_hour: None,
            deleted: false,
            created_at,
            changed_at: created_at,
        }
    }

    pub(super) fn team(name: String, owner: &AccountId, now: Timestamp) -> Self {
        let id = WorkspaceId(format!("{}{}", WorkspaceId::TEAM_PREFIX, random_text(10)).into());
        Self { id, name, ..Self::personal(owner, now) }
    }

    pub(crate) fn unknown(named: &str) -> Error {
        Error::not_found(format!("You are in no workspace {}.", quoted(named)))
    }

    pub fn is_personal(&self) -> bool {
        self.id.account().is_some()
    }

    pub fn role_of(&self, account: &AccountId) -> Option<Role> {
        self.members.get(account).map(|member| member.role)
    }

    pub(crate) fn owners(&self) -> impl Iterator<Item = &AccountId> {
        self.members.iter().filter(|(_, member)| member.role == Role::Owner).map(|(account, _)| account)
    }

    /// Of its record, or of its account's if it is a personal one.
    pub(crate) fn key(id: &WorkspaceId) -> Key {
        id.account().map_or_else(|| Key::new(format!("workspace#{id}"), Self::KIND), |id| Account::key(&id))
    }

    pub(super) fn record(&self) -> Record {
        let record = Record::of(Self::key(&self.id), self);
        let order = format!("{:015}#{}", self.created_at.as_millisecond(), self.id);
        if self.deleted { record } else { record.listed(ALL_TEAMS, order) }
    }

    /// What the audit log tells of it, apart from its members.
    pub(super) fn audited(&self) -> serde_json::Value {
        serde_json::json!({ "name": self.name, "suspended": self.suspended, "links_per_hour": self.links_per_hour })
    }
}

/// After a restore the later state holds, so that no one who was removed is a member again.
pub(crate) fn carry_over(old: &Record, restored: Option<&Record>) -> Result<Vec<Write>> {
    the_higher(old, restored, |workspace: Workspace| workspace.changed_at)
}
