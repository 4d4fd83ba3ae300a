//! The records that share a code with its link.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{AccountId, Link, LinkKey, Takedown};
use crate::store::{Kind, Partitions, Range, StoreError, Stored};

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
    pub link: Option<Stored<Link>>,
    pub spent: Option<Stored<SpentClicks>>,
}

impl CodeRecords {
    /// One consistent read.
    pub async fn read(store: &dyn Partitions, key: &LinkKey) -> Result<Self, StoreError> {
        let mut records = Self::default();
        for record in store.range(Range::all(key.partition())).await? {
            match record.kind.as_str() {
                Claim::KIND => records.claim = Stored::read(Some(record))?,
                Link::KIND => records.link = Stored::read(Some(record))?,
                SpentClicks::KIND => records.spent = Stored::read(Some(record))?,
                _ => {}
            }
        }
        Ok(records)
    }

    pub fn clicks_spent(&self) -> u64 {
        self.spent.as_ref().map_or_default(|spent| spent.value.clicks)
    }
}
