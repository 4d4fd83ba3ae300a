//! The catalog against a plain scan of the records, through seeded histories with every kind of change and mishap.

mod history;
mod plain_scan;

use std::time::Duration;

use history::History;
use rand::SeedableRng;
use rand::rngs::StdRng;
use serde_json::json;
use shortstop_service::catalog::CatalogLimits;
use shortstop_service::links::Search;
use shortstop_service::paging::PageRequest;
use shortstop_service::settings::Settings;
use shortstop_shared::Timestamp;
use shortstop_shared::error::ErrorCode;
use shortstop_shared::store::{Key, Record, Store};
use shortstop_tests::deployment::{Host, all_records};
use shortstop_tests::in_process::{World, from};

const TINY: CatalogLimits = CatalogLimits {
    rows_in_a_part: 12,
    small_part: 2,
    rows_in_a_step: 9,
    update_after: 3,
    rows_in_a_search: 40,
    rows_in_a_window: 7,
    patience: Duration::ZERO,
};

async fn every_filter_and_sort_agrees_with_a_plain_scan(host: Host) {
    let (seeds, steps) = if host == Host::Serve { (0..5, 90) } else { (5..6, 45) };
    let (mut most_parts, mut matches) = (0, 0);
    for seed in seeds {
        let mut history = History::begin(host, StdRng::seed_from_u64(seed)).await;
        for step in 0..steps {
            let done = history.step().await;
            let records = all_records(&*history.world.store).await;
            let parts = |manifest: &Record| manifest.body.matches("\"links\"").count();
            most_parts = records
                .iter()
                .filter(|record| record.kind == "catalog")
                .map(parts)
                .fold(most_parts, usize::max);
            for _ in 0..if host == Host::Serve { 3 } else { 1 } {
                matches +=
                    history.compare(&records, &format!("seed {seed}, step {step}, after {done}")).await;
            }
        }
        history.world.clock.advance(86_400);
        history.settle().await;
        history.world.clock.advance(600);
        history.settle().await;
        let records = all_records(&*history.world.store).await;
        assert_eq!(records.iter().find(|record| ["catalog-note", "disposal"].contains(&&*record.kind)), None);
    }
    assert!(most_parts >= 3 && matches > 100, "{most_parts} parts, {matches} matches");
}

async fn import(world: &World, count: usize) {
    let row = |n| Ok(from(json!({ "alias": format!("n{n:02}"), "url": "https://example.com", "clicks": n })));
    world.service.import(&world.admin, (0..count).map(row).collect(), None).await.unwrap();
}

#[tokio::test]
async fn a_workspace_too_large_to_read_is_listed_newest_first_until_it_is_indexed() {
    let world = World::new(Host::Serve).await;
    import(&world, 60).await;
    let service = world.instance(Settings::default()).with_catalog_limits(TINY);
    let list = async |pairs: &[(&str, &str)], cursor| {
        let search = Search::from_pairs(pairs.iter().copied()).unwrap();
        service.list_links(&world.admin, &search, &PageRequest { limit: None, cursor }).await
    };
    let first = list(&[("q", "n00")], None).await.unwrap();
    assert_eq!((first.items[0].code.as_str(), first.total), ("n00", None));
    assert!(list(&[("q", "n00")], first.next_cursor).await.unwrap().items.is_empty());
    assert_eq!(list(&[("sort", "clicks")], None).await.unwrap_err().code, ErrorCode::Indexing);

    service.update_catalogs(Timestamp::MAX).await.unwrap();
    world.clock.advance(5);
    service.update_catalogs(Timestamp::MAX).await.unwrap();
    let all = list(&[("sort", "clicks")], None).await.unwrap();
    assert_eq!((all.items[0].clicks, all.total), (59, Some(60)));
}

#[tokio::test]
async fn what_leaves_no_note_is_found_by_the_weekly_check_and_never_shows_a_strangers_link() {
    let world = World::new(Host::Serve).await;
    import(&world, 3).await;
    let later = async |seconds| {
        world.clock.advance(seconds);
        world.service.update_catalogs(Timestamp::MAX).await.unwrap();
    };
    let codes = async |q: &str| {
        let search = Search::from_pairs([("q", q)]).unwrap();
        let page = world.service.list_links(&world.admin, &search, &PageRequest::default()).await.unwrap();
        page.items.into_iter().map(|link| link.code).collect::<Vec<_>>()
    };
    later(86_400).await;
    let store: &dyn Store = &*world.store;
    let read =
        async |code| store.get_record(Key::new(format!("link#0#{code}"), "link")).await.unwrap().unwrap();
    let (edited, given_away) = (read("n01").await, read("n02").await);
    let body =
        edited.body.replace("example.com", "elsewhere.example").replace("\"revision\":1", "\"revision\":2");
    store.overwrite(vec![Record { body, ..edited }, given_away.listed("links#stranger", "1")]).await.unwrap();
    assert_eq!(codes("").await, ["n01", "n00"]);
    assert!(codes("elsewhere").await.is_empty());
    later(7 * 86_400).await;
    assert_eq!(codes("elsewhere").await, ["n01"]);

    let total = async || {
        world
            .service
            .list_links(&world.admin, &Search::default(), &PageRequest::default())
            .await
            .unwrap()
            .total
    };
    assert_eq!(total().await, Some(3));
    world.service.upgrade_records(|_| {}).await.unwrap();
    later(1).await;
    assert_eq!(total().await, Some(2));

    // After a restart with the clock set back, a new link lies below the horizon.
    world.clock.advance(-3_600);
    let restarted = world.instance(Settings::default());
    restarted.create_link(&world.admin, &from(json!({ "url": "https://example.com" })), None).await.unwrap();
    world.clock.advance(60);
    total().await;
    later(0).await;
    assert_eq!(total().await, Some(3));
}

on_both_hosts!(every_filter_and_sort_agrees_with_a_plain_scan);
