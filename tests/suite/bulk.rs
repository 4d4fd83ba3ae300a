//! Changing many links, and undoing that.

use std::sync::atomic::Ordering::SeqCst;

use serde_json::{Value, json};
use shortstop_service::jobs::{JobStatus, JobView};
use shortstop_service::links::Search;
use shortstop_service::paging::PageRequest;
use shortstop_service::settings::Settings;
use shortstop_shared::Timestamp;
use shortstop_shared::store::Store;
use shortstop_tests::client::Client;
use shortstop_tests::deployment::{Deployment, Host, all_records};
use shortstop_tests::in_process::{World, from, named};
use shortstop_tests::team::{Team, text};

async fn bulk(client: &Client, filter: Value, change: Value) -> Value {
    client.post("/api/v1/bulk", json!({ "filter": filter, "change": change })).await.is(202)
}

async fn undo(client: &Client, job: &Value) -> Value {
    client.post(&format!("/api/v1/jobs/{}/undo", text(&job["id"])), json!({})).await.is(202)
}

async fn link(client: &Client, code: &str) -> Value {
    client.get(&format!("/api/v1/links/{code}")).await.is(200)
}

fn counts(job: &Value) -> Value {
    json!([job["status"], job["changed"], job["skipped"], job["failed"]])
}

async fn a_site_moves_and_the_move_is_undone_but_for_later_edits(host: Host) {
    let shortstop = Deployment::start(host).await;
    let (owner, _) = shortstop.account("Owner").await;
    let rules = json!([{ "country": "DE", "url": "https://old.example/de" }]);
    for code in ["a", "b", "banned", "blocked"] {
        owner.link(code, json!({ "url": format!("https://old.example/{code}"), "rules": rules, "password": (code == "a").then_some("first") })).await;
    }
    owner.link("other", json!({ "url": "https://old.example.net/" })).await;
    shortstop.admin.put("/api/v1/links/banned/takedown", json!({})).await.is(204);
    shortstop
        .admin
        .post("/api/v1/blocklist", json!({ "entries": ["https://new.example/blocked"] }))
        .await
        .is(202);
    shortstop.propagate();
    let change = json!({ "replace_url": { "from": "https://old.example", "to": "https://new.example" }, "add_tags": ["moved"], "password": "second" });
    let request = json!({ "filter": { "host": "old.example" }, "change": change, "dry_run": true });
    let preview = owner.post("/api/v1/bulk", request).await.is(200);
    assert_eq!(
        (&preview["count"], &preview["examples"][0]["changes"]["url"]["to"]),
        (&json!(4), &json!("https://new.example/a"))
    );
    assert!(text(&preview["examples"][2]["refusal"]).contains("took this link down"));
    assert_eq!(link(&owner, "a").await["revision"], 1);

    let job = bulk(&owner, json!({ "host": "old.example" }), change).await;
    assert_eq!(counts(&job), json!(["done", 2, 0, 2]));
    let mut failures: Vec<_> = job["failures"]
        .as_array()
        .unwrap()
        .iter()
        .map(|one| (text(&one["code"]), text(&one["error"])))
        .collect();
    failures.sort_unstable();
    assert_eq!(failures, [("banned", "taken_down"), ("blocked", "blocked")]);
    assert_eq!(link(&owner, "b").await["rules"][0]["url"], "https://new.example/de");
    let entry = &owner.get("/api/v1/links/a/history").await.is(200)["history"][0];
    assert_eq!((&entry["by"]["name"], &entry["changes"]["tags"]["to"]), (&json!("Owner"), &json!(["moved"])));
    assert!(shortstop.records().await.iter().all(|record| !record.body.contains("second")));

    owner.edit("b", json!({ "url": "https://mine.example/" })).await.is(200);
    let undone = undo(&owner, &job).await;
    assert_eq!(
        (counts(&undone), &undone["failures"][0]["error"]),
        (json!(["done", 1, 2, 1]), &json!("changed_since"))
    );
    let b = link(&owner, "b").await;
    assert_eq!(
        json!([b["url"], b["tags"], b["protected"], b["rules"][0]["url"]]),
        json!(["https://mine.example/", [], false, "https://old.example/de"])
    );
    shortstop.propagate();
    assert_eq!(
        shortstop.visitor.submit("/a", "password=first").await.header("location"),
        "https://old.example/a"
    );
    assert_eq!(undo(&owner, &job).await["id"], undone["id"]);
    owner
        .post(&format!("/api/v1/jobs/{}/undo", text(&undone["id"])), json!({}))
        .await
        .is_problem(409, "not_undoable");
    assert_eq!(owner.get("/api/v1/jobs").await.is(200)["jobs"][1]["undone_by"], undone["id"]);

    // A destination on an unregistered host is not taken for the short URL of `a`.
    let job = bulk(&owner, json!({ "q": "https://elsewhere.example/a" }), json!({ "deleted": true })).await;
    assert_eq!(job["total"], 0);

    for (filter, change) in [
        (json!({}), json!({ "paused": true })),
        (json!({ "tag": " ", "status": "active" }), json!({ "paused": true })),
        (json!({ "host": null, "status": "active" }), json!({ "paused": true })),
        (json!({ "tag_match": "any" }), json!({ "paused": true })),
        (json!({ "tags": "a" }), json!({ "paused": true })),
        (json!({ "codes": [] }), json!({ "paused": true })),
        (json!({ "status": "all" }), json!({})),
        (json!({ "status": "all" }), json!({ "pause": true })),
        (json!({ "status": "all" }), json!({ "expires_at": "2001-01-01" })),
    ] {
        owner.post("/api/v1/bulk", json!({ "filter": filter, "change": change })).await.is(400);
    }
}

async fn tags_are_renamed_merged_and_removed(host: Host) {
    let shortstop = Deployment::start(host).await;
    let admin = &shortstop.admin;
    for (code, tags) in
        [("a", json!(["q1/sale", "print"])), ("b", json!(["Q1/Sale", "offers"])), ("gone", json!(["print"]))]
    {
        admin.link(code, json!({ "tags": tags })).await;
    }
    admin.delete("/api/v1/links/gone").await.is(204);
    let tags = async || {
        admin
            .all_links("status=all&sort=code&order=asc")
            .await
            .iter()
            .map(|link| link["tags"].clone())
            .collect::<Value>()
    };
    let merged = admin.patch("/api/v1/tags/q1%2Fsale", json!({ "name": "offers" })).await.is(202);
    admin.patch("/api/v1/tags/print", json!({ "name": "Print" })).await.is(202);
    assert_eq!(tags().await, json!([["offers", "Print"], ["offers"], ["Print"]]));
    assert_eq!(counts(&undo(admin, &merged).await), json!(["done", 1, 0, 1]));
    admin.delete("/api/v1/tags/OFFERS").await.is(202);
    assert_eq!(tags().await, json!([["Print"], ["Q1/Sale"], ["Print"]]));
}

async fn named_codes_move_with_their_paths_and_come_back(host: Host) {
    let shortstop = &Deployment::start(host).await;
    let team = Team::new(shortstop, "Team", "owner").await;
    let (own, there) = (&team.owner.own, &team.owner.own.within(&team.id));
    for code in ["hr/a", "hr/b", "stays"] {
        own.link(code, json!({})).await;
    }
    shortstop.admin.link("theirs", json!({})).await;
    let codes = json!([format!("{}/hr/a", shortstop.url), "theirs", "none"]);
    let job = bulk(own, json!({ "codes": codes }), json!({ "workspace": "Team" })).await;
    assert_eq!(counts(&job), json!(["done", 1, 0, 2]));
    assert_eq!(
        (there.codes("sort=code").await, own.codes("").await),
        (vec!["hr/b".into(), "hr/a".into()], vec!["stays".into()])
    );
    let (_, editor) = team.add(shortstop, "editor", "editor").await;
    let edit = bulk(&editor, json!({ "codes": ["hr/b", "theirs"] }), json!({ "title": "T" })).await;
    assert_eq!(
        (counts(&edit), &link(&shortstop.admin, "theirs").await["title"]),
        (json!(["done", 1, 0, 1]), &Value::Null)
    );
    let request = json!({ "filter": { "status": "all" }, "change": { "workspace": "Personal" } });
    editor.post("/api/v1/bulk", request).await.is(403);
    // An owner reads a member's job, and another member does not.
    let (path, (_, other)) =
        (format!("/api/v1/jobs/{}", text(&edit["id"])), team.add(shortstop, "other", "editor").await);
    assert_eq!((there.get(&path).await.status, other.get(&path).await.status), (200, 404));
    other.post(&format!("{path}/undo"), json!({})).await.is(404);

    assert_eq!(counts(&undo(own, &job).await), json!(["done", 1, 2, 0]));
    assert_eq!((there.codes("").await.len(), own.codes("").await.len()), (0, 3));
}

/// More than a request does itself, and on SQLite more than a page.
async fn world_with_links(host: Host) -> (World, u64) {
    let (world, count) = (World::new(host).await, if host == Host::Serve { 2_100 } else { 201 });
    let row =
        |n| Ok(from(json!({ "alias": format!("n{n:04}"), "url": "https://example.com/a", "tags": ["t"] })));
    for some in Vec::from_iter(0..count).chunks(1_000) {
        world.service.create_batch(&world.admin, some.iter().map(row).collect(), None).await.unwrap();
    }
    (world, count)
}

fn deepening() -> Value {
    json!({ "filter": { "tag": "t" }, "change": { "replace_url": { "from": "example.com/a", "to": "example.com/a/a" } } })
}

async fn total(world: &World, q: &str) -> u64 {
    let (search, page) = (Search::from_pairs([("q", q)]).unwrap(), PageRequest::default());
    world.service.list_links(&world.admin, &search, &page).await.unwrap().total.unwrap()
}

async fn a_job_survives_crashes_and_rivals_and_asks_each_link_again(host: Host) {
    let (world, count) = world_with_links(host).await;
    let job = world.service.change_in_bulk(&world.admin, from(deepening())).await.unwrap();
    assert_eq!((job.status, job.total, job.examined), (JobStatus::Running, Some(count), 0));
    world.edit("n0007", json!({ "tags": [] })).await;
    for commits in [5, 60] {
        world.store.commits_until_down.store(commits, SeqCst);
        assert!(world.instance(Settings::default()).run_jobs(Timestamp::MAX).await.is_err());
        world.store.is_down.store(false, SeqCst);
    }
    let rival = world.instance(Settings::default());
    tokio::try_join!(world.service.run_jobs(Timestamp::MAX), rival.run_jobs(Timestamp::MAX)).unwrap();
    let JobView { status, changed, skipped, failed, .. } =
        world.service.show_job(&world.admin, &job.id).await.unwrap();
    assert_eq!((status, changed, skipped, failed), (JobStatus::Done, count - 1, 1, 0));
    assert_eq!((total(&world, "/a/a").await, total(&world, "/a/a/a").await), (count - 1, 0));
}

#[tokio::test]
async fn a_job_stops_with_its_key_or_role_and_what_it_did_can_be_undone() {
    let (world, count) = world_with_links(Host::Serve).await;
    let (service, admin) = (&world.service, &world.admin);
    let one_page = async || service.run_jobs(service.now()).await.unwrap();
    let key = service.create_key(admin, &from(json!({ "name": "leaked" }))).await.unwrap();
    let holder = service.authenticate(Some(&key.key.clone().into())).await.unwrap();
    let job = service.change_in_bulk(&holder, from(deepening())).await.unwrap();
    one_page().await;
    service.revoke_key(admin, text(&json!(key)["id"])).await.unwrap();
    service.run_jobs(Timestamp::MAX).await.unwrap();
    let stopped = service.show_job(admin, &job.id).await.unwrap();
    assert_eq!(
        (stopped.status, stopped.changed, total(&world, "/a/a").await),
        (JobStatus::Stopped, 2_000, 2_000)
    );
    assert!(stopped.stopped_because.unwrap().contains("revoked"));
    let undo = service.undo_job(admin, &job.id).await.unwrap();
    service.run_jobs(Timestamp::MAX).await.unwrap();
    assert_eq!(
        (service.show_job(admin, &undo.id).await.unwrap().examined, total(&world, "/a/a").await),
        (count, 0)
    );

    let member = world.account("Member").await;
    let set_role =
        async |role| service.set_member(admin, "Team", &member.account.id.0, from(json!(role))).await;
    service.create_workspace(admin, &from(json!({ "name": "Team" }))).await.unwrap();
    set_role("editor").await.unwrap();
    let editor = service.enter(&member, "Team").await.unwrap();
    service
        .create_link(&editor, &from(json!({ "alias": "kept", "url": "example.com" })), None)
        .await
        .unwrap();
    let codes: Vec<_> = (0..300).map(|n| format!("x{n}")).chain(["kept".into()]).collect();
    let job = service
        .change_in_bulk(&editor, from(json!({ "filter": { "codes": codes }, "change": { "deleted": true } })))
        .await
        .unwrap();
    set_role("viewer").await.unwrap();
    service.run_jobs(Timestamp::MAX).await.unwrap();
    assert!(service.show_job(&member, &job.id).await.unwrap().stopped_because.unwrap().contains("role"));
    assert!(!service.show_link(admin, named("kept")).await.unwrap().deleted);
}

#[tokio::test]
async fn an_undo_bars_a_page_that_is_still_under_way_and_is_not_made_twice() {
    let (world, _) = world_with_links(Host::Serve).await;
    let (service, admin) = (&world.service, &world.admin);
    let job = service.change_in_bulk(admin, from(deepening())).await.unwrap();
    let records = all_records(&*world.store).await;
    let as_it_began: Vec<_> =
        records.into_iter().filter(|record| ["bulk-job", "bulk-running"].contains(&&*record.kind)).collect();
    world.store.commits_until_down.store(5, SeqCst);
    service.run_jobs(Timestamp::MAX).await.unwrap_err();
    world.store.is_down.store(false, SeqCst);
    assert!(total(&world, "/a/a").await > 0);
    service.undo_job(admin, &job.id).await.unwrap();
    service.run_jobs(Timestamp::MAX).await.unwrap();

    // As a host would that had read the job before it was stopped.
    world.store.overwrite(as_it_began).await.unwrap();
    service.run_jobs(service.now()).await.unwrap();
    assert_eq!(total(&world, "/a/a").await, 0);
    world.edit("n0000", json!({ "url": "https://example.com/a/a" })).await;
    service.undo_job(admin, &job.id).await.unwrap();
    service.run_jobs(Timestamp::MAX).await.unwrap();
    assert_eq!(total(&world, "/a/a").await, 1);
}

on_both_hosts!(
    a_site_moves_and_the_move_is_undone_but_for_later_edits,
    tags_are_renamed_merged_and_removed,
    named_codes_move_with_their_paths_and_come_back,
    a_job_survives_crashes_and_rivals_and_asks_each_link_again,
);
