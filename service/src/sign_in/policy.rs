//! The ways in that the deployment allows, as they are stored.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use shortstop_shared::error::{Error, ErrorCode, Result};
use shortstop_shared::link::WorkspaceId;
use shortstop_shared::store::{Key, Kind, Record, Write};

use crate::merging::the_higher;
use crate::secret::{Secret, store_exposed};
use crate::workspaces::Role;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Policy {
    pub passwords_off: bool,
    /// Of those who sign in with a password. A provider has its own rules.
    pub requires_second_factor: bool,
    pub provider: Option<Provider>,
    pub(super) changed_at: Timestamp,
    pub(super) cut_offs: CutOffs,
}

/// Sign-ins of each kind that began earlier have been ended, so that changing a setting back revives none.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct CutOffs {
    pub password: Timestamp,
    pub without_second_factor: Timestamp,
    pub single_sign_on: Timestamp,
}

impl Kind for Policy {
    const KIND: &'static str = "sign-in-policy";
}

/// An OpenID Connect provider, and what its word is good for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Provider {
    pub label: String,
    pub issuer: String,
    pub client_id: String,
    #[serde(serialize_with = "store_exposed")]
    pub client_secret: Secret,
    /// Besides `openid`.
    pub scopes: Vec<String>,
    pub allowed_domains: Vec<String>,
    pub groups_claim: String,
    pub groups: Vec<(String, WorkspaceId, Role)>,
}

impl Policy {
    pub(super) fn key() -> Key {
        Key::new("deployment", Self::KIND)
    }

    pub(super) fn issuer(&self) -> Option<&str> {
        self.provider.as_ref().map(|provider| provider.issuer.as_str())
    }

    /// Notes which sign-ins the change from `before` has ended.
    pub(super) fn cut_off(&mut self, before: &Self, now: Timestamp) {
        let at = |was_shut: bool, earlier| if was_shut { now } else { earlier };
        let CutOffs { password, without_second_factor, single_sign_on } = before.cut_offs;
        self.cut_offs = CutOffs {
            password: at(before.passwords_off, password),
            without_second_factor: at(before.requires_second_factor, without_second_factor),
            single_sign_on: at(before.issuer() != self.issuer(), single_sign_on),
        };
    }

    pub(super) fn require_passwords(&self) -> Result<()> {
        let detail = "Passwords are turned off here. Use single sign-on.";
        if self.passwords_off { Err(Error::new(ErrorCode::PasswordsOff, detail)) } else { Ok(()) }
    }
}

/// After a restore the later one holds.
pub(crate) fn carry_over(old: &Record, restored: Option<&Record>) -> Result<Vec<Write>> {
    the_higher(old, restored, |policy: Policy| policy.changed_at)
}
