//! Column files in S3. The bucket is defined in `template.yaml`.

use std::ops::Range;
use std::time::Duration;

use async_trait::async_trait;
use aws_sdk_s3::config::Builder;
use aws_sdk_s3::config::retry::RetryConfig;
use aws_sdk_s3::config::timeout::TimeoutConfig;
use aws_sdk_s3::error::ProvideErrorMetadata;
use bytes::Bytes;
use shortstop_service::columns::Buckets;
use shortstop_shared::store::StoreError;

/// A search that waits this long still has time to do without the file.
const TIME_LIMIT: Duration = Duration::from_secs(12);

pub struct S3Buckets(aws_sdk_s3::Client);

impl S3Buckets {
    pub fn new(config: impl Into<Builder>) -> Self {
        let limits =
            TimeoutConfig::builder().operation_attempt_timeout(TIME_LIMIT / 2).operation_timeout(TIME_LIMIT);
        let config = config.into().retry_config(RetryConfig::standard()).timeout_config(limits.build());
        Self(aws_sdk_s3::Client::from_conf(config.build()))
    }
}

/// S3 says `NoSuchKey` only to a caller that may list the bucket, and otherwise denies access.
fn is_missing(error: &impl ProvideErrorMetadata) -> bool {
    matches!(error.code(), Some("NoSuchKey" | "NoSuchBucket" | "InvalidRange"))
}

#[async_trait]
impl Buckets for S3Buckets {
    async fn put(&self, bucket: &str, name: &str, bytes: Bytes) -> Result<(), StoreError> {
        let put = self.0.put_object().bucket(bucket).key(name).body(bytes.into());
        put.send().await.map(drop).map_err(StoreError::unavailable)
    }

    async fn read(&self, bucket: &str, name: &str, range: Range<u64>) -> Result<Option<Bytes>, StoreError> {
        let get = self.0.get_object().bucket(bucket).key(name).range(format!(
            "bytes={}-{}",
            range.start,
            range.end - 1
        ));
        match get.send().await {
            Ok(answer) => {
                Ok(Some(answer.body.collect().await.map_err(StoreError::unavailable)?.into_bytes()))
            }
            Err(error) if is_missing(&error) => Ok(None),
            Err(error) => Err(StoreError::unavailable(error)),
        }
    }

    async fn delete(&self, bucket: &str, name: &str) -> Result<(), StoreError> {
        match self.0.delete_object().bucket(bucket).key(name).send().await {
            Err(error) if !is_missing(&error) => Err(StoreError::unavailable(error)),
            _ => Ok(()),
        }
    }
}
