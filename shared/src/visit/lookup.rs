//! Reading what stands under a code.

use std::sync::Arc;

use jiff::Timestamp;

use crate::link::{CodeRecords, End, Link, LinkKey, Slot};
use crate::store::{Partitions, StoreError};

#[derive(Clone, Debug)]
pub enum Entry {
    /// Only the claim is left.
    Removed {
        taken_down: bool,
        end: Option<End>,
        forward_path: bool,
    },
    Link {
        link: Arc<Link>,
        spent: u64,
    },
}

impl Entry {
    pub fn forwards_path(&self) -> bool {
        match self {
            Self::Removed { forward_path, .. } => *forward_path,
            Self::Link { link, .. } => link.forward_path,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Snapshot {
    pub entry: Entry,
    pub read_at: Timestamp,
    /// The store could not be asked, and this is an old copy.
    pub stale: bool,
}

pub trait Lookup: Send + Sync {
    fn look_up(
        &self,
        key: &LinkKey,
        now: Timestamp,
    ) -> impl Future<Output = Result<Slot<Snapshot>, StoreError>> + Send;
}

pub struct StoreLookup(pub Arc<dyn Partitions>);

impl Lookup for StoreLookup {
    async fn look_up(&self, key: &LinkKey, now: Timestamp) -> Result<Slot<Snapshot>, StoreError> {
        Ok(CodeRecords::read(&*self.0, key).await?.into_slot().map(|records| {
            let spent = records.clicks_spent();
            let entry = match records.link {
                Some(link) => Entry::Link { link: Arc::new(link.value), spent },
                None => {
                    let claim = records.claim.as_ref().map(|claim| &claim.value);
                    Entry::Removed {
                        taken_down: claim.is_some_and(|claim| claim.takedown.is_some()),
                        end: claim.and_then(|claim| claim.end),
                        forward_path: claim.is_some_and(|claim| claim.forward_path),
                    }
                }
            };
            Snapshot { entry, read_at: now, stale: false }
        }))
    }
}
