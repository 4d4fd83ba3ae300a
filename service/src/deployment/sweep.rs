//! The time that a sweep may trust, where the host's own clock decides what is removed.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use shortstop_shared::clock::{after, days};
use shortstop_shared::error::Result;
use shortstop_shared::store::{Expect, Kind, Record, Write};

use super::records::key_of;
use crate::Service;
use crate::contention::transact;

/// How much faster than time itself the horizon catches up, after the server has been off.
const CATCH_UP: u32 = 10;
/// So that a restart needs no catching up.
const SLACK: SignedDuration = days(1);

/// Follows the clock, but only as fast as time has been seen to pass.
#[derive(Serialize, Deserialize)]
pub(super) struct SweepHorizon(Timestamp);

impl Kind for SweepHorizon {
    const KIND: &'static str = "sweep-horizon";
}

impl Service {
    /// Records whose TTL is before this may be removed. `waited` is the time since the last call, by a timer
    /// and not by the clock. None while links may still have format 1's shorter TTL.
    pub async fn sweep_time(&self, waited: Duration) -> Result<Option<Timestamp>> {
        if self.needs_upgrade().await? {
            return Ok(None);
        }
        let (now, key) = (self.now(), key_of::<SweepHorizon>());
        let most = SignedDuration::try_from(waited * CATCH_UP).unwrap_or(SignedDuration::MAX);
        let plan = || async {
            let stored = self.store.get_record(key.clone()).await?;
            let before = match stored.as_ref().and_then(|record| self.damage.skip(record.read())) {
                Some(SweepHorizon(horizon)) => horizon,
                None => self.stored_account(&self.deployment().await?.admin).await?.value.created_at.min(now),
            };
            let horizon = after(before, before.duration_until(now).clamp(-most, most));
            let moved =
                Write::Put(Record::of(key.clone(), &SweepHorizon(horizon)), Expect::still(stored.as_ref()));
            Ok((
                (horizon != before).then_some(moved).into_iter().collect(),
                Some(after(horizon, SLACK).min(now)),
            ))
        };
        let time = transact(&*self.store, plan).await?;
        *self.swept_until.lock() = time;
        Ok(time)
    }

    /// For a host that will call [`Self::sweep_time`]: from now on, that also says when clicks are old.
    pub fn distrust_clock(&self) {
        *self.swept_until.lock() = None;
    }

    /// The time by which to remove what is old. None until a sweep has found it.
    pub(crate) fn trusted_time(&self) -> Option<Timestamp> {
        self.swept_until.lock().map(|time| time.min(self.now()))
    }
}
