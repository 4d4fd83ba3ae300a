//! What the use cases are given. The use cases themselves are in the modules named for them.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use parking_lot::Mutex;
use shortstop_shared::link::AccountId;
use shortstop_shared::recent::RecentCache;
use shortstop_shared::store::Store;
use shortstop_shared::visit::{LinkFinder, Visits};
use tokio::sync::Notify;

use crate::abuse::{Allowances, Reputation, ReputationCache};
use crate::accounts::Caller;
use crate::catalog::{CatalogLimits, CatalogState};
use crate::clicks::{ClickLimits, ClickState};
use crate::columns::{ColumnFiles, FileSettings};
use crate::contention::KeyLocks;
use crate::deployment::{Deployment, LastHeartbeats};
use crate::health::{BackgroundHealth, CertificateHealth, Damage};
use crate::links::generation::CodeStrategy;
use crate::settings::{Hosting, Settings};
use crate::sign_in::OpenId;

const FRESH_CACHE_BYTES: u64 = 16 << 20;

pub struct Service {
    pub store: Arc<dyn Store>,
    pub visits: Arc<Visits>,
    pub settings: Settings,
    /// Signalled when a job is added, for a host that can start it at once.
    pub job_added: Notify,
    pub damage: Damage,
    pub background: BackgroundHealth,
    pub certificate_health: Mutex<Vec<CertificateHealth>>,
    pub(crate) files: ColumnFiles,
    pub(crate) catalog: CatalogState,
    pub(crate) clicks: ClickState,
    pub(crate) hosting: Hosting,
    pub(crate) last_heartbeats: LastHeartbeats,
    /// The last time that a sweep trusted. Where the store sweeps itself, it sets no bound.
    pub(crate) swept_until: Mutex<Option<Timestamp>>,
    pub(crate) is_upgraded: AtomicBool,
    pub(crate) codes: Box<dyn CodeStrategy>,
    pub(crate) deployment: OnceLock<Deployment>,
    /// By the key's digest, and the workspace that it asked for.
    pub(crate) known_keys: RecentCache<String, Caller>,
    pub(crate) known_names: RecentCache<AccountId, String>,
    pub(crate) open_id: Option<Box<dyn OpenId>>,
    pub(crate) allowances: Allowances,
    pub(crate) reputation: Option<ReputationCache>,
    pub(crate) link_locks: KeyLocks,
    /// For guesses at passwords that do not exist, and at those that do.
    pub(crate) attempt_locks: [KeyLocks; 2],
    /// The host whose certificate this process is ordering.
    pub(crate) ordering_for: Mutex<Option<String>>,
}

impl Service {
    /// `visits` must read the same store. It supplies the clock, and is told of every change.
    pub fn new(store: Arc<dyn Store>, visits: Arc<Visits>, settings: Settings) -> Self {
        Self {
            files: ColumnFiles::new(store.clone(), FileSettings::default()),
            catalog: CatalogState::new(CatalogLimits::default()),
            clicks: ClickState::default(),
            store,
            visits,
            codes: settings.code_strategy.build(settings.code_length),
            settings,
            job_added: Notify::new(),
            damage: Damage::default(),
            background: BackgroundHealth::default(),
            certificate_health: Mutex::default(),
            hosting: Hosting::Serve { tls: false },
            last_heartbeats: LastHeartbeats::default(),
            swept_until: Some(Timestamp::MAX).into(),
            is_upgraded: AtomicBool::new(false),
            deployment: OnceLock::new(),
            known_keys: RecentCache::new(10_000),
            known_names: RecentCache::new(10_000),
            open_id: None,
            allowances: Allowances::default(),
            reputation: None,
            link_locks: KeyLocks::default(),
            attempt_locks: Default::default(),
            ordering_for: Mutex::default(),
        }
    }

    #[must_use]
    pub fn with_codes(self, codes: Box<dyn CodeStrategy>) -> Self {
        Self { codes, ..self }
    }

    #[must_use]
    pub fn with_reputation(self, reputation: Option<Box<dyn Reputation>>) -> Self {
        let cached = |source| ReputationCache::new(source, self.store.clone(), self.visits.clock.clone());
        Self { reputation: reputation.map(cached), ..self }
    }

    #[must_use]
    pub fn with_open_id(self, open_id: impl OpenId + 'static) -> Self {
        Self { open_id: Some(Box::new(open_id)), ..self }
    }

    #[must_use]
    pub fn with_files(self, settings: FileSettings) -> Self {
        Self { files: ColumnFiles::new(self.store.clone(), settings), ..self }
    }

    #[must_use]
    pub fn with_catalog_limits(self, limits: CatalogLimits) -> Self {
        Self { catalog: CatalogState::new(limits), ..self }
    }

    #[must_use]
    pub fn with_click_limits(mut self, limits: ClickLimits) -> Self {
        self.clicks.limits = limits;
        self
    }

    #[must_use]
    pub fn with_hosting(self, hosting: Hosting) -> Self {
        Self { hosting, ..self }
    }

    /// Finds links as a visit does, but begins with nothing cached.
    pub(crate) fn fresh_finder(&self) -> LinkFinder {
        LinkFinder::new(self.store.clone(), FRESH_CACHE_BYTES)
    }

    pub fn now(&self) -> Timestamp {
        self.visits.clock.now()
    }
}
