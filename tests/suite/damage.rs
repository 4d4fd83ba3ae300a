//! Damaged records, and background loops that panic.

use std::sync::atomic::Ordering::SeqCst;

use serde_json::json;
use shortstop_service::clicks::Folded;
use shortstop_service::settings::Settings;
use shortstop_shared::store::{Key, Record, Store};
use shortstop_tests::client::Client;
use shortstop_tests::deployment::{Deployment, Host, all_records};
use shortstop_tests::in_process::{World, serve};
use shortstop_tests::{ADMIN_KEY, emulator, eventually};

use crate::shell::Shell;

const GARBAGE: &str = "{\"cut sh";

async fn damage(store: &dyn Store, partition: &str, sort: &str) {
    let record = store.get_record(Key::new(partition, sort)).await.unwrap().unwrap();
    store.overwrite(vec![Record { body: GARBAGE.into(), ..record }]).await.unwrap();
}

async fn lists_and_exports_go_on_past_a_damaged_link_and_name_it(host: Host) {
    let shortstop = Deployment::start(host).await;
    let (admin, store) = (&shortstop.admin, shortstop.store());
    for alias in ["a", "b", "c", "d"] {
        admin.link(alias, json!({ "max_clicks": 5 })).await;
    }
    shortstop.visitor.submit("/c", "").await.is(303);
    damage(&*store, "link#0#b", "link").await;
    damage(&*store, "link#0#c", "spent").await;

    let page = admin.get("/api/v1/links").await.is(200);
    assert_eq!(page["damaged"], json!(["c", "b"]));
    assert_eq!(admin.codes("limit=1").await, ["d", "a"]);
    assert_eq!(admin.get("/api/v1/links?q=b").await.is(200)["damaged"], json!(["b"]));
    let shell = Shell::admin(&shortstop.url);
    shell.run("export --output links.csv").await.exits(3).says("\"b\" is left out");
    assert_eq!(shell.column("links.csv", "code"), ["d", "a"]);
    shell.run("list").await.exits(3).says("\"c\" is left out");

    damage(&*store, "link#0#b", "claim").await;
    for alias in ["b", "B"] {
        admin.create(json!({ "url": "example.com", "alias": alias })).await.is_problem(409, "alias_taken");
    }
    shortstop.visitor.get("/b").await.is(503);
    assert_eq!(shortstop.records().await.iter().filter(|record| record.body == GARBAGE).count(), 3);
}

#[tokio::test]
async fn an_item_that_lacks_attributes_holds_up_no_list_and_keeps_its_code() {
    let shortstop = Deployment::start(Host::Lambda).await;
    for alias in ["a", "b", "B"] {
        shortstop.admin.link(alias, json!({})).await;
    }
    for sort in ["claim", "link"] {
        let update = json!({
            "TableName": shortstop.location.trim_prefix("table:"), "Key": { "pk": { "S": "link#0#B" }, "sk": { "S": sort } },
            "UpdateExpression": "REMOVE kind, body",
        });
        emulator::call("UpdateItem", update).await;
    }
    assert_eq!(shortstop.admin.get("/api/v1/links").await.is(200)["damaged"], json!(["B"]));
    shortstop.visitor.get("/B").await.is(503);
}

async fn counting_goes_on_past_damaged_counts(host: Host) {
    let shortstop = Deployment::start(host).await;
    let (admin, store) = (&shortstop.admin, shortstop.store());
    let visit_both = async || {
        for path in ["/a", "/b"] {
            shortstop.visitor.get(path).await.is(302);
        }
    };
    for alias in ["a", "b"] {
        admin.link(alias, json!({})).await;
    }
    visit_both().await;
    shortstop.stats_after(admin, "/api/v1/stats", 2).await;
    let counts: Vec<_> =
        shortstop.records().await.into_iter().filter(|record| record.key.partition == "stats#0#a").collect();
    for record in &counts {
        damage(&*store, &record.key.partition, &record.key.sort).await;
    }
    visit_both().await;

    assert_eq!(shortstop.stats_after(admin, "/api/v1/links/b/stats", 2).await["total_clicks"], 2);
    assert_eq!(admin.codes("").await, ["b", "a"]);
    assert_eq!(
        shortstop.records().await.iter().filter(|record| record.body == GARBAGE).count(),
        counts.len()
    );
}

async fn a_fold_goes_on_past_damaged_entries_and_its_own_damaged_place(host: Host) {
    let world = World::new(host).await;
    let owner = world.create(json!({ "url": "example.com", "alias": "a" })).await.owner;
    let entry = |site: u32| {
        let rows = json!([[["a", site, world.service.now().as_second() / 900, 0], 3]]);
        json!({ "sites": [{ "known": [0, owner] }], "names": [], "profiles": [[null, null, null, null, null, null]], "rows": rows })
    };
    let like = all_records(&*world.store).await.remove(0);
    let record = |partition: &str, sort: &str, kind: &str, body: String| Record {
        key: Key::new(partition, sort),
        kind: kind.into(),
        body,
        listing: None,
        ..like.clone()
    };
    let add = async |id: &str, body| {
        let waiting = record("journal", &format!("waiting#{id}"), "journal-waiting", "null".into());
        let entry = record(&format!("journal#{id}"), "journal-entry", "journal-entry", body);
        world.store.overwrite(vec![waiting, entry]).await.unwrap();
    };
    let fold_and_count = async || {
        while world.service.fold_journal().await.unwrap() != Folded::Nothing {}
        world.edit("a", json!({})).await.clicks
    };
    for (id, body) in [("1", GARBAGE.into()), ("2", entry(7).to_string()), ("3", entry(0).to_string())] {
        add(id, body).await;
    }
    assert_eq!((fold_and_count().await, world.service.damage.count()), (3, 2));
    assert_eq!(
        all_records(&*world.store).await.iter().filter(|record| record.kind == "journal-entry").count(),
        2
    );

    damage(&*world.store, "journal", "fold").await;
    add("4", entry(0).to_string()).await;
    assert_eq!(fold_and_count().await, 6);
}

#[tokio::test]
async fn a_loop_that_panics_is_restarted_and_shows_in_health_and_metrics() {
    let world = World::new(Host::Serve).await;
    let admin = Client::new(&serve(world.instance(Settings::default())).await).with_key(ADMIN_KEY);
    assert_eq!(admin.get("/api/health").await.is(200), json!({ "status": "ok" }));
    admin.link("a", json!({ "url": "https://bad.example/" })).await;
    let block =
        async |entry: &str| admin.post("/api/v1/blocklist", json!({ "entries": [entry] })).await.is(202);

    world.store.scans_to_panic.store(1, SeqCst);
    block("bad.example").await;
    eventually("the job is done", async || (admin.head("/a").await.status == 410).then_some(())).await;
    assert_eq!(
        admin.get("/api/health").await.is(200),
        json!({ "status": "degraded", "restarted": ["jobs"] })
    );
    assert!(
        admin
            .get("/api/metrics")
            .await
            .text()
            .contains("shortstop_background_panics_total{loop=\"jobs\"} 1\n")
    );

    world.store.scans_to_panic.store(2, SeqCst);
    block("worse.example").await;
    let failing = async || Some(admin.get("/api/health").await).filter(|reply| reply.status != 200);
    eventually("health fails", failing).await.is_problem(503, "background_failing");
    world.clock.advance(15 * 60);
    assert_eq!(admin.get("/api/health").await.is(200), json!({ "status": "ok" }));
}

on_both_hosts!(
    lists_and_exports_go_on_past_a_damaged_link_and_name_it,
    counting_goes_on_past_damaged_counts,
    a_fold_goes_on_past_damaged_entries_and_its_own_damaged_place,
);
