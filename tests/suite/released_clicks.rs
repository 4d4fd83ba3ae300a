//! The sums, journal and markers that format 1 stored of clicks.

use std::sync::atomic::Ordering::SeqCst;

use futures_util::future::join;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use shortstop_service::accounts::Caller;
use shortstop_service::clicks::StatsRequest;
use shortstop_service::secret::{dated_id, digest};
use shortstop_service::settings::Settings;
use shortstop_shared::Timestamp;
use shortstop_shared::store::{Key, Kind, Record, Store};
use shortstop_tests::deployment::{Host, all_records};
use shortstop_tests::in_process::{World, from, named};

use crate::click_details::by_name;
use crate::click_log::pairs;
use crate::counting::{click, count_log, fold_all};

const DAY: i64 = 86_400;
/// Six in the morning.
const QUARTER: i64 = 24;

#[derive(Serialize, Deserialize)]
struct Body(Value);

impl Kind for Body {
    const KIND: &'static str = "";
}

fn record(kind: &str, (partition, sort): (&str, &str), body: Value) -> Record {
    Record { kind: kind.into(), ..Record::of(Key::new(partition, sort), &Body(body)) }
}

fn marker(source: &str, part: &str, round: u64) -> Record {
    record("counted", (&format!("counted#{}", digest(&[source, part])), "counted"), json!(round))
}

/// The day on which format 1 counted.
fn old_day(world: &World) -> i64 {
    world.service.now().as_second() / DAY - 3
}

/// A day and a total, of a link or else of the admin's workspace.
fn sums(world: &World, code: Option<&str>, day: i64, (clicks, bots): (u64, u64)) -> [Record; 2] {
    let workspace = &world.admin.workspace.id;
    let partition =
        code.map_or_else(|| format!("account-stats#{workspace}"), |code| format!("stats#0#{code}"));
    let names = ["DE", "", "news.example", "mobile", "Safari", "iOS"];
    let by = names.map(|name| if code.is_some() { json!({ name: clicks }) } else { json!({}) });
    let body = json!({ "day": day, "quarters": { QUARTER.to_string(): [clicks, bots] }, "by": by });
    [
        record("day", (&partition, &format!("day#{day:07}")), body),
        record("total", (&partition, "total"), json!({ "clicks": clicks, "bots": bots })),
    ]
}

async fn upgrade(world: &World) {
    world.service.upgrade_records(|_| {}).await.unwrap();
    world.service.run_jobs(Timestamp::MAX).await.unwrap();
}

async fn stats(world: &World, (caller, code): (&Caller, Option<&str>), query: &str) -> Value {
    let request = StatsRequest::from_pairs(pairs(query)).unwrap();
    match code {
        Some(code) => json!(world.service.link_stats(caller, code, &request).await.unwrap()),
        None => json!(world.service.account_stats(caller, &request).await.unwrap()),
    }
}

async fn counts(world: &World, caller: &Caller, code: Option<&str>) -> Value {
    let stats = stats(world, (caller, code), "breakdown=none").await;
    json!([stats["clicks"], stats["bots"], stats["total_clicks"]])
}

/// `sale` has 5 clicks and 2 bots from format 1 and one click since, and `other` 3 clicks from format 1.
async fn with_old_days(host: Host) -> World {
    let world = World::new(host).await;
    for alias in ["sale", "other"] {
        world.create(json!({ "alias": alias, "url": "example.com", "tags": ["spring"] })).await;
    }
    let all = [(Some("sale"), (5, 2)), (Some("other"), (3, 0)), (None, (8, 2))];
    let records = all.map(|(code, counts)| sums(&world, code, old_day(&world), counts));
    world.store.overwrite(records.concat()).await.unwrap();
    upgrade(&world).await;
    let now = world.service.now().strftime("%F\t%T").to_string();
    count_log(&world.service, "new", &click(&now, "sale", "-")).await.unwrap();
    // An erasure waits for the end of its second.
    world.clock.advance_ms(999);
    world
}

async fn old_days_show_only_in_unfiltered_answers_which_say_so(host: Host) {
    let world = &with_old_days(host).await;
    let at = |second| json!(Timestamp::from_second(old_day(world) * DAY + QUARTER * 900 + second).unwrap());
    let (sale, all) = ((&world.admin, Some("sale")), (&world.admin, None));

    let link = stats(world, sale, "").await;
    assert_eq!(
        json!([link["clicks"], link["bots"], link["visitors"], link["complete_from"]]),
        json!([6, 2, 1, at(900)])
    );
    assert_eq!(by_name(&link["countries"]), json!({ "DE": 6 }));
    assert_eq!(by_name(&link["cities"]), json!({ "unknown": 6 }));
    assert_eq!(by_name(&link["referrers"]), json!({ "news.example": 5, "direct": 1 }));
    assert_eq!(by_name(&link["sources"]), json!({ "unknown": 5, "link": 1 }));
    let workspace = stats(world, all, "").await;
    assert_eq!(counts(world, &world.admin, None).await, json!([9, 2, 9]));
    assert_eq!(by_name(&workspace["countries"]), json!({ "unknown": 8, "DE": 1 }));
    assert_eq!(by_name(&workspace["top_links"]), json!({ "sale": 6, "other": 3 }));

    for (subject, filter) in
        [(sale, "country=DE"), (all, "country=DE"), (all, "tag=spring"), (all, "domain=go.example.org")]
    {
        let filtered = stats(world, subject, filter).await;
        assert_eq!(
            json!([filtered["clicks"], filtered["bots"], filtered["complete_from"]]),
            json!([1, 0, at(900)]),
            "{filter}"
        );
    }
    let since = async |second| stats(world, all, &format!("from={}", at(second).as_str().unwrap())).await;
    let (touching, after) = (since(899).await, since(901).await);
    assert_eq!(json!([touching["clicks"], touching["complete_from"]]), json!([9, at(900)]));
    assert_eq!(json!([after["clicks"], after["complete_from"]]), json!([1, at(901)]));
}

async fn old_days_follow_a_move_and_go_with_an_erasure_whichever_write_fails(host: Host) {
    for dies_at in if host == Host::Serve { 1..7 } else { 2..4 } {
        let world = &with_old_days(host).await;
        let (service, admin) = (&world.service, &world.admin);
        service.create_workspace(admin, &from(json!({ "name": "Team" }))).await.unwrap();
        let team = &service.enter(admin, "Team").await.unwrap();
        let recover = async || {
            world.store.commits_until_down.store(0, SeqCst);
            world.store.is_down.store(false, SeqCst);
            service.run_jobs(Timestamp::MAX).await.unwrap();
            json!([counts(world, admin, None).await, counts(world, team, None).await])
        };
        let (at_home, away) = (json!([[9, 2, 9], [0, 0, 0]]), json!([[3, 0, 3], [6, 2, 6]]));
        for (source, target, expected) in
            [(admin, team, &away), (team, admin, &at_home), (admin, team, &away)]
        {
            world.store.commits_until_down.store(dies_at, SeqCst);
            _ = service
                .move_link(source, named("sale"), &from(json!({ "workspace": target.workspace.id })))
                .await;
            assert_eq!(recover().await, *expected, "at write {dies_at}");
            assert_eq!(counts(world, target, Some("sale")).await, json!([6, 2, 6]));
        }

        world.store.commits_until_down.store(dies_at, SeqCst);
        _ = service.erase_clicks(team, named("sale")).await;
        assert_eq!(recover().await, json!([[3, 0, 3], [0, 0, 0]]), "at write {dies_at}");
        upgrade(world).await;
        assert_eq!(counts(world, team, Some("sale")).await, json!([0, 0, 0]));
        let is_its_day = |record: &&Record| record.kind == "day" && record.key.partition == "stats#0#sale";
        assert_eq!(all_records(&*world.store).await.iter().find(is_its_day), None);
    }
}

/// Round 3 of format 1's journal, with two clicks and a bot for each of 60 links. They make two parts.
async fn with_a_round_cut_short(host: Host, counted: &[usize], is_workspace_counted: bool) -> World {
    let world = World::new(host).await;
    let codes = Vec::from_iter((0..60).map(|number| format!("c{number:02}")));
    let links = codes.iter().map(|code| Ok(from(json!({ "url": "example.com", "alias": code }))));
    world.service.create_batch(&world.admin, links.collect(), None).await.unwrap();
    let (id, day, workspace) = (dated_id(world.service.now()), old_day(&world), &world.admin.workspace.id);
    let quarter = day * 96 + QUARTER;
    let rows = codes
        .iter()
        .rev()
        .flat_map(|code| [json!([[code, 0, quarter, 0], 2]), json!([[code, 0, quarter, 1], 1])]);
    let tally = json!({
        "sites": [{ "known": [0, workspace] }], "names": ["DE", "", "news.example", "mobile", "Safari", "iOS"],
        "profiles": [[0, 1, 2, 3, 4, 5], null], "rows": Vec::from_iter(rows),
    });
    let mut records = vec![
        record(
            "journal-fold",
            ("journal", "fold"),
            json!({ "round": 3, "entries": [id], "is_counted": false }),
        ),
        record("journal-waiting", ("journal", &format!("waiting#{id}")), Value::Null),
        record("journal-entry", (&format!("journal#{id}"), "journal-entry"), tally),
        marker("journal", &format!("{workspace} 0"), 2 + u64::from(is_workspace_counted)),
    ];
    for (part, codes) in codes.chunks(49).enumerate() {
        let is_counted = counted.contains(&part);
        records.push(marker("journal", &part.to_string(), 2 + u64::from(is_counted)));
        records.extend(
            codes.iter().filter(|_| is_counted).flat_map(|code| sums(&world, Some(code), day, (2, 1))),
        );
    }
    records.extend(sums(&world, None, day, (120, 60)).into_iter().filter(|_| is_workspace_counted));
    world.store.overwrite(records).await.unwrap();
    upgrade(&world).await;
    world
}

async fn a_round_that_format_1_left_half_counted_is_finished_once(host: Host) {
    let mut cases = vec![(&[0][..], false, 1), (&[1], false, 3), (&[0, 1], true, 0)];
    if host == Host::Serve {
        cases.extend([(&[][..], false, 0), (&[0, 1], false, 0)]);
        cases.extend([0, 2, 4, 5].map(|dies_at| (&[0][..], false, dies_at)));
    }
    for case @ (counted, is_workspace_counted, dies_at) in cases {
        let world = &with_a_round_cut_short(host, counted, is_workspace_counted).await;
        let is_waiting =
            async || all_records(&*world.store).await.iter().any(|record| record.kind == "journal-entry");
        fold_all(&world.service).await.unwrap();
        assert!(is_waiting().await, "an instance of format 1 may still be at work on it");

        world.clock.advance(301);
        if dies_at > 0 {
            world.store.commits_until_down.store(dies_at, SeqCst);
            fold_all(&world.service).await.unwrap_err();
            world.store.is_down.store(false, SeqCst);
        }
        let (one, rival) =
            join(fold_all(&world.service), fold_all(&world.instance(Settings::default()))).await;
        one.and(rival).unwrap();

        assert!(!is_waiting().await, "{case:?}");
        assert_eq!(counts(world, &world.admin, None).await, json!([120, 60, 120]), "{case:?}");
        for code in ["c00", "c48", "c49", "c59"] {
            assert_eq!(counts(world, &world.admin, Some(code)).await, json!([2, 1, 2]), "{case:?}: {code}");
            let link = stats(world, (&world.admin, Some(code)), "breakdown=referrers").await;
            assert_eq!(by_name(&link["referrers"]), json!({ "news.example": 2 }), "{case:?}: {code}");
        }
    }
}

async fn a_log_that_format_1_counted_is_not_counted_again(host: Host) {
    let world = &with_old_days(host).await;
    world.store.overwrite(vec![marker("old", "0", 1)]).await.unwrap();
    let line = click(&world.service.now().strftime("%F\t%T").to_string(), "other", "-");
    for (name, clicks) in [("old", 3), ("another", 4)] {
        count_log(&world.service, name, &line).await.unwrap();
        assert_eq!(counts(world, &world.admin, Some("other")).await, json!([clicks, 0, clicks]));
    }
}

on_both_hosts!(
    old_days_show_only_in_unfiltered_answers_which_say_so,
    old_days_follow_a_move_and_go_with_an_erasure_whichever_write_fails,
    a_round_that_format_1_left_half_counted_is_finished_once,
    a_log_that_format_1_counted_is_not_counted_again,
);
