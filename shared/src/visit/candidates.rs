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
                Some(slot) => slot.map(|slot| slot.map(|claim| (key, Some(claim.forward_path)))),
                None => Ok(Slot::Issued((key, None))),
            })
        };
        let found = resolve(&typed, read).await?;
        Ok(found.map(|(key, forward_path)| Candidate { typed, key, forward_path }))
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

        // A generated `Ab3` holds no other spelling. What a stranger has below `ab3` must not take its visitors.
        let stands_apart = claims.holder(first.spellings())? != claims.holder([first.folded()])?;
        let own_first = claims.resolve(first).await?.filter(|_| stands_apart).map(|first| first.key);
        let mut codes = Vec::new();
        for typed in typed {
            let is_whole = path.whole.as_ref() == Some(&typed.1);
            let found = claims.resolve(typed).await?;
            let is_below_first =
                |found: &Candidate| own_first.as_ref().is_none_or(|own| *own == found.key.first_segment());
            let Some(found) = found.filter(is_below_first) else { continue };
            let answers = if is_whole { Some(true) } else { found.forward_path };
            codes.extend((answers != Some(false)).then_some(found));
            if answers == Some(true) {
                break;
            }
        }
        Ok(Self { codes, has_subpaths })
    }
}
