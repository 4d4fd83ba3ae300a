//! The blocklist, Web Risk, reports and takedowns.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use axum::extract::{RawQuery, State};
use axum::{Json, Router};
use serde_json::{Value, json};
use shortstop_service::jobs::JobStatus;
use shortstop_service::settings::Settings;
use shortstop_shared::Timestamp;
use shortstop_shared::link::Status;
use shortstop_tests::deployment::{Deployment, Host};
use shortstop_tests::in_process::{World, from, named};
use shortstop_tests::{Mock, eventually, gateway};

async fn every_way_in_passes_the_same_check(host: Host) {
    let shortstop = Deployment::start(host).await;
    let admin = &shortstop.admin;
    let feed = [
        "# a comment",
        "0.0.0.0 böse.example",
        "https://host.example/phish/",
        r#""1","2027-01-01 00:00:00","http://192.0.2.9:81/bin.sh","online""#,
        "com",
    ];
    let added = admin.post("/api/v1/blocklist", json!({ "entries": feed })).await.is(202);
    assert_eq!((&added["accepted"], &added["rejected"][0]["index"]), (&json!(3), &json!(4)));
    admin.link("fine", json!({ "url": "https://host.example/phishing-awareness" })).await;

    for (url, code) in [
        ("https://WWW.xn--bse-sna.example.:8443/", "blocked"),
        ("http://host.example/%50hish/login?x", "blocked"),
        ("https://192.0.2.9/bin.sh", "blocked"),
        ("https://pаypal.com/", "deceptive_host"),
    ] {
        admin.create(json!({ "url": url })).await.is_problem(422, code);
        admin
            .create(json!({ "url": "example.com", "rules": [{ "split": [{ "url": url, "weight": 1 }] }] }))
            .await
            .is_problem(422, code);
        admin.edit("fine", json!({ "url": url })).await.is_problem(422, code);
        for route in ["/api/v1/batch", "/api/v1/import"] {
            assert_eq!(
                admin.post(route, json!({ "links": [{ "url": url }] })).await.is(200)["results"][0]["error"]
                    ["code"],
                code
            );
        }
    }
    assert_eq!(admin.codes("").await, ["fine"]);

    let entries = admin.get("/api/v1/blocklist").await.is(200);
    let entries: Vec<_> =
        entries["entries"].as_array().unwrap().iter().map(|entry| entry["entry"].clone()).collect();
    assert_eq!(
        admin.post("/api/v1/blocklist/remove", json!({ "entries": entries })).await.is(200)["accepted"],
        3
    );
    shortstop.propagate();
    admin.link("again", json!({ "url": "https://host.example/phish" })).await;
}

async fn an_entry_needs_a_host_and_can_be_removed_as_it_is_listed(host: Host) {
    let shortstop = Deployment::start(host).await;
    let admin = &shortstop.admin;
    let odd = ["http://./a", "h.example/a/%252e%252e/b", "h.example/a%E2%80%83b"];
    let added = admin.post("/api/v1/blocklist", json!({ "entries": odd })).await.is(202);
    assert_eq!((&added["accepted"], &added["rejected"][0]["index"]), (&json!(2), &json!(0)));
    let listed = async || {
        let page = admin.get("/api/v1/blocklist").await.is(200);
        page["entries"].as_array().unwrap().iter().map(|entry| entry["entry"].clone()).collect::<Vec<_>>()
    };
    admin.post("/api/v1/blocklist/remove", json!({ "entries": listed().await })).await.is(200);
    assert_eq!(listed().await, [(); 0].map(|()| Value::Null));
}

async fn a_sweep_takes_down_links_that_have_become_blocked_for_good(host: Host) {
    let shortstop = Deployment::start(host).await;
    let (owner, _) = shortstop.account("Owner").await;
    owner.link("bad", json!({ "url": "https://evil.example/", "reuse": true })).await;
    owner.link("ruled", json!({ "rules": [{ "device": "ios", "url": "https://a.evil.example/" }] })).await;
    owner.link("good", json!({})).await;
    shortstop.visitor.get("/bad").await.is(302);

    let added =
        shortstop.admin.post("/api/v1/blocklist", json!({ "entries": ["evil.example"] })).await.is(202);
    assert_eq!(shortstop.finish(&added["job"]).await["taken_down"], 2);
    assert_eq!(owner.codes("status=taken_down").await, ["ruled", "bad"]);
    shortstop.visitor.get("/good").await.is(302);

    let elsewhere = json!({ "url": "https://example.com", "alias": "bad" });
    let try_to_undo = async || {
        owner
            .edit("bad", json!({ "url": "https://example.com", "deleted": false, "paused": false }))
            .await
            .is_problem(403, "taken_down");
        owner.create(elsewhere.clone()).await.is(409);
        owner.create(json!({ "url": "https://example.com", "alias": "BAD" })).await.is(409);
        assert_eq!(
            owner.post("/api/v1/import", json!({ "links": [elsewhere] })).await.is(200)["results"][0]["status"],
            409
        );
        owner.delete("/api/v1/links/bad").await.is(204);
        let page = shortstop.visitor.get("/bad").await;
        assert!(page.status == 410 && page.text().contains("taken down"));
    };
    try_to_undo().await;
    shortstop.remove_by_ttl("bad").await;
    try_to_undo().await;
}

async fn a_visitor_previews_and_reports_and_an_admin_takes_down(host: Host) {
    let shortstop = Deployment::start(host).await;
    let (owner, account) = shortstop.account("Owner").await;
    owner.link("one", json!({ "url": "https://example.com/?a=1&b='<x>'" })).await;
    owner.link("two", json!({})).await;
    shortstop.admin.link("other", json!({})).await;

    let preview = shortstop.visitor.get("/one+").await;
    assert!(
        preview.status == 200 && preview.text().contains("https://example.com/?a=1&#38;b=%27%3Cx%3E%27"),
        "{preview:?}"
    );
    shortstop.visitor.get("/none+").await.is(404);
    eventually("the window has time left", async || (Timestamp::now().as_second() % 900 < 870).then_some(()))
        .await;
    for status in [200, 200, 200, 200, 200, 429] {
        shortstop.visitor.submit("/one+", "note=%3Cb%3Ephishing").await.is(status);
    }
    shortstop.visitor.with(gateway::ADDRESS_HEADER, "192.0.2.77").submit("/one+", "").await.is(200);
    let reports = shortstop.admin.get("/api/v1/reports").await.is(200);
    assert_eq!(reports["reports"].as_array().unwrap().len(), 6);
    assert_eq!(
        json!([reports["reports"][1]["note"], reports["reports"][1]["owner"]]),
        json!(["<b>phishing", account["id"]])
    );
    assert!(!format!("{:?}", shortstop.records().await).contains("192.0.2.77"));

    let visits = async || {
        shortstop.propagate();
        [
            shortstop.visitor.get("/one").await.status,
            shortstop.visitor.get("/two").await.status,
            shortstop.visitor.get("/other").await.status,
        ]
    };
    shortstop.admin.put("/api/v1/links/one/takedown", json!({ "reason": "Phishing" })).await.is(204);
    assert_eq!(visits().await, [410, 302, 302]);
    assert_eq!(owner.get("/api/v1/links/one").await.is(200)["takedown_reason"], "Phishing");
    shortstop.admin.delete("/api/v1/links/one/takedown").await.is(204);
    assert_eq!(visits().await, [302, 302, 302]);
    let job = shortstop
        .admin
        .post(&format!("/api/v1/accounts/{}/takedown", account["id"].as_str().unwrap()), json!({}))
        .await
        .is(202);
    assert_eq!(shortstop.finish(&job).await["taken_down"], 2);
    assert_eq!(visits().await, [410, 410, 302]);
}

/// Lists any URL with "malware" in it, and hangs while `is_down`.
pub async fn web_risk(is_down: Arc<AtomicBool>) -> Mock {
    let search = async |State(is_down): State<Arc<AtomicBool>>,
                        headers: http::HeaderMap,
                        RawQuery(query): RawQuery|
           -> Json<Value> {
        let query = query.unwrap();
        assert!(headers["x-goog-api-key"] == "risk-key" && query.contains("threatTypes=SOCIAL_ENGINEERING"));
        if is_down.load(SeqCst) {
            tokio::time::sleep(Duration::from_secs(60)).await;
        }
        Json(if query.contains("malware") {
            json!({ "threat": { "threatTypes": ["MALWARE"] } })
        } else {
            json!({})
        })
    };
    Mock::start(Router::new().route("/v1/uris:search", axum::routing::get(search)).with_state(is_down)).await
}

async fn web_risk_refuses_and_what_it_missed_while_down_is_checked_later(host: Host) {
    let is_down = Arc::new(AtomicBool::new(false));
    let service = web_risk(is_down.clone()).await;
    let shortstop = Deployment::with(
        host,
        &[("SHORTSTOP_WEB_RISK_KEY", "risk-key"), ("SHORTSTOP_WEB_RISK_URL", &service.url)],
    )
    .await;
    shortstop.admin.create(json!({ "url": "https://example.com/malware" })).await.is_problem(422, "blocked");

    is_down.store(true, SeqCst);
    shortstop.admin.link("malware", json!({})).await;
    shortstop.admin.link("harmless", json!({})).await;
    is_down.store(false, SeqCst);
    let checked = async || {
        if host == Host::Lambda {
            shortstop.stack().run_jobs().await;
        }
        shortstop.records().await.iter().all(|record| record.kind != "recheck").then_some(())
    };
    eventually("the links are checked again", checked).await;
    shortstop.visitor.get("/malware").await.is(410);
    shortstop.visitor.get("/harmless").await.is(302);
}

async fn a_sweep_resumes_from_its_checkpoint_and_runs_again_for_what_a_stale_cache_let_in(host: Host) {
    let world = World::new(host).await;
    let rows = (0..700).map(|n| {
        Ok(from(json!({ "url": if n % 100 == 0 { "https://evil.example" } else { "example.com" } })))
    });
    let stale = world.instance(Settings::default());
    stale.create_batch(&world.admin, rows.collect(), None).await.unwrap();
    let job = world
        .service
        .block(&world.admin, &from(json!({ "entries": ["evil.example"] })))
        .await
        .unwrap()
        .job
        .unwrap();
    let progress = async || world.service.show_job(&world.admin, &job.id).await.unwrap();

    assert!(!world.service.run_jobs(Timestamp::MIN).await.unwrap());
    assert!(progress().await.status == JobStatus::Running && (1..700).contains(&progress().await.examined));
    assert!(world.instance(Settings::default()).run_jobs(Timestamp::MAX).await.unwrap());
    let done = progress().await;
    assert_eq!((done.status, done.examined, done.taken_down), (JobStatus::Done, 700, 7));

    stale
        .create_link(&world.admin, &from(json!({ "url": "https://evil.example", "alias": "late" })), None)
        .await
        .unwrap();
    world.clock.advance(60);
    world.service.run_jobs(Timestamp::MAX).await.unwrap();
    assert_eq!(world.service.show_link(&world.admin, named("late")).await.unwrap().status, Status::TakenDown);
}

#[tokio::test]
async fn a_link_at_the_size_limit_can_still_be_taken_down() {
    let world = World::new(Host::Serve).await;
    let rule = |length| json!({ "url": format!("https://evil.example/{}", "a".repeat(length)) });
    for last in (0..4_000).rev().step_by(20) {
        let rules = [vec![rule(8_000); 12], vec![rule(last)]].concat();
        let request = from(json!({ "url": "example.com", "alias": "large", "rules": rules }));
        if world.service.create_link(&world.admin, &request, None).await.is_ok() {
            assert!(last < 3_900, "the limit was never met");
            break;
        }
    }
    world.service.block(&world.admin, &from(json!({ "entries": ["evil.example"] }))).await.unwrap();
    world.service.run_jobs(Timestamp::MAX).await.unwrap();
    assert_eq!(
        world.service.show_link(&world.admin, named("large")).await.unwrap().status,
        Status::TakenDown
    );
}

async fn a_blocked_link_that_had_ended_keeps_its_code_on_import_and_cannot_come_back(host: Host) {
    let shortstop = Deployment::start(host).await;
    let admin = &shortstop.admin;
    admin.post("/api/v1/blocklist", json!({ "entries": ["evil.example"] })).await.is(202);
    let row = json!({ "url": "https://evil.example", "alias": "old", "status": "deleted" });
    assert_eq!(
        admin.post("/api/v1/import", json!({ "links": [row] })).await.is(200)["results"][0]["status"],
        201
    );

    // A sweep may have taken it down meanwhile.
    assert!([403, 422].contains(&admin.edit("old", json!({ "deleted": false })).await.status));
    shortstop.visitor.get("/old").await.is(410);
}

async fn a_takedown_is_not_lifted_onto_a_blocked_destination(host: Host) {
    let shortstop = Deployment::start(host).await;
    let (admin, entries) = (&shortstop.admin, json!({ "entries": ["bad.example"] }));
    admin.link("a", json!({ "rules": [{ "device": "ios", "url": "https://bad.example/" }] })).await;
    admin.put("/api/v1/links/a/takedown", json!({})).await.is(204);
    shortstop.finish(&admin.post("/api/v1/blocklist", entries.clone()).await.is(202)["job"]).await;
    admin.delete("/api/v1/links/a/takedown").await.is_problem(422, "blocked");
    shortstop.visitor.get("/a").await.is(410);
    admin.post("/api/v1/blocklist/remove", entries).await.is(200);
    shortstop.propagate();
    admin.delete("/api/v1/links/a/takedown").await.is(204);
    shortstop.visitor.get("/a").await.is(302);
}

on_both_hosts!(
    an_entry_needs_a_host_and_can_be_removed_as_it_is_listed,
    a_takedown_is_not_lifted_onto_a_blocked_destination,
    every_way_in_passes_the_same_check,
    a_sweep_takes_down_links_that_have_become_blocked_for_good,
    a_visitor_previews_and_reports_and_an_admin_takes_down,
    web_risk_refuses_and_what_it_missed_while_down_is_checked_later,
    a_sweep_resumes_from_its_checkpoint_and_runs_again_for_what_a_stale_cache_let_in,
    a_blocked_link_that_had_ended_keeps_its_code_on_import_and_cannot_come_back,
);
