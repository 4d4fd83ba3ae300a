//! Following a link.

mod breaker;
mod cache;
mod candidates;
mod finder;
mod lifetime;
mod lookup;
mod outcome;
mod packed;
mod prefixes;
mod resolve;

use std::sync::Arc;

use breaker::Breaker;
pub use finder::LinkFinder;
use jiff::Timestamp;
pub use lifetime::Lifetime;
pub use lookup::{Entry, Snapshot};
pub use outcome::VisitOutcome;
pub use resolve::resolve;

use crate::blocklist::BlocklistCache;
use crate::clock::Clock;
use crate::code::TypedPath;
use crate::directory::{AppFile, AppFileContent, DirectoryCache, DirectoryCopy, FRESH_FOR};
use crate::link::{DomainId, Link};
use crate::routing::{Route, UnsafePath, Visitor};
use crate::store::{Partitions, Range, StoreError};

/// Why an active link does not take a visitor where their path leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathRefusal {
    Unsafe,
    Blocked,
}

/// The read side of a deployment, with its caches.
pub struct Visits {
    pub clock: Arc<dyn Clock>,
    pub directory: DirectoryCache,
    pub links: LinkFinder,
    pub blocklist: BlocklistCache,
    store: Arc<dyn Partitions>,
}

impl Visits {
    pub fn new(
        store: Arc<dyn Partitions>,
        clock: Arc<dyn Clock>,
        cache_bytes: u64,
        fallback_base_url: Option<String>,
    ) -> Self {
        let store: Arc<dyn Partitions> = Arc::new(Breaker::new(store, clock.clone()));
        Self {
            clock,
            directory: DirectoryCache::new(store.clone(), fallback_base_url),
            links: LinkFinder::new(store.clone(), cache_bytes),
            blocklist: BlocklistCache::default(),
            store,
        }
    }

    /// What a visitor gets who asks for `path`.
    ///
    /// `routed_at` is when the host was last known to belong to `domain`.
    pub async fn find(
        &self,
        domain: DomainId,
        path: &TypedPath<'_>,
        routed_at: Timestamp,
        now: Timestamp,
    ) -> Result<VisitOutcome, StoreError> {
        let found = self.links.find(domain, path, now).await?.map(|(_, snapshot)| snapshot);
        let read_at = found.as_ref().map_or(now, |snapshot| snapshot.read_at);
        if read_at.duration_since(routed_at) > FRESH_FOR {
            return Err(StoreError::Unavailable("the host may have been given to another domain".into()));
        }
        let Some(snapshot) = found else { return Ok(VisitOutcome::NeverIssued) };
        // The read may have taken a while, and expiry is exact.
        let now = if snapshot.read_at == now || snapshot.stale { self.clock.now() } else { now };
        let mut outcome = VisitOutcome::of(snapshot.entry, now);
        if let VisitOutcome::Active { link, lifetime } = &mut outcome {
            *lifetime = Lifetime::of(link, snapshot.read_at.min(routed_at), snapshot.stale, now);
        }
        Ok(outcome)
    }

    /// Where an active link sends this visitor.
    pub async fn route<'a>(
        &self,
        link: &'a Link,
        visitor: &Visitor<'_>,
        now: Timestamp,
    ) -> Result<Result<Route<'a>, PathRefusal>, StoreError> {
        let route = match link.route(visitor, &mut rand::rng()) {
            Ok(route) => route,
            Err(UnsafePath) => return Ok(Err(PathRefusal::Unsafe)),
        };
        // No check of the link has seen the part that the visitor chose.
        let is_blocked =
            !visitor.path.is_empty() && self.blocklist.covers(&*self.store, &route.url, now).await?;
        Ok(if is_blocked { Err(PathRefusal::Blocked) } else { Ok(route) })
    }

    pub async fn app_file(&self, domain: DomainId, file: AppFile) -> Result<Option<String>, StoreError> {
        let found = self.store.range(Range::only(file.key(domain))).await?;
        found.first().map(|record| Ok(record.read::<AppFileContent>()?.0.to_string())).transpose()
    }
}

impl DirectoryCopy {
    /// When `host` was last known to lead where this copy says. Only an unregistered host can move.
    pub fn routed_at(&self, host: &str, now: Timestamp) -> Timestamp {
        if self.directory.registered(host).is_some() { now } else { self.read_at }
    }
}
