//! An alias keeps all its spellings for its owner: those that differ only in case, or in invisible characters.

use futures_util::{StreamExt, TryStreamExt, stream};
use shortstop_shared::code::Code;
use shortstop_shared::error::{Error, ErrorCode, Result, quoted};
use shortstop_shared::link::{Claim, DomainId, Link, LinkKey, Reservation, Slot, WorkspaceId};
use shortstop_shared::store::{Expect, Kind, Record, Store, Write};

use crate::Service;
use crate::contention::transact;

/// Two are enough to know that a visit is ambiguous. The others serve to notice a takedown, and to move together.
const ALIASES_REMEMBERED: usize = 1_024;
pub(super) const ARRIVED_TAKEN_DOWN: &str = "Imported as taken down.";

fn alias_taken(detail: String) -> Error {
    Error::new(ErrorCode::AliasTaken, detail).in_field("alias")
}

/// What a request for this code gets once it has been issued.
pub fn already_issued(code: &Code) -> Error {
    alias_taken(format!("The alias {} is taken. A code is issued only once.", quoted(code.as_str())))
}

/// Whether a takedown keeps new codes from the visitors that it answers. A link that arrived taken down
/// never had any here, and may be from the same export as another row.
pub(super) fn bars_neighbours(claim: &Claim, is_import: bool) -> bool {
    claim.takedown.as_ref().is_some_and(|takedown| !(is_import && takedown.reason == ARRIVED_TAKEN_DOWN))
}

/// Returns whether it was added.
fn remember(aliases: &mut Vec<Code>, alias: &Code) -> bool {
    let is_new = aliases.len() < ALIASES_REMEMBERED && !aliases.contains(alias);
    aliases.extend(is_new.then(|| alias.clone()));
    is_new
}

/// What makes `alias` hold its folded form, given the record that is in the place of that form's claim.
/// None if the alias is folded, or if nothing need change.
pub(super) fn reserve(
    alias: &LinkKey,
    owner: Option<&WorkspaceId>,
    there: Option<&Record>,
) -> Result<Option<Write>> {
    let Some(folded) = alias.folded_form() else { return Ok(None) };
    let mut reservation = match Slot::read(there)? {
        Slot::Issued(mut claim) => {
            let is_new = remember(&mut claim.twins, &alias.1);
            return Ok(
                is_new.then(|| Write::Put(Record::of(folded.of::<Claim>(), &claim), Expect::still(there)))
            );
        }
        Slot::Reserved(reservation) => reservation,
        Slot::Free => Reservation { owner: owner.cloned(), aliases: Vec::new() },
    };
    let before = reservation.clone();
    reservation.owner.take_if(|first| Some(&*first) != owner);
    remember(&mut reservation.aliases, &alias.1);
    let record = Record::of(folded.of::<Claim>(), &reservation);
    Ok((reservation != before).then(|| Write::Put(record, Expect::still(there))))
}

/// Who holds the spellings of `key` in a store, if one workspace does.
pub(crate) async fn spellings_owner(store: &dyn Store, key: &LinkKey) -> Result<Option<WorkspaceId>> {
    Ok(match Slot::read(store.get_record(key.folded().of::<Claim>()).await?.as_ref()) {
        Ok(Slot::Issued(claim)) => Some(claim.owner),
        Ok(Slot::Reserved(reservation)) => reservation.owner,
        Ok(Slot::Free) | Err(_) => None,
    })
}

impl Service {
    /// Refuses an alias that would draw visitors away from another workspace's link, or from a takedown.
    pub(super) async fn require_own_spelling(
        &self,
        link: &Link,
        is_import: bool,
        folded: Slot<Claim>,
    ) -> Result<()> {
        let (is_own, twins) = match folded {
            Slot::Free => return Ok(()),
            Slot::Issued(claim) => (claim.owner == link.owner, vec![claim]),
            Slot::Reserved(Reservation { owner, aliases }) => {
                (owner.as_ref() == Some(&link.owner), self.claims_of(link.key.0, aliases).await?)
            }
        };
        if is_own && !twins.iter().any(|twin| bars_neighbours(twin, is_import)) {
            return Ok(());
        }
        let alias = quoted(link.key.1.as_str());
        Err(alias_taken(match twins.is_empty() {
            true => format!("The alias {alias} is taken, by links that begin with it."),
            false => {
                format!("The alias {alias} is too like one that is taken. Capitals do not set them apart.")
            }
        }))
    }

    pub(super) async fn claims_of(&self, domain: DomainId, codes: Vec<Code>) -> Result<Vec<Claim>> {
        let keys: Vec<_> = codes.into_iter().map(|code| LinkKey(domain, code).of::<Claim>()).collect();
        Ok(self.store.get_all::<Claim>(&keys).await?.into_iter().flatten().map(|claim| claim.value).collect())
    }

    /// Has each alias whose claim is among `records` hold its folded form, as format 1 did not.
    pub(crate) async fn reserve_spellings(&self, records: &[Record]) -> Result<()> {
        let alias = |record: &Record| {
            let key = LinkKey::stored_at(&record.key)
                .filter(|_| record.key.sort == Claim::KIND && !record.is::<Reservation>())?;
            let folded = key.folded_form()?.of::<Claim>();
            match self.damage.skip(record.read::<Claim>()) {
                Some(claim) if claim.generated => None,
                // A damaged claim's spellings are kept from everyone.
                claim => Some((folded, (key, claim.map(|claim| claim.owner)))),
            }
        };
        let (keys, aliases): (Vec<_>, Vec<_>) = records.iter().filter_map(alias).unzip();
        // Read together first, so that a second pass costs no call for each.
        let is_due = |((key, owner), there): &((LinkKey, Option<WorkspaceId>), Option<Record>)| {
            matches!(reserve(key, owner.as_ref(), there.as_ref()), Ok(Some(_)))
        };
        let due = aliases.into_iter().zip(self.store.get_many(&keys).await?).filter(is_due);
        let reserving: Vec<_> =
            due.map(|((key, owner), _)| reserve_stored(&*self.store, key, owner)).collect();
        stream::iter(reserving).buffer_unordered(self.store.parallelism()).try_collect().await
    }
}

async fn reserve_stored(store: &dyn Store, alias: LinkKey, owner: Option<WorkspaceId>) -> Result<()> {
    let plan = || async {
        let there = store.get_record(alias.folded().of::<Claim>()).await?;
        Ok((reserve(&alias, owner.as_ref(), there.as_ref())?.into_iter().collect(), ()))
    };
    transact(store, plan).await
}
