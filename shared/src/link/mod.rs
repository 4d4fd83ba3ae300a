//! A link as it is stored, and what its options do to a visit.

mod key;
mod records;
mod status;

use std::borrow::Cow;
use std::fmt;

use jiff::{SignedDuration, Timestamp};
pub use key::{AccountId, DomainId, LinkKey, WorkspaceId};
pub use records::{Claim, CodeRecords, Reservation, Slot, SpentClicks};
use serde::{Deserialize, Serialize};
pub use status::Status;

use crate::clock::{after, days};
use crate::routing::{self, Rule, Visitor};
use crate::store::{Kind, Record, Upgrade};

/// The least time that an expired or deleted link stays, so that its owner can bring it back whole.
pub const GRACE: SignedDuration = days(90);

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
    pub owner: WorkspaceId,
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
    /// Likewise.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub created_by: Option<AccountId>,
}

impl Kind for Link {
    const KIND: &'static str = "link";
    const UPGRADES: &'static [Upgrade] = &[Upgrade::Unchanged];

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
            created_by,
        } = self;
        if created_by.is_some() { 2 } else { 1 }
    }
}

impl Link {
    /// A link with no options, which never expires.
    pub fn plain(key: LinkKey, owner: WorkspaceId, url: String, created_at: Timestamp) -> Self {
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
            created_by: None,
        }
    }

    pub fn maker(&self) -> AccountId {
        self.created_by.clone().unwrap_or_else(|| AccountId(self.owner.0.clone()))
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

    /// The first matching rule's destination, or else the link's own, with the query if it is forwarded.
    pub fn destination_for(&self, visitor: &Visitor, rng: &mut impl rand::Rng) -> Cow<'_, str> {
        let url = routing::by_rules(&self.rules, visitor, rng).unwrap_or(&self.url);
        if self.forward_query && !visitor.query.is_empty() {
            routing::with_query(url, visitor.query).into()
        } else {
            url.into()
        }
    }

    /// Whether `url` is no visitor's destination.
    pub fn rules_catch_everyone(&self) -> bool {
        routing::catch_everyone(&self.rules)
    }

    /// Everywhere that the link can lead.
    pub fn destinations(&self) -> impl Iterator<Item = &str> {
        std::iter::once(self.url.as_str()).chain(self.rules.iter().flat_map(Rule::destinations))
    }

    /// When the store may remove the link. An expired one stays as long as its statistics do, which with
    /// no `retention` is for good. Never in the past: DynamoDB ignores old TTLs.
    pub fn removable_at(&self, now: Timestamp, retention: Option<SignedDuration>) -> Option<Timestamp> {
        let (end, kept_for) = match self.deleted_at {
            Some(deleted_at) => (deleted_at, GRACE),
            None => (self.expires_at?, retention?.max(GRACE)),
        };
        Some(after(end.max(now), kept_for))
    }

    pub fn owner_group(owner: &WorkspaceId) -> String {
        format!("links#{owner}")
    }

    /// Its place in its owner's group.
    pub fn order(&self) -> String {
        let LinkKey(domain, code) = &self.key;
        format!("{:015}#{code}#{}", self.created_at.as_millisecond(), domain.0)
    }

    pub fn record(&self, now: Timestamp, retention: Option<SignedDuration>) -> Record {
        Record::of(self.key.of::<Self>(), self)
            .kept_until(self.removable_at(now, retention))
            .listed(Self::owner_group(&self.owner), self.order())
    }
}
