//! Reading one group from the sharded index, in order.

use aws_sdk_dynamodb::types::AttributeValue::S;
use futures_util::future::try_join_all;
use shortstop_shared::store::{Page, Record, StoreError};

use crate::DynamoStore;
use crate::item::{self, SHARDS};

const INDEX: &str = "by-owner";

fn order(record: &Record) -> &str {
    record.listing.as_ref().map_or_default(|listing| listing.order.as_str())
}

impl DynamoStore {
    pub(crate) async fn merge_shards(
        &self,
        group: &str,
        floor: &str,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Page, StoreError> {
        // A shard's share and four standard deviations: almost always a full page, for far less than 8 times its reads.
        let share = limit.div_ceil(SHARDS.into());
        let from_each = (share + 4 * share.isqrt() + 2).min(limit + 1);
        let shards = try_join_all(
            (0..SHARDS)
                .map(|shard| self.query_shard(item::shard_key(group, shard), floor, before, from_each)),
        );
        let shards = shards.await?;

        // Below the point where any shard stopped, records may be missing.
        let horizon = shards.iter().filter_map(|shard| shard.next.clone()).max();
        let mut records: Vec<_> = shards.into_iter().flat_map(|shard| shard.records).collect();
        records.retain(|record| horizon.as_deref().is_none_or(|horizon| order(record) >= horizon));
        records.sort_unstable_by(|a, b| order(b).cmp(order(a)));
        if records.len() <= limit {
            return Ok(Page { records, next: horizon });
        }
        records.truncate(limit);
        Ok(Page { next: records.last().map(|last| order(last).to_owned()), records })
    }

    async fn query_shard(
        &self,
        shard: String,
        floor: &str,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Page, StoreError> {
        let query = self
            .client
            .query()
            .table_name(&self.table)
            .index_name(INDEX)
            .expression_attribute_values(":shard", S(shard))
            .expression_attribute_values(":before", S(before.unwrap_or("\u{10ffff}").to_owned()))
            .scan_index_forward(false)
            .set_limit(i32::try_from(limit).ok());
        // Only BETWEEN takes two bounds, and it includes both. A key's value cannot be empty.
        let query = match floor {
            "" => query.key_condition_expression("list_group = :shard AND list_order < :before"),
            _ if before.is_some_and(|before| before < floor) => return Ok(Page::default()),
            _ => query
                .key_condition_expression("list_group = :shard AND list_order BETWEEN :floor AND :before")
                .expression_attribute_values(":floor", S(floor.to_owned())),
        };
        let page = query.send().await.map_err(StoreError::unavailable)?;
        let next = page.last_evaluated_key.and_then(|mut last| item::text(&mut last, "list_order"));
        let mut records = item::records(page.items)?;
        records.retain(|record| Some(order(record)) != before);
        Ok(Page { records, next })
    }
}
