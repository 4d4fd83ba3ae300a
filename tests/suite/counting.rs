//! Clicks, from visits and from access logs, counted once.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use futures_util::future::join_all;
use serde_json::{Value, json};
use shortstop_access_logs::{LogFile, Outcome};
use shortstop_service::Service;
use shortstop_service::clicks::{Click, Flusher, Folded, Recorder, Site};
use shortstop_service::settings::Settings;
use shortstop_shared::code::Code;
use shortstop_shared::link::{DomainId, LinkKey};
use shortstop_tests::client::BROWSER;
use shortstop_tests::deployment::{Deployment, Host};
use shortstop_tests::gateway::{ADDRESS_HEADER, COUNTRY_HEADER, LOG_FIELDS};
use shortstop_tests::in_process::{World, from};
use shortstop_tests::stack::gzip;

use crate::conditions::IPHONE;

const SAMPLE: &str = include_str!("../fixtures/cloudfront.log");

/// A line of a v2 log. `time` is "date\ttime".
pub fn click(time: &str, code: &str, referrer: &str) -> String {
    format!(
        "{time}\t192.0.2.1\tDE\tGET\tgo.example.org\t/{code}\t302\t{referrer}\t{}\t-\t-\n",
        BROWSER.replace(' ', "%20")
    )
}

/// A person's, of whom nothing else is known.
pub fn visit(site: Site, second: i64) -> Click<'static> {
    let [path, query, referrer, country] = [""; 4];
    let (choice, address) = Default::default();
    Click {
        site,
        path,
        query,
        choice,
        second,
        user_agent: BROWSER,
        referrer,
        country,
        address,
        is_locatable: true,
    }
}

pub async fn fold_all(service: &Service) -> shortstop_shared::Result<()> {
    while service.fold_journal().await? != Folded::Nothing {}
    Ok(())
}

/// Fed in small pieces, as a network would.
pub async fn count_log(
    service: &Service,
    name: &str,
    lines: &str,
) -> Result<Outcome, shortstop_access_logs::Error> {
    let mut log = LogFile::new(name.into(), None);
    gzip(&format!("{LOG_FIELDS}{lines}")).chunks(100).try_for_each(|piece| log.read(piece))?;
    let outcome = log.count(service).await?;
    fold_all(service).await?;
    Ok(outcome)
}

fn names(breakdown: &Value) -> Value {
    breakdown
        .as_array()
        .unwrap()
        .iter()
        .map(|count| (count["name"].as_str().unwrap(), count["clicks"].clone()))
        .collect()
}

async fn visits_are_counted_and_broken_down(host: Host) {
    let places = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/places.mmdb");
    let shortstop = Deployment::with(host, &[("SHORTSTOP_GEOIP", places)]).await;
    let (admin, visitor) = (&shortstop.admin, &shortstop.visitor);
    admin.link("sale", json!({ "expires_in": "30d" })).await;
    admin.link("quiet", json!({})).await;

    visitor.head("/sale").await.is(302);
    visitor.get("/sale+").await.is(200);
    visitor.get("/").await.is(307);
    visitor.get("/quiet").await.is(302);
    visitor
        .with(ADDRESS_HEADER, "198.51.100.7")
        .with("referer", "https://www.News.example/a?b")
        .get("/sale.")
        .await
        .is(302);
    visitor.with("user-agent", IPHONE).with(COUNTRY_HEADER, "FR").get("/SALE").await.is(302);
    visitor.with(ADDRESS_HEADER, "2001:db8::1").with("referer", "<b>").get("/sale?utm=1").await.is(302);
    for bot in [
        "Slackbot-LinkExpanding 1.0 (+https://api.slack.com/robots)",
        "WhatsApp/2.23.20.0",
        "facebookexternalhit/1.1",
    ] {
        visitor.with("user-agent", bot).get("/sale").await.is(302);
    }

    let stats = shortstop.stats_after(admin, "/api/v1/links/sale/stats", 6).await;
    assert_eq!(json!([stats["clicks"], stats["bots"], stats["total_clicks"]]), json!([3, 3, 3]));
    assert_eq!(names(&stats["countries"]), json!({ "DE": 1, "FR": 1, "JP": 1 }));
    assert_eq!(names(&stats["cities"]), json!({ "Berlin": 1, "unknown": 2 }));
    assert_eq!(names(&stats["referrers"]), json!({ "news.example": 1, "direct": 1, "other": 1 }));
    assert_eq!(names(&stats["devices"]), json!({ "desktop": 2, "mobile": 1 }));
    assert_eq!(names(&stats["browsers"]), json!({ "Chrome": 2, "Safari": 1 }));
    assert_eq!(names(&stats["operating_systems"]), json!({ "Windows": 2, "iOS": 1 }));
    let account = shortstop.stats_after(admin, "/api/v1/stats", 7).await;
    let top: Vec<_> = account["top_links"]
        .as_array()
        .unwrap()
        .iter()
        .map(|link| json!([link["code"], link["clicks"]]))
        .collect();
    assert_eq!(json!([account["clicks"], top]), json!([4, [["sale", 3], ["quiet", 1]]]));
    assert_eq!(admin.all_links("").await[1]["clicks"], 3);
    assert!(!format!("{:?}", shortstop.records().await).contains("198.51.100"));

    shortstop.remove_by_ttl("sale").await;
    assert_eq!(admin.get("/api/v1/links/sale/stats").await.is(200)["clicks"], 3);
}

#[tokio::test]
async fn the_sample_log_counts_once_however_often_it_is_announced() {
    let shortstop = Deployment::start(Host::Lambda).await;
    for alias in ["spring-sale", "한글", "nothing", "plain"] {
        shortstop.admin.link(alias, json!({})).await;
    }
    let clicks = shortstop.stack().function("clicks");
    let whole = gzip(SAMPLE);
    let event = shortstop.stack().put_log("logs/E1 2027+01.gz", whole.slice(..whole.len() - 20));
    clicks.invoke(&event).await.unwrap_err();
    let event = shortstop.stack().put_log("logs/E1 2027+01.gz", whole);
    for outcome in join_all((0..3).map(|_| clicks.invoke(&event))).await {
        outcome.unwrap();
    }
    clicks.invoke(&event).await.unwrap();
    let unreadable = gzip(&format!("{LOG_FIELDS}a layout that is new\n"));
    clicks.invoke(&shortstop.stack().put_log("new", unreadable)).await.unwrap_err();
    let plain = format!("{LOG_FIELDS}{}", click("2027-01-02\t10:00:00", "plain", "-"));
    clicks.invoke(&shortstop.stack().put_log("plain", plain.into())).await.unwrap();
    // The bucket announces every object, and one that is no log must neither fail nor count.
    for (key, content) in [("AWSLogs/", ""), ("write-test", "This is a test.")] {
        clicks.invoke(&shortstop.stack().put_log(key, content.into())).await.unwrap();
    }

    shortstop.stack().deliver_logs().await;
    for (path, expected) in [
        ("links/spring-sale/stats", [3, 1]),
        ("links/한글/stats", [1, 0]),
        ("links/nothing/stats", [0, 0]),
        ("links/plain/stats", [1, 0]),
        ("stats", [5, 1]),
    ] {
        let stats =
            shortstop.admin.get(&format!("/api/v1/{path}?from=2027-01-02&to=2027-01-02")).await.is(200);
        assert_eq!([&stats["clicks"], &stats["bots"]], expected, "{path}");
    }
}

async fn links(world: &World, count: usize) -> Vec<String> {
    let codes: Vec<_> = (0..count).map(|n| format!("c{n}")).collect();
    let rows = codes.iter().map(|code| Ok(from(json!({ "url": "example.com", "alias": code }))));
    world.service.create_batch(&world.admin, rows.collect(), None).await.unwrap();
    codes
}

async fn assert_each_link_has(world: &World, clicks: u64, links: u64) {
    let page = shortstop_service::paging::PageRequest { limit: Some(1_000), cursor: None };
    let listed = world.service.list_links(&world.admin, &Default::default(), &page).await.unwrap().items;
    assert_eq!(listed.iter().map(|link| link.clicks).collect::<Vec<_>>(), vec![clicks; links as usize]);
    let account = world.service.account_stats(&world.admin, &Default::default()).await.unwrap();
    assert_eq!(account.stats.summary.total_clicks, clicks * links);
}

async fn a_log_counts_once_whichever_write_the_function_dies_at(host: Host) {
    let world = World::new(host).await;
    let lines: String =
        links(&world, 110).await.iter().map(|code| click("2027-01-02\t10:00:00", code, "-")).collect();
    // Two commits of the entry, the fold's start, the catalog's note, two of the log, and two of tidying.
    for dies_at in 1..=8 {
        let name = format!("file {dies_at}");
        world.store.commits_until_down.store(dies_at, SeqCst);
        count_log(&world.service, &name, &lines).await.unwrap_err();
        world.store.is_down.store(false, SeqCst);
        count_log(&world.instance(Settings::default()), &name, &lines).await.unwrap();
        assert_each_link_has(&world, dies_at.unsigned_abs(), 110).await;
    }
    for outcome in join_all(["a", "b", "a", "b"].map(|name| count_log(&world.service, name, &lines))).await {
        outcome.unwrap();
    }
    assert_each_link_has(&world, 10, 110).await;
}

#[tokio::test]
async fn damaged_lines_are_reported_and_writes_follow_neither_links_nor_lines() {
    let world = World::new(Host::Serve).await;
    let good: String =
        links(&world, 10).await.iter().map(|code| click("2027-01-02\t10:00:00", code, "-")).collect();
    let damaged =
        format!("cut\tshort\n{}{}\n", click("2027-13-02\t10:00:00", "c0", "-"), "x".repeat(600_000));
    let commits = world.store.commits.load(SeqCst);

    let outcome =
        count_log(&world.service, "file", &format!("{}{damaged}{}", good.repeat(999), good.trim_end()))
            .await
            .unwrap();
    assert_eq!((outcome.clicks, outcome.damaged_lines), (10_000, 3));
    assert_eq!(
        world.store.commits.load(SeqCst) - commits,
        10,
        "the day's key, two for the journal, three for its fold, two for the log, a note for its catalog and a heartbeat"
    );
    assert_each_link_has(&world, 1_000, 10).await;
}

fn record(world: &World, recorder: &Recorder, code: &str, referrer: &str) {
    let (key, now) = (LinkKey(DomainId::DEFAULT, Code::alias(code).unwrap()), world.service.now());
    let site = Site::Link(key, world.admin.workspace.id.clone());
    recorder.record(Click { referrer, ..visit(site, now.as_second()) });
}

async fn the_journal_is_folded_once_whichever_write_serve_dies_at(host: Host) {
    let world = World::new(host).await;
    let (codes, recorder) = (links(&world, 60).await, Arc::new(Recorder::default()));
    let flusher = Flusher::new(recorder.clone(), world.service.clone(), None);
    for dies_at in 1..=8 {
        codes.iter().for_each(|code| record(&world, &recorder, code, ""));
        world.store.commits_until_down.store(dies_at, SeqCst);
        assert!(flusher.flush().await.is_err() || world.service.fold_journal().await.is_err());
        world.store.is_down.store(false, SeqCst);
        flusher.flush().await.unwrap();
        let others = [(); 2].map(|()| world.instance(Settings::default()));
        join_all(
            others.iter().map(async |other| while other.fold_journal().await.unwrap() != Folded::Nothing {}),
        )
        .await;
        assert_each_link_has(&world, dies_at.unsigned_abs(), 60).await;
    }
    let kinds: Vec<_> = shortstop_tests::deployment::all_records(&*world.store)
        .await
        .into_iter()
        .map(|record| record.kind)
        .collect();
    assert!(!kinds.iter().any(|kind| kind == "click-batch"));
}

#[tokio::test]
async fn while_nothing_drains_it_the_buffer_drops_and_says_so() {
    let world = World::new(Host::Serve).await;
    let (codes, recorder) = (links(&world, 1).await, Arc::new(Recorder::default()));
    let referrer = format!("https://news.example/{}", "a".repeat(600));
    (0..30_000).for_each(|_| record(&world, &recorder, &codes[0], &referrer));

    Flusher::new(recorder.clone(), world.service.clone(), None).flush().await.unwrap();
    assert!(recorder.dropped() > 0 && recorder.written() > 20_000);
    assert_eq!(recorder.dropped() + recorder.written(), 30_000);
}

#[tokio::test]
async fn between_flushes_gathering_keeps_the_buffer_from_filling() {
    let world = World::new(Host::Serve).await;
    let (codes, recorder) = (links(&world, 1).await, Arc::new(Recorder::default()));
    let flusher = Arc::new(Flusher::new(recorder.clone(), world.service.clone(), None));
    tokio::spawn(flusher.clone().keep_gathering());
    let referrer = format!("https://news.example/{}", "a".repeat(600));
    for _ in 0..30 {
        (0..1_000).for_each(|_| record(&world, &recorder, &codes[0], &referrer));
        tokio::task::yield_now().await;
    }

    flusher.flush().await.unwrap();
    assert_eq!((recorder.written(), recorder.dropped()), (30_000, 0));
}

async fn an_entry_whose_answer_was_lost_is_not_written_again_after_it_was_folded(host: Host) {
    let world = World::new(host).await;
    let (codes, recorder) = (links(&world, 1).await, Arc::new(Recorder::default()));
    let flusher = Flusher::new(recorder.clone(), world.service.clone(), None);
    record(&world, &recorder, &codes[0], "");
    world.store.commits_until_down.store(2, SeqCst);
    flusher.flush().await.unwrap_err();
    world.store.is_down.store(false, SeqCst);

    assert_eq!(world.service.fold_journal().await.unwrap(), Folded::Some);
    flusher.flush().await.unwrap();
    assert_eq!(world.service.fold_journal().await.unwrap(), Folded::Nothing);
    assert_each_link_has(&world, 1, 1).await;
}

on_both_hosts!(
    visits_are_counted_and_broken_down,
    a_log_counts_once_whichever_write_the_function_dies_at,
    the_journal_is_folded_once_whichever_write_serve_dies_at,
    an_entry_whose_answer_was_lost_is_not_written_again_after_it_was_folded,
);
