//! Which codes could answer a path with several segments, from one read of claims.

use std::collections::HashMap;
use std::future::ready;

use super::resolve::resolve;
use crate::code::{Code, TypedPath};
use crate::link::{Claim, DomainId, LinkKey, Slot, Subpath, WorkspaceId};
use crate::store::{Partitions, Record, StoreError};

pub(super) struct Candidate {
    /// The part of the path that means this code.
    pub typed: LinkKey,
    pub key: LinkKey,
    /// Unknown for an alias that only its reservation named.
    pub forward_path: Option<bool>,
    is_taken_down: bool,
}

pub(super) struct Candidates {
    /// Longest first. The first answers that is the whole path, or forwards paths.
    pub codes: Vec<Candidate>,
    /// Whether any code lies below the first segment.
    pub has_subpaths: bool,
}

/// What stands in the place of each spelling's claim.
struct Claims(HashMap<LinkKey, Option<Record>>);

impl Claims {
    fn slot(&self, key: &LinkKey) -> Option<Result<Slot<Claim>, StoreError>> {
        Some(Slot::read(self.0.get(key)?.as_ref()))
    }

    /// Who holds the first of these spellings that is not free.
    fn holder(
        &self,
        spellings: impl IntoIterator<Item = LinkKey>,
    ) -> Result<Option<WorkspaceId>, StoreError> {
        for slot in spellings.into_iter().filter_map(|key| self.slot(&key)) {
            match slot? {
                Slot::Free => {}
                Slot::Reserved(reservation) => return Ok(reservation.owner),
                Slot::Issued(claim) => return Ok(Some(claim.owner)),
            }
        }
        Ok(None)
    }

    async fn resolve(&self, typed: LinkKey) -> Result<Option<Candidate>, StoreError> {
        let read = |key: LinkKey| {
            ready(match self.slot(&key) {
                Some(slot) => slot.map(|slot| slot.map(|claim| (key, Some(claim)))),
                None => Ok(Slot::Issued((key, None))),
            })
        };
        let found = resolve(&typed, read).await?;
        Ok(found.map(|(key, claim)| Candidate {
            typed,
            key,
            forward_path: claim.as_ref().map(|claim| claim.forward_path),
            is_taken_down: claim.is_some_and(|claim| claim.takedown.is_some()),
        }))
    }
}

impl Candidates {
    pub async fn read(
        store: &dyn Partitions,
        domain: DomainId,
        path: &TypedPath<'_>,
    ) -> Result<Self, StoreError> {
        let key = |code: &Code| LinkKey(domain, code.clone());
        let typed: Vec<_> =
            path.whole.iter().chain(path.above.iter().rev().map(|(code, _)| code)).map(key).collect();
        let Some(first) = typed.first().map(LinkKey::first_segment) else {
            return Ok(Self { codes: Vec::new(), has_subpaths: false });
        };
        let mut spellings: Vec<_> = typed.iter().chain([&first]).flat_map(LinkKey::spellings).collect();
        spellings.sort_unstable();
        spellings.dedup();
        let keys = spellings.iter().map(LinkKey::of::<Claim>).chain([Subpath::key(&first.folded())]);
        let mut records = store.get_many(&keys.collect::<Vec<_>>()).await?;
        let has_subpaths = records.pop().flatten().is_some();
        let claims = Claims(spellings.into_iter().zip(records).collect());

        let mut found = Vec::new();
        for typed in typed {
            found.extend(claims.resolve(typed).await?);
        }
        // A generated `Ab3` holds no other spelling. Codes below `ab3` must not take its visitors if they are
        // a stranger's, or if it was taken down.
        let stands_apart = claims.holder(first.spellings())? != claims.holder([first.folded()])?;
        let own_first = claims.resolve(first).await?.filter(|_| stands_apart);
        let taken_down = found.iter().filter(|code| code.is_taken_down && code.forward_path == Some(true));
        let guarded: Vec<_> = own_first.iter().chain(taken_down).map(|code| code.key.1.clone()).collect();
        let is_intruder = |code: &Code| {
            guarded.iter().any(|own| code.ancestors().nth(own.depth() - 1).is_some_and(|above| above != *own))
        };
        let mut codes = Vec::new();
        for code in found.into_iter().filter(|code| !is_intruder(&code.key.1)) {
            let answers =
                if path.whole.as_ref() == Some(&code.typed.1) { Some(true) } else { code.forward_path };
            codes.extend((answers != Some(false)).then_some(code));
            if answers == Some(true) {
                break;
            }
        }
        Ok(Self { codes, has_subpaths })
    }
}
