//! What the use cases are given. The use cases themselves are in the modules named for them.

use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use shortstop_shared::store::Store;
use shortstop_shared::visit::Visits;
use tokio::sync::Notify;

use crate::abuse::{Allowances, Reputation, Screen};
use crate::accounts::KnownKeys;
use crate::contention::KeyLocks;
use crate::deployment::Deployment;
use crate::generation::CodeStrategy;
use crate::settings::Settings;

pub struct Service {
    pub store: Arc<dyn Store>,
    pub visits: Arc<Visits>,
    pub settings: Settings,
    /// Signalled when a job is added, for a host that can start it at once.
    pub job_added: Notify,
    pub(crate) codes: Box<dyn CodeStrategy>,
    pub(crate) deployment: OnceLock<Deployment>,
    pub(crate) known_keys: KnownKeys,
    pub(crate) allowances: Allowances,
    pub(crate) screen: Screen,
    pub(crate) link_locks: KeyLocks,
    pub(crate) attempt_locks: KeyLocks,
}

impl Service {
    /// `visits` must read the same store. It supplies the clock, and is told of every change.
    pub fn new(store: Arc<dyn Store>, visits: Arc<Visits>, settings: Settings) -> Self {
        Self {
            store,
            visits,
            codes: settings.code_strategy.build(settings.code_length),
            settings,
            job_added: Notify::new(),
            deployment: OnceLock::new(),
            known_keys: KnownKeys::new(10_000),
            allowances: Allowances::default(),
            screen: Screen::default(),
            link_locks: KeyLocks::default(),
            attempt_locks: KeyLocks::default(),
        }
    }

    #[must_use]
    pub fn with_codes(self, codes: Box<dyn CodeStrategy>) -> Self {
        Self { codes, ..self }
    }

    #[must_use]
    pub fn with_reputation(mut self, reputation: Option<Box<dyn Reputation>>) -> Self {
        self.screen.reputation = reputation;
        self
    }

    pub fn now(&self) -> Timestamp {
        self.visits.clock.now()
    }
}
