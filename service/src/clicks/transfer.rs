//! Taking a moved link's clicks out of its old workspace's sums, and into its new one's.
//!
//! Each day of a link says which workspace's sums hold it. That changes in one transaction with both sums,
//! so a transfer can stop anywhere, run twice, and run while clicks are counted.

use std::collections::BTreeMap;

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use shortstop_shared::error::{Error, Result};
use shortstop_shared::link::{LinkKey, WorkspaceId};
use shortstop_shared::store::{Expect, Key, Kind, MAX_WRITES, Record, Stored, Write};

use super::counts::{Day, DayNumber, Moved, StatsScope, Total};
use crate::Service;
use crate::contention::transact;

pub(crate) const TRANSFERS: &str = "transfers";
/// Each can write its transfer, its day, and a day and a total of two workspaces.
const STEPS_AT_ONCE: usize = MAX_WRITES / 6;

/// Written with a move, and removed when its clicks have followed.
#[derive(Serialize, Deserialize)]
pub(super) struct Transfer {
    link: LinkKey,
    /// Every workspace that may still rank the link.
    from: Vec<WorkspaceId>,
}

impl Kind for Transfer {
    const KIND: &'static str = "transfer";
}

fn transfer_key(link: &LinkKey) -> Key {
    Key::new(format!("transfer#{link}"), Transfer::KIND)
}

/// One day of a link, or with none the end of its transfer.
type Step<'a> = (Option<DayNumber>, &'a LinkKey);

/// What one transaction does to a workspace's sums.
#[derive(Default)]
struct Adjustment {
    gained: Vec<Day>,
    lost: Vec<Day>,
    /// A link that has left has no clicks here.
    ranks: Vec<(LinkKey, u64)>,
}

impl Service {
    /// To be written with a move: from then on, the link's new days are counted for `to`.
    pub(crate) async fn redirect_clicks(
        &self,
        link: &LinkKey,
        from: &WorkspaceId,
        to: &WorkspaceId,
    ) -> Result<Vec<Write>> {
        let mut stored = self.store.get_many(&[transfer_key(link), Total::of_link(link)]).await?;
        let Some(before) = self.damage.skip(Stored::<Total>::read(stored.pop().flatten())) else {
            return Ok(Vec::new());
        };
        let mut total = before.as_ref().map_or_default(|before| before.value.clone());
        let first = total.moved.take().map_or_else(|| from.clone(), |moved| moved.first);
        total.moved = Some(Moved { first, now: to.clone() });
        let mut writes = vec![Write::Put(Record::of(Total::of_link(link), &total), Expect::as_read(&before))];
        if total.clicks + total.bots > 0 {
            let unfinished =
                stored.pop().flatten().and_then(|record| self.damage.skip(record.read::<Transfer>()));
            // The first few, to stay within a transaction.
            let from = unfinished
                .into_iter()
                .flat_map(|earlier| earlier.from)
                .take(3)
                .chain([from.clone()])
                .collect();
            let record = Record::of(transfer_key(link), &Transfer { link: link.clone(), from });
            writes.push(Write::Put(record.listed(TRANSFERS, link.to_string()), Expect::Anything));
        }
        Ok(writes)
    }

    /// For the transfers among `records`. Returns whether any was still unfinished.
    pub(crate) async fn resume_transfers(&self, records: &[Record]) -> Result<bool> {
        let transfers = records.iter().filter_map(|record| self.damage.skip(record.read::<Transfer>()));
        self.transfer_clicks(&transfers.map(|transfer| transfer.link).collect::<Vec<_>>()).await
    }

    /// Finishes the transfers of those of `links` that have one, and returns whether there were any.
    pub(crate) async fn transfer_clicks(&self, links: &[LinkKey]) -> Result<bool> {
        let transfers = self.store.get_many(&links.iter().map(transfer_key).collect::<Vec<_>>()).await?;
        let due: BTreeMap<_, _> =
            links.iter().zip(transfers).filter_map(|(link, transfer)| Some((link, transfer?))).collect();
        let days_of = |link| async move {
            let days = self.store.range(StatsScope::Link(link).days(0, 9_999_999)).await?;
            let days = days.iter().filter_map(|day| self.damage.skip(day.read::<Day>()));
            Ok::<Vec<Step<'_>>, Error>(days.map(|day| (Some(day.day), link)).collect())
        };
        let reading: Vec<_> = due.keys().copied().map(days_of).collect();
        let mut steps = stream::iter(reading).buffer_unordered(8).try_concat().await?;
        // By day, so that a transaction's steps share their sums.
        steps.sort();
        let ends: Vec<_> = due.keys().map(|link| (None, *link)).collect();
        for steps in steps.chunks(STEPS_AT_ONCE).chain(ends.chunks(STEPS_AT_ONCE)) {
            transact(&*self.store, || async { Ok((self.plan_transfer(steps, &due).await?, ())) }).await?;
        }
        Ok(!due.is_empty())
    }

    async fn plan_transfer(
        &self,
        steps: &[Step<'_>],
        due: &BTreeMap<&LinkKey, Record>,
    ) -> Result<Vec<Write>> {
        let keys_of = |(day, link): &Step<'_>| {
            [transfer_key(link), Total::of_link(link), StatsScope::Link(link).day(day.unwrap_or_default())]
        };
        let stored = self.store.get_many(&steps.iter().flat_map(keys_of).collect::<Vec<_>>()).await?;
        let (mut writes, mut adjustments) = (BTreeMap::new(), BTreeMap::<WorkspaceId, Adjustment>::new());
        let mut write = |write: Write| drop(writes.insert(write.key().clone(), write));
        for (&(day, link), [transfer, total, stored_day]) in steps.iter().zip(stored.as_chunks().0) {
            // Otherwise someone else has finished it, or a later move has begun another.
            let Some(transfer) = transfer.as_ref().filter(|transfer| transfer.stamp == due[link].stamp)
            else {
                continue;
            };
            let total: Total =
                total.as_ref().and_then(|total| self.damage.skip(total.read())).unwrap_or_default();
            let as_read = Expect::Unchanged(transfer.stamp);
            match (day, &total.moved, stored_day) {
                (None, moved, _) => {
                    write(Write::Delete(transfer.key.clone(), as_read));
                    let left = self
                        .damage
                        .skip(transfer.read::<Transfer>())
                        .map_or_default(|transfer| transfer.from);
                    let arrived = moved.iter().map(|moved| (moved.now.clone(), total.clicks));
                    for (workspace, clicks) in left.into_iter().map(|left| (left, 0)).chain(arrived) {
                        adjustments.entry(workspace).or_default().ranks.push((link.clone(), clicks));
                    }
                }
                (Some(_), Some(Moved { first, now }), Some(record)) => {
                    let Some(mut day) = self.damage.skip(record.read::<Day>()) else { continue };
                    let holder = day.counted_for.replace(now.clone()).unwrap_or_else(|| first.clone());
                    if holder != *now {
                        write(Write::Check(transfer.key.clone(), as_read));
                        write(Write::Put(record.rewritten(&day), Expect::Unchanged(record.stamp)));
                        adjustments.entry(holder).or_default().lost.push(day.clone());
                        adjustments.entry(now.clone()).or_default().gained.push(day);
                    }
                }
                _ => {}
            }
        }
        let mut writes: Vec<_> = writes.into_values().collect();
        for (workspace, adjustment) in adjustments {
            writes.extend(self.adjust(StatsScope::Workspace(&workspace), adjustment).await?);
        }
        Ok(writes)
    }

    /// A damaged sum is kept as it is.
    async fn adjust(
        &self,
        scope: StatsScope<'_>,
        Adjustment { gained, lost, ranks }: Adjustment,
    ) -> Result<Vec<Write>> {
        let mut numbers: Vec<_> = gained.iter().chain(&lost).map(|day| day.day).collect();
        numbers.sort_unstable();
        numbers.dedup();
        let keys: Vec<_> = numbers.iter().map(|number| scope.day(*number)).chain([scope.total()]).collect();
        let mut stored = self.store.get_many(&keys).await?;
        let mut writes = Vec::new();
        if let Some(before) = self.damage.skip(Stored::<Total>::read(stored.pop().flatten())) {
            let mut total = before.as_ref().map_or_default(|before| before.value.clone());
            gained.iter().for_each(|day| total.add(day));
            for (clicks, _) in lost.iter().flat_map(|day| day.quarters.values()) {
                *total.moved_out.get_or_insert_default() += clicks;
            }
            for (link, clicks) in ranks {
                total.top.retain(|(ranked, _)| *ranked != link);
                total.rank(&link, clicks);
            }
            writes.push(Write::Put(Record::of(scope.total(), &total), Expect::as_read(&before)));
        }
        for (number, record) in numbers.into_iter().zip(stored) {
            let Some(before) = self.damage.skip(Stored::<Day>::read(record)) else { continue };
            let mut sum = before.as_ref().map_or_else(|| Day::new(number), |before| before.value.clone());
            gained.iter().filter(|day| day.day == number).for_each(|day| sum.add_quarters(day));
            lost.iter().filter(|day| day.day == number).for_each(|day| sum.add_moved_out(day));
            writes.push(Write::Put(self.day_record(scope, &sum), Expect::as_read(&before)));
        }
        Ok(writes)
    }
}
