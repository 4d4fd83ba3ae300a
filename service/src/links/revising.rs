//! The one way in which a link is changed.

use std::mem::DropGuard;

use shortstop_shared::error::Result;
use shortstop_shared::link::{Claim, CodeRecords, Link, LinkKey};
use shortstop_shared::store::{Expect, Record, Stamp, Stored, Write};

use super::access::never_issued;
use super::history_record::HistoryRecord;
use super::state::LinkState;
use crate::Service;
use crate::accounts::ActorRecord;
use crate::catalog::{Clicks, Note};
use crate::contention::transact;

impl Service {
    /// With the claim's stamp, and the condition that the link is as it was read.
    pub(crate) async fn link_state(&self, key: &LinkKey) -> Result<(LinkState, Stamp, Expect)> {
        let records = CodeRecords::read(&*self.store, key).await?;
        let (spent, link_as_read) = (records.clicks_spent(), Expect::as_read(&records.link));
        let Stored { value: claim, stamp } = records.claim.ok_or_else(|| never_issued(key))?;
        let link = records.link.map(|link| link.value);
        Ok((LinkState { claim, link, spent, also: Vec::new() }, stamp, link_as_read))
    }

    /// Applies `change` to the latest state, and writes the result with its entries in history, the audit log and the catalog.
    /// `change` runs again if another change gets in first.
    /// Returns the state, and whether it changed.
    pub(crate) async fn revise<F>(
        &self,
        key: &LinkKey,
        by: ActorRecord,
        change: impl Fn(LinkState) -> F,
    ) -> Result<(LinkState, bool)>
    where
        F: Future<Output = Result<LinkState>>,
    {
        let _turn = self.link_locks.lock(key).await;
        let plan = || async {
            let (before, stamp, link_as_read) = self.link_state(key).await?;
            let mut after = change(before.clone()).await?;
            if after.link == before.link && after.claim == before.claim {
                return Ok((Vec::new(), (after, None)));
            }
            if let Some(link) = &after.link {
                after.claim.describe(link);
            }

            let now = self.now();
            let revision = match &before.link {
                Some(link) => link.revision,
                None => self.last_revision(key).await?,
            } + 1;
            let mut writes = std::mem::take(&mut after.also);
            writes.push(match after.claim != before.claim {
                true => Write::Put(Record::of(key.of::<Claim>(), &after.claim), Expect::Unchanged(stamp)),
                false => Write::Check(key.of::<Claim>(), Expect::Unchanged(stamp)),
            });
            writes.push(match &mut after.link {
                Some(link) => {
                    link.revision = revision;
                    Write::Put(link.record(now, self.settings.retention.0), link_as_read)
                }
                None => Write::Check(key.of::<Link>(), link_as_read),
            });
            let entry = HistoryRecord::between(&before, &after, revision, by.clone(), now);
            writes.push(Write::Put(
                entry.record(key).kept_until(self.settings.retention.from(now)),
                Expect::Anything,
            ));
            writes.extend(self.log_revision(key, &after, &entry));

            if let Some(link) = &after.link {
                writes.extend(self.notes_of_change(&before, link, after.spent).await?);
            }
            // Dropped once the commit has ended. Even after an error, the write may have happened.
            let eviction = DropGuard::new(key, |key| self.visits.links.forget(key));
            Ok((writes, (after, Some(eviction))))
        };
        let (state, eviction) = transact(&*self.store, plan).await?;
        let is_changed = eviction.map(drop).is_some();
        if let Some(link) = state.link.as_ref().filter(|_| is_changed) {
            self.note_racing_click(link, state.spent).await;
            self.count_catalog_changes(&link.owner, 1).await;
        }
        Ok((state, is_changed))
    }

    async fn notes_of_change(&self, before: &LinkState, link: &Link, spent: u64) -> Result<Vec<Write>> {
        let left = Some(&before.claim.owner).filter(|owner| **owner != link.owner);
        let clicks = match left.is_some() || before.link.is_none() {
            true => Clicks::of(&self.link_total(&link.key, link.home()).await?),
            false => Clicks::default(),
        };
        let departure = left.map(|workspace| Note::of_departure(workspace, link, self.now()));
        Ok(departure.into_iter().chain([self.note_link(link, spent, clicks)]).collect())
    }

    /// A click may have used the link up since `spent` was read. A condition on that count would let a rush of
    /// visitors keep out a pause.
    async fn note_racing_click(&self, link: &Link, spent: u64) {
        if let Some(limit) = link.max_clicks.filter(|limit| spent < *limit)
            && let Ok(latest) = self.clicks_spent([&link.key].into_iter()).await
            && latest[&link.key] >= Some(limit)
        {
            self.tell_catalog(self.note_link(link, limit, Clicks::default())).await;
        }
    }
}
