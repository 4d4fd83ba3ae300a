//! What names a link, its domain and its owner.

use std::fmt;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use crate::code::Code;
use crate::store::{Key, Kind};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct DomainId(pub u32);

impl DomainId {
    /// Answers every host that is not registered.
    pub const DEFAULT: Self = Self(0);
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct AccountId(pub CompactString);

impl AccountId {
    /// Makes the links of `shortstop doctor`. Every other id is longer.
    pub const DOCTOR: Self = Self(CompactString::const_new("doctor"));

    pub fn personal_workspace(&self) -> WorkspaceId {
        WorkspaceId(self.0.clone())
    }
}

impl fmt::Display for AccountId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// What owns links. An account's personal workspace has the account's id.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct WorkspaceId(pub CompactString);

impl WorkspaceId {
    pub const DOCTOR: Self = Self(CompactString::const_new("doctor"));
    /// Begins every id but a personal one. An account's id has no hyphen.
    pub const TEAM_PREFIX: &str = "w-";

    /// The account whose personal workspace this is.
    pub fn account(&self) -> Option<AccountId> {
        (!self.0.starts_with(Self::TEAM_PREFIX)).then(|| AccountId(self.0.clone()))
    }
}

impl fmt::Display for WorkspaceId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct LinkKey(pub DomainId, pub Code);

impl fmt::Display for LinkKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}#{}", self.0.0, self.1)
    }
}

impl LinkKey {
    pub fn plain_form(&self) -> Option<Self> {
        Some(Self(self.0, self.1.plain_form()?))
    }

    pub fn folded_form(&self) -> Option<Self> {
        Some(Self(self.0, self.1.folded_form()?))
    }

    /// Where its spellings are held.
    pub fn folded(&self) -> Self {
        self.folded_form().unwrap_or_else(|| self.clone())
    }

    pub fn first_segment(&self) -> Self {
        Self(self.0, self.1.first_segment())
    }

    /// Itself, and then the forms in which a visit looks for it.
    pub fn spellings(&self) -> impl Iterator<Item = Self> + use<> {
        let plain = self.plain_form();
        let folded = plain.as_ref().unwrap_or(self).folded_form();
        [Some(self.clone()), plain, folded].into_iter().flatten()
    }

    pub(super) fn partition(&self) -> String {
        format!("link#{self}")
    }

    /// The link that a claim, a link or its spent clicks are stored for.
    pub fn stored_at(key: &Key) -> Option<Self> {
        let (domain, code) = key.partition.strip_prefix("link#")?.split_once('#')?;
        Some(Self(DomainId(domain.parse().ok()?), Code::stored(code)))
    }

    pub fn of<T: Kind>(&self) -> Key {
        Key::new(self.partition(), T::KIND)
    }
}
