//! For each check, one thing is broken, and `shortstop doctor` names it.

use futures_util::future::join_all;
use http::HeaderValue;
use http::request::Parts;
use serde_json::json;
use shortstop_shared::Timestamp;
use shortstop_shared::clock::days;
use shortstop_shared::link::Link;
use shortstop_shared::store::{Key, Record};
use shortstop_tests::deployment::{Deployment, Host};
use shortstop_tests::edge::{Edge, OTHER_HOST, Settings};
use shortstop_tests::gateway::{ADDRESS_HEADER, COUNTRY_HEADER};
use shortstop_tests::provider::Provider;
use shortstop_tests::server::Server;
use shortstop_tests::stack::Stack;
use shortstop_tests::{binaries, emulator};

use super::clinic::{Clinic, Verdicts, set_base_url};
use crate::shell::Shell;

fn rewriting(rewrite: fn(&mut Parts, &http::HeaderMap)) -> Settings {
    Settings { rewrite, ..Settings::default() }
}

fn keeping(keep: fn(&str, u64) -> u64) -> Settings {
    Settings { keep, ..Settings::default() }
}

fn replace_in_target(request: &mut Parts, from: &str, to: &str) {
    request.uri = request.uri.to_string().replace(from, to).parse().unwrap();
}

/// Each case is the proxy's settings, the checks that must fail, and some words of the first.
async fn try_proxies(host: Host, cases: &[(Settings, &str, &str)]) {
    let try_one = async |(settings, checks, words): &(Settings, &str, &str)| {
        Clinic::start(host, *settings).await.doctor("").await.fail(checks, words);
    };
    join_all(cases.iter().map(try_one)).await;
}

#[tokio::test]
async fn a_certificate_that_is_ending_has_ended_or_is_for_another_name() {
    let with_days = |certificate_days_left| Settings { certificate_days_left, ..Settings::default() };
    let cases = [
        (with_days(10), "tls", "9 days away"),
        (with_days(-1), "tls", "expired"),
        (Settings { certified_names: &[OTHER_HOST], ..Settings::default() }, "tls", "not valid for name"),
    ];
    try_proxies(Host::Serve, &cases).await;
}

#[tokio::test]
async fn a_proxy_that_drops_or_replaces_a_header() {
    let cases = [
        (
            rewriting(|request, _| drop(request.headers.remove("authorization"))),
            "key",
            "drops the Authorization",
        ),
        (
            rewriting(|request, _| drop(request.headers.remove("x-shortstop-doctor"))),
            "key",
            "Idempotency-Key",
        ),
        (
            rewriting(|request, _| drop(request.headers.remove("accept-language"))),
            "conditions",
            "accept-language",
        ),
        (rewriting(|request, _| drop(request.headers.remove(ADDRESS_HEADER))), "address", "came without it"),
        (rewriting(|request, _| drop(request.headers.remove(COUNTRY_HEADER))), "country", "--country-header"),
        (
            rewriting(|request, _| {
                drop(request.headers.insert("host", HeaderValue::from_static("localhost")))
            }),
            "base-url",
            "replaces the Host",
        ),
        (
            rewriting(|request, sent| request.headers.extend(sent.clone())),
            "forged-address",
            "believed a forged x-test-address",
        ),
    ];
    try_proxies(Host::Serve, &cases).await;
}

#[tokio::test]
async fn a_proxy_that_changes_the_path_or_the_query() {
    let cases = [
        (rewriting(|request, _| replace_in_target(request, "/%25", "/%")), "code", "decoded twice"),
        (rewriting(|request, _| replace_in_target(request, "%C3%B6", "o")), "code clean-up", "404"),
        (rewriting(|request, _| replace_in_target(request, "|", "%7C")), "query", "a%7Cb"),
        (rewriting(|request, _| replace_in_target(request, &"a".repeat(4_000), "")), "query", "7000 bytes"),
        (
            rewriting(|request, _| replace_in_target(request, "diagnostics?z", "diagnostics?y")),
            "query",
            "The API was",
        ),
    ];
    try_proxies(Host::Serve, &cases).await;
}

#[tokio::test]
async fn a_proxy_that_refuses_a_method() {
    fn refuse(request: &mut Parts, method: http::Method, path: &str) {
        if request.method == method && request.uri.path().ends_with(path) {
            request.method = http::Method::PUT;
        }
    }
    let cases = [
        (rewriting(|request, _| refuse(request, http::Method::POST, "")), "link", "does not take PUT"),
        (
            rewriting(|request, _| refuse(request, http::Method::DELETE, "rules")),
            "clean-up",
            "does not take PUT",
        ),
    ];
    try_proxies(Host::Serve, &cases).await;
}

#[tokio::test]
async fn a_cache_that_keeps_too_little_or_too_much() {
    fn also(path: &str, end: &str, allowed: u64) -> u64 {
        if path.ends_with(end) { 300 } else { allowed.min(3) }
    }
    let on_aws = [
        (keeping(|_, _| 0), "cache", "None of 6 visits"),
        (keeping(|path, allowed| also(path, "expiry", allowed)), "expiry", "answered 302"),
        (
            keeping(|path, allowed| also(path, "rules", allowed)),
            "conditions",
            "one visitor's answer to another",
        ),
    ];
    let on_serve = [
        (
            keeping(|path, _| if path.ends_with("plain") && !path.contains("well-known") { 3 } else { 0 }),
            "cache",
            "counts only",
        ),
        (keeping(|path, _| also(path, "diagnostics", 0)), "api-cache query", "answer to the first"),
    ];
    tokio::join!(try_proxies(Host::Lambda, &on_aws), try_proxies(Host::Serve, &on_serve));
}

#[tokio::test]
#[ignore = "takes a minute"]
async fn a_cache_that_outlasts_the_minute_and_jobs_that_never_ran_or_have_stopped() {
    fn also(path: &str, end: &str, allowed: u64) -> u64 {
        if path.ends_with(end) && path.starts_with("/doctor") { 300 } else { allowed.min(3) }
    }
    let cases = [
        (keeping(|path, allowed| also(path, "plain", allowed)), "edit", "A minute after an edit"),
        (keeping(|path, allowed| also(path, "deletion", allowed)), "deletion", "A minute after a deletion"),
    ];
    let never_ran = async {
        let clinic =
            Clinic::around(Deployment::start(Host::Lambda).await, Host::Lambda, Settings::default()).await;
        clinic.doctor("").await.fail("jobs", "never run");
    };
    let stopped = async {
        let clinic = Clinic::start(Host::Lambda, Settings::default()).await;
        let store = clinic.shortstop.store();
        let beat = store.get_record(Key::new("heartbeat", "jobs")).await.unwrap().unwrap();
        let body = json!({ "at": Timestamp::now() - days(1), "failed": false }).to_string();
        store.overwrite(vec![Record { body, ..beat }]).await.unwrap();
        clinic.doctor("").await.fail("jobs", "Jobs last ran 24h");
    };
    tokio::join!(try_proxies(Host::Lambda, &cases), never_ran, stopped);
}

#[tokio::test]
async fn a_proxy_that_names_no_visitor_and_a_base_url_that_was_never_set() {
    let data = tempfile::tempdir().unwrap();
    let server = Server::on_folder(data.path(), &[]).await;
    let edge = Edge::before(&server.url, Settings::default()).await;
    let shell = Clinic::shell_for(&edge);
    Verdicts::of(&shell, "").await.fail("base-url", "--base-url");
    let init = ["init", "--data", data.path().to_str().unwrap(), "--base-url", &edge.url];
    binaries::shortstop(binaries::NO_ENDPOINT, &init).await;
    Verdicts::of(&shell, "").await.fail("address forged-address", "proxy_set_header X-Forwarded-For");
}

#[tokio::test]
async fn a_server_that_is_down_not_set_up_or_given_the_wrong_key() {
    let stack = Stack::start(emulator::url(), &emulator::create_table().await, &[]).await;
    for (url, words) in [
        (binaries::NO_ENDPOINT, "No answer"),
        (&stack.url, "InitCommand"),
        (&stack.gateway_url, "the gateway's address"),
    ] {
        let verdicts = Verdicts::of(&Shell::admin(url), "").await;
        verdicts.fail("health", words);
        assert_eq!(verdicts.with_status("left_out").len(), 23);
    }
    let shortstop = Deployment::start(Host::Serve).await;
    let (_, account) = shortstop.account("Owner").await;
    for key in ["wrong", account["key"].as_str().unwrap()] {
        Verdicts::of(&Shell::with_key(&shortstop.url, key), "").await.fail("key", "an admin's full key");
    }
}

#[tokio::test]
async fn a_base_url_that_leads_to_another_deployment() {
    let (shortstop, other) = (Deployment::start(Host::Serve).await, Deployment::start(Host::Serve).await);
    set_base_url(&shortstop, &other.url).await;
    Verdicts::of(&Shell::admin(&shortstop.url), "").await.fail("base-url", "another deployment");
}

#[tokio::test]
async fn a_registered_host_that_is_down_or_has_no_certificate() {
    let clinic =
        Clinic::start(Host::Serve, Settings { certified_names: &["127.0.0.1"], ..Settings::default() }).await;
    for host in [OTHER_HOST, "127.0.0.3"] {
        clinic
            .shortstop
            .admin
            .post("/api/v1/domains", json!({ "host": host, "kind": "alias" }))
            .await
            .is(201);
    }
    let (both, one) = tokio::join!(clinic.doctor(""), clinic.doctor("--skip-host 127.0.0.3"));
    both.fail("health tls", "No answer");
    one.fail("tls", "not valid for name");
}

#[tokio::test]
async fn jobs_that_fail() {
    let clinic = Clinic::start(Host::Lambda, Settings::default()).await;
    let (store, stack) = (clinic.shortstop.store(), clinic.shortstop.stack());
    let beat = store.get_record(Key::new("heartbeat", "jobs")).await.unwrap().unwrap();
    store.overwrite(vec![Record { key: Key::new("jobs", "unreadable"), ..beat }]).await.unwrap();
    stack.function("jobs").invoke(&json!({})).await.unwrap_err();
    clinic.doctor("").await.fail("jobs", "one failed");
}

#[tokio::test]
async fn access_logs_that_never_arrive() {
    let clinic = Clinic::start(Host::Lambda, Settings::default()).await;
    clinic.doctor("--wait 0").await.fail("click", "No visit was counted");
    // That run is moved to yesterday.
    let (store, mut earlier) = (clinic.shortstop.store(), clinic.shortstop.records().await);
    earlier.retain(Record::is::<Link>);
    let moved = |record: &Record| {
        record.rewritten(&Link { created_at: Timestamp::now() - days(1), ..record.read().unwrap() })
    };
    store.overwrite(earlier.iter().map(moved).collect()).await.unwrap();
    clinic.doctor("").await.fail("access-logs", "sent traffic 24h");
}

#[tokio::test]
async fn a_proxy_that_keeps_well_known_paths_for_itself_is_no_flaw() {
    let clinic = Clinic::start(
        Host::Serve,
        rewriting(|request, _| replace_in_target(request, "shortstop-doctor/", "")),
    )
    .await;
    clinic.doctor("").await.pass_without("access-logs cache renewal sign-on stack");
}

#[tokio::test]
async fn a_provider_of_single_sign_on_that_has_gone() {
    let (clinic, provider) = (Clinic::start(Host::Serve, Settings::default()).await, Provider::start().await);
    clinic.shortstop.admin.patch("/api/v1/settings", provider.settings(json!({}))).await.is(200);
    clinic.doctor("").await.pass_without("access-logs cache renewal stack");
    drop(provider);
    clinic.doctor("").await.fail("sign-on", "The provider cannot be used");
}
