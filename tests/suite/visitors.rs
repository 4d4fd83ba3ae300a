//! What is made of a visitor: their agent, their country, a prefetch, and the scan of a QR code.

use serde_json::{Value, json};
use shortstop_tests::deployment::{Deployment, Host};
use shortstop_tests::gateway::{ADDRESS_HEADER, COUNTRY_HEADER};
use shortstop_tests::server::Server;

const AGENTS: &str = include_str!("../fixtures/user-agents.tsv");
/// Registered in Japan. It is only ever the text of a header.
const IN_JAPAN: &str = "133.11.0.1";

fn by_country() -> Value {
    json!({ "rules": [{ "country": "JP", "url": "https://example.com/jp" }] })
}

fn clicks_named(breakdown: &Value, name: &str) -> u64 {
    let count = breakdown.as_array().unwrap().iter().find(|count| count["name"] == name);
    count.map_or(0, |count| count["clicks"].as_u64().unwrap())
}

async fn every_sample_agent_is_read_rightly(host: Host) {
    let shortstop = Deployment::start(host).await;
    let rules = ["ios", "android"]
        .map(|device| json!({ "device": device, "url": format!("https://example.com/{device}") }));
    for (number, row) in AGENTS.lines().enumerate().skip(1) {
        let [_, right, agent] = row.split('\t').collect::<Vec<_>>().try_into().unwrap();
        shortstop.admin.link(&format!("row{number}"), json!({ "rules": rules })).await;
        let answer = shortstop.visitor.with("user-agent", agent).get(&format!("/row{number}")).await;
        let stats =
            shortstop.stats_after(&shortstop.admin, &format!("/api/v1/links/row{number}/stats"), 1).await;
        match right.split(' ').collect::<Vec<_>>()[..] {
            ["person"] => assert_eq!(stats["clicks"], 1, "{agent}"),
            ["bot"] => assert_eq!(stats["bots"], 1, "{agent}"),
            ["browser", name] => assert_eq!(clicks_named(&stats["browsers"], name), 1, "{agent}"),
            [device, "rule"] => answer.leads_to(&format!("https://example.com/{device}")),
            _ => panic!("no check for {right}"),
        }
    }
}

async fn the_built_in_table_places_whom_nothing_else_does(host: Host) {
    let places = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/places.mmdb");
    for variables in [&[][..], &[("SHORTSTOP_GEOIP", places)]] {
        let shortstop = Deployment::with(host, variables).await;
        shortstop.admin.link("sale", json!({})).await;
        let visitor = shortstop.visitor.with(ADDRESS_HEADER, IN_JAPAN);
        visitor.get("/sale").await.is(302);
        visitor.with(COUNTRY_HEADER, "FR").get("/sale").await.is(302);
        let stats = shortstop.stats_after(&shortstop.admin, "/api/v1/links/sale/stats", 2).await;
        assert_eq!(["JP", "FR"].map(|country| clicks_named(&stats["countries"], country)), [1, 1]);
    }
}

#[tokio::test]
async fn with_default_settings_a_visitor_has_a_country_and_a_proxy_has_none() {
    let data = tempfile::tempdir().unwrap();
    let server = Server::on_folder(data.path(), &[]).await;
    let (admin, from) = (server.admin(), |list: &str| server.visitor().with("x-forwarded-for", list));
    admin.link("sale", by_country()).await;

    from(IN_JAPAN).get("/sale").await.leads_to("https://example.com/jp");
    // A CDN's node in Japan, in front of the proxy on loopback.
    from(&format!("198.51.100.7, {IN_JAPAN}")).get("/sale").await.leads_to("https://example.com/sale");
    from(IN_JAPAN)
        .with("cf-connecting-ip", "198.51.100.7")
        .get("/sale")
        .await
        .leads_to("https://example.com/sale");

    let counted = async || {
        Some(admin.get("/api/v1/links/sale/stats").await.is(200)).filter(|stats| stats["clicks"] == 3)
    };
    let stats = shortstop_tests::eventually("the clicks are counted", counted).await;
    assert_eq!(["JP", "unknown"].map(|country| clicks_named(&stats["countries"], country)), [1, 2]);
}

async fn a_prefetch_is_declined_and_the_visit_counts(host: Host) {
    let shortstop = Deployment::start(host).await;
    let (admin, visitor) = (&shortstop.admin, &shortstop.visitor);
    admin.link("sale", json!({})).await;
    for (name, value) in [
        ("sec-purpose", "prefetch"),
        ("sec-purpose", "prefetch;prerender"),
        ("purpose", "prefetch"),
        ("x-moz", "prefetch"),
        ("x-purpose", "preview"),
    ] {
        let answer = visitor.with(name, value).get("/sale").await;
        assert_eq!((answer.status, answer.header("cache-control")), (419, "no-store"), "{name}");
    }
    visitor.with("purpose", "billing").get("/sale").await.leads_to("https://example.com/sale");
    let stats = shortstop.stats_after(admin, "/api/v1/links/sale/stats", 1).await;
    assert_eq!(json!([stats["clicks"], stats["bots"]]), json!([1, 0]));

    for path in ["/api/v1/links/sale", "/app", "/app/", "/app/sign-in"] {
        let usual = admin.get(path).await.status;
        assert_eq!(admin.with("sec-purpose", "prefetch").get(path).await.status, usual, "{path}");
    }
}

#[tokio::test]
async fn a_declined_prefetch_is_no_error_in_the_metrics() {
    let shortstop = Deployment::start(Host::Serve).await;
    assert_eq!(shortstop.visitor.with("sec-purpose", "prefetch").get("/sale").await.status, 419);
    let metrics = shortstop.admin.get("/api/metrics").await.text();
    for line in [
        "shortstop_prefetches_declined_total 1",
        r#"shortstop_requests_total{kind="visit",status="4xx"} 0"#,
        r#"shortstop_requests_total{kind="visit",status="5xx"} 0"#,
    ] {
        assert!(metrics.lines().any(|found| found == line), "{line} in {metrics}");
    }
}

async fn the_qr_mark_reaches_the_click_and_goes_no_further(host: Host) {
    let shortstop = Deployment::start(host).await;
    let (admin, visitor) = (&shortstop.admin, &shortstop.visitor);
    admin.link("open", json!({ "forward_query": true })).await;
    for (query, forwarded) in [("_qr", ""), ("_qr=", ""), ("a=%2f+|&_qr&b", "?a=%2f+|&b")] {
        visitor
            .get(&format!("/open?{query}"))
            .await
            .leads_to(&format!("https://example.com/open{forwarded}"));
    }
    assert!(visitor.get("/open+?_qr").await.text().contains(r#"href="/open?_qr""#));

    admin.link("gated", json!({ "forward_query": true, "password": "sesame" })).await;
    // Without an action, a form is posted to the page's own address, query and all.
    assert!(visitor.get("/gated?_qr").await.text().contains(r#"<form method="post">"#));
    let passed = visitor.submit("/gated?_qr&a=1", "password=sesame").await;
    assert_eq!((passed.status, passed.header("location")), (303, "https://example.com/gated?a=1"));

    admin.link("plain", json!({})).await;
    let scanned = visitor.get("/plain?_qr").await;
    assert_eq!(scanned.header("cache-control").starts_with("s-maxage="), host == Host::Lambda);
}

on_both_hosts!(
    every_sample_agent_is_read_rightly,
    the_built_in_table_places_whom_nothing_else_does,
    a_prefetch_is_declined_and_the_visit_counts,
    the_qr_mark_reaches_the_click_and_goes_no_further,
);
