//! Writes. Each takes effect once and reports success, however often the SDK sends it.

use aws_sdk_dynamodb::error::BuildError;
use aws_sdk_dynamodb::operation::transact_write_items::TransactWriteItemsError;
use aws_sdk_dynamodb::types::{
    AttributeValue, CancellationReason, ConditionCheck, Delete, Put, PutRequest,
    ReturnValuesOnConditionCheckFailure, TransactWriteItem, WriteRequest,
};
use futures_util::{StreamExt, TryStreamExt, stream};
use shortstop_shared::store::{Commit, Expect, Record, Stamp, StoreError, Write};

use crate::{DynamoStore, item};

const PUTS_IN_A_BATCH: usize = 25;
const BATCHES_AT_ONCE: usize = 16;

impl DynamoStore {
    /// Even a single write is a transaction, since only a transaction has a token that makes a resend harmless.
    pub(crate) async fn transact(&self, writes: Vec<Write>) -> Result<Commit, StoreError> {
        let stamps: Vec<_> = writes.iter().map(own_stamp).collect();
        let mut token: u128 = rand::random();
        let steps = writes
            .into_iter()
            .map(|write| self.step(write))
            .collect::<Result<Vec<_>, _>>()
            .map_err(StoreError::unavailable)?;
        let mut backoff = self.backoff();
        loop {
            let call = self.client.transact_write_items().set_transact_items(Some(steps.clone()));
            let Err(error) = call.client_request_token(format!("{token:032x}")).send().await else {
                return Ok(Commit::Done);
            };
            match error.as_service_error() {
                Some(TransactWriteItemsError::TransactionCanceledException(cancelled)) => {
                    if let Some(outcome) = outcome_of(cancelled.cancellation_reasons(), &stamps)? {
                        return Ok(outcome);
                    }
                    // Nothing was written, and the old token might only repeat the cancellation.
                    token = rand::random();
                }
                Some(TransactWriteItemsError::TransactionInProgressException(_)) => {}
                _ => return Err(StoreError::unavailable(error)),
            }
            backoff.wait("conflicts or throttling").await?;
        }
    }

    fn step(&self, write: Write) -> Result<TransactWriteItem, BuildError> {
        let (condition, values) = match write.expectation() {
            Expect::Anything => (None, None),
            Expect::Absent => (Some("attribute_not_exists(pk)"), None),
            Expect::Unchanged(stamp) => (
                Some("stamp = :stamp"),
                Some([(":stamp".to_owned(), AttributeValue::N(stamp.0.to_string()))].into()),
            ),
        };
        macro_rules! conditional {
            ($builder:expr) => {
                $builder
                    .table_name(&self.table)
                    .set_condition_expression(condition.map(str::to_owned))
                    .set_expression_attribute_values(values)
                    .build()?
            };
        }
        let step = TransactWriteItem::builder();
        let step = match write {
            Write::Put(record, _) => step.put(conditional!(
                Put::builder()
                    .set_item(Some(item::of_record(record)))
                    .return_values_on_condition_check_failure(ReturnValuesOnConditionCheckFailure::AllOld)
            )),
            Write::Delete(key, _) => {
                step.delete(conditional!(Delete::builder().set_key(Some(item::of_key(key)))))
            }
            Write::Check(key, _) => {
                step.condition_check(conditional!(ConditionCheck::builder().set_key(Some(item::of_key(key)))))
            }
        };
        Ok(step.build())
    }

    pub(crate) async fn batch_put(&self, records: Vec<Record>) -> Result<(), StoreError> {
        let request = |record| {
            let put = PutRequest::builder()
                .set_item(Some(item::of_record(record)))
                .build()
                .map_err(StoreError::unavailable)?;
            Ok(WriteRequest::builder().put_request(put).build())
        };
        let requests = records.into_iter().map(request).collect::<Result<Vec<_>, StoreError>>()?;
        let batches: Vec<_> = requests.chunks(PUTS_IN_A_BATCH).map(|batch| self.put_batch(batch)).collect();
        stream::iter(batches).buffer_unordered(BATCHES_AT_ONCE).try_collect().await
    }

    async fn put_batch(&self, requests: &[WriteRequest]) -> Result<(), StoreError> {
        let (mut requests, mut backoff) = (requests.to_vec(), self.backoff());
        loop {
            let answer = self
                .client
                .batch_write_item()
                .request_items(&self.table, requests)
                .send()
                .await
                .map_err(StoreError::unavailable)?;
            requests = answer.unprocessed_items.into_iter().flatten().flat_map(|(_, left)| left).collect();
            if requests.is_empty() {
                return Ok(());
            }
            backoff.wait("unprocessed items").await?;
        }
    }
}

fn own_stamp(write: &Write) -> Option<Stamp> {
    match write {
        Write::Put(record, _) => Some(record.stamp),
        _ => None,
    }
}

/// What a cancellation means, or `None` if it means "try again".
fn outcome_of(
    reasons: &[CancellationReason],
    stamps: &[Option<Stamp>],
) -> Result<Option<Commit>, StoreError> {
    let found_itself = |(reason, own): (&CancellationReason, &Option<Stamp>)| {
        own.is_some() && reason.item().and_then(item::stamp) == *own
    };
    if reasons.iter().zip(stamps).any(found_itself) {
        return Ok(Some(Commit::Done));
    }
    let (mut failed, mut is_transient) = (Vec::new(), false);
    for (position, reason) in reasons.iter().enumerate() {
        match reason.code().unwrap_or("None") {
            "None" => {}
            "ConditionalCheckFailed" => failed.push(position),
            // The other conditions may be unchecked, so this is no refusal yet.
            "TransactionConflict" | "ThrottlingError" | "ProvisionedThroughputExceeded" => {
                is_transient = true
            }
            code => {
                return Err(StoreError::Unavailable(format!(
                    "{code}: {}",
                    reason.message().unwrap_or_default()
                )));
            }
        }
    }
    Ok((!is_transient && !failed.is_empty()).then_some(Commit::Refused(failed)))
}
