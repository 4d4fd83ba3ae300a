//! A link's own keys and values: in the API, on the command line and from a file's columns.

use serde_json::{Value, json};
use shortstop_shared::store::Key;
use shortstop_tests::deployment::{Deployment, Host};

use crate::shell::Shell;

async fn metadata_is_checked_replaced_whole_and_kept_from_visitors(host: Host) {
    let shortstop = Deployment::start(host).await;
    let (admin, visitor) = (&shortstop.admin, &shortstop.visitor);
    let stored = async || shortstop.store().get_record(Key::new("link#0#a", "link")).await.unwrap().unwrap();
    let given = json!({ " customer ": " hush-1001 ", "seats": 4, "paid": true });
    let link = admin.link("a", json!({ "metadata": given })).await;
    assert_eq!(link["metadata"], json!({ "customer": "hush-1001", "seats": "4", "paid": "true" }));
    assert_eq!(stored().await.version, 3);
    for path in ["/a", "/a+"] {
        assert!(!format!("{:?}", visitor.get(path).await).contains("hush"));
    }

    let too_many: Value = (0..17).map(|key| (key.to_string(), "x")).collect();
    for bad in [
        too_many,
        json!({ "a:b": "x" }),
        json!({ " ": "x" }),
        json!({ "k".repeat(65): "x" }),
        json!({ "a": "x".repeat(501) }),
        json!({ "a": "two\nlines" }),
        json!({ "a": "x", "a ": "y" }),
        json!({ "a": ["x"] }),
        json!({ "a": 1e30 }),
    ] {
        admin.edit("a", json!({ "metadata": bad })).await.is(400);
    }
    assert_eq!(admin.edit("a", json!({ "title": "A" })).await.is(200)["metadata"], link["metadata"]);
    assert_eq!(
        admin.edit("a", json!({ "metadata": { "b": "" } })).await.is(200)["metadata"],
        json!({ "b": "" })
    );
    assert_eq!(admin.edit("a", json!({ "metadata": null })).await.is(200)["metadata"], json!({}));
    assert_eq!(stored().await.version, 1);

    let reused =
        |metadata| admin.create(json!({ "url": "example.com", "reuse": true, "metadata": metadata }));
    reused(Value::Null).await.is(201);
    reused(json!({})).await.is(200);
    reused(json!({ "customer": "1" })).await.is(201);
}

#[tokio::test]
async fn flags_and_columns_fill_metadata() {
    let shortstop = Deployment::start(Host::Serve).await;
    let shell = Shell::admin(&shortstop.url);
    shell.print("shorten example.com --alias a --metadata id=007 --metadata q=a=b").await;
    assert!(shell.print("show a").await.contains("id=007, q=a=b"));
    shell.run("edit a --metadata id=1 --metadata id=2").await.exits(2).says("twice");
    assert_eq!(shell.json("edit a --clear metadata").await["metadata"], json!({}));

    let sheet = "metadata.id;url;code;Title;Phone;metadata\n\
        007;example.com;b;\"Dr\nProf\";555;\"{\"\"id\"\": 1, \"\"price\"\": 1.50}\"\n\
        ;example.com;c;;555;\n\
        ;example.com;d;;555;gold\n";
    shell.write("a.csv", sheet);
    shell.run("import a.csv --metadata-column Region").await.exits(2).says("no column");
    shell
        .run("import a.csv --metadata-column title")
        .await
        .exits(3)
        .says("not a JSON object")
        .says("one line");
    let link = shell.json("show b").await;
    assert_eq!(link["metadata"], json!({ "id": "007", "price": "1.50", "Title": "Dr Prof" }));
    assert_eq!((&link["title"], &shell.json("show c").await["metadata"]), (&Value::Null, &json!({})));
}

on_both_hosts!(metadata_is_checked_replaced_whole_and_kept_from_visitors);
