//! Codes with slashes: who may have them, how they are reached, and how they move.

use futures_util::future::join_all;
use serde_json::{Value, json};
use shortstop_tests::deployment::{Deployment, Host};
use shortstop_tests::eventually;
use shortstop_tests::team::{Team, text};

async fn a_code_with_slashes_is_forgiven_as_any_other_and_named_escaped(host: Host) {
    let shortstop = Deployment::start(host).await;
    let (admin, visitor) = (&shortstop.admin, &shortstop.visitor);
    let link = admin.link("HR/Größe", json!({ "url": "example.com/hr" })).await;
    assert_eq!(link["short_url"], format!("{}/HR/Gr%C3%B6%C3%9Fe", shortstop.url));
    let paths =
        "/HR/Größe /hr/größe/ /HR/GRÖSSE). /hr/gro\u{308}ße%E2%80%8B /hr%2Fgröße /hr/größe&utm_source=x";
    for path in paths.split(' ') {
        visitor.get(path).await.leads_to("https://example.com/hr");
    }
    for path in ["/hr", "/hr/größe/more", "/hr/other"] {
        visitor.get(path).await.is(404);
    }
    assert!(visitor.get("/hr/größe+").await.text().contains("href=\"/HR/Gr%C3%B6%C3%9Fe\""));
    assert_eq!(shortstop.stats_after(admin, "/api/v1/links/HR%2FGröße/stats", 6).await["clicks"], 6);
    for query in ["q=hr/grösse".into(), format!("q={}/hr/größe", shortstop.url), "near=hr-grösse".into()]
    {
        assert_eq!(admin.codes(&query).await, ["HR/Größe"], "{query}");
    }
    admin.edit("HR%2FGröße", json!({ "url": "example.com/new" })).await.is(200);
    shortstop.propagate();
    visitor.get("/hr/größe").await.leads_to("https://example.com/new");
    admin.delete("/api/v1/links/HR%2FGröße").await.is(204);
    shortstop.propagate();
    visitor.get("/hr/größe").await.is(410);

    for alias in ["App/x", "api/v1", "robots.txt/x", "REST/v3/x", "rest/health"] {
        admin.create(json!({ "url": "example.com", "alias": alias })).await.is_problem(400, "reserved_alias");
    }
    admin.link("rest", json!({ "forward_path": true })).await;
    visitor.get("/rest/v4").await.leads_to("https://example.com/rest/v4");
    visitor.get("/rest/v3/short-urls").await.is(404);
}

async fn a_first_segment_goes_to_one_of_those_who_race_for_it(host: Host) {
    let shortstop = Deployment::start(host).await;
    let owners = [shortstop.admin.clone(), shortstop.account("Rival").await.0];
    let create = |number: usize| {
        let alias = format!("{}/{number}", ["docs", "Docs", "DOCS"][number % 3]);
        owners[number % 2].create(json!({ "url": "example.com", "alias": alias }))
    };
    let statuses: Vec<_> = join_all((0..16).map(create)).await.iter().map(|reply| reply.status).collect();
    assert!(statuses == [201, 409].repeat(8) || statuses == [409, 201].repeat(8), "{statuses:?}");
    let (winner, loser) =
        if statuses[0] == 201 { (&owners[0], &owners[1]) } else { (&owners[1], &owners[0]) };
    for mut taken in
        [json!({ "alias": "docs" }), json!({ "alias": "dOcs" }), json!({ "path_prefix": "docs" })]
    {
        taken["url"] = json!("example.org");
        loser.create(taken).await.is_problem(409, "alias_taken");
    }
    winner.link("docs", json!({})).await;
}

async fn a_generated_code_can_have_a_prefix_and_be_made_for_print(host: Host) {
    let shortstop = Deployment::start(host).await;
    let create = async |mut options: Value| {
        options["url"] = json!("example.com/x");
        shortstop.admin.create(options).await
    };
    let plain = create(json!({ "reuse": true })).await.is(201);
    let prefixed = create(json!({ "reuse": true, "path_prefix": "/SMS/" })).await.is(201);
    assert_eq!(text(&prefixed["code"]).strip_prefix("SMS/").unwrap().len(), 7);
    assert_eq!(
        create(json!({ "reuse": true, "path_prefix": "SMS" })).await.is(200)["code"],
        prefixed["code"]
    );
    shortstop.visitor.get(&format!("/{}", text(&prefixed["code"]))).await.leads_to("https://example.com/x");

    let printed = create(json!({ "reuse": true, "path_prefix": "SMS", "code_style": "print" })).await.is(201);
    let code = text(&printed["code"]);
    assert!(code.len() == 14 && code[4..].chars().all(|c| "34679acdefhjkmnptwxy".contains(c)), "{code}");
    assert!(
        printed["expires_at"].is_null()
            && prefixed["expires_at"].is_string()
            && plain["expires_at"].is_string()
    );
    for typed in [code.to_uppercase(), code.to_lowercase()] {
        shortstop.visitor.get(&format!("/{typed}")).await.leads_to("https://example.com/x");
    }
    for (options, code) in [
        (json!({ "alias": "a", "path_prefix": "b" }), "invalid_field"),
        (json!({ "alias": "a", "code_style": "print" }), "invalid_field"),
        (json!({ "path_prefix": "1/2/3/4/5/6/7/8" }), "invalid_field"),
        (json!({ "path_prefix": "a b" }), "invalid_alias"),
        (json!({ "path_prefix": "app" }), "reserved_alias"),
    ] {
        create(options).await.is_problem(400, code);
    }
}

async fn codes_that_share_a_first_segment_move_together(host: Host) {
    let shortstop = Deployment::start(host).await;
    let team = Team::new(&shortstop, "Team", "owner").await;
    let (own, shared) = (&team.owner.own, &team.owner.own.within(&team.id));
    for alias in ["HR", "hr/a", "hr/B", "Hr/b/c", "hrx/a"] {
        own.link(alias, json!({})).await;
    }
    shortstop.visitor.get("/hr/b").await.is(302);
    shortstop.stats_after(own, "/api/v1/stats", 1).await;
    own.post("/api/v1/links/hr%2Fa/move", json!({ "workspace": "Team" })).await.is(200);
    assert_eq!(own.codes("").await, ["hrx/a"]);
    assert_eq!(shared.codes("").await.len(), 4);
    assert_eq!(shared.get("/api/v1/stats").await.is(200)["clicks"], 1);
    own.create(json!({ "url": "example.com", "alias": "hr/d" })).await.is_problem(409, "alias_taken");
    shared.link("hr/d", json!({})).await;

    // More than one request moves, and with no code at the segment itself.
    let links = vec![json!({ "url": "example.com", "path_prefix": "sms" }); 230];
    let made = shared.post("/api/v1/batch", json!({ "links": links })).await.is(200);
    let code = text(&made["results"][229]["link"]["code"]).replace('/', "%2F");
    shared.post(&format!("/api/v1/links/{code}/move"), json!({ "workspace": team.owner.id })).await.is(200);
    if host == Host::Lambda {
        shortstop.stack().run_jobs().await;
    }
    eventually("all have moved", async || (own.codes("q=sms/").await.len() == 230).then_some(())).await;
    assert_eq!(shared.codes("").await.len(), 5);
}

async fn no_race_with_a_move_splits_a_first_segment(host: Host) {
    let shortstop = Deployment::start(host).await;
    let team = Team::new(&shortstop, "One", "owner").await;
    let own = &team.owner.own;
    own.post("/api/v1/workspaces", json!({ "name": "Other" })).await.is(201);
    let move_to = async |code: String, to: &str| {
        own.post(&format!("/api/v1/links/{code}/move"), json!({ "workspace": to })).await.status
    };
    let owner_of = async |code: String| {
        shortstop.admin.get(&format!("/api/v1/links/{code}")).await.json()["owner"].take()
    };
    for n in 0..8 {
        for alias in [format!("a{n}"), format!("b{n}/x"), format!("b{n}/y")] {
            own.link(&alias, json!({})).await;
        }
        let below = own.create(json!({ "url": "example.com", "alias": format!("a{n}/x") }));
        let (moved, made) = tokio::join!(move_to(format!("a{n}"), "One"), below);
        let expected = if made.status == 201 { json!(team.id) } else { Value::Null };
        assert_eq!((moved, owner_of(format!("a{n}%2Fx")).await), (200, expected));

        let statuses =
            tokio::join!(move_to(format!("b{n}%2Fx"), "One"), move_to(format!("b{n}%2Fy"), "Other"));
        assert!(statuses.0 == 200 || statuses.1 == 200, "{statuses:?}");
        assert_eq!(owner_of(format!("b{n}%2Fx")).await, owner_of(format!("b{n}%2Fy")).await);
    }
}

on_both_hosts!(
    no_race_with_a_move_splits_a_first_segment,
    a_code_with_slashes_is_forgiven_as_any_other_and_named_escaped,
    a_first_segment_goes_to_one_of_those_who_race_for_it,
    a_generated_code_can_have_a_prefix_and_be_made_for_print,
    codes_that_share_a_first_segment_move_together,
);
