//! `shortstop export`, and importing what it wrote.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use shortstop_tests::deployment::{Deployment, Host};

use crate::shell::Shell;

async fn with_second_domain(host: Host) -> (Deployment, Shell) {
    let shortstop = Deployment::start(host).await;
    let shell = Shell::admin(&shortstop.url);
    shell.print("domain add b.example.org --new").await;
    (shortstop, shell)
}

/// By domain and code, without what belongs to one deployment.
async fn links(shortstop: &Deployment) -> BTreeMap<String, Value> {
    let portable = |mut link: Value| {
        let own = ["short_url", "owner", "created_by", "revision", "takedown_reason", "last_clicked"];
        link.as_object_mut().unwrap().retain(|field, _| !own.contains(&field.as_str()));
        (format!("{}/{}", link["domain"].as_str().unwrap_or_default(), link["code"].as_str().unwrap()), link)
    };
    shortstop.admin.all_links("status=all").await.into_iter().map(portable).collect()
}

async fn an_export_imports_again_unchanged(host: Host) {
    let (source, shell) = with_second_domain(host).await;
    let rules = json!([
        { "device": "ios", "country": ["DE"], "url": "https://example.com/a,b" },
        { "days": "sat", "hours": "22:00-02:00", "timezone": "Asia/Tokyo", "until": "2098-01-01", "query": { "a": "*" }, "url": "tel:+15550100" },
        { "split": [{ "url": "https://example.com/1", "weight": 3 }, { "url": "https://example.com/2", "weight": 1 }], "sticky": true },
    ]);
    for (alias, options) in [
        ("-dash", json!({ "title": "=HYPERLINK(\"x\")", "tags": ["@home", "a|b;c"] })),
        (
            "007",
            json!({ "title": "'=1\r\n\"two\", https://example.com", "tags": ["a, b", "[c]"], "expires_at": null }),
        ),
        ("null", json!({ "title": "N/A \u{fffd}", "tags": ["-"] })),
        (
            "한글",
            json!({ "starts_at": "2098-01-01", "expires_at": "9999-12-31", "forward_query": true, "rules": rules }),
        ),
        ("limited", json!({ "max_clicks": 3, "title": "x;=1+1" })),
        ("spent", json!({ "max_clicks": 1, "metadata": { "id": "007", "=a, \"b\"": "" } })),
        ("secret", json!({ "password": "sesame" })),
        (
            "n/a",
            json!({ "url": "https://example.com/{path}/x", "forward_path": true, "ended_url": "sms:+15550100" }),
        ),
        ("1/2/2027", json!({ "url": "mailto:hello@example.com" })),
        ("example.org/page", json!({})),
        ("paused", json!({})),
        ("deleted", json!({ "password": "sesame" })),
        ("Banned", json!({})),
        ("banned", json!({})),
        ("banned", json!({ "domain": "b.example.org", "url": "https://example.com/b" })),
    ] {
        source.admin.link(alias, options).await;
    }
    let ended =
        json!({ "url": "example.com", "alias": "ended", "expires_at": "2020-01-01", "clicks": 1_204 });
    source.admin.post("/api/v1/import", json!({ "links": [ended] })).await.is(200);
    for line in ["edit paused --pause", "delete deleted", "takedown link banned"] {
        shell.print(line).await;
    }
    for code in ["limited", "spent"] {
        source.visitor.submit(&format!("/{code}"), "").await.is(303);
        source.stats_after(&source.admin, &format!("/api/v1/links/{code}/stats"), 1).await;
    }
    let mut expected = links(&source).await;
    assert_eq!((expected.len(), &expected["/limited"]["clicks_left"]), (16, &json!(2)));
    let secret = expected.get_mut("/secret").unwrap();
    (secret["status"], secret["paused"], secret["protected"]) = (json!("paused"), json!(true), json!(false));
    let deleted = expected.get_mut("/deleted").unwrap();
    (deleted["paused"], deleted["protected"]) = (json!(true), json!(false));

    for file in ["links.csv", "links.jsonl"] {
        shell.run(&format!("export --output {file}")).await.exits(0).says("2 of them will be paused");
        assert!(!shell.read(file).contains("argon2"));
        let (target, other) = with_second_domain(host).await;
        other.pipe(&shell.read(file), &["import", "-"]).await.exits(0).says("Layout: Shortstop.");
        let arrived = links(&target).await;
        assert!(arrived.keys().eq(expected.keys()));
        arrived.values().zip(expected.values()).for_each(|(got, wanted)| assert_eq!(got, wanted, "{file}"));
        shell.run(&format!("import {file}")).await.exits(0).says("Created 0; 16 already there");
    }
    // An import is no way round a takedown that was made here.
    shell.pipe("url,alias\nexample.com,BANNED\n", &["import", "-"]).await.exits(3).says("too like");
    assert!(shell.read("links.csv").contains(",\"x;=1+1\","));
    let mut table = csv::Reader::from_path(shell.path("links.csv")).unwrap();
    for row in table.records().map(Result::unwrap) {
        assert!(!row.iter().any(|cell| cell.starts_with(['=', '+', '-', '@'])), "{row:?}");
    }
}

#[tokio::test]
async fn a_failed_export_leaves_the_last_one() {
    let shortstop = Deployment::start(Host::Serve).await;
    let shell = Shell::with_key(&shortstop.url, "revoked");
    shell.write("links.csv", "yesterday");
    shell.run("export --output links.csv").await.exits(4);
    assert_eq!(shell.read("links.csv"), "yesterday");
    assert_eq!(std::fs::read_dir(shell.path("")).unwrap().count(), 1);
}

on_both_hosts!(an_export_imports_again_unchanged,);
