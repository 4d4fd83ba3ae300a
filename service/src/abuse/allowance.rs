//! The hourly limit on new links.
//!
//! An instance leases part of the account's hour from a shared counter and spends it in memory,
//! so the limit is never passed and few creates pay for a write.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use shortstop_shared::error::{Error, ErrorCode, Result};
use shortstop_shared::link::AccountId;
use shortstop_shared::store::{Expect, Key, Kind, Record, Write};
use tokio::sync::Mutex;

use crate::Service;
use crate::accounts::Account;
use crate::contention::Retries;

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
struct Leased(u64);

impl Kind for Leased {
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

impl Service {
    pub(crate) fn hourly_limit(&self, account: &Account) -> Option<u64> {
        (!account.admin).then(|| account.links_per_hour.unwrap_or(self.settings.links_per_hour))
    }

    pub(crate) async fn take_permit(&self, account: &Account) -> Result<Permit> {
        let Some(limit) = self.hourly_limit(account) else { return Ok(Permit(None)) };
        let shared = self.allowances.0.get_or_insert_with(&account.id, || Ok::<_, Error>(Arc::default()))?;
        let mut lease = shared.lock().await;
        let now = self.now().as_second();
        let hour = now / HOUR;
        if lease.hour != hour {
            *lease = Lease { hour, limit, last_size: lease.last_size / 16, ..Lease::default() };
        }
        if lease.limit != limit || (lease.left == 0 && lease.exhausted_at != Some(limit)) {
            self.renew(&account.id, &mut lease, limit).await?;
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

    /// Hands back what is left, which matters when the limit has changed, and leases anew.
    async fn renew(&self, account: &AccountId, lease: &mut Lease, limit: u64) -> Result<()> {
        let key = Key::new(format!("allowance#{account}#{}", lease.hour), Leased::KIND);
        let wanted = (lease.last_size * 2).clamp(1, (limit / 500).max(32));
        let left = std::mem::take(&mut lease.left);
        let mut retries = Retries::new();
        loop {
            let stored = self.store.get::<Leased>(key.clone()).await?;
            let used = stored.as_ref().map_or(0, |leased| leased.value.0).saturating_sub(left);
            let size = wanted.min(limit.saturating_sub(used));
            let record = Record {
                ttl: Some((lease.hour + 2) * HOUR),
                ..Record::of(key.clone(), &Leased(used + size))
            };
            if size == left
                || self.store.try_commit(vec![Write::Put(record, Expect::as_read(&stored))]).await?
            {
                let exhausted_at = (size == 0).then_some(limit);
                *lease = Lease { hour: lease.hour, left: size, last_size: size, exhausted_at, limit };
                return Ok(());
            }
            retries.wait().await?;
        }
    }
}
