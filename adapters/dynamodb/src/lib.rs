//! The store on DynamoDB. The table is defined in `template.yaml`.

mod item;
mod listing;
mod reads;
mod writes;

use std::time::Duration;

use async_trait::async_trait;
use aws_sdk_dynamodb::config::retry::RetryConfig;
use aws_sdk_dynamodb::config::timeout::TimeoutConfig;
use aws_sdk_dynamodb::config::{Builder, SharedHttpClient, StalledStreamProtectionConfig};
use aws_smithy_http_client::tls::Provider;
use aws_smithy_http_client::tls::rustls_provider::CryptoMode;
use shortstop_shared::SignedDuration;
use shortstop_shared::store::{Commit, Key, Page, Partitions, Range, Record, Store, StoreError, Write};
use tokio::time::Instant;

/// How long a call may take, and how often the SDK sends it within that time.
#[derive(Clone, Copy)]
pub struct Timeouts {
    attempt: Duration,
    total: Duration,
    attempts: u32,
}

impl Timeouts {
    /// A visitor is better served by a cached copy, or a quick 503, than by a wait.
    pub const VISITOR: Self =
        Self { attempt: Duration::from_millis(700), total: Duration::from_millis(1_500), attempts: 3 };
    pub const API: Self =
        Self { attempt: Duration::from_secs(2), total: Duration::from_secs(6), attempts: 8 };
}

/// By `ring`: the SDK's default provider spends about 40 ms of a cold start gathering entropy.
pub const TLS: Provider = Provider::Rustls(CryptoMode::Ring);

/// It goes through no proxy.
pub fn http_client() -> SharedHttpClient {
    aws_smithy_http_client::Builder::new().tls_provider(TLS).build_https()
}

pub struct DynamoStore {
    client: aws_sdk_dynamodb::Client,
    table: String,
    timeouts: Timeouts,
}

impl DynamoStore {
    pub fn new(config: impl Into<Builder>, table: &str, timeouts: Timeouts) -> Self {
        let retries = RetryConfig::standard()
            .with_max_attempts(timeouts.attempts)
            .with_initial_backoff(Duration::from_millis(20))
            .with_max_backoff(Duration::from_millis(400));
        let limits = TimeoutConfig::builder()
            .operation_attempt_timeout(timeouts.attempt)
            .operation_timeout(timeouts.total);
        let config = config
            .into()
            .retry_config(retries)
            .timeout_config(limits.build())
            // The timeouts cover this.
            .stalled_stream_protection(StalledStreamProtectionConfig::disabled());
        Self {
            client: aws_sdk_dynamodb::Client::from_conf(config.build()),
            table: table.to_owned(),
            timeouts,
        }
    }

    fn backoff(&self) -> Backoff {
        Backoff { deadline: Instant::now() + self.timeouts.total, ceiling_ms: 10 }
    }
}

/// For what the SDK does not retry: cancelled transactions, and a batch's unprocessed part.
struct Backoff {
    deadline: Instant,
    ceiling_ms: u64,
}

impl Backoff {
    async fn wait(&mut self, why: &str) -> Result<(), StoreError> {
        if Instant::now() > self.deadline {
            return Err(StoreError::Unavailable(format!("gave up after {why}")));
        }
        tokio::time::sleep(Duration::from_millis(rand::random_range(0..self.ceiling_ms))).await;
        self.ceiling_ms = (self.ceiling_ms * 2).min(400);
        Ok(())
    }
}

#[async_trait]
impl Partitions for DynamoStore {
    async fn range(&self, range: Range) -> Result<Vec<Record>, StoreError> {
        self.query_partition(range).await
    }

    async fn get_many(&self, keys: &[Key]) -> Result<Vec<Option<Record>>, StoreError> {
        self.batch_get(keys).await
    }
}

#[async_trait]
impl Store for DynamoStore {
    async fn commit(&self, writes: Vec<Write>) -> Result<Commit, StoreError> {
        self.transact(writes).await
    }

    async fn overwrite(&self, records: Vec<Record>) -> Result<(), StoreError> {
        self.batch_put(records).await
    }

    async fn listed_above(
        &self,
        group: &str,
        floor: &str,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Page, StoreError> {
        self.merge_shards(group, floor, before, limit).await
    }

    async fn scan(&self, after: Option<&str>, limit: usize) -> Result<Page, StoreError> {
        self.scan_page(after, limit).await
    }

    /// Usually under a second. This also covers a call's retries, and hosts whose clocks differ.
    fn index_lag(&self) -> SignedDuration {
        SignedDuration::from_secs(60)
    }

    fn parallelism(&self) -> usize {
        32
    }
}
