//! How much of the store a blocklist's sweeps read, since on DynamoDB each page is paid for.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use serde_json::json;
use shortstop_service::Service;
use shortstop_service::catalog::Filter;
use shortstop_service::deployment::migrate;
use shortstop_service::jobs::{JobStatus, JobView};
use shortstop_service::settings::Settings;
use shortstop_shared::Timestamp;
use shortstop_shared::store::{Key, Partitions};
use shortstop_shared::visit::Visits;
use shortstop_tests::deployment::Host;
use shortstop_tests::in_process::{World, empty_store, from};

/// With their claims, a little over five pages.
const LINKS: usize = 2_500;
const PAGES: usize = 6;

/// One link in fifty leads to each of `a.example` and `b.example`, so some do on every page.
async fn filled(host: Host) -> World {
    let world = World::new(host).await;
    let row = |number: usize| {
        let host = ["a.example", "b.example"].get(number % 50).unwrap_or(&"example.com");
        Ok(from(json!({ "url": format!("https://{host}") })))
    };
    for first in (0..LINKS).step_by(250) {
        let made =
            world.service.create_batch(&world.admin, (first..first + 250).map(row).collect(), None).await;
        assert!(made.unwrap().iter().all(Result::is_ok));
    }
    world
}

async fn block(world: &World, entries: &[&str]) -> JobView {
    world.service.block(&world.admin, &from(json!({ "entries": entries }))).await.unwrap().job.unwrap()
}

async fn do_pages(world: &World, count: usize) {
    for _ in 0..count {
        world.service.run_jobs(Timestamp::MIN).await.unwrap();
    }
}

/// Returns the pages that were read, and how many links are down.
async fn finish(world: &World, service: &Service) -> (usize, usize) {
    service.run_jobs(Timestamp::MAX).await.unwrap();
    world.clock.advance(60);
    service.run_jobs(Timestamp::MAX).await.unwrap();
    let filter = Filter { status: Some("taken_down".into()), ..Filter::default() };
    let down =
        service.list_links(&world.admin, &filter.into(), &from(json!({ "limit": 1_000 }))).await.unwrap();
    (world.store.scans.swap(0, SeqCst), down.items.len())
}

async fn requests_join_the_scan_under_way_and_known_entries_begin_none(host: Host) {
    let world = filled(host).await;
    block(&world, &["a.example"]).await;
    do_pages(&world, 2).await;
    block(&world, &["a.example", "b.example"]).await;
    do_pages(&world, 1).await;
    // The minute passes while the scan goes on, as it does on a large table.
    world.clock.advance(60);
    do_pages(&world, 1).await;
    let job = world.store.get_many(&[Key::new("jobs", "blocklist-sweep")]).await.unwrap().remove(0);
    assert_eq!(job.unwrap().version, 2, "an older release would end this pass early");
    // One round from where the minute ended, and its first page again.
    assert_eq!(finish(&world, &world.service).await, (3 + PAGES + 1, 100));

    let commits = world.store.commits.load(SeqCst);
    assert_eq!(block(&world, &["b.example", "a.example"]).await.status, JobStatus::Done);
    assert_eq!(world.store.commits.load(SeqCst), commits);
    assert_eq!(finish(&world, &world.service).await, (0, 100));
}

#[tokio::test]
async fn a_sweep_that_moves_to_another_store_half_way_misses_nothing() {
    let world = filled(Host::Serve).await;
    block(&world, &["a.example"]).await;
    do_pages(&world, 1).await;
    block(&world, &["b.example"]).await;
    world.clock.advance(60);
    do_pages(&world, PAGES - 1).await;

    let (target, _folder) = empty_store(Host::Serve).await;
    migrate((&*world.store, None), "source", &*target, |_| {}).await.unwrap();
    let job = target.get_record(Key::new("jobs", "blocklist-sweep")).await.unwrap().unwrap();
    assert!(job.body.contains(r#""pass":null"#), "its place means nothing in another order: {}", job.body);
    let visits = Visits::new(target.clone(), world.clock.clone(), 0, None);
    assert_eq!(finish(&world, &Service::new(target, Arc::new(visits), Settings::default())).await.1, 100);
}

#[tokio::test]
async fn an_upload_that_was_cut_short_is_swept_for_when_it_is_sent_again() {
    let world = World::new(Host::Serve).await;
    world.create(json!({ "url": "https://a.example" })).await;
    for commits in [1, 2] {
        world.store.commits_until_down.store(commits, SeqCst);
        world.service.block(&world.admin, &from(json!({ "entries": ["a.example"] }))).await.unwrap_err();
        world.store.is_down.store(false, SeqCst);
    }
    assert_eq!(block(&world, &["a.example"]).await.status, JobStatus::Running);
    assert_eq!(finish(&world, &world.service).await.1, 1);
}

on_both_hosts!(requests_join_the_scan_under_way_and_known_entries_begin_none);
