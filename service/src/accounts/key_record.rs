//! An API key as it is stored. Only its digest is.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use shortstop_shared::link::{AccountId, WorkspaceId};
use shortstop_shared::store::{Key, Kind, Record, Upgrade, Write};

use super::Scope;
use crate::secret::{Secret, dated_id};
use crate::workspaces::Workspace;

pub(super) const SORT_PREFIX: &str = "key#";

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct KeyRecord {
    pub id: String,
    pub(super) name: String,
    pub(super) scope: ScopeRecord,
    pub(super) created_at: Timestamp,
    pub revoked_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) expires_at: Option<Timestamp>,
    /// Absent in a personal workspace, whose keys are its account's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) holder: Option<Holder>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Holder {
    /// Names the membership too, so that the key stays ended if its account is added again.
    Member { account: AccountId, membership: String },
    /// It acts as an account that has the key's id.
    Service { made_by: AccountId },
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ScopeRecord {
    Full,
    ReadOnly,
    CreateOnly,
}

impl Kind for KeyRecord {
    const KIND: &'static str = "key";
    const UPGRADES: &'static [Upgrade] = &[Upgrade::Unchanged];

    fn version(&self) -> u32 {
        if self.expires_at.is_some() || self.holder.is_some() { 2 } else { 1 }
    }
}

/// Leads from a key's digest to its record.
#[derive(Serialize, Deserialize)]
pub(super) struct KeyPointer {
    #[serde(rename = "account")]
    pub workspace: WorkspaceId,
    pub id: String,
}

impl Kind for KeyPointer {
    const KIND: &'static str = "key-pointer";
}

impl KeyPointer {
    pub fn key(digest: &str) -> Key {
        Key::new(format!("key#{digest}"), Self::KIND)
    }
}

/// When a key was last used. It has a partition of its own, which is all that the `list` function may write.
#[derive(Serialize, Deserialize)]
pub(super) struct KeyUse(pub Timestamp);

impl Kind for KeyUse {
    const KIND: &'static str = "key-use";
}

impl KeyUse {
    pub fn key(id: &str) -> Key {
        Key::new(format!("key-use#{id}"), Self::KIND)
    }
}

impl KeyRecord {
    pub fn new(name: String, scope: Scope, now: Timestamp) -> Self {
        let scope = match scope {
            Scope::Full => ScopeRecord::Full,
            Scope::ReadOnly => ScopeRecord::ReadOnly,
            Scope::CreateOnly => ScopeRecord::CreateOnly,
        };
        Self {
            id: dated_id(now),
            name,
            scope,
            created_at: now,
            revoked_at: None,
            expires_at: None,
            holder: None,
        }
    }

    pub fn new_secret() -> Secret {
        Secret::generate("ssk")
    }

    pub(super) fn scope(&self) -> Scope {
        match self.scope {
            ScopeRecord::Full => Scope::Full,
            ScopeRecord::ReadOnly => Scope::ReadOnly,
            ScopeRecord::CreateOnly => Scope::CreateOnly,
        }
    }

    /// Format 1 keeps a personal workspace's keys beside its account.
    pub(super) fn partition(workspace: &WorkspaceId) -> String {
        format!("account#{workspace}")
    }

    pub(super) fn key(workspace: &WorkspaceId, id: &str) -> Key {
        Key::new(Self::partition(workspace), format!("{SORT_PREFIX}{id}"))
    }

    /// Whom a key of `workspace` acts as.
    pub(super) fn account(&self, workspace: &WorkspaceId) -> AccountId {
        match &self.holder {
            None => AccountId(workspace.0.clone()),
            Some(Holder::Member { account, .. }) => account.clone(),
            Some(Holder::Service { .. }) => AccountId(self.id.as_str().into()),
        }
    }

    pub(super) fn is_service(&self) -> bool {
        matches!(self.holder, Some(Holder::Service { .. }))
    }

    pub(super) fn has_outlived_its_membership(&self, workspace: &Workspace) -> bool {
        matches!(&self.holder, Some(Holder::Member { account, membership })
            if workspace.members.get(account).is_none_or(|member| member.id != *membership))
    }

    pub fn writes(&self, workspace: &WorkspaceId, secret: &Secret) -> Vec<Write> {
        let pointer = KeyPointer { workspace: workspace.clone(), id: self.id.clone() };
        vec![
            Write::insert(Record::of(Self::key(workspace, &self.id), self)),
            Write::insert(Record::of(KeyPointer::key(&secret.digest()), &pointer)),
        ]
    }

    /// If the key that is stored at `place` was this account's, ends it and drops its name.
    pub fn erase(&mut self, place: &Key, removed: &AccountId, now: Timestamp) {
        let is_theirs = matches!(&self.holder, Some(Holder::Member { account, .. }) if account == removed);
        if is_theirs || place.partition == Self::partition(&removed.personal_workspace()) {
            self.name = "A former member's key".into();
            self.revoked_at.get_or_insert(now);
        }
    }
}
