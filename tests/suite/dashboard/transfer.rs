//! Import and export, step by step as the page's script does it.

use bytes::Bytes;
use http::Method;
use serde_json::{Value, json};
use shortstop_tests::client::Reply;
use shortstop_tests::deployment::{Deployment, Host};

use super::{User, shows};
use crate::pressure::peak_mib;

impl User {
    pub async fn upload(&self, step: &str, file: impl Into<Bytes>) -> Reply {
        let browser = self.browser.with("x-form-token", &self.form_token);
        let browser = browser.with("content-type", "application/octet-stream");
        browser.send(Method::POST, &format!("/app/transfer/{step}"), file).await
    }

    /// Every step's answer.
    async fn import(&self, query: &str, file: &str) -> Vec<Value> {
        let (mut steps, mut from) = (Vec::new(), json!(0));
        loop {
            let step = self.upload(&format!("import?{query}&from={from}"), file.to_owned()).await.is(200);
            assert_eq!(step["paused"], Value::Null);
            from = step["done"].clone();
            let is_last = from == step["rows"];
            steps.push(step);
            if is_last {
                return steps;
            }
        }
    }

    async fn export(&self, format: &str) -> Vec<Value> {
        let (mut steps, mut cursor) = (Vec::new(), Some(String::new()));
        while let Some(at) = cursor {
            let step = self.get(&format!("/app/transfer/export?format={format}&cursor={at}")).await.is(200);
            cursor = step["cursor"].as_str().map(str::to_owned);
            steps.push(step);
        }
        steps
    }
}

fn joined(steps: &[Value]) -> String {
    steps.iter().map(|step| step["text"].as_str().unwrap()).collect()
}

fn totals(steps: &[Value]) -> [u64; 3] {
    ["created", "existing", "failed"]
        .map(|count| steps.iter().map(|step| step[count].as_u64().unwrap()).sum())
}

async fn a_preview_asks_what_is_open_and_saves_nothing(host: Host) {
    let shortstop = Deployment::start(host).await;
    let admin = User::admin(&shortstop).await;
    let file = &b"url;title\r\nexample.com/a;Caf\xe9\r\nsee attachment;\r\n"[..];
    shows(&admin.upload("preview?name=a.csv", file).await, 200, "<select id=\"answer\" name=\"encoding\">");
    assert_eq!(admin.upload("import?name=a.csv", file).await.status, 400);
    let preview = admin.upload("preview?name=a.csv&encoding=windows-1252", file).await;
    for words in ["Import 1 link<", "Café", "Line 3:", "name=\"encoding\" value=\"windows-1252\""] {
        shows(&preview, 200, words);
    }
    assert!(!preview.text().contains("paused") && !preview.text().contains("not registered"));
    let file = "url,code,protected,domain\nexample.com,a,true,127.0.0.1\nexample.com,b,,go.example.org\n";
    let preview = admin.upload("preview?name=a.csv", file).await;
    shows(&preview, 200, "1 link will arrive paused");
    shows(&preview, 200, "go.example.org</bdi> is not registered");
    assert_eq!(preview.text().matches("not registered").count(), 1);
    shows(&admin.upload("preview?name=a.csv", "").await, 400, "The file is empty.");
    assert!(shortstop.admin.codes("").await.is_empty());
}

async fn files_move_in_and_out_in_steps_that_are_safe_to_repeat(host: Host) {
    let shortstop = Deployment::start(host).await;
    let admin = User::admin(&shortstop).await;
    // Long enough that neither the import nor the export fits one step. Every row is there twice.
    let padding = "x".repeat(8_000);
    let rows: Vec<_> = (0..260).map(|row| format!("https://example.com/{}/{padding},", row / 2)).collect();
    let file = format!("url,alias\n{}\nexample.com,api\n", rows.join("\n"));

    let steps = admin.import("name=big.csv&expires=never", &file).await;
    assert!(steps.len() > 1 && totals(&steps).iter().sum::<u64>() == 261);
    let (results, links) = (joined(&steps), shortstop.admin.all_links("").await);
    let lines: Vec<_> = results.lines().collect();
    assert_eq!((lines.len(), lines[0], links.len()), (262, "url,alias,short_url,error", 260));
    assert!(lines[261].starts_with("example.com,api,,") && lines[261].contains("reserved"), "{}", lines[261]);
    for link in &links {
        let line = format!("{},,{},", link["url"].as_str().unwrap(), link["short_url"].as_str().unwrap());
        assert!(lines.contains(&line.as_str()) && link["expires_at"].is_null());
    }
    let again = admin.import("name=big.csv&expires=never", &file).await;
    assert!(totals(&again) == [0, 260, 1] && joined(&again) == results);

    shortstop.admin.delete(&format!("/api/v1/links/{}", links[0]["code"].as_str().unwrap())).await.is(204);
    let exported: Vec<Value> =
        joined(&admin.export("jsonl").await).lines().map(|line| line.parse().unwrap()).collect();
    assert!(exported == shortstop.admin.all_links("status=all").await);
    let steps = admin.export("csv").await;
    assert!(steps.len() > 1 && joined(&steps).lines().count() == 261);

    let moved = Deployment::start(Host::Serve).await;
    assert_eq!(
        totals(&User::admin(&moved).await.import("name=links.csv", &joined(&steps)).await),
        [260, 0, 0]
    );
    assert_eq!(moved.admin.codes("status=all").await, shortstop.admin.codes("status=all").await);
}

async fn an_import_over_the_hourly_limit_pauses_and_goes_on(host: Host) {
    let shortstop = Deployment::with(host, &[("SHORTSTOP_LINKS_PER_HOUR", "3")]).await;
    let member = User::admin(&shortstop).await.invite(&shortstop, "member@example.org").await;
    let file: String = (0..10).map(|row| format!("https://example.com/{row}\n")).collect();
    let first = member.upload("import?name=a.txt", file.clone()).await.is(200);
    assert!(
        first["paused"].is_string() && first["done"].as_u64() < Some(10) && first["failed"] == 0,
        "{first}"
    );

    let id = shortstop.admin.get("/api/v1/accounts").await.is(200)["accounts"][0]["id"].take();
    let raise = json!({ "links_per_hour": 100 });
    shortstop.admin.patch(&format!("/api/v1/accounts/{}", id.as_str().unwrap()), raise).await.is(200);
    shortstop.propagate();
    let rest = member.upload(&format!("import?name=a.txt&from={}", first["done"]), file).await.is(200);
    assert_eq!(joined(&[first, rest]).lines().count(), 11);
    let otherwise = member.upload("import?name=a.txt&expires=never", "https://example.com/0\n").await;
    shows(&otherwise, 200, "imported before with other choices");
    assert_eq!(joined(&member.export("jsonl").await).lines().count(), 10);
}

async fn past_a_limit_the_command_line_is_named(host: Host) {
    let shortstop = Deployment::start(host).await;
    let admin = User::admin(&shortstop).await;
    shows(
        &admin.upload("import?name=a.txt", "example.com\n".repeat(50_001)).await,
        413,
        "shortstop import FILE",
    );
    shortstop.admin.link("last", json!({})).await;
    admin.get("/app/transfer/export?from=199999").await.is(200);
    shows(&admin.get("/app/transfer/export?from=200000").await, 413, "shortstop export");
}

async fn a_small_file_cannot_take_much_memory(host: Host) {
    let mut shortstop = Deployment::start(host).await;
    let admin = User::admin(&shortstop).await;
    // Each row has only the last of 1,000 keys, and so 1,000 cells.
    let keys: String = (0..999).map(|number| format!(r#""k{number}":1,"#)).collect();
    let sparse = |rows| format!(r#"[{{{keys}"url":"example.com"}}{}]"#, r#",{"url":"a.co"}"#.repeat(rows));
    shows(&admin.upload("preview?name=a.json", sparse(120_000)).await, 413, "50,000 rows");
    admin.upload("preview?name=a.json", sparse(5_000)).await.is(200);
    shows(&admin.browser.submit("/app", &"a&".repeat(1_000_000)).await, 413, "2000 fields");
    let process = match host {
        Host::Lambda => shortstop.stack().function("manage").process_ids()[0],
        _ => shortstop.server().child.id().unwrap(),
    };
    assert!(peak_mib(process) < 110, "{} MiB", peak_mib(process));
}

on_both_hosts!(
    a_small_file_cannot_take_much_memory,
    a_preview_asks_what_is_open_and_saves_nothing,
    files_move_in_and_out_in_steps_that_are_safe_to_repeat,
    an_import_over_the_hourly_limit_pauses_and_goes_on,
    past_a_limit_the_command_line_is_named,
);
