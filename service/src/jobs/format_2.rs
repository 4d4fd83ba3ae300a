//! Gives the links that format 1 stored what new ones have: reserved spellings, a longer time to stay, and a
//! total in their workspace's click log.
//!
//! It writes no link that format 1's code would refuse, so it begins by itself.

use async_trait::async_trait;
use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use shortstop_shared::error::Result;
use shortstop_shared::link::Link;
use shortstop_shared::store::{Expect, Page, Record, Write};

use super::job::{Job, PAGE, Queue, Step};
use super::record::{JobRecord, key};
use crate::Service;
use crate::clicks::Total;
use crate::contention::transact;

#[derive(Serialize, Deserialize)]
pub struct UpgradeToFormat2;

#[async_trait]
impl Queue for UpgradeToFormat2 {
    async fn work(&self, service: &Service) -> Result<bool> {
        if service.needs_upgrade().await? {
            let stored = service.store.get_record(key(&self.id())).await?;
            let job = stored.as_ref().and_then(|record| service.damage.skip(record.read::<JobRecord>()));
            if job.is_none_or(|job| job.is_done()) {
                // Afresh, since a damaged one would hold up every alias for good.
                service
                    .store
                    .try_commit(vec![Write::Delete(key(&self.id()), Expect::still(stored.as_ref()))])
                    .await?;
                service.request_job(self).await?;
            }
        }
        Ok(false)
    }
}

#[async_trait]
impl Job for UpgradeToFormat2 {
    fn name() -> &'static str {
        "upgrade_to_format_2"
    }

    fn id(&self) -> String {
        "format-2".into()
    }

    async fn step(&self, service: &Service, position: Option<&str>, _: Timestamp) -> Result<Step> {
        let Page { records, next } = service.store.scan(position, PAGE).await?;
        service.reserve_spellings(&records).await?;
        let due = records.iter().filter(|record| kept_longer(service, record).is_some());
        let extending: Vec<_> = due.map(|record| extend_ttl(service, record)).collect();
        stream::iter(extending).buffer_unordered(service.store.parallelism()).try_collect::<()>().await?;
        service
            .settle(&Vec::from_iter(records.iter().filter_map(|record| Total::link_at(&record.key))))
            .await?;
        if next.is_none() {
            service.mark_upgraded().await?;
        }
        Ok(Step { next, examined: records.len() as u64, ..Step::default() })
    }
}

/// A link's record with the TTL that it would get now, if its own is earlier.
fn kept_longer(service: &Service, record: &Record) -> Option<Record> {
    let ttl = record.ttl.filter(|_| record.is::<Link>())?;
    let (link, retention) = (service.damage.skip(record.read::<Link>())?, service.settings.retention.0);
    let is_early =
        link.removable_at(Timestamp::UNIX_EPOCH, retention).is_none_or(|end| ttl < end.as_second());
    is_early.then(|| link.record(service.now(), retention))
}

async fn extend_ttl(service: &Service, seen: &Record) -> Result<()> {
    let plan = || async {
        let latest = service.store.get_record(seen.key.clone()).await?;
        let longer = latest.as_ref().and_then(|latest| kept_longer(service, latest));
        Ok((
            longer.map(|record| Write::Put(record, Expect::still(latest.as_ref()))).into_iter().collect(),
            (),
        ))
    };
    transact(&*service.store, plan).await
}
