//! Rewrites the records that an older release stored, while visits and edits go on.
//!
//! Older programs refuse what it writes, so only the operator, who knows that they have stopped, begins it.

use async_trait::async_trait;
use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use shortstop_shared::error::Result;
use shortstop_shared::store::{AnyKind, Expect, Page, Record, Store, StoreError, Write};

use super::format_2::UpgradeToFormat2;
use super::job::{Job, PAGE, Step};
use super::record::{JobRecord, key};
use crate::Service;
use crate::kinds::all_kinds;

const ID: &str = "upgrade";

#[derive(Serialize, Deserialize)]
pub struct UpgradeRecords;

#[async_trait]
impl Job for UpgradeRecords {
    fn name() -> &'static str {
        "upgrade_records"
    }

    fn id(&self) -> String {
        ID.into()
    }

    async fn step(&self, service: &Service, position: Option<&str>, _: Timestamp) -> Result<Step> {
        let Page { records, next } = service.store.scan(position, PAGE).await?;
        upgrade_page(&*service.store, &all_kinds(), &records).await?;
        Ok(Step { next, examined: records.len() as u64, ..Step::default() })
    }
}

/// Rewrites those of `records` that are outdated. One that has changed since it was read is left, since
/// its writer has upgraded it. So is one that cannot be read.
pub async fn upgrade_page(store: &dyn Store, kinds: &[AnyKind], records: &[Record]) -> Result<()> {
    let rewrite = |record: &Record| {
        let unknown =
            || StoreError::Unreadable(format!("{:?}: {} is no known kind", record.key, record.kind));
        let kind = kinds.iter().find(|kind| kind.name == record.kind).ok_or_else(unknown);
        let upgraded = kind.and_then(|kind| (kind.upgrade)(record));
        let upgraded = upgraded.inspect_err(|error| tracing::error!(%error, "an upgrade skipped a record"));
        Some(Write::Put(upgraded.ok()??, Expect::Unchanged(record.stamp)))
    };
    let commits: Vec<_> = records.iter().filter_map(rewrite).map(|write| store.commit(vec![write])).collect();
    stream::iter(commits).buffer_unordered(store.parallelism()).try_collect::<Vec<_>>().await?;
    Ok(())
}

impl Service {
    /// Begins the upgrade, or goes on with an unfinished one, and returns how many records it examined.
    pub async fn upgrade_records(&self, mut on_progress: impl FnMut(u64)) -> Result<u64> {
        self.deployment().await?;
        let mut is_under_way = false;
        loop {
            match self.store.get::<JobRecord>(key(ID)).await?.map(|job| job.value) {
                Some(job) if !job.is_done() => {
                    on_progress(job.examined());
                    self.advance_if_due(ID, job).await?;
                }
                Some(job) if is_under_way => {
                    // For what old instances wrote after it had passed. The deployment runs it, and knows the retention.
                    self.request_job(&UpgradeToFormat2).await?;
                    self.rebuild_every_catalog().await?;
                    return Ok(job.examined());
                }
                _ => drop(self.request_job(&UpgradeRecords).await?),
            }
            is_under_way = true;
        }
    }
}
