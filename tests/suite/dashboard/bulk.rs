//! Searching the list, changing many links from it, and tags.

use serde_json::{Value, json};
use shortstop_tests::client::Reply;
use shortstop_tests::deployment::{Deployment, Host};
use shortstop_tests::team::{Team, text};

use super::{Fields, PageForm, User, attribute, between, shows};

const MARKUP: &str = "<b>&x";

fn listed(page: &Reply) -> String {
    page.text().split("data-link").skip(1).map(|row| between(row, "/app/links/", "\"").unwrap()).collect()
}

async fn start(host: Host) -> (Deployment, User) {
    let shortstop = Deployment::start(host).await;
    for (code, tags) in
        [("a", json!(["x", "y"])), ("b", json!(["x", MARKUP])), ("c", json!([])), ("d", json!(["x"]))]
    {
        shortstop.admin.link(code, json!({ "url": format!("old.example.com/{code}"), "tags": tags })).await;
    }
    shortstop.admin.delete("/api/v1/links/d").await.is(204);
    let admin = User::admin(&shortstop).await;
    (shortstop, admin)
}

async fn stored(shortstop: &Deployment, code: &str, field: &str) -> Value {
    shortstop.admin.get(&format!("/api/v1/links/{code}")).await.is(200)[field].take()
}

/// Previews a change, presses the preview's button, and gives the preview and the job's address.
async fn apply(user: &User, path: &str, fields: &Fields<'_>) -> (Reply, String) {
    let preview = user.post(path, &[fields, &[("step", "preview")]].concat()).await;
    shows(&preview, 200, "Nothing is saved yet");
    let applied = user.browser.submit(path, &PageForm::of(&preview).with(&[("step", "apply")])).await;
    assert_eq!(applied.status, 303, "{}", applied.text());
    (preview, applied.header("location").to_owned())
}

#[tokio::test]
async fn the_address_holds_the_search_and_the_export_follows_it() {
    let (shortstop, admin) = start(Host::Serve).await;
    shortstop.account("Member").await.0.link("e", json!({ "url": "old.example.com/e" })).await;
    for (query, expected) in [
        ("tag=x&tag=y&tag=&clicked=&created_from=2020-01-01", "a"),
        ("tag=y&tag=x&tag_match=any&sort=code&order=asc", "ab"),
        ("untagged=true&clicked=false&created_by=me", "c"),
        ("host=old.example.com&all_workspaces=true&sort=code", "ecba"),
    ] {
        let page = admin.get(&format!("/app?{query}")).await;
        assert_eq!(listed(&page), expected, "{query}");
        shows(&page, 200, &format!("id=\"total\">{} link", expected.len()));
    }
    shows(&admin.get("/app?q=kept&created_to=soon").await, 400, "is not a date");

    let page = admin.get("/app?tag=x&sort=code").await.text();
    assert!(page.contains("href=\"/app?sort=code\" aria-label=\"Remove the filter Tag: x\""));
    let export = attribute(between(&page, "id=\"export\"", ">").unwrap(), "action").unwrap();
    let step = admin.get(&format!("{export}&status=&format=jsonl")).await.json();
    let code = |line| serde_json::from_str::<Value>(line).unwrap()["code"].take();
    assert_eq!(text(&step["text"]).lines().map(code).collect::<Vec<_>>(), ["b", "a"]);
}

async fn links_are_previewed_changed_and_put_back(host: Host) {
    let (shortstop, admin) = &start(host).await;
    let repoint =
        [("action", "Repoint"), ("scope", "all"), ("from", "old.example.com"), ("to", "new.example.com")];
    shows(&admin.post("/app/bulk?tag=x", &repoint[..2]).await, 200, "name=\"from\"");
    shortstop.admin.put("/api/v1/links/b/takedown", json!({})).await.is(204);
    let (preview, job) = apply(admin, "/app/bulk?tag=x", &repoint).await;
    shows(&preview, 200, "Repoint 2 links");
    shows(&preview, 200, "<ins><bdi>https://new.example.com/a");
    assert_eq!(stored(shortstop, "a", "url").await, "https://new.example.com/a");
    let page = admin.get(&job).await;
    shows(&page, 200, "An admin took this link down");
    shows(
        &admin.get(&format!("/app/links/{}", between(&page.text(), "/app/links/", "\"").unwrap())).await,
        200,
        "old.example.com/b",
    );
    shows(&admin.get("/app/jobs").await, 200, "1 link changed, 1 failed");
    shows(&admin.get(admin.post(&job, &[]).await.header("location")).await, 200, "Undo: ");
    assert_eq!(stored(shortstop, "a", "url").await, "https://old.example.com/a");

    // All of an unfiltered list is still not the deleted ones.
    apply(admin, "/app/bulk", &[("action", "Pause"), ("scope", "all")]).await;
    assert_eq!(
        [stored(shortstop, "c", "paused").await, stored(shortstop, "d", "paused").await],
        [true, false]
    );
    // Nothing ticked must not mean everything.
    shows(
        &admin.post("/app/bulk?tag=x", &[("action", "Delete"), ("step", "apply")]).await,
        400,
        "No link is selected",
    );
}

#[tokio::test]
async fn each_action_changes_only_the_ticked_links() {
    let (shortstop, admin) = &start(Host::Serve).await;
    let team =
        shortstop.admin.post("/api/v1/workspaces", json!({ "name": "Team" })).await.is(201)["id"].take();
    let (short_url, untouched) = (format!("{}/a", shortstop.url), stored(shortstop, "b", "revision").await);
    for (action, typed, field, expected) in [
        ("Tag", ("add_tags", "z"), "tags", json!(["x", "y", "z"])),
        ("Untag", ("remove_tags", "X"), "tags", json!(["y", "z"])),
        ("Extend", ("expires", "date"), "expires_at", json!("2090-01-01T09:00:00Z")),
        ("Pause", ("", ""), "status", json!("paused")),
        ("Delete", ("", ""), "status", json!("deleted")),
        ("Restore", ("", ""), "status", json!("paused")),
        ("Resume", ("", ""), "status", json!("active")),
        ("Move", ("workspace", text(&team)), "owner", team.clone()),
    ] {
        let date = [("expires_at", "2090-01-01T10:00"), ("zone", "Europe/Berlin")];
        let fields = [[("action", action), ("codes", &short_url), typed].as_slice(), &date].concat();
        shows(&apply(admin, "/app/bulk?tag=x", &fields).await.0, 200, "<ins>");
        assert_eq!(stored(shortstop, "a", field).await, expected, "{action}");
    }
    assert_eq!(stored(shortstop, "b", "revision").await, untouched);
}

#[tokio::test]
async fn tags_are_merged_and_removed_but_not_by_a_viewer() {
    let (shortstop, admin) = &start(Host::Serve).await;
    shows(&admin.get("/app/tags").await, 200, "<bdi>&#60;b&#62;&#38;x</bdi>");
    shows(&admin.post("/app/tags", &[("action", "rename"), ("tag", "x")]).await, 400, "must not be empty");
    admin.post("/app/tags", &[("action", "rename"), ("tag", MARKUP), ("name", "y")]).await.is(303);
    admin.post("/app/tags", &[("action", "remove"), ("tag", "x")]).await.is(303);
    assert_eq!(stored(shortstop, "b", "tags").await, json!(["y"]));
    shows(&admin.get("/app/tags").await, 200, "2 links · 0 clicks");

    let team = Team::new(shortstop, "Team", "owner").await;
    team.service_key().await.link("shared", json!({ "tags": ["ours"] })).await;
    let viewer = User::of(shortstop, &team.add(shortstop, "viewer", "viewer").await.0).await;
    for path in ["/app", "/app/tags"] {
        let page = viewer.get(&format!("{path}?workspace={}", team.id)).await.text();
        let content = page.split_once("<main").unwrap().1;
        assert!(content.contains("ours") && !content.contains("\"post\"") && !content.contains("checkbox"));
    }
}

on_both_hosts!(links_are_previewed_changed_and_put_back);
