//! Links with a start, a limit, a password, a forwarded query or rules.

use std::collections::HashMap;

use futures_util::future::join_all;
use serde_json::json;
use shortstop_tests::deployment::{Deployment, Host};
use shortstop_tests::eventually;
use shortstop_tests::gateway::{ADDRESS_HEADER, COUNTRY_HEADER};

use crate::caching::no_store;

pub const IPHONE: &str = "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/17.5 Mobile/15E148 Safari/604.1";

async fn two_hundred_racing_visitors_get_exactly_ten_redirects(host: Host) {
    let shortstop = Deployment::start(host).await;
    shortstop.admin.link("ten", json!({ "max_clicks": 10 })).await;
    for _ in 0..15 {
        shortstop.visitor.get("/ten").await.is(200);
    }

    let replies = join_all((0..200).map(|_| shortstop.visitor.submit("/ten", ""))).await;
    let count = |status| replies.iter().filter(|reply| reply.status == status).count();
    assert_eq!((count(303), count(410)), (10, 190));
    shortstop.visitor.get("/ten").await.is(410);
    assert_eq!(shortstop.stats_after(&shortstop.admin, "/api/v1/links/ten/stats", 10).await["clicks"], 10);
    assert_eq!(shortstop.admin.edit("ten", json!({ "max_clicks": 11 })).await.is(200)["clicks_left"], 1);
    assert_eq!(shortstop.visitor.submit("/ten", "").await.header("location"), "https://example.com/ten");
}

async fn nothing_reveals_the_destination_of_a_link_that_is_not_open(host: Host) {
    let shortstop = Deployment::start(host).await;
    for (alias, mut options, status) in [
        ("protected", json!({ "password": "open sesame" }), 200),
        ("limited", json!({ "max_clicks": 1 }), 200),
        ("scheduled", json!({ "starts_at": "2099-01-01" }), 404),
        ("paused", json!({}), 404),
    ] {
        (options["url"], options["title"]) = (json!("https://hidden.example/"), json!("hidden"));
        let link = shortstop.admin.link(alias, options).await;
        shortstop.admin.edit(alias, json!({ "paused": alias == "paused" })).await.is(200);
        assert!(!link.to_string().contains("sesame") && !link.to_string().contains("argon"));
        for path in [format!("/{alias}"), format!("/{alias}+"), format!("/{alias}?password=open+sesame")] {
            for reply in [shortstop.visitor.get(&path).await, shortstop.visitor.head(&path).await] {
                assert_eq!((reply.status, reply.header("cache-control")), (status, no_store(host)), "{path}");
                assert!(!format!("{reply:?}").contains("hidden.example"), "{path}");
            }
        }
    }
    shortstop.visitor.submit("/scheduled", "").await.is(404);
    shortstop.visitor.submit("/paused", "").await.is(404);
    let scheduled =
        shortstop.admin.create(json!({ "url": "example.com", "starts_at": "2099-01-01" })).await.is(201);
    assert_eq!(scheduled["expires_at"], "2099-01-31T00:00:00Z");
}

async fn a_password_lets_visitors_through_and_guesses_are_throttled(host: Host) {
    let shortstop = Deployment::start(host).await;
    shortstop
        .admin
        .link("door", json!({ "password": "größe & co", "max_clicks": 5, "forward_query": true }))
        .await;
    eventually("the window has time left", async || {
        (jiff::Timestamp::now().as_second() % 900 < 840).then_some(())
    })
    .await;
    let right = "password=gr%C3%B6%C3%9Fe+%26+co";

    let through = shortstop.visitor.submit("/door?a=1&a=2", right).await;
    assert_eq!((through.status, through.header("location")), (303, "https://example.com/door?a=1&a=2"));
    let guesses = join_all((0..25).map(|_| shortstop.visitor.submit("/door", "password=guess"))).await;
    let count = |status| guesses.iter().filter(|reply| reply.status == status).count();
    assert_eq!((count(403), count(429)), (10, 15));
    assert!(!shortstop.visitor.submit("/door", right).await.header("retry-after").is_empty());

    let another = shortstop.visitor.with(ADDRESS_HEADER, "192.0.2.200");
    another.submit("/door", "").await.is(403);
    another.submit("/door", right).await.is(303);
    assert_eq!(shortstop.admin.get("/api/v1/links/door").await.is(200)["clicks_left"], 3);
    assert_eq!(shortstop.stats_after(&shortstop.admin, "/api/v1/links/door/stats", 2).await["clicks"], 2);
    assert!(shortstop.records().await.iter().any(|record| record.body.contains("$argon2id$")));
}

async fn the_first_matching_rule_decides_and_the_query_follows(host: Host) {
    let shortstop = Deployment::start(host).await;
    let rules = json!([
        { "device": "ios", "country": ["de", "AT"], "url": "https://example.com/ios-de" },
        { "device": "mobile", "url": "https://example.com/phone?own=1#top" },
        { "language": "pt", "url": "https://example.com/pt" },
    ]);
    shortstop.admin.link("go", json!({ "rules": rules, "forward_query": true })).await;
    let (desktop, phone) = (&shortstop.visitor, shortstop.visitor.with("user-agent", IPHONE));
    for (visitor, expected) in [
        (phone.with(COUNTRY_HEADER, "DE"), "ios-de?Q"),
        (phone.with(COUNTRY_HEADER, "FR"), "phone?own=1&Q#top"),
        (desktop.with("accept-language", "pt-BR,en;q=0.8"), "pt?Q"),
        (desktop.with("accept-language", "en,pt;q=0.8").with(COUNTRY_HEADER, "DE"), "go?Q"),
    ] {
        let query = "a=1&a=2&b=%2f+x%zz&flag";
        let reply = visitor.get(&format!("/go?{query}")).await;
        reply.leads_to(&format!("https://example.com/{}", expected.replace('Q', query)));
        assert_eq!(reply.header("cache-control"), no_store(host));
    }
    let preview = desktop.get("/go+?a=%2f&lt;").await.text();
    assert!(preview.contains("href=\"/go?a=%2f&#38;lt;\""), "{preview}");
}

async fn a_split_sends_visitors_to_each_share(host: Host) {
    let shortstop = Deployment::start(host).await;
    let split = json!([{ "url": "example.com/a", "weight": 1 }, { "url": "example.com/b", "weight": 1 }, { "url": "example.com/c", "weight": 0 }]);
    shortstop.admin.link("ab", json!({ "rules": [{ "split": split }] })).await;
    let mut seen = HashMap::<_, u32>::new();
    for _ in 0..60 {
        *seen.entry(shortstop.visitor.get("/ab").await.header("location").to_owned()).or_default() += 1;
    }
    assert_eq!(seen["https://example.com/a"] + seen["https://example.com/b"], 60);
}

on_both_hosts!(
    two_hundred_racing_visitors_get_exactly_ten_redirects,
    nothing_reveals_the_destination_of_a_link_that_is_not_open,
    a_password_lets_visitors_through_and_guesses_are_throttled,
    the_first_matching_rule_decides_and_the_query_follows,
    a_split_sends_visitors_to_each_share,
);
