//! Files kept as records, where there is no bucket. A backup or a migration then holds them.

use std::ops::Range;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use shortstop_shared::store::{Expect, Key, Kind, Record, Store, StoreError, Write};

/// In base64 it fits a DynamoDB item.
const CHUNK_BYTES: u64 = 192 << 10;
/// Few enough that no create waits long behind them.
const CHUNKS_AT_ONCE: usize = 4;

#[derive(Serialize, Deserialize)]
pub(super) struct Chunk(String);

impl Kind for Chunk {
    const KIND: &'static str = "file-chunk";
}

fn keys(name: &str, range: &Range<u64>) -> Vec<Key> {
    let numbers = range.start / CHUNK_BYTES..range.end.div_ceil(CHUNK_BYTES);
    numbers.map(|number| Key::new(format!("file#{name}#{number}"), Chunk::KIND)).collect()
}

pub async fn put(store: &dyn Store, name: &str, bytes: &[u8]) -> Result<(), StoreError> {
    let chunks: Vec<_> =
        keys(name, &(0..bytes.len() as u64)).into_iter().zip(bytes.chunks(CHUNK_BYTES as usize)).collect();
    for some in chunks.chunks(CHUNKS_AT_ONCE) {
        let record =
            |(key, chunk): &(Key, &[u8])| Record::of(key.clone(), &Chunk(BASE64_STANDARD.encode(chunk)));
        store.overwrite(some.iter().map(record).collect()).await?;
    }
    Ok(())
}

/// None if any of the range is missing.
pub async fn read(store: &dyn Store, name: &str, range: Range<u64>) -> Result<Option<Bytes>, StoreError> {
    let mut bytes = Vec::new();
    for key in keys(name, &range) {
        let Some(chunk) = store.get::<Chunk>(key).await? else { return Ok(None) };
        let decoded = BASE64_STANDARD.decode_vec(chunk.value.0, &mut bytes);
        decoded.map_err(|error| StoreError::Unreadable(format!("{name}: {error}")))?;
    }
    let start = (range.start % CHUNK_BYTES) as usize;
    let wanted = start..start + (range.end - range.start) as usize;
    Ok((wanted.end <= bytes.len()).then(|| Bytes::from(bytes).slice(wanted)))
}

pub async fn delete(store: &dyn Store, name: &str, bytes: u64) -> Result<(), StoreError> {
    for some in keys(name, &(0..bytes)).chunks(CHUNKS_AT_ONCE) {
        store
            .try_commit(some.iter().map(|key| Write::Delete(key.clone(), Expect::Anything)).collect())
            .await?;
    }
    Ok(())
}
