//! Who may open each page, and send each form.

use serde_json::json;
use shortstop_tests::deployment::{Deployment, Host};
use shortstop_tests::team::{Team, text};

use super::{User, encoded};

/// Sent to the sign-in page, which a form that succeeds never is.
const OUT: u16 = 401;
const MEMBERS: [u16; 7] = [OUT, 404, 404, 200, 200, 200, 200];
const EDITORS_FORM: [u16; 7] = [OUT, 404, 404, 403, 303, 303, 303];
const ADMIN_PAGE: [u16; 7] = [OUT, 404, 404, 403, 403, 403, 200];
const ADMIN_FORM: [u16; 7] = [OUT, 404, 404, 403, 403, 403, 303];

/// Each route, a form, and the status in a workspace for: a suspended account, a former member, another
/// workspace's owner, a viewer, an editor, an owner, and an admin who is no member and stays outside it.
/// A service key, like any key, is not signed in.
#[rustfmt::skip]
const ROUTES: &[(&str, &str, [u16; 7])] = &[
    ("GET /app", "", MEMBERS),
    ("POST /app", "url=example.com", EDITORS_FORM),
    ("GET /app/links/{code}", "", MEMBERS),
    ("GET /app/links/{code}/edit", "", MEMBERS),
    ("GET /app/links/{code}/history", "", MEMBERS),
    ("GET /app/links/{code}/qr", "", MEMBERS),
    ("GET /app/links/{code}/route", "", MEMBERS),
    ("GET /app/go", "", [OUT, 404, 404, 303, 303, 303, 303]),
    ("GET /app/opensearch.xml", "", [200; 7]),
    ("POST /app/links/{code}/edit", "url=example.com/new&was.url=x", [OUT, 404, 404, 403, 303, 303, 403]),
    ("POST /app/links/{code}", "action=pause", [OUT, 404, 404, 403, 303, 303, 403]),
    ("POST /app/links/{code}", "action=lift", ADMIN_FORM),
    ("GET /app/bulk", "", [OUT, 404, 404, 303, 303, 303, 303]),
    ("POST /app/bulk", "action=Tag&scope=all&add_tags=t&step=apply", EDITORS_FORM),
    ("GET /app/tags", "", MEMBERS),
    ("POST /app/tags", "action=remove&tag=t", EDITORS_FORM),
    ("GET /app/jobs", "", MEMBERS),
    ("GET /app/jobs/{id}", "", [OUT, 404, 404, 404, 404, 200, 200]),
    ("POST /app/jobs/{id}", "", [OUT, 404, 404, 404, 404, 303, 404]),
    ("GET /app/overview", "", MEMBERS),
    ("GET /app/transfer", "", MEMBERS),
    ("POST /app/transfer/preview", "example.com", MEMBERS),
    ("POST /app/transfer/import", "example.com", [OUT, 404, 404, 403, 200, 200, 200]),
    ("POST /app/transfer/compare", "code,title\nshared,New", [OUT, 404, 404, 403, 200, 200, 200]),
    ("POST /app/transfer/update", "[]", [OUT, 404, 404, 403, 200, 200, 200]),
    ("GET /app/transfer/export", "", MEMBERS),
    ("GET /app/keys", "", MEMBERS),
    ("POST /app/keys", "action=create&name=k&scope=full", MEMBERS),
    ("POST /app/keys", "action=create&name=k&scope=full&service=on", [OUT, 404, 404, 403, 403, 200, 400]),
    ("GET /app/workspaces", "", MEMBERS),
    ("POST /app/workspaces", "name=New", [OUT, 404, 404, 303, 303, 303, 303]),
    ("GET /app/workspaces/{id}", "", MEMBERS),
    ("POST /app/workspaces/{id}", "action=set-member&account=outsider@example.org&role=none", [OUT, 404, 404, 400, 400, 400, 400]),
    ("POST /app/workspaces/{id}", "action=set-member&account=viewer@example.org&role=viewer", [OUT, 404, 404, 403, 403, 303, 303]),
    ("POST /app/workspaces/{id}", "action=remove-member&account=suspended@example.org", [OUT, 404, 404, 403, 403, 303, 404]),
    ("POST /app/workspaces/{id}", "action=save&name=Renamed&was.name=x", [OUT, 404, 404, 403, 403, 303, 303]),
    ("POST /app/workspaces/{id}", "action=save&links_per_hour=99&was.links_per_hour=x", ADMIN_FORM),
    ("POST /app/workspaces/{id}", "action=delete", [OUT, 404, 404, 403, 403, 409, 409]),
    ("GET /app/audit", "", [OUT, 404, 404, 403, 403, 200, 200]),
    ("GET /app/audit/export", "", [OUT, 404, 404, 403, 403, 200, 200]),
    ("POST /app/links/{code}", "action=move&to=Personal", [OUT, 404, 404, 403, 403, 303, 403]),
    ("POST /app/workspaces/{id}", "action=take-down", ADMIN_FORM),
    ("GET /app/accounts", "", ADMIN_PAGE),
    ("POST /app/accounts", "name=n&email=n@example.org", ADMIN_PAGE),
    ("GET /app/accounts/{id}", "", ADMIN_PAGE),
    ("POST /app/accounts/{id}", "action=remove-factor", ADMIN_FORM),
    ("GET /app/reports", "", ADMIN_PAGE),
    ("POST /app/reports", "action=find&link=shared", ADMIN_FORM),
    ("GET /app/blocklist", "", ADMIN_PAGE),
    ("POST /app/blocklist", "action=block&entries=x.example", ADMIN_PAGE),
    ("GET /app/domains", "", ADMIN_PAGE),
    ("POST /app/domains", "host=b.example&kind=new", ADMIN_FORM),
    ("GET /app/domains/{host}", "", ADMIN_PAGE),
    ("POST /app/domains/{host}", "action=remove&host=b.example", ADMIN_FORM),
    ("GET /app/settings", "", ADMIN_PAGE),
    ("POST /app/settings", "action=turn-off", ADMIN_FORM),
    ("GET /app/password", "", MEMBERS),
    ("POST /app/password", "present=wrong", [OUT, 404, 404, 403, 403, 403, 403]),
    ("GET /app/security", "", MEMBERS),
    ("POST /app/security", "action=end-others", [OUT, 404, 404, 303, 303, 303, 303]),
    ("GET /app/security/second-factor", "", MEMBERS),
    ("POST /app/security/second-factor", "password=wrong", [OUT, 404, 404, 403, 403, 403, 403]),
    ("GET /app/sign-in", "", [200, 303, 303, 303, 303, 303, 303]),
    ("POST /app/sign-in", "email=a@example.org&password=wrong", [403; 7]),
    ("GET /app/sign-in/code", "", [OUT; 7]),
    ("POST /app/sign-in/code", "code=1", [OUT; 7]),
    ("GET /app/sso", "", [404; 7]),
    ("GET /app/sso/callback", "", [404; 7]),
    ("GET /app/welcome", "", [410; 7]),
    ("POST /app/welcome", "", [410; 7]),
    ("POST /app/zone", "", [204; 7]),
    ("GET /app/assets/{name}", "", [200; 7]),
    ("POST /app/sign-out", "", [OUT, 404, 404, OUT, OUT, OUT, OUT]),
];

async fn each_page_answers_each_role_as_the_table_says(host: Host) {
    let shortstop = &Deployment::start(host).await;
    let (team, other) =
        (Team::new(shortstop, "Team", "owner").await, Team::new(shortstop, "Other", "outsider").await);
    let mut people = Vec::new();
    for (name, role) in
        [("suspended", "owner"), ("former", "owner"), ("viewer", "viewer"), ("editor", "editor")]
    {
        people.push(team.add(shortstop, name, role).await.0);
    }
    let mut users = Vec::new();
    for person in [&people[0], &people[1], &other.owner, &people[2], &people[3], &team.owner] {
        users.push((User::of(shortstop, person).await, team.id.as_str()));
    }
    users.push((User::admin(shortstop).await, ""));
    shortstop
        .admin
        .patch(&format!("/api/v1/accounts/{}", people[0].id), json!({ "suspended": true }))
        .await
        .is(200);
    team.owner.own.delete(&team.member(&people[1].id)).await.is(204);
    let service = team.service_key().await;
    assert_eq!(text(&service.link("shared", json!({})).await["owner"]), team.id);
    assert_eq!(service.get("/app").await.header("location"), "/app/sign-in");
    let change = json!({ "filter": { "codes": "shared" }, "change": { "title": "Ours" } });
    let job = service.post("/api/v1/bulk", change).await.is(202);

    let path_of = |pattern: &str| {
        let id = if pattern.contains("workspaces") { &team.id } else { &people[1].id };
        pattern
            .replace("jobs/{id}", &format!("jobs/{}", text(&job["id"])))
            .replace("{code}", "shared")
            .replace("{host}", "b.example")
            .replace("{name}", "a.app.css")
            .replace("{id}", id)
    };
    for pattern in shortstop_dashboard::paths() {
        for method in ["GET", "POST"]
            .into_iter()
            .filter(|method| ROUTES.iter().all(|row| row.0 != format!("{method} {pattern}")))
        {
            let reply = shortstop.visitor.send(method.parse().unwrap(), &path_of(pattern), "").await;
            assert_eq!(reply.status, 405, "{method} {pattern} is missing from the table");
        }
    }
    let mut differences = Vec::new();
    for (route, form, expected) in ROUTES {
        let ((method, pattern), mut statuses) = (route.split_once(' ').unwrap(), Vec::new());
        for (user, workspace) in &users {
            let body = match pattern.starts_with("/app/transfer") {
                true => form.to_string(),
                false => format!("{form}&{}", encoded(&[("form_token", &user.form_token)])),
            };
            let path = format!("{}?workspace={workspace}&name=a.csv", path_of(pattern));
            let browser = user.browser.with("x-form-token", &user.form_token);
            let reply = browser
                .send(method.parse().unwrap(), &path, if method == "GET" { String::new() } else { body })
                .await;
            statuses.push(if reply.header("location").starts_with("/app/sign-in") {
                OUT
            } else {
                reply.status
            });
        }
        differences.extend((statuses != expected).then(|| format!("{route} {form}: {statuses:?}")));
    }
    assert!(differences.is_empty(), "{differences:#?}");
}

on_both_hosts!(each_page_answers_each_role_as_the_table_says);
