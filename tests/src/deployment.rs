//! A fresh deployment on any host, behind one interface.

use std::sync::Arc;

use serde_json::{Value, json};
use shortstop_shared::Timestamp;
use shortstop_shared::store::{Key, Record, Store};
use shortstop_sqlite::SqliteStore;

use crate::client::Client;
use crate::server::Server;
use crate::stack::Stack;
use crate::{ADMIN_KEY, Variables, binaries, emulator, gateway};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Host {
    /// `serve` on SQLite.
    Serve,
    /// `serve --table`.
    Table,
    Lambda,
}

pub struct Deployment {
    /// Also the base URL, so short URLs can be opened as they are.
    pub url: String,
    pub admin: Client,
    pub visitor: Client,
    /// What the first start or `init` printed.
    pub greeting: String,
    /// As `shortstop migrate` names it.
    pub location: String,
    server: Option<Server>,
    stack: Option<Stack>,
    data: tempfile::TempDir,
}

impl Deployment {
    pub async fn start(host: Host) -> Self {
        Self::with(host, &[]).await
    }

    pub async fn with(host: Host, variables: &Variables<'_>) -> Self {
        Self::through(host, None, variables).await
    }

    /// With `proxy` between the product and the emulator.
    pub async fn through(host: Host, proxy: Option<&str>, variables: &Variables<'_>) -> Self {
        let headers = [
            ("SHORTSTOP_ADDRESS_HEADER", gateway::ADDRESS_HEADER),
            ("SHORTSTOP_COUNTRY_HEADER", gateway::COUNTRY_HEADER),
        ];
        let variables = &[&headers, variables].concat();
        let data = tempfile::tempdir().unwrap();
        let (server, stack, url, location, greeting);
        if host == Host::Serve {
            let started = Server::on_folder(data.path(), variables).await;
            (url, greeting) = (started.url.clone(), started.greeting.clone());
            (server, stack, location) = (Some(started), None, format!("data:{}", data.path().display()));
        } else {
            let (table, endpoint) = (emulator::create_table().await, proxy.unwrap_or(emulator::url()));
            if host == Host::Table {
                let started = Server::on_table(endpoint, &table, variables).await;
                (url, server, stack) = (started.url.clone(), Some(started), None);
            } else {
                let started = Stack::start(endpoint, &table, variables).await;
                (url, server, stack) = (started.url.clone(), None, Some(started));
            }
            let init = ["init", "--table", &table, "--base-url", &url, "--admin-key", ADMIN_KEY];
            (greeting, location) =
                (binaries::shortstop(emulator::url(), &init).await, format!("table:{table}"));
        }
        let visitor = Client::new(&url);
        Self { url, admin: visitor.with_key(ADMIN_KEY), visitor, greeting, location, server, stack, data }
    }

    pub fn stack(&self) -> &Stack {
        self.stack.as_ref().expect("a Lambda deployment")
    }

    pub fn server(&mut self) -> &mut Server {
        self.server.as_mut().expect("a `serve` deployment")
    }

    /// A new ordinary account: a client with its key, and the account.
    pub async fn account(&self, name: &str) -> (Client, Value) {
        let account = self.admin.post("/api/v1/accounts", json!({ "name": name })).await.is(201);
        (self.visitor.with_key(account["key"].as_str().unwrap()), account)
    }

    /// After this a change is live everywhere. `serve` needs nothing: it promises "at once".
    pub fn propagate(&self) {
        self.stack.as_ref().inspect(|stack| stack.recycle());
    }

    /// Waits until the link's statistics have at least `visits`, people's and bots' together, and returns them.
    pub async fn stats_after(&self, client: &Client, path: &str, visits: u64) -> Value {
        if let Some(stack) = &self.stack {
            stack.deliver_logs().await;
        }
        let counted = async || {
            let stats = client.get(path).await.is(200);
            (stats["clicks"].as_u64()? + stats["bots"].as_u64()? >= visits).then_some(stats)
        };
        crate::eventually("the clicks are counted", counted).await
    }

    /// Waits until the job is done, and returns it.
    pub async fn finish(&self, job: &Value) -> Value {
        if let Some(stack) = &self.stack {
            stack.run_jobs().await;
            stack.recycle();
        }
        let path = format!("/api/v1/jobs/{}", job["id"].as_str().unwrap());
        crate::eventually("the job is done", async || {
            Some(self.admin.get(&path).await.is(200)).filter(|job| job["status"] == "done")
        })
        .await
    }

    /// The deployment's store, opened beside it.
    pub fn store(&self) -> Arc<dyn Store> {
        match self.location.strip_prefix("table:") {
            Some(table) => Arc::new(emulator::store(emulator::url(), table)),
            None => Arc::new(SqliteStore::open(self.data.path()).unwrap()),
        }
    }

    /// Without heartbeats, notes of a key's use and the catalogs' upkeep, which come when they will.
    pub async fn records(&self) -> Vec<Record> {
        all_records(&*self.store())
            .await
            .into_iter()
            .filter(|record| !["heartbeat", "key-use", "file-chunk", "disposal"].contains(&&*record.kind))
            .filter(|record| !record.kind.starts_with("catalog"))
            .collect()
    }

    /// Brings a link's TTL into the past, and has the store's own sweep remove it.
    pub async fn remove_by_ttl(&self, code: &str) {
        let (store, key) = (self.store(), [Key::new(format!("link#0#{code}"), "link")]);
        let link = store.get_many(&key).await.unwrap().remove(0).unwrap();
        assert!(link.ttl.is_some(), "the link has no TTL");
        store.overwrite(vec![Record { ttl: Some(Timestamp::now().as_second() - 10), ..link }]).await.unwrap();
        match self.location.starts_with("table:") {
            true => emulator::sweep(),
            false => {
                SqliteStore::open(self.data.path()).unwrap().sweep(Timestamp::now()).await.unwrap();
            }
        }
        assert_eq!(store.get_many(&key).await.unwrap(), [None]);
    }
}

/// In key order.
pub async fn all_records(store: &dyn Store) -> Vec<Record> {
    let (mut records, mut after) = (Vec::new(), None);
    loop {
        let page = store.scan(after.as_deref(), 1_000).await.unwrap();
        records.extend(page.records);
        after = page.next;
        if after.is_none() {
            records.sort_by(|a, b| a.key.cmp(&b.key));
            return records;
        }
    }
}
