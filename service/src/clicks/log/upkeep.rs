//! Taking out of the files what has been erased, or has been kept for long enough. It is a round of all logs,
//! each day and after each erasure.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use shortstop_shared::clock::{days, is_within};
use shortstop_shared::error::Result;
use shortstop_shared::link::WorkspaceId;
use shortstop_shared::store::{Expect, Key, Kind, Record, Write};

use super::draft::Draft;
use super::manifest::{MISSES, Manifest, Segment};
use crate::Service;
use crate::clicks::schema::{DAY_SECONDS, second_of};

const LOGS_AT_A_TIME: usize = 100;
const MISSES_KEPT_DAYS: u32 = 30;

#[derive(Default, Serialize, Deserialize)]
pub struct Upkeep {
    /// None until a round has ended.
    ended_at: Option<Timestamp>,
    /// The first log that this round has not finished.
    position: String,
}

impl Kind for Upkeep {
    const KIND: &'static str = "click-upkeep";
}

impl Upkeep {
    fn key() -> Key {
        Key::new("click-upkeep", Self::KIND)
    }

    /// Begins a round.
    pub fn request() -> Write {
        Write::Put(Record::of(Self::key(), &Self::default()), Expect::Anything)
    }
}

/// It begins a UTC day.
fn kept_since(kept_days: Option<u32>, now: Timestamp) -> u32 {
    kept_days.map_or_default(|days| (second_of(now) / DAY_SECONDS).saturating_sub(days) * DAY_SECONDS)
}

impl Service {
    /// By this host's settings. None is for good.
    pub(super) fn days_to_keep(&self, are_misses: bool) -> Option<u32> {
        let in_days =
            |kept_for: SignedDuration| kept_for.as_secs().unsigned_abs().div_ceil(DAY_SECONDS.into());
        let retention =
            self.settings.retention.0.map(|kept_for| in_days(kept_for).try_into().unwrap_or(u32::MAX));
        if are_misses { Some(MISSES_KEPT_DAYS) } else { retention }
    }

    /// The first second whose clicks are sure to be kept still.
    pub(in crate::clicks) fn clicks_kept_since(&self, are_misses: bool) -> u32 {
        kept_since(self.days_to_keep(are_misses), self.now())
    }

    /// Does a step of the round, if one is due, and returns whether it did.
    pub(crate) async fn tidy_click_logs(&self) -> Result<bool> {
        let Some(trusted) = self.trusted_time() else { return Ok(false) };
        let stored = self.store.get_record(Upkeep::key()).await?;
        let Upkeep { ended_at, position } =
            stored.as_ref().and_then(|record| self.damage.skip(record.read())).unwrap_or_default();
        if ended_at.is_some_and(|then| is_within(days(1), then, self.now())) {
            return Ok(false);
        }
        let records = self.store.range(Manifest::all_from(&position, LOGS_AT_A_TIME + 1)).await?;
        // A store that has no clicks may not even be set up, and must then stay empty.
        if records.is_empty() && stored.is_none() {
            return Ok(false);
        }
        let mut next = records.get(LOGS_AT_A_TIME).map(|record| record.key.sort.clone());
        for record in records.iter().take(LOGS_AT_A_TIME) {
            let log = WorkspaceId(record.key.sort.as_str().into());
            if self.tidy_segment(&log, &self.manifest_in(Some(record)), trusted).await? {
                next = Some(record.key.sort.clone());
                break;
            }
        }
        let upkeep =
            Upkeep { ended_at: next.is_none().then(|| self.now()), position: next.unwrap_or_default() };
        self.store
            .try_commit(vec![Write::Put(Record::of(Upkeep::key(), &upkeep), Expect::still(stored.as_ref()))])
            .await?;
        Ok(true)
    }

    /// Rewrites or drops one segment that is due, and returns whether it did.
    async fn tidy_segment(&self, log: &WorkspaceId, seen: &Manifest, now: Timestamp) -> Result<bool> {
        // A longer retention applies to what is there, and a shorter one only to what comes.
        let own = kept_since(self.days_to_keep(*log == MISSES), now);
        for Segment { file, times, kept_days, erased, .. } in &seen.segments {
            let since = kept_since(*kept_days, now).min(own);
            if times.0 >= since && erased.is_empty() {
                continue;
            }
            let tidy = |mut draft: Draft| async move {
                let segments = &mut draft.manifest.segments;
                let Some(place) = segments.iter().position(|segment| segment.file == *file) else {
                    return Ok(None);
                };
                match segments[place].times.1 < since {
                    true => drop(segments.remove(place)),
                    false => {
                        self.rewrite_segments(&mut draft, place..place + 1, (since, *kept_days), None).await?
                    }
                }
                // A damaged one stays, and must not hold up the round.
                let is_gone = draft.manifest.segments.iter().all(|segment| segment.file != *file);
                Ok(is_gone.then_some(draft))
            };
            if self.change_log(log, tidy).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
