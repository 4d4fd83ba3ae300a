//! Who may call each route.

use std::collections::BTreeSet;

use serde_json::json;
use shortstop_tests::deployment::{Deployment, Host};

/// Each route, with a body and the status for: the owner's read-only key, the owner's create-only key,
/// another account, an admin's read-only key, an admin, and the owner's full key.
#[rustfmt::skip]
const ROUTES: &[(&str, &str, &str, [u16; 6])] = &[
    ("GET", "/api/health", "", [200; 6]),
    ("GET", "/api/openapi.json", "", [200; 6]),
    ("GET", "/api/v1/me", "", [200; 6]),
    ("POST", "/api/v1/links", r#"{"url":"example.com"}"#, [403, 201, 201, 403, 201, 201]),
    ("POST", "/api/v1/batch", r#"{"links":[]}"#, [403, 200, 200, 403, 200, 200]),
    ("POST", "/api/v1/import", r#"{"links":[]}"#, [403, 200, 200, 403, 200, 200]),
    ("GET", "/api/v1/links", "", [200, 403, 200, 200, 200, 200]),
    ("GET", "/api/v1/stats", "", [200, 403, 200, 200, 200, 200]),
    ("GET", "/api/v1/links/{code}", "", [200, 403, 403, 200, 200, 200]),
    ("GET", "/api/v1/links/{code}/stats", "", [200, 403, 403, 200, 200, 200]),
    ("GET", "/api/v1/links/{code}/history", "", [200, 403, 403, 200, 200, 200]),
    ("GET", "/api/v1/links/{code}/qr", "", [200, 403, 403, 200, 200, 200]),
    ("PATCH", "/api/v1/links/{code}", r#"{"title":"T"}"#, [403, 403, 403, 403, 403, 200]),
    ("DELETE", "/api/v1/links/{code}", "", [403, 403, 403, 403, 403, 204]),
    ("PUT", "/api/v1/links/{code}/takedown", "", [403, 403, 403, 403, 204, 403]),
    ("DELETE", "/api/v1/links/{code}/takedown", "", [403, 403, 403, 403, 204, 403]),
    ("GET", "/api/v1/keys", "", [200, 403, 200, 200, 200, 200]),
    ("POST", "/api/v1/keys", r#"{"name":"k"}"#, [403, 403, 201, 403, 201, 201]),
    ("DELETE", "/api/v1/keys/{id}", "", [403, 403, 404, 403, 404, 204]),
    ("GET", "/api/v1/accounts", "", [403, 403, 403, 200, 200, 403]),
    ("POST", "/api/v1/accounts", r#"{"name":"n"}"#, [403, 403, 403, 403, 201, 403]),
    ("GET", "/api/v1/accounts/{id}", "", [403, 403, 403, 200, 200, 403]),
    ("PATCH", "/api/v1/accounts/{id}", r#"{"name":"m"}"#, [403, 403, 403, 403, 200, 403]),
    ("POST", "/api/v1/accounts/{id}/invitation", "", [403, 403, 403, 403, 201, 403]),
    ("POST", "/api/v1/accounts/{id}/takedown", "", [403, 403, 403, 403, 202, 403]),
    ("GET", "/api/v1/domains", "", [200; 6]),
    ("POST", "/api/v1/domains", r#"{"host":"b.example","kind":"new"}"#, [403, 403, 403, 403, 201, 403]),
    ("PATCH", "/api/v1/domains/{host}", "{}", [403, 403, 403, 403, 200, 403]),
    ("DELETE", "/api/v1/domains/{host}", "", [403, 403, 403, 403, 204, 403]),
    ("POST", "/api/v1/blocklist", r#"{"entries":["x.example"]}"#, [403, 403, 403, 403, 202, 403]),
    ("GET", "/api/v1/blocklist", "", [403, 403, 403, 200, 200, 403]),
    ("POST", "/api/v1/blocklist/remove", r#"{"entries":["x.example"]}"#, [403, 403, 403, 403, 200, 403]),
    ("GET", "/api/v1/jobs/{id}", "", [403, 403, 403, 200, 200, 403]),
    ("GET", "/api/v1/diagnostics", "", [403, 403, 403, 200, 200, 403]),
    ("GET", "/api/v1/reports", "", [403, 403, 403, 200, 200, 403]),
    ("DELETE", "/api/v1/reports/{id}", "", [403, 403, 403, 403, 204, 403]),
];

/// Each method and path in the OpenAPI document.
pub fn documented_routes() -> BTreeSet<(String, String)> {
    let document = json!(shortstop_api::openapi());
    let routes = document["paths"].as_object().unwrap().iter().flat_map(|(path, methods)| {
        methods.as_object().unwrap().keys().map(move |method| (method.to_uppercase(), path.clone()))
    });
    routes.collect()
}

#[test]
fn the_table_has_every_route() {
    let in_table: BTreeSet<_> =
        ROUTES.iter().map(|(method, path, ..)| ((*method).to_owned(), (*path).to_owned())).collect();
    assert_eq!(in_table, documented_routes());
}

#[test]
fn the_openapi_document_changes_only_on_purpose() {
    insta::assert_snapshot!("openapi", shortstop_api::openapi().to_pretty_json().unwrap());
}

pub async fn try_every_route(shortstop: &Deployment) {
    let ((owner, account), (stranger, _)) =
        (shortstop.account("Owner").await, shortstop.account("Stranger").await);
    let mut keys = Vec::new();
    for (client, scope) in
        [(&owner, "read_only"), (&owner, "create_only"), (&shortstop.admin, "read_only"), (&owner, "full")]
    {
        keys.push(client.post("/api/v1/keys", json!({ "name": scope, "scope": scope })).await.is(201));
    }
    let keyed = |index: usize| shortstop.visitor.with_key(keys[index]["key"].as_str().unwrap());
    let callers = [keyed(0), keyed(1), stranger, keyed(2), shortstop.admin.clone(), owner.clone()];
    owner.link("owned", json!({})).await;
    shortstop.visitor.submit("/owned+", "note=phishing").await.is(200);
    let report = shortstop.admin.get("/api/v1/reports").await.is(200);

    for (method, pattern, body, expected) in ROUTES {
        let id = match pattern.split('/').nth(3) {
            Some("keys") => &keys[3]["id"],
            Some("accounts") => &account["id"],
            Some("reports") => &report["reports"][0]["id"],
            _ => &json!("blocklist-sweep"),
        };
        let path = pattern
            .replace("{code}", "owned")
            .replace("{host}", "b.example")
            .replace("{id}", id.as_str().unwrap());
        let mut statuses = Vec::new();
        for client in [shortstop.visitor.clone(), shortstop.visitor.with_key("wrong")].iter().chain(&callers)
        {
            statuses.push(client.send(method.parse().unwrap(), &path, *body).await.status);
        }
        let without_a_key = if pattern.starts_with("/api/v1/") { [401, 403] } else { [200, 200] };
        assert_eq!(statuses, [&without_a_key[..], expected].concat(), "{method} {pattern}");
    }
}

async fn each_route_answers_each_kind_of_caller_as_the_table_says(host: Host) {
    try_every_route(&Deployment::start(host).await).await;
}

async fn what_is_no_route_gets_a_problem(host: Host) {
    let shortstop = Deployment::start(host).await;
    shortstop.admin.get("/api/v2/links").await.is_problem(404, "no_route");
    shortstop.admin.put("/api/v1/links", json!({})).await.is_problem(405, "wrong_method");
    assert_eq!(shortstop.visitor.get("/api/v1/links").await.header("www-authenticate"), "Bearer");
}

on_both_hosts!(each_route_answers_each_kind_of_caller_as_the_table_says, what_is_no_route_gets_a_problem,);
