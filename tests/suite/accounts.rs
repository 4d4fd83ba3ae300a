//! Accounts, keys and the hourly limit.

use std::sync::atomic::Ordering::SeqCst;

use futures_util::future::join_all;
use serde_json::json;
use shortstop_service::accounts::Caller;
use shortstop_service::settings::Settings;
use shortstop_shared::error::Fault;
use shortstop_tests::deployment::{Deployment, Host};
use shortstop_tests::in_process::{World, from};
use shortstop_tests::{ADMIN_KEY, binaries, emulator, eventually};

async fn a_key_is_shown_once_stored_hashed_and_can_be_revoked(host: Host) {
    let shortstop = Deployment::start(host).await;
    let created = shortstop.admin.post("/api/v1/keys", json!({ "name": "deploy" })).await.is(201);
    let key = created["key"].as_str().unwrap();
    shortstop.visitor.with_key(key).get("/api/v1/links").await.is(200);

    let listed = shortstop.admin.get("/api/v1/keys").await;
    assert_eq!(listed.is(200)["keys"][0]["name"], "deploy");
    let seen = format!("{} {:?}", listed.text(), shortstop.records().await);
    assert!(!seen.contains(key) && !seen.contains(ADMIN_KEY));

    shortstop.admin.delete(&format!("/api/v1/keys/{}", created["id"].as_str().unwrap())).await.is(204);
    shortstop.propagate();
    shortstop.visitor.with_key(key).get("/api/v1/links").await.is_problem(403, "invalid_key");
}

async fn suspension_stops_keys_but_not_links(host: Host) {
    let shortstop = Deployment::start(host).await;
    let (owner, account) = shortstop.account("Owner").await;
    owner.link("a", json!({})).await;
    let path = format!("/api/v1/accounts/{}", account["id"].as_str().unwrap());

    shortstop.admin.patch(&path, json!({ "suspended": true })).await.is(200);
    shortstop.propagate();
    owner.create(json!({ "url": "example.com" })).await.is_problem(403, "account_suspended");
    shortstop.visitor.get("/a").await.is(302);
    shortstop.admin.patch(&path, json!({ "suspended": false })).await.is(200);
    owner.link("b", json!({})).await;

    let own = format!(
        "/api/v1/accounts/{}",
        shortstop.admin.get("/api/v1/me").await.is(200)["id"].as_str().unwrap()
    );
    shortstop.admin.patch(&own, json!({ "admin": false })).await.is_problem(409, "admin_protected");
    shortstop.admin.patch(&path, json!({ "email": "Team@example.org" })).await.is(200);
    shortstop.admin.patch(&own, json!({ "email": "team@example.org" })).await.is_problem(409, "email_taken");
    shortstop
        .admin
        .post("/api/v1/accounts", json!({ "name": "n", "email": "TEAM@example.org" }))
        .await
        .is_problem(409, "email_taken");
}

async fn whoever_holds_the_store_can_replace_the_admin_key(host: Host) {
    let shortstop = Deployment::start(host).await;
    let (flag, place) = shortstop.location.split_once(':').unwrap();
    let printed = binaries::shortstop(emulator::url(), &["reset-admin", &format!("--{flag}"), place]).await;
    let key = printed.split_whitespace().find(|word| word.starts_with("ssk_")).unwrap();

    assert_eq!(shortstop.visitor.with_key(key).get("/api/v1/me").await.is(200)["admin"], true);
    shortstop.admin.get("/api/v1/me").await.is_problem(403, "invalid_key");
}

async fn the_hourly_limit_refuses_with_retry_after_until_an_admin_raises_it(host: Host) {
    let shortstop = Deployment::with(host, &[("SHORTSTOP_LINKS_PER_HOUR", "3")]).await;
    // The count starts again on the hour.
    eventually("the hour has time left", async || {
        (jiff::Timestamp::now().as_second() % 3_600 < 3_540).then_some(())
    })
    .await;
    let (owner, account) = shortstop.account("Owner").await;
    owner.link("a", json!({})).await;
    owner.create(json!({ "url": "example.com", "alias": "a" })).await.is(409);
    let batch = owner
        .post("/api/v1/batch", json!({ "links": vec![json!({ "url": "example.com" }); 4] }))
        .await
        .is(200);
    assert_eq!(batch["results"].as_array().unwrap().iter().filter(|row| row["status"] == 429).count(), 2);

    let refused = owner.create(json!({ "url": "example.com" })).await;
    refused.is_problem(429, "rate_limited");
    assert!((1..=3_600).contains(&refused.header("retry-after").parse::<u32>().unwrap()));
    for n in 0..5 {
        shortstop.admin.link(&format!("admin{n}"), json!({})).await;
    }
    shortstop
        .admin
        .patch(
            &format!("/api/v1/accounts/{}", account["id"].as_str().unwrap()),
            json!({ "links_per_hour": 4 }),
        )
        .await
        .is(200);
    shortstop.propagate();
    owner.link("b", json!({})).await;
    owner.create(json!({ "url": "example.com" })).await.is(429);
}

async fn member(world: &World, links_per_hour: u64) -> (Caller, String) {
    let request = from(json!({ "name": "Member", "links_per_hour": links_per_hour }));
    let key = world.service.create_account(&world.admin, &request).await.unwrap().key;
    (world.service.authenticate(Some(&key.as_str().into())).await.unwrap(), key)
}

async fn the_limit_holds_across_instances_for_under_one_write_in_ten(host: Host) {
    let world = World::new(host).await;
    let ((caller, _), request) = (member(&world, 600).await, from(json!({ "url": "example.com" })));
    let instances = [(); 3].map(|()| world.instance(Settings::default()));
    let create_until_refused = async |instance: &shortstop_service::Service| {
        let mut made = 0;
        loop {
            match instance.create_link(&caller, &request, None).await {
                Ok(_) => made += 1,
                Err(error) => break (made, error.fault),
            }
        }
    };

    let commits = world.store.commits.load(SeqCst);
    let outcomes = join_all(instances.iter().map(create_until_refused)).await;
    assert_eq!(outcomes.iter().map(|(made, _)| made).sum::<usize>(), 600);
    assert!(outcomes.iter().all(|(_, fault)| *fault == Fault::TooMany { retry_after_seconds: 3_600 }));
    assert!(world.store.commits.load(SeqCst) - commits <= 660);
    world.clock.advance(3_600);
    instances[0].create_link(&caller, &request, None).await.unwrap();
}

#[tokio::test]
async fn a_revocation_reaches_another_instance_within_a_minute() {
    let world = World::new(Host::Serve).await;
    let ((caller, key), other) = (member(&world, 1).await, world.instance(Settings::default()));
    other.authenticate(Some(&key.as_str().into())).await.unwrap();
    let grant = world.service.list_keys(&caller, &Default::default()).await.unwrap().items.remove(0);
    world.service.revoke_key(&caller, &grant.id).await.unwrap();

    world.clock.advance(30);
    assert_eq!(other.authenticate(Some(&key.into())).await.unwrap_err().code.as_str(), "invalid_key");
}

#[tokio::test]
async fn a_replaced_admin_key_stays_dead_when_it_is_supplied_again() {
    let world = World::new(Host::Serve).await;
    let new_key = world.service.reset_admin().await.unwrap().key.unwrap();
    let restarted = world.instance(Settings::default());
    restarted.set_up(None, Some(ADMIN_KEY.into())).await.unwrap();

    assert_eq!(
        restarted.authenticate(Some(&ADMIN_KEY.into())).await.unwrap_err().code.as_str(),
        "invalid_key"
    );
    restarted.authenticate(Some(&new_key)).await.unwrap();
}

async fn no_admin_is_locked_out_through_the_address(host: Host) {
    let shortstop = Deployment::start(host).await;
    let first = &shortstop.admin;
    let created = first
        .post("/api/v1/accounts", json!({ "name": "B", "email": "b@example.org", "admin": true }))
        .await
        .is(201);
    let second = shortstop.visitor.with_key(created["key"].as_str().unwrap());
    let [firsts, seconds] = [first.get("/api/v1/me").await.is(200), created]
        .map(|account| format!("/api/v1/accounts/{}", account["id"].as_str().unwrap()));
    first.patch(&firsts, json!({ "email": "a@example.org" })).await.is(200);
    for (admin, path, email) in [
        (&second, &firsts, None),
        (&second, &firsts, Some("c@example.org")),
        (&second, &seconds, None),
        (first, &firsts, None),
    ] {
        admin.patch(path, json!({ "email": email })).await.is_problem(409, "admin_protected");
    }
    second.patch(&firsts, json!({ "name": "A", "email": "A@example.org" })).await.is(200);
    first.patch(&seconds, json!({ "email": null })).await.is(200);
}

on_both_hosts!(
    a_key_is_shown_once_stored_hashed_and_can_be_revoked,
    suspension_stops_keys_but_not_links,
    whoever_holds_the_store_can_replace_the_admin_key,
    the_hourly_limit_refuses_with_retry_after_until_an_admin_raises_it,
    the_limit_holds_across_instances_for_under_one_write_in_ten,
    no_admin_is_locked_out_through_the_address,
);
