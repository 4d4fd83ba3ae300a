//! What a restore must not forget of a code.

use shortstop_shared::error::Result;
use shortstop_shared::link::{Claim, Link, LinkKey, Reservation, SpentClicks};
use shortstop_shared::store::{Expect, Kind, Range, Record, Store, Write};

use super::generation::NextId;
use super::history_record;
use crate::Service;
use crate::clicks::Total;

pub enum Carried {
    Nothing,
    Link,
    Change,
    Clash(LinkKey),
}

/// Takes the old record if the restored store has none, or a lower count.
fn the_higher<T: Kind>(old: &Record, restored: Option<&Record>, count: fn(T) -> u64) -> Result<Vec<Write>> {
    let is_higher = restored.map(Record::read).transpose()?.map(count) < Some(count(old.read()?));
    Ok(is_higher.then(|| Write::Put(old.clone(), Expect::still(restored))).into_iter().collect())
}

pub fn counter(old: &Record, restored: Option<&Record>) -> Result<Vec<Write>> {
    the_higher(old, restored, |next: NextId| next.0)
}

/// A ticket that has been used must not work again.
pub fn spent_clicks(old: &Record, restored: Option<&Record>) -> Result<Vec<Write>> {
    the_higher(old, restored, |spent: SpentClicks| spent.clicks)
}

impl Service {
    /// `claim` is the old store's, and `there` what the restored one has in its place.
    pub(crate) async fn carry_code(
        &self,
        old: &dyn Store,
        key: LinkKey,
        claim: &Record,
        there: Option<Record>,
    ) -> Result<(Vec<Write>, Carried)> {
        let Some(there) = there.as_ref().filter(|there| !there.is::<Reservation>()) else {
            // Records are copied unread, so that a damaged one still holds its code. The claim goes in last.
            for partition in [history_record::partition(&key), Total::of_link(&key).partition] {
                self.store.overwrite(old.range(Range::all(partition)).await?).await?;
            }
            let mut writes = vec![Write::Put(claim.clone(), Expect::still(there.as_ref()))];
            let others = old.get_many(&[key.of::<Link>(), key.of::<SpentClicks>()]).await?;
            writes.extend(others.into_iter().flatten().map(|record| Write::Put(record, Expect::Anything)));
            return Ok((writes, Carried::Link));
        };
        let (claim, mut restored) = (claim.read::<Claim>()?, there.read::<Claim>()?);
        if (&claim.owner, claim.created_at) != (&restored.owner, restored.created_at) {
            return Ok((Vec::new(), Carried::Clash(key)));
        } else if claim.takedown.is_none() || restored.takedown.is_some() {
            return Ok((Vec::new(), Carried::Nothing));
        }
        restored.takedown.clone_from(&claim.takedown);
        let mut writes = vec![Write::Put(there.rewritten(&restored), Expect::Unchanged(there.stamp))];
        if let Some(record) = self.store.get_record(key.of::<Link>()).await? {
            let link: Link = record.read()?;
            let link = Link { takedown: claim.takedown, revision: link.revision + 1, ..link };
            writes.push(Write::Put(record.rewritten(&link), Expect::Unchanged(record.stamp)));
        }
        Ok((writes, Carried::Change))
    }
}
