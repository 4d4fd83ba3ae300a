//! Which link a tally's clicks were for.

use std::collections::HashMap;

use futures_util::future::try_join_all;
use shortstop_shared::code::TypedPath;
use shortstop_shared::directory::Directory;
use shortstop_shared::error::Result;
use shortstop_shared::link::{Claim, LinkKey, Slot, WorkspaceId};
use shortstop_shared::store::{Record, StoreError};
use shortstop_shared::visit::{Entry, LinkFinder, resolve};

use super::counts::Day;
use super::tally::{ClickSite, CodeDay};
use crate::Service;

pub(super) struct Attributed {
    pub key: LinkKey,
    pub owner: WorkspaceId,
    pub day: Day,
    /// The clicks were for a path below the link's code.
    pub is_forwarded: bool,
}

type Owned = Option<(LinkKey, WorkspaceId)>;

impl Service {
    /// Finds each unit's link as a visit would. A unit without one counts for nothing.
    pub(super) async fn attribute(
        &self,
        units: Vec<CodeDay>,
        directory: &Directory,
        finder: &LinkFinder,
    ) -> Result<Vec<Attributed>> {
        let (mut attributed, mut open) = (Vec::new(), Vec::new());
        for CodeDay { site, code, day } in units {
            match site {
                ClickSite::Known(domain, owner) => attributed.push(Attributed {
                    key: LinkKey(domain, code),
                    owner,
                    day,
                    is_forwarded: false,
                }),
                ClickSite::Host(host) => open.push((LinkKey(directory.answering(&host).id, code), day)),
            }
        }
        // Nearly every code is typed exactly, so those claims are read in one call.
        let keys: Vec<_> = open.iter().map(|(key, _)| key.of::<Claim>()).collect();
        let claims = self.store.get_many(&keys).await?;
        let exact: &HashMap<_, _> = &open.iter().map(|(key, _)| key.clone()).zip(claims).collect();
        let is_path = |(typed, _): &(LinkKey, Day)| {
            typed.1.depth() > 1 && !exact[typed].as_ref().is_some_and(Record::is::<Claim>)
        };
        let (paths, codes): (Vec<_>, Vec<_>) = open.into_iter().partition(is_path);

        let mut links = try_join_all(codes.iter().map(|(typed, _)| self.owner_of_code(typed, exact))).await?;
        // In turn, since what the finder learns from one path mostly answers the next.
        for (typed, _) in &paths {
            links.push(self.owner_of_path(typed, exact, finder).await?);
        }
        for (link, (typed, day)) in links.into_iter().zip(codes.into_iter().chain(paths)) {
            attributed.extend(link.map(|(key, owner)| Attributed {
                is_forwarded: key.1.depth() < typed.1.depth(),
                key,
                owner,
                day,
            }));
        }
        Ok(attributed)
    }

    async fn owner_of_code(
        &self,
        typed: &LinkKey,
        known: &HashMap<LinkKey, Option<Record>>,
    ) -> Result<Owned> {
        let read_owner = |key: LinkKey| async move {
            let slot = match known.get(&key) {
                Some(record) => Slot::read(record.as_ref()),
                None => Slot::read(self.store.get_record(key.of::<Claim>()).await?.as_ref()),
            };
            // A damaged claim ends the search, or its clicks would go to a twin.
            Ok(self
                .damage
                .skip(slot)
                .map_or(Slot::Issued(None), |slot| slot.map(|claim| Some((key, claim.owner)))))
        };
        Ok(resolve(typed, read_owner).await?.flatten())
    }

    async fn owner_of_path(
        &self,
        typed: &LinkKey,
        known: &HashMap<LinkKey, Option<Record>>,
        finder: &LinkFinder,
    ) -> Result<Owned> {
        let found = match finder.find(typed.0, &TypedPath::of(&typed.1), self.now()).await {
            damaged @ Err(StoreError::Unreadable(_)) => self.damage.skip(damaged).flatten(),
            found => found?,
        };
        match found.map(|(key, snapshot)| (key, snapshot.entry)) {
            Some((key, Entry::Link { link, .. })) => Ok(Some((key, link.owner.clone()))),
            Some((key, Entry::Removed { .. })) => self.owner_of_code(&key, known).await,
            None => Ok(None),
        }
    }
}
