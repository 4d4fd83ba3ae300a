//! The client commands, other than import and export.

use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::RawQuery;
use http::{HeaderMap, StatusCode};
use parking_lot::Mutex;
use serde_json::{Value, json};
use shortstop_tests::deployment::{Deployment, Host};
use shortstop_tests::{ADMIN_KEY, Mock};

use crate::shell::{Ran, Shell};

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

async fn a_link_is_made_changed_and_deleted(host: Host) {
    let shortstop = Deployment::start(host).await;
    let shell = Shell::admin(&shortstop.url);
    let made =
        shell.run("shorten example.com/a --alias größe --tag x --tag y --expires never").await.exits(0);
    let short_url = format!("{}/gr%C3%B6%C3%9Fe", shortstop.url);
    assert_eq!((made.stdout, made.stderr), (format!("{short_url}\n"), String::new()));
    shortstop.visitor.get("/größe").await.leads_to("https://example.com/a");
    let link = shell.json(&format!("show {short_url}")).await;
    assert_eq!(json!([link["tags"], link["expires_at"]]), json!([["x", "y"], null]));

    let link = shell.json("edit größe --url example.com/b --clear tags --expires 2099-01-31 --pause").await;
    assert_eq!(
        json!([link["url"], link["tags"], link["expires_at"], link["status"]]),
        json!(["https://example.com/b", [], "2099-01-31T23:59:59.999Z", "paused"])
    );
    assert_eq!(shell.print("delete größe").await, "");
    assert_eq!(shell.json("list").await, json!([]));
    assert_eq!(shell.json("edit größe --restore --resume").await["status"], "active");
    assert_eq!(shell.json("history größe").await.as_array().unwrap().len(), 4);

    shortstop.propagate();
    shortstop.visitor.get("/größe").await.leads_to("https://example.com/b");
    shortstop.stats_after(&shortstop.admin, "/api/v1/links/größe/stats", 2).await;
    assert_eq!(shell.json("stats größe --timezone -05:00 --interval hour").await["clicks"], 2);
    assert!(shell.print("stats größe").await.contains("BROWSERS  CLICKS\nChrome    2"));
    assert!(shell.print("stats").await.contains(&format!("{short_url}  2")));

    assert!(shell.print("qr größe").await.contains("<svg"));
    shell.print("qr größe --output code.png").await;
    assert!(std::fs::read(shell.path("code.png")).unwrap().starts_with(b"\x89PNG"));
}

async fn paths_ends_and_schemes_have_flags(host: Host) {
    let shortstop = Deployment::start(host).await;
    let shell = Shell::admin(&shortstop.url);
    let domain =
        shell.json("domain edit 127.0.0.1 --schemes zoommtg,slack --ended-url example.org/over").await;
    assert_eq!(
        json!([domain["schemes"], domain["ended_url"]]),
        json!([["slack", "zoommtg"], "https://example.org/over"])
    );
    let short_url = shell
        .print("shorten example.com/?q={path} --alias hr/find --forward-path --ended-url slack://open")
        .await;
    shell.print("shorten example.com --alias example.org/page").await;
    for name in ["hr/find", "/hr/find", &short_url, short_url.trim_prefix("http://")] {
        assert_eq!(shell.json(&format!("show {name}")).await["ended_url"], "slack://open");
    }
    assert_eq!(shell.json("show /example.org/page").await["code"], "example.org/page");
    assert!(
        shell
            .print("route hr/find --path a&x=2 --device ios")
            .await
            .contains("https://example.com/?q=a%26x%3D2")
    );
    assert_eq!(shell.json("list --near hr/fnid").await[0]["code"], "hr/find");
    let link = shell.json("edit hr/find --clear forward-path,ended-url").await;
    assert_eq!(json!([link["forward_path"], link["ended_url"]]), json!([false, null]));
    assert_eq!(
        text(&shell.json("shorten example.com --path-prefix sms --code-style print").await["code"]).len(),
        14
    );

    shell.write("sheet.csv", "URL,Alias,Path prefix,Code style,Ended URL\nexample.com,N/A,new,Print,-\nexample.com,own/code,new,,\nslack://open,chat,,,\n");
    shell.print("import sheet.csv").await;
    assert_eq!(shortstop.admin.codes("q=own/").await, ["own/code"]);
    assert_eq!(shortstop.admin.codes("q=new/").await[0].len(), 14);
    shell.write("resaved.csv", "url,alias\nexample.com,3/4/2027\n");
    shell.run("import resaved.csv").await.exits(3).says("what a spreadsheet made of a code");
}

async fn conditions_and_domains_have_flags(host: Host) {
    let shortstop = Deployment::start(host).await;
    let shell = Shell::admin(&shortstop.url);
    shell.run("domain add go.example.org").await.exits(2).says("--new, --alias or --alias-of");
    shell.print("domain add go.example.org --new").await;
    let domain = shell.json("domain add www.go.example.org --alias-of go.example.org").await;
    assert_eq!(domain["aliases"], json!(["www.go.example.org"]));
    shell.print("domain remove www.go.example.org").await;
    shell.write("links.json", "\u{feff}[{\"relation\": []}]");
    shell.print("domain edit go.example.org --root-redirect example.com --assetlinks links.json").await;
    assert_eq!(shell.json("domain list").await[1]["root_redirect"], "https://example.com/");
    shortstop.propagate();
    let file = shortstop.visitor.with("host", "go.example.org").get("/.well-known/assetlinks.json").await;
    assert_eq!(file.is(200), json!([{ "relation": [] }]));

    shell.write("rules.json", r#"[{"country": "DE", "url": "https://example.com/de"}]"#);
    let line = "shorten example.com --alias all --domain go.example.org --starts 2001-01-01 --max-clicks 3 \
        --password - --forward-query --rules rules.json --json";
    let options = |link: Value| {
        ["starts_at", "max_clicks", "protected", "forward_query", "rules"].map(|field| link[field].clone())
    };
    let link = shell.pipe("sesame\n", &line.split(' ').collect::<Vec<_>>()).await.exits(0).json();
    let rules = json!([{ "country": ["DE"], "url": "https://example.com/de" }]);
    assert_eq!(json!(options(link)), json!(["2001-01-01T00:00:00Z", 3, true, true, rules]));
    shortstop.propagate();
    shortstop.visitor.with("host", "go.example.org").submit("/all", "password=sesame").await.is(303);

    shell.run("show all").await.exits(5);
    let link =
        shell.json("edit go.example.org/all --clear starts,max-clicks,password,forward-query,rules").await;
    assert_eq!(json!(options(link)), json!([null, null, false, false, []]));
}

async fn an_admin_manages_accounts_keys_and_abuse(host: Host) {
    let shortstop = Deployment::start(host).await;
    let admin = Shell::admin(&shortstop.url);
    let account = admin.json("account create Shop --email shop@example.com").await;
    let (id, owner) = (text(&account["id"]), Shell::with_key(&shortstop.url, text(&account["key"])));
    assert_eq!(admin.json(&format!("account edit {id} --links-per-hour 9")).await["links_per_hour"], 9);
    assert!(admin.print(&format!("account invite {id}")).await.starts_with(&shortstop.url));
    assert!(admin.print("account list").await.contains("shop@example.com"));

    let reader = Shell::with_key(&shortstop.url, &owner.print("key create reports --scope read-only").await);
    assert_eq!(reader.json("whoami").await["scope"], "read_only");
    reader.run("shorten example.com").await.exits(4);
    let keys = owner.json("key list").await;
    let key = keys.as_array().unwrap().iter().find(|key| key["name"] == "reports").unwrap();
    owner.print(&format!("key revoke {}", text(&key["id"]))).await;
    shortstop.propagate();
    reader.run("list").await.exits(4);

    for name in ["one", "two", "bad"] {
        owner.print(&format!("shorten {name}.example.com --alias {name}")).await;
    }
    shortstop.visitor.submit("/one+", "note=spam").await.is(200);
    let report = &admin.json("report list").await[0];
    assert_eq!(report["note"], "spam");
    admin.print(&format!("report dismiss {}", text(&report["id"]))).await;
    assert_eq!(admin.json("report list").await, json!([]));
    owner.run("takedown link one").await.exits(4);
    admin.print("takedown link one --reason spam").await;
    assert_eq!(owner.json("show one").await["takedown_reason"], "spam");
    admin.print("takedown lift one").await;
    assert_eq!(owner.json("show one").await["status"], "active");

    // The entries are in the second chunk.
    admin.write("hosts", "# comment\r\n".repeat(5_001) + "0.0.0.0 bad.example.com\r\nnot a host\r\n");
    let change = admin.run("blocklist add --file hosts --json").await.exits(3).says("line 5003: ").json();
    assert_eq!(change["accepted"], 1);
    shortstop.finish(&change["job"]).await;
    assert_eq!(admin.json(&format!("job {} --wait", text(&change["job"]["id"]))).await["taken_down"], 1);
    assert_eq!(admin.json("blocklist list").await[0]["entry"], "bad.example.com");
    admin.print("blocklist remove bad.example.com").await;
    assert_eq!(admin.json("blocklist list").await, json!([]));

    shortstop.finish(&admin.json(&format!("takedown account {id}")).await).await;
    assert_eq!(owner.json("list --status taken_down").await.as_array().unwrap().len(), 3);
    assert_eq!(admin.json(&format!("account suspend {id}")).await["suspended"], true);
}

async fn each_kind_of_failure_has_its_exit_code(host: Host) {
    let shortstop = Deployment::start(host).await;
    let shell = Shell::admin(&shortstop.url);
    shell.print("shorten example.com --alias taken").await;
    for (line, code, remark) in [
        ("shorten javascript:alert(1)", 1, "never allowed"),
        ("edit taken", 2, "Say what to change"),
        ("edit taken --title a --clear title", 2, "both set and cleared"),
        ("shorten example.com --expires 2030", 2, "has no unit"),
        ("import - --expires 30", 2, "has no unit"),
        ("show ..", 2, "not a name"),
        ("list --key wrong", 4, "key"),
        ("show missing", 5, "no link"),
        ("shorten example.com/other --alias taken", 6, "is taken"),
        ("list --server 127.0.0.1:1 --key any", 7, "No answer from http://127.0.0.1:1/"),
    ] {
        assert_eq!(shell.run(line).await.exits(code).says(remark).stdout, "", "{line}");
    }
}

#[tokio::test]
async fn a_saved_key_is_private_and_goes_to_no_other_server() {
    let (shortstop, shell) = (Deployment::start(Host::Serve).await, Shell::anonymous());
    let saved = shell.path(".config/shortstop/login.json");
    shell.run("list").await.exits(4).says("shortstop login");
    shell.pipe("wrong\n", &["login", &shortstop.url]).await.exits(4);
    assert!(!saved.exists());
    shell.pipe(&format!(" {ADMIN_KEY}\r\n"), &["login", &format!("{}/app/", shortstop.url)]).await.exits(0);
    assert_eq!(saved.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(shell.json("whoami").await["admin"], true);

    let requests = Arc::new(Mutex::new(0));
    let counted = requests.clone();
    let other = Mock::start(Router::new().fallback(async move || *counted.lock() += 1)).await;
    shell.run(&format!("list --server {}", other.url)).await.exits(4).says("No key is saved for");
    assert_eq!(*requests.lock(), 0);

    shell.print("logout").await;
    shell.run("whoami").await.exits(4);
}

#[tokio::test]
async fn an_exported_key_goes_only_to_the_exported_server() {
    let keys = Arc::new(Mutex::new(Vec::new()));
    let seen = keys.clone();
    let record = async move |headers: HeaderMap| {
        seen.lock().push(headers["authorization"].clone());
        "{}"
    };
    let routes = Router::new().fallback(record);
    let (home, other) = (Mock::start(routes.clone()).await, Mock::start(routes).await);
    let shell = Shell::with_key(&home.url, "home");
    shell.run(&format!("whoami --server {}", other.url)).await.exits(4);
    shell.pipe("other\n", &["login", &other.url]).await.exits(0);
    shell.print(&format!("whoami --server {}", other.url)).await;
    shell.print(&format!("whoami --server {}/app", home.url)).await;
    assert_eq!(*keys.lock(), ["Bearer other", "Bearer other", "Bearer home"]);
}

#[tokio::test]
async fn a_create_is_retried_with_one_key_after_the_wait_that_was_asked() {
    let attempts = Arc::new(Mutex::new(Vec::new()));
    let seen = attempts.clone();
    let server = Mock::start(Router::new().fallback(async move |headers: HeaderMap| {
        let mut seen = seen.lock();
        seen.push((headers["idempotency-key"].clone(), Instant::now()));
        match seen.len() {
            1 => (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "1")], "slow down"),
            2 => (StatusCode::BAD_GATEWAY, [("retry-after", "0")], "<html>"),
            _ => {
                (StatusCode::CREATED, [("retry-after", "0")], r#"{"short_url": "https://go.example.org/a"}"#)
            }
        }
    }))
    .await;
    assert_eq!(Shell::admin(&server.url).print("shorten example.com").await, "https://go.example.org/a");
    let [(first, began), (second, waited), (third, _)] = &attempts.lock()[..] else {
        panic!("not 3 attempts")
    };
    assert!(first == second && second == third && *waited - *began >= Duration::from_secs(1));
}

#[tokio::test]
async fn a_list_goes_on_past_empty_pages_and_shows_text_as_text() {
    let server = Mock::start(Router::new().fallback(async |RawQuery(query): RawQuery| {
        let link = json!({ "short_url": "a", "title": "\u{1b}[2J\u{9b}\u{202e}\nnext" });
        axum::Json(match query.unwrap().split_once("cursor=") {
            None => json!({ "links": [], "next_cursor": "1" }),
            Some((_, "1")) => json!({ "links": [link], "next_cursor": "2" }),
            Some(_) => json!({ "links": [{ "short_url": "b" }], "next_cursor": null }),
        })
    }))
    .await;
    let shell = Shell::admin(&server.url);
    let table = shell.print("list").await;
    assert_eq!(table.lines().count(), 3);
    assert!(table.ends_with("\\u{1b}[2J\\u{9b}\\u{202e}\\nnext\nb"), "{table}");
    assert_eq!(shell.json("list").await[1]["short_url"], "b");
    assert_eq!(shell.run("list -n 1 --json").await.says("Add --all").json().as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn a_closed_pipe_is_no_error_and_stops_no_import() {
    let shortstop = Deployment::start(Host::Serve).await;
    let shell = Shell::admin(&shortstop.url);
    shell.write("urls", "example.com\n".repeat(5_001));
    for line in ["import urls --json", "list --all", "export", "completions zsh"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let child = shell.command(&line.split(' ').collect::<Vec<_>>()).stdout(writer).spawn().unwrap();
        let ran = Ran::from(child.wait_with_output().await.unwrap()).exits(0);
        assert!(!ran.stderr.contains("error"), "{ran:?}");
    }
    assert_eq!(shell.json("list --all").await.as_array().unwrap().len(), 5_001);
    assert!(shell.print("completions bash").await.contains("--dry-run"));
}

on_both_hosts!(
    a_link_is_made_changed_and_deleted,
    conditions_and_domains_have_flags,
    paths_ends_and_schemes_have_flags,
    an_admin_manages_accounts_keys_and_abuse,
    each_kind_of_failure_has_its_exit_code,
);
