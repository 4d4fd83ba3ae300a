//! Rules by query and time, splits that stay, and asking where a visitor would go.

use std::collections::HashSet;

use serde_json::json;
use shortstop_tests::deployment::{Deployment, Host};
use shortstop_tests::gateway::ADDRESS_HEADER;
use shortstop_tests::in_process::World;

use crate::caching::{no_store, redirect, visit};

async fn a_rule_can_ask_for_query_parameters(host: Host) {
    let shortstop = Deployment::start(host).await;
    let rules = json!([
        { "query": { "table": ["4", "a b"], "vip": "*" }, "url": "example.com/both" },
        { "query": { "table": "4" }, "url": "example.com/four" },
    ]);
    shortstop.admin.link("menu", json!({ "rules": rules })).await;
    for (query, expected) in
        [("vip&table=a+b", "both"), ("table=5&t%61ble=4", "four"), ("table=44&vip=1", "menu"), ("", "menu")]
    {
        let reply = shortstop.visitor.get(&format!("/menu?{query}")).await;
        reply.leads_to(&format!("https://example.com/{expected}"));
        assert_eq!(reply.header("cache-control"), no_store(host));
    }
    for mut rule in [
        json!({ "days": "mon" }),
        json!({ "hours": "9-5", "timezone": "UTC" }),
        json!({ "days": "mon", "timezone": "Mars/Olympus" }),
        json!({ "from": "2030-01-02", "until": "2030-01-01" }),
        json!({ "query": { "": "x" } }),
        json!({ "sticky": true }),
    ] {
        rule["url"] = json!("example.org");
        shortstop.admin.edit("menu", json!({ "rules": [rule] })).await.is_problem(400, "invalid_rule");
    }
}

async fn a_sticky_split_keeps_each_visitor_on_one_side_across_instances(host: Host) {
    let shortstop = Deployment::start(host).await;
    let split = json!([{ "url": "example.com/a", "weight": 1 }, { "url": "example.com/b", "weight": 1 }]);
    shortstop.admin.link("ab", json!({ "rules": [{ "split": split, "sticky": true }] })).await;
    let sides = async || {
        let mut sides = Vec::new();
        for number in 0..16 {
            let reply = shortstop.visitor.with(ADDRESS_HEADER, &format!("192.0.2.{number}")).get("/ab").await;
            assert_eq!(reply.header("set-cookie"), "");
            sides.push(reply.header("location").to_owned());
        }
        sides
    };
    let first = sides().await;
    shortstop.propagate();
    assert_eq!(sides().await, first);
    assert_eq!(HashSet::<_>::from_iter(first).len(), 2);
}

#[tokio::test]
async fn an_answer_that_depends_on_the_time_alone_is_cached_until_it_changes() {
    let world = World::new(Host::Serve).await;
    let now = world.service.now();
    let local = |minutes: u64| {
        (now + std::time::Duration::from_mins(minutes))
            .in_tz("Asia/Kathmandu")
            .unwrap()
            .strftime("%H:%M")
            .to_string()
    };
    let rules = json!([
        { "hours": format!("{}-{}", local(10), local(20)), "timezone": "Asia/Kathmandu", "url": "example.com/lunch" },
        { "until": now + std::time::Duration::from_secs(90), "url": "example.com/early" },
    ]);
    world.create(json!({ "alias": "menu", "url": "example.com/menu", "rules": rules })).await;
    for (advance, page, fresh, stale) in [
        (0, "early", 60, 29),
        (90, "menu", 60, 240),
        (480, "menu", 29, 0),
        (30, "lunch", 60, 240),
        (600, "menu", 60, 240),
    ] {
        world.clock.advance(advance);
        assert_eq!(
            visit(&world.service, "/menu").await,
            redirect(&format!("https://example.com/{page}"), fresh, stale)
        );
    }
}

async fn asking_where_a_visitor_would_go_names_the_rule_and_counts_nothing(host: Host) {
    let shortstop = Deployment::start(host).await;
    let admin = &shortstop.admin;
    let rules = json!([
        { "device": "ios", "country": "DE", "language": "de", "url": "example.com/ios" },
        { "days": "mon-fri", "hours": "11:30-14:00", "timezone": "Europe/Berlin", "from": "2090-01-01", "url": "example.com/lunch" },
        { "query": { "ab": "*" }, "split": [{ "url": "example.com/a", "weight": 1 }, { "url": "example.com/b", "weight": 0 }] },
    ]);
    let options = json!({ "rules": rules, "forward_path": true, "expires_at": "2095-01-01", "ended_url": "example.com/closed" });
    let link = admin.link("menu", options).await;
    assert_eq!(admin.edit("menu", json!({ "rules": link["rules"] })).await.is(200)["revision"], 1);
    admin.link("menu/ticket", json!({ "max_clicks": 1 })).await;
    for (query, status, page, rule, code) in [
        ("device=ios&country=de&language=de-CH&path=a b", 302, Some("ios/a%20b"), Some(1), "menu"),
        ("device=android&country=DE&language=de", 302, Some("menu"), None, "menu"),
        ("time=2090-01-02T10:30:00Z", 302, Some("lunch"), Some(2), "menu"),
        ("time=2090-01-07T10:30:00Z", 302, Some("menu"), None, "menu"),
        ("query=ab%3D1", 302, Some("a"), Some(3), "menu"),
        ("time=2096-01-01", 307, Some("closed"), None, "menu"),
        ("path=ticket", 303, Some("menu/ticket"), None, "menu/ticket"),
        ("path=..%2Fx", 400, None, None, "menu"),
    ] {
        let answer = admin.get(&format!("/api/v1/links/menu/route?{query}")).await.is(200);
        let expected = json!([status, page.map(|page| format!("https://example.com/{page}")), rule, code]);
        assert_eq!(
            json!([answer["status"], answer["location"], answer["rule"], answer["code"]]),
            expected,
            "{query}"
        );
        assert_eq!(answer["split"].as_array().unwrap().len(), if rule == Some(3) { 2 } else { 0 });
    }
    admin.get("/api/v1/links/menu/route?time=noon").await.is_problem(400, "invalid_date");
    assert_eq!(admin.get("/api/v1/links/menu%2Fticket").await.is(200)["clicks_left"], 1);
    shortstop.visitor.get("/menu").await.is(302);
    assert_eq!(shortstop.stats_after(admin, "/api/v1/stats", 1).await["clicks"], 1);
}

on_both_hosts!(
    a_rule_can_ask_for_query_parameters,
    a_sticky_split_keeps_each_visitor_on_one_side_across_instances,
    asking_where_a_visitor_would_go_names_the_rule_and_counts_nothing,
);
