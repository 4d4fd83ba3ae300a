//! Which link a visit was for, where only its host and path are known.

use std::collections::{BTreeSet, HashMap};

use compact_str::CompactString;
use futures_util::{StreamExt, TryStreamExt, stream};
use shortstop_shared::code::TypedPath;
use shortstop_shared::error::{Error, Result};
use shortstop_shared::link::{Claim, LinkKey, Slot, WorkspaceId};
use shortstop_shared::store::Record;
use shortstop_shared::visit::{LinkFinder, VisitOutcome, resolve};

use super::batch::{Answered, Site};
use super::wording::forwarded_path;
use crate::Service;
use crate::clicks::log::MISSES;

const SITES_AT_ONCE: usize = 32;
/// Few enough that their claims take little memory.
const CLAIMS_AT_ONCE: usize = 2_000;

/// Where a site's rows go.
pub(super) struct Attributed {
    pub log: WorkspaceId,
    pub link: LinkKey,
    pub path: String,
    pub has_ended: bool,
}

impl Attributed {
    fn missing(link: LinkKey) -> Self {
        Self { log: MISSES, link, path: String::new(), has_ended: false }
    }
}

type KnownClaims = HashMap<LinkKey, Option<Record>>;

/// What a visitor asked for.
struct Asked<'a> {
    /// As much as decides which link answers.
    pattern: LinkKey,
    path: TypedPath<'a>,
    answer: Answered,
}

impl Service {
    /// Finds each site's link as a visit would. None for one that counts for nothing.
    pub(super) async fn attribute(&self, sites: &[(Site, CompactString)]) -> Result<Vec<Option<Attributed>>> {
        let known = |(site, rest): &(Site, CompactString)| match site {
            Site::Link(link, log) => Some(Attributed {
                log: log.clone(),
                link: link.clone(),
                path: forwarded_path(rest),
                has_ended: false,
            }),
            Site::Missing(link) => Some(Attributed::missing(link.clone())),
            Site::Host(..) => None,
        };
        let mut attributed: Vec<_> = sites.iter().map(known).collect();
        if attributed.iter().all(Option::is_some) {
            return Ok(attributed);
        }
        let (directory, finder) =
            (self.visits.directory.reload(self.now()).await?.directory, self.fresh_finder());
        let mut open = Vec::new();
        for (place, (site, path)) in sites.iter().enumerate() {
            if let Site::Host(host, answer) = site
                && let Some(code) = TypedPath::parse(path).ok().and_then(TypedPath::into_pattern)
                && let Ok(path) = TypedPath::parse(path)
            {
                open.push((
                    place,
                    Asked { pattern: LinkKey(directory.answering(host).id, code), path, answer: *answer },
                ));
            }
        }
        for some in open.chunks(CLAIMS_AT_ONCE) {
            // Nearly every code is typed exactly, so those claims are read in one call.
            let patterns = BTreeSet::from_iter(some.iter().map(|(_, asked)| asked.pattern.clone()));
            let claims =
                self.store.get_many(&Vec::from_iter(patterns.iter().map(LinkKey::of::<Claim>))).await?;
            let (known, finder) = (&patterns.into_iter().zip(claims).collect(), &finder);
            let mut finding = Vec::new();
            for (place, asked) in some {
                finding.push(
                    async move { Ok::<_, Error>((*place, self.link_for(asked, known, finder).await?)) },
                );
            }
            let mut found = stream::iter(finding).buffer_unordered(SITES_AT_ONCE);
            while let Some((place, link)) = found.try_next().await? {
                attributed[place] = link;
            }
        }
        Ok(attributed)
    }

    async fn link_for(
        &self,
        asked: &Asked<'_>,
        known: &KnownClaims,
        finder: &LinkFinder,
    ) -> Result<Option<Attributed>> {
        let Asked { pattern, path, answer } = asked;
        let is_exact = pattern.1.depth() == 1 || known[pattern].as_ref().is_some_and(Record::is::<Claim>);
        let mut typed = pattern.clone();
        // Only the link says whether a fallback stood for its end.
        if !is_exact || *answer == Answered::Fallback {
            let Some(found) = self.damage.skip_unreadable(finder.find(pattern.0, path, self.now()).await)?
            else {
                return Ok(None);
            };
            if let Some((key, snapshot)) = found {
                let has_ended =
                    matches!(VisitOutcome::of(snapshot.entry, self.now()), VisitOutcome::Ended { .. });
                if *answer == Answered::Fallback && !has_ended {
                    return Ok(None);
                }
                typed = key;
            }
        }
        Ok(match (self.claim_of(&typed, known).await?, answer) {
            (Some(Some((link, log))), Answered::SentOn | Answered::Gone | Answered::Fallback) => {
                let is_forwarded = link.1.depth() < pattern.1.depth();
                let path = forwarded_path(if is_forwarded { path.rest_after(link.1.depth()) } else { "" });
                Some(Attributed { log, link, path, has_ended: *answer != Answered::SentOn })
            }
            (None, Answered::NotFound | Answered::Fallback) => {
                path.longest().map(|code| Attributed::missing(LinkKey(pattern.0, code.clone())))
            }
            _ => None,
        })
    }

    /// The code that `typed` is a spelling of, and its home. The inner none is a claim that is damaged.
    async fn claim_of(
        &self,
        typed: &LinkKey,
        known: &KnownClaims,
    ) -> Result<Option<Option<(LinkKey, WorkspaceId)>>> {
        let read_home = |key: LinkKey| async move {
            let slot = match known.get(&key) {
                Some(record) => Slot::read(record.as_ref()),
                None => Slot::read(self.store.get_record(key.of::<Claim>()).await?.as_ref()),
            };
            // A damaged claim ends the search, or its clicks would go to a twin.
            let with_home = |slot: Slot<Claim>| slot.map(|claim| Some((key, claim.home().clone())));
            Ok(self.damage.skip(slot).map_or(Slot::Issued(None), with_home))
        };
        Ok(resolve(typed, read_home).await?)
    }
}
