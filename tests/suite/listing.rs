//! Listing and searching.

use serde_json::{Value, json};
use shortstop_tests::deployment::{Deployment, Host};

fn dated(n: usize) -> Value {
    json!({ "alias": format!("n{n}"), "url": "https://example.com", "created_at": format!("2020-01-01T00:{:02}:{:02}Z", n / 60, n % 60) })
}

async fn pages_hold_the_callers_own_links_newest_first(host: Host) {
    let shortstop = Deployment::start(host).await;
    let (owner, _) = shortstop.account("Owner").await;
    owner.post("/api/v1/import", json!({ "links": (0..120).map(dated).collect::<Vec<_>>() })).await.is(200);
    shortstop.admin.link("other", json!({})).await;

    let expected: Vec<_> = (0..120).rev().map(|n| format!("n{n}")).collect();
    for query in ["", "limit=17", "limit=120", "limit=1000"] {
        assert_eq!(owner.codes(query).await, expected, "{query}");
    }
    assert_eq!(owner.get("/api/v1/links").await.is(200)["links"].as_array().unwrap().len(), 50);
    assert_eq!(owner.get("/api/v1/links?limit=120").await.is(200)["next_cursor"], Value::Null);
    assert_eq!(shortstop.admin.codes("").await, ["other"]);
    assert!(shortstop.admin.codes("q=n7").await.is_empty());
}

async fn a_cursor_serves_only_its_own_account(host: Host) {
    let shortstop = Deployment::start(host).await;
    let ((owner, _), (stranger, _)) = (shortstop.account("Owner").await, shortstop.account("Stranger").await);
    owner.post("/api/v1/import", json!({ "links": [dated(1), dated(2)] })).await.is(200);
    let page = owner.get("/api/v1/links?limit=1").await.is(200);
    let cursor = page["next_cursor"].as_str().unwrap();

    let foreign = stranger.get(&format!("/api/v1/links?cursor={cursor}")).await;
    assert_eq!(
        foreign.is_problem(400, "invalid_cursor"),
        stranger.get("/api/v1/links?cursor=junk").await.is_problem(400, "invalid_cursor")
    );
    owner.get(&format!("/api/v1/links?cursor=1A{}", &cursor[2..])).await.is_problem(400, "invalid_cursor");
    for (query, code) in [
        ("limit=0", "invalid_field"),
        ("limit=x", "invalid_query"),
        ("status=gone", "invalid_field"),
        ("tags=a", "invalid_query"),
    ] {
        owner.get(&format!("/api/v1/links?{query}")).await.is_problem(400, code);
    }
}

async fn links_are_found_by_text_tag_and_status(host: Host) {
    let shortstop = Deployment::start(host).await;
    let admin = &shortstop.admin;
    admin
        .link(
            "menu",
            json!({ "url": "https://bücher.example/größe", "title": "Winter Menu", "tags": ["Print"] }),
        )
        .await;
    admin.link("menu2", json!({ "title": "100% _off_", "tags": ["printer"] })).await;
    admin.link("gone", json!({ "tags": ["print"] })).await;
    admin.link("once", json!({ "max_clicks": 1 })).await;
    admin.edit("menu2", json!({ "paused": true })).await.is(200);
    admin.delete("/api/v1/links/gone").await.is(204);
    shortstop.visitor.submit("/once", "").await.is(303);

    let by_short_url = format!("q={}/menu", shortstop.url);
    for (query, expected) in [
        ("", &["once", "menu2", "menu"][..]),
        ("q=menu", &["menu2", "menu"]),
        ("q=MENU+winter", &["menu"]),
        ("q=GRÖßE+bücher", &["menu"]),
        ("q=%25+_", &["menu2"]),
        (&by_short_url, &["menu"]),
        ("tag=print", &["menu"]),
        ("tag=print&status=all", &["gone", "menu"]),
        ("status=paused", &["menu2"]),
        ("status=used_up", &["once"]),
        ("status=active", &["menu"]),
    ] {
        assert_eq!(admin.codes(query).await, expected, "{query}");
    }
    assert_eq!(admin.codes("q=menu&limit=1").await, ["menu", "menu2"]);
}

async fn a_page_of_long_urls_stays_under_four_megabytes(host: Host) {
    let shortstop = Deployment::start(host).await;
    let rows = vec![json!({ "url": format!("https://example.com/{}", "a".repeat(8_000)) }); 200];
    for _ in 0..3 {
        shortstop.admin.post("/api/v1/batch", json!({ "links": rows })).await.is(200);
    }
    assert!(shortstop.admin.get("/api/v1/links?limit=1000").await.body.len() < 4_000_000);
    assert_eq!(shortstop.admin.codes("limit=1000").await.len(), 600);
}

on_both_hosts!(
    pages_hold_the_callers_own_links_newest_first,
    a_cursor_serves_only_its_own_account,
    links_are_found_by_text_tag_and_status,
    a_page_of_long_urls_stays_under_four_megabytes,
);
