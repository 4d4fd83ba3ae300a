//! Adding a tally to the stored counts, exactly once.
//!
//! The tally is cut into parts in a fixed way. Each part is one transaction that also writes a marker,
//! so a repeat, a rival or a run after a crash skips the parts that are done.

use std::collections::{BTreeMap, HashMap};

use futures_util::future::try_join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use shortstop_shared::directory::Directory;
use shortstop_shared::error::{Error, Result};
use shortstop_shared::link::{AccountId, Claim, LinkKey, Slot};
use shortstop_shared::store::{Expect, Key, Kind, MAX_WRITES, Record, Stored, Write};
use shortstop_shared::visit::resolve;

use super::counts::{Day, StatsScope, Total};
use super::tally::{ClickSite, CodeDay, Tally};
use crate::Service;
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
pub(super) struct CountedMarker(u64);

impl Kind for CountedMarker {
    const KIND: &'static str = "counted";
}

#[derive(Default)]
struct Increase {
    /// In order. Mostly there is one.
    days: Vec<Day>,
    /// For an account: its links' new totals.
    ranking: Total,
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
type Part = BTreeMap<LinkKey, (AccountId, Increase)>;

impl Service {
    pub async fn count(&self, batch: &Batch<'_>, tally: Tally) -> Result<()> {
        let directory = self.visits.directory.reload(self.now()).await?.directory;
        let directory = &*directory;
        let count_part = |(number, units): (usize, Vec<CodeDay>)| async move {
            let part = self.group_by_link(units, directory).await?;
            let increases: Vec<_> =
                part.iter().map(|(key, (_, increase))| (StatsScope::Link(key), increase)).collect();
            let totals = self.add_once(batch, &number.to_string(), &increases).await?;
            Ok::<_, Error>((part, totals))
        };
        let parts = stream::iter(tally.into_code_days()).chunks(UNITS_IN_A_PART).enumerate();
        let mut parts = parts.map(count_part).buffer_unordered(PARTS_AT_ONCE).boxed();

        let mut accounts: HashMap<AccountId, Increase> = HashMap::new();
        while let Some((part, totals)) = parts.try_next().await? {
            for ((key, (owner, increase)), total) in part.into_iter().zip(totals) {
                let account = accounts.entry(owner).or_default();
                for Day { day, quarters, .. } in increase.days {
                    account.add(Day { quarters, ..Day::new(day) }, Day::add_quarters);
                }
                account.ranking.rank(&key, total);
            }
        }

        // An account is written once for the whole tally, since every part would contend for it.
        let count_account = |(id, Increase { days, ranking }): (AccountId, Increase)| async move {
            for (number, days) in days.chunks(MAX_WRITES - 2).enumerate() {
                let increase = Increase { days: days.to_vec(), ranking: ranking.clone() };
                self.add_once(batch, &format!("{id} {number}"), &[(StatsScope::Account(&id), &increase)])
                    .await?;
            }
            Ok(())
        };
        stream::iter(accounts).map(count_account).buffer_unordered(PARTS_AT_ONCE).boxed().try_collect().await
    }

    /// Finds each unit's link as a visit would. A unit without one counts for nothing.
    async fn group_by_link(&self, units: Vec<CodeDay>, directory: &Directory) -> Result<Part> {
        let mut part = Part::new();
        let mut found = |key, owner, day: Day| {
            part.entry(key).or_insert_with(|| (owner, Increase::default())).1.add(day, Day::add);
        };
        let mut open = Vec::new();
        for CodeDay { site, code, day } in units {
            match site {
                ClickSite::Known(domain, owner) => found(LinkKey(domain, code), owner, day),
                ClickSite::Host(host) => open.push((LinkKey(directory.answering(&host).id, code), day)),
            }
        }
        // Nearly every code is typed exactly, so those claims are read in one call.
        let keys: Vec<_> = open.iter().map(|(key, _)| key.of::<Claim>()).collect();
        let claims = self.store.get_many(&keys).await?;
        let exact: &HashMap<_, _> = &open.iter().map(|(key, _)| key.clone()).zip(claims).collect();
        let read_owner = |key: LinkKey| async move {
            let slot = match exact.get(&key) {
                Some(record) => Slot::read(record.as_ref()),
                None => Slot::read(self.store.get_record(key.of::<Claim>()).await?.as_ref()),
            };
            // A damaged claim ends the search, or its clicks would go to a twin.
            Ok(self
                .damage
                .skip(slot)
                .map_or(Slot::Issued(None), |slot| slot.map(|claim| Some((key, claim.owner)))))
        };
        let resolving: Vec<_> = open.iter().map(|(typed, _)| resolve(typed, read_owner)).collect();
        for (link, (_, day)) in try_join_all(resolving).await?.into_iter().zip(open) {
            if let Some((key, owner)) = link.flatten() {
                found(key, owner, day);
            }
        }
        Ok(part)
    }

    /// Returns each scope's total clicks, whether the part was added now or earlier.
    async fn add_once(
        &self,
        batch: &Batch<'_>,
        part: &str,
        increases: &[(StatsScope<'_>, &Increase)],
    ) -> Result<Vec<u64>> {
        let marker = Key::new(format!("counted#{}", digest(&[batch.source, part])), CountedMarker::KIND);
        let mut keys = vec![marker.clone()];
        for (scope, increase) in increases {
            keys.extend(increase.days.iter().map(|day| scope.day(day.day)).chain([scope.total()]));
        }
        let plan = || async {
            let mut stored = self.store.get_many(&keys).await?.into_iter();
            let counted = stored.next().flatten();
            let round = counted.as_ref().and_then(|marker| self.damage.skip(marker.read::<CountedMarker>()));
            let is_done = round.is_some_and(|round| round.0 >= batch.round);
            let done = Record::of(marker.clone(), &CountedMarker(batch.round)).kept_until(batch.forget_at);
            let mut writes = vec![Write::Put(done, Expect::still(counted.as_ref()))];
            let mut totals = Vec::new();
            for (scope, increase) in increases {
                // A damaged count is kept as it is, and the others go on.
                for added in &increase.days {
                    let Some(before) = self.damage.skip(Stored::<Day>::read(stored.next().flatten())) else {
                        continue;
                    };
                    let as_read = Expect::as_read(&before);
                    let mut day = before.map_or_else(|| Day::new(added.day), |before| before.value);
                    day.add(added);
                    let record = Record::of(scope.day(day.day), &day);
                    writes.push(Write::Put(
                        record.kept_until(self.settings.retention.from(day.ends_at())),
                        as_read,
                    ));
                }
                let Some(before) = self.damage.skip(Stored::<Total>::read(stored.next().flatten())) else {
                    totals.push(0);
                    continue;
                };
                let as_read = Expect::as_read(&before);
                let mut total = before.map_or_default(|before| before.value);
                if !is_done {
                    increase.days.iter().for_each(|day| total.add(day));
                    increase.ranking.top.iter().for_each(|(key, clicks)| total.rank(key, *clicks));
                }
                totals.push(total.clicks);
                writes.push(Write::Put(Record::of(scope.total(), &total), as_read));
            }
            Ok((if is_done || increases.is_empty() { Vec::new() } else { writes }, totals))
        };
        transact(&*self.store, plan).await
    }
}
