//! Each released format's store opens whole, and gives the answers that its release gave.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use shortstop_service::Service;
use shortstop_service::deployment::migrate;
use shortstop_service::kinds::all_kinds;
use shortstop_service::settings::Settings;
use shortstop_shared::Timestamp;
use shortstop_shared::store::{Key, Range, Record, Store};
use shortstop_shared::visit::Visits;
use shortstop_sqlite::SqliteStore;
use shortstop_tests::client::Client;
use shortstop_tests::deployment::{Host, all_records};
use shortstop_tests::frozen::{self, Exchange, Manifest};
use shortstop_tests::in_process::{CACHE_BYTES, ManualClock, from, serve};
use shortstop_tests::server::Server;
use shortstop_tests::stack::Stack;
use shortstop_tests::{ADMIN_KEY, binaries, emulator, eventually};
use tempfile::TempDir;

use crate::shell::Shell;

fn data_folder(database: &Path) -> TempDir {
    let data = tempfile::tempdir().unwrap();
    std::fs::copy(database, data.path().join(frozen::DATABASE)).unwrap();
    data
}

async fn table(folder: &Path) -> String {
    let name = format!("frozen-{:x}", rand::random::<u64>());
    emulator::create_named_table(&name).await;
    for item in frozen::read_lines::<Value>(&folder.join(frozen::ITEMS)) {
        emulator::call("PutItem", json!({ "TableName": name, "Item": item })).await;
    }
    name
}

/// A copy of the frozen store, and the flags that name it.
async fn open(folder: &Path, host: Host) -> (Arc<dyn Store>, [String; 2], TempDir) {
    let data = data_folder(&folder.join(frozen::DATABASE));
    if host == Host::Serve {
        let flags = ["--data".into(), data.path().display().to_string()];
        return (Arc::new(SqliteStore::open(data.path()).unwrap()), flags, data);
    }
    let table = table(folder).await;
    (Arc::new(emulator::store(emulator::url(), &table)), ["--table".into(), table], data)
}

fn service_at(time: Timestamp, store: &Arc<dyn Store>) -> Service {
    let visits = Visits::new(store.clone(), Arc::new(ManualClock::at(time)), CACHE_BYTES, None);
    Service::new(store.clone(), Arc::new(visits), Settings::default())
}

/// `actual` without the fields that `expected` lacks, which a later release may add.
fn known_part(actual: &Value, expected: &Value) -> Value {
    match (actual, expected) {
        (Value::Object(actual), Value::Object(expected)) => {
            let known = actual.iter().filter(|(name, _)| expected.contains_key(*name));
            known.map(|(name, value)| (name, known_part(value, &expected[name]))).collect()
        }
        (Value::Array(items), _) => {
            (0..).zip(items).map(|(at, item)| known_part(item, &expected[at])).collect()
        }
        _ => actual.clone(),
    }
}

/// Format 1 left them out of a workspace's total and top links. The changelog has this change.
fn add_imported_clicks(stats: &mut Value) {
    stats["total_clicks"] = json!(stats["total_clicks"].as_u64().unwrap() + 1_204);
    let link =
        json!({ "code": "R+D", "domain": null, "short_url": "https://go.example.org/R+D", "clicks": 1_204 });
    stats["top_links"].as_array_mut().unwrap().insert(2, link);
}

async fn gives_the_frozen_answers(folder: &Path, store: &Arc<dyn Store>) {
    let Manifest { answered_at, owner_key } = frozen::read_lines(&folder.join(frozen::MANIFEST)).remove(0);
    let web_risk = frozen::web_risk().await;
    let reputation = shortstop_web_risk::from_settings(Some("a-key".into()), Some(web_risk.url.clone()));
    let url = serve(service_at(answered_at, store).with_reputation(reputation.unwrap())).await;
    eventually("the store is upgraded, the journal folded and the links checked again", async || {
        let kinds: Vec<_> = all_records(&**store).await.into_iter().map(|record| record.kind).collect();
        let has = |kind: &str| kinds.iter().any(|other| other == kind);
        (has("format") && !["journal-entry", "click-batch", "recheck"].into_iter().any(has)).then_some(())
    })
    .await;

    for mut exchange in frozen::read_lines::<Exchange>(&folder.join(frozen::EXCHANGES)) {
        if exchange.path.starts_with("/api/v1/stats") && folder.ends_with("format-1") {
            add_imported_clicks(&mut exchange.json);
        }
        let reply = exchange.send(&url).await;
        let json = known_part(&serde_json::from_slice(&reply.body).unwrap_or_default(), &exchange.json);
        let Exchange { method, path, status, location, .. } = &exchange;
        let answer = (reply.status, reply.header("location"), &json);
        assert_eq!(answer, (*status, location.as_str(), &exchange.json), "{folder:?}: {method} {path}");
    }

    let (shell, read) =
        (Shell::with_key(&url, &owner_key), |name| std::fs::read_to_string(folder.join(name)));
    shell.write(frozen::IMPORTED, read(frozen::IMPORTED).unwrap());
    shell.run(&format!("import {} --output again.csv", frozen::IMPORTED)).await.exits(0).says("Created 0;");
    assert_eq!(shell.read("again.csv"), read(frozen::IMPORT_RESULTS).unwrap());
}

async fn a_released_store_gives_the_answers_that_its_release_gave(host: Host) {
    for folder in frozen::folders() {
        let (store, _, _data) = open(&folder, host).await;
        gives_the_frozen_answers(&folder, &store).await;
    }
}

async fn a_released_store_gives_the_same_answers_once_it_is_upgraded(host: Host) {
    for folder in frozen::folders() {
        let (store, [flag, name], _data) = open(&folder, host).await;
        let printed = binaries::shortstop(emulator::url(), &["upgrade", &flag, &name]).await;
        let records = all_records(&*store).await;
        assert!(
            printed.starts_with("Done.") && records.iter().any(|record| record.kind == "job"),
            "{printed}"
        );
        for record in &records {
            let kind = all_kinds().into_iter().find(|kind| kind.name == record.kind).unwrap();
            assert_eq!((kind.upgrade)(record).unwrap(), None);
        }
        gives_the_frozen_answers(&folder, &store).await;
    }
}

#[tokio::test]
async fn the_binaries_follow_a_link_in_a_released_store() {
    for folder in frozen::folders() {
        let data = data_folder(&folder.join(frozen::DATABASE));
        let server = Server::on_folder(data.path(), &[]).await;
        let stack = Stack::start(emulator::url(), &table(&folder).await, &[]).await;
        for url in [&server.url, &stack.url] {
            Client::new(url).get("/printed").await.leads_to("https://example.com/printed");
        }
    }
}

#[tokio::test]
async fn a_copy_that_a_release_began_is_finished() {
    for folder in frozen::folders() {
        let (source, ..) = open(&folder, Host::Lambda).await;
        let data = data_folder(&folder.join(frozen::UNFINISHED_COPY));
        let target: Arc<dyn Store> = Arc::new(SqliteStore::open(data.path()).unwrap());
        let refusal = service_at(Timestamp::now(), &target).set_up(None, None).await.unwrap_err();
        assert_eq!(refusal.code.as_str(), "migrating");
        migrate((&*source, None), &format!("table:{}", frozen::TABLE), &*target, drop).await.unwrap();
        gives_the_frozen_answers(&folder, &target).await;
    }
}

#[tokio::test]
async fn every_kind_is_in_a_released_store_or_is_known_to_be_new() {
    /// Until the next release's store is frozen.
    const NEW_KINDS: [&str; 32] = [
        "acme-account",
        "audit",
        "bulk-failure",
        "bulk-job",
        "bulk-page",
        "bulk-running",
        "bulk-undo",
        "catalog",
        "catalog-note",
        "catalog-round",
        "catalog-update",
        "certificate",
        "click-batch",
        "click-fold",
        "click-log",
        "click-upkeep",
        "counter-block",
        "disposal",
        "file-chunk",
        "format",
        "heartbeat",
        "identity",
        "joined",
        "key-use",
        "known-browser",
        "reservation",
        "sign-in-policy",
        "subpath",
        "sweep-horizon",
        "unsettled",
        "visitor-key",
        "workspace",
    ];
    let mut kinds: BTreeSet<String> = NEW_KINDS.map(String::from).into();
    for folder in frozen::folders() {
        for database in [frozen::DATABASE, frozen::UNFINISHED_COPY] {
            let data = data_folder(&folder.join(database));
            let records = all_records(&SqliteStore::open(data.path()).unwrap()).await;
            kinds.extend(records.into_iter().map(|record| record.kind));
        }
    }
    assert_eq!(kinds, all_kinds().iter().map(|kind| kind.name.to_owned()).collect());
}

async fn format_1_aliases_get_their_spellings_before_anyone_can_take_one(host: Host) {
    let folder = &frozen::folders()[0];
    let Manifest { answered_at, owner_key } = frozen::read_lines(&folder.join(frozen::MANIFEST)).remove(0);
    let (store, _, _data) = open(folder, host).await;
    // Format 1 let two accounts have these.
    let mut twins = Vec::new();
    for (of, code) in [("printed", "Ab"), ("limited", "aB")] {
        for record in store.range(Range::all(format!("link#0#{of}"))).await.unwrap() {
            let (key, body) = (
                Key::new(format!("link#0#{code}"), record.key.sort),
                record.body.replacen(&format!("\"{of}\""), &format!("\"{code}\""), 1),
            );
            twins.push(Record { key, body, listing: None, ..record });
        }
    }
    store.overwrite(twins).await.unwrap();
    let service = service_at(answered_at, &store);
    let admin = service.authenticate(Some(&ADMIN_KEY.into())).await.unwrap();
    let owner = service.authenticate(Some(&owner_key.into())).await.unwrap();
    let import = async |caller, alias| {
        let rows = vec![Ok(from(json!({ "url": "example.com", "alias": alias })))];
        service.import(caller, rows, None).await.unwrap().remove(0).unwrap_err().code.as_str()
    };
    let ttl =
        async || store.get_record(Key::new("link#0#secret", "link")).await.unwrap().unwrap().ttl.unwrap();
    let short_ttl = ttl().await;
    assert_eq!(import(&admin, "r+d").await, "upgrading");
    assert_eq!(service.sweep_time(Duration::ZERO).await.unwrap(), None);
    service.create_link(&admin, &from(json!({ "url": "example.com" })), None).await.unwrap();

    assert!(service.run_jobs(Timestamp::MAX).await.unwrap());
    assert_eq!([import(&admin, "r+d").await, import(&owner, "ab").await], ["alias_taken"; 2]);
    assert_eq!(ttl().await - short_ttl, (731 - 90) * 86_400);
    let visitor = Client::new(&serve(service).await);
    for (path, url) in [("/r+d", "old"), ("/Ab", "printed"), ("/aB", "limited")] {
        visitor.get(path).await.leads_to(&format!("https://example.com/{url}"));
    }
    visitor.get("/ab").await.is(404);
}

on_both_hosts!(
    format_1_aliases_get_their_spellings_before_anyone_can_take_one,
    a_released_store_gives_the_answers_that_its_release_gave,
    a_released_store_gives_the_same_answers_once_it_is_upgraded,
);
