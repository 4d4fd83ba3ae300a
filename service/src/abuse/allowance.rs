//! The hourly limit on new links.
//!
//! An instance leases part of the account's hour from a shared counter and spends it in memory,
//! so the limit is never passed and few creates pay for a write.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use shortstop_shared::clock::Clock;
use shortstop_shared::error::{Error, ErrorCode, Result};
use shortstop_shared::link::AccountId;
use shortstop_shared::store::{Key, Kind, Record, Store};
use tokio::sync::Mutex;

use crate::contention::update;

const HOUR: i64 = 3_600;

#[derive(Default)]
struct Lease {
    hour: i64,
    left: u64,
    /// Doubles with use, so an instance never strands more than it has spent.
    last_size: u64,
    /// The limit at which this hour was found used up.
    exhausted_at: Option<u64>,
    limit: u64,
}

pub(crate) struct Allowances(quick_cache::sync::Cache<AccountId, Arc<Mutex<Lease>>>);

impl Default for Allowances {
    fn default() -> Self {
        Self(quick_cache::sync::Cache::new(10_000))
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct LeasedCount(u64);

impl Kind for LeasedCount {
    const KIND: &'static str = "allowance";
}

/// One link's worth of an allowance.
pub(crate) struct Permit(Option<(Arc<Mutex<Lease>>, i64)>);

impl Permit {
    /// For a create that stored nothing.
    pub async fn give_back(self) {
        if let Some((lease, hour)) = self.0 {
            let mut lease = lease.lock().await;
            lease.left += u64::from(lease.hour == hour);
        }
    }
}

impl Allowances {
    pub async fn take_permit(
        &self,
        store: &dyn Store,
        account: &AccountId,
        limit: Option<u64>,
        clock: &dyn Clock,
    ) -> Result<Permit> {
        let Some(limit) = limit else { return Ok(Permit(None)) };
        let shared = self.0.get_or_insert_with(account, || Ok::<_, Error>(Arc::default()))?;
        let mut lease = shared.lock().await;
        let now = clock.now().as_second();
        let hour = now / HOUR;
        if lease.hour != hour {
            *lease = Lease { hour, limit, last_size: lease.last_size / 16, ..Lease::default() };
        }
        if lease.limit != limit || (lease.left == 0 && lease.exhausted_at != Some(limit)) {
            lease.renew(store, account, limit).await?;
        }
        if lease.left == 0 {
            let retry_after_seconds = (HOUR - now % HOUR).unsigned_abs();
            let detail = format!("This account may create {limit} links an hour. An admin can raise that.");
            return Err(Error::too_many(ErrorCode::RateLimited, retry_after_seconds, detail));
        }
        lease.left -= 1;
        drop(lease);
        Ok(Permit(Some((shared, hour))))
    }
}

impl Lease {
    /// Hands back what is left, which matters when the limit has changed, and leases anew.
    async fn renew(&mut self, store: &dyn Store, account: &AccountId, limit: u64) -> Result<()> {
        let (hour, left) = (self.hour, std::mem::take(&mut self.left));
        let key = Key::new(format!("allowance#{account}#{hour}"), LeasedCount::KIND);
        let wanted = (self.last_size * 2).clamp(1, (limit / 500).max(32));
        let take = |leased: Option<LeasedCount>| {
            let used = leased.map_or_default(|leased| leased.0).saturating_sub(left);
            let size = wanted.min(limit.saturating_sub(used));
            let record =
                Record { ttl: Some((hour + 2) * HOUR), ..Record::of(key.clone(), &LeasedCount(used + size)) };
            Ok(((size != left).then_some(record), size))
        };
        let size = update(store, &key, take).await?;
        *self = Self { hour, left: size, last_size: size, exhausted_at: (size == 0).then_some(limit), limit };
        Ok(())
    }
}
