//! The link cache over time, and through an outage.

use std::sync::atomic::Ordering::SeqCst;

use serde_json::json;
use shortstop_redirect::{Redirector, SharedCaching, Viewer};
use shortstop_service::Service;
use shortstop_service::settings::Settings;
use shortstop_tests::deployment::Host;
use shortstop_tests::in_process::{CACHE_BYTES, World};

/// The `Cache-Control` of a visitor's answer that no cache may keep.
pub fn no_store(host: Host) -> &'static str {
    if host == Host::Lambda { "no-store, stale-if-error=0" } else { "no-store" }
}

/// The status, `Location` and `Cache-Control`.
pub async fn visit(instance: &Service, path: &str) -> (u16, String, String) {
    let request = http::Request::get(path).header("host", "go.example.org").body(()).unwrap().into_parts().0;
    let redirector = Redirector::new(instance.visits.clone(), SharedCaching::Allowed);
    let response = redirector.answer(&request, &Viewer::default(), instance.now()).await.response;
    let header =
        |name| response.headers().get(name).map_or_default(|value| value.to_str().unwrap()).to_owned();
    (response.status().as_u16(), header("location"), header("cache-control"))
}

pub fn redirect(url: &str, fresh: u32, stale: u32) -> (u16, String, String) {
    (302, url.into(), format!("s-maxage={fresh}, stale-if-error={stale}"))
}

#[tokio::test]
async fn an_edit_is_live_at_once_here_and_within_a_minute_through_another_instance_and_its_cdn() {
    let world = World::new(Host::Serve).await;
    let other = world.instance(Settings::default());
    world.create(json!({ "alias": "a", "url": "https://example.com/old" })).await;
    visit(&world.service, "/a").await;
    assert_eq!(visit(&other, "/a").await, redirect("https://example.com/old", 60, 240));

    world.edit("a", json!({ "url": "https://example.com/new" })).await;
    assert_eq!(visit(&world.service, "/a").await.1, "https://example.com/new");
    world.clock.advance(29);
    let reads = world.store.reads.load(SeqCst);
    assert_eq!(visit(&other, "/a").await, redirect("https://example.com/old", 31, 269));
    assert_eq!(world.store.reads.load(SeqCst), reads);
    world.clock.advance(1);
    assert_eq!(visit(&other, "/a").await, redirect("https://example.com/new", 60, 240));
}

#[tokio::test]
async fn a_cached_link_starts_and_ends_to_the_millisecond() {
    let world = World::new(Host::Serve).await;
    let start = world.service.now() + std::time::Duration::from_secs(5);
    world
        .create(json!({ "alias": "a", "url": "https://example.com/", "starts_at": start, "expires_in": 10 }))
        .await;
    for (advance_ms, status, cache_control) in [
        (4_999, 404, no_store(Host::Lambda)),
        (1, 302, "s-maxage=9, stale-if-error=0"),
        (9_999, 302, no_store(Host::Lambda)),
        (1, 410, no_store(Host::Lambda)),
    ] {
        world.clock.advance_ms(advance_ms);
        let answer = visit(&world.service, "/a").await;
        assert_eq!((answer.0, answer.2.as_str()), (status, cache_control));
    }
}

#[tokio::test]
async fn in_an_outage_cached_links_redirect_for_an_hour_and_all_else_is_503() {
    let world = World::new(Host::Serve).await;
    for (alias, expires_in) in [("long", 9_000), ("short", 200), ("paused", 9_000), ("unseen", 9_000)] {
        world
            .create(json!({ "alias": alias, "url": "https://example.com/", "expires_in": expires_in }))
            .await;
    }
    world.edit("paused", json!({ "paused": true })).await;
    for path in ["/long", "/short", "/paused"] {
        visit(&world.service, path).await;
    }
    let status = async |path| visit(&world.service, path).await.0;

    world.store.is_down.store(true, SeqCst);
    world.clock.advance(100);
    assert_eq!(visit(&world.service, "/long").await, redirect("https://example.com/", 5, 295));
    assert_eq!(visit(&world.service, "/short").await, redirect("https://example.com/", 5, 94));
    let reads = world.store.reads.load(SeqCst);
    assert_eq!([status("/unseen").await, status("/never").await, status("/paused").await], [503; 3]);
    assert_eq!(world.store.reads.load(SeqCst), reads, "the store was tried again at once");
    world.clock.advance(100);
    assert_eq!([status("/short").await, status("/long").await], [503, 302]);
    world.clock.advance(3_400);
    assert_eq!(status("/long").await, 503);

    world.store.is_down.store(false, SeqCst);
    world.clock.advance(5);
    assert_eq!([status("/long").await, status("/short").await, status("/never").await], [302, 410, 404]);
}

#[tokio::test]
async fn the_cache_is_bounded_in_bytes() {
    let world = World::new(Host::Serve).await;
    let url = format!("https://example.com/{}", "a".repeat(8_000));
    let links = futures_util::future::join_all((0..400).map(|_| world.create(json!({ "url": url })))).await;
    for link in links {
        assert_eq!(visit(&world.service, &format!("/{}", link.code)).await.1, url);
    }
    assert!((CACHE_BYTES / 2..=CACHE_BYTES).contains(&world.service.visits.links.bytes()));
}
