//! Reading, editing, deleting and restoring links.

use futures_util::future::join_all;
use serde_json::{Value, json};
use shortstop_tests::deployment::{Deployment, Host};

async fn an_absent_field_is_unchanged_and_null_clears_it(host: Host) {
    let shortstop = Deployment::start(host).await;
    let admin = &shortstop.admin;
    let mut expected = admin.link("größe", json!({ "title": "Title", "tags": ["a"] })).await;
    shortstop.visitor.get("/größe").await.is(302);

    (expected["url"], expected["revision"]) = (json!("https://example.org/"), json!(2));
    let mut edited = admin.edit("größe", json!({ "url": "example.org" })).await.is(200);
    edited["clicks"] = json!(0);
    assert_eq!(edited, expected);
    shortstop.propagate();
    shortstop.visitor.get("/größe").await.leads_to("https://example.org/");

    admin.edit("größe", json!({ "title": null, "tags": null, "expires_at": null })).await.is(200);
    let link = admin.get("/api/v1/links/größe").await.is(200);
    assert_eq!(
        [&link["title"], &link["tags"], &link["expires_at"]],
        [&Value::Null, &json!([]), &Value::Null]
    );
    assert_eq!(shortstop.records().await.iter().find(|record| record.kind == "link").unwrap().ttl, None);

    admin.edit("größe", json!({ "url": null })).await.is_problem(400, "invalid_body");
    admin.edit("größe", json!({ "alias": "other" })).await.is_problem(400, "invalid_body");
    admin
        .edit("größe", json!({ "title": "Kept out", "url": "ftp://x" }))
        .await
        .is_problem(400, "invalid_url");
    admin.edit("nothing", json!({})).await.is_problem(404, "not_found");
    assert_eq!(admin.edit("größe", json!({})).await.is(200)["revision"], 3);
}

async fn a_link_can_be_paused_deleted_restored_and_extended(host: Host) {
    let shortstop = Deployment::start(host).await;
    let admin = &shortstop.admin;
    let row = json!({ "alias": "a", "url": "https://example.com", "expires_at": "2020-01-01" });
    admin.post("/api/v1/import", json!({ "links": [row] })).await.is(200);
    let visit = async || {
        shortstop.propagate();
        shortstop.visitor.get("/a").await.status
    };
    assert_eq!(visit().await, 410);
    for (patch, status, on_visit) in [
        (json!({ "expires_in": "7d" }), "active", 302),
        (json!({ "paused": true }), "paused", 404),
        (json!({ "deleted": true }), "deleted", 410),
        (json!({ "title": "Still deleted" }), "deleted", 410),
        (json!({ "deleted": false }), "paused", 404),
        (json!({ "paused": false }), "active", 302),
    ] {
        assert_eq!(admin.edit("a", patch.clone()).await.is(200)["status"], status, "{patch}");
        assert_eq!(visit().await, on_visit, "{patch}");
    }
    for _ in 0..2 {
        admin.delete("/api/v1/links/a").await.is(204);
    }
    assert_eq!(visit().await, 410);
    admin.create(json!({ "alias": "a", "url": "https://example.com" })).await.is_problem(409, "alias_taken");
}

async fn simultaneous_edits_lose_nothing(host: Host) {
    let shortstop = Deployment::start(host).await;
    shortstop.admin.link("a", json!({ "expires_in": "30d" })).await;
    let patches = [
        ("url", json!("https://example.org/")),
        ("title", json!("Title")),
        ("tags", json!(["tag"])),
        ("paused", json!(true)),
        ("expires_at", Value::Null),
        ("max_clicks", json!(9)),
    ];
    for reply in
        join_all(patches.iter().map(|(field, value)| shortstop.admin.edit("a", json!({ *field: value }))))
            .await
    {
        reply.is(200);
    }
    let link = shortstop.admin.get("/api/v1/links/a").await.is(200);
    for (field, value) in &patches {
        assert_eq!(&link[field], value);
    }
    assert_eq!(
        shortstop.admin.get("/api/v1/links/a/history").await.is(200)["history"].as_array().unwrap().len(),
        7
    );
}

async fn history_shows_who_changed_what_and_never_a_password(host: Host) {
    let shortstop = Deployment::start(host).await;
    let (owner, account) = shortstop.account("Owner").await;
    owner.link("a", json!({})).await;
    owner.edit("a", json!({ "url": "https://example.org", "password": "open sesame" })).await.is(200);
    owner.delete("/api/v1/links/a").await.is(204);
    shortstop.admin.put("/api/v1/links/a/takedown", json!({ "reason": "Spam" })).await.is(204);

    let (mut entries, mut cursor) = (Vec::new(), json!(""));
    while let Some(next) = cursor.as_str() {
        let page = owner.get(&format!("/api/v1/links/a/history?limit=1&cursor={next}")).await.is(200);
        let [entry] = page["history"].as_array().unwrap().as_slice() else { panic!("{page}") };
        entries.push(entry.clone());
        cursor = page["next_cursor"].clone();
    }
    let summary: Vec<_> = entries.iter().map(|entry| json!([entry["action"], entry["by"]["name"]])).collect();
    assert_eq!(
        json!(summary),
        json!([["taken_down", "Admin"], ["deleted", "Owner"], ["edited", "Owner"], ["created", "Owner"]])
    );
    assert_eq!(entries[2]["by"], json!({ "account": account["id"], "name": "Owner", "via": "first key" }));
    let changes = json!({ "password": { "from": false, "to": true }, "url": { "from": "https://example.com/a", "to": "https://example.org/" } });
    assert_eq!(entries[2]["changes"], changes);
}

async fn a_qr_code_comes_as_svg_or_png(host: Host) {
    let shortstop = Deployment::start(host).await;
    shortstop.admin.link("a", json!({})).await;
    let svg = shortstop.admin.get("/api/v1/links/a/qr").await;
    assert!(svg.header("content-type") == "image/svg+xml" && svg.text().contains("<svg"));
    let png = shortstop.admin.get("/api/v1/links/a/qr?format=png&size=100").await;
    assert!(png.header("content-type") == "image/png" && png.body.starts_with(b"\x89PNG"));
    shortstop.admin.get("/api/v1/links/a/qr?size=99999").await.is_problem(400, "invalid_field");
}

async fn a_new_destination_that_no_visitor_would_reach_is_refused(host: Host) {
    let shortstop = Deployment::start(host).await;
    let (admin, repoint) = (&shortstop.admin, json!({ "url": "https://example.org/new" }));
    let split = json!([{ "split": [{ "url": "example.com/a", "weight": 1 }, { "url": "example.com/b", "weight": 1 }] }]);
    let by_form = json!([{ "device": ["mobile", "tablet"], "url": "example.com/a" }, { "device": "desktop", "url": "example.com/b" }]);
    for (alias, rules) in [("split", split), ("forms", by_form)] {
        let link = admin.link(alias, json!({ "rules": rules })).await;
        admin.edit(alias, repoint.clone()).await.is_problem(400, "overridden_by_rules");
        admin.edit(alias, json!({ "url": "example.org/new", "rules": link["rules"] })).await.is(400);
        admin.edit(alias, json!({ "url": link["url"], "title": "Poster" })).await.is(200);
    }
    crate::shell::Shell::admin(&shortstop.url)
        .run("edit split --url example.org/new")
        .await
        .exits(1)
        .says("rules");
    admin.edit("split", json!({ "url": "example.org/new", "rules": null })).await.is(200);
    shortstop.visitor.get("/split").await.leads_to("https://example.org/new");
    admin.link("some", json!({ "rules": [{ "device": ["ios", "desktop"], "url": "example.com/a" }] })).await;
    admin.edit("some", repoint).await.is(200);
}

on_both_hosts!(
    a_new_destination_that_no_visitor_would_reach_is_refused,
    an_absent_field_is_unchanged_and_null_clears_it,
    a_link_can_be_paused_deleted_restored_and_extended,
    simultaneous_edits_lose_nothing,
    history_shows_who_changed_what_and_never_a_password,
    a_qr_code_comes_as_svg_or_png,
);
