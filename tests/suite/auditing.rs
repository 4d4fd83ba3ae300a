//! The audit log.

use std::sync::atomic::Ordering::SeqCst;

use serde_json::{Value, json};
use shortstop_service::audit::AuditFilter;
use shortstop_service::paging::PageRequest;
use shortstop_tests::client::Client;
use shortstop_tests::deployment::{Deployment, Host};
use shortstop_tests::in_process::{World, from, named};
use shortstop_tests::team::{Team, text};

use crate::workspaces::each;

/// Every page, oldest first.
async fn log(client: &Client, query: &str) -> Value {
    let (mut entries, mut cursor) = (Vec::new(), String::new());
    loop {
        let page = client.get(&format!("/api/v1/audit?cursor={cursor}&{query}")).await.is(200);
        entries.extend(page["entries"].as_array().unwrap().iter().cloned());
        match page["next_cursor"].as_str() {
            Some(next) => cursor = next.to_owned(),
            None => return entries.into_iter().rev().collect(),
        }
    }
}

fn actions(entries: &Value) -> String {
    entries.as_array().unwrap().iter().map(|entry| text(&entry["action"])).collect::<Vec<_>>().join(" ")
}

async fn owners_see_their_workspaces_log_and_admins_all(host: Host) {
    let shortstop = &Deployment::start(host).await;
    let (admin, team) = (&shortstop.admin, Team::new(shortstop, "Team", "ann").await);
    let (bob, key) = team.add(shortstop, "bob", "editor").await;
    key.link("poster", json!({})).await;
    key.edit("poster", json!({ "url": "example.com/new", "password": "sesame" })).await.is(200);
    key.edit("poster", json!({ "url": "example.com/new" })).await.is(200);
    key.delete("/api/v1/links/poster").await.is(204);
    bob.own.link("private", json!({})).await;
    team.set_role(&bob, "viewer").await;
    admin.post("/api/v1/domains", json!({ "host": "b.example", "kind": "new" })).await.is(201);
    admin.post("/api/v1/blocklist", json!({ "entries": ["bad.example"] })).await.is(202);
    admin.post(&format!("/api/v1/accounts/{}/invitation", bob.id), json!({})).await.is(201);
    admin.patch("/api/v1/settings", json!({ "require_second_factor": true })).await.is(200);

    let in_team = &format!("workspace={}", team.id);
    let entries = log(&team.owner.own, in_team).await;
    let expected =
        "workspace.created member.added key.created link.created link.edited link.deleted member.edited";
    assert_eq!(actions(&entries), expected);
    assert_eq!(each(&entries, "by/name"), json!(["ann", "ann", "bob", "bob", "bob", "bob", "ann"]));
    let changes = json!({
        "password": { "from": false, "to": true },
        "url": { "from": "https://example.com/poster", "to": "https://example.com/new" },
    });
    assert_eq!(entries[4]["changes"], changes);
    for limit in 1..4 {
        assert_eq!(log(admin, &format!("{in_team}&limit={limit}")).await, entries);
    }
    bob.own.get(&format!("/api/v1/audit?{in_team}")).await.is_problem(403, "insufficient_role");
    assert_eq!(
        actions(&log(&bob.own, "").await),
        "account.created key.created link.created account.password_reset"
    );

    let all = log(admin, "").await;
    let last = "link.deleted link.created member.edited domain.added blocklist.added account.password_reset settings.edited";
    assert!(actions(&all).ends_with(last), "{}", actions(&all));
    assert_eq!(log(admin, "limit=2").await, all);
    for (query, expected) in [
        (
            "actor=bob@example.org&action=link".to_owned(),
            "link.created link.edited link.deleted link.created",
        ),
        ("action=link.edited".to_owned(), "link.edited"),
        ("target=private".to_owned(), "link.created"),
        (format!("from={0}&to={0}&action=link", text(&entries[5]["at"])), "link.deleted"),
        ("actor=nobody@example.org".to_owned(), ""),
        ("to=2020-01-01".to_owned(), ""),
    ] {
        assert_eq!(actions(&log(admin, &query).await), expected, "{query}");
    }
    admin.get("/api/v1/audit?from=soon").await.is_problem(400, "invalid_date");
}

async fn a_move_is_in_both_logs_and_an_export_runs_no_formula(host: Host) {
    let shortstop = &Deployment::start(host).await;
    let team = Team::new(shortstop, "=1+1", "ann").await;
    let own = &team.owner.own;
    own.link("poster", json!({})).await;
    own.post("/api/v1/links/poster/move", json!({ "workspace": team.id })).await.is(200);
    assert_eq!(actions(&log(own, "action=link").await), "link.created link.moved");
    assert_eq!(actions(&log(&own.within(&team.id), "action=link").await), "link.created link.moved");
    assert_eq!(actions(&log(&shortstop.admin, "action=link").await), "link.created link.moved");

    own.link("gone", json!({})).await;
    own.delete("/api/v1/links/gone").await.is(204);
    shortstop.remove_by_ttl("gone").await;
    assert_eq!(actions(&log(own, "target=gone").await), "link.created link.deleted");

    let file = own.within(&team.id).get("/api/v1/audit/export").await;
    assert!(file.text().starts_with("\u{feff}at,action,"));
    let rows: Vec<_> = csv::Reader::from_reader(&file.body[..]).into_records().map(Result::unwrap).collect();
    assert!(rows.iter().map(|row| &row[1]).eq(["link.moved", "link.created", "workspace.created"]));
    assert!(rows.iter().all(|row| &row[8] == "'=1+1"));
}

/// The answer to each change is lost, and nothing runs after it.
async fn an_entry_is_one_commit_with_its_change(host: Host) {
    let world = World::new(host).await;
    let (service, admin, store, bob) =
        (&world.service, &world.admin, &world.store, world.account("Bob").await);
    let team = &service.create_workspace(admin, &from(json!({ "name": "Team" }))).await.unwrap().id;
    world.create(json!({ "url": "example.com", "alias": "a" })).await;
    macro_rules! is_logged {
        ($action:literal, $change:expr) => {
            world.clock.advance(1);
            store.commits_until_down.store(1, SeqCst);
            assert!($change.await.is_err());
            store.is_down.store(false, SeqCst);
            let page =
                service.list_audit(admin, &AuditFilter::default(), &PageRequest::default()).await.unwrap();
            assert_eq!(page.entries.items[0].action, $action);
        };
    }
    is_logged!("link.created", service.create_link(admin, &from(json!({ "url": "example.com" })), None));
    is_logged!("link.edited", service.edit_link(admin, named("a"), from(json!({ "paused": true }))));
    is_logged!("link.taken_down", service.take_down(admin, named("a"), &Default::default()));
    is_logged!("key.created", service.create_key(admin, &from(json!({ "name": "k" }))));
    is_logged!("member.added", service.set_member(admin, team, &bob.account.id.0, from(json!("owner"))));
    is_logged!("workspace.edited", service.edit_workspace(admin, team, &from(json!({ "suspended": true }))));
    is_logged!(
        "account.edited",
        service.edit_account(admin, &bob.account.id, &from(json!({ "admin": true })))
    );
    is_logged!("account.password_reset", service.invite(admin, &bob.account.id));
    is_logged!("domain.added", service.add_host(admin, &from(json!({ "host": "b.example", "kind": "new" }))));
    is_logged!(
        "settings.edited",
        service.edit_settings(admin, &from(json!({ "require_second_factor": true })))
    );
}

#[tokio::test]
async fn the_log_of_everything_says_when_it_leaves_new_links_out() {
    let world = World::new(Host::Serve).await;
    world.create(json!({ "url": "example.com" })).await;
    let creations = async |workspace| {
        let filter = AuditFilter { workspace, action: Some("link".into()), ..AuditFilter::default() };
        let most = PageRequest { limit: Some(1_000), cursor: None };
        let page = world.service.list_audit(&world.admin, &filter, &most).await.unwrap();
        (page.has_creations, page.entries.items.len())
    };
    for _ in 0..99 {
        world.account("Someone").await;
    }
    assert_eq!(creations(None).await, (true, 1));
    // A busy workspace among many quiet ones still fills a page.
    let rows = (0..999).map(|_| Ok(from(json!({ "url": "example.com" })))).collect();
    world.service.create_batch(&world.admin, rows, None).await.unwrap();
    assert_eq!(creations(None).await, (true, 1_000));
    world.account("One more").await;
    assert_eq!(
        [creations(None).await, creations(Some("Personal".into())).await],
        [(false, 0), (true, 1_000)]
    );
    let file = world.service.export_audit(&world.admin, &AuditFilter::default()).await.unwrap();
    assert!(String::from_utf8(file).unwrap().contains("New links are left out"));
}

on_both_hosts!(
    owners_see_their_workspaces_log_and_admins_all,
    a_move_is_in_both_logs_and_an_export_runs_no_formula,
    an_entry_is_one_commit_with_its_change,
);
