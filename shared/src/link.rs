//! A link, the permanent claim on its code, and how both are stored.

use std::fmt;

use compact_str::CompactString;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::clock::{after, days};
use crate::code::Code;
use crate::directory::DomainId;
use crate::routing::Rule;
use crate::store::{Key, Kind, Partitions, Range, Record, StoreError, Stored};

/// How long an expired or deleted link stays, so that its owner can bring it back whole.
pub const GRACE: SignedDuration = days(90);

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct AccountId(pub CompactString);

impl fmt::Display for AccountId {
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

    fn partition(&self) -> String {
        format!("link#{self}")
    }

    pub fn of<T: Kind>(&self) -> Key {
        Key::new(self.partition(), T::KIND)
    }
}

/// Proof that a code was issued. It is never removed, and its owner never changes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Claim {
    pub owner: AccountId,
    pub created_at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub takedown: Option<Takedown>,
}

impl Kind for Claim {
    const KIND: &'static str = "claim";
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Takedown {
    pub at: Timestamp,
    pub reason: String,
}

/// A salted slow hash, in PHC form.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct PasswordHash(pub String);

impl fmt::Debug for PasswordHash {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("PasswordHash(..)")
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Link {
    pub key: LinkKey,
    pub owner: AccountId,
    pub url: String,
    pub created_at: Timestamp,
    /// 1 until the first change.
    pub revision: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub starts_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_clicks: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub password: Option<PasswordHash>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub forward_query: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<Rule>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub paused: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deleted_at: Option<Timestamp>,
    /// A copy of the claim's, written with it, so that lists need not read claims.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub takedown: Option<Takedown>,
}

impl Kind for Link {
    const KIND: &'static str = "link";

    /// An older program must refuse a link that uses a field which it does not know, and read any other.
    fn version(&self) -> u32 {
        // Without `..`, so that a new field does not compile until it is given its version here.
        let Self {
            key: _,
            owner: _,
            url: _,
            created_at: _,
            revision: _,
            expires_at: _,
            starts_at: _,
            title: _,
            tags: _,
            max_clicks: _,
            password: _,
            forward_query: _,
            rules: _,
            paused: _,
            deleted_at: _,
            takedown: _,
        } = self;
        1
    }
}

/// The clicks that a limited link has given out.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Spent {
    pub clicks: u64,
}

impl Kind for Spent {
    const KIND: &'static str = "spent";
}

/// What a visit finds. Only an active link redirects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Active,
    Scheduled,
    Paused,
    UsedUp,
    Expired,
    Deleted,
    TakenDown,
}

impl Status {
    pub const ALL: [Self; 7] = [
        Self::Active,
        Self::Scheduled,
        Self::Paused,
        Self::UsedUp,
        Self::Expired,
        Self::Deleted,
        Self::TakenDown,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Active => "active",
            Self::Scheduled => "scheduled",
            Self::Paused => "paused",
            Self::UsedUp => "used_up",
            Self::Expired => "expired",
            Self::Deleted => "deleted",
            Self::TakenDown => "taken_down",
        }
    }

    /// Whether the link redirects now, or will with no one's help.
    pub fn is_live(self) -> bool {
        matches!(self, Self::Active | Self::Scheduled)
    }

    /// Whether visitors get a 410.
    pub fn has_ended(self) -> bool {
        !self.is_live() && self != Self::Paused
    }
}

impl Link {
    /// A link with no options, which never expires.
    pub fn plain(key: LinkKey, owner: AccountId, url: String, created_at: Timestamp) -> Self {
        Self {
            key,
            owner,
            url,
            created_at,
            revision: 1,
            expires_at: None,
            starts_at: None,
            title: None,
            tags: Vec::new(),
            max_clicks: None,
            password: None,
            forward_query: false,
            rules: Vec::new(),
            paused: false,
            deleted_at: None,
            takedown: None,
        }
    }

    pub fn status(&self, spent: u64, now: Timestamp) -> Status {
        if self.takedown.is_some() {
            Status::TakenDown
        } else if self.deleted_at.is_some() {
            Status::Deleted
        } else if self.expires_at.is_some_and(|end| now >= end) {
            Status::Expired
        } else if self.max_clicks.is_some_and(|limit| spent >= limit) {
            Status::UsedUp
        } else if self.paused {
            Status::Paused
        } else if self.starts_at.is_some_and(|start| now < start) {
            Status::Scheduled
        } else {
            Status::Active
        }
    }

    /// Whether a visitor must post a form to pass.
    pub fn is_gated(&self) -> bool {
        self.password.is_some() || self.max_clicks.is_some()
    }

    pub fn depends_on_visitor(&self) -> bool {
        self.is_gated() || self.forward_query || !self.rules.is_empty()
    }

    /// Everywhere that the link can lead.
    pub fn destinations(&self) -> impl Iterator<Item = &str> {
        std::iter::once(self.url.as_str()).chain(self.rules.iter().flat_map(Rule::destinations))
    }

    /// When the store may remove the link. Never in the past: DynamoDB ignores old TTLs.
    pub fn removable_at(&self, now: Timestamp) -> Option<Timestamp> {
        let end = self.deleted_at.or(self.expires_at)?;
        Some(after(end.max(now), GRACE))
    }

    pub fn owner_group(owner: &AccountId) -> String {
        format!("links#{owner}")
    }

    pub fn record(&self, now: Timestamp) -> Record {
        let LinkKey(domain, code) = &self.key;
        let order = format!("{:015}#{code}#{}", self.created_at.as_millisecond(), domain.0);
        Record::of(self.key.of::<Self>(), self)
            .kept_until(self.removable_at(now))
            .listed(Self::owner_group(&self.owner), order)
    }
}

/// All that is stored under one code.
#[derive(Debug, Default)]
pub struct Holding {
    pub claim: Option<Stored<Claim>>,
    pub link: Option<Stored<Link>>,
    pub spent: Option<Stored<Spent>>,
}

impl Holding {
    /// One consistent read.
    pub async fn read(store: &dyn Partitions, key: &LinkKey) -> Result<Self, StoreError> {
        let mut holding = Self::default();
        for record in store.range(Range::all(key.partition())).await? {
            match record.kind.as_str() {
                Claim::KIND => holding.claim = Stored::read(Some(record))?,
                Link::KIND => holding.link = Stored::read(Some(record))?,
                Spent::KIND => holding.spent = Stored::read(Some(record))?,
                _ => {}
            }
        }
        Ok(holding)
    }

    pub fn clicks_spent(&self) -> u64 {
        self.spent.as_ref().map_or(0, |spent| spent.value.clicks)
    }
}
