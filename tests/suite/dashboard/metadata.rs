//! Metadata in the link form, and in an import's columns.

use serde_json::json;
use shortstop_tests::deployment::{Deployment, Host};

use super::{User, shows};

#[tokio::test]
async fn metadata_is_typed_as_lines_or_kept_from_ticked_columns() {
    let shortstop = Deployment::start(Host::Serve).await;
    let admin = User::admin(&shortstop).await;
    let stored =
        async |code| shortstop.admin.get(&format!("/api/v1/links/{code}")).await.is(200)["metadata"].take();
    let typed = "url: https://crm.example/1\r\n\r\nname:<b>";
    admin.fill("/app", &[("url", "example.com"), ("alias", "a"), ("metadata", typed)]).await.is(303);
    assert_eq!(stored("a").await, json!({ "url": "https://crm.example/1", "name": "<b>" }));
    shows(&admin.get("/app/links/a").await, 200, "<bdi>&#60;b&#62;</bdi>");
    shows(&admin.get("/app/links/a/edit").await, 200, "\nurl: https://crm.example/1</textarea>");
    shows(&admin.fill("/app/links/a/edit", &[("metadata", "gold")]).await, 400, "has no colon");
    admin.fill("/app/links/a/edit", &[("metadata", "")]).await.is(303);
    shows(&admin.get("/app/links/a").await, 200, "url: https://crm.example/1");
    assert_eq!(stored("a").await, json!({}));

    let file = "url,code,Customer,Phone\nexample.com,b,1001,555\n";
    shows(&admin.upload("preview?name=a.csv", file).await, 200, "name=\"metadata\" value=\"Customer\">");
    admin.upload("import?name=a.csv&metadata=Customer", file).await.is(200);
    assert_eq!(stored("b").await, json!({ "Customer": "1001" }));
}
