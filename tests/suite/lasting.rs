//! How long a link works, and how long it is kept.

use std::time::Duration;

use serde_json::json;
use shortstop_service::settings::{Period, Settings};
use shortstop_shared::clock::days;
use shortstop_shared::store::{Key, Partitions};
use shortstop_tests::deployment::{Deployment, Host};
use shortstop_tests::in_process::{World, from, named};

use crate::shell::Shell;

async fn the_default_expiry_is_for_generated_codes_only(host: Host) {
    let shortstop = Deployment::with(host, &[("SHORTSTOP_DEFAULT_EXPIRY", "7d")]).await;
    let admin = &shortstop.admin;
    assert!(admin.link("menu", json!({})).await["expires_at"].is_null());
    let generated = admin.create(json!({ "url": "example.com" })).await.is(201);
    assert!(generated["expires_at"].is_string());

    admin.edit("menu", json!({ "expires_in": "1d" })).await.is(200);
    for (code, expires) in [("menu", false), (generated["code"].as_str().unwrap(), true)] {
        shortstop.remove_by_ttl(code).await;
        let revived = admin.edit(code, json!({ "url": "example.org" })).await.is(200);
        assert_eq!(revived["expires_at"].is_string(), expires, "{code}");
    }
}

async fn a_duration_counts_from_a_start_that_is_still_to_come(host: Host) {
    let shortstop = Deployment::start(host).await;
    let link = shortstop.admin.link("a", json!({ "starts_at": "2099-01-01", "expires_in": "7d" })).await;
    assert_eq!(link["expires_at"], "2099-01-08T00:00:00Z");
    let shell = Shell::admin(&shortstop.url);
    assert_eq!(shell.json("edit a --expires 2d").await["expires_at"], "2099-01-03T00:00:00Z");
    assert_eq!(
        shell.json("edit a --starts 2099-02-01 --expires 1d").await["expires_at"],
        "2099-02-02T00:00:00Z"
    );
    let begun = shell.json("edit a --starts 2020-01-01 --expires 1d").await;
    assert_eq!(begun["status"], "active");
}

async fn an_expired_link_is_kept_as_long_as_its_statistics(host: Host) {
    let world = World::new(host).await;
    let now = world.service.now().as_second();
    for (alias, retention, kept_days) in
        [("a", Some(731), Some(731)), ("b", Some(30), Some(90)), ("c", None, None)]
    {
        let instance =
            world.instance(Settings { retention: Period(retention.map(days)), ..Settings::default() });
        let ttl = async || {
            world.store.get_many(&[Key::new(format!("link#0#{alias}"), "link")]).await.unwrap()[0]
                .clone()
                .unwrap()
                .ttl
        };
        let request = from(json!({ "url": "example.com", "alias": alias, "expires_in": 60 }));
        instance.create_link(&world.admin, &request, None).await.unwrap();
        assert_eq!(ttl().await, kept_days.map(|kept: i64| now + 60 + kept * 86_400));
        instance.delete_link(&world.admin, named(alias)).await.unwrap();
        assert_eq!(ttl().await, Some(now + 90 * 86_400));
    }
}

#[tokio::test]
async fn a_sweep_believes_the_clock_only_as_fast_as_time_passes() {
    let world = World::new(Host::Serve).await;
    let (began, ten_minutes) = (world.service.now(), Duration::from_secs(600));
    let sweep_time =
        async |waited| world.instance(Settings::default()).sweep_time(waited).await.unwrap().unwrap();
    // Also on the very first sweep, and however often the server restarts.
    world.clock.advance(3_650 * 86_400);
    for _ in 0..3 {
        assert_eq!(sweep_time(Duration::ZERO).await, began + days(1));
    }
    assert_eq!(sweep_time(ten_minutes).await, began + days(1) + 10 * ten_minutes);

    world.clock.advance(-3_650 * 86_400);
    assert_eq!(sweep_time(ten_minutes).await, began);
    // The server was really off for two days.
    world.clock.advance(2 * 86_400);
    assert_eq!(sweep_time(Duration::from_hours(3)).await, world.service.now());
}

async fn qr_warns_of_what_would_break_a_printed_code(host: Host) {
    let shortstop = Deployment::start(host).await;
    shortstop.admin.link("a", json!({ "expires_at": "2099-01-31" })).await;
    let shell = Shell::admin(&shortstop.url);
    shell.run("qr a").await.exits(0).says("2099-01-31").says("--keep").says("no phone can open");
    shortstop.admin.post("/api/v1/domains", json!({ "host": "go.example.org", "kind": "new" })).await.is(201);
    shortstop.admin.link("b", json!({ "expires_in": "1d", "domain": "go.example.org" })).await;
    let kept = shell.run("qr go.example.org/b --keep").await.exits(0);
    assert!(kept.stderr.is_empty() && kept.stdout.contains("<svg"), "{kept:?}");
    assert!(shell.json("show go.example.org/b").await["expires_at"].is_null());
    shell.json("edit go.example.org/b --pause --max-clicks 3").await;
    shell.run("qr go.example.org/b --keep").await.exits(0).says("is paused").says("3 left");
}

on_both_hosts!(
    the_default_expiry_is_for_generated_codes_only,
    a_duration_counts_from_a_start_that_is_still_to_come,
    an_expired_link_is_kept_as_long_as_its_statistics,
    qr_warns_of_what_would_break_a_printed_code,
);
