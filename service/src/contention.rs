//! Living with other writers: optimistic retries, and fewer of them within one process.

use std::hash::{BuildHasher, Hash};
use std::time::Duration;

use shortstop_shared::error::{Error, ErrorCode, Result};
use tokio::sync::{Mutex, MutexGuard};
use tokio::time::Instant;

const PATIENCE: Duration = Duration::from_secs(8);
const LONGEST_WAIT_MS: u64 = 200;

/// Paces a read-change-write loop whose write was refused.
pub struct Retries {
    began: Instant,
    ceiling_ms: u64,
}

impl Retries {
    pub fn new() -> Self {
        Self { began: Instant::now(), ceiling_ms: 2 }
    }

    pub async fn wait(&mut self) -> Result<()> {
        if self.began.elapsed() > PATIENCE {
            let detail = "Too many changes to this are under way at once. Try again.";
            return Err(Error::new(ErrorCode::Contended, detail));
        }
        tokio::time::sleep(Duration::from_millis(rand::random_range(0..self.ceiling_ms))).await;
        self.ceiling_ms = (self.ceiling_ms * 2).min(LONGEST_WAIT_MS);
        Ok(())
    }
}

/// Queues this process's writers to one key, who would otherwise only refuse each other.
/// Keys share locks, so hold one at a time.
pub struct KeyLocks {
    locks: [Mutex<()>; 256],
    hasher: foldhash::fast::RandomState,
}

impl Default for KeyLocks {
    fn default() -> Self {
        Self { locks: std::array::from_fn(|_| Mutex::new(())), hasher: Default::default() }
    }
}

impl KeyLocks {
    pub async fn lock(&self, key: impl Hash) -> MutexGuard<'_, ()> {
        let [index, ..] = self.hasher.hash_one(key).to_le_bytes();
        self.locks[usize::from(index)].lock().await
    }
}
