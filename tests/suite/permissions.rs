//! Who may call each route.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use shortstop_tests::client::Client;
use shortstop_tests::deployment::{Deployment, Host};
use shortstop_tests::team::{Person, Team, text};

const ADMINS: [u16; 6] = [403; 6];

/// Each route, a body, and two sets of statuses.
///
/// With personal keys, for one account's things: its read-only key, its create-only key, another account,
/// an admin's read-only key, an admin, and its full key.
///
/// With a workspace's keys, for its things: another workspace's owner, a viewer, a service key, an editor,
/// an owner, and that owner's personal key with the header. A former member and a suspended account get 403.
#[rustfmt::skip]
const ROUTES: &[(&str, &str, [u16; 6], [u16; 6])] = &[
    ("GET /api/health", "", [200; 6], [200; 6]),
    ("GET /api/openapi.json", "", [200; 6], [200; 6]),
    ("GET /api/v1/me", "", [200; 6], [200; 6]),
    ("POST /api/v1/links", r#"{"url":"example.com"}"#, [403, 201, 201, 403, 201, 201], [201, 403, 201, 201, 201, 201]),
    ("POST /api/v1/batch", r#"{"links":[]}"#, [403, 200, 200, 403, 200, 200], [200, 403, 200, 200, 200, 200]),
    ("POST /api/v1/import", r#"{"links":[]}"#, [403, 200, 200, 403, 200, 200], [200, 403, 200, 200, 200, 200]),
    ("GET /api/v1/links", "", [200, 403, 200, 200, 200, 200], [200; 6]),
    ("GET /api/v1/tags", "", [200, 403, 200, 200, 200, 200], [200; 6]),
    ("PATCH /api/v1/tags/{tag}", r#"{"name":"n"}"#, [403, 403, 202, 403, 202, 202], [202, 403, 202, 202, 202, 202]),
    ("DELETE /api/v1/tags/{tag}", "", [403, 403, 202, 403, 202, 202], [202, 403, 202, 202, 202, 202]),
    ("POST /api/v1/bulk", r#"{"filter":{"tag":"t"},"change":{"title":"T"}}"#, [403, 403, 202, 403, 202, 202], [202, 403, 202, 202, 202, 202]),
    ("POST /api/v1/import/update", r#"{"links":[]}"#, [403, 403, 200, 403, 200, 200], [200, 403, 200, 200, 200, 200]),
    ("GET /api/v1/jobs", "", [200, 403, 200, 200, 200, 200], [200; 6]),
    ("GET /api/v1/jobs/{id}/failures", "", [200, 403, 404, 200, 200, 200], [404, 404, 404, 404, 200, 200]),
    ("POST /api/v1/jobs/{id}/undo", "", [403, 403, 404, 403, 404, 202], [404, 404, 404, 404, 202, 202]),
    ("GET /api/v1/stats", "", [200, 403, 200, 200, 200, 200], [200; 6]),
    ("GET /api/v1/stats/not-found", "", [403, 403, 403, 200, 200, 403], ADMINS),
    ("GET /api/v1/clicks", "", [200, 403, 200, 200, 200, 200], [200; 6]),
    ("GET /api/v1/links/{code}/clicks", "", [200, 403, 403, 200, 200, 200], [403, 200, 200, 200, 200, 200]),
    ("DELETE /api/v1/links/{code}/clicks", "", [403, 403, 403, 403, 403, 204], [403, 403, 403, 403, 204, 204]),
    ("GET /api/v1/links/{code}", "", [200, 403, 403, 200, 200, 200], [403, 200, 200, 200, 200, 200]),
    ("GET /api/v1/links/{code}/stats", "", [200, 403, 403, 200, 200, 200], [403, 200, 200, 200, 200, 200]),
    ("GET /api/v1/links/{code}/history", "", [200, 403, 403, 200, 200, 200], [403, 200, 200, 200, 200, 200]),
    ("GET /api/v1/links/{code}/qr", "", [200, 403, 403, 200, 200, 200], [403, 200, 200, 200, 200, 200]),
    ("GET /api/v1/links/{code}/route", "", [200, 403, 403, 200, 200, 200], [403, 200, 200, 200, 200, 200]),
    ("PATCH /api/v1/links/{code}", r#"{"title":"T"}"#, [403, 403, 403, 403, 403, 200], [403, 403, 200, 200, 200, 200]),
    ("DELETE /api/v1/links/{code}", "", [403, 403, 403, 403, 403, 204], [403, 403, 204, 204, 204, 204]),
    ("PUT /api/v1/links/{code}/takedown", "", [403, 403, 403, 403, 204, 403], ADMINS),
    ("DELETE /api/v1/links/{code}/takedown", "", [403, 403, 403, 403, 204, 403], ADMINS),
    ("POST /api/v1/links/{code}/move", r#"{"workspace":"Other"}"#, [403, 403, 403, 403, 403, 200], [403, 403, 403, 403, 403, 200]),
    ("GET /api/v1/keys", "", [200, 403, 200, 200, 200, 200], [200, 200, 403, 200, 200, 200]),
    ("POST /api/v1/keys", r#"{"name":"k"}"#, [403, 403, 201, 403, 201, 201], [201, 201, 403, 201, 201, 201]),
    ("DELETE /api/v1/keys/{id}", "", [403, 403, 404, 403, 404, 204], [404, 404, 403, 404, 204, 204]),
    ("GET /api/v1/workspaces", "", [200, 403, 200, 200, 200, 200], [200; 6]),
    ("POST /api/v1/workspaces", r#"{"name":"w"}"#, [403, 403, 201, 403, 201, 201], [403, 403, 403, 403, 403, 201]),
    ("GET /api/v1/workspaces/{id}", "", [403, 403, 404, 200, 200, 200], [403, 200, 200, 200, 200, 200]),
    ("PATCH /api/v1/workspaces/{id}", r#"{"name":"v"}"#, [403, 403, 404, 403, 200, 200], [403, 403, 403, 403, 200, 200]),
    ("PUT /api/v1/workspaces/{id}/members/{account}", r#"{"role":"viewer"}"#, [403, 403, 404, 403, 200, 200], [403, 403, 403, 403, 200, 200]),
    ("DELETE /api/v1/workspaces/{id}/members/{account}", "", [403, 403, 404, 403, 204, 404], [403, 403, 403, 403, 204, 404]),
    ("POST /api/v1/workspaces/{id}/takedown", "", [403, 403, 403, 403, 202, 403], ADMINS),
    ("GET /api/v1/audit", "", [200, 403, 200, 200, 200, 200], [200, 403, 403, 403, 200, 200]),
    ("GET /api/v1/audit/export", "", [200, 403, 200, 200, 200, 200], [200, 403, 403, 403, 200, 200]),
    ("DELETE /api/v1/workspaces/{id}", "", [403, 403, 404, 403, 204, 404], [403, 403, 403, 403, 409, 409]),
    ("GET /api/v1/sign-ins", "", [403, 403, 200, 403, 200, 200], [403, 403, 403, 403, 403, 200]),
    ("DELETE /api/v1/sign-ins", "", [403, 403, 204, 403, 204, 204], [403, 403, 403, 403, 403, 204]),
    ("DELETE /api/v1/sign-ins/{id}", "", [403, 403, 404, 403, 404, 404], [403, 403, 403, 403, 403, 404]),
    ("POST /api/v1/second-factor/secret", "", [403, 403, 200, 403, 200, 200], [403, 403, 403, 403, 403, 200]),
    ("POST /api/v1/second-factor", r#"{"password":"p","secret":"s","code":"1"}"#, [403; 6], [403; 6]),
    ("POST /api/v1/second-factor/remove", r#"{"code":"1"}"#, [403, 403, 404, 403, 404, 404], [403, 403, 403, 403, 403, 404]),
    ("GET /api/v1/settings", "", [403, 403, 403, 200, 200, 403], ADMINS),
    ("PATCH /api/v1/settings", "{}", [403, 403, 403, 403, 200, 403], ADMINS),
    ("GET /api/v1/accounts", "", [403, 403, 403, 200, 200, 403], ADMINS),
    ("POST /api/v1/accounts", r#"{"name":"n"}"#, [403, 403, 403, 403, 201, 403], ADMINS),
    ("GET /api/v1/accounts/{id}", "", [403, 403, 403, 200, 200, 403], ADMINS),
    ("PATCH /api/v1/accounts/{id}", r#"{"name":"m"}"#, [403, 403, 403, 403, 200, 403], ADMINS),
    ("POST /api/v1/accounts/{id}/invitation", "", [403, 403, 403, 403, 201, 403], ADMINS),
    ("POST /api/v1/accounts/{id}/takedown", "", [403, 403, 403, 403, 202, 403], ADMINS),
    ("DELETE /api/v1/accounts/{id}", "", [403, 403, 403, 403, 202, 403], ADMINS),
    ("GET /api/v1/domains", "", [200; 6], [200; 6]),
    ("POST /api/v1/domains", r#"{"host":"b.example","kind":"new"}"#, [403, 403, 403, 403, 201, 403], ADMINS),
    ("PATCH /api/v1/domains/{host}", "{}", [403, 403, 403, 403, 200, 403], ADMINS),
    ("DELETE /api/v1/domains/{host}", "", [403, 403, 403, 403, 204, 403], ADMINS),
    ("POST /api/v1/blocklist", r#"{"entries":["x.example"]}"#, [403, 403, 403, 403, 202, 403], ADMINS),
    ("GET /api/v1/blocklist", "", [403, 403, 403, 200, 200, 403], ADMINS),
    ("POST /api/v1/blocklist/remove", r#"{"entries":["x.example"]}"#, [403, 403, 403, 403, 200, 403], ADMINS),
    ("GET /api/v1/jobs/{id}", "", [403, 403, 403, 200, 200, 403], ADMINS),
    ("GET /api/v1/diagnostics", "", [403, 403, 403, 200, 200, 403], ADMINS),
    ("GET /api/v1/reports", "", [403, 403, 403, 200, 200, 403], ADMINS),
    ("DELETE /api/v1/reports/{id}", "", [403, 403, 403, 403, 204, 403], ADMINS),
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
    let routes = ROUTES.iter().filter_map(|(route, ..)| route.split_once(' '));
    let in_table: BTreeSet<_> = routes.map(|(method, path)| (method.to_owned(), path.to_owned())).collect();
    assert_eq!(in_table, documented_routes());
}

#[test]
fn the_openapi_document_changes_only_on_purpose() {
    insta::assert_snapshot!("openapi", shortstop_api::openapi().to_pretty_json().unwrap());
}

/// What the routes are tried on. `ids` has the `{id}` for each first segment.
struct Things {
    code: &'static str,
    ids: Value,
}

impl Things {
    async fn statuses(&self, route: &str, body: &'static str, callers: &[Client]) -> Vec<u16> {
        let (method, pattern) = route.split_once(' ').unwrap();
        let id =
            self.ids[pattern.split('/').nth(3).unwrap_or_default()].as_str().unwrap_or("blocklist-sweep");
        let mut path =
            pattern.replace("{code}", self.code).replace("{host}", "b.example").replace("{id}", id);
        path =
            path.replace("{tag}", "t").replace("blocklist-sweep/", &format!("{}/", text(&self.ids["bulk"])));
        path = path.replace("{account}", text(&self.ids["accounts"]));
        if route == "DELETE /api/v1/accounts/{id}" {
            path = format!(
                "/api/v1/accounts/{}?links_to={}",
                text(&self.ids["leaver"]),
                text(&self.ids["heir"])
            );
        }
        let mut statuses = Vec::new();
        for client in callers {
            statuses.push(client.send(method.parse().unwrap(), &path, body).await.status);
        }
        statuses
    }
}

pub async fn try_every_route(shortstop: &Deployment) {
    let Team { id: workspace, owner, .. } = Team::new(shortstop, "Empty", "owner").await;
    let (stranger, bystander) =
        (Person::new(shortstop, "stranger").await, Person::new(shortstop, "bystander").await);
    owner.own.post("/api/v1/workspaces", json!({ "name": "Other" })).await.is(201);
    let mut keys = Vec::new();
    for (client, scope) in [
        (&owner.own, "read_only"),
        (&owner.own, "create_only"),
        (&shortstop.admin, "read_only"),
        (&owner.own, "full"),
    ] {
        keys.push(client.post("/api/v1/keys", json!({ "name": scope, "scope": scope })).await.is(201));
    }
    let keyed = |index: usize| shortstop.visitor.with_key(text(&keys[index]["key"]));
    let (nobody, wrong) = (shortstop.visitor.clone(), shortstop.visitor.with_key("wrong"));
    let callers = [
        nobody,
        wrong,
        keyed(0),
        keyed(1),
        stranger.own,
        keyed(2),
        shortstop.admin.clone(),
        owner.own.clone(),
    ];
    owner.own.link("owned", json!({})).await;
    let leaver = Person::new(shortstop, "leaver").await;
    leaver.own.link("inherited", json!({})).await;
    shortstop.visitor.submit("/owned+", "note=phishing").await.is(200);
    let report = &shortstop.admin.get("/api/v1/reports").await.is(200)["reports"][0]["id"];
    let ids = json!({
        "keys": keys[3]["id"], "accounts": bystander.id, "leaver": leaver.id, "heir": owner.id, "workspaces": workspace, "reports": report,
        "bulk": owner.own.delete("/api/v1/tags/t").await.is(202)["id"],
    });

    let things = Things { code: "owned", ids };
    for (route, body, expected, _) in ROUTES {
        let without_a_key = if route.contains("/api/v1/") { [401, 403] } else { [200, 200] };
        assert_eq!(
            things.statuses(route, body, &callers).await,
            [&without_a_key[..], expected].concat(),
            "{route}"
        );
    }
}

async fn each_route_answers_each_kind_of_caller_as_the_table_says(host: Host) {
    try_every_route(&Deployment::start(host).await).await;
}

async fn each_route_answers_each_role_as_the_table_says(host: Host) {
    let shortstop = &Deployment::start(host).await;
    let (team, other) =
        (Team::new(shortstop, "Team", "owner").await, Team::new(shortstop, "Other", "outsider").await);
    other.set_role(&team.owner, "editor").await;
    let (former, suspended) =
        (team.add(shortstop, "former", "owner").await, team.add(shortstop, "suspended", "owner").await);
    let (viewer, editor) =
        (team.add(shortstop, "viewer", "viewer").await, team.add(shortstop, "editor", "editor").await);
    team.owner.own.delete(&team.member(&former.0.id)).await.is(204);
    shortstop
        .admin
        .patch(&format!("/api/v1/accounts/{}", suspended.0.id), json!({ "suspended": true }))
        .await
        .is(200);
    let (outsider, owner) =
        (other.key(&other.owner, json!({})).await, team.key(&team.owner, json!({})).await);
    let spare = owner.post("/api/v1/keys", json!({ "name": "spare", "service": true })).await.is(201);
    owner.link("shared", json!({})).await;
    let bulk = owner.delete("/api/v1/tags/t").await.is(202);
    let roaming = team.owner.own.within(&team.id);
    let callers =
        [former.1, suspended.1, outsider, viewer.1, team.service_key().await, editor.1, owner, roaming];
    let bystander = Person::new(shortstop, "bystander").await;
    let ids = json!({ "keys": spare["id"], "accounts": bystander.id, "leaver": bystander.id, "heir": team.id, "workspaces": team.id, "bulk": bulk["id"] });

    let things = Things { code: "shared", ids };
    for (route, body, _, expected) in ROUTES {
        let shut_out = if route.contains("/api/v1/") { [403, 403] } else { [200, 200] };
        assert_eq!(
            things.statuses(route, body, &callers).await,
            [&shut_out[..], expected].concat(),
            "{route}"
        );
    }
}

async fn what_is_no_route_gets_a_problem(host: Host) {
    let shortstop = Deployment::start(host).await;
    shortstop.admin.get("/api/v2/links").await.is_problem(404, "no_route");
    shortstop.admin.put("/api/v1/links", json!({})).await.is_problem(405, "wrong_method");
    assert_eq!(shortstop.visitor.get("/api/v1/links").await.header("www-authenticate"), "Bearer");
}

on_both_hosts!(
    each_route_answers_each_kind_of_caller_as_the_table_says,
    each_route_answers_each_role_as_the_table_says,
    what_is_no_route_gets_a_problem,
);
