//! The use cases in this process, on a real store, for tests that must move the clock or break the store.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicUsize};
use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;
use shortstop_redirect::{Forwarding, FrontProxy};
use shortstop_server::{Limits, Server};
use shortstop_service::Service;
use shortstop_service::accounts::Caller;
use shortstop_service::deployment::parse_base_url;
use shortstop_service::links::{LinkName, LinkView};
use shortstop_service::settings::Settings;
use shortstop_shared::clock::{Clock, SystemClock};
use shortstop_shared::store::{Commit, Key, Page, Partitions, Range, Record, Store, StoreError, Write};
use shortstop_shared::visit::Visits;
use shortstop_shared::{Result, Timestamp};
use shortstop_sqlite::SqliteStore;
use tokio::net::TcpListener;

use crate::deployment::Host;
use crate::{ADMIN_KEY, emulator, gateway};

pub struct ManualClock(AtomicI64);

impl ManualClock {
    pub fn at(time: Timestamp) -> Self {
        Self(time.as_millisecond().into())
    }

    pub fn advance_ms(&self, milliseconds: i64) {
        self.0.fetch_add(milliseconds, SeqCst);
    }

    pub fn advance(&self, seconds: i64) {
        self.advance_ms(seconds * 1_000);
    }
}

impl Clock for ManualClock {
    fn now(&self) -> Timestamp {
        Timestamp::from_millisecond(self.0.load(SeqCst)).unwrap()
    }
}

/// Counts calls, and fails them on demand.
pub struct Breakable {
    inner: Arc<dyn Store>,
    pub is_down: AtomicBool,
    /// The store goes down with this many-th commit from now, which is applied but not acknowledged.
    pub commits_until_down: AtomicI64,
    /// This many of the next scans panic.
    pub scans_to_panic: AtomicI64,
    pub reads: AtomicUsize,
    pub commits: AtomicUsize,
    pub scans: AtomicUsize,
}

impl Breakable {
    fn check(&self) -> Result<&dyn Store, StoreError> {
        if self.is_down.load(SeqCst) {
            Err(StoreError::Unavailable("broken by the test".into()))
        } else {
            Ok(&*self.inner)
        }
    }

    fn read(&self) -> Result<&dyn Store, StoreError> {
        self.reads.fetch_add(1, SeqCst);
        self.check()
    }
}

#[async_trait]
impl Partitions for Breakable {
    async fn range(&self, range: Range) -> Result<Vec<Record>, StoreError> {
        self.read()?.range(range).await
    }

    async fn get_many(&self, keys: &[Key]) -> Result<Vec<Option<Record>>, StoreError> {
        if keys.is_empty() { Ok(Vec::new()) } else { self.read()?.get_many(keys).await }
    }
}

#[async_trait]
impl Store for Breakable {
    async fn commit(&self, writes: Vec<Write>) -> Result<Commit, StoreError> {
        let outcome = self.check()?.commit(writes).await;
        self.commits.fetch_add(1, SeqCst);
        if self.commits_until_down.fetch_sub(1, SeqCst) == 1 {
            self.is_down.store(true, SeqCst);
        }
        self.check().and(outcome)
    }

    async fn overwrite(&self, records: Vec<Record>) -> Result<(), StoreError> {
        self.check()?.overwrite(records).await
    }

    async fn listed_above(
        &self,
        group: &str,
        floor: &str,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Page, StoreError> {
        self.read()?.listed_above(group, floor, before, limit).await
    }

    async fn scan(&self, after: Option<&str>, limit: usize) -> Result<Page, StoreError> {
        assert!(self.scans_to_panic.fetch_sub(1, SeqCst) <= 0, "made to panic by the test");
        self.scans.fetch_add(1, SeqCst);
        self.read()?.scan(after, limit).await
    }

    fn index_lag(&self) -> jiff::SignedDuration {
        self.inner.index_lag()
    }

    fn parallelism(&self) -> usize {
        self.inner.parallelism()
    }
}

/// An empty store of the kind that `host` uses, and the folder that must outlive it.
pub async fn empty_store(host: Host) -> (Arc<dyn Store>, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    match host {
        Host::Serve => (Arc::new(SqliteStore::open(folder.path()).unwrap()), folder),
        _ => (Arc::new(emulator::store(emulator::url(), &emulator::create_table().await)), folder),
    }
}

pub struct World {
    pub service: Arc<Service>,
    pub admin: Caller,
    pub clock: Arc<ManualClock>,
    pub store: Arc<Breakable>,
    _folder: tempfile::TempDir,
}

pub const CACHE_BYTES: u64 = 1 << 20;

fn instance(store: &Arc<Breakable>, clock: &Arc<ManualClock>, settings: Settings) -> Service {
    Service::new(
        store.clone(),
        Arc::new(Visits::new(store.clone(), clock.clone(), CACHE_BYTES, None)),
        settings,
    )
}

impl World {
    /// Its clock stands at the start of the next hour.
    pub async fn new(host: Host) -> Self {
        let (inner, folder) = empty_store(host).await;
        let (is_down, commits_until_down, scans_to_panic, reads, commits, scans) = Default::default();
        let store =
            Arc::new(Breakable { inner, is_down, commits_until_down, scans_to_panic, reads, commits, scans });
        let clock =
            Arc::new(ManualClock(AtomicI64::new((SystemClock.now().as_second() / 3_600 + 1) * 3_600_000)));
        let service = Arc::new(instance(&store, &clock, Settings::default()));
        let base_url = parse_base_url("https://go.example.org").unwrap();
        service.set_up(Some(&base_url), Some(ADMIN_KEY.into())).await.unwrap();
        let admin = service.authenticate(Some(&ADMIN_KEY.into())).await.unwrap();
        Self { service, admin, clock, store, _folder: folder }
    }

    /// Another instance on the same store, with caches of its own.
    pub fn instance(&self, settings: Settings) -> Service {
        instance(&self.store, &self.clock, settings)
    }

    /// A new ordinary account.
    pub async fn account(&self, name: &str) -> Caller {
        let account =
            self.service.create_account(&self.admin, &from(serde_json::json!({ "name": name }))).await;
        self.service.authenticate(Some(&account.unwrap().key.into())).await.unwrap()
    }

    pub async fn create(&self, request: Value) -> LinkView {
        self.service.create_link(&self.admin, &from(request), None).await.unwrap().link
    }

    pub async fn edit(&self, code: &str, patch: Value) -> LinkView {
        self.service.edit_link(&self.admin, named(code), from(patch)).await.unwrap()
    }
}

pub fn named(code: &str) -> LinkName<'_> {
    LinkName { code, domain: None }
}

pub fn from<T: serde::de::DeserializeOwned>(json: Value) -> T {
    serde_json::from_value(json).unwrap()
}

/// Answers HTTP in this process. Returns the address.
pub async fn serve(service: Service) -> String {
    let forwarding = Some(Forwarding { header: gateway::ADDRESS_HEADER.parse().unwrap(), proxies: None });
    let front = FrontProxy::Plain { forwarding, country_header: gateway::COUNTRY_HEADER.parse().ok() };
    let (service, limits) = (Arc::new(service), Limits { idle: Duration::from_secs(60), connections: 512 });
    let server = Server { service, front, locator: None, sqlite: None, limits, tls: None };
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(server.run(listener, std::future::pending()));
    url
}
