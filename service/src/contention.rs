//! Living with other writers: optimistic retries, and fewer of them within one process.

use std::hash::{BuildHasher, Hash};
use std::ops::ControlFlow;
use std::time::Duration;

use shortstop_shared::error::{Error, ErrorCode, Result};
use shortstop_shared::store::{Expect, Key, Kind, Record, Store, Write};
use tokio::sync::{Mutex, MutexGuard};
use tokio::time::Instant;

const GIVE_UP_AFTER: Duration = Duration::from_secs(8);
const LONGEST_WAIT_MS: u64 = 200;
/// Enough that a bulk change seldom holds up itself, or anyone else.
const LOCKS: usize = 4_096;

/// Runs `attempt` until it breaks with an outcome. It continues when another writer got in first.
pub async fn retry<S, T, F>(mut state: S, attempt: impl Fn(S) -> F) -> Result<T>
where
    F: Future<Output = Result<ControlFlow<T, S>>>,
{
    let (began, mut ceiling_ms) = (Instant::now(), 2);
    loop {
        state = match attempt(state).await? {
            ControlFlow::Break(outcome) => return Ok(outcome),
            ControlFlow::Continue(state) => state,
        };
        if began.elapsed() > GIVE_UP_AFTER {
            let detail = "Too many changes to this are under way at once. Try again.";
            return Err(Error::new(ErrorCode::Contended, detail));
        }
        tokio::time::sleep(Duration::from_millis(rand::random_range(0..ceiling_ms))).await;
        ceiling_ms = (ceiling_ms * 2).min(LONGEST_WAIT_MS);
    }
}

/// Commits the writes, if any, that `plan` makes of what it reads, and returns its outcome.
/// When a condition fails, `plan` runs again on top of the other writer's change, so neither is lost.
pub async fn transact<T, F>(store: &dyn Store, plan: impl Fn() -> F) -> Result<T>
where
    F: Future<Output = Result<(Vec<Write>, T)>>,
{
    let attempt = |()| async {
        let (writes, outcome) = plan().await?;
        let is_done = writes.is_empty() || store.try_commit(writes).await?;
        Ok(if is_done { ControlFlow::Break(outcome) } else { ControlFlow::Continue(()) })
    };
    retry((), attempt).await
}

/// [`transact`] for one record. `change` gives the record to put, if any, and the outcome.
pub async fn update<K: Kind, T>(
    store: &dyn Store,
    key: &Key,
    change: impl Fn(Option<K>) -> Result<(Option<Record>, T)>,
) -> Result<T> {
    let plan = || async {
        let stored = store.get::<K>(key.clone()).await?;
        let as_read = Expect::as_read(&stored);
        let (record, outcome) = change(stored.map(|stored| stored.value))?;
        Ok((record.map(|record| Write::Put(record, as_read)).into_iter().collect(), outcome))
    };
    transact(store, plan).await
}

/// Queues this process's writers to one key, who would otherwise only refuse each other.
/// Keys share locks, so hold one at a time.
pub struct KeyLocks {
    locks: Box<[Mutex<()>]>,
    hasher: foldhash::fast::RandomState,
}

impl Default for KeyLocks {
    fn default() -> Self {
        Self { locks: (0..LOCKS).map(|_| Mutex::new(())).collect(), hasher: Default::default() }
    }
}

impl KeyLocks {
    pub async fn lock(&self, key: impl Hash) -> MutexGuard<'_, ()> {
        self.locks[self.hasher.hash_one(key) as usize % LOCKS].lock().await
    }
}
