//! Following links.

use std::time::Duration;

use http::Method;
use serde_json::{Map, json};
use shortstop_tests::deployment::{Deployment, Host};
use shortstop_tests::stack::Stack;
use shortstop_tests::{ADMIN_KEY, emulator, gateway};

use crate::caching::no_store;

async fn a_visit_is_forgiven_its_spelling(host: Host) {
    let shortstop = Deployment::start(host).await;
    for alias in ["sale", "café", "v1.2", "apple"] {
        shortstop.admin.link(alias, json!({ "url": format!("https://example.com/{}", alias.len()) })).await;
    }
    for path in [
        "/sale",
        "/sale/",
        "/sale.",
        "/sale),",
        "/sale%20",
        "/SALE",
        "/sale?utm_source=sms",
        "/%73ale",
        "/v1.2.",
    ] {
        shortstop.visitor.get(path).await.leads_to("https://example.com/4");
    }
    for path in ["/caf%C3%A9", "/cafe%CC%81", "/CAF%C3%89", "/apple"] {
        shortstop.visitor.get(path).await.leads_to("https://example.com/5");
    }
    let head = shortstop.visitor.head("/sale").await;
    head.leads_to("https://example.com/4");
    let expected = if host == Host::Lambda { "s-maxage=" } else { "no-store" };
    assert!(head.header("cache-control").starts_with(expected), "{head:?}");
}

async fn what_is_no_link_gets_a_readable_page_that_is_never_cached(host: Host) {
    let shortstop = Deployment::start(host).await;
    shortstop.admin.link("sale", json!({})).await;
    let too_long = format!("/{}", "a".repeat(191));
    let refusals = [
        ("/nothing", 404),
        ("/favicon.ico", 404),
        ("/%2573ale", 400),
        ("/sale/x", 404),
        ("//sale", 400),
        ("/%FF", 400),
        ("/%3Cb%3Ex", 400),
        (&too_long, 400),
    ];
    for (path, status) in refusals {
        let page = shortstop.visitor.get(path).await;
        assert_eq!((page.status, page.header("cache-control")), (status, no_store(host)), "{path}");
        assert!(
            page.header("content-type").starts_with("text/html") && page.text().contains("<h1>"),
            "{path}"
        );
    }
    assert_eq!(shortstop.visitor.head("/nothing").await.status, 404);
    assert_eq!(shortstop.visitor.send(Method::DELETE, "/sale", "").await.status, 405);
    let root = shortstop.visitor.get("/").await;
    assert_eq!((root.status, root.header("location")), (307, "/app"));
    assert!(shortstop.visitor.get("/robots.txt").await.text().contains("Disallow: /api/"));

    // The miss was not cached.
    shortstop.admin.link("nothing", json!({})).await;
    shortstop.visitor.get("/nothing").await.leads_to("https://example.com/nothing");
}

async fn a_cached_link_still_expires(host: Host) {
    let shortstop = Deployment::start(host).await;
    shortstop.visitor.get("/warm-up").await.is(404);
    let link = shortstop.admin.link("brief", json!({ "expires_in": 4 })).await;
    shortstop.visitor.get("/brief").await.leads_to("https://example.com/brief");

    let end: jiff::Timestamp = link["expires_at"].as_str().unwrap().parse().unwrap();
    tokio::time::sleep(jiff::Timestamp::now().duration_until(end).unsigned_abs() + Duration::from_millis(5))
        .await;
    assert!(shortstop.visitor.get("/brief").await.text().contains("expired"));
    shortstop.visitor.get("/brief").await.is(410);
}

#[tokio::test]
async fn serve_on_a_table_runs_the_same_handlers() {
    a_visit_is_forgiven_its_spelling(Host::Table).await;
}

#[tokio::test]
async fn a_request_that_went_around_cloudfront_is_refused() {
    let shortstop = Deployment::start(Host::Lambda).await;
    shortstop.admin.link("sale", json!({})).await;
    let routes = [
        ("redirect", "GET", "/sale"),
        ("list", "GET", "/api/v1/links"),
        ("create", "POST", "/api/v1/links"),
        ("manage", "GET", "/api/v1/me"),
    ];
    for (binary, method, path) in routes {
        for secret in [json!({}), json!({ "x-shortstop-origin": "a guess" })] {
            let mut headers = secret.as_object().unwrap().clone();
            headers.insert("authorization".into(), json!(format!("Bearer {ADMIN_KEY}")));
            let event = gateway::event(method, path, "", headers, br#"{"url": "https://example.com"}"#);
            assert_eq!(
                shortstop.stack().function(binary).invoke(&event).await.unwrap()["statusCode"],
                403,
                "{binary}"
            );
        }
    }
}

async fn a_query_that_the_gateway_might_refuse_still_arrives(host: Host) {
    let shortstop = Deployment::start(host).await;
    shortstop.admin.link("to", json!({ "forward_query": true, "title": "a|{b}" })).await;
    for query in ["a=1|2&b={x}".to_owned(), format!("long={}", "a".repeat(8_000))] {
        shortstop
            .visitor
            .get(&format!("/to?{query}"))
            .await
            .leads_to(&format!("https://example.com/to?{query}"));
    }
    shortstop
        .visitor
        .with("x-shortstop-query", "?forged")
        .get("/to")
        .await
        .leads_to("https://example.com/to");
    assert_eq!(shortstop.admin.codes("q=a|{b}").await, ["to"]);
    assert_eq!(shortstop.admin.codes("q=a|{c}").await, [""; 0]);
}

#[tokio::test]
async fn without_cloudfront_the_gateways_path_is_not_decoded_again_and_no_query_panics() {
    let shortstop = Deployment::with(Host::Lambda, &[("SHORTSTOP_ORIGIN_SECRET", "")]).await;
    shortstop.admin.link("한글", json!({ "url": "https://example.com/", "forward_query": true })).await;
    let visit = async |path, query| {
        // Without the secret, these headers are only the visitor's own claim.
        let headers = Map::from_iter([("x-shortstop-path".into(), json!("/other"))]);
        shortstop
            .stack()
            .function("redirect")
            .invoke(&gateway::event("GET", path, query, headers, b""))
            .await
            .unwrap()
    };
    let answer = visit("/%ED%95%9C%EA%B8%80", "a=<\"é\"> b").await;
    assert_eq!(answer["headers"]["location"], "https://example.com/?a=%3C%22%C3%A9%22%3E%20b");
    assert_eq!(visit("/%25ED%2595%259C%25EA%25B8%2580", "").await["statusCode"], 400);
    assert_eq!(visit("/x/../%ED%95%9C%EA%B8%80", "").await["statusCode"], 404);
}

#[tokio::test]
async fn until_init_has_run_the_api_names_it() {
    let stack = Stack::start(emulator::url(), &emulator::create_table().await, &[]).await;
    let client = shortstop_tests::client::Client::new(&stack.url).with_key(ADMIN_KEY);
    for reply in [
        client.create(json!({ "url": "https://example.com" })).await,
        client.get("/api/v1/links").await,
        client.get("/api/health").await,
    ] {
        assert!(reply.is_problem(503, "not_initialised").contains("shortstop init"));
    }
}

on_both_hosts!(
    a_query_that_the_gateway_might_refuse_still_arrives,
    a_visit_is_forgiven_its_spelling,
    what_is_no_link_gets_a_readable_page_that_is_never_cached,
    a_cached_link_still_expires,
);
