//! Goes on with users' bulk changes. They have records of their own, since there can be very many.

use async_trait::async_trait;
use shortstop_shared::error::Result;

use super::job::Queue;
use crate::Service;

pub struct BulkChanges;

#[async_trait]
impl Queue for BulkChanges {
    async fn work(&self, service: &Service) -> Result<bool> {
        service.advance_bulk_jobs().await
    }
}
