//! What AWS says of a deployed stack. Every call only reads.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, Result};
use aws_config::SdkConfig;
use aws_config::timeout::TimeoutConfig;
use aws_sdk_dynamodb::types::{PointInTimeRecoveryStatus, TimeToLiveStatus};

pub struct Stack {
    config: SdkConfig,
    outputs: HashMap<String, String>,
}

impl Stack {
    pub async fn describe(config: SdkConfig, name: &str) -> Result<Self> {
        let limits = TimeoutConfig::builder().operation_timeout(Duration::from_secs(20)).build();
        let config = config.into_builder().timeout_config(limits).build();
        let answer =
            aws_sdk_cloudformation::Client::new(&config).describe_stacks().stack_name(name).send().await?;
        let outputs = answer.stacks.into_iter().flatten().flat_map(|stack| stack.outputs).flatten();
        let outputs = outputs.filter_map(|output| output.output_key.zip(output.output_value)).collect();
        Ok(Self { config, outputs })
    }

    fn output(&self, name: &str) -> Result<&str> {
        Ok(self.outputs.get(name).with_context(|| format!("the stack has no output {name}"))?)
    }

    /// The one in use, which after a restore is not the stack's own.
    pub fn table(&self) -> Result<&str> {
        self.output("TableName")
    }

    pub fn gateway_url(&self) -> Result<&str> {
        self.output("GatewayUrl")
    }

    fn dynamodb(&self) -> aws_sdk_dynamodb::Client {
        aws_sdk_dynamodb::Client::new(&self.config)
    }

    /// The attribute by which items expire, if any do.
    pub async fn ttl_attribute(&self) -> Result<Option<String>> {
        let answer = self.dynamodb().describe_time_to_live().table_name(self.table()?).send().await?;
        let ttl = answer.time_to_live_description.filter(|ttl| {
            matches!(ttl.time_to_live_status, Some(TimeToLiveStatus::Enabled | TimeToLiveStatus::Enabling))
        });
        Ok(ttl.and_then(|ttl| ttl.attribute_name))
    }

    pub async fn has_point_in_time_recovery(&self) -> Result<bool> {
        let answer = self.dynamodb().describe_continuous_backups().table_name(self.table()?).send().await?;
        let recovery = answer
            .continuous_backups_description
            .and_then(|backups| backups.point_in_time_recovery_description);
        let status = recovery.and_then(|recovery| recovery.point_in_time_recovery_status);
        Ok(status == Some(PointInTimeRecoveryStatus::Enabled))
    }

    pub async fn has_deletion_protection(&self) -> Result<bool> {
        let answer = self.dynamodb().describe_table().table_name(self.table()?).send().await?;
        Ok(answer.table.and_then(|table| table.deletion_protection_enabled) == Some(true))
    }

    /// The account's quota, less what other functions have reserved.
    pub async fn unreserved_concurrency(&self) -> Result<i32> {
        let answer = aws_sdk_lambda::Client::new(&self.config).get_account_settings().send().await?;
        let limit = answer.account_limit.context("Lambda named no limit")?;
        Ok(limit.unreserved_concurrent_executions.unwrap_or(limit.concurrent_executions))
    }

    pub async fn alarm_subscriptions(&self) -> Result<Subscriptions> {
        let call = aws_sdk_sns::Client::new(&self.config).list_subscriptions_by_topic();
        let pages = call.topic_arn(self.output("AlarmTopic")?).into_paginator();
        let all = pages.items().send().try_collect().await?;
        // Until it is confirmed, and after it is ended, a word stands in the place of its ARN.
        let arns = || all.iter().filter_map(|subscription| subscription.subscription_arn());
        Ok(Subscriptions {
            confirmed: arns().filter(|arn| arn.starts_with("arn:")).count(),
            pending: arns().filter(|arn| arn.starts_with("Pending")).count(),
        })
    }
}

pub struct Subscriptions {
    pub confirmed: usize,
    pub pending: usize,
}
