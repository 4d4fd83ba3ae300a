//! A bounded memory of recent reads.

use std::hash::Hash;
use std::sync::atomic::{AtomicU64, Ordering};

use jiff::Timestamp;
use shortstop_shared::clock::is_within;
use shortstop_shared::directory::FRESH_FOR;

pub struct Recent<K, V> {
    values: quick_cache::sync::Cache<K, (V, Reading)>,
    era: AtomicU64,
}

/// Taken before a read, so that a read overtaken by [`Recent::clear`] is never used.
#[derive(Clone, Copy)]
pub struct Reading {
    era: u64,
    at: Timestamp,
}

impl<K: Eq + Hash, V: Clone> Recent<K, V> {
    pub fn new(capacity: usize) -> Self {
        Self { values: quick_cache::sync::Cache::new(capacity), era: AtomicU64::new(0) }
    }

    pub fn begin(&self, now: Timestamp) -> Reading {
        Reading { era: self.era.load(Ordering::SeqCst), at: now }
    }

    pub fn get(&self, key: &K, now: Reading) -> Option<V> {
        let (value, read) = self.values.get(key)?;
        (read.era == now.era && is_within(FRESH_FOR, read.at, now.at)).then_some(value)
    }

    pub fn put(&self, key: K, value: V, read: Reading) {
        self.values.insert(key, (value, read));
    }

    pub fn clear(&self) {
        self.era.fetch_add(1, Ordering::SeqCst);
    }
}
