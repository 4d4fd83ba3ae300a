//! Reading what stands under a code.

use std::sync::Arc;

use jiff::Timestamp;

use crate::link::{CodeRecords, Link, LinkKey};
use crate::store::{Partitions, StoreError};

#[derive(Clone, Debug)]
pub enum Entry {
    /// Only the claim is left.
    Removed {
        taken_down: bool,
    },
    Link {
        link: Arc<Link>,
        spent: u64,
    },
}

#[derive(Clone, Debug)]
pub struct Snapshot {
    pub entry: Entry,
    pub read_at: Timestamp,
    /// The store could not be asked, and this is an old copy.
    pub stale: bool,
}

pub trait Lookup: Send + Sync {
    /// None for a code that was never issued.
    fn look_up(
        &self,
        key: &LinkKey,
        now: Timestamp,
    ) -> impl Future<Output = Result<Option<Snapshot>, StoreError>> + Send;
}

pub struct StoreLookup(pub Arc<dyn Partitions>);

impl Lookup for StoreLookup {
    async fn look_up(&self, key: &LinkKey, now: Timestamp) -> Result<Option<Snapshot>, StoreError> {
        let records = CodeRecords::read(&*self.0, key).await?;
        let spent = records.clicks_spent();
        let entry = match (records.link, records.claim) {
            (Some(link), _) => Entry::Link { link: Arc::new(link.value), spent },
            (None, Some(claim)) => Entry::Removed { taken_down: claim.value.takedown.is_some() },
            (None, None) => return Ok(None),
        };
        Ok(Some(Snapshot { entry, read_at: now, stale: false }))
    }
}
