//! Makes a record of every kind through the API, and leaves clicks in the journal.

use std::path::Path;
use std::time::{Duration, Instant};

use axum::Router;
use futures_util::future::join_all;
use http::StatusCode;
use serde_json::{Value, json};
use shortstop_tests::client::Client;
use shortstop_tests::server::Server;
use shortstop_tests::{Mock, binaries, frozen, gateway};

pub const OTHER_HOST: &str = "short.example.net";
pub const SIGN_IN: &str = "email=owner@example.org&password=a+long+enough+password";
pub const GUESSER: &str = "203.0.113.9";
pub const PHONE: &str = "Mozilla/5.0 (iPhone; CPU iPhone OS 17_0 like Mac OS X) AppleWebKit/605.1.15 \
    (KHTML, like Gecko) Version/17.0 Mobile/15E148 Safari/604.1";

const IMPORTED: &str = r#"Customer,url,alias,title,tags,starts_at,expires_at,max_clicks,password,forward_query,rules,clicks
1001,https://example.com/offer,,Offer,"a, b",2020-01-01,2099-01-31,5,sesame,true,"[{""country"":""DE"",""url"":""https://example.de/""}]",
1002,https://example.com/offer,,,,,never,,,,,
1003,https://example.com/old,R+D,,,,,,,,,1204
"#;

pub struct Filled {
    pub owner_key: String,
    pub read_only_key: String,
    pub revoked_key: String,
    pub limited_key: String,
    pub suspended_key: String,
    pub suspended_id: String,
    pub cookie: String,
    pub open_invitation: String,
}

pub fn with_web_risk(url: &str) -> [(&str, &str); 5] {
    [
        ("SHORTSTOP_ADDRESS_HEADER", gateway::ADDRESS_HEADER),
        ("SHORTSTOP_COUNTRY_HEADER", gateway::COUNTRY_HEADER),
        ("SHORTSTOP_CODE_STRATEGY", "counter"),
        ("SHORTSTOP_WEB_RISK_KEY", "a-key"),
        ("SHORTSTOP_WEB_RISK_URL", url),
    ]
}

/// A create with every option, since each goes into the digests that recognise a repeat.
pub fn every_option(reuse: bool) -> Value {
    json!({
        "url": "https://example.com/all", "expires_at": "2099-01-31", "title": "Größe", "tags": ["b", "a"],
        "reuse": reuse, "starts_at": "2020-01-01", "max_clicks": 9, "password": "sesame", "forward_query": true,
        "rules": rules(), "domain": OTHER_HOST,
    })
}

pub fn batch() -> Value {
    json!({ "links": [{ "url": "example.com/1", "expires_in": "90d" }, { "url": "example.com/2", "expires_in": 9_000_000 }] })
}

fn rules() -> Value {
    json!([
        { "device": "ios", "country": ["de", "AT"], "language": "de", "url": "https://example.de/app" },
        { "device": ["android", "mobile", "tablet"], "split": [{ "url": "https://example.com/a", "weight": 1 }, { "url": "https://example.com/b", "weight": 0 }] },
    ])
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

pub async fn fill(data: &Path, folder: &Path) -> Filled {
    let headers = &with_web_risk("")[..2];
    let variables = [headers, &[("SHORTSTOP_BASE_URL", "https://go.example.org")]].concat();
    let mut server = Server::on_folder(data, &variables).await;
    let (admin, visitor) = (server.admin(), server.visitor());
    let filled = accounts(&admin, &visitor).await;
    let owner = visitor.with_key(&filled.owner_key);
    domains(&admin).await;
    links(&owner, &visitor).await;
    abuse(&admin, &owner, &visitor, &filled).await;
    import(&server.url, &filled.owner_key, folder).await;
    assert!(server.stop().await.success());

    let outage = Mock::start(Router::new().fallback(async || StatusCode::INTERNAL_SERVER_ERROR)).await;
    let server = Server::on_folder(data, &with_web_risk(&outage.url)).await;
    let owner = server.visitor().with_key(&filled.owner_key);
    owner.link("malware", json!({})).await;
    owner.create(json!({ "url": "https://example.com/counted" })).await.is(201);
    kill_under_load(server).await;
    filled
}

async fn accounts(admin: &Client, visitor: &Client) -> Filled {
    let account = async |request| admin.post("/api/v1/accounts", request).await.is(201);
    let owner = account(json!({ "name": "Owner", "email": "owner@example.org" })).await;
    let limited = account(json!({ "name": "Limited", "links_per_hour": 1 })).await;
    let suspended = account(json!({ "name": "Suspended" })).await;
    let invite = async |account: &Value| {
        let path = format!("/api/v1/accounts/{}/invitation", text(&account["id"]));
        text(&admin.post(&path, json!({})).await.is(201)["url"]).replace("https://go.example.org", "")
    };
    let welcome = visitor.submit(&invite(&owner).await, SIGN_IN).await;
    let as_owner = visitor.with_key(&text(&owner["key"]));
    let key =
        async |scope| as_owner.post("/api/v1/keys", json!({ "name": scope, "scope": scope })).await.is(201);
    let (read_only, revoked) = (key("read_only").await, key("create_only").await);
    as_owner.delete(&format!("/api/v1/keys/{}", text(&revoked["id"]))).await.is(204);
    visitor.with_key(&text(&limited["key"])).link("limited", json!({})).await;
    visitor.with_key(&text(&suspended["key"])).link("spam", json!({})).await;
    Filled {
        owner_key: text(&owner["key"]),
        read_only_key: text(&read_only["key"]),
        revoked_key: text(&revoked["key"]),
        limited_key: text(&limited["key"]),
        suspended_key: text(&suspended["key"]),
        suspended_id: text(&suspended["id"]),
        cookie: welcome.header("set-cookie").split(';').next().unwrap().to_owned(),
        open_invitation: invite(&limited).await,
    }
}

async fn domains(admin: &Client) {
    admin.post("/api/v1/domains", json!({ "host": OTHER_HOST, "kind": "new" })).await.is(201);
    let settings = json!({
        "root_redirect": "https://example.com/home", "not_found_redirect": "https://example.com/lost",
        "assetlinks": [{ "relation": ["delegate_permission/common.handle_all_urls"] }],
    });
    admin.patch(&format!("/api/v1/domains/{OTHER_HOST}"), settings).await.is(200);
}

async fn links(owner: &Client, visitor: &Client) {
    for (alias, options) in [
        ("printed", json!({ "expires_at": null, "title": "A poster", "tags": ["print"] })),
        ("Printed", json!({})),
        ("größe👩‍👩‍👧", json!({})),
        ("routed", json!({ "rules": rules(), "forward_query": true })),
        ("secret", json!({ "password": "sesame" })),
        ("twice", json!({ "max_clicks": 2 })),
        ("later", json!({ "starts_at": "2099-01-01" })),
        ("edited", json!({})),
        ("deleted", json!({})),
    ] {
        owner.link(alias, options).await;
    }
    owner.link("printed", json!({ "url": "https://example.net/", "domain": OTHER_HOST })).await;
    let patch = json!({ "url": "example.com/new", "paused": true, "password": "sesame", "rules": rules() });
    owner.edit("edited", patch).await.is(200);
    owner.delete("/api/v1/links/deleted").await.is(204);
    owner.create(every_option(true)).await.is(201);
    owner.with("idempotency-key", "one").create(every_option(false)).await.is(201);
    owner.with("idempotency-key", "many").post("/api/v1/batch", batch()).await.is(200);
    let expired = json!({ "url": "example.com", "alias": "expired", "created_at": "2019-01-01", "expires_at": "2020-01-01" });
    owner.post("/api/v1/import", json!({ "links": [expired] })).await.is(200);

    visitor.submit("/twice", "").await.is(303);
    visitor.with("user-agent", "Googlebot/2.1").get("/printed").await.is(302);
    let on_phone = visitor.with("user-agent", PHONE).with(gateway::COUNTRY_HEADER, "DE");
    on_phone.with("referer", "https://news.example/").get("/printed").await.is(302);
}

async fn abuse(admin: &Client, owner: &Client, visitor: &Client, filled: &Filled) {
    owner.link("banned", json!({})).await;
    owner.link("swept", json!({ "url": "https://bad.example/" })).await;
    visitor.submit("/banned+", "note=It+asks+for+my+PIN").await.is(200);
    admin.put("/api/v1/links/banned/takedown", json!({ "reason": "Phishing" })).await.is(204);
    admin.post("/api/v1/blocklist", json!({ "entries": ["bad.example", "example.org/bad"] })).await.is(202);
    let account = format!("/api/v1/accounts/{}", filled.suspended_id);
    admin.patch(&account, json!({ "suspended": true })).await.is(200);
    admin.post(&format!("{account}/takedown"), json!({ "reason": "Spam" })).await.is(202);
    for _ in 0..10 {
        visitor.with(gateway::ADDRESS_HEADER, GUESSER).submit("/secret", "password=guess").await.is(403);
    }
}

async fn import(url: &str, key: &str, folder: &Path) {
    std::fs::write(folder.join(frozen::IMPORTED), IMPORTED).unwrap();
    let mut import = binaries::command("shortstop", binaries::NO_ENDPOINT);
    import.envs([("SHORTSTOP_URL", url), ("SHORTSTOP_KEY", key)]).current_dir(folder);
    import.args(["import", frozen::IMPORTED, "--output", frozen::IMPORT_RESULTS]);
    assert!(import.status().await.unwrap().success());
}

/// Under load, clicks wait in the journal.
async fn kill_under_load(mut server: Server) {
    let (visitor, began) = (server.visitor(), Instant::now());
    while began.elapsed() < Duration::from_secs(3) {
        join_all(["/printed", "/Printed"].repeat(8).into_iter().map(|path| visitor.get(path))).await;
    }
    server.child.kill().await.unwrap();
}
