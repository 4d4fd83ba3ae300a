//! The click logs' own work: following imports and changes that were cut short, and taking out old clicks.

use async_trait::async_trait;
use shortstop_shared::error::Result;

use super::job::Queue;
use crate::Service;
use crate::clicks::{UNSETTLED, Unsettled};

/// Each turn writes a file, so an import should not take many.
const LINKS_AT_A_TIME: usize = 5_000;

pub struct UnsettledClicks;

#[async_trait]
impl Queue for UnsettledClicks {
    async fn work(&self, service: &Service) -> Result<bool> {
        let records = service.store.listed(UNSETTLED, None, LINKS_AT_A_TIME).await?.records;
        let waiting = records.iter().filter_map(|record| service.damage.skip(record.read()));
        service.settle_clicks(&waiting.map(|Unsettled(link)| link).collect::<Vec<_>>()).await
    }
}

pub struct ClickUpkeep;

#[async_trait]
impl Queue for ClickUpkeep {
    async fn work(&self, service: &Service) -> Result<bool> {
        service.tidy_click_logs().await
    }
}
