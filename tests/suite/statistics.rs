//! Reading statistics: ranges, time zones and bounds.

use std::sync::atomic::Ordering::SeqCst;

use serde_json::{Value, json};
use shortstop_service::Service;
use shortstop_service::clicks::StatsRequest;
use shortstop_service::settings::Settings;
use shortstop_shared::{Result, Timestamp};
use shortstop_tests::deployment::Host;
use shortstop_tests::in_process::World;

use crate::counting::{click, count_log};

async fn clicked_at(host: Host, times: &[&str]) -> World {
    let world = World::new(host).await;
    world.create(json!({ "alias": "a", "url": "example.com" })).await;
    let lines: String = times.iter().map(|time| click(&time.replace(' ', "\t"), "a", "-")).collect();
    count_log(&world.service, "file", &lines).await.unwrap();
    world
}

/// Takes the parameters as an object of texts.
pub fn pairs(request: &Value) -> Vec<(String, String)> {
    request
        .as_object()
        .unwrap()
        .iter()
        .map(|(name, value)| (name.clone(), value.as_str().unwrap().into()))
        .collect()
}

async fn stats(world: &World, request: Value) -> Result<Value> {
    Ok(json!(world.service.link_stats(&world.admin, "a", &StatsRequest::from_pairs(pairs(&request))?).await?))
}

/// The points that have clicks, and how many points there are.
async fn series(world: &World, request: Value) -> (Value, usize) {
    let stats = stats(world, request).await.unwrap();
    let points = stats["series"].as_array().unwrap();
    let clicked = points.iter().filter(|point| point["clicks"] != 0);
    (clicked.map(|point| json!([point["local"], point["clicks"]])).collect(), points.len())
}

async fn days_and_hours_are_right_in_any_time_zone(host: Host) {
    let world = clicked_at(
        host,
        &["2040-03-01 18:14:59", "2040-03-01 18:15:00", "2040-03-01 18:29:59", "2040-03-01 18:30:00"],
    )
    .await;
    let days = |zone| series(&world, json!({ "from": "2040-03-01", "to": "2040-03-02", "timezone": zone }));
    assert_eq!(days("UTC").await, (json!([["2040-03-01", 4]]), 2));
    for zone in ["Asia/Kolkata", "+05:30", " 05:30"] {
        assert_eq!(days(zone).await, (json!([["2040-03-01", 3], ["2040-03-02", 1]]), 2));
    }
    assert_eq!(days("Asia/Kathmandu").await, (json!([["2040-03-01", 1], ["2040-03-02", 3]]), 2));
    assert_eq!(days("Pacific/Kiritimati").await, (json!([["2040-03-02", 4]]), 2));

    let hours =
        json!({ "from": "2040-03-02", "to": "2040-03-02", "timezone": "Asia/Kolkata", "interval": "hour" });
    assert_eq!(series(&world, hours).await, (json!([["2040-03-02T00:00", 1]]), 24));
    let part =
        stats(&world, json!({ "from": "2040-03-01T18:15:00Z", "to": "2040-03-01T18:30:00Z" })).await.unwrap();
    assert_eq!([&part["clicks"], &part["total_clicks"]], [2, 4]);
}

#[tokio::test]
async fn a_day_on_which_the_clocks_change_has_its_own_length() {
    let world =
        clicked_at(Host::Serve, &["2040-10-28 00:30:00", "2040-10-28 01:30:00", "2040-10-28 22:59:00"]).await;
    let day = |interval| json!({ "from": "2040-10-28", "to": "2040-10-28", "timezone": "Europe/Berlin", "interval": interval });
    assert_eq!(series(&world, day("day")).await, (json!([["2040-10-28", 3]]), 1));
    assert_eq!(
        series(&world, day("hour")).await,
        (json!([["2040-10-28T02:00", 1], ["2040-10-28T02:00", 1], ["2040-10-28T23:00", 1]]), 25)
    );
}

#[tokio::test]
async fn without_a_start_the_range_reaches_the_first_click_and_a_bad_range_is_refused() {
    let world = clicked_at(Host::Serve, &["2040-01-01 12:00:00"]).await;
    assert_eq!(series(&world, json!({ "to": "2040-01-05" })).await, (json!([["2040-01-01", 1]]), 30));
    assert_eq!(series(&world, json!({ "to": "2040-12-31" })).await, (json!([["2040-01-01", 1]]), 366));
    for (request, code) in [
        (json!({ "timezone": "Mars/Olympus" }), "invalid_timezone"),
        (json!({ "from": "2040-02-01", "to": "2040-01-01" }), "invalid_range"),
        (json!({ "from": "2030-01-01", "to": "2040-01-01", "interval": "hour" }), "invalid_range"),
        (json!({ "from": "yesterday" }), "invalid_date"),
    ] {
        assert_eq!(stats(&world, request).await.unwrap_err().code.as_str(), code);
    }
}

async fn odd_referrers_go_to_other_and_a_year_takes_five_reads(host: Host) {
    let world = clicked_at(host, &[]).await;
    let odd = (0..3_000).map(|n| click("2040-06-01\t10:00:00", "a", &format!("https://r{n}.example/")));
    let days = jiff::civil::date(2040, 1, 1).series(jiff::Span::new().days(1)).take(366);
    let daily = days
        .flat_map(|day| [(); 2].map(|()| click(&format!("{day}\t10:00:00"), "a", "https://news.example/")));
    count_log(&world.service, "year", &odd.chain(daily).collect::<String>()).await.unwrap();

    let reads = world.store.reads.load(SeqCst);
    let year = stats(&world, json!({ "from": "2040-01-01", "to": "2040-12-31" })).await.unwrap();
    assert_eq!(
        world.store.reads.load(SeqCst) - reads,
        5,
        "the link, its log, its released days, and two small files"
    );
    let referrers = year["referrers"].as_array().unwrap();
    assert_eq!(referrers.len(), 51);
    assert_eq!(
        json!([referrers[0], referrers[50]]),
        json!([{ "name": "news.example", "clicks": 732 }, { "name": "other", "clicks": 2_951 }])
    );
}

#[tokio::test]
async fn a_referrer_that_comes_late_and_slowly_still_climbs_to_the_top() {
    let world = clicked_at(Host::Serve, &[]).await;
    let from_host = |host: &str| click("2040-06-01\t10:00:00", "a", &format!("https://{host}.example/"));
    let early: String = (0..400).map(|n| from_host(&format!("r{}", n / 2))).collect();
    count_log(&world.service, "early", &early).await.unwrap();
    for n in 0..7 {
        count_log(&world.service, &n.to_string(), &from_host("news")).await.unwrap();
    }
    let stats = stats(&world, json!({ "to": "2040-06-01" })).await.unwrap();
    assert_eq!(stats["referrers"][0], json!({ "name": "news.example", "clicks": 7 }));
}

on_both_hosts!(
    days_and_hours_are_right_in_any_time_zone,
    odd_referrers_go_to_other_and_a_year_takes_five_reads,
);

#[tokio::test]
async fn neither_a_clock_that_jumps_nor_a_host_with_other_settings_drops_clicks_early() {
    let world = World::new(Host::Serve).await;
    world.create(json!({ "alias": "a", "url": "example.com" })).await;
    let line = click(&world.service.now().strftime("%F\t%T").to_string(), "a", "-");
    count_log(&world.service, "log", &line).await.unwrap();
    let clicks_after_jobs = async |service: &Service| {
        service.run_jobs(Timestamp::MAX).await.unwrap();
        service.link_stats(&world.admin, "a", &Default::default()).await.unwrap().summary.counts.clicks
    };

    world.clock.advance(100 * 86_400);
    let hasty = Settings { retention: "30d".parse().unwrap(), ..Settings::default() };
    assert_eq!(clicks_after_jobs(&world.instance(hasty)).await, 1);

    world.clock.advance(700 * 86_400);
    let sweeping = world.instance(Settings::default());
    sweeping.distrust_clock();
    assert_eq!(clicks_after_jobs(&sweeping).await, 1);
    sweeping.sweep_time(std::time::Duration::from_secs(600)).await.unwrap();
    assert_eq!(clicks_after_jobs(&sweeping).await, 1);

    world.clock.advance(2 * 86_400);
    assert_eq!(clicks_after_jobs(&world.service).await, 0);
}
