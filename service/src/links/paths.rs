//! A first segment belongs to one workspace, and so does every code below it.

use shortstop_shared::error::{Error, ErrorCode, Result, quoted};
use shortstop_shared::link::{Claim, LinkKey, Reservation, Slot, Subpath, WorkspaceId};
use shortstop_shared::store::{Expect, Record, Write};

use super::draft::Draft;
use super::spellings::{bars_neighbours, reserve};
use crate::Service;

/// What makes `owner` hold every spelling of `first`, given the record in the place of its folded form's claim.
pub(super) fn reserve_segment(
    first: &LinkKey,
    is_issued: bool,
    owner: &WorkspaceId,
    there: Option<&Record>,
) -> Result<Option<Write>> {
    if is_issued {
        // If it was generated, it has held no other spelling until now.
        return reserve(first, Some(owner), there);
    }
    let reservation = Reservation { owner: Some(owner.clone()), aliases: Vec::new() };
    Ok(there.is_none().then(|| Write::insert(Record::of(first.folded().of::<Claim>(), &reservation))))
}

impl Service {
    /// Refuses a code below another workspace's, or below a takedown. Returns what must be written with it.
    ///
    /// Once a code lies below the segment, that is nothing, so that a campaign's creates do not contend for one
    /// record. One that races with a move is gathered by the move's job.
    pub(super) async fn hold_first_segment(&self, draft: &Draft) -> Result<Vec<Write>> {
        let (link, LinkKey(domain, code)) = (&draft.link, &draft.link.key);
        let above: Vec<_> = code.ancestors().flat_map(|code| LinkKey(*domain, code).spellings()).collect();
        let Some(first) = above.first() else { return Ok(Vec::new()) };
        let own = draft.naming.is_alias().then_some(&link.key);
        let keys = above.iter().chain(own).map(LinkKey::of::<Claim>).chain([Subpath::key(&first.folded())]);
        let mut records = self.store.get_many(&keys.collect::<Vec<_>>()).await?;
        let has_subpaths = records.pop().flatten().is_some();
        // Its own claim will refuse it, and an import will find the link.
        if own.and_then(|_| records.pop().flatten()).is_some_and(|record| record.is::<Claim>()) {
            return Ok(Vec::new());
        }

        let field = if own.is_some() { "alias" } else { "path_prefix" };
        let taken = |above: &LinkKey, why: &str| {
            Error::new(
                ErrorCode::AliasTaken,
                format!("{} {why}, so nothing can go below it.", quoted(above.1.as_str())),
            )
            .in_field(field)
        };
        let mut claims = Vec::new();
        for (key, record) in above.iter().zip(&records) {
            let owner = match Slot::read(record.as_ref()) {
                Ok(Slot::Free) => continue,
                Ok(Slot::Issued(claim)) => Some(claims.push_mut(claim).owner.clone()),
                Ok(Slot::Reserved(Reservation { owner, aliases })) => {
                    claims.extend(self.claims_of(*domain, aliases).await?);
                    owner
                }
                // A damaged claim still holds its code.
                Err(_) => None,
            };
            if owner.as_ref() != Some(&link.owner) {
                return Err(taken(key, "is taken"));
            } else if claims
                .drain(..)
                .any(|claim| claim.forward_path && bars_neighbours(&claim, draft.is_import))
            {
                return Err(taken(key, "was taken down"));
            }
        }

        let spellings = first.spellings().count();
        let (exact, folded) = (records[0].as_ref(), records[spellings - 1].as_ref());
        let mut writes = Vec::from_iter(reserve_segment(
            first,
            exact.is_some_and(Record::is::<Claim>),
            &link.owner,
            folded,
        )?);
        if writes.is_empty() && !has_subpaths {
            // A move that finds nothing below the segment starts no job.
            writes.push(Write::Check(first.folded().of::<Claim>(), Expect::still(folded)));
        }
        if spellings > 1 && !writes.is_empty() {
            writes.push(Write::Check(first.of::<Claim>(), Expect::still(exact)));
        }
        writes
            .extend((!has_subpaths).then(|| Write::Put(Subpath::record(&first.folded()), Expect::Anything)));
        Ok(writes)
    }
}
