//! Links that pass the visitor's path on.

use std::sync::atomic::Ordering::SeqCst;

use serde_json::json;
use shortstop_service::settings::Settings;
use shortstop_tests::client::BROWSER;
use shortstop_tests::deployment::{Deployment, Host};
use shortstop_tests::in_process::{World, from};
use shortstop_tests::proxy::Proxy;

use crate::caching::{redirect, visit};

async fn the_exact_code_wins_and_then_the_longest_that_forwards_and_each_gets_its_clicks(host: Host) {
    let shortstop = Deployment::start(host).await;
    let (admin, visitor) = (&shortstop.admin, &shortstop.visitor);
    admin.link("W", json!({ "url": "example.com/wiki/?lang=en#top", "forward_path": true })).await;
    admin.link("w/exact", json!({})).await;
    admin.link("w/deep/er", json!({ "url": "example.org/{path}/edit?q={path}", "forward_path": true })).await;
    admin.link("w/ended", json!({})).await;
    admin.delete("/api/v1/links/w%2Fended").await.is(204);
    for rest in
        ["", "Rust_(language)", "C++", "End.", "%C3%A9%2f/", "exact/more", "deep", "1/2/3/4/5/6/7/8/9", "%3F"]
    {
        visitor
            .get(&format!("/w/{rest}"))
            .await
            .leads_to(&format!("https://example.com/wiki/{rest}?lang=en#top"));
    }
    visitor.get("/w/EXACT.").await.leads_to("https://example.com/w/exact");
    visitor.get("/W/deep/er/a&x=2").await.leads_to("https://example.org/a&x=2/edit?q=a%26x%3D2");
    visitor.get("/w/ended").await.is(410);
    visitor.get("/w/..%2F..%2Fadmin").await.is(400);
    assert!(visitor.get("/w+").await.text().contains("Where this link leads"));
    for (code, clicks) in [("W", 9), ("w%2Fexact", 1), ("w%2Fdeep%2Fer", 1)] {
        assert_eq!(
            shortstop.stats_after(admin, &format!("/api/v1/links/{code}/stats"), clicks).await["clicks"],
            clicks
        );
    }
    assert_eq!(shortstop.stats_after(admin, "/api/v1/stats", 11).await["clicks"], 11);

    admin.edit("w%2Fdeep%2Fer", json!({ "forward_path": false })).await.is(200);
    shortstop.propagate();
    visitor.get("/W/deep/er/a").await.leads_to("https://example.com/wiki/deep/er/a?lang=en#top");
    assert_eq!(
        admin.get("/api/v1/links/w%2Fdeep%2Fer").await.is(200)["url"],
        "https://example.org/%7Bpath%7D/edit?q={path}"
    );
    admin
        .edit("w%2Fdeep%2Fer", json!({ "url": "example.org/{path}/edit?q={path}", "forward_path": true }))
        .await
        .is(200);
    shortstop.propagate();
    visitor.get("/W/deep/er/a").await.leads_to("https://example.org/a/edit?q=a");
}

async fn braces_are_a_placeholder_only_with_forwarding_and_never_in_the_host(host: Host) {
    let shortstop = Deployment::start(host).await;
    let admin = &shortstop.admin;
    admin.link("plain", json!({ "url": "example.com/{path}?q={path}" })).await;
    shortstop.visitor.get("/plain").await.leads_to("https://example.com/%7Bpath%7D?q={path}");
    let in_host = "https://{path}.example.com/";
    admin.create(json!({ "url": in_host, "forward_path": true })).await.is_problem(400, "invalid_url");
    let rules = json!([{ "device": "ios", "url": in_host }]);
    admin.link("later", json!({ "rules": rules })).await;
    assert!(
        admin
            .edit("later", json!({ "forward_path": true }))
            .await
            .is_problem(400, "invalid_url")
            .starts_with("Rule 1")
    );
}

async fn a_blocked_prefix_below_the_destination_is_out_of_reach_and_spends_no_click(host: Host) {
    let shortstop = Deployment::start(host).await;
    let (admin, visitor) = (&shortstop.admin, &shortstop.visitor);
    admin.link("files", json!({ "forward_path": true })).await;
    admin
        .link("id", json!({ "url": "example.com/get?id={path}", "forward_path": true, "max_clicks": 1 }))
        .await;
    visitor.get("/files/bad").await.is(302);
    let entries = json!({ "entries": ["example.com/files/bad", "example.com/get?id=7"] });
    shortstop.finish(&admin.post("/api/v1/blocklist", entries.clone()).await.is(202)["job"]).await;
    for rest in ["bad", "BAD/x", "%62ad", "/bad", "bad;x", "%5Cbad", ";/bad"] {
        visitor.get(&format!("/files/{rest}")).await.is(403);
    }
    visitor.get("/files/badge").await.leads_to("https://example.com/files/badge");
    visitor.submit("/id/7", "").await.is(403);
    assert_eq!(visitor.submit("/id/8", "").await.header("location"), "https://example.com/get?id=8");
    let split_up = json!({ "url": "example.com/files/b{path}ad", "forward_path": true });
    admin.create(split_up).await.is_problem(422, "blocked");

    admin.post("/api/v1/blocklist/remove", entries).await.is(200);
    shortstop.propagate();
    visitor.get("/files/bad").await.is(302);
}

#[tokio::test]
async fn a_path_costs_three_calls_at_most_and_a_forwarding_link_then_none() {
    let proxy = Proxy::start().await;
    let shortstop = Deployment::through(Host::Lambda, Some(&proxy.url), &[]).await;
    for alias in ["one", "Offer", "docs", "docs/a/B"] {
        shortstop.admin.link(alias, json!({ "forward_path": true })).await;
    }
    shortstop.visitor.get("/").await.is(307);
    let calls = async |path: &str, status| {
        proxy.take_calls();
        shortstop.visitor.get(path).await.is(status);
        proxy.take_calls().len()
    };
    assert_eq!([calls("/one", 302).await, calls("/one", 302).await, calls("/none", 404).await], [1, 0, 1]);
    assert_eq!(calls("/offer/First", 302).await, 3);
    assert_eq!([calls("/docs/First", 302).await, calls("/docs/Second", 302).await], [2, 2]);
    for number in 0..20 {
        assert_eq!(
            calls(&format!("/offer/ID-{number}/x"), 302).await + calls(&format!("/docs/{number}"), 302).await,
            0
        );
    }
    assert_eq!(calls("/DOCS/A/b/Ä/E/F/G/H/I/J", 302).await, 2);
    assert_eq!(calls("/NO/SUCH/CODE/Ä/E/F/G/H/I/J", 404).await, 1);
}

#[tokio::test]
async fn a_new_code_below_a_forwarding_link_is_live_at_once_here_and_within_a_minute_elsewhere() {
    let world = World::new(Host::Serve).await;
    let other = world.instance(Settings::default());
    world.create(json!({ "alias": "w", "url": "https://example.com/", "forward_path": true })).await;
    for instance in [&*world.service, &other] {
        assert_eq!(visit(instance, "/w/new").await, redirect("https://example.com/new", 60, 240));
    }
    world.create(json!({ "alias": "w/new", "url": "https://example.org/" })).await;
    assert_eq!(visit(&world.service, "/w/new").await.1, "https://example.org/");
    world.clock.advance(29);
    assert_eq!(visit(&other, "/w/new").await, redirect("https://example.com/new", 31, 269));
    world.clock.advance(1);
    for _ in 0..2 {
        assert_eq!(visit(&other, "/w/old").await.1, "https://example.com/old");
    }
    assert_eq!(visit(&other, "/w/new").await.1, "https://example.org/");

    world.store.is_down.store(true, SeqCst);
    world.clock.advance(100);
    assert_eq!(visit(&other, "/w/unseen").await, redirect("https://example.com/unseen", 5, 295));
    assert_eq!(visit(&other, "/w/new").await.1, "https://example.org/");
    assert_eq!(visit(&other, "/w/NEW").await.0, 503);
}

#[tokio::test]
async fn with_more_codes_below_a_link_than_are_cached_each_still_wins() {
    let world = World::new(Host::Serve).await;
    world.create(json!({ "alias": "w", "url": "https://example.com/", "forward_path": true })).await;
    for batch in 0..2 {
        let row = |n| Ok(from(json!({ "alias": format!("w/{batch}-{n}"), "url": "https://example.org/" })));
        let made = world.service.create_batch(&world.admin, (0..600).map(row).collect(), None).await.unwrap();
        assert!(made.iter().all(Result::is_ok));
    }
    for n in 0..600 {
        assert_eq!(visit(&world.service, &format!("/w/2-{n}")).await.1, format!("https://example.com/2-{n}"));
        assert_eq!(visit(&world.service, &format!("/w/1-{n}")).await.1, "https://example.org/");
    }
}

#[tokio::test]
async fn a_log_with_many_paths_of_one_link_is_counted_once_though_a_path_is_given_to_another() {
    let world = World::new(Host::Serve).await;
    world.create(json!({ "alias": "offer", "url": "https://example.com/", "forward_path": true })).await;
    let (date, agent) = (world.service.now().strftime("%F").to_string(), BROWSER.replace(' ', "%20"));
    let lines: String = (0..2_000)
        .map(|n| format!("{date}\t00:00:00\tGET\t302\t/offer/ID{n}\tgo.example.org\t{agent}\n"))
        .collect();
    let commits = world.store.commits.load(SeqCst);
    for number in 0..2 {
        let mut log = shortstop_access_logs::LogFile::new("a log".into(), None);
        log.read(
            format!(
                "#Fields: date time cs-method sc-status cs-uri-stem x-host-header cs(User-Agent)\n{lines}"
            )
            .as_bytes(),
        )
        .unwrap();
        log.count(&world.service).await.unwrap();
        crate::counting::fold_all(&world.service).await.unwrap();
        world.create(json!({ "alias": format!("offer/ID{number}"), "url": "https://example.org/" })).await;
    }
    assert!(world.store.commits.load(SeqCst) - commits <= 50);
    assert_eq!(world.edit("offer/ID0", json!({})).await.clicks, 0);
    assert_eq!(world.edit("offer", json!({})).await.clicks, 2_000);
}

async fn no_new_code_takes_the_visitors_of_a_takedown(host: Host) {
    let shortstop = Deployment::start(host).await;
    let admin = &shortstop.admin;
    for alias in ["down/kept", "down", "Sale", "sale"] {
        admin.link(alias, json!({ "forward_path": true })).await;
    }
    for code in ["down", "Sale"] {
        admin.put(&format!("/api/v1/links/{code}/takedown"), json!({})).await.is(204);
    }
    admin.create(json!({ "url": "example.com", "alias": "Down/new" })).await.is_problem(409, "alias_taken");
    admin.link("sale/x", json!({})).await;
    shortstop.visitor.get("/Sale/x").await.is(410);
    shortstop.visitor.get("/sale/x").await.is(302);
    shortstop.visitor.get("/down/kept").await.is(302);

    let row = |alias: &str| json!({ "alias": alias, "url": format!("https://example.com/{alias}"), "forward_path": true });
    let mut arrived_down = row("moved");
    arrived_down["status"] = json!("taken_down");
    for (row, status) in
        [(row("down/kept"), 200), (row("down/new"), 409), (arrived_down, 201), (row("moved/kept"), 201)]
    {
        assert_eq!(
            admin.post("/api/v1/import", json!({ "links": [row] })).await.is(200)["results"][0]["status"],
            status
        );
    }
}

on_both_hosts!(
    no_new_code_takes_the_visitors_of_a_takedown,
    the_exact_code_wins_and_then_the_longest_that_forwards_and_each_gets_its_clicks,
    braces_are_a_placeholder_only_with_forwarding_and_never_in_the_host,
    a_blocked_prefix_below_the_destination_is_out_of_reach_and_spends_no_click,
);
