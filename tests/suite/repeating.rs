//! `reuse`, `Idempotency-Key`, batches and imports.

use std::collections::HashSet;

use futures_util::future::join_all;
use serde_json::{Value, json};
use shortstop_tests::client::{Client, Reply};
use shortstop_tests::deployment::{Deployment, Host};

fn statuses(reply: &Reply) -> Vec<u64> {
    reply.is(200)["results"]
        .as_array()
        .unwrap()
        .iter()
        .map(|result| result["status"].as_u64().unwrap())
        .collect()
}

async fn race_gives_one_link(client: &Client, body: Value) {
    let replies = join_all((0..20).map(|_| client.create(body.clone()))).await;
    let count = |status| replies.iter().filter(|reply| reply.status == status).count();
    assert_eq!((count(201), count(200)), (1, 19));
    assert_eq!(replies.iter().map(|reply| reply.json()["code"].clone()).collect::<HashSet<_>>().len(), 1);
}

async fn twenty_racing_repeats_give_one_link(host: Host) {
    let shortstop = Deployment::start(host).await;
    let keyed = |key| shortstop.admin.with("idempotency-key", key);
    race_gives_one_link(&shortstop.admin, json!({ "url": "https://example.com/1", "reuse": true })).await;
    race_gives_one_link(
        &shortstop.admin,
        json!({ "url": "https://example.com/2", "reuse": true, "alias": "a" }),
    )
    .await;
    race_gives_one_link(&keyed("k1"), json!({ "url": "https://example.com/3" })).await;
    race_gives_one_link(&keyed("k2"), json!({ "url": "https://example.com/4", "alias": "b", "reuse": true }))
        .await;
    assert_eq!(shortstop.admin.codes("").await.len(), 4);
}

async fn reuse_takes_only_the_callers_live_unedited_link_with_the_same_options(host: Host) {
    let shortstop = Deployment::start(host).await;
    let (admin, (stranger, _)) = (&shortstop.admin, shortstop.account("Stranger").await);
    let body = json!({ "url": "https://example.com/a", "tags": ["x", "y"], "reuse": true });
    let first = admin.create(body.clone()).await.is(201);
    assert_eq!(
        admin.create(json!({ "url": " EXAMPLE.com/a", "tags": ["y", "x"], "reuse": true })).await.is(200),
        first
    );

    stranger.create(body.clone()).await.is(201);
    for (field, value) in [
        ("title", json!("T")),
        ("expires_in", json!("1d")),
        ("password", json!("one")),
        ("password", json!("two")),
    ] {
        let mut other = body.clone();
        other[field] = value;
        let created = admin.create(other.clone()).await.is(201);
        assert_eq!(admin.create(other).await.is(200), created);
    }
    admin.edit(first["code"].as_str().unwrap(), json!({ "url": "https://example.org" })).await.is(200);
    let second = admin.create(body.clone()).await.is(201);
    admin.delete(&format!("/api/v1/links/{}", second["code"].as_str().unwrap())).await.is(204);
    admin.create(body).await.is(201);
}

async fn a_replay_returns_the_link_as_it_now_is_and_another_body_is_refused(host: Host) {
    let shortstop = Deployment::start(host).await;
    let keyed = shortstop.admin.with("idempotency-key", "order-7");
    let body = json!({ "url": "https://example.com/a", "alias": "a", "password": "open sesame" });
    keyed.create(body.clone()).await.is(201);
    shortstop.admin.delete("/api/v1/links/a").await.is(204);
    shortstop.admin.post("/api/v1/blocklist", json!({ "entries": ["example.org"] })).await.is(202);

    assert_eq!(keyed.create(body.clone()).await.is(200)["status"], "deleted");
    shortstop.visitor.get("/a").await.is(410);
    for (field, value) in [("url", "https://example.net"), ("alias", "b"), ("password", "another")] {
        let mut other = body.clone();
        other[field] = json!(value);
        keyed.create(other).await.is_problem(409, "idempotency_conflict");
    }
    keyed.post("/api/v1/batch", json!({ "links": [body] })).await.is_problem(409, "idempotency_conflict");
    let (stranger, _) = shortstop.account("Stranger").await;
    stranger
        .with("idempotency-key", "order-7")
        .create(json!({ "url": "https://example.com/a" }))
        .await
        .is(201);
    assert!(shortstop.records().await.iter().all(|record| !record.body.contains("sesame")));
}

async fn one_bad_row_stops_no_other_and_a_retried_batch_makes_nothing_twice(host: Host) {
    let shortstop = Deployment::start(host).await;
    let keyed = shortstop.admin.with("idempotency-key", "campaign");
    let rows = json!({ "links": [
        { "url": "https://example.com/same" },
        { "url": "not a url" },
        { "url": "https://example.com/first", "alias": "a" },
        { "url": "https://example.com/second", "alias": "a" },
        7,
        { "url": "https://example.com/same", "clicks": 5 },
        { "url": "https://example.com/same" },
    ] });
    let racing = join_all((0..4).map(|_| keyed.post("/api/v1/batch", rows.clone()))).await;
    let retried = keyed.post("/api/v1/batch", rows).await;

    assert_eq!(statuses(&retried), [200, 400, 200, 409, 400, 400, 200]);
    assert_eq!(racing.iter().flat_map(statuses).filter(|status| *status == 201).count(), 3);
    assert_eq!(retried.json()["results"][0]["link"], racing[0].json()["results"][0]["link"]);
    assert_eq!(retried.json()["results"][1]["error"]["code"], "invalid_url");
    assert_eq!(shortstop.admin.codes("").await.len(), 3);
    shortstop.visitor.get("/a").await.leads_to("https://example.com/first");
    keyed.post("/api/v1/batch", json!({ "links": [] })).await.is_problem(409, "idempotency_conflict");
}

async fn a_batch_keeps_to_its_limits(host: Host) {
    let shortstop = Deployment::start(host).await;
    let batch = async |count, path: String| {
        let rows = vec![json!({ "url": format!("https://example.com/{path}") }); count];
        shortstop.admin.post("/api/v1/batch", json!({ "links": rows })).await
    };
    batch(1_001, String::new()).await.is_problem(413, "too_large");
    batch(300, "a".repeat(8_000)).await.is_problem(413, "too_large");
    assert!(shortstop.admin.codes("").await.is_empty());

    // Escaping makes each of these three times as long.
    let swollen = batch(700, "ü".repeat(1_300)).await;
    assert!(swollen.body.len() < 4_000_000);
    assert_eq!(statuses(&swollen).into_iter().collect::<HashSet<_>>(), HashSet::from([201, 503]));
    assert_eq!(swollen.json()["results"][699]["error"]["code"], "not_attempted");
}

async fn an_import_keeps_a_links_past_and_never_revives_it(host: Host) {
    let shortstop = Deployment::start(host).await;
    let rows = json!({ "links": [
        { "url": "example.com", "alias": "R+D", "created_at": "2015-02-12T00:35:39Z", "clicks": 910, "domain": "old.example" },
        { "url": "example.com", "alias": "ended", "expires_at": "2012-01-01" },
        { "url": "example.com", "alias": "said-ended", "status": "expired" },
        { "url": "example.com", "alias": "deleted", "status": "deleted" },
        { "url": "example.com", "alias": "paused", "status": "paused" },
        { "url": "example.com", "alias": "spent", "max_clicks": 3, "clicks_left": 0 },
        { "url": "example.com", "key": "row 7" },
        { "url": "example.com", "clicked": 1 },
    ] });
    let first = shortstop.admin.post("/api/v1/import", rows.clone()).await;
    assert_eq!(statuses(&first), [201, 201, 201, 201, 201, 201, 201, 400]);
    assert_eq!(
        statuses(&shortstop.admin.post("/api/v1/import", rows).await),
        [200, 200, 200, 200, 200, 200, 200, 400]
    );

    let link = shortstop.admin.get("/api/v1/links/R+D").await.is(200);
    assert_eq!(
        json!([link["created_at"], link["clicks"], link["expires_at"]]),
        json!(["2015-02-12T00:35:39Z", 910, null])
    );
    assert!(first.json()["results"][6]["link"]["expires_at"].is_string());
    for (code, status) in
        [("R+D", 302), ("ended", 410), ("said-ended", 410), ("deleted", 410), ("paused", 404), ("spent", 410)]
    {
        shortstop.visitor.get(&format!("/{code}")).await.is(status);
    }
    // DynamoDB would ignore a TTL from years ago.
    let now = jiff::Timestamp::now().as_second();
    assert!(shortstop.records().await.iter().all(|record| record.ttl.is_none_or(|ttl| ttl > now)));
}

async fn a_create_only_key_learns_nothing_of_existing_links(host: Host) {
    let shortstop = Deployment::start(host).await;
    let owner = &shortstop.admin;
    let key = owner.post("/api/v1/keys", json!({ "name": "form", "scope": "create_only" })).await.is(201);
    let form = shortstop.visitor.with_key(key["key"].as_str().unwrap());
    let import = async |row| {
        form.post("/api/v1/import", json!({ "links": [row] })).await.is(200)["results"][0].clone()
    };

    owner.link("secret", json!({ "url": "https://example.com/hidden", "password": "sesame" })).await;
    for url in ["https://example.com/guess", "https://example.com/hidden"] {
        let result = import(json!({ "url": url, "alias": "secret" })).await;
        assert!(
            result["error"]["code"] == "alias_taken" && !result.to_string().contains("hidden"),
            "{result}"
        );
    }

    let reused = json!({ "url": "https://example.com/plan", "reuse": true });
    let (theirs, own) =
        (owner.create(reused.clone()).await.is(201), form.create(reused.clone()).await.is(201));
    assert_ne!(theirs["code"], own["code"]);
    shortstop.visitor.get(&format!("/{}", own["code"].as_str().unwrap())).await.is(302);
    shortstop.stats_after(owner, "/api/v1/stats", 1).await;
    assert_eq!(form.create(reused).await.is(200), own);

    let request = json!({ "url": "https://example.com/order" });
    owner.with("idempotency-key", "theirs").create(request.clone()).await.is(201);
    form.with("idempotency-key", "theirs")
        .create(request.clone())
        .await
        .is_problem(409, "idempotency_conflict");
    let retrying = form.with("idempotency-key", "own");
    let made = retrying.create(request.clone()).await.is(201);
    assert_eq!(retrying.create(request.clone()).await.is(200), made);
    owner.edit(made["code"].as_str().unwrap(), json!({ "url": "https://example.com/hidden" })).await.is(200);
    assert!(!retrying.create(request).await.is_problem(409, "link_differs").contains("hidden"));
}

on_both_hosts!(
    a_create_only_key_learns_nothing_of_existing_links,
    twenty_racing_repeats_give_one_link,
    reuse_takes_only_the_callers_live_unedited_link_with_the_same_options,
    a_replay_returns_the_link_as_it_now_is_and_another_body_is_refused,
    one_bad_row_stops_no_other_and_a_retried_batch_makes_nothing_twice,
    a_batch_keeps_to_its_limits,
    an_import_keeps_a_links_past_and_never_revives_it,
);
