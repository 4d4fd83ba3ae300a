//! The address bar, and what a miss offers.

use serde_json::json;
use shortstop_tests::deployment::{Deployment, Host};
use shortstop_tests::team::Team;

use super::{PageForm, User, between, goes_to, shows};

async fn a_miss_helps_a_member_and_tells_a_stranger_nothing(host: Host) {
    let shortstop = &Deployment::start(host).await;
    let (team, visitor) = (Team::new(shortstop, "Team", "owner").await, &shortstop.visitor);
    let (member, shared) = (User::of(shortstop, &team.owner).await, team.owner.own.within(&team.id));
    shared.link("hr/handbook", json!({})).await;
    shortstop.admin.link("hr-handbook", json!({})).await;
    let seen_by_a_stranger = async || {
        let page = visitor.get("/hr/handbok").await;
        let onward = between(&page.text(), "<a href=\"", "\"").unwrap().to_owned();
        (page.status, page.text(), visitor.get(&onward).await.header("location").to_owned(), onward)
    };
    let before = seen_by_a_stranger().await;
    assert!(
        before.0 == 404 && before.2.starts_with("/app/sign-in?") && !before.1.contains("handbook"),
        "{before:?}"
    );

    let path = format!("/app?workspace={}&near=hr%2Fhandbok", team.id);
    goes_to(&member.get(&before.3).await, &path);
    let page = member.get(&path).await;
    shows(&page, 200, "Did you mean");
    assert!(page.text().contains("hr/handbook") && !page.text().contains("hr-handbook"));
    let typed = PageForm::of(&page).with(&[("url", "example.com/new")]);
    member.browser.submit(&format!("/app?workspace={}", team.id), &typed).await.is(303);
    visitor.get("/hr/handbok").await.leads_to("https://example.com/new");

    shared.edit("hr%2Fhandbok", json!({ "paused": true })).await.is(200);
    shortstop.propagate();
    assert_eq!(seen_by_a_stranger().await, before);
}

async fn words_in_the_address_bar_open_a_link(host: Host) {
    let shortstop = &Deployment::start(host).await;
    let (admin, visitor) = (&shortstop.admin, &shortstop.visitor);
    admin.link("find", json!({ "forward_path": true })).await;
    admin.post("/api/v1/domains", json!({ "host": "go", "kind": "alias" })).await.is(201);
    let description = visitor.get("/app/opensearch.xml").await.text();
    let template = between(&description, "template=\"", "\"").unwrap().strip_prefix(&shortstop.url).unwrap();
    for (words, path) in
        [("find", "/find"), ("find+100%25+a%3Fb", "/find/100%25%20a%3Fb"), ("%2F%2Ffind", "/find")]
    {
        goes_to(
            &visitor.get(&template.replace("{searchTerms}", words)).await,
            &format!("{}{path}", shortstop.url),
        );
    }
    goes_to(
        &visitor.with("host", "go").get("/app/go?q=new").await,
        &format!("{}/app/go?q=new&domain=go", shortstop.url),
    );
}

on_both_hosts!(a_miss_helps_a_member_and_tells_a_stranger_nothing, words_in_the_address_bar_open_a_link);
