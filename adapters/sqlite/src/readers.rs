//! The connections that read, and the choice of which thread a read runs on.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rusqlite::Connection;
use shortstop_shared::store::StoreError;
use tokio::sync::Semaphore;

use crate::database::{failure, open_reader};

/// Reads on threads of their own at once, which is how many requests the disk gets together.
const ASIDE: usize = 16;
/// A small read that takes longer has waited for the disk.
const FROM_MEMORY: Duration = Duration::from_micros(70);
/// Once more than this many of the last 64 have, a hand-over costs less than the waiting.
const MOST_FROM_DISK: u32 = 16;

pub struct Readers {
    file: PathBuf,
    idle: Mutex<Vec<Connection>>,
    turns: Arc<Semaphore>,
    /// A bit for each of the last small reads.
    were_slow: AtomicU64,
}

pub trait Query<T>: FnOnce(&Connection) -> rusqlite::Result<T> {}

impl<T, F: FnOnce(&Connection) -> rusqlite::Result<T>> Query<T> for F {}

fn unavailable(error: impl ToString) -> StoreError {
    StoreError::Unavailable(error.to_string())
}

impl Readers {
    pub fn new(file: PathBuf) -> Arc<Self> {
        let turns = Arc::new(Semaphore::new(ASIDE));
        Arc::new(Self { file, idle: Mutex::default(), turns, were_slow: AtomicU64::new(0) })
    }

    pub fn inline<T>(&self, query: impl Query<T>) -> Result<T, StoreError> {
        let idle = self.idle.lock().pop();
        let connection = idle.map_or_else(|| open_reader(&self.file), Ok).map_err(failure)?;
        let result = query(&connection).map_err(failure);
        self.idle.lock().push(connection);
        result
    }

    /// For reads that may take long enough to hold up other requests.
    pub async fn aside<T: Send + 'static>(
        self: &Arc<Self>,
        query: impl Query<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        let (readers, turn) = (self.clone(), self.turns.clone().acquire_owned().await.map_err(unavailable)?);
        let task = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            readers.inline(query)
        });
        task.await.map_err(unavailable)?
    }

    /// For a read of a few rows: inline while the file is in memory, and aside while it is not.
    pub async fn small<T: Send + 'static>(
        self: &Arc<Self>,
        query: impl Query<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        let timed = |connection: &Connection| {
            let began = Instant::now();
            Ok((query(connection)?, began.elapsed()))
        };
        let (rows, took) = match self.were_slow.load(Relaxed).count_ones() {
            0..=MOST_FROM_DISK => self.inline(timed)?,
            _ => self.aside(timed).await?,
        };
        self.were_slow.store(self.were_slow.load(Relaxed) << 1 | u64::from(took > FROM_MEMORY), Relaxed);
        Ok(rows)
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    #[tokio::test]
    async fn small_reads_move_aside_while_they_are_slow() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let readers = Readers::new(file.path().into());
        let ran_inline = async |length| {
            let read = readers.small(move |_: &Connection| {
                thread::sleep(length);
                Ok(thread::current().id())
            });
            read.await.unwrap() == thread::current().id()
        };
        for _ in 0..=MOST_FROM_DISK {
            assert!(ran_inline(FROM_MEMORY * 2).await);
        }
        assert!(!ran_inline(Duration::ZERO).await);
        for _ in 0..1_000 {
            ran_inline(Duration::ZERO).await;
        }
        assert!(ran_inline(Duration::ZERO).await);
    }
}
