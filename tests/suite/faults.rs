//! The functions against a DynamoDB that misbehaves.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use rand::{RngExt, SeedableRng};
use serde_json::json;
use shortstop_shared::link::Link;
use shortstop_tests::deployment::{Deployment, Host};
use shortstop_tests::eventually;
use shortstop_tests::proxy::{Fault, Proxy};

async fn behind_a_proxy(host: Host) -> (Deployment, Proxy) {
    let proxy = Proxy::start().await;
    (Deployment::through(host, Some(&proxy.url), &[]).await, proxy)
}

/// Gives about a third of all calls a fault, and counts each kind.
fn misbehave(proxy: &Proxy) -> Arc<Mutex<HashMap<Fault, u32>>> {
    let (injected, mut rng) = (Arc::new(Mutex::new(HashMap::new())), rand::rngs::StdRng::seed_from_u64(7));
    let counts = injected.clone();
    let mut calls = 0;
    proxy.inject(move |_| {
        calls += 1;
        let common = [
            Fault::Throttle,
            Fault::Error,
            Fault::LostAnswer,
            Fault::Conflict,
            Fault::StaleRead,
            Fault::ForgottenToken,
        ];
        // Each hang costs a timeout, so there are few.
        let fault = if calls % 200 == 100 { Fault::Hang } else { *common.get(rng.random_range(0..18))? };
        *counts.lock().entry(fault).or_default() += 1;
        Some(fault)
    });
    injected
}

async fn creates_survive_every_fault(count: usize) {
    let (shortstop, proxy) = behind_a_proxy(Host::Lambda).await;
    let (owner, _) = shortstop.account("Owner").await;
    let injected = misbehave(&proxy);
    // No request has an idempotency key or is sent twice, so only the store's own care is on trial.
    let create = async |n: usize| {
        let alias = n.is_multiple_of(2).then(|| format!("a{n}"));
        owner.create(json!({ "url": format!("https://example.com/{n}"), "alias": alias })).await
    };
    let replies: Vec<_> = stream::iter(0..count).map(create).buffer_unordered(12).collect().await;
    proxy.heal();

    assert_eq!(injected.lock().len(), 7, "{injected:?}");
    let (made, refused): (Vec<_>, Vec<_>) = replies.iter().partition(|reply| reply.status == 201);
    assert!(refused.iter().all(|reply| reply.status == 503) && refused.len() <= count / 200, "{refused:?}");
    let records = shortstop.records().await;
    let links: Vec<Link> =
        records.iter().filter(|record| record.is::<Link>()).map(|record| record.read().unwrap()).collect();
    assert_eq!(
        links.iter().map(|link| &link.url).collect::<HashSet<_>>().len(),
        links.len(),
        "a link was made twice"
    );
    assert_eq!(records.iter().filter(|record| record.kind == "claim").count(), links.len());
    let stored: HashSet<_> = links.iter().map(|link| json!([link.key.1, link.url])).collect();
    assert!(
        made.iter()
            .map(|reply| reply.json())
            .all(|link| stored.contains(&json!([link["code"], link["url"]]))),
        "a link was lost"
    );
    println!("{} made, {} refused with 503; faults: {injected:?}", made.len(), refused.len());
}

#[tokio::test]
async fn three_hundred_creates_survive_every_fault() {
    creates_survive_every_fault(300).await;
}

#[tokio::test]
#[ignore = "takes minutes"]
async fn ten_thousand_creates_survive_every_fault() {
    creates_survive_every_fault(10_000).await;
}

#[tokio::test]
async fn a_write_whose_answer_is_lost_takes_effect_once_even_if_its_token_is_forgotten() {
    let (shortstop, proxy) = behind_a_proxy(Host::Lambda).await;
    for (alias, on_resend) in [("remembered", None), ("forgotten", Some(Fault::ForgottenToken))] {
        let mut sent = HashSet::new();
        proxy.inject(move |call| match call.request["ClientRequestToken"].as_str() {
            Some(token) if sent.insert(token.to_owned()) => Some(Fault::LostAnswer),
            Some(_) => on_resend,
            None => Some(Fault::StaleRead),
        });
        shortstop.admin.link(alias, json!({ "max_clicks": 2 })).await;
        assert_eq!(shortstop.admin.edit(alias, json!({ "title": "Once" })).await.is(200)["revision"], 2);
        for status in [303, 303, 410] {
            shortstop.visitor.submit(&format!("/{alias}"), "").await.is(status);
        }
    }
}

#[tokio::test]
async fn a_cancelled_transaction_succeeds_even_if_its_token_keeps_the_cancellation() {
    let (shortstop, proxy) = behind_a_proxy(Host::Lambda).await;
    let mut conflicts = 0..3;
    proxy.inject(move |call| {
        (call.operation == "TransactWriteItems" && conflicts.next().is_some()).then_some(Fault::Conflict)
    });
    shortstop.admin.link("contended", json!({})).await;
    shortstop.visitor.get("/contended").await.is(302);
}

#[tokio::test]
async fn a_click_limit_is_exact_when_answers_are_lost_in_a_race() {
    let (shortstop, proxy) = behind_a_proxy(Host::Lambda).await;
    shortstop.admin.link("ten", json!({ "max_clicks": 10 })).await;
    let mut sent = HashSet::new();
    proxy.inject(move |call| {
        sent.insert(call.request["ClientRequestToken"].as_str()?.to_owned()).then_some(Fault::LostAnswer)
    });
    let replies = join_all((0..40).map(|_| shortstop.visitor.submit("/ten", ""))).await;
    assert_eq!(replies.iter().filter(|reply| reply.status == 303).count(), 10);
}

#[tokio::test]
async fn while_the_store_hangs_cached_links_redirect_and_few_visitors_wait() {
    let (shortstop, proxy) = behind_a_proxy(Host::Lambda).await;
    shortstop.admin.link("cached", json!({})).await;
    shortstop.admin.link("unseen", json!({})).await;
    shortstop.visitor.get("/cached").await.is(302);

    proxy.inject(|_| Some(Fault::Hang));
    // Long enough for the cached copy to need confirming.
    tokio::time::sleep(shortstop_shared::directory::FRESH_FOR.unsigned_abs()).await;
    proxy.take_calls();
    let mut waited = 0;
    for _ in 0..25 {
        let stale = shortstop.visitor.get("/cached").await;
        stale.leads_to("https://example.com/cached");
        assert_eq!(stale.header("cache-control"), "s-maxage=5, stale-if-error=295");
        shortstop.visitor.get("/unseen").await.is(503);
        waited += usize::from(!proxy.take_calls().is_empty());
    }
    assert!((1..=4).contains(&waited), "{waited} rounds waited for the store");
    shortstop.admin.create(json!({ "url": "example.com" })).await.is_problem(503, "store_unavailable");

    proxy.heal();
    eventually("it recovers", async || (shortstop.visitor.get("/unseen").await.status == 302).then_some(()))
        .await;
}

#[tokio::test]
async fn with_warm_caches_a_create_is_one_call_and_a_redirect_one_read_or_none() {
    let (shortstop, proxy) = behind_a_proxy(Host::Lambda).await;
    shortstop.admin.post("/api/v1/blocklist", json!({ "entries": ["evil.example"] })).await.is(202);
    shortstop.admin.link("warm", json!({})).await;
    shortstop.visitor.get("/warm").await.is(302);
    let operations = || proxy.take_calls().into_iter().map(|call| call.operation).collect::<Vec<_>>();
    operations();

    let link = shortstop.admin.create(json!({ "url": "https://example.com/b" })).await.is(201);
    let calls = proxy.take_calls();
    // The claim and the link; and a check of the code's plain form, unless it is that already.
    let items = 2 + usize::from(link["code"].as_str().unwrap().contains(char::is_uppercase));
    assert_eq!((calls.len(), calls[0].request["TransactItems"].as_array().unwrap().len()), (1, items));
    let path = format!("/{}", link["code"].as_str().unwrap());
    shortstop.visitor.get(&path).await.is(302);
    assert_eq!(operations(), ["Query"]);
    shortstop.visitor.get(&path).await.is(302);
    assert_eq!(operations(), [""; 0]);
}

#[tokio::test]
async fn a_read_that_sees_half_a_transaction_makes_no_second_link_and_no_wrong_redirect() {
    let (shortstop, proxy) = behind_a_proxy(Host::Lambda).await;
    let body = json!({ "url": "https://example.com", "reuse": true });
    let first = shortstop.admin.create(body.clone()).await.is(201);
    let mut is_first = true;
    proxy.inject(move |call| {
        (call.operation == "Query" && std::mem::take(&mut is_first)).then_some(Fault::NotYetVisible)
    });
    assert_eq!(shortstop.admin.create(body).await.is(200), first);

    // Without the directory, a host that is new to the function could be any domain's.
    let path = format!("/{}", first["code"].as_str().unwrap());
    shortstop.visitor.get(&path).await.is(302);
    proxy.inject(|call| call.request.to_string().contains(r#""S":"domains""#).then_some(Fault::Error));
    shortstop.visitor.with("host", "new.example").get(&path).await.is(503);
}
