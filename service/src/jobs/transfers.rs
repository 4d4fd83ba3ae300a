//! Finishes moving the clicks of links whose move was cut short.

use async_trait::async_trait;
use shortstop_shared::error::Result;

use super::job::Queue;
use crate::Service;
use crate::clicks::TRANSFERS;

const LINKS_AT_A_TIME: usize = 100;

pub struct Transfers;

#[async_trait]
impl Queue for Transfers {
    async fn work(&self, service: &Service) -> Result<bool> {
        service.resume_transfers(&service.store.listed(TRANSFERS, None, LINKS_AT_A_TIME).await?.records).await
    }
}
