//! Stops visitors from each waiting for a timeout while the store is down.

use std::sync::Arc;

use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;

use crate::clock::{Clock, is_within};
use crate::store::{Key, Partitions, Range, Record, StoreError};

/// One failed read may be bad luck, and must not fail the reads after it.
const FAILURES_TO_OPEN: u32 = 2;
const LONGEST_PAUSE_SECONDS: u32 = 5;

#[derive(Default)]
struct Outage {
    failures: u32,
    last_tried: Timestamp,
}

/// After failures in a row, lets one read through each pause and fails the others at once.
pub struct Breaker {
    inner: Arc<dyn Partitions>,
    clock: Arc<dyn Clock>,
    outage: Mutex<Outage>,
}

impl Breaker {
    pub fn new(inner: Arc<dyn Partitions>, clock: Arc<dyn Clock>) -> Self {
        Self { inner, clock, outage: Mutex::default() }
    }

    fn admits(&self) -> bool {
        let mut outage = self.outage.lock();
        if outage.failures < FAILURES_TO_OPEN {
            return true;
        }
        let now = self.clock.now();
        let pause = SignedDuration::from_secs(outage.failures.min(LONGEST_PAUSE_SECONDS).into());
        let is_due = !is_within(pause, outage.last_tried, now);
        if is_due {
            outage.last_tried = now;
        }
        is_due
    }

    async fn guard<T>(&self, read: impl Future<Output = Result<T, StoreError>>) -> Result<T, StoreError> {
        if !self.admits() {
            return Err(StoreError::Unavailable("its last reads failed".into()));
        }
        let result = read.await;
        let mut outage = self.outage.lock();
        if let Err(StoreError::Unavailable(cause)) = &result {
            tracing::error!(cause, "a read for a visitor failed");
            *outage = Outage { failures: outage.failures.saturating_add(1), last_tried: self.clock.now() };
        } else {
            outage.failures = 0;
        }
        result
    }
}

#[async_trait]
impl Partitions for Breaker {
    async fn range(&self, range: Range) -> Result<Vec<Record>, StoreError> {
        self.guard(self.inner.range(range)).await
    }

    async fn get_many(&self, keys: &[Key]) -> Result<Vec<Option<Record>>, StoreError> {
        self.guard(self.inner.get_many(keys)).await
    }
}
