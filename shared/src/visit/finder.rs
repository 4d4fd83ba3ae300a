//! Finding the link that answers a path: the exact code, or else the longest one above it that forwards paths.

use std::sync::Arc;

use futures_util::future::try_join_all;
use jiff::{SignedDuration, Timestamp};

use super::cache::{Cached, USABLE_IN_OUTAGE};
use super::candidates::{Candidate, Candidates};
use super::lookup::{Lookup, Snapshot, StoreLookup};
use super::prefixes::{Below, Prefix, Prefixes};
use super::resolve::resolve;
use crate::code::TypedPath;
use crate::directory::FRESH_FOR;
use crate::link::{DomainId, LinkKey};
use crate::store::{Partitions, StoreError};

/// The part of the cache that prefixes get.
const PREFIX_SHARE: u64 = 32;

pub type Found = Option<(LinkKey, Snapshot)>;

/// Visits, click counting and search all ask here.
pub struct LinkFinder {
    store: Arc<dyn Partitions>,
    links: Cached<StoreLookup>,
    prefixes: Prefixes,
}

impl LinkFinder {
    pub fn new(store: Arc<dyn Partitions>, cache_bytes: u64) -> Self {
        let for_prefixes = cache_bytes / PREFIX_SHARE;
        let links = Cached::new(StoreLookup(store.clone()), cache_bytes - for_prefixes);
        Self { store, links, prefixes: Prefixes::new(for_prefixes) }
    }

    /// Makes a change that was just written visible in this process at once.
    pub fn forget(&self, key: &LinkKey) {
        self.links.forget(key);
        self.notice(key);
    }

    /// Likewise for a new code, whose path another link may have been answering.
    pub fn notice(&self, key: &LinkKey) {
        self.prefixes.forget(key);
    }

    pub fn bytes(&self) -> u64 {
        self.links.bytes() + self.prefixes.bytes()
    }

    pub async fn find(
        &self,
        domain: DomainId,
        path: &TypedPath<'_>,
        now: Timestamp,
    ) -> Result<Found, StoreError> {
        match &path.whole {
            Some(code) if code.depth() == 1 => {
                let read = |key: LinkKey| async move {
                    Ok(self.links.look_up(&key, now).await?.map(|snapshot| (key, snapshot)))
                };
                resolve(&LinkKey(domain, code.clone()), read).await
            }
            // Boxed, so that a redirect's future stays small.
            _ => Box::pin(self.find_below(domain, path, now)).await,
        }
    }

    async fn look_up(&self, key: LinkKey, now: Timestamp) -> Result<Found, StoreError> {
        Ok(self.links.look_up(&key, now).await?.issued().map(|snapshot| (key, snapshot)))
    }

    async fn find_below(
        &self,
        domain: DomainId,
        path: &TypedPath<'_>,
        now: Timestamp,
    ) -> Result<Found, StoreError> {
        let exact = path.whole.clone().map(|code| LinkKey(domain, code));
        if let Some(copy) = exact.as_ref().and_then(|key| self.links.fresh(key, now)) {
            return Ok(exact.zip(Some(copy)));
        }
        if let Some(found) = self.remembered(domain, path, FRESH_FOR, now).await? {
            return Ok(Some(found));
        }
        let outcome = self.read(domain, path, now).await;
        if let Err(StoreError::Unavailable(_)) = &outcome {
            let old = match (self.remembered(domain, path, USABLE_IN_OUTAGE, now).await?, exact) {
                (None, Some(exact)) => self.look_up(exact, now).await?,
                (old, _) => old,
            };
            if let Some((key, snapshot)) = old {
                return Ok(Some((key, Snapshot { stale: true, ..snapshot })));
            }
        }
        outcome
    }

    async fn remembered(
        &self,
        domain: DomainId,
        path: &TypedPath<'_>,
        max_age: SignedDuration,
        now: Timestamp,
    ) -> Result<Found, StoreError> {
        let Some(Prefix { link, read_at, .. }) = self.prefixes.answering(domain, path, max_age, now) else {
            return Ok(None);
        };
        let found = self.look_up(link, now).await?.filter(|(key, snapshot)| answers(path, key, snapshot));
        Ok(found
            .map(|(key, snapshot)| (key, Snapshot { read_at: read_at.min(snapshot.read_at), ..snapshot })))
    }

    /// Two round trips at most: the claims, and then either the link or the codes below it.
    async fn read(
        &self,
        domain: DomainId,
        path: &TypedPath<'_>,
        now: Timestamp,
    ) -> Result<Found, StoreError> {
        let Some(longest) = path.longest() else { return Ok(None) };
        let generation = self.prefixes.generation(&LinkKey(domain, longest.clone()));
        let Candidates { codes, has_subpaths } = Candidates::read(&*self.store, domain, path).await?;
        let are_cached = codes.iter().filter(|code| self.has_true_copy(code, now)).count() == codes.len();
        let found = try_join_all(codes.iter().map(|code| self.look_up(code.key.clone(), now))).await?;
        let read_at = found.iter().flatten().fold(now, |oldest, (_, snapshot)| oldest.min(snapshot.read_at));
        let mut found = codes.into_iter().zip(found).filter_map(|(code, found)| Some((code.typed, found?)));
        let Some((typed, (key, snapshot))) = found.find(|(_, (key, snapshot))| answers(path, key, snapshot))
        else {
            return Ok(None);
        };

        let below = match self.prefixes.get(&typed, FRESH_FOR, now).map(|known| known.below) {
            _ if !snapshot.entry.forwards_path() => (typed != key).then_some(Below::Unknown),
            Some(Below::Segments(_) | Below::TooMany) => None,
            _ if !has_subpaths => Some(Below::Segments(Arc::default())),
            _ if are_cached => Below::read(&*self.store, &key).await.ok(),
            _ => None,
        };
        if let Some(below) = below {
            self.prefixes.keep(typed, Prefix { link: key.clone(), below, read_at, generation });
        }
        Ok(Some((key, Snapshot { read_at, ..snapshot })))
    }

    /// Drops a copy that its claim has just shown to be outdated.
    fn has_true_copy(&self, code: &Candidate, now: Timestamp) -> bool {
        let Some(copy) = self.links.fresh(&code.key, now) else { return false };
        let is_true = code.forward_path.is_none_or(|forwards| forwards == copy.entry.forwards_path());
        if !is_true {
            self.links.forget(&code.key);
        }
        is_true
    }
}

fn answers(path: &TypedPath, key: &LinkKey, snapshot: &Snapshot) -> bool {
    snapshot.entry.forwards_path() || path.whole.as_ref().is_some_and(|whole| whole.depth() == key.1.depth())
}
