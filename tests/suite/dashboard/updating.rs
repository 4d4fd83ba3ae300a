//! Changing links from a sheet, step by step as the page's script does it.

use serde_json::json;
use shortstop_tests::deployment::{Deployment, Host};

use super::{User, shows};

async fn only_the_differences_that_were_shown_are_applied(host: Host) {
    let shortstop = Deployment::start(host).await;
    let (user, api) = (User::admin(&shortstop).await, &shortstop.admin);
    for alias in ["a", "b", "c"] {
        api.link(alias, json!({ "title": "Old" })).await;
    }
    let file = "Ref,title,tags\na,New,\nb,Old,sale\nc,Old,\nd,None,\n";
    shows(
        &user.upload("preview?mode=update", file).await,
        200,
        "<select id=\"answer\" name=\"alias-column\">",
    );
    shows(&user.upload("preview?mode=update&alias-column=Ref", file).await, 200, "id=\"comparison\"");
    shows(&user.upload("preview?mode=update", "code,Notes\na,x\n").await, 200, "No column holds something");
    let found = user.upload("compare?alias-column=Ref", file).await.is(200);
    assert_eq!([&found["done"], &found["unchanged"], &found["failed"]], [4, 1, 1]);
    assert_eq!(found["differences"][0].as_array().unwrap()[2..], ["Title", "Old", "New"]);

    assert_eq!(api.edit("a", json!({ "tags": ["meanwhile"] })).await.is(200)["title"], "Old");
    let job = user.upload("update", "[]").await.is(200)["job"].as_str().unwrap().to_owned();
    let step = user.upload(&format!("update?job={job}"), found["pending"].to_string()).await.is(200);
    assert_eq!((&step["page"], &step["changed"]), (&json!(format!("/app/jobs/{job}")), &json!(2)));
    let link = api.get("/api/v1/links/a").await.is(200);
    assert_eq!((&link["title"], &link["tags"]), (&json!("New"), &json!(["meanwhile"])));
}

on_both_hosts!(only_the_differences_that_were_shown_are_applied);
