//! `shortstop migrate`, from one machine to AWS and back.

use serde_json::json;
use shortstop_shared::store::{Record, Store};
use shortstop_sqlite::SqliteStore;
use shortstop_tests::client::Client;
use shortstop_tests::deployment::{Deployment, Host, all_records};
use shortstop_tests::proxy::{Fault, Proxy};
use shortstop_tests::server::Server;
use shortstop_tests::stack::Stack;
use shortstop_tests::{ADMIN_KEY, binaries, emulator};

use crate::shell::{Ran, Shell};

async fn migrate(endpoint: &str, from: &str, to: &str) -> Ran {
    let mut command = binaries::command("shortstop", endpoint);
    command.args(["migrate", "--from", from, "--to", to]).output().await.unwrap().into()
}

/// Lets `allowed` calls of an operation through, and fails the rest.
fn fail_after(proxy: &Proxy, operation: &'static str, mut allowed: usize) {
    proxy.inject(move |call| {
        if call.operation != operation {
            return None;
        }
        let is_spent = allowed == 0;
        allowed = allowed.saturating_sub(1);
        is_spent.then_some(Fault::Error)
    });
}

/// A record's version belongs to its store.
async fn contents(store: &dyn Store) -> Vec<String> {
    let content =
        |record: Record| format!("{:?}", (record.key, record.kind, record.body, record.ttl, record.listing));
    all_records(store).await.into_iter().map(content).collect()
}

async fn everything_has_survived(url: &str, owner_key: &str) {
    let visitor = Client::new(url);
    let (owner, admin) = (visitor.with_key(owner_key), visitor.with_key(ADMIN_KEY));
    assert_eq!(owner.codes("status=all").await.len(), 4);
    let stats = owner.get("/api/v1/links/counted/stats").await.is(200);
    assert_eq!(json!([stats["clicks"], stats["browsers"][0]["name"]]), json!([1, "Chrome"]));
    assert_eq!(visitor.head("/counted").await.header("location"), "https://example.com/counted");
    assert_ne!(visitor.submit("/secret", "password=guess").await.status, 303);
    visitor.submit("/secret", "password=sesame").await.is(303);
    for code in ["deleted", "banned", "removed"] {
        visitor.get(&format!("/{code}")).await.is(410);
        admin.create(json!({ "url": "example.com", "alias": code })).await.is(409);
    }
    assert_eq!(owner.get("/api/v1/links/banned").await.is(200)["takedown_reason"], "spam");
}

#[tokio::test]
async fn everything_survives_an_interrupted_move_to_a_table_and_back() {
    let mut source = Deployment::start(Host::Serve).await;
    let (owner, account) = source.account("Owner").await;
    let owner_key = account["key"].as_str().unwrap();
    for code in ["counted", "deleted", "banned", "removed"] {
        owner.link(code, json!({ "expires_in": "30d" })).await;
    }
    owner.link("secret", json!({ "password": "sesame" })).await;
    owner.delete("/api/v1/links/deleted").await.is(204);
    source.admin.put("/api/v1/links/banned/takedown", json!({ "reason": "spam" })).await.is(204);
    source.remove_by_ttl("removed").await;
    source.visitor.get("/counted").await.is(302);
    source.stats_after(&owner, "/api/v1/links/counted/stats", 1).await;
    // More than one page of records.
    Shell::admin(&source.url).pipe(&"example.com\n".repeat(750), &["import", "-"]).await.exits(0);
    source.server().stop().await;
    let original = contents(&*source.store()).await;

    let (proxy, name) = (Proxy::start().await, emulator::create_table().await);
    let table = format!("table:{name}");
    fail_after(&proxy, "BatchWriteItem", 85);
    migrate(&proxy.url, &source.location, &table).await.exits(1);
    proxy.heal();
    proxy.take_calls();
    migrate(&proxy.url, &source.location, &table).await.exits(0);
    let writes = proxy.take_calls().iter().filter(|call| call.operation == "BatchWriteItem").count();
    assert!(writes < 40, "the copy began again: {writes} writes");
    assert!(contents(&emulator::store(emulator::url(), &name)).await == original);
    migrate(&proxy.url, &source.location, &table).await.exits(1).says("not empty");

    let data = tempfile::tempdir().unwrap();
    let folder = format!("data:{}", data.path().display());
    fail_after(&proxy, "Scan", 1);
    migrate(&proxy.url, &table, &folder).await.exits(1);
    migrate(&proxy.url, &source.location, &folder).await.exits(1).says("another source");
    proxy.heal();
    migrate(&proxy.url, &table, &folder).await.exits(0);
    assert!(contents(&SqliteStore::open(data.path()).unwrap()).await == original);

    let stack = Stack::start(emulator::url(), &name, &[]).await;
    binaries::shortstop(emulator::url(), &["init", "--table", &name, "--base-url", &stack.url]).await;
    everything_has_survived(&stack.url, owner_key).await;
    everything_has_survived(&Server::on_folder(data.path(), &[]).await.url, owner_key).await;
}
