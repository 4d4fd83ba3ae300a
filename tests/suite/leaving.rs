//! Removing the account of someone who has left.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use serde_json::{Value, json};
use shortstop_tests::client::Client;
use shortstop_tests::deployment::{Deployment, Host};
use shortstop_tests::server::Server;
use shortstop_tests::team::{Person, Team, text};
use shortstop_tests::{ADMIN_KEY, binaries, emulator};

use crate::workspaces::each;

fn removal(account: &str, heir: &str) -> String {
    format!("/api/v1/accounts/{account}?links_to={heir}")
}

async fn links_and_codes_are_handed_on_and_the_name_is_erased(host: Host) {
    let shortstop = &Deployment::start(host).await;
    let (admin, team) = (&shortstop.admin, Team::new(shortstop, "Team", "ann").await);
    let (leaver, key) = team.add(shortstop, "Zebedee", "owner").await;
    let (service, heir) =
        (team.key(&leaver, json!({ "service": true })).await, team.owner.own.within(&team.id));
    let laptop = leaver.own.post("/api/v1/keys", json!({ "name": "Zebedee's laptop" })).await.is(201);
    let laptop = shortstop.visitor.with_key(text(&laptop["key"]));
    for code in ["Printed", "gone"] {
        laptop.link(code, json!({ "expires_in": "1d" })).await;
        laptop.edit(code, json!({ "title": "Edited" })).await.is(200);
    }
    key.link("shared", json!({})).await;
    key.edit("shared", json!({ "title": "Edited" })).await.is(200);
    shortstop.remove_by_ttl("gone").await;
    shortstop.visitor.get("/Printed").await.is(302);
    shortstop.stats_after(&laptop, "/api/v1/stats", 1).await;

    let job = shortstop.finish(&admin.delete(&removal(&leaver.id, &team.id)).await.is(202)).await;
    assert_eq!(job["moved"], 2);
    for ended in [&leaver.own, &laptop, &key] {
        ended.get("/api/v1/me").await.is_problem(403, "invalid_key");
    }
    service.get("/api/v1/links").await.is(200);
    admin.get(&format!("/api/v1/accounts/{}", leaver.id)).await.is(404);
    shortstop.visitor.get("/Printed").await.leads_to("https://example.com/Printed");
    assert_eq!(heir.get("/api/v1/stats").await.is(200)["clicks"], 1);
    heir.edit("gone", json!({ "url": "example.com/back" })).await.is(200);
    admin.create(json!({ "url": "example.com", "alias": "printed" })).await.is_problem(409, "alias_taken");
    heir.link("printed", json!({})).await;
    let history = heir.get("/api/v1/links/shared/history").await.is(200);
    assert_eq!(each(&history["history"], "by/name"), json!(["A former member", "A former member"]));
    for record in shortstop.records().await {
        assert!(!format!("{record:?}").to_lowercase().contains("zebedee"), "{record:?}");
    }
    assert_eq!(admin.delete(&removal(&leaver.id, &team.id)).await.is(202)["id"], job["id"]);
    assert!(
        admin.delete(&removal(&leaver.id, "Personal")).await.is_problem(404, "not_found").contains(&team.id)
    );
    assert!(
        admin.get(&format!("/api/v1/audit?workspace={}", leaver.id)).await.text().contains("account.removed")
    );
    Person::new(shortstop, "Zebedee").await;
}

async fn some_accounts_cannot_be_removed(host: Host) {
    let shortstop = &Deployment::start(host).await;
    let (admin, team) = (&shortstop.admin, Team::new(shortstop, "Team", "ann").await);
    let second = admin.post("/api/v1/accounts", json!({ "name": "Second", "admin": true })).await.is(201);
    let (first, bob) = (admin.get("/api/v1/me").await.is(200), Person::new(shortstop, "bob").await);
    for account in [&first, &second] {
        let refusal = shortstop
            .visitor
            .with_key(text(&second["key"]))
            .delete(&removal(text(&account["id"]), &team.id))
            .await;
        refusal.is_problem(409, "admin_protected");
    }
    assert!(
        admin.delete(&removal(&team.owner.id, &bob.id)).await.is_problem(409, "last_owner").contains("Team")
    );
    for (heir, status) in [("", 400), (&bob.id, 400), ("w-none", 404)] {
        admin.delete(&removal(&bob.id, heir)).await.is(status);
    }
    admin.delete(&format!("/api/v1/accounts/{}", bob.id)).await.is(400);
    // A stranger gives a workspace of their own the same name, and adds the admin.
    let decoy = Team::new(shortstop, "team", "eve").await;
    decoy.owner.own.put(&decoy.member(text(&first["id"])), json!({ "role": "viewer" })).await.is(200);
    assert!(
        admin.delete(&removal(&bob.id, "Team")).await.is_problem(400, "invalid_field").contains("several")
    );
    bob.own.get("/api/v1/me").await.is(200);
}

async fn links_reach_the_heirs_heir(host: Host) {
    let shortstop = &Deployment::start(host).await;
    let [ann, bob, cy] = [
        Person::new(shortstop, "ann").await,
        Person::new(shortstop, "bob").await,
        Person::new(shortstop, "cy").await,
    ];
    ann.own.link("passed", json!({})).await;
    let first = shortstop.admin.delete(&removal(&ann.id, &bob.id)).await.is(202);
    if host == Host::Serve {
        shortstop.finish(&first).await;
    }
    shortstop.finish(&shortstop.admin.delete(&removal(&bob.id, &cy.id)).await.is(202)).await;
    assert_eq!(cy.own.codes("").await, ["passed"]);
}

async fn a_restore_forgets_no_move_and_no_departure(host: Host) {
    let (old, folder) = (&Deployment::start(host).await, tempfile::tempdir().unwrap());
    let team = Team::new(old, "Team", "ann").await;
    let ((bob, bobs), (leaver, _)) =
        (team.add(old, "bob", "editor").await, team.add(old, "Zebedee", "editor").await);
    bob.own.link("Given", json!({})).await;
    leaver.own.link("left", json!({})).await;
    let backup = format!("data:{}", folder.path().display());
    let operate = async |command| {
        binaries::shortstop(emulator::url(), &[command, "--from", &old.location, "--to", &backup]).await
    };
    operate("migrate").await;
    bob.own.post("/api/v1/links/Given/move", json!({ "workspace": team.id })).await.is(200);
    team.owner.own.delete(&team.member(&bob.id)).await.is(204);
    old.finish(&old.admin.delete(&removal(&leaver.id, &team.id)).await.is(202)).await;
    old.admin.patch("/api/v1/settings", json!({ "require_second_factor": true })).await.is(200);
    operate("carry-over").await;

    let restored = Server::on_folder(folder.path(), &[]).await;
    let there = |client: &Client| {
        let mut client = client.clone();
        client.url.clone_from(&restored.url);
        client
    };
    there(&bobs).get("/api/v1/links").await.is(403);
    there(&leaver.own).get("/api/v1/links").await.is(403);
    let heir = there(&team.owner.own).within(&team.id);
    assert_eq!(heir.codes("").await, ["left", "Given"]);
    heir.link("given", json!({})).await;
    assert_eq!(restored.admin().get("/api/v1/settings").await.is(200)["require_second_factor"], true);
    let log = restored.admin().get("/api/v1/audit?action=member.removed").await.is(200);
    assert!(each(&log["entries"], "target").as_array().unwrap().contains(&json!(bob.id)), "{log}");
}

/// The visits pause before the kill, since `serve` takes a moment to make its clicks durable.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "takes minutes"]
async fn a_hundred_thousand_links_are_handed_on_while_visited_through_a_kill() {
    const LINKS: u64 = 100_000;
    let data = tempfile::tempdir().unwrap();
    let mut server = Server::on_folder(data.path(), &[]).await;
    let leaver = server.admin().post("/api/v1/accounts", json!({ "name": "Leaver" })).await.is(201);
    let team = server.admin().post("/api/v1/workspaces", json!({ "name": "Team" })).await.is(201);
    for first in (0..LINKS).step_by(1_000) {
        let link = |n| json!({ "url": format!("https://example.com/{n}"), "alias": format!("n{n}") });
        let links: Value = (first..first + 1_000).map(link).collect();
        server
            .visitor()
            .with_key(text(&leaver["key"]))
            .post("/api/v1/batch", json!({ "links": links }))
            .await
            .is(200);
    }
    let (visits, is_far_enough) = (AtomicU64::new(0), AtomicBool::new(false));
    let visit_until = async |server: &Server, job: &str, is_there: fn(&Value) -> bool| {
        is_far_enough.store(false, SeqCst);
        let (visitor, admin) = (server.visitor(), server.admin());
        let visiting = async {
            while !is_far_enough.load(SeqCst) {
                // Every other one goes to a few hot links.
                let count = visits.fetch_add(1, SeqCst);
                let n = if count % 2 == 0 { count * 7_919 % LINKS } else { count % 50 * 2_000 };
                visitor.get(&format!("/n{n}")).await.leads_to(&format!("https://example.com/{n}"));
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
        };
        let watching = async {
            while !is_there(&admin.get(job).await.is(200)) {
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
            is_far_enough.store(true, SeqCst);
        };
        tokio::join!(visiting, watching);
    };

    let job = server.admin().delete(&removal(text(&leaver["id"]), text(&team["id"]))).await.is(202);
    let job = &format!("/api/v1/jobs/{}", text(&job["id"]));
    visit_until(&server, job, |job| job["moved"].as_u64() >= Some(LINKS * 2 / 5)).await;
    tokio::time::sleep(Duration::from_secs(3)).await;
    assert_eq!(server.admin().get(job).await.is(200)["status"], "running");
    server.child.kill().await.unwrap();
    let server = Server::on_folder(data.path(), &[]).await;
    visit_until(&server, job, |job| job["status"] == "done").await;

    let heir = server.visitor().with_key(ADMIN_KEY).within("Team");
    let visits = visits.into_inner();
    let is_whole = async || {
        Some(heir.get("/api/v1/stats").await.is(200)).filter(|stats| stats["total_clicks"] == visits)
    };
    assert_eq!(shortstop_tests::eventually("the heir has every click", is_whole).await["clicks"], visits);
    let links = heir.all_links("limit=1000").await;
    assert_eq!(
        (links.len() as u64, links.iter().filter_map(|link| link["clicks"].as_u64()).sum()),
        (LINKS, visits)
    );
}

on_both_hosts!(
    links_and_codes_are_handed_on_and_the_name_is_erased,
    some_accounts_cannot_be_removed,
    links_reach_the_heirs_heir,
    a_restore_forgets_no_move_and_no_departure,
);
