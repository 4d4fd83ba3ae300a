//! The records that share a code with its link.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{AccountId, Link, LinkKey, Takedown, WorkspaceId};
use crate::code::Code;
use crate::store::{Kind, Partitions, Range, Record, StoreError, Stored, Upgrade};

/// Proof that a code was issued. It is never removed, and only a move changes its owner.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    pub owner: WorkspaceId,
    pub created_at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub takedown: Option<Takedown>,
    /// Otherwise the code is an alias. A release that drops this only makes it safer.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub generated: bool,
    /// For a folded code: the aliases that have it as their folded form, as in a [`Reservation`].
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub twins: Vec<Code>,
    /// Absent while the code is in its maker's personal workspace, and has never left it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub created_by: Option<AccountId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved_at: Option<Timestamp>,
    /// Once the code has been moved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_owner: Option<WorkspaceId>,
    /// A copy of the link's, so that one read of claims finds which link answers a path.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub forward_path: bool,
    /// Why the link will be removed, or was. Format 1 did not say, and a release that drops this only makes it safer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub end: Option<End>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum End {
    Expiry,
    Deletion,
}

impl Kind for Claim {
    const KIND: &'static str = "claim";
    const UPGRADES: &'static [Upgrade] = &[Upgrade::Unchanged];

    fn version(&self) -> u32 {
        if self.created_by.is_some() || self.forward_path { 2 } else { 1 }
    }
}

impl Claim {
    /// Takes over what must be known without the link.
    pub fn describe(&mut self, link: &Link) {
        self.forward_path = link.forward_path;
        self.end = link.deleted_at.map(|_| End::Deletion).or(link.expires_at.map(|_| End::Expiry));
    }

    /// The workspace in which the code was made. Its log holds the code's clicks for good.
    pub fn home(&self) -> &WorkspaceId {
        self.first_owner.as_ref().unwrap_or(&self.owner)
    }

    pub fn maker(&self) -> AccountId {
        self.created_by.clone().unwrap_or_else(|| AccountId(self.owner.0.clone()))
    }
}

/// Keeps a folded form for the owner of the aliases that have it, such as `sale` for `Sale`, and of the
/// codes below it, such as `sale/shoes`.
///
/// It stands where the folded form's own claim would, so one condition checks for both. That claim replaces it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reservation {
    /// None where format 1 gave the aliases to several accounts, or a claim is damaged. Then no one gets another.
    pub owner: Option<WorkspaceId>,
    /// The first thousand or so.
    pub aliases: Vec<Code>,
}

impl Kind for Reservation {
    const KIND: &'static str = "reservation";
}

/// What is known of a spelling, from the place of its claim.
#[derive(Clone, Debug)]
pub enum Slot<T> {
    Free,
    Reserved(Reservation),
    Issued(T),
}

impl<T> Slot<T> {
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Slot<U> {
        match self {
            Self::Free => Slot::Free,
            Self::Reserved(reservation) => Slot::Reserved(reservation),
            Self::Issued(issued) => Slot::Issued(convert(issued)),
        }
    }

    pub fn issued(self) -> Option<T> {
        if let Self::Issued(issued) = self { Some(issued) } else { None }
    }
}

impl Slot<Claim> {
    pub fn read(record: Option<&Record>) -> Result<Self, StoreError> {
        Ok(match record {
            None => Self::Free,
            Some(record) if record.is::<Reservation>() => Self::Reserved(record.read()?),
            Some(record) => Self::Issued(record.read()?),
        })
    }
}

/// The clicks that a limited link has given out.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct SpentClicks {
    pub clicks: u64,
}

impl Kind for SpentClicks {
    const KIND: &'static str = "spent";
}

/// All that is stored under one code.
#[derive(Debug, Default)]
pub struct CodeRecords {
    pub claim: Option<Stored<Claim>>,
    pub reservation: Option<Reservation>,
    pub link: Option<Stored<Link>>,
    pub spent: Option<Stored<SpentClicks>>,
}

impl CodeRecords {
    /// One consistent read.
    pub async fn read(store: &dyn Partitions, key: &LinkKey) -> Result<Self, StoreError> {
        let mut records = Self::default();
        for record in store.range(Range::all(key.partition())).await? {
            // By key, so that a record whose kind is damaged is an error, and not taken for absent.
            match record.key.sort.as_str() {
                Claim::KIND if record.is::<Reservation>() => records.reservation = Some(record.read()?),
                Claim::KIND => records.claim = Stored::read(Some(record))?,
                Link::KIND => records.link = Stored::read(Some(record))?,
                SpentClicks::KIND => records.spent = Stored::read(Some(record))?,
                _ => {}
            }
        }
        Ok(records)
    }

    pub fn into_slot(mut self) -> Slot<Self> {
        match self.claim.is_some() || self.link.is_some() {
            true => Slot::Issued(self),
            false => self.reservation.take().map_or(Slot::Free, Slot::Reserved),
        }
    }

    pub fn clicks_spent(&self) -> u64 {
        self.spent.as_ref().map_or_default(|spent| spent.value.clicks)
    }
}
