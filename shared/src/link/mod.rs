//! A link as it is stored, and what its options do to a visit.

mod key;
mod records;
mod status;
mod subpath;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use jiff::{SignedDuration, Timestamp};
pub use key::{AccountId, DomainId, LinkKey, WorkspaceId};
pub use records::{Claim, CodeRecords, End, Reservation, Slot, SpentClicks};
use serde::{Deserialize, Serialize};
pub use status::Status;
pub use subpath::Subpath;

use crate::clock::{after, days};
use crate::code::TypedPath;
use crate::routing::{self, Choice, Route, Rule, UnsafePath, Visitor};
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
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub metadata: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_clicks: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub password: Option<PasswordHash>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub forward_query: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<Rule>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub forward_path: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ended_url: Option<String>,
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
    /// Likewise.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_owner: Option<WorkspaceId>,
}

impl Kind for Link {
    const KIND: &'static str = "link";
    const UPGRADES: &'static [Upgrade] = &[Upgrade::Unchanged, Upgrade::Unchanged];

    /// An older program must refuse a link that uses a field which it does not know, and read any other.
    fn version(&self) -> u32 {
        // Without `..`, so that a new field does not compile until it is given its version here.
        let Self {
            key,
            owner: _,
            url: _,
            created_at: _,
            revision: _,
            expires_at: _,
            starts_at: _,
            title: _,
            tags: _,
            metadata,
            max_clicks: _,
            password: _,
            forward_query: _,
            rules,
            forward_path,
            ended_url,
            paused: _,
            deleted_at: _,
            takedown: _,
            created_by,
            first_owner,
        } = self;
        if !metadata.is_empty() {
            return 3;
        }
        let has_paths = *forward_path || key.1.depth() > 1;
        let is_format_1 = created_by.is_none() && first_owner.is_none() && !has_paths && ended_url.is_none();
        if is_format_1 && rules.iter().all(Rule::is_format_1) { 1 } else { 2 }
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
            metadata: BTreeMap::new(),
            max_clicks: None,
            password: None,
            forward_query: false,
            rules: Vec::new(),
            forward_path: false,
            ended_url: None,
            paused: false,
            deleted_at: None,
            takedown: None,
            created_by: None,
            first_owner: None,
        }
    }

    pub fn maker(&self) -> AccountId {
        self.created_by.clone().unwrap_or_else(|| AccountId(self.owner.0.clone()))
    }

    /// As [`Claim::home`].
    pub fn home(&self) -> &WorkspaceId {
        self.first_owner.as_ref().unwrap_or(&self.owner)
    }

    /// Takes over what the claim says of whose it is.
    pub fn follow(&mut self, claim: &Claim) {
        self.owner.clone_from(&claim.owner);
        self.created_by.clone_from(&claim.created_by);
        self.first_owner.clone_from(&claim.first_owner);
    }

    pub fn status(&self, spent: u64, now: Timestamp) -> Status {
        let is_early = self.starts_at.is_some_and(|start| now < start);
        self.standing(spent).timed(is_early, self.expires_at.is_some_and(|end| now >= end))
    }

    /// Its status, were there no start and no expiry.
    pub fn standing(&self, spent: u64) -> Status {
        if self.takedown.is_some() {
            Status::TakenDown
        } else if self.deleted_at.is_some() {
            Status::Deleted
        } else if self.max_clicks.is_some_and(|limit| spent >= limit) {
            Status::UsedUp
        } else if self.paused {
            Status::Paused
        } else {
            Status::Active
        }
    }

    /// Whether a visitor must post a form to pass.
    pub fn is_gated(&self) -> bool {
        self.password.is_some() || self.max_clicks.is_some()
    }

    pub fn depends_on_visitor(&self) -> bool {
        self.is_gated() || self.forward_query || self.rules.iter().any(Rule::depends_on_visitor)
    }

    /// Whether every visit goes to `url` as it stands.
    pub fn is_fixed(&self) -> bool {
        self.rules.is_empty() && !self.forward_query && !self.forward_path
    }

    /// The part of a path that it answers which it passes on.
    pub fn rest_of<'a>(&self, path: &TypedPath<'a>) -> &'a str {
        if self.forward_path { path.rest_after(self.key.1.depth()) } else { "" }
    }

    /// The first matching rule's destination, or else the link's own.
    pub fn route(&self, visitor: &Visitor, rng: &mut impl rand::Rng) -> Result<Route<'_>, UnsafePath> {
        let rule = routing::deciding_rule(&self.rules, visitor);
        let chosen = rule.and_then(|rule| self.rules[rule].choose(&self.key, visitor, rng));
        let choice = Choice { rule, url: chosen.unwrap_or(&self.url) };
        Ok(Route { choice, url: self.forwarded(choice.url, visitor)? })
    }

    /// One of its destinations, with the visitor's path and query if they are forwarded.
    pub fn forwarded<'a>(&self, url: &'a str, visitor: &Visitor) -> Result<Cow<'a, str>, UnsafePath> {
        let mut url = Cow::from(url);
        if self.forward_path {
            url = routing::with_path(&url, visitor.path)?.into();
        }
        if self.forward_query
            && let query = routing::without_qr_mark(visitor.query)
            && !query.is_empty()
        {
            url = routing::with_query(&url, &query).into();
        }
        Ok(url)
    }

    /// Whether `url` is no visitor's destination.
    pub fn rules_catch_everyone(&self) -> bool {
        routing::catch_everyone(&self.rules)
    }

    /// Everywhere that the link can lead while it is active.
    pub fn destinations(&self) -> impl Iterator<Item = &str> {
        std::iter::once(self.url.as_str()).chain(self.rules.iter().flat_map(Rule::destinations))
    }

    /// What abuse checks look at: each destination as a bare visit gets it, and where the end leads.
    pub fn screened_urls(&self) -> impl Iterator<Item = Cow<'_, str>> {
        let bare = |url| if self.forward_path { routing::without_placeholder(url) } else { Cow::from(url) };
        self.destinations().map(bare).chain(self.ended_url.as_deref().map(Cow::from))
    }

    /// When the store may remove the link. An expired one stays as long as its statistics do, which with
    /// no `retention` is for good, as it is with an `ended_url`. Never in the past: DynamoDB ignores old TTLs.
    pub fn removable_at(&self, now: Timestamp, retention: Option<SignedDuration>) -> Option<Timestamp> {
        let (end, kept_for) = match self.deleted_at {
            Some(deleted_at) => (deleted_at, GRACE),
            None if self.ended_url.is_some() => return None,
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
