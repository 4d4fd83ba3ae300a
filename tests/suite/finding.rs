//! Filters, sorting, totals and tags through the API, and the catalog's files on AWS.

use serde_json::{Value, json};
use shortstop_tests::client::Client;
use shortstop_tests::deployment::{Deployment, Host};
use shortstop_tests::proxy::Proxy;
use shortstop_tests::server::Server;
use shortstop_tests::{ADMIN_KEY, emulator};

async fn total(client: &Client, query: &str) -> Value {
    client.get(&format!("/api/v1/links?{query}")).await.is(200)["total"].clone()
}

async fn a_campaign_learns_who_has_not_opened_their_link(host: Host) {
    let shortstop = Deployment::start(host).await;
    let (owner, _) = shortstop.account("Owner").await;
    for (code, tags) in
        [("ann", json!(["sms", "vip"])), ("bob", json!(["SMS"])), ("cy", json!(["sms"])), ("dee", json!([]))]
    {
        owner.link(code, json!({ "tags": tags, "metadata": { "customer": format!("c-{code}") } })).await;
    }
    let old = json!({ "alias": "old", "url": "https://shop.example/café", "clicks": 9, "created_at": "2020-01-01" });
    owner.post("/api/v1/import", json!({ "links": [old] })).await.is(200);
    shortstop.visitor.get("/bob").await.is(302);
    shortstop.stats_after(&owner, "/api/v1/stats", 1).await;
    for (query, expected) in [
        ("tag=sms&clicked=false", &["cy", "ann"][..]),
        ("tag=sms&tag=vip", &["ann"]),
        ("tag=vip&tag=none&tag_match=any", &["ann"]),
        ("untagged=true&sort=code&order=asc", &["dee", "old"]),
        ("clicked=true&sort=clicks", &["old", "bob"]),
        ("clicked=true&sort=last_clicked", &["bob", "old"]),
        ("q=CAFÉ&host=shop.example&created_to=2020-01-01&created_by=me", &["old"]),
        ("metadata=customer:c-cy", &["cy"]),
        ("q=c-de", &["dee"]),
    ] {
        assert_eq!(owner.codes(&format!("{query}&limit=1")).await, expected, "{query}");
        assert_eq!(total(&owner, query).await, expected.len(), "{query}");
    }
    let links = owner.all_links("clicked=true").await;
    assert!(links[0]["last_clicked"].is_string() && links[1]["last_clicked"].is_null(), "{links:?}");
    let tags =
        json!([{ "name": "SMS", "links": 3, "clicks": 1 }, { "name": "vip", "links": 1, "clicks": 0 }]);
    assert_eq!(owner.get("/api/v1/tags").await.is(200)["tags"], tags);

    let everywhere = "all_workspaces=true&host=*.shop.example";
    assert_eq!(shortstop.admin.codes(everywhere).await, ["old"]);
    owner.get(&format!("/api/v1/links?{everywhere}")).await.is_problem(403, "admin_only");
    let cursor = owner.get("/api/v1/links?limit=1").await.is(200)["next_cursor"].take();
    for (query, code) in [
        ("sort=size", "invalid_query"),
        ("clicked=maybe", "invalid_query"),
        ("created_from=soon", "invalid_date"),
        ("host=a/b", "invalid_host"),
        ("domain=none.example", "unknown_domain"),
        (&format!("sort=code&cursor={}", cursor.as_str().unwrap()), "invalid_cursor"),
    ] {
        owner.get(&format!("/api/v1/links?{query}")).await.is_problem(400, code);
    }
}

#[tokio::test]
async fn on_aws_the_files_are_in_the_bucket_and_are_rebuilt_when_lost() {
    let proxy = Proxy::start().await;
    let shortstop = Deployment::through(Host::Lambda, Some(&proxy.url), &[]).await;
    let (admin, stack) = (&shortstop.admin, shortstop.stack());
    let row = |n| json!({ "alias": format!("n{n}"), "url": "https://example.com", "created_at": "2020-01-01", "clicks": n });
    admin.post("/api/v1/import", json!({ "links": (0..60).map(row).collect::<Vec<_>>() })).await.is(200);
    stack.run_jobs().await;
    let is_catalogs = |name: &String| name.starts_with("files/catalog/");
    let files = || stack.s3.contents.lock().objects.keys().filter(|name| is_catalogs(name)).count();
    assert_eq!(files(), 2);
    admin.edit("n7", json!({ "title": "Needle" })).await.is(200);
    let search = "q=needle&sort=clicks";
    assert_eq!(admin.codes(search).await, ["n7"]);
    proxy.take_calls();
    stack.s3.contents.lock().requests.clear();
    assert_eq!(total(admin, search).await, 1);
    assert!(proxy.take_calls().iter().map(|call| call.capacity_units).sum::<f64>() < 20.0);
    assert_eq!(stack.s3.contents.lock().requests.len(), 0);

    // `serve` finds them through the table, and shows no wrong count of clicks if it may not read them.
    let table = shortstop.location.strip_prefix("table:").unwrap();
    let settings =
        [("AWS_ENDPOINT_URL_S3", stack.s3.server.url.as_str()), ("SHORTSTOP_ADMIN_KEY", ADMIN_KEY)];
    let server = Server::on_table(emulator::url(), table, &settings).await;
    stack.s3.contents.lock().denies_access = true;
    server.admin().get("/api/v1/links").await.is(503);
    stack.s3.contents.lock().denies_access = false;
    assert_eq!(total(&server.admin(), "clicked=true").await, 59);
    drop(server);

    stack.s3.contents.lock().objects.retain(|name, _| !is_catalogs(name));
    stack.recycle();
    assert_eq!(
        (admin.codes(search).await, total(admin, "clicked=true").await),
        (vec!["n7".to_owned()], json!(59))
    );
    stack.run_jobs().await;
    assert_eq!(files(), 2);
    assert_eq!(admin.codes("sort=clicks&limit=1000").await[0], "n59");
}

on_both_hosts!(a_campaign_learns_who_has_not_opened_their_link);
