//! Members, keys, and what an admin can do to a workspace.

use serde_json::{Value, json};
use shortstop_service::settings::Settings;
use shortstop_service::workspaces::Role;
use shortstop_tests::client::Client;
use shortstop_tests::deployment::{Deployment, Host};
use shortstop_tests::in_process::{World, from};
use shortstop_tests::team::{Person, Team, text};

use crate::shell::Shell;

pub fn each(items: &Value, field: &str) -> Value {
    items
        .as_array()
        .unwrap()
        .iter()
        .map(|item| item.pointer(&format!("/{field}")).cloned().unwrap_or_default())
        .collect()
}

fn link() -> Value {
    json!({ "url": "example.com" })
}

async fn colleagues_share_links_and_each_says_who_made_it(host: Host) {
    let shortstop = &Deployment::start(host).await;
    let team = Team::new(shortstop, "Marketing", "ann").await;
    let (bob, editor) = team.add(shortstop, "bob", "editor").await;
    let made = editor.link("poster", json!({})).await;
    assert_eq!(
        json!([made["owner"], made["created_by"], made["created_by_name"]]),
        json!([team.id, bob.id, "bob"])
    );
    let ann = team.owner.own.within("marketing");
    assert_eq!(ann.edit("poster", json!({ "title": "Fixed" })).await.is(200)["created_by_name"], "bob");
    assert_eq!((ann.codes("").await, team.owner.own.codes("").await), (vec!["poster".into()], vec![]));
    let history = ann.get("/api/v1/links/poster/history").await.is(200);
    assert_eq!(each(&history["history"], "by/name"), json!(["ann", "bob"]));

    let listed = bob.own.get("/api/v1/workspaces").await.is(200);
    assert_eq!(each(&listed["workspaces"], "id"), json!([bob.id, team.id]));
    let first = bob.own.get("/api/v1/workspaces?limit=1").await.is(200);
    let rest = bob
        .own
        .get(&format!("/api/v1/workspaces?limit=1&cursor={}", text(&first["next_cursor"])))
        .await
        .is(200);
    assert_eq!(json!([each(&rest["workspaces"], "id"), rest["next_cursor"]]), json!([[team.id], null]));
    assert_eq!(
        each(&editor.get("/api/v1/workspaces").await.is(200)["workspaces"], "role"),
        json!(["editor"])
    );
    assert_eq!(each(&editor.get(&team.path).await.is(200)["members"], "name"), json!(["ann", "bob"]));

    // A stranger's workspace of the same name must not get Ann's links.
    Team::new(shortstop, "MARKETING", "eve").await.set_role(&team.owner, "editor").await;
    shortstop.propagate();
    assert!(ann.create(link()).await.is_problem(400, "invalid_field").contains("several workspaces"));
}

async fn a_workspace_keeps_an_owner_and_goes_only_when_it_has_no_codes(host: Host) {
    let shortstop = &Deployment::start(host).await;
    let team = Team::new(shortstop, "Team", "ann").await;
    let (ann, (bob, key)) = (&team.owner, team.add(shortstop, "bob", "viewer").await);
    ann.own.delete(&team.member(&ann.id)).await.is_problem(409, "last_owner");
    ann.own
        .put(&team.member("Ann@Example.org"), json!({ "role": "editor" }))
        .await
        .is_problem(409, "last_owner");
    ann.own
        .put(&team.member("nobody@example.org"), json!({ "role": "editor" }))
        .await
        .is_problem(404, "not_found");
    ann.own.patch(&team.path, json!({ "links_per_hour": 5 })).await.is_problem(403, "admin_only");
    let personal = format!("/api/v1/workspaces/{}", ann.id);
    ann.own.delete(&personal).await.is_problem(409, "personal_workspace");
    ann.own.put(&format!("{personal}/members/{}", bob.id), json!({ "role": "owner" })).await.is(409);

    team.set_role(&bob, "owner").await;
    let (anns, bobs) = (team.member(&ann.id), team.member(&bob.id));
    let left = tokio::join!(ann.own.delete(&anns), bob.own.delete(&bobs));
    assert_eq!(left.0.status + left.1.status, 204 + 409);
    let owner = if left.0.status == 409 { &ann.own } else { &bob.own };

    owner.within(&team.id).link("old", json!({ "expires_in": "1d" })).await;
    owner.delete(&team.path).await.is_problem(409, "not_empty");
    shortstop.remove_by_ttl("old").await;
    assert!(owner.delete(&team.path).await.is_problem(409, "not_empty").contains("/old."));
    owner.post("/api/v1/links/old/move", json!({ "workspace": "Personal" })).await.is(204);
    owner.delete(&team.path).await.is(204);
    owner.get(&team.path).await.is(404);
    shortstop.propagate();
    key.get("/api/v1/links").await.is_problem(403, "invalid_key");
    owner.edit("old", link()).await.is(200);
}

async fn a_key_follows_its_role_and_ends_with_the_membership(host: Host) {
    let shortstop = &Deployment::start(host).await;
    let team = Team::new(shortstop, "Team", "ann").await;
    let (bob, key) = team.add(shortstop, "bob", "owner").await;
    let service = team.key(&bob, json!({ "service": true })).await;
    key.create(link()).await.is(201);
    team.set_role(&bob, "viewer").await;
    shortstop.propagate();
    key.create(link()).await.is_problem(403, "insufficient_role");
    key.post("/api/v1/keys", json!({ "name": "k", "service": true }))
        .await
        .is_problem(403, "insufficient_role");
    key.within(&bob.id).get("/api/v1/links").await.is_problem(403, "insufficient_scope");
    assert_eq!(each(&key.get("/api/v1/keys").await.is(200)["keys"], "service"), json!([false]));

    team.owner.own.delete(&team.member("bob@example.org")).await.is(204);
    team.set_role(&bob, "owner").await;
    shortstop.propagate();
    key.get("/api/v1/links").await.is_problem(403, "invalid_key");
    assert_eq!(service.create(link()).await.is(201)["created_by_name"], "for the team");
    let keys = &team.owner.own.within(&team.id).get("/api/v1/keys").await.is(200)["keys"];
    assert_eq!(each(keys, "active"), json!([true, false]));
    team.owner.own.delete(&format!("/api/v1/keys/{}", text(&keys[0]["id"]))).await.is(204);
    shortstop.propagate();
    service.create(link()).await.is_problem(403, "invalid_key");
}

async fn an_admins_key_for_a_workspace_is_no_admins(host: Host) {
    let shortstop = &Deployment::start(host).await;
    Person::new(shortstop, "bob").await.own.link("private", json!({})).await;
    shortstop.admin.post("/api/v1/workspaces", json!({ "name": "Team" })).await.is(201);
    let key = shortstop.admin.post("/api/v1/keys", json!({ "name": "k", "workspace": "Team" })).await.is(201);
    let key = shortstop.visitor.with_key(text(&key["key"]));
    key.get("/api/v1/accounts").await.is_problem(403, "insufficient_scope");
    key.get("/api/v1/links/private").await.is_problem(403, "not_yours");
    key.post("/api/v1/keys", json!({ "name": "k", "workspace": "Personal" })).await.is(403);
    assert!(!key.get("/api/v1/audit").await.text().contains("bob"));
}

async fn keys_expire_note_their_use_and_lose_a_role_within_a_minute(host: Host) {
    let world = World::new(host).await;
    let (service, elsewhere, bob) =
        (&world.service, world.instance(Settings::default()), world.account("Bob").await);
    let team = service.create_workspace(&world.admin, &from(json!({ "name": "Team" }))).await.unwrap().id;
    service.set_member(&world.admin, &team, &bob.account.id.0, Role::Editor).await.unwrap();
    let request = from(json!({ "name": "k", "workspace": team, "expires_in": "1h" }));
    let made = service.create_key(&bob, &request).await.unwrap();
    let key = &made.key.into();
    let caller = elsewhere.authenticate(Some(key)).await.unwrap();
    let child = service.create_key(&caller, &from(json!({ "name": "child" }))).await.unwrap();
    assert_eq!(child.grant.expires_at, made.grant.expires_at);

    service.set_member(&world.admin, &team, &bob.account.id.0, Role::Viewer).await.unwrap();
    let (first_use, commits) =
        (service.now(), || world.store.commits.load(std::sync::atomic::Ordering::SeqCst));
    let before = commits();
    for _ in 0..9 {
        world.clock.advance(60);
        assert_eq!(elsewhere.authenticate(Some(key)).await.unwrap().role, Role::Viewer);
    }
    assert_eq!(commits(), before);
    let last_uses = async || {
        service
            .list_keys(&caller, &Default::default())
            .await
            .unwrap()
            .items
            .into_iter()
            .filter_map(|key| key.last_used_at)
    };
    assert!(last_uses().await.eq([first_use]));
    world.clock.advance(3_599 - 540);
    elsewhere.authenticate(Some(key)).await.unwrap();
    assert!(last_uses().await.eq([service.now()]));
    world.clock.advance(1);
    assert!(elsewhere.authenticate(Some(key)).await.unwrap_err().detail.contains("expired"));
}

async fn a_late_create_brings_a_deleted_workspace_back(host: Host) {
    let World { service, admin, clock, .. } = &World::new(host).await;
    let team = service.create_workspace(admin, &from(json!({ "name": "Team" }))).await.unwrap().id;
    let remembered = service.enter(admin, &team).await.unwrap();
    service.delete_workspace(admin, &team).await.unwrap();
    service.run_jobs(shortstop_shared::Timestamp::MAX).await.unwrap();
    service.create_link(&remembered, &from(link()), None).await.unwrap();
    service.enter(admin, &team).await.unwrap_err();
    clock.advance(60);
    service.run_jobs(shortstop_shared::Timestamp::MAX).await.unwrap();
    service.enter(admin, &team).await.unwrap();
}

async fn a_workspace_is_no_way_round_a_limit(host: Host) {
    let World { service, admin, .. } = &World::new(host).await;
    let key = service
        .create_account(admin, &from(json!({ "name": "Eve", "links_per_hour": 3 })))
        .await
        .unwrap()
        .key;
    let eve = service.authenticate(Some(&key.into())).await.unwrap();
    let team = service.create_workspace(&eve, &from(json!({ "name": "Team" }))).await.unwrap().id;
    let key = service
        .create_key(&eve, &from(json!({ "name": "k", "workspace": team, "service": true })))
        .await
        .unwrap();
    let key = &key.key.into();
    let makes = async |caller| service.create_link(&caller, &from(link()), None).await.is_ok();
    let callers = async || {
        [
            service.authenticate(Some(key)).await.unwrap(),
            service.enter(&eve, &team).await.unwrap(),
            eve.clone(),
        ]
    };
    for expected in [true, false] {
        for caller in callers().await {
            assert_eq!(makes(caller).await, expected);
        }
    }
    // Where both have a limit, both hold.
    service.edit_workspace(admin, &team, &from(json!({ "links_per_hour": 1 }))).await.unwrap();
    let [robot, member, _] = callers().await;
    assert_eq!([makes(member).await, makes(robot).await], [false, false]);
    service.edit_account(admin, &eve.account.id, &from(json!({ "links_per_hour": 9 }))).await.unwrap();
    let [robot, ..] = callers().await;
    assert_eq!([makes(robot.clone()).await, makes(robot).await], [true, false]);
}

async fn a_workspace_is_no_way_round_a_suspension_or_a_takedown(host: Host) {
    let shortstop = &Deployment::start(host).await;
    let (admin, den, firm) = (
        &shortstop.admin,
        Team::new(shortstop, "Den", "eve").await,
        Team::new(shortstop, "Firm", "ann").await,
    );
    let (eve, robot, firms_robot) = (&den.owner, den.service_key().await, firm.service_key().await);
    firm.set_role(eve, "editor").await;
    robot.link("by-robot", json!({})).await;
    firms_robot.link("innocent", json!({})).await;
    eve.own.link("hidden", json!({})).await;
    eve.own.post("/api/v1/links/hidden/move", json!({ "workspace": firm.id })).await.is(200);
    eve.own.delete(&firm.member(&eve.id)).await.is(204);

    let account = format!("/api/v1/accounts/{}", eve.id);
    admin.patch(&account, json!({ "suspended": true })).await.is(200);
    shortstop.propagate();
    robot.create(link()).await.is_problem(403, "account_suspended");
    // An owner who knows nothing of it would keep the key alive.
    admin.put(&den.member(&firm.owner.id), json!({ "role": "owner" })).await.is(200);
    let job = admin.post(&format!("{account}/takedown"), json!({})).await.is(202);
    if host == Host::Lambda {
        admin.delete(&format!("{account}?links_to=Firm")).await.is_problem(409, "job_running");
    }
    assert_eq!(shortstop.finish(&job).await["taken_down"], 2);
    robot.create(link()).await.is_problem(403, "invalid_key");
    for (code, status) in [("/by-robot", 410), ("/hidden", 410), ("/innocent", 302)] {
        shortstop.visitor.get(code).await.is(status);
    }

    admin.patch(&firm.path, json!({ "suspended": true })).await.is(200);
    shortstop.propagate();
    firms_robot.create(link()).await.is_problem(403, "workspace_suspended");
    let out = firm.owner.own.post("/api/v1/links/innocent/move", json!({ "workspace": "Personal" })).await;
    out.is_problem(403, "workspace_suspended");
    shortstop.visitor.get("/innocent").await.is(302);
    shortstop.finish(&admin.post(&format!("{}/takedown", firm.path), json!({})).await.is(202)).await;
    shortstop.visitor.get("/innocent").await.is(410);
}

async fn a_domain_can_be_kept_for_some_workspaces(host: Host) {
    let shortstop = &Deployment::start(host).await;
    let (team, kept) = (Team::new(shortstop, "Brand", "ann").await, "/api/v1/domains/brand.example");
    let (ann, on_brand) = (&team.owner.own, || json!({ "url": "example.com", "domain": "brand.example" }));
    shortstop.admin.post("/api/v1/domains", json!({ "host": "brand.example", "kind": "new" })).await.is(201);
    ann.link("earlier", on_brand()).await;
    shortstop.admin.patch(kept, json!({ "workspaces": ["w-none"] })).await.is(404);
    assert_eq!(
        shortstop.admin.patch(kept, json!({ "workspaces": [team.id] })).await.is(200)["workspaces"],
        json!([team.id])
    );
    shortstop.propagate();

    ann.create(on_brand()).await.is_problem(403, "domain_kept");
    let imported = ann.post("/api/v1/import", json!({ "links": [on_brand()] })).await.is(200);
    assert_eq!(imported["results"][0]["error"]["code"], "domain_kept");
    ann.edit("earlier?domain=brand.example", json!({ "title": "Still mine" })).await.is(200);
    ann.within(&team.id).link("later", on_brand()).await;
    let out =
        ann.post("/api/v1/links/later/move?domain=brand.example", json!({ "workspace": "Personal" })).await;
    out.is_problem(403, "domain_kept");
    let seen = &ann.get("/api/v1/domains").await.is(200)["domains"];
    assert_eq!((each(seen, "usable"), each(seen, "workspaces")), (json!([true, false]), json!([null, null])));
    shortstop.admin.patch(kept, json!({ "workspaces": null })).await.is(200);
    shortstop.propagate();
    ann.create(on_brand()).await.is(201);
}

async fn the_command_line_works_in_a_workspace(host: Host) {
    let shortstop = &Deployment::start(host).await;
    let (shell, bob) = (Shell::admin(&shortstop.url), Person::new(shortstop, "bob").await);
    let id = shell.json("workspace create Café").await["id"].clone();
    shell.print("workspace add-member Café bob@example.org --role editor").await;
    assert!(shell.print("workspace show café").await.contains("bob@example.org  editor"));
    shell.print("shorten example.com --alias menu --workspace Café").await;
    shell.write("links.csv", "url,alias\nexample.com,menu\n");
    shell.run("import links.csv --dry-run -w Café").await.exits(0).says("1 ");
    assert_eq!(shell.json("list").await, json!([]));
    let key = shell.print("key create robot --service --expires 30d -w Café").await;
    assert_eq!(Client::new(&shortstop.url).with_key(&key).get("/api/v1/me").await.is(200)["workspace"], id);

    shell.run("move menu --to Personal").await.exits(0).says("Moved");
    assert_eq!(
        each(&shell.json("audit -w Café --action link").await, "action"),
        json!(["link.moved", "link.created"])
    );
    assert!(shell.print("audit --csv --action member").await.contains("member.added"));
    bob.own.link("bobs", json!({})).await;
    shortstop.finish(&shell.json(&format!("account remove {} --links-to Café", bob.id)).await).await;
    assert!(shell.print("show bobs -w Café").await.contains("A former member"));
    shell.run("workspace delete Café").await.says("still has codes");
}

on_both_hosts!(
    colleagues_share_links_and_each_says_who_made_it,
    a_workspace_keeps_an_owner_and_goes_only_when_it_has_no_codes,
    a_key_follows_its_role_and_ends_with_the_membership,
    an_admins_key_for_a_workspace_is_no_admins,
    keys_expire_note_their_use_and_lose_a_role_within_a_minute,
    a_late_create_brings_a_deleted_workspace_back,
    a_workspace_is_no_way_round_a_limit,
    a_workspace_is_no_way_round_a_suspension_or_a_takedown,
    a_domain_can_be_kept_for_some_workspaces,
    the_command_line_works_in_a_workspace,
);
