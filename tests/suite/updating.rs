//! `shortstop import --update`: changing links from a sheet.

use std::io::Cursor;

use serde_json::{Value, json};
use shortstop_link_files::{FileError, Options, Setting, UpdateReader};
use shortstop_tests::deployment::{Deployment, Host};
use shortstop_tests::eventually;

use crate::shell::Shell;

/// Each row as it would be sent, or why it would not be.
fn read(file: &str) -> Result<Value, FileError> {
    let lines = UpdateReader::open(Cursor::new(file), &Options::for_job(""))?;
    lines.map(|line| Ok(line?.update.map_or_else(Value::from, |update| json!(update)))).collect()
}

fn changes(file: &str) -> Value {
    read(file).unwrap().as_array().unwrap().iter().map(|row| row["change"].clone()).collect()
}

#[test]
fn an_empty_cell_clears_and_an_absent_one_changes_nothing() {
    assert!(read("code,expires\na,#N/A\n").unwrap()[0].as_str().unwrap().contains("formula's error"));
    assert_eq!(
        changes(
            "Spring links\n\nCode;URL;Title;Expires;Password;Paused;Status;Clicks;metadata.id\na;;;;;;paused;7;\n"
        ),
        json!([{ "title": null, "expires_at": null, "paused": false, "set_metadata": { "id": null } }])
    );
    assert_eq!(
        changes(
            "{\"code\":\"a\",\"title\":\"A\"}\n{\"code\":\"b\",\"tags\":null}\n{\"code\":\"c\",\"title\":null}"
        ),
        json!([{ "title": "A" }, { "tags": null }, { "title": null }])
    );
    assert_eq!(
        changes(
            "code,metadata,metadata.b,metadata.c,Website\na,\"{\"\"a\"\":1,\"\"b\"\":2}\",,3,https://example.com/x\n"
        ),
        json!([{ "metadata": { "a": "1", "c": "3" } }])
    );
}

#[test]
fn a_row_changes_only_the_link_that_it_plainly_names() {
    let rows = read(
        "short_url,code,domain,title\nhttps://go.example/007,7,,A\nhttps://go.example/old,new,,B\n\
         https://go.example/c,c,b.example,C\n,2-Jan,,D\n,,,E\ngo.example/007,,,F\n",
    )
    .unwrap();
    assert_eq!(rows[0], json!({ "code": "007", "domain": "go.example", "change": { "title": "A" } }));
    for (row, why) in
        (1..).zip(["renames no", "renames no", "a spreadsheet made", "has no code", "Line 2 names"])
    {
        assert!(rows[row].as_str().unwrap().contains(why), "{}", rows[row]);
    }
    let Err(FileError::Ambiguous(question)) = read("Ref,title\na,A\n") else {
        panic!("the column was guessed")
    };
    assert_eq!(question.setting, Setting::AliasColumn);
}

/// As a spreadsheet saves it that shows the first `length` characters of a time.
fn with_times_cut(export: &str, length: usize) -> Vec<u8> {
    let mut saved = csv::WriterBuilder::new().delimiter(b';').from_writer(Vec::new());
    let mut rows = csv::ReaderBuilder::new().has_headers(false).from_reader(export.as_bytes());
    for row in rows.records().map(Result::unwrap) {
        let cut = |cell: &str| match cell.parse::<jiff::Timestamp>() {
            Ok(_) => cell[..length].replace('T', " "),
            Err(_) => cell.to_owned(),
        };
        saved.write_record(row.iter().map(cut)).unwrap();
    }
    saved.into_inner().unwrap()
}

async fn an_unchanged_export_changes_nothing(host: Host) {
    let shortstop = Deployment::start(host).await;
    let (admin, shell) = (&shortstop.admin, Shell::admin(&shortstop.url));
    shell.print("domain add b.example.org --new").await;
    let rules = json!([
        { "days": "sat", "hours": "22:00-02:00", "timezone": "Asia/Tokyo", "until": "2098-01-01", "url": "tel:+15550100" },
        { "split": [{ "url": "https://example.com/{path}", "weight": 3 }], "sticky": true },
    ]);
    for (alias, options) in [
        (
            "007",
            json!({ "title": "'=1\r\n\"two\"\u{200b}", "tags": ["a;b", "@c"], "metadata": { "id": "", "n": "01" } }),
        ),
        (
            "한글/-",
            json!({ "starts_at": "2098-01-01T09:30:15.5Z", "expires_at": "2099-01-31", "max_clicks": 3 }),
        ),
        (
            "n/a",
            json!({ "rules": rules, "forward_path": true, "ended_url": "sms:+15550100", "expires_at": "9999-12-31" }),
        ),
        ("deleted", json!({ "password": "sesame", "expires_at": "2099-01-31T00:00:00Z" })),
        ("banned", json!({ "title": "N/A", "expires_in": "7d" })),
        ("banned", json!({ "domain": "b.example.org", "password": "sesame" })),
    ] {
        admin.link(alias, options).await;
    }
    let ended = json!({ "url": "example.com", "alias": "ended", "expires_at": "2020-01-01T10:20:30.4Z", "paused": true });
    admin.post("/api/v1/import", json!({ "links": [ended] })).await.is(200);
    for line in ["delete deleted", "takedown link banned", "export -o links.csv", "export -o links.jsonl"] {
        shell.print(line).await;
    }
    let before = admin.all_links("status=all").await;
    for (file, length) in [("seconds.csv", 19), ("minutes.csv", 16), ("days.csv", 10)] {
        shell.write(file, with_times_cut(&shell.read("links.csv"), length));
    }
    for file in ["links.csv", "links.jsonl", "seconds.csv", "minutes.csv", "days.csv"] {
        let ran = shell.run(&format!("import {file} --update --yes")).await;
        ran.exits(0).says("Would change 0; 7 unchanged");
    }
    assert_eq!(admin.all_links("status=all").await, before);
}

async fn a_sheet_is_shown_then_applied_and_can_be_undone(host: Host) {
    let shortstop = Deployment::start(host).await;
    let (admin, shell) = (&shortstop.admin, Shell::admin(&shortstop.url));
    let options =
        json!({ "title": "Old", "tags": ["kept"], "expires_at": "2099-01-31", "metadata": { "id": "1" } });
    for alias in ["a", "b", "c"] {
        admin.link(alias, options.clone()).await;
    }
    let fields = async |code: &str| {
        let link = admin.get(&format!("/api/v1/links/{code}")).await.is(200);
        json!(["title", "tags", "expires_at", "metadata", "protected"].map(|field| &link[field]))
    };
    let before = fields("a").await;
    shell.write(
        "a.csv",
        "code,title,expires,password,Region\na,New,2099-02-01,sesame,EU\nb,,,,\nc,Old,2099-01-31,,\nd,None,,,\n",
    );
    let update = "import a.csv --update --metadata-column Region";
    let shown =
        shell.run(&format!("{update} --dry-run")).await.exits(3).says("Would change 2; 1 unchanged; 1 would");
    assert!(shown.stdout.contains("  title: \"Old\" -> \"New\"\n") && !shown.stdout.contains("sesame"));
    assert_eq!(shell.run(update).await.exits(2).says("Add --yes").stdout, shown.stdout);
    assert_eq!(fields("a").await, before);

    let ran = shell.run(&format!("{update} --yes --json")).await.exits(3).says("line 5:");
    let job = ran.json()["job"].as_str().unwrap().to_owned();
    ran.says(&format!("shortstop job undo {job}"));
    let changed = json!(["New", ["kept"], "2099-02-01T23:59:59.999Z", { "id": "1", "Region": "EU" }, true]);
    assert_eq!(fields("a").await, changed);
    assert_eq!(fields("b").await, json!([null, ["kept"], null, { "id": "1" }, false]));
    admin.get("/api/v1/links/d").await.is(404);
    shell.run(update).await.exits(3).says("Would change 0; 3 unchanged");

    admin.post(&format!("/api/v1/jobs/{job}/undo"), json!({})).await.is(202);
    eventually("the update is undone", async || {
        (fields("a").await == before && fields("b").await == before).then_some(())
    })
    .await;
}

on_both_hosts!(an_unchanged_export_changes_nothing, a_sheet_is_shown_then_applied_and_can_be_undone);
