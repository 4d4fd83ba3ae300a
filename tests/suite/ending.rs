//! Where a link leads once it has expired or is used up.

use serde_json::{Value, json};
use shortstop_shared::store::{Key, Record};
use shortstop_tests::deployment::{Deployment, Host};

use crate::caching::no_store;

const DOMAIN: &str = "/api/v1/domains/127.0.0.1";

async fn import_expired(shortstop: &Deployment, alias: &str, mut row: Value) -> Value {
    (row["alias"], row["url"], row["expires_at"]) = (json!(alias), json!("example.com"), json!("2020-01-01"));
    shortstop.admin.post("/api/v1/import", json!({ "links": [row] })).await.is(200)["results"][0]["status"]
        .take()
}

async fn answer(shortstop: &Deployment, path: &str) -> (u16, String) {
    shortstop.propagate();
    let reply = shortstop.visitor.get(path).await;
    (reply.status, reply.header("location").trim_prefix("https://example.org/").to_owned())
}

async fn an_ended_link_leads_on_without_a_click_unless_it_is_deleted_or_taken_down(host: Host) {
    let shortstop = &Deployment::start(host).await;
    let (admin, visitor) = (&shortstop.admin, &shortstop.visitor);
    admin
        .link("once", json!({ "max_clicks": 1, "ended_url": "example.org/sold-out", "forward_path": true }))
        .await;
    visitor.submit("/once", "").await.is(303);
    assert_eq!(answer(shortstop, "/once/below").await, (307, "sold-out".into()));
    assert_eq!(visitor.get("/once").await.header("cache-control"), no_store(host));
    let late = visitor.submit("/once", "password=secret").await;
    assert_eq!((late.status, late.header("location")), (302, "https://example.org/sold-out"));
    let preview = visitor.get("/once+").await.text();
    assert!(preview.contains("example.org/sold-out") && !preview.contains("example.com"), "{preview}");
    visitor.submit("/once+", "note=bad").await.is(200);
    assert_eq!(shortstop.stats_after(admin, "/api/v1/links/once/stats", 1).await["clicks"], 1);

    assert_eq!(import_expired(shortstop, "old", json!({ "ended_url": "example.org/over" })).await, 201);
    assert_eq!(answer(shortstop, "/old").await, (307, "over".into()));
    let stored = shortstop.store().get_record(Key::new("link#0#old", "link")).await.unwrap().unwrap();
    assert_eq!((stored.ttl, stored.version), (None, 2));
    admin.patch(DOMAIN, json!({ "ended_url": "example.org/default" })).await.is(200);
    admin.delete("/api/v1/links/old").await.is(204);
    admin.put("/api/v1/links/once/takedown", json!({})).await.is(204);
    assert_eq!([answer(shortstop, "/old").await.0, answer(shortstop, "/once").await.0], [410; 2]);
}

async fn a_domains_default_outlasts_the_link_only_where_the_claim_says_that_it_expired(host: Host) {
    let shortstop = &Deployment::start(host).await;
    shortstop.admin.patch(DOMAIN, json!({ "ended_url": "example.org/default" })).await.is(200);
    let codes = ["expired", "deleted", "deleted-later", "taken-down", "released"];
    for code in codes {
        import_expired(shortstop, code, json!({ "forward_path": code == "expired" })).await;
    }
    assert_eq!(answer(shortstop, "/released").await, (307, "default".into()));
    shortstop.admin.delete("/api/v1/links/deleted").await.is(204);
    for code in codes {
        shortstop.remove_by_ttl(code).await;
    }
    shortstop.admin.delete("/api/v1/links/deleted-later").await.is(204);
    shortstop.admin.put("/api/v1/links/taken-down/takedown", json!({})).await.is(204);
    let claim = shortstop.store().get_record(Key::new("link#0#released", "claim")).await.unwrap().unwrap();
    let as_released = Record { body: claim.body.replace(",\"end\":\"expiry\"", ""), ..claim };
    shortstop.store().overwrite(vec![as_released]).await.unwrap();
    // So that `serve` forgets its copy.
    shortstop.admin.put("/api/v1/links/released/takedown", json!({})).await.is(204);
    shortstop.admin.delete("/api/v1/links/released/takedown").await.is(204);

    assert_eq!(answer(shortstop, "/expired/below").await, (307, "default".into()));
    for code in &codes[1..] {
        assert_eq!(answer(shortstop, &format!("/{code}")).await.0, 410, "{code}");
    }
}

async fn an_ended_url_is_screened_and_swept_as_any_destination(host: Host) {
    let shortstop = &Deployment::start(host).await;
    let (admin, bad) = (&shortstop.admin, json!({ "ended_url": "bad.example.org" }));
    for code in ["swept", "hidden"] {
        import_expired(shortstop, code, bad.clone()).await;
    }
    admin.patch(DOMAIN, bad.clone()).await.is(200);
    shortstop
        .finish(
            &admin.post("/api/v1/blocklist", json!({ "entries": ["bad.example.org"] })).await.is(202)["job"],
        )
        .await;
    assert_eq!(admin.get("/api/v1/links/swept").await.is(200)["status"], "taken_down");
    assert_eq!(admin.get("/api/v1/domains").await.is(200)["domains"][0]["ended_url"], Value::Null);

    admin.delete("/api/v1/links/hidden/takedown").await.is_problem(422, "blocked");
    admin.patch(DOMAIN, bad.clone()).await.is_problem(422, "blocked");
    assert_eq!(import_expired(shortstop, "refused", bad.clone()).await, 422);
    assert_eq!(
        import_expired(shortstop, "deleted", json!({ "ended_url": "bad.example.org", "status": "deleted" }))
            .await,
        201
    );
    admin.edit("deleted", json!({ "deleted": false })).await.is_problem(422, "blocked");
    admin.link("live", json!({})).await;
    admin.edit("live", bad).await.is_problem(422, "blocked");
    admin
        .edit("live", json!({ "ended_url": format!("{}/live", shortstop.url) }))
        .await
        .is_problem(400, "own_address");
    assert_eq!(admin.edit("live", json!({ "ended_url": "data:,x" })).await.is(400)["field"], "ended_url");
}

on_both_hosts!(
    an_ended_link_leads_on_without_a_click_unless_it_is_deleted_or_taken_down,
    a_domains_default_outlasts_the_link_only_where_the_claim_says_that_it_expired,
    an_ended_url_is_screened_and_swept_as_any_destination,
);
