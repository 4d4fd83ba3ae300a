//! Records to and from items.

use std::collections::HashMap;
use std::str::FromStr;

use aws_sdk_dynamodb::types::AttributeValue::{self, N, S};
use shortstop_shared::store::{Key, Listing, Record, Stamp, StoreError};

pub type Item = HashMap<String, AttributeValue>;

/// One account can create faster than one index partition can be written.
pub const SHARDS: u8 = 8;

pub fn shard_key(group: &str, shard: u8) -> String {
    format!("{group}#{shard}")
}

/// FNV-1a of the partition key, which for a link is its code.
fn shard_of(key: &Key) -> u8 {
    let hash = key
        .partition
        .bytes()
        .fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    hash.to_be_bytes().into_iter().fold(0, |folded, byte| folded ^ byte) % SHARDS
}

pub fn of_key(key: Key) -> Item {
    Item::from([("pk".into(), S(key.partition)), ("sk".into(), S(key.sort))])
}

pub fn of_record(record: Record) -> Item {
    let shard = shard_of(&record.key);
    let mut item = of_key(record.key);
    let mut set = |name: &str, value| item.insert(name.to_owned(), value);
    set("kind", S(record.kind));
    set("version", N(record.version.to_string()));
    set("stamp", N(record.stamp.0.to_string()));
    set("body", S(record.body));
    if let Some(ttl) = record.ttl {
        set("ttl", N(ttl.to_string()));
    }
    if let Some(Listing { group, order }) = record.listing {
        set("list_group", S(shard_key(&group, shard)));
        set("list_order", S(order));
    }
    item
}

pub fn text(item: &mut Item, name: &str) -> Option<String> {
    match item.remove(name)? {
        S(text) => Some(text),
        _ => None,
    }
}

fn number<T: FromStr>(item: &Item, name: &str) -> Option<T> {
    item.get(name)?.as_n().ok()?.parse().ok()
}

pub fn stamp(item: &Item) -> Option<Stamp> {
    number(item, "stamp").map(Stamp)
}

pub fn key(item: &mut Item) -> Option<Key> {
    Some(Key { partition: text(item, "pk")?, sort: text(item, "sk")? })
}

pub fn record(mut item: Item) -> Result<Record, StoreError> {
    let key = key(&mut item).ok_or_else(|| StoreError::Unreadable("an item has no key".into()))?;
    let group = text(&mut item, "list_group").and_then(|shard| Some(shard.rsplit_once('#')?.0.to_owned()));
    let listing = group.zip(text(&mut item, "list_order")).map(|(group, order)| Listing { group, order });
    let parts = (text(&mut item, "kind"), number(&item, "version"), stamp(&item), text(&mut item, "body"));
    // No version is 0, so a damaged item fails whoever reads it, and not the whole page.
    let is_whole = parts.0.is_some() && parts.2.is_some() && parts.3.is_some();
    let (kind, version, stamp, body) = parts;
    Ok(Record {
        key,
        kind: kind.unwrap_or_default(),
        version: version.filter(|_| is_whole).unwrap_or(0),
        stamp: stamp.unwrap_or(Stamp(0)),
        ttl: number(&item, "ttl"),
        listing,
        body: body.unwrap_or_default(),
    })
}

pub fn records(items: Option<Vec<Item>>) -> Result<Vec<Record>, StoreError> {
    items.into_iter().flatten().map(record).collect()
}
