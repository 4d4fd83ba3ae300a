//! A bounded memory of recent reads.

use std::hash::Hash;
use std::sync::atomic::{AtomicU64, Ordering};

use jiff::Timestamp;

use crate::clock::is_within;
use crate::directory::FRESH_FOR;

pub struct RecentCache<K, V> {
    values: quick_cache::sync::Cache<K, (V, ReadStart)>,
    generation: AtomicU64,
}

/// Taken before a read, so that a read overtaken by [`RecentCache::clear`] is never used.
#[derive(Clone, Copy)]
pub struct ReadStart {
    generation: u64,
    at: Timestamp,
}

impl<K: Eq + Hash, V: Clone> RecentCache<K, V> {
    pub fn new(capacity: usize) -> Self {
        Self { values: quick_cache::sync::Cache::new(capacity), generation: AtomicU64::new(0) }
    }

    pub fn begin(&self, now: Timestamp) -> ReadStart {
        ReadStart { generation: self.generation.load(Ordering::SeqCst), at: now }
    }

    pub fn get(&self, key: &K, now: ReadStart) -> Option<V> {
        let (value, read) = self.values.get(key)?;
        (read.generation == now.generation && is_within(FRESH_FOR, read.at, now.at)).then_some(value)
    }

    /// However old, for when the store cannot be asked.
    pub fn last_known(&self, key: &K) -> Option<V> {
        Some(self.values.get(key)?.0)
    }

    pub fn put(&self, key: K, value: V, read: ReadStart) {
        self.values.insert(key, (value, read));
    }

    pub fn clear(&self) {
        self.generation.fetch_add(1, Ordering::SeqCst);
    }
}
