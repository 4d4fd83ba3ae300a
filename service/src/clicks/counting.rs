//! Adding a tally to the stored counts, exactly once.
//!
//! The tally is cut into parts in a fixed way. Each part is one transaction that also writes a marker,
//! so a repeat, a rival or a run after a crash skips the parts that are done.

use std::collections::{BTreeMap, HashMap};

use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use shortstop_shared::error::Result;
use shortstop_shared::link::{LinkKey, WorkspaceId};
use shortstop_shared::store::{Expect, Key, Kind, MAX_WRITES, Record, Stored, Upgrade, Write};

use super::attribution::{Attributed, Attribution};
use super::counts::{Day, DayNumber, StatsScope, Total};
use super::tally::{CodeDay, Tally};
use crate::Service;
use crate::catalog::Clicks;
use crate::contention::transact;
use crate::secret::digest;

/// Each unit writes a day and a total, and the part a marker. Changing this recuts unfinished batches.
const UNITS_IN_A_PART: usize = (MAX_WRITES - 1) / 2;
const PARTS_AT_ONCE: usize = 8;

/// Names a tally, so that it is known when it comes again.
pub struct Batch<'a> {
    pub source: &'a str,
    /// A source that gives one tally after another counts them, and so reuses its markers.
    pub round: u64,
    /// After this the source cannot come again.
    pub forget_at: Option<Timestamp>,
}

/// The last round of a source for which this part is done.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum CountedMarker {
    Plain(u64),
    /// With the days that went to another workspace than their link's first, so that a repeat agrees.
    WithMoves(u64, Vec<MovedDay>),
}

/// The place of a link in its part, a day, and a workspace.
type MovedDay = (usize, DayNumber, WorkspaceId);

impl Kind for CountedMarker {
    const KIND: &'static str = "counted";
    const UPGRADES: &'static [Upgrade] = &[Upgrade::Unchanged];

    fn version(&self) -> u32 {
        if matches!(self, Self::Plain(_)) { 1 } else { 2 }
    }
}

/// What a part did, whether now or earlier.
struct Counted {
    /// Each scope's, in order.
    totals: Vec<Total>,
    moved_days: Vec<MovedDay>,
}

#[derive(Default)]
struct Increase {
    /// In order. Mostly there is one.
    days: Vec<Day>,
    /// For a workspace: its links' new totals.
    ranking: Total,
    /// The same, whole, for its catalog.
    clicked: Vec<(LinkKey, Clicks)>,
}

impl Increase {
    fn add(&mut self, day: Day, merge: fn(&mut Day, &Day)) {
        match self.days.binary_search_by_key(&day.day, |known| known.day) {
            Ok(at) => merge(&mut self.days[at], &day),
            Err(at) => self.days.insert(at, day),
        }
    }
}

/// Links' increases, each with the link's owner.
type Part = BTreeMap<LinkKey, (WorkspaceId, Increase)>;

fn add_to(part: &mut Part, key: LinkKey, owner: WorkspaceId, day: Day) {
    part.entry(key).or_insert_with(|| (owner, Increase::default())).1.add(day, Day::add);
}

impl Service {
    pub async fn count(&self, batch: &Batch<'_>, tally: Tally) -> Result<()> {
        let directory = self.visits.directory.reload(self.now()).await?.directory;
        let (directory, finder, forwarded) = (&*directory, &self.fresh_finder(), &Mutex::new(Part::new()));
        let count_part = |(number, units): (usize, Vec<CodeDay>)| async move {
            let name = digest(&[batch.source, &number.to_string()]);
            let attribution = Attribution { directory, finder, name, forget_at: batch.forget_at };
            let mut part = Part::new();
            for Attributed { key, owner, day, is_forwarded } in self.attribute(units, &attribution).await? {
                match is_forwarded {
                    true => add_to(&mut forwarded.lock(), key, owner, day),
                    false => add_to(&mut part, key, owner, day),
                }
            }
            self.count_part(batch, number.to_string(), part).await
        };
        let parts = stream::iter(tally.into_code_days()).chunks(UNITS_IN_A_PART).enumerate();
        // A link's many paths lie in many parts, which would all contend for it. So it is a part of its own, last.
        let count_forwarded = |(key, increase): (LinkKey, _)| {
            self.count_part(batch, format!("below {key}"), [(key, increase)].into())
        };
        let last_parts =
            stream::once(async { stream::iter(std::mem::take(&mut *forwarded.lock())) }).flatten();
        let mut parts = parts
            .map(count_part)
            .buffer_unordered(PARTS_AT_ONCE)
            .chain(last_parts.map(count_forwarded).buffer_unordered(PARTS_AT_ONCE))
            .boxed();

        let mut workspaces: HashMap<WorkspaceId, Increase> = HashMap::new();
        while let Some((part, Counted { totals, moved_days })) = parts.try_next().await? {
            for (place, ((key, (owner, increase)), total)) in part.into_iter().zip(totals).enumerate() {
                let (first, now) =
                    total.moved.as_ref().map_or((&owner, &owner), |moved| (&moved.first, &moved.now));
                for Day { day, quarters, .. } in increase.days {
                    let moved = moved_days.iter().find(|moved| (moved.0, moved.1) == (place, day));
                    let sums = workspaces.entry(moved.map_or(first, |moved| &moved.2).clone()).or_default();
                    sums.add(Day { quarters, ..Day::new(day) }, Day::add_quarters);
                }
                let holder = workspaces.entry(now.clone()).or_default();
                holder.ranking.rank(&key, total.clicks);
                holder.clicked.extend((total.clicks > 0).then(|| (key, Clicks::of(&total))));
            }
        }

        // A workspace is written once for the whole tally, since every part would contend for it.
        let count_workspace = |(id, Increase { days, ranking, clicked }): (WorkspaceId, Increase)| async move {
            self.note_clicks(&id, &clicked).await?;
            for (number, days) in days.chunks(MAX_WRITES - 2).enumerate() {
                let increase =
                    Increase { days: days.to_vec(), ranking: ranking.clone(), clicked: Vec::new() };
                self.add_once(batch, &format!("{id} {number}"), &[(StatsScope::Workspace(&id), &increase)])
                    .await?;
            }
            Ok(())
        };
        stream::iter(workspaces)
            .map(count_workspace)
            .buffer_unordered(PARTS_AT_ONCE)
            .boxed()
            .try_collect()
            .await
    }

    async fn count_part(&self, batch: &Batch<'_>, name: String, part: Part) -> Result<(Part, Counted)> {
        let increases: Vec<_> =
            part.iter().map(|(key, (_, increase))| (StatsScope::Link(key), increase)).collect();
        let counted = self.add_once(batch, &name, &increases).await?;
        Ok((part, counted))
    }

    async fn add_once(
        &self,
        batch: &Batch<'_>,
        part: &str,
        increases: &[(StatsScope<'_>, &Increase)],
    ) -> Result<Counted> {
        if increases.is_empty() {
            return Ok(Counted { totals: Vec::new(), moved_days: Vec::new() });
        }
        let marker = Key::new(format!("counted#{}", digest(&[batch.source, part])), CountedMarker::KIND);
        let mut keys = vec![marker.clone()];
        for (scope, increase) in increases {
            keys.push(scope.total());
            keys.extend(increase.days.iter().map(|day| scope.day(day.day)));
        }
        let plan = || async {
            let mut stored = self.store.get_many(&keys).await?.into_iter();
            let counted = stored.next().flatten();
            let done_before = match counted.as_ref().and_then(|marker| self.damage.skip(marker.read())) {
                Some(CountedMarker::Plain(round)) if round >= batch.round => Some(Vec::new()),
                Some(CountedMarker::WithMoves(round, moved_days)) if round >= batch.round => Some(moved_days),
                _ => None,
            };
            let (mut writes, mut totals, mut moved_days) = (Vec::new(), Vec::new(), Vec::new());
            // A damaged count is kept as it is, and the others go on.
            for (place, (scope, increase)) in increases.iter().enumerate() {
                let before = self.damage.skip(Stored::<Total>::read(stored.next().flatten()));
                let total_as_read = before.as_ref().map(Expect::as_read);
                let mut total = before.flatten().map_or_default(|before| before.value);
                for added in &increase.days {
                    let Some(before) = self.damage.skip(Stored::<Day>::read(stored.next().flatten())) else {
                        continue;
                    };
                    let as_read = Expect::as_read(&before);
                    let new = || Day {
                        counted_for: total.moved.as_ref().map(|moved| moved.now.clone()),
                        ..Day::new(added.day)
                    };
                    let mut day = before.map_or_else(new, |before| before.value);
                    day.add(added);
                    moved_days.extend(day.counted_for.clone().map(|workspace| (place, day.day, workspace)));
                    writes.push(Write::Put(self.day_record(*scope, &day), as_read));
                }
                if let Some(as_read) = total_as_read.filter(|_| done_before.is_none()) {
                    increase.days.iter().for_each(|day| total.add(day));
                    increase.ranking.top.iter().for_each(|(key, clicks)| total.rank(key, *clicks));
                    writes.push(Write::Put(Record::of(scope.total(), &total), as_read));
                }
                totals.push(total);
            }
            if done_before.is_some() {
                return Ok((Vec::new(), Counted { totals, moved_days: done_before.unwrap_or_default() }));
            }
            let done = match moved_days.is_empty() {
                true => CountedMarker::Plain(batch.round),
                false => CountedMarker::WithMoves(batch.round, moved_days.clone()),
            };
            let done = Record::of(marker.clone(), &done).kept_until(batch.forget_at);
            writes.push(Write::Put(done, Expect::still(counted.as_ref())));
            Ok((writes, Counted { totals, moved_days }))
        };
        transact(&*self.store, plan).await
    }

    pub(super) fn day_record(&self, scope: StatsScope<'_>, day: &Day) -> Record {
        Record::of(scope.day(day.day), day).kept_until(self.settings.retention.from(day.ends_at()))
    }
}
