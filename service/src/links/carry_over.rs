//! What a restore must not forget of a code.

use shortstop_shared::error::Result;
use shortstop_shared::link::{Claim, Link, LinkKey, Reservation, SpentClicks, WorkspaceId};
use shortstop_shared::store::{Expect, Range, Record, Store, Write};

use super::generation::NextId;
use super::history_record;
use super::moving::Move;
use super::paths::reserve_segment;
use super::spellings::spellings_owner;
use crate::Service;
use crate::accounts::ActorRecord;
use crate::clicks::{Total, Unsettled};
use crate::merging::the_higher;

#[derive(Clone, Copy, Default)]
pub struct Carried {
    pub is_new_link: bool,
    pub is_changed: bool,
    /// The restored store has given the code to another link.
    pub clashes: bool,
    /// Its spellings or its first segment are another workspace's there, unless a move is still to be carried over.
    pub may_clash: bool,
}

pub fn counter(old: &Record, restored: Option<&Record>) -> Result<Vec<Write>> {
    the_higher(old, restored, |next: NextId| next.0)
}

/// A code's records in one store, unread, so that a damaged one can be copied and still hold its code.
struct RawRecords {
    claim: Option<Record>,
    link: Option<Record>,
    spent: Option<Record>,
}

impl RawRecords {
    async fn read(store: &dyn Store, key: &LinkKey) -> Result<Self> {
        let keys = [key.of::<Claim>(), key.of::<Link>(), key.of::<SpentClicks>()];
        let mut found = store.get_many(&keys).await?.into_iter();
        let mut next = || found.next().flatten();
        Ok(Self { claim: next(), link: next(), spent: next() })
    }

    fn issued(&self) -> Option<&Record> {
        self.claim.as_ref().filter(|claim| !claim.is::<Reservation>())
    }
}

/// The restored link, but never one that ends sooner or is more open than the old one, which may be in print.
fn merged_link(old: Option<&Record>, restored: Option<&Record>, claim: &Claim) -> Result<Option<Record>> {
    let Some(base) = restored.or(old) else { return Ok(None) };
    let (before, mut ttl) = (base.read::<Link>()?, base.ttl);
    let mut link = before.clone();
    if let Some(record) = old {
        let old: Link = record.read()?;
        link.password = link.password.or_else(|| old.password.clone());
        if old.deleted_at.is_none() && link.deleted_at.is_some() {
            (link, ttl) = (old, record.ttl);
        } else if old.deleted_at.is_none()
            && link.expires_at.is_some_and(|end| old.expires_at.is_none_or(|old| old > end))
        {
            (link.expires_at, ttl) = (old.expires_at, ttl.and(record.ttl));
        }
    }
    link.takedown.clone_from(&claim.takedown);
    link.follow(claim);
    let is_changed = link != before;
    link.revision = before.revision + u64::from(is_changed);
    Ok((is_changed || restored.is_none()).then(|| Record { ttl, ..link.record(link.created_at, None) }))
}

/// Who holds `key`'s first segment in the old store, and whether someone else does in the restored one.
pub(crate) async fn holders_differ(
    old: &dyn Store,
    restored: &dyn Store,
    key: &LinkKey,
) -> Result<(Option<WorkspaceId>, bool)> {
    let first = key.first_segment();
    let (was, is) = (spellings_owner(old, &first).await?, spellings_owner(restored, &first).await?);
    let differ = was.as_ref().zip(is).is_some_and(|(was, is)| *was != is);
    Ok((was, differ))
}

impl Service {
    pub(crate) async fn carry_code(
        &self,
        old_store: &dyn Store,
        key: &LinkKey,
    ) -> Result<(Vec<Write>, Carried)> {
        let (old, restored) =
            (RawRecords::read(old_store, key).await?, RawRecords::read(&*self.store, key).await?);
        let Some(old_claim) = old.issued() else { return Ok(Default::default()) };
        let Some(there) = restored.issued() else {
            // These go in first, since the claim says that the code is done.
            for partition in [history_record::partition(key), Total::of_link(key).partition] {
                self.store.overwrite(old_store.range(Range::all(partition)).await?).await?;
            }
            let first = key.first_segment();
            let (was, may_clash) = holders_differ(old_store, &*self.store, key).await?;
            let mut writes = vec![Write::Put(old_claim.clone(), Expect::still(restored.claim.as_ref()))];
            writes.push(Unsettled::write(key));
            if let Some(owner) = was.filter(|_| first != *key && !may_clash) {
                let there = self.store.get_record(first.folded().of::<Claim>()).await?;
                let is_issued = RawRecords::read(old_store, &first).await?.issued().is_some();
                writes.extend(reserve_segment(&first, is_issued, &owner, there.as_ref())?);
            }
            writes.extend(
                old.link.into_iter().chain(old.spent).map(|record| Write::Put(record, Expect::Anything)),
            );
            return Ok((writes, Carried { is_new_link: true, may_clash, ..Carried::default() }));
        };
        let (old_claim, mut claim) = (old_claim.read::<Claim>()?, there.read::<Claim>()?);
        if (old_claim.maker(), old_claim.created_at) != (claim.maker(), claim.created_at) {
            return Ok((Vec::new(), Carried { clashes: true, ..Carried::default() }));
        }
        // Or it would pass back to people who have given it up.
        if old_claim.moved_at > claim.moved_at && old_claim.owner != claim.owner {
            let by = &ActorRecord::operator();
            let step = Move { from: &claim.owner, to: &old_claim.owner, by, is_logged_at_source: true };
            // With what the restored store has put below its first segment since, unless that is someone else's.
            if spellings_owner(&*self.store, &key.first_segment()).await?.as_ref() == Some(step.from) {
                self.move_paths(key, step).await?;
            }
            self.move_code(key, step).await?;
            let (writes, carried) = Box::pin(self.carry_code(old_store, key)).await?;
            return Ok((writes, Carried { is_changed: true, ..carried }));
        }
        let before = claim.clone();
        claim.takedown = claim.takedown.or(old_claim.takedown);
        let link = merged_link(old.link.as_ref(), restored.link.as_ref(), &claim)?;
        if let Some(link) = &link {
            claim.describe(&link.read()?);
        }
        let mut writes = Vec::new();
        writes.extend(
            (claim != before).then(|| Write::Put(there.rewritten(&claim), Expect::Unchanged(there.stamp))),
        );
        writes.extend(link.map(|link| Write::Put(link, Expect::still(restored.link.as_ref()))));
        // A ticket that has been used must not work again.
        if let Some(spent) = &old.spent {
            writes.extend(the_higher(spent, restored.spent.as_ref(), |spent: SpentClicks| spent.clicks)?);
        }
        let is_changed = !writes.is_empty();
        Ok((writes, Carried { is_changed, ..Carried::default() }))
    }
}
