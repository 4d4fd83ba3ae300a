//! Working in a workspace.

use serde_json::json;
use shortstop_tests::deployment::{Deployment, Host};
use shortstop_tests::team::{Person, Team};

use super::{User, between, shows};

async fn every_way_onward_stays_in_the_workspace(host: Host) {
    let shortstop = &Deployment::start(host).await;
    let team = Team::new(shortstop, "<b>Team", "ann").await;
    let (ann, here) = (User::of(shortstop, &team.owner).await, format!("workspace={}", team.id));
    let made = ann
        .fill(&format!("/app?{here}"), &[("url", "example.com"), ("alias", "shared"), ("tags", "a")])
        .await;
    ann.fill("/app", &[("url", "example.com"), ("alias", "own")]).await;
    assert_eq!(team.owner.own.within(&team.id).codes("").await, ["shared"]);
    assert_eq!(team.owner.own.codes("").await, ["own"]);

    let pages = ["overview", "transfer", "keys", "audit"].map(|page| format!("/app/{page}?{here}"));
    // A link's own pages need no reminder.
    for path in pages.iter().map(String::as_str).chain([
        made.header("location"),
        "/app/links/shared",
        "/app/links/shared/edit",
    ]) {
        let page = ann.get(path).await;
        shows(&page, 200, "&#60;b&#62;Team");
        let html =
            page.text().replace(between(&page.text(), "class=\"switcher\"", "</details>").unwrap(), "");
        for address in html.split(" href=\"").skip(1).map(|rest| rest.split('"').next().unwrap()) {
            let is_bound = address.starts_with("/app")
                && !address.starts_with("/app/links/")
                && !address.starts_with("/app/assets/")
                && address != "/app/opensearch.xml";
            assert!(!is_bound || address.contains(&here), "{path} leads to {address}");
        }
    }
}

async fn an_owner_manages_members_and_an_admin_removes_an_account(host: Host) {
    let shortstop = &Deployment::start(host).await;
    let (admin, bob) = (User::admin(shortstop).await, Person::new(shortstop, "bob").await);
    let created = admin.post("/app/workspaces", &[("name", "Team")]).await;
    let (page, id) =
        (created.header("location"), between(created.header("location"), "workspaces/", "?").unwrap());
    let add = async |account| admin.fill(page, &[("action", "set-member"), ("account", account)]).await;
    shows(&add("nobody@example.org").await, 404, "An admin can invite");
    assert_eq!(add("bob@example.org").await.status, 303);
    shows(&admin.get(page).await, 200, "Role of bob");

    shortstop.admin.post("/api/v1/domains", json!({ "host": "b.example", "kind": "new" })).await.is(201);
    assert_eq!(
        admin.fill("/app/domains/b.example", &[("action", "save"), ("workspaces", "Team\n")]).await.status,
        303
    );
    shows(&admin.get("/app/domains/b.example").await, 200, &format!("Team [{id}]"));

    bob.own.link("bobs", json!({})).await;
    admin.post(&format!("/app/accounts/{}", bob.id), &[("action", "remove"), ("links_to", id)]).await;
    shortstop.finish(&json!({ "id": format!("removal-{}", bob.id) })).await;
    shows(&admin.get(&format!("/app?workspace={id}")).await, 200, "by <bdi>A former member");
    shows(&admin.get("/app/audit?action=account").await, 200, "Account removed");
    shows(&admin.get("/app/audit?from=soon").await, 400, "is not a date");
}

on_both_hosts!(
    every_way_onward_stays_in_the_workspace,
    an_owner_manages_members_and_an_admin_removes_an_account
);
