//! Moving links between workspaces.

use std::sync::atomic::Ordering::SeqCst;

use crate::counting::{fold_all, visit};
use serde_json::json;
use shortstop_service::Service;
use shortstop_service::accounts::Caller;
use shortstop_service::clicks::{Answered, BatchBuilder, Click, Site};
use shortstop_shared::Timestamp;
use shortstop_shared::code::Code;
use shortstop_shared::link::{DomainId, LinkKey};
use shortstop_tests::client::{Client, Reply};
use shortstop_tests::deployment::{Deployment, Host};
use shortstop_tests::in_process::{World, from, named};
use shortstop_tests::team::{Team, text};

use crate::workspaces::each;

async fn move_to(client: &Client, code: &str, workspace: &str) -> Reply {
    client.post(&format!("/api/v1/links/{code}/move"), json!({ "workspace": workspace })).await
}

async fn a_link_moves_with_its_history_and_clicks(host: Host) {
    let shortstop = &Deployment::start(host).await;
    let team = Team::new(shortstop, "Team", "ann").await;
    let (bob, key) = team.add(shortstop, "bob", "viewer").await;
    bob.own.link("poster", json!({})).await;
    bob.own.edit("poster", json!({ "title": "Spring" })).await.is(200);
    for _ in 0..3 {
        shortstop.visitor.get("/poster").await.is(302);
    }
    shortstop.stats_after(&bob.own, "/api/v1/stats", 3).await;
    move_to(&bob.own, "poster", &team.id).await.is_problem(403, "insufficient_role");
    team.set_role(&bob, "editor").await;
    let moved = move_to(&bob.own, "poster", &team.id).await.is(200);
    assert_eq!(json!([moved["owner"], moved["created_by"], moved["clicks"]]), json!([team.id, bob.id, 3]));
    move_to(&bob.own, "poster", &team.id).await.is(200);
    move_to(&bob.own, "poster", &bob.id).await.is_problem(403, "insufficient_role");
    bob.own.get("/api/v1/links/poster").await.is_problem(403, "not_yours");

    shortstop.visitor.get("/poster").await.leads_to("https://example.com/poster");
    let (new, old) =
        (shortstop.stats_after(&key, "/api/v1/stats", 4).await, bob.own.get("/api/v1/stats").await.is(200));
    assert_eq!(json!([new["total_clicks"], each(&new["top_links"], "clicks")]), json!([4, [4]]));
    assert_eq!(json!([old["clicks"], old["total_clicks"], old["top_links"]]), json!([0, 0, []]));
    let history = key.get("/api/v1/links/poster/history").await.is(200);
    assert_eq!(each(&history["history"], "action"), json!(["moved", "edited", "created"]));
    assert_eq!((key.codes("").await, bob.own.codes("").await), (vec!["poster".into()], vec![]));
}

async fn spellings_move_together(host: Host) {
    let shortstop = &Deployment::start(host).await;
    let team = Team::new(shortstop, "Team", "ann").await;
    let (own, shared) = (&team.owner.own, team.owner.own.within(&team.id));
    for (codes, named, another) in [
        (&["Sale", "sale", "SALE"][..], "SALE", "sAle"),
        (&["menu", "Menu"], "menu", "MENU"),
        (&["Map", "MAP"], "Map", "map"),
    ] {
        for code in codes {
            own.link(code, json!({})).await;
        }
        move_to(own, named, &team.id).await.is(200);
        own.create(json!({ "url": "example.com", "alias": another })).await.is_problem(409, "alias_taken");
        shared.link(another, json!({})).await;
    }
    assert_eq!((own.codes("").await.len(), shared.codes("").await.len()), (0, 10));
}

async fn repeats_belong_to_a_workspace_and_never_show_a_link_that_has_left(host: Host) {
    let shortstop = &Deployment::start(host).await;
    let team = Team::new(shortstop, "Team", "ann").await;
    let (own, (_, colleague)) = (&team.owner.own, team.add(shortstop, "bob", "editor").await);
    let once = async |client: &Client| {
        client.with("idempotency-key", "k").create(json!({ "url": "example.com/a" })).await
    };
    let reuse = async |client: &Client| client.create(json!({ "url": "example.com/b", "reuse": true })).await;
    let row = json!({ "links": [{ "url": "example.com/c", "key": "row" }] });
    let import =
        async |client: &Client| client.post("/api/v1/import", row.clone()).await.is(200)["results"][0].take();

    let made = [
        once(&colleague).await.is(201),
        reuse(&colleague).await.is(201),
        import(&colleague).await["link"].take(),
    ];
    let shared = &own.within(&team.id);
    assert_eq!(
        [once(shared).await.is(200), reuse(shared).await.is(200), import(shared).await["link"].take()],
        made
    );
    assert_eq!(
        json!([once(own).await.status, reuse(own).await.status, import(own).await["status"]]),
        json!([201, 201, 201])
    );
    for link in &made {
        move_to(own, text(&link["code"]), "Personal").await.is(200);
    }
    once(&colleague).await.is_problem(409, "idempotency_conflict");
    reuse(&colleague).await.is(201);
    assert_eq!(import(&colleague).await["error"]["code"], "idempotency_conflict");
}

/// One click on each of 40 days, as a log or as `serve` would give them.
async fn count(service: &Service, source: &str, (site, path): (&Site, &str)) -> bool {
    let mut batch = BatchBuilder::default();
    for day in 1..=40 {
        batch.add(Click { path, ..visit(site.clone(), service.now().as_second() - day * 86_400) });
    }
    service.count_once(source, Timestamp::MAX, &batch.take()).await.is_ok() && fold_all(service).await.is_ok()
}

async fn sums(service: &Service, caller: &Caller) -> [u64; 3] {
    let answer = service.account_stats(caller, &Default::default()).await.unwrap();
    let summary = &answer.stats.summary;
    [summary.counts.clicks, summary.total_clicks, answer.top_links.iter().map(|link| link.clicks).sum()]
}

/// The store goes down after each commit of a count and of a move in turn, and logs come again afterwards.
async fn sums_stay_exact_wherever_a_count_or_a_move_stops(host: Host) {
    for (count_stops_at, move_stops_at) in [(0, 0), (0, 1), (0, 2), (0, 4), (1, 0), (2, 2), (3, 1), (6, 5)] {
        let World { service, admin, store, .. } = &World::new(host).await;
        service
            .create_link(admin, &from(json!({ "url": "example.com", "alias": "hot" })), None)
            .await
            .unwrap();
        let id = service.create_workspace(admin, &from(json!({ "name": "Team" }))).await.unwrap().id;
        let team = &service.enter(admin, &id).await.unwrap();
        let (logged, stale) = (
            (&Site::host("go.example.org", Answered::SentOn), "/hot"),
            (
                &Site::Link(
                    LinkKey(DomainId::DEFAULT, Code::alias("hot").unwrap()),
                    admin.workspace.id.clone(),
                ),
                "",
            ),
        );
        assert!(count(service, "first", logged).await);

        store.commits_until_down.store(count_stops_at, SeqCst);
        assert_eq!(count(service, "second", logged).await, count_stops_at == 0);
        store.is_down.store(false, SeqCst);
        store.commits_until_down.store(move_stops_at, SeqCst);
        let moved = service.move_link(admin, named("hot"), &from(json!({ "workspace": id }))).await;
        assert_eq!(moved.is_ok(), move_stops_at == 0);
        store.is_down.store(false, SeqCst);

        assert!(count(service, "third", stale).await);
        service.run_jobs(Timestamp::MAX).await.unwrap();
        for (source, site) in [("first", logged), ("second", logged), ("third", stale)] {
            assert!(count(service, source, site).await);
        }
        let case = format!("count {count_stops_at}, move {move_stops_at}");
        assert_eq!([sums(service, admin).await, sums(service, team).await], [[0; 3], [120; 3]], "{case}");
    }
}

on_both_hosts!(
    a_link_moves_with_its_history_and_clicks,
    spellings_move_together,
    repeats_belong_to_a_workspace_and_never_show_a_link_that_has_left,
    sums_stay_exact_wherever_a_count_or_a_move_stops,
);
