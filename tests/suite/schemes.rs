//! Destinations that are not on the web.

use serde_json::json;
use shortstop_tests::deployment::{Deployment, Host};

async fn anyone_can_link_to_a_contact_and_to_the_apps_that_an_admin_allows(host: Host) {
    let shortstop = Deployment::start(host).await;
    let (admin, member) = (&shortstop.admin, shortstop.account("Member").await.0);
    for (alias, typed, sent) in [
        (
            "mail",
            "MailTo:hello@example.com?subject=Grüße und so",
            "mailto:hello@example.com?subject=Gr%C3%BC%C3%9Fe%20und%20so",
        ),
        ("call", "tel: +1 555 0100", "tel:+1%20555%200100"),
        ("text", "sms:12345?body=STOP", "sms:12345?body=STOP"),
    ] {
        member.link(alias, json!({ "url": typed })).await;
        shortstop.visitor.get(&format!("/{alias}")).await.leads_to(sent);
    }

    let (app, domain) = ("zoommtg://zoom.example/join?confno=1", "/api/v1/domains/127.0.0.1");
    let in_a_rule = json!({ "url": "example.com", "rules": [{ "device": "ios", "url": app }] });
    for link in [json!({ "url": app }), json!({ "url": "example.com", "ended_url": app }), in_a_rule] {
        assert!(member.create(link).await.is_problem(400, "invalid_url").contains("An admin can allow"));
    }
    member.edit("mail", json!({ "url": app })).await.is_problem(400, "invalid_url");
    let ended = json!({ "links": [{ "url": app, "alias": "ended", "status": "deleted" }] });
    assert_eq!(member.post("/api/v1/import", ended).await.is(200)["results"][0]["status"], 400);
    for never in ["JavaScript", "data:", "file://", "ms-msdt", "two words"] {
        admin.patch(domain, json!({ "schemes": [never] })).await.is_problem(400, "invalid_field");
    }
    admin.patch(domain, json!({ "root_redirect": app })).await.is_problem(400, "invalid_url");
    assert_eq!(
        admin.patch(domain, json!({ "schemes": ["ZoomMTG://"] })).await.is(200)["schemes"],
        json!(["zoommtg"])
    );
    member.link("meet", json!({ "url": app })).await;

    admin.patch(domain, json!({ "schemes": null })).await.is(200);
    shortstop.propagate();
    member.create(json!({ "url": app })).await.is_problem(400, "invalid_url");
    member.edit("meet", json!({ "ended_url": "example.com" })).await.is(200);
    shortstop.visitor.get("/meet").await.leads_to(app);
}

on_both_hosts!(anyone_can_link_to_a_contact_and_to_the_apps_that_an_admin_allows);
