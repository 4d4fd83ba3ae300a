//! Creating links.

use std::collections::HashSet;

use futures_util::future::join_all;
use http::Method;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use shortstop_tests::deployment::{Deployment, Host};

fn time(value: &Value) -> Timestamp {
    value.as_str().unwrap().parse().unwrap()
}

fn lifetime(link: &Value) -> SignedDuration {
    time(&link["expires_at"]).duration_since(time(&link["created_at"]))
}

async fn a_plain_link_gets_seven_characters_and_thirty_days(host: Host) {
    let shortstop = Deployment::start(host).await;
    let link = shortstop.admin.create(json!({ "long_url": "https://example.com/a" })).await.is(201);

    let code = link["code"].as_str().unwrap();
    assert!(code.len() == 7 && code.bytes().all(|byte| byte.is_ascii_alphanumeric()), "{code}");
    assert_eq!(link["short_url"], format!("{}/{code}", shortstop.url));
    assert_eq!((&link["status"], &link["clicks"]), (&json!("active"), &json!(0)));
    assert_eq!(lifetime(&link), SignedDuration::from_hours(30 * 24));
    shortstop.visitor.get(&format!("/{code}")).await.leads_to("https://example.com/a");

    let records = shortstop.records().await;
    let ttl = |kind: &str| records.iter().find(|record| record.kind == kind).unwrap().ttl;
    assert_eq!(ttl("link"), Some(time(&link["expires_at"]).as_second() + 731 * 86_400));
    assert_eq!(ttl("claim"), None);
}

async fn every_listed_destination_gets_its_location_or_refusal(host: Host) {
    let shortstop = Deployment::start(host).await;
    let cases: Vec<_> = include_str!("../fixtures/cases.tsv").lines().skip(1).collect();
    assert_eq!(cases.len(), 26);
    for case in cases {
        let [input, expected, what] = case.split('\t').collect::<Vec<_>>()[..] else { panic!("{case}") };
        let reply =
            shortstop.admin.create(json!({ "url": serde_json::from_str::<String>(input).unwrap() })).await;
        if expected == "400" {
            assert!(!reply.is_problem(400, "invalid_url").is_empty(), "{what}");
        } else {
            let link = reply.is(201);
            assert_eq!(link["url"], expected, "{what}");
            shortstop.visitor.get(&format!("/{}", link["code"].as_str().unwrap())).await.leads_to(expected);
        }
    }
}

async fn expiry_can_be_written_in_several_ways(host: Host) {
    let admin = &Deployment::start(host).await;
    let admin = &admin.admin;
    assert_eq!(admin.link("never", json!({ "expires_at": null })).await["expires_at"], Value::Null);
    assert_eq!(
        admin.link("date", json!({ "expires_at": "2099-01-31" })).await["expires_at"],
        "2099-01-31T23:59:59.999Z"
    );
    let zoned = admin.link("zoned", json!({ "expires_at": "2099-01-31T02:00:00+02:00" })).await;
    assert_eq!(zoned["expires_at"], "2099-01-31T00:00:00Z");
    assert_eq!(lifetime(&admin.link("seconds", json!({ "expires_in": 45 })).await).as_secs(), 45);
    assert_eq!(lifetime(&admin.link("minutes", json!({ "expires_in": "90m" })).await).as_secs(), 5_400);
}

async fn bad_input_names_its_cause_and_stores_nothing(host: Host) {
    let shortstop = Deployment::start(host).await;
    let before = shortstop.records().await;
    for (options, code, cause) in [
        (json!({ "expire_at": "2099-01-01" }), "invalid_body", "expire_at"),
        (json!({ "tags": "one" }), "invalid_body", "tags"),
        (json!({ "expires_at": "2099-01-01T10:00:00" }), "invalid_date", "no offset"),
        (json!({ "expires_at": "2020-01-01" }), "invalid_date", "in the past"),
        (json!({ "expires_at": "2099-01-01", "expires_in": 5 }), "invalid_date", "not both"),
        (json!({ "expires_in": "soon" }), "invalid_duration", "soon"),
        (
            json!({ "starts_at": "2099-01-02", "expires_at": "2099-01-01" }),
            "invalid_date",
            "before it starts",
        ),
        (json!({ "alias": "a//b" }), "invalid_alias", "'/'"),
        (json!({ "alias": "Api" }), "reserved_alias", "reserved"),
        (json!({ "title": "a\u{0}b" }), "invalid_field", "control"),
        (json!({ "rules": [{ "country": [], "url": "example.org" }] }), "invalid_body", "at least one"),
        (json!({ "max_clicks": 0 }), "invalid_field", "max_clicks"),
        (json!({ "domain": "elsewhere.example" }), "unknown_domain", "elsewhere.example"),
        (json!({ "rules": [{ "country": "UK", "url": "https://example.com" }] }), "invalid_rule", "GB"),
        (json!({ "rules": [{ "url": "ftp://example.com" }] }), "invalid_url", "Rule 1"),
        (json!({ "url": format!("{}/abc", shortstop.url) }), "own_address", "itself"),
    ] {
        let mut body = json!({ "url": "https://example.com" });
        body.as_object_mut().unwrap().extend(options.as_object().unwrap().clone());
        let detail = shortstop.admin.create(body).await.is_problem(400, code);
        assert!(detail.contains(cause), "{options}: {detail}");
    }
    for body in [&b"{"[..], b"", b"[\"https://example.com\"]", b"{\"url\": \"\xff\"}"] {
        shortstop.admin.send(Method::POST, "/api/v1/links", body).await.is_problem(400, "invalid_body");
    }
    let large = json!({ "url": "https://example.com", "title": "a".repeat(65_536) });
    shortstop.admin.create(large).await.is_problem(413, "too_large");
    assert_eq!(shortstop.records().await, before);
}

async fn fifty_racing_creates_of_one_alias_have_one_winner(host: Host) {
    let shortstop = Deployment::start(host).await;
    let create =
        |n| shortstop.admin.create(json!({ "url": format!("https://example.com/{n}"), "alias": "race" }));
    let (won, lost): (Vec<_>, Vec<_>) =
        join_all((0..50).map(create)).await.into_iter().partition(|reply| reply.status == 201);

    assert_eq!((won.len(), lost.len()), (1, 49));
    lost.iter().for_each(|reply| drop(reply.is_problem(409, "alias_taken")));
    shortstop.visitor.get("/race").await.leads_to(won[0].json()["url"].as_str().unwrap());
}

async fn a_code_removed_by_ttl_is_gone_for_good(host: Host) {
    let shortstop = Deployment::start(host).await;
    let ((owner, _), (stranger, _)) = (shortstop.account("Owner").await, shortstop.account("Stranger").await);
    owner.link("poster", json!({ "expires_in": "30d" })).await;
    shortstop.remove_by_ttl("poster").await;

    shortstop.visitor.get("/poster").await.is(410);
    for client in [&owner, &stranger, &shortstop.admin] {
        client
            .create(json!({ "url": "https://example.org", "alias": "poster" }))
            .await
            .is_problem(409, "alias_taken");
    }
    stranger.edit("poster", json!({ "url": "https://example.org" })).await.is_problem(403, "not_yours");
    owner.edit("poster", json!({ "expires_at": null })).await.is_problem(410, "link_removed");
    assert_eq!(
        owner.edit("poster", json!({ "url": "https://example.com/back" })).await.is(200)["status"],
        "active"
    );
    shortstop.visitor.get("/poster").await.leads_to("https://example.com/back");
}

async fn a_stranger_cannot_take_the_capitals_of_a_code(host: Host) {
    let shortstop = Deployment::start(host).await;
    let ((owner, _), (stranger, _)) = (shortstop.account("Owner").await, shortstop.account("Stranger").await);
    owner.link("sale", json!({})).await;

    stranger
        .create(json!({ "url": "https://example.org", "alias": "SALE" }))
        .await
        .is_problem(409, "alias_taken");
    owner.link("❤", json!({})).await;
    stranger
        .create(json!({ "url": "https://example.org", "alias": "❤️" }))
        .await
        .is_problem(409, "alias_taken");
    shortstop.visitor.get("/❤️").await.leads_to("https://example.com/%E2%9D%A4");
    owner.link("Sale", json!({})).await;
    shortstop.visitor.get("/SALE").await.leads_to("https://example.com/sale");
    shortstop.visitor.get("/Sale").await.leads_to("https://example.com/Sale");
}

async fn each_strategy_gives_distinct_codes_of_the_set_length(host: Host) {
    for (strategy, length) in [("random", "12"), ("counter", "6"), ("hash", "9")] {
        let settings = [
            ("SHORTSTOP_CODE_STRATEGY", strategy),
            ("SHORTSTOP_CODE_LENGTH", length),
            ("SHORTSTOP_DEFAULT_EXPIRY", "never"),
        ];
        let shortstop = Deployment::with(host, &settings).await;
        let links =
            join_all((0..30).map(|_| shortstop.admin.create(json!({ "url": "https://example.com/same" }))))
                .await;
        let links: Vec<_> = links.iter().map(|reply| reply.is(201)).collect();

        let codes: HashSet<_> = links.iter().map(|link| link["code"].as_str().unwrap()).collect();
        assert!(codes.iter().all(|code| code.len().to_string() == length), "{strategy}: {codes:?}");
        let ends: HashSet<_> = codes.iter().map(|code| (&code[..3], &code[3..])).collect();
        let distinct =
            |part: fn(&(&str, &str)) -> String| ends.iter().map(part).collect::<HashSet<_>>().len();
        assert!(
            codes.len() == 30 && distinct(|end| end.0.into()) > 25 && distinct(|end| end.1.into()) > 25,
            "{strategy}: {codes:?}"
        );
        assert_eq!(links[0]["expires_at"], Value::Null);
    }
}

on_both_hosts!(
    a_plain_link_gets_seven_characters_and_thirty_days,
    every_listed_destination_gets_its_location_or_refusal,
    expiry_can_be_written_in_several_ways,
    bad_input_names_its_cause_and_stores_nothing,
    fifty_racing_creates_of_one_alias_have_one_winner,
    a_code_removed_by_ttl_is_gone_for_good,
    a_stranger_cannot_take_the_capitals_of_a_code,
    each_strategy_gives_distinct_codes_of_the_set_length,
);
