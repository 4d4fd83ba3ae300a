//! Having a link's log agree with its records, after a move, an import or an erasure.
//!
//! Settling reads the records as they are now, so it can stop anywhere, run twice, and run while clicks are counted.

use std::collections::{BTreeMap, BTreeSet};

use compact_str::ToCompactString;
use serde::{Deserialize, Serialize};
use shortstop_shared::error::Result;
use shortstop_shared::link::{Claim, LinkKey, WorkspaceId};
use shortstop_shared::store::{Expect, Key, Kind, MAX_WRITES, Record, Stored, Write};

use super::log::{Draft, LinkTotal, Manifest, Totals, Upkeep};
use super::total::Total;
use crate::Service;

pub(crate) const UNSETTLED: &str = "unsettled-clicks";

/// Committed with the change, and removed when the log has followed.
#[derive(Serialize, Deserialize)]
pub(crate) struct Unsettled(pub LinkKey);

impl Kind for Unsettled {
    const KIND: &'static str = "unsettled";
}

impl Unsettled {
    fn key(link: &LinkKey) -> Key {
        Key::new(format!("unsettled#{link}"), Self::KIND)
    }

    pub fn write(link: &LinkKey) -> Write {
        let record = Record::of(Self::key(link), &Self(link.clone()));
        Write::Put(record.listed(UNSETTLED, link.to_string()), Expect::Anything)
    }
}

/// What a link's records say.
pub(super) struct Standing {
    pub link: LinkKey,
    pub claim: Stored<Claim>,
    /// None if it has no record of a total, and so no days of format 1 either.
    pub total: Option<Total>,
}

impl Service {
    /// Settles those of `links` that wait for it, and returns whether there were any.
    pub(crate) async fn settle_clicks(&self, links: &[LinkKey]) -> Result<bool> {
        let waiting = self.store.get_many(&links.iter().map(Unsettled::key).collect::<Vec<_>>()).await?;
        let due: BTreeMap<_, _> =
            links.iter().zip(waiting).filter_map(|(link, record)| Some((link.clone(), record?))).collect();
        self.settle(&Vec::from_iter(due.keys().cloned())).await?;
        // One that has been written again meanwhile keeps its neighbours for another turn.
        let done = due.into_values().map(|record| Write::Delete(record.key, Expect::Unchanged(record.stamp)));
        let done: Vec<_> = done.collect();
        for some in done.chunks(MAX_WRITES) {
            self.store.try_commit(some.to_vec()).await?;
        }
        Ok(!done.is_empty())
    }

    pub(crate) async fn settle(&self, links: &[LinkKey]) -> Result<()> {
        let standings = self.standings(links).await?;
        self.carry_released_days(&standings).await?;
        let (mut by_home, mut guests) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
        for Standing { link, claim, .. } in &standings {
            let (owner, home) = (&claim.value.owner, claim.value.home());
            by_home.entry(home).or_default().push(link.clone());
            guests.extend((owner != home).then_some((owner, home)));
        }
        for (owner, home) in guests {
            self.look_also_in(owner, home).await?;
        }
        for (home, links) in by_home {
            self.change_log(home, |draft| self.settle_log(draft, &links)).await?;
        }
        Ok(())
    }

    async fn look_also_in(&self, owner: &WorkspaceId, home: &WorkspaceId) -> Result<bool> {
        let add =
            |mut draft: Draft| async { Ok(draft.manifest.other_logs.insert(home.clone()).then_some(draft)) };
        self.change_log(owner, add).await
    }

    pub(super) async fn standings(&self, links: &[LinkKey]) -> Result<Vec<Standing>> {
        let keys: Vec<_> = links.iter().flat_map(|link| [link.of::<Claim>(), Total::of_link(link)]).collect();
        let records = self.store.get_many(&keys).await?;
        let standing = |(link, [claim, total]): (&LinkKey, &[Option<Record>; 2])| {
            let claim = self.damage.skip(Stored::read(claim.clone()))??;
            Some(Standing {
                link: link.clone(),
                claim,
                total: total.as_ref().map(|total| self.total_in(Some(total))),
            })
        };
        Ok(links.iter().zip(records.as_chunks().0).filter_map(standing).collect())
    }

    /// The records are read after the manifest, which is always written. So of two rivals, the later reading wins.
    async fn settle_log(&self, mut draft: Draft, links: &[LinkKey]) -> Result<Option<Draft>> {
        let mut before: Totals =
            links.iter().map(|link| (link.to_compact_string(), LinkTotal::default())).collect();
        self.look_up_totals(&draft.manifest, &mut before).await?;
        let (mut changes, mut has_erased) = (Totals::new(), false);
        for Standing { link, claim, total } in self.standings(links).await? {
            let (label, mut change) = (link.to_compact_string(), total.unwrap_or_default().as_change());
            change.owner = claim.value.moved_at.map(|_| claim.value.owner);
            if change.erased_at > before[&label].erased_at {
                has_erased = true;
                erase_from(&mut draft.manifest, &label);
            } else {
                change.erased_at = 0;
            }
            changes.insert(label, change);
        }
        draft.also.extend(has_erased.then(Upkeep::request));
        self.change_totals(&mut draft, before, &changes).await?;
        Ok(Some(draft))
    }
}

fn erase_from(log: &mut Manifest, link: &str) {
    log.segments.iter_mut().for_each(|segment| _ = segment.erased.insert(link.into()));
}
