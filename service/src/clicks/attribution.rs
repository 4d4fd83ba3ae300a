//! Which link a tally's clicks were for.

use std::collections::{BTreeMap, HashMap};

use futures_util::future::try_join_all;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use shortstop_shared::code::TypedPath;
use shortstop_shared::directory::Directory;
use shortstop_shared::error::Result;
use shortstop_shared::link::{Claim, LinkKey, Slot, WorkspaceId};
use shortstop_shared::store::{Expect, Key, Kind, Record, StoreError, Write};
use shortstop_shared::visit::{Entry, LinkFinder, resolve};

use super::counts::Day;
use super::tally::{ClickSite, CodeDay};
use crate::Service;
use crate::contention::transact;

pub(super) struct Attributed {
    pub key: LinkKey,
    pub owner: WorkspaceId,
    pub day: Day,
    /// The clicks were for a path below the link's code.
    pub is_forwarded: bool,
}

type Owned = Option<(LinkKey, WorkspaceId)>;

/// The links to which a part's paths went when it was first counted, each with the places of its paths.
/// Which link answers a path can change, and a repeat must agree with the markers that are there.
#[derive(Serialize, Deserialize)]
pub(super) struct PathLinks(Vec<(LinkKey, WorkspaceId, Vec<usize>)>);

impl Kind for PathLinks {
    const KIND: &'static str = "path-links";
}

impl PathLinks {
    fn of(links: Vec<Owned>) -> Self {
        let mut places: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (place, link) in links.into_iter().enumerate().filter_map(|(place, link)| Some((place, link?))) {
            places.entry(link).or_default().push(place);
        }
        Self(places.into_iter().map(|((key, owner), places)| (key, owner, places)).collect())
    }

    fn at(&self, place: usize) -> Owned {
        let (key, owner, _) = self.0.iter().find(|(.., places)| places.contains(&place))?;
        Some((key.clone(), owner.clone()))
    }
}

/// What one part of a tally is attributed with.
pub(super) struct Attribution<'a> {
    pub directory: &'a Directory,
    pub finder: &'a LinkFinder,
    /// The same whenever the part comes again.
    pub name: String,
    pub forget_at: Option<Timestamp>,
}

type KnownClaims = HashMap<LinkKey, Option<Record>>;

impl Service {
    /// Finds each unit's link as a visit would. A unit without one counts for nothing.
    pub(super) async fn attribute(
        &self,
        units: Vec<CodeDay>,
        part: &Attribution<'_>,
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
                ClickSite::Host(host) => open.push((LinkKey(part.directory.answering(&host).id, code), day)),
            }
        }
        // Nearly every code is typed exactly, so those claims are read in one call.
        let keys: Vec<_> = open.iter().map(|(key, _)| key.of::<Claim>()).collect();
        let claims = self.store.get_many(&keys).await?;
        let exact = &open.iter().map(|(key, _)| key.clone()).zip(claims).collect();
        let (paths, codes): (Vec<_>, Vec<_>) = open.into_iter().partition(|(typed, _)| typed.1.depth() > 1);

        let mut links = try_join_all(codes.iter().map(|(typed, _)| self.owner_of_code(typed, exact))).await?;
        if !paths.is_empty() {
            let path_links = self.links_of_paths(&paths, exact, part).await?;
            links.extend((0..paths.len()).map(|place| path_links.at(place)));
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

    async fn links_of_paths(
        &self,
        paths: &[(LinkKey, Day)],
        known: &KnownClaims,
        part: &Attribution<'_>,
    ) -> Result<PathLinks> {
        let key = Key::new(format!("counted#{}", part.name), PathLinks::KIND);
        let plan = || async {
            let stored = self.store.get_record(key.clone()).await?;
            if let Some(first) = stored.as_ref().and_then(|record| self.damage.skip(record.read())) {
                return Ok((Vec::new(), first));
            }
            let find = |(typed, _): &'_ (LinkKey, Day)| self.owner_of_path(typed.clone(), known, part.finder);
            // One alone at first, since what the finder learns from it mostly answers the others.
            let mut links = try_join_all(paths[..1].iter().map(find)).await?;
            links.extend(try_join_all(paths[1..].iter().map(find)).await?);
            let are_exact = links
                .iter()
                .zip(paths)
                .all(|(link, (typed, _))| link.as_ref().is_some_and(|(key, _)| key == typed));
            let links = PathLinks::of(links);
            let record = Record::of(key.clone(), &links).kept_until(part.forget_at);
            Ok((
                Vec::from_iter((!are_exact).then(|| Write::Put(record, Expect::still(stored.as_ref())))),
                links,
            ))
        };
        transact(&*self.store, plan).await
    }

    async fn owner_of_code(&self, typed: &LinkKey, known: &KnownClaims) -> Result<Owned> {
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

    async fn owner_of_path(&self, typed: LinkKey, known: &KnownClaims, finder: &LinkFinder) -> Result<Owned> {
        if known[&typed].as_ref().is_some_and(Record::is::<Claim>) {
            return self.owner_of_code(&typed, known).await;
        }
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
