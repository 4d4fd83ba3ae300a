//! Limits that all instances share: an account's or a workspace's new links in an hour, and the rate of look-ups.
//!
//! An instance leases part of a period's quota from a shared counter and spends it in memory,
//! so the limit is never passed and few uses pay for a write.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use shortstop_shared::clock::Clock;
use shortstop_shared::error::{Error, ErrorCode, Result};
use shortstop_shared::link::WorkspaceId;
use shortstop_shared::store::{Key, Kind, Record, Store};
use tokio::sync::Mutex;

use crate::contention::update;

const HOUR: i64 = 3_600;

/// At most `limit` uses in each period of `seconds`.
#[derive(Clone, Copy)]
pub(super) struct Quota<'a> {
    pub name: &'a str,
    pub seconds: i64,
    pub limit: u64,
}

#[derive(Default)]
struct Lease {
    period: i64,
    left: u64,
    /// Doubles with use, so an instance never strands more than it has spent.
    last_size: u64,
    /// The limit at which this period was found used up.
    exhausted_at: Option<u64>,
    limit: u64,
}

pub(crate) struct Allowances(quick_cache::sync::Cache<String, Arc<Mutex<Lease>>>);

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

/// One use of an allowance, in a period.
pub(super) struct Share(Arc<Mutex<Lease>>, i64);

/// A share of each of some allowances.
#[derive(Default)]
pub(crate) struct Permit(Vec<Share>);

impl Permit {
    /// For a create that stored nothing.
    pub async fn give_back(self) {
        for Share(lease, period) in self.0 {
            let mut lease = lease.lock().await;
            lease.left += u64::from(lease.period == period);
        }
    }
}

impl Allowances {
    /// One new link's worth of each of the hourly limits, which are named for an account or a workspace.
    pub async fn take_permit(
        &self,
        store: &dyn Store,
        limits: impl Iterator<Item = (&str, u64)>,
        clock: &dyn Clock,
    ) -> Result<Permit> {
        let mut permit = Permit::default();
        for (name, limit) in limits {
            match self.take(store, Quota { name, seconds: HOUR, limit }, clock).await? {
                Ok(share) => permit.0.push(share),
                Err(retry_after_seconds) => {
                    permit.give_back().await;
                    let whose =
                        if name.starts_with(WorkspaceId::TEAM_PREFIX) { "workspace" } else { "account" };
                    let detail =
                        format!("This {whose} may create {limit} links an hour. An admin can raise that.");
                    return Err(Error::too_many(ErrorCode::RateLimited, retry_after_seconds, detail));
                }
            }
        }
        Ok(permit)
    }

    /// A share, or the seconds until the next period.
    pub(super) async fn take(
        &self,
        store: &dyn Store,
        quota: Quota<'_>,
        clock: &dyn Clock,
    ) -> Result<Result<Share, u64>> {
        let Quota { name, seconds, limit } = quota;
        let shared = self.0.get_or_insert_with(name, || Ok::<_, Error>(Arc::default()))?;
        let mut lease = shared.lock().await;
        let now = clock.now().as_second();
        let period = now / seconds;
        if lease.period != period {
            *lease = Lease { period, limit, last_size: lease.last_size / 16, ..Lease::default() };
        }
        if lease.limit != limit || (lease.left == 0 && lease.exhausted_at != Some(limit)) {
            lease.renew(store, quota).await?;
        }
        if lease.left == 0 {
            return Ok(Err((seconds - now % seconds).unsigned_abs()));
        }
        lease.left -= 1;
        drop(lease);
        Ok(Ok(Share(shared, period)))
    }
}

impl Lease {
    /// Hands back what is left, which matters when the limit has changed, and leases anew.
    async fn renew(&mut self, store: &dyn Store, Quota { name, seconds, limit }: Quota<'_>) -> Result<()> {
        let (period, left) = (self.period, std::mem::take(&mut self.left));
        let key = Key::new(format!("allowance#{name}#{period}"), LeasedCount::KIND);
        let wanted = (self.last_size * 2).clamp(1, (limit / 500).max(32));
        let take = |leased: Option<LeasedCount>| {
            let used = leased.map_or_default(|leased| leased.0).saturating_sub(left);
            let size = wanted.min(limit.saturating_sub(used));
            let record = Record {
                ttl: Some((period + 2) * seconds),
                ..Record::of(key.clone(), &LeasedCount(used + size))
            };
            Ok(((size != left).then_some(record), size))
        };
        let size = update(store, &key, take).await?;
        *self =
            Self { period, left: size, last_size: size, exhausted_at: (size == 0).then_some(limit), limit };
        Ok(())
    }
}
