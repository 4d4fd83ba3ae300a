//! Consistent reads of the table.

use std::collections::{BTreeSet, HashMap};

use aws_sdk_dynamodb::types::AttributeValue::S;
use aws_sdk_dynamodb::types::KeysAndAttributes;
use futures_util::{StreamExt, TryStreamExt, stream};
use shortstop_shared::store::{Key, Page, Range, Record, StoreError};

use crate::{DynamoStore, item};

const KEYS_IN_A_BATCH: usize = 100;
const BATCHES_AT_ONCE: usize = 8;

impl DynamoStore {
    pub(crate) async fn query_partition(&self, range: Range) -> Result<Vec<Record>, StoreError> {
        let mut records = Vec::new();
        let mut start = None;
        loop {
            let query = self
                .client
                .query()
                .table_name(&self.table)
                .consistent_read(true)
                .scan_index_forward(!range.descending)
                .set_limit(i32::try_from(range.limit - records.len()).ok())
                .set_exclusive_start_key(start)
                .expression_attribute_values(":pk", S(range.partition.clone()));
            let query = match range.between.clone() {
                None => query.key_condition_expression("pk = :pk"),
                Some((low, high)) => query
                    .key_condition_expression("pk = :pk AND sk BETWEEN :low AND :high")
                    .expression_attribute_values(":low", S(low))
                    .expression_attribute_values(":high", S(high)),
            };
            let page = query.send().await.map_err(StoreError::unavailable)?;
            records.extend(item::records(page.items)?);
            start = page.last_evaluated_key;
            if start.is_none() || records.len() >= range.limit {
                return Ok(records);
            }
        }
    }

    pub(crate) async fn batch_get(&self, keys: &[Key]) -> Result<Vec<Option<Record>>, StoreError> {
        // DynamoDB refuses a key that appears twice.
        let distinct: Vec<_> = BTreeSet::from_iter(keys).into_iter().cloned().map(item::of_key).collect();
        let batches: Vec<_> =
            distinct.chunks(KEYS_IN_A_BATCH).map(|batch| self.get_batch(batch.to_vec())).collect();
        let found: Vec<_> = stream::iter(batches).buffer_unordered(BATCHES_AT_ONCE).try_concat().await?;
        let found: HashMap<_, _> = found.iter().map(|record| (&record.key, record)).collect();
        Ok(keys.iter().map(|key| found.get(key).copied().cloned()).collect())
    }

    async fn get_batch(&self, mut keys: Vec<item::Item>) -> Result<Vec<Record>, StoreError> {
        let (mut records, mut backoff) = (Vec::new(), self.backoff());
        loop {
            let wanted = KeysAndAttributes::builder()
                .set_keys(Some(keys))
                .consistent_read(true)
                .build()
                .map_err(StoreError::unavailable)?;
            let answer = self
                .client
                .batch_get_item()
                .request_items(&self.table, wanted)
                .send()
                .await
                .map_err(StoreError::unavailable)?;
            records.extend(item::records(answer.responses.and_then(|tables| tables.into_values().next()))?);
            keys = answer.unprocessed_keys.into_iter().flatten().flat_map(|(_, left)| left.keys).collect();
            if keys.is_empty() {
                return Ok(records);
            }
            backoff.wait("unprocessed keys").await?;
        }
    }

    pub(crate) async fn scan_page(&self, after: Option<&str>, limit: usize) -> Result<Page, StoreError> {
        // A position from another kind of store, as a migrated job has, starts the scan again.
        let after = after.and_then(|position| serde_json::from_str(position).ok());
        let scan = self
            .client
            .scan()
            .table_name(&self.table)
            .consistent_read(true)
            .set_limit(i32::try_from(limit).ok())
            .set_exclusive_start_key(after.map(|(partition, sort)| item::of_key(Key { partition, sort })));
        let page = scan.send().await.map_err(StoreError::unavailable)?;
        let last = page.last_evaluated_key.and_then(|mut last| item::key(&mut last));
        let next = last.map(|last| serde_json::json!([last.partition, last.sort]).to_string());
        Ok(Page { records: item::records(page.items)?, next })
    }
}
