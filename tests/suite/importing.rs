//! `shortstop import`, on the files that people move in with.

use serde_json::{Value, json};
use shortstop_tests::deployment::{Deployment, Host};

use crate::shell::{Shell, sample};

/// Each sample with its layout, and the line and cause of the row that it has reported.
const SAMPLES: [(&str, &str, Option<&str>); 10] = [
    ("bitly.csv", "Bitly", None),
    ("bitly-legacy.csv", "Bitly", None),
    ("shlink.csv", "Shlink", None),
    ("yourls-table.csv", "YOURLS", Some("line 5: The alias \"api\" is reserved.")),
    ("yourls-plugin.csv", "YOURLS", None),
    ("kutt.json", "Kutt", None),
    (
        "dub.csv",
        "Dub",
        Some("line 3: \"https://go.example.org\" in the column \"Short link\" is a domain's root"),
    ),
    ("chhoto.json", "Chhoto", None),
    ("sink.json", "Sink", None),
    ("campaign.csv", "spreadsheet", Some("line 7: \"see attachment\" is not a URL.")),
];

fn is_about(link: &Value, field: &str, expected: &str) -> bool {
    match &link[field] {
        Value::Null => expected.is_empty(),
        Value::String(text) => text == expected,
        other => other == &serde_json::from_str::<Value>(expected).unwrap(),
    }
}

async fn every_sample_arrives_as_it_was(host: Host) {
    let shortstop = Deployment::start(host).await;
    let shell = Shell::admin(&shortstop.url);
    for (name, layout, reported) in SAMPLES {
        let ran = shell.pipe("", &["import", &sample(name), "--json"]).await;
        let summary =
            ran.exits(if reported.is_some() { 3 } else { 0 }).says(reported.unwrap_or_default()).json();
        assert_eq!(
            json!([summary["layout"], summary["failed"]]),
            json!([layout, u8::from(reported.is_some())])
        );
    }

    let links = shortstop.admin.all_links("status=all").await;
    let mut expected =
        csv::ReaderBuilder::new().delimiter(b'\t').quoting(false).from_path(sample("expected.tsv")).unwrap();
    let fields = expected.headers().unwrap().clone();
    let rows: Vec<_> = expected.records().map(Result::unwrap).collect();
    assert_eq!((links.len(), rows.len()), (23, 23));
    for row in rows {
        let fits = |link: &&Value| {
            fields.iter().zip(&row).all(|(field, cell)| cell == "*" || is_about(link, field, cell))
        };
        let link = links.iter().find(fits).unwrap_or_else(|| panic!("no link is {row:?}: {links:#?}"));
        let visit = shortstop.visitor.get(&format!("/{}", link["code"].as_str().unwrap())).await;
        match &row[1] {
            "active" => visit.leads_to(&row[2]),
            status => assert_eq!(visit.status, if status == "paused" { 404 } else { 410 }),
        }
    }

    for (name, ..) in SAMPLES {
        assert_eq!(shell.pipe("", &["import", &sample(name), "--json"]).await.json()["created"], 0, "{name}");
    }
}

async fn the_users_rows_come_back_with_their_short_urls(host: Host) {
    let shortstop = Deployment::start(host).await;
    let shell = Shell::admin(&shortstop.url);
    shell
        .pipe("", &["import", &sample("campaign.csv"), "--output", "out.csv"])
        .await
        .exits(3)
        .says("not read: Customer.");
    let offer = &shortstop.admin.all_links("q=offer").await[0]["short_url"];
    let expected = format!(
        "\u{feff}Customer;URL ;Alias;Expires;short_url;error\n\
         1001;https://shop.example.com/offer?c=1001;;2099-01-31;{};\n\
         1002; shop.example.com/größen ;größen;;{}/gr%C3%B6%C3%9Fen;\n\
         1003;see attachment;;;;\"\"\"see attachment\"\" is not a URL. Begin it with https://.\"\n",
        offer.as_str().unwrap(),
        shortstop.url
    );
    assert_eq!(shell.read("out.csv"), expected);

    // The results are a file like any other, so a row can be fixed there.
    shell.write("out.csv", expected.replace("1003;see attachment", "1003;example.com/fixed"));
    shell.run("import out.csv --output out.csv").await.exits(2);
    let again = shell.run("import out.csv --output -").await.exits(0).says("Created 1; 2 already there");
    assert!(again.stdout.lines().take(3).eq(expected.lines().take(3)), "{again:?}");
}

async fn a_dry_run_foretells_the_import_and_changes_nothing(host: Host) {
    let shortstop = Deployment::start(host).await;
    shortstop.admin.link("theirs", json!({})).await;
    let (owner, account) = shortstop.account("Owner").await;
    owner.link("mine", json!({})).await;
    let shell = Shell::with_key(&shortstop.url, account["key"].as_str().unwrap());
    let rows =
        ["theirs,theirs", "mine,mine", "moved,mine", "new,new", "new,new", "late,new", "any,", "x,a b"];
    shell.write("links.csv", format!("url,alias\nexample.com/{}", rows.join("\nexample.com/")));
    let results = async |line| {
        let summary = shell.run(line).await.exits(3).json();
        summary["results"].as_array().unwrap().iter().map(|link| link["result"].clone()).collect::<Value>()
    };
    let expected =
        json!(["failed", "existing", "failed", "created", "existing", "failed", "created", "failed"]);
    assert_eq!(results("import links.csv --json --dry-run").await, expected);
    let plan =
        shell.run("import links.csv --dry-run").await.says("Would create 2; 2 already there; 4 would fail");
    assert!(plan.stdout.contains("line 5: create new -> example.com/new\n"), "{plan:?}");
    assert_eq!(owner.codes("").await, ["mine"]);
    assert_eq!(results("import links.csv --json").await, expected);

    let creator = Shell::with_key(&shortstop.url, &shell.print("key create sms --scope create-only").await);
    creator.write(
        "links.csv",
        "url,alias,expires in,max clicks\na.com,a,soon\na.com,b,,0\na.com,c\na.com,c,,5\n",
    );
    creator.run("import links.csv --dry-run").await.exits(3).says("Would create 1; 0 already there; 3 would");
    creator.run("import links.csv").await.exits(3).says("Created 1; 0 already there; 3 failed");
}

async fn a_link_goes_to_its_host_if_that_is_registered(host: Host) {
    let shortstop = Deployment::start(host).await;
    let shell = Shell::admin(&shortstop.url);
    shell.print("domain add a.example.org --new").await;
    let rows =
        ["a", "b", "c"].map(|host| format!("https://{host}.example.org/x,https://example.com/{host}\n"));
    shell.write("links.csv", format!("Short link,Destination URL\n{}", rows.concat()));
    shell
        .run("import links.csv")
        .await
        .exits(3)
        .says("/x is already there, but leads to \"https://example.com/b\"")
        .says("b.example.org is not registered");
    shortstop.propagate();
    shortstop.visitor.with("host", "a.example.org").get("/x").await.leads_to("https://example.com/a");
    shortstop.visitor.get("/x").await.leads_to("https://example.com/b");

    shell.write("urls", "example.com/sms\n");
    shell.run("import urls --domain typo.example.org").await.exits(2);
    shell.run("import urls --expires 2001-01-01").await.exits(2).says("in the past");
    shell.print("import urls --domain a.example.org --tag sms --expires never").await;
    let link = &shortstop.admin.all_links("tag=sms").await[0];
    assert_eq!(json!([link["domain"], link["expires_at"]]), json!(["a.example.org", null]));
    shell.run("import urls --tag other").await.exits(3).says("another --job");
}

async fn no_link_is_lost_to_a_limit_on_labels_or_batches(host: Host) {
    let shortstop = Deployment::start(host).await;
    let shell = Shell::admin(&shortstop.url);
    let tags: Vec<_> = (0..40).map(|number| format!("{number}{}", "t".repeat(70))).collect();
    let labelled = format!("example.com,long,\u{7}{},{},sesame\n", "é".repeat(1_500), tags.join("|"));
    let large = format!("example.com/{}\n", "a".repeat(8_000)).repeat(300);
    let file = format!("url,alias,title,tags,password\n{labelled}{large}");
    shell.write("links.csv", file);
    shell.run("import links.csv").await.exits(0).says("line 2: The title was cut").says("Created 301;");
    assert_eq!(shell.json("show long").await["tags"].as_array().unwrap().len(), 32);
    shortstop.visitor.submit("/long", "password=sesame").await.is(303);
}

#[tokio::test]
async fn an_ambiguous_file_imports_nothing_and_names_the_flag() {
    let shortstop = Deployment::start(Host::Serve).await;
    let shell = Shell::admin(&shortstop.url);
    let clear_rows = "example.com,2099-01-31\n".repeat(1_500);
    shell.write("dates.csv", format!("url,expires\n{clear_rows}example.com,3/4/2099\n"));
    shell.write("columns.csv", "URL,Link\nexample.com,example.com/b\n");
    shell.write("latin.csv", b"url,title\nexample.com,caf\xe9\n");
    for (file, cause, flag) in [
        ("dates.csv", "\"3/4/2099\" on line 1502", "--date-order"),
        ("columns.csv", "\"URL\" or \"Link\"", "--url-column"),
        ("latin.csv", "Line 2 is not UTF-8", "--encoding"),
    ] {
        shell.run(&format!("import {file} --output out.csv")).await.exits(2).says(cause).says(flag);
    }
    shell.run("import columns.csv --ignore-column nope").await.exits(2).says("no column \"nope\"");
    assert!(shortstop.admin.codes("").await.is_empty() && !shell.path("out.csv").exists());

    let settled = shell.json("import dates.csv --date-order day-first --timezone Asia/Tokyo --dry-run").await;
    assert_eq!(settled["results"][1_500]["link"]["expires_at"], "2099-04-03T14:59:59.999Z");
    shell.print("import latin.csv --encoding windows-1252").await;
    shell.pipe(&shell.read("columns.csv"), &["import", "-", "--url-column", "link"]).await.exits(0);
    let links = shortstop.admin.all_links("").await;
    assert_eq!(json!([links[0]["url"], links[1]["title"]]), json!(["https://example.com/b", "café"]));
}

on_both_hosts!(
    every_sample_arrives_as_it_was,
    the_users_rows_come_back_with_their_short_urls,
    a_dry_run_foretells_the_import_and_changes_nothing,
    a_link_goes_to_its_host_if_that_is_registered,
    no_link_is_lost_to_a_limit_on_labels_or_batches,
);
