//! When background work last ran. It is stored, since on AWS another function is asked about it.

use jiff::SignedDuration;
use shortstop_shared::clock::is_within;
use shortstop_shared::error::Result;
use shortstop_shared::store::{Expect, Record, Write};

use super::records::{Activity, Heartbeat};
use crate::Service;

/// Under a minute, so that each run of the jobs function writes one.
const EVERY: SignedDuration = SignedDuration::from_secs(55);

impl Service {
    /// Its own failure is only logged, since the work itself is done.
    pub async fn note_activity(&self, activity: Activity, failed: bool) {
        let beat = Heartbeat { at: self.now(), failed };
        let last = &self.last_heartbeats.0[activity as usize];
        let is_same = |last: Heartbeat| last.failed == beat.failed && is_within(EVERY, last.at, beat.at);
        // A store that is not set up must stay empty, or nothing could be migrated into it.
        if last.lock().is_some_and(is_same) || self.deployment().await.is_err() {
            return;
        }
        let write = Write::Put(Record::of(activity.key(), &beat), Expect::Anything);
        match self.store.try_commit(vec![write]).await {
            Ok(_) => *last.lock() = Some(beat),
            Err(error) => tracing::warn!(%error, "cannot write a heartbeat"),
        }
    }

    pub(crate) async fn heartbeat(&self, activity: Activity) -> Result<Option<Heartbeat>> {
        let stored = self.store.get_record(activity.key()).await?;
        Ok(stored.and_then(|record| self.damage.skip(record.read())))
    }
}
