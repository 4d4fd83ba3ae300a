//! The template's policies and routes, against what the functions really do.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use serde_json::{Value, json};
use shortstop_tests::deployment::{Deployment, Host};
use shortstop_tests::proxy::{Call, Proxy};
use shortstop_tests::s3::Request;
use shortstop_tests::template::{self, list, texts};

use crate::{abuse, permissions};

/// A function, an action, and a resource as the template writes it.
type Grant = (String, String, String);

fn needed_for(call: &Call) -> Vec<Grant> {
    let index = call.request["IndexName"].as_str().map_or_default(|index| format!("/index/{index}"));
    let resource = format!("${{Table.Arn}}${{RestoredTableSuffix}}{index}");
    let action_of = |item: &Value| format!("{}Item", item.as_object().unwrap().keys().next().unwrap());
    let actions = match call.operation.as_str() {
        "TransactWriteItems" => list(&call.request["TransactItems"]).iter().map(action_of).collect(),
        operation => vec![operation.to_owned()],
    };
    actions
        .into_iter()
        .map(|action| (call.caller.clone(), format!("dynamodb:{action}"), resource.clone()))
        .collect()
}

fn partitions_read(call: &Call) -> Vec<&str> {
    let keys = match call.request["RequestItems"].as_object() {
        Some(tables) => {
            tables.values().flat_map(|table| list(&table["Keys"])).map(|key| &key["pk"]).collect()
        }
        None => vec![&call.request["ExpressionAttributeValues"][":pk"]],
    };
    keys.into_iter().map(|key| key["S"].as_str().unwrap()).collect()
}

fn granted() -> BTreeSet<Grant> {
    let mut grants = BTreeSet::new();
    for (binary, function) in template::functions() {
        for statement in list(&function["Policies"]).iter().flat_map(|policy| list(&policy["Statement"])) {
            for action in
                texts(&statement["Action"]).into_iter().filter(|action| action.starts_with("dynamodb:"))
            {
                grants.insert((
                    binary.to_owned(),
                    action.to_owned(),
                    statement["Resource"].as_str().unwrap().to_owned(),
                ));
            }
        }
    }
    grants
}

#[tokio::test]
async fn each_function_is_allowed_exactly_the_calls_that_it_makes() {
    let (proxy, is_down) = (Proxy::start().await, Arc::new(AtomicBool::new(false)));
    let web_risk = abuse::web_risk(is_down.clone()).await;
    let settings = [
        ("SHORTSTOP_WEB_RISK_KEY", "risk-key"),
        ("SHORTSTOP_WEB_RISK_URL", &web_risk.url),
        ("SHORTSTOP_CODE_STRATEGY", "counter"),
    ];
    let shortstop = Deployment::through(Host::Lambda, Some(&proxy.url), &settings).await;
    permissions::try_every_route(&shortstop).await;
    is_down.store(true, SeqCst);
    shortstop.admin.link("Capitals", json!({ "reuse": true })).await;
    is_down.store(false, SeqCst);
    shortstop.visitor.get("/Capitals").await.is(302);
    shortstop.admin.post("/api/v1/links", json!({ "url": "example.com/again", "reuse": true })).await.is(201);
    for code in ["Capitals/below", "Capitals/below/it"] {
        shortstop.admin.link(code, json!({ "forward_path": true })).await;
        shortstop.visitor.get(&format!("/{code}/x")).await.is(302);
        shortstop.visitor.get(&format!("/{code}/y")).await.is(302);
    }
    shortstop.visitor.get("/.well-known/assetlinks.json").await.is(404);
    shortstop.visitor.get("/inherited").await.is(302);
    shortstop.account("Lister").await.0.get("/api/v1/links").await.is(200);
    // Too many for the request itself to change.
    let many = vec![json!({ "url": "example.com", "tags": ["many"] }); 201];
    shortstop.admin.post("/api/v1/batch", json!({ "links": many })).await.is(200);
    shortstop
        .admin
        .post("/api/v1/bulk", json!({ "filter": { "tag": "many" }, "change": { "title": "T" } }))
        .await
        .is(202);
    shortstop.stack().deliver_logs().await;
    shortstop.stack().run_jobs().await;

    // Cold, each of those that search reads the files that the jobs have written.
    shortstop.propagate();
    shortstop.admin.get("/api/v1/links").await.is(200);
    shortstop.admin.get("/api/v1/tags").await.is(200);
    shortstop.admin.post("/api/v1/links", json!({ "url": "example.com/again", "reuse": true })).await.is(200);
    let requests = shortstop.stack().s3.contents.lock().requests.clone();
    assert!(
        ["create", "list", "manage", "jobs", "clicks"]
            .iter()
            .all(|function| requests.iter().any(|request| request.caller == *function))
    );
    for Request { caller, action, .. } in requests {
        let (_, function) = template::functions().find(|(binary, _)| *binary == caller).unwrap();
        let statements = list(&function["Policies"][0]["Statement"]);
        assert!(
            statements.iter().any(|statement| texts(&statement["Action"]).contains(&action)),
            "{caller} {action}"
        );
    }

    let calls = proxy.take_calls();
    assert_eq!(calls.iter().flat_map(needed_for).collect::<BTreeSet<_>>(), granted());
    let writing = &template::properties("ListFunction")["Policies"][0]["Statement"][2]["Condition"];
    assert_eq!(
        texts(&writing["ForAllValues:StringLike"]["dynamodb:LeadingKeys"]),
        ["key-use#*", "catalog-updates"]
    );
    for write in calls
        .iter()
        .filter(|call| call.caller == "list")
        .flat_map(|call| list(&call.request["TransactItems"]))
    {
        let partition = write["Put"]["Item"]["pk"]["S"].as_str().unwrap();
        assert!(partition.starts_with("key-use#") || partition == "catalog-updates", "{write}");
    }
    let condition = &template::properties("RedirectFunction")["Policies"][0]["Statement"][0]["Condition"];
    let patterns = texts(&condition["ForAllValues:StringLike"]["dynamodb:LeadingKeys"]);
    for key in calls.iter().filter(|call| call.caller == "redirect").flat_map(partitions_read) {
        assert!(
            patterns.iter().any(|pattern| pattern
                .strip_suffix('*')
                .map_or(key == *pattern, |prefix| key.starts_with(prefix))),
            "{key}"
        );
    }
}

#[test]
fn the_template_sends_each_route_to_its_function() {
    let documented = permissions::documented_routes();
    for (method, path) in &documented {
        let expected = match (method.as_str(), path.as_str()) {
            ("POST", "/api/v1/links" | "/api/v1/batch" | "/api/v1/import") => "create",
            ("GET", "/api/v1/links") => "list",
            _ => "manage",
        };
        assert_eq!(template::function_for(method, path), expected, "{method} {path}");
    }
    let events =
        template::functions().flat_map(|(_, function)| function["Events"].as_object().unwrap().values());
    for route in events.map(|event| &event["Properties"]) {
        if let Some(path) = route["Path"].as_str().filter(|path| path.starts_with("/api/v1")) {
            assert!(documented.contains(&(route["Method"].as_str().unwrap().into(), path.into())), "{route}");
        }
    }
    for (method, path, expected) in [
        ("GET", "/sale", "redirect"),
        ("HEAD", "/sale/", "redirect"),
        ("GET", "/", "redirect"),
        ("GET", "/apple", "redirect"),
        ("POST", "/sale", "manage"),
        ("GET", "/app", "manage"),
        ("GET", "/app/links", "manage"),
    ] {
        assert_eq!(template::function_for(method, path), expected, "{method} {path}");
    }
}
