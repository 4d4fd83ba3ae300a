//! Having a link's days follow it from one workspace's sums to another's, or leave them when they are erased.
//!
//! Each day of a link says which workspace's sums hold it. That changes in one transaction with both sums.

use std::collections::BTreeMap;

use futures_util::{StreamExt, TryStreamExt, stream};
use shortstop_shared::error::{Error, Result};
use shortstop_shared::link::{Claim, WorkspaceId};
use shortstop_shared::store::{Expect, MAX_WRITES, Record, Stored, Write};

use super::days::{Day, Sums};
use crate::Service;
use crate::clicks::schema::{DAY_SECONDS, time_at};
use crate::clicks::settling::Standing;
use crate::contention::transact;

/// Each can write its day, check its claim, and write a day of two workspaces.
const STEPS_AT_ONCE: usize = MAX_WRITES / 4;

/// What one transaction adds to workspaces' days, by quarter of an hour. It may be less than nothing.
#[derive(Clone, Default)]
pub(super) struct Adjustments(BTreeMap<(WorkspaceId, u32), BTreeMap<u32, (i64, i64)>>);

impl Adjustments {
    pub fn add(&mut self, workspace: &WorkspaceId, day: &Day, sign: i64) {
        let quarters = self.0.entry((workspace.clone(), day.day)).or_default();
        for (quarter, (clicks, bots)) in &day.quarters {
            let sum = quarters.entry(*quarter).or_default();
            *sum = (sum.0 + sign * clicks.cast_signed(), sum.1 + sign * bots.cast_signed());
        }
    }
}

impl Service {
    pub(in crate::clicks) async fn carry_released_days(&self, standings: &[Standing]) -> Result<()> {
        let may_have_days = |standing: &&Standing| {
            let is_moved = standing.claim.value.moved_at.is_some();
            standing.total.as_ref().is_some_and(|total| is_moved || total.erased_at.is_some())
        };
        let mut reading = Vec::new();
        for standing in standings.iter().filter(may_have_days) {
            reading.push(async move {
                let days = self.released_days(Sums::Link(&standing.link), 0..=9_999_999).await?;
                Ok::<Vec<_>, Error>(days.into_iter().map(|day| (day.day, standing)).collect())
            });
        }
        let mut steps = stream::iter(reading).buffer_unordered(8).try_concat().await?;
        // By day, so that a transaction's steps share their sums.
        steps.sort_by_key(|(day, _)| *day);
        for steps in steps.chunks(STEPS_AT_ONCE) {
            transact(&*self.store, || async { Ok((self.plan_transfer(steps).await?, ())) }).await?;
        }
        Ok(())
    }

    async fn plan_transfer(&self, steps: &[(u32, &Standing)]) -> Result<Vec<Write>> {
        let mut keys = Vec::new();
        for (day, Standing { link, .. }) in steps {
            keys.extend([link.of::<Claim>(), Sums::Link(link).day(*day)]);
        }
        let stored = self.store.get_many(&keys).await?;
        let (mut writes, mut adjustments) = (BTreeMap::new(), Adjustments::default());
        let mut write = |write: Write| drop(writes.insert(write.key().clone(), write));
        for ((_, standing), [claim, record]) in steps.iter().zip(stored.as_chunks().0) {
            let (Some(claim_record), Some(record)) = (claim, record) else { continue };
            let read = claim_record.read::<Claim>().and_then(|claim| Ok((claim, record.read::<Day>()?)));
            let Some((claim, mut day)) = self.damage.skip(read) else { continue };
            let holder = day.counted_for.replace(claim.owner.clone()).unwrap_or_else(|| claim.home().clone());
            let as_read = Expect::Unchanged(record.stamp);
            if standing.total.as_ref().is_some_and(|total| total.erased_at.is_some()) {
                write(Write::Delete(record.key.clone(), as_read));
            } else if holder != claim.owner {
                write(Write::Check(claim_record.key.clone(), Expect::Unchanged(claim_record.stamp)));
                write(Write::Put(record.rewritten(&day), as_read));
                adjustments.add(&claim.owner, &day, 1);
            } else {
                continue;
            }
            adjustments.add(&holder, &day, -1);
        }
        Ok(writes.into_values().chain(self.adjust(adjustments).await?).collect())
    }

    /// A damaged sum is kept as it is.
    pub(super) async fn adjust(&self, Adjustments(days): Adjustments) -> Result<Vec<Write>> {
        let keys: Vec<_> = days.keys().map(|(workspace, day)| Sums::Workspace(workspace).day(*day)).collect();
        let (stored, mut writes) = (self.store.get_many(&keys).await?, Vec::new());
        for ((((_, number), quarters), key), record) in days.into_iter().zip(keys).zip(stored) {
            let Some(before) = self.damage.skip(Stored::<Day>::read(record)) else { continue };
            let as_read = Expect::as_read(&before);
            let mut day = before.map_or_else(|| Day { day: number, ..Day::default() }, |before| before.value);
            for (quarter, (clicks, bots)) in quarters {
                let sum = day.quarters.entry(quarter).or_default();
                *sum = (sum.0.saturating_add_signed(clicks), sum.1.saturating_add_signed(bots));
            }
            day.quarters.retain(|_, sum| *sum != (0, 0));
            let kept_until = self.settings.retention.from(time_at((number + 1).saturating_mul(DAY_SECONDS)));
            writes.push(Write::Put(Record::of(key, &day).kept_until(kept_until), as_read));
        }
        Ok(writes)
    }
}
