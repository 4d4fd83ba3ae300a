//! The clicks that format 1's `serve` left in its journal. They become single clicks, each at the start of its
//! quarter of an hour.

use std::collections::BTreeMap;

use compact_str::CompactString;
use jiff::SignedDuration;
use serde::{Deserialize, Serialize};
use shortstop_shared::clock::after;
use shortstop_shared::code::Code;
use shortstop_shared::error::Result;
use shortstop_shared::link::{DomainId, LinkKey, WorkspaceId};
use shortstop_shared::store::{Expect, Key, Kind, Range, Record, StoreError, Write};

use super::days::{BREAKDOWNS, Day, QUARTERS_A_DAY};
use super::transfer::Adjustments;
use crate::Service;
use crate::clicks::intake::{BatchBuilder, Description, Site};
use crate::clicks::journal::CountedMarker;
use crate::clicks::schema::{OTHER, QUARTER_SECONDS, SEPARATOR};
use crate::contention::transact;
use crate::secret::dated_id;

const JOURNAL: &str = "journal";
const WAITING: &str = "waiting#";
const ENTRIES_AT_A_TIME: usize = 8;
/// Format 1 counted this many days of links in each transaction, and marked it.
const DAYS_IN_A_PART: usize = 49;
/// Until then, an instance of format 1 may still be at work on its round.
const ABANDONED_AFTER: SignedDuration = SignedDuration::from_mins(5);

#[derive(Default, Serialize, Deserialize)]
pub struct Fold {
    round: u64,
    entries: Vec<String>,
    is_counted: bool,
}

impl Kind for Fold {
    const KIND: &'static str = "journal-fold";
}

#[derive(Serialize, Deserialize)]
pub struct PendingEntry;

impl Kind for PendingEntry {
    const KIND: &'static str = "journal-waiting";
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct KnownSite {
    known: (DomainId, WorkspaceId),
}

#[derive(Serialize, Deserialize)]
pub struct Tally {
    sites: Vec<KnownSite>,
    names: Vec<CompactString>,
    /// A person's name in each breakdown, by number; none in one is "other". A bot has no profile.
    profiles: Vec<Option<[Option<usize>; BREAKDOWNS]>>,
    /// A code, the number of its site, a quarter of an hour and the number of a profile, with how many clicks.
    rows: Vec<((Code, usize, u32, usize), u32)>,
}

impl Kind for Tally {
    const KIND: &'static str = "journal-entry";
}

/// So many clicks in a quarter of an hour, with the place, agent and referrer of a person.
type Row = (u32, Option<[String; 3]>, u32);

/// A round's rows by code, site and day, which is the order in which format 1 cut them into parts.
#[derive(Default)]
struct Round {
    sites: Vec<KnownSite>,
    days: BTreeMap<(Code, usize, u32), Vec<Row>>,
}

impl Round {
    fn add(&mut self, record: &Record) -> Result<(), StoreError> {
        let Tally { sites, names, profiles, rows } = record.read()?;
        let names_fit = profiles.iter().flatten().flatten().flatten().all(|name| *name < names.len());
        if !names_fit
            || rows
                .iter()
                .any(|((_, site, _, profile), _)| *site >= sites.len() || *profile >= profiles.len())
        {
            return Err(StoreError::Unreadable(format!(
                "{:?}: a row names what it does not hold",
                record.key
            )));
        }
        let mut number_of = |site: KnownSite| {
            self.sites.iter().position(|known| *known == site).unwrap_or_else(|| {
                self.sites.push(site);
                self.sites.len() - 1
            })
        };
        let sites: Vec<_> = sites.into_iter().map(&mut number_of).collect();
        let labels = |profile: [Option<usize>; BREAKDOWNS]| {
            let [country, city, referrer, agent @ ..] =
                profile.map(|name| name.map_or(OTHER, |name| &names[name]));
            [format!("{country}{SEPARATOR}{city}"), agent.join(&SEPARATOR.to_string()), referrer.to_owned()]
        };
        for ((code, site, quarter, profile), count) in rows {
            let rows = self.days.entry((code, sites[site], quarter / QUARTERS_A_DAY)).or_default();
            rows.push((quarter, profiles[profile].map(labels), count));
        }
        Ok(())
    }
}

fn entry_key(id: &str) -> Key {
    Key::new(format!("{JOURNAL}#{id}"), Tally::KIND)
}

impl Service {
    /// Keeps to format 1's own steps, so that an instance of that which still runs counts nothing again.
    pub(in crate::clicks) async fn adopt_released_journal(&self) -> Result<()> {
        let key = Key::new(JOURNAL, "fold");
        loop {
            let records = self.store.range(Range::all(JOURNAL).first(ENTRIES_AT_A_TIME + 1)).await?;
            let stored = records.first().filter(|record| record.key == key);
            let mut fold: Fold =
                stored.and_then(|record| self.damage.skip(record.read())).unwrap_or_default();
            let is_cut_short = !fold.entries.is_empty();
            let mut writes = Vec::new();
            if is_cut_short && fold.is_counted {
                for id in std::mem::take(&mut fold.entries) {
                    self.store.try_commit(vec![Write::Delete(entry_key(&id), Expect::Anything)]).await?;
                }
                self.store
                    .try_commit(vec![Write::Put(Record::of(key.clone(), &fold), Expect::still(stored))])
                    .await?;
                continue;
            } else if !is_cut_short {
                let waiting = records.iter().filter_map(|record| record.key.sort.strip_prefix(WAITING));
                fold = Fold {
                    round: fold.round + 1,
                    entries: waiting.map(str::to_owned).collect(),
                    is_counted: false,
                };
            }
            let abandoned = dated_id(after(self.now(), -ABANDONED_AFTER));
            if fold.entries.iter().max().is_none_or(|newest| is_cut_short && *newest > abandoned) {
                return Ok(());
            }
            let mut round = Round::default();
            // Only those that are counted are removed, so a damaged one is kept.
            for id in std::mem::take(&mut fold.entries) {
                writes.push(Write::Delete(Key::new(JOURNAL, format!("{WAITING}{id}")), Expect::Anything));
                let entry = self.store.get_record(entry_key(&id)).await?;
                fold.entries.extend(entry.and_then(|entry| self.damage.skip(round.add(&entry))).map(|()| id));
            }
            let mut builder = self.rest_of_round(round, is_cut_short.then_some(fold.round)).await?;
            let counted = Record::of(key.clone(), &Fold { is_counted: true, ..fold });
            writes.push(Write::Put(counted, Expect::still(stored)));
            self.append(&builder.take(), writes).await?;
        }
    }

    /// The clicks that are not in their links' days. Of a round that was `begun`, some are.
    async fn rest_of_round(&self, Round { sites, days }: Round, begun: Option<u64>) -> Result<BatchBuilder> {
        let (mut builder, mut counted) = (BatchBuilder::default(), BTreeMap::<_, Adjustments>::new());
        for (number, part) in Vec::from_iter(days).chunks(DAYS_IN_A_PART).enumerate() {
            let marker = self.store.get_record(CountedMarker::key(JOURNAL, &number.to_string())).await?;
            let is_counted = begun.is_some_and(|round| self.has_had(marker.as_ref(), round));
            for ((code, site, day), rows) in part {
                let (domain, owner) = &sites[*site].known;
                for (quarter, person, count) in rows {
                    if is_counted {
                        let sums =
                            if person.is_some() { (u64::from(*count), 0) } else { (0, u64::from(*count)) };
                        let day = Day {
                            day: *day,
                            quarters: [(quarter % QUARTERS_A_DAY, sums)].into(),
                            ..Day::default()
                        };
                        counted.entry(owner.clone()).or_default().add(owner, &day, 1);
                        continue;
                    }
                    let [place, agent, referrer] =
                        person.as_ref().map_or_default(|labels| labels.each_ref().map(String::as_str));
                    let labels = [place, agent, referrer, "", ""];
                    let click = Description {
                        second: quarter * QUARTER_SECONDS,
                        is_bot: person.is_none(),
                        visitor: 0,
                        labels,
                    };
                    let site = Site::Link(LinkKey(*domain, code.clone()), owner.clone());
                    (0..*count).for_each(|_| builder.add_described(site.clone(), &click));
                }
            }
        }
        for (workspace, adjustments) in counted {
            self.finish_sums(&workspace, adjustments, begun.unwrap_or_default()).await?;
        }
        Ok(builder)
    }

    fn has_had(&self, marker: Option<&Record>, round: u64) -> bool {
        marker
            .and_then(|marker| self.damage.skip(marker.read()))
            .is_some_and(|CountedMarker(last)| last >= round)
    }

    /// Format 1 wrote a workspace's days after all of its links'.
    async fn finish_sums(&self, workspace: &WorkspaceId, adjustments: Adjustments, round: u64) -> Result<()> {
        let key = CountedMarker::key(JOURNAL, &format!("{workspace} 0"));
        let plan = || async {
            let marker = self.store.get_record(key.clone()).await?;
            if self.has_had(marker.as_ref(), round) {
                return Ok((Vec::new(), ()));
            }
            let mut writes = self.adjust(adjustments.clone()).await?;
            writes.push(Write::Put(
                Record::of(key.clone(), &CountedMarker(round)),
                Expect::still(marker.as_ref()),
            ));
            Ok((writes, ()))
        };
        transact(&*self.store, plan).await
    }
}
