//! Requests whose answers depend on every kind of record.

use serde_json::{Value, json};
use shortstop_shared::Timestamp;
use shortstop_tests::ADMIN_KEY;
use shortstop_tests::frozen::Exchange;
use shortstop_tests::gateway::{ADDRESS_HEADER, COUNTRY_HEADER};

use crate::fill::{self, Filled, GUESSER, OTHER_HOST, PHONE, SIGN_IN};

type Headers<'a> = [(&'a str, &'a str)];

/// Of a problem, only the code is a promise.
const WORDING: [&str; 2] = ["detail", "retry_after"];

struct Interview<'a> {
    url: &'a str,
    exchanges: Vec<Exchange>,
}

impl Interview<'_> {
    async fn send(&mut self, method: &str, path: &str, headers: &Headers<'_>, body: &str) -> &mut Value {
        let mut exchange = Exchange {
            method: method.into(),
            path: path.into(),
            headers: headers.iter().map(|(name, text)| ((*name).into(), (*text).into())).collect(),
            body: body.into(),
            status: 0,
            location: String::new(),
            json: Value::Null,
        };
        let reply = exchange.send(self.url).await;
        (exchange.status, exchange.location) = (reply.status, reply.header("location").into());
        exchange.json = serde_json::from_slice(&reply.body).unwrap_or_default();
        if let Some(fields) = exchange.json.as_object_mut() {
            fields.retain(|name, _| !WORDING.contains(&name.as_str()));
        }
        &mut self.exchanges.push_mut(exchange).json
    }

    async fn api(&mut self, key: &str, method: &str, path: &str, body: &str) -> &mut Value {
        let headers = [("authorization", &*format!("Bearer {key}"))];
        self.send(method, &format!("/api/v1/{path}"), &headers, body).await
    }

    async fn read(&mut self, key: &str, path: &str) -> &mut Value {
        self.api(key, "GET", path, "").await
    }

    async fn form(&mut self, path: &str, address: &str, form: &str) {
        let headers = [("content-type", "application/x-www-form-urlencoded"), (ADDRESS_HEADER, address)];
        self.send("POST", path, &headers, form).await;
    }

    async fn records(&mut self, filled: &Filled) {
        let owner = &filled.owner_key;
        let to = Timestamp::now().strftime("%F");
        let range = format!("from={to}&to={to}&interval=hour");
        for path in ["links?status=all", "links?q=PRINTED", "keys", "domains", &format!("stats?{range}")] {
            self.read(owner, path).await;
        }
        let cursor = self.read(owner, "links?limit=2").await["next_cursor"].as_str().unwrap().to_owned();
        self.read(owner, &format!("links?limit=2&cursor={cursor}")).await;
        for code in ["printed", "Printed", "edited", "deleted", "banned", "swept", "spam"] {
            self.read(ADMIN_KEY, &format!("links/{code}")).await;
            self.read(ADMIN_KEY, &format!("links/{code}/history")).await;
            self.read(ADMIN_KEY, &format!("links/{code}/stats?{range}")).await;
        }
        let takedown = format!("jobs/takedown-{}", filled.suspended_id);
        for path in ["accounts", "blocklist", "reports", "jobs/blocklist-sweep", &takedown] {
            self.read(ADMIN_KEY, path).await;
        }
        for key in [owner, &filled.read_only_key, &filled.revoked_key, &filled.suspended_key] {
            self.read(key, "me").await;
        }
    }

    async fn visits(&mut self) {
        let codes = "printed Printed PRINTED größe👩‍👩‍👧 R+D routed?a=1 secret twice later edited deleted expired \
            banned swept spam malware limited never-issued";
        for code in codes.split(' ') {
            self.send("HEAD", &format!("/{code}"), &[], "").await;
        }
        for path in ["/", "/printed", "/secret", "/.well-known/assetlinks.json"] {
            self.send("GET", path, &[("host", OTHER_HOST)], "").await;
        }
        for country in ["DE", "FR"] {
            let headers = [("user-agent", PHONE), ("accept-language", "de"), (COUNTRY_HEADER, country)];
            self.send("HEAD", "/routed?a=1", &headers, "").await;
        }
        for address in [GUESSER, "192.0.2.1"] {
            self.form("/secret", address, "password=sesame").await;
            self.form("/twice", address, "").await;
        }
    }

    async fn sign_ins(&mut self, filled: &Filled) {
        self.send("GET", "/app/keys", &[("cookie", &filled.cookie)], "").await;
        self.send("GET", &filled.open_invitation, &[], "").await;
        self.form("/app/sign-in", "192.0.2.1", SIGN_IN).await;
    }

    /// Each meets a record, and makes no link.
    async fn creates(&mut self, filled: &Filled) {
        let (owner, bearer) = (&filled.owner_key, format!("Bearer {}", filled.owner_key));
        let replaying = |key| [("authorization", bearer.as_str()), ("idempotency-key", key)];
        self.api(owner, "POST", "links", &fill::every_option(true).to_string()).await;
        self.send("POST", "/api/v1/links", &replaying("one"), &fill::every_option(false).to_string()).await;
        self.send("POST", "/api/v1/batch", &replaying("many"), &fill::batch().to_string()).await;
        for (key, request) in [
            (owner, json!({ "url": "example.com", "alias": "spam" })),
            (owner, json!({ "url": "https://www.bad.example/" })),
            (owner, json!({ "url": "https://example.org/bad/page" })),
            (&filled.limited_key, json!({ "url": "example.com" })),
            (&filled.read_only_key, json!({ "url": "example.com" })),
        ] {
            self.api(key, "POST", "links", &request.to_string()).await;
        }
        self.api(ADMIN_KEY, "POST", "accounts", r#"{"name": "Twin", "email": "owner@example.org"}"#).await;
    }
}

pub async fn ask(url: &str, filled: &Filled) -> Vec<Exchange> {
    let mut interview = Interview { url, exchanges: Vec::new() };
    interview.records(filled).await;
    interview.visits().await;
    interview.sign_ins(filled).await;
    interview.creates(filled).await;
    interview.exchanges
}
