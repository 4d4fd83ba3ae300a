//! The click log against a plain count of the clicks sent, through seeded histories with every kind of mishap.

mod history;
mod plain_count;
mod questions;
mod traffic;

use std::collections::BTreeSet;

use history::History;
use rand::SeedableRng;
use rand::rngs::StdRng;
use serde_json::{Value, json};
use shortstop_service::Service;
use shortstop_service::clicks::{BatchBuilder, Click, ClickLimits, Site, StatsRequest};
use shortstop_service::settings::Settings;
use shortstop_shared::Timestamp;
use shortstop_shared::code::Code;
use shortstop_shared::link::{DomainId, LinkKey};
use shortstop_shared::store::Record;
use shortstop_tests::deployment::{Host, all_records};
use shortstop_tests::in_process::World;

use crate::counting::{fold_all, visit};

const TINY: ClickLimits = ClickLimits {
    rows_in_a_group: 24,
    rows_in_a_segment: 120,
    small_file: 4,
    rows_in_a_fold: 60,
    names: 1_000,
};

/// A query's parameters, as they are written in a URL.
pub fn pairs(query: &str) -> Vec<(String, String)> {
    form_urlencoded::parse(query.as_bytes()).into_owned().collect()
}

fn segments(records: &[Record]) -> Vec<Value> {
    let logs = records.iter().filter(|record| record.kind == "click-log");
    let of_log = |log: &Record| serde_json::from_str::<Value>(&log.body).unwrap()["segments"].take();
    logs.flat_map(|log| of_log(log).as_array().unwrap().clone()).collect()
}

/// Once upkeep and disposal have run, the files hold the clicks that count and no others.
async fn nothing_is_left_behind(history: &mut History, seed: u64) {
    history.pass_days(1).await.unwrap();
    history.world.clock.advance(600);
    history.settle().await.unwrap();
    let records = all_records(&*history.world.store).await;
    let rows: u64 = segments(&records).iter().map(|segment| segment["rows"].as_u64().unwrap()).sum();
    assert_eq!(rows, history.model.visits.len() as u64, "seed {seed}");
    let is_unfinished = |record: &&Record| ["click-batch", "disposal", "unsettled"].contains(&&*record.kind);
    assert_eq!(records.iter().find(is_unfinished), None, "seed {seed}");

    let of_kinds =
        |kinds: &'static [&str]| records.iter().filter(move |record| kinds.contains(&&*record.kind));
    let manifests: String = of_kinds(&["click-log", "catalog"]).map(|record| record.body.as_str()).collect();
    let files =
        BTreeSet::from_iter(of_kinds(&["file-chunk"]).map(|chunk| chunk.key.partition.split('#').nth(1)));
    let orphans = Vec::from_iter(files.iter().flatten().filter(|file| !manifests.contains(**file)));
    assert!(!files.is_empty() && orphans.is_empty(), "seed {seed}: {orphans:?}");
}

async fn agrees_with_a_plain_count(host: Host, seed: u64, steps: usize) {
    let mut history = History::begin(host, StdRng::seed_from_u64(seed)).await;
    let (mut matches, mut most_segments, mut done) = (0, 0, Vec::new());
    for step in 0..steps {
        done.push(history.step().await);
        // Between questions, changes overtake clicks that are still in the journal.
        if step % 3 == 2 {
            history.settle().await.unwrap();
            let when = format!("seed {seed}, step {step}, after {:?}", std::mem::take(&mut done));
            matches += history.compare(&when).await;
            most_segments = most_segments.max(segments(&all_records(&*history.world.store).await).len());
        }
    }
    nothing_is_left_behind(&mut history, seed).await;
    matches += history.compare(&format!("seed {seed}, at the end")).await;
    assert!(most_segments >= 4 && matches > 200, "seed {seed}: {most_segments} segments, {matches} matches");
}

#[tokio::test]
async fn every_answer_agrees_with_a_plain_count_on_serve() {
    for seed in 3..5 {
        agrees_with_a_plain_count(Host::Serve, seed, 72).await;
    }
}

#[tokio::test]
async fn every_answer_agrees_with_a_plain_count_on_lambda() {
    agrees_with_a_plain_count(Host::Lambda, 100, 30).await;
}

async fn paths(service: &Service, world: &World, limit: usize) -> Value {
    let request = StatsRequest::from_pairs(pairs(&format!("breakdown=paths&limit={limit}"))).unwrap();
    json!(service.link_stats(&world.admin, "mail", &request).await.unwrap())["paths"].take()
}

#[tokio::test]
async fn a_breakdown_with_more_names_than_fit_in_memory_counts_the_common_ones_exactly() {
    let world = World::new(Host::Serve).await;
    world.create(json!({ "alias": "mail", "url": "example.com", "forward_path": true })).await;
    let service = world.instance(Settings::default()).with_click_limits(ClickLimits { names: 16, ..TINY });
    let link = LinkKey(DomainId::DEFAULT, Code::alias("mail").unwrap());
    let site = Site::Link(link, world.admin.workspace.id.clone());
    for round in 0..12 {
        let mut batch = BatchBuilder::default();
        for number in 0..50 {
            let path = match number % 10 {
                0..3 => "common".to_owned(),
                // It comes only once the names have been pruned.
                3..7 if round >= 6 => "late".to_owned(),
                _ => format!("rare-{round}-{number}"),
            };
            batch.add(Click { path: &path, ..visit(site.clone(), service.now().as_second() - 99 + number) });
        }
        service.count_once(&round.to_string(), Timestamp::MAX, &batch.take()).await.unwrap();
        fold_all(&service).await.unwrap();
    }

    let count = |name, clicks| json!({ "name": name, "clicks": clicks });
    let expected = json!([count("common", 180), count("late", 120), count("other", 300)]);
    assert_eq!(paths(&service, &world, 2).await, expected);
    let all = paths(&service, &world, 10_000).await.as_array().unwrap().clone();
    let (rest, named) = all.split_last().unwrap();
    assert!(named.len() <= 16 && named[2..].iter().all(|rare| rare["clicks"] == 1), "{all:?}");
    assert_eq!(*rest, count("other", 302 - named.len()));
    assert_eq!(paths(&world.service, &world, 10_000).await.as_array().unwrap().len(), 302);
}
