//! Finding and changing many links from the command line.

use serde_json::{Value, json};
use shortstop_tests::deployment::{Deployment, Host};
use shortstop_tests::team::text;

use crate::shell::Shell;

async fn three_links(shortstop: &Deployment) {
    for (code, options) in [
        (
            "a",
            json!({ "url": "old.example.com/a", "tags": ["spring", "print"], "metadata": { "id": "x=1" } }),
        ),
        ("b", json!({ "url": "www.old.example.com/b", "tags": ["spring"], "expires_at": "2090-01-01" })),
        ("c", json!({ "url": "other.example.com/c", "title": "Café menu" })),
    ] {
        shortstop.admin.link(code, options).await;
    }
}

async fn codes(shell: &Shell, flags: &str) -> String {
    let links = shell.json(&format!("list --sort code --order asc {flags}")).await;
    links.as_array().unwrap().iter().map(|link| text(&link["code"])).collect()
}

#[tokio::test]
async fn list_and_export_take_the_same_filters() {
    let shortstop = Deployment::start(Host::Serve).await;
    let shell = Shell::admin(&shortstop.url);
    three_links(&shortstop).await;
    let (member, account) = shortstop.account("Member").await;
    member.link("d", json!({ "url": "old.example.com/d" })).await;
    let by_name = format!("--code c --code {}/a", shortstop.url.trim_prefix("http://"));
    for (flags, expected) in [
        ("CAFÉ -q men", "c"),
        ("--tag spring --tag print", "a"),
        ("--tag none --tag spring --any-tag", "ab"),
        ("--untagged --not-clicked --created-by me --domain 127.0.0.1", "c"),
        ("--host *.old.example.com --created-from 2020-01-01 --created-to 2090-01-01", "ab"),
        ("--expires-from 2090-01-01 --expires-to 2090-01-01", "b"),
        ("--metadata id=x=1", "a"),
        ("--clicked", ""),
        (&by_name, "ac"),
        ("--host old.example.com --all-workspaces", "ad"),
    ] {
        assert_eq!(codes(&shell, flags).await, expected, "{flags}");
    }
    let first = shell.run("list -n 1 --sort last-clicked").await.exits(0).says("the first 1 of 3.");
    assert!(first.stdout.contains("LAST CLICKED"));
    shell.run("list --tagged").await.says("2 in all.");
    Shell::with_key(&shortstop.url, text(&account["key"])).run("list --all-workspaces").await.exits(4);

    shell.print("delete b").await;
    shell.print("export -o spring.csv --tag spring --sort code").await;
    assert_eq!(shell.column("spring.csv", "code"), ["b", "a"]);
}

async fn a_bulk_change_is_shown_made_and_undone(host: Host) {
    let shortstop = Deployment::start(host).await;
    let shell = Shell::admin(&shortstop.url);
    three_links(&shortstop).await;
    let change = "bulk --tag spring --replace-url old.example.com new.example.com --add-tag moved --set-metadata by=me";
    let shown = shell.print(&format!("{change} --dry-run")).await;
    assert!(shown.contains("match: 2.") && shown.contains("-> \"https://new.example.com/a\""), "{shown}");
    shell.run(change).await.exits(2).says("Add --yes");
    shell.run("bulk --pause --yes").await.exits(2).says("--status all");
    shell
        .pipe("", &["bulk", "--tag", "", "--status", "active", "--pause", "-y"])
        .await
        .exits(2)
        .says("blank");
    shell.run("bulk --tag none --pause --yes").await.exits(5);
    assert_eq!(shell.json("job list").await, json!([]));

    let ran = shell.run(&format!("{change} --yes --json")).await.exits(0);
    let id = text(&ran.json()["id"]).to_owned();
    ran.says("Changed 2;").says(&format!("shortstop job undo {id}"));
    let state = |link: Value| json!([link["url"], link["tags"], link["metadata"]]);
    assert_eq!(
        state(shell.json("show a").await),
        json!(["https://new.example.com/a", ["spring", "print", "moved"], { "id": "x=1", "by": "me" }])
    );
    assert_eq!(shell.json(&format!("job {id} --wait")).await, shell.json(&format!("job show {id}")).await);
    shell.run(&format!("job undo {id}")).await.exits(0).says("Changed 2;");
    assert_eq!(
        state(shell.json("show a").await),
        json!(["https://old.example.com/a", ["spring", "print"], { "id": "x=1" }])
    );
}

#[tokio::test]
async fn a_long_job_is_followed_and_every_failure_is_listed() {
    let shortstop = Deployment::start(Host::Serve).await;
    let shell = Shell::admin(&shortstop.url);
    three_links(&shortstop).await;
    let missing: String = (0..210).map(|number| format!(" missing{number}")).collect();
    let ran = shell.run(&format!("bulk a{missing} --replace-tags only --clear metadata -y")).await.exits(3);
    assert_eq!(ran.stdout.matches("/missing").count(), 210, "{ran:?}");
    ran.says("Changed 1; 0 needed no change; 210 failed.");
    assert_eq!(shell.json("show a").await["tags"], json!(["only"]));

    shell.run("tags rename only spring").await.exits(0).says("shortstop job undo");
    assert_eq!(shell.json("tags").await, json!([{ "name": "spring", "links": 2, "clicks": 0 }]));
    shell.print("tags remove spring").await;
    shell.run("tags remove spring").await.exits(5);
}

on_both_hosts!(a_bulk_change_is_shown_made_and_undone);
