//! Following a link.

mod breaker;
mod cache;
mod lifetime;
mod lookup;
mod packed;
mod resolve;

use std::sync::Arc;

use breaker::Breaker;
pub use cache::Cached;
use jiff::Timestamp;
pub use lifetime::Lifetime;
pub use lookup::{Entry, Lookup, Snapshot, StoreLookup};
pub use resolve::resolve;

use crate::clock::Clock;
use crate::directory::{AppFile, AppFileContent, DirectoryCache, DirectoryCopy, FRESH_FOR};
use crate::link::{DomainId, Link, LinkKey, Status};
use crate::store::{Partitions, Range, StoreError};

/// What a visitor gets for a code.
#[derive(Debug)]
pub enum VisitOutcome {
    /// The link is active. `lifetime` says how long a shared cache may keep its redirect.
    Active {
        link: Arc<Link>,
        lifetime: Option<Lifetime>,
    },
    NeverIssued,
    /// Paused or not yet started.
    Dormant,
    Gone(Status),
}

impl VisitOutcome {
    pub fn of(link: Arc<Link>, spent: u64, now: Timestamp) -> Self {
        match link.status(spent, now) {
            Status::Active => Self::Active { link, lifetime: None },
            Status::Paused | Status::Scheduled => Self::Dormant,
            ended => Self::Gone(ended),
        }
    }
}

/// The read side of a deployment, with its caches.
pub struct Visits {
    pub clock: Arc<dyn Clock>,
    pub directory: DirectoryCache,
    pub links: Cached<StoreLookup>,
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
            links: Cached::new(StoreLookup(store.clone()), cache_bytes),
            store,
        }
    }

    /// What a visitor gets who asks for `key`.
    ///
    /// `routed_at` is when the host was last known to belong to the key's domain.
    pub async fn find(
        &self,
        key: &LinkKey,
        routed_at: Timestamp,
        now: Timestamp,
    ) -> Result<VisitOutcome, StoreError> {
        let found = resolve(key, |key| async move { self.links.look_up(&key, now).await }).await?;
        let read_at = found.as_ref().map_or(now, |snapshot| snapshot.read_at);
        if read_at.duration_since(routed_at) > FRESH_FOR {
            return Err(StoreError::Unavailable("the host may have been given to another domain".into()));
        }
        let Some(snapshot) = found else { return Ok(VisitOutcome::NeverIssued) };
        // The read may have taken a while, and expiry is exact.
        let now = if snapshot.read_at == now || snapshot.stale { self.clock.now() } else { now };
        Ok(match snapshot.entry {
            Entry::Removed { taken_down: true } => VisitOutcome::Gone(Status::TakenDown),
            Entry::Removed { taken_down: false } => VisitOutcome::Gone(Status::Expired),
            Entry::Link { link, spent } => match VisitOutcome::of(link, spent, now) {
                VisitOutcome::Active { link, .. } => {
                    let read_at = snapshot.read_at.min(routed_at);
                    let lifetime = Lifetime::of(&link, read_at, snapshot.stale, now);
                    VisitOutcome::Active { link, lifetime }
                }
                inactive => inactive,
            },
        })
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
