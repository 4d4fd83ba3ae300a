//! The functions behind a real shared cache: nginx, keyed as the template keys CloudFront, with no TTL of its own.

use std::process::Stdio;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use shortstop_tests::client::Client;
use shortstop_tests::deployment::{Deployment, Host};
use shortstop_tests::gateway::COUNTRY_HEADER;
use shortstop_tests::{eventually, free_address, template};

use crate::conditions::IPHONE;

pub struct Cache {
    pub visitor: Client,
    _nginx: tokio::process::Child,
    _folder: tempfile::TempDir,
}

fn cache_key() -> String {
    let policy = template::cache_key();
    assert_eq!(policy["CookiesConfig"]["CookieBehavior"], "none");
    let variable = |header: &str| match header {
        "x-shortstop-host" => "$http_host".to_owned(),
        "x-shortstop-path" => "$path_as_sent".to_owned(),
        other => format!("$http_{}", other.to_lowercase().replace('-', "_")),
    };
    let mut parts: Vec<_> =
        template::texts(&policy["HeadersConfig"]["Headers"]).into_iter().map(variable).collect();
    parts.push("$path_as_sent".into());
    parts.extend((policy["QueryStringsConfig"]["QueryStringBehavior"] != "none").then(|| "$args".into()));
    parts.join("|")
}

impl Cache {
    pub async fn before(origin: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let address = free_address();
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|name| format!("{name}_temp_path {name};"))
            .concat();
        let key = cache_key();
        // Without `proxy_cache_valid` or `proxy_cache_use_stale`, only the origin's header makes it keep anything.
        let config = format!(
            r#"daemon off; master_process off; pid nginx.pid; events {{}}
            http {{
                access_log off; {temporary}
                proxy_cache_path cache keys_zone=visits:1m;
                map $request_uri $path_as_sent {{ "~^([^?]*)" $1; }}
                map $http_x_test_country $country {{ "" US; default $http_x_test_country; }}
                server {{
                    listen {address};
                    location / {{
                        proxy_pass {origin}; proxy_set_header Host $http_host; proxy_redirect off;
                        proxy_set_header {COUNTRY_HEADER} $country;
                        proxy_cache visits; proxy_cache_key "{key}"; add_header X-Cache $upstream_cache_status;
                    }}
                }}
            }}"#
        );
        std::fs::write(folder.path().join("nginx.conf"), config).unwrap();
        let mut nginx = tokio::process::Command::new("nginx");
        nginx
            .args(["-e", "error.log", "-c", "nginx.conf", "-p"])
            .arg(folder.path())
            .stdin(Stdio::null())
            .kill_on_drop(true);
        let nginx = nginx.spawn().expect("nginx is on the PATH");
        eventually("nginx listens", async || tokio::net::TcpStream::connect(address).await.ok()).await;
        Self { visitor: Client::new(&format!("http://{address}")), _nginx: nginx, _folder: folder }
    }
}

async fn sleep_until(time: Timestamp) {
    tokio::time::sleep(Timestamp::now().duration_until(time).try_into().unwrap_or_default()).await;
}

fn expiry(link: &Value) -> Timestamp {
    link["expires_at"].as_str().unwrap().parse().unwrap()
}

#[tokio::test]
#[ignore = "needs nginx"]
async fn repeat_visits_stay_in_the_cache_until_the_link_expires() {
    let shortstop = Deployment::start(Host::Lambda).await;
    let cache = Cache::before(&shortstop.url).await;
    cache.visitor.get("/brief").await.is(404);
    let link = shortstop.admin.link("brief", json!({ "expires_in": 8 })).await;

    let requests = shortstop.stack().requests();
    for n in 0..20 {
        cache.visitor.get(&format!("/brief?utm_source={n}")).await.leads_to("https://example.com/brief");
    }
    assert_eq!(shortstop.stack().requests() - requests, 1);
    sleep_until(expiry(&link)).await;
    cache.visitor.get("/brief").await.is(410);
}

#[tokio::test]
#[ignore = "needs nginx"]
async fn with_the_origin_down_the_cache_serves_a_link_but_not_past_its_expiry() {
    let shortstop = Deployment::start(Host::Lambda).await;
    let cache = Cache::before(&shortstop.url).await;
    let link = shortstop.admin.link("brief", json!({ "expires_in": 72 })).await;
    shortstop.admin.link("lasting", json!({})).await;
    cache.visitor.get("/brief").await.is(302);
    cache.visitor.get("/lasting").await.is(302);

    drop(shortstop);
    // Both copies are over a minute old, so only `stale-if-error` keeps them.
    sleep_until(expiry(&link) - Duration::from_secs(6)).await;
    cache.visitor.get("/brief").await.leads_to("https://example.com/brief");
    sleep_until(expiry(&link)).await;
    cache.visitor.get("/brief").await.is(502);
    cache.visitor.get("/lasting").await.leads_to("https://example.com/lasting");
}

#[tokio::test]
#[ignore = "needs nginx"]
async fn each_forwarded_path_is_cached_apart() {
    let shortstop = Deployment::start(Host::Lambda).await;
    let cache = Cache::before(&shortstop.url).await;
    shortstop.admin.link("offer", json!({ "forward_path": true })).await;
    let requests = shortstop.stack().requests();
    for path in ["/offer/a", "/offer/A", "/offer/%61"].repeat(5) {
        cache.visitor.get(path).await.leads_to(&format!("https://example.com{path}"));
    }
    assert_eq!(shortstop.stack().requests() - requests, 3);
}

#[tokio::test]
#[ignore = "needs nginx"]
async fn no_visitor_gets_an_answer_meant_for_another() {
    let shortstop = Deployment::start(Host::Lambda).await;
    let (admin, cache) = (&shortstop.admin, Cache::before(&shortstop.url).await);
    admin.post("/api/v1/domains", json!({ "host": "b.example", "kind": "new" })).await.is(201);
    admin.link("plain", json!({})).await;
    admin.link("plain", json!({ "url": "https://example.com/b", "domain": "b.example" })).await;
    admin.link("query", json!({ "forward_query": true })).await;
    let rules = json!([
        { "device": "ios", "url": "example.com/ios" },
        { "country": "DE", "url": "example.com/de" },
        { "language": "fr", "url": "example.com/fr" },
    ]);
    admin.link("rules", json!({ "rules": rules })).await;
    admin.link("door", json!({ "password": "sesame" })).await;
    admin.link("twice", json!({ "max_clicks": 2 })).await;

    let visitor = &cache.visitor;
    for _ in 0..2 {
        for (visitor, path, expected) in [
            (visitor.clone(), "/plain", "plain"),
            (visitor.with("host", "b.example"), "/plain", "b"),
            (visitor.clone(), "/query", "query"),
            (visitor.clone(), "/query?id=1", "query?id=1"),
            (visitor.clone(), "/query?id=2", "query?id=2"),
            (visitor.clone(), "/rules", "rules"),
            (visitor.with("user-agent", IPHONE), "/rules", "ios"),
            (visitor.with(COUNTRY_HEADER, "DE"), "/rules", "de"),
            (visitor.with("accept-language", "fr"), "/rules", "fr"),
        ] {
            visitor.get(path).await.leads_to(&format!("https://example.com/{expected}"));
        }
        visitor.get("/twice").await.is(200);
        visitor.submit("/twice", "").await.is(303);
        visitor.submit("/door", "password=sesame").await.is(303);
        visitor.submit("/door", "password=guess").await.is(403);
        visitor.get("/door").await.is(200);
    }
    visitor.get("/twice").await.is(410);
}
