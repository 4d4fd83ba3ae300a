//! What is known of a visit, from the request to the statistics.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use shortstop_tests::client::{BROWSER, Client};
use shortstop_tests::deployment::{Deployment, Host, all_records};
use shortstop_tests::eventually;
use shortstop_tests::gateway::{ADDRESS_HEADER, COUNTRY_HEADER};
use shortstop_tests::in_process::World;
use shortstop_tests::team::text;

use crate::conditions::IPHONE;
use crate::counting::{click, count_log};

const NOT_FOUND: &str = "/api/v1/stats/not-found";

/// Clicks by name, or by code. A destination has its rule after it.
pub fn by_name(breakdown: &Value) -> Value {
    let entry = |row: &Value| {
        let rule = row.get("rule").map_or_default(|rule| format!(" {rule}"));
        let name = text(row.get("code").unwrap_or(&row["name"])).trim_prefix("https://example.com/");
        (format!("{name}{rule}"), row["clicks"].clone())
    };
    breakdown.as_array().unwrap().iter().map(entry).collect()
}

/// Once `visits` have been counted.
async fn stats(shortstop: &Deployment, query: &str, visits: u64) -> Value {
    shortstop.stats_after(&shortstop.admin, &format!("/api/v1/{query}"), visits).await
}

async fn a_scan_is_told_from_a_click_and_utm_values_are_the_visits_or_else_the_destinations(host: Host) {
    let shortstop = &Deployment::start(host).await;
    let url = "https://example.com/sale?utm_source=own&utm_campaign=spring";
    shortstop.admin.link("sale", json!({ "url": url, "tags": ["spring"] })).await;
    shortstop.admin.link("query", json!({ "forward_query": true })).await;
    let phone = shortstop.visitor.with("user-agent", IPHONE).with(COUNTRY_HEADER, "DE");
    for path in ["/sale?_qr", "/sale?_qr=&utm_source=bus+stop", "/sale?utm_source=a%26b%2525&utm_term=%C3%A9"]
    {
        phone.get(path).await.leads_to(url);
    }
    shortstop.visitor.get("/sale?not_qr").await.leads_to(url);
    phone.get("/query?_qr&utm_medium=print").await.leads_to("https://example.com/query?utm_medium=print");

    let all = stats(shortstop, "stats", 5).await;
    assert_eq!(by_name(&all["sources"]), json!({ "qr": 3, "link": 2 }));
    assert_eq!(by_name(&all["utm_sources"]), json!({ "own": 2, "bus stop": 1, "a&b%25": 1, "(none)": 1 }));
    assert_eq!(by_name(&all["utm_campaigns"]), json!({ "spring": 4, "(none)": 1 }));
    assert_eq!(by_name(&all["utm_mediums"]), json!({ "print": 1, "(none)": 4 }));
    assert_eq!(by_name(&all["utm_terms"]), json!({ "é": 1, "(none)": 4 }));
    let narrow = stats(shortstop, "stats?tag=spring&country=de&device=mobile&breakdown=sources", 3).await;
    assert_eq!(by_name(&narrow["sources"]), json!({ "qr": 2, "link": 1 }));
    assert_eq!((narrow.get("countries"), &narrow["total_clicks"]), (None, &json!(5)));
    assert_eq!(stats(shortstop, "links/sale/stats?utm_source=own&utm_source=bus+stop", 0).await["clicks"], 3);
    assert_eq!(stats(shortstop, "links/sale/stats?utm_source=OWN", 0).await["clicks"], 0);
}

async fn each_rule_and_each_side_of_a_split_has_its_clicks(host: Host) {
    let shortstop = &Deployment::start(host).await;
    let split = json!([{ "url": "example.com/a", "weight": 1 }, { "url": "example.com/b", "weight": 1 }]);
    let rules = json!([
        { "country": "DE", "url": "example.com/de?utm_medium=rule" },
        { "country": "FR", "split": split, "sticky": true },
    ]);
    shortstop.admin.link("open", json!({ "rules": rules })).await;
    shortstop.admin.link("gated", json!({ "rules": rules, "password": "sesame" })).await;
    let from = |country| shortstop.visitor.with(COUNTRY_HEADER, country);
    let mut expected = BTreeMap::from([("open".to_owned(), 1), ("de?utm_medium=rule 1".to_owned(), 1)]);
    from("US").get("/open").await.is(302);
    from("DE").get("/open").await.is(302);
    for number in 0..24 {
        let reply = from("FR").with(ADDRESS_HEADER, &format!("198.51.100.{number}")).get("/open").await;
        *expected
            .entry(format!("{} 2", reply.header("location").trim_prefix("https://example.com/")))
            .or_default() += 1;
    }
    from("DE").get("/gated?_qr").await.is(200);
    assert_ne!(from("DE").submit("/gated?_qr", "password=guess").await.status, 303);
    from("DE").submit("/gated?_qr", "password=sesame").await.is(303);
    from("US").submit("/gated", "password=sesame").await.is(303);
    stats(shortstop, "stats", 28).await;

    let open = stats(shortstop, "links/open/stats", 26).await;
    assert_eq!((by_name(&open["destinations"]), expected.len()), (json!(expected), 4));
    let side = stats(shortstop, "links/open/stats?destination=https://example.com/a", 0).await;
    assert_eq!(side["clicks"], expected["a 2"]);
    let gated = stats(shortstop, "links/gated/stats", 2).await;
    assert_eq!(by_name(&gated["destinations"]), json!({ "de?utm_medium=rule 1": 1, "gated": 1 }));
    assert_eq!(by_name(&gated["utm_mediums"]), json!({ "rule": 1, "(none)": 1 }));
    assert_eq!(by_name(&gated["sources"]), json!({ "qr": 1, "link": 1 }));
}

#[tokio::test]
async fn a_log_line_without_a_content_type_has_an_unknown_destination() {
    let world = World::new(Host::Serve).await;
    world.create(json!({ "alias": "sale", "url": "example.com/?utm_source=own" })).await;
    let now = world.service.now().strftime("%F\t%T").to_string();
    count_log(&world.service, "file", &click(&now, "sale", "-")).await.unwrap();

    let stats = json!(world.service.link_stats(&world.admin, "sale", &Default::default()).await.unwrap());
    assert_eq!(by_name(&stats["destinations"]), json!({ "unknown": 1 }));
    assert_eq!(by_name(&stats["utm_sources"]), json!({ "(none)": 1 }));
}

async fn a_forwarding_link_tells_its_recipients_apart(host: Host) {
    let shortstop = &Deployment::start(host).await;
    shortstop.admin.link("mail", json!({ "forward_path": true })).await;
    shortstop.admin.link("mail/own", json!({})).await;
    let long = format!("x/{}", "é".repeat(150));
    let paths = ["ann", "ann", "Ann", "b%C3%A9a/2", "a%20b%09c", "x/y/z/1/2/3/4/5/6/7", &long, "own"];
    for path in
        paths.map(|path| format!("/mail/{path}")).iter().map(String::as_str).chain(["/mail", "/MAIL/ann"])
    {
        shortstop.visitor.get(path).await.is(302);
    }
    stats(shortstop, "stats", 10).await;

    let mail = stats(shortstop, "links/mail/stats", 9).await;
    let expected = json!({
        "ann": 3, "Ann": 1, "béa/2": 1, "a b c": 1, "x/y/z/1/2/3/4/5/6/7": 1, &long[..200]: 1, "(none)": 1,
    });
    assert_eq!(by_name(&mail["paths"]), expected);
    assert_eq!(by_name(&mail["destinations"]), json!({ "mail": 9 }));
    assert_eq!(stats(shortstop, "stats?path=ann", 0).await["clicks"], 3);
    assert_eq!(
        by_name(&stats(shortstop, "links/mail%2Fown/stats", 1).await["paths"]),
        json!({ "(none)": 1 })
    );
}

/// Every record, and every file but CloudFront's own logs.
async fn all_that_is_stored(shortstop: &Deployment, host: Host) -> Vec<Vec<u8>> {
    let mut stored = Vec::new();
    for record in all_records(&*shortstop.store()).await {
        stored.push(match record.kind == "file-chunk" {
            true => BASE64_STANDARD.decode(record.body.trim_matches('"')).unwrap(),
            false => format!("{record:?}").into_bytes(),
        });
    }
    if host == Host::Lambda {
        let objects = &shortstop.stack().s3.contents.lock().objects;
        stored.extend(
            objects.iter().filter(|(name, _)| name.starts_with("files/")).map(|(_, file)| file.to_vec()),
        );
    }
    stored
}

async fn visitors_are_told_apart_without_a_cookie_or_a_stored_address(host: Host) {
    let shortstop = &Deployment::start(host).await;
    shortstop.admin.link("one", json!({})).await;
    shortstop.admin.link("two", json!({})).await;
    for (address, agent, path) in [
        ("198.51.100.77", BROWSER, "/one?secret=hunter2"),
        ("198.51.100.77", BROWSER, "/one"),
        ("198.51.100.77", BROWSER, "/two"),
        ("198.51.100.77", IPHONE, "/one"),
        ("198.51.100.78", BROWSER, "/two"),
        ("2001:db8:7:7::1", BROWSER, "/one"),
        ("2001:db8:7:7::2", BROWSER, "/one"),
        ("198.51.100.79", "curl/8.5.0", "/one"),
    ] {
        let visitor = shortstop.visitor.with(ADDRESS_HEADER, address).with("user-agent", agent);
        let reply = visitor.with("referer", "https://news.example/private-page").get(path).await;
        assert_eq!((reply.status, reply.header("set-cookie")), (302, ""));
    }
    let all = stats(shortstop, "stats", 8).await;
    let clicks = shortstop.admin.get("/api/v1/clicks").await.is(200)["clicks"].take();
    // Past midnight, they are new visitors.
    let is_one_day = text(&clicks[0]["time"])[..10] == text(&clicks[7]["time"])[..10];
    let visitors = json!([all["visitors"], stats(shortstop, "links/one/stats", 0).await["visitors"]]);
    assert!(visitors == json!([4, 3]) || !is_one_day, "{visitors}");

    let mut stored = all_that_is_stored(shortstop, host).await;
    let is_stored = |stored: &[Vec<u8>], part: &[u8]| {
        stored.iter().any(|bytes| bytes.windows(part.len()).any(|window| window == part))
    };
    assert!(is_stored(&stored, b"news.example"));
    stored.push(clicks.to_string().into_bytes());
    for private in
        [&b"198.51.100"[..], &[198, 51, 100, 77], b"2001:db8", b"AppleWebKit", b"private-page", b"hunter2"]
    {
        assert!(!is_stored(&stored, private), "{}", String::from_utf8_lossy(private));
    }
}

/// Once `count` of them are there.
async fn misses(admin: &Client, count: u64) -> Value {
    let counted = async || {
        Some(admin.get(NOT_FOUND).await.is(200)).filter(|stats| stats["clicks"].as_u64() >= Some(count))
    };
    eventually("the misses are counted", counted).await
}

async fn a_visit_to_an_ended_link_is_counted_apart_and_one_to_a_paused_link_not_at_all(host: Host) {
    let shortstop = &Deployment::start(host).await;
    let (admin, visitor) = (&shortstop.admin, &shortstop.visitor);
    let expired = |alias| json!({ "alias": alias, "url": "example.com", "expires_at": "2020-01-01", "forward_path": true });
    let mut onward = expired("onward");
    onward["ended_url"] = json!("example.org/over");
    admin.post("/api/v1/import", json!({ "links": [expired("expired"), onward] })).await.is(200);
    for code in ["deleted", "paused", "live"] {
        admin.link(code, json!({})).await;
    }
    admin.link("once", json!({ "max_clicks": 1 })).await;
    admin.delete("/api/v1/links/deleted").await.is(204);
    admin.edit("paused", json!({ "paused": true })).await.is(200);
    visitor.submit("/once", "").await.is(303);
    shortstop.propagate();
    for (path, status) in [
        ("/expired?_qr", 410),
        ("/Expired/ann", 410),
        ("/onward", 307),
        ("/deleted", 410),
        ("/once", 410),
        ("/paused", 404),
        ("/nothing", 404),
    ] {
        visitor.get(path).await.is(status);
    }
    visitor.head("/expired").await.is(410);
    visitor.with("user-agent", "curl/8.5.0").get("/expired").await.is(410);
    admin
        .patch("/api/v1/domains/127.0.0.1", json!({ "not_found_redirect": "example.org/lost" }))
        .await
        .is(200);
    shortstop.propagate();
    for path in ["/paused", "/nothing", "/"] {
        visitor.get(path).await.is(307);
    }
    visitor.get("/live").await.is(302);

    let all = stats(shortstop, "stats", 2).await;
    assert_eq!(
        json!([all["clicks"], all["bots"], all["ended_visits"], all["total_clicks"]]),
        json!([2, 0, 5, 2])
    );
    for (code, ended) in [("expired", 2), ("onward", 1), ("deleted", 1), ("once", 1), ("paused", 0)] {
        assert_eq!(
            stats(shortstop, &format!("links/{code}/stats"), 0).await["ended_visits"],
            ended,
            "{code}"
        );
    }
    for filter in ["source=qr", "path=ann"] {
        assert_eq!(stats(shortstop, &format!("stats?{filter}"), 0).await["ended_visits"], 1, "{filter}");
    }
    assert_eq!(by_name(&misses(admin, 2).await["links"]), json!({ "nothing": 2 }));
}

async fn admins_see_visits_to_codes_that_do_not_exist_within_a_bound(host: Host) {
    let shortstop = &Deployment::start(host).await;
    let (admin, visitor) = (&shortstop.admin, &shortstop.visitor);
    admin.link("spring", json!({})).await;
    let scanner = visitor.with(ADDRESS_HEADER, "203.0.113.9");
    for _ in 0..45 {
        scanner.get("/guess").await.is(404);
    }
    for number in 0..3 {
        visitor.with(ADDRESS_HEADER, &format!("198.51.100.{number}")).get("/sprnig?_qr").await.is(404);
    }
    visitor.with("user-agent", "curl/8.5.0").get("/by-a-bot").await.is(404);
    visitor.head("/by-head").await.is(404);
    admin.get("/api/v1/links/by-the-api").await.is(404);
    visitor.get("/spring").await.is(302);

    assert_eq!(stats(shortstop, "stats", 1).await["clicks"], 1);
    let codes = by_name(&misses(admin, 23).await["links"]);
    // The allowance begins again on the hour.
    let guesses = codes["guess"].as_u64().unwrap();
    let is_new_hour = shortstop_shared::Timestamp::now().as_second() % 3_600 < 120;
    assert!(guesses == 20 || (is_new_hour && guesses <= 40), "{codes}");
    assert_eq!(codes, json!({ "guess": guesses, "sprnig": 3 }));
    let scans = admin.get(&format!("{NOT_FOUND}?source=qr")).await.is(200);
    assert_eq!(json!([by_name(&scans["links"]), scans["visitors"]]), json!([{ "sprnig": 3 }, 3]));
    shortstop.account("Member").await.0.get(NOT_FOUND).await.is(403);

    // Whoever takes the code later gets none of them.
    admin.link("sprnig", json!({})).await;
    assert_eq!(stats(shortstop, "links/sprnig/stats", 0).await["clicks"], 0);
}

on_both_hosts!(
    a_scan_is_told_from_a_click_and_utm_values_are_the_visits_or_else_the_destinations,
    each_rule_and_each_side_of_a_split_has_its_clicks,
    a_forwarding_link_tells_its_recipients_apart,
    visitors_are_told_apart_without_a_cookie_or_a_stored_address,
    a_visit_to_an_ended_link_is_counted_apart_and_one_to_a_paused_link_not_at_all,
    admins_see_visits_to_codes_that_do_not_exist_within_a_bound,
);
